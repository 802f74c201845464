//! What one run adds to a store: a sequence of key, length and bytes, in a file that has no name.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::mem::ManuallyDrop;
use std::os::unix::fs::MetadataExt;

use crate::store::{Entry, MAX_ENTRY_SIZE, MAX_SIZE};
use crate::{Folder, Store, word};

const BUFFER_SIZE: usize = 128 << 10;
/// The key of the last record, which lists the old entries that the run has used.
const USED: u64 = 0;
/// An entry goes when its store has been rewritten this many times by runs that did not use it.
const MAX_AGE: u8 = 8;

/// Collects new entries. After any failure it ignores them.
pub struct Journal {
    folder: Option<Folder>,
    buffer: Vec<u8>,
    /// With its device and inode. It is never closed, as native code may have done that and reused the descriptor.
    file: Option<(ManuallyDrop<File>, (u64, u64))>,
    size: usize,
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

impl Journal {
    /// Creates no file until it has much to hold.
    pub fn new(folder: Folder) -> Journal {
        Journal { folder: Some(folder), buffer: Vec::new(), file: None, size: 0 }
    }

    /// Adds an entry, or replaces one.
    pub fn put(&mut self, key: u64, bytes: &[u8]) {
        if key != USED && self.size + bytes.len() <= MAX_SIZE {
            self.append(key, bytes);
        }
    }

    fn append(&mut self, key: u64, bytes: &[u8]) {
        if self.buffer.len() + bytes.len() > BUFFER_SIZE {
            self.flush();
        }
        if self.folder.is_some() && bytes.len() <= MAX_ENTRY_SIZE {
            self.size += bytes.len();
            self.buffer.reserve(BUFFER_SIZE.saturating_sub(self.buffer.len()));
            self.buffer.extend([key, bytes.len() as u64].map(u64::to_le_bytes).as_flattened());
            self.buffer.extend(bytes);
        }
    }

    fn flush(&mut self) {
        let written = self.folder.as_ref().and_then(|folder| {
            if self.file.is_none() {
                let file = folder.temporary_file().ok()?;
                let identity = identity(&file).ok()?;
                self.file = Some((ManuallyDrop::new(file), identity));
            }
            let (file, _) = self.file.as_mut().filter(|(file, known)| identity(file).ok() == Some(*known))?;
            file.write_all(&self.buffer).ok()
        });
        self.buffer.clear();
        self.folder = self.folder.take().filter(|_| written.is_some());
    }

    /// Ends the journal of a run that started from `old`, and returns it for [`crate::Writer::merge`].
    pub fn finish(&mut self, old: Option<&Store>) -> Option<File> {
        let used: Vec<u8> = old.into_iter().flat_map(Store::used).flat_map(u64::to_le_bytes).collect();
        self.append(USED, &used);
        self.flush();
        self.folder.take()?;
        let mut file = ManuallyDrop::into_inner(self.file.take()?.0);
        file.rewind().ok().map(|()| file)
    }
}

/// The entries of `journal`, and those of `old` that it does not replace and that are not too old.
pub(crate) fn merge(journal: impl Read, old: Option<&Store>) -> io::Result<Vec<Entry>> {
    let mut records = Vec::new();
    journal.take(2 * MAX_SIZE as u64).read_to_end(&mut records)?;
    let mut new = HashMap::new();
    let mut rest = &records[..];
    while let Some((key, length)) = word(rest).zip(rest.get(8..).and_then(word))
        && let Some((bytes, after)) = rest[16..].split_at_checked(length as usize)
    {
        new.insert(key, bytes);
        rest = after;
    }
    let used = new.remove(&USED).filter(|_| rest.is_empty()).ok_or(io::ErrorKind::UnexpectedEof)?;
    let used: HashSet<u64> = used.chunks(8).filter_map(word).collect();

    let mut entries: Vec<_> = new.iter().map(|(&key, bytes)| Entry { key, age: 0, bytes: bytes.to_vec() }).collect();
    if let Some(old) = old {
        entries.extend(old.rows().filter(|row| !new.contains_key(&row.key)).filter_map(|row| {
            let age = if used.contains(&row.key) { 0 } else { row.age.checked_add(1).filter(|&age| age < MAX_AGE)? };
            Some(Entry { key: row.key, age, bytes: old.read(row)? })
        }));
    }
    Ok(entries)
}
