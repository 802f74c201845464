//! Freezing a continuation's frames into the heap.
//!
//! They go into the `StackChunk` of its `Continuation`, as an [`Image`] in two ordinary arrays. So the collector knows
//! nothing of them. The arrays are used again from one yield to the next.

use std::cell::Cell;

use jvm_heap::layout::{ELEMENTS_OFFSET, REF_SIZE};
use jvm_sys::processor::prefetch;

use super::objects::{new_array_of, new_object, new_primitive_array};
use crate::code::Code;
use crate::meta::OBJECT;
use crate::thread::{Anchor, Copied, HEADER_WORDS, Image, PIECE_REFERENCES, PIECE_WORDS, Sequel, Survey};
use crate::{BasicType, KnownClass, KnownField, Local, Obj, Reference, Result, Thread};

pub(crate) static CONTINUATION: KnownClass = KnownClass::new("jdk/internal/vm/Continuation");

/// The library takes a continuation to have started if this is not null.
static TAIL: KnownField<Reference> = KnownField::new(&CONTINUATION, "tail");

pub static CHUNK: KnownClass = KnownClass::new("jdk/internal/vm/StackChunk");

/// The library takes a continuation to be running or done if this is zero.
static BOTTOM: KnownField<i32> = KnownField::new(&CHUNK, "bottom");

/// How often it has been thawed. The library does not use this field.
static THAWS: KnownField<i32> = KnownField::new(&CHUNK, "size");

static WORDS: KnownField<Reference> = KnownField::new(&CHUNK, "vmwords");

/// The references of the image, and then what keeps its code and its classes alive. It is cleared at the thaw.
static REFERENCES: KnownField<Reference> = KnownField::new(&CHUNK, "vmreferences");

/// The fields that the VM adds to a `StackChunk`.
pub static CHUNK_ARRAYS: [(&str, &KnownField<Reference>); 2] = [("<words>", &WORDS), ("<references>", &REFERENCES)];

/// A survey of more words than this does not keep its memory for the next.
const LARGE_SURVEY: usize = 1 << 14;

/// An image counts its words in 32 bits, and so does an array.
const MOST_WORDS: usize = 1 << 30;

thread_local! {
    static SURVEY: Cell<Option<Box<Survey>>> = const { Cell::new(None) };
}

/// The `StackChunk` of a continuation that has yielded at least once, and is not done.
#[derive(Clone, Copy)]
pub(crate) struct Chunk<'t>(Obj<'t>);

impl<'t> Chunk<'t> {
    #[inline]
    pub(crate) fn of(continuation: Obj<'t>) -> Option<Chunk<'t>> {
        continuation.get_ref(&TAIL).map(Chunk)
    }

    pub(crate) fn is_suspended(self) -> bool {
        self.0.get(&BOTTOM) != 0
    }

    /// Tells the library.
    #[inline]
    pub(crate) fn set_suspended(self, is_suspended: bool) {
        self.0.set(&BOTTOM, is_suspended.into());
    }

    /// Starts loading the image, which another processor may have written, or none for a long time.
    #[inline]
    pub(crate) fn prefetch(self) {
        const LINE: usize = 64;
        if let Some((words, references)) = self.arrays() {
            for (array, lines) in [(words, 12), (references, 2)] {
                for line in 0..lines {
                    prefetch(array.address() + line * LINE);
                }
            }
        }
    }

    /// Counts a thaw, and returns how many there have been.
    pub(crate) fn count_thaw(self) -> u32 {
        let thaws = self.0.get(&THAWS).wrapping_add(1);
        self.0.set(&THAWS, thaws);
        thaws as u32
    }

    fn arrays(self) -> Option<(Obj<'t>, Obj<'t>)> {
        self.0.get_ref(&WORDS).zip(self.0.get_ref(&REFERENCES))
    }

    /// # Safety
    /// The continuation is frozen, and stays so and in place while the result is used.
    #[inline]
    pub(crate) unsafe fn image(self) -> Image {
        // SAFETY: only `freeze` writes the array, which Java code cannot reach.
        unsafe { Image::new(self.0.get_ref(&WORDS).expect("it is frozen").elements().cast()) }
    }

    /// # Safety
    /// The continuation is frozen, and nothing resumes it meanwhile.
    pub(crate) unsafe fn copy(self) -> Copied<'t> {
        // SAFETY: the caller's promise.
        unsafe { self.image() }.copy(self.0.get_ref(&REFERENCES).expect("it is frozen"))
    }

    /// Moves the frames to `thread`. The arguments are those of [`Image::restore`].
    ///
    /// # Safety
    /// As for that, and the continuation is frozen.
    #[inline]
    pub(crate) unsafe fn thaw(self, thread: &mut Thread, native: usize) {
        let references = self.0.get_ref(&REFERENCES).expect("it is frozen");
        // SAFETY: the caller's promise, and the array has all that the image counts.
        unsafe {
            let (image, mut offsets) = (self.image(), element_offsets());
            image.restore(thread, native, || references.load_ref(offsets.next()?));
            for offset in element_offsets().take(image.reference_count()) {
                references.store_ref(offset, None);
            }
        }
    }
}

#[inline(always)]
fn element_offsets() -> impl Iterator<Item = usize> {
    (0..).map(|index| ELEMENTS_OFFSET + index * REF_SIZE)
}

/// Gets a continuation ready to [leave](Thread::leave), which it must do before it polls. It fails if the heap is full.
#[inline]
pub(crate) fn prepare_to_yield(thread: &mut Thread, sequel: Sequel) -> Result<()> {
    thread.mount.sequel.set(Some(sequel));
    // SAFETY: it is about to yield.
    if thread.mount.is_guest.get() { unsafe { freeze(thread, None) } } else { Ok(()) }
}

/// Copies the frames of `other`, or else of `thread`, to their continuation's chunk.
///
/// # Safety
/// The caller has claimed `other`. Otherwise `thread` is about to yield.
pub(crate) unsafe fn freeze(thread: &mut Thread, other: Option<&Thread>) -> Result<()> {
    let mut survey = SURVEY.take().unwrap_or_default();
    // SAFETY: the caller's promise.
    let outcome = thread.scope(|thread| unsafe { freeze_with(thread, other, &mut survey) });
    SURVEY.set(Some(survey).filter(|survey| survey.word_count() < LARGE_SURVEY));
    outcome
}

unsafe fn freeze_with(thread: &mut Thread, other: Option<&Thread>, survey: &mut Survey) -> Result<()> {
    survey.take(other.unwrap_or(thread));
    if other.is_none() && !survey.long_runs.is_empty() {
        for run in std::mem::take(&mut survey.long_runs).into_iter().rev() {
            // SAFETY: the runs stay where they are.
            unsafe { cut_up(thread, run, survey) }?;
        }
        survey.take(thread);
    }
    let (words, references, count) = loop {
        let frozen = other.unwrap_or(thread);
        let thawed = frozen.stack.pieces_thawed.get();
        let count = survey.reference_count() + survey.codes.len() + survey.classes.len();
        let lengths = [HEADER_WORDS + survey.word_count(), count];
        let has_room = |array: Obj<'_>, needed: usize| (needed..=2 * needed + 64).contains(&array.length());
        let arrays = frozen.continuation().and_then(Chunk::of).and_then(Chunk::arrays);
        match arrays {
            Some((words, references)) if has_room(words, lengths[0]) && has_room(references, count) => {
                if has_keepers(thread, survey) {
                    break (words, references, count);
                }
            }
            _ => {
                // Arrays that have been outgrown once get some room to spare.
                let lengths = lengths.map(|needed| if arrays.is_some() { needed + needed / 8 } else { needed });
                let continuation = thread.local(frozen.continuation().expect("it runs a continuation"));
                equip(thread, continuation, lengths)?;
            }
        }
        make_keepers(thread, survey)?;
        // Allocating is a safepoint, at which a stack trace may have been taken.
        if other.unwrap_or(thread).stack.pieces_thawed.get() != thawed {
            survey.take(other.unwrap_or(thread));
        }
    };
    // SAFETY: the caller's promise. The arrays have room, and Java code cannot reach them.
    unsafe {
        let mut list = lister(references, 0);
        survey.write(other.unwrap_or(thread), count, &mut *as_words(words), &mut list);
        list_what_is_needed(thread, survey, list);
    }
    Ok(())
}

/// Freezes the outer frames of a long run as pieces, the outermost first.
///
/// # Safety
/// `run` is an anchor of the calling thread, and no frozen piece lies further in.
#[cold]
unsafe fn cut_up(thread: &mut Thread, run: Anchor, survey: &mut Survey) -> Result<()> {
    // SAFETY: the caller's promise.
    let (mut cuts, end) = unsafe { run.cuts() };
    while let Some(cut) = cuts.last() {
        let (mark, thawed) = (thread.handle_mark(), thread.stack.pieces_thawed.get());
        // SAFETY: as above.
        unsafe { survey.take_piece(cut) };
        let piece = new_objects(thread, PIECE_REFERENCES + survey.reference_count() + survey.codes.len())?;
        let words = new_words(thread, survey.word_count())?;
        make_keepers(thread, survey)?;
        if thread.stack.pieces_thawed.get() == thawed {
            let (piece, words) = (thread.obj(piece), thread.obj(words));
            piece.set_element(PIECE_WORDS, Some(words));
            // SAFETY: the stack is as it was surveyed, and the arrays have room.
            unsafe {
                let mut list = lister(piece, PIECE_REFERENCES);
                survey.write_records(&mut *as_words(words), &mut list);
                list_what_is_needed(thread, survey, list);
                thread.stack.cut_off(*cut, end, piece);
            }
            cuts.pop();
        }
        thread.release_handles(mark);
    }
    Ok(())
}

/// Stores one object after another in an `Object[]`, from index `first`.
///
/// # Safety
/// It has room for all that it gets.
#[inline(always)]
unsafe fn lister(array: Obj<'_>, first: usize) -> impl FnMut(Obj<'_>) {
    let mut offsets = element_offsets().skip(first);
    // SAFETY: the caller's promise.
    move |object| unsafe { array.store_ref(offsets.next().unwrap_unchecked(), Some(object)) }
}

/// Lists what keeps the code and the classes of the frames alive.
#[inline]
fn list_what_is_needed(thread: &Thread, survey: &Survey, mut list: impl FnMut(Obj<'_>)) {
    for code in codes(survey) {
        list(code.keeper(thread).expect("nothing has collected"));
    }
    for &class in &survey.classes {
        list(thread.mirror_obj(class));
    }
}

/// Gives the continuation a chunk with arrays of these lengths, or leaves it as it is.
fn equip(thread: &mut Thread, continuation: Local, [words, references]: [usize; 2]) -> Result<()> {
    let chunk = match thread.field(continuation, &TAIL) {
        Some(chunk) => chunk,
        None => new_object(thread, CHUNK.loaded().expect("Continuation initialises it"))?,
    };
    let words = new_words(thread, words)?;
    let references = new_objects(thread, references)?;
    thread.set_field(chunk, &WORDS, Some(words));
    thread.set_field(chunk, &REFERENCES, Some(references));
    thread.set_field(continuation, &TAIL, Some(chunk));
    Ok(())
}

#[inline]
fn codes(survey: &Survey) -> impl Iterator<Item = &Code> {
    // SAFETY: the surveyed frames keep their code.
    survey.codes.iter().map(|code| unsafe { code.as_ref() })
}

#[inline]
fn has_keepers(thread: &Thread, survey: &Survey) -> bool {
    codes(survey).all(|code| code.keeper(thread).is_some())
}

/// Making one may collect, and handles keep only those that have been made here.
fn make_keepers(thread: &mut Thread, survey: &Survey) -> Result<()> {
    while !has_keepers(thread, survey) {
        for code in codes(survey) {
            if code.keeper(thread).is_none() {
                make_keeper(thread, code)?;
            }
        }
    }
    Ok(())
}

#[cold]
fn make_keeper(thread: &mut Thread, code: &Code) -> Result<()> {
    let length = code.kept(thread).count();
    let array = new_objects(thread, length)?;
    for (index, object) in code.kept(thread).enumerate() {
        thread.obj(array).set_element(index, object);
    }
    code.settle_keeper(thread.obj(array));
    Ok(())
}

fn new_objects(thread: &mut Thread, length: usize) -> Result<Local> {
    new_array_of(thread, OBJECT.loaded().expect("the VM has booted"), length as i32)
}

fn new_words(thread: &mut Thread, length: usize) -> Result<Local> {
    new_primitive_array(thread, BasicType::Long, if length < MOST_WORDS { length as i32 } else { i32::MAX })
}

#[inline]
fn as_words(array: Obj<'_>) -> *mut [usize] {
    array.raw_elements::<i64>() as *mut [usize]
}
