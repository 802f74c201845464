//! Whether a class file may take the place of a loaded class's: the rules of JVM TI's `RedefineClasses`, in HotSpot's order.

use bytes::Bytes;
use jvm_classfile::access::{FINAL, NATIVE, PRIVATE, STATIC};
use jvm_classfile::{ClassFile, Member};

use crate::parse::Unfit;
use crate::{Class, ErrorKind, LinkError, Registry, parse};

/// The access flags that mean something on a field (JVMS §4.5) and a method (§4.6).
const FIELD_FLAGS: u16 = 0x50df;
const METHOD_FLAGS: u16 = 0x1dff;

/// A class file that declares what a loaded class does.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replacement {
    /// The class file, whose format has been checked.
    pub file: ClassFile<Bytes>,
    /// Whether its code is to be verified: if [`Config::verify`](crate::Config::verify) selects the class, and from
    /// JDK 25 on in any case.
    pub needs_verification: bool,
}

/// Why a class file cannot replace that of a loaded class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Incompatibility {
    /// It is malformed.
    Format,
    /// Its version is not supported.
    Version,
    /// It declares another class.
    Name,
    /// The superclass or the direct interfaces differ.
    Hierarchy,
    /// `NestHost`, `NestMembers`, `Record` or `PermittedSubclasses` differs.
    Attributes,
    /// The class's access flags differ.
    ClassModifiers,
    /// The fields differ, if only in their order.
    Fields,
    /// It has a method that the class lacks, and that may not be added.
    MethodAdded,
    /// It lacks one of the class's methods, which may not be deleted.
    MethodDeleted,
    /// A method's access flags differ in more than `native`.
    MethodModifiers,
}

impl Registry {
    /// Checks that `bytes` differ from the class's file only in code, constants and attributes that linking ignores.
    ///
    /// With `methods_may_vary`, they may also add and delete private methods that are static or final.
    ///
    /// # Errors
    /// If `bytes` are malformed, of an unsupported version, or differ in anything else.
    pub fn check_replacement(
        &self,
        class: &Class,
        bytes: Bytes,
        methods_may_vary: bool,
    ) -> Result<Replacement, Incompatibility> {
        use Incompatibility::*;
        let old = class.file().ok_or(Name)?;
        let malformed =
            |error: LinkError| if error.kind == ErrorKind::UnsupportedClassVersion { Version } else { Format };
        let require = |holds: bool, otherwise| if holds { Ok(()) } else { Err(otherwise) };

        let new = self.parse(bytes, Some(class.name()), true).map_err(|unfit| match unfit {
            Unfit::Format(fault) if fault.class_name().is_some_and(|name| name != class.name()) => Name,
            unfit => malformed(unfit.into()),
        })?;
        require(new.name() == class.name(), Name)?;
        require(old.super_name() == new.super_name() && old.interfaces().eq(new.interfaces()), Hierarchy)?;
        require(relations(old) == relations(&new) && components(old) == components(&new), Attributes)?;
        require(class.access() == parse::class_flags(&new).0, ClassModifiers)?;
        require(old.fields().map(declaration).eq(new.fields().map(declaration)), Fields)?;

        let may_vary = |access: u16| methods_may_vary && access & PRIVATE != 0 && access & (STATIC | FINAL) != 0;
        let mut is_kept = vec![false; old.method_count()];
        for member in new.methods() {
            let Some(method) = class.find_method(member.name(), member.descriptor()) else {
                require(may_vary(member.access()) && !member.name().starts_with(b"<"), MethodAdded)?;
                continue;
            };
            let changed = (method.access() ^ member.access()) & METHOD_FLAGS & !NATIVE;
            require(changed == 0 || member.name() == b"<clinit>", MethodModifiers)?;
            is_kept[method.index()] = true;
        }
        require(class.methods().all(|method| is_kept[method.index()] || may_vary(method.access())), MethodDeleted)?;
        Ok(Replacement { file: new, needs_verification: class.0.needs_verification || self.distrusts_agents() })
    }
}

fn declaration(field: Member<'_>) -> (&[u8], &[u8], u16) {
    (field.name(), field.descriptor(), field.access() & FIELD_FLAGS)
}

/// The names of the nest host, the nest members and the permitted subclasses, each sorted.
fn relations(file: &ClassFile<Bytes>) -> [Vec<&[u8]>; 3] {
    let permitted = file.permitted_subclasses().unwrap_or_default();
    [Vec::from_iter(file.nest_host()), file.nest_members().collect(), permitted.collect()].map(|indices| {
        let mut names: Vec<_> = indices.into_iter().filter_map(|index| file.pool().class_name(index).ok()).collect();
        names.sort_unstable();
        names
    })
}

fn components(file: &ClassFile<Bytes>) -> Option<Vec<[&[u8]; 2]>> {
    Some(file.record_components()?.map(|component| [component.name, component.descriptor]).collect())
}
