//! What all walks of the heap share: tags, filters, the numbering of fields, and reporting primitive values. The world is stopped.

use std::rc::Rc;

use jvm_runtime::meta::STRING;
use jvm_runtime::{BasicType, ClassRef, FieldRef, Obj, Thread};
use rustc_hash::FxHashMap;

use crate::environment::Environment;
use crate::object_map::ObjectMap;

/// Bits of what a callback returns.
pub(super) const VISIT_OBJECTS: i32 = 0x100;
const VISIT_ABORT: i32 = 0x8000;

/// The kinds of reference that are fields.
pub(super) const FIELD: i32 = 2;
pub(super) const STATIC_FIELD: i32 = 8;

/// An agent has ended the walk.
pub(super) struct Aborted;

pub(super) type Flow<T = ()> = Result<T, Aborted>;

pub(super) fn flow_of(answer: i32) -> Flow<i32> {
    if answer & VISIT_ABORT != 0 { Err(Aborted) } else { Ok(answer) }
}

/// A `jvmtiHeapReferenceInfo`, by its words.
pub(super) type Info = [u64; 8];

/// The part of a `jvmtiHeapCallbacks` that is not reserved.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Callbacks {
    pub(super) object: Option<unsafe extern "C" fn(i64, i64, *mut i64, i32, usize) -> i32>,
    pub(super) reference:
        Option<unsafe extern "C" fn(i32, *const Info, i64, i64, i64, *mut i64, *mut i64, i32, usize) -> i32>,
    field: Option<unsafe extern "C" fn(i32, *const Info, i64, *mut i64, u64, i32, usize) -> i32>,
    array: Option<unsafe extern "C" fn(i64, i64, *mut i64, i32, i32, *const u8, usize) -> i32>,
    string: Option<unsafe extern "C" fn(i64, i64, *mut i64, *const u16, i32, usize) -> i32>,
}

pub(super) fn set_tag(tags: &mut ObjectMap<i64>, thread: &Thread, object: Obj<'_>, tag: i64) {
    match tag {
        0 => drop(tags.remove(thread, object)),
        _ => *tags.entry(thread, object) = tag,
    }
}

pub(super) struct Walk<'t> {
    env: &'static Environment,
    pub(super) own: &'t Thread,
    pub(super) data: usize,
    /// The bits that say which objects are left out, and the only class whose instances are not.
    filter: (i32, Option<ClassRef>),
    pub(super) callbacks: Callbacks,
    numbered: FxHashMap<ClassRef, Rc<[(i32, FieldRef)]>>,
}

impl<'t> Walk<'t> {
    pub(super) fn new(
        env: &'static Environment,
        own: &'t Thread,
        filter: (i32, Option<ClassRef>),
        callbacks: Callbacks,
        data: usize,
    ) -> Self {
        Walk { env, own, data, filter, callbacks, numbered: FxHashMap::default() }
    }

    pub(super) fn tag(&self, object: Obj<'_>) -> i64 {
        self.env.tags.lock().get(self.own, object).map_or(0, |tag| *tag)
    }

    pub(super) fn class_tag(&self, object: Obj<'_>) -> i64 {
        self.tag(self.own.mirror_obj(object.class()))
    }

    /// Lends a callback the object's tag, which it may change.
    pub(super) fn with_tag<R>(&self, object: Obj<'_>, call: impl FnOnce(*mut i64) -> R) -> R {
        let before = self.tag(object);
        let mut tag = before;
        let result = call(&raw mut tag);
        if tag != before {
            set_tag(&mut self.env.tags.lock(), self.own, object, tag);
        }
        result
    }

    pub(super) fn is_reported(&self, object: Obj<'_>) -> bool {
        let (bits, class) = self.filter;
        let passes = |tag: i64, tagged: i32| bits & if tag != 0 { tagged } else { tagged << 1 } == 0;
        class.is_none_or(|class| object.class() == class)
            && (bits == 0 || passes(self.tag(object), 0x4) && passes(self.class_tag(object), 0x10))
    }

    pub(super) fn unfiltered(&mut self, body: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let filter = std::mem::take(&mut self.filter);
        let flow = body(self);
        self.filter = filter;
        flow
    }

    /// The fields of a class and its superclasses, each with the index that the specification gives it.
    fn numbered_fields(&mut self, class: ClassRef) -> Rc<[(i32, FieldRef)]> {
        let number = || {
            let first: usize = class.definition().all_interfaces().iter().map(|it| it.fields().len()).sum();
            let mut lineage: Vec<_> = class.ancestry().collect();
            lineage.reverse();
            (first as i32..).zip(lineage.into_iter().flat_map(ClassRef::fields)).collect()
        };
        self.numbered.entry(class).or_insert_with(number).clone()
    }

    /// The kind, index and value of each of an instance's fields or, for a mirror, of its class's own static ones.
    pub(super) fn fields(&mut self, object: Obj<'t>) -> impl Iterator<Item = (i32, i32, BasicType, u64)> + use<'t> {
        let mirrored = object.as_class().filter(|class| class.primitive().is_none());
        let fields = self.numbered_fields(mirrored.unwrap_or(object.class()));
        let has = move |field: FieldRef| {
            mirrored.map_or(!field.is_static(), |class| field.is_static() && field.class() == class)
        };
        (0..fields.len()).map(move |index| fields[index]).filter(move |it| has(it.1)).map(move |(index, field)| {
            // SAFETY: the object has the field.
            (if mirrored.is_some() { STATIC_FIELD } else { FIELD }, index, field.basic_type(), unsafe {
                object.load_field(field)
            })
        })
    }

    /// Reports the object's primitive fields, its elements if they are primitive, and its text if it is a string.
    pub(super) fn report_values(&mut self, object: Obj<'t>) -> Flow {
        let (Callbacks { field, array, string, .. }, data, size) = (self.callbacks, self.data, object.size() as i64);
        let letter = |basic_type: BasicType| i32::from(basic_type.letter());
        if let Some(callback) = field {
            for (kind, index, basic_type, word) in self.fields(object).filter(|field| field.2 != BasicType::Reference) {
                let info = [index as u64, 0, 0, 0, 0, 0, 0, 0];
                // SAFETY: the agent has given the function for this.
                self.report(object, |class_tag, tag| unsafe {
                    callback(kind, &info, class_tag, tag, word, letter(basic_type), data)
                })?;
            }
        }
        if let Some((callback, element)) =
            array.zip(object.class().element_type().filter(|&it| it != BasicType::Reference))
        {
            // SAFETY: as above.
            self.report(object, |class_tag, tag| unsafe {
                callback(class_tag, size, tag, object.length() as i32, letter(element), object.elements(), data)
            })?;
        }
        if let Some(callback) = string.filter(|_| object.is_a(&STRING)) {
            let units = object.to_utf16();
            // SAFETY: as above.
            self.report(object, |class_tag, tag| unsafe {
                callback(class_tag, size, tag, units.as_ptr(), units.len() as i32, data)
            })?;
        }
        Ok(())
    }

    /// Calls a callback with the tags of the object's class and of the object, unless the filter leaves that out.
    pub(super) fn report(&self, object: Obj<'_>, call: impl FnOnce(i64, *mut i64) -> i32) -> Flow<i32> {
        if self.is_reported(object) {
            flow_of(self.with_tag(object, |tag| call(self.class_tag(object), tag)))
        } else {
            Ok(VISIT_OBJECTS)
        }
    }
}

/// What a callback is told about an array's length.
pub(super) fn length_of(object: Obj<'_>) -> i32 {
    if object.class().is_array() { object.length() as i32 } else { -1 }
}
