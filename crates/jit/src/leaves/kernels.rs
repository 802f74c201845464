//! The library methods that a Rust function does faster.
//!
//! A kernel takes the method's arguments, the receiver first. It may refuse them by giving `None`. The Java method then
//! runs from its start, and throws, or handles the rare case, or does without the instructions that the processor lacks.
//! So whatever a kernel wrote before it refused must be what that method writes first.

use std::fmt;

use super::arguments::Argument;
use super::{arrays, big_integer, checksums, ciphers, digests, strings};
use crate::ir::Effect;

/// A row of the table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Kernel(u8);

struct Row {
    class: &'static str,
    name: &'static str,
    descriptor: &'static str,
    effect: Effect,
    entry: *const (),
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

macro_rules! table {
    ($($class:literal { $($name:literal $descriptor:literal => $effect:ident $function:path [$($word:ident)*],)* })*) => {
        &[$($(Row {
            class: $class,
            name: $name,
            descriptor: $descriptor,
            effect: Effect::$effect,
            entry: {
                unsafe extern "C" fn entry($($word: u64),*) -> i64 {
                    // SAFETY: compiled code passes arguments that fit the descriptor, and so the function.
                    let run = || $function($(unsafe { Argument::from_word($word) }?),*);
                    run().map_or(-1, |answer| Answer::bits(answer).into())
                }
                entry as *const ()
            },
        },)*)*]
    };
}

const TABLE: &[Row] = table! {
    "java/lang/System" {
        "arraycopy" "(Ljava/lang/Object;ILjava/lang/Object;II)V" => Elements arrays::copy [a b c d e],
    }
    "java/util/Arrays" {
        "hashCode" "([B)I" => Vm arrays::hash_from_one::<i8> [a],
        "hashCode" "([C)I" => Vm arrays::hash_from_one::<u16> [a],
        "hashCode" "([S)I" => Vm arrays::hash_from_one::<i16> [a],
        "hashCode" "([I)I" => Vm arrays::hash_from_one::<i32> [a],
        "equals" "([B[B)Z" => Vm arrays::equals [a b],
        "equals" "([C[C)Z" => Vm arrays::equals [a b],
    }
    "jdk/internal/util/ArraysSupport" {
        "vectorizedMismatch" "(Ljava/lang/Object;JLjava/lang/Object;JII)I" => Vm arrays::mismatch [a b c d e f],
        "vectorizedHashCode" "(Ljava/lang/Object;IIII)I" => Vm arrays::hash_part [a b c d e],
    }
    "java/lang/StringLatin1" {
        "equals" "([B[B)Z" => Vm arrays::equals [a b],
        "hashCode" "([B)I" => Vm arrays::hash_from_zero::<u8> [a],
        "compareTo" "([B[B)I" => Vm strings::compare::<u8> [a b],
        "indexOfChar" "([BIII)I" => Vm strings::find_byte [a b c d],
        "indexOf" "([BI[BII)I" => Vm strings::find_bytes [a b c d e],
        "inflate" "([BI[CII)V" => Elements strings::inflate [a b c d e],
        "inflate" "([BI[BII)V" => Elements strings::inflate [a b c d e],
    }
    "java/lang/StringUTF16" {
        "hashCode" "([B)I" => Vm arrays::hash_from_zero::<u16> [a],
        "compareTo" "([B[B)I" => Vm strings::compare::<u16> [a b],
        "indexOfChar" "([BIII)I" => Vm strings::find_char [a b c d],
        "compress" "([CI[BII)I" => Elements strings::compress [a b c d e],
        "compress" "([BI[BII)I" => Elements strings::compress [a b c d e],
        "getChars" "([BII[CI)V" => Elements strings::get_chars [a b c d e],
    }
    "java/lang/StringCoding" {
        "hasNegatives" "([BII)Z" => Vm strings::has_negatives [a b c],
        "countPositives" "([BII)I" => Vm strings::count_positives [a b c],
        "implEncodeISOArray" "([BI[BII)I" => Elements strings::encode::<0xff> [a b c d e],
        "implEncodeAsciiArray" "([CI[BII)I" => Elements strings::encode::<0x7f> [a b c d e],
    }
    "sun/nio/cs/ISO_8859_1$Encoder" {
        "implEncodeISOArray" "([CI[BII)I" => Elements strings::encode::<0xff> [a b c d e],
    }
    "java/util/zip/CRC32" {
        "update" "(II)I" => Vm checksums::crc32_byte [a b],
        "updateBytes0" "(I[BII)I" => Vm checksums::crc32 [a b c d],
    }
    "java/util/zip/CRC32C" {
        "updateBytes" "(I[BII)I" => Vm checksums::crc32c [a b c d],
    }
    "java/math/BigInteger" {
        "implMultiplyToLen" "([II[II[I)[I" => Elements big_integer::multiply [a b c d e],
        "implSquareToLen" "([II[II)[I" => Elements big_integer::square [a b c],
        "implMontgomeryMultiply" "([I[I[IIJ[I)[I" => Elements big_integer::montgomery [a b c d e f],
        "implMontgomerySquare" "([I[IIJ[I)[I" => Elements big_integer::montgomery_square [a b c d e],
    }
    "sun/security/provider/SHA" {
        "implCompress0" "([BI)V" => Elements digests::sha1 [a b c],
    }
    "sun/security/provider/SHA2" {
        "implCompress0" "([BI)V" => Elements digests::sha256 [a b c],
    }
    "sun/security/provider/SHA5" {
        "implCompress0" "([BI)V" => Elements digests::sha512 [a b c],
    }
    "com/sun/crypto/provider/AESCrypt" {
        "implEncryptBlock" "([BI[BI)V" => Elements ciphers::aes_block::<false> [a b c d e],
        "implDecryptBlock" "([BI[BI)V" => Elements ciphers::aes_block::<true> [a b c d e],
    }
    "com/sun/crypto/provider/CounterMode" {
        "implCrypt" "([BII[BI)I" => Any ciphers::aes_counter [a b c d e f],
    }
    "com/sun/crypto/provider/GHASH" {
        "processBlocks" "([BII[J[J)V" => Elements ciphers::ghash [a b c d e],
    }
};

impl Kernel {
    pub(crate) const COPY_ARRAY: Kernel = Kernel(0);

    /// The kernel for a method of the boot loader.
    pub(crate) fn of(method: crate::knowledge::Method) -> Option<Kernel> {
        let class = method.class();
        let wanted = (class.name(), method.name(), method.descriptor());
        let index = TABLE
            .iter()
            .position(|row| (row.class.as_bytes(), row.name.as_bytes(), row.descriptor.as_bytes()) == wanted);
        index.map(|index| Kernel(index as u8))
    }

    pub(super) fn entry(self) -> *const () {
        TABLE[usize::from(self.0)].entry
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
