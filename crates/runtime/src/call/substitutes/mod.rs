//! What the VM calls in place of methods of JDK 17 that another release lacks.

mod jdk21;
mod jdk25;
mod jdk8;

use crate::Value;
use crate::{Result, Thread, release};

/// Takes the arguments of a method of JDK 17, and gives its result. For a constructor that is given no
/// receiver, that is the new object.
pub(crate) type Substitute = fn(&mut Thread, &[Value]) -> Result<Value>;

/// A method of JDK 17 that another release lacks: its class, name and the start of its descriptor, and its substitute.
struct Upcall(&'static str, &'static str, &'static str, Substitute);

pub(crate) fn find_substitute(class: &str, name: &str, descriptor: &str) -> Option<Substitute> {
    let groups: &[&[Upcall]] = match release().feature {
        8 => &[jdk8::UPCALLS],
        21 => &[jdk21::UPCALLS],
        25 => &[jdk21::UPCALLS, jdk25::UPCALLS],
        _ => &[],
    };
    let mut upcalls = groups.iter().copied().flatten();
    upcalls.find(|it| it.1 == name && it.0 == class && descriptor.starts_with(it.2)).map(|it| it.3)
}
