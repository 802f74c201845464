//! The options in which other releases differ from JDK 17.

use super::{Known, Options};
use crate::failure::Failure;

impl Options {
    /// `None` leaves the option to be read as JDK 17 reads it.
    pub(super) fn of_release(&mut self, text: &str) -> Option<Known> {
        let release = self.runtime.release;
        let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        if let Some(flag) = name.strip_prefix("-XX:") {
            let switch = flag.strip_prefix(['+', '-']);
            let is_in = |list: &str| list.split_whitespace().any(|known| known == switch.unwrap_or(flag));
            if is_in(release.absent_flags) {
                return Some(Ok(false));
            }
            let inert = if switch.is_some() { release.inert_switches } else { release.inert_settings };
            return (is_in(inert) && switch.is_some() != value.is_some()).then_some(Ok(true));
        }
        let (choice, value) = release.choices.iter().find(|choice| choice.option == name).zip(value)?;
        if !choice.values.split(' ').any(|known| known == value) {
            return Some(Err(Failure::Option(format!("Value specified to {name} not recognized: '{value}'"))));
        }
        match choice.property {
            Some(property) => self.set(property, value),
            None => self.runtime.no_finalization = value == "disabled",
        }
        Some(Ok(true))
    }
}
