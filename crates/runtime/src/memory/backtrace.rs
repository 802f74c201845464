//! The stack that a `Throwable` records.
//!
//! `Throwable.backtrace` holds an `int[]`: a flag that the innermost frame was hidden, then each frame's compact method and bci.
//! If some of the methods could be unloaded, it holds an `Object[]` of that array and their classes' mirrors instead.

use smallvec::SmallVec;

use super::arrays::new_array_from;
use super::objects::{new_array_of, new_object};
use super::strings::intern_mutf8;
use crate::meta::{OBJECT, THROWABLE};
use crate::thread::{Activation, DETAIL_MESSAGE};
use crate::{ClassRef, KnownField, Local, MethodRef, Obj, Reference, Result, Thread, emit, flags};

/// How many frames a stack trace has at most.
pub fn max_trace_depth() -> usize {
    match flags().max_java_stack_trace_depth {
        0 => usize::MAX,
        depth => depth as usize,
    }
}

pub static BACKTRACE: KnownField<Reference> = KnownField::new(&THROWABLE, "backtrace");

pub static DEPTH: KnownField<i32> = KnownField::new(&THROWABLE, "depth");

pub struct Backtrace {
    pub frames: Vec<Activation>,
    /// Whether the exception arose in a frame that `frames` leaves out.
    pub top_is_hidden: bool,
}

fn words(record: Obj<'_>) -> Option<&[i32]> {
    let words = if record.class().is_reference_array() { record.element(0)? } else { record };
    // SAFETY: the array is written once, before a throwable gets it.
    Some(unsafe { words.as_slice() })
}

fn decode(&[method, bci]: &[i32; 2]) -> Option<Activation> {
    // SAFETY: the record keeps the method's class alive.
    Some(Activation { method: unsafe { MethodRef::from_compact(method as u32) }?, bci: bci as u32 })
}

impl Backtrace {
    /// What `throwable` has recorded. The methods stay loaded for as long as it keeps this record.
    pub fn of(throwable: Obj<'_>) -> Option<Backtrace> {
        // SAFETY: it is that field.
        unsafe { Backtrace::read(throwable.get_ref(&BACKTRACE)?) }
    }

    /// One of the frames that `throwable` has recorded.
    pub fn frame_of(throwable: Obj<'_>, index: usize) -> Option<Activation> {
        decode(words(throwable.get_ref(&BACKTRACE)?)?[1..].as_chunks().0.get(index)?)
    }

    /// # Safety
    /// `record` is the value of a `Throwable.backtrace`.
    pub unsafe fn read(record: Obj<'_>) -> Option<Backtrace> {
        let words = words(record)?;
        let frames = words[1..].as_chunks().0.iter().filter_map(decode);
        Some(Backtrace { frames: frames.collect(), top_is_hidden: words[0] != 0 })
    }
}

/// The parts of the stack on which an exception is made, innermost first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    FillingIn,
    Constructing,
    Shown,
}

impl Part {
    /// The part of a frame that follows one of this part.
    fn then(self, method: MethodRef, exception: ClassRef) -> Part {
        match self {
            _ if !exception.is_subtype_of(method.class()) => Part::Shown,
            Part::FillingIn if method.fills_in_trace() => Part::FillingIn,
            _ if method.constructs() => Part::Constructing,
            _ => Part::Shown,
        }
    }
}

/// `Throwable.fillInStackTrace`. It leaves out that call and the exception's own constructors.
pub fn fill_in_stack_trace(thread: &mut Thread, throwable: Local) -> Result<()> {
    if !flags().stack_trace_in_throwable {
        return Ok(());
    }
    let (class, limit) = (thread.class_of(throwable), max_trace_depth());
    let mut words: SmallVec<[i32; 256]> = SmallVec::new();
    words.push(0);
    let mut unloadable: SmallVec<[ClassRef; 8]> = SmallVec::new();
    let mut part = Part::FillingIn;
    for Activation { method, bci } in thread.activations() {
        let is_innermost = part != Part::Shown;
        if is_innermost {
            part = part.then(method, class);
            if part != Part::Shown {
                continue;
            }
        }
        if method.is_hidden() && !flags().show_hidden_frames {
            words[0] |= i32::from(is_innermost);
            continue;
        }
        words.push(method.compact() as i32);
        words.push(bci as i32);
        if !method.class().is_permanent() && unloadable.last() != Some(&method.class()) {
            unloadable.push(method.class());
        }
        if words.len() / 2 == limit {
            break;
        }
    }

    let mut record = new_array_from(thread, &words)?;
    if !unloadable.is_empty() {
        let object = OBJECT.loaded().expect("it is the first class");
        let holder = new_array_of(thread, object, 1 + unloadable.len() as i32)?;
        thread.set_element(holder, 0, Some(record));
        for (index, class) in (1..).zip(unloadable) {
            thread.obj(holder).set_element(index, Some(thread.mirror_obj(class)));
        }
        record = holder;
    }
    thread.set_field(throwable, &BACKTRACE, Some(record));
    thread.obj(throwable).set(&DEPTH, (words.len() / 2) as i32);
    emit!(ThrowableCreated { throwable: thread.obj(throwable) });
    Ok(())
}

/// An error for which no Java code can run.
pub(crate) fn unconstructed_error(thread: &mut Thread, class: ClassRef, message: Option<&str>) -> Result<Local> {
    let error = new_object(thread, class)?;
    let message = message.map(|message| intern_mutf8(thread, message.as_bytes())).transpose()?;
    thread.set_field(error, &DETAIL_MESSAGE, message);
    fill_in_stack_trace(thread, error).map(|()| error)
}
