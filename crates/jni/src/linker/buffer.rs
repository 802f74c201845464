//! The buffer of registers through which JDK 17 passes a call that has arguments on the stack, or several results.

use jvm_runtime::{KnownClass, KnownField, Obj, Reference};
use jvm_sys::c_calls::{ArgumentRegisters, INTEGER_ARGUMENTS, INTEGER_RESULTS, ResultRegisters, call_laid_out};

use super::{INTEGER, NO_RESULTS, VECTOR};

static LAYOUT: KnownClass = KnownClass::new("jdk/internal/foreign/abi/BufferLayout");
static SIZE: KnownField<i64> = KnownField::new(&LAYOUT, "size");
static FUNCTION: KnownField<i64> = KnownField::new(&LAYOUT, "arguments_next_pc");
static STACK_SIZE: KnownField<i64> = KnownField::new(&LAYOUT, "stack_args_bytes");
static STACK: KnownField<i64> = KnownField::new(&LAYOUT, "stack_args");
static ARGUMENTS: KnownField<Reference> = KnownField::new(&LAYOUT, "input_type_offsets");
static RESULTS: KnownField<Reference> = KnownField::new(&LAYOUT, "output_type_offsets");

const MOST_WORDS: usize = 64;

/// The number of the word that holds each part.
pub(super) struct Buffer {
    function: usize,
    stack_size: usize,
    stack: usize,
    /// In the order of [`ArgumentRegisters`].
    arguments: [usize; size_of::<ArgumentRegisters>() / 8],
    /// In the order of [`ResultRegisters`].
    results: [usize; size_of::<ResultRegisters>() / 8],
}

impl Buffer {
    /// Reads a `BufferLayout`. `None` means that it is not the C calling convention's.
    pub(super) fn read(layout: Obj<'_>) -> Option<Buffer> {
        let words = usize::try_from(layout.get(&SIZE) / 8).ok().filter(|&words| words <= MOST_WORDS)?;
        let [function, stack_size, stack] =
            [&FUNCTION, &STACK_SIZE, &STACK].map(|field| layout.get(field) as usize / 8);
        let arguments = registers(layout.get_ref(&ARGUMENTS)?, INTEGER_ARGUMENTS.len())?;
        let results = registers(layout.get_ref(&RESULTS)?, INTEGER_RESULTS.len())?;
        let fits = [function, stack_size, stack].iter().chain(&arguments).chain(&results).all(|&word| word < words);
        fits.then_some(Buffer { function, stack_size, stack, arguments, results })
    }

    /// Makes the call that a buffer holds, and leaves the results in it.
    ///
    /// # Safety
    /// The buffer has this layout, and holds a C function with its arguments.
    pub(super) unsafe fn call(&self, buffer: *mut u64) {
        // SAFETY: the caller's promise.
        unsafe {
            let word = |index: usize| *buffer.add(index);
            let (function, stack) = (word(self.function) as usize, word(self.stack) as *const u64);
            let mut results = NO_RESULTS;
            call_laid_out(function, &self.arguments.map(word), stack, word(self.stack_size) as usize / 8, &mut results);
            for (index, result) in self.results.into_iter().zip(results) {
                *buffer.add(index) = result;
            }
        }
    }

    /// Gives `serve` the address of a buffer with the arguments that C has passed, and returns the results that it leaves.
    #[inline(never)]
    pub(super) fn lend(
        &self,
        registers: &ArgumentRegisters,
        stack: *const u64,
        serve: impl FnOnce(u64),
    ) -> ResultRegisters {
        let mut buffer = [0; MOST_WORDS];
        buffer[self.stack] = stack as u64;
        for (index, &argument) in self.arguments.into_iter().zip(registers) {
            buffer[index] = argument;
        }
        serve(buffer.as_mut_ptr() as u64);
        self.results.map(|index| buffer[index])
    }
}

/// The words of so many integer registers, and then of the vector ones. `offsets` has where each type starts.
fn registers<const N: usize>(offsets: Obj<'_>, integers: usize) -> Option<[usize; N]> {
    let offsets = offsets.to_vec::<i64>();
    let start = |type_: i8| offsets.get(type_ as usize).map(|&offset| offset as usize / 8);
    let (integer, vector) = (start(INTEGER)?, start(VECTOR)?);
    Some(std::array::from_fn(|index| if index < integers { integer + index } else { vector + 2 * (index - integers) }))
}
