//! Method-handle linkage: the linker methods that `LambdaForm`s call, and the calls up into `MethodHandleNatives`.

use jvm_classfile::bytecode::InvokeKind;
use jvm_classfile::{DynamicRef, MemberKind, descriptor, reference_kind};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::archive::{allocate_record, archive};
use crate::constants::{Linked, Resolver, Site, constant_type};
use crate::exceptions::{CLASS_FORMAT_ERROR, INCOMPATIBLE_CLASS_CHANGE, INTERNAL_ERROR};
use crate::known::{CLASS, OBJECT};
use crate::{BasicType, Cause, ClassRef, KnownClass, KnownField, KnownMethod, Local, Method, MethodRef, Obj, Pc};
use crate::{MethodKind, Reference, Result, Thread, Value, vm};

pub static METHOD_HANDLE: KnownClass = KnownClass::new("java/lang/invoke/MethodHandle");
pub static MEMBER_NAME: KnownClass = KnownClass::new("java/lang/invoke/MemberName");
pub static RESOLVED_METHOD_NAME: KnownClass = KnownClass::new("java/lang/invoke/ResolvedMethodName");
pub(crate) static CALL_SITE: KnownClass = KnownClass::new("java/lang/invoke/CallSite");
pub static LAMBDA_FORM: KnownClass = KnownClass::new("java/lang/invoke/LambdaForm");
pub(crate) static NATIVES: KnownClass = KnownClass::new("java/lang/invoke/MethodHandleNatives");

pub(crate) static CALL_SITE_TARGET: KnownField<Reference> = KnownField::new(&CALL_SITE, "target");
pub static HANDLE_FORM: KnownField<Reference> = KnownField::new(&METHOD_HANDLE, "form");
pub static FORM_ENTRY: KnownField<Reference> = KnownField::new(&LAMBDA_FORM, "vmentry");
/// A `MemberName`'s `ResolvedMethodName`.
pub static MEMBER_METHOD: KnownField<Reference> = KnownField::new(&MEMBER_NAME, "method");
/// The offset of the field that a `MemberName` names.
pub static MEMBER_INDEX: KnownField<i32> = KnownField::new(&MEMBER_NAME, "vmindex");
/// The address of a `ResolvedMethodName`'s method.
pub static RESOLVED_TARGET: KnownField<i32> = KnownField::new(&RESOLVED_METHOD_NAME, "vmtarget");
static RESOLVED_HOLDER: KnownField<Reference> = KnownField::new(&RESOLVED_METHOD_NAME, "vmholder");

macro_rules! upcall {
    ($name:ident = $java:literal ($($parameter:literal)*) $result:literal) => {
        static $name: KnownMethod = KnownMethod::new(&NATIVES, $java, concat!("(", $($parameter,)* ")", $result));
    };
}
upcall!(FIND_TYPE = "findMethodHandleType" ("Ljava/lang/Class;" "[Ljava/lang/Class;") "Ljava/lang/invoke/MethodType;");
upcall!(LINK_CONSTANT = "linkMethodHandleConstant"
    ("Ljava/lang/Class;ILjava/lang/Class;" "Ljava/lang/String;Ljava/lang/Object;") "Ljava/lang/invoke/MethodHandle;");
upcall!(LINK_METHOD = "linkMethod"
    ("Ljava/lang/Class;ILjava/lang/Class;" "Ljava/lang/String;Ljava/lang/Object;" "[Ljava/lang/Object;")
    "Ljava/lang/invoke/MemberName;");
upcall!(LINK_CALL_SITE = "linkCallSite"
    ("Ljava/lang/Object;I" "Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;" "[Ljava/lang/Object;")
    "Ljava/lang/invoke/MemberName;");
upcall!(LINK_DYNAMIC_CONSTANT = "linkDynamicConstant"
    ("Ljava/lang/Object;I" "Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;") "Ljava/lang/Object;");

/// A method of `MethodHandle` that the VM supplies. Each only chooses another method, and calls it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Linker {
    /// Calls the receiver's `form.vmentry` with all the arguments.
    InvokeBasic,
    /// These call their last argument, a `MemberName`, with the others.
    Static,
    Special,
    Virtual,
    Interface,
}

/// The linker methods made so far. There are few erased signatures, so they are never freed.
#[derive(Default)]
pub(crate) struct Linkers(Mutex<FxHashMap<(MethodRef, Vec<u8>), MethodRef>>);

/// The form of `declared` that takes `descriptor`, if `declared` is `invokeBasic` or one of `linkTo*`.
pub fn linker_method(declared: MethodRef, descriptor: &[u8]) -> Option<MethodRef> {
    let kind = match declared.name() {
        b"invokeBasic" => MethodKind::Linker(Linker::InvokeBasic),
        b"linkToStatic" => MethodKind::Linker(Linker::Static),
        b"linkToSpecial" => MethodKind::Linker(Linker::Special),
        b"linkToVirtual" => MethodKind::Linker(Linker::Virtual),
        b"linkToInterface" => MethodKind::Linker(Linker::Interface),
        // It goes on to a C function, not to another method.
        b"linkToNative" => MethodKind::Native,
        _ => return None,
    };
    let erase = |descriptor: &[u8]| -> &[u8] {
        match descriptor {
            [b'L' | b'[', ..] => b"Ljava/lang/Object;",
            b"J" => b"J",
            b"F" => b"F",
            b"D" => b"D",
            b"V" => b"V",
            _ => b"I",
        }
    };
    let parameters = descriptor::parameters(descriptor).flat_map(erase);
    let erased: Vec<u8> =
        b"(".iter().chain(parameters).chain(b")").chain(erase(descriptor::return_type(descriptor))).copied().collect();
    let mut linkers = vm().linkers.0.lock();
    let key = (declared, erased);
    if let Some(&method) = linkers.get(&key) {
        return Some(method);
    }
    let fingerprint = archive().and_then(|archive| archive.identify_linker(declared, &key.1));
    let memory = allocate_record(fingerprint, size_of::<Method>())?.cast::<Method>();
    // SAFETY: the memory is fresh, and is never freed.
    let method = unsafe {
        memory.write(Method::linker(declared, kind, &key.1));
        MethodRef::from_address(memory.as_ptr() as usize)?
    };
    linkers.insert(key, method);
    Some(method)
}

impl Obj<'_> {
    /// The method of a resolved `MemberName`.
    #[inline]
    pub fn member_method(self) -> Option<MethodRef> {
        self.get_ref(&MEMBER_METHOD)?.resolved_method()
    }

    /// The method of a `ResolvedMethodName`.
    #[inline]
    pub fn resolved_method(self) -> Option<MethodRef> {
        // SAFETY: the object keeps the method's class alive.
        unsafe { MethodRef::from_address(self.get(&RESOLVED_TARGET) as usize) }
    }

    /// The method that `invokeBasic` on this `MethodHandle` runs.
    #[inline]
    pub fn handle_entry(self) -> Option<MethodRef> {
        self.get_ref(&HANDLE_FORM)?.get_ref(&FORM_ENTRY)?.member_method()
    }
}

impl Thread {
    /// Makes a `MemberName` name `method`. The linker that the library picks decides how it is dispatched.
    pub fn set_member_method(&mut self, member: Local, method: MethodRef) -> Result<()> {
        self.resolved_method_name(method).map(|resolved| self.set_field(member, &MEMBER_METHOD, Some(resolved)))
    }

    /// A new `ResolvedMethodName`, which keeps the method's class loaded.
    pub fn resolved_method_name(&mut self, method: MethodRef) -> Result<Local> {
        let holder = self.mirror(method.class());
        let resolved = RESOLVED_METHOD_NAME.allocate(self)?;
        self.obj(resolved).set(&RESOLVED_TARGET, method.address() as i32);
        self.set_field(resolved, &RESOLVED_HOLDER, Some(holder));
        Ok(resolved)
    }

    /// The method that a call of a linker goes on to, with the same argument words. It collects only if it throws.
    ///
    /// # Safety
    /// `arguments` holds the arguments of `method`.
    #[inline]
    pub unsafe fn linker_target(
        &mut self,
        method: MethodRef,
        linker: Linker,
        arguments: *const u64,
    ) -> Result<MethodRef> {
        // SAFETY: the library passes a reference last, and first too unless the call is static.
        let reference = |index: usize| unsafe { Obj::from_word(*arguments.add(index)) };
        let target = match linker {
            Linker::InvokeBasic => reference(0).and_then(Obj::handle_entry),
            _ => reference(method.argument_count() - 1).and_then(Obj::member_method),
        };
        let Some(target) = target else { return Err(self.throw_null_pointer()) };
        if matches!(linker, Linker::InvokeBasic | Linker::Static) {
            return Ok(target);
        }
        let Some(receiver) = reference(0).map(Obj::class) else { return Err(self.throw_null_pointer()) };
        if linker == Linker::Special { Ok(target) } else { self.select(receiver, target.class(), target) }
    }

    /// JVMS §5.4.3.5: the `MethodType` for a descriptor, whose classes `from` must be able to access.
    pub fn method_type(&mut self, from: ClassRef, descriptor: &[u8]) -> Result<Local> {
        let class = CLASS.load(self)?;
        let parameters: Vec<&[u8]> = descriptor::parameters(descriptor).collect();
        let parameters =
            self.collect_array(class, parameters, |thread, type_| thread.field_type(from, type_).map(Some))?;
        let result = self.field_type(from, descriptor::return_type(descriptor))?;
        let method_type = FIND_TYPE.call(self, &[result.into(), parameters.into()])?.object();
        self.non_null(method_type)
    }

    pub(crate) fn field_type(&mut self, from: ClassRef, descriptor: &[u8]) -> Result<Local> {
        let class = match descriptor {
            [b'L', name @ .., b';'] | name @ [b'[', ..] => self.resolve_named_class(from, name, Cause::MethodHandle)?,
            _ => vm().primitive_class(BasicType::from_descriptor(descriptor)),
        };
        Ok(self.mirror(class))
    }

    fn type_of(&mut self, from: ClassRef, descriptor: &[u8]) -> Result<Local> {
        if descriptor.starts_with(b"(") {
            self.method_type(from, descriptor)
        } else {
            self.field_type(from, descriptor)
        }
    }

    /// The arguments that describe a member constant to the library: caller, reference kind, class, name and type.
    fn describe_member(&mut self, from: ClassRef, kind: u8, index: u16) -> Result<[Value; 5]> {
        let member = self.checked(from.pool().member_ref(index))?;
        let class = self.resolve_class(from, member.class_index, Cause::MethodHandle)?;
        if member.kind != MemberKind::Field && class.is_interface() != (member.kind == MemberKind::InterfaceMethod) {
            let [is, should_be] = if class.is_interface() { ["", "Interface"] } else { ["Interface", ""] };
            let message = format!(
                "Inconsistent constant pool data in classfile for class {class:?}. Method '{}' at index {index} is \
                 CONSTANT_{is}MethodRef and should be CONSTANT_{should_be}MethodRef",
                descriptor::method_to_java(&jvm_classfile::mutf8::to_string_lossy(member.name), member.descriptor)
            );
            return Err(self.throw_new(&INCOMPATIBLE_CLASS_CHANGE, &message));
        }
        // JVMS §5.4.3.5: the member is resolved before the classes in its type.
        if member.kind == MemberKind::Field {
            // Access to a field is for the library to refuse, in its own words.
            vm().registry.resolve_field(self, None, class.definition(), member.name, member.descriptor)?;
        } else {
            let instruction = match kind {
                // The library chooses what a special handle runs.
                reference_kind::INVOKE_VIRTUAL | reference_kind::INVOKE_SPECIAL => InvokeKind::Virtual,
                reference_kind::INVOKE_STATIC => InvokeKind::Static,
                reference_kind::INVOKE_INTERFACE => InvokeKind::Interface,
                _ => InvokeKind::Special,
            };
            self.call_target(from, instruction, index)?;
        }
        let (name, type_) = (self.intern_mutf8(member.name)?, self.type_of(from, member.descriptor)?);
        Ok([self.mirror(from).into(), i32::from(kind).into(), self.mirror(class).into(), name.into(), type_.into()])
    }

    pub(crate) fn method_handle_constant(&mut self, from: ClassRef, kind: u8, reference: u16) -> Result<Option<Local>> {
        let arguments = self.describe_member(from, kind, reference)?;
        LINK_CONSTANT.call(self, &arguments).map(Value::object)
    }

    /// Links a call of `MethodHandle.invoke`, `invokeExact` or a `VarHandle` accessor.
    pub(crate) fn link_polymorphic(&mut self, from: ClassRef, index: u16) -> Result<Linked> {
        let arguments = self.describe_member(from, reference_kind::INVOKE_VIRTUAL, index)?;
        let site = Site::Constant(index);
        self.link_call(from, site, &LINK_METHOD, &arguments)?;
        Ok(from.linkage.lock().calls[&site])
    }

    /// JVMS §5.4.3.6: links the `invokedynamic` at `pc`, whose constant is `index`.
    pub fn resolve_dynamic(&mut self, caller: MethodRef, pc: Pc, index: u16) -> Result<Linked> {
        if let Some(linked) = caller.peek_dynamic(pc) {
            return Ok(linked);
        }
        let (from, site) = (*caller.origin(), Site::Instruction { method: caller.index() as u16, pc });
        let attempt = |thread: &mut Thread| {
            if let Some(target) = thread.link_without_library(caller, pc, index)? {
                thread.settle_call(from, site, target.adapter, target.appendix);
                return Ok(());
            }
            let arguments = thread.describe_bootstrap(from, index)?;
            thread.link_call(from, site, &LINK_CALL_SITE, &arguments)
        };
        self.resolve_once(from, site, attempt, || caller.peek_dynamic(pc))
    }

    pub(crate) fn dynamic_constant(&mut self, from: ClassRef, index: u16) -> Result<Option<Local>> {
        let arguments = self.describe_bootstrap(from, index)?;
        LINK_DYNAMIC_CONSTANT.call(self, &arguments).map(Value::object)
    }

    /// Caller, constant index, bootstrap method, name, type and static arguments.
    fn describe_bootstrap(&mut self, from: ClassRef, index: u16) -> Result<[Value; 6]> {
        let DynamicRef { bootstrap, name, descriptor } = self.checked(from.pool().dynamic(index))?;
        let Some(bootstrap) = from.file().and_then(|file| file.bootstrap_method(bootstrap)) else {
            return Err(self.throw_new(
                &CLASS_FORMAT_ERROR,
                &format!("Missing BootstrapMethods attribute in class file {from:?}"),
            ));
        };
        let handle = self.resolve_constant(from, bootstrap.method_handle)?;
        let (name, type_) = (self.intern_mutf8(name)?, self.type_of(from, descriptor)?);
        let (object, constants) = (OBJECT.load(self)?, bootstrap.arguments.collect::<Vec<u16>>());
        let array = self.collect_array(object, constants, |thread, constant| {
            let value = thread.resolve_constant(from, constant)?;
            thread.boxed(constant_type(from, constant), value)
        })?;
        // The library has shorter paths for no argument, and for one that cannot be mistaken for a list.
        let arguments = match self.obj(array).length() {
            0 => None,
            1 => self.element(array, 0).filter(|&only| !self.class_of(only).is_array()).or(Some(array)),
            _ => Some(array),
        };
        Ok([self.mirror(from).into(), i32::from(index).into(), handle, name.into(), type_.into(), arguments.into()])
    }

    fn link_call(&mut self, from: ClassRef, site: Site, upcall: &KnownMethod, arguments: &[Value]) -> Result<()> {
        let object = OBJECT.load(self)?;
        let appendix = self.new_array_of(object, 1)?;
        let member = upcall.call(self, &[arguments, &[appendix.into()]].concat())?.object();
        let Some(adapter) = member.and_then(|member| self.obj(member).member_method()) else {
            return Err(self.throw_new(&INTERNAL_ERROR, "the class library linked a call to no method"));
        };
        self.initialize(adapter.class(), Cause::MethodHandle)?;
        self.settle_call(from, site, adapter, self.element(appendix, 0));
        Ok(())
    }

    /// Threads may race to link a call, and all of them use the first outcome.
    fn settle_call(&self, from: ClassRef, site: Site, adapter: MethodRef, appendix: Option<Local>) {
        let mut linkage = from.linkage.lock();
        if linkage.calls.contains_key(&site) || linkage.has_failed(site) {
            return;
        }
        linkage.keep(Some(self.mirror_obj(adapter.class())));
        let linked = Linked { adapter, appendix: appendix.map(|object| linkage.keep(Some(self.obj(object)))) };
        linkage.calls.insert(site, linked);
    }
}
