//! Whether some bytes are already on the disk, as an entry of a zip archive.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use zip::ZipArchive;

/// The checksums and sizes of the entries of the archives that have been asked about. It keeps no file open.
#[derive(Default)]
pub struct Archives(HashMap<PathBuf, Vec<(u32, u32)>>);

impl Archives {
    pub fn has_entry(&mut self, archive: &Path, bytes: &[u8]) -> bool {
        let entries = self.0.entry(archive.to_owned()).or_insert_with(|| entries_of(archive).unwrap_or_default());
        entries.binary_search(&(crc32fast::hash(bytes), bytes.len() as u32)).is_ok()
    }
}

fn entries_of(path: &Path) -> Option<Vec<(u32, u32)>> {
    let archive = ZipArchive::new(BufReader::new(File::open(path).ok()?)).ok()?;
    let entries = (0..archive.len()).filter_map(|index| archive.by_index_data(index).ok());
    let mut entries: Vec<_> = entries.map(|entry| (entry.crc32(), entry.size() as u32)).collect();
    entries.sort_unstable();
    Some(entries)
}
