//! The stack that a `Throwable` records.
//!
//! `Throwable.backtrace` holds an `int[]`: a flag that the innermost frame was hidden, then each frame's method and bci.
//! If some of the methods could be unloaded, it holds an `Object[]` of that array and their classes' mirrors instead.

use smallvec::SmallVec;

use crate::known::{OBJECT, THROWABLE};
use crate::walk::Activation;
use crate::{ClassRef, KnownField, Local, MethodRef, Obj, Reference, Result, Thread};

/// How many frames a stack trace has at most.
pub fn max_depth() -> usize {
    crate::vm().options.troubleshooting.max_java_stack_trace_depth.unwrap_or(1024)
}

pub static BACKTRACE: KnownField<Reference> = KnownField::new(&THROWABLE, "backtrace");
pub static DEPTH: KnownField<i32> = KnownField::new(&THROWABLE, "depth");

pub struct Backtrace {
    pub frames: Vec<Activation>,
    /// Whether the exception arose in a frame that `frames` leaves out.
    pub top_is_hidden: bool,
}

fn words(record: Obj<'_>) -> Option<&[i32]> {
    Some(if record.class().is_reference_array() { record.element(0)? } else { record }.as_slice())
}

fn decode(&[method, bci]: &[i32; 2]) -> Option<Activation> {
    // SAFETY: the record keeps the method's class alive.
    Some(Activation { method: unsafe { MethodRef::from_address(method as usize) }?, bci: bci as u32 })
}

impl Backtrace {
    /// What `throwable` has recorded. The methods stay loaded for as long as it keeps this record.
    pub fn of(throwable: Obj<'_>) -> Option<Backtrace> {
        Backtrace::read(throwable.get_ref(&BACKTRACE)?)
    }

    /// One of the frames that `throwable` has recorded.
    pub fn frame_of(throwable: Obj<'_>, index: usize) -> Option<Activation> {
        decode(words(throwable.get_ref(&BACKTRACE)?)?[1..].as_chunks().0.get(index)?)
    }

    /// Decodes the value of a `Throwable.backtrace`.
    pub fn read(record: Obj<'_>) -> Option<Backtrace> {
        let words = words(record)?;
        let frames = words[1..].as_chunks().0.iter().filter_map(decode);
        Some(Backtrace { frames: frames.collect(), top_is_hidden: words[0] != 0 })
    }
}

impl Thread {
    /// `Throwable.fillInStackTrace`. It leaves out that call and the exception's own constructors.
    pub fn fill_in_stack_trace(&mut self, throwable: Local) -> Result<()> {
        if crate::vm().options.troubleshooting.omits_stack_traces {
            return Ok(());
        }
        let (class, limit) = (self.class_of(throwable), max_depth());
        let is_own =
            |frame: &Activation, name: &[u8]| class.is_subtype_of(frame.method.class()) && frame.method.name() == name;
        let mut words: SmallVec<[i32; 128]> = smallvec::smallvec![0];
        let mut unloadable: SmallVec<[ClassRef; 8]> = SmallVec::new();
        let frames = self.activations().skip_while(|frame| is_own(frame, b"fillInStackTrace"));
        for (index, Activation { method, bci }) in frames.skip_while(|frame| is_own(frame, b"<init>")).enumerate() {
            if method.is_hidden() && !crate::vm().options.troubleshooting.show_hidden_frames {
                words[0] |= i32::from(index == 0);
                continue;
            }
            words.extend([method.address() as i32, bci as i32]);
            if !method.class().is_permanent() && unloadable.last() != Some(&method.class()) {
                unloadable.push(method.class());
            }
            if words.len() / 2 == limit {
                break;
            }
        }

        let mut record = self.new_array_from(&words)?;
        if !unloadable.is_empty() {
            let object = OBJECT.load(self)?;
            let holder = self.new_array_of(object, 1 + unloadable.len() as i32)?;
            self.set_element(holder, 0, Some(record));
            for (index, class) in (1..).zip(unloadable) {
                self.obj(holder).set_element(index, Some(self.mirror_obj(class)));
            }
            record = holder;
        }
        self.set_field(throwable, &BACKTRACE, Some(record));
        self.obj(throwable).set(&DEPTH, (words.len() / 2) as i32);
        crate::witness::tell(|witness| witness.throwable_created(self, self.obj(throwable)));
        Ok(())
    }
}
