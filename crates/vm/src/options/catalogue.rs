//! Which `-XX:` options there are: those in the runtime's table, and the others that each release's HotSpot accepts.
//!
//! A line of `flags.txt` has the name of one of those others, the kind of its value, and the releases that
//! have it unless all do.

use jvm_runtime::base::{Flag, FlagKind, Release};

const TABLE: &str = include_str!("flags.txt");

/// The name and kind of a line's flag, if `release` has it.
fn read(line: &'static str, release: &Release) -> Option<(&'static str, FlagKind)> {
    let mut words = line.split(' ').peekable();
    let name = words.next()?;
    let kind = match words.next()? {
        "switch" => FlagKind::Switch,
        "integer" => FlagKind::Integer,
        "decimal" => FlagKind::Decimal,
        _ => FlagKind::Text,
    };
    (words.peek().is_none() || words.any(|feature| feature.parse() == Ok(release.feature))).then_some((name, kind))
}

pub(super) fn all(release: &Release) -> impl Iterator<Item = (&'static str, FlagKind)> {
    inert(release).chain(Flag::all(release).map(|flag| (flag.name, flag.kind())))
}

/// Those that tune machinery which only HotSpot has, and do nothing here.
pub(super) fn inert(release: &Release) -> impl Iterator<Item = (&'static str, FlagKind)> {
    TABLE.lines().filter_map(|line| read(line, release))
}

pub(super) fn kind_of_inert(name: &str, release: &Release) -> Option<FlagKind> {
    let line = TABLE.lines().find(|line| line.strip_prefix(name).is_some_and(|rest| rest.starts_with(' ')))?;
    read(line, release).filter(|&(found, _)| found == name).map(|(_, kind)| kind)
}
