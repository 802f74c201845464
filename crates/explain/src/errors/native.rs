//! Native methods without a function, and native libraries that did not load.

use std::path::Path;

use jvm_loader::Class;

use super::{Case, loader_name};
use crate::finding::Finding;
use crate::heap::Keeper;
use crate::record::incident::{Incident, Member};
use crate::record::record;
use crate::record::site::is_jdk;
use crate::scene::Scene;
use crate::settings::settings;
use crate::{entry, words};

/// The libraries that are not the JDK's, each with its loader.
fn libraries(scene: &Scene) -> impl Iterator<Item = &(u64, String)> {
    let home = entry::canonical(&settings().launch.java_home);
    scene.libraries.iter().filter(move |(_, path)| !Path::new(path).starts_with(&home))
}

/// The loader that has a library, if that is why another could not load it.
pub(crate) fn library_owner(scene: &Scene, incident: &Incident) -> Option<u64> {
    let message = Some(&incident.error.message).filter(|message| message.contains("another classloader"))?;
    libraries(scene).find(|(_, path)| message.contains(path.as_str())).map(|(loader, _)| *loader)
}

impl Case<'_> {
    pub(super) fn unbound(&self, class: &Class, (name, descriptor): &Member, symbols: &[String]) -> Finding {
        let (method, loader) = (words::member(name, descriptor), loader_name(class));
        let mut finding =
            self.finding(format!("no library of {loader} has a function for the native method {class:?}.{method}"));
        finding.row("class from", [self.scene.origin(class)]);
        if is_jdk(class) {
            finding.note("it is a method of the JDK that this VM does not implement, or whose library the JDK lacks");
            return finding;
        }
        finding.row("looked for", [symbols.join(" and ")]);
        let (own, foreign): (Vec<_>, Vec<_>) = libraries(self.scene).partition(|(id, _)| *id == class.loader().id());
        own.iter().for_each(|(_, path)| finding.row("looked in", [entry::show(Path::new(path))]));
        for (id, path) in &foreign {
            let owner = record().loader_name(*id);
            finding.row("not looked in", [format!("{}, which belongs to {owner}", entry::show(Path::new(path)))]);
        }
        finding.fix(match (own.is_empty(), foreign.is_empty()) {
            (true, true) => format!("no library is loaded: call System.loadLibrary in the initialiser of {class:?}"),
            (true, false) => {
                format!("a library serves only the loader that loaded it: load it from a class of {loader}")
            }
            (false, _) => {
                "export the function under that name (with extern \"C\" in C++), or use the library's matching version"
                    .into()
            }
        });
        finding
    }

    /// `keepers` are what holds the loader that has the library already.
    pub(super) fn library(&self, keepers: Option<&[Keeper]>) -> Finding {
        let message = self.message();
        if let Some((name, rest)) =
            message.strip_prefix("no ").and_then(|rest| rest.split_once(" in java.library.path"))
        {
            let path = rest.strip_prefix(": ").or(jvm_runtime::vm().property("java.library.path"));
            return self.library_not_found(name, path.unwrap_or_default());
        }
        let mut finding = self.finding(format!("{} could not load a native library", self.site()));
        finding.row("reason", [words::excerpt(message)]);
        let owner = library_owner(self.scene, self.incident);
        let parts: Vec<_> = message.split(": ").collect();
        match (owner, &parts[..]) {
            _ if message.contains("another classloader") => {
                describe_owner(&mut finding, owner, keepers.unwrap_or_default())
            }
            (_, [library, needed, "cannot open shared object file", ..]) if library != needed => {
                finding.fix(format!("it depends on {needed}: install that, or add its folder to LD_LIBRARY_PATH"));
            }
            _ if message.contains("ELF") || message.contains("file too short") => {
                let processor = jvm_sys::names::COMMON;
                finding
                    .fix(format!("the file is no library for Linux on {processor}: use the build for this platform"));
            }
            _ if message.starts_with("Expecting an absolute") => finding.fix("give System.load an absolute path"),
            _ if message.starts_with("Can't load") => {
                finding.fix("check that the file exists, and is for this platform")
            }
            _ => {}
        }
        finding
    }

    fn library_not_found(&self, name: &str, path: &str) -> Finding {
        let file = format!("lib{name}.so");
        let mut finding =
            self.finding(format!("{} needs {file}, which is in no folder of java.library.path", self.site()));
        let folders: Vec<_> =
            path.split(':').map(|folder| Path::new(if folder.is_empty() { "." } else { folder })).collect();
        for (index, folder) in folders.iter().enumerate() {
            let verdict = if folder.is_dir() { format!("no {file}") } else { "does not exist".into() };
            finding.row(if index == 0 { "searched" } else { "" }, [entry::show(folder), verdict]);
        }
        let stem = name.strip_prefix("lib").unwrap_or(name).trim_end_matches(".so");
        let is_similar = |other: &str| {
            other.strip_prefix("lib").unwrap_or(other).split('.').next() == Some(stem) && other.contains(".so")
        };
        let nearby = folders.into_iter().chain([".", "lib", "native"].map(Path::new));
        let children = nearby.flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten().flatten());
        let similar = children
            .into_iter()
            .find(|child| is_similar(&child.file_name().to_string_lossy()))
            .map(|child| child.path());
        similar.iter().for_each(|similar| finding.note(format!("{} exists", entry::show(similar))));
        finding.fix(match similar {
            _ if stem != name => format!("write System.loadLibrary(\"{stem}\"), which adds lib and .so by itself"),
            Some(found) if found.ends_with(&file) => {
                format!(
                    "run with -Djava.library.path={}",
                    words::quoted(&entry::show(found.parent().unwrap_or(&found)))
                )
            }
            Some(_) => format!("give that file the name {file}, or a link of that name"),
            None => "name its folder with -Djava.library.path or LD_LIBRARY_PATH".into(),
        });
        finding
    }
}

/// A library is unloaded with its loader, and belongs to that one until then.
fn describe_owner(finding: &mut Finding, owner: Option<u64>, keepers: &[Keeper]) {
    const WAIT: &str = "let a full collection pass, and the cleaner run, before the library is loaded again";
    let story = owner.map(|id| {
        let record = record();
        (record.describe_loader(id), record.loaders.get(&id).cloned())
    });
    let is_current = match story {
        Some((name, story)) => {
            finding.row("loaded by", [name]);
            let closed = story.as_ref().and_then(|story| story.closed.as_ref());
            if let Some(closed) = closed {
                finding.row("closed by", [closed.origin.to_string()]);
            }
            story.as_ref().is_some_and(|story| story.birth.is_none()) || (closed.is_none() && !keepers.is_empty())
        }
        None => false,
    };
    crate::heap::describe_keepers(finding, keepers);
    finding.note("a library belongs to one loader, until that loader has been collected");
    if keepers.is_empty() && !is_current {
        finding.note("nothing holds the loader that had it, but it has not been cleaned up yet");
        finding.fix(WAIT);
    } else if !is_current {
        let mends: Vec<_> = keepers.iter().map(|keeper| keeper.fix.as_str()).collect();
        finding.fix(format!("{}; then {WAIT}", mends.join("; ")));
    }
    finding.fix(format!("{}load the library, and its classes, in a common parent", finding.lead()));
}
