//! The `-XX:` options. [`Flags`] has their values, and a [`Flag`] reads or sets one by its name.

mod table;
mod value;

pub use table::Flags;
pub use value::{FlagKind, Live, Setting, parse_size};

use self::value::FlagValue;
use crate::base::release::Release;

/// A row of the table.
pub struct Flag {
    pub name: &'static str,
    /// Empty if every release has it.
    releases: &'static [u16],
    value: fn(&Flags) -> &dyn FlagValue,
    assign: fn(&mut Flags, &str) -> Option<()>,
}

/// Where a flag's value comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Origin {
    Default,
    CommandLine,
    /// The VM has worked it out.
    Ergonomic,
    /// A tool has changed it.
    Management,
}

impl Flag {
    pub fn all(release: &Release) -> impl Iterator<Item = &'static Flag> {
        table::TABLE.iter().filter(|flag| flag.releases.is_empty() || flag.releases.contains(&release.feature))
    }

    pub fn named(name: &str, release: &Release) -> Option<&'static Flag> {
        Flag::all(release).find(|flag| flag.name == name)
    }

    pub fn setting(&self, flags: &Flags) -> Setting {
        (self.value)(flags).setting()
    }

    pub fn kind(&self) -> FlagKind {
        self.setting(&Flags::default()).kind()
    }

    /// What HotSpot calls its type.
    pub fn c_type(&self) -> &'static str {
        (self.value)(&Flags::default()).c_type()
    }

    /// Whether tools may change it.
    pub fn is_live(&self) -> bool {
        (self.value)(&Flags::default()).as_live().is_some()
    }

    /// Sets it before the VM is created. A switch takes `true` or `false`. `None` means that the text is malformed or out of
    /// range.
    pub fn give(&self, flags: &mut Flags, text: &str) -> Option<()> {
        (self.assign)(flags, text).map(|()| flags.note(self.name, Origin::CommandLine))
    }

    /// The same while the VM runs, which only a [live](Self::is_live) one allows.
    pub fn change(&self, flags: &Flags, text: &str) -> Option<()> {
        (self.value)(flags).as_live()?.change(text)
    }

    pub fn origin(&self, flags: &Flags) -> Origin {
        if (self.value)(flags).as_live().is_some_and(|live| live.has_changed()) {
            Origin::Management
        } else {
            flags.origin_at_start(self.name)
        }
    }
}

impl Flags {
    /// Says where the value comes from that has just been stored in a field.
    pub fn note(&mut self, name: &'static str, origin: Origin) {
        debug_assert!(table::TABLE.iter().any(|flag| flag.name == name));
        self.origins.push((name, origin));
    }

    pub fn was_given(&self, name: &str) -> bool {
        self.origin_at_start(name) == Origin::CommandLine
    }

    fn origin_at_start(&self, name: &str) -> Origin {
        debug_assert!(table::TABLE.iter().any(|flag| flag.name == name));
        self.origins.iter().rfind(|(known, _)| *known == name).map_or(Origin::Default, |&(_, origin)| origin)
    }

    /// The limit for [`metadata_used`](crate::meta::metadata_used), if there is one.
    pub fn max_metadata(&self) -> Option<usize> {
        Some(self.max_metaspace_size).filter(|size| !matches!(*size, 0 | usize::MAX))
    }

    /// The number of processors that the VM may use now.
    pub fn processor_count(&self) -> usize {
        let given = usize::try_from(self.active_processor_count).ok().filter(|&count| count > 0);
        given.unwrap_or_else(|| jvm_sys::machine::processors(self.use_container_support))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flag(name: &str) -> &'static Flag {
        Flag::named(name, <&Release>::default()).unwrap()
    }

    #[test]
    fn a_flag_shows_what_it_was_given_unless_it_states_a_fact() {
        let mut flags = Flags::default();
        for (name, text, shown) in [
            ("MaxRAM", "2k", "2048"),
            ("ActiveProcessorCount", "-3", "-3"),
            ("OnError", "a", "a"),
            ("OnError", "b", "a\nb"),
            ("UseG1GC", "true", "false"),
        ] {
            flag(name).give(&mut flags, text).unwrap();
            assert_eq!(
                (flag(name).setting(&flags).to_string(), flag(name).origin(&flags)),
                (shown.into(), Origin::CommandLine)
            );
        }
        assert_eq!(flag("HeapDumpGzipLevel").give(&mut flags, "10"), None);
        assert_eq!(flag("MaxRAM").give(&mut flags, "-1"), None);
    }

    #[test]
    fn only_a_live_flag_changes() {
        let flags = Flags::default();
        assert_eq!(flag("DisableExplicitGC").change(&flags, "true"), None);
        assert_eq!(flag("HeapDumpOnOutOfMemoryError").change(&flags, "maybe"), None);
        assert_eq!(flag("HeapDumpOnOutOfMemoryError").origin(&flags), Origin::Default);
        flag("HeapDumpOnOutOfMemoryError").change(&flags, "1").unwrap();
        assert!(flags.heap_dump_on_out_of_memory_error.get());
        assert_eq!(flag("HeapDumpOnOutOfMemoryError").origin(&flags), Origin::Management);
    }
}
