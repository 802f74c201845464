//! The `-XX:` options that each release's HotSpot accepts, as `hotspot.txt` lists them.
//!
//! Its lines are sorted by name, and have one of these forms. A last word, such as `8,11`, names the releases unless all
//! have the line. It may end with the one processor that has it.
//!
//! ```text
//! NAME product|manageable|diagnostic|experimental|unlisted TYPE DEFAULT
//! NAME alias OTHER_NAME
//! NAME obsolete VERSION_THAT_REMOVED_IT
//! ```

use super::value::{FlagValue, Setting};
use crate::base::release::Release;

const LIST: &str = include_str!("hotspot.txt");

/// Who may see and set a flag.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Access {
    Product,
    /// Tools may change it while the VM runs.
    Manageable,
    /// It needs `-XX:+UnlockDiagnosticVMOptions`.
    Diagnostic,
    /// It needs `-XX:+UnlockExperimentalVMOptions`.
    Experimental,
    /// Only the command line knows it.
    Unlisted,
}

#[derive(Clone, Copy)]
pub(super) struct Listed {
    pub(super) access: Access,
    pub(super) c_type: &'static str,
    default: &'static str,
}

/// The name of what was once a flag.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FormerFlag {
    /// It now stands for this one.
    Alias(&'static str),
    /// It has been ignored since this version.
    Obsolete(&'static str),
}

#[derive(Clone, Copy)]
pub(super) enum Entry {
    Flag(Listed),
    Former(FormerFlag),
}

impl FormerFlag {
    pub fn named(name: &str, release: &Release) -> Option<FormerFlag> {
        match find(name, release)? {
            (_, Entry::Former(former)) => Some(former),
            (_, Entry::Flag(_)) => None,
        }
    }
}

impl Listed {
    pub(super) fn default(&self) -> Setting {
        self.parse(if self.default == "-" { "" } else { self.default }).expect("the default is of the flag's type")
    }

    /// `None` means that the text is no value of its type.
    pub(super) fn parse(&self, text: &str) -> Option<Setting> {
        fn parse_as<T: FlagValue + Default>(text: &str) -> Option<Setting> {
            let mut value = T::default();
            value.assign(text).map(|()| value.setting())
        }
        match self.c_type {
            "bool" => parse_as::<bool>(text),
            "int" => parse_as::<i32>(text),
            "uint" => parse_as::<u32>(text),
            "intx" => parse_as::<i64>(text),
            "uintx" | "size_t" | "uint64_t" => parse_as::<u64>(text),
            "double" => parse_as::<f64>(text),
            _ => parse_as::<String>(text),
        }
    }
}

pub(super) fn all(release: &Release) -> impl Iterator<Item = (&'static str, Entry)> {
    LIST.lines().filter_map(|line| read(line, release))
}

/// It bisects the text, so that a start reads only a few lines.
pub(super) fn find(name: &str, release: &Release) -> Option<(&'static str, Entry)> {
    let (mut low, mut high) = (0, LIST.len());
    while low < high {
        let start = LIST[..low.midpoint(high)].rfind('\n').map_or(0, |end| end + 1);
        let line = LIST[start..].lines().next()?;
        if name_of(line) < name { low = start + line.len() + 1 } else { high = start }
    }
    LIST[low..].lines().take_while(|line| name_of(line) == name).find_map(|line| read(line, release))
}

fn name_of(line: &str) -> &str {
    line.split_once(' ').map_or(line, |(name, _)| name)
}

/// `None` if the release does not have the line.
fn read(line: &'static str, release: &Release) -> Option<(&'static str, Entry)> {
    let mut words = line.split(' ');
    let (name, form, first) = (words.next()?, words.next()?, words.next()?);
    let mut flag = |access| Some(Entry::Flag(Listed { access, c_type: first, default: words.next()? }));
    let entry = match form {
        "alias" => Entry::Former(FormerFlag::Alias(first)),
        "obsolete" => Entry::Former(FormerFlag::Obsolete(first)),
        "manageable" => flag(Access::Manageable)?,
        "diagnostic" => flag(Access::Diagnostic)?,
        "experimental" => flag(Access::Experimental)?,
        "unlisted" => flag(Access::Unlisted)?,
        _ => flag(Access::Product)?,
    };
    let has_it = |releases: &str| releases.split(',').any(|feature| feature.parse() == Ok(release.feature));
    let is_here = |last: &str| last.ends_with(jvm_sys::names::COMMON) || !last.contains(char::is_alphabetic);
    words.next().is_none_or(|last| has_it(last) && is_here(last)).then_some((name, entry))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::RELEASES;

    #[test]
    fn every_line_is_well_formed_and_can_be_found() {
        assert!(LIST.lines().map(name_of).is_sorted());
        for release in RELEASES {
            assert!(all(release).is_sorted_by(|(first, _), (second, _)| first < second));
            for (name, entry) in all(release) {
                assert_eq!(find(name, release).map(|(found, _)| found), Some(name));
                match entry {
                    Entry::Flag(listed) => drop(listed.default()),
                    Entry::Former(FormerFlag::Alias(other)) => {
                        assert!(matches!(find(other, release), Some((_, Entry::Flag(_)))), "{name}");
                    }
                    Entry::Former(FormerFlag::Obsolete(_)) => {}
                }
            }
            for name in ["", "A", "UseG1", "UseG1GC ", "UseG1GC product", "zzz", "茶"] {
                assert!(find(name, release).is_none(), "{name}");
            }
        }
    }
}
