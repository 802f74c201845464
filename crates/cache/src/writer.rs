//! Changing the stores of a folder.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::folder::private_file;
use crate::store::{self, HEADER_SIZE, MAX_SIZE, Row};
use crate::{Folder, Journal, Store};

/// Only one writer runs at a time, so what a killed one left is replaced by the next.
const DRAFT: &str = "draft.jvmcache-part";
const LOCK: &str = "writer.jvmcache-lock";
/// An entry goes when this many runs that did not use it have added to its store.
const MAX_AGE: u8 = 8;
/// A store is written afresh when its file would be this much larger than twice its contents.
const TOLERATED_WASTE: usize = 1 << 20;

/// Whether the entries that a run has not used grow older. A run that saves many times counts once.
#[derive(Clone, Copy)]
pub enum Ageing {
    None = 0,
    OneRun = 1,
}

/// The right to change a folder, which one process has at a time.
pub struct Writer<'a> {
    folder: &'a Folder,
    _lock: File,
}

impl Folder {
    /// Waits for its turn to write, but no longer than `patience`. A folder that has been removed stays so.
    pub fn writer(&self, patience: Duration) -> io::Result<Writer<'_>> {
        let lock = private_file().write(true).create(true).open(self.path().join(LOCK))?;
        let started = Instant::now();
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Writer { folder: self, _lock: lock }),
                Err(fs::TryLockError::WouldBlock) if started.elapsed() < patience => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                Err(error) => return Err(error.into()),
            }
        }
    }
}

impl Writer<'_> {
    /// Adds a journal to its store, for a run that `started_from` that store as it then was. A reader sees all or none
    /// of it.
    pub fn merge(&self, journal: &Journal, started_from: Option<&Store>, ageing: Ageing) -> io::Result<()> {
        let (name, new) = (journal.name, journal.rows()?);
        let current = self.folder.open_store(name, true);
        let used: Vec<u64> = started_from.into_iter().flat_map(Store::used).collect();
        let mut kept = current.as_ref().map_or(Vec::new(), |store| survivors(store, &new, &used, ageing));
        let contents = fit(&mut kept, new.iter().map(|row| row.size()).sum());

        let append = |mut file: &File, mut rows: Vec<Row>| {
            let start = file.seek(SeekFrom::End(0))? as u32;
            journal.copy_to(file)?;
            rows.extend(new.iter().map(|&row| Row { offset: start + row.offset, ..row }));
            store::write_index(file, name, rows)
        };
        if let Some(Store { file, .. }) = &current
            && let size = file.metadata()?.len()
            && size as usize + journal.size <= 2 * contents + TOLERATED_WASTE
        {
            return append(file, kept).inspect_err(|_| drop(file.set_len(size)));
        }
        let draft = self.remove_draft();
        let written = private_file().write(true).create_new(true).open(&draft).and_then(|file| {
            let copied = copy_entries(current.as_ref(), kept, name, &file)?;
            append(&file, copied)?;
            fs::rename(&draft, self.folder.file(name))
        });
        written.inspect_err(|_| drop(self.remove_draft()))
    }

    pub fn remove(&self, name: u64) -> io::Result<()> {
        fs::remove_file(self.folder.file(name))
    }

    fn remove_draft(&self) -> PathBuf {
        let draft = self.folder.path().join(DRAFT);
        // Usually there is none.
        let _ = fs::remove_file(&draft);
        draft
    }

    /// Removes the stores that have gone unused longest, until the rest take at most `limit` bytes.
    pub fn shrink_to(&self, limit: u64) -> io::Result<()> {
        self.remove_draft();
        let mut total = 0;
        for store in self.folder.list()? {
            total += store.size.max(1);
            if total > limit {
                fs::remove_file(store.path)?;
            }
        }
        Ok(())
    }
}

/// The rows of `store` that are neither replaced nor too old, each with its new age. Both lists are sorted by key.
fn survivors(store: &Store, new: &[Row], used: &[u64], ageing: Ageing) -> Vec<Row> {
    let is_replaced = |row: &Row| new.binary_search_by_key(&row.key, |new| new.key).is_ok();
    let aged = |row: Row| {
        let age = if used.binary_search(&row.key).is_ok() { 0 } else { row.age.saturating_add(ageing as u8) };
        (age < MAX_AGE).then_some(Row { age, ..row })
    };
    store.rows().filter(|row| !is_replaced(row)).filter_map(aged).collect()
}

/// Leaves out the oldest of `rows` until they fit in a store beside `taken` bytes. Returns the size of it all.
fn fit(rows: &mut Vec<Row>, taken: usize) -> usize {
    let mut size = taken + rows.iter().map(|row| row.size()).sum::<usize>();
    if size > MAX_SIZE {
        rows.sort_by_key(|row| row.age);
        while let Some(oldest) = rows.pop_if(|_| size > MAX_SIZE) {
            size -= oldest.size();
        }
    }
    size
}

/// Starts a new file with those of the entries that are intact, and returns their rows there.
fn copy_entries(from: Option<&Store>, mut rows: Vec<Row>, name: u64, file: &File) -> io::Result<Vec<Row>> {
    let mut output = BufWriter::with_capacity(1 << 18, file);
    output.write_all(&[0; HEADER_SIZE])?;
    rows.sort_unstable_by_key(|row| row.offset);
    let (mut copied, mut offset) = (Vec::with_capacity(rows.len()), HEADER_SIZE);
    for (row, bytes) in rows.into_iter().filter_map(|row| Some((row, from?.read(row)?))) {
        let checksum = store::checksum(name, row.key, &bytes);
        output.write_all(&bytes)?;
        output.write_all(&checksum)?;
        copied.push(Row { offset: offset as u32, ..row });
        offset += bytes.len() + checksum.len();
    }
    output.flush().map(|()| copied)
}
