//! Objects and handles, and the safe functions that must refuse what would corrupt the heap.

use std::panic::{AssertUnwindSafe, catch_unwind};

use jvm_classfile::{access, opcode};
use jvm_runtime::meta::{OBJECT, STRING, THROWABLE};

use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{KnownField, Load, Reference, call, gc, memory, sync};

use crate::attach;
use crate::support::{code, define, new_class};

fn panics<R>(body: impl FnOnce() -> R) -> bool {
    catch_unwind(AssertUnwindSafe(body)).is_err()
}

#[test]
fn a_hash_has_31_bits_and_leaves_the_class_and_the_lock_alone() {
    let thread = &mut *attach();
    let objects: Vec<_> = (0..200)
        .map(|_| {
            // Garbage in front of it makes it move.
            thread.scope(|thread| _ = OBJECT.allocate(thread));
            OBJECT.allocate(thread).unwrap()
        })
        .collect();
    sync::monitor_enter(thread, objects[0]);
    let hashes: Vec<_> = objects.iter().map(|&object| thread.identity_hash(thread.obj(object))).collect();
    assert_eq!(hashes.iter().fold(0, |all, hash| all | hash), i32::MAX);

    let addresses =
        |thread: &jvm_runtime::Thread| objects.iter().map(|&object| thread.obj(object).address()).collect::<Vec<_>>();
    let before = addresses(thread);
    gc::collect_garbage(thread, "test");
    assert_ne!(addresses(thread), before);
    for (&object, hash) in objects.iter().zip(hashes) {
        assert_eq!((thread.identity_hash(thread.obj(object)), Some(thread.class_of(object))), (hash, OBJECT.loaded()));
    }
    sync::monitor_exit(thread, objects[0]).unwrap();
}

#[test]
fn a_handle_that_has_outlived_its_scope_never_gives_a_moved_object() {
    let thread = &mut *attach();
    let stale = thread.scope(|thread| memory::new_string(thread, "gone").unwrap());
    gc::collect_garbage(thread, "test");
    assert!(panics(|| thread.obj(stale).address()));
}

#[test]
fn an_array_or_a_field_refuses_an_object_of_another_class() {
    let thread = &mut *attach();
    static CAUSE: KnownField<Reference> = KnownField::new(&THROWABLE, "cause");
    let (object, throwable) = (OBJECT.allocate(thread).unwrap(), THROWABLE.allocate(thread).unwrap());
    let strings = memory::new_array_of(thread, STRING.loaded().unwrap(), 1).unwrap();
    assert!(panics(|| thread.set_element(strings, 0, Some(object))));
    thread.set_field(throwable, &CAUSE, Some(throwable));
    assert!(panics(|| thread.set_field(throwable, &CAUSE, Some(object))));
    assert!(panics(|| thread.obj(strings).to_vec::<i32>()));
}

#[test]
fn a_call_refuses_an_argument_of_another_class() {
    let thread = &mut *attach();
    let mut class = new_class("Callee");
    class.add_method(access::STATIC, "take", "(Ljava/lang/String;)V", Some(code(&[opcode::RETURN]))).unwrap();
    let method = define(thread, &class).method(0).unwrap();
    let (string, object) = (memory::new_string(thread, "tea").unwrap(), OBJECT.allocate(thread).unwrap());
    call::exactly(thread, method, &[string.into()]).unwrap();
    for arguments in [&[object.into()][..], &[1.into()], &[]] {
        assert!(call::exactly(thread, method, arguments).is_err());
        assert!(thread.catch(&ILLEGAL_ARGUMENT).is_some());
    }
}
