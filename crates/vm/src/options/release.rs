//! The options in which other releases differ from JDK 17.

use super::{Known, Options};
use crate::failure::Failure;
use crate::jdk8::BootPath;

impl Options {
    /// `None` leaves the option to be read as JDK 17 reads it.
    pub(super) fn of_release(&mut self, text: &str, word: &[u8]) -> Option<Known> {
        let release = self.runtime.release;
        if !release.has_modules
            && let Some(known) = self.without_modules(text, word)
        {
            return Some(Ok(known));
        }
        let (name, value) = text.split_once('=')?;
        let choice = release.choices.iter().find(|choice| choice.option == name)?;
        if !choice.values.split(' ').any(|known| known == value) {
            return Some(Err(Failure::Option(match choice.property {
                Some(_) => format!("Value specified to {name} not recognized: '{value}'"),
                None => format!("Invalid finalization value '{value}', must be 'disabled' or 'enabled'."),
            })));
        }
        match choice.property {
            Some(property) => self.set(property, value),
            None => self.runtime.no_finalization = value == "disabled",
        }
        Some(Ok(true))
    }

    fn without_modules(&mut self, text: &str, word: &[u8]) -> Option<bool> {
        match text {
            _ if let Some(path) = word.strip_prefix(b"-Xbootclasspath:") => {
                // It also undoes the earlier options that add to the path.
                self.classes.boot_path = BootPath { replacement: Some(path.into()), prepended: Vec::new() };
                self.classes.boot_paths.clear();
            }
            _ if let Some(path) = word.strip_prefix(b"-Xbootclasspath/p:") => {
                self.classes.boot_path.prepended.push(path.into())
            }
            _ if let Some(folders) = text.strip_prefix("-Djava.ext.dirs=") => self.set("java.ext.dirs", folders),
            _ if let Some(folders) = text.strip_prefix("-Djava.endorsed.dirs=") => {
                self.set("java.endorsed.dirs", folders)
            }
            "-d64" | "-Xincgc" | "-Xsqnopause" | "-Xoptimize" | "-Xusealtsigs" => {}
            _ if text.starts_with("-Xoss") => {}
            _ if text.starts_with("--") || text == "-Xlog" || text.starts_with("-Xlog:") => return Some(false),
            _ => return None,
        }
        Some(true)
    }
}
