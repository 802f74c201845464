//! What one run adds to a store. Its entries wait, in the store's own format, in a file that has no name.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::mem::ManuallyDrop;
use std::os::unix::fs::MetadataExt;

use crate::Folder;
use crate::store::{self, CHECKSUM_SIZE, MAX_ENTRY_SIZE, MAX_SIZE, Row};

const BUFFER_SIZE: usize = 128 << 10;

/// Collects new entries. After any failure it ignores them.
pub struct Journal {
    folder: Folder,
    pub(crate) name: u64,
    rows: Vec<Row>,
    /// The entries that follow those in the file.
    buffer: Vec<u8>,
    /// With its device and inode. Native code may have closed it, and reused the descriptor.
    file: Option<(ManuallyDrop<File>, (u64, u64))>,
    /// The bytes in the file and in the buffer.
    pub(crate) size: usize,
    has_failed: bool,
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

impl Journal {
    /// Creates no file until it has much to hold.
    pub(crate) fn new(folder: Folder, name: u64) -> Journal {
        Journal { folder, name, rows: Vec::new(), buffer: Vec::new(), file: None, size: 0, has_failed: false }
    }

    /// Gives all that it has, and starts again.
    pub fn take(&mut self) -> Journal {
        std::mem::replace(self, Journal::new(self.folder.clone(), self.name))
    }

    /// Adds an entry, or replaces one.
    pub fn put(&mut self, key: u64, bytes: &[u8]) {
        let size = bytes.len() + CHECKSUM_SIZE;
        if !self.has_failed && self.buffer.len() + size > BUFFER_SIZE {
            self.has_failed = self.flush().is_err();
        }
        if self.has_failed || bytes.len() > MAX_ENTRY_SIZE || self.size + size > MAX_SIZE {
            return;
        }
        self.rows.push(Row { key, offset: self.size as u32, length: bytes.len() as u32, age: 0 });
        self.size += size;
        self.buffer.reserve(BUFFER_SIZE.saturating_sub(self.buffer.len()));
        self.buffer.extend(bytes);
        self.buffer.extend(store::checksum(self.name, key, bytes));
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.file.is_none() {
            let file = self.folder.temporary_file()?;
            let identity = identity(&file)?;
            self.file = Some((ManuallyDrop::new(file), identity));
        }
        self.own_file()?.expect("there is a file").write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }

    fn own_file(&self) -> io::Result<Option<&File>> {
        match &self.file {
            Some((file, known)) if identity(file)? != *known => Err(io::ErrorKind::StaleNetworkFileHandle.into()),
            file => Ok(file.as_ref().map(|(file, _)| &**file)),
        }
    }

    /// The last entry under each key, in the order of the keys, with offsets from the journal's start.
    pub(crate) fn rows(&self) -> io::Result<Vec<Row>> {
        if self.has_failed {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let mut rows = self.rows.clone();
        rows.sort_unstable_by_key(|row| (row.key, std::cmp::Reverse(row.offset)));
        rows.dedup_by_key(|row| row.key);
        Ok(rows)
    }

    /// Writes all of its [`Journal::size`] bytes where `output` stands.
    pub(crate) fn copy_to(&self, mut output: &File) -> io::Result<()> {
        if let Some(mut file) = self.own_file()? {
            let expected = (self.size - self.buffer.len()) as u64;
            file.rewind()?;
            if io::copy(&mut file.take(expected), &mut output)? != expected {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        output.write_all(&self.buffer)
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if self.own_file().is_ok() {
            drop(self.file.take().map(|(file, _)| ManuallyDrop::into_inner(file)));
        }
    }
}
