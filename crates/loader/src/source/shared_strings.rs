//! Class files whose texts `jlink --compress=1` has moved into the image's table of strings.
//!
//! Such a file differs from the original only in two more kinds of constant, which stand for `Utf8` ones. The first is
//! the offset of the text. The second is the offset of a descriptor that lacks its class names, then the size in bytes
//! of a list, and in that the offsets of each name's package and of its simple name.

use std::io;

use bytes::Bytes;
use jvm_classfile::tag;

use super::{MAX_ENTRY_SIZE, damaged};

const SHARED_TEXT: u8 = 23;
const SHARED_DESCRIPTOR: u8 = 25;

/// Gives the original class file. `string` reads the image's string at an offset.
pub(super) fn restore<'a>(shared: &[u8], string: impl Fn(u32) -> io::Result<&'a [u8]>) -> io::Result<Bytes> {
    let mut input = Input(shared);
    let mut file = input.take(8)?.to_vec();
    let count = input.u16()?;
    file.extend(count.to_be_bytes());
    let mut index = 1;
    while index < u32::from(count) {
        let kind = input.take(1)?[0];
        match kind {
            tag::UTF8 => {
                let length = input.u16()?;
                write_text(&mut file, input.take(length.into())?)?;
            }
            SHARED_TEXT => write_text(&mut file, string(input.number()?)?)?,
            SHARED_DESCRIPTOR => write_text(&mut file, &descriptor(&mut input, &string)?)?,
            _ => {
                file.push(kind);
                file.extend(input.take(operand_size(kind)?)?);
            }
        }
        index += if matches!(kind, tag::LONG | tag::DOUBLE) { 2 } else { 1 };
    }
    file.extend(input.0);
    Ok(file.into())
}

fn descriptor<'a>(input: &mut Input, string: impl Fn(u32) -> io::Result<&'a [u8]>) -> io::Result<Vec<u8>> {
    let outline = string(input.number()?)?;
    let size = input.number()?;
    let mut names = Input(input.take(size as usize)?);
    let mut text = Vec::new();
    for &byte in outline {
        text.push(byte);
        if byte == b'L' && size != 0 {
            let (package, name) = (string(names.number()?)?, string(names.number()?)?);
            text.extend(package);
            text.extend((!package.is_empty()).then_some(b'/'));
            text.extend(name);
        }
        if text.len() > u16::MAX.into() {
            return Err(too_long());
        }
    }
    Ok(text)
}

fn write_text(file: &mut Vec<u8>, text: &[u8]) -> io::Result<()> {
    let length = u16::try_from(text.len()).map_err(|_| too_long())?;
    file.push(tag::UTF8);
    file.extend(length.to_be_bytes());
    file.extend(text);
    if file.len() as u64 > MAX_ENTRY_SIZE { Err(too_long()) } else { Ok(()) }
}

fn too_long() -> io::Error {
    damaged("a class file's shared strings are too long")
}

/// JVMS §4.4
fn operand_size(kind: u8) -> io::Result<usize> {
    Ok(match kind {
        tag::CLASS | tag::STRING | tag::METHOD_TYPE | tag::MODULE | tag::PACKAGE => 2,
        tag::METHOD_HANDLE => 3,
        tag::INTEGER | tag::FLOAT | tag::FIELD_REF..=tag::NAME_AND_TYPE | tag::DYNAMIC | tag::INVOKE_DYNAMIC => 4,
        tag::LONG | tag::DOUBLE => 8,
        _ => return Err(damaged("a class file with shared strings has an unknown constant")),
    })
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, count: usize) -> io::Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| damaged("a class file with shared strings is truncated"))
    }

    fn u16(&mut self) -> io::Result<u16> {
        self.take(2).map(|bytes| u16::from_be_bytes([bytes[0], bytes[1]]))
    }

    /// Four big-endian bytes, unless the top bit is set. Then the next two bits count the bytes, this one included.
    fn number(&mut self) -> io::Result<u32> {
        let first = self.take(1)?[0];
        let (high, size) = if first & 0x80 == 0 { (first, 4) } else { (first & 0x1f, usize::from(first >> 5 & 3)) };
        Ok(self.take(size.saturating_sub(1))?.iter().fold(high.into(), |number, &byte| number << 8 | u32::from(byte)))
    }
}
