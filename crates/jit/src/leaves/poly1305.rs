//! The authenticator Poly1305 (RFC 8439). No crate goes on from a given sum, which the library keeps in limbs of 26 bits.

use jvm_runtime::{KnownClass, KnownField, Obj, Reference};

use super::Wide;
use super::arguments::Array;

const BLOCK: usize = 16;

static POLY1305: KnownClass = KnownClass::new("com/sun/crypto/provider/Poly1305");
static SUM: KnownField<Reference> = KnownField::new(&POLY1305, "a");
static KEY: KnownField<Reference> = KnownField::new(&POLY1305, "r");
static PARTIAL_BLOCK: KnownField<Reference> = KnownField::new(&POLY1305, "block");
static FILLED: KnownField<i32> = KnownField::new(&POLY1305, "blockOffset");
static ELEMENT: KnownClass = KnownClass::new("sun/security/util/math/intpoly/IntegerPolynomial$Element");
static LIMBS: KnownField<Reference> = KnownField::new(&ELEMENT, "limbs");

pub(super) fn update(wide: Wide, mac: Obj, input: Array<u8>, start: usize, length: usize) -> Option<()> {
    let limbs = |field| Array::in_field(mac.get_ref(field).filter(|number| number.is_a(&ELEMENT))?, &LIMBS);
    let (sum, key, partial) = (limbs(&SUM)?, limbs(&KEY)?, Array::in_field(mac, &PARTIAL_BLOCK)?);
    let (mut input, filled) = (input.part(start, length)?, usize::try_from(mac.get(&FILLED)).ok()?);
    if filled > 0 {
        partial.range(filled, BLOCK)?.copy_from(wide, input);
        if filled + length < BLOCK {
            mac.set(&FILLED, (filled + length) as i32);
            return Some(());
        }
        add_blocks(wide, 0, partial, 0, BLOCK, sum, key)?;
        input = input.split_at(BLOCK - filled).1;
    }
    add_blocks(wide, 0, input, 0, input.len(), sum, key)?;
    partial.copy_from(wide, input.split_at(input.len() / BLOCK * BLOCK).1);
    mac.set(&FILLED, (input.len() % BLOCK) as i32);
    Some(())
}

pub(super) fn add_blocks(
    wide: Wide,
    _mac: u64,
    input: Array<u8>,
    start: usize,
    length: usize,
    sum: Array<u64>,
    key: Array<u64>,
) -> Option<()> {
    let (mut total, key) = (Number::of::<5>(sum.get(0)?, 26), Number::of::<5>(key.get(0)?, 26));
    input.part(start, length)?.read(|mut bytes| {
        if let (Some(wide), (groups @ [_, ..], rest)) = (wide, bytes.as_chunks()) {
            (total, bytes) = (Number::of(wide.poly1305(total.limbs(44), key.limbs(44), groups), 44), rest);
        }
        for &block in bytes.as_chunks::<BLOCK>().0 {
            total = total.plus(u128::from_le_bytes(block), 1).times(key.low);
        }
    });
    sum.fill(total.limbs::<5>(26));
    Some(())
}

/// A number modulo 2^130 - 5, which may be a few times that.
#[derive(Clone, Copy)]
struct Number {
    low: u128,
    high: u64,
}

impl Number {
    /// The limbs start `bits` apart, and may overlap.
    #[inline(always)]
    fn of<const N: usize>(limbs: [u64; N], bits: usize) -> Number {
        let mut number = Number { low: 0, high: 0 };
        for (index, limb) in limbs.map(u128::from).into_iter().enumerate() {
            number = number.plus(limb << (index * bits), (limb >> 1 >> (127 - index * bits)) as u64);
        }
        number.folded()
    }

    /// The last limb has all that is left.
    #[inline(always)]
    fn limbs<const N: usize>(self, bits: usize) -> [u64; N] {
        let last = (N - 1) * bits;
        let mut limbs = std::array::from_fn(|index| (self.low >> (index * bits)) as u64 & ((1 << bits) - 1));
        limbs[N - 1] = (self.low >> last) as u64 | self.high << (128 - last);
        limbs
    }

    #[inline(always)]
    fn plus(self, low: u128, high: u64) -> Number {
        let (low, carry) = self.low.overflowing_add(low);
        Number { low, high: self.high.wrapping_add(high).wrapping_add(carry.into()) }
    }

    /// The same number, with `high` at most 4.
    #[inline(always)]
    fn folded(self) -> Number {
        Number { low: self.low, high: self.high & 3 }.plus((self.high & !3).wrapping_add(self.high >> 2).into(), 0)
    }

    /// The key is clamped: each half has 60 bits, and the upper is a multiple of four.
    #[inline(always)]
    fn times(self, key: u128) -> Number {
        let product = |a: u64, b: u64| u128::from(a) * u128::from(b);
        let (low, middle) = (self.low as u64, (self.low >> 64) as u64);
        let (key0, key1) = (key as u64 & u64::MAX >> 4, (key >> 64) as u64 & u64::MAX >> 4);
        // 2^128 is five quarters.
        let wrapped = key1 + (key1 >> 2);
        let first = product(low, key0) + product(middle, wrapped);
        let second = product(low, key1) + product(middle, key0) + u128::from(self.high.wrapping_mul(wrapped));
        Number { low: first, high: self.high.wrapping_mul(key0) }.plus(second << 64, (second >> 64) as u64).folded()
    }
}
