//! The VM's flags, as `HotSpotDiagnosticMXBean` and the tools show and set them.

use std::collections::BTreeSet;

use jvm_runtime::base::{Flag, Origin, Setting};
use jvm_runtime::{flags, release, vm};

/// In alphabetical order.
pub(crate) fn all() -> Vec<&'static Flag> {
    let mut all: Vec<_> = Flag::all(release()).collect();
    all.sort_by_key(|flag| flag.name);
    all
}

pub(crate) fn find(name: &str) -> Option<&'static Flag> {
    Flag::named(name, release())
}

fn name_in(option: &str) -> Option<&str> {
    option.strip_prefix("-XX:")?.trim_start_matches(['+', '-']).split('=').next()
}

/// A flag as an option, if it is known or was given.
pub(crate) fn as_option(name: &str) -> Option<String> {
    match find(name).map(|flag| flag.setting(flags())) {
        Some(Setting::Switch(on)) => Some(format!("-XX:{}{name}", if on { '+' } else { '-' })),
        Some(value) => Some(format!("-XX:{name}={value}")),
        None => vm().options.arguments.iter().rfind(|word| name_in(word) == Some(name)).cloned(),
    }
}

/// One line of the flags that are not at their defaults, and of the others that were given.
pub(crate) fn command_line() -> String {
    let chosen = Flag::all(release()).filter(|flag| flag.origin(flags()) != Origin::Default).map(|flag| flag.name);
    let names: BTreeSet<_> = chosen.chain(vm().options.arguments.iter().filter_map(|word| name_in(word))).collect();
    names.into_iter().filter_map(as_option).map(|option| option + " ").collect::<String>() + "\n"
}

/// Every flag, in the columns of `-XX:+PrintFlagsFinal`.
pub(crate) fn table() -> String {
    let row = |flag: &Flag| {
        let (c_type, name, value) = (flag.c_type(), flag.name, flag.setting(flags()));
        let kind = if flag.is_live() { "{manageable}" } else { "{product}" };
        let origin = match flag.origin(flags()) {
            Origin::Default => "default",
            Origin::CommandLine => "command line",
            Origin::Ergonomic => "ergonomic",
            Origin::Management => "management",
        };
        format!("{c_type:>9} {name:40} = {value:30} {kind:>20} {{{origin}}}\n")
    };
    format!("[Global flags]\n{}", all().into_iter().map(row).collect::<String>())
}

pub(crate) fn set(name: &str, text: &str) -> Result<(), String> {
    let flag = find(name).filter(|flag| flag.is_live()).ok_or_else(|| format!("flag '{name}' cannot be changed"))?;
    // Only a switch can refuse a text.
    flag.change(flags(), text).ok_or_else(|| format!("flag '{name}' takes a boolean value (1/0 or true/false)"))
}
