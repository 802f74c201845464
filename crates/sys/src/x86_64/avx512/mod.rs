//! Algorithms on vectors of 512 bits, for which no crate has such code or takes the caller's state.
//!
//! An output is a slice of cells, so it may be the input too. The cryptography neither branches on a secret nor uses one
//! as an address.

mod base64;
mod chacha20;
mod copy;
mod crc32c;
mod ghash;
mod montgomery;
mod poly1305;
mod sort;
mod text;
mod utf8;

use std::arch::x86_64::*;
use std::cell::Cell;

use crate::numbers::{Key, Order, Plain, Unit};

/// Proof that the processor has AVX-512 as Ice Lake and Zen 4 have it. Earlier ones slow down when it is used.
#[derive(Clone, Copy)]
pub struct Avx512(());

macro_rules! extensions {
    ($($name:tt)*) => {
        impl Avx512 {
            #[inline]
            pub fn detect() -> Option<Avx512> {
                ($(is_x86_feature_detected!($name))&&*).then_some(Avx512(()))
            }

            /// It is safe to call in a function that [`for_avx512`](crate::for_avx512) has compiled.
            ///
            /// # Safety
            /// Elsewhere, [`Self::detect`] must succeed.
            #[inline]
            $(#[target_feature(enable = $name)])*
            pub fn assumed() -> Avx512 {
                Avx512(())
            }
        }

        /// Compiles a function for what [`Avx512`](crate::avx512::Avx512) proves.
        #[macro_export]
        macro_rules! for_avx512 {
            ($function:item) => {
                $(#[target_feature(enable = $name)])*
                $function
            };
        }
    };
}
extensions!("avx512bw" "avx512vl" "avx512dq" "avx512vbmi" "avx512vbmi2" "avx512ifma" "vaes" "vpclmulqdq" "bmi1" "bmi2" "popcnt");

/// The bytes in a vector.
const WIDTH: usize = 64;

/// A mask of the first `count` lanes.
#[inline]
#[target_feature(enable = "bmi2")]
fn first(count: usize) -> u64 {
    _bzhi_u64(!0, count.min(WIDTH) as u32)
}

/// As many of the values as fit, and then zeroes. It is a plain load if the length is known to be enough.
#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn load<T: Plain>(values: &[T]) -> __m512i {
    // SAFETY: the mask leaves out what is beyond the slice.
    unsafe { _mm512_maskz_loadu_epi8(first(size_of_val(values)), values.as_ptr().cast()) }
}

/// Stores as much of the vector as fits.
#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn store<T: Plain>(cells: &[Cell<T>], vector: __m512i) {
    // SAFETY: the mask leaves out what is beyond the slice, and cells may be written.
    unsafe { _mm512_mask_storeu_epi8(cells.as_ptr().cast_mut().cast(), first(size_of_val(cells)), vector) }
}

#[inline(always)]
fn words(vector: __m512i) -> [u64; 8] {
    // SAFETY: both types are any 64 bytes.
    unsafe { std::mem::transmute(vector) }
}

/// Reverses the bytes in each 128 bits.
#[inline]
#[target_feature(enable = "avx512bw")]
fn reverse_blocks(blocks: __m512i) -> __m512i {
    let order = _mm_setr_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    _mm512_shuffle_epi8(blocks, _mm512_broadcast_i32x4(order))
}

#[inline]
#[target_feature(enable = "avx512f")]
fn xor3(a: __m512i, b: __m512i, c: __m512i) -> __m512i {
    _mm512_ternarylogic_epi64::<0x96>(a, b, c)
}

/// An array of `$length` items, computed at compile time from their index.
macro_rules! table {
    ($length:expr, |$index:ident| $item:expr) => {
        const {
            let (mut items, mut $index) = ([0; $length], 0);
            while $index < $length {
                items[$index] = $item;
                $index += 1;
            }
            items
        }
    };
}
use table;
