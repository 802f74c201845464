//! Records, and the ids that outlive them.

use jvm_classfile::{access, opcode};
use jvm_runtime::meta::{MemberId, OBJECT};
use jvm_runtime::{ClassRef, Load, Thread, gc, memory};

use crate::attach;
use crate::support::{code, define, new_class};

fn define_with_members(thread: &mut Thread) -> ClassRef {
    let mut class = new_class("Brief");
    class.add_field(0, "count", "I").unwrap();
    class.add_method(access::STATIC, "run", "()V", Some(code(&[opcode::RETURN]))).unwrap();
    define(thread, &class)
}

#[test]
fn an_id_names_its_member_until_the_class_is_unloaded_and_then_nothing() {
    let thread = &mut *attach();
    let mut dead: Vec<MemberId> = Vec::new();
    for _ in 0..20 {
        thread.scope(|thread| {
            let class = define_with_members(thread);
            let (method, field) = (class.method(0).unwrap(), class.field(0).unwrap());
            let ids = [MemberId::of_method(method), MemberId::of_field(field)];
            assert_eq!(
                ids.map(|id| (id.method(thread), id.field(thread))),
                [(Some(method), None), (None, Some(field))]
            );
            assert!(dead.iter().all(|id| id.method(thread).is_none() && id.field(thread).is_none()));
            dead.extend(ids);
        });
        gc::collect_garbage(thread, "test");
    }
    assert!([0, 1, u64::MAX].iter().all(|&bits| MemberId(bits).method(thread).is_none()));
}

#[test]
fn the_collector_finds_the_last_of_very_many_fields() {
    let thread = &mut *attach();
    let mut class = new_class("Wide");
    for index in 0..200 {
        class.add_field(0, &format!("f{index}"), "Ljava/lang/Object;").unwrap();
    }
    let class = define(thread, &class);
    let wide = memory::new_object(thread, class).unwrap();
    for field in class.fields() {
        thread.scope(|thread| {
            let value = memory::new_string(thread, &field.index().to_string()).unwrap();
            // SAFETY: it is an instance of the field's class, and the field takes any object.
            unsafe { thread.obj(wide).store_field(field, thread.word(Some(value))) };
        });
    }
    gc::collect_garbage(thread, "test");
    for index in 0..200 {
        assert_eq!(thread.obj(wide).reference_named(&format!("f{index}")).unwrap().to_text(), index.to_string());
    }
    assert!(class.is_subtype_of(OBJECT.load(thread).unwrap()));
}
