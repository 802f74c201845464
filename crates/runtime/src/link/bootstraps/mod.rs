//! Links the `invokedynamic` sites that `javac` writes for lambdas, string concatenation and records, without running
//! their bootstrap methods. Those build trees of method handles, which costs a first use hundreds of classes.
//!
//! Each linker resolves the same classes in the same order as the library would, and handles only what the bootstrap
//! method is sure to accept. For all else it answers `None`, and the library links the site or words the error.

mod assembler;
mod concat;
mod conversion;
mod lambda;
mod record;

pub(super) use assembler::VERSION;
use std::sync::OnceLock;

use jvm_classfile::{Constant, MemberKind, MemberRef, descriptor, reference_kind};

use crate::link::method_handles::field_type;
use crate::link::resolve::resolve_class;
use crate::{Cause, ClassRef, Local, MethodRef, Pc, Result, Thread, release, vm};

/// These properties change how the library links, or ask it to show its work.
const LIBRARY_OPTIONS: [&str; 3] = ["jdk.internal.lambda.", "jdk.invoke.", "java.lang.invoke."];

/// The prefix of the descriptors of `LambdaMetafactory`'s and `StringConcatFactory`'s bootstrap methods.
macro_rules! bootstrap_descriptor {
    ($($rest:literal)*) => {
        concat!("(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;", $($rest),*)
    };
}

type Link = fn(&mut Thread, &Request) -> Result<Option<Target>>;

/// Class, name and descriptor of each bootstrap method, and what stands in for it.
const LINKERS: [(&str, &str, &str, Link); 4] = [
    (
        "java/lang/invoke/LambdaMetafactory",
        "metafactory",
        bootstrap_descriptor!("Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodType;"
            "Ljava/lang/invoke/MethodHandle;Ljava/lang/invoke/MethodType;)Ljava/lang/invoke/CallSite;"),
        lambda::link,
    ),
    (
        "java/lang/invoke/LambdaMetafactory",
        "altMetafactory",
        bootstrap_descriptor!("Ljava/lang/invoke/MethodType;[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;"),
        lambda::link_with_flags,
    ),
    (
        "java/lang/invoke/StringConcatFactory",
        "makeConcatWithConstants",
        bootstrap_descriptor!("Ljava/lang/invoke/MethodType;Ljava/lang/String;[Ljava/lang/Object;)"
            "Ljava/lang/invoke/CallSite;"),
        concat::link,
    ),
    (
        "java/lang/runtime/ObjectMethods",
        "bootstrap",
        bootstrap_descriptor!("Ljava/lang/invoke/TypeDescriptor;Ljava/lang/Class;Ljava/lang/String;"
            "[Ljava/lang/invoke/MethodHandle;)Ljava/lang/Object;"),
        record::link,
    ),
];

/// What a call site calls: a static method, and perhaps a last argument for it.
pub(crate) struct Target {
    pub(crate) adapter: MethodRef,
    pub(crate) appendix: Option<Local>,
}

/// One call site.
struct Request<'a> {
    from: ClassRef,
    /// Tells the site from all others of the program.
    label: String,
    name: &'a str,
    signature: Signature<'a>,
    /// The indices of the static arguments.
    arguments: Vec<u16>,
}

/// A method descriptor whose classes have been resolved.
struct Signature<'a> {
    descriptor: &'a str,
    parameters: Vec<ClassRef>,
    result: ClassRef,
}

/// The feature release of the class library.
fn feature() -> u16 {
    release().feature
}

fn is_enabled() -> bool {
    static ENABLED: OnceLock<bool> = OnceLock::new();
    *ENABLED.get_or_init(|| {
        let is_option = |(key, _): &(String, String)| LIBRARY_OPTIONS.iter().any(|prefix| key.starts_with(prefix));
        // The adapters would not pass verification, as their constants name nothing.
        let verifies_adapters = vm().registry.verifies(vm().registry.boot_loader());
        feature() >= 11 && !verifies_adapters && !vm().options.properties.iter().any(is_option)
    })
}

/// Modified UTF-8 as text, in the usual case that it is also UTF-8.
fn text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok()
}

/// What the `invokedynamic` at `pc`, whose constant is `index`, is to call, unless the library must link it.
pub(crate) fn link_without_library(
    thread: &mut Thread,
    caller: MethodRef,
    pc: Pc,
    index: u16,
) -> Result<Option<Target>> {
    let from = *caller.origin();
    let site = from.pool().dynamic(index).ok().filter(|_| is_enabled() && !from.is_hidden());
    let found = site.and_then(|site| {
        let bootstrap = from.file()?.bootstrap_method(site.bootstrap)?;
        let (kind, method) = handle_constant(&from, bootstrap.method_handle)?;
        let named = (text(method.class_name)?, text(method.name)?, text(method.descriptor)?);
        let &(.., link) = LINKERS.iter().find(|&&(class, name, descriptor, _)| named == (class, name, descriptor))?;
        let is_static = kind == reference_kind::INVOKE_STATIC && method.kind == MemberKind::Method;
        is_static.then_some((link, method, text(site.name)?, site.descriptor, bootstrap.arguments.collect()))
    });
    let Some((link, bootstrap, name, descriptor, arguments)) = found else { return Ok(None) };
    if !resolve_class(thread, from, bootstrap.class_index, Cause::MethodHandle)?.is_boot() {
        return Ok(None);
    }
    // Only a loader of the program's own can tell whether it is asked for these classes.
    if !from.is_permanent() {
        resolve_signature(thread, from, bootstrap.descriptor)?;
    }
    let Some(signature) = resolve_signature(thread, from, descriptor)? else { return Ok(None) };
    let label = format!("{from:?}.{}@{pc}", caller.index());
    link(thread, &Request { from, label, name, signature, arguments })
}

/// Resolves the classes of a method type, as JVMS §5.4.3.5 does.
fn resolve_signature<'a>(thread: &mut Thread, from: ClassRef, descriptor: &'a [u8]) -> Result<Option<Signature<'a>>> {
    let Some(whole) = text(descriptor).filter(|_| descriptor::is_method_descriptor(descriptor)) else {
        return Ok(None);
    };
    let mut resolve = |type_| field_type(thread, from, type_).map(|mirror| thread.class_in(mirror));
    let parameters = descriptor::parameters(descriptor).map(&mut resolve).collect::<Result<_>>()?;
    Ok(Some(Signature { descriptor: whole, parameters, result: resolve(descriptor::return_type(descriptor))? }))
}

/// The reference kind and the member of a method handle constant.
fn handle_constant(class: &ClassRef, index: u16) -> Option<(u8, MemberRef<'_>)> {
    let (kind, reference) = class.pool().method_handle(index).ok()?;
    Some((kind, class.pool().member_ref(reference).ok()?))
}

impl Request<'_> {
    fn argument(&self, position: usize) -> Option<Constant<'_>> {
        self.from.pool().get(*self.arguments.get(position)?).ok()
    }

    fn string_argument(&self, position: usize) -> Option<&[u8]> {
        self.from.pool().string(*self.arguments.get(position)?).ok()
    }
}

/// `let Some(x) = ... else { return Ok(None) }`: leaves the site to the library.
macro_rules! or_library {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

use or_library;
