//! Places that class files come from: a run-time image, a directory or a jar.

mod image;
mod jar;
mod manifest;
mod shared_strings;

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

pub use image::Image;
use jar::Jar;
pub use manifest::Manifest;

use crate::names;

/// The most bytes that one compressed entry may inflate to, or one loose file may hold.
pub const MAX_ENTRY_SIZE: u64 = 64 << 20;

/// A place to look for class files and other resources.
///
/// ```no_run
/// let jar = jvm_loader::Source::open("app.jar")?;
/// if let Some(bytes) = jar.find_class(b"shop/Main")? {
///     println!("{} bytes", bytes.len());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Source {
    location: Arc<str>,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    Image(Image),
    Directory(PathBuf),
    Jar(Jar),
}

impl Source {
    /// Maps a run-time image, such as a JDK's `lib/modules`. The file must not change while it is open.
    ///
    /// # Errors
    /// If the file cannot be mapped, or is no image.
    pub fn image(path: impl AsRef<Path>) -> io::Result<Source> {
        let path = path.as_ref();
        Ok(Source::new(path, Kind::Image(Image::open(path)?)))
    }

    /// Reads a run-time image that is in memory. `location` only names it.
    ///
    /// # Errors
    /// If the bytes are no image.
    pub fn image_in_memory(location: &str, bytes: Bytes) -> io::Result<Source> {
        Ok(Source { location: location.into(), kind: Kind::Image(Image::from_bytes(bytes)?) })
    }

    /// Uses a directory whose subdirectories are packages.
    ///
    /// # Errors
    /// If there is no directory at the path.
    pub fn directory(path: impl AsRef<Path>) -> io::Result<Source> {
        let path = path.as_ref();
        if !fs::metadata(path)?.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(Source::new(path, Kind::Directory(path.to_owned())))
    }

    /// Opens a jar or zip file, which may be in zip64 format or follow a prefix such as a shell script.
    ///
    /// # Errors
    /// If the file cannot be read, or is no zip file.
    pub fn jar(path: impl AsRef<Path>) -> io::Result<Source> {
        let path = path.as_ref();
        Ok(Source::new(path, Kind::Jar(Jar::new(BufReader::new(open_file(path)?))?)))
    }

    /// Opens a jar that is in memory, such as one from inside another. `location` only names it.
    ///
    /// # Errors
    /// If the bytes are no zip file.
    pub fn jar_in_memory(location: &str, bytes: Bytes) -> io::Result<Source> {
        Ok(Source { location: location.into(), kind: Kind::Jar(Jar::new(io::Cursor::new(bytes))?) })
    }

    /// Opens a class-path entry: a directory if `path` is one, and otherwise a jar.
    ///
    /// # Errors
    /// If the path cannot be read, or is neither a directory nor a zip file.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Source> {
        if path.as_ref().is_dir() { Source::directory(path) } else { Source::jar(path) }
    }

    fn new(path: &Path, kind: Kind) -> Source {
        Source { location: path.to_string_lossy().into(), kind }
    }

    /// The path that this source was opened with.
    pub fn location(&self) -> &str {
        &self.location
    }

    pub(crate) fn shared_location(&self) -> Arc<str> {
        self.location.clone()
    }

    /// The image reader, if this source is an image.
    pub fn as_image(&self) -> Option<&Image> {
        match &self.kind {
            Kind::Image(image) => Some(image),
            _ => None,
        }
    }

    /// Reads the class file for a name in internal form. An image is searched in whichever module has the package.
    ///
    /// # Errors
    /// If the entry is there, but is damaged, too large or unreadable.
    pub fn find_class(&self, name: &[u8]) -> io::Result<Option<Bytes>> {
        if let Kind::Image(image) = &self.kind {
            return match image.module_of_package(names::package(name))? {
                Some(module) => image.find_class(module, name),
                None => Ok(None),
            };
        }
        self.find_resource(&(names::text(name) + ".class"))
    }

    /// Reads the file at a relative, `/`-separated path. In an image, the path starts with the module's name.
    ///
    /// # Errors
    /// If the entry is there, but is damaged, too large or unreadable.
    pub fn find_resource(&self, path: &str) -> io::Result<Option<Bytes>> {
        match &self.kind {
            Kind::Image(image) => image.find(&[b"/", path.as_bytes()]),
            Kind::Jar(jar) => jar.find(path),
            Kind::Directory(root) => read_file(root, path),
        }
    }

    /// The sorted paths of all files, as [`find_resource`](Self::find_resource) takes them.
    ///
    /// # Errors
    /// If the source cannot be listed.
    pub fn resources(&self) -> io::Result<Vec<String>> {
        let mut paths: Vec<String> = match &self.kind {
            Kind::Image(image) => {
                image.names().map(|name| Ok(name?.trim_start_matches('/').into())).collect::<io::Result<_>>()?
            }
            Kind::Jar(jar) => jar.files()?,
            Kind::Directory(root) => list_files(root)?,
        };
        paths.sort_unstable();
        Ok(paths)
    }

    /// The manifest, if this source is a jar that has one.
    ///
    /// # Errors
    /// If the entry is there, but is damaged, too large or unreadable.
    pub fn manifest(&self) -> io::Result<Option<Manifest>> {
        let Kind::Jar(jar) = &self.kind else { return Ok(None) };
        Ok(jar.find("META-INF/MANIFEST.MF")?.map(|bytes| Manifest::parse(&bytes)))
    }
}

/// Reads a loose class file, of at most [`MAX_ENTRY_SIZE`] bytes.
///
/// # Errors
/// If the file cannot be read, or is larger.
pub fn read_class_file(path: impl AsRef<Path>) -> io::Result<Bytes> {
    let file = open_file(path.as_ref())?;
    let size = file.metadata()?.len();
    read_exactly(file, size)
}

/// Refuses a pipe, which opening would wait for.
fn open_file(path: &Path) -> io::Result<File> {
    if fs::metadata(path)?.is_file() { File::open(path) } else { Err(damaged("not a regular file")) }
}

/// Links to files count. Links to directories are not followed, as they can form cycles.
fn list_files(root: &Path) -> io::Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root) {
        let path = entry?.into_path();
        files.extend(path.strip_prefix(root).ok().filter(|_| path.is_file()).map(|path| path.to_string_lossy().into()));
    }
    Ok(files)
}

fn read_file(root: &Path, relative: &str) -> io::Result<Option<Bytes>> {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    // A name must not lead out of the directory.
    if relative.contains('\0') || relative.split('/').any(|part| matches!(part, "" | "." | "..")) {
        return Ok(None);
    }
    let path = root.join(relative);
    match fs::metadata(&path) {
        Ok(metadata) if metadata.is_file() => read_exactly(File::open(path)?, metadata.len()).map(Some),
        Ok(_) => Ok(None),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Reads an entry that claims to hold `size` bytes. Memory follows what is there, not what is claimed.
fn read_exactly(reader: impl Read, size: u64) -> io::Result<Bytes> {
    if size > MAX_ENTRY_SIZE {
        return Err(damaged("entry is larger than the limit of 64 MiB"));
    }
    let mut bytes = Vec::with_capacity(size.min(1 << 18) as usize);
    reader.take(size + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 != size {
        return Err(damaged("entry does not have its stated size"));
    }
    Ok(bytes.into())
}

fn damaged(what: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}
