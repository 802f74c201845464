//! Whether a sealed class or interface permits a subtype (JVMS §5.3.5, steps 3 and 4).

use crate::error::link_error;
use crate::{Class, LinkError, names, parse, same_package};

/// The condition that a subtype does not meet.
enum Refusal {
    Module,
    Package,
    Unlisted,
}

pub(crate) fn check(class: &Class, supertype: &Class, release: u16) -> Result<(), LinkError> {
    let Some((file, permitted)) = supertype.file().and_then(|file| Some((file, file.permitted_subclasses()?))) else {
        return Ok(());
    };
    let refusal = if class.module() != supertype.module() {
        Refusal::Module
    } else if !class.is_public() && !same_package(class, supertype) {
        Refusal::Package
    } else if !parse::lists(file, permitted, class.name()) {
        Refusal::Unlisted
    } else {
        return Ok(());
    };
    let message = if release >= 24 { reason(class, supertype, refusal) } else { verdict(class, supertype) };
    Err(link_error!(IncompatibleClassChange, "{message}"))
}

fn verdict(class: &Class, supertype: &Class) -> String {
    let deed = match () {
        () if !supertype.is_interface() => "inherit from sealed class",
        () if class.is_interface() => "extend sealed interface",
        () => "implement sealed interface",
    };
    format!("class {class:?} cannot {deed} {supertype:?}")
}

fn reason(class: &Class, supertype: &Class, refusal: Refusal) -> String {
    let in_module = |class: &Class| {
        let module = class.module().name().unwrap_or("unnamed module");
        format!("{class:?} is in module '{module}' with loader {:?}", class.loader())
    };
    let in_package = |class: &Class| {
        let package = if class.package().is_empty() { "unnamed".to_owned() } else { names::text(class.package()) };
        format!("{class:?} is in package '{package}' with classloader {:?}", class.loader())
    };
    match refusal {
        Refusal::Module => {
            format!(
                "Failed same module check: subclass {}, and sealed class {}",
                in_module(class),
                in_module(supertype)
            )
        }
        Refusal::Package => format!(
            "Failed same package check: non-public subclass {}, and sealed class {}",
            in_package(class),
            in_package(supertype)
        ),
        Refusal::Unlisted => format!(
            "Failed listed permitted subclass check: class {class:?} is not a permitted subclass of {supertype:?}"
        ),
    }
}
