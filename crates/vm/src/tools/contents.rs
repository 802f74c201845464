//! Gathers the class files in the files, folders and archives that `--verify` is given.

use std::io;
use std::path::{Path, PathBuf};

use jvm_classfile::{ClassFile, mutf8};
use jvm_loader::{Bytes, Source};

/// How much may be read and inflated in all. Everything stays in memory.
const BUDGET: usize = 1 << 30;
/// An archive may hold archives, as a WAR holds jars, up to this many levels in all.
const MAX_NESTING: usize = 4;
const VERSIONS: &str = "META-INF/versions/";

pub(super) struct Entry {
    /// Such as `app.war!/WEB-INF/classes/p/A.class`.
    pub(super) place: String,
    /// The name that a loader would find it by. A file that cannot be parsed may have none.
    pub(super) name: Option<Vec<u8>>,
    /// The folder or archive that holds it, and where its package tree starts in that.
    pub(super) root: (usize, String),
    pub(super) bytes: Bytes,
}

#[derive(Default)]
pub(super) struct Contents {
    pub(super) classes: Vec<Entry>,
    /// What could not be read, and why.
    pub(super) unreadable: Vec<(String, io::Error)>,
    /// How many classes of multi-release jars are for later JDKs.
    pub(super) skipped: usize,
    /// Where else the classes expect to find others: the jars' `Class-Path`, and a lone class's package tree.
    pub(super) class_path: Vec<PathBuf>,
    release: u16,
    containers: usize,
    used: usize,
}

impl Contents {
    /// `release` is the JDK's, such as 17.
    pub(super) fn gather<'a>(targets: impl Iterator<Item = &'a Path>, release: u16) -> Contents {
        let mut contents = Contents { release, ..Contents::default() };
        for target in targets {
            if let Err(error) = contents.add_target(target) {
                contents.unreadable.push((target.display().to_string(), error));
            }
        }
        contents
    }

    fn add_target(&mut self, path: &Path) -> io::Result<()> {
        if path.is_dir() {
            let (source, container) = (Source::directory(path)?, self.new_container());
            for file in source.resources()? {
                let inner = path.join(&file);
                let added = match () {
                    () if is_archive(&file) => self.add_target(&inner),
                    () => self.add_file(&source, container, &file, &inner.display().to_string(), 0),
                };
                self.note(inner.display().to_string(), added)?;
            }
            Ok(())
        } else if path.extension().is_some_and(|extension| extension == "class") {
            self.add_lone_class(path)
        } else {
            let source = Source::jar(path)?;
            if let Some(manifest) = source.manifest()? {
                self.class_path.extend(manifest.paths("Class-Path", &path.canonicalize()?));
            }
            self.add_archive(&source, 1)
        }
    }

    fn add_lone_class(&mut self, path: &Path) -> io::Result<()> {
        let bytes = jvm_loader::read_class_file(path)?;
        self.spend(&bytes)?;
        let name = declared_name(&bytes);
        let folder = std::path::absolute(path)?.with_file_name("");
        let package = name.as_deref().and_then(|name| Path::new(name).parent()).unwrap_or("".as_ref());
        if folder.ends_with(package) || package.as_os_str().is_empty() {
            self.class_path.extend(folder.ancestors().nth(package.components().count()).map(Path::to_owned));
        }
        let (place, root) = (path.display().to_string(), (self.new_container(), String::new()));
        self.classes.push(Entry { place, name: name.map(|name| mutf8::from_str(&name).into()), root, bytes });
        Ok(())
    }

    fn add_archive(&mut self, source: &Source, depth: usize) -> io::Result<()> {
        let container = self.new_container();
        for file in source.resources()? {
            let place = format!("{}!/{file}", source.location());
            let added = self.add_file(source, container, &file, &place, depth);
            self.note(place, added)?;
        }
        Ok(())
    }

    fn add_file(&mut self, source: &Source, container: usize, file: &str, place: &str, depth: usize) -> io::Result<()> {
        let stem = file.strip_suffix(".class").filter(|stem| stem.rsplit('/').next() != Some("module-info"));
        if stem.is_none() && !is_archive(file) {
            return Ok(());
        }
        let version = file.strip_prefix(VERSIONS).and_then(|rest| rest.split('/').next()?.parse::<u16>().ok());
        if version > Some(self.release) {
            self.skipped += 1;
            return Ok(());
        }
        let bytes = source.find_resource(file)?.ok_or(io::ErrorKind::NotFound)?;
        self.spend(&bytes)?;
        let Some(stem) = stem else {
            if depth == MAX_NESTING {
                return Err(io::Error::other(format!("archives are nested more than {MAX_NESTING} deep")));
            }
            return self.add_archive(&Source::jar_in_memory(place, bytes)?, depth + 1);
        };
        // A class in the wrong place is defined under the name that its place implies, and fails as it would in use.
        let prefix = declared_name(&bytes).and_then(|name| stem.strip_suffix(&name));
        let prefix = prefix.filter(|prefix| prefix.is_empty() || prefix.ends_with('/')).unwrap_or_default();
        let name = Some(mutf8::from_str(&stem[prefix.len()..]).into());
        self.classes.push(Entry { place: place.into(), name, root: (container, prefix.into()), bytes });
        Ok(())
    }

    /// Records a failure and goes on, unless the budget is spent.
    fn note(&mut self, place: String, outcome: io::Result<()>) -> io::Result<()> {
        match outcome {
            Err(error) if self.used <= BUDGET => self.unreadable.push((place, error)),
            other => return other,
        }
        Ok(())
    }

    fn spend(&mut self, bytes: &Bytes) -> io::Result<()> {
        /// Stands for an entry's bookkeeping, so that empty ones count too.
        const OVERHEAD: usize = 1 << 10;
        self.used += bytes.len() + OVERHEAD;
        if self.used > BUDGET {
            return Err(io::Error::other("more than 1 GiB of classes and archives; verify fewer at a time"));
        }
        Ok(())
    }

    fn new_container(&mut self) -> usize {
        self.containers += 1;
        self.containers
    }
}

fn is_archive(file: &str) -> bool {
    let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["jar", "war", "ear"].iter().any(|known| known.eq_ignore_ascii_case(extension))
}

/// The name in a class file, even in one that is damaged further on.
fn declared_name(bytes: &[u8]) -> Option<String> {
    let text = |name: &[u8]| mutf8::to_string_lossy(name).into_owned();
    match ClassFile::parse(bytes) {
        Ok(file) => Some(text(file.name())),
        Err(_) => jvm_classfile::format::check(bytes, None).err()?.class_name().map(text),
    }
}
