//! Entries of a jar file.

use std::fmt::Debug;
use std::io::{self, Read, Seek};

use bytes::Bytes;
use parking_lot::Mutex;
use zip::ZipArchive;
use zip::result::ZipError;

trait Input: Read + Seek + Send + Debug {}
impl<T: Read + Seek + Send + Debug> Input for T {}

#[derive(Debug)]
pub(super) struct Jar(Mutex<ZipArchive<Box<dyn Input>>>);

impl Jar {
    pub(super) fn new(input: impl Read + Seek + Send + Debug + 'static) -> io::Result<Jar> {
        Ok(Jar(Mutex::new(ZipArchive::new(Box::new(input) as Box<dyn Input>)?)))
    }

    pub(super) fn files(&self) -> io::Result<Vec<String>> {
        let names = self.0.lock().file_names().map(|name| Ok(name?.into_owned())).collect::<io::Result<Vec<_>>>()?;
        Ok(names.into_iter().filter(|name| !name.ends_with('/')).collect())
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
