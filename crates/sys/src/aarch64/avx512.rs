//! No processor of this kind has AVX-512. The type is here so that kernels are written once: it has no value, so the
//! compiler drops whatever uses one.

use std::cell::Cell;

use crate::numbers::{Key, Order, Plain, Unit};

#[derive(Clone, Copy)]
pub enum Avx512 {}

/// Leaves a function as it is. It is never called.
#[macro_export]
macro_rules! for_avx512 {
    ($function:item) => {
        #[allow(unreachable_code, unused_variables, reason = "it has a value of a type that has none")]
        $function
    };
}

macro_rules! impossible {
    ($(fn $name:ident $(<$($generic:ident: $bound:path),*>)? ($($parameter:ty),*) $(-> $result:ty)?;)*) => {$(
        pub fn $name$(<$($generic: $bound),*>)?(self, $(_: $parameter),*) $(-> $result)? {
            match self {}
        }
    )*};
}

impl Avx512 {
    #[inline]
    pub fn detect() -> Option<Avx512> {
        None
    }

    #[inline]
    pub fn assumed() -> Avx512 {
        unreachable!("only x86-64 has AVX-512")
    }

    /// # Safety
    /// Nothing can call it.
    pub unsafe fn move_bytes(self, _: *const u8, _: *mut u8, _: usize) {
        match self {}
    }

    impossible! {
        fn encode_base64(&[u8; 64], &[Cell<u8>], &[Cell<u8>]);
        fn decode_base64(&[i8; 128], &[Cell<u8>], &[Cell<u8>]) -> usize;
        fn chacha20(&[u32; 16], &[Cell<u8>], &[Cell<u8>]);
        fn crc32c(u32, &[u8]) -> u32;
        fn ghash(u128, u128, &[u8]) -> u128;
        fn montgomery([&[Cell<u32>]; 3], u64, impl FnOnce(&[u64])) -> bool;
        fn poly1305([u64; 3], [u64; 3], &[[u8; 256]]) -> [u64; 3];
        fn sort<T: Key>(&[Cell<T>], Order, &dyn Fn() -> bool) -> bool;
        fn first_difference<A: Unit, B: Unit>(&[A], &[B]) -> Option<usize>;
        fn find_unit<T: Unit>(&[T], T) -> Option<usize>;
        fn find<T: Unit>(&[T], &[T]) -> Option<usize>;
        fn first_not_ascii(&[u8]) -> Option<usize>;
        fn widen(&[Cell<u8>], &[Cell<u16>]);
        fn narrow(&[Cell<u16>], &[Cell<u8>], u16) -> usize;
        fn hash<T: Plain>(i32, &[T], bool) -> i32;
        fn decode_utf8(&[Cell<u8>], &[Cell<u16>]) -> Option<usize>;
        fn utf8_size(&[Cell<u16>]) -> Option<usize>;
        fn encode_utf8(&[Cell<u16>], &[Cell<u8>]) -> Option<()>;
    }
}
