//! AES and its modes, for a key that has been expanded already. No crate takes such a schedule.

use std::cell::Cell;

use crate::arch::aes::{Narrow, Vector, compile_for_aes, is_supported, run};
use crate::avx512::Avx512;

pub type Block = [u8; 16];

const BLOCK: usize = size_of::<Block>();
/// How many vectors are worked on together, to hide the latency of a round.
const BATCH: usize = 8;

/// Round keys, on a processor that has the instructions.
///
/// Each mode takes whole blocks, and as many as `from` and `to` both have. `to` may start where `from` does, or before.
#[derive(Clone, Copy)]
pub struct Aes<'a> {
    keys: &'a [[Cell<u8>; BLOCK]],
    wide: Option<Avx512>,
}

impl<'a> Aes<'a> {
    /// The round `keys` are in big-endian words. For decryption the last comes first.
    #[inline]
    pub fn new(keys: &'a [Cell<u8>], wide: Option<Avx512>) -> Option<Aes<'a>> {
        let keys = keys.as_chunks().0;
        let is_supported = wide.is_some() || is_supported();
        (is_supported && matches!(keys.len(), 11 | 13 | 15)).then_some(Aes { keys, wide })
    }

    #[inline]
    pub fn each_block<const DECRYPT: bool>(self, from: &[Cell<u8>], to: &[Cell<u8>]) {
        self.run(&mut EachBlock::<DECRYPT>, from, to);
    }

    /// Cipher block chaining. Gives the last encrypted block, with which the chain goes on.
    #[inline]
    pub fn chain<const DECRYPT: bool>(self, previous: Block, from: &[Cell<u8>], to: &[Cell<u8>]) -> Block {
        if DECRYPT {
            let mut mode = Unchain(previous);
            self.run(&mut mode, from, to);
            return mode.0;
        }
        // SAFETY: `new` found the instructions.
        unsafe { encrypt_chain(self, previous, from, to) }
    }

    /// Counter mode. Gives the next counter.
    #[inline]
    pub fn count(self, counter: u128, from: &[Cell<u8>], to: &[Cell<u8>]) -> u128 {
        // Vectors count only in the low half, so the text is split where that carries.
        let length = from.len().min(to.len());
        let before_carry = length.min((!counter as usize).saturating_add(1).saturating_mul(BLOCK));
        let mut mode = Count(counter);
        self.run(&mut mode, &from[..before_carry], to);
        if before_carry < length {
            self.run(&mut mode, &from[before_carry..], &to[before_carry..]);
        }
        mode.0
    }

    #[inline]
    fn run<M: Mode>(self, mode: &mut M, from: &[Cell<u8>], to: &[Cell<u8>]) {
        // SAFETY: `new` found the instructions.
        unsafe { run(self.wide, self, mode, from, to) }
    }

    #[inline(always)]
    fn key<L: Lanes>(self, lanes: L, index: usize) -> L::Vector {
        lanes.shuffle(
            lanes.splat(Narrow.load(&self.keys[index])),
            [3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12],
        )
    }

    #[inline(always)]
    fn apply<L: Lanes, const DECRYPT: bool>(self, lanes: L, states: &mut [L::Vector]) {
        let (first, last) = if DECRYPT { (1, 0) } else { (0, self.keys.len() - 1) };
        for state in &mut *states {
            *state = lanes.xor(*state, self.key(lanes, first));
        }
        for index in first + 1..first + self.keys.len() - 1 {
            let key = self.key(lanes, index);
            for state in &mut *states {
                *state = lanes.round::<DECRYPT, false>(*state, key);
            }
        }
        for state in states {
            *state = lanes.round::<DECRYPT, true>(*state, self.key(lanes, last));
        }
    }
}

compile_for_aes! {
    /// Each block waits for the one before. So that it waits only for the rounds, its text is added to that one's last key.
    fn encrypt_chain(aes: Aes, previous: Block, from: &[Cell<u8>], to: &[Cell<u8>]) -> Block {
        let (from, to) = (from.as_chunks::<BLOCK>().0, to.as_chunks::<BLOCK>().0);
        let (first, last) = (aes.key(Narrow, 0), aes.key(Narrow, aes.keys.len() - 1));
        let text = |index: usize| from.get(index).map_or(first, |block| Narrow.xor(Narrow.load(block), first));
        let mut encrypted = vector(previous);
        let mut state = Narrow.xor(encrypted, text(0));
        for (index, to) in to.iter().take(from.len()).enumerate() {
            for round in 1..aes.keys.len() - 1 {
                state = Narrow.round::<false, false>(state, aes.key(Narrow, round));
            }
            encrypted = Narrow.round::<false, true>(state, last);
            state = Narrow.round::<false, true>(state, Narrow.xor(last, text(index + 1)));
            Narrow.store(to, encrypted);
        }
        Narrow.last(encrypted)
    }
}

/// A mode in which no block waits for another.
pub(crate) trait Mode {
    fn convert<L: Lanes, const N: usize>(&mut self, lanes: L, aes: Aes, text: [L::Vector; N]) -> [L::Vector; N];
}

/// Converts whole vectors, and gives the number of their bytes.
#[inline(always)]
pub(crate) fn steps<L: Lanes>(lanes: L, aes: Aes, mode: &mut impl Mode, from: &[Cell<u8>], to: &[Cell<u8>]) -> usize {
    let done = batches::<L, BATCH>(lanes, aes, mode, from, to);
    done + batches::<L, 1>(lanes, aes, mode, &from[done..], &to[done..])
}

#[inline(always)]
fn batches<L: Lanes, const N: usize>(
    lanes: L,
    aes: Aes,
    mode: &mut impl Mode,
    from: &[Cell<u8>],
    to: &[Cell<u8>],
) -> usize {
    let mut done = 0;
    for (from, to) in from.chunks_exact(N * L::BYTES).zip(to.chunks_exact(N * L::BYTES)) {
        let mut text = [lanes.load(from); N];
        for (index, vector) in text.iter_mut().enumerate() {
            *vector = lanes.load(&from[index * L::BYTES..]);
        }
        for (index, vector) in mode.convert(lanes, aes, text).into_iter().enumerate() {
            lanes.store(&to[index * L::BYTES..], vector);
        }
        done += N * L::BYTES;
    }
    done
}

struct EachBlock<const DECRYPT: bool>;

impl<const DECRYPT: bool> Mode for EachBlock<DECRYPT> {
    #[inline(always)]
    fn convert<L: Lanes, const N: usize>(&mut self, lanes: L, aes: Aes, mut text: [L::Vector; N]) -> [L::Vector; N] {
        aes.apply::<L, DECRYPT>(lanes, &mut text);
        text
    }
}

/// Holds the last encrypted block.
struct Unchain(Block);

impl Mode for Unchain {
    #[inline(always)]
    fn convert<L: Lanes, const N: usize>(&mut self, lanes: L, aes: Aes, text: [L::Vector; N]) -> [L::Vector; N] {
        let (mut states, mut previous) = (text, lanes.splat(vector(self.0)));
        aes.apply::<L, true>(lanes, &mut states);
        for (state, text) in states.iter_mut().zip(text) {
            (*state, previous) = (lanes.xor(*state, lanes.shift_in(previous, text)), text);
        }
        self.0 = lanes.last(previous);
        states
    }
}

/// Holds the next counter.
struct Count(u128);

impl Mode for Count {
    #[inline(always)]
    fn convert<L: Lanes, const N: usize>(&mut self, lanes: L, aes: Aes, text: [L::Vector; N]) -> [L::Vector; N] {
        let (mut states, start) = (text, lanes.splat(vector(self.0.to_le_bytes())));
        for (index, state) in states.iter_mut().enumerate() {
            let counters = lanes.count(start, (index * L::BYTES / BLOCK) as i64);
            *state = lanes.shuffle(counters, [15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0]);
        }
        self.0 = self.0.wrapping_add((N * L::BYTES / BLOCK) as u128);
        aes.apply::<L, false>(lanes, &mut states);
        for (state, text) in states.iter_mut().zip(text) {
            *state = lanes.xor(*state, text);
        }
        states
    }
}

#[inline(always)]
pub(crate) fn vector(block: Block) -> Vector {
    // SAFETY: both types are any 16 bytes.
    unsafe { std::mem::transmute(block) }
}

/// Proof that the processor can work on vectors of some number of blocks.
pub(crate) trait Lanes: Copy {
    type Vector: Copy;
    const BYTES: usize = size_of::<Self::Vector>();

    fn splat(self, block: Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Rearranges the bytes of each block.
    fn shuffle(self, blocks: Self::Vector, order: Block) -> Self::Vector;
    /// Adds `start`, and the block's own number, to the low half of each block.
    fn count(self, blocks: Self::Vector, start: i64) -> Self::Vector;
    /// The last block of `previous`, and then all but the last of `next`.
    fn shift_in(self, previous: Self::Vector, next: Self::Vector) -> Self::Vector;
    fn round<const DECRYPT: bool, const LAST: bool>(self, blocks: Self::Vector, key: Self::Vector) -> Self::Vector;

    #[inline(always)]
    fn load(self, bytes: &[Cell<u8>]) -> Self::Vector {
        // SAFETY: the slice is long enough, and any bytes are a vector.
        unsafe { bytes[..Self::BYTES].as_ptr().cast::<Self::Vector>().read_unaligned() }
    }

    #[inline(always)]
    fn store(self, bytes: &[Cell<u8>], blocks: Self::Vector) {
        // SAFETY: the slice is long enough, and cells may be written.
        unsafe { bytes[..Self::BYTES].as_ptr().cast_mut().cast::<Self::Vector>().write_unaligned(blocks) }
    }

    #[inline(always)]
    fn last(self, blocks: Self::Vector) -> Block {
        // SAFETY: a vector is a whole number of blocks.
        unsafe { (&raw const blocks).add(1).cast::<Block>().sub(1).read() }
    }
}
