//! The JDK's tools in a home that has no `libjvm.so` for their launchers to load. Each becomes a script that calls `java`.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use jvm_sys::elf::Binary;

use crate::class_path::expand_wildcards;
use crate::platform::Variables;

/// `java --as-tool OPTION... -- ARGUMENT...`, where the last option is the main class.
pub(crate) const AS_TOOL: &[u8] = b"--as-tool";

/// Puts a script in the place of a launcher, from the options that are compiled into that.
pub(super) fn replace(launcher: &Path) -> io::Result<()> {
    let bytes = fs::read(launcher)?;
    let strings: Vec<_> = Binary::parse(&bytes).iter().flat_map(Binary::strings).collect();
    let unknown = || io::Error::other(format!("{} names no main class", launcher.display()));
    let main = strings.iter().find(|text| is_main_class(text)).ok_or_else(unknown)?;
    let options: Vec<_> = strings.iter().filter_map(|text| vm_option(text.strip_prefix("-J")?)).collect();
    let options = shlex::try_join(options.iter().map(String::as_str)).map_err(io::Error::other)?;
    let jars =
        strings.iter().filter(|text| matches!(**text, "/lib/tools.jar" | "/lib/sa-jdi.jar" | "/lib/jconsole.jar"));
    let source = match main.contains('/') {
        true => "-m".into(),
        false => format!("-cp \"{}\"", jars.map(|jar| format!("$home{jar}:")).collect::<String>() + "$home/classes"),
    };
    let script = format!(
        "#!/bin/sh\nself=$(readlink -f \"$0\")\nhome=${{self%/*/*}}\n\
        exec \"$home/bin/java\" --as-tool \"-Dapplication.home=$home\" {options} {source} {main} -- \"$@\"\n"
    );
    fs::remove_file(launcher)?;
    fs::write(launcher, script)?;
    fs::set_permissions(launcher, Permissions::from_mode(0o755))
}

/// Such as `sun.tools.jar.Main`, with or without a module.
fn is_main_class(text: &str) -> bool {
    let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || it == '.' || it == '/');
    is_plain && text.rsplit_once('.').is_some_and(|(_, class)| class.starts_with(|it: char| it.is_ascii_uppercase()))
}

/// The strings come in no order, so the value of an option is known by its form.
fn vm_option(text: &str) -> Option<String> {
    match text {
        "--add-modules" | "--add-opens" => None,
        "ALL-DEFAULT" => Some(format!("--add-modules={text}")),
        _ if text.starts_with('-') => Some(text.into()),
        _ => text.contains('=').then(|| format!("--add-opens={text}")),
    }
}

/// What follows [`AS_TOOL`], as arguments for `java`. An argument `-JOPTION` is for the VM.
pub(crate) fn launcher_arguments(words: &[Vec<u8>], variable: Variables<'_>) -> Vec<Vec<u8>> {
    let end = words.iter().position(|word| word == b"--").unwrap_or(words.len());
    let (own, given) = (&words[..end], words.get(end + 1..).unwrap_or_default());
    let start = own.iter().position(|word| word == b"-m" || word == b"-cp").unwrap_or(own.len());
    let mut all = own[..start].to_vec();
    all.extend(variable("CLASSPATH").map(|path| [&b"-Denv.class.path="[..], &expand_wildcards(&path)].concat()));
    all.extend(given.iter().filter_map(|word| word.strip_prefix(b"-J")).map(Vec::from));
    all.extend_from_slice(&own[start..]);
    let mut follows_option = false;
    for word in given.iter().filter(|word| !word.starts_with(b"-J")) {
        all.push(match word.strip_prefix(b"--class-path=") {
            Some(path) => [&b"--class-path="[..], &expand_wildcards(path)].concat(),
            None if follows_option => expand_wildcards(word),
            None => word.clone(),
        });
        follows_option = matches!(&word[..], b"-cp" | b"-classpath" | b"--class-path");
    }
    all
}
