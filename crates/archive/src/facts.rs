//! What a compilation has seen of the VM's changing state, so that a later run can check that it would see the same.
//!
//! Objects are numbered as the compiler meets them, and each is known by the way that led to it.

use jvm_cache::{hash, mix};
use jvm_classfile::bytecode::InvokeKind;
use jvm_runtime::link::{CallTarget, FieldAccess, Linked};
use jvm_runtime::{BasicType, ClassRef, FieldRef, MethodKind, MethodRef, Obj, Pc, Thread, code, link, object, vm};
use jvm_sys::processor;
use rustc_hash::FxHashSet;

use crate::wire_enum;

/// The number of an object.
pub type ObjectNumber = u32;
/// Stands for a member and its address. Zero is one that cannot be known again.
type Digest = u64;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Fact {
    /// A class constant resolves to the second class.
    Class(ClassRef, u16, ClassRef),
    Field(MethodRef, u16, FieldAccess, Digest),
    Call(Call, Digest),
    Initialized(ClassRef),
    Setting(Setting, bool),
    Object(Origin, Option<ObjectNumber>),
    /// The object has this primitive at this offset. This and a length are noted only if they are no secret.
    Primitive(ObjectNumber, u32, BasicType, u64),
    Length(ObjectNumber, u32),
    /// A method handle, or else a member name, leads to this method.
    Target {
        object: ObjectNumber,
        is_handle: bool,
        method: Digest,
    },
}

/// Something about the VM's options, its library or the processor that decides what is compiled.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Setting {
    Finalization,
    Modules,
    /// The processor can round to a whole number.
    Rounding,
    FusedMultiplyAdd,
    /// Vectors have at least 256 bits.
    WideVectors,
    /// They have 512.
    WidestVectors,
    /// An agent follows virtual threads.
    MountReports,
}

impl Setting {
    pub fn is_on(self) -> bool {
        match self {
            Setting::MountReports => jvm_runtime::base::interests::reports_mounts(),
            Setting::Finalization => !vm().options.no_finalization,
            Setting::Modules => vm().options.release.has_modules,
            Setting::Rounding => processor::has_rounding(),
            Setting::FusedMultiplyAdd => processor::has_fused_multiply_add(),
            Setting::WideVectors => code::vector_unit().is_some(),
            Setting::WidestVectors => code::vector_unit().is_some_and(|unit| unit.bytes() == 64),
        }
    }
}

/// An instruction that calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Call {
    Constant(ClassRef, InvokeKind, u16),
    Dynamic(MethodRef, Pc),
}

/// Where an object was found.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Origin {
    Mirror(ClassRef),
    Constant(ClassRef, u16),
    Appendix(Call),
    /// At this offset of another object.
    Inside(ObjectNumber, u32),
    /// The array of shared boxes of this class.
    Boxes(ClassRef),
}

wire_enum!(Fact {
    0 Class(from, index, class), 1 Field(method, index, access, field), 2 Call(call, target), 3 Initialized(class),
    4 Object(origin, object), 5 Primitive(object, offset, type_, bits), 6 Length(object, length),
    7 Target { object, is_handle, method }, 8 Setting(setting, is_on)
});
wire_enum!(Setting { 0 Finalization, 1 Modules, 2 Rounding, 3 FusedMultiplyAdd, 4 WideVectors, 5 WidestVectors, 6 MountReports });
wire_enum!(Call { 0 Constant(from, kind, index), 1 Dynamic(method, pc) });
wire_enum!(Origin { 0 Mirror(class), 1 Constant(from, index), 2 Appendix(call), 3 Inside(object, offset), 4 Boxes(class) });
wire_enum!(FieldAccess { 0 GetField, 1 PutField, 2 GetStatic, 3 PutStatic });
wire_enum!(InvokeKind { 0 Virtual, 1 Special, 2 Static, 3 Interface });

fn method_digest(method: MethodRef) -> Digest {
    let Some(class) = method.class().fingerprint() else { return 0 };
    let own_descriptor = if matches!(method.kind(), MethodKind::Linker(_)) { hash(0, method.descriptor()) } else { 0 };
    mix([class.get(), method.index() as u64, method.address() as u64, own_descriptor])
}

fn field_digest(field: FieldRef) -> Digest {
    field.class().fingerprint().map_or(0, |class| mix([class.get(), field.index() as u64]))
}

fn call_digest(target: CallTarget) -> Digest {
    let (kind, method, detail) = match target {
        CallTarget::Direct(method) => (0, method, Some(0)),
        CallTarget::Virtual(method) => (1, method, Some(0)),
        CallTarget::Interface { method, referenced } => (2, method, referenced.fingerprint().map(u64::from)),
        CallTarget::Linked(Linked { adapter, appendix }) => (3, adapter, Some(appendix.is_some().into())),
    };
    match (method_digest(method), detail) {
        (0, _) | (_, None) => 0,
        (method, Some(detail)) => mix([kind, method, detail]),
    }
}

impl Call {
    /// What it has been linked to, or can be without loading a class.
    pub fn peek(self) -> Option<CallTarget> {
        match self {
            Call::Constant(from, kind, index) => link::peek_call(from, kind, index),
            Call::Dynamic(method, pc) => link::peek_dynamic(method, pc).map(CallTarget::Linked),
        }
    }
}

impl Fact {
    pub fn field(method: MethodRef, index: u16, access: FieldAccess, field: FieldRef) -> Fact {
        Fact::Field(method, index, access, field_digest(field))
    }

    pub fn call(call: Call, target: CallTarget) -> Fact {
        Fact::Call(call, call_digest(target))
    }

    pub fn target(object: ObjectNumber, is_handle: bool, method: MethodRef) -> Fact {
        Fact::Target { object, is_handle, method: method_digest(method) }
    }

    pub(crate) fn can_be_checked(self) -> bool {
        !matches!(self, Fact::Field(.., 0) | Fact::Call(_, 0) | Fact::Target { method: 0, .. })
    }

    /// Whether it is about a constant, so that once it is false it stays so.
    pub(crate) fn is_for_good(self) -> bool {
        matches!(self, Fact::Setting(..) | Fact::Object(..) | Fact::Primitive(..) | Fact::Length(..))
    }

    /// The string constant that it is about, if that has not been resolved.
    pub(crate) fn unresolved_string(self) -> Option<(ClassRef, u16)> {
        let Fact::Object(Origin::Constant(from, index), _) = self else { return None };
        (from.pool().tag(index) == jvm_classfile::tag::STRING && link::peek_constant(from, index).is_none())
            .then_some((from, index))
    }

    pub(crate) fn is_about_objects(self) -> bool {
        !matches!(self, Fact::Class(..) | Fact::Field(..) | Fact::Call(..) | Fact::Initialized(_) | Fact::Setting(..))
    }
}

/// Checks facts in the order in which they were seen, and so finds their objects again.
pub(crate) struct Checker<'t> {
    thread: &'t Thread,
    /// The class that each object must have.
    classes: &'t [ClassRef],
    pub(crate) objects: Vec<Obj<'t>>,
    addresses: FxHashSet<usize>,
}

impl<'t> Checker<'t> {
    pub(crate) fn new(thread: &'t Thread, classes: &'t [ClassRef]) -> Checker<'t> {
        Checker { thread, classes, objects: Vec::new(), addresses: FxHashSet::default() }
    }

    fn object(&self, number: ObjectNumber) -> Option<Obj<'t>> {
        self.objects.get(number as usize).copied()
    }

    /// The object, unless it is an array that is too short for an element at `offset`.
    fn reaching(&self, number: ObjectNumber, offset: u32) -> Option<Obj<'t>> {
        self.object(number).filter(|object| (offset as usize) < object.size())
    }

    /// `None` if what the fact is about is not there yet.
    pub(crate) fn check(&mut self, fact: Fact) -> Option<bool> {
        Some(match fact {
            Fact::Class(from, index, class) => link::peek_class(from, index)? == class,
            Fact::Field(method, index, access, field) => {
                field_digest(link::peek_field(method, index, access)?) == field
            }
            Fact::Call(call, target) => call_digest(call.peek()?) == target,
            Fact::Initialized(class) => class.is_initialized(),
            Fact::Setting(setting, is_on) => setting.is_on() == is_on,
            Fact::Object(origin, number) => match (self.find(origin)?, number) {
                (Some(object), Some(number)) => self.is_numbered(object, number as usize),
                (None, Some(_)) => return None,
                (object, None) => object.is_none(),
            },
            Fact::Primitive(object, offset, type_, bits) => {
                // SAFETY: earlier facts gave the object the class, or the statics, that it had when the compiler read this.
                let found = unsafe {
                    self.reaching(object, offset)?.load_word(
                        offset as usize,
                        type_,
                        std::sync::atomic::Ordering::Relaxed,
                    )
                };
                // A stable field is zero until it is set.
                return (found != 0 || bits == 0).then_some(found == bits);
            }
            Fact::Length(object, length) => self.object(object)?.length() == length as usize,
            Fact::Target { object, is_handle, method } => {
                let object = self.object(object)?;
                method_digest(if is_handle { object.handle_entry() } else { object.member_method() }?) == method
            }
        })
    }

    /// The compiler tells objects apart by their numbers, so a new number needs a new object.
    fn is_numbered(&mut self, object: Obj<'t>, number: usize) -> bool {
        if number == self.objects.len()
            && self.classes.get(number) == Some(&object.class())
            && self.addresses.insert(object.address())
        {
            self.objects.push(object);
        }
        self.objects.get(number) == Some(&object)
    }

    /// The reference at `origin`, if that has one yet.
    fn find(&self, origin: Origin) -> Option<Option<Obj<'t>>> {
        // SAFETY: the slot is a root, and the thread is borrowed.
        let in_slot = |slot: jvm_heap::Slot| slot.get().map(|object| unsafe { Obj::new(object) });
        Some(match origin {
            Origin::Mirror(class) => Some(self.thread.mirror_obj(class)),
            Origin::Constant(from, index) => in_slot(link::peek_constant(from, index)?),
            Origin::Appendix(call) => match call.peek()? {
                CallTarget::Linked(linked) => in_slot(linked.appendix?),
                _ => return None,
            },
            // SAFETY: as for a primitive.
            Origin::Inside(object, offset) => unsafe { self.reaching(object, offset)?.load_ref(offset as usize) },
            Origin::Boxes(class) => object::box_cache(self.thread, class),
        })
    }
}
