//! Taking prepared classes out of one process's memory, and putting them into another's.
//!
//! The arena, the records and the JDK's image are at the same addresses in both. Only the VM's own code and statics move. To
//! find the words that point to those, a *twin* process makes the same classes: they are the words that differ by as
//! much as the two programs' addresses.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::OnceLock;

use jvm_cache::{Journal, Store};
use jvm_runtime::link::Prepared;
use jvm_runtime::meta;
use jvm_sys::{arena, library, memory};
use parking_lot::RwLock;

use crate::wire::{Decoder, Encoder};
use crate::{Kind, wire_struct};

const WORD: usize = size_of::<usize>();
/// A piece is still in the processor's cache when its checksum is taken.
const PIECE_SIZE: usize = 256 << 10;

struct Header {
    /// Where the VM's program was.
    program: usize,
    /// See [`zero_bytes`]: those of the distance to the twin's.
    zero_bytes: u32,
    /// The address of the [`Prepared`].
    root: usize,
    /// The arena, and then the records' memory.
    ranges: Vec<Range<u32>>,
    /// See [`meta::layout_of_records`].
    layout: (usize, usize),
    pointer_count: usize,
}

wire_struct!(Header { program, zero_bytes, root, ranges, layout, pointer_count });

/// The parts of a snapshot. A piece of one is known by its offset or its address.
#[derive(Clone, Copy)]
enum Part {
    Stamp,
    Header,
    Memory,
    /// The addresses of the words that point into the program, in 32 bits each.
    Pointers,
}

fn key(part: Part, piece: u32) -> u64 {
    Kind::Snapshot.key((part as u64) << 32 | u64::from(piece))
}

/// The number of whole bytes at the low end of a distance that are zero.
///
/// A short field may share its word with padding, in which the rest of a pointer is left. That word passes for a pointer if the field
/// lies in those bytes of the twin's distance. It does no harm, as long as they are zero in the distance that it is moved by.
fn zero_bytes(distance: usize) -> u32 {
    distance.trailing_zeros() / 8
}

/// The memory of the classes that this process has prepared.
pub struct Capture {
    root: usize,
    ranges: Vec<Range<u32>>,
}

/// The output of another process's [`Capture::make_as_twin`].
pub struct Twin<R> {
    output: R,
    /// From this program to that one.
    distance: usize,
}

fn read_word(input: &mut impl Read) -> Option<usize> {
    let mut bytes = [0; WORD];
    input.read_exact(&mut bytes).ok().map(|()| usize::from_ne_bytes(bytes))
}

impl<R: Read> Twin<R> {
    /// Waits only for the twin to start.
    pub fn new(mut output: R) -> Option<Twin<R>> {
        Some(Twin { distance: read_word(&mut output)?.wrapping_sub(library::own_extent()?.start), output })
    }

    /// Whether the snapshot will fit a program at any page.
    pub fn is_ideal(&self) -> bool {
        zero_bytes(self.distance) <= zero_bytes(jvm_sys::page_size())
    }
}

impl Capture {
    /// All that `prepare` allocates is in the arena. What it returns must point to nothing older, except statics.
    pub fn make(prepare: impl FnOnce() -> Option<Prepared>) -> Option<Capture> {
        let (prepared, arena) = arena::fill(|| prepare().map(|prepared| &*Box::leak(Box::new(prepared))))?;
        let narrow = |range: Range<usize>| Some(range.start.try_into().ok()?..range.end.try_into().ok()?);
        let ranges = [arena].into_iter().chain(prepared?.extents_of_records()).map(narrow).collect::<Option<_>>()?;
        Some(Capture { root: std::ptr::from_ref(prepared?).addr(), ranges })
    }

    /// The same, and writes what a [`Twin`] reads.
    pub fn make_as_twin(mut output: impl Write, prepare: impl FnOnce() -> Option<Prepared>) -> Option<()> {
        output.write_all(&library::own_extent()?.start.to_ne_bytes()).ok()?;
        output.flush().ok()?;
        let capture = Capture::make(prepare)?;
        let mut output = io::BufWriter::with_capacity(PIECE_SIZE, output);
        let mut words = [capture.outline()].into_iter().chain(capture.addresses().map(word_at));
        words.try_for_each(|word| output.write_all(&word.to_ne_bytes())).and_then(|()| output.flush()).ok()
    }

    /// Twins agree in this, unless something has made their work differ.
    fn outline(&self) -> usize {
        jvm_cache::hash(self.root as u64, &Encoder::bytes_of(&self.ranges).unwrap_or_default()) as usize
    }

    fn addresses(&self) -> impl Iterator<Item = u32> {
        self.ranges.iter().flat_map(|range| range.clone().step_by(WORD))
    }

    /// Adds the snapshot to `journal`.
    pub fn save(&self, twin: Twin<impl Read>, stamp: u64, journal: &mut Journal) -> Option<()> {
        let (program, mut theirs) = (library::own_extent()?, io::BufReader::with_capacity(PIECE_SIZE, twin.output));
        (read_word(&mut theirs)? == self.outline()).then_some(())?;
        let mut pointers = Vec::new();
        for (address, word) in self.addresses().map(|address| (address, word_at(address))) {
            if read_word(&mut theirs)?.wrapping_sub(word) == twin.distance && program.contains(&word) {
                pointers.extend(address.to_ne_bytes());
            }
        }
        let header = Header {
            program: program.start,
            zero_bytes: zero_bytes(twin.distance),
            root: self.root,
            ranges: self.ranges.clone(),
            layout: meta::layout_of_records(),
            pointer_count: pointers.len() / size_of::<u32>(),
        };
        leave_empty(stamp, journal);
        journal.put(key(Part::Header, 0), &Encoder::bytes_of(&header)?);
        for range in &self.ranges {
            let words: Vec<_> = range.clone().step_by(WORD).map(|address| word_at(address).to_ne_bytes()).collect();
            put_pieces(journal, Part::Memory, range.start, words.as_flattened());
        }
        put_pieces(journal, Part::Pointers, 0, &pointers);
        Some(())
    }
}

/// The address is in a range of a [`Capture`].
fn word_at(address: u32) -> usize {
    // SAFETY: the arena and the records stay mapped, and the process has no thread that changes them.
    unsafe { (address as usize as *const usize).read_volatile() }
}

fn put_pieces(journal: &mut Journal, part: Part, start: u32, bytes: &[u8]) {
    for (piece, start) in bytes.chunks(PIECE_SIZE).zip((start..).step_by(PIECE_SIZE)) {
        journal.put(key(part, start), piece);
    }
}

/// Adds a snapshot that holds nothing.
pub fn leave_empty(stamp: u64, journal: &mut Journal) {
    journal.put(key(Part::Stamp, 0), &stamp.to_ne_bytes());
}

/// A snapshot's store.
pub struct Snapshot {
    store: Store,
    header: Option<Header>,
    /// `None` once the arena has been kept or given up.
    arena: RwLock<Option<Arena>>,
}

/// An arena that is being read. Two threads may share the work.
struct Arena {
    memory: arena::Blank,
    /// Whether each piece is intact, once it has been read.
    pieces: Vec<OnceLock<bool>>,
}

impl Snapshot {
    /// The snapshot in `store`, if it has this stamp.
    pub fn open(store: Store, stamp: u64) -> Option<Snapshot> {
        (store.get(key(Part::Stamp, 0))? == stamp.to_ne_bytes()).then_some(())?;
        let header: Option<Header> = store.get(key(Part::Header, 0)).and_then(|bytes| Decoder::new(&bytes).get());
        let arena = header.as_ref().and_then(|header| {
            let size = header.ranges.first()?.len();
            Some(Arena { memory: arena::Blank::new(size)?, pieces: vec![OnceLock::new(); size.div_ceil(PIECE_SIZE)] })
        });
        Some(Snapshot { store, header, arena: RwLock::new(arena) })
    }

    pub(crate) fn is_damaged(&self) -> bool {
        self.store.is_damaged()
    }

    fn read_pieces(&self, part: Part, start: u32, bytes: &mut [u8]) -> Option<()> {
        let mut pieces = bytes.chunks_mut(PIECE_SIZE).zip((start..).step_by(PIECE_SIZE));
        pieces.try_for_each(|(piece, start)| self.store.read_into(key(part, start), piece))
    }

    /// Reads a range of the arena or of the records.
    ///
    /// # Safety
    /// The range is mapped, and nothing else uses it.
    unsafe fn read_memory(&self, range: Range<u32>) -> Option<()> {
        memory::populate(range.start as usize..range.end as usize);
        // SAFETY: the caller's promise.
        let bytes = unsafe { std::slice::from_raw_parts_mut(range.start as usize as *mut u8, range.len()) };
        self.read_pieces(Part::Memory, range.start, bytes)
    }

    /// Reads the pieces of the arena that no other thread has begun. Two threads get in each other's way least if they start from
    /// its two ends.
    pub(crate) fn read_arena(&self, is_backwards: bool) -> Option<()> {
        let (arena, whole) = (self.arena.read(), self.header.as_ref()?.ranges.first()?);
        let pieces = &arena.as_ref()?.pieces;
        let mut order = (0..pieces.len()).map(|step| if is_backwards { pieces.len() - 1 - step } else { step });
        let is_intact = |index: usize| {
            let start = whole.start + (index * PIECE_SIZE) as u32;
            // SAFETY: the lock keeps the arena mapped, and only one thread reads a piece.
            *pieces[index]
                .get_or_init(|| unsafe { self.read_memory(start..whole.end.min(start + PIECE_SIZE as u32)) }.is_some())
        };
        order.all(is_intact).then_some(())
    }

    /// Frees what has been read, unless the snapshot has been restored.
    pub(crate) fn give_up(&self) {
        self.arena.write().take();
    }

    /// Puts it into memory, unless this process needs those addresses otherwise.
    ///
    /// # Safety
    /// The VM has reserved the space for records, and has made none. The JDK's image is the same, at the same address.
    pub(crate) unsafe fn restore(&self) -> Option<Prepared> {
        let header = self.header.as_ref()?;
        let distance = library::own_extent()?.start.wrapping_sub(header.program);
        if header.layout != meta::layout_of_records() || zero_bytes(distance) < header.zero_bytes {
            return None;
        }
        let mut pointers = vec![[0; size_of::<u32>()]; header.pointer_count];
        self.read_pieces(Part::Pointers, 0, pointers.as_flattened_mut())?;

        for range in header.ranges.get(1..)? {
            // SAFETY: the range is within the same space as when it was saved, and the caller's promise.
            unsafe { self.read_memory(range.clone()) }?;
        }
        self.read_arena(true)?;
        self.arena.write().take()?.memory.keep();
        for word in pointers.into_iter().map(|address| u32::from_ne_bytes(address) as usize as *mut usize) {
            // SAFETY: it is a word of one of those ranges.
            unsafe { *word = (*word).wrapping_add(distance) };
        }
        // SAFETY: this build of the VM has made it, the store is the user's own and checksummed, and all that it points
        // to is where it points. A process has only one arena, so it is not read twice.
        Some(unsafe { (header.root as *const Prepared).read() })
    }
}
