//! The file `/tmp/hsperfdata_USER/PID`, by which `jps`, `jcmd -l` and `jconsole` find a VM. It has HotSpot's format for
//! performance counters: the constants that say what is running, and the counters that `jstat` reads.
//!
//! It is written by system calls, and not mapped. So a slow or full disk holds up no thread of the program.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use jvm_profile::counters::{self, CLOCK, Reading, Unit};
use jvm_runtime::{flags, thread, vm};
use jvm_sys::{TransientFile, process, user};

const FOLDER_PREFIX: &str = "hsperfdata_";
const HEADER_SIZE: usize = 32;
const ENTRY_HEADER_SIZE: usize = 20;
/// Readers map the file, and refuse part of a page.
const PAGE_SIZE: usize = 4096;

/// The file stays open and locked, which tells other VMs that it is not stale.
static PUBLISHED: OnceLock<(TransientFile, File)> = OnceLock::new();

/// This VM's file.
pub(crate) struct Listing {
    file: &'static File,
    constants: Vec<(String, Reading)>,
    /// What it had last, but for the clock.
    last: Vec<Reading>,
    pause: Duration,
}

impl Listing {
    pub(crate) const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
    const LONGEST_PAUSE: Duration = Duration::from_secs(1);

    pub(crate) fn publish() -> Option<Listing> {
        let options = flags();
        if !options.use_perf_data || options.perf_disable_shared_mem || thread::has_ended() {
            return None;
        }
        let file = create().inspect_err(|error| tracing::info!(%error, "the VM could not list itself")).ok()?;
        let mut listing = Listing { file, constants: constants(), last: Vec::new(), pause: Listing::SHORTEST_PAUSE };
        listing.refresh();
        Some(listing)
    }

    /// Writes the counters, and says how long to wait until the next time. That grows while nothing happens.
    pub(crate) fn refresh(&mut self) -> Duration {
        let counters = counters::read();
        // Tools go on seeing the last values.
        let _ = self.file.write_all_at(&encode(&self.constants, &counters), 0);
        let values = counters.into_iter().filter(|(name, _)| name != CLOCK).map(|(_, value)| value).collect();
        let is_idle = std::mem::replace(&mut self.last, values) == self.last;
        self.pause = if is_idle { (2 * self.pause).min(Listing::LONGEST_PAUSE) } else { Listing::SHORTEST_PAUSE };
        self.pause
    }
}

/// Safe to call in a signal handler.
pub(super) extern "C" fn withdraw() {
    if let Some((name, _)) = PUBLISHED.get() {
        name.remove();
    }
}

/// The file of a running VM, of this user or of any.
pub(crate) fn find(user: Option<&str>, process: i32) -> Option<PathBuf> {
    let folders = fs::read_dir("/tmp").ok()?.flatten().filter(|folder| {
        let name = folder.file_name();
        let owner = name.to_str().and_then(|name| name.strip_prefix(FOLDER_PREFIX));
        owner.is_some_and(|owner| user.is_none_or(|user| user == owner))
    });
    let files = folders.map(|folder| folder.path().join(process.to_string()));
    files
        .filter(|file| process::exists(process) && file.is_file())
        .max_by_key(|file| file.metadata().ok().map(|it| it.ctime()))
}

fn create() -> io::Result<&'static File> {
    let folder = PathBuf::from(format!("/tmp/{FOLDER_PREFIX}{}", user::name().ok_or(io::ErrorKind::NotFound)?));
    let _ = fs::DirBuilder::new().mode(0o755).create(&folder);
    // Anyone can create things in `/tmp`.
    let found = fs::symlink_metadata(&folder)?;
    if !found.is_dir() || found.uid() != user::id() || found.mode() & 0o022 != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let own = std::process::id() as i32;
    for entry in fs::read_dir(&folder)?.flatten() {
        let process = entry.file_name().to_str().and_then(|name| name.parse().ok());
        // The lock protects the file of a VM that shares `/tmp` from another container.
        if process.is_some_and(|process| process == own || !process::exists(process))
            && entry.file_type()?.is_file()
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
    let path = folder.join(own.to_string());
    let file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
    file.lock()?;
    let name = TransientFile::new(&path)?;
    let file = &PUBLISHED.get_or_init(|| (name, file)).1;
    process::at_exit(withdraw);
    Ok(file)
}

fn constants() -> Vec<(String, Reading)> {
    let property = |key: &str| vm().property(key).unwrap_or_default().to_owned();
    let is_attachable = u8::from(!flags().disable_attach_mechanism);
    let own = [
        ("sun.rt.javaCommand", property("sun.java.command")),
        ("java.rt.vmArgs", vm().options.arguments.join(" ")),
        ("java.rt.vmFlags", String::new()),
        ("sun.rt.jvmCapabilities", format!("{is_attachable:0<64}")),
    ];
    let properties =
        ["java.vm.name", "java.vm.version", "java.vm.vendor", "java.vm.info", "java.home", "java.class.path"];
    let properties = properties.map(|key| (format!("java.property.{key}"), property(key)));
    let all = own.map(|(name, value)| (name.to_owned(), value)).into_iter().chain(properties);
    all.map(|(name, value)| (name, Reading::Text(value))).collect()
}

/// Each entry has the same place every time, as readers remember those.
fn encode(constants: &[(String, Reading)], counters: &[(String, Reading)]) -> Vec<u8> {
    /// The magic number, little-endian data, version 2.0, and that the contents are ready.
    const START: [u8; 8] = [0xca, 0xfe, 0xc0, 0xc0, 1, 2, 0, 1];
    const SUPPORTED: u8 = 1;
    const CONSTANT: u8 = 1;
    const VARIABLE: u8 = 3;
    /// The room for a text that changes.
    const TEXT_SIZE: usize = 160;
    let words = |words: &[usize]| words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect::<Vec<_>>();
    let mut entries = Vec::new();
    for (index, (name, value)) in constants.iter().chain(counters).enumerate() {
        let variability = if index < constants.len() { CONSTANT } else { VARIABLE };
        let (type_code, unit, length, bytes) = match value {
            Reading::Number(unit, number) => (b'J', *unit, 0, &number.to_le_bytes()[..]),
            Reading::Text(text) if variability == CONSTANT => (b'B', Unit::Text, text.len() + 1, text.as_bytes()),
            Reading::Text(text) => {
                (b'B', Unit::Text, TEXT_SIZE, &text.as_bytes()[..text.floor_char_boundary(TEXT_SIZE - 1)])
            }
        };
        let (start, data) = (entries.len(), (ENTRY_HEADER_SIZE + name.len() + 1).next_multiple_of(8));
        let size = (data + length.max(bytes.len())).next_multiple_of(8);
        entries.extend(words(&[size, ENTRY_HEADER_SIZE, length]));
        entries.extend([type_code, SUPPORTED, unit as u8, variability]);
        entries.extend(words(&[data]).into_iter().chain(name.bytes()));
        entries.resize(start + data, 0);
        entries.extend(bytes);
        entries.resize(start + size, 0);
    }
    // After the size come the bytes that did not fit, and a 64-bit time of change.
    let header = words(&[HEADER_SIZE + entries.len(), 0, 0, 0, HEADER_SIZE, constants.len() + counters.len()]);
    let mut file = [&START[..], &header, &entries].concat();
    file.resize(file.len().next_multiple_of(PAGE_SIZE), 0);
    file
}
