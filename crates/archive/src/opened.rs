//! Whether a class file is on the disk already, in a file that the program has opened.
//!
//! A class loader need not say where its bytes are from. So they are looked for in each archive that has been opened,
//! and in the archives inside that.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use zip::ZipArchive;

use crate::{Cache, Kind};

const ARCHIVE_ENDINGS: [&str; 7] = [".jar", ".JAR", ".war", ".ear", ".zip", ".nar", ".nbm"];
const CLASS_ENDING: &str = ".class";
/// Later archives are not looked into.
const MAX_ARCHIVES: usize = 20_000;
/// Several threads may each have read a class file that they have yet to define.
const RECENT_CLASS_FILES: usize = 32;
/// The largest archive inside another that is read, and the most levels of those.
const MAX_INNER_SIZE: u64 = 256 << 20;
const MAX_DEPTH: u32 = 2;
/// An archive is known by its size and so many of its last bytes, which are of its directory.
const TAIL_SIZE: u64 = 16 << 10;

/// The checksum and the size of a class file.
type Mark = [u8; 8];

#[derive(Default)]
pub(crate) struct Opened {
    noted: Mutex<Noted>,
    /// The sorted marks of each archive that has been read. The one that last had a class is at the end.
    read: Mutex<Vec<Vec<Mark>>>,
}

#[derive(Default)]
struct Noted {
    archives: FxHashSet<PathBuf>,
    unread: Vec<PathBuf>,
    class_files: VecDeque<PathBuf>,
}

fn mark(checksum: u32, size: u64) -> Mark {
    (u64::from(checksum) << 32 | u64::from(size as u32)).to_be_bytes()
}

fn is_archive(name: &[u8]) -> bool {
    ARCHIVE_ENDINGS.iter().any(|ending| name.ends_with(ending.as_bytes()))
}

impl Opened {
    /// Takes a file by its name: most are neither archives nor class files.
    pub(crate) fn note(&self, path: &Path) {
        let name = path.as_os_str().as_encoded_bytes();
        if is_archive(name) {
            self.note_archive(path);
        } else if name.ends_with(CLASS_ENDING.as_bytes()) {
            let class_files = &mut self.noted.lock().class_files;
            class_files.truncate(RECENT_CLASS_FILES - 1);
            class_files.push_front(path.into());
        }
    }

    pub(crate) fn note_archive(&self, path: &Path) {
        let Noted { archives, unread, .. } = &mut *self.noted.lock();
        if archives.len() < MAX_ARCHIVES && !archives.contains(path) {
            archives.insert(path.into());
            unread.push(path.into());
        }
    }
}

impl Cache {
    /// Whether an opened file has these bytes for the class `name`. It may read for a long time.
    pub(crate) fn is_in_opened_file(&self, name: &Path, bytes: &[u8]) -> bool {
        let Opened { noted, read } = &self.opened;
        let is_named = |path: &&PathBuf| path.file_stem() == name.file_name();
        let namesakes: Vec<_> = noted.lock().class_files.iter().filter(is_named).cloned().collect();
        if namesakes.iter().any(|path| path.is_file() && std::fs::read(path).is_ok_and(|found| found == bytes)) {
            return true;
        }
        let (wanted, mut read) = (mark(crc32fast::hash(bytes), bytes.len() as u64), read.lock());
        let has_it = |marks: &Vec<Mark>| marks.binary_search(&wanted).is_ok();
        if let Some(position) = read.iter().rposition(has_it) {
            read[position..].rotate_left(1);
            return true;
        }
        for archive in std::iter::from_fn(|| noted.lock().unread.pop()) {
            if has_it(read.push_mut(self.marks_of(&archive).unwrap_or_default())) {
                return true;
            }
        }
        false
    }

    /// They are kept in the cache, as each run that generates a class looks for it in every archive.
    fn marks_of(&self, archive: &Path) -> Option<Vec<Mark>> {
        let size = archive.metadata().ok().filter(|metadata| metadata.is_file())?.len();
        let (file, mut tail) = (File::open(archive).ok()?, vec![0; size.min(TAIL_SIZE) as usize]);
        file.read_exact_at(&mut tail, size.saturating_sub(TAIL_SIZE)).ok()?;
        let key = Kind::Archive.key(jvm_cache::mix([size, self.secret.hash(&tail)]));
        if let Some(saved) = self.get(key) {
            return Some(saved.as_chunks().0.to_vec());
        }
        let (started, mut marks) = (Instant::now(), Vec::new());
        collect_marks(BufReader::new(file), MAX_DEPTH, &mut marks)?;
        marks.sort_unstable();
        self.put(key, marks.as_flattened(), started.elapsed());
        Some(marks)
    }
}

fn collect_marks(input: impl Read + Seek, depth: u32, marks: &mut Vec<Mark>) -> Option<()> {
    let mut archive = ZipArchive::new(input).ok()?;
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).ok()?;
        if !is_archive(entry.name_raw()) {
            marks.push(mark(entry.crc32(), entry.size()));
        } else if depth > 0
            && let Ok(entry) = archive.by_index(index)
            && let mut inner = Vec::new()
            && entry.take(MAX_INNER_SIZE).read_to_end(&mut inner).is_ok()
        {
            collect_marks(Cursor::new(inner), depth - 1, marks);
        }
    }
    Some(())
}
