//! A jar's table of files, and reading them in any order, on any thread. No file stays open, as the program may need its
//! descriptors.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use bytes::Bytes;
use flate2::{Decompress, FlushDecompress};
use jvm_loader::{MAX_ENTRY_SIZE, Manifest};
use zip::{CompressionMethod, ZipArchive};

pub(crate) const MANIFEST: &str = "META-INF/MANIFEST.MF";
const VERSIONS: &str = "META-INF/versions/";
/// The fixed part of a file's local header. It ends with the lengths of the two parts that follow.
const HEADER_SIZE: u64 = 30;

pub(crate) struct Jar {
    store: Store,
    /// By name, without the prefix of a multi-release version.
    pub(crate) files: BTreeMap<String, Item>,
    pub(crate) manifest: Option<Manifest>,
}

#[derive(Clone)]
pub(crate) enum Store {
    File(PathBuf),
    Memory(Bytes),
}

/// One file of a jar.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    /// Of its local header.
    pub(crate) start: u64,
    packed_size: u64,
    pub(crate) size: u64,
    pub(crate) checksum: u32,
    pub(crate) is_stored: bool,
}

/// An open jar.
pub(crate) enum Reader {
    File(File),
    Memory(Bytes),
}

impl Jar {
    pub(crate) fn open(store: Store, release: u16) -> io::Result<Jar> {
        let reader = store.reader()?;
        let mut files = match &reader {
            Reader::File(file) => list(BufReader::with_capacity(32 << 10, file))?,
            Reader::Memory(bytes) => list(Cursor::new(bytes))?,
        };
        let manifest = files.get(MANIFEST).and_then(|item| reader.read(item).ok()).map(|it| Manifest::parse(&it));
        let multi_release = manifest.as_ref().and_then(|it| it.attribute("multi-release"));
        if multi_release.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            let versioned = files.iter().filter_map(|(name, &item)| {
                let (version, name) = name.strip_prefix(VERSIONS)?.split_once('/')?;
                Some((version.parse().ok().filter(|version| (9..=release).contains(version))?, name.to_owned(), item))
            });
            let mut versioned: Vec<(u16, String, Item)> = versioned.collect();
            versioned.sort_by_key(|(version, ..)| *version);
            files.extend(versioned.into_iter().map(|(_, name, item)| (name, item)));
        }
        Ok(Jar { store, files, manifest })
    }

    /// The folder `prefix`, as a jar of its own.
    pub(crate) fn subfolder(&self, prefix: &str) -> Jar {
        let files = self.files.iter().filter_map(|(name, &item)| Some((name.strip_prefix(prefix)?.to_owned(), item)));
        Jar { store: self.store.clone(), files: files.collect(), manifest: None }
    }

    pub(crate) fn reader(&self) -> io::Result<Reader> {
        self.store.reader()
    }
}

impl Store {
    fn reader(&self) -> io::Result<Reader> {
        Ok(match self {
            Store::File(path) => Reader::File(File::open(path)?),
            Store::Memory(bytes) => Reader::Memory(bytes.clone()),
        })
    }
}

fn list(input: impl Read + Seek) -> io::Result<BTreeMap<String, Item>> {
    let archive = ZipArchive::new(input)?;
    let item = |index| {
        let file = archive.by_index_data(index).ok()?;
        let name = file.name().ok().filter(|name| !name.ends_with('/'))?.into_owned();
        let (start, packed_size, size) = (file.header_start(), file.compressed_size(), file.size());
        let is_stored = file.compression() == CompressionMethod::Stored;
        Some((name, Item { start, packed_size, size, checksum: file.crc32(), is_stored }))
    };
    Ok((0..archive.len()).filter_map(item).collect())
}

pub(crate) fn too_large() -> io::Error {
    io::Error::other("it is larger than the limit of 64 MiB")
}

impl Reader {
    pub(crate) fn read(&self, item: &Item) -> io::Result<Bytes> {
        if item.size.max(item.packed_size) > MAX_ENTRY_SIZE {
            return Err(too_large());
        }
        self.read_whole(item)
    }

    /// A file that is stored as it is may have any size, as it cannot be larger than its jar.
    pub(crate) fn read_nested_jar(&self, item: &Item) -> io::Result<Bytes> {
        if item.is_stored { self.read_whole(item) } else { self.read(item) }
    }

    fn read_whole(&self, item: &Item) -> io::Result<Bytes> {
        thread_local!(static INFLATER: RefCell<Decompress> = RefCell::new(Decompress::new(false)));
        let header = self.range(item.start, HEADER_SIZE)?;
        let length = |at: usize| u64::from(u16::from_le_bytes([header[at], header[at + 1]]));
        let packed = self.range(item.start + HEADER_SIZE + length(26) + length(28), item.packed_size)?;
        if item.is_stored {
            return Ok(packed);
        }
        let mut bytes = Vec::with_capacity(item.size as usize);
        INFLATER.with_borrow_mut(|inflater| {
            inflater.reset(false);
            inflater.decompress_vec(&packed, &mut bytes, FlushDecompress::Finish)
        })?;
        if bytes.len() as u64 == item.size { Ok(bytes.into()) } else { Err(io::Error::other("it is cut short")) }
    }

    fn range(&self, start: u64, length: u64) -> io::Result<Bytes> {
        let end = start.saturating_add(length);
        match self {
            Reader::Memory(bytes) if end <= bytes.len() as u64 => Ok(bytes.slice(start as usize..end as usize)),
            Reader::File(file) if length <= MAX_ENTRY_SIZE || end <= file.metadata()?.len() => {
                let mut bytes = vec![0; length as usize];
                file.read_exact_at(&mut bytes, start).map(|()| bytes.into())
            }
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}
