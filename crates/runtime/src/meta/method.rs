//! The record of a method: its identity, its entry point, and what the engines keep for it.

use std::mem::offset_of;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicUsize, Ordering};

use jvm_classfile::flat::FlatCode;
use jvm_classfile::{Member, access, descriptor, mutf8};

use super::class::ClassRef;
use super::profile::{Outline, Profile};
use super::side_tables::{Numbered, Numbering, PerMethod, Sealed, number_of};
use super::space::record_ref;
use crate::base::math;
use crate::{BasicType, Bci, upward};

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

record_ref! {
    /// A pointer to a [`Method`], valid until its class is unloaded.
    MethodRef => Method
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MethodKind {
    Bytecode,
    Native,
    Abstract,
    /// `MethodHandle.invokeBasic` or `linkTo*`, for one erased signature.
    Linker(Linker),
}

#[repr(C)]
pub struct Method {
    /// Compiled code, a native method's stub, or the adapter into the runtime.
    entry: AtomicUsize,
    /// The method's number while calls may go straight into the interpreter, and otherwise zero.
    quick: AtomicU32,
    number: AtomicU32,
    /// Interpreted calls so far. Threads race on the counters, so they are approximate.
    pub invocations: AtomicU32,
    /// Interpreted backward branches so far.
    pub back_edges: AtomicU32,
    pub(super) class: ClassRef,
    vtable_index: u32,
    index: u16,
    access: u16,
    argument_count: u16,
    pub(super) flags: AtomicU16,
    pub(super) kind: MethodKind,
    return_type: BasicType,
}

/// The parts of a method that live in Rust's heap, and that few methods need.
#[derive(Default)]
struct Details {
    argument_types: OnceLock<Box<[BasicType]>>,
    /// A linker's descriptor, which differs from the declared one.
    descriptor: Option<Box<[u8]>>,
    /// The later version of its class that the method is from, and its index in that class file.
    version: Option<(ClassRef, u16)>,
}

static DETAILS: PerMethod<Details> = PerMethod::new();
static PROFILES: PerMethod<Profile> = PerMethod::new();

impl Numbered for Method {
    #[inline(always)]
    fn number_word(&self, _: Sealed) -> &AtomicU32 {
        &self.number
    }

    fn numbering(_: Sealed) -> &'static Numbering {
        static NUMBERING: Numbering = Numbering::new();
        &NUMBERING
    }
}

/// Its details have a descriptor or a version.
const DIFFERS_FROM_DECLARATION: u16 = 1 << 12;
pub(super) const DELETED: u16 = 1 << 9;
const OVERRIDDEN: u16 = 1 << 15;

const NO_VTABLE_INDEX: u32 = u32::MAX;

impl MethodRef {
    pub fn of(method: &jvm_loader::Method) -> MethodRef {
        ClassRef::of(method.class()).method(method.index()).expect("the loader names declared methods")
    }
}

impl Method {
    /// A `usize`: the address to call, with the method as first argument.
    pub const ENTRY_OFFSET: usize = offset_of!(Method, entry);
    /// Of 32 bits, which are negative if the method has no slot.
    pub const VTABLE_INDEX_OFFSET: usize = offset_of!(Method, vtable_index);

    pub(crate) fn new(class: ClassRef, method: &jvm_loader::Method) -> Method {
        let access = method.access();
        // Access control reads this method's arguments from the stack, which only a native frame offers.
        let is_replaced = match method.class().name() {
            b"java/security/AccessController" => method.name() == b"executePrivileged",
            // It needs a barrier while references are being cleared.
            b"java/lang/ref/Reference" => method.name() == b"get",
            // Its bytecode takes microseconds, with `BigDecimal`.
            b"java/lang/Math" if method.name() == b"fma" => true,
            class => math::Function::of(class, method.name()).is_some(),
        };
        let kind = match access {
            _ if access & access::NATIVE != 0 || is_replaced => MethodKind::Native,
            _ if access & access::ABSTRACT != 0 => MethodKind::Abstract,
            _ => MethodKind::Bytecode,
        };
        let mut record = Method::with_signature(class, method.index() as u16, access, kind, method.descriptor());
        record.vtable_index = method.vtable_index().unwrap_or(NO_VTABLE_INDEX);
        record
    }

    /// The form of the signature-polymorphic method `declared` that takes `descriptor`.
    pub(crate) fn linker(declared: MethodRef, kind: MethodKind, descriptor: &[u8]) -> Method {
        let record = Method::with_signature(declared.class, declared.index, declared.access, kind, descriptor);
        record.differing(Details { descriptor: Some(descriptor.into()), ..Details::default() })
    }

    /// What becomes of `first` in `version`, whose class file has it at `index`.
    pub(crate) fn redefined(first: MethodRef, version: ClassRef, index: u16) -> Method {
        let is_native = version.file().is_some_and(|file| file.method(index.into()).access() & access::NATIVE != 0);
        let (access, kind) = match is_native {
            _ if is_native == (first.access & access::NATIVE != 0) => (first.access, first.kind),
            true => (first.access | access::NATIVE, MethodKind::Native),
            false => (first.access & !access::NATIVE, MethodKind::Bytecode),
        };
        let mut record = Method::with_signature(first.class, first.index, access, kind, first.descriptor());
        record.vtable_index = first.vtable_index;
        record.differing(Details { version: Some((version, index)), ..Details::default() })
    }

    /// The method of `class` that gets `index`, and that the class file of `version` has at `position`.
    pub(crate) fn added(class: ClassRef, index: u16, version: ClassRef, position: u16) -> Method {
        let member = version.file().expect("a version has a class file").method(position.into());
        let kind = if member.access() & access::NATIVE != 0 { MethodKind::Native } else { MethodKind::Bytecode };
        let record = Method::with_signature(class, index, member.access(), kind, member.descriptor());
        record.differing(Details { version: Some((version, position)), ..Details::default() })
    }

    /// What stands for `last` in a version that lacks it.
    pub(crate) fn deleted(last: MethodRef) -> Method {
        let record =
            Method::with_signature(last.class, last.index, last.access, MethodKind::Abstract, last.descriptor());
        record.flags.store(DELETED, Ordering::Relaxed);
        record.differing(Details { version: last.version().copied(), ..Details::default() })
    }

    fn differing(self, details: Details) -> Method {
        DETAILS.insert(&self, details);
        self.flags.fetch_or(DIFFERS_FROM_DECLARATION, Ordering::Relaxed);
        self
    }

    #[inline]
    fn differences(&self) -> Option<&Details> {
        (self.flags.load(Ordering::Relaxed) & DIFFERS_FROM_DECLARATION != 0).then(|| DETAILS.get(self)).flatten()
    }

    fn with_signature(class: ClassRef, index: u16, access: u16, kind: MethodKind, descriptor: &[u8]) -> Method {
        let receiver = usize::from(access & access::STATIC == 0);
        Method {
            entry: AtomicUsize::new(upward::runtime_entry()),
            quick: AtomicU32::new(0),
            number: AtomicU32::new(0),
            invocations: AtomicU32::new(0),
            back_edges: AtomicU32::new(0),
            class,

            vtable_index: NO_VTABLE_INDEX,
            index,
            access,
            argument_count: (receiver + descriptor::parameters(descriptor).count()) as u16,
            flags: AtomicU16::new(0),
            kind,
            return_type: BasicType::from_descriptor(descriptor::return_type(descriptor)),
        }
    }

    #[inline(always)]
    pub fn class(&self) -> ClassRef {
        self.class
    }

    /// The version of its class whose class file and constants the method uses.  See [`ClassRef::newest`].
    pub fn origin(&self) -> &ClassRef {
        self.version().map_or(&self.class, |(version, _)| version)
    }

    fn version(&self) -> Option<&(ClassRef, u16)> {
        self.differences()?.version.as_ref()
    }

    /// The index among the class's methods.
    pub fn index(&self) -> usize {
        self.index.into()
    }

    #[inline(always)]
    pub fn kind(&self) -> MethodKind {
        self.kind
    }

    /// The loader's view of a method that is not [added](Self::is_added).
    pub fn definition(&self) -> jvm_loader::Method {
        self.class.definition().method(self.index()).expect("a method is declared by its class")
    }

    /// JVMS §2.9.3.
    pub fn is_signature_polymorphic(&self) -> bool {
        self.kind != MethodKind::Bytecode && !self.is_added() && self.definition().is_signature_polymorphic()
    }

    pub fn member(&self) -> Member<'_> {
        let index = self.version().map_or(self.index, |&(_, index)| index);
        self.origin().file().expect("only a class file declares methods").method(index.into())
    }

    pub fn name(&self) -> &[u8] {
        self.member().name()
    }

    pub fn descriptor(&self) -> &[u8] {
        let own = self.differences().and_then(|details| details.descriptor.as_deref());
        own.unwrap_or_else(|| self.member().descriptor())
    }

    pub fn access(&self) -> u16 {
        self.access
    }

    #[inline(always)]
    pub fn is_static(&self) -> bool {
        self.access & access::STATIC != 0
    }

    #[inline(always)]
    pub fn is_synchronized(&self) -> bool {
        self.access & access::SYNCHRONIZED != 0
    }

    /// Whether a call of it selects by the receiver's class, although it has no slot in a vtable.
    pub fn is_dispatched_by_name(&self) -> bool {
        self.is_added() && !self.is_final() && !self.is_constructor()
    }

    pub fn is_private(&self) -> bool {
        self.access & access::PRIVATE != 0
    }

    /// Whether no class can override the method.
    pub fn is_final(&self) -> bool {
        self.access & (access::FINAL | access::PRIVATE | access::STATIC) != 0 || self.class.is_final()
    }

    pub fn is_constructor(&self) -> bool {
        self.name() == b"<init>"
    }

    /// Whether this is the constructor of `Object`, at whose end an object becomes finalizable.
    pub fn is_root_constructor(&self) -> bool {
        self.class.superclass().is_none() && self.is_constructor()
    }

    #[inline(always)]
    pub fn vtable_index(&self) -> Option<u32> {
        (self.vtable_index != NO_VTABLE_INDEX).then_some(self.vtable_index)
    }

    /// The number of argument words: one for the receiver, if any, and one for each parameter.
    #[inline(always)]
    pub fn argument_count(&self) -> usize {
        self.argument_count.into()
    }

    /// The type of each argument word, the receiver included.
    #[inline]
    pub fn argument_types(&self) -> &[BasicType] {
        DETAILS.of(self).argument_types.get_or_init(|| {
            let receiver = (!self.is_static()).then_some(BasicType::Reference);
            receiver
                .into_iter()
                .chain(descriptor::parameters(self.descriptor()).map(BasicType::from_descriptor))
                .collect()
        })
    }

    #[inline(always)]
    pub fn return_type(&self) -> BasicType {
        self.return_type
    }

    /// Decodes the body. Every call gives the same instruction numbers. The error describes malformed code.
    pub fn flat_code(&self) -> Result<FlatCode, String> {
        let code = self.member().code().ok_or("the method has no code")?;
        FlatCode::new(&code).map_err(|error| error.to_string())
    }

    /// The length of the bytecode, or zero.
    pub fn code_size(&self) -> usize {
        self.member().code().map_or(0, |code| code.bytecode.len())
    }

    pub fn line_number(&self, bci: Bci) -> Option<u16> {
        self.member().code()?.line_number(bci)
    }

    /// Its place in [side tables](PerMethod).
    pub fn number(&self) -> u32 {
        number_of(self)
    }

    /// Its number, if the interpreter has [made it quick](Self::make_quick) and no code has been installed since. Else zero.
    #[inline(always)]
    pub fn quick_number(&self) -> u32 {
        self.quick.load(Ordering::Acquire)
    }

    /// # Safety
    /// The interpreter is ready to find the method's translation by its number, with no check.
    pub unsafe fn make_quick(&self) {
        self.quick.store(self.number(), Ordering::Release);
    }

    pub fn make_slow(&self) {
        self.quick.store(0, Ordering::Release);
    }

    /// The profile, if the method has been interpreted or has trapped.
    pub fn profile(&self) -> Option<&Profile> {
        PROFILES.get(self)
    }

    pub fn profile_for(&self, code: &FlatCode) -> &Profile {
        self.profile().unwrap_or_else(|| PROFILES.insert(self, Profile::new(code)))
    }

    pub fn profile_like(&self, outline: &Outline) -> &Profile {
        self.profile().unwrap_or_else(|| PROFILES.insert(self, Profile::like(outline)))
    }

    /// The compiled code or the native stub that calls enter, if any.
    #[inline(always)]
    pub fn compiled_entry(&self) -> Option<usize> {
        Some(self.entry.load(Ordering::Acquire)).filter(|&entry| entry != upward::runtime_entry())
    }

    /// Callers name a method's first version, so that one's entry follows the newest's.
    pub(crate) fn set_compiled_entry(&self, entry: Option<usize>) {
        if *self.origin() == self.class.newest() {
            for record in [self, &self.identity()] {
                record.entry.store(entry.unwrap_or_else(upward::runtime_entry), Ordering::Release);
                record.make_slow();
            }
        }
    }

    /// Redefinition sends calls back to the runtime for good, which finds the version that is meant.
    pub(crate) fn set_native_entry(&self, stub: Option<usize>) {
        if self.class.later_version().is_none() {
            self.entry.store(stub.unwrap_or_else(upward::runtime_entry), Ordering::Release);
        }
    }

    /// Whether a loaded class overrides this class-declared method.
    pub fn is_overridden(&self) -> bool {
        self.flags.load(Ordering::Relaxed) & OVERRIDDEN != 0
    }

    pub(crate) fn set_overridden(&self) {
        self.flags.fetch_or(OVERRIDDEN, Ordering::Relaxed);
    }

    /// The method as HotSpot's messages write it: `void java.lang.Object.wait(long, int)`.
    pub fn external_name(&self) -> String {
        let parameters: Vec<_> = descriptor::parameters(self.descriptor()).map(descriptor::to_java).collect();
        format!(
            "{} {}.{}({})",
            descriptor::to_java(descriptor::return_type(self.descriptor())),
            self.class.external_name(),
            mutf8::to_string_lossy(self.name()),
            parameters.join(", ")
        )
    }
}

impl std::fmt::Debug for Method {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}::{}", self.class, mutf8::to_string_lossy(self.name()))
    }
}
