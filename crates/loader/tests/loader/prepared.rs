//! Classes that are derived before they are loaded.

use jvm_loader::{Cause, Config, InertHost, Preparation, Registry, Source};

use crate::java_home;

const NAMES: [&str; 4] = ["java/lang/Object", "java/io/Serializable", "java/lang/Number", "java/lang/Runnable"];

fn config() -> Config {
    let image = Source::image(java_home().join("lib/modules")).unwrap();
    Config { boot_sources: vec![image], max_version: u16::MAX, ..Config::default() }
}

#[test]
fn a_prepared_class_is_loaded_when_it_is_asked_for_and_only_with_its_own_supertypes() {
    for left_out in ["java/lang/Runnable", "java/io/Serializable"] {
        let first = Registry::new(config());
        let mut preparation = Preparation::new(&first);
        let [.., number, _] = NAMES.map(|name| preparation.add("java.base", name.as_bytes()).unwrap());
        assert!(preparation.add("java.base", b"java/lang/Absent").is_none());
        let prepared = preparation.finish(|class| class.name() != left_out.as_bytes());
        assert!(prepared.class(number.name()).is_some() && prepared.class(left_out.as_bytes()).is_none());

        let registry = Registry::with_prepared(config(), prepared);
        assert!(registry.classes().is_empty());
        let loaded = registry.load(&mut InertHost::new(&registry), registry.boot_loader(), number.name(), Cause::Vm);
        assert_eq!(loaded.unwrap().unwrap() == number, left_out == "java/lang/Runnable");
        assert_eq!(registry.classes().len(), 3);
    }
}
