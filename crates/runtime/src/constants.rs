//! Resolving a class's constants (JVMS §5.4.3), and remembering the outcome.
//!
//! The `resolve_*` methods of [`Thread`] load classes and throw. The `peek_*` methods of [`ClassRef`] are for the
//! compiler: they answer only if that takes neither.

use std::sync::atomic::{AtomicUsize, Ordering};

use jvm_classfile::bytecode::InvokeKind;
use jvm_classfile::{Constant, ConstantPool, MemberKind, MemberRef, mutf8};
use jvm_heap::{Slot, Visitor};
use rustc_hash::FxHashMap;

use crate::exceptions::{CAUSE, CLASS_FORMAT_ERROR, DETAIL_MESSAGE, ILLEGAL_ACCESS_ERROR, INCOMPATIBLE_CLASS_CHANGE};
use crate::exceptions::{LINKAGE_ERROR, NO_SUCH_METHOD_ERROR};
use crate::quiet::Quiet;
use crate::{BasicType, Cause, ClassRef, FieldRef, Global, Local, MethodRef, Obj, Pc, Result, Thread, Value, vm};

/// The entry of a constant whose error is among [`Linkage::failures`].
const FAILED: usize = 1;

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
pub(crate) enum Site {
    Constant(u16),
    Instruction { method: u16, pc: Pc },
}

/// What resolution has made a class hold on to. The references are weak slots, which the class's mirror keeps alive.
#[derive(Default)]
pub(crate) struct Linkage {
    objects: Vec<Global>,
    /// Classes that it refers to, and that its loader does not keep alive.
    classes: Vec<ClassRef>,
    pub(crate) calls: FxHashMap<Site, Linked>,
    failures: FxHashMap<Site, Global>,
    pub(crate) initialization_error: Option<Global>,
}

impl Linkage {
    pub(crate) fn has_failed(&self, site: Site) -> bool {
        self.failures.contains_key(&site)
    }

    pub(crate) fn keep(&mut self, object: Option<Obj<'_>>) -> Slot {
        let root = Global::weak(object);
        let slot = root.slot();
        self.objects.push(root);
        slot
    }

    pub(crate) fn visit(&self, visitor: &mut dyn Visitor) {
        let roots = self.objects.iter().chain(self.failures.values()).chain(&self.initialization_error);
        roots.for_each(|root| visitor.wide(root.slot().address() as *mut usize));
        self.classes.iter().for_each(|class| class.visit_mirror(visitor));
    }
}

impl crate::Class {
    pub fn pool(&self) -> ConstantPool<'_> {
        self.file().expect("only a class file has constants").pool()
    }

    fn entry(&self, index: u16) -> Option<&AtomicUsize> {
        self.resolved
            .get_or_init(|| (0..self.pool().len()).map(|_| AtomicUsize::new(0)).collect())
            .get(usize::from(index))
    }

    /// What the constant resolved to, if it has this tag.
    fn cached(&self, index: u16, tags: &[u8]) -> usize {
        self.entry(index)
            .filter(|_| tags.contains(&self.pool().tag(index)))
            .map(|entry| entry.load(Ordering::Acquire))
            .filter(|&word| word != FAILED)
            .unwrap_or(0)
    }

    /// Records the outcome of a resolution, unless another was first. Returns whether this one holds.
    pub(crate) fn settle(&self, index: u16, word: usize) -> bool {
        self.entry(index)
            .is_some_and(|entry| entry.compare_exchange(0, word, Ordering::AcqRel, Ordering::Acquire).is_ok())
    }
}

/// Resolution that is shared between a [`Thread`] and a [`Quiet`] host.
pub(crate) trait Resolver: jvm_loader::Host + Sized {
    fn class(&mut self, from: ClassRef, index: u16) -> std::result::Result<ClassRef, Self::Error>;

    fn refuse(&mut self, class: &crate::KnownClass, message: impl FnOnce() -> String) -> Self::Error;

    /// See [`Thread::resolve_added_method`].
    fn added_method(
        &mut self,
        from: ClassRef,
        class: ClassRef,
        name: &[u8],
        descriptor: &[u8],
    ) -> std::result::Result<Option<MethodRef>, Self::Error> {
        let Some(method) = class.added_method(name, descriptor) else { return Ok(None) };
        if vm().registry.are_nestmates(self, from.definition(), class.definition())? {
            return Ok(Some(method));
        }
        let message = || format!("class {from:?} tried to access private method '{}'", method.external_name());
        Err(self.refuse(&ILLEGAL_ACCESS_ERROR, message))
    }

    fn checked<T>(&mut self, read: jvm_classfile::Result<T>) -> std::result::Result<T, Self::Error> {
        read.map_err(|error| self.refuse(&CLASS_FORMAT_ERROR, || error.to_string()))
    }

    /// JVMS §5.4.3.2.
    fn field_constant(&mut self, from: ClassRef, index: u16) -> std::result::Result<FieldRef, Self::Error> {
        // SAFETY: a field constant's entry is zero or a field, of a class that `from` keeps loaded.
        if let Some(field) = unsafe { FieldRef::from_address(from.cached(index, &[jvm_classfile::tag::FIELD_REF])) } {
            return Ok(field);
        }
        let MemberRef { class_index, name, descriptor, .. } = self.checked(from.pool().member_ref(index))?;
        let referenced = self.class(from, class_index)?;
        let field =
            vm().registry.resolve_field(self, Some(from.definition()), referenced.definition(), name, descriptor)?;
        let field = FieldRef::of(&field);
        from.settle(index, field.address());
        Ok(field)
    }

    /// JVMS §5.4.3.3 and §5.4.3.4. Returns the referenced class too.
    fn method_constant(
        &mut self,
        from: ClassRef,
        index: u16,
    ) -> std::result::Result<(ClassRef, MethodRef), Self::Error> {
        use jvm_classfile::tag::{INTERFACE_METHOD_REF, METHOD_REF};
        let MemberRef { kind, class_index, name, descriptor, .. } = self.checked(from.pool().member_ref(index))?;
        let referenced = self.class(from, class_index)?;
        let cached = from.cached(index, &[METHOD_REF, INTERFACE_METHOD_REF]);
        // SAFETY: a method constant's entry is zero or a method, of a class that `from` keeps loaded.
        if let Some(method) = unsafe { MethodRef::from_address(cached) } {
            return Ok((referenced, method));
        }
        if let Some(method) = self.added_method(from, referenced, name, descriptor)? {
            from.settle(index, method.address());
            return Ok((referenced, method));
        }
        let (accessor, is_interface) = (Some(from.definition()), kind == MemberKind::InterfaceMethod);
        let method =
            vm().registry.resolve_method(self, accessor, referenced.definition(), name, descriptor, is_interface)?;
        let method = MethodRef::of(&method);
        from.settle(index, method.address());
        Ok((referenced, method))
    }

    /// The linking exceptions of the four field instructions (JVMS §6.5).
    fn field_access(
        &mut self,
        caller: MethodRef,
        index: u16,
        access: FieldAccess,
    ) -> std::result::Result<FieldRef, Self::Error> {
        let from = *caller.origin();
        let field = self.field_constant(from, index)?;
        let kind = if access.is_static() { "static" } else { "non-static" };
        let name = || {
            let named = from.pool().member_ref(index).map_or(&[][..], |member| member.class_name);
            format!("{}.{}", jvm_classfile::descriptor::binary_name(named), mutf8::to_string_lossy(field.name()))
        };
        if field.is_static() != access.is_static() {
            return Err(self.refuse(&INCOMPATIBLE_CLASS_CHANGE, || format!("Expected {kind} field {}", name())));
        }
        if matches!(access, FieldAccess::PutField | FieldAccess::PutStatic) && field.is_final() {
            let initializer = if access.is_static() { "<clinit>" } else { "<init>" };
            let culprit = if field.class() != caller.class() {
                format!("class ({from:?}) than the field's declaring class")
            } else if caller.name() != initializer.as_bytes() && from.file().is_some_and(|file| file.version().0 >= 53)
            {
                format!("method ({}) than the initializer method {initializer} ", mutf8::to_string_lossy(caller.name()))
            } else {
                return Ok(field);
            };
            let message = || format!("Update to {kind} final field {} attempted from a different {culprit}", name());
            return Err(self.refuse(&ILLEGAL_ACCESS_ERROR, message));
        }
        Ok(field)
    }

    /// The linking exceptions of the four invoke instructions. `None` is a signature-polymorphic call that the library
    /// has yet to link.
    fn call_target(
        &mut self,
        from: ClassRef,
        kind: InvokeKind,
        index: u16,
    ) -> std::result::Result<Option<CallTarget>, Self::Error> {
        if matches!(kind, InvokeKind::Static | InvokeKind::Special) {
            let member = self.checked(from.pool().member_ref(index))?;
            let (class, is_interface) =
                (self.class(from, member.class_index)?, member.kind == MemberKind::InterfaceMethod);
            jvm_loader::check_reference_kind(class.definition(), member.name, member.descriptor, is_interface)
                .map_err(|error| self.raise(error))?;
        }
        let (referenced, mut method) = self.method_constant(from, index)?;
        if method.is_static() != (kind == InvokeKind::Static) {
            let expected = match kind {
                InvokeKind::Static => "Expected static method",
                InvokeKind::Virtual => "Expecting non-static method",
                InvokeKind::Special | InvokeKind::Interface => "Expected instance not static method",
            };
            return Err(self.refuse(&INCOMPATIBLE_CLASS_CHANGE, || format!("{expected} '{}'", method.external_name())));
        }
        if method.is_signature_polymorphic() {
            let descriptor = self.checked(from.pool().member_ref(index))?.descriptor;
            let linked = || from.linkage.lock().calls.get(&Site::Constant(index)).copied().map(CallTarget::Linked);
            return Ok(crate::invoke::linker_method(method, descriptor).map(CallTarget::Direct).or_else(linked));
        }
        if kind == InvokeKind::Special && !method.is_added() {
            if method.is_constructor() && method.class() != referenced {
                let signature = mutf8::to_string_lossy(method.descriptor());
                return Err(self.refuse(&NO_SUCH_METHOD_ERROR, || {
                    format!("{referenced:?}: method '<init>{signature}' not found")
                }));
            }
            let selected = jvm_loader::select_special(from.definition(), referenced.definition(), &method.definition());
            method = MethodRef::of(&selected.map_err(|error| self.raise(error))?);
        }
        Ok(Some(match kind {
            InvokeKind::Static | InvokeKind::Special => CallTarget::Direct(method),
            InvokeKind::Interface => CallTarget::Interface { method, referenced },
            InvokeKind::Virtual if method.class().is_interface() => CallTarget::Interface { method, referenced },
            InvokeKind::Virtual if method.is_final() || method.vtable_index().is_none() => CallTarget::Direct(method),
            InvokeKind::Virtual => CallTarget::Virtual(method),
        }))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum FieldAccess {
    GetField,
    PutField,
    GetStatic,
    PutStatic,
}

impl FieldAccess {
    pub fn is_static(self) -> bool {
        matches!(self, FieldAccess::GetStatic | FieldAccess::PutStatic)
    }
}

impl Resolver for Thread {
    fn class(&mut self, from: ClassRef, index: u16) -> Result<ClassRef> {
        self.resolve_class(from, index, Cause::Resolution)
    }

    fn refuse(&mut self, class: &crate::KnownClass, message: impl FnOnce() -> String) -> crate::Thrown {
        self.throw_new(class, &message())
    }
}

impl ClassRef {
    pub(crate) fn resolved_class(self, index: u16) -> Option<ClassRef> {
        // SAFETY: a class constant's entry is zero or a class that this one keeps loaded.
        unsafe { ClassRef::from_address(self.cached(index, &[jvm_classfile::tag::CLASS])) }
    }

    /// The class itself, if the constant is its `this_class`. Nothing else names a hidden class.
    pub(crate) fn own_class(self, index: u16) -> Option<ClassRef> {
        self.file().filter(|file| file.this_class() == index).map(|_| ClassRef::of(self.definition()))
    }

    /// Records that a class constant resolved to `class`, unless it has an outcome already.
    pub(crate) fn settle_class(self, index: u16, class: ClassRef) {
        if !class.is_permanent() && class.definition().loader() != self.definition().loader() {
            self.linkage.lock().classes.push(class);
        }
        self.settle(index, class.address());
    }

    /// Records that `site` failed with `error`, unless it has an outcome already. Returns whether the failure holds.
    fn settle_failure(self, site: Site, error: Obj<'_>) -> bool {
        // A thread that sees `FAILED` takes this lock to find the error.
        let mut linkage = self.linkage.lock();
        let is_first = match site {
            Site::Constant(index) => self.settle(index, FAILED),
            Site::Instruction { .. } => !linkage.calls.contains_key(&site) && !linkage.has_failed(site),
        };
        if is_first {
            linkage.failures.insert(site, Global::weak(Some(error)));
        }
        is_first
    }

    /// Makes a string constant stand for any object, or a class constant for any class, before the class is first used.
    /// Returns whether the constant is of such a kind.
    pub fn patch_constant(self, index: u16, value: Obj<'_>) -> bool {
        match (self.pool().get(index), value.as_class()) {
            (Ok(Constant::String(_)), _) => _ = self.settle(index, self.linkage.lock().keep(Some(value)).address()),
            (Ok(Constant::Class(_)), Some(class)) => {
                self.linkage.lock().classes.push(class);
                self.settle(index, class.address());
            }
            _ => return false,
        }
        true
    }

    pub fn peek_class(self, index: u16) -> Option<ClassRef> {
        Quiet.class(self, index).ok()
    }

    pub fn peek_call(self, kind: InvokeKind, index: u16) -> Option<CallTarget> {
        Quiet.call_target(self, kind, index).ok()?
    }

    /// The slot of a string, method type, method handle or dynamic constant that has been resolved. It holds null for a
    /// dynamic constant that is null, and a box for a primitive one.
    pub fn peek_constant(self, index: u16) -> Option<Slot> {
        use jvm_classfile::tag::{DYNAMIC, METHOD_HANDLE, METHOD_TYPE, STRING};
        let address = self.cached(index, &[STRING, METHOD_TYPE, METHOD_HANDLE, DYNAMIC]);
        // SAFETY: such a constant's entry is zero or a slot that this class owns.
        (address != 0).then(|| unsafe { Slot::from_address(address) })
    }
}

impl MethodRef {
    /// The field that an instruction of this method accesses. The class of a static one may still need initialising.
    pub fn peek_field(self, index: u16, access: FieldAccess) -> Option<FieldRef> {
        Quiet.field_access(self, index, access).ok()
    }

    /// What this method's `invokedynamic` at `pc` has been linked to.
    pub fn peek_dynamic(self, pc: Pc) -> Option<Linked> {
        self.origin().linkage.lock().calls.get(&Site::Instruction { method: self.index() as u16, pc }).copied()
    }
}

impl Thread {
    /// JVMS §5.4.3.1.
    pub fn resolve_class(&mut self, from: ClassRef, index: u16, cause: Cause) -> Result<ClassRef> {
        if let Some(class) = from.resolved_class(index) {
            return Ok(class);
        }
        let name = self.checked(from.pool().class_name(index))?;
        let attempt = |thread: &mut Thread| {
            let class = match from.own_class(index) {
                Some(class) => class,
                None => thread.resolve_named_class(from, name, cause)?,
            };
            from.settle_class(index, class);
            Ok(())
        };
        self.resolve_once(from, Site::Constant(index), attempt, || from.resolved_class(index))
    }

    /// Loads a class that `from` names, and checks access to it.
    pub(crate) fn resolve_named_class(&mut self, from: ClassRef, name: &[u8], cause: Cause) -> Result<ClassRef> {
        self.check_named_package(from, name, cause)?;
        Ok(ClassRef::of(&vm().registry.resolve_class(self, from.definition(), name, cause)?))
    }

    /// Links a field instruction of `caller`, and initialises the class of a static field.
    pub fn resolve_field(&mut self, caller: MethodRef, index: u16, access: FieldAccess) -> Result<FieldRef> {
        let field = self.scope(|thread| thread.field_access(caller, index, access))?;
        if field.is_static() {
            self.initialize(field.class(), Cause::StaticField)?;
        }
        Ok(field)
    }

    /// Links an invoke instruction, and initialises the class of a static method.
    pub fn resolve_call(&mut self, from: ClassRef, kind: InvokeKind, index: u16) -> Result<CallTarget> {
        let target = self.scope(|thread| match thread.call_target(from, kind, index)? {
            Some(target) => Ok(target),
            None => thread.link_polymorphic(from, index).map(CallTarget::Linked),
        })?;
        if let (InvokeKind::Static, CallTarget::Direct(method)) = (kind, target) {
            self.initialize(method.class(), Cause::StaticCall)?;
        }
        Ok(target)
    }

    /// The value that `ldc` pushes for a constant.
    pub fn resolve_constant(&mut self, from: ClassRef, index: u16) -> Result<Value> {
        Ok(match self.checked(from.pool().get(index))? {
            Constant::Integer(value) => Value::Int(value),
            Constant::Float(value) => Value::Float(value),
            Constant::Long(value) => Value::Long(value),
            Constant::Double(value) => Value::Double(value),
            Constant::Class(_) => {
                self.resolve_class(from, index, Cause::Resolution).map(|class| self.mirror(class))?.into()
            }
            constant => {
                let slot = from.peek_constant(index).map_or_else(|| self.resolve_object(from, index, constant), Ok)?;
                // SAFETY: the slot is a root, and the class keeps its object alive.
                let object = unsafe { Local::from_root(slot.address() as *mut usize) }.map(|root| self.obj(root));
                match object.and_then(Obj::unbox).filter(|_| constant_type(from, index) != BasicType::Reference) {
                    // SAFETY: the word came from a box of this type.
                    Some((basic_type, word)) => unsafe { Value::from_word(self, basic_type, word) },
                    None => object.map(|object| self.local(object)).into(),
                }
            }
        })
    }

    fn resolve_object(&mut self, from: ClassRef, index: u16, constant: Constant<'_>) -> Result<Slot> {
        let attempt = |thread: &mut Thread| {
            let object = match constant {
                Constant::String(_) => {
                    let text = thread.checked(from.pool().string(index))?;
                    Some(thread.intern_mutf8(text)?)
                }
                Constant::MethodType(descriptor) => {
                    let descriptor = thread.checked(from.pool().utf8(descriptor))?;
                    Some(thread.method_type(from, descriptor)?)
                }
                Constant::MethodHandle { kind, reference } => thread.method_handle_constant(from, kind, reference)?,
                _ => thread.dynamic_constant(from, index)?,
            };
            let slot = from.linkage.lock().keep(object.map(|object| thread.obj(object)));
            from.settle(index, slot.address());
            Ok(())
        };
        self.resolve_once(from, Site::Constant(index), attempt, || from.peek_constant(index))
    }

    /// JVMS §5.4.3: the first attempt to end, in success or with a `LinkageError`, decides for all others.
    ///
    /// `attempt` records its success unless the site has an outcome already, and `resolved` reads the one that holds.
    pub(crate) fn resolve_once<T>(
        &mut self,
        from: ClassRef,
        site: Site,
        attempt: impl FnOnce(&mut Thread) -> Result<()>,
        resolved: impl FnOnce() -> Option<T>,
    ) -> Result<T> {
        self.check_stack()?;
        self.scope(|thread| {
            let has_failed = from.linkage.lock().has_failed(site);
            if !has_failed && let Err(thrown) = attempt(thread) {
                let error = thread.exception().filter(|&error| LINKAGE_ERROR.has_instance(error));
                if error.is_none_or(|error| from.settle_failure(site, error)) {
                    return Err(thrown);
                }
                thread.clear_exception();
            }
            resolved().ok_or_else(|| thread.repeat_failure(from, site))
        })
    }

    /// Throws an error like the one that is recorded for `site`. As on HotSpot, that of a call site has no cause.
    #[cold]
    fn repeat_failure(&mut self, from: ClassRef, site: Site) -> crate::Thrown {
        let first = from.linkage.lock().failures.get(&site).and_then(|error| error.local(self));
        let first = first.expect("a site that has an outcome and is not resolved has failed");
        self.throw_built(|thread| {
            let (mut message, mut cause) = (thread.field(first, &DETAIL_MESSAGE), None);
            if let Site::Constant(index) = site {
                cause = thread.field(first, &CAUSE).filter(|&cause| thread.obj(cause) != thread.obj(first));
                if message.is_none() {
                    message = constant_label(from.pool(), index).map(|it| thread.new_string_mutf8(it)).transpose()?;
                }
            }
            thread.new_exception(thread.class_of(first), message, cause)
        })
    }
}

/// What HotSpot gives a remembered error for a message, if it had none.
fn constant_label(pool: ConstantPool<'_>, index: u16) -> Option<&[u8]> {
    match pool.get(index).ok()? {
        Constant::Class(text) | Constant::MethodType(text) => pool.utf8(text).ok(),
        Constant::MethodHandle { reference, .. } => pool.member_ref(reference).ok().map(|member| member.name),
        _ => pool.dynamic(index).ok().map(|constant| constant.name),
    }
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
