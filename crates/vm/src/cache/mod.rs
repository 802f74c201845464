//! The launcher's side of the cache: where it is, which stores a run uses, and `jvm --cache`.

mod library;

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use jvm_archive::Sources;
use jvm_archive::modules::Use;
use jvm_cache::{Folder, Secret, hash, mix};
use jvm_runtime::Vm;
use jvm_sys::process::EXECUTABLE;

use crate::command::{Action, Command};
use crate::failure::{Failure, Stream};
use crate::jdk::Jdk;
use crate::options::Options;

/// Names the folder. If it is empty, there is no cache.
const FOLDER_VARIABLE: &str = "JVM_CACHE_DIR";
/// The options that change what is compiled, or when.
const COMPILER_OPTIONS: [&str; 5] = ["-Xint", "-Xcomp", "-Xmixed", "-Xbatch", "-XX:Compile"];
/// With these options a program sees which classes the library loads as it boots.
const WATCHING_OPTIONS: [&str; 5] = ["-verbose", "-Xlog", "-XX:+Trace", "-javaagent", "-agent"];
/// These properties change the module graph or the built-in loaders.
const MODULE_PROPERTIES: [&str; 4] = ["jdk.module.", "jdk.boot.", "jdk.system.module.", "java.home"];

/// A folder that is in use, and where in it the classes of one JDK are.
struct Location {
    folder: Folder,
    secret: Secret,
    /// The name of the store that all programs share.
    library: u64,
}

static LOCATION: OnceLock<Location> = OnceLock::new();

impl Location {
    fn new(folder: Folder, jdk: &Jdk) -> Option<Location> {
        let secret = folder.create().and_then(|()| folder.secret()).ok()?;
        Some(Location { library: secret.hash(&build_identity(jdk)?.to_le_bytes()), folder, secret })
    }
}

/// The error says why there is none.
fn find_folder() -> Result<Folder, String> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let path = match std::env::var_os(FOLDER_VARIABLE) {
        Some(path) if path.is_empty() => return Err(format!("{FOLDER_VARIABLE} is empty")),
        Some(path) => path.into(),
        None => {
            let home = || absolute("HOME").filter(|home| home.is_dir());
            let caches = absolute("XDG_CACHE_HOME").or_else(|| Some(home()?.join(".cache")));
            caches.ok_or("HOME is not set, or is no folder")?.join("jvm")
        }
    };
    if jvm_sys::user::has_extra_privileges() {
        return Err("the process has more privileges than its user".into());
    }
    Folder::open(&path).map_err(|error| format!("{}: {error}", path.display()))
}

/// Changes whenever the file does: no call sets the time of the last change back.
fn file_identity(path: &Path) -> Option<u64> {
    let file = path.metadata().ok()?;
    Some(mix([file.dev(), file.ino(), file.size(), file.mtime() as u64, file.ctime() as u64, file.ctime_nsec() as u64]))
}

/// Stands for this build of the VM and this JDK.
fn build_identity(jdk: &Jdk) -> Option<u64> {
    let classes =
        ["lib/modules", "lib/rt.jar", "jre/lib/rt.jar"].iter().find_map(|it| file_identity(&jdk.home.join(it)));
    Some(hash(mix([file_identity(EXECUTABLE.as_ref())?, classes?]), jdk.home.as_os_str().as_bytes()))
}

/// The name of the program's store. Programs that share one by chance only crowd each other.
fn program_name(library: u64, command: &Command, options: &Options) -> u64 {
    let main = if let Action::Run(_, name) = &command.action { &name[..] } else { b"" };
    let arguments = options.runtime.arguments.iter().filter(|it| starts_with_any(it, &COMPILER_OPTIONS));
    let words =
        [main, command.class_path.as_deref().unwrap_or_default()].into_iter().chain(arguments.map(String::as_bytes));
    words.fold(mix([library, jvm_sys::processor::features()]), hash)
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

/// Lets the VM that is about to start use the cache, if there is one that it may use, and add to it at exit.
pub(crate) fn open(command: &Command, options: &Options, jdk: &Jdk) -> Option<()> {
    let (arguments, properties) = (&options.runtime.arguments, &options.runtime.properties);
    let is_off = arguments.iter().rfind(|it| it.starts_with("-Xshare:")).is_some_and(|it| it == "-Xshare:off");
    // Compiled code takes the layout of the library's core classes for granted.
    let (classes, boot_path) = (&options.classes, &options.classes.boot_path);
    let is_patched = classes.patches.iter().any(|(module, _)| module == "java.base")
        || boot_path.replacement.is_some()
        || !boot_path.prepended.is_empty();
    // A `catch` in compiled code goes unseen, and cached code would take over sooner.
    let watches_catches = options.explain.mode == Some(jvm_explain::Mode::All);
    if is_off || is_patched || watches_catches {
        return None;
    }
    let folder = find_folder().inspect_err(|reason| tracing::debug!(reason, "there is no cache")).ok()?;
    let location = Location::new(folder, jdk)?;
    let name = program_name(location.library, command, options);
    let has_own_graph = arguments.iter().any(|argument| starts_with_any(argument, &WATCHING_OPTIONS))
        || options.explain.wants_history()
        || !classes.boot_paths.is_empty()
        || properties.iter().any(|(key, _)| starts_with_any(key, &MODULE_PROPERTIES));
    let module_graph = if has_own_graph { Use::Ignore } else { Use::Restore };
    let Location { folder, secret, library } = LOCATION.get_or_init(|| location);
    let library = folder.store(*library).or_else(|| {
        library::request(folder, jdk);
        folder.store(*library)
    });
    let program = folder.store(name);
    tracing::debug!(library = library.is_some(), program = program.is_some(), "opened the cache");
    jvm_archive::open(Sources { library, program, journal: folder.journal(name), secret: *secret, module_graph });
    jvm_natives::system::process::set_exit_hook(save);
    Some(())
}

/// Once the VM has ended: saves what the run has learned. The process does that itself, so nothing outlives it.
pub(crate) extern "C" fn save(_status: i32) {
    let Some(((location, cache), vm)) = LOCATION.get().zip(jvm_archive::cache()).zip(Vm::get()) else { return };
    let has_learned = vm.is_booted() && cache.is_worth_saving(vm.started.elapsed());
    if !has_learned && !cache.is_library_damaged() {
        return;
    }
    let saved = location.folder.writer(Folder::PATIENCE).and_then(|writer| {
        if cache.is_library_damaged() {
            writer.remove(location.library)?;
        }
        cache.save(&writer).and(writer.shrink_to(Folder::LIMIT))
    });
    // The next run is then as slow as this one.
    saved.unwrap_or_else(|error| tracing::debug!(%error, "the cache could not be written"));
}

/// `jvm --cache ...`
pub(crate) fn run(arguments: &[Vec<u8>]) -> Result<i32, Failure> {
    let arguments: Vec<&OsStr> = arguments.iter().map(|word| OsStr::from_bytes(word)).collect();
    let outcome = match arguments[..] {
        [verb] if verb == "info" || verb == "clear" => match find_folder() {
            Ok(folder) if verb == "info" => describe(&folder),
            Ok(folder) => clear(&folder),
            Err(reason) => Ok(format!("No cache is in use: {reason}")),
        },
        [verb, folder, java_home] if verb == "prepare" || verb == "try" => {
            let step = if verb == "try" { library::try_graph } else { library::prepare };
            return Ok(step(folder.as_ref(), java_home.as_ref()).map_or(1, |()| 0));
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
        folder.writer(Duration::from_secs(10))?.shrink_to(0)?;
    }
    let size = megabytes(stores.iter().map(|store| store.size).sum());
    Ok(format!("Removed {} file(s), {size}, from {}", stores.len(), folder.path().display()))
}
