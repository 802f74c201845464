//! The options that explain class loading, and handing the VM's settings to `jvm-explain`.

use std::path::PathBuf;

use jvm_explain::{CheckOptions, Format, Launch, Mode};

use crate::class_path;
use crate::command::{Action, Command, Target};
use crate::failure::{Failure, Stream};
use crate::jdk::Jdk;
use crate::options::Options;
use crate::platform::{path, show};

/// The exit status of a check that could not be made. One that finds errors gives 1.
const CANNOT_CHECK: i32 = 2;

/// Whether the word is one of these options.
pub(crate) fn accept(options: &mut jvm_explain::Options, word: &[u8]) -> Result<bool, Failure> {
    // The current folder is the same at exit, but a missing folder is better told of now.
    let file = |option: &str, name: &[u8]| match path(name).parent().filter(|folder| !folder.as_os_str().is_empty()) {
        Some(folder) if !folder.is_dir() => {
            Err(Failure::Launcher(format!("Error: {option}: {} is not a folder", folder.display())))
        }
        _ => Ok(Some(path(name).to_owned())),
    };
    let mut parts = word.splitn(2, |&byte| byte == b'=');
    match (parts.next().unwrap_or_default(), parts.next()) {
        (b"--explain", None | Some(b"errors")) => options.mode = Some(Mode::Errors),
        (b"--explain", Some(b"all")) => options.mode = Some(Mode::All),
        (b"--explain", Some(b"off")) => options.mode = Some(Mode::Off),
        (b"--explain", Some(other)) => {
            return Err(Failure::Launcher(format!("Error: --explain takes errors, all or off, not {}", show(other))));
        }
        (b"--why", Some(pattern)) => options.why.push(show(pattern).to_string()),
        (b"--class-report", Some(name)) => options.report = file("--class-report", name)?,
        (b"--class-trace", Some(name)) => options.trace = file("--class-trace", name)?,
        (b"--baseline", Some(name)) => options.baseline = Some(path(name).to_owned()),
        (b"--write-baseline", Some(name)) => options.new_baseline = Some(path(name).to_owned()),
        _ => return Ok(false),
    }
    Ok(true)
}

pub(crate) fn describe_launch(command: &Command, options: &Options) -> Launch {
    let (main_class, archive) = match &command.action {
        Action::Run(Target::Class, name) => (Some(show(name).to_string()), None),
        Action::Run(Target::Module, name) => (show(name).split_once('/').map(|(_, class)| class.to_owned()), None),
        Action::Run(Target::Jar, jar) => (None, Some(path(jar).to_owned())),
        _ => (None, None),
    };
    let given = if archive.is_some() { &command.ignored_class_path } else { &command.class_path };
    let entries = given.iter().flat_map(|entries| class_path::entries(entries));
    let boot_path = options.classes.boot_paths.iter().flat_map(|entries| class_path::entries(entries));
    let agents = options.agents.iter().filter_map(|argument| argument.split(|&byte| byte == b'=').next());
    Launch {
        main_class,
        archive,
        class_path: entries.map(|entry| path(entry).to_owned()).collect(),
        boot_path: boot_path.map(|entry| path(entry).to_owned()).collect(),
        agents: agents.map(|jar| path(jar).to_owned()).collect(),
        properties: options.runtime.properties.clone(),
        preview: options.classes.preview,
        ..Launch::default()
    }
}

pub(crate) fn on_jdk(launch: Launch, jdk: &Jdk) -> Launch {
    Launch { java_home: jdk.home.clone(), release: jdk.release.feature, ..launch }
}

/// `--check-classpath`. Returns the exit status.
pub(crate) fn check(command: &Command, options: Options, jdk: Result<Jdk, Failure>) -> i32 {
    let verdict = jdk.and_then(|jdk| {
        let mut launch = on_jdk(options.launch, &jdk);
        let starts_module = matches!(command.action, Action::Run(Target::Module, _));
        if launch.archive.is_none() && launch.class_path.is_empty() && !starts_module {
            launch.class_path.push(PathBuf::from("."));
        }
        let verdict =
            check_options(command, options.explain).and_then(|it| jvm_explain::check_class_path(&launch, &it));
        verdict.map_err(|reason| Failure::Launcher(format!("Error: --check-classpath {reason}")))
    });
    match verdict {
        Ok(verdict) => {
            Stream::Out.write(&verdict.text);
            i32::from(!verdict.has_passed)
        }
        Err(failure) => failure.report().max(CANNOT_CHECK),
    }
}

fn check_options(command: &Command, given: jvm_explain::Options) -> Result<CheckOptions, String> {
    if matches!(command.action, Action::Run(Target::Source, _)) {
        return Err("checks a class path, a module path, a jar or a WAR, not a source file".into());
    }
    let (baseline, new_baseline) = (given.baseline, given.new_baseline);
    let mut options = CheckOptions { for_standard_output: true, baseline, new_baseline, ..CheckOptions::default() };
    for word in command.check.iter().flat_map(|words| words.split(',')) {
        match word {
            "text" => options.format = Format::Text,
            "json" => options.format = Format::Json,
            "sarif" => options.format = Format::Sarif,
            "strict" => options.strict = true,
            _ => return Err(format!("takes text, json, sarif and strict, not {word}")),
        }
    }
    Ok(options)
}
