//! The entries of a class path, as the JDK's loaders understand them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use jvm_loader::MAX_ENTRY_SIZE;
use rustc_hash::FxHashSet;

use crate::jar::{self, Jar, Store};
use crate::parallel::in_parallel;
use crate::words;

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
    /// It is on the module path.
    Module,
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
pub(crate) fn open_all(mut locations: Vec<Location>, release: u16) -> Vec<Entry> {
    let open = |location: &Location| Entry::open(location.path.clone(), location.role.clone(), release);
    let mut listed = FxHashSet::default();
    locations.retain(|location| listed.insert(canonical(&location.path)));
    let opened = in_parallel(&locations, open).into_iter().map(Some);
    let mut pending: Vec<_> = locations.into_iter().zip(opened).rev().collect();
    let (mut seen, mut entries) = (FxHashSet::default(), Vec::new());
    while let Some((location @ Location { is_url, .. }, opened)) = pending.pop() {
        if !seen.insert(canonical(&location.path)) {
            continue;
        }
        let mut entry = opened.unwrap_or_else(|| open(&location));
        if is_url && matches!(entry.content, Content::Folder) && !entry.path.to_string_lossy().ends_with('/') {
            entry.content = Content::Unusable("is a folder, but without a final / it is taken for a jar".into());
        }
        if entries.len() + pending.len() < MOST_ENTRIES && entry.role != Role::Module {
            pending.extend(entry.manifest_class_path().into_iter().rev().map(|location| (location, None)));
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
        self.try_read(file).ok()
    }

    pub(crate) fn try_read(&self, file: &str) -> io::Result<Bytes> {
        match &self.content {
            Content::Jar(jar) if let Some(item) = jar.files.get(file) => jar.reader()?.read(item),
            Content::Folder if self.has(file) => read_limited(&self.path.join(file)),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// The size and the CRC-32 of a file.
    pub(crate) fn fingerprint(&self, file: &str) -> Option<(u64, u32)> {
        match &self.content {
            Content::Jar(jar) => jar.files.get(file).map(|item| (item.size, item.checksum)),
            _ => self.read(file).map(|bytes| fingerprint(&bytes)),
        }
    }

    /// The names of the files below a folder, which ends with a slash, without that folder.
    pub(crate) fn files_in(&self, folder: &str) -> Vec<String> {
        match &self.content {
            Content::Jar(jar) => {
                let later = jar.files.range(folder.to_owned()..);
                later.map_while(|(name, _)| name.strip_prefix(folder).map(String::from)).collect()
            }
            Content::Folder => walk(&self.path.join(folder)),
            Content::Absent | Content::Unusable(_) => Vec::new(),
        }
    }

    /// The names of the files that end in this way.
    pub(crate) fn files_ending(&self, ending: &str) -> Vec<String> {
        match &self.content {
            Content::Jar(jar) => jar.files.keys().filter(|name| name.ends_with(ending)).cloned().collect(),
            _ => self.files().into_iter().filter(|name| name.ends_with(ending)).collect(),
        }
    }

    /// The last part of the path.
    pub(crate) fn file_name(&self) -> String {
        self.path.file_name().map_or_else(|| self.shown(), |name| name.to_string_lossy().into_owned())
    }

    /// The relative names of the files, in order.
    pub(crate) fn files(&self) -> Vec<String> {
        match &self.content {
            Content::Jar(jar) => jar.files.keys().cloned().collect(),
            Content::Folder => walk(&self.path),
            Content::Absent | Content::Unusable(_) => Vec::new(),
        }
    }

    /// The files that `wanted` accepts, each with its name. They are read one at a time.
    pub(crate) fn read_all(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = (String, io::Result<Bytes>)> {
        let jar = if let Content::Jar(jar) = &self.content { jar.reader().ok().zip(Some(jar)) } else { None };
        self.files().into_iter().filter(move |name| wanted(name)).map(move |name| {
            let bytes =
                jar.as_ref().map_or_else(|| self.try_read(&name), |(reader, jar)| reader.read(&jar.files[&name]));
            (name, bytes)
        })
    }

    /// The folder `prefix` of this entry, as an entry.
    pub(crate) fn subfolder(&self, prefix: &str) -> Entry {
        let Content::Jar(jar) = &self.content else { return Entry::open(self.path.join(prefix), Role::Other, 0) };
        let content = Content::Jar(jar.subfolder(prefix));
        Entry { path: self.inner_path(prefix.trim_end_matches('/')), role: Role::Other, content }
    }

    /// The jars that lie directly in the folder `prefix` of this entry, in the archive's order.
    pub(crate) fn nested_jars(&self, prefix: &str, release: u16) -> Vec<Entry> {
        let names = self.files_in(prefix).into_iter().filter(|name| name.ends_with(".jar") && !name.contains('/'));
        let mut names: Vec<_> = names.map(|name| format!("{prefix}{name}")).collect();
        let Content::Jar(jar) = &self.content else {
            return names.iter().map(|name| Entry::open(self.path.join(name), Role::Other, release)).collect();
        };
        names.sort_by_key(|name| jar.files[name].start);
        let open = |name: &String| {
            let bytes = jar.reader().and_then(|reader| reader.read_nested_jar(&jar.files[name]));
            let content = Content::of(bytes.and_then(|bytes| Jar::open(Store::Memory(bytes), release)));
            Entry { path: self.inner_path(name), role: Role::Other, content }
        };
        names.iter().map(open).collect()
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
            Role::Module => Some("module path".into()),
            Role::Other | Role::Seen => None,
        }
    }
}

impl Content {
    fn of(jar: io::Result<Jar>) -> Content {
        jar.map_or_else(|error| Content::Unusable(format!("cannot be read as a jar: {error}")), Content::Jar)
    }
}

fn read_limited(path: &Path) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    let size = File::open(path)?.take(MAX_ENTRY_SIZE + 1).read_to_end(&mut bytes)?;
    if size as u64 > MAX_ENTRY_SIZE { Err(jar::too_large()) } else { Ok(bytes.into()) }
}

pub(crate) fn fingerprint(bytes: &[u8]) -> (u64, u32) {
    (bytes.len() as u64, crc32fast::hash(bytes))
}

/// The jars that lie in a folder, in order.
pub(crate) fn jars_in(folder: &Path) -> Vec<PathBuf> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path());
    let mut jars: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == "jar")).collect();
    jars.sort();
    jars
}

/// Jars that are on no path, but lie beside one of these entries, or in the usual folders.
pub(crate) fn neighbours(entries: &[&Entry], release: u16) -> impl Iterator<Item = Entry> + use<> {
    /// How many are opened.
    const MOST: usize = 400;
    let beside = |entry: &&Entry| if entry.path.is_dir() { entry.path.clone() } else { entry.base() };
    let mut folders: Vec<PathBuf> = entries.iter().map(beside).chain([".".into()]).collect();
    folders.dedup();
    folders.extend(folders.clone().iter().flat_map(|folder| [folder.join("lib"), folder.join("libs")]));
    let mut seen: FxHashSet<_> = entries.iter().map(|entry| canonical(&entry.path)).collect();
    let mut listed = FxHashSet::default();
    let jars = folders.into_iter().filter(move |folder| listed.insert(canonical(folder))).flat_map(|it| jars_in(&it));
    let jars = jars.map(|jar| canonical(&jar)).filter(move |jar| seen.insert(jar.clone())).take(MOST);
    jars.map(move |jar| Entry::open(jar, Role::Other, release))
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
