//! What Rust code keeps for a class or a method. A record has only a number, and each user has a table by that number.
//!
//! A value is dropped when its class is unloaded, and the number is then used again.

use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

use parking_lot::Mutex;

use super::class::Class;
use super::method::Method;

/// A `T` for each class that needs one.
pub type PerClass<T> = SideTable<Class, T>;
/// A `T` for each method that needs one.
pub type PerMethod<T> = SideTable<Method, T>;

const CHUNK: usize = 512;
/// Enough for as many methods as the space of records holds.
const CHUNKS: usize = 1 << 16;

/// An array whose parts are made when they are first written, and never freed. Reading takes no lock.
pub(super) struct Sparse<T>([AtomicPtr<[T; CHUNK]>; CHUNKS]);

impl<T: Default + Sync> Sparse<T> {
    pub(super) const fn new() -> Sparse<T> {
        Sparse([const { AtomicPtr::new(ptr::null_mut()) }; CHUNKS])
    }

    #[inline(always)]
    pub(super) fn get(&self, index: u32) -> Option<&T> {
        let chunk = self.0.get(index as usize / CHUNK)?.load(Ordering::Acquire);
        // SAFETY: it is null, or a chunk that is never freed.
        Some(&unsafe { chunk.as_ref() }?[index as usize % CHUNK])
    }

    pub(super) fn get_or_make(&self, index: u32) -> &T {
        self.get(index).unwrap_or_else(|| {
            let chunk = settle(&self.0[index as usize / CHUNK], std::array::from_fn(|_| T::default()));
            // SAFETY: a chunk is never freed.
            let chunk = unsafe { chunk.as_ref() };
            &chunk[index as usize % CHUNK]
        })
    }
}

/// Boxes `value` and stores it, unless another thread has been first. Returns what is stored.
fn settle<T>(place: &AtomicPtr<T>, value: T) -> NonNull<T> {
    let own = Box::into_raw(Box::new(value));
    let first = place.compare_exchange(ptr::null_mut(), own, Ordering::AcqRel, Ordering::Acquire).err();
    if first.is_some() {
        // SAFETY: the box was made above, and nothing else has seen it.
        drop(unsafe { Box::from_raw(own) });
    }
    NonNull::new(first.unwrap_or(own)).expect("the place is no longer empty")
}

/// A record that has a place in side tables.
pub trait Numbered: 'static {
    /// Zero until it has a number.
    fn number_word(&self, _: Sealed) -> &AtomicU32;

    fn numbering(_: Sealed) -> &'static Numbering;
}

/// Keeps other rooms from calling the methods of [`Numbered`].
pub struct Sealed(());

/// The numbers of one kind of record, and the tables that use them.
pub struct Numbering(Mutex<Numbers>);

struct Numbers {
    highest: u32,
    free: Vec<u32>,
    tables: Vec<&'static dyn Table>,
}

trait Table: Sync {
    /// The addresses of its first chunks, or zeroes.
    fn chunks(&self, count: usize) -> Vec<usize>;

    /// # Safety
    /// The table is empty, and they are its chunks, which nothing else uses.
    unsafe fn take_over(&self, chunks: &[usize]);

    /// # Safety
    /// Nothing refers to the value of that number.
    unsafe fn forget(&self, number: u32);
}

impl Numbering {
    pub(super) const fn new() -> Numbering {
        Numbering(Mutex::new(Numbers { highest: 0, free: Vec::new(), tables: Vec::new() }))
    }
}

/// The record's number, which it gets at the first call. It is not zero.
#[inline]
pub(super) fn number_of<R: Numbered>(record: &R) -> u32 {
    match record.number_word(Sealed(())).load(Ordering::Acquire) {
        0 => assign_number(record),
        number => number,
    }
}

#[cold]
fn assign_number<R: Numbered>(record: &R) -> u32 {
    let (word, mut numbers) = (record.number_word(Sealed(())), R::numbering(Sealed(())).0.lock());
    if word.load(Ordering::Relaxed) == 0 {
        let number = numbers.free.pop().unwrap_or(numbers.highest + 1);
        numbers.highest = numbers.highest.max(number);
        word.store(number, Ordering::Release);
    }
    word.load(Ordering::Relaxed)
}

/// Drops what every table has for a record, and takes its number back.
///
/// # Safety
/// Nothing refers to those values, and the record is not used again.
pub(super) unsafe fn forget_record<R: Numbered>(record: &R) {
    let (number, numbering) = (record.number_word(Sealed(())).load(Ordering::Relaxed), R::numbering(Sealed(())));
    if number == 0 {
        return;
    }
    let tables = numbering.0.lock().tables.clone();
    for table in tables {
        // SAFETY: the caller's promise.
        unsafe { table.forget(number) };
    }
    numbering.0.lock().free.push(number);
}

/// What all tables have for one kind of record, on its way to another process.
pub(crate) struct Tables<R> {
    highest: u32,
    tables: Vec<(&'static dyn Table, Vec<usize>)>,
    _record: PhantomData<fn(&R)>,
}

impl<R: Numbered> Tables<R> {
    pub(crate) fn copy() -> Tables<R> {
        let Numbers { highest, tables, .. } = &*R::numbering(Sealed(())).0.lock();
        let tables = tables.iter().map(|&table| (table, table.chunks(*highest as usize / CHUNK + 1))).collect();
        Tables { highest: *highest, tables, _record: PhantomData }
    }

    /// # Safety
    /// No record has been given a number in this process.
    pub(crate) unsafe fn install(self) {
        let numbers = &mut *R::numbering(Sealed(())).0.lock();
        numbers.highest = self.highest;
        for (table, chunks) in self.tables {
            // SAFETY: the caller's promise.
            unsafe { table.take_over(&chunks) };
            numbers.tables.push(table);
        }
    }
}

/// A `static` with a `T` for each record that needs one.
pub struct SideTable<R, T> {
    values: Sparse<AtomicPtr<T>>,
    is_listed: AtomicBool,
    _record: PhantomData<fn(&R)>,
}

impl<R: Numbered, T: Send + Sync> SideTable<R, T> {
    #[expect(clippy::new_without_default, reason = "it is only of use as a `static`")]
    pub const fn new() -> Self {
        SideTable { values: Sparse::new(), is_listed: AtomicBool::new(false), _record: PhantomData }
    }

    /// The record's value, if it has one. It takes no lock, so a signal handler may call it.
    #[inline(always)]
    pub fn get<'r>(&'static self, record: &'r R) -> Option<&'r T> {
        let value = self.values.get(record.number_word(Sealed(())).load(Ordering::Acquire))?.load(Ordering::Acquire);
        // SAFETY: it is null, or a box that lives as long as the record.
        unsafe { value.as_ref() }
    }

    /// The record's value, which is the default at first.
    #[inline(always)]
    pub fn of<'r>(&'static self, record: &'r R) -> &'r T
    where
        T: Default,
    {
        self.get(record).unwrap_or_else(|| self.insert(record, T::default()))
    }

    /// Gives the record a value, unless it has one. Returns the one that it has.
    #[cold]
    pub fn insert<'r>(&'static self, record: &'r R, value: T) -> &'r T {
        if !self.is_listed.load(Ordering::Relaxed) && !self.is_listed.swap(true, Ordering::Relaxed) {
            R::numbering(Sealed(())).0.lock().tables.push(self);
        }
        // SAFETY: the box lives as long as the record.
        unsafe { settle(self.values.get_or_make(number_of(record)), value).as_ref() }
    }
}

impl<R, T: Send + Sync> Table for SideTable<R, T> {
    fn chunks(&self, count: usize) -> Vec<usize> {
        self.values.0[..count].iter().map(|chunk| chunk.load(Ordering::Acquire) as usize).collect()
    }

    unsafe fn take_over(&self, chunks: &[usize]) {
        self.is_listed.store(true, Ordering::Relaxed);
        self.values.0.iter().zip(chunks).for_each(|(place, &chunk)| place.store(chunk as *mut _, Ordering::Release));
    }

    unsafe fn forget(&self, number: u32) {
        let value = self.values.get(number).map(|place| place.swap(ptr::null_mut(), Ordering::AcqRel));
        if let Some(value) = value.filter(|value| !value.is_null()) {
            // SAFETY: it came from a box, and the caller's promise.
            drop(unsafe { Box::from_raw(value) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Record(AtomicU32);

    impl Numbered for Record {
        fn number_word(&self, _: Sealed) -> &AtomicU32 {
            &self.0
        }

        fn numbering(_: Sealed) -> &'static Numbering {
            static NUMBERING: Numbering = Numbering::new();
            &NUMBERING
        }
    }

    #[test]
    fn a_value_dies_with_its_record_and_the_next_of_that_number_starts_empty() {
        static TABLE: SideTable<Record, std::sync::Arc<usize>> = SideTable::new();
        let records: Vec<Record> = (0..2 * CHUNK).map(|_| Record::default()).collect();
        for (index, record) in records.iter().enumerate() {
            TABLE.insert(record, index.into());
        }
        assert_eq!(**TABLE.insert(&records[600], 0.into()), 600);

        let watched = std::sync::Arc::downgrade(TABLE.of(&records[600]));
        // SAFETY: the record is not used again.
        unsafe { forget_record(&records[600]) };
        assert!(watched.upgrade().is_none());
        let next = Record::default();
        assert_eq!(number_of(&next), 601);
        assert!(TABLE.get(&next).is_none());
        assert_eq!(**TABLE.of(&records[601]), 601);
    }
}
