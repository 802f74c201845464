//! Entries of a jar file.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use bytes::Bytes;
use parking_lot::Mutex;
use zip::ZipArchive;
use zip::result::ZipError;

#[derive(Debug)]
pub(super) struct Jar(Mutex<ZipArchive<BufReader<File>>>);

impl Jar {
    pub(super) fn open(path: &Path) -> io::Result<Jar> {
        Ok(Jar(Mutex::new(ZipArchive::new(BufReader::new(File::open(path)?))?)))
    }

    pub(super) fn find(&self, path: &str) -> io::Result<Option<Bytes>> {
        match self.0.lock().by_name(path) {
            Ok(entry) => {
                let size = entry.size();
                super::read_exactly(entry, size).map(Some)
            }
            Err(ZipError::FileNotFound) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}
