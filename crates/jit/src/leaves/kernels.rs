//! The library methods that a Rust function does faster.
//!
//! A kernel takes the method's arguments, the receiver first. It may refuse them by giving `None`. The Java method then
//! runs from its start, and throws, or handles the rare case, or does without the instructions that the processor lacks.
//! So a kernel that refuses must have written nothing that would change what that method does.

use std::fmt;

use jvm_sys::avx512::Avx512;

use super::arguments::Argument;
use super::{
    arrays, base64, big_integer, chacha20, checksums, ciphers, digests, fields, lattices, memory, poly1305, sorting,
    strings,
};
use crate::ir::Effect;

/// A row of the table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Kernel(u8);

struct Row {
    class: &'static str,
    name: &'static str,
    descriptor: &'static str,
    /// Whether it only stands in for a native method. One that is Java code has been wrapped by an agent, or may warn of
    /// its use.
    is_native: bool,
    effect: Effect,
    /// For any processor, and for one with AVX-512.
    entries: [Option<*const ()>; 2],
}

/// What a kernel gives when it has not refused. A method that returns an array returns its last array argument.
trait Answer {
    fn bits(self) -> u32;
}

impl Answer for () {
    fn bits(self) -> u32 {
        0
    }
}

impl Answer for bool {
    fn bits(self) -> u32 {
        self.into()
    }
}

impl Answer for i32 {
    fn bits(self) -> u32 {
        self as u32
    }
}

/// For each of a method's `N` arguments that is a primitive array, the logarithm of its elements' size.
const fn element_shifts<const N: usize>(descriptor: &str) -> [Option<u8>; N] {
    let (descriptor, mut at) = (descriptor.as_bytes(), 1);
    let (mut shifts, mut count) = ([None; N], 0);
    while descriptor[at] != b')' {
        let is_array = descriptor[at] == b'[';
        at += is_array as usize;
        shifts[count] = match descriptor[at] {
            b'B' if is_array => Some(0),
            b'C' | b'S' if is_array => Some(1),
            b'I' | b'F' if is_array => Some(2),
            b'J' | b'D' if is_array => Some(3),
            b'[' => panic!("no kernel takes an array of arrays"),
            _ => None,
        };
        if descriptor[at] == b'L' {
            while descriptor[at] != b';' {
                at += 1;
            }
        }
        (at, count) = (at + 1, count + 1);
    }
    // The descriptor leaves out the receiver.
    shifts.rotate_right(N - count);
    shifts
}

#[inline(always)]
fn with_shifts<const N: usize>(words: [u64; N], shifts: [Option<u8>; N]) -> [(u64, Option<u8>); N] {
    std::array::from_fn(|index| (words[index], shifts[index]))
}

#[inline(always)]
fn refusal() -> i64 {
    std::hint::cold_path();
    -1
}

/// The body of an entry, which passes `$wide` before the arguments.
macro_rules! call {
    ($function:path, $descriptor:literal, [$($wide:expr)?], $($word:ident)*) => {{
        const WORDS: usize = [$(stringify!($word)),*].len();
        let [$($word),*] = with_shifts([$($word),*], const { element_shifts::<WORDS>($descriptor) });
        $(
            // SAFETY: compiled code passes arguments that fit the descriptor, and so the function.
            let Some($word) = (unsafe { Argument::from_word($word.0, $word.1) }) else { return refusal() };
        )*
        $function($($wide,)? $($word),*).map_or_else(refusal, |answer| Answer::bits(answer).into())
    }};
}

macro_rules! entry {
    ($function:path, $descriptor:literal, $first:tt, $($word:ident)*) => {{
        unsafe extern "C" fn entry($($word: u64),*) -> i64 {
            call!($function, $descriptor, $first, $($word)*)
        }
        Some(entry as *const ())
    }};
}

macro_rules! wide_entry {
    ($function:path, $descriptor:literal, $wrap:path, $($word:ident)*) => {{
        jvm_sys::for_avx512! {
            unsafe extern "C" fn wide_entry($($word: u64),*) -> i64 {
                call!($function, $descriptor, [$wrap(Avx512::assumed())], $($word)*)
            }
        }
        Some(wide_entry as *const ())
    }};
}

/// `wide` marks a function whose first parameter is a [`Wide`](super::Wide), and `only_wide` one that needs AVX-512.
macro_rules! entries {
    ($function:path, $descriptor:literal, [wide; $($word:ident)*]) => {
        [entry!($function, $descriptor, [None], $($word)*), wide_entry!($function, $descriptor, Some, $($word)*)]
    };
    ($function:path, $descriptor:literal, [only_wide; $($word:ident)*]) => {
        [None, wide_entry!($function, $descriptor, std::convert::identity, $($word)*)]
    };
    ($function:path, $descriptor:literal, [$($word:ident)*]) => {
        [entry!($function, $descriptor, [], $($word)*); 2]
    };
}

macro_rules! is_native {
    () => {
        false
    };
    (native) => {
        true
    };
}

macro_rules! table {
    ($($class:literal { $($name:literal $descriptor:literal $($native:ident)? => $effect:ident $function:path [$($word:tt)*],)* })*) => {
        &[$($(Row {
            class: $class,
            name: $name,
            descriptor: $descriptor,
            is_native: is_native!($($native)?),
            effect: Effect::$effect,
            entries: entries!($function, $descriptor, [$($word)*]),
        },)*)*]
    };
}

const TABLE: &[Row] = table! {
    "java/lang/System" {
        "arraycopy" "(Ljava/lang/Object;ILjava/lang/Object;II)V" => Elements arrays::copy [a b c d e],
        // It takes offsets and a size in bytes, which have been checked.
        "arraycopy" "([BJ[BJJ)V" => Elements memory::copy_within_bounds [wide; a b c d e],
    }
    "jdk/internal/misc/Unsafe" {
        "copyMemory" "(Ljava/lang/Object;JLjava/lang/Object;JJ)V" => Any memory::copy [wide; a b c d e f],
        "copyMemory" "([BJ[BJJ)V" => Any memory::copy_checked [wide; a b c d e f],
        "copySwapMemory" "(Ljava/lang/Object;JLjava/lang/Object;JJJ)V" => Any memory::copy_swapped [wide; a b c d e f g],
        "setMemory" "(Ljava/lang/Object;JJB)V" => Any memory::set [a b c d e],
    }
    "sun/misc/Unsafe" {
        "copyMemory" "(Ljava/lang/Object;JLjava/lang/Object;JJ)V" native => Any memory::copy [wide; a b c d e f],
        "setMemory" "(Ljava/lang/Object;JJB)V" native => Any memory::set [a b c d e],
    }
    "java/util/Arrays" {
        "hashCode" "([B)I" => Vm arrays::hash_from_one::<i8> [wide; a],
        "hashCode" "([C)I" => Vm arrays::hash_from_one::<u16> [wide; a],
        "hashCode" "([S)I" => Vm arrays::hash_from_one::<i16> [wide; a],
        "hashCode" "([I)I" => Vm arrays::hash_from_one::<i32> [wide; a],
        "equals" "([B[B)Z" => Vm arrays::equals [a b],
        "equals" "([C[C)Z" => Vm arrays::equals [a b],
    }
    "jdk/internal/util/ArraysSupport" {
        "vectorizedMismatch" "(Ljava/lang/Object;JLjava/lang/Object;JII)I" => Vm arrays::mismatch [wide; a b c d e f],
        "mismatch" "([BI[BII)I" => Vm arrays::mismatch_bytes [wide; a b c d e],
        "vectorizedHashCode" "(Ljava/lang/Object;IIII)I" => Vm arrays::hash_part [wide; a b c d e],
    }
    "java/util/DualPivotQuicksort" {
        "sort" "(Ljava/util/DualPivotQuicksort$Sorter;[IIII)V" => Elements sorting::sort::<i32, false> [wide; a b c d e],
        "sort" "(Ljava/util/DualPivotQuicksort$Sorter;[JIII)V" => Elements sorting::sort::<i64, false> [wide; a b c d e],
        "sort" "(Ljava/util/DualPivotQuicksort$Sorter;[FIII)V" => Elements sorting::sort::<i32, true> [wide; a b c d e],
        "sort" "(Ljava/util/DualPivotQuicksort$Sorter;[DIII)V" => Elements sorting::sort::<i64, true> [wide; a b c d e],
        "sort" "([CIII)V" => Elements sorting::sort_short::<u16> [wide; a b c d],
        "sort" "([SIII)V" => Elements sorting::sort_short::<i16> [wide; a b c d],
        // JDK 8's.
        "sort" "([IIIZ)V" => Elements sorting::sort_through::<i32, false> [wide; a b c d],
        "sort" "([JIIZ)V" => Elements sorting::sort_through::<i64, false> [wide; a b c d],
        "sort" "([FIIZ)V" => Elements sorting::sort_through::<i32, true> [wide; a b c d],
        "sort" "([DIIZ)V" => Elements sorting::sort_through::<i64, true> [wide; a b c d],
    }
    "java/lang/String" {
        "decodeUTF8_UTF16" "([BII[BIZ)I" => Elements strings::decode_utf8 [only_wide; a b c d e f],
        // One gives the size of the result, and the other fills it.
        "encodeUTF8_UTF16" "([B)I" => Vm strings::utf8_size [only_wide; a],
        "encodeUTF8_UTF16" "([B[B)V" => Elements strings::encode_utf8 [only_wide; a b],
        // JDK 8's. The first two take the strings' arrays.
        "compareTo" "([C[C)I" => Vm strings::compare::<u16, u16> [wide; a b],
        "equals" "([C[C)Z" => Vm arrays::equals [a b],
        "indexOf" "([CII[CIII)I" => Vm strings::find_in_part [wide; a b c d e f g],
    }
    "java/lang/StringLatin1" {
        "equals" "([B[B)Z" => Vm arrays::equals [a b],
        "hashCode" "([B)I" => Vm arrays::hash_from_zero::<u8> [wide; a],
        "compareTo" "([B[B)I" => Vm strings::compare::<u8, u8> [wide; a b],
        "compareToUTF16" "([B[B)I" => Vm strings::compare::<u8, u16> [wide; a b],
        "indexOfChar" "([BIII)I" => Vm strings::find_unit::<u8> [wide; a b c d],
        "indexOf" "([BI[BII)I" => Vm strings::find::<u8> [wide; a b c d e],
        "inflate" "([BI[CII)V" => Elements strings::inflate [wide; a b c d e],
        "inflate" "([BI[BII)V" => Elements strings::inflate [wide; a b c d e],
    }
    "java/lang/StringUTF16" {
        "hashCode" "([B)I" => Vm arrays::hash_from_zero::<u16> [wide; a],
        "compareTo" "([B[B)I" => Vm strings::compare::<u16, u16> [wide; a b],
        "indexOfChar" "([BIII)I" => Vm strings::find_unit::<u16> [wide; a b c d],
        "indexOfUnsafe" "([BI[BII)I" => Vm strings::find::<u16> [wide; a b c d e],
        "indexOfLatin1Unsafe" "([BI[BII)I" => Vm strings::find_latin1 [wide; a b c d e],
        "compress" "([CI[BII)I" => Elements strings::encode::<0xff> [wide; a b c d e],
        "compress" "([BI[BII)I" => Elements strings::encode::<0xff> [wide; a b c d e],
        "getChars" "([BII[CI)V" => Elements strings::get_chars [wide; a b c d e],
        // It also takes the new array.
        "toBytes" "([CII[B)[B" => Elements strings::to_bytes [wide; a b c d],
    }
    "java/lang/StringCoding" {
        "hasNegatives" "([BII)Z" => Vm strings::has_negatives [wide; a b c],
        "countPositives" "([BII)I" => Vm strings::count_positives [wide; a b c],
        "implEncodeISOArray" "([BI[BII)I" => Elements strings::encode::<0xff> [wide; a b c d e],
        "implEncodeAsciiArray" "([CI[BII)I" => Elements strings::encode::<0x7f> [wide; a b c d e],
    }
    "sun/nio/cs/ISO_8859_1$Encoder" {
        "implEncodeISOArray" "([CI[BII)I" => Elements strings::encode::<0xff> [wide; a b c d e],
    }
    "java/util/Base64$Encoder" {
        "encodeBlock" "([BII[BIZ)V" => Elements base64::encode [wide; a b c d e f g],
    }
    "java/util/Base64$Decoder" {
        "decodeBlock" "([BII[BIZZ)I" => Elements base64::decode [wide; a b c d e f g h],
    }
    "java/util/zip/Adler32" {
        "update" "(II)I" native => Vm checksums::adler32_byte [a b],
        "updateBytes" "(I[BII)I" native => Vm checksums::adler32 [a b c d],
        "updateByteBuffer" "(IJII)I" native => Vm checksums::adler32_at [a b c d],
    }
    "java/util/zip/CRC32" {
        "update" "(II)I" native => Vm checksums::crc32_byte [a b],
        "updateBytes0" "(I[BII)I" native => Vm checksums::crc32 [a b c d],
        "updateByteBuffer0" "(IJII)I" native => Vm checksums::crc32_at [a b c d],
        // JDK 8's.
        "updateBytes" "(I[BII)I" native => Vm checksums::crc32 [a b c d],
        "updateByteBuffer" "(IJII)I" native => Vm checksums::crc32_at [a b c d],
    }
    "java/util/zip/CRC32C" {
        "updateBytes" "(I[BII)I" => Vm checksums::crc32c [wide; a b c d],
        "updateDirectByteBuffer" "(IJII)I" => Vm checksums::crc32c_at [wide; a b c d],
    }
    "java/math/BigInteger" {
        "implMultiplyToLen" "([II[II[I)[I" => Elements big_integer::multiply [a b c d e],
        "implSquareToLen" "([II[II)[I" => Elements big_integer::square [a b c d],
        "implMontgomeryMultiply" "([I[I[IIJ[I)[I" => Elements big_integer::montgomery [wide; a b c d e f],
        "implMontgomerySquare" "([I[IIJ[I)[I" => Elements big_integer::montgomery_square [wide; a b c d e],
        "implMulAdd" "([I[IIII)I" => Elements big_integer::multiply_and_add [a b c d e],
        "shiftLeftImplWorker" "([I[IIII)V" => Elements big_integer::shift_left [a b c d e],
        "shiftRightImplWorker" "([I[IIII)V" => Elements big_integer::shift_right [a b c d e],
    }
    "java/math/MutableBigInteger" {
        "mulsub" "([I[IIII)I" => Elements big_integer::multiply_and_subtract [a b c d e f],
    }
    "sun/security/util/math/intpoly/IntegerPolynomial" {
        "conditionalAssign" "(I[J[J)V" => Elements fields::assign_if [a b c],
    }
    "sun/security/util/math/intpoly/MontgomeryIntegerPolynomialP256" {
        "mult" "([J[J[J)V" => Elements fields::multiply_p256 [a b c d],
    }
    "sun/security/provider/DigestBase" {
        "implCompressMultiBlock0" "([BII)I" => Elements digests::add_blocks [a b c d],
    }
    "sun/security/provider/MD5" {
        "implCompress" "([BI)V" => Elements digests::add_block [a b c],
    }
    "sun/security/provider/SHA" {
        "implCompress0" "([BI)V" => Elements digests::add_block [a b c],
    }
    "sun/security/provider/SHA2" {
        "implCompress0" "([BI)V" => Elements digests::add_block [a b c],
    }
    "sun/security/provider/SHA5" {
        "implCompress0" "([BI)V" => Elements digests::add_block [a b c],
    }
    "sun/security/provider/SHA3" {
        "implCompress0" "([BI)V" => Elements digests::add_block [a b c],
        "keccak" "()V" => Elements digests::permute_state [a],
        "keccak" "([J)V" => Elements digests::permute [a],
    }
    "sun/security/provider/SHA3Parallel" {
        "doubleKeccak" "([J[J)I" => Elements digests::permute_both [a b],
    }
    "sun/security/provider/ML_DSA" {
        "implDilithiumAlmostNtt" "([I[I)I" => Elements lattices::dsa_transform [wide; a b],
        "implDilithiumAlmostInverseNtt" "([I[I)I" => Elements lattices::dsa_transform_back [wide; a b],
        "implDilithiumNttMult" "([I[I[I)I" => Elements lattices::dsa_multiply [wide; a b c],
        "implDilithiumMontMulByConstant" "([II)I" => Elements lattices::dsa_scale [wide; a b],
    }
    "com/sun/crypto/provider/ML_KEM" {
        "implKyberNtt" "([S[S)I" => Elements lattices::kem_transform [wide; a b],
        "implKyberInverseNtt" "([S[S)I" => Elements lattices::kem_transform_back [wide; a b],
        "implKyberNttMult" "([S[S[S[S)I" => Elements lattices::kem_multiply [wide; a b c d],
    }
    "com/sun/crypto/provider/AESCrypt" {
        "implEncryptBlock" "([BI[BI)V" => Elements ciphers::aes_block::<false> [wide; a b c d e],
        "implDecryptBlock" "([BI[BI)V" => Elements ciphers::aes_block::<true> [wide; a b c d e],
    }
    "com/sun/crypto/provider/ElectronicCodeBook" {
        "implECBEncrypt" "([BII[BI)I" => Elements ciphers::aes_each_block::<false> [wide; a b c d e f],
        "implECBDecrypt" "([BII[BI)I" => Elements ciphers::aes_each_block::<true> [wide; a b c d e f],
    }
    "com/sun/crypto/provider/CipherBlockChaining" {
        "implEncrypt" "([BII[BI)I" => Elements ciphers::aes_chain::<false> [wide; a b c d e f],
        "implDecrypt" "([BII[BI)I" => Elements ciphers::aes_chain::<true> [wide; a b c d e f],
    }
    "com/sun/crypto/provider/CounterMode" {
        "implCrypt" "([BII[BI)I" => Any ciphers::aes_counter [wide; a b c d e f],
    }
    "com/sun/crypto/provider/GHASH" {
        "processBlocks" "([BII[J[J)V" => Elements ciphers::ghash [wide; a b c d e],
    }
    "com/sun/crypto/provider/ChaCha20Cipher" {
        "chaCha20Transform" "([BII[BI)V" => Any chacha20::transform [wide; a b c d e f],
    }
    "com/sun/crypto/provider/Poly1305" {
        "engineUpdate" "([BII)V" => Any poly1305::update [wide; a b c d],
        "processMultipleBlocks" "([BII[J[J)V" => Elements poly1305::add_blocks [wide; a b c d e f],
    }
};

const _: () = assert!(TABLE.len() <= u8::MAX as usize);

impl Kernel {
    pub(crate) const COPY_ARRAY: Kernel = Kernel(0);
    pub(crate) const COPY_BYTES: Kernel = Kernel(1);

    /// The kernel for a method of the boot loader, if this processor can run it.
    pub(crate) fn of(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<Kernel> {
        let wanted = (class, name, descriptor);
        let index = TABLE
            .iter()
            .position(|row| (row.class.as_bytes(), row.name.as_bytes(), row.descriptor.as_bytes()) == wanted);
        index.map(|index| Kernel(index as u8)).filter(|kernel| kernel.entry().is_some())
    }

    pub(super) fn entry(self) -> Option<*const ()> {
        TABLE[usize::from(self.0)].entries[usize::from(Avx512::detect().is_some())]
    }

    pub(crate) fn is_native(self) -> bool {
        TABLE[usize::from(self.0)].is_native
    }

    pub(crate) fn effect(self) -> Effect {
        TABLE[usize::from(self.0)].effect
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(TABLE[usize::from(self.0)].name)
    }
}
