//! Calls that need more than pushing a frame.

use std::sync::atomic::Ordering::Relaxed;

use jvm_runtime::base::interests::{self, EXCEPTIONS, TRACING};
use jvm_runtime::call::CALLS_BETWEEN_REPORTS;
use jvm_runtime::thread::Frame;
use jvm_runtime::throw::VERIFY_ERROR;
use jvm_runtime::{MethodKind, MethodRef, Mode, Obj, Result, Thread, call, debug, emit, sync, throw, vm};

use crate::translation::{InterpretedFrame, Style, Translation};

pub(crate) enum Entered {
    /// The method was native or compiled, and has run.
    Returned(u64),
    /// Its frame is on top, at its first instruction.
    Frame(InterpretedFrame),
}

/// Starts a call.
///
/// # Safety
/// `registers` is where the registers of the frame after the top one go, and holds the method's arguments.
#[inline]
pub(crate) unsafe fn enter<const DEBUG: bool>(
    thread: &mut Thread,
    mut method: MethodRef,
    registers: *mut u64,
) -> Result<Entered> {
    // SAFETY: the caller's promise, which also covers the method that a linker finds.
    unsafe {
        loop {
            method = method.current();
            match method.kind() {
                MethodKind::Linker(linker) => method = call::linker_target(thread, method, linker, registers)?,
                MethodKind::Native if DEBUG && interests::any(TRACING | EXCEPTIONS) => {
                    return call::call_native_with(thread, method, registers, debug::around_native)
                        .map(Entered::Returned);
                }
                MethodKind::Bytecode if method.compiled_entry().is_none() || DEBUG && thread.is_traced() => {
                    let frame = push::<DEBUG>(thread, method, registers)?;
                    // A debugger may have stopped the thread in that frame.
                    if method.compiled_entry().is_none() || DEBUG && thread.interests() != 0 {
                        return Ok(Entered::Frame(frame));
                    }
                    thread.set_top_frame(frame.caller());
                }
                _ => return call::invoke(thread, method, registers).map(Entered::Returned),
            }
        }
    }
}

/// Pushes a frame, then polls and counts the call.
///
/// # Safety
/// As for [`enter`].
#[inline]
unsafe fn push<const DEBUG: bool>(
    thread: &mut Thread,
    method: MethodRef,
    registers: *mut u64,
) -> Result<InterpretedFrame> {
    if !thread.has_room_for(Frame::of_words(registers)) {
        return Err(throw::stack_overflow(thread));
    }
    let compiles_first = vm().options.mode == Mode::Compiled;

    let translation = match Translation::quick(&method) {
        Some(translation) => translation,
        // Such a method never becomes quick, so that every call comes this way.
        None if closes_loader(method) => {
            // SAFETY: the first argument of an instance method is its receiver.
            if let Some(loader) = unsafe { Obj::from_word(*registers) } {
                emit!(LoaderClosing { thread, object: loader });
            }
            translated(thread, method, Style::for_calls(DEBUG), false)?
        }
        None if looks_up_service(method) => {
            // SAFETY: as above.
            if let Some(object) = unsafe { Obj::from_word(*registers) } {
                emit!(ServiceLookup { thread, object });
            }
            translated(thread, method, Style::for_calls(DEBUG), false)?
        }
        None => translated(thread, method, Style::for_calls(DEBUG), !compiles_first)?,
    };
    // SAFETY: any one frame fits above the limit.
    let frame = unsafe {
        let frame = InterpretedFrame::create(Frame::of_words(registers), thread.top_frame(), method, translation);
        thread.set_top_frame(frame.frame());
        frame
    };
    if let Err(thrown) = sync::poll_and_serve(thread) {
        // SAFETY: it was the top frame before the call.
        unsafe { thread.set_top_frame(frame.caller()) };
        return Err(thrown);
    }
    if let Some(compiler) = call::compiler() {
        let calls = method.invocations.load(Relaxed);
        method.invocations.store(calls.wrapping_add(1), Relaxed);
        if calls.is_multiple_of(CALLS_BETWEEN_REPORTS) || compiles_first {
            thread.scope(|thread| compiler.method_called(thread, method));
            if method.compiled_entry().is_some() {
                // Installing the code may have raced with storing the translation.
                method.make_slow();
            }
        }
    }
    Ok(frame)
}

fn closes_loader(method: MethodRef) -> bool {
    method.class().is_loader() && !method.is_static() && method.name() == b"close" && method.descriptor() == b"()V"
}

#[cold]
fn translated<'a>(thread: &mut Thread, method: MethodRef, style: Style, make_quick: bool) -> Result<&'a Translation> {
    let translation = Translation::of(method, style)
        .map_err(|problem| throw::new(thread, &VERIFY_ERROR, &format!("{problem} in {}", method.external_name())))?;
    if make_quick {
        translation.make_quick(method);
    }
    Ok(translation)
}

fn looks_up_service(method: MethodRef) -> bool {
    method.class().name() == b"java/util/ServiceLoader" && matches!(method.name(), b"iterator" | b"stream")
}
