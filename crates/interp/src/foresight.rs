//! What the instructions of a prepared class will link to, worked out when its snapshot is made.
//!
//! An instruction that names another class may be the one that loads it. So it keeps its [`Forecast`] until it runs, and
//! takes that only if the class has been loaded by then.

use jvm_classfile::bytecode::InvokeKind;
use jvm_runtime::link::{self, CallTarget, FieldAccess};
use jvm_runtime::{ClassRef, FieldRef, MethodRef};

use crate::link::{instance_field, invoke_kind, plain_call, static_field};
use crate::op::{Op, Opcode};
use crate::translation::{InterpretedFrame, Translation};

#[derive(Clone, Copy)]
pub(crate) struct Forecast {
    slot: u16,
    /// For a static field, `GetStatic` or `PutStatic`: the address is not known yet.
    opcode: Opcode,
    /// The compact form of the class that the instruction names.
    class: u32,
    k: u64,
}

fn needs_initialized_class(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::New | Opcode::CallStatic | Opcode::GetStatic | Opcode::PutStatic)
}

/// Links the instructions that name only what is loaded with the method's class, and gives the others their forecasts.
pub(crate) fn foresee(method: MethodRef, translation: &mut Translation) {
    let mut forecasts = Vec::new();
    for slot in translation.first_slots() {
        let op = &translation.ops[slot];
        let Some((class, (opcode, k))) = outcome(method, op, translation.sources[slot].constant) else { continue };
        if method.class().is_subtype_of(class) && !needs_initialized_class(opcode) {
            op.rewrite(opcode, k);
        } else if let Ok(slot) = slot.try_into() {
            forecasts.push(Forecast { slot, opcode, class: class.compact(), k });
        }
    }
    translation.forecasts = forecasts.into();
}

/// The class that an instruction names, and what it links to.
fn outcome(method: MethodRef, op: &Op, index: u16) -> Option<(ClassRef, (Opcode, u64))> {
    use Opcode::*;
    let from = method.class();
    let of_class = |opcode| link::peek_class(from, index).map(|class| (class, (opcode, class.compact().into())));
    let named = || link::peek_class(from, from.pool().member_ref(index).ok()?.class_index);
    let field = |access| link::peek_field(method, index, access);
    // It is the member's own class that is initialised.
    let of_static =
        |opcode, holder, member: u32| Some((holder, (opcode, member.into()))).filter(|_| named() == Some(holder));
    // SAFETY: the slot is an instruction's first.
    match unsafe { op.opcode() } {
        LinkCheckCast => of_class(CheckCast),
        LinkInstanceOf => of_class(InstanceOf),
        LinkNew => of_class(New).filter(|(class, _)| class.is_instantiable() && !class.is_loader()),
        LinkGetField => Some((named()?, instance_field(field(FieldAccess::GetField)?, false))),
        LinkPutField => Some((named()?, instance_field(field(FieldAccess::PutField)?, true))),
        LinkGetStatic => field(FieldAccess::GetStatic).and_then(|it| of_static(GetStatic, it.class(), it.compact())),
        LinkPutStatic => field(FieldAccess::PutStatic).and_then(|it| of_static(PutStatic, it.class(), it.compact())),
        opcode => match (invoke_kind(opcode)?, link::peek_call(from, invoke_kind(opcode)?, index)?) {
            // A linker's record is made when it is first needed.
            (_, CallTarget::Direct(callee)) if callee.is_signature_polymorphic() => None,
            (InvokeKind::Static, CallTarget::Direct(callee)) => of_static(CallStatic, callee.class(), callee.compact()),
            (kind, target) => Some((named()?, plain_call(method, kind, target)?)),
        },
    }
}

/// Links the instruction at which `frame` has stopped, if its forecast holds.
#[inline]
pub(crate) fn follow_forecast(frame: InterpretedFrame) -> Option<()> {
    let forecasts = &frame.translation().forecasts;
    let Forecast { opcode, class, k, .. } =
        forecasts[forecasts.binary_search_by_key(&frame.slot(), |it| it.slot.into()).ok()?];
    // SAFETY: the record of a prepared class is never freed.
    let class = unsafe { ClassRef::at(class) };
    (if needs_initialized_class(opcode) { class.is_initialized() } else { class.is_published() }).then_some(())?;
    let (opcode, k) = match opcode {
        Opcode::GetStatic | Opcode::PutStatic => {
            // SAFETY: it is a field of that class.
            static_field(unsafe { FieldRef::at(k as u32) }, opcode == Opcode::PutStatic)
        }
        _ => (opcode, k),
    };
    frame.op().rewrite(opcode, k);
    Some(())
}
