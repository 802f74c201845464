//! Numbers, strings and times, as a recording has them.

use std::time::Instant;

use jvm_runtime::vm;

pub(super) const TICKS_PER_SECOND: i64 = 1_000_000_000;
/// The first byte of a string says how it is written.
pub(super) const NULL_STRING: u8 = 0;
const EMPTY_STRING: u8 = 1;
const UTF8_STRING: u8 = 3;
const UTF16_STRING: u8 = 4;
/// A number has up to this many bytes of seven bits, and then one of eight.
const SHORT_BYTES: usize = 8;

/// The time since the VM started. The library takes zero for no time.
pub(super) fn ticks(time: Instant) -> i64 {
    time.saturating_duration_since(vm().started).as_nanos() as i64 + 1
}

pub(super) fn put_number(output: &mut Vec<u8>, mut number: u64) {
    for _ in 0..SHORT_BYTES {
        if number < 0x80 {
            break;
        }
        output.push(number as u8 | 0x80);
        number >>= 7;
    }
    output.push(number as u8);
}

pub(super) fn put_text(output: &mut Vec<u8>, text: &str) {
    // The JDK's parser may read a string of length zero as null.
    if text.is_empty() {
        return output.push(EMPTY_STRING);
    }
    output.push(UTF8_STRING);
    put_number(output, text.len() as u64);
    output.extend(text.as_bytes());
}

pub(super) fn put_utf16(output: &mut Vec<u8>, units: &[u16]) {
    output.push(UTF16_STRING);
    put_number(output, units.len() as u64);
    for &unit in units {
        put_number(output, unit.into());
    }
}

/// An event is its size, which counts itself, and then `body`, which starts with its type.
pub(super) fn put_event(output: &mut Vec<u8>, body: &[u8]) {
    let length_of = |size: usize| (size.ilog2() / 7 + 1) as usize;
    let guess = body.len() + length_of(body.len());
    put_number(output, (body.len() + length_of(guess)) as u64);
    output.extend(body);
}

pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl Reader<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub(super) fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for index in 0..SHORT_BYTES {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                return Some(number);
            }
        }
        Some(number | u64::from(self.byte()?) << (7 * SHORT_BYTES))
    }

    /// In the forms that the library writes.
    pub(super) fn text(&mut self) -> Option<String> {
        match self.byte()? {
            NULL_STRING | EMPTY_STRING => Some(String::new()),
            UTF16_STRING => {
                let units = (0..self.number()?).map(|_| self.number().map(|unit| unit as u16));
                Some(String::from_utf16_lossy(&units.collect::<Option<Vec<_>>>()?))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_come_back() {
        for number in (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u64::MAX]) {
            let mut bytes = Vec::new();
            put_number(&mut bytes, number);
            let mut reader = Reader(&bytes);
            assert_eq!((reader.number(), reader.0.len()), (Some(number), 0));
        }
    }

    #[test]
    fn an_events_size_counts_itself_where_it_needs_another_byte() {
        for length in (1..300).chain(16_370..16_400) {
            let mut bytes = Vec::new();
            put_event(&mut bytes, &vec![0; length]);
            assert_eq!(Reader(&bytes).number(), Some(bytes.len() as u64));
        }
    }
}
