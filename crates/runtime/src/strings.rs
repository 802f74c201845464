//! `java.lang.String` objects, and the table of interned ones.

use std::hash::BuildHasher;

use jvm_classfile::mutf8;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::known::STRING;
use crate::release::release;
use crate::{Global, KnownField, Local, Obj, Reference, Result, Thread, vm};

static VALUE: KnownField<Reference> = KnownField::new(&STRING, "value");
static CODER: KnownField<i8> = KnownField::new(&STRING, "coder");
const LATIN1: i8 = 0;
const UTF16: i8 = 1;

/// Weak references to interned strings, by the hash of their contents.
#[derive(Default)]
pub(crate) struct InternTable(Mutex<FxHashMap<u64, SmallVec<[Global; 1]>>>);

/// A string's coder and bytes. Text that fits Latin-1 is always stored so, or never, which makes the form canonical.
type Contents<'a> = (i8, &'a [u8]);

impl InternTable {
    /// The interned string with these contents. If there is none, `candidate` becomes it.
    fn intern<'t>(&self, thread: &'t Thread, contents: Contents, candidate: Option<Obj<'t>>) -> Option<Obj<'t>> {
        let hash = FxBuildHasher.hash_one(contents);
        let mut table = self.0.lock();
        let mut alike = table.get(&hash).into_iter().flatten().filter_map(|string| string.get(thread));
        if let Some(found) = alike.find(|string| string.contents() == contents) {
            return Some(found);
        }
        candidate.inspect(|_| table.entry(hash).or_default().push(Global::weak(candidate)))
    }

    pub(crate) fn sweep(&self) {
        self.0.lock().retain(|_, alike| {
            alike.retain(|string| string.slot().get().is_some());
            !alike.is_empty()
        });
    }
}

impl<'t> Obj<'t> {
    fn contents(self) -> Contents<'t> {
        if release().compact_strings {
            return (self.get(&CODER), self.get_ref(&VALUE).map_or(&[], Obj::as_slice));
        }
        let units: &[u16] = self.get_ref(&VALUE).map_or(&[], Obj::as_slice);
        // SAFETY: these are the same bytes.
        (UTF16, unsafe { std::slice::from_raw_parts(units.as_ptr().cast(), size_of_val(units)) })
    }

    /// A `String`'s length in UTF-16 units.
    pub fn string_length(self) -> usize {
        let (coder, bytes) = self.contents();
        bytes.len() >> coder
    }

    /// A range of a `String`'s UTF-16 units.
    pub fn string_units(self, range: std::ops::Range<usize>) -> Vec<u16> {
        match self.contents() {
            (LATIN1, bytes) => bytes[range].iter().map(|&byte| byte.into()).collect(),
            (_, bytes) => bytes.as_chunks().0[range].iter().map(|&pair| u16::from_ne_bytes(pair)).collect(),
        }
    }

    pub fn to_utf16(self) -> Vec<u16> {
        self.string_units(0..self.string_length())
    }

    /// A `String` in modified UTF-8, as class files and JNI have it.
    pub fn to_mutf8(self) -> Vec<u8> {
        match self.contents() {
            (LATIN1, bytes) if bytes.is_ascii() && !bytes.contains(&0) => bytes.to_vec(),
            _ => mutf8::from_utf16(&self.to_utf16()),
        }
    }

    /// A `String`'s text, with unpaired surrogates replaced.
    pub fn to_text(self) -> String {
        String::from_utf16_lossy(&self.to_utf16())
    }
}

/// Calls `with` on the contents that a string of these units has.
fn compact<R>(units: &[u16], with: impl FnOnce(Contents) -> R) -> R {
    if release().compact_strings && units.iter().all(|&unit| unit <= 0xff) {
        with((LATIN1, &units.iter().map(|&unit| unit as u8).collect::<Vec<_>>()))
    } else {
        with((UTF16, &units.iter().flat_map(|unit| unit.to_ne_bytes()).collect::<Vec<_>>()))
    }
}

fn compact_mutf8<R>(text: &[u8], with: impl FnOnce(Contents) -> R) -> R {
    if text.is_ascii() && release().compact_strings {
        with((LATIN1, text))
    } else {
        compact(&mutf8::to_utf16(text), with)
    }
}

impl Thread {
    /// Whether this very object is interned.
    pub fn is_interned(&self, string: Obj<'_>) -> bool {
        vm().strings.intern(self, string.contents(), None).is_some_and(|found| found.address() == string.address())
    }

    pub fn new_string(&mut self, text: &str) -> Result<Local> {
        if text.is_ascii() && release().compact_strings {
            return self.string_with((LATIN1, text.as_bytes()));
        }
        self.new_string_utf16(&text.encode_utf16().collect::<Vec<_>>())
    }

    pub fn new_string_utf16(&mut self, units: &[u16]) -> Result<Local> {
        compact(units, |contents| self.string_with(contents))
    }

    pub fn new_string_mutf8(&mut self, text: &[u8]) -> Result<Local> {
        compact_mutf8(text, |contents| self.string_with(contents))
    }

    /// `String.intern`.
    pub fn intern(&self, string: Local) -> Local {
        let candidate = self.obj(string);
        vm().strings.intern(self, candidate.contents(), Some(candidate)).map_or(string, |found| self.local(found))
    }

    /// The interned string with this modified UTF-8 text.
    pub fn intern_mutf8(&mut self, text: &[u8]) -> Result<Local> {
        compact_mutf8(text, |contents| match vm().strings.intern(self, contents, None) {
            Some(found) => Ok(self.local(found)),
            None => self.string_with(contents).map(|string| self.intern(string)),
        })
    }

    fn string_with(&mut self, (coder, bytes): Contents) -> Result<Local> {
        let class = STRING.load(self)?;
        let value = match release().compact_strings {
            true => self.new_byte_array(bytes)?,
            false => self.new_array_from(
                &bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair)).collect::<Vec<_>>(),
            )?,
        };
        let string = self.new_object(class)?;
        self.set_field(string, &VALUE, Some(value));
        if release().compact_strings {
            self.obj(string).set(&CODER, coder);
        }
        Ok(string)
    }
}
