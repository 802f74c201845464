//! The `-XX:` options as tools print them.

use jvm_runtime::{Value, vm};

/// Those that the VM reports to `HotSpotDiagnosticMXBean`, and any others that were given.
pub(super) fn all() -> Vec<String> {
    let known = crate::management::flags::flags().into_iter().map(|(name, value)| match value {
        Value::Long(number) => format!("-XX:{name}={number}"),
        switch => format!("-XX:{}{name}", if switch.int() == Some(0) { '-' } else { '+' }),
    });
    let given = vm().options.arguments.iter().rev().filter(|argument| argument.starts_with("-XX:")).cloned();
    let mut flags: Vec<_> = known.chain(given).collect();
    flags.sort_by(|one, other| name_of(one).cmp(name_of(other)));
    flags.dedup_by(|one, other| name_of(one) == name_of(other));
    flags
}

pub(super) fn find(name: &str) -> Option<String> {
    all().into_iter().find(|flag| name_of(flag) == name)
}

fn name_of(flag: &str) -> &str {
    flag["-XX:".len()..].trim_start_matches(['+', '-']).split('=').next().unwrap_or_default()
}
