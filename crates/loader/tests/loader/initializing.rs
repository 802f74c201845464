//! Linking, and JVMS §5.5.

use std::sync::Barrier;
use std::thread;

use jvm_classfile::access::*;
use jvm_loader::*;

use crate::builder::{WHO, class, interface};
use crate::mock::{Outcome, World};

fn fail_at(wanted: &str, entry: &str) -> Outcome<()> {
    if entry == wanted { Err(LinkError::new(ErrorKind::Verify, "boom")) } else { Ok(()) }
}

#[test]
fn superclasses_come_first_and_then_interfaces_with_defaults() {
    let world = World::new();
    let default = |name| interface(name).method(PUBLIC, "m", WHO);
    let specs = [
        default("Top"),
        interface("Plain").implements("Top").method(PUBLIC | STATIC, "s", WHO),
        default("First").implements("Plain"),
        default("Second").implements("Top"),
        class("Base"),
        class("A").extends("Base").implements("First").implements("Second"),
    ];
    world.host().initialize(&world.loader("l", None, &specs), "A").unwrap();
    assert_eq!(world.take_log("clinit"), ["java/lang/Object", "Base", "Top", "First", "Second", "A"]);
    world.host().initialize(&world.loader("l", None, &specs), "First").unwrap();
    assert_eq!(world.take_log("clinit"), ["First"]);
}

#[test]
fn a_recursive_request_returns_at_once() {
    let world = World::new();
    let loader = world.loader("l", None, &[class("A"), class("B").extends("A")]);
    let mut host = world.host().on(|host, entry| {
        if entry == "clinit A" {
            assert_eq!(host.initialize(&loader, "B")?.state(), State::Initializing);
        }
        Ok(())
    });
    host.initialize(&loader, "B").unwrap();
    assert_eq!(world.take_log("prepare"), ["B", "A", "java/lang/Object"]);
}

#[test]
fn failure_is_permanent_and_reaches_subclasses() {
    let world = World::new();
    let loader = world.loader("l", None, &[class("A"), class("B").extends("A"), class("C").extends("A")]);
    let mut host = world.host().on(|_, entry| fail_at("clinit A", entry));
    let messages = ["B", "B", "C", "C"].map(|name| host.initialize(&loader, name).unwrap_err().message);
    let earlier = |name| format!("Could not initialize class {name}");
    assert_eq!(messages, ["boom".to_owned(), earlier("B"), earlier("A"), earlier("C")]);
    assert_eq!(world.take_log("failed"), ["A", "B", "C"]);
}

#[test]
fn a_failure_to_link_is_tried_again() {
    let world = World::new();
    let loader = world.loader("l", None, &[interface("I"), class("A"), class("B").extends("A").implements("I")]);
    let mut host = world.host().on(|_, entry| fail_at("verify B", entry));
    for _ in 0..2 {
        assert_eq!(host.initialize(&loader, "B").unwrap_err().kind, ErrorKind::Verify);
    }
    assert_eq!(world.take_log("verify"), ["A", "I", "B", "B"]);
    assert_eq!(host.load(&loader, "B").unwrap().state(), State::Loaded);
}

#[test]
fn other_threads_wait_for_the_outcome() {
    for failing in ["nothing", "clinit A"] {
        let world = World::new();
        let loader = world.loader("l", None, &[class("A")]);
        let meeting = Barrier::new(2);
        let meet_at = |wanted, entry: &str| (entry == wanted).then(|| meeting.wait()).is_some();
        thread::scope(|scope| {
            let waiter = scope.spawn(|| {
                meeting.wait();
                let mut host = world.host().on(|_, entry| {
                    meet_at("block ", entry);
                    Ok(())
                });
                host.initialize(&loader, "A").map(|class| class.state())
            });
            let mut owner = world.host().on(|_, entry| {
                if meet_at("clinit A", entry) {
                    meeting.wait();
                }
                fail_at(failing, entry)
            });
            let expected = match owner.initialize(&loader, "A") {
                Ok(_) => Ok(State::Initialized),
                Err(_) => Err(LinkError::new(ErrorKind::NoClassDefFound, "Could not initialize class A")),
            };
            assert_eq!(waiter.join().unwrap(), expected);
        });
        assert_eq!(world.take_log("clinit"), ["java/lang/Object", "A"]);
    }
}
