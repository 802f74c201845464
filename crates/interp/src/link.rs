//! Resolving an instruction's constant the first time that it runs.
//!
//! An instruction that needs an initialised class is rewritten only once that class is. Until then only the initialising
//! thread gets past it, and by way of this module every time.

use jvm_classfile::bytecode::InvokeKind;
use jvm_runtime::link::{CallTarget, FieldAccess, Linked, constant_type};
use jvm_runtime::throw::INSTANTIATION_ERROR;
use jvm_runtime::{BasicType, Cause, FieldRef, MethodRef, Obj, Result, Thread, emit, link, memory, meta, throw};

use crate::op::{Opcode, TYPES, type_index};
use crate::translation::{InterpretedFrame, Translation};

pub(crate) enum Outcome {
    /// Run the instruction again.
    Rewritten,
    /// The instruction, one slot long, has been carried out.
    Done,
    /// Call this static method.
    Call(MethodRef),
}

/// Links the instruction at which `frame` has stopped, whose opcode was `opcode`.
#[cold]
pub(crate) fn link(thread: &mut Thread, frame: InterpretedFrame, opcode: Opcode) -> Result<Outcome> {
    use Opcode::*;
    let (op, method, source) = (frame.op(), frame.method(), frame.source());
    let (from, index) = (*method.origin(), source.constant);
    let class = |thread: &mut Thread| link::resolve_class(thread, from, index, Cause::Resolution);
    let (opcode, k) = match opcode {
        LinkConstant => {
            let word = link::resolve_constant(thread, from, index)?.word(thread);
            match link::peek_constant(from, index).filter(|_| constant_type(from, index) == BasicType::Reference) {
                Some(slot) => (LoadRoot, slot.address() as u64),
                None => (Constant, word),
            }
        }
        LinkGetField => instance_field(link::resolve_field(thread, method, index, FieldAccess::GetField)?, false),
        LinkPutField => instance_field(link::resolve_field(thread, method, index, FieldAccess::PutField)?, true),
        LinkGetStatic | LinkPutStatic => {
            let put = opcode == LinkPutStatic;
            let field = link::resolve_field(
                thread,
                method,
                index,
                if put { FieldAccess::PutStatic } else { FieldAccess::GetStatic },
            )?;
            if !field.class().is_initialized() {
                if !field.class().is_boot() {
                    let stored = put.then(|| frame.get(op.a));
                    emit!(EarlyStaticAccess { thread, field, stored });
                }
                // SAFETY: the register of a verified `putstatic` holds a value of the field's type.
                unsafe { if put { put_static(field, frame.get(op.a)) } else { frame.set(op.a, get_static(field)) } };
                return Ok(Outcome::Done);
            }
            static_field(field, put)
        }
        LinkNew => {
            let class = link::resolve_class(thread, from, index, Cause::New)?;
            if !class.is_instantiable() {
                return Err(throw::new(thread, &INSTANTIATION_ERROR, &class.external_name()));
            }
            link::initialize(thread, class, Cause::New)?;
            if !class.is_initialized() || class.is_loader() {
                let object = memory::new_object(thread, class)?;
                frame.set(op.a, thread.obj(object).word());
                return Ok(Outcome::Done);
            }
            (New, class.compact().into())
        }
        LinkNewArray => {
            (NewArray, class(thread).and_then(|component| link::array_class(thread, component))?.compact().into())
        }
        LinkMirror => (Constant, method.class().mirror().address() as u64),
        LinkNewPrimitiveArray => (NewArray, meta::primitive_array_class(TYPES[usize::from(index)]).compact().into()),
        LinkNewMultiArray => (NewMultiArray, class(thread)?.compact().into()),
        LinkCheckCast => (CheckCast, class(thread)?.compact().into()),
        LinkInstanceOf => (InstanceOf, class(thread)?.compact().into()),
        LinkDynamic => linked(frame, link::resolve_dynamic(thread, method, source.pc, index)?),
        _ => {
            let kind = invoke_kind(opcode).expect("the other instructions that link are calls");
            match link::resolve_call(thread, from, kind, index)? {
                CallTarget::Linked(target) => linked(frame, target),
                CallTarget::Direct(callee) if callee.is_static() && !callee.class().is_initialized() => {
                    return Ok(Outcome::Call(callee));
                }
                target => plain_call(method, kind, target).expect("it is not linked"),
            }
        }
    };
    op.rewrite(opcode, k);
    Ok(Outcome::Rewritten)
}

/// Links the instructions whose constants resolve with no class being loaded, and that need none initialised.
pub(crate) fn link_ahead(method: MethodRef, translation: &Translation) {
    use Opcode::*;
    for (op, index) in translation.instructions().map(|(op, source)| (op, source.constant)) {
        let field = |access| link::peek_field(method, index, access);
        let class = || link::peek_class(method.class(), index).map(|class| class.compact().into());
        // SAFETY: the slot is an instruction's first.
        let linked = match unsafe { op.opcode() } {
            LinkGetField => field(FieldAccess::GetField).map(|field| instance_field(field, false)),
            LinkPutField => field(FieldAccess::PutField).map(|field| instance_field(field, true)),
            LinkCheckCast => class().map(|class| (CheckCast, class)),
            LinkInstanceOf => class().map(|class| (InstanceOf, class)),
            // These only have their constants resolved.
            LinkGetStatic => field(FieldAccess::GetStatic).and(None),
            LinkPutStatic => field(FieldAccess::PutStatic).and(None),
            opcode => invoke_kind(opcode).and_then(|kind| {
                let target = link::peek_call(method.class(), kind, index)?;
                plain_call(method, kind, target).filter(|_| kind != InvokeKind::Static)
            }),
        };
        linked.inspect(|&(opcode, k)| op.rewrite(opcode, k));
    }
}

fn invoke_kind(opcode: Opcode) -> Option<InvokeKind> {
    match opcode {
        Opcode::LinkStatic => Some(InvokeKind::Static),
        Opcode::LinkSpecial => Some(InvokeKind::Special),
        Opcode::LinkVirtual => Some(InvokeKind::Virtual),
        Opcode::LinkInterface => Some(InvokeKind::Interface),
        _ => None,
    }
}

/// The instruction for a call that the library has not linked.
fn plain_call(caller: MethodRef, kind: InvokeKind, target: CallTarget) -> Option<(Opcode, u64)> {
    use Opcode::*;
    Some(match target {
        CallTarget::Direct(callee) if let Some(interface) = caller.special_receiver(kind, callee) => {
            (CallInInterface, halves(callee.compact(), interface.compact()))
        }
        CallTarget::Direct(callee) => {
            (if callee.is_static() { CallStatic } else { CallDirect }, callee.compact().into())
        }
        CallTarget::Virtual(callee) => (CallVirtual, callee.vtable_index().expect("it is dispatched").into()),
        CallTarget::Interface { method, referenced } => {
            let other = if referenced == method.class() { 0 } else { referenced.compact() };
            (CallInterface, halves(method.compact(), other))
        }
        CallTarget::Linked(_) => return None,
    })
}

/// The constant whose halves are `x` and `y`.
fn halves(x: u32, y: u32) -> u64 {
    u64::from(y) << 32 | u64::from(x)
}

fn linked(frame: InterpretedFrame, target: Linked) -> (Opcode, u64) {
    let mut all = frame.translation().late().linked.lock();
    let kept = all.entry(frame.source().pc).or_insert_with(|| Box::new(target));
    (Opcode::CallLinked, std::ptr::from_ref::<Linked>(kept) as u64)
}

fn instance_field(field: FieldRef, put: bool) -> (Opcode, u64) {
    use Opcode::*;
    let offset = field.offset() as u32;
    if field.is_volatile() {
        return (if put { PutVolatile } else { GetVolatile }, halves(offset, type_index(field.basic_type()).into()));
    }
    let opcodes = match field.basic_type() {
        BasicType::Boolean => [GetByte, PutBoolean],
        BasicType::Byte => [GetByte, Put8],
        BasicType::Char => [GetChar, Put16],
        BasicType::Short => [GetShort, Put16],
        BasicType::Int | BasicType::Float => [Get32, Put32],
        BasicType::Long | BasicType::Double => [Get64, Put64],
        BasicType::Reference | BasicType::Void => [GetReference, PutReference],
    };
    (opcodes[usize::from(put)], offset.into())
}

fn static_field(field: FieldRef, put: bool) -> (Opcode, u64) {
    use Opcode::*;
    // In class files before version 53, any method of its class may write a final field.
    let is_constant = field.is_final() && field.class().file().is_some_and(|file| file.version().0 >= 53);
    let by_record = (if put { PutStatic } else { GetStatic }, field.compact().into());
    let opcodes = match field.basic_type() {
        _ if field.is_volatile() => return by_record,
        BasicType::Reference => [GetStaticReference, PutStaticReference],
        _ if is_constant && !put => return (Constant, get_static(field)),
        BasicType::Int | BasicType::Float => [GetStatic32, PutStatic32],
        BasicType::Long | BasicType::Double => [GetStatic64, PutStatic64],
        _ => return by_record,
    };
    (opcodes[usize::from(put)], field.static_address() as u64)
}

pub(crate) fn get_static(field: FieldRef) -> u64 {
    // SAFETY: the mirror is pinned, and holds the field.
    unsafe { Obj::new(field.class().mirror()).load_field(field) }
}

/// # Safety
/// `word` is a value of the field's type.
pub(crate) unsafe fn put_static(field: FieldRef, word: u64) {
    // SAFETY: the mirror is pinned, and holds the field.
    unsafe { Obj::new(field.class().mirror()).store_field(field, word) }
}
