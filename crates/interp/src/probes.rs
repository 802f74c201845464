//! The probes of a debuggable VM, at which a debugger hears of instructions and ends frames.
//!
//! A probe costs a dispatch and two tests until it has a breakpoint, or serves an interest that some thread has.

use jvm_classfile::bytecode::Instruction;
use jvm_runtime::base::interests::{self, ENTRIES, EXCEPTIONS, EXITS, FIELDS, FRAME_EXITS, ORDERS, STEPS};
use jvm_runtime::link::FieldAccess;
use jvm_runtime::thread::{FrameValue, Held, Order};
use jvm_runtime::{BasicType, Bci, MethodRef, Obj, Result, Thread, Value, debug, emit, inspect, link, sync};

use crate::emit::Emitter;
use crate::maps;
use crate::op::{self, Opcode, Register};
use crate::translation::{InterpretedFrame, Style, Translation};

/// A probe's `y` is an index into this, and its `c` is the field's constant.
const ACCESSES: [FieldAccess; 4] =
    [FieldAccess::GetField, FieldAccess::PutField, FieldAccess::GetStatic, FieldAccess::PutStatic];

/// How a frame goes on after a probe.
pub(crate) enum Next {
    Go,
    /// From the instruction that it is at now.
    Jumped,
    Return(u64),
}

/// The probe that a frame passes once, when it has its lock.
pub(crate) fn emit_entry(out: &mut Emitter) {
    out.emit(Opcode::Probe, [ENTRIES | ORDERS, out.base, 0], 0);
}

pub(crate) fn emit(out: &mut Emitter, instruction: Instruction) {
    let (interests, constant, access) = match instruction {
        Instruction::Return(_) => (EXITS | FRAME_EXITS, 0, 0),
        Instruction::GetField(index) => (FIELDS, index, 0),
        Instruction::PutField(index) => (FIELDS, index, 1),
        Instruction::GetStatic(index) => (FIELDS, index, 2),
        Instruction::PutStatic(index) => (FIELDS, index, 3),
        _ => (0, 0, 0),
    };
    out.emit(
        Opcode::Probe,
        [interests | STEPS | ORDERS, out.base + out.stack.len() as Register, constant],
        access << 32,
    );
}

pub(crate) fn set_breakpoint(method: MethodRef, bci: Bci, is_set: bool) {
    let Ok(translation) = Translation::of(method, Style::Probed) else { return };
    // A subroutine's instruction has several copies, and an unreachable one none.
    for &slot in translation.starts() {
        if translation.sources.get(slot as usize).is_some_and(|source| Bci::from(source.bci) == bci) {
            translation.ops[slot as usize].set_x(is_set.into());
        }
    }
}

/// Runs the probe at which `frame`, the top frame, has stopped.
#[cold]
#[inline(never)]
pub(crate) fn probe(thread: &mut Thread, frame: InterpretedFrame) -> Result<Next> {
    let op = frame.op();
    let wanted = op.a & (thread.interests() | FIELDS);
    if wanted & !FIELDS == 0 && op.x() == 0 && !(wanted != 0 && interests::any(FIELDS)) {
        return Ok(Next::Go);
    }
    thread.scope(|thread| {
        // Each event may change what is wanted, and leave an order or an exception.
        let reports: [fn(&mut Thread, InterpretedFrame) -> Result<()>; 4] =
            [report_step, report_breakpoint, report_field, report_return];
        for (index, report) in reports.into_iter().enumerate() {
            if let Some(order) = debug::take_order(thread) {
                return Ok(obey(thread, frame, order, true));
            }
            report(thread, frame)?;
            sync::poll_and_serve(thread)?;
            if index + 1 == reports.len()
                && let Some(order) = debug::take_order(thread)
            {
                return Ok(obey(thread, frame, order, op.a & EXITS == 0));
            }
        }
        Ok(Next::Go)
    })
}

fn report_step(thread: &mut Thread, frame: InterpretedFrame) -> Result<()> {
    match frame.op().a & thread.interests() & (ENTRIES | STEPS) {
        ENTRIES => emit!(MethodEntered { thread }),
        STEPS if !debug::hides_steps(thread) => emit!(Step { thread }),
        _ => {}
    }
    Ok(())
}

fn report_breakpoint(thread: &mut Thread, frame: InterpretedFrame) -> Result<()> {
    if frame.op().x() != 0 {
        emit!(Breakpoint { thread });
    }
    Ok(())
}

/// The operand that has `above` others above it.
fn operand(thread: &Thread, frame: InterpretedFrame, above: Register, basic_type: BasicType) -> Value {
    if basic_type == BasicType::Void {
        return Value::Void;
    }
    // SAFETY: verified code has an operand of this type there.
    unsafe { Value::from_word(thread, basic_type, frame.get(frame.op().b - 1 - above)) }
}

fn report_field(thread: &mut Thread, frame: InterpretedFrame) -> Result<()> {
    if !interests::any(frame.op().a & FIELDS) {
        return Ok(());
    }
    let (method, index, access) = (frame.method(), frame.op().c, ACCESSES[frame.op().y() as usize]);
    let field = debug::hiding_steps(thread, |thread| link::resolve_field(thread, method, index, access))?;
    let stores = matches!(access, FieldAccess::PutField | FieldAccess::PutStatic);
    if debug::is_watched(field, stores) {
        let stored = stores.then(|| operand(thread, frame, 0, field.basic_type()));
        let object = (!field.is_static()).then(|| operand(thread, frame, stores.into(), BasicType::Reference).object());
        if !matches!(object, Some(None)) {
            emit!(FieldAccessing { thread, field, object: object.flatten(), stored });
        }
    }
    Ok(())
}

fn report_return(thread: &mut Thread, frame: InterpretedFrame) -> Result<()> {
    if frame.op().a & EXITS != 0 {
        let result = operand(thread, frame, 0, frame.method().return_type());
        debug::report_exit(thread, frame.method(), Some(result));
    }
    Ok(())
}

fn obey(thread: &mut Thread, frame: InterpretedFrame, order: Order, reports_exit: bool) -> Next {
    let (method, translation) = (frame.method(), frame.translation());
    let result = match order {
        Order::Repeat(arguments) => {
            let probe = translation.starts()[frame.source().pc as usize - 1];
            let call = translation.ops[probe as usize + 1..].as_ptr();
            for (index, argument) in arguments.iter().enumerate() {
                // SAFETY: the instruction before this one is the call that passed these arguments.
                frame.set(unsafe { *op::argument(call, index) }, argument.word(thread));
            }
            frame.jump_to(probe);
            return Next::Jumped;
        }
        Order::Pop => {
            debug::report_exit(thread, method, None);
            debug::give_order(thread, 1, Order::Repeat(arguments_of(frame)));
            Held::Word(0)
        }
        Order::Return(result) => {
            if reports_exit {
                // SAFETY: whoever gave the order has checked the type.
                let value = unsafe { Value::from_word(thread, method.return_type(), result.word(thread)) };
                debug::report_exit(thread, method, Some(value));
            }
            result
        }
    };
    for (_, object) in inspect::locks_by_frame(thread).into_iter().filter(|lock| lock.0 == Some(0)) {
        sync::try_monitor_exit(thread, object);
    }
    Next::Return(result.word(thread))
}

/// What the variables of the arguments hold now. One that has come to hold another kind of value gives zero.
fn arguments_of(frame: InterpretedFrame) -> Vec<Held> {
    let (method, variables) = (frame.method(), maps::locals(frame).variables);
    let mut slot = 0;
    let hold = |basic_type: &BasicType| {
        let value = variables[slot];
        slot += basic_type.slots();
        match (value, *basic_type == BasicType::Reference) {
            // SAFETY: the frame's map says that it is a reference.
            (FrameValue::Reference(word), true) => Held::object(unsafe { Obj::from_word(word) }),
            (FrameValue::Word(word), false) => Held::Word(word),
            _ => Held::Word(0),
        }
    };
    method.argument_types().iter().map(hold).collect()
}

/// Reports the exception that has reached `frame`. If the debugger ends the frame instead, this drops the exception, leaves
/// the frame at a probe, and returns true.
pub(crate) fn is_unwinding_ended(thread: &mut Thread, frame: InterpretedFrame) -> bool {
    debug::report_exception(thread);
    is_diverted(thread, frame)
}

/// The same for a frame that has no handler.
pub(crate) fn is_exit_refused(thread: &mut Thread, frame: InterpretedFrame) -> bool {
    debug::report_exit(thread, frame.method(), None);
    debug::note_exception_reported(thread);
    is_diverted(thread, frame)
}

fn is_diverted(thread: &mut Thread, frame: InterpretedFrame) -> bool {
    let Some(order @ (Order::Pop | Order::Return(_))) = debug::take_order(thread) else { return false };
    debug::give_order(thread, 0, order);
    thread.clear_exception();
    let translation = frame.translation();
    // The collector has not kept the operands up to date.
    for register in translation.stack..translation.register_count as Register {
        frame.set(register, 0);
    }
    frame.jump_to(translation.starts()[frame.source().pc as usize]);
    true
}

/// `frame` is at the start of a handler.
pub(crate) fn report_catch(thread: &mut Thread, frame: InterpretedFrame) {
    if interests::any(EXCEPTIONS) {
        thread.scope(|thread| {
            if let Some(exception) = operand(thread, frame, 0, BasicType::Reference).object() {
                emit!(ExceptionCaught { thread, exception });
            }
        });
    }
}
