//! Which store is a program's.
//!
//! A store is named after the main class and the class path of the run that made it. Build tools never repeat a class
//! path, so a run that finds no store of its own name takes that of a run which was much like it. A *roster* says what
//! those were like. Programs that share a store by chance only crowd each other.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering};

use jvm_archive::wire::{Decoder, Encoder};
use jvm_cache::{Store, Writer, hash, mix};

use super::{Location, starts_with_any};
use crate::class_path;
use crate::command::{Action, Command, Target};
use crate::options::Options;
use crate::platform::path;

/// The options that change what is compiled, or when.
const COMPILER_OPTIONS: [&str; 5] = ["-Xint", "-Xcomp", "-Xmixed", "-Xbatch", "-XX:Compile"];
/// The most programs that the roster keeps of one family.
const MAX_MEMBERS: usize = 64;

/// An entry of a class path: a hash of its name without digits, and its size. A folder has that of its main class.
type Likeness = (u32, u32);
/// The name of a store, and what its class path was like.
type Member = (u64, Vec<Likeness>);

pub(super) struct Program {
    pub(super) name: u64,
    /// Stands for the main class and the compiler's options. All that are run with `-jar` are of one family.
    family: u64,
    likeness: Vec<Likeness>,
    is_new: AtomicBool,
}

/// Empty for `-jar`. A program that embeds the VM stands for itself.
fn main_class(command: &Command, options: &Options) -> Vec<u8> {
    let described = options.runtime.properties.iter().rfind(|(key, _)| key == "sun.java.command");
    let is_jar = |text: &String| command.class_path.as_ref().is_some_and(|jar| text.as_bytes().starts_with(jar));
    match (&command.action, described) {
        (Action::Run(Target::Jar, _), _) => Vec::new(),
        (Action::Run(_, name), _) => name.clone(),
        (_, Some((_, text))) if is_jar(text) => Vec::new(),
        (_, Some((_, text))) => text.split(' ').next().unwrap_or_default().into(),
        (_, None) => std::env::current_exe().unwrap_or_default().file_name().unwrap_or_default().as_bytes().into(),
    }
}

fn likeness(class_path: &[u8], main_class: &[u8]) -> Vec<Likeness> {
    let main_file: Vec<u8> = main_class.iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect();
    let of = |entry: &[u8]| {
        let mut name = path(entry).file_name().unwrap_or_default().as_bytes().to_vec();
        name.retain(|byte| !byte.is_ascii_digit());
        let file = path(entry).metadata().ok().filter(|metadata| metadata.is_file());
        let file = file.or_else(|| path(&[entry, b"/", &main_file, b".class"].concat()).metadata().ok());
        (hash(0, &name) as u32, file.map_or(0, |file| file.len() as u32))
    };
    class_path::entries(class_path).map(of).collect()
}

/// The share of two class paths that they have in common, in percent. Two entries are alike if name or size is.
fn resemblance(own: &[Likeness], other: &[Likeness]) -> usize {
    let (mut names, mut sizes): (Vec<_>, Vec<_>) = other.iter().copied().unzip();
    names.sort_unstable();
    sizes.sort_unstable();
    let is_there = |(name, size): &&Likeness| names.binary_search(name).is_ok() || sizes.binary_search(size).is_ok();
    100 * own.iter().filter(is_there).count() / own.len().max(other.len()).max(1)
}

fn roster_name(location: &Location) -> u64 {
    mix([location.library])
}

/// The latest is at the end.
fn members(roster: Option<&Store>, family: u64) -> Vec<Member> {
    roster.and_then(|roster| Decoder::new(&roster.get(family)?).get()).unwrap_or_default()
}

impl Program {
    pub(super) fn find(location: &Location, command: &Command, options: &Options) -> Program {
        let (main, class_path) = (main_class(command, options), command.class_path.as_deref().unwrap_or_default());
        let arguments = options.runtime.arguments.iter().filter(|it| starts_with_any(it, &COMPILER_OPTIONS));
        let family = arguments.map(String::as_bytes).fold(hash(location.library, &main), hash);
        let own = hash(family, class_path);
        if location.folder.has(own) {
            return Program { name: own, family, likeness: Vec::new(), is_new: false.into() };
        }
        let likeness = likeness(class_path, &main);
        let members = members(location.folder.store(roster_name(location)).as_ref(), family);
        let rated = members.into_iter().map(|(name, other)| (name, resemblance(&likeness, &other)));
        let similar = rated.filter(|&(name, percent)| percent >= 50 && location.folder.has(name));
        let closest = similar.max_by_key(|&(_, percent)| percent).map(|(name, _)| name);
        Program { name: closest.unwrap_or(own), family, likeness, is_new: closest.is_none().into() }
    }

    /// Puts a program whose store has just been made on the roster.
    pub(super) fn enrol(&self, location: &Location, writer: &Writer) -> io::Result<()> {
        if !self.is_new.swap(false, Ordering::Relaxed) {
            return Ok(());
        }
        let folder = &location.folder;
        let mut members = members(folder.store(roster_name(location)).as_ref(), self.family);
        members.retain(|&(name, _)| name != self.name && folder.has(name));
        members.drain(..members.len().saturating_sub(MAX_MEMBERS - 1));
        members.push((self.name, self.likeness.clone()));
        let mut journal = folder.journal(roster_name(location));
        journal.put(self.family, &Encoder::bytes_of(&members).unwrap_or_default());
        writer.merge(&journal, None, jvm_cache::Ageing::None)
    }
}
