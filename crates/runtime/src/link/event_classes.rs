//! The members that the flight recorder's library expects the VM to give every class of events.
//!
//! They do nothing until a recording has the methods replaced. A class gets them when it is defined, as fields cannot be
//! added later.

use bytes::Bytes;
use jvm_classfile::access::{ABSTRACT, FINAL, PRIVATE, PUBLIC, STATIC, SYNTHETIC, TRANSIENT};
use jvm_classfile::model::{Class, Code, Member};
use jvm_classfile::opcode::{ICONST_0, IRETURN, RETURN};

use crate::release;

const ROOT: &[u8] = b"jdk/internal/event/Event";
/// The superclass of programs' events. It declares the methods final.
const PUBLIC_ROOT: &[u8] = b"jdk/jfr/Event";

/// The methods that each class of events gets.
pub const EVENT_METHODS: [(&str, &str); 5] =
    [("begin", "()V"), ("end", "()V"), ("commit", "()V"), ("isEnabled", "()Z"), ("shouldCommit", "()Z")];

/// Whether this is the root of the classes of events, or one of them.
pub fn is_event_class(class: &jvm_loader::Class) -> bool {
    std::iter::successors(Some(class), |class| class.superclass())
        .any(|class| class.name() == ROOT && class.loader().is_boot())
}

/// The static field in which the library keeps what it knows about a class of events.
pub fn event_configuration_field() -> &'static str {
    if release().feature < 19 { "eventHandler" } else { "eventConfiguration" }
}

/// The class file with those members, if it needs any. One that has no room for them stays as it is.
pub(super) fn with_event_members(superclass: &jvm_loader::Class, bytes: &[u8]) -> Option<Bytes> {
    if !is_event_class(superclass) {
        return None;
    }
    let mut class = Class::parse_lenient(bytes).ok()?;
    if class.pool.view().class_name(class.this_class) == Ok(PUBLIC_ROOT) {
        for method in &mut class.methods {
            method.access &= !FINAL;
        }
    } else if class.access & ABSTRACT == 0 {
        add_members(&mut class, configuration_type(superclass)).ok()?;
    } else {
        return None;
    }
    class.to_bytes().ok().map(Bytes::from)
}

/// The library's own events are in `java.base`, which cannot name the type. JDK 21's code for others needs it to verify.
fn configuration_type(superclass: &jvm_loader::Class) -> &'static str {
    let is_typed = superclass.name() != ROOT && release().feature >= 19;
    if is_typed { "Ljdk/jfr/internal/event/EventConfiguration;" } else { "Ljava/lang/Object;" }
}

fn add_members(class: &mut Class, configuration_type: &str) -> jvm_classfile::Result<()> {
    let has = |class: &Class, members: &[Member], name: &str, descriptor: &str| {
        let is = |index, text: &str| class.pool.view().utf8(index) == Ok(text.as_bytes());
        members.iter().any(|member| is(member.name, name) && is(member.descriptor, descriptor))
    };
    let fields = [
        (STATIC, event_configuration_field(), configuration_type),
        (TRANSIENT, "startTime", "J"),
        (TRANSIENT, "duration", "J"),
    ];
    for (access, name, descriptor) in fields {
        if !has(class, &class.fields, name, descriptor) {
            class.add_field(access | PRIVATE | SYNTHETIC, name, descriptor)?;
        }
    }
    for (name, descriptor) in EVENT_METHODS {
        if !has(class, &class.methods, name, descriptor) {
            let bytecode = if descriptor == "()V" { vec![RETURN] } else { vec![ICONST_0, IRETURN] };
            let code = Code { max_stack: 1, max_locals: 1, bytecode, ..Code::default() };
            class.add_method(PUBLIC | SYNTHETIC, name, descriptor, Some(code))?;
        }
    }
    Ok(())
}
