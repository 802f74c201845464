//! Making `java.lang.String` objects, and the table of interned ones.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use jvm_classfile::mutf8;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::arrays::{new_array_from, new_byte_array};
use super::objects::new_object;
use crate::meta::STRING;
use crate::object::{CODER, Contents, LATIN1, UTF16, VALUE};
use crate::{Global, Local, Obj, Result, Thread, release};

/// The table is cut up, so that no thread is long in growing or sweeping it.
const SHARDS: usize = 64;
/// A shard is swept when it has grown to twice what the last sweep left, and this.
const LEAST_GROWTH: usize = 256;

/// Weak references to interned strings.
pub(crate) struct InternTable([Mutex<Shard>; SHARDS]);

#[derive(Default)]
struct Shard {
    /// By the hash of their contents.
    strings: FxHashMap<u64, SmallVec<[Global; 1]>>,
    left_by_sweep: usize,
}

pub(crate) static INTERNED: LazyLock<InternTable> =
    LazyLock::new(|| InternTable(std::array::from_fn(|_| Mutex::default())));

impl InternTable {
    /// The interned string with these contents. If there is none, `candidate` becomes it.
    fn intern<'t>(&self, thread: &'t Thread, contents: Contents, candidate: Option<Obj<'t>>) -> Option<Obj<'t>> {
        let hash = FxBuildHasher.hash_one(contents);
        let mut shard = self.0[(hash >> 32) as usize % SHARDS].lock();
        let mut alike = shard.strings.get(&hash).into_iter().flatten().filter_map(|string| string.get(thread));
        if let Some(found) = alike.find(|string| string.contents() == contents) {
            return Some(found);
        }
        if candidate.is_some() {
            if shard.strings.len() >= 2 * shard.left_by_sweep + LEAST_GROWTH {
                shard.sweep();
            }
            let alike = shard.strings.entry(hash).or_default();
            alike.retain(|string| !string.is_cleared());
            alike.push(Global::fleeting(candidate));
        }
        candidate
    }

    pub(crate) fn sweep(&self) {
        for shard in &self.0 {
            shard.lock().sweep();
        }
    }

    /// The same, with safepoints in between.
    pub(crate) fn sweep_politely(&self, thread: &mut Thread) {
        for shard in &self.0 {
            shard.lock().sweep();
            thread.poll();
        }
    }
}

impl Shard {
    fn sweep(&mut self) {
        self.strings.retain(|_, alike| {
            alike.retain(|string| !string.is_cleared());
            !alike.is_empty()
        });
        self.left_by_sweep = self.strings.len();
        self.strings.shrink_to(4 * self.left_by_sweep + LEAST_GROWTH);
    }
}

/// Calls `with` on the contents that a string of these units has.
fn compact<R>(units: &[u16], with: impl FnOnce(Contents) -> R) -> R {
    if release().compact_strings && units.iter().fold(0, |bits, &unit| bits | unit) <= 0xff {
        with((LATIN1, &units.iter().map(|&unit| unit as u8).collect::<Vec<_>>()))
    } else {
        // SAFETY: any value can be read as its bytes.
        with((UTF16, unsafe { std::slice::from_raw_parts(units.as_ptr().cast(), size_of_val(units)) }))
    }
}

fn compact_mutf8<R>(text: &[u8], with: impl FnOnce(Contents) -> R) -> R {
    if text.is_ascii() && release().compact_strings {
        with((LATIN1, text))
    } else {
        compact(&mutf8::to_utf16(text), with)
    }
}

/// Whether this very object is interned.
pub fn is_interned(thread: &Thread, string: Obj<'_>) -> bool {
    INTERNED.intern(thread, string.contents(), None).is_some_and(|found| found.address() == string.address())
}

pub fn new_string(thread: &mut Thread, text: &str) -> Result<Local> {
    if text.is_ascii() && release().compact_strings {
        return string_with(thread, (LATIN1, text.as_bytes()));
    }
    new_string_utf16(thread, &text.encode_utf16().collect::<Vec<_>>())
}

pub fn new_string_utf16(thread: &mut Thread, units: &[u16]) -> Result<Local> {
    compact(units, |contents| string_with(thread, contents))
}

pub fn new_string_mutf8(thread: &mut Thread, text: &[u8]) -> Result<Local> {
    compact_mutf8(text, |contents| string_with(thread, contents))
}

/// `String.intern`.
pub fn intern(thread: &Thread, string: Local) -> Local {
    let candidate = thread.obj(string);
    INTERNED.intern(thread, candidate.contents(), Some(candidate)).map_or(string, |found| thread.local(found))
}

/// The interned string with this modified UTF-8 text.
pub fn intern_mutf8(thread: &mut Thread, text: &[u8]) -> Result<Local> {
    compact_mutf8(text, |contents| match INTERNED.intern(thread, contents, None) {
        Some(found) => Ok(thread.local(found)),
        None => string_with(thread, contents).map(|string| intern(thread, string)),
    })
}

fn string_with(thread: &mut Thread, (coder, bytes): Contents) -> Result<Local> {
    let class = STRING.loaded().expect("it is one of the first classes");
    let value = match release().compact_strings {
        true => new_byte_array(thread, bytes)?,
        false => new_array_from(
            thread,
            &bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair)).collect::<Vec<_>>(),
        )?,
    };
    let string = new_object(thread, class)?;
    thread.set_field(string, &VALUE, Some(value));
    if release().compact_strings {
        thread.obj(string).set(&CODER, coder);
    }
    Ok(string)
}
