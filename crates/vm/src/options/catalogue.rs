//! Which `-XX:` options there are: those that each release's HotSpot accepts, and the few that only this VM has.
//!
//! A line of `flags.txt` has a name, the kind of its value, and the releases that have it unless all do.

use jvm_runtime::release::Release;

use super::sizes;

const TABLE: &str = include_str!("flags.txt");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// `-XX:+Name` or `-XX:-Name`
    Switch,
    Integer,
    Decimal,
    Text,
}

impl Kind {
    /// Whether `value` may follow the `=`.
    pub(super) fn takes(self, value: &str) -> bool {
        match self {
            Kind::Switch => false,
            Kind::Integer => sizes::parse(value.strip_prefix('-').unwrap_or(value)).is_some(),
            Kind::Decimal => value.parse().is_ok_and(f64::is_finite) || Kind::Integer.takes(value),
            Kind::Text => true,
        }
    }
}

/// The name and kind of a line's flag, if `release` has it.
fn read(line: &'static str, release: &Release) -> Option<(&'static str, Kind)> {
    let mut words = line.split(' ').peekable();
    let name = words.next()?;
    let kind = match words.next()? {
        "switch" => Kind::Switch,
        "integer" => Kind::Integer,
        "decimal" => Kind::Decimal,
        _ => Kind::Text,
    };
    (words.peek().is_none() || words.any(|feature| feature.parse() == Ok(release.feature))).then_some((name, kind))
}

pub(super) fn all(release: &Release) -> impl Iterator<Item = (&'static str, Kind)> {
    TABLE.lines().filter_map(|line| read(line, release))
}

pub(super) fn kind_of(name: &str, release: &Release) -> Option<Kind> {
    let line = TABLE.lines().find(|line| line.strip_prefix(name).is_some_and(|rest| rest.starts_with(' ')))?;
    read(line, release).filter(|&(found, _)| found == name).map(|(_, kind)| kind)
}
