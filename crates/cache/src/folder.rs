//! The folder of stores: who may have written it.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jvm_sys::files;

use crate::{Journal, Store};

const EXTENSION: &str = "jvmcache";
/// A store's modification time is that of its last use, to within this.
const USE_PRECISION: Duration = Duration::from_secs(3600);

/// A folder that holds machine code, and so is used only if nobody else but root can write to it.
#[derive(Clone)]
pub struct Folder(PathBuf);

/// One file of a [`Folder`].
pub struct Listing {
    pub path: PathBuf,
    pub size: u64,
    pub used: SystemTime,
}

fn is_own(metadata: &Metadata) -> bool {
    metadata.uid() == jvm_sys::user::id()
}

/// Root may have filled a folder for others to read, as it does in a container's image.
fn is_private(metadata: &Metadata) -> bool {
    (is_own(metadata) || metadata.uid() == 0) && metadata.mode() & 0o022 == 0
}

pub(crate) fn private_file() -> OpenOptions {
    let mut options = files::wary_options();
    options.mode(0o600);
    options
}

/// The file, unless it is missing, or others can write it.
pub(crate) fn open_private(path: &Path, to_write: bool) -> Option<(File, Metadata)> {
    let file = private_file().read(true).write(to_write).open(path).ok()?;
    let metadata = file.metadata().ok().filter(|metadata| metadata.is_file() && is_private(metadata))?;
    Some((file, metadata))
}

impl Folder {
    /// The size beyond which the stores that have gone unused longest are removed.
    pub const LIMIT: u64 = 2 << 30;
    /// How long a run waits for another to finish writing.
    pub const PATIENCE: Duration = Duration::from_millis(250);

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
                match parent {
                    Some(parent) if is_own(&parent) || files::is_sticky(&parent) => return Ok(Folder(path)),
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

    pub(crate) fn file(&self, name: u64) -> PathBuf {
        self.0.join(format!("{name:016x}.{EXTENSION}"))
    }

    pub fn has(&self, name: u64) -> bool {
        self.file(name).exists()
    }

    /// The store of this name, unless it is missing, damaged or not private.
    pub fn store(&self, name: u64) -> Option<Store> {
        self.open_store(name, false)
    }

    pub(crate) fn open_store(&self, name: u64, to_write: bool) -> Option<Store> {
        let (file, metadata) = open_private(&self.file(name), to_write)?;
        let now = SystemTime::now();
        if metadata.modified().is_ok_and(|used| used + USE_PRECISION < now) {
            // On a read-only disk nothing is removed either.
            let _ = file.set_modified(now);
        }
        Store::open(file, metadata.len(), name)
    }

    /// Makes the folder if it is missing. Nothing else does, so one that is removed during a run stays removed.
    pub fn create(&self) -> io::Result<()> {
        if self.0.exists() {
            return Ok(());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        Folder::open(&self.0).map(drop)
    }

    pub(crate) fn temporary_file(&self) -> io::Result<File> {
        tempfile::tempfile_in(&self.0)
    }

    /// Whether a file of `size` bytes can be written here.
    pub fn has_room_for(&self, size: usize) -> bool {
        self.temporary_file().is_ok_and(|file| files::reserve(&file, size))
    }

    /// An empty journal for the store of this name.
    pub fn journal(&self, name: u64) -> Journal {
        Journal::new(self.clone(), name)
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
