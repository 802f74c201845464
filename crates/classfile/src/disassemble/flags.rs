//! The names of access flags.

use crate::access::{self, *};
use crate::signature::join;

/// Each flag with its name, and whether that name in lower case is a Java modifier.
pub(super) type Names = &'static [(u16, &'static str, bool)];

macro_rules! names {
    ($($modifier:ident)*; $($flag:ident)*) => {
        &[$((access::$modifier, stringify!($modifier), true),)* $((access::$flag, stringify!($flag), false),)*]
    };
}

pub(super) const CLASS: Names = names!(PUBLIC FINAL ABSTRACT; SUPER INTERFACE SYNTHETIC ANNOTATION ENUM MODULE);
pub(super) const INNER_CLASS: Names = names!(PUBLIC PRIVATE PROTECTED STATIC FINAL ABSTRACT;);
pub(super) const FIELD: Names = names!(PUBLIC PRIVATE PROTECTED STATIC FINAL VOLATILE TRANSIENT; SYNTHETIC ENUM);
pub(super) const METHOD: Names =
    names!(PUBLIC PRIVATE PROTECTED STATIC FINAL SYNCHRONIZED NATIVE ABSTRACT STRICT; BRIDGE VARARGS SYNTHETIC);
pub(super) const PARAMETER: Names = names!(FINAL MANDATED SYNTHETIC;);
pub(super) const MODULE: Names = names!(; OPEN MANDATED SYNTHETIC);
pub(super) const REQUIRES: Names = names!(; TRANSITIVE STATIC_PHASE SYNTHETIC MANDATED);
pub(super) const PACKAGE: Names = names!(; MANDATED SYNTHETIC);

/// `flags: (0x0009) ACC_PUBLIC, ACC_STATIC`.
pub(super) fn list(flags: u16, names: Names) -> String {
    let set = (0..16).map(|bit| 1 << bit).filter(|flag| flags & flag != 0);
    let name =
        |flag| names.iter().find(|name| name.0 == flag).map_or(format!("{flag:#x}"), |name| format!("ACC_{}", name.1));
    format!("flags: ({flags:#06x}) {}", join(set.map(name), ", "))
}

/// Each modifier, followed by a space.
pub(super) fn modifiers(flags: u16, names: Names) -> String {
    let set = names.iter().filter(|&&(flag, _, is_modifier)| is_modifier && flags & flag != 0);
    set.map(|&(flag, name, _)| name.to_lowercase() + if flag == STRICT { "fp " } else { " " }).collect()
}

/// Each flag's name, preceded by a space.
pub(super) fn suffixes(flags: u16, names: Names) -> String {
    names.iter().filter(|name| flags & name.0 != 0).map(|name| format!(" ACC_{}", name.1)).collect()
}
