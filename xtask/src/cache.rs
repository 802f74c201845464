//! Folders under `target/java-cache`, each named by a hash of all that went into it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::project;

/// The subcommand through which scripted cases reach [`memoise_tool`].
pub(crate) const MEMOISE_COMMAND: &str = "memoise-tool";

/// The files below a folder, by relative path.
pub(crate) type Tree = BTreeMap<PathBuf, Vec<u8>>;

/// A folder that either is complete or does not exist, even while several runners share the cache.
pub(crate) struct Entry(PathBuf);

impl Entry {
    pub(crate) fn new(kind: &str, label: &str, inputs: impl Hash) -> Result<Entry> {
        let mut hasher = DefaultHasher::new();
        inputs.hash(&mut hasher);
        let name = format!("{}-{:016x}", label.replace('/', "-"), hasher.finish());
        Ok(Entry(project::target_dir()?.join("java-cache").join(kind).join(name)))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn exists(&self) -> bool {
        self.0.is_dir()
    }

    /// An empty folder to fill and then [publish](Entry::publish).
    pub(crate) fn draft(&self) -> Result<TempDir> {
        let parent = self.0.parent().expect("an entry is inside the cache");
        fs::create_dir_all(parent)?;
        Ok(TempDir::new_in(parent)?)
    }

    pub(crate) fn publish(&self, draft: TempDir) -> Result<()> {
        match fs::rename(draft.path(), &self.0) {
            Err(error) if !self.exists() => Err(error).with_context(|| format!("cannot write {}", self.0.display())),
            _ => Ok(()), // If another runner came first, its entry is as good as ours.
        }
    }

    pub(crate) fn store(&self, tree: &Tree) -> Result<()> {
        let draft = self.draft()?;
        write_tree(draft.path(), tree)?;
        self.publish(draft)
    }
}

pub(crate) fn memoise_tool(command: &[OsString]) -> Result<bool> {
    memoise(command, |tool, args| Ok(Command::new(tool).args(args).status()?.success()))
}

/// Runs a tool that only reads and writes below the current folder, or replays what it wrote for the same input.
///
/// A scripted case calls `javac` and `jar` once for the reference and once in each mode; only the first call costs.
pub(crate) fn memoise(command: &[OsString], run: impl FnOnce(&OsStr, &[OsString]) -> Result<bool>) -> Result<bool> {
    let (tool, args) = command.split_first().context("no tool named")?;
    let here = Path::new(".");
    let before = read_tree(here)?;
    let entry = Entry::new("tools", "output", (command, fs::metadata(tool)?.modified()?, &before))?;
    if entry.exists() {
        write_tree(here, &read_tree(entry.path())?)?;
        return Ok(true);
    }
    let succeeded = run(tool, args)?;
    if succeeded {
        let mut written = read_tree(here)?;
        written.retain(|path, bytes| before.get(path) != Some(bytes));
        entry.store(&written)?;
    }
    Ok(succeeded)
}

pub(crate) fn read_tree(folder: &Path) -> Result<Tree> {
    let mut tree = Tree::new();
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_file() {
            tree.insert(entry.path().strip_prefix(folder)?.to_owned(), fs::read(entry.path())?);
        }
    }
    Ok(tree)
}

pub(crate) fn write_tree(folder: &Path, tree: &Tree) -> Result<()> {
    for (path, bytes) in tree {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().expect("a file is inside a folder"))?;
        fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
