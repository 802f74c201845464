//! What describes a frame: its line, and interned strings. The same frames come up again and again, so these are kept.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use jvm_classfile::mutf8;
use jvm_runtime::meta::{PerClass, PerMethod};
use jvm_runtime::thread::Activation;
use jvm_runtime::{ClassRef, Global, Local, MethodRef, Result, Thread, memory, vm};

/// A string or null, once it has been asked for.
type Kept = OnceLock<Option<Global>>;

#[derive(Default)]
struct OfMethod {
    name: Kept,
    descriptor: Kept,
    /// The last bci that was asked about and its line, each plus one, in the high and the low half.
    last_line: AtomicU64,
}

#[derive(Default)]
struct OfClass {
    file: Kept,
    module: Kept,
    version: Kept,
}

static METHODS: PerMethod<OfMethod> = PerMethod::new();
static CLASSES: PerClass<OfClass> = PerClass::new();

#[inline(always)]
fn recall<'a>(thread: &mut Thread, kept: &Kept, text: impl FnOnce() -> Option<Cow<'a, [u8]>>) -> Result<Option<Local>> {
    match kept.get() {
        Some(string) => Ok(string.as_ref().and_then(|string| thread.local_of(string))),
        None => keep(thread, kept, text()),
    }
}

#[cold]
fn keep(thread: &mut Thread, kept: &Kept, text: Option<Cow<'_, [u8]>>) -> Result<Option<Local>> {
    let string = text.map(|text| memory::intern_mutf8(thread, &text)).transpose()?;
    // While the VM boots, classes are still joining their modules.
    if vm().is_booted() {
        kept.get_or_init(|| string.map(|string| Global::strong(Some(thread.obj(string)))));
    }
    Ok(string)
}

pub(crate) fn method_name(thread: &mut Thread, method: MethodRef) -> Result<Option<Local>> {
    recall(thread, &METHODS.of(&method).name, || Some(method.name().into()))
}

pub(crate) fn method_descriptor(thread: &mut Thread, method: MethodRef) -> Result<Option<Local>> {
    recall(thread, &METHODS.of(&method).descriptor, || Some(method.descriptor().into()))
}

/// `version` is a method's origin.
pub(super) fn source_file(thread: &mut Thread, version: ClassRef) -> Result<Option<Local>> {
    recall(thread, &CLASSES.of(&version).file, || version.file()?.source_file().map(Cow::from))
}

pub(super) fn module_name(thread: &mut Thread, class: ClassRef) -> Result<Option<Local>> {
    recall(thread, &CLASSES.of(&class).module, || class.definition().module().name().map(mutf8::from_str))
}

pub(super) fn module_version(thread: &mut Thread, class: ClassRef) -> Result<Option<Local>> {
    recall(thread, &CLASSES.of(&class).version, || class.definition().module().version().map(mutf8::from_str))
}

pub(super) fn line_number(Activation { method, bci }: Activation) -> Option<u16> {
    let (last, key) = (&METHODS.of(&method).last_line, u64::from(bci) + 1);
    let mut known = last.load(Ordering::Relaxed);
    if known >> 32 != key {
        known = key << 32 | method.line_number(bci).map_or(0, |line| u64::from(line) + 1);
        last.store(known, Ordering::Relaxed);
    }
    (known as u32).checked_sub(1).map(|line| line as u16)
}
