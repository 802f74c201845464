//! Reading constant objects, without letting a program's data into the cache.
//!
//! Which object is where, and of which class, may be saved. A number, a character or a length may only if it is
//! *public*: it stands in a class file, or is part of the library's own machinery. Any other is withheld, and the code
//! loads it; or it is given, and the code is not saved.

use jvm_archive::facts::{Call, Fact, Origin};
use jvm_classfile::Constant;
use jvm_heap::Slot;
use jvm_heap::layout::ELEMENTS_OFFSET;
use jvm_runtime::link::constant_type;
use jvm_runtime::{BasicType, FieldRef, Obj, link, object};

use super::literals::Literals;
use super::{Class, Field, Knowledge, Linker, Method};
use crate::ir::ObjectId;

/// A value that the compiler may take as a constant.
#[derive(Clone, Copy)]
pub(crate) enum Known {
    Null,
    Object(ObjectId),
    Primitive(BasicType, u64),
}

/// What `ldc` pushes.
pub(crate) enum Literal {
    Known(Known),
    /// The primitive in this box.
    Boxed(Known, Field),
}

/// How much of an object is public.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Disclosure {
    Nothing,
    /// The length of an array, and of the arrays in it.
    Length,
    /// All that it holds.
    All,
}

/// The library's packages and classes whose instances describe code and layouts, not data.
const MACHINERY: [&[u8]; 5] = [
    b"jdk/incubator/vector/",
    b"java/lang/invoke/",
    b"sun/invoke/",
    b"jdk/internal/reflect/",
    b"java/util/concurrent/atomic/Atomic",
];

fn mentions(name: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| name.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes())))
}

/// Whether the field is the library's own business, as an offset or the size of a table is.
fn is_machinery(field: FieldRef) -> bool {
    let class = field.class();
    if !class.is_boot() || class.definition().source().is_none_or(|source| !is_in_jdk(source)) {
        return false;
    }
    if field.is_static() {
        return !mentions(field.name(), &["salt", "seed"]) && !mentions(class.name(), &["security", "crypto"]);
    }
    // Handles keep the arguments that a program has bound in a species, and its layouts in a segment view.
    MACHINERY.iter().any(|name| class.name().starts_with(name))
        && !mentions(class.name(), &["Species_", "Segment", "MemoryAccess"])
}

fn is_in_jdk(source: &str) -> bool {
    source.starts_with("jrt:") || source.ends_with("/rt.jar")
}

impl<'t> Knowledge<'t> {
    pub(super) fn obj(&self, id: ObjectId) -> Obj<'t> {
        self.symbols.get(id, self.thread).expect("the symbols keep their objects alive")
    }

    fn number(&mut self, object: Option<Obj<'_>>, origin: Origin, disclosure: Disclosure) -> Known {
        let Some(object) = object else {
            self.symbols.note(Fact::Object(origin, None));
            return Known::Null;
        };
        let id = self.symbols.object(object, origin);
        self.disclosures.resize(self.disclosures.len().max(id.index() + 1), Disclosure::Nothing);
        self.disclosures[id.index()] = self.disclosures[id.index()].max(disclosure);
        Known::Object(id)
    }

    fn number_in(&mut self, slot: Slot, origin: Origin, disclosure: Disclosure) -> Known {
        // SAFETY: the slot is a root, and nothing collects while the thread is borrowed.
        self.number(slot.get().map(|object| unsafe { Obj::new(object) }), origin, disclosure)
    }

    pub(super) fn appendix(&mut self, slot: Slot, call: Call) -> Known {
        self.number_in(slot, Origin::Appendix(call), Disclosure::Nothing)
    }

    pub(crate) fn mirror(&mut self, class: Class) -> Known {
        self.number(Some(self.thread.mirror_obj(class.0)), Origin::Mirror(class.0), Disclosure::Nothing)
    }

    pub(crate) fn class_of(&self, object: ObjectId) -> Class {
        Class(self.obj(object).class())
    }

    /// The class that `object` stands for, if it is a mirror.
    pub(crate) fn mirrored(&self, object: ObjectId) -> Option<Class> {
        self.obj(object).as_class().map(Class)
    }

    /// A loadable constant of `method`, if it is resolved.
    pub(crate) fn literal(&mut self, method: Method, index: u16) -> Option<Literal> {
        let class = *method.0.origin();
        let basic = constant_type(class, index);
        let disclosure = match class.pool().get(index).ok()? {
            Constant::Class(_) => return self.resolved_class(method, index).map(|it| Literal::Known(self.mirror(it))),
            Constant::String(_) => Disclosure::All,
            constant => match super::literals::bits_of(&constant) {
                Some(bits) => return Some(Literal::Known(Known::Primitive(basic, bits))),
                None => Disclosure::Nothing,
            },
        };
        Some(match self.number_in(link::peek_constant(class, index)?, Origin::Constant(class, index), disclosure) {
            known if basic == BasicType::Reference => Literal::Known(known),
            known @ Known::Object(id) => {
                let value = self.class_of(id).declared_field(b"value")?;
                (value.basic_type() == basic).then_some(Literal::Boxed(known, value))?
            }
            _ => return None,
        })
    }

    /// The array of shared boxes and its length, if `class` is `Integer` or `Long` and has made it.
    pub(crate) fn shared_boxes(&mut self, class: Class) -> Option<(ObjectId, usize)> {
        let boxes = object::box_cache(self.thread, class.0)?;
        let Known::Object(id) = self.number(Some(boxes), Origin::Boxes(class.0), Disclosure::All) else { return None };
        Some((id, self.length(id)?))
    }

    /// What a field of `holder` has, which the caller knows never to change again. Zero or null counts only if it
    /// `keeps_zero`. A value that is not public is given only if it `is_worth_not_saving` the code.
    pub(crate) fn field(
        &mut self,
        holder: ObjectId,
        Field(field): Field,
        keeps_zero: bool,
        is_worth_not_saving: bool,
    ) -> Option<Known> {
        let object = self.obj(holder);
        if !(if field.is_static() {
            object.as_class() == Some(field.class())
        } else {
            object.is_instance_of(field.class())
        }) {
            return None;
        }
        let is_open = self.disclosures[holder.index()] == Disclosure::All;
        if field.basic_type() == BasicType::Reference {
            // SAFETY: the object has the field.
            let found = unsafe { object.load_ref(field.offset()) };
            let length = found.filter(|found| found.class().is_array()).map(|array| array.length() as u64);
            let disclosure = match length {
                _ if is_open => Disclosure::All,
                Some(length) if self.is_public(field, length) => Disclosure::Length,
                _ => Disclosure::Nothing,
            };
            return self.reference(holder, field.offset(), found, keeps_zero, disclosure);
        }
        // SAFETY: the object has the field.
        let bits = Some(unsafe { object.load_field(field) });
        let bits = bits.filter(|&bits| keeps_zero || bits != 0)?;
        // A `boolean` tells no more than which branch runs.
        let is_public = is_open || field.basic_type() == BasicType::Boolean || self.is_public(field, bits);
        if !is_public && is_worth_not_saving {
            self.symbols.keep_private();
        }
        self.primitive(holder, field.offset(), field.basic_type(), bits, is_public)
    }

    /// An element of an array that never changes once it is not zero or null.
    pub(crate) fn stable_element(&mut self, array: ObjectId, index: usize) -> Option<Known> {
        let (object, disclosure) = (self.obj(array), self.disclosures[array.index()]);
        let element = object.class().element_type().filter(|_| index < object.length())?;
        let offset = ELEMENTS_OFFSET + (index << object.class().shape().element_shift);
        if element == BasicType::Reference {
            return self.reference(array, offset, object.element(index), false, disclosure);
        }
        // SAFETY: the array has the element.
        let bits = Some(unsafe { object.load_word(offset, element, std::sync::atomic::Ordering::Relaxed) })
            .filter(|&bits| bits != 0)?;
        self.primitive(array, offset, element, bits, disclosure == Disclosure::All)
    }

    pub(crate) fn length(&mut self, array: ObjectId) -> Option<usize> {
        let length = Some(self.obj(array)).filter(|array| array.class().is_array())?.length();
        let is_public = self.disclosures[array.index()] >= Disclosure::Length;
        self.reveal(Fact::Length(array.0, length as u32), is_public).then_some(length)
    }

    fn reference(
        &mut self,
        holder: ObjectId,
        offset: usize,
        found: Option<Obj<'_>>,
        keeps_null: bool,
        disclosure: Disclosure,
    ) -> Option<Known> {
        (keeps_null || found.is_some()).then(|| self.number(found, Origin::Inside(holder.0, offset as u32), disclosure))
    }

    fn primitive(
        &mut self,
        holder: ObjectId,
        offset: usize,
        basic: BasicType,
        bits: u64,
        is_public: bool,
    ) -> Option<Known> {
        self.reveal(Fact::Primitive(holder.0, offset as u32, basic, bits), is_public)
            .then_some(Known::Primitive(basic, bits))
    }

    /// The one way by which a number from the heap reaches the graph. Returns whether it may.
    fn reveal(&mut self, fact: Fact, is_public: bool) -> bool {
        if is_public {
            self.symbols.note(fact);
        }
        is_public || self.symbols.is_private()
    }

    /// Whether `number`, which is the field's value or the length of its array, may be saved.
    fn is_public(&mut self, field: FieldRef, number: u64) -> bool {
        if self.symbols.is_private() {
            return false;
        }
        let class = field.class();
        is_machinery(field)
            || (field.is_static()
                && self.literals.entry(class).or_insert_with(|| Literals::of(class)).has(field, number))
    }

    /// The method that `linker` would choose for a method handle or a member name.
    pub(crate) fn linked_method(&mut self, chooser: ObjectId, linker: Linker) -> Option<Method> {
        let (object, is_handle) = (self.obj(chooser), linker == Linker::InvokeBasic);
        let target = if is_handle { object.handle_entry() } else { object.member_method() }?;
        self.symbols.note(Fact::target(chooser.0, is_handle, target));
        Some(Method(target))
    }

    /// The code must go when the call site gets another target.
    pub(crate) fn assume_target(&mut self, site: ObjectId, target: Known) {
        let target = if let Known::Object(id) = target { Some(self.obj(id)) } else { None };
        self.symbols.assume_call_site(self.obj(site), target);
    }
}
