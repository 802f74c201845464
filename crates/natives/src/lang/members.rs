//! The `Field`, `Method`, `Constructor`, `Parameter` and `RecordComponent` objects of `java.lang.reflect`.
//!
//! A member's `slot` is its index in the class file.

use jvm_classfile::attribute::RecordComponent;
use jvm_classfile::{Attributes, Member, access, descriptor};
use jvm_runtime::throw::{ILLEGAL_ARGUMENT, INTERNAL_ERROR};
use jvm_runtime::{
    Cause, ClassRef, FieldRef, KnownClass, KnownField, Load, Local, MethodRef, Reference, Result, Thread, link, memory,
    throw,
};
use smallvec::SmallVec;

use super::{annotation_bytes, class_array};
use crate::table::{Table, natives};

pub(super) const CLASS_TABLE: Table = natives!("java/lang/Class" {
    "getDeclaredFields0" => declared_fields,
    "getDeclaredMethods0" => declared_methods,
    "getDeclaredConstructors0" => declared_constructors,
    "getRecordComponents0" => record_components,
});
pub(super) const EXECUTABLE_TABLE: Table = natives!("java/lang/reflect/Executable" {
    "getParameters0" => parameters,
    "getTypeAnnotationBytes0" => method_type_annotations,
});
pub(super) const FIELD_TABLE: Table = natives!("java/lang/reflect/Field" {
    "getTypeAnnotationBytes0" => field_type_annotations,
});

pub(super) const ANNOTATIONS: &[u8] = b"RuntimeVisibleAnnotations";
pub(super) const TYPE_ANNOTATIONS: &[u8] = b"RuntimeVisibleTypeAnnotations";
/// The access flags that mean something on a field (JVMS §4.5) and on a method (JVMS §4.6).
pub(super) const FIELD_MODIFIERS: u16 = 0x50df;
pub(super) const METHOD_MODIFIERS: u16 = 0x1dff;

/// The fields that all three member classes declare.
struct Common {
    class: &'static KnownClass,
    holder: KnownField<Reference>,
    slot: KnownField<i32>,
    modifiers: KnownField<i32>,
    signature: KnownField<Reference>,
    annotations: KnownField<Reference>,
}

/// The fields that `Method` and `Constructor` both declare.
struct Executable {
    common: Common,
    parameter_types: KnownField<Reference>,
    exception_types: KnownField<Reference>,
    parameter_annotations: KnownField<Reference>,
}

pub(super) static FIELD: KnownClass = KnownClass::new("java/lang/reflect/Field");
static FIELD_COMMON: Common = Common::new(&FIELD);
static FIELD_NAME: KnownField<Reference> = KnownField::new(&FIELD, "name");
static FIELD_TYPE: KnownField<Reference> = KnownField::new(&FIELD, "type");
static TRUSTED_FINAL: KnownField<u8> = KnownField::new(&FIELD, "trustedFinal");

pub(super) static METHOD: KnownClass = KnownClass::new("java/lang/reflect/Method");
static METHOD_FIELDS: Executable = Executable::new(&METHOD);
static METHOD_NAME: KnownField<Reference> = KnownField::new(&METHOD, "name");
static RETURN_TYPE: KnownField<Reference> = KnownField::new(&METHOD, "returnType");
static ANNOTATION_DEFAULT: KnownField<Reference> = KnownField::new(&METHOD, "annotationDefault");

pub(super) static CONSTRUCTOR: KnownClass = KnownClass::new("java/lang/reflect/Constructor");
static CONSTRUCTOR_FIELDS: Executable = Executable::new(&CONSTRUCTOR);

static PARAMETER: KnownClass = KnownClass::new("java/lang/reflect/Parameter");
static PARAMETER_NAME: KnownField<Reference> = KnownField::new(&PARAMETER, "name");
static PARAMETER_MODIFIERS: KnownField<i32> = KnownField::new(&PARAMETER, "modifiers");
static PARAMETER_EXECUTABLE: KnownField<Reference> = KnownField::new(&PARAMETER, "executable");
static PARAMETER_INDEX: KnownField<i32> = KnownField::new(&PARAMETER, "index");

static COMPONENT: KnownClass = KnownClass::new("java/lang/reflect/RecordComponent");
static COMPONENT_HOLDER: KnownField<Reference> = KnownField::new(&COMPONENT, "clazz");
static COMPONENT_NAME: KnownField<Reference> = KnownField::new(&COMPONENT, "name");
static COMPONENT_TYPE: KnownField<Reference> = KnownField::new(&COMPONENT, "type");
static COMPONENT_ACCESSOR: KnownField<Reference> = KnownField::new(&COMPONENT, "accessor");
static COMPONENT_SIGNATURE: KnownField<Reference> = KnownField::new(&COMPONENT, "signature");
static COMPONENT_ANNOTATIONS: KnownField<Reference> = KnownField::new(&COMPONENT, "annotations");
static COMPONENT_TYPE_ANNOTATIONS: KnownField<Reference> = KnownField::new(&COMPONENT, "typeAnnotations");

fn declared_fields(thread: &mut Thread, class: ClassRef, public_only: bool) -> Result<Local> {
    link::link_class(thread, class)?;
    let mut fields = class.present_fields();
    fields.retain(|field| field.class() == class && (!public_only || field.access() & access::PUBLIC != 0));
    let element = FIELD.load(thread)?;
    memory::collect_array(thread, element, fields, |thread, field| reflect_field(thread, field).map(Some))
}

fn declared_methods(thread: &mut Thread, class: ClassRef, public_only: bool) -> Result<Local> {
    executables(thread, class, public_only, &METHOD, |name| !name.starts_with(b"<"))
}

fn declared_constructors(thread: &mut Thread, class: ClassRef, public_only: bool) -> Result<Local> {
    executables(thread, class, public_only, &CONSTRUCTOR, |name| name == b"<init>")
}

fn executables(
    thread: &mut Thread,
    class: ClassRef,
    public_only: bool,
    element: &KnownClass,
    wanted: fn(&[u8]) -> bool,
) -> Result<Local> {
    link::link_class(thread, class)?;
    let visible = class.present_methods().filter(|method| !public_only || method.access() & access::PUBLIC != 0);
    let mut methods: Vec<_> = visible.filter(|method| wanted(method.name())).collect();
    // The order is unspecified, but programs rely on HotSpot's, which lists adjacent overloads from last to first.
    methods.chunk_by_mut(|a, b| a.name() == b.name()).for_each(<[_]>::reverse);
    let element = element.load(thread)?;
    memory::collect_array(thread, element, methods, |thread, method| reflect_method(thread, method).map(Some))
}

/// A new `java.lang.reflect.Field`.
pub fn reflect_field(thread: &mut Thread, field: FieldRef) -> Result<Local> {
    let version = field.version();
    let member = field.member_in(&version).expect("that version has it");
    let field_type = link::class_for_descriptor(thread, field.class(), member.descriptor(), Cause::Reflection)?;
    let object = FIELD_COMMON.create(thread, version, field.index(), member, FIELD_MODIFIERS)?;
    let name = memory::intern_mutf8(thread, member.name())?;
    thread.set_field(object, &FIELD_NAME, Some(name));
    set_class(thread, object, &FIELD_TYPE, field_type);
    thread.obj(object).set(&TRUSTED_FINAL, field.is_trusted_final().into());
    Ok(object)
}

/// A new `java.lang.reflect.Method` or `Constructor`.
pub fn reflect_method(thread: &mut Thread, method: MethodRef) -> Result<Local> {
    let method = method.newest();
    let (class, version, member) = (method.class(), *method.origin(), method.member());
    let attributes = member.attributes();
    let is_constructor = member.name().starts_with(b"<");
    let fields = if is_constructor { &CONSTRUCTOR_FIELDS } else { &METHOD_FIELDS };
    let object = fields.common.create(thread, version, method.index(), member, METHOD_MODIFIERS)?;

    let mut classes = SmallVec::<[ClassRef; 8]>::new();
    for parameter in descriptor::parameters(member.descriptor()) {
        classes.push(link::class_for_descriptor(thread, class, parameter, Cause::Reflection)?);
    }
    let parameter_types = class_array(thread, &classes)?;
    thread.set_field(object, &fields.parameter_types, Some(parameter_types));
    if !is_constructor {
        let return_type =
            link::class_for_descriptor(thread, class, descriptor::return_type(member.descriptor()), Cause::Reflection)?;
        set_class(thread, object, &RETURN_TYPE, return_type);
        let name = memory::intern_mutf8(thread, member.name())?;
        thread.set_field(object, &METHOD_NAME, Some(name));
        set_bytes(thread, object, &ANNOTATION_DEFAULT, version, &attributes, b"AnnotationDefault")?;
    }
    classes.clear();
    for name in member.exceptions().filter_map(|index| version.pool().class_name(index).ok()) {
        classes.push(link::require_class(thread, class.definition().loader(), name, Cause::Reflection)?);
    }
    let exception_types = class_array(thread, &classes)?;
    thread.set_field(object, &fields.exception_types, Some(exception_types));
    set_bytes(
        thread,
        object,
        &fields.parameter_annotations,
        version,
        &attributes,
        b"RuntimeVisibleParameterAnnotations",
    )?;
    Ok(object)
}

/// The field that a `java.lang.reflect.Field` stands for.
pub fn field_of(thread: &mut Thread, reflected: Local) -> Result<FieldRef> {
    let field = FIELD_COMMON.place(thread, reflected).and_then(|(class, slot)| class.field(slot));
    field.ok_or_else(|| throw::new(thread, &INTERNAL_ERROR, "the object reflects no field"))
}

/// The method that a `java.lang.reflect.Method` or `Constructor` stands for.
pub fn method_of(thread: &mut Thread, reflected: Local) -> Result<MethodRef> {
    let place = Executable::of(thread, reflected).common.place(thread, reflected);
    let method = place.and_then(|(class, slot)| class.method_in_any_version(slot));
    method.ok_or_else(|| throw::new(thread, &INTERNAL_ERROR, "the object reflects no method"))
}

pub(super) fn parameter_types(thread: &mut Thread, executable: Local) -> Result<Local> {
    throw::if_null(thread, thread.field(executable, &Executable::of(thread, executable).parameter_types))
}

impl Common {
    const fn new(class: &'static KnownClass) -> Common {
        Common {
            class,
            holder: KnownField::new(class, "clazz"),
            slot: KnownField::new(class, "slot"),
            modifiers: KnownField::new(class, "modifiers"),
            signature: KnownField::new(class, "signature"),
            annotations: KnownField::new(class, "annotations"),
        }
    }

    fn create(&self, thread: &mut Thread, version: ClassRef, slot: usize, member: Member, mask: u16) -> Result<Local> {
        let object = self.class.allocate(thread)?;
        set_class(thread, object, &self.holder, ClassRef::of(version.definition()));
        thread.obj(object).set(&self.slot, slot as i32);
        thread.obj(object).set(&self.modifiers, (member.access() & mask).into());
        set_metadata(thread, object, version, &member.attributes(), &self.signature, &self.annotations).map(|()| object)
    }

    fn place(&self, thread: &Thread, reflected: Local) -> Option<(ClassRef, usize)> {
        let object = Some(thread.obj(reflected)).filter(|&object| object.is_a(self.class))?;
        Some((object.get_ref(&self.holder)?.as_class()?, object.get(&self.slot) as usize))
    }
}

impl Executable {
    const fn new(class: &'static KnownClass) -> Executable {
        Executable {
            common: Common::new(class),
            parameter_types: KnownField::new(class, "parameterTypes"),
            exception_types: KnownField::new(class, "exceptionTypes"),
            parameter_annotations: KnownField::new(class, "parameterAnnotations"),
        }
    }

    fn of(thread: &Thread, reflected: Local) -> &'static Executable {
        if thread.obj(reflected).is_a(&METHOD) { &METHOD_FIELDS } else { &CONSTRUCTOR_FIELDS }
    }
}

fn parameters(thread: &mut Thread, executable: Local) -> Result<Option<Local>> {
    let method = method_of(thread, executable)?.newest();
    let class = method.origin();
    let (Some(parameters), Some(file)) = (method.member().method_parameters(), class.file()) else { return Ok(None) };
    let element = PARAMETER.load(thread)?;
    let array = memory::collect_array(thread, element, parameters.enumerate(), |thread, (index, parameter)| {
        let name = match file.pool().utf8(parameter.name) {
            _ if parameter.name == 0 => None,
            Ok(name) => Some(memory::new_string_mutf8(thread, name)?),
            Err(_) if usize::from(parameter.name) >= file.pool().len() => {
                return Err(throw::new(thread, &ILLEGAL_ARGUMENT, "Constant pool index out of bounds"));
            }
            Err(_) => return Err(throw::new(thread, &ILLEGAL_ARGUMENT, "Wrong type at constant pool index")),
        };
        let object = PARAMETER.allocate(thread)?;
        thread.set_field(object, &PARAMETER_NAME, name);
        thread.set_field(object, &PARAMETER_EXECUTABLE, Some(executable));
        thread.obj(object).set(&PARAMETER_MODIFIERS, parameter.access.into());
        thread.obj(object).set(&PARAMETER_INDEX, index as i32);
        Ok(Some(object))
    });
    array.map(Some)
}

fn method_type_annotations(thread: &mut Thread, executable: Local) -> Result<Option<Local>> {
    let method = method_of(thread, executable)?.newest();
    annotation_bytes(thread, *method.origin(), &method.member().attributes(), TYPE_ANNOTATIONS)
}

fn field_type_annotations(thread: &mut Thread, field: Local) -> Result<Option<Local>> {
    let field = field_of(thread, field)?;
    let version = field.version();
    annotation_bytes(
        thread,
        version,
        &field.member_in(&version).expect("that version has it").attributes(),
        TYPE_ANNOTATIONS,
    )
}

fn record_components(thread: &mut Thread, class: ClassRef) -> Result<Option<Local>> {
    let version = class.newest();
    let Some(components) = version.file().and_then(|file| file.record_components()) else { return Ok(None) };
    let element = COMPONENT.load(thread)?;
    let reflect = |thread: &mut Thread, component| reflect_component(thread, version, component).map(Some);
    memory::collect_array(thread, element, components.collect::<Vec<_>>(), reflect).map(Some)
}

fn reflect_component(thread: &mut Thread, version: ClassRef, component: RecordComponent) -> Result<Local> {
    let class = ClassRef::of(version.definition());
    let object = COMPONENT.allocate(thread)?;
    set_class(thread, object, &COMPONENT_HOLDER, class);
    let name = memory::intern_mutf8(thread, component.name)?;
    thread.set_field(object, &COMPONENT_NAME, Some(name));
    let component_type = link::class_for_descriptor(thread, class, component.descriptor, Cause::Reflection)?;
    set_class(thread, object, &COMPONENT_TYPE, component_type);
    if let Some(accessor) = class.declared_method(component.name, &[b"()", component.descriptor].concat()) {
        let accessor = reflect_method(thread, accessor)?;
        thread.set_field(object, &COMPONENT_ACCESSOR, Some(accessor));
    }
    set_metadata(thread, object, version, &component.attributes, &COMPONENT_SIGNATURE, &COMPONENT_ANNOTATIONS)?;
    set_bytes(thread, object, &COMPONENT_TYPE_ANNOTATIONS, version, &component.attributes, TYPE_ANNOTATIONS)?;
    Ok(object)
}

fn set_metadata(
    thread: &mut Thread,
    object: Local,
    version: ClassRef,
    attributes: &Attributes,
    signature: &KnownField<Reference>,
    annotations: &KnownField<Reference>,
) -> Result<()> {
    let text = attributes.signature().map(|text| memory::intern_mutf8(thread, text)).transpose()?;
    thread.set_field(object, signature, text);
    set_bytes(thread, object, annotations, version, attributes, ANNOTATIONS)
}

fn set_bytes(
    thread: &mut Thread,
    object: Local,
    field: &KnownField<Reference>,
    version: ClassRef,
    among: &Attributes,
    name: &[u8],
) -> Result<()> {
    annotation_bytes(thread, version, among, name).map(|array| thread.set_field(object, field, array))
}

pub(super) fn set_class(thread: &Thread, object: Local, field: &KnownField<Reference>, class: ClassRef) {
    thread.obj(object).set_ref(field, Some(thread.mirror_obj(class)));
}
