//! The list of all classes, and the first few that everything needs.

use std::sync::{LazyLock, OnceLock};

use parking_lot::Mutex;

use super::class::ClassRef;
use super::space::bytes_of_records;
use crate::{BasicType, vm};

/// Classes that can be unloaded may take this much before they cause a full collection.
const FIRST_UNLOADING_THRESHOLD: usize = 16 << 20;

/// A guess at what a class costs beyond its class file and record: its loader's view, constants, and code.
const CLASS_OVERHEAD: usize = 2 << 10;

#[derive(Default)]
pub(crate) struct Classes {
    pub(crate) permanent: Vec<ClassRef>,
    pub(crate) unloadable: Vec<ClassRef>,
    unloaded: u64,
    /// Of the classes that have a file: those ever loaded, and those of them that are gone.
    volumes: [Volume; 2],
    /// The estimated size of the unloadable classes, now and after the last full collection.
    footprint: usize,
    surviving_footprint: usize,
    class_file_bytes: usize,
}

/// A number of classes, and the size of their files.
#[derive(Clone, Copy, Default)]
pub struct Volume {
    pub classes: u64,
    pub bytes: u64,
}

impl Volume {
    fn add(&mut self, class: ClassRef) {
        if let Some(file) = class.file() {
            (self.classes, self.bytes) = (self.classes + 1, self.bytes + file.bytes().len() as u64);
        }
    }
}

/// Of the classes that have a file: those ever loaded, and those of them that have been unloaded.
pub fn volumes() -> [Volume; 2] {
    CLASSES.lock().volumes
}

pub(crate) static CLASSES: LazyLock<Mutex<Classes>> = LazyLock::new(Mutex::default);

/// `java.lang.Class`, once it is loaded. Until then no class has a mirror, and no error can be thrown.
pub(crate) static MIRROR_CLASS: OnceLock<ClassRef> = OnceLock::new();

/// A thread, for the rooms below threads.
///
/// # Safety
/// While a value is borrowed, no object moves and no class is unloaded.
pub unsafe trait Running {}

/// Every class that has a record, arrays and primitives included. They stay loaded while the thread is borrowed.
pub fn all_classes(_: &impl Running) -> Vec<ClassRef> {
    let classes = CLASSES.lock();
    classes.permanent.iter().chain(&classes.unloadable).copied().collect()
}

/// How many classes have been unloaded.
pub fn unloaded_count() -> u64 {
    CLASSES.lock().unloaded
}

/// The class of `int`, `void` and so on.
pub fn primitive_class(basic_type: BasicType) -> ClassRef {
    ClassRef::of(vm().registry.primitive(basic_type))
}

#[inline]
pub fn primitive_array_class(element: BasicType) -> ClassRef {
    primitive_class(element).array_class().expect("bootstrap creates the primitive array classes")
}

/// Where static fields start in a mirror.
pub(crate) fn statics_offset() -> u32 {
    MIRROR_CLASS.get().expect("java.lang.Class has been loaded").shape.instance_size
}

/// Bytes in use for records, and for the class files of loaders other than the boot loader.
pub fn metadata_used() -> usize {
    let class_files = CLASSES.lock().class_file_bytes;
    bytes_of_records() + class_files
}

impl Classes {
    pub(crate) fn add(&mut self, class: ClassRef) {
        self.volumes[0].add(class);
        self.class_file_bytes += class_file_bytes(class);
        if class.is_permanent() {
            self.permanent.push(class);
        } else {
            self.unloadable.push(class);
            self.footprint += footprint(class);
        }
    }

    /// Accounts for classes that a full collection has taken off the list, `unloaded` of which the program could see.
    pub(crate) fn remove(&mut self, dead: &[ClassRef], unloaded: usize) {
        self.unloaded += unloaded as u64;
        for &class in dead {
            self.volumes[1].add(class);
        }
        self.footprint -= dead.iter().copied().map(footprint).sum::<usize>();
        self.class_file_bytes = self.class_file_bytes.saturating_sub(dead.iter().copied().map(class_file_bytes).sum());
        self.surviving_footprint = self.footprint;
    }

    /// Classes take little of the heap, so a program could define them without end and never cause a full collection.
    pub(crate) fn wants_unloading(&self) -> bool {
        self.footprint > FIRST_UNLOADING_THRESHOLD + 2 * self.surviving_footprint
    }
}

/// The boot loader's class files are mapped from the JDK's image, and cost nothing.
fn class_file_bytes(class: ClassRef) -> usize {
    class.file().filter(|_| !class.is_boot()).map_or(0, |file| file.bytes().len())
}

fn footprint(class: ClassRef) -> usize {
    CLASS_OVERHEAD + class.size as usize + class.file().map_or(0, |file| 2 * file.bytes().len())
}
