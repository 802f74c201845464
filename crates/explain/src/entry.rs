//! The entries of a class path, as the JDK's loaders understand them. No file stays open, as the program may need its
//! descriptors.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use jvm_loader::{MAX_ENTRY_SIZE, Manifest};
use rustc_hash::FxHashSet;
use zip::ZipArchive;

use crate::words;

const VERSIONS: &str = "META-INF/versions/";
/// How many files of a folder are looked at. `.` may be a whole home directory.
const MOST_FILES: usize = 200_000;
/// How many entries manifests may add to a class path.
const MOST_ENTRIES: usize = 10_000;

pub(crate) struct Entry {
    /// As it was given.
    pub(crate) path: PathBuf,
    pub(crate) role: Role,
    pub(crate) content: Content,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Role {
    /// It has this number on the class path.
    Listed(usize),
    /// The manifest of this jar names it.
    Manifest(String),
    /// It is one of a loader's URLs, is inside an archive, or is on no path.
    Other,
    /// The loader has defined a class from it, and does not show where else it looks.
    Seen,
}

pub(crate) enum Content {
    Absent,
    /// With the reason.
    Unusable(String),
    Folder,
    Jar(Jar),
}

pub(crate) struct Jar {
    store: Store,
    /// From a file's name, without the prefix of a multi-release version, to its index.
    files: BTreeMap<String, usize>,
    manifest: Option<Manifest>,
}

#[derive(Clone)]
enum Store {
    File(PathBuf),
    Memory(Bytes),
}

trait Seekable: Read + Seek {}
impl<T: Read + Seek> Seekable for T {}
type Archive = ZipArchive<Box<dyn Seekable>>;

/// A path and its role, before it is opened.
pub(crate) struct Location {
    pub(crate) path: PathBuf,
    pub(crate) role: Role,
    /// Whether it comes from a URL, which is a folder only if it ends with a slash.
    pub(crate) is_url: bool,
}

pub(crate) fn is_class_file(file: &str) -> bool {
    file.ends_with(".class")
        && !file.starts_with("META-INF/")
        && !file.ends_with("module-info.class")
        && !file.ends_with("package-info.class")
}

/// Opens each location, and after a jar whatever its `Class-Path` names.
pub(crate) fn open_all(locations: Vec<Location>, release: u16) -> Vec<Entry> {
    let (mut pending, mut seen, mut entries) = (locations, FxHashSet::default(), Vec::new());
    pending.reverse();
    while let Some(Location { path, role, is_url }) = pending.pop() {
        if !seen.insert(canonical(&path)) {
            continue;
        }
        let mut entry = Entry::open(path, role, release);
        if is_url && matches!(entry.content, Content::Folder) && !entry.path.to_string_lossy().ends_with('/') {
            entry.content = Content::Unusable("is a folder, but without a final / it is taken for a jar".into());
        }
        if entries.len() + pending.len() < MOST_ENTRIES {
            pending.extend(entry.manifest_class_path().into_iter().rev());
        }
        entries.push(entry);
    }
    entries
}

pub(crate) fn listed(paths: &[PathBuf]) -> Vec<Location> {
    let location = |(number, path): (usize, &PathBuf)| {
        let path = if path.as_os_str().is_empty() { ".".into() } else { path.clone() };
        Location { path, role: Role::Listed(number), is_url: false }
    };
    (1..).zip(paths).map(location).collect()
}

impl Entry {
    pub(crate) fn open(path: PathBuf, role: Role, release: u16) -> Entry {
        let content = match fs::metadata(&path) {
            Ok(metadata) if metadata.is_dir() => Content::Folder,
            Ok(metadata) if metadata.is_file() => Content::of(Jar::open(Store::File(path.clone()), release)),
            Ok(_) => Content::Unusable("is neither a file nor a folder".into()),
            Err(_) if path.is_symlink() => Content::Unusable("is a link to nothing".into()),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                Content::Absent
            }
            Err(error) => Content::of(Err(error)),
        };
        Entry { path, role, content }
    }

    pub(crate) fn shown(&self) -> String {
        show(&self.path)
    }

    /// Such as `text.jar (class path entry 2, version 1.3)`.
    pub(crate) fn describe(&self) -> String {
        let version = ["implementation-version", "bundle-version"].into_iter().find_map(|key| self.attribute(key));
        let details: Vec<_> =
            self.role.describe().into_iter().chain(version.map(|it| format!("version {it}"))).collect();
        if details.is_empty() { self.shown() } else { format!("{} ({})", self.shown(), details.join(", ")) }
    }

    /// Why the entry is of no use, if it is not.
    pub(crate) fn fault(&self) -> Option<&str> {
        match &self.content {
            Content::Absent => Some("does not exist"),
            Content::Unusable(reason) => Some(reason),
            Content::Folder | Content::Jar(_) => None,
        }
    }

    pub(crate) fn attribute(&self, key: &str) -> Option<&str> {
        if let Content::Jar(jar) = &self.content { jar.manifest.as_ref()?.attribute(key) } else { None }
    }

    /// The folder against which the manifest's paths are resolved.
    pub(crate) fn base(&self) -> PathBuf {
        let path = if matches!(self.role, Role::Listed(_)) { canonical(&self.path) } else { self.path.clone() };
        path.parent().map(Path::to_owned).unwrap_or_default()
    }

    fn manifest_class_path(&self) -> Vec<Location> {
        let location = |url: &str| {
            let path = if url.contains(':') { url_path(url)? } else { self.base().join(decode(url)) };
            Some(Location { path, role: Role::Manifest(self.shown()), is_url: true })
        };
        self.attribute("class-path").unwrap_or_default().split_whitespace().filter_map(location).collect()
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        match &self.content {
            Content::Folder => is_relative(file) && self.path.join(file).is_file(),
            Content::Jar(jar) => jar.files.contains_key(file),
            Content::Absent | Content::Unusable(_) => false,
        }
    }

    pub(crate) fn read(&self, file: &str) -> Option<Bytes> {
        match &self.content {
            _ if !self.has(file) => None,
            Content::Jar(jar) => extract(&mut jar.store.open().ok()?, jar.files[file]).ok(),
            _ => read_limited(File::open(self.path.join(file)).ok()?, 0).ok(),
        }
    }

    /// The relative names of the files, in order.
    pub(crate) fn files(&self) -> Vec<String> {
        match &self.content {
            Content::Jar(jar) => jar.files.keys().cloned().collect(),
            Content::Folder => walk(&self.path),
            Content::Absent | Content::Unusable(_) => Vec::new(),
        }
    }

    /// The files that `wanted` accepts, each with its name.
    pub(crate) fn read_all(&self, wanted: impl Fn(&str) -> bool) -> Vec<(String, io::Result<Bytes>)> {
        let names = self.files().into_iter().filter(|name| wanted(name));
        let Content::Jar(jar) = &self.content else {
            let read = |name: &str| read_limited(File::open(self.path.join(name))?, 0);
            return names.map(|name| (read(&name), name)).map(|(bytes, name)| (name, bytes)).collect();
        };
        let mut archive = jar.store.open();
        let mut read = |name: &str| extract(archive.as_mut().map_err(|error| error.kind())?, jar.files[name]);
        names.map(|name| (read(&name), name)).map(|(bytes, name)| (name, bytes)).collect()
    }

    /// The folder `prefix` of this entry, as an entry.
    pub(crate) fn subfolder(&self, prefix: &str) -> Entry {
        let Content::Jar(jar) = &self.content else { return Entry::open(self.path.join(prefix), Role::Other, 0) };
        let files = jar.files.iter().filter_map(|(name, &index)| Some((name.strip_prefix(prefix)?.to_owned(), index)));
        let content = Content::Jar(Jar { store: jar.store.clone(), files: files.collect(), manifest: None });
        Entry { path: self.inner_path(prefix.trim_end_matches('/')), role: Role::Other, content }
    }

    /// The jars that lie directly in the folder `prefix` of this entry.
    pub(crate) fn nested_jars(&self, prefix: &str, release: u16) -> Vec<Entry> {
        let is_wanted =
            |name: &str| name.strip_prefix(prefix).is_some_and(|name| name.ends_with(".jar") && !name.contains('/'));
        let open = |(name, bytes): (String, io::Result<Bytes>)| {
            let content = Content::of(bytes.and_then(|bytes| Jar::open(Store::Memory(bytes), release)));
            Entry { path: self.inner_path(&name), role: Role::Other, content }
        };
        self.read_all(is_wanted).into_iter().map(open).collect()
    }

    fn inner_path(&self, name: &str) -> PathBuf {
        format!("{}{}/{name}", self.shown(), if matches!(self.content, Content::Folder) { "" } else { "!" }).into()
    }
}

impl Role {
    pub(crate) fn describe(&self) -> Option<String> {
        match self {
            Role::Listed(number) => Some(format!("class path entry {number}")),
            Role::Manifest(jar) => Some(format!("Class-Path of {jar}")),
            Role::Other | Role::Seen => None,
        }
    }
}

impl Content {
    fn of(jar: io::Result<Jar>) -> Content {
        jar.map_or_else(|error| Content::Unusable(format!("cannot be read as a jar: {error}")), Content::Jar)
    }
}

impl Jar {
    fn open(store: Store, release: u16) -> io::Result<Jar> {
        let mut archive = store.open()?;
        let names = archive.file_names().enumerate().filter_map(|(index, name)| Some((name.ok()?.into_owned(), index)));
        let mut files: BTreeMap<String, usize> = names.filter(|(name, _)| !name.ends_with('/')).collect();
        let manifest = files.get("META-INF/MANIFEST.MF").and_then(|&index| extract(&mut archive, index).ok());
        let manifest = manifest.map(|bytes| Manifest::parse(&bytes));
        if manifest
            .as_ref()
            .and_then(|it| it.attribute("multi-release"))
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
        {
            let versioned = files.iter().filter_map(|(name, &index)| {
                let (version, name) = name.strip_prefix(VERSIONS)?.split_once('/')?;
                Some((version.parse().ok().filter(|version| (9..=release).contains(version))?, name.to_owned(), index))
            });
            let mut versioned: Vec<(u16, String, usize)> = versioned.collect();
            versioned.sort();
            files.extend(versioned.into_iter().map(|(_, name, index)| (name, index)));
        }
        Ok(Jar { store, files, manifest })
    }
}

impl Store {
    fn open(&self) -> io::Result<Archive> {
        let reader: Box<dyn Seekable> = match self {
            Store::File(path) => Box::new(BufReader::with_capacity(4 << 10, File::open(path)?)),
            Store::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
        };
        Ok(ZipArchive::new(reader)?)
    }
}

fn extract(archive: &mut Archive, index: usize) -> io::Result<Bytes> {
    let file = archive.by_index(index)?;
    let size = file.size();
    read_limited(file, size)
}

fn read_limited(reader: impl Read, expected: u64) -> io::Result<Bytes> {
    let mut bytes = Vec::with_capacity(expected.min(1 << 20) as usize);
    if expected > MAX_ENTRY_SIZE || reader.take(MAX_ENTRY_SIZE + 1).read_to_end(&mut bytes)? as u64 > MAX_ENTRY_SIZE {
        return Err(io::Error::other("it is larger than the limit of 64 MiB"));
    }
    Ok(bytes.into())
}

/// Breadth first, so that the limit cuts off the deepest files. Each folder is entered once, whatever links lead to it.
fn walk(root: &Path) -> Vec<String> {
    let (mut folders, mut files, mut seen) = (vec![String::new()], Vec::new(), FxHashSet::default());
    let mut next = 0;
    while let Some(prefix) = folders.get(next).cloned().filter(|_| files.len() + folders.len() < MOST_FILES) {
        next += 1;
        let folder = root.join(&prefix);
        for child in fs::read_dir(&folder).into_iter().filter(|_| seen.insert(canonical(&folder))).flatten().flatten() {
            let name = format!("{prefix}{}", child.file_name().to_string_lossy());
            let kind = child.file_type().ok().filter(|kind| !kind.is_symlink());
            match kind.or_else(|| Some(fs::metadata(child.path()).ok()?.file_type())) {
                // No package has a dot in a part of its name.
                Some(kind) if kind.is_dir() && !name.contains('.') => folders.push(name + "/"),
                Some(kind) if kind.is_file() => files.push(name),
                _ => {}
            }
        }
    }
    files.sort();
    files
}

fn is_relative(file: &str) -> bool {
    !file.split('/').any(|part| matches!(part, "" | "." | ".."))
}

pub(crate) fn class_file(name: &[u8]) -> String {
    words::text(name) + ".class"
}

pub(crate) fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Relative to the current folder, if it is inside.
pub(crate) fn show(path: &Path) -> String {
    let here = std::env::current_dir().ok().filter(|here| here.parent().is_some());
    let path = here.and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path).components().as_path();
    if path.as_os_str().is_empty() { ".".into() } else { path.to_string_lossy().into_owned() }
}

pub(crate) fn decode(url: &str) -> PathBuf {
    OsString::from_vec(percent_encoding::percent_decode_str(url).collect()).into()
}

/// The local file that a URL names.
pub(crate) fn url_path(url: &str) -> Option<PathBuf> {
    let url = url.strip_prefix("jar:").and_then(|jar| jar.strip_suffix("!/")).unwrap_or(url);
    let path = url.strip_prefix("file:")?;
    Some(decode(path.strip_prefix("//").filter(|rest| rest.starts_with('/')).unwrap_or(path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_local_urls_are_paths() {
        assert_eq!(url_path("file:/my%20libs/a.jar"), Some("/my libs/a.jar".into()));
        assert_eq!(url_path("jar:file:///a.jar!/"), Some("/a.jar".into()));
        assert_eq!((url_path("https://example.com/a.jar"), url_path("jar:file:/a.war!/b.jar")), (None, None));
    }
}
