//! The framing of an HPROF file: records, the segments of the heap dump, and the names that both refer to.

use std::io::{self, BufWriter, Write};

use rustc_hash::FxHashMap;

/// Sub-records are gathered up to this size, as a segment starts with its length.
const SEGMENT_SIZE: usize = 1 << 20;
const ID_SIZE: u32 = 8;

#[derive(Clone, Copy)]
pub(super) enum Tag {
    Utf8 = 0x01,
    LoadClass = 0x02,
    Frame = 0x04,
    Trace = 0x05,
    HeapDumpSegment = 0x1c,
    HeapDumpEnd = 0x2c,
}

/// Big-endian fields, one after the other.
#[derive(Default)]
pub(super) struct Fields(Vec<u8>);

/// After an I/O error it writes no more, and [`Writer::finish`] reports the error.
pub(super) struct Writer<W: Write> {
    output: BufWriter<W>,
    written: io::Result<u64>,
    segment: Fields,
    names: FxHashMap<Box<[u8]>, u64>,
}

impl Fields {
    pub(super) fn u1(&mut self, value: u8) -> &mut Fields {
        self.sized(value.into(), 1)
    }

    pub(super) fn u2(&mut self, value: u16) -> &mut Fields {
        self.sized(value.into(), 2)
    }

    pub(super) fn u4(&mut self, value: u32) -> &mut Fields {
        self.sized(value.into(), 4)
    }

    pub(super) fn id(&mut self, value: u64) -> &mut Fields {
        self.sized(value, ID_SIZE as usize)
    }

    /// The low `size` bytes of `value`.
    #[inline]
    pub(super) fn sized(&mut self, value: u64, size: usize) -> &mut Fields {
        self.0.extend_from_slice(&value.to_be_bytes()[8 - size..]);
        self
    }
}

impl<W: Write> Writer<W> {
    pub(super) fn new(output: W, milliseconds_since_epoch: u64) -> Writer<W> {
        let output = BufWriter::new(output);
        let mut writer = Writer { output, written: Ok(0), segment: Fields::default(), names: FxHashMap::default() };
        writer.write(&Fields(b"JAVA PROFILE 1.0.2\0".into()).u4(ID_SIZE).sized(milliseconds_since_epoch, 8).0);
        writer
    }

    /// The id of a name. Readers expect every name before the first segment.
    pub(super) fn name(&mut self, text: &[u8]) -> u64 {
        if let Some(&id) = self.names.get(text) {
            return id;
        }
        let id = self.names.len() as u64 + 1;
        self.names.insert(text.into(), id);
        self.record(Tag::Utf8, |fields| fields.id(id).0.extend_from_slice(text));
        id
    }

    pub(super) fn record<R>(&mut self, tag: Tag, fill: impl FnOnce(&mut Fields) -> R) {
        let mut body = Fields::default();
        fill(&mut body);
        self.header(tag, body.0.len());
        self.write(&body.0);
    }

    /// Starts a sub-record of the heap dump.
    #[inline]
    pub(super) fn entry(&mut self, tag: u8) -> &mut Fields {
        if self.segment.0.len() >= SEGMENT_SIZE {
            self.end_segment(0);
        }
        self.segment.u1(tag)
    }

    /// The most bytes that [`Writer::elements`] can take, as a segment's length has 32 bits.
    pub(super) const MOST_ELEMENT_BYTES: usize = u32::MAX as usize - 2 * SEGMENT_SIZE;

    /// Ends a sub-record with `count` values of `size` bytes. Many of them go straight to the file.
    pub(super) fn elements(&mut self, count: usize, size: usize, element: impl Fn(usize) -> u64) {
        let is_streamed = count * size > SEGMENT_SIZE;
        if is_streamed {
            self.end_segment(count * size);
        }
        for start in (0..count).step_by(SEGMENT_SIZE / size) {
            for index in start..count.min(start + SEGMENT_SIZE / size) {
                self.segment.sized(element(index), size);
            }
            if is_streamed {
                self.drain_segment();
            }
        }
    }

    /// Returns how many bytes were written.
    pub(super) fn finish(mut self) -> io::Result<u64> {
        self.end_segment(0);
        self.header(Tag::HeapDumpEnd, 0);
        self.written.and_then(|written| self.output.flush().map(|()| written))
    }

    /// Writes what has been gathered, as a segment that goes on for `more` bytes.
    fn end_segment(&mut self, more: usize) {
        if !self.segment.0.is_empty() {
            self.header(Tag::HeapDumpSegment, self.segment.0.len() + more);
            self.drain_segment();
        }
    }

    fn drain_segment(&mut self) {
        let mut bytes = std::mem::take(&mut self.segment.0);
        self.write(&bytes);
        bytes.clear();
        self.segment.0 = bytes;
    }

    fn header(&mut self, tag: Tag, length: usize) {
        const MICROSECONDS_SINCE_START: u32 = 0;
        self.write(&Fields::default().u1(tag as u8).u4(MICROSECONDS_SINCE_START).u4(length as u32).0);
    }

    fn write(&mut self, bytes: &[u8]) {
        if let Ok(written) = self.written {
            self.written = self.output.write_all(bytes).map(|()| written + bytes.len() as u64);
        }
    }
}
