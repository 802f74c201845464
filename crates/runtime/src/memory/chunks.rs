//! Freezing a continuation's frames into the heap.
//!
//! They go into the `StackChunk` of its `Continuation`, as an [`Image`] in two ordinary arrays. So the collector knows
//! nothing of them. The arrays are used again from one yield to the next.

use std::cell::Cell;

use jvm_heap::layout::{ELEMENTS_OFFSET, REF_SIZE};

use super::objects::{new_array_of, new_object, new_primitive_array};
use crate::code::Code;
use crate::meta::OBJECT;
use crate::thread::{Copied, Image, Sequel, Survey};
use crate::{BasicType, KnownClass, KnownField, Local, Obj, Reference, Result, Thread, throw};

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
    pub(crate) unsafe fn thaw(self, thread: &mut Thread, native: usize, landing: usize) {
        let references = self.0.get_ref(&REFERENCES).expect("it is frozen");
        // SAFETY: the caller's promise, and the array has all that the image counts.
        unsafe {
            let (image, mut offsets) = (self.image(), element_offsets());
            image.restore(thread, native, landing, || references.load_ref(offsets.next()?));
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
    survey.take(other.unwrap_or(thread));
    // SAFETY: the frames stay as they are.
    let outcome = thread.scope(|thread| unsafe { freeze_surveyed(thread, other, &survey) });
    SURVEY.set(Some(survey).filter(|survey| survey.word_count().is_some_and(|words| words < LARGE_SURVEY)));
    outcome
}

unsafe fn freeze_surveyed(thread: &mut Thread, other: Option<&Thread>, survey: &Survey) -> Result<()> {
    let Some(word_count) = survey.word_count() else {
        return Err(throw::out_of_memory(thread, "Requested array size exceeds VM limit"));
    };
    let reference_count = survey.reference_count() + survey.codes.len() + survey.classes.len();
    let continuation = thread.local(other.unwrap_or(thread).continuation().expect("it runs a continuation"));
    let has_room = |array: Obj<'_>, needed: usize| (needed..=2 * needed + 64).contains(&array.length());
    let arrays = Chunk::of(thread.obj(continuation)).and_then(Chunk::arrays);
    if !arrays.is_some_and(|(words, references)| has_room(words, word_count) && has_room(references, reference_count)) {
        // Arrays that have been outgrown once get some room to spare.
        let length = |needed: usize| if arrays.is_some() { needed + needed / 8 } else { needed };
        let lengths = [word_count, reference_count].map(length);
        equip(thread, continuation, lengths)?;
    }
    // SAFETY: the frames keep their code.
    let codes = || survey.codes.iter().map(|code| unsafe { code.as_ref() });
    // Making one may collect, and a handle keeps only those that have been made here.
    while codes().any(|code| code.keeper(thread).is_none()) {
        for code in codes() {
            if code.keeper(thread).is_none() {
                make_keeper(thread, code)?;
            }
        }
    }

    let chunk = Chunk::of(thread.obj(continuation));
    let (words, references) = chunk.and_then(Chunk::arrays).expect("it has been equipped");
    let mut offsets = element_offsets();
    // SAFETY: the array has room for all of these.
    let mut list = |object: Obj<'_>| unsafe { references.store_ref(offsets.next().unwrap_unchecked(), Some(object)) };
    // SAFETY: the caller's promise. Java code cannot reach the arrays.
    unsafe {
        let image = &mut *(words.raw_elements::<i64>() as *mut [usize]);
        survey.write(other.unwrap_or(thread), reference_count, image, &mut list);
    }
    for code in codes() {
        list(code.keeper(thread).expect("nothing has collected"));
    }
    for &class in &survey.classes {
        list(thread.mirror_obj(class));
    }
    Ok(())
}

/// Gives the continuation a chunk with arrays of these lengths, or leaves it as it is.
fn equip(thread: &mut Thread, continuation: Local, [words, references]: [usize; 2]) -> Result<()> {
    let chunk = match thread.field(continuation, &TAIL) {
        Some(chunk) => chunk,
        None => new_object(thread, CHUNK.loaded().expect("Continuation initialises it"))?,
    };
    let references = new_objects(thread, references)?;
    let words = new_primitive_array(thread, BasicType::Long, words as i32)?;
    thread.set_field(chunk, &WORDS, Some(words));
    thread.set_field(chunk, &REFERENCES, Some(references));
    thread.set_field(continuation, &TAIL, Some(chunk));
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
