//! Sorting a call's argument words into the two sequences that C has: integers, and floating-point registers.

use jvm_sys::c_calls::{FLOAT_REGISTERS, FloatRegisters};
use jvm_sys::transitions::MOST_WORDS;

/// For each place in those sequences, the index of its word. One that the function does not have gets the first word.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shuffle {
    integers: [u8; MOST_WORDS],
    floats: [u8; FLOAT_REGISTERS],
    has_floats: bool,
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
            shuffle.has_floats = true;
        }
        Some(shuffle)
    }

    /// Neither sequence may be longer than the words are many.
    #[inline(always)]
    pub(crate) fn apply<const N: usize>(&self, words: [u64; N]) -> ([u64; N], Option<FloatRegisters>) {
        let word = |index: u8| words.get(usize::from(index)).copied().unwrap_or(0);
        let floats = || std::array::from_fn(|place| if place < N { word(self.floats[place]) } else { 0 });
        (std::array::from_fn(|place| word(self.integers[place])), self.has_floats.then(floats))
    }
}
