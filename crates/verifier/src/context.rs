//! What both verifiers know about the class: its constants as types, and the classes loaded so far.

use std::borrow::Cow;
use std::ops::Range;

use jvm_classfile::mutf8::to_string_lossy;
use jvm_classfile::{BasicType, ClassFile, Code, Constant, ConstantPool, Member, MemberKind, access, descriptor, tag};
use rustc_hash::FxHashMap;

use crate::hierarchy::{ClassId, Oracle};
use crate::types::{Name, Type};
use crate::{ErrorKind, VerifyError};

/// The most slots and handlers that verifying one class may visit while it compares frames. Past it, the class is
/// rejected as too complex.
pub const MAX_STEPS: usize = 1 << 28;

pub(crate) type Result<T = ()> = std::result::Result<T, Box<Failure>>;

pub(crate) enum Failure {
    Rejected(VerifyError),
    /// A rejection that type inference may not overturn.
    Final(VerifyError),
    /// The oracle holds the error.
    Load,
}

pub(crate) struct Context<'a> {
    pub(crate) pool: ConstantPool<'a>,
    pub(crate) major: u16,
    pub(crate) release: u16,
    pub(crate) class_name: &'a [u8],
    pub(crate) this: Type,
    /// [`Type::TOP`] in `Object`.
    pub(crate) superclass: Type,
    pub(crate) oracle: &'a mut dyn Oracle,
    names: Vec<NameEntry<'a>>,
    name_ids: FxHashMap<Cow<'a, [u8]>, Name>,
    /// What is known of each pool entry.
    cache: Vec<Cached>,
    /// The parameters of every [`Signature`].
    parameters: Vec<Type>,
    steps: usize,
}

struct NameEntry<'a> {
    text: Cow<'a, [u8]>,
    class: Option<ClassId>,
    is_superclass: Option<bool>,
}

#[derive(Clone, Copy)]
enum Cached {
    Nothing,
    Class(Type),
    Descriptor(Signature),
    /// Whether a member is protected in a superclass in another package.
    Protected(bool),
}

/// A descriptor as types. A field descriptor has just a result.
#[derive(Clone, Copy)]
pub(crate) struct Signature {
    pub(crate) result: Type,
    start: u32,
    count: u16,
    /// The slots that the parameters take.
    pub(crate) slots: u32,
}

impl Signature {
    /// Indices for [`Context::parameter`].
    pub(crate) fn parameters(self) -> Range<u32> {
        self.start..self.start + u32::from(self.count)
    }
}

/// The operand of a field or call instruction.
#[derive(Clone, Copy)]
pub(crate) struct Reference<'a> {
    pub(crate) index: u16,
    /// None for a call site.
    pub(crate) kind: Option<MemberKind>,
    pub(crate) class: Type,
    pub(crate) name: &'a [u8],
    pub(crate) signature: Signature,
    descriptor: u16,
}

impl<'a> Context<'a> {
    pub(crate) fn new<B: AsRef<[u8]>>(
        class: &'a ClassFile<B>,
        class_name: &'a [u8],
        release: u16,
        oracle: &'a mut dyn Oracle,
    ) -> Self {
        let pool = class.pool();
        let expected_names = pool.len() / 8 + 12;
        let mut context = Self {
            pool,
            major: class.version().0,
            release,
            class_name,
            this: Type::TOP,
            superclass: Type::TOP,
            oracle,
            names: Vec::with_capacity(expected_names),
            name_ids: FxHashMap::with_capacity_and_hasher(expected_names, Default::default()),
            cache: vec![Cached::Nothing; pool.len()],
            parameters: Vec::with_capacity(expected_names),
            steps: 0,
        };
        for name in Name::WELL_KNOWN {
            context.intern(name.into());
        }
        let this = context.intern(class_name.into());
        context.names[this.0 as usize].class = Some(ClassId::CURRENT);
        context.this = Type::class(this);
        if let Some(entry) = context.cache.get_mut(usize::from(class.this_class())) {
            *entry = Cached::Class(context.this);
        }
        context.superclass = context.class(class.super_class()).unwrap_or(Type::TOP);
        context
    }

    fn intern(&mut self, text: Cow<'a, [u8]>) -> Name {
        *self.name_ids.entry(text).or_insert_with_key(|text| {
            self.names.push(NameEntry { text: text.clone(), class: None, is_superclass: None });
            Name(self.names.len() as u32 - 1)
        })
    }

    /// The type that a `Class` constant names.
    #[inline]
    pub(crate) fn class(&mut self, index: u16) -> Option<Type> {
        if let Cached::Class(class) = self.cache.get(usize::from(index))? {
            return Some(*class);
        }
        let name = self.pool.class_name(index).ok()?;
        let class = if name.starts_with(b"[") { self.field_type(name) } else { Type::class(self.intern(name.into())) };
        self.cache[usize::from(index)] = Cached::Class(class);
        Some(class)
    }

    fn field_type(&mut self, descriptor: &'a [u8]) -> Type {
        let dimensions = descriptor::dimensions(descriptor);
        let element = &descriptor[dimensions..];
        match BasicType::from_descriptor(element) {
            BasicType::Reference => {
                Type::class(self.intern(descriptor::class_name(element).unwrap_or(element).into())).array(dimensions)
            }
            primitive if dimensions == 0 => Type::of_basic(primitive),
            primitive => Type::primitive_array(primitive).array(dimensions - 1),
        }
    }

    /// The descriptor in the `Utf8` constant at `index`.
    pub(crate) fn signature(&mut self, index: u16) -> Option<Signature> {
        if let Cached::Descriptor(signature) = self.cache.get(usize::from(index))? {
            return Some(*signature);
        }
        let mut result = self.pool.utf8(index).ok()?;
        let mut signature = Signature { result: Type::TOP, start: self.parameters.len() as u32, count: 0, slots: 0 };
        if result.starts_with(b"(") {
            let mut parameters = descriptor::parameters(result);
            for parameter in &mut parameters {
                let parameter = self.field_type(parameter);
                self.parameters.push(parameter);
                signature.count += 1;
                signature.slots += 1 + u32::from(parameter.is_wide());
            }
            result = parameters.return_type();
        }
        signature.result = self.field_type(result);
        self.cache[usize::from(index)] = Cached::Descriptor(signature);
        Some(signature)
    }

    #[inline]
    pub(crate) fn parameter(&self, index: u32) -> Type {
        self.parameters[index as usize]
    }

    /// The member reference or call site at `index`.
    #[inline]
    pub(crate) fn reference(&mut self, index: u16) -> Option<Reference<'a>> {
        let (kind, class, name_and_type) = match self.pool.get(index).ok()? {
            Constant::FieldRef { class, name_and_type } => (Some(MemberKind::Field), self.class(class)?, name_and_type),
            Constant::MethodRef { class, name_and_type } => {
                (Some(MemberKind::Method), self.class(class)?, name_and_type)
            }
            Constant::InterfaceMethodRef { class, name_and_type } => {
                (Some(MemberKind::InterfaceMethod), self.class(class)?, name_and_type)
            }
            Constant::InvokeDynamic { name_and_type, .. } => (None, Type::TOP, name_and_type),
            _ => return None,
        };
        let Constant::NameAndType { name, descriptor } = self.pool.get(name_and_type).ok()? else { return None };
        Some(Reference {
            index,
            kind,
            class,
            name: self.pool.utf8(name).ok()?,
            signature: self.signature(descriptor)?,
            descriptor,
        })
    }

    /// The type of a loadable constant (JVMS §4.4, table 4.4-C).
    pub(crate) fn constant(&mut self, index: u16) -> Option<Type> {
        Some(match self.pool.tag(index) {
            tag::INTEGER => Type::INT,
            tag::FLOAT => Type::FLOAT,
            tag::LONG => Type::LONG,
            tag::DOUBLE => Type::DOUBLE,
            tag::STRING => Type::STRING,
            tag::CLASS if self.major >= 49 => Type::CLASS,
            tag::METHOD_HANDLE => Type::METHOD_HANDLE,
            tag::METHOD_TYPE => Type::METHOD_TYPE,
            tag::DYNAMIC => self.field_type(self.pool.dynamic(index).ok()?.descriptor),
            _ => return None,
        })
    }

    /// The types of the locals on entry to `method`, one for each slot, and its result.
    pub(crate) fn entry_locals(&mut self, method: Member, locals: &mut Vec<Type>) -> Type {
        locals.clear();
        if method.access() & access::STATIC == 0 && method.name() != b"<clinit>" {
            let constructs = method.name() == b"<init>" && self.this != Type::OBJECT;
            locals.push(if constructs { Type::UNINITIALIZED_THIS } else { self.this });
        }
        let Some(signature) = self.signature(method.descriptor_index()) else { return Type::TOP };
        for parameter in signature.parameters().map(|index| self.parameter(index)) {
            locals.push(parameter);
            if parameter.is_wide() {
                locals.push(parameter.high_half());
            }
        }
        signature.result
    }

    /// Loads a type that is a class and not an array.
    pub(crate) fn load(&mut self, class: Type) -> Result<ClassId> {
        let entry = &mut self.names[class.payload() as usize];
        if entry.class.is_none() {
            entry.class = self.oracle.load(&entry.text);
        }
        entry.class.ok_or_else(|| Box::new(Failure::Load))
    }

    pub(crate) fn is_interface(&mut self, class: Type) -> Result<bool> {
        let class = self.load(class)?;
        Ok(self.oracle.is_interface(class))
    }

    pub(crate) fn is_subclass(&mut self, class: Type, ancestor: Type) -> Result<bool> {
        let (ancestor, class) = (self.load(ancestor)?, self.load(class)?);
        Ok(self.oracle.is_subclass(class, ancestor))
    }

    pub(crate) fn common_superclass(&mut self, a: Type, b: Type) -> Result<Type> {
        let (a, b) = (self.load(a)?, self.load(b)?);
        let Some((class, text)) = self.oracle.common_superclass(a, b) else { return Ok(Type::OBJECT) };
        let name = self.intern(text.into());
        self.names[name.0 as usize].class.get_or_insert(class);
        Ok(Type::class(name))
    }

    /// Whether `class` has the name of a proper superclass of this class.
    pub(crate) fn is_superclass(&mut self, class: Type) -> bool {
        let Some(name) = class.name().filter(|_| !class.is_array()) else { return false };
        let entry = &mut self.names[name.0 as usize];
        *entry.is_superclass.get_or_insert_with(|| self.oracle.is_superclass_name(&entry.text))
    }

    pub(crate) fn is_direct_interface(&self, class: Type) -> bool {
        let name = class.name().filter(|_| !class.is_array());
        name.is_some_and(|name| self.oracle.is_direct_interface(&self.names[name.0 as usize].text))
    }

    /// Whether the member may be used only on instances of this class (JVMS §4.10.1.8).
    pub(crate) fn is_protected(&mut self, member: &Reference) -> Result<bool> {
        if !self.is_superclass(member.class) {
            return Ok(false);
        }
        if let Cached::Protected(known) = self.cache[usize::from(member.index)] {
            return Ok(known);
        }
        let class = self.load(member.class)?;
        let protected =
            self.oracle.is_protected(class, member.name, self.pool.utf8(member.descriptor).unwrap_or_default());
        self.cache[usize::from(member.index)] = Cached::Protected(protected);
        Ok(protected)
    }

    /// Whether a constructor may assign the field before it calls another constructor.
    pub(crate) fn is_own_field(&self, field: &Reference) -> bool {
        let descriptor = self.pool.utf8(field.descriptor).unwrap_or_default();
        field.class == self.this && self.oracle.declares_field(field.name, descriptor)
    }

    /// Counts work against [`MAX_STEPS`].
    #[inline]
    pub(crate) fn spend(&mut self, steps: usize, method: Member) -> Result {
        self.steps += steps;
        if self.steps > MAX_STEPS { Err(self.too_complex(method)) } else { Ok(()) }
    }

    #[cold]
    pub(crate) fn too_complex(&self, method: Member) -> Box<Failure> {
        let message = format!("Method '{}' is too complex to verify", self.method_name(method));
        Box::new(Failure::Final(VerifyError::new(ErrorKind::Verify, method, message)))
    }

    /// A method of this class as Java source.
    pub(crate) fn method_name(&self, method: Member) -> String {
        let name = format!("{}.{}", descriptor::binary_name(self.class_name), to_string_lossy(method.name()));
        descriptor::method_to_java(&name, method.descriptor())
    }

    /// A type as HotSpot prints it.
    pub(crate) fn describe(&self, of: Type) -> String {
        let brackets = "[".repeat(of.dimensions());
        let simple = match of {
            Type::TOP => "top",
            Type::INT => "integer",
            Type::FLOAT => "float",
            Type::LONG => "long",
            Type::DOUBLE => "double",
            Type::LONG_HIGH => "long_2nd",
            Type::DOUBLE_HIGH => "double_2nd",
            Type::ANY_REFERENCE => "reference type",
            Type::ANY_NARROW => "category1 type",
            Type::ANY_WIDE => "category2 type",
            Type::NULL => "null",
            Type::UNINITIALIZED_THIS => "uninitializedThis",
            _ if of.is_return_address() => "returnAddress",
            _ if of.is_uninitialized() => return format!("uninitialized {}", of.payload()),
            _ => {
                return match of.name().map(|name| to_string_lossy(&self.names[name.0 as usize].text)) {
                    Some(name) if of.is_array() => format!("'{brackets}L{name};'"),
                    Some(name) => format!("'{name}'"),
                    None => format!("'{brackets}{}'", char::from(of.payload() as u8)),
                };
            }
        };
        simple.to_owned()
    }
}

/// The methods that have code.
pub(crate) fn bodies<'a>(methods: &[Member<'a>]) -> impl Iterator<Item = (Member<'a>, Code<'a>)> {
    methods.iter().filter_map(|&method| Some((method, method.code()?)))
}
