//! The launcher's side of the cache: where it is, which stores a run uses, and `jvm --cache`.

mod writer;

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::sync::OnceLock;
use std::time::SystemTime;

use jvm_cache::{Folder, hash, mix};
use jvm_runtime::Vm;
use jvm_runtime::cache::modules::Use;
use jvm_runtime::cache::{self, Sources};

use crate::command::{Action, Command};
use crate::failure::{Failure, Stream};
use crate::jdk::Jdk;
use crate::options::Options;

/// Names the folder. If it is empty, there is no cache.
const FOLDER_VARIABLE: &str = "JVM_CACHE_DIR";
/// This very build, even if its file has been replaced since it started.
const EXECUTABLE: &str = "/proc/self/exe";
/// The options that change what is compiled, or when.
const COMPILER_OPTIONS: [&str; 5] = ["-Xint", "-Xcomp", "-Xmixed", "-Xbatch", "-XX:Compile"];
/// With these options a program sees which classes the library loads as it boots.
const WATCHING_OPTIONS: [&str; 4] = ["-verbose", "-Xlog", "-XX:+Trace", "-javaagent"];
/// These properties change the module graph or the built-in loaders.
const MODULE_PROPERTIES: [&str; 4] = ["jdk.module.", "jdk.boot.", "jdk.system.module.", "java.home"];

/// Where this run's journal goes.
struct Destination {
    folder: Folder,
    name: u64,
    java_home: PathBuf,
}

static DESTINATION: OnceLock<Destination> = OnceLock::new();

/// The error says why there is none.
fn find_folder() -> Result<Folder, String> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let path = match std::env::var_os(FOLDER_VARIABLE) {
        Some(path) if path.is_empty() => return Err(format!("{FOLDER_VARIABLE} is empty")),
        Some(path) => path.into(),
        None => {
            let caches = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
            caches.ok_or("HOME is not set")?.join("jvm")
        }
    };
    // SAFETY: `getauxval` has no preconditions.
    if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        return Err("the process has more privileges than its user".into());
    }
    Folder::open(&path).map_err(|error| format!("{}: {error}", path.display()))
}

/// Changes whenever the file does: no call sets the time of the last change back.
fn file_identity(path: &Path) -> Option<u64> {
    let file = path.metadata().ok()?;
    Some(mix([file.dev(), file.ino(), file.size(), file.mtime() as u64, file.ctime() as u64, file.ctime_nsec() as u64]))
}

/// The name of the store that all programs share, for this build of the VM and this JDK.
fn library_name(jdk: &Jdk) -> Option<u64> {
    let classes =
        ["lib/modules", "lib/rt.jar", "jre/lib/rt.jar"].iter().find_map(|it| file_identity(&jdk.home.join(it)));
    Some(hash(mix([file_identity(EXECUTABLE.as_ref())?, classes?]), jdk.home.as_os_str().as_bytes()))
}

fn processor_features() -> u64 {
    macro_rules! bits {
        ($($feature:tt)*) => { [$(is_x86_feature_detected!($feature)),*] };
    }
    let features = bits!("sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "lzcnt" "bmi1" "bmi2" "cmpxchg16b" "adx" "aes" "sha"
        "pclmulqdq" "avx" "avx2" "fma" "avx512f" "avx512dq" "avx512vl" "avx512bw" "avx512vbmi" "avx512bitalg");
    features.into_iter().fold(0, |all, has| all << 1 | u64::from(has))
}

/// The name of the program's store. Programs that share one by chance only crowd each other.
fn program_name(library: u64, command: &Command, options: &Options) -> u64 {
    let main = if let Action::Run(_, name) = &command.action { &name[..] } else { b"" };
    let arguments = options.runtime.arguments.iter().filter(|it| starts_with_any(it, &COMPILER_OPTIONS));
    let words =
        [main, command.class_path.as_deref().unwrap_or_default()].into_iter().chain(arguments.map(String::as_bytes));
    words.fold(mix([library, processor_features()]), hash)
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

/// Lets the VM that is about to start use the cache, if there is one that it may use, and add to it at exit.
pub(crate) fn open(command: &Command, options: &Options, jdk: &Jdk) -> Option<()> {
    let (arguments, properties) = (&options.runtime.arguments, &options.runtime.properties);
    let is_off = arguments.iter().rfind(|it| it.starts_with("-Xshare:")).is_some_and(|it| it == "-Xshare:off");
    // A hash that is quick to compute cannot be what keeps hostile classes from passing for verified ones.
    let is_sandboxed = properties.iter().any(|(key, value)| key == "java.security.manager" && value != "disallow");
    // Compiled code takes the layout of the library's core classes for granted.
    let (classes, boot_path) = (&options.classes, &options.classes.boot_path);
    let is_patched = classes.patches.iter().any(|(module, _)| module == "java.base")
        || boot_path.replacement.is_some()
        || !boot_path.prepended.is_empty();
    // A `catch` in compiled code goes unseen, and cached code would take over sooner.
    let watches_catches = options.explain.mode == Some(jvm_explain::Mode::All);
    if is_off || is_sandboxed || is_patched || watches_catches {
        return None;
    }
    let folder = find_folder().inspect_err(|reason| tracing::debug!(reason, "there is no cache")).ok()?;
    let library = library_name(jdk)?;
    let name = program_name(library, command, options);
    let has_own_graph = arguments.iter().any(|argument| starts_with_any(argument, &WATCHING_OPTIONS))
        || options.explain.wants_history()
        || !classes.boot_paths.is_empty()
        || properties.iter().any(|(key, _)| starts_with_any(key, &MODULE_PROPERTIES));
    let module_graph = if has_own_graph { Use::Ignore } else { Use::Restore };
    let (library, program) = (folder.store(library), folder.store(name));
    tracing::debug!(library = library.is_some(), program = program.is_some(), "opened the cache");
    cache::open(Sources { library, program, journal: folder.journal(), module_graph });
    DESTINATION.set(Destination { folder, name, java_home: jdk.home.clone() }).ok()?;
    // SAFETY: the handler stays loaded for as long as the process runs.
    unsafe { libc::atexit(hand_over) };
    Some(())
}

/// At exit: gives the journal to a new process. That has its own group, as build tools kill the VM's, and holds none
/// of the VM's streams open. Thread-local storage is gone by now, so nothing may be logged.
extern "C" fn hand_over() {
    let Some(((destination, cache), vm)) = DESTINATION.get().zip(cache::cache()).zip(Vm::get()) else { return };
    let Some(journal) = vm.is_booted().then(|| cache.finish(vm.started.elapsed())).flatten() else { return };
    // If it fails, the next run is as slow as this one.
    let _ = destination.folder.announce_writer().and_then(|announcement| {
        let mut writer = process::Command::new(EXECUTABLE);
        writer.arg0("jvm").args(["--cache", "write", &destination.name.to_string()]);
        writer.arg(destination.folder.path()).arg(&destination.java_home).current_dir("/").process_group(0);
        writer.stdin(journal).stdout(announcement).stderr(Stdio::null()).spawn()
    });
}

/// `jvm --cache ...`
pub(crate) fn run(arguments: &[Vec<u8>]) -> Result<i32, Failure> {
    let arguments: Vec<&OsStr> = arguments.iter().map(|word| OsStr::from_bytes(word)).collect();
    let outcome = match arguments[..] {
        [verb] if verb == "info" || verb == "clear" => match find_folder() {
            Ok(folder) => folder.wait().and_then(|()| if verb == "info" { describe(&folder) } else { clear(&folder) }),
            Err(reason) => Ok(format!("No cache is in use: {reason}")),
        },
        [verb, name, folder, java_home] if verb == "write" => {
            writer::write(name, folder.as_ref(), java_home).map(|()| String::new())
        }
        [verb, folder, java_home] if verb == "try" => {
            return Ok(writer::try_graph(folder.as_ref(), java_home).map_or(1, |()| 0));
        }
        _ => return Err(Failure::Launcher("Usage: jvm --cache info|clear".into())),
    };
    let report = outcome.map_err(|error| Failure::Launcher(format!("Error: the cache cannot be used: {error}")))?;
    report.lines().for_each(|line| Stream::Out.line(line));
    Ok(0)
}

fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / f64::from(1 << 20))
}

fn describe(folder: &Folder) -> io::Result<String> {
    let stores = folder.list()?;
    let (size, limit) = (megabytes(stores.iter().map(|store| store.size).sum()), megabytes(Folder::LIMIT));
    let mut text =
        format!("Folder: {}\nFiles:  {}\nSize:   {size} of at most {limit}\n", folder.path().display(), stores.len());
    if let Some(oldest) = stores.last() {
        let days = SystemTime::now().duration_since(oldest.used).map_or(0, |age| age.as_secs() / 86_400);
        text += &format!("Oldest: last used {days} day(s) ago\n");
    }
    Ok(text)
}

fn clear(folder: &Folder) -> io::Result<String> {
    let stores = folder.list()?;
    if folder.path().exists() {
        folder.writer()?.shrink_to(0)?;
    }
    let size = megabytes(stores.iter().map(|store| store.size).sum());
    Ok(format!("Removed {} file(s), {size}, from {}", stores.len(), folder.path().display()))
}
