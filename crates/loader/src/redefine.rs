//! Whether a class file may take the place of a loaded class's: the rules of JVM TI's `RedefineClasses`, in HotSpot's order.

use bytes::Bytes;
use jvm_classfile::access::{ABSTRACT, FINAL, NATIVE, PRIVATE, STATIC};
use jvm_classfile::{ClassFile, Member};

use crate::flags::Flags;
use crate::parse::Unfit;
use crate::{Class, ErrorKind, Host, LinkError, Method, Registry, parse};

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

/// What a replacement may add and delete.
#[derive(Clone, Copy, PartialEq)]
enum Latitude {
    None,
    PrivateMethods,
    Enhanced,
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
        self.compare(class, bytes, if methods_may_vary { Latitude::PrivateMethods } else { Latitude::None })
    }

    /// Like [`Registry::check_replacement`], but `bytes` may add and delete static fields, and any method that has a body. The
    /// exceptions are `finalize`, the instance methods of an interface that are not private, and what would override a final method.
    ///
    /// # Errors
    /// If `bytes` are malformed, of an unsupported version, or differ in anything else.
    pub fn check_enhanced_replacement(&self, class: &Class, bytes: Bytes) -> Result<Replacement, Incompatibility> {
        self.compare(class, bytes, Latitude::Enhanced)
    }

    /// Whether `from` may use a member with these access flags that redefinition has added to `holder`, through a reference to
    /// `referenced`. It imposes the loader constraints of `descriptor`.
    ///
    /// # Errors
    /// What finding a nest host throws.
    pub fn admits_added_member<H: Host>(
        &self,
        host: &mut H,
        from: &Class,
        [referenced, holder]: [&Class; 2],
        access: u16,
        name: &[u8],
        descriptor: &[u8],
    ) -> Result<bool, H::Error> {
        Ok(self.can_access_member(host, from, referenced, holder, Flags(access))?
            && self.constrain(from, holder, name, descriptor).is_ok())
    }

    /// Whether the method may be added, as far as the one that it would override is concerned.
    fn may_override(&self, class: &Class, member: Member<'_>) -> bool {
        let inherited = class
            .lookup_method(member.name(), member.descriptor())
            .filter(|it| it.access() & PRIVATE == 0 && it.class() != class);
        member.name().starts_with(b"<")
            || inherited.is_none_or(|inherited| {
                inherited.access() & FINAL == 0
                    && self.constrain(class, inherited.class(), member.name(), member.descriptor()).is_ok()
            })
    }

    fn compare(&self, class: &Class, bytes: Bytes, latitude: Latitude) -> Result<Replacement, Incompatibility> {
        let is_enhanced = latitude == Latitude::Enhanced;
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
        let is_fixed = |field: &Member<'_>| !is_enhanced || field.access() & STATIC == 0;
        require(
            old.fields().filter(is_fixed).map(declaration).eq(new.fields().filter(is_fixed).map(declaration)),
            Fields,
        )?;
        let keeps_flags = |field: Member<'_>| {
            class
                .find_field(field.name(), field.descriptor())
                .is_none_or(|it| (it.access() ^ field.access()) & FIELD_FLAGS == 0)
        };
        require(!is_enhanced || new.fields().all(keeps_flags), Fields)?;

        let may_vary = |access: u16, name: &[u8]| match latitude {
            Latitude::None => false,
            Latitude::PrivateMethods => {
                access & PRIVATE != 0 && access & (STATIC | FINAL) != 0 && !name.starts_with(b"<")
            }
            Latitude::Enhanced => {
                let is_dispatched = access & (PRIVATE | STATIC) == 0;
                access & ABSTRACT == 0 && !(is_dispatched && (class.is_interface() || name == b"finalize"))
            }
        };
        let mut is_kept = vec![false; old.method_count()];
        for member in new.methods() {
            // A lambda's method may come to need `this`, and is then another one.
            let is_same = |method: &Method| {
                !is_enhanced
                    || method.access() & member.access() & PRIVATE == 0
                    || (method.access() ^ member.access()) & STATIC == 0
            };
            let Some(method) = class.find_method(member.name(), member.descriptor()).filter(is_same) else {
                require(
                    may_vary(member.access(), member.name()) && (!is_enhanced || self.may_override(class, member)),
                    MethodAdded,
                )?;
                continue;
            };
            let changed = (method.access() ^ member.access()) & METHOD_FLAGS & !NATIVE;
            require(changed == 0 || member.name() == b"<clinit>", MethodModifiers)?;
            is_kept[method.index()] = true;
        }
        let is_dispensable = |method: &Method| may_vary(method.access(), if is_enhanced { method.name() } else { b"" });
        require(class.methods().all(|method| is_kept[method.index()] || is_dispensable(&method)), MethodDeleted)?;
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
