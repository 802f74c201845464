//! The parts of a store's file that were read last. A run wants entries in much the order in which one wrote them.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

const BLOCK_SIZE: usize = 8 << 10;
/// A block goes on into the next by so much, and larger entries are read by themselves.
const OVERLAP: usize = 2 << 10;
const SLOTS: usize = 16;

/// Each slot has the number of a block, and its bytes.
#[derive(Default)]
pub(crate) struct Blocks([Mutex<(usize, Vec<u8>)>; SLOTS]);

impl Blocks {
    pub(crate) fn read(&self, file: &File, offset: usize, length: usize) -> Option<Vec<u8>> {
        let (number, start) = (offset / BLOCK_SIZE, offset % BLOCK_SIZE);
        let Some(mut slot) = self.0[number % SLOTS].try_lock().ok().filter(|_| start + length <= BLOCK_SIZE + OVERLAP)
        else {
            let mut bytes = vec![0; length];
            return file.read_exact_at(&mut bytes, offset as u64).ok().map(|()| bytes);
        };
        let (known, block) = &mut *slot;
        if *known != number || block.len() < start + length {
            block.resize(BLOCK_SIZE + OVERLAP, 0);
            let count = file.read_at(block, (offset - start) as u64).unwrap_or(0);
            block.truncate(count);
            *known = number;
        }
        block.get(start..start + length).map(Vec::from)
    }
}
