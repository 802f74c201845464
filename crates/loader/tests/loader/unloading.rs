//! Nothing of a dead class or loader stays behind.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use jvm_classfile::access::*;
use jvm_loader::{Cause, ExportTo};

use crate::builder::class;
use crate::mock::World;

thread_local!(static LIVE_BYTES: Cell<isize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size().cast_signed());
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size().cast_signed());
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn memory_is_level_however_many_loaders_die() {
    let world = World::new();
    let (registry, mut host) = (&world.registry, world.host());
    let parent = world.loader("parent", None, &[class("s/Shared").method(PUBLIC, "m", "(Ls/T;Ls/Shared;)V")]);
    let lasting = registry.define_module(&parent, "lasting", false, None, None, ["s"]).unwrap();
    registry.add_exports(&lasting, b"s", ExportTo::All).unwrap();
    let member =
        class("p/Member").extends("s/Shared").method(PUBLIC, "m", "(Ls/T;Ls/Shared;)V").lists("NestHost", &["p/Host"]);
    let nest_host = class("p/Host").extends("p/Member").lists("NestMembers", &["p/Member"]);
    let mut live_after = |loaders| {
        for _ in 0..loaders {
            let loader = world.loader("l", Some(&parent), &[]);
            let module = registry.define_module(&loader, "m", false, None, None, ["p"]).unwrap();
            registry.add_reads(&lasting, Some(&module));
            registry.add_reads(&module, Some(&lasting));
            registry.add_exports(&module, b"p", ExportTo::Module(&lasting)).unwrap();
            let member = host.define(&loader, &member).unwrap();
            let nest_host = host.define(&loader, &nest_host).unwrap();
            assert_eq!(registry.nest_host(&mut host, &member).as_ref(), Ok(&nest_host));
            registry.initialize(&mut host, &nest_host, Cause::Vm).unwrap();
            host.load(&loader, "[[Lp/Host;").unwrap();
            host.define_hidden(&loader, &class("p/Strong"), Some(&nest_host));
            let weak = host.define_hidden(&parent, &class("Weak"), None);
            registry.array_of(&mut host, &weak).unwrap();
            registry.unload(&[weak], &[loader]);
            world.take_log("");
        }
        LIVE_BYTES.get()
    };
    assert_eq!(live_after(200), live_after(5000));
}

#[test]
fn a_dropped_registry_frees_everything() {
    let live_after_a_world = || {
        let world = World::new();
        let loader = world.loader("l", None, &[class("A")]);
        for name in ["[[LA;", "[[I", "[Ljava/lang/Object;"] {
            world.host().load(&loader, name).unwrap();
        }
        drop((loader, world));
        LIVE_BYTES.get()
    };
    assert_eq!(live_after_a_world(), live_after_a_world());
}

#[test]
fn records_and_constraints_go_with_their_loader() {
    let world = World::new();
    let (registry, mut host) = (&world.registry, world.host());
    let lasting = world.loader("lasting", None, &[class("A").field(PUBLIC, "f", "LT;"), class("T")]);
    let dying = world.loader("dying", Some(&lasting), &[class("B"), class("T")]);
    let child = world.loader("child", Some(&dying), &[]);
    let [a, b, _] = ["A", "B", "T"].map(|name| host.load(&child, name).unwrap());
    registry.resolve_field(&mut host, Some(&b), &a, b"f", b"LT;").unwrap();
    assert!(host.load(&lasting, "T").is_err());

    registry.unload(&[], &[dying]);
    assert_eq!(registry.find_loaded(&child, b"B"), None);
    assert_eq!(registry.find_loaded(&child, b"A"), Some(a));
    assert!(!registry.classes().contains(&b));
    assert!(host.load(&lasting, "T").is_ok());
}
