//! One file of entries.
//!
//! ```text
//! | entry count, checksum of the index | index, sorted by key | for each entry: bytes, checksum |
//! ```
//!
//! Entries are read, not mapped: a run pays memory for none that it does not use, and a file that is cut short or
//! overwritten while it is open fails a checksum instead of raising a signal. Checksums are seeded with the names of
//! the store and the entry, so a file that is valid under another name is not.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{hash, word};

const HEADER_SIZE: usize = 16;
const ROW_SIZE: usize = 16;
const CHECKSUM_SIZE: usize = 8;
/// A length has 24 bits.
pub(crate) const MAX_ENTRY_SIZE: usize = (1 << 24) - 1;
/// The most that one store holds. What has gone unused longest is left out.
pub(crate) const MAX_SIZE: usize = 128 << 20;

/// The entries that earlier runs left under one name.
pub struct Store {
    file: File,
    name: u64,
    index: Vec<[u8; ROW_SIZE]>,
    used: Vec<AtomicBool>,
}

/// A row of the index.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub(crate) key: u64,
    offset: u32,
    length: u32,
    /// How many times the store has been rewritten since a run used the entry.
    pub(crate) age: u8,
}

/// An entry that is to be written.
pub(crate) struct Entry {
    pub(crate) key: u64,
    pub(crate) age: u8,
    pub(crate) bytes: Vec<u8>,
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
}

impl Store {
    /// Reads the index of a file of `size` bytes.
    pub(crate) fn open(file: File, size: u64, name: u64) -> Option<Store> {
        let mut header = [0; HEADER_SIZE];
        file.read_exact_at(&mut header, 0).ok()?;
        let count = word(&header).filter(|&count| count <= size.min(MAX_SIZE as u64) / ROW_SIZE as u64)?;
        let mut index = vec![[0; ROW_SIZE]; count as usize];
        file.read_exact_at(index.as_flattened_mut(), HEADER_SIZE as u64).ok()?;
        let used = index.iter().map(|_| AtomicBool::new(false)).collect();
        (word(&header[8..])? == hash(name, index.as_flattened())).then_some(Store { file, name, index, used })
    }

    /// The entry, if it is there and intact. That counts as a use.
    pub fn get(&self, key: u64) -> Option<Vec<u8>> {
        self.read(self.find(key)?)
    }

    /// Counts as a use of the entry, without reading it. Returns whether it is there.
    pub fn keep(&self, key: u64) -> bool {
        self.find(key).is_some()
    }

    /// Whether every entry passes its checksum.
    pub fn is_intact(&self) -> bool {
        self.rows().all(|row| self.read(row).is_some())
    }

    fn find(&self, key: u64) -> Option<Row> {
        let position = self.index.binary_search_by_key(&key, |row| Row::decode(row).key).ok()?;
        self.used[position].store(true, Ordering::Relaxed);
        Some(Row::decode(&self.index[position]))
    }

    pub(crate) fn read(&self, row: Row) -> Option<Vec<u8>> {
        let mut bytes = vec![0; row.length as usize + CHECKSUM_SIZE];
        self.file.read_exact_at(&mut bytes, row.offset.into()).ok()?;
        let checksum = word(&bytes[row.length as usize..])?;
        bytes.truncate(row.length as usize);
        (checksum == hash(self.name ^ row.key, &bytes)).then_some(bytes)
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = Row> {
        self.index.iter().map(Row::decode)
    }

    /// The keys of the entries that have been used since the store was opened.
    pub(crate) fn used(&self) -> impl Iterator<Item = u64> {
        self.rows().zip(&self.used).filter(|(_, used)| used.load(Ordering::Relaxed)).map(|(row, _)| row.key)
    }
}

/// Writes a store of as many `entries` as fit, the youngest first. Their keys are distinct.
pub(crate) fn write(output: &mut impl Write, name: u64, mut entries: Vec<Entry>) -> io::Result<()> {
    entries.sort_by_key(|entry| entry.age);
    let mut size = HEADER_SIZE;
    entries.retain(|entry| {
        size += ROW_SIZE + entry.bytes.len() + CHECKSUM_SIZE;
        size <= MAX_SIZE
    });
    let mut offset = HEADER_SIZE + entries.len() * ROW_SIZE;
    let mut rows = Vec::with_capacity(entries.len());
    for Entry { key, age, bytes } in &entries {
        rows.push(Row { key: *key, offset: offset as u32, length: bytes.len() as u32, age: *age });
        offset += bytes.len() + CHECKSUM_SIZE;
    }
    rows.sort_unstable_by_key(|row| row.key);
    let index: Vec<u8> = rows.into_iter().flat_map(Row::encode).collect();
    output.write_all([entries.len() as u64, hash(name, &index)].map(u64::to_le_bytes).as_flattened())?;
    output.write_all(&index)?;
    for Entry { key, bytes, .. } in &entries {
        output.write_all(bytes)?;
        output.write_all(&hash(name ^ key, bytes).to_le_bytes())?;
    }
    output.flush()
}
