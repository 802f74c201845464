//! What differs between the class libraries that the VM runs: one [`Release`] for each, in a module of its own.
//!
//! The rest of the VM is written against JDK 17, and asks this table wherever another release departs from it. Methods
//! that another release lacks have their substitutes in [`crate::call`].

mod injected;
mod jdk11;
mod jdk17;
mod jdk21;
mod jdk25;
mod jdk8;
mod wording;

pub(crate) use injected::{INJECTED_FIELDS, injected_type};
pub(crate) use jdk8::JDK_8;
pub(crate) use jdk11::JDK_11;
pub(crate) use jdk17::JDK_17;
pub(crate) use jdk21::JDK_21;
pub(crate) use jdk25::JDK_25;

use crate::BasicType;
use crate::base::vm::vm;

/// Every supported release, oldest first.
pub static RELEASES: [&Release; 5] = [&JDK_8, &JDK_11, &JDK_17, &JDK_21, &JDK_25];

/// A field that the VM adds to a library class: the class, the field and its type.
type InjectedField = (&'static str, &'static str, BasicType);

/// A feature release of the JDK.
pub struct Release {
    /// Its number, such as 17.
    pub feature: u16,
    /// What JNI's `GetVersion` answers.
    pub jni_version: i32,

    /// Whether its classes are in modules, in one image. Otherwise they are in jars on the boot class path.
    pub has_modules: bool,
    /// The folder of its native libraries, within `java.home`.
    pub library_folder: &'static str,

    /// The module and class that compile a source file in memory and run it.
    pub source_launcher: Option<&'static str>,
    pub(crate) main_choice: MainChoice,
    /// Options of the form `--name=value` that JDK 17 lacks.
    pub choices: &'static [Choice],

    /// Classes that the library expects to be initialised before the module system starts.
    pub(crate) early_classes: &'static [&'static str],
    /// Pairs of classes whose initialisers use each other, and fail unless the second one's starts first. On HotSpot the first
    /// lambda or concatenation sees to that.
    pub(crate) initialized_after: &'static [(&'static str, &'static str)],
    /// Fields to inject, besides those that every release gets.
    pub(crate) injected_fields: &'static [InjectedField],
    /// Whether `Unsafe` takes the machine's properties from a class that the VM fills in.
    pub(crate) has_unsafe_constants: bool,
    /// Whether a `Class` has fields for its modifiers and for being primitive, which the VM sets.
    pub(crate) mirrors_hold_modifiers: bool,
    /// Whether `Thread.holder` has the priority, the status and the like.
    pub(crate) has_thread_holder: bool,
    /// Classes of JDK 17, and their names here.
    pub renamed_classes: &'static [(&'static str, &'static str)],
    /// Whether `-XX:OnError` and its like also end a command at the end of a line.
    pub ends_commands_at_lines: bool,
    /// Whether `System` has a place for a security manager.
    pub has_security_manager: bool,
    /// Whether a `String` has bytes and a coder, and not a `char[]`.
    pub(crate) compact_strings: bool,
    /// Whether a virtual thread keeps its carrier while it owns a monitor, or waits for one.
    pub(crate) monitors_pin: bool,
    /// Whether a loader that is not parallel capable is asked for a class by one thread at a time, even if it lets go
    /// of its monitor.
    pub(crate) waits_for_serial_loaders: bool,
    /// HotSpot's message for an exception of this class, if it is not the one that JDK 17 gives. Empty means none.
    pub(crate) reword: fn(class: &str, message: &str) -> Option<String>,
}

/// Where the launcher's helper says which `main` method it has chosen.
#[derive(Clone, Copy)]
pub(crate) enum MainChoice {
    /// There is only the static one with arguments.
    None,
    /// In the bits of `mainType`.
    Bits,
    /// In a field for each question.
    Fields,
}

/// An option that takes one of a few values.
pub struct Choice {
    pub option: &'static str,
    pub values: &'static str,
    /// The system property through which the library learns of it, if it does.
    pub property: Option<&'static str>,
}

/// The release that the VM is running.
#[inline]
pub fn release() -> &'static Release {
    vm().options.release
}

impl Release {
    pub fn with_feature(feature: u16) -> Option<&'static Release> {
        RELEASES.into_iter().find(|release| release.feature == feature)
    }

    /// The newest major class-file version.
    pub fn class_version(&self) -> u16 {
        self.feature + 44
    }

    /// The name that a class of JDK 17 has here.
    pub fn class_name(&self, name: &'static str) -> &'static str {
        self.renamed_classes.iter().find(|(usual, _)| *usual == name).map_or(name, |&(_, own)| own)
    }
}

impl Default for &Release {
    fn default() -> Self {
        &JDK_17
    }
}

impl std::fmt::Debug for Release {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "JDK {}", self.feature)
    }
}
