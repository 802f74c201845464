//! Internal to `jvm`: what earlier runs have learned, and what this one adds. `docs/startup.md` describes it for users.
//!
//! An entry is found by the [`Fingerprint`] of the class that it is about, and carries all else that it relies on.
//! So it is right or it is refused, whichever run wrote it, and whatever has changed since.

mod classes;
pub mod code;
pub mod facts;
pub mod modules;
mod opened;
mod places;
pub mod profiles;
mod provenance;
pub mod snapshot;
mod verification;
pub mod wire;

use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jvm_cache::{Ageing, Journal, Secret, Store, Writer};
use jvm_runtime::link::{Archive, Author, Prepared, Space};
use jvm_runtime::meta::Fingerprint;
use jvm_runtime::{ClassRef, MethodRef, Result, Thread, link};
use parking_lot::Mutex;

/// A run is saved if that would have made it a hundredth shorter, and by at least the first of these times, or in any
/// case by the second.
const WORTH_SAVING: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(20)];
/// How long an exit waits for another thread to finish an entry.
const PATIENCE: Duration = Duration::from_millis(50);

/// What the launcher has found for this run.
pub struct Sources {
    /// What every program on this JDK needs.
    pub library: Option<Store>,
    /// What this program needed beyond that.
    pub program: Option<Store>,
    pub journal: Journal,
    pub secret: Secret,
    pub module_graph: modules::Use,
    pub snapshot: snapshot::Use,
}

pub struct Cache {
    library: Option<Store>,
    program: Option<Store>,
    /// With the time that its entries took to work out.
    journal: Mutex<(Journal, Duration)>,
    secret: Secret,
    opened: opened::Opened,
    has_saved: AtomicBool,
    classes: Mutex<classes::Known>,
    places: Mutex<places::Places>,
    modules: Mutex<modules::State>,
    snapshot: Option<Box<snapshot::Snapshot>>,
    /// `None` if the run has no say in what the snapshot holds.
    notes: Mutex<Option<snapshot::Notes>>,
}

/// What an entry holds.
#[derive(Clone, Copy)]
pub enum Kind {
    Places,
    ModuleGraph,
    /// That a class file has passed the format check.
    Format,
    Verification,
    Translation,
    Profile,
    /// The keys of the code that has been compiled for one entry of a method.
    Versions,
    /// What is in a jar.
    Archive,
    /// Which is the program's plan for a snapshot.
    Stamp,
    Plan,
    /// A piece of one, in its own store.
    Snapshot,
}

static CACHE: OnceLock<Cache> = OnceLock::new();

/// Makes the VM that is about to be created use a cache.
pub fn open(Sources { library, program, journal, secret, module_graph, snapshot }: Sources) {
    let (snapshot, notes) = match snapshot {
        snapshot::Use::Ignore => (None, None),
        snapshot::Use::Plan => (None, Some(snapshot::Notes::default())),
        snapshot::Use::Restore(snapshot) => (Some(snapshot), None),
    };
    let cache = CACHE.get_or_init(|| Cache {
        library,
        program,
        journal: Mutex::new((journal, Duration::ZERO)),
        secret,
        opened: opened::Opened::default(),
        has_saved: false.into(),
        classes: Mutex::default(),
        places: Mutex::default(),
        modules: Mutex::new(modules::State::new(module_graph)),
        snapshot,
        notes: Mutex::new(notes),
    });
    link::install_archive(cache);
}

#[inline]
pub fn cache() -> Option<&'static Cache> {
    CACHE.get()
}

impl Kind {
    fn key(self, subject: u64) -> u64 {
        jvm_cache::mix([self as u64, subject])
    }

    /// The key of an entry about `method`, unless its class is not known or has been redefined.
    pub fn method_key(self, method: MethodRef, detail: u64) -> Option<u64> {
        let class = method.class().fingerprint().filter(|_| *method.origin() == method.class())?;
        Some(jvm_cache::mix([self as u64, class.get(), method.index() as u64, detail]))
    }
}

impl Cache {
    pub fn get(&self, key: u64) -> Option<Vec<u8>> {
        [&self.library, &self.program].into_iter().flatten().find_map(|store| store.get(key))
    }

    /// Keeps an entry from ageing, though this run has had no need to read it.
    pub fn keep(&self, key: u64) {
        self.program.iter().for_each(|store| _ = store.keep(key));
    }

    /// Leaves an entry for later runs, to which it is worth `saving`.
    pub fn put(&self, key: u64, bytes: &[u8], saving: Duration) {
        let (journal, total) = &mut *self.journal.lock();
        journal.put(key, bytes);
        *total += saving;
    }

    pub fn has_run_before(&self) -> bool {
        self.program.is_some()
    }

    /// Whether the program has run before, and what this run learns can be kept.
    pub fn can_save_for_next_run(&self) -> bool {
        self.program.as_ref().is_some_and(Store::is_writable)
    }

    /// Whether a run that has taken `elapsed` has learned enough to be saved. Other threads may be stopped for good.
    pub fn is_worth_saving(&self, elapsed: Duration) -> bool {
        let least = (elapsed / 100).clamp(WORTH_SAVING[0], WORTH_SAVING[1]);
        let planned =
            self.notes.try_lock_for(PATIENCE).and_then(|notes| Some(notes.as_ref()?.worth())).unwrap_or_default();
        self.journal.try_lock_for(PATIENCE).is_some_and(|journal| journal.1 + planned >= least)
    }

    /// Whether the store that all programs share should be made again.
    pub fn is_library_damaged(&self) -> bool {
        self.library.as_ref().is_some_and(Store::is_damaged)
    }

    /// The same for the program's snapshot.
    pub fn is_snapshot_damaged(&self) -> bool {
        self.snapshot.as_ref().is_some_and(|snapshot| snapshot.is_damaged())
    }

    /// Begins to read the snapshot, while another thread assembles the VM.
    pub fn read_ahead(&self) {
        self.snapshot.as_ref().and_then(|snapshot| snapshot.read_arena(false));
    }

    /// The interpreter needs a translation that the snapshot lacks.
    pub fn note_translated(&self, method: MethodRef) {
        self.notes.lock().iter_mut().for_each(|notes| notes.method(method));
    }

    fn add_class(&self, class: ClassRef, fingerprint: Fingerprint, was_prepared: bool) {
        self.classes.lock().loaded.insert(fingerprint, class);
        self.notes.lock().iter_mut().for_each(|notes| notes.class(class, was_prepared));
    }

    /// Adds what the run has learned since the last call to its store. Other threads may go on meanwhile.
    pub fn save(&self, writer: &Writer) -> io::Result<()> {
        let mut journal = {
            let (journal, worth) = &mut *self.journal.try_lock_for(PATIENCE).ok_or(io::ErrorKind::TimedOut)?;
            *worth = Duration::ZERO;
            journal.take()
        };
        let places = self.places.try_lock_for(PATIENCE).ok_or(io::ErrorKind::TimedOut)?.clone();
        let encoded = places.encode();
        journal.put(Kind::Places.key(0), &encoded);
        let notes = self.notes.try_lock_for(PATIENCE).and_then(|mut notes| Some(notes.as_mut()?.consider()));
        match notes {
            // The places have been given up, and a snapshot would keep its records in theirs.
            _ if encoded.is_empty() => snapshot::drop_plan(&mut journal),
            Some(notes) => _ = notes.save(self.program.as_ref(), &places, &mut journal),
            None => {}
        }
        let ageing = if self.has_saved.swap(true, Ordering::Relaxed) { Ageing::None } else { Ageing::OneRun };
        writer.merge(&journal, self.program.as_ref(), ageing)
    }
}

impl Archive for Cache {
    fn identify(&self, thread: &mut Thread, class: &jvm_loader::Class, author: Option<Author>) -> Option<Fingerprint> {
        self.choose_fingerprint(thread, class, author)
    }

    fn identify_linker(&self, declared: MethodRef, descriptor: &[u8]) -> Option<Fingerprint> {
        Fingerprint::new(jvm_cache::hash(declared.index() as u64, descriptor))
    }

    fn is_well_formed(&self, bytes: &bytes::Bytes) -> bool {
        self.has_passed_format_check(bytes)
    }

    fn file_opened(&self, path: &Path) {
        self.opened.note(path);
    }

    fn class_rewritten(&self, bytes: &[u8]) {
        self.classes.lock().rewritten.insert(bytes.as_ptr() as usize);
    }

    fn class_created(&self, class: ClassRef, fingerprint: Fingerprint) {
        self.add_class(class, fingerprint, false);
    }

    fn prepared_class_created(&self, class: ClassRef, fingerprint: Fingerprint) {
        self.classes.lock().number(fingerprint);
        self.placed(Space::Records, fingerprint, class.compact() as usize, class.record_size());
        self.add_class(class, fingerprint, true);
    }

    unsafe fn restore_prepared(&self) -> Option<Prepared> {
        // SAFETY: the caller's promise. The launcher has checked the image.
        let prepared = unsafe { self.snapshot.as_ref()?.restore() };
        tracing::debug!(restored = prepared.is_some(), "snapshot");
        prepared.inspect(|_| *self.notes.lock() = Some(snapshot::Notes::default()))
    }

    fn classes_unloaded(&self, dead: &[ClassRef]) {
        let loaded = &mut self.classes.lock().loaded;
        for fingerprint in dead.iter().filter_map(|class| class.fingerprint()) {
            loaded.remove(&fingerprint);
        }
    }

    fn ends_of_places(&self) -> Option<[usize; 2]> {
        self.places.lock().restore(self.program.as_ref()?.get(Kind::Places.key(0))?)
    }

    fn earlier_place(&self, space: Space, fingerprint: Fingerprint, size: usize) -> Option<usize> {
        self.places.lock().wanted(space, fingerprint, size)
    }

    fn placed(&self, space: Space, fingerprint: Fingerprint, address: usize, size: usize) {
        self.places.lock().note(space, fingerprint, address, size);
    }

    fn is_verified(&self, thread: &mut Thread, class: ClassRef) -> Result<bool> {
        verification::holds_again(self, thread, class)
    }

    fn verified(&self, class: ClassRef, loaded: Vec<(Vec<u8>, ClassRef)>) {
        verification::save(self, class, loaded);
    }

    fn booted(&self, thread: &Thread) {
        modules::end_restoring_modules(thread);
        self.snapshot.iter().for_each(|snapshot| snapshot.give_up());
    }
}
