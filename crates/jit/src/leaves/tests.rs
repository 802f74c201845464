//! Each kernel gives the same with and without AVX-512. Fixtures compare the kernels with the library's Java code.

use std::cell::Cell;
use std::fmt::Debug;

use fastrand::Rng;
use jvm_sys::aes::Aes;

use super::arguments::{Array, Element};
use super::*;

/// Runs `case` both ways for each length, with the same random numbers.
fn both_ways<T: PartialEq + Debug>(
    lengths: impl IntoIterator<Item = usize>,
    case: impl Fn(Wide, &mut Rng, usize) -> T,
) {
    for length in lengths {
        let [wide, narrow] =
            [Avx512::detect(), None].map(|wide| case(wide, &mut Rng::with_seed(length as u64), length));
        assert_eq!(wide, narrow, "for a length of {length}");
    }
}

fn cells<T>(length: usize, mut value: impl FnMut() -> T) -> Vec<Cell<T>> {
    (0..length).map(|_| Cell::new(value())).collect()
}

fn values<T: Element>(cells: &[Cell<T>]) -> Vec<T> {
    Array(cells).values().collect()
}

#[test]
fn sorts_agree_with_the_standard_library() {
    for spread in [1, 3, 100, u64::MAX] {
        both_ways((0..600).chain([5000, 70_001]), |wide, random, length| {
            let mut number = || i64::MAX.wrapping_sub(random.u64(..spread) as i64);
            let (longs, ints) = (cells(length, &mut number), cells(length, || number() as i32 ^ i32::MIN));
            let (doubles, floats) = (longs.clone(), ints.clone());
            let mut expected = (values(&longs), values(&ints), values(&doubles), values(&floats));
            expected.0.sort();
            expected.1.sort();
            expected.2.sort_by(|&a, &b| f64::from_bits(a as u64).total_cmp(&f64::from_bits(b as u64)));
            expected.3.sort_by(|&a, &b| f32::from_bits(a as u32).total_cmp(&f32::from_bits(b as u32)));
            sorting::sort::<_, false>(wide, 0, Array(&longs), 0, 0, length).unwrap();
            sorting::sort::<_, false>(wide, 0, Array(&ints), 0, 0, length).unwrap();
            sorting::sort::<_, true>(wide, 0, Array(&doubles), 0, 0, length).unwrap();
            sorting::sort::<_, true>(wide, 0, Array(&floats), 0, 0, length).unwrap();
            assert!((values(&longs), values(&ints), values(&doubles), values(&floats)) == expected, "{length}");
        });
    }
}

#[test]
fn an_interrupted_sort_keeps_the_values() {
    let Some(wide) = Avx512::detect() else { return };
    let mut random = Rng::with_seed(1);
    let (numbers, asked) = (cells(10_000, || random.i32(..)), Cell::new(0));
    let mut before = values(&numbers);
    assert!(!wide.sort(&numbers, jvm_sys::numbers::Order::Signed, &|| asked.replace(asked.get() + 1) == 9));
    let mut after = values(&numbers);
    before.sort();
    after.sort();
    assert_eq!(before, after);
}

#[test]
fn texts_are_searched_compared_and_converted_alike() {
    both_ways((0..3000).map(|case| case + 1), |wide, random, case| {
        let (length, rare) = (case % 200, 1 + case as u32 % 150);
        let bytes = cells(length, || if random.u32(..=rare) == 0 { random.u8(..) } else { b'a' + random.u8(..2) });
        let mut chars = bytes.iter().map(|byte| u16::from(byte.get()));
        let chars = cells(length, || chars.next().unwrap() + if random.u32(..=rare) == 0 { 256 } else { 0 });
        let (bytes, chars, start) = (Array(&bytes), Array(&chars), random.usize(..=length));
        let count = random.usize(..=length - start).min(if case % 2 == 0 { 7 } else { 200 });
        let (few_bytes, few_chars) = (bytes.part(start, count).unwrap(), chars.part(start, count).unwrap());
        let (narrowed, widened) = (cells(length + 1, || 1), cells(length + 1, || 1));
        let answers = [
            strings::compare(wide, bytes, few_bytes),
            strings::compare(wide, few_chars, chars),
            strings::compare(wide, bytes, chars),
            strings::find_unit(wide, bytes, i32::from(b'b'), start, length),
            strings::find_unit(wide, chars, 256 + i32::from(b'b'), start, length),
            strings::find(wide, bytes, length, few_bytes, count, start / 2),
            strings::find(wide, chars, length - count / 4, few_chars, count, 0),
            strings::find_latin1(wide, chars, length, few_bytes, count, 0),
            strings::count_positives(wide, bytes, start, length - start),
            strings::encode::<0x7f>(wide, chars, start, Array(&narrowed), 0, length - start),
            strings::inflate(wide, bytes, start, Array(&widened), 1, count).map(|()| 0),
            arrays::hash_from_one(wide, bytes),
            arrays::hash_from_one(wide, chars),
            arrays::hash_from_one(wide, Array(&cells(length, || random.i8(..)))),
            arrays::hash_from_one(wide, Array(&cells(length, || random.i16(..)))),
            arrays::hash_from_zero(wide, Array(&cells(length, || random.i32(..)))),
        ];
        (answers, narrowed, widened)
    });
}

#[test]
fn base64_goes_there_and_back_up_to_a_bad_digit() {
    both_ways(0..600, |wide, random, groups| {
        let (bytes, is_url) = (cells(3 * groups, || random.u8(..)), groups as i32 % 2);
        let (digits, decoded) = (cells(4 * groups + 1, || b'='), cells(3 * groups + 9, || 0));
        base64::encode(wide, 0, Array(&bytes), 0, bytes.len(), Array(&digits), 0, is_url).unwrap();
        let bad = if groups % 3 == 0 { 4 * groups } else { random.usize(..digits.len()) };
        digits[bad].set([b'=', b'\n', b'A' + 128, b'@', b'{'][groups % 5]);
        let count =
            base64::decode(wide, 0, Array(&digits), 0, digits.len(), Array(&decoded), 0, is_url, 0).unwrap() as usize;
        assert_eq!((count, &decoded[..count]), (bad / 4 * 3, &bytes[..count]));
        (digits, decoded)
    });
}

#[test]
fn checksums_and_authenticators_agree() {
    both_ways(0..1400, |wide, random, length| {
        let bytes = cells(length, || if length % 7 == 0 { 255 } else { random.u8(..) });
        let (hash, hash_key) = (cells(2, || random.u64(..)), cells(2, || random.u64(..)));
        ciphers::ghash(wide, Array(&bytes), 0, length / 16, Array(&hash), Array(&hash_key)).unwrap();
        let key = (random.u128(..) | if length % 7 == 0 { !0 } else { 0 }) & 0x0ffffffc_0ffffffc_0ffffffc_0fffffff;
        let key: Vec<_> = (0..5).map(|index| Cell::new((key >> (26 * index)) as u64 % (1 << 26))).collect();
        let sum = cells(5, || random.u64(..1 << 26));
        poly1305::add_blocks(wide, 0, Array(&bytes), 0, length, Array(&sum), Array(&key)).unwrap();
        // Reading the sum again reduces it, unless it is within 5 of the modulus.
        poly1305::add_blocks(wide, 0, Array(&bytes), 0, 0, Array(&sum), Array(&key)).unwrap();
        (checksums::crc32c(wide, random.i32(..), Array(&bytes), 0, length), hash, sum)
    });
}

#[test]
fn ciphers_agree_in_place() {
    both_ways(0..90, |wide, random, blocks| {
        let (text, keys) = (cells(16 * blocks, || random.u8(..)), cells(16 * (11 + blocks % 3 * 2), || random.u8(..)));
        let aes = Aes::new(&keys, wide)?;
        aes.each_block::<false>(&text, &text);
        aes.each_block::<true>(&text, &text);
        let previous = aes.chain::<true>(aes.chain::<false>([7; 16], &text, &text), &text, &text);
        let counter = aes.count(u128::MAX - random.u128(..100), &text, &text);
        let stream = cells(64 * blocks, || random.u8(..));
        let mut state = std::array::from_fn(|_| random.u32(..1 << 31));
        state[..4].copy_from_slice(&[*b"expa", *b"nd 3", *b"2-by", *b"te k"].map(u32::from_le_bytes));
        chacha20::apply(wide, &state, Array(&stream), Array(&stream));
        Some((text, previous, counter, stream))
    });
}

#[test]
fn montgomery_products_agree() {
    both_ways(0..800, |wide, random, case| {
        let (len, is_extreme) = (2 + case % 70 * 2, case % 3 == 0);
        let [a, b, modulus] = [(); 3].map(|()| cells(len, || if is_extreme { !0 } else { random.u32(..) }));
        modulus[0].update(|word| word | 1 << 31);
        modulus[len - 1].update(|word| word | 1);
        for factor in [&a, &b] {
            factor[0].set(modulus[0].get() - 1);
        }
        let low = u64::from(modulus[len - 2].get()) << 32 | u64::from(modulus[len - 1].get());
        let inverse = (0..6).fold(1_u64, |x, _| x.wrapping_mul(2_u64.wrapping_sub(low.wrapping_mul(x)))).wrapping_neg();
        big_integer::montgomery(wide, Array(&a), Array(&b), Array(&modulus), len, inverse, Array(&a)).unwrap();
        big_integer::montgomery_square(wide, Array(&b), Array(&modulus), len, inverse, Array(&b)).unwrap();
        assert!(a < modulus && b < modulus);
        (a, b)
    });
}

#[test]
fn utf8_is_converted_as_the_standard_library_does() {
    let (Some(wide), mut random) = (Avx512::detect(), Rng::with_seed(1)) else { return };
    for case in 0..20_000 {
        let mut char = || random.char(..=['\x7f', '\u{7ff}', '\u{fff}', '\u{ffff}'][random.clone().usize(..4)]);
        let text: String = (0..case % 70).map(|_| char()).collect();
        let chars: Vec<_> = text.encode_utf16().map(Cell::new).collect();
        let (bytes, decoded) = (cells(wide.utf8_size(&chars).unwrap(), || 0), cells(text.len(), || 0));
        wide.encode_utf8(&chars, &bytes).unwrap();
        assert_eq!(values(&bytes), text.as_bytes());
        if case % 3 > 0 && !bytes.is_empty() {
            bytes[random.usize(..bytes.len())].set(random.u8(..));
        }
        let expected =
            String::from_utf8(values(&bytes)).ok().filter(|text| text.chars().all(|char| char.len_utf16() == 1));
        let found = wide.decode_utf8(&bytes, &decoded).map(|count| values(&decoded[..count]));
        assert_eq!(found, expected.map(|text| text.encode_utf16().collect()));
    }
}
