//! The launcher's side of the cache: where it is, which stores a run uses, and `jvm --cache`.

mod helper;
mod library;
mod programs;
mod saving;
mod snapshot;

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use std::time::{Duration, SystemTime};

use jvm_archive::Sources;
use jvm_archive::modules::{Use, is_extra_edge};
use jvm_cache::{Folder, Secret, hash, mix};

use jvm_sys::process::EXECUTABLE;

pub(crate) use self::helper::{ENTRY_POINT, Helper};
use self::programs::Program;
use crate::command::Command;
use crate::failure::{Failure, Stream};
use crate::jdk::Jdk;
use crate::options::Options;

/// Names the folder. If it is empty, there is no cache.
const FOLDER_VARIABLE: &str = "JVM_CACHE_DIR";

/// With these options a program sees which classes the library loads as it boots. A debugger sees only those that it has loaded.
const WATCHING_OPTIONS: [&str; 4] = ["-verbose:module", "-XX:+Trace", "-javaagent", "-agent"];
/// So much of each end of the file that holds its classes tells one JDK from another.
const SAMPLE_SIZE: usize = 8 << 10;
/// These properties change the module graph or the built-in loaders.
const MODULE_PROPERTIES: [&str; 4] = ["jdk.module.", "jdk.boot.", "jdk.system.module.", "java.home"];

/// A folder that is in use, and where in it the classes of one JDK are.
struct Location {
    folder: Folder,
    secret: Secret,
    /// The name of the store that all programs share.
    library: u64,
}

impl Location {
    fn new(folder: Folder, jdk: &Jdk) -> Option<Location> {
        let secret = folder.create().and_then(|()| folder.secret()).ok()?;
        Some(Location {
            library: secret.hash(&mix([vm_identity()?, jdk_identity(jdk)?]).to_le_bytes()),
            folder,
            secret,
        })
    }
}

/// The error says why there is none.
fn find_folder() -> Result<Folder, String> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let path = match std::env::var_os(FOLDER_VARIABLE) {
        Some(path) if path.is_empty() => return Err(format!("{FOLDER_VARIABLE} is empty")),
        Some(path) => path.into(),
        None => {
            let home = || std::env::home_dir().filter(|home| home.is_absolute() && home.is_dir());
            let caches = absolute("XDG_CACHE_HOME").or_else(|| Some(home()?.join(".cache")));
            caches.ok_or("the user has no home folder")?.join("jvm")
        }
    };
    if jvm_sys::user::has_extra_privileges() {
        return Err("the process has more privileges than its user".into());
    }
    Folder::open(&path).map_err(|error| format!("{}: {error}", path.display()))
}

/// Stands for this build of the VM, wherever it is copied to.
fn vm_identity() -> Option<u64> {
    if let Some(id) = jvm_sys::library::build_id() {
        return Some(hash(0, &id));
    }
    // A Rust program may have been linked without one. No call sets the time of a file's last change back.
    let file = jvm_sys::library::own_file()?.metadata().or_else(|_| Path::new(EXECUTABLE).metadata()).ok()?;
    Some(mix([file.dev(), file.ino(), file.size(), file.ctime() as u64, file.ctime_nsec() as u64]))
}

/// The same for a JDK. It need not be exact, as entries check the classes that they rely on.
fn jdk_identity(jdk: &Jdk) -> Option<u64> {
    let classes = std::fs::File::open(jdk.classes_file()).ok()?;
    let (size, mut sample) = (classes.metadata().ok()?.len(), [0; SAMPLE_SIZE]);
    [0, size.checked_sub(SAMPLE_SIZE as u64)?]
        .into_iter()
        .try_fold(hash(size, jdk.version.as_bytes()), |all, offset| {
            classes.read_exact_at(&mut sample, offset).ok().map(|()| hash(all, &sample))
        })
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

/// Lets the VM that is about to start use the cache, if there is one that it may use, and add to it.
pub(crate) fn open(command: &Command, options: &Options, jdk: &Jdk, helper: Option<Helper>) -> Option<()> {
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
    let program = Program::find(&location, command, options);
    let has_own_graph = arguments
        .iter()
        .any(|argument| starts_with_any(argument, &WATCHING_OPTIONS) && !argument.starts_with("-agentlib:jdwp="))
        || options.logs.loading
        || options.explain.wants_history()
        || !classes.boot_paths.is_empty()
        || properties.iter().any(|(key, _)| starts_with_any(key, &MODULE_PROPERTIES) && !is_extra_edge(key));
    let module_graph = if has_own_graph { Use::Ignore } else { Use::Restore };
    let Location { folder, secret, library } = &location;
    let library = folder.store(*library).or_else(|| {
        library::request(helper?, folder, jdk);
        folder.store(*library)
    });
    let (store, journal) = (folder.store(program.name), folder.journal(program.name));
    tracing::debug!(library = library.is_some(), program = store.is_some(), "opened the cache");
    let find = |helper| snapshot::find(folder, (program.name, store.as_ref()), options, jdk, helper);
    let snapshot = helper.map_or(jvm_archive::snapshot::Use::Ignore, find);
    jvm_archive::open(Sources { library, program: store, journal, secret: *secret, module_graph, snapshot });
    saving::begin(location, program);
    Some(())
}

/// `jvm --cache ...`
pub(crate) fn run(arguments: &[Vec<u8>], helper: Helper) -> Result<i32, Failure> {
    let arguments: Vec<&OsStr> = arguments.iter().map(|word| OsStr::from_bytes(word)).collect();
    let outcome = match arguments[..] {
        [verb] if verb == "info" || verb == "clear" => match find_folder() {
            Ok(folder) if verb == "info" => describe(&folder),
            Ok(folder) => clear(&folder),
            Err(reason) => Ok(format!("No cache is in use: {reason}")),
        },
        [verb, folder, java_home] if let Some(job) = job_named(verb) => {
            return Ok(job(folder.as_ref(), java_home.as_ref(), helper).map_or(1, |()| 0));
        }
        _ => return Err(Failure::Launcher("Usage: jvm --cache info|clear".into())),
    };
    let report = outcome.map_err(|error| Failure::Launcher(format!("Error: the cache cannot be used: {error}")))?;
    report.lines().for_each(|line| Stream::Out.line(line));
    Ok(0)
}

/// What a [`Helper`] does with the cache's folder and the JDK's home.
type Job = fn(&Path, &Path, Helper) -> Option<()>;

fn job_named(verb: &OsStr) -> Option<Job> {
    match verb.to_str()? {
        "prepare" => Some(library::prepare),
        "try" => Some(|folder, java_home, _| library::try_graph(folder, java_home)),
        "snapshot" => Some(snapshot::make),
        "twin" => Some(|folder, java_home, _| snapshot::make_as_twin(folder, java_home)),
        _ => None,
    }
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
