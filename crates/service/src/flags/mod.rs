//! The VM's flags, as `HotSpotDiagnosticMXBean` and the tools show and set them.

mod facts;

use jvm_runtime::base::{Access, Flag, FlagKind, Origin, Setting};
use jvm_runtime::{flags, release};

fn is_shown(flag: &Flag) -> bool {
    flag.access() != Access::Unlisted && !flag.is_locked(flags())
}

/// In alphabetical order.
pub(crate) fn all() -> Vec<Flag> {
    Flag::all(release()).filter(is_shown).collect()
}

pub(crate) fn find(name: &str) -> Option<Flag> {
    Flag::named(name, release()).filter(is_shown)
}

/// The value that is in force, and who has asked for one.
pub(crate) fn state(flag: Flag) -> (Setting, Origin) {
    let (asked, origin) = (flag.setting(flags()), flag.origin(flags()));
    let chosen = || facts::choice(flag.name).filter(|_| origin == Origin::Default);
    match facts::fact(flag.name).or_else(chosen) {
        Some(value) if origin == Origin::Default && value != asked => (value, Origin::Ergonomic),
        value => (value.unwrap_or(asked), origin),
    }
}

fn show(flag: Flag, value: &Setting) -> String {
    match *value {
        Setting::Number(number) if !flag.c_type().starts_with("int") => number.cast_unsigned().to_string(),
        _ => value.to_string(),
    }
}

pub(crate) fn as_option(flag: Flag) -> String {
    match state(flag).0 {
        Setting::Switch(on) => format!("-XX:{}{}", if on { '+' } else { '-' }, flag.name),
        value => format!("-XX:{}={}", flag.name, show(flag, &value)),
    }
}

/// One line of the flags that are not at their defaults.
pub(crate) fn command_line() -> String {
    let chosen = all().into_iter().filter(|&flag| state(flag).1 != Origin::Default);
    chosen.map(|flag| as_option(flag) + " ").collect::<String>() + "\n"
}

/// Every flag, in the columns of `-XX:+PrintFlagsFinal`.
pub(crate) fn table() -> String {
    format!("[Global flags]\n{}", all().into_iter().map(row).collect::<String>())
}

fn row(flag: Flag) -> String {
    let (value, origin) = state(flag);
    let (c_type, name, value) = (flag.c_type(), flag.name, show(flag, &value).replace('\n', " "));
    let access = match flag.access() {
        Access::Manageable => "{manageable}",
        Access::Diagnostic => "{diagnostic}",
        Access::Experimental => "{experimental}",
        Access::Product | Access::Unlisted => "{product}",
    };
    if !release().has_modules {
        let sign = if origin == Origin::Default { " =" } else { ":=" };
        return format!("{c_type:>9} {name:40} {sign} {value:35} {access}\n");
    }
    let origin = match origin {
        Origin::Default => "default",
        Origin::CommandLine => "command line",
        Origin::Ergonomic => "ergonomic",
        Origin::Management => "management",
    };
    format!("{c_type:>9} {name:40} = {value:30} {access:>20} {{{origin}}}\n")
}

pub(crate) fn set(name: &str, text: &str) -> Result<(), String> {
    let flag = find(name).filter(Flag::is_live).ok_or_else(|| format!("flag '{name}' cannot be changed"))?;
    flag.change(flags(), text).ok_or_else(|| match flag.kind() {
        FlagKind::Switch => format!("flag '{name}' takes a boolean value (1/0 or true/false)"),
        _ => format!("flag '{name}' takes a number of type {} in its range", flag.c_type()),
    })
}
