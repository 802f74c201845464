//! The `-XX:` options. [`Flags`] has their values, and a [`Flag`] reads or sets one by its name.

mod hotspot;
mod table;
mod value;

use std::time::{Duration, Instant};

pub use hotspot::{Access, FormerFlag};
use parking_lot::Mutex;
pub use table::Flags;
pub use value::{FlagKind, Live, Setting, parse_size};

use self::hotspot::{Entry, Listed};
use self::value::FlagValue;
use crate::base::release::Release;

/// An option of this VM, or of the release's HotSpot, or of both.
#[derive(Clone, Copy)]
pub struct Flag {
    pub name: &'static str,
    role: Role,
}

#[derive(Clone, Copy)]
enum Role {
    Effective(&'static Row, Option<Listed>),
    /// It tunes machinery that only HotSpot has. Its value is only kept.
    Inert(Listed),
}

/// A row of the table.
struct Row {
    name: &'static str,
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

fn rows(release: &Release) -> impl Iterator<Item = &'static Row> {
    table::TABLE.iter().filter(|row| row.releases.is_empty() || row.releases.contains(&release.feature))
}

impl Flag {
    /// In alphabetical order.
    pub fn all(release: &Release) -> impl Iterator<Item = Flag> {
        let names = hotspot::all(release).map(|(name, _)| name).chain(rows(release).map(|row| row.name));
        names.collect::<std::collections::BTreeSet<_>>().into_iter().filter_map(|name| Flag::named(name, release))
    }

    pub fn named(name: &str, release: &Release) -> Option<Flag> {
        let listed = match hotspot::find(name, release) {
            Some((name, Entry::Flag(listed))) => Some((name, listed)),
            _ => None,
        };
        match rows(release).find(|row| row.name == name) {
            Some(row) => Some(Flag { name: row.name, role: Role::Effective(row, listed.map(|(_, listed)| listed)) }),
            None => listed.map(|(name, listed)| Flag { name, role: Role::Inert(listed) }),
        }
    }

    pub fn has_effect(&self) -> bool {
        matches!(self.role, Role::Effective(..))
    }

    pub fn setting(&self, flags: &Flags) -> Setting {
        match self.role {
            Role::Effective(row, _) => (row.value)(flags).setting(),
            Role::Inert(listed) => {
                flags.inert.lock().get(self.name).map_or_else(|| listed.default(), |set| set.0.clone())
            }
        }
    }

    pub fn kind(&self) -> FlagKind {
        self.setting(&Flags::default()).kind()
    }

    /// What HotSpot calls its type.
    pub fn c_type(&self) -> &'static str {
        match self.role {
            Role::Effective(_, Some(listed)) | Role::Inert(listed) => listed.c_type,
            Role::Effective(row, None) => (row.value)(&Flags::default()).c_type(),
        }
    }

    /// One that has an effect is never hidden.
    pub fn access(&self) -> Access {
        match self.role {
            Role::Effective(row, _) if (row.value)(&Flags::default()).as_live().is_some() => Access::Manageable,
            Role::Effective(..) => Access::Product,
            Role::Inert(listed) => listed.access,
        }
    }

    /// Whether tools do not see it.
    pub fn is_locked(&self, flags: &Flags) -> bool {
        match self.access() {
            Access::Diagnostic => !flags.unlock_diagnostic_vm_options,
            Access::Experimental => !flags.unlock_experimental_vm_options,
            _ => false,
        }
    }

    /// Whether tools may change it.
    pub fn is_live(&self) -> bool {
        self.access() == Access::Manageable
    }

    /// Sets it before the VM is created. A switch takes `true` or `false`. `None` means that the text is malformed or out of
    /// range.
    pub fn give(&self, flags: &mut Flags, text: &str) -> Option<()> {
        match self.role {
            Role::Effective(row, _) => (row.assign)(flags, text).map(|()| flags.note(self.name, Origin::CommandLine)),
            Role::Inert(listed) => listed.parse(text).map(|value| self.keep(flags, value, Origin::CommandLine)),
        }
    }

    /// The same while the VM runs, which only a [live](Self::is_live) one allows.
    pub fn change(&self, flags: &Flags, text: &str) -> Option<()> {
        match self.role {
            Role::Effective(row, _) => (row.value)(flags).as_live()?.change(text),
            Role::Inert(listed) => {
                listed.parse(text).filter(|_| self.is_live()).map(|value| self.keep(flags, value, Origin::Management))
            }
        }
    }

    fn keep(&self, flags: &Flags, value: Setting, origin: Origin) {
        flags.inert.lock().insert(self.name, (value, origin));
    }

    pub fn origin(&self, flags: &Flags) -> Origin {
        match self.role {
            Role::Effective(row, _) if (row.value)(flags).as_live().is_some_and(|live| live.has_changed()) => {
                Origin::Management
            }
            Role::Effective(..) => flags.origin_at_start(self.name),
            Role::Inert(_) => flags.inert.lock().get(self.name).map_or(Origin::Default, |set| set.1),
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

    /// The number of processors that the VM may use now. A container can be resized, so an answer is kept only for a moment.
    pub fn processor_count(&self) -> usize {
        const LIFETIME: Duration = Duration::from_millis(100);
        static LAST: [Mutex<Option<(Instant, usize)>>; 2] = [const { Mutex::new(None) }; 2];
        let given = usize::try_from(self.active_processor_count).ok().filter(|&count| count > 0);
        given.unwrap_or_else(|| {
            let mut last = LAST[usize::from(self.use_container_support)].lock();
            last.take_if(|(time, _)| time.elapsed() > LIFETIME);
            last.get_or_insert_with(|| (Instant::now(), jvm_sys::machine::processors(self.use_container_support))).1
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flag(name: &str) -> Flag {
        Flag::named(name, <&Release>::default()).unwrap()
    }

    #[test]
    fn a_flag_shows_what_it_was_given() {
        let mut flags = Flags::default();
        for (name, text, shown) in [
            ("MaxRAM", "2k", "2048"),
            ("ActiveProcessorCount", "-3", "-3"),
            ("OnError", "a", "a"),
            ("OnError", "b", "a\nb"),
            ("G1ReservePercent", "0x10", "16"),
            ("G1PeriodicGCSystemLoadThreshold", "2", "2.000000"),
        ] {
            flag(name).give(&mut flags, text).unwrap();
            assert_eq!(
                (flag(name).setting(&flags).to_string(), flag(name).origin(&flags)),
                (shown.into(), Origin::CommandLine)
            );
        }
        assert_eq!(flag("HeapDumpGzipLevel").give(&mut flags, "10"), None);
        for (name, text) in [("MaxRAM", "-1"), ("G1ReservePercent", "-1"), ("UseAVX", "x"), ("AVX3Threshold", "2g")] {
            assert_eq!(flag(name).give(&mut flags, text), None, "{name}");
        }
    }

    #[test]
    fn only_a_live_flag_changes() {
        let flags = Flags::default();
        assert_eq!(flag("DisableExplicitGC").change(&flags, "true"), None);
        assert_eq!(flag("NewRatio").change(&flags, "3"), None);
        flag("MinHeapFreeRatio").change(&flags, "3").unwrap();
        assert_eq!(flag("MinHeapFreeRatio").setting(&flags), Setting::Number(3));
        assert_eq!(flag("HeapDumpOnOutOfMemoryError").change(&flags, "maybe"), None);
        assert_eq!(flag("HeapDumpOnOutOfMemoryError").origin(&flags), Origin::Default);
        flag("HeapDumpOnOutOfMemoryError").change(&flags, "1").unwrap();
        assert!(flags.heap_dump_on_out_of_memory_error.get());
        assert_eq!(flag("HeapDumpOnOutOfMemoryError").origin(&flags), Origin::Management);
    }
}
