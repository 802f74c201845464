//! One file of entries.
//!
//! ```text
//! | where the index is, its length, its checksum | for each entry: bytes, checksum | index, sorted by key |
//! ```
//!
//! A run adds its entries and a new index at the end, and then rewrites the header. Nothing else in a file ever changes,
//! so a store that is open stays as it was.
//!
//! Entries are read, not mapped: a run pays memory for none that it does not use, and a file that is cut short or
//! overwritten while it is open fails a checksum instead of raising a signal. Checksums are seeded with the names of
//! the store and the entry, so a file that is valid under another name is not.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::blocks::Blocks;
use crate::hash;

pub(crate) const HEADER_SIZE: usize = 24;
pub(crate) const ROW_SIZE: usize = 16;
pub(crate) const CHECKSUM_SIZE: usize = 8;
/// A length has 24 bits.
pub(crate) const MAX_ENTRY_SIZE: usize = (1 << 24) - 1;
/// The most that one store holds. What has gone unused longest is left out.
pub(crate) const MAX_SIZE: usize = 128 << 20;

/// The entries that earlier runs left under one name.
pub struct Store {
    pub(crate) file: File,
    name: u64,
    index: Vec<[u8; ROW_SIZE]>,
    used: Vec<AtomicBool>,
    blocks: Blocks,
    is_damaged: AtomicBool,
    is_writable: OnceLock<bool>,
}

/// A row of the index.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub(crate) key: u64,
    pub(crate) offset: u32,
    pub(crate) length: u32,
    /// How many times the store has been added to since a run used the entry.
    pub(crate) age: u8,
}

impl Row {
    fn decode(bytes: &[u8; ROW_SIZE]) -> Row {
        let bits = u128::from_le_bytes(*bytes);
        let length = (bits >> 96) as u32 & MAX_ENTRY_SIZE as u32;
        Row { key: bits as u64, offset: (bits >> 64) as u32, length, age: (bits >> 120) as u8 }
    }

    fn encode(self) -> [u8; ROW_SIZE] {
        let Row { key, offset, length, age } = self;
        (u128::from(key) | u128::from(offset) << 64 | u128::from(length) << 96 | u128::from(age) << 120).to_le_bytes()
    }

    /// What the entry takes of its file.
    pub(crate) fn size(self) -> usize {
        ROW_SIZE + self.length as usize + CHECKSUM_SIZE
    }
}

/// What follows the bytes of an entry.
pub(crate) fn checksum(name: u64, key: u64, bytes: &[u8]) -> [u8; CHECKSUM_SIZE] {
    hash(name ^ key, bytes).to_le_bytes()
}

impl Store {
    /// Reads the index of a file of `size` bytes.
    pub(crate) fn open(file: File, size: u64, name: u64) -> Option<Store> {
        let mut header = [[0; 8]; HEADER_SIZE / 8];
        file.read_exact_at(header.as_flattened_mut(), 0).ok()?;
        let [start, count, checksum] = header.map(u64::from_le_bytes);
        if count > size.min(MAX_SIZE as u64) / ROW_SIZE as u64 {
            return None;
        }
        let mut index = vec![[0; ROW_SIZE]; count as usize];
        file.read_exact_at(index.as_flattened_mut(), start).ok()?;
        let used = index.iter().map(|_| AtomicBool::new(false)).collect();
        (checksum == hash(name, index.as_flattened())).then(|| Store {
            file,
            name,
            index,
            used,
            blocks: Blocks::default(),
            is_damaged: false.into(),
            is_writable: OnceLock::new(),
        })
    }

    /// The entry, if it is there and intact. That counts as a use.
    pub fn get(&self, key: u64) -> Option<Vec<u8>> {
        self.read(self.find(key)?)
    }

    /// Like [`Store::get`], for an entry that fills `bytes` exactly.
    pub fn read_into(&self, key: u64, bytes: &mut [u8]) -> Option<()> {
        let (row, mut stored) = (self.find(key), [0; CHECKSUM_SIZE]);
        let is_intact = row.is_some_and(|row| {
            row.length as usize == bytes.len()
                && self.file.read_exact_at(bytes, row.offset.into()).is_ok()
                && self.file.read_exact_at(&mut stored, u64::from(row.offset + row.length)).is_ok()
                && stored == checksum(self.name, key, bytes)
        });
        self.is_damaged.fetch_or(!is_intact, Ordering::Relaxed);
        is_intact.then_some(())
    }

    /// Counts as a use of the entry, without reading it. Returns whether it is there.
    pub fn keep(&self, key: u64) -> bool {
        self.find(key).is_some()
    }

    /// Whether it is the user's own, and on a disk that can be written.
    pub fn is_writable(&self) -> bool {
        *self.is_writable.get_or_init(|| jvm_sys::files::is_writable(&self.file))
    }

    /// Whether an entry that was asked for has failed its checksum.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Ordering::Relaxed)
    }

    fn find(&self, key: u64) -> Option<Row> {
        let position = crate::search(&self.index, key, |row| Row::decode(row).key)?;
        self.used[position].store(true, Ordering::Relaxed);
        Some(Row::decode(&self.index[position]))
    }

    pub(crate) fn read(&self, row: Row) -> Option<Vec<u8>> {
        let length = row.length as usize;
        let bytes = self.blocks.read(&self.file, row.offset as usize, length + CHECKSUM_SIZE);
        let Some(mut bytes) = bytes.filter(|it| it[length..] == checksum(self.name, row.key, &it[..length])) else {
            self.is_damaged.store(true, Ordering::Relaxed);
            return None;
        };
        bytes.truncate(length);
        Some(bytes)
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = Row> {
        self.index.iter().map(Row::decode)
    }

    /// The keys of the entries that have been used since the store was opened, in ascending order.
    pub(crate) fn used(&self) -> impl Iterator<Item = u64> {
        self.rows().zip(&self.used).filter(|(_, used)| used.load(Ordering::Relaxed)).map(|(row, _)| row.key)
    }
}

/// Writes an index of `rows`, whose keys are distinct, where `file` stands. Then makes it the file's index.
pub(crate) fn write_index(mut file: &File, name: u64, mut rows: Vec<Row>) -> io::Result<()> {
    // The rows come in a few sorted runs, which this sort merges.
    rows.sort_by_key(|row| row.key);
    let index: Vec<_> = rows.into_iter().map(Row::encode).collect();
    let header = [file.stream_position()?, index.len() as u64, hash(name, index.as_flattened())];
    file.write_all(index.as_flattened())?;
    // There is no `fsync`: what a power cut leaves of the file fails its checksums.
    file.write_all_at(header.map(u64::to_le_bytes).as_flattened(), 0)
}
