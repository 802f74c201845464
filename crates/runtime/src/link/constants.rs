//! What a class's constants have resolved to, and what the class holds on to for that.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use jvm_classfile::Constant;
use jvm_heap::{Slot, Visitor};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

use crate::meta::PerClass;
use crate::{BasicType, Class, ClassRef, Global, MethodRef, Obj, Pc};

/// The entry of a constant whose error is among [`Linkage::failures`].
const FAILED: u32 = u32::MAX;

/// What an invoke instruction calls.
#[derive(Clone, Copy, Debug)]
pub enum CallTarget {
    /// This very method. If it is static, its class may still need initialising.
    Direct(MethodRef),
    /// Whatever the receiver's vtable has at the method's index.
    Virtual(MethodRef),
    /// Whatever [`ClassRef::select_interface`] gives. The receiver must also be an instance of `referenced`.
    Interface {
        method: MethodRef,
        referenced: ClassRef,
    },
    Linked(Linked),
}

/// A linked `invokedynamic` or signature-polymorphic call. The adapter takes the call's arguments, and then the appendix
/// if there is one. The calling class keeps both alive.
#[derive(Clone, Copy)]
pub struct Linked {
    pub adapter: MethodRef,
    pub appendix: Option<Slot>,
}

impl std::fmt::Debug for Linked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.adapter.fmt(f)
    }
}

/// What is resolved once: a constant, or one `invokedynamic` instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum LinkSite {
    Constant(u16),
    Instruction { method: u16, pc: Pc },
}

/// What resolution has made a class hold on to. The references are weak slots, which the class's mirror keeps alive.
#[derive(Default)]
pub(crate) struct Linkage {
    objects: Vec<Global>,
    /// Classes that it refers to, and that its loader does not keep alive.
    classes: Vec<ClassRef>,
    pub(crate) calls: FxHashMap<LinkSite, Linked>,
    pub(super) failures: FxHashMap<LinkSite, Global>,
    pub(crate) initialization_error: Option<Global>,
}

impl Linkage {
    pub(crate) fn has_failed(&self, site: LinkSite) -> bool {
        self.failures.contains_key(&site)
    }

    pub(crate) fn keep(&mut self, object: Option<Obj<'_>>) -> Slot {
        let root = Global::weak(object);
        let slot = root.slot();
        self.objects.push(root);
        slot
    }

    fn visit(&self, visitor: &mut dyn Visitor) {
        let roots = self.objects.iter().chain(self.failures.values()).chain(&self.initialization_error);
        roots.for_each(|root| visitor.wide(root.slot().address() as *mut usize));
        self.classes.iter().for_each(|class| class.visit_mirror(visitor));
    }
}

#[derive(Default)]
struct Constants {
    /// For each constant: zero, a compact record, its object's position from one in the linkage, or a mark of failure.
    resolved: OnceLock<Box<[AtomicU32]>>,
    linkage: Mutex<Linkage>,
}

static CONSTANTS: PerClass<Constants> = PerClass::new();

pub(super) fn linkage(class: &ClassRef) -> MutexGuard<'_, Linkage> {
    class.note_change();
    CONSTANTS.of(class).linkage.lock()
}

/// Reports what the constants of one version of a class keep alive.
pub(crate) fn visit_constants(version: ClassRef, visitor: &mut dyn Visitor) {
    if let Some(constants) = CONSTANTS.get(&version) {
        constants.linkage.lock().visit(visitor);
    }
}

fn constant_entry(from: &Class, index: u16) -> Option<&AtomicU32> {
    CONSTANTS
        .of(from)
        .resolved
        .get_or_init(|| (0..from.pool().len()).map(|_| AtomicU32::new(0)).collect())
        .get(usize::from(index))
}

/// What the constant resolved to, if it has this tag.
pub(super) fn cached_constant(from: &Class, index: u16, tags: &[u8]) -> u32 {
    let word =
        CONSTANTS.get(from).and_then(|it| Some(it.resolved.get()?.get(usize::from(index))?.load(Ordering::Acquire)));
    word.filter(|&word| word != 0 && word != FAILED && tags.contains(&from.pool().tag(index))).unwrap_or(0)
}

/// Records the outcome of a resolution, unless another was first. Returns whether this one holds.
pub(crate) fn settle(from: &Class, index: u16, word: u32) -> bool {
    constant_entry(from, index)
        .is_some_and(|entry| entry.compare_exchange(0, word, Ordering::AcqRel, Ordering::Acquire).is_ok())
}

pub fn resolved_class(from: ClassRef, index: u16) -> Option<ClassRef> {
    // SAFETY: a class constant's entry is zero or a class that this one keeps loaded.
    unsafe { ClassRef::from_compact(cached_constant(&from, index, &[jvm_classfile::tag::CLASS])) }
}

/// The class itself, if the constant is its `this_class`. Nothing else names a hidden class.
pub(crate) fn own_class(from: ClassRef, index: u16) -> Option<ClassRef> {
    from.file().filter(|file| file.this_class() == index).map(|_| ClassRef::of(from.definition()))
}

/// Records that a class constant resolved to `class`, unless it has an outcome already.
pub(crate) fn settle_class(from: ClassRef, index: u16, class: ClassRef) {
    if !class.is_permanent() && class.definition().loader() != from.definition().loader() {
        linkage(&from).classes.push(class);
    }
    settle(&from, index, class.compact());
}

/// The same for a constant that stands for an object.
pub(crate) fn settle_object(from: ClassRef, index: u16, object: Option<Obj<'_>>) {
    let mut linkage = linkage(&from);
    linkage.keep(object);
    settle(&from, index, linkage.objects.len() as u32);
}

/// Records that `site` failed with `error`, unless it has an outcome already. Returns whether the failure holds.
pub(super) fn settle_failure(from: ClassRef, site: LinkSite, error: Obj<'_>) -> bool {
    // A thread that sees `FAILED` takes this lock to find the error.
    let mut linkage = linkage(&from);
    let is_first = match site {
        LinkSite::Constant(index) => settle(&from, index, FAILED),
        LinkSite::Instruction { .. } => !linkage.calls.contains_key(&site) && !linkage.has_failed(site),
    };
    if is_first {
        linkage.failures.insert(site, Global::weak(Some(error)));
    }
    is_first
}

/// Makes a string constant stand for any object, or a class constant for any class, before the class is first used.
/// Returns whether the constant is of such a kind.
pub fn patch_constant(from: ClassRef, index: u16, value: Obj<'_>) -> bool {
    match (from.pool().get(index), value.as_class()) {
        (Ok(Constant::String(_)), _) => settle_object(from, index, Some(value)),
        (Ok(Constant::Class(_)), Some(class)) => {
            linkage(&from).classes.push(class);
            settle(&from, index, class.compact());
        }
        _ => return false,
    }
    true
}

/// The slot of a string, method type, method handle or dynamic constant that has been resolved. It holds null for a
/// dynamic constant that is null, and a box for a primitive one.
pub fn peek_constant(from: ClassRef, index: u16) -> Option<Slot> {
    use jvm_classfile::tag::{DYNAMIC, METHOD_HANDLE, METHOD_TYPE, STRING};
    let position = cached_constant(&from, index, &[STRING, METHOD_TYPE, METHOD_HANDLE, DYNAMIC]).checked_sub(1)?;
    CONSTANTS.get(&from)?.linkage.lock().objects.get(position as usize).map(Global::slot)
}

/// What this method's `invokedynamic` at `pc` has been linked to.
pub fn peek_dynamic(caller: MethodRef, pc: Pc) -> Option<Linked> {
    CONSTANTS
        .get(caller.origin())?
        .linkage
        .lock()
        .calls
        .get(&LinkSite::Instruction { method: caller.index() as u16, pc })
        .copied()
}

/// The type of the value that `ldc` pushes for a constant.
pub fn constant_type(class: ClassRef, index: u16) -> BasicType {
    match class.pool().get(index) {
        Ok(Constant::Integer(_)) => BasicType::Int,
        Ok(Constant::Float(_)) => BasicType::Float,
        Ok(Constant::Long(_)) => BasicType::Long,
        Ok(Constant::Double(_)) => BasicType::Double,
        _ => class
            .pool()
            .dynamic(index)
            .map_or(BasicType::Reference, |constant| BasicType::from_descriptor(constant.descriptor)),
    }
}
