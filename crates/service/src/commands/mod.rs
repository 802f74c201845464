//! The diagnostic commands of `jcmd`. A new command is an entry in [`COMMANDS`].

pub(crate) mod agents;
pub(crate) mod census;
pub(crate) mod java;
mod profiling;

use std::fmt::Write;
use std::path::Path;

use jvm_explain::Question;
use jvm_natives::system::thread_dump;
use jvm_runtime::meta::SYSTEM;
use jvm_runtime::{KnownMethod, Load, Thread, code, gc, memory, meta, vm};

use self::java::in_java;
use crate::heap_dump::{self, Existing, Gzip};
use crate::{flags, jmx_agent};

/// How the reason for refusing a command starts.
pub(crate) const ILLEGAL: &str = "java.lang.IllegalArgumentException: ";

/// The output of an operation, or the reason why it failed.
pub(crate) type Reply = Result<Vec<u8>, String>;

pub(crate) struct Command {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    /// Each option's name and description.
    pub(crate) options: &'static [(&'static str, &'static str)],
    /// The names of the arguments that are not options.
    pub(crate) operands: &'static [&'static str],
    run: fn(&mut Thread, &Arguments) -> Reply,
}

/// What follows a command's name.
#[derive(Default)]
struct Arguments {
    command: &'static str,
    options: Vec<(String, Option<String>)>,
    operands: Vec<String>,
}

const ALL: (&str, &str) = ("-all", "No effect: unreachable objects are always collected first");
/// The operands of a command that gets the rest of its line as it is.
const UNPARSED: &[&str] = &["options"];
const PARALLEL: (&str, &str) = ("-parallel", "No effect");

/// In alphabetical order.
pub(crate) static COMMANDS: &[Command] = &[
    Command::new("GC.class_histogram", "Provide statistics about the Java heap usage.", |thread, _| {
        Ok(census::class_histogram(thread).into())
    })
    .options(&[ALL, PARALLEL]),
    Command::new("GC.heap_dump", "Generate a HPROF format dump of the Java heap.", dump_heap)
        .options(&[
            ALL,
            PARALLEL,
            ("-gz", "Compress with gzip, at a level from 1 (fastest) to 9"),
            ("-overwrite", "Replace the file if it exists"),
        ])
        .operands(&["filename"]),
    Command::new("GC.heap_info", "Provide generic Java heap information.", heap_info),
    Command::new("GC.run", "Call java.lang.System.gc().", |thread, _| {
        gc::collect_garbage(thread, "Diagnostic Command");
        Ok(Vec::new())
    }),
    Command::new("GC.run_finalization", "Call java.lang.System.runFinalization().", |thread, _| {
        static RUN: KnownMethod = KnownMethod::new(&SYSTEM, "runFinalization", "()V");
        in_java(thread, |thread| RUN.call(thread, &[]).map(|_| Vec::new()))
    }),
    Command::of_recorder("JFR.check", "Checks running JFR recording(s)"),
    Command::of_recorder("JFR.configure", "Configure JFR"),
    Command::of_recorder("JFR.dump", "Copies contents of a JFR recording to file."),
    Command::of_recorder("JFR.start", "Starts a new JFR recording"),
    Command::of_recorder("JFR.stop", "Stops a JFR recording"),
    Command::of_recorder("JFR.view", "Display event data in predefined views"),
    Command::new("JVMTI.agent_load", "Load JVMTI native agent.", agents::load_file)
        .operands(&["library path", "agent option"]),
    Command::new("JVMTI.data_dump", "Signal the JVM to do a data-dump request for JVMTI.", |thread, _| {
        jvm_runtime::emit!(DumpRequested { thread });
        Ok(Vec::new())
    }),
    Command::new("ManagementAgent.start", "Start remote management agent.", |thread, arguments| {
        let property = |(name, value): &(String, Option<String>)| {
            format!("com.sun.management.{name}={}", value.as_deref().unwrap_or_default())
        };
        let properties = arguments.options.iter().map(property).collect::<Vec<_>>().join(",");
        in_java(thread, |thread| jmx_agent::start_remote(thread, &properties).map(|()| Vec::new()))
    })
    .options(jmx_agent::OPTIONS),
    Command::new("ManagementAgent.start_local", "Start local management agent.", |thread, _| {
        in_java(thread, |thread| jmx_agent::call(thread, &jmx_agent::START_LOCAL, &[]).map(|_| Vec::new()))
    }),
    Command::new("ManagementAgent.status", "Print the management agent status.", |thread, _| {
        in_java(thread, |thread| {
            let status = jmx_agent::call(thread, &jmx_agent::STATUS, &[])?;
            Ok((status.map(|status| thread.obj(status).to_text()).unwrap_or_default() + "\n").into())
        })
    }),
    Command::new("ManagementAgent.stop", "Stop remote management agent.", |thread, _| {
        in_java(thread, |thread| jmx_agent::call(thread, &jmx_agent::STOP, &[]).map(|_| Vec::new()))
    }),
    Command::new(
        "Thread.dump_to_file",
        "Dump threads, with stack traces, to a file in plain text or JSON format.",
        dump_threads,
    )
    .options(&[("-format", "plain or json"), ("-overwrite", "Replace the file if it exists")])
    .operands(&["filepath"]),
    Command::new("Thread.print", "Print all threads with stacktraces.", |thread, arguments| {
        Ok(thread_dump::text(thread, arguments.has("-l")).into())
    })
    .options(&[("-l", "Print java.util.concurrent locks"), ("-e", "No effect")]),
    Command::new("VM.check_classpath", "Check the class path, as --check-classpath does.", |thread, arguments| {
        ask(thread, Question::ClassPath { json: arguments.has("-json") })
    })
    .options(&[("-json", "Answer in JSON")]),
    Command::new("VM.class_report", "Write an HTML report on class loading so far.", |thread, arguments| {
        ask(thread, Question::Report(Path::new(arguments.required("filename")?)))
    })
    .operands(&["filename"]),
    Command::new("VM.class_trace", "Write class loading so far in Chrome trace format.", |thread, arguments| {
        ask(thread, Question::Trace(Path::new(arguments.required("filename")?)))
    })
    .operands(&["filename"]),
    Command::new("VM.classloaders", "Prints classloader hierarchy.", |thread, arguments| {
        Ok(census::class_loaders(thread, arguments.has("show-classes")).into())
    })
    .options(&[("show-classes", "Print loaded classes"), ("verbose", "No effect"), ("fold", "No effect")]),
    Command::new("VM.command_line", "Print the command line used to start this VM instance.", command_line),
    Command::new("VM.explain", "Explain the linkage errors, waits and leaked loaders seen so far.", |thread, _| {
        ask(thread, Question::Findings)
    }),
    Command::new("VM.flags", "Print VM flag options and their current values.", |_, arguments| {
        Ok(if arguments.has("-all") { flags::table() } else { flags::command_line() }.into())
    })
    .options(&[("-all", "Print all flags supported by the VM")]),
    Command::new("VM.native_memory", "Print native memory usage.", profiling::memory)
        .options(&[("summary", "No effect: there is only the summary"), ("scale", "KB, MB or GB")]),
    Command::new("VM.profile", "Sample for a while, and write flame graphs as an HTML page.", profiling::profile)
        .options(&[("duration", "How long to sample, as in 500ms, 30s or 2m. The default is 10s.")])
        .operands(&["filename"]),
    Command::new("VM.set_flag", "Sets VM flag option using the provided value.", |_, arguments| {
        let name = arguments.required("flag name")?;
        let outcome = flags::set(name, arguments.operands.get(1).map_or("", String::as_str));
        Ok(outcome.map_or_else(|reason| (reason + "\n").into(), |()| Vec::new()))
    })
    .operands(&["flag name", "string value"]),
    Command::new("VM.system_properties", "Print system properties.", |thread, _| {
        java::serialized(thread, &java::PROPERTIES)
    }),
    Command::new("VM.uptime", "Print VM uptime.", |_, _| {
        Ok(format!("{:.3} s\n", vm().started.elapsed().as_secs_f64()).into())
    }),
    Command::new("VM.version", "Print JVM version information.", version),
    Command::new("VM.why", "Tell the story of the classes that match a name or glob.", |thread, arguments| {
        ask(thread, Question::Why(arguments.required("class")?))
    })
    .operands(&["class"]),
    Command::new("help", "With no argument, list the commands. With the name of one, describe it.", help)
        .options(&[("-all", "Show each command's description")])
        .operands(&["command name"]),
];

/// Runs one command on each line. As in HotSpot, a failure ends the script.
pub(crate) fn run(thread: &mut Thread, script: &str) -> Reply {
    let mut output = Vec::new();
    for line in script.lines().map(str::trim).filter(|line| !line.starts_with('#')).take_while(|&line| line != "stop") {
        let mut words = split(line).into_iter();
        let Some(name) = words.next() else { continue };
        let command = find(&name).ok_or_else(|| illegal("Unknown diagnostic command"))?;
        let arguments = match line.strip_prefix(&name).filter(|_| command.operands == UNPARSED) {
            Some(rest) => Arguments { command: command.name, options: Vec::new(), operands: vec![rest.trim().into()] },
            None => command.parse(words)?,
        };
        output.extend((command.run)(thread, &arguments)?);
    }
    Ok(output)
}

pub(crate) fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| command.name == name)
}

/// The library writes this dump, which has the virtual threads too.
fn dump_threads(thread: &mut Thread, arguments: &Arguments) -> Reply {
    static DUMPER: jvm_runtime::KnownClass = jvm_runtime::KnownClass::new("jdk/internal/vm/ThreadDumper");
    if DUMPER.load(thread).inspect_err(|_| thread.clear_exception()).is_err() {
        return Err(illegal("Thread.dump_to_file needs JDK 21 or later"));
    }
    let path = arguments.operands.first().ok_or_else(|| illegal("The argument 'filepath' is mandatory."))?;
    let is_json = arguments.options.iter().any(|(name, value)| name == "-format" && value.as_deref() == Some("json"));
    let dump =
        KnownMethod::new(&DUMPER, if is_json { "dumpThreadsToJson" } else { "dumpThreads" }, "(Ljava/lang/String;Z)[B");
    in_java(thread, |thread| {
        let path = memory::new_string(thread, path)?;
        let reply = dump.call(thread, &[path.into(), arguments.has("-overwrite").into()])?.object();
        Ok(reply.map_or(Vec::new(), |reply| thread.obj(reply).to_vec()))
    })
}

fn illegal(reason: &str) -> String {
    format!("{ILLEGAL}{reason}")
}

/// Splits at spaces, except between quotes.
fn split(line: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for character in line.chars() {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, ' ') => words.push(String::new()),
            _ => words.last_mut().expect("there is always a word").push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

impl Command {
    const fn new(name: &'static str, description: &'static str, run: fn(&mut Thread, &Arguments) -> Reply) -> Command {
        Command { name, description, options: &[], operands: &[], run }
    }

    const fn of_recorder(name: &'static str, description: &'static str) -> Command {
        Command::new(name, description, profiling::recorder).operands(UNPARSED)
    }

    const fn options(self, options: &'static [(&'static str, &'static str)]) -> Command {
        Command { options, ..self }
    }

    const fn operands(self, operands: &'static [&'static str]) -> Command {
        Command { operands, ..self }
    }

    fn parse(&self, words: impl Iterator<Item = String>) -> Result<Arguments, String> {
        let mut arguments = Arguments { command: self.name, ..Arguments::default() };
        for word in words {
            let (name, value) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value)));
            if self.options.iter().any(|&(known, _)| known == name) {
                arguments.options.push((name.into(), value.map(String::from)));
            } else if let Some(&next) = self.operands.get(arguments.operands.len()).filter(|_| !word.starts_with('-')) {
                arguments.operands.push(value.filter(|_| next == name).unwrap_or(&word).into());
            } else if self.options.is_empty() && self.operands.is_empty() {
                return Err(illegal("The argument list of this diagnostic command should be empty."));
            } else {
                return Err(illegal(&format!("Unknown argument '{name}' in diagnostic command.")));
            }
        }
        Ok(arguments)
    }
}

impl Arguments {
    fn required(&self, name: &str) -> Result<&str, String> {
        self.operands
            .first()
            .map(String::as_str)
            .ok_or_else(|| illegal(&format!("The argument '{name}' is mandatory.")))
    }

    fn value(&self, option: &str) -> Option<&str> {
        self.options.iter().rfind(|(name, _)| name == option)?.1.as_deref()
    }

    /// Whether the option is given, and not as `false`.
    fn has(&self, option: &str) -> bool {
        self.options
            .iter()
            .rfind(|(name, _)| name == option)
            .is_some_and(|(_, value)| value.as_deref() != Some("false"))
    }
}

fn help(thread: &mut Thread, arguments: &Arguments) -> Reply {
    let mut text = String::new();
    match arguments.operands.first().map(|name| find(name).ok_or(name)) {
        None if arguments.has("-all") => {
            text.extend(COMMANDS.iter().map(|command| format!("{}\n\t{}\n\n", command.name, command.description)));
        }
        None => {
            text += "The following commands are available:\n";
            text.extend(COMMANDS.iter().map(|command| format!("{}\n", command.name)));
            text += "\nFor more information about a specific command use 'help <command>'.\n";
        }
        Some(Err(name)) => text = format!("Help unavailable : '{name}' : No such command\n"),
        Some(Ok(Command { name, description, .. })) if let Some(rest) = profiling::recorder_help(thread, name) => {
            text = format!("{name}\n{description}\n\n{rest}");
        }
        Some(Ok(Command { name, description, options, operands, .. })) => {
            let operand: String = operands.iter().map(|operand| format!(" <{operand}>")).collect();
            let (syntax, heading) = if options.is_empty() { ("", "") } else { (" [options]", "\nOptions:\n") };
            text = format!("{name}\n{description}\n\nSyntax : {name}{syntax}{operand}\n{heading}");
            text.extend(options.iter().map(|(option, description)| format!("\t{option} : {description}\n")));
        }
    }
    Ok(text.into())
}

fn ask(thread: &mut Thread, question: Question<'_>) -> Reply {
    jvm_explain::answer(thread, question).map(Vec::from)
}

fn dump_heap(thread: &mut Thread, arguments: &Arguments) -> Reply {
    let path = arguments.required("filename")?;
    let level = arguments.options.iter().rfind(|(name, _)| name == "-gz");
    let gzip = level.map(|(_, level)| Gzip::parse(level.as_deref().unwrap_or("1"))).transpose()?;
    let existing = if arguments.has("-overwrite") { Existing::Replace } else { Existing::Keep };
    Ok(heap_dump::write_and_describe(thread, Path::new(path), existing, gzip).into())
}

fn heap_info(_: &mut Thread, _: &Arguments) -> Reply {
    let stats = vm().heap.stats();
    let [total, used, max] = [stats.committed, stats.used, stats.max].map(|size| size >> 10);
    let mut text = format!(" generational heap   total {total}K, used {used}K, max {max}K\n");
    for (name, space) in
        ["eden", "survivor", "old", "pinned"].into_iter().zip([stats.eden, stats.survivor, stats.old, stats.pinned])
    {
        let _ = writeln!(text, "  {name:8} space total {}K, used {}K", space.committed >> 10, space.used >> 10);
    }
    let [metadata, code] = [meta::metadata_used(), code::code_used()].map(|size| size >> 10);
    Ok(format!("{text} Metaspace       used {metadata}K\n CodeCache       used {code}K\n").into())
}

fn command_line(_: &mut Thread, _: &Arguments) -> Reply {
    let [command, class_path, launcher] = ["sun.java.command", "java.class.path", "sun.java.launcher"]
        .map(|key| vm().property(key).filter(|value| !value.is_empty()).unwrap_or("<not set>"));
    let options: String = vm().options.arguments.iter().map(|option| format!("{option} ")).collect();
    let options = if options.is_empty() { options } else { format!("jvm_args: {options}\n") };
    let rest = format!("java_command: {command}\njava_class_path (initial): {class_path}\nLauncher Type: {launcher}");
    Ok(format!("VM Arguments:\n{options}{rest}\n").into())
}

fn version(_: &mut Thread, _: &Arguments) -> Reply {
    let [name, version] = ["java.vm.name", "java.vm.version"].map(|key| vm().property(key).unwrap_or_default());
    // The VM's version starts with the JDK's.
    let jdk = version.split('-').next().unwrap_or_default();
    Ok(format!("{name} version {version}\nJDK {jdk}\n").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_options_and_operands() {
        let parse = |line| find("GC.heap_dump").unwrap().parse(split(line).into_iter());
        let arguments = parse("-overwrite  -all=false 'my dump.hprof'").unwrap();
        assert!(arguments.has("-overwrite") && !arguments.has("-all") && !arguments.has("-gz"));
        assert_eq!(arguments.operands, ["my dump.hprof"]);
        assert_eq!(parse("filename=a=b").unwrap().operands, ["a=b"]);
        assert!(parse("one two").is_err() && parse("-nonsense").is_err());
    }
}
