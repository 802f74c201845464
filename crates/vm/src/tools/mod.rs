//! The commands that read classes without starting a VM.

mod contents;
mod disassemble;
mod linker;
mod progress;
mod verify;

use std::collections::HashSet;
use std::path::PathBuf;

use jvm_loader::{Config, Source};

use crate::command::Command;
use crate::failure::Failure;
use crate::jdk::Jdk;
use crate::options::Options;
use crate::platform::path;
use crate::{assemble, class_path};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    /// `--disassemble`
    Disassemble,
    /// `--verify`
    Verify,
}

/// Runs `tool` on the command's arguments, and returns the exit status.
pub(crate) fn run(tool: Tool, command: &Command, mut options: Options, jdk: &Jdk) -> Result<i32, Failure> {
    /// Loading recurses once for each level of a hierarchy, up to the loader's limit.
    const STACK_SIZE: usize = 64 << 20;

    let boot_sources = assemble::boot_sources(&mut options, jdk)?;
    let config =
        Config { max_version: jdk.release.class_version(), ..assemble::registry(options.classes, boot_sources) };
    let entries = command.class_path.iter().flat_map(|class_path| class_path::entries(class_path));
    let class_path = entries.map(|entry| path(if entry.is_empty() { b"." } else { entry }).to_owned()).collect();
    let work = || match tool {
        Tool::Disassemble => disassemble::run(&command.arguments, config, class_path),
        Tool::Verify => verify::run(&command.arguments, config, class_path, jdk),
    };
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        let worker = worker.map_err(|error| Failure::Launcher(format!("Error: Could not create a thread: {error}")))?;
        let succeeded = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(i32::from(!succeeded))
    })
}

/// Opens a class path, with each jar followed by its manifest's `Class-Path`. Unreadable entries are skipped.
fn open_class_path(mut pending: Vec<PathBuf>) -> Vec<Source> {
    let (mut sources, mut seen) = (Vec::new(), HashSet::new());
    pending.reverse();
    while let Some(entry) = pending.pop() {
        let Ok(real) = entry.canonicalize() else { continue };
        if let Some(source) = seen.insert(real.clone()).then(|| Source::open(&entry).ok()).flatten() {
            if let Ok(Some(manifest)) = source.manifest() {
                pending.extend(manifest.paths("Class-Path", &real).into_iter().rev());
            }
            sources.push(source);
        }
    }
    sources
}

/// Escapes control characters, so that the names in a class file or a jar cannot drive the terminal.
fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => safe.push('\n'),
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}
