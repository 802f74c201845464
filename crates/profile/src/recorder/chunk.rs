//! One file of a recording, which other threads and processes may read as it grows.
//!
//! A header says how much of it is valid, and where the last constants and the last description of the types are.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use super::encoding::{TICKS_PER_SECOND, put_event, put_number};
use super::schema;
use super::tape::Segment;

const START: [u8; 8] = *b"FLR\0\0\x02\0\x01";
const HEADER_SIZE: u64 = 68;
/// The offset of the byte that is zero in a finished chunk, and otherwise differs after each change of the header.
const STATE_OFFSET: u64 = 64;
const FINISHED: u8 = 0;
const CHANGING: u8 = 255;
const COMPRESSED_NUMBERS: u8 = 1;
const LAST_CHUNK: u8 = 2;
/// The types of two events.
const DESCRIPTION: u64 = 0;
const CHECKPOINT: u64 = 1;
/// What a checkpoint may be besides a list of constants: the end of a batch for streams, and a copy of the header.
const ENDS_BATCH: u8 = 1;
const HAS_HEADER: u8 = 2;

/// Why a chunk is published.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    Start,
    Flush,
    End,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    /// Since 1970.
    pub(super) nanoseconds: i64,
    pub(super) ticks: i64,
}

/// The library's description of the types, and a number that no other has had.
pub(super) type Description = (u64, Arc<[u8]>);

#[derive(Clone, Copy, Default)]
struct Header {
    size: u64,
    checkpoint: u64,
    description: u64,
    start: Moment,
    duration: i64,
    state: u8,
    is_last: bool,
}

pub(super) struct Chunk {
    file: File,
    /// What the file says, and what it would if it were brought up to date.
    published: Header,
    header: Header,
    described: Option<u64>,
}

impl Header {
    fn bytes(&self) -> Vec<u8> {
        let Header { size, checkpoint, description, start, duration, state, is_last } = *self;
        let numbers = [
            size as i64,
            checkpoint as i64,
            description as i64,
            start.nanoseconds,
            duration,
            start.ticks,
            TICKS_PER_SECOND,
        ];
        let flags = COMPRESSED_NUMBERS | if is_last { LAST_CHUNK } else { 0 };
        START.into_iter().chain(numbers.into_iter().flat_map(i64::to_be_bytes)).chain([state, 0, 0, flags]).collect()
    }
}

impl Chunk {
    /// The file can be read once it has been [published](Chunk::publish).
    pub(super) fn create(path: &Path, start: Moment) -> io::Result<Chunk> {
        let header = Header { size: HEADER_SIZE, start, state: 1, ..Header::default() };
        let chunk = Chunk { file: File::create(path)?, published: Header::default(), header, described: None };
        match chunk.file.write_all_at(&header.bytes(), 0) {
            Ok(()) => Ok(chunk),
            Err(error) => {
                chunk.abandon();
                Err(error)
            }
        }
    }

    pub(super) fn size(&self) -> u64 {
        self.header.size
    }

    pub(super) fn mark_as_last(&mut self) {
        self.header.is_last = true;
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.header.size)?;
        self.header.size += bytes.len() as u64;
        Ok(())
    }

    /// A checkpoint at the end of the file, up to its first pool.
    fn start_checkpoint(&mut self, ticks: i64, flags: u8, pools: usize) -> Vec<u8> {
        let (mut body, Header { size, checkpoint, .. }) = (Vec::new(), self.header);
        let to_previous = if checkpoint == 0 { 0 } else { checkpoint.wrapping_sub(size) };
        for number in [CHECKPOINT, ticks as u64, 0, to_previous, flags.into(), pools as u64] {
            put_number(&mut body, number);
        }
        self.header.checkpoint = size;
        body
    }

    pub(super) fn add(&mut self, segment: &Segment, ticks: i64) -> io::Result<()> {
        self.append(&segment.events)?;
        if segment.pools.is_empty() {
            return Ok(());
        }
        let mut body = self.start_checkpoint(ticks, 0, segment.pools.len());
        for (&type_id, (count, constants)) in &segment.pools {
            put_number(&mut body, type_id);
            put_number(&mut body, *count);
            body.extend(constants);
        }
        self.append(&event(&body))
    }

    /// Lets readers have all that has been added.
    pub(super) fn publish(&mut self, (number, types): &Description, now: Moment, occasion: Occasion) -> io::Result<()> {
        if self.described.replace(*number) != Some(*number) {
            let mut body = Vec::new();
            for number in [DESCRIPTION, now.ticks as u64, 0, *number] {
                put_number(&mut body, number);
            }
            body.extend(&**types);
            self.header.description = self.header.size;
            self.append(&event(&body))?;
        }
        self.header.duration = now.nanoseconds - self.header.start.nanoseconds;
        self.header.state = if occasion == Occasion::End { FINISHED } else { self.header.state % (CHANGING - 1) + 1 };

        // A reader at the other end of a connection gets only what is appended, and so needs a copy of the header.
        let header_type = schema::named("jdk.types.ChunkHeader").ok_or(io::ErrorKind::Unsupported)?;
        let flags = HAS_HEADER | if occasion == Occasion::Flush { ENDS_BATCH } else { 0 };
        let mut body = self.start_checkpoint(now.ticks, flags, 1);
        for number in [header_type.id, 1, 1, HEADER_SIZE] {
            put_number(&mut body, number);
        }
        let size = self.header.size + event(&[&body[..], &self.header.bytes()].concat()).len() as u64;
        body.extend(Header { size, ..self.header }.bytes());
        self.append(&event(&body))?;
        self.write_header(self.header)?;
        self.published = self.header;
        Ok(())
    }

    fn write_header(&self, header: Header) -> io::Result<()> {
        let bytes = header.bytes();
        let (numbers, rest) = bytes.split_at(STATE_OFFSET as usize);
        self.file.write_all_at(&[CHANGING, rest[1], rest[2], rest[3]], STATE_OFFSET)?;
        self.file.write_all_at(numbers, 0)?;
        self.file.write_all_at(rest, STATE_OFFSET)
    }

    /// After a failed write: finishes the file with what it had when it was last published, which takes no more room.
    pub(super) fn abandon(self) {
        let _ = self.file.set_len(self.published.size);
        if self.published.size != 0 {
            let _ = self.write_header(Header { state: FINISHED, ..self.published });
        }
    }
}

fn event(body: &[u8]) -> Vec<u8> {
    let mut event = Vec::new();
    put_event(&mut event, body);
    event
}
