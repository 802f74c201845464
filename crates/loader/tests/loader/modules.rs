//! Module definition, readability and exports.

use jvm_loader::*;

use crate::builder::class;
use crate::java_home;
use crate::mock::World;

#[test]
fn definitions_are_checked() {
    let world = World::new();
    let registry = &world.registry;
    let loader = world.loader("l", None, &[]);
    world.host().define(&loader, &class("u/A")).unwrap();
    let define = |name, package| registry.define_module(&loader, name, false, None, None, [package]);
    let module = define("m", "a.b").unwrap();
    assert_eq!(loader.module_of_package(b"a/b").as_ref(), Some(&module));
    for (name, package, message) in [
        ("m", "c", "Module m is already defined"),
        ("n", "a/b", "Package a/b for module n is already in another module, m, defined to the class loader"),
        ("n", "u", "Package u for module n is already in the unnamed module defined to the class loader"),
        ("n", "a;", "Invalid package name: a; for module: n"),
        ("n", "java.x", "Class loader (instance of): 'l' tried to define prohibited package name: java.x"),
        ("java.base", "c", "Class loader must be the boot class loader"),
    ] {
        assert_eq!(define(name, package).unwrap_err().message, message);
    }
    assert_eq!(
        registry.add_exports(&module, b"c", ExportTo::All).unwrap_err().message,
        "Package c not found in from_module m"
    );
}

#[test]
fn access_needs_both_reading_and_exporting() {
    let world = World::new();
    let (registry, mut host) = (&world.registry, world.host());
    let loader = world.loader("l", None, &[class("a/A"), class("b/B"), class("U"), class("V").extends("b/B")]);
    let [m, n] = [("m", "a"), ("n", "b")]
        .map(|(name, package)| registry.define_module(&loader, name, false, Some("1.0"), None, [package]).unwrap());
    let [a, b, u] = ["a/A", "b/B", "U"].map(|name| host.load(&loader, name).unwrap());
    assert!(can_access_class(&a, &b));
    registry.finish_module_boot();

    let refusal = |from, to| registry.check_class_access(&mut world.host(), from, to).unwrap_err().message;
    let lead = "class a.A (in module m) cannot access class b.B (in module n) because";
    assert_eq!(refusal(&a, &b), format!("{lead} module m does not read module n"));
    registry.add_reads(&m, Some(&n));
    assert_eq!(refusal(&a, &b), format!("{lead} module n does not export b to module m"));
    registry.add_exports(&n, b"b", ExportTo::Module(&m)).unwrap();
    assert!(can_access_class(&a, &b));

    assert!(refusal(&u, &b).ends_with("module n does not export b to unnamed module @0x1"));
    registry.add_exports(&n, b"b", ExportTo::AllUnnamed).unwrap();
    assert!(can_access_class(&u, &b) && !can_access_class(&a, &u));
    registry.add_reads(&m, None);
    assert!(can_access_class(&a, &u));
    assert_eq!(describe_places(&a, &u), "a.A is in module m@1.0 of loader 'l'; U is in unnamed module of loader 'l'");
}

#[test]
fn the_boot_loader_sees_more_as_modules_boot() {
    let directory = tempfile::tempdir().unwrap();
    for name in ["extra/A", "java/lang/Patched"] {
        let path = directory.path().join(format!("{name}.class"));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, class(name).bytes()).unwrap();
    }
    let image = Source::image(java_home().join("lib/modules")).unwrap();
    let world = World::with(Config { boot_sources: vec![image], ..Config::default() });
    let (registry, mut host) = (&world.registry, world.host());
    let boot = registry.boot_loader();
    registry.append_boot_source(directory.path()).unwrap();
    let string = host.load(boot, "java/lang/String").unwrap();
    assert_eq!(string.source(), Some("jrt:/java.base"));

    let define = |name, package| registry.define_module(boot, name, false, None, Some("jrt:/x"), [package]).unwrap();
    assert_eq!(&define("java.base", "java.lang"), string.module());
    let logging = define("java.logging", "java.util.logging");
    assert!(host.load(boot, "java/util/logging/Filter").is_err() && host.load(boot, "extra/A").is_err());
    registry.finish_module_boot();
    registry.add_exports(string.module(), b"java/lang", ExportTo::All).unwrap();
    assert_eq!(host.load(boot, "java/util/logging/Filter").unwrap().module(), &logging);
    assert_eq!(host.load(boot, "extra/A").unwrap().module(), boot.unnamed_module());
    assert_eq!(registry.boot_package_location(b"extra").as_deref(), directory.path().to_str());
    assert_eq!(registry.boot_package_location(b"java/lang").as_deref(), Some("jrt:/x"));

    assert!(host.load(boot, "java/lang/Patched").is_err());
    registry.patch_module("java.base", Source::open(directory.path()).unwrap());
    assert_eq!(host.load(boot, "java/lang/Patched").unwrap().module(), string.module());
}
