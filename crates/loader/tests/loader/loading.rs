//! Records of loaders, races, arrays, hidden classes and limits.

use std::sync::{Arc, Barrier, Mutex};
use std::thread;

use jvm_classfile::access::*;
use jvm_loader::*;

use crate::builder::{OBJECT, WHO, class, interface};
use crate::mock::World;

#[test]
fn a_class_is_its_loader_and_its_name() {
    let world = World::new();
    let mut host = world.host();
    let parent = world.loader("parent", None, &[class("A"), class("B")]);
    let child = world.loader("child", Some(&parent), &[class("A")]);
    assert_ne!(host.load(&child, "A").unwrap(), host.load(&parent, "A").unwrap());

    let b = host.load(&child, "B").unwrap();
    assert_eq!(b.loader(), &parent);
    assert_eq!(world.registry.find_loaded(&child, b"B"), Some(b.clone()));
    world.take_log("");
    assert_eq!(host.load(&child, "B"), Ok(b));
    assert!(world.take_log("ask").is_empty());
}

#[test]
fn duplicate_wrong_and_prohibited_names_are_refused() {
    let world = World::new();
    let mut host = world.host();
    let loader = world.loader("l", None, &[]);
    host.define(&loader, &class("p/A")).unwrap();
    assert_eq!(
        host.define(&loader, &interface("p/A")).unwrap_err().to_string(),
        "java.lang.LinkageError: loader 'l' attempted duplicate interface definition for p.A. \
         (p.A is in unnamed module of loader 'l', parent loader 'bootstrap')"
    );
    assert_eq!(world.take_log("created"), ["p/A"]);
    world.serve(&loader, "B", class("p/B").bytes());
    assert_eq!(host.load(&loader, "B").unwrap_err().message, "B (wrong name: p/B)");
    assert_eq!(host.define(&loader, &class("java/x/A")).unwrap_err().kind, ErrorKind::Security);
    host.define(&loader, &class("javax/A")).unwrap();
    let platform =
        world.registry.new_loader("'platform'".into(), LoaderOptions { trusted: true, ..Default::default() });
    host.define(&platform, &class("java/x/A")).unwrap();
}

#[test]
fn one_of_two_racing_definitions_wins() {
    let world = World::new();
    let loader = world.loader("l", None, &[]);
    let rival_waits = Barrier::new(2);
    let lost = Mutex::new(None);
    thread::scope(|scope| {
        let winner = world.host().on(|_, entry| {
            if entry == "created A" {
                scope.spawn(|| {
                    let mut rival = world.host().on(|_, entry| {
                        if entry == "block " {
                            rival_waits.wait();
                        }
                        Ok(())
                    });
                    *lost.lock().unwrap() = rival.define(&loader, &class("A")).err();
                });
                rival_waits.wait();
            }
            Ok(())
        });
        { winner }.define(&loader, &class("A")).unwrap();
    });
    assert_eq!(lost.into_inner().unwrap().unwrap().kind, ErrorKind::Linkage);
    assert_eq!(world.take_log("created"), ["A"]);
}

#[test]
fn a_cycle_entered_from_both_ends_fails_both_threads() {
    let world = World::new();
    let loader = world.loader("l", None, &[class("A").extends("B"), class("B").extends("A")]);
    let both_inside = Barrier::new(2);
    thread::scope(|scope| {
        for (name, own) in [("A", "ask A"), ("B", "ask B")] {
            let (world, loader, both_inside) = (&world, &loader, &both_inside);
            scope.spawn(move || {
                let mut host = world.host().on(move |_, entry| {
                    if entry == own {
                        both_inside.wait();
                    }
                    Ok(())
                });
                assert_eq!(host.load(loader, name), Err(LinkError::new(ErrorKind::ClassCircularity, name)));
            });
        }
    });
}

#[test]
fn array_classes() {
    let world = World::new();
    let mut host = world.host();
    let loader = world.loader("l", None, &[interface("p/I"), class("p/A").flags(SUPER).implements("p/I")]);
    assert_eq!(world.registry.find_loaded(&loader, b"[[Lp/A;"), None);
    let array = host.load(&loader, "[[Lp/A;").unwrap();
    assert_eq!(world.registry.find_loaded(&loader, b"[[Lp/A;"), Some(array.clone()));
    assert_eq!((array.loader(), array.package(), array.access()), (&loader, &b"p"[..], ABSTRACT | FINAL));
    for supertype in ["[[Lp/I;", "[Ljava/lang/Cloneable;", "[[Ljava/lang/Object;", "java/io/Serializable", OBJECT] {
        assert!(array.is_subtype_of(&host.load(&loader, supertype).unwrap()), "{supertype}");
    }
    for (from, to) in
        [("[I", "[J"), ("[I", "[Ljava/lang/Object;"), ("[Lp/I;", "[Lp/A;"), ("[Lp/A;", "p/I"), (OBJECT, "[I")]
    {
        assert!(!host.load(&loader, from).unwrap().is_subtype_of(&host.load(&loader, to).unwrap()), "{from} {to}");
    }
    for bad in ["", "[", "[V", "[II", "[L;", "[Lp/A", "[L[I;", "int", &("[".repeat(256) + "I")] {
        assert_eq!(world.registry.load(&mut host, &loader, bad.as_bytes(), Cause::Vm), Ok(None), "{bad}");
    }
    let deepest = host.load(&loader, &("[".repeat(255) + "I")).unwrap();
    assert!(world.registry.array_of(&mut host, &deepest).is_err());

    let from = array.element();
    let clone = world.registry.resolve_method(&mut host, Some(from), &array, b"clone", b"()Ljava/lang/Object;", false);
    assert_eq!(clone.unwrap().class().name(), OBJECT.as_bytes());
}

#[test]
fn hidden_classes() {
    let world = World::new();
    let (registry, mut host) = (&world.registry, world.host());
    let loader = world.loader("l", None, &[class("p/A").method(PRIVATE, "m", WHO)]);
    let outer = host.load(&loader, "p/A").unwrap();
    let mate = host.define_hidden(&loader, &class("p/H"), Some(&outer));
    let stranger = host.define_hidden(&loader, &class("p/H"), None);
    assert_ne!(mate.name(), stranger.name());
    assert!(mate.external_name().starts_with("p.H/0x0000"));
    assert_eq!(registry.array_of(&mut host, &mate).unwrap().external_name(), format!("[L{mate:?};"));
    assert_eq!(registry.find_loaded(&loader, mate.name()), None);
    assert!(registry.resolve_class(&mut host, &mate, b"p/H", Cause::Resolution).is_err());
    let mut call = |from| registry.resolve_method(&mut host, Some(from), &outer, b"m", WHO.as_bytes(), false);
    assert!(call(&mate).is_ok());
    assert_eq!(call(&stranger).unwrap_err().kind, ErrorKind::IllegalAccess);
}

#[test]
fn reflection_accessors_use_their_parent_and_skip_checks() {
    let world = World::new();
    let (registry, mut host) = (&world.registry, world.host());
    let magic = "jdk/internal/reflect/MagicAccessorImpl";
    host.define(registry.boot_loader(), &class(magic).flags(SUPER)).unwrap();
    let parent = world.loader("l", None, &[class("p/A").flags(SUPER).method(PRIVATE, "m", WHO)]);
    let loader =
        registry.new_loader("r".into(), LoaderOptions { reflection: true, parent: Some(parent), ..Default::default() });
    let accessor = host.define(&loader, &class("Accessor").extends(magic)).unwrap();
    let target = registry.resolve_class(&mut host, &accessor, b"p/A", Cause::Resolution).unwrap();
    registry.resolve_method(&mut host, Some(&accessor), &target, b"m", WHO.as_bytes(), false).unwrap();
    registry.link(&mut host, &accessor).unwrap();
    assert!(world.take_log("verify").is_empty());
}

#[test]
fn hierarchy_depth_is_limited() {
    let world = World::new();
    let specs: Vec<_> = (1..3000).map(|n| class(&format!("C{n}")).extends(&format!("C{}", n - 1))).collect();
    let loader = world.loader("l", None, &[&[class("C0")], &specs[..]].concat());
    let check = || {
        let mut host = world.host();
        assert!(host.load(&loader, "C2999").unwrap_err().message.contains("more than 1000 deep"));
        host.initialize(&loader, "C999").unwrap();
        assert_eq!(host.load(&loader, "C1000").unwrap_err().kind, ErrorKind::Linkage);
    };
    thread::scope(|scope| {
        thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, check).unwrap().join().unwrap()
    });
}

#[test]
fn damaged_classes_never_panic() {
    let good = class("p/A")
        .implements("p/I")
        .field(0, "f", "[J")
        .method(PUBLIC, "m", "(Lp/T;)V")
        .lists("NestHost", &["p/I"])
        .bytes();
    let mut random = fastrand::Rng::with_seed(1);
    for verify in [Verify::None, Verify::Remote] {
        let world = World::with(Config { verify, ..Config::default() });
        let parent = world.loader("parent", None, &[interface("p/I").method(PUBLIC, "m", "(Lp/T;)V")]);
        let mut refused = 0;
        for _ in 0..5000 {
            let (loader, mut bytes) = (world.loader("l", Some(&parent), &[]), good.clone());
            for _ in 0..random.u8(1..4) {
                bytes[random.usize(..good.len())] = if random.bool() { random.u8(..) } else { random.u8(..20) };
            }
            world.serve(&loader, "p/A", bytes);
            let mut host = world.host();
            let class = host.initialize(&loader, "p/A");
            refused += usize::from(class.and_then(|class| world.registry.nest_host(&mut host, &class)).is_err());
        }
        assert!((1000..5000).contains(&refused), "{refused}");
    }
}

#[test]
fn events_nest_and_carry_their_causes() {
    let events = Arc::new(Mutex::new(Vec::new()));
    let sink = events.clone();
    let observer = move |event: &Event<'_>| {
        sink.lock().unwrap().push(match *event {
            Event::LoadStarted { name, cause, requester, .. } => {
                format!("load {} {cause:?} {}", name.escape_ascii(), requester.unwrap_or(b"-").escape_ascii())
            }
            Event::LoadEnded { class, .. } => format!("loaded {}", class.is_some()),
            Event::Defined { class, .. } => format!("define {class:?}"),
            Event::LinkEnded { class, .. } => format!("link {class:?}"),
            Event::InitStarted { class, cause, .. } => format!("init {class:?} {cause:?}"),
            Event::InitEnded { class, .. } => format!("ready {class:?}"),
            Event::Unloaded { class, .. } => format!("unload {class:?}"),
            _ => return,
        });
    };
    let world = World::with(Config { observer: Some(Arc::new(observer)), ..Config::default() });
    let loader = world.loader("l", None, &[class("A").extends("B"), class("B")]);
    world.host().initialize(&loader, OBJECT).unwrap();
    events.lock().unwrap().clear();
    let a = world.host().initialize(&loader, "A").unwrap();
    world.registry.unload(&[a], &[loader]);
    assert_eq!(
        events.lock().unwrap().join(", "),
        "load A Vm -, load B Supertype A, define B, loaded true, define A, loaded true, link B, link A, \
         init A New, init B Supertype, ready B, ready A, unload A, unload B"
    );
}
