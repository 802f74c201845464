//! All that the front end can learn about the VM. It has no other way, so saved code cannot rely on something unnoted.
//!
//! An answer is one of three kinds:
//!
//! - It follows from class files, and so from the fingerprints of the classes that the code names. [`records`] has those.
//! - It can be different in another run. Asking [`Knowledge`] notes it as a fact or an assumption, which a later run checks
//!   before it installs the code.
//! - It is only advice, as a profile is, and the code is right whatever it says.

mod debugger;
mod literals;
mod objects;
mod records;

#[cfg(test)]
mod tests;

pub(crate) use jvm_archive::facts::Setting;
use jvm_archive::facts::{self, Fact};
use jvm_classfile::bytecode::InvokeKind;
use jvm_classfile::flat::FlatCode;
pub(crate) use jvm_runtime::base::math::Function;
use jvm_runtime::code::Assumption;
use jvm_runtime::link::CallTarget;
pub(crate) use jvm_runtime::link::FieldAccess;
pub(crate) use jvm_runtime::meta::Annotation;
pub(crate) use jvm_runtime::meta::Linker;
pub(crate) use jvm_runtime::meta::{Profile, Site, Trap};
pub(crate) use jvm_runtime::object::{LONGEST_COPY, LOWEST_CACHED};
pub(crate) use jvm_runtime::{BasicType, MethodKind, Pc};
use jvm_runtime::{ClassRef, Thread, code, link, meta, throw};
pub(crate) use objects::{Known, Literal};
pub(crate) use records::{Class, Field, Method, layout};
use rustc_hash::FxHashMap;

use crate::ir::{ClassId, MethodId, ObjectId};
use crate::policy::{self, Request};
use crate::symbols::Symbols;
use crate::vectors::Vectors;

/// One compilation's view of the VM. Nothing collects while it exists.
pub(crate) struct Knowledge<'t> {
    thread: &'t Thread,
    request: Request,
    symbols: Symbols,
    /// For each numbered object, how much of it may be saved.
    disclosures: Vec<objects::Disclosure>,
    literals: FxHashMap<ClassRef, literals::Literals>,
}

/// What a call instruction has been linked to.
pub(crate) enum Target {
    Direct(Method),
    Virtual(Method),
    Interface {
        method: Method,
        referenced: Class,
    },
    /// An adapter, which may take one more argument.
    Linked {
        adapter: Method,
        appendix: Option<Known>,
    },
}

/// Library classes that the front end names by itself.
#[derive(Clone, Copy)]
pub(crate) enum Core {
    Class,
    String,
    Reference,
    NullPointer,
    Arithmetic,
    IndexOutOfBounds,
    ClassCast,
    ArrayStore,
}

/// The compilation itself, and the numbers of what the graph names.
impl<'t> Knowledge<'t> {
    pub(crate) fn new(thread: &'t Thread, request: Request) -> Knowledge<'t> {
        Knowledge {
            thread,
            request,
            symbols: Symbols::for_this_vm(),
            disclosures: Vec::new(),
            literals: FxHashMap::default(),
        }
    }

    pub(crate) fn into_symbols(self) -> Symbols {
        self.symbols
    }

    /// The method to compile, and the loop at which it is entered, if at any.
    pub(crate) fn entry(&self) -> (Method, Option<Pc>) {
        (Method(self.request.method), self.request.osr_pc)
    }

    pub(crate) fn class_id(&mut self, class: Class) -> ClassId {
        self.symbols.class(class.0)
    }

    pub(crate) fn method_id(&mut self, method: Method) -> MethodId {
        self.symbols.method(method.0)
    }

    /// The code must go if an agent redefines `method`.
    pub(crate) fn note_inlined(&mut self, method: Method) {
        self.symbols.method(method.0);
        if method.0.class().is_modifiable() && !self.symbols.inlined.contains(&method.0) {
            self.symbols.inlined.push(method.0);
        }
    }
}

/// Facts and assumptions.
impl Knowledge<'_> {
    pub(crate) fn is_on(&mut self, setting: Setting) -> bool {
        let is_on = setting.is_on();
        self.symbols.note(Fact::Setting(setting, is_on));
        is_on
    }

    pub(crate) fn vectors(&mut self) -> Vectors {
        [Setting::WideVectors, Setting::WidestVectors].into_iter().for_each(|setting| _ = self.is_on(setting));
        Vectors(code::vector_unit())
    }

    pub(crate) fn has_finalizer(&mut self, class: Class) -> bool {
        self.is_on(Setting::Finalization) && class.0.has_finalizer()
    }

    /// The code must be right if this says no and the class is initialised later.
    pub(crate) fn is_initialized(&mut self, class: Class) -> bool {
        let is_initialized = class.0.is_initialized();
        if is_initialized {
            self.symbols.note(Fact::Initialized(class.0));
        }
        is_initialized
    }

    /// The class, if it has been loaded.
    pub(crate) fn core(&mut self, class: Core) -> Option<Class> {
        let known = match class {
            Core::Class => &meta::CLASS,
            Core::String => &meta::STRING,
            Core::Reference => &meta::REFERENCE,
            Core::NullPointer => &throw::NULL_POINTER,
            Core::Arithmetic => &throw::ARITHMETIC,
            Core::IndexOutOfBounds => &throw::ARRAY_INDEX_OUT_OF_BOUNDS,
            Core::ClassCast => &throw::CLASS_CAST,
            Core::ArrayStore => &throw::ARRAY_STORE,
        };
        known.loaded().map(|class| self.named(class))
    }

    pub(crate) fn primitive_array(&mut self, element: BasicType) -> Class {
        self.named(meta::primitive_array_class(element))
    }

    /// The class of arrays of `component`, if it has been made.
    pub(crate) fn array_of(&mut self, component: Class) -> Option<Class> {
        component.0.array_class().map(|class| self.named(class))
    }

    /// Saved code waits until a class that it names is there.
    fn named(&mut self, class: ClassRef) -> Class {
        self.symbols.class(class);
        Class(class)
    }

    /// What a class constant of `method` resolves to, if that takes no loading. Likewise below.
    pub(crate) fn resolved_class(&mut self, method: Method, index: u16) -> Option<Class> {
        let from = *method.0.origin();
        let class = link::peek_class(from, index)?;
        self.symbols.note(Fact::Class(from, index, class));
        Some(self.named(class))
    }

    /// The class that a method constant names.
    pub(crate) fn referenced_class(&mut self, method: Method, index: u16) -> Option<Class> {
        self.resolved_class(method, method.0.origin().pool().member_ref(index).ok()?.class_index)
    }

    pub(crate) fn resolved_field(&mut self, method: Method, index: u16, access: FieldAccess) -> Option<Field> {
        let field = link::peek_field(method.0, index, access)?;
        self.symbols.note(Fact::field(method.0, index, access, field));
        Some(Field(field))
    }

    pub(crate) fn resolved_call(&mut self, method: Method, kind: InvokeKind, index: u16) -> Option<Target> {
        self.target_of(facts::Call::Constant(*method.0.origin(), kind, index))
    }

    pub(crate) fn resolved_dynamic_call(&mut self, method: Method, pc: Pc) -> Option<Target> {
        self.target_of(facts::Call::Dynamic(method.0, pc))
    }

    fn target_of(&mut self, call: facts::Call) -> Option<Target> {
        let target = call.peek()?;
        self.symbols.note(Fact::call(call, target));
        Some(match target {
            CallTarget::Direct(method) => Target::Direct(Method(method)),
            CallTarget::Virtual(method) => Target::Virtual(Method(method)),
            CallTarget::Interface { method, referenced } => {
                Target::Interface { method: Method(method), referenced: Class(referenced) }
            }
            CallTarget::Linked(linked) => Target::Linked {
                adapter: Method(linked.adapter),
                appendix: linked.appendix.map(|slot| self.appendix(slot, call)),
            },
        })
    }

    /// The one method that a call of `resolved` runs on any instance of `root`, for as long as the code is valid.
    pub(crate) fn unique_method(&mut self, Class(root): Class, Method(resolved): Method) -> Option<Method> {
        let target = code::unique_method(root, resolved)?;
        if !(target.is_final() && root.is_subtype_of(target.class())) {
            self.symbols.assume(Assumption::UniqueMethod { root, resolved, target });
        }
        Some(Method(target))
    }

    /// The version of `method` that a call runs now. What is inlined must be [noted](Knowledge::note_inlined).
    pub(crate) fn current(&self, method: Method) -> Method {
        Method(method.0.current())
    }
}

/// Advice.
impl Knowledge<'_> {
    /// Whether paths that the profile never saw may be left out.
    pub(crate) fn prunes(&self) -> bool {
        self.request.prune
    }

    /// If the code may be a draft, the number of calls at which that gives way.
    pub(crate) fn draft_until(&self) -> Option<u32> {
        self.request.draft_until
    }

    /// Whether the compiler's own stack has room for another level of inlining.
    pub(crate) fn has_stack(&self) -> bool {
        self.thread.has_stack()
    }

    /// The one class so far whose instances are of this type.
    pub(crate) fn only_implementor(&self, class: Class) -> Option<Class> {
        code::unique_class(class.0).map(Class)
    }
}

/// Advice from profiles.
impl Method {
    /// The body, with what earlier runs have seen of it added to the profile.
    pub(crate) fn recall(self) -> Option<FlatCode> {
        policy::recall_profile(self.0);
        self.0.flat_code().ok()
    }

    pub(crate) fn profile(&self) -> Option<&Profile> {
        self.0.profile()
    }

    pub(crate) fn is_profiled(self) -> bool {
        policy::is_profiled(self.0)
    }

    /// Leaves the profile for later runs.
    pub(crate) fn save_profile(self) {
        policy::save_profile(self.0);
    }

    /// How many nodes its own compilation took, if it has code.
    pub(crate) fn compiled_size(self) -> usize {
        policy::compiled_size(self.0)
    }
}

/// The classes that a profile has seen at a site, each with its count.
pub(crate) fn classes_at(site: &Site) -> impl Iterator<Item = (Class, u32)> {
    site.classes().map(|(class, count)| (Class(class), count))
}

impl Knowledge<'_> {
    /// How often the result of a `MethodHandleImpl.profileBoolean` has been false and true.
    pub(crate) fn boolean_counts(&self, counters: ObjectId) -> Option<[u32; 2]> {
        let [no, yes] = self.obj(counters).to_vec::<i32>().try_into().ok()?;
        Some([no as u32, yes as u32])
    }
}
