//! Compressing a heap dump.

use std::io::{self, Write};

use flate2::{Compression, GzBuilder};

/// Each block is a gzip member of its own, so that a reader can seek.
const BLOCK_SIZE: usize = 1 << 20;

/// A level of compression.
#[derive(Clone, Copy)]
pub(crate) struct Gzip(Compression);

impl Gzip {
    /// The error is in HotSpot's words.
    pub(crate) fn parse(level: &str) -> Result<Gzip, String> {
        match level.parse() {
            Ok(level @ 1..=9) => Ok(Gzip(Compression::new(level))),
            _ => Err(format!("Compression level out of range (1-9): {level}")),
        }
    }
}

/// Compresses what is written, if it has a level. Only [`Write::flush`] writes the last block.
pub(super) struct Compressor<W> {
    output: W,
    level: Option<Gzip>,
    block: Vec<u8>,
}

impl<W: Write> Compressor<W> {
    pub(super) fn new(output: W, level: Option<Gzip>) -> Compressor<W> {
        Compressor { output, level, block: Vec::new() }
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.level.is_none() {
            return self.output.write(bytes);
        }
        if self.block.len() == BLOCK_SIZE {
            self.flush()?;
        }
        self.block.write(&bytes[..bytes.len().min(BLOCK_SIZE - self.block.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Some(Gzip(level)) = self.level.filter(|_| !self.block.is_empty()) {
            // Readers learn the size of the blocks from this comment.
            let header = GzBuilder::new().comment(format!("HPROF BLOCKSIZE={BLOCK_SIZE}"));
            let mut member = header.write(&mut self.output, level);
            member.write_all(&self.block)?;
            member.finish()?;
            self.block.clear();
        }
        self.output.flush()
    }
}
