//! `jcmd JFR.*`, and the options that do the same when the VM starts. The library carries them out.

use jvm_runtime::base::parse_size;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{
    BasicType, Cause, ClassRef, KnownClass, KnownMethod, Local, MethodRef, Result, Thread, Value, call, link, memory,
    release, throw, vm,
};

use super::{OLDEST_RELEASE, log};

/// The numbers that `JFR.configure` takes, in the library's order, each under its names there and in
/// `-XX:FlightRecorderOptions`.
const SIZES: [&[&str]; 5] = [
    &["globalbuffercount", "numglobalbuffers"],
    &["globalbuffersize"],
    &["thread_buffer_size", "threadbuffersize"],
    &["memorysize"],
    &["maxchunksize"],
];
/// Options of HotSpot's recorder that mean nothing to this one.
const IGNORED: [&str; 4] = ["old-object-queue-size", "retransform", "samplethreads", "sampleprotection"];

/// The text of a command. `name` is as in `JFR.start`, without the `JFR.`. The thread has a `java.lang.Thread`.
pub fn run(thread: &mut Thread, name: &str, arguments: &str) -> Result<String> {
    let lines = match name {
        "configure" => configure(thread, arguments.split(' '), true),
        _ => execute(thread, name, "attach", arguments, ' '),
    };
    match lines {
        Ok(lines) => Ok(lines.iter().map(|line| format!("{line}\n")).collect()),
        // As on HotSpot, a refusal is the command's output.
        Err(_) if thread.exception().is_some_and(|it| it.class().name().ends_with(b"/DCmdException")) => {
            Ok(reason(thread) + "\n")
        }
        Err(thrown) => Err(thrown),
    }
}

/// The library's description of a command.
pub fn help(thread: &mut Thread, name: &str) -> Result<String> {
    let (class, command) = new_command(thread, name)?;
    let method = method(thread, class, if release().feature < 22 { "printHelp" } else { "getHelp" }, 1)?;
    let lines = call::virtually(thread, method, &[command.into()])?;
    Ok(texts(thread, lines).join("\n") + "\n")
}

pub(super) fn start(thread: &mut Thread, configuration: &[String], recordings: &[String]) -> Result<(), String> {
    let start_all = |thread: &mut Thread| {
        for options in configuration {
            configure(thread, options.split(','), false)?;
        }
        for options in recordings {
            for line in execute(thread, "start", "internal", options, ',')? {
                log::write(log::STARTUP, log::INFO, &line);
            }
        }
        Ok(())
    };
    thread.scope(|thread| start_all(thread).map_err(|_: jvm_runtime::Thrown| reason(thread)))
}

/// Takes the pending exception.
fn reason(thread: &mut Thread) -> String {
    let description = thread.take_exception().map(|exception| thread.describe(exception)).unwrap_or_default();
    description.split_once("DCmdException: ").map_or(&*description, |parts| parts.1).into()
}

fn new_command(thread: &mut Thread, name: &str) -> Result<(ClassRef, Local)> {
    static MODULES: KnownClass = KnownClass::new("jdk/internal/module/Modules");
    static LOAD: KnownMethod = KnownMethod::new(&MODULES, "loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");
    if release().feature < OLDEST_RELEASE {
        return Err(throw::new(thread, &ILLEGAL_ARGUMENT, "The flight recorder needs JDK 17 or later"));
    }
    if vm().registry.boot_loader().module_of_package(b"jdk/jfr").is_none_or(|module| !module.is_named()) {
        let module = memory::new_string(thread, "jdk.jfr")?;
        LOAD.call(thread, &[module.into()])?;
    }
    let class = format!("jdk/jfr/internal/dcmd/DCmd{}{}", name[..1].to_uppercase(), &name[1..]);
    let Some(class) = link::load_class(thread, vm().registry.boot_loader(), class.as_bytes(), Cause::Vm)? else {
        return Err(throw::new(thread, &ILLEGAL_ARGUMENT, &format!("JFR.{name} needs a later JDK")));
    };
    link::initialize(thread, class, Cause::Vm)?;
    let constructor = method(thread, class, "<init>", 1)?;
    Ok((class, call::construct(thread, constructor, &[])?))
}

/// The method of this name that has so many arguments, with the receiver.
fn method(thread: &mut Thread, class: ClassRef, name: &str, count: usize) -> Result<MethodRef> {
    let mut methods = class.ancestry().flat_map(ClassRef::methods);
    let found = methods.find(|method| method.name() == name.as_bytes() && method.argument_count() == count);
    found.ok_or_else(|| throw::new(thread, &throw::NO_SUCH_METHOD_ERROR, &format!("{class:?}.{name}")))
}

fn texts(thread: &Thread, array: Value) -> Vec<String> {
    let Some(array) = array.object().map(|array| thread.obj(array)) else { return Vec::new() };
    (0..array.length()).filter_map(|index| array.element(index)).map(|line| line.to_text()).collect()
}

fn execute(thread: &mut Thread, name: &str, source: &str, arguments: &str, separator: char) -> Result<Vec<String>> {
    let (class, command) = new_command(thread, name)?;
    let (source, arguments) = (memory::new_string(thread, source)?, memory::new_string(thread, arguments)?);
    let method = method(thread, class, "execute", 4)?;
    let lines =
        call::virtually(thread, method, &[command.into(), source.into(), arguments.into(), (separator as i32).into()])?;
    Ok(texts(thread, lines))
}

fn configure<'a>(thread: &mut Thread, options: impl Iterator<Item = &'a str>, is_verbose: bool) -> Result<Vec<String>> {
    // The receiver and `is_verbose` come first. Null leaves a setting as it is.
    let mut arguments = [Value::NULL; 11];
    for option in options.filter(|option| !option.is_empty()) {
        let (name, value) = option.split_once('=').unwrap_or((option, "true"));
        let number = parse_size(value).and_then(|number| i64::try_from(number).ok());
        let size = SIZES.iter().position(|names| names.contains(&name));
        let (index, value) = match (name, size, number) {
            ("repositorypath" | "repository", ..) => (2, Some(memory::new_string(thread, value)?)),
            ("dumppath", ..) => (3, Some(memory::new_string(thread, value)?)),
            ("stackdepth", _, Some(depth @ ..=0x7fff_ffff)) => {
                (4, call::new_box(thread, BasicType::Int, depth as u64)?)
            }
            (_, Some(index), Some(size)) => (5 + index, call::new_box(thread, BasicType::Long, size as u64)?),
            ("preserve-repository", ..) if release().feature >= 21 => {
                (10, call::new_box(thread, BasicType::Boolean, (value == "true").into())?)
            }
            _ if IGNORED.contains(&name) => continue,
            _ => {
                return Err(throw::new(
                    thread,
                    &ILLEGAL_ARGUMENT,
                    &format!("Invalid option of the flight recorder: {option}"),
                ));
            }
        };
        arguments[index] = value.into();
    }
    let (class, command) = new_command(thread, "configure")?;
    (arguments[0], arguments[1]) = (command.into(), is_verbose.into());
    let method = method(thread, class, "execute", arguments.len())?;
    let lines = call::virtually(thread, method, &arguments)?;
    Ok(texts(thread, lines))
}
