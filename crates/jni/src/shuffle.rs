//! Sorting a call's argument words into the two sequences that C has: integers, and floating-point registers.

use jvm_sys::c_calls::{FLOAT_REGISTERS, FloatRegisters};
use jvm_sys::transitions::MOST_WORDS;

/// For each place in those sequences, the index of its word. One that the function does not have gets the first word.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shuffle {
    integers: [u8; MOST_WORDS],
    floats: [u8; FLOAT_REGISTERS],
}

impl Shuffle {
    /// Each item is a place and the index of its word. `None` means that no stub takes so many.
    pub(crate) fn new(
        integers: impl Iterator<Item = (usize, usize)>,
        floats: impl Iterator<Item = (usize, usize)>,
    ) -> Option<Shuffle> {
        let mut shuffle = Shuffle::default();
        for (place, index) in integers {
            *shuffle.integers.get_mut(place)? = index.try_into().ok()?;
        }
        for (place, index) in floats {
            *shuffle.floats.get_mut(place)? = index.try_into().ok()?;
        }
        Some(shuffle)
    }

    /// Gives the first `N` of each sequence, taking the words from `word` by their index.
    #[inline(always)]
    pub(crate) fn apply<const N: usize>(&self, word: impl Fn(usize) -> u64) -> ([u64; N], FloatRegisters) {
        let (mut integers, mut floats) = ([0; N], FloatRegisters::default());
        for (integer, &index) in integers.iter_mut().zip(&self.integers) {
            *integer = word(index.into());
        }
        for (float, &index) in floats.iter_mut().zip(&self.floats).take(N) {
            *float = word(index.into());
        }
        (integers, floats)
    }
}
