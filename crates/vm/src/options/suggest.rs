//! The error for an unknown option, with the known one that it most resembles.

use jvm_runtime::base::{Flag, FlagKind, Release};

use crate::command::USAGE;
use crate::failure::Failure;

pub(super) fn unrecognized(option: &str, release: &Release) -> Failure {
    let (error, suggestion) = match option.strip_prefix("-XX:") {
        Some(flag) => {
            let flag = flag.strip_prefix(['+', '-']).unwrap_or(flag);
            (format!("Unrecognized VM option '{flag}'"), nearest_flag(flag, release))
        }
        None => (format!("Unrecognized option: {option}"), nearest_option(option)),
    };
    Failure::Option(match suggestion {
        Some(suggestion) => format!("{error}\nDid you mean '{suggestion}'?"),
        None => error,
    })
}

fn nearest_flag(flag: &str, release: &Release) -> Option<String> {
    let shown = |known: Flag| {
        let name = known.name;
        (name, if known.kind() == FlagKind::Switch { format!("(+/-){name}") } else { format!("{name}=<value>") })
    };
    nearest(flag.split('=').next()?, Flag::all(release).map(shown))
}

/// The candidates are the options that `--help` shows.
fn nearest_option(option: &str) -> Option<String> {
    let words =
        USAGE.split([' ', '\n', ',', ';', '[', '<', '|']).filter(|word| word.len() > 2 && word.starts_with('-'));
    let name = option.split(|c: char| c == '=' || c.is_ascii_digit()).next()?;
    // A launcher's option is unknown to the VM when it comes from `JAVA_TOOL_OPTIONS`.
    nearest(name, words.map(|word| (word, word.to_owned()))).filter(|nearest| nearest != option)
}

/// Takes pairs of a name and the way to show it. More than one slip in four letters is no resemblance.
fn nearest<'a>(name: &str, candidates: impl Iterator<Item = (&'a str, String)>) -> Option<String> {
    let name = name.to_lowercase();
    let distances = candidates.map(|(known, shown)| (strsim::osa_distance(&name, &known.to_lowercase()), shown));
    distances
        .min_by_key(|&(distance, _)| distance)
        .filter(|&(distance, _)| distance <= name.len() / 4)
        .map(|(_, shown)| shown)
}
