//! The phrases that HotSpot's messages are made of.

use jvm_classfile::access::{ABSTRACT, PRIVATE, PROTECTED};

use crate::access::ModuleRefusal;
use crate::flags::Flags;
use crate::{Class, Host, Module, names};

/// The message of a `ClassCastException`: `class A cannot be cast to class B (A and B are in ...)`.
pub fn describe_cast(from: &Class, to: &Class) -> String {
    format!("class {from:?} cannot be cast to class {to:?} ({})", places(from, to))
}

pub(crate) fn kind(class: &Class) -> &'static str {
    if class.is_interface() {
        "interface"
    } else if class.0.flags.any(ABSTRACT) && class.file().is_some() {
        "abstract class"
    } else {
        "class"
    }
}

/// The keywords of those flags of `mask` that are set, each with a space after it.
pub(crate) fn modifiers(flags: Flags, mask: u16) -> String {
    let words = [(ABSTRACT, "abstract "), (PROTECTED, "protected "), (PRIVATE, "private ")];
    words.into_iter().filter(|word| flags.any(word.0 & mask)).map(|word| word.1).collect()
}

/// Where two classes are, as messages put it in parentheses: `A and B are in module m of loader 'app'`.
pub fn places(a: &Class, b: &Class) -> String {
    if a.module() == b.module() {
        format!("{a:?} and {b:?} are in {}", module_of_loader(b))
    } else {
        format!("{}; {}", place(a), place(b))
    }
}

pub(crate) fn place(class: &Class) -> String {
    format!("{class:?} is in {}", module_of_loader(class))
}

pub(crate) fn place_with_parent(class: &Class) -> String {
    let loader = class.loader();
    if loader.0.options.builtin {
        return place(class);
    }
    format!("{}, parent loader {}", place(class), loader.parent().map_or("'bootstrap'", |parent| parent.description()))
}

fn module_of_loader(class: &Class) -> String {
    let (module, loader) = (class.module(), class.loader());
    let location = module.location().unwrap_or_default();
    let of_the_jdk =
        location.starts_with("jrt:/java.") || (loader.0.options.trusted && location.starts_with("jrt:/jdk."));
    match (module.name(), module.version()) {
        (None, _) => format!("unnamed module of loader {loader:?}"),
        (Some(name), Some(version)) if !of_the_jdk => format!("module {name}@{version} of loader {loader:?}"),
        (Some(name), _) => format!("module {name} of loader {loader:?}"),
    }
}

pub(crate) fn module_refusal<H: Host>(host: &mut H, from: &Class, to: &Class, reason: ModuleRefusal) -> String {
    let mut describe = |module: &Module| match module.name() {
        Some(name) => format!("module {name}"),
        None => format!("unnamed module @{:#x}", host.module_hash(module)),
    };
    let (ours, theirs) = (describe(from.module()), describe(to.module()));
    let because = match reason {
        ModuleRefusal::NotRead => format!("{ours} does not read {theirs}"),
        ModuleRefusal::NotExported => format!("{theirs} does not export {} to {ours}", names::external(to.package())),
    };
    format!("class {from:?} (in {ours}) cannot access class {to:?} (in {theirs}) because {because}")
}
