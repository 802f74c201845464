//! The folder of stores: who may have written it, and who writes it now.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, BufWriter, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::{Journal, Store, journal, store};

const EXTENSION: &str = "jvmcache";
/// Only one writer runs at a time, so what a killed one left is replaced by the next.
const DRAFT: &str = "draft.jvmcache-part";
const LOCK: &str = "writer.jvmcache-lock";
/// A store's modification time is that of its last use, to within this.
const USE_PRECISION: Duration = Duration::from_secs(3600);

/// A folder that holds machine code, and so is used only if nobody else can write to it.
#[derive(Clone)]
pub struct Folder(PathBuf);

/// One file of a [`Folder`].
pub struct Listing {
    pub path: PathBuf,
    pub size: u64,
    pub used: SystemTime,
}

/// The right to change the folder, which one process has at a time.
pub struct Writer<'a> {
    folder: &'a Folder,
    _lock: File,
}

fn is_own(metadata: &Metadata) -> bool {
    // SAFETY: `geteuid` has no preconditions.
    metadata.uid() == unsafe { libc::geteuid() }
}

fn is_private(metadata: &Metadata) -> bool {
    is_own(metadata) && metadata.mode() & 0o022 == 0
}

/// Opening neither follows a link nor waits for the other end of a pipe.
fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

impl Folder {
    /// The size beyond which the stores that have gone unused longest are removed.
    pub const LIMIT: u64 = 512 << 20;

    /// The folder at `path`, which need not exist yet. The error says why it cannot be used.
    pub fn open(path: &Path) -> io::Result<Folder> {
        let path = std::path::absolute(path)?;
        let refusal = match path.metadata() {
            Ok(metadata) if !metadata.is_dir() => "it is not a folder",
            Ok(metadata) if !is_private(&metadata) => "other users can write to it",
            Ok(_) => return Ok(Folder(path)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                // Under `sudo`, HOME may still name the folder of a user who could not remove what root puts there.
                let parent = path.ancestors().find_map(|ancestor| ancestor.metadata().ok());
                let is_shared = |parent: &Metadata| parent.mode() & libc::S_ISVTX != 0;
                match parent {
                    Some(parent) if is_own(&parent) || is_shared(&parent) => return Ok(Folder(path)),
                    _ => "it would be in another user's folder",
                }
            }
            Err(error) => return Err(error),
        };
        Err(io::Error::new(io::ErrorKind::PermissionDenied, refusal))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    fn file(&self, name: u64) -> PathBuf {
        self.0.join(format!("{name:016x}.{EXTENSION}"))
    }

    /// The store of this name, unless it is missing, damaged or not private.
    pub fn store(&self, name: u64) -> Option<Store> {
        let file = private_file().read(true).open(self.file(name)).ok()?;
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file() && is_private(metadata))?;
        let now = SystemTime::now();
        if metadata.modified().is_ok_and(|used| used + USE_PRECISION < now) {
            // On a read-only disk nothing is removed either.
            let _ = file.set_modified(now);
        }
        Store::open(file, metadata.len(), name)
    }

    fn create(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        Folder::open(&self.0).map(drop)
    }

    pub(crate) fn temporary_file(&self) -> io::Result<File> {
        self.create().and_then(|()| tempfile::tempfile_in(&self.0))
    }

    pub fn journal(&self) -> Journal {
        Journal::new(self.clone())
    }

    /// Tells [`Folder::wait`] that a writer is on its way, for as long as the file is open in any process.
    pub fn announce_writer(&self) -> io::Result<File> {
        self.create()?;
        let folder = File::open(&self.0)?;
        folder.try_lock_shared()?;
        Ok(folder)
    }

    /// Waits for the writers that have been announced.
    pub fn wait(&self) -> io::Result<()> {
        match File::open(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            folder => folder?.lock(),
        }
    }

    /// Waits for its turn to write.
    pub fn writer(&self) -> io::Result<Writer<'_>> {
        self.create()?;
        let lock = private_file().write(true).create(true).open(self.0.join(LOCK))?;
        lock.lock().map(|()| Writer { folder: self, _lock: lock })
    }

    /// The stores, the most recently used first. Other files are never touched.
    pub fn list(&self) -> io::Result<Vec<Listing>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let listing = |entry: fs::DirEntry| {
            let (path, metadata) = (entry.path(), entry.metadata().ok()?);
            (path.extension()? == EXTENSION).then_some(Listing {
                path,
                size: metadata.len(),
                used: metadata.modified().ok()?,
            })
        };
        let mut stores: Vec<_> = entries.flatten().filter_map(listing).collect();
        stores.sort_by_key(|store| std::cmp::Reverse(store.used));
        Ok(stores)
    }
}

impl Writer<'_> {
    /// Replaces the store `name` with one that also has the entries of `journal`. A reader sees the one or the other.
    pub fn merge(&self, name: u64, journal: impl Read) -> io::Result<()> {
        let entries = journal::merge(journal, self.folder.store(name).as_ref())?;
        let draft = self.remove_draft();
        let written = private_file().write(true).create_new(true).open(&draft).and_then(|file| {
            store::write(&mut BufWriter::with_capacity(1 << 20, file), name, entries)?;
            // There is no `fsync`: what a power cut leaves of the file fails its checksums.
            fs::rename(&draft, self.folder.file(name))
        });
        written.inspect_err(|_| drop(self.remove_draft()))
    }

    fn remove_draft(&self) -> PathBuf {
        let draft = self.folder.0.join(DRAFT);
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
