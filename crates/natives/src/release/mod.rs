//! The native methods in which other releases differ from JDK 17, for which the rest of this crate is written.

mod jdk11;
mod jdk21;
mod jdk25;
mod jdk8;

use jvm_runtime::{MethodRef, release};

use crate::table::{self, Entry, Table};
use crate::{lang, system};

/// What a release adds to JDK 17's tables, or changes in them.
pub(crate) struct Changes {
    pub(crate) tables: &'static [Table],
    pub(crate) aliases: &'static [Alias],
}

/// Methods that JDK 17 has under another name.
pub(crate) struct Alias {
    class: &'static str,
    /// The class in JDK 17.
    usual_class: &'static str,
    /// Each method's name, and its name in JDK 17.
    methods: &'static [(&'static str, &'static str)],
}

/// The first to have a method wins.
pub(crate) fn changes(feature: u16) -> &'static [Changes] {
    match feature {
        8 => &[jdk8::CHANGES, jdk11::CHANGES],
        11 => &[jdk11::CHANGES],
        21 => &[jdk21::CHANGES],
        25 => &[jdk25::CHANGES, jdk21::CHANGES],
        _ => &[],
    }
}

/// This crate's tables for JDK 17.
pub fn tables() -> impl Iterator<Item = &'static Table> {
    system::TABLES.iter().chain(lang::TABLES)
}

/// The VM's own implementation of a method of the class library, in this crate's tables or else in `more`.
pub fn find(method: MethodRef, more: &[&'static Table]) -> Option<&'static Entry> {
    if !method.class().is_boot() {
        return None;
    }
    let (release, class) = (release(), method.class());
    let (class, name, descriptor) = (class.name(), method.name(), method.descriptor());
    // Before modules, its native methods are others, and stay the library's.
    if !release.has_modules && class == system::INFLATER.class.as_bytes() {
        return None;
    }
    let changes = changes(release.feature);
    if let Some(own) = table::find(changes.iter().flat_map(|changes| changes.tables), class, name, descriptor) {
        return Some(own);
    }
    let aliases = changes.iter().flat_map(|changes| changes.aliases);
    let alias = aliases.filter(|alias| alias.class.as_bytes() == class).find_map(|alias| {
        let (_, usual) = alias.methods.iter().find(|(own, _)| own.as_bytes() == name)?;
        Some((alias.usual_class.as_bytes(), usual.as_bytes()))
    });
    let renamed = || release.renamed_classes.iter().find(|(_, own)| own.as_bytes() == class);
    let (class, name) = alias.unwrap_or_else(|| (renamed().map_or(class, |(usual, _)| usual.as_bytes()), name));
    table::find(tables().chain(more.iter().copied()), class, name, descriptor)
}
