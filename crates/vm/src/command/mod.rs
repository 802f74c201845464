//! The launcher's half of the command line: what to run, and on which class path. The rest is left for the VM.

#[cfg(test)]
mod tests;

use std::path::PathBuf;

use jvm_loader::Bytes;
use jvm_runtime::base::Release;

use crate::arguments::Arguments;
use crate::class_path;
use crate::failure::{Failure, Stream};
use crate::jdk::Jdk;
use crate::platform::{LAUNCHER_VARIABLE, Variables, decode, path, show};
use crate::tools::Tool;

pub(crate) const USAGE: &str = include_str!("usage.txt");
pub(crate) const NO_ARCHIVE: &str = "warning: Ignoring option -Xshare:dump; no archive was written";
/// The JDK's program that compiles a source file in memory and runs it.
pub(crate) const SOURCE_LAUNCHER: &[u8] = b"jdk.compiler/com.sun.tools.javac.launcher.Main";

/// The options that take the next word as a value, and what is missing without one. A long one also takes `=value`.
const VALUED: &[(&[&str], &str)] = &[
    (&["--class-path", "-classpath", "-cp"], "class path specification"),
    (&["--module-path", "-p"], "module path specification"),
    (&["--upgrade-module-path"], "module path specification"),
    (&["--add-modules"], "modules to be specified"),
    (&["--limit-modules"], "modules to be specified"),
    (&["--add-exports"], "modules to be specified"),
    (&["--add-opens"], "modules to be specified"),
    (&["--add-reads"], "modules to be specified"),
    (&["--patch-module"], "modules to be specified"),
    (&["--enable-native-access"], "modules to be specified"),
    (&["--module", "-m"], "module name"),
    (&["--describe-module", "-d"], "module name"),
    (&["--source"], "source version"),
    (&["--java-home"], "a folder"),
    (&["--make-jdk"], "a folder"),
    (&["--why"], "a class name or glob"),
    (&["--class-report"], "a file name"),
    (&["--profile"], "a file name"),
    (&["--class-trace"], "a file name"),
    (&["--baseline"], "a file name"),
    (&["--write-baseline"], "a file name"),
];

/// The options that decide what runs, which `JDK_JAVA_OPTIONS` must not do.
const DECISIVE: &str = "-jar -m --module --dry-run -h -help --help -? -X --help-extra -version --version \
    -fullversion --full-version --verify --disassemble --make-jdk";

/// Old spellings of VM options.
const ALIASES: &[(&str, &str)] = &[
    ("-verbosegc", "-verbose:gc"),
    ("-noverify", "-Xverify:none"),
    ("-verify", "-Xverify:all"),
    ("-verifyremote", "-Xverify:remote"),
    ("-noclassgc", "-Xnoclassgc"),
];

#[derive(Debug, Default)]
pub(crate) struct Command {
    pub(crate) action: Action,
    /// The program's arguments.
    pub(crate) arguments: Vec<Vec<u8>>,
    /// With wildcards expanded.
    pub(crate) class_path: Option<Vec<u8>>,
    /// What `-cp` or `CLASSPATH` gave, if `-jar` has taken its place.
    pub(crate) ignored_class_path: Option<Vec<u8>>,
    /// What follows `--check-classpath=`. With it, the program is checked and not run.
    pub(crate) check: Option<String>,
    /// Each is one word, in its long spelling.
    pub(crate) vm_options: Vec<Vec<u8>>,
    /// The text of the options that `jlink --add-options` has stored in the JDK.
    pub(crate) stored_options: Bytes,
    pub(crate) java_home: Option<PathBuf>,
    pub(crate) show_version: Option<Stream>,
    /// The whole `-XshowSettings` option.
    pub(crate) show_settings: Option<String>,
    pub(crate) dry_run: bool,
    pub(crate) release: &'static Release,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) enum Action {
    /// The command line names no program.
    #[default]
    Nothing,
    Help(Stream),
    Version(Stream),
    /// One line, which needs no VM.
    FullVersion(Stream),
    /// `-Xshare:dump`, which installers run. HotSpot's archive is of no use to this VM.
    DumpArchive,
    ListModules,
    MakeJdk(PathBuf),
    DescribeModule(Vec<u8>),
    ValidateModules,
    Run(Target, Vec<u8>),
    /// It works on the command's arguments, among which options may stand.
    Tool(Tool),
}

/// What a program's name stands for. The numbers are those of `LauncherHelper`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Class = 1,
    Jar = 2,
    Module = 3,
    Source = 4,
}

impl Command {
    pub(crate) fn parse(arguments: Vec<Vec<u8>>, variable: Variables<'_>) -> Result<Command, Failure> {
        let mut parser =
            Parser { words: Arguments::new(arguments, variable)?, command: Command::default(), target: None };
        let name = parser.options()?;
        if parser.command.check.is_some()
            && name.as_ref().is_some_and(|it| it.ends_with(b".war") || it.ends_with(b".jar"))
        {
            parser.target = Some(Target::Jar);
        }
        let Parser { words, mut command, target } = parser;
        command.arguments.extend(words.rest());
        if matches!(command.action, Action::Tool(_)) && command.arguments.is_empty() {
            let usage = "Usage: jvm [options] --verify <jar|folder|file>...\n   or  jvm [options] --disassemble <class|file>...";
            return Err(Failure::Launcher(usage.into()));
        }
        if command.class_path.is_none() {
            let names_a_class = name.is_some() && target.is_none() || command.action == Action::Tool(Tool::Disassemble);
            command.class_path = class_path::default(variable, names_a_class);
        }
        if command.action != Action::Nothing {
            return Ok(command);
        }
        let is_java = |name: &[u8]| name.last_chunk::<5>().is_some_and(|end| end.eq_ignore_ascii_case(b".java"));
        let is_source = name.as_ref().is_some_and(|name| is_java(name) && path(name).exists());
        match (target.unwrap_or(if is_source { Target::Source } else { Target::Class }), name) {
            (Target::Source, name) => {
                command.vm_options.push(b"--add-modules=ALL-DEFAULT".to_vec());
                command.arguments.splice(..0, name);
                command.action = Action::Run(Target::Source, SOURCE_LAUNCHER.to_vec());
            }
            (Target::Jar, Some(jar)) => {
                if std::fs::File::open(path(&jar)).is_err() {
                    return Err(Failure::Launcher(format!("Error: Unable to access jarfile {}", show(&jar))));
                }
                command.ignored_class_path = command.class_path.replace(jar.clone());
                command.action = Action::Run(Target::Jar, jar);
            }
            (Target::Jar, None) => {
                return Err(Failure::Launcher(format!(
                    "Error: -jar requires jar file specification\n{}",
                    usage().trim_end()
                )));
            }
            (target, Some(name)) => command.action = Action::Run(target, name),
            (_, None) => {}
        }
        Ok(command)
    }

    /// Makes it what the `java` of `jdk` would have understood.
    pub(crate) fn adapt_to(&mut self, jdk: &Jdk) {
        let release = jdk.release;
        (self.release, self.stored_options) = (release, jdk.stored_options());
        match (&mut self.action, release.source_launcher) {
            (Action::Run(Target::Source, name), Some(launcher)) => *name = launcher.into(),
            // The file's name is taken for a class's. With no file, the option that asked for one is refused.
            (Action::Run(Target::Source, _), None) if !self.arguments.is_empty() => {
                self.vm_options.pop();
                self.action = Action::Run(Target::Class, self.arguments.remove(0));
            }
            _ => {}
        }
        if !release.has_modules {
            self.class_path.get_or_insert_with(|| b".".to_vec());
        }
    }

    /// The value of `sun.java.command`.
    pub(crate) fn description(&self) -> Option<String> {
        let Action::Run(_, name) = &self.action else { return None };
        let words: Vec<&[u8]> = [name].into_iter().chain(&self.arguments).map(Vec::as_slice).collect();
        Some(decode(&words.join(&b' ')))
    }
}

struct Parser {
    words: Arguments,
    command: Command,
    /// What an option has said that the program is.
    target: Option<Target>,
}

impl Parser {
    /// Reads up to the program's name, and returns that.
    fn options(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        while let Some(word) = self.words.next()? {
            self.check_origin(&word)?;
            if !word.starts_with(b"-") {
                let Action::Tool(_) = self.command.action else { return Ok(Some(word)) };
                self.command.arguments.push(word);
                continue;
            }
            match self.value(&word)? {
                Some(("--module", name)) => {
                    let module = name.split(|&byte| byte == b'/').next().unwrap_or_default();
                    self.command.vm_options.push([b"-Djdk.module.main=", module].concat());
                    self.target = Some(Target::Module);
                    return Ok(Some(name));
                }
                Some((option, value)) => self.valued_option(option, value),
                None => self.plain_option(word),
            }
            if matches!(self.command.action, Action::Help(_) | Action::Version(_) | Action::FullVersion(_)) {
                break;
            }
        }
        Ok(None)
    }

    fn check_origin(&self, word: &[u8]) -> Result<(), Failure> {
        if !self.words.in_variable {
            return Ok(());
        }
        let word = show(word);
        let complaint = if !word.starts_with('-') {
            "Cannot specify main class".into()
        } else if DECISIVE.split(' ').any(|option| option == word) || word.starts_with("--module=") {
            let file = self.words.file.as_ref().map(|file| format!(" in {}", show(file)));
            format!("Option {word}{} is not allowed", file.unwrap_or_default())
        } else {
            return Ok(());
        };
        Err(Failure::Launcher(format!("Error: {complaint} in environment variable {LAUNCHER_VARIABLE}")))
    }

    /// If this option takes a value: its long name, and the value.
    fn value(&mut self, word: &[u8]) -> Result<Option<(&'static str, Vec<u8>)>, Failure> {
        let equals = word.iter().position(|&byte| byte == b'=').filter(|_| word.starts_with(b"--"));
        let name = &word[..equals.unwrap_or(word.len())];
        let Some((names, missing)) = VALUED.iter().find(|(names, _)| names.iter().any(|n| n.as_bytes() == name)) else {
            return Ok(None);
        };
        let value = match equals {
            Some(equals) => Some(word[equals + 1..].to_vec()),
            None => self.words.next()?.filter(|value| !value.starts_with(b"-")),
        };
        match value.filter(|value| !value.is_empty() || names[0] == "--class-path") {
            Some(value) => Ok(Some((names[0], value))),
            None => Err(Failure::Launcher(format!("Error: {} requires {missing}", show(word)))),
        }
    }

    fn valued_option(&mut self, option: &str, value: Vec<u8>) {
        let command = &mut self.command;
        match option {
            "--class-path" => command.class_path = Some(class_path::expand_wildcards(&value)),
            "--java-home" => command.java_home = Some(path(&value).into()),
            "--make-jdk" => command.action = Action::MakeJdk(path(&value).into()),
            "--describe-module" => command.action = Action::DescribeModule(value),
            "--source" => {
                self.target = Some(Target::Source);
                command.vm_options.push([&b"-Djdk.internal.javac.source="[..], &value].concat());
            }
            _ => command.vm_options.push([option.as_bytes(), b"=", &value].concat()),
        }
    }

    fn plain_option(&mut self, word: Vec<u8>) {
        let command = &mut self.command;
        if let Some(class_path) = word.strip_prefix(b"-Djava.class.path=") {
            command.class_path = Some(class_path.to_vec());
            return;
        }
        match &*show(&word) {
            "-jar" => self.target = Some(Target::Jar),
            "-h" | "-help" | "-?" | "-X" => command.action = Action::Help(Stream::Err),
            "--help" | "--help-extra" => command.action = Action::Help(Stream::Out),
            "-version" => command.action = Action::Version(Stream::Err),
            "--version" => command.action = Action::Version(Stream::Out),
            "-fullversion" => command.action = Action::FullVersion(Stream::Err),
            "--full-version" => command.action = Action::FullVersion(Stream::Out),
            "-showversion" => command.show_version = Some(Stream::Err),
            "--show-version" => command.show_version = Some(Stream::Out),
            "-Xinternalversion" => command.action = Action::Version(Stream::Out),
            "-Xshare:dump" => command.action = Action::DumpArchive,
            "--list-modules" => command.action = Action::ListModules,
            "--validate-modules" => {
                command.action = Action::ValidateModules;
                command.vm_options.push(b"-Djdk.module.validation=true".to_vec());
            }
            "--show-module-resolution" => {
                command.vm_options.push(b"-Djdk.module.showModuleResolution=true".to_vec());
            }
            "--verify" => command.action = Action::Tool(Tool::Verify),
            "--disassemble" => command.action = Action::Tool(Tool::Disassemble),
            "--check-classpath" => command.check = Some("text".into()),
            text if let Some(manner) = text.strip_prefix("--check-classpath=") => command.check = Some(manner.into()),
            "--dry-run" => command.dry_run = true,
            "--disable-@files" => self.words.stop_expanding(),
            "-Xdiag" => command.vm_options.push(b"-Dsun.java.launcher.diag=true".to_vec()),
            "-server" | "-client" => {}
            text if text == "-XshowSettings" || text.starts_with("-XshowSettings:") => {
                command.show_settings = Some(text.into());
            }
            text if text.starts_with("-splash:") || text.starts_with("-XXaltjvm=") => {}
            "-checksource" | "-cs" | "-noasyncgc" => {}
            text if let Some((_, option)) = ALIASES.iter().find(|(alias, _)| *alias == text) => {
                command.vm_options.push(option.as_bytes().to_vec());
            }
            _ if let [b'-', b'm', b's' | b'x', b'0'..=b'9', ..] | [b'-', b's', b's', b'0'..=b'9', ..] = word[..] => {
                command.vm_options.push([b"-X", &word[1..]].concat());
            }
            _ => command.vm_options.push(word.clone()),
        }
    }
}

/// A link to this program that is called `java` shows that name.
pub(crate) fn usage() -> String {
    let is_java = std::env::args_os().next().is_some_and(|program| std::path::Path::new(&program).ends_with("java"));
    if is_java { USAGE.replace("Usage: jvm ", "Usage: java ").replace("or  jvm ", "or  java ") } else { USAGE.into() }
}
