//! What the verifier may ask about other classes.

use std::iter::successors;

use jvm_classfile::{ClassFile, access};

/// The classes that the class under verification can see.
///
/// [`Self::load`] is called at most once for a name, for the names that HotSpot would load, and never for an array or
/// the class itself.
pub trait Hierarchy {
    /// A loaded class. Handles are equal when they mean the same class.
    type Class: Clone + PartialEq;
    /// What holds the bytes of a class file.
    type Bytes: AsRef<[u8]>;
    /// Why a class could not be loaded.
    type Error;

    /// The class under verification.
    fn current(&self) -> Self::Class;

    /// Loads a class by its internal name through the current class's loader. It need not be linked.
    ///
    /// # Errors
    /// If the class does not load. Verification ends with that error.
    fn load(&mut self, name: &[u8]) -> Result<Self::Class, Self::Error>;

    /// The file that defines `class`.
    fn file<'a>(&'a self, class: &'a Self::Class) -> &'a ClassFile<Self::Bytes>;

    /// The direct superclass. The chain must end.
    fn superclass(&self, class: &Self::Class) -> Option<Self::Class>;

    /// Whether `class` has the same defining loader as the current class.
    fn same_loader(&self, class: &Self::Class) -> bool;

    /// The name that the current class was given, if it is hidden. Then only its `this_class` constant stands for it,
    /// and the name in its file is that of some other class.
    fn hidden_name(&self) -> Option<&[u8]> {
        None
    }

    /// The feature release of the JDK whose rules apply.
    fn release(&self) -> u16 {
        17
    }
}

/// A class that an [`Oracle`] has loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ClassId(u32);

impl ClassId {
    pub(crate) const CURRENT: Self = Self(0);
}

/// A [`Hierarchy`] without its type parameters, so that the verifier is compiled once.
pub(crate) trait Oracle {
    /// None means that loading failed, and that verification must end.
    fn load(&mut self, name: &[u8]) -> Option<ClassId>;
    fn is_interface(&self, class: ClassId) -> bool;
    fn is_subclass(&self, class: ClassId, ancestor: ClassId) -> bool;
    /// The nearest common superclass, with its name.
    fn common_superclass(&mut self, a: ClassId, b: ClassId) -> Option<(ClassId, Vec<u8>)>;
    /// Whether a proper superclass of the current class has this name.
    fn is_superclass_name(&self, name: &[u8]) -> bool;
    /// Whether `class` is above the current one and has the member, protected and declared in another run-time package.
    fn is_protected(&self, class: ClassId, name: &[u8], descriptor: &[u8]) -> bool;
    fn declares_field(&self, name: &[u8], descriptor: &[u8]) -> bool;
    fn is_direct_interface(&self, name: &[u8]) -> bool;
}

pub(crate) struct Adapter<'h, H: Hierarchy> {
    hierarchy: &'h mut H,
    classes: Vec<H::Class>,
    error: Option<H::Error>,
}

impl<'h, H: Hierarchy> Adapter<'h, H> {
    pub(crate) fn new(hierarchy: &'h mut H) -> Self {
        Self { classes: vec![hierarchy.current()], hierarchy, error: None }
    }

    pub(crate) fn into_error(self) -> H::Error {
        self.error.expect("a load failure is reported only after `load` has stored its error")
    }

    fn add(&mut self, class: H::Class) -> ClassId {
        self.classes.push(class);
        ClassId(self.classes.len() as u32 - 1)
    }

    fn file(&self, class: ClassId) -> &ClassFile<H::Bytes> {
        self.hierarchy.file(&self.classes[class.0 as usize])
    }

    /// `class` and its superclasses.
    fn chain(&self, class: ClassId) -> impl Iterator<Item = H::Class> {
        successors(Some(self.classes[class.0 as usize].clone()), |class| self.hierarchy.superclass(class))
    }
}

impl<H: Hierarchy> Oracle for Adapter<'_, H> {
    fn load(&mut self, name: &[u8]) -> Option<ClassId> {
        let class = self.hierarchy.load(name).map_err(|error| self.error = Some(error)).ok()?;
        Some(self.add(class))
    }

    fn is_interface(&self, class: ClassId) -> bool {
        self.file(class).access() & access::INTERFACE != 0
    }

    fn is_subclass(&self, class: ClassId, ancestor: ClassId) -> bool {
        self.chain(class).any(|class| class == self.classes[ancestor.0 as usize])
    }

    fn common_superclass(&mut self, a: ClassId, b: ClassId) -> Option<(ClassId, Vec<u8>)> {
        let (a, b): (Vec<_>, Vec<_>) = (self.chain(a).collect(), self.chain(b).collect());
        let (class, _) = a.into_iter().rev().zip(b.into_iter().rev()).take_while(|(a, b)| a == b).last()?;
        let name = self.hierarchy.file(&class).name().to_vec();
        Some((self.add(class), name))
    }

    fn is_superclass_name(&self, name: &[u8]) -> bool {
        self.chain(ClassId::CURRENT).skip(1).any(|class| self.hierarchy.file(&class).name() == name)
    }

    fn is_protected(&self, class: ClassId, name: &[u8], descriptor: &[u8]) -> bool {
        let verdict = |holder: H::Class| {
            let file = self.hierarchy.file(&holder);
            let matches = |member: &jvm_classfile::Member| member.name() == name && member.descriptor() == descriptor;
            let member =
                if descriptor.starts_with(b"(") { file.methods().find(matches) } else { file.fields().find(matches) }?;
            let same_package = || {
                package(file.name()) == package(self.file(ClassId::CURRENT).name())
                    && self.hierarchy.same_loader(&holder)
            };
            Some(member.access() & access::PROTECTED != 0 && !same_package())
        };
        self.is_subclass(ClassId::CURRENT, class) && self.chain(class).find_map(verdict) == Some(true)
    }

    fn declares_field(&self, name: &[u8], descriptor: &[u8]) -> bool {
        self.file(ClassId::CURRENT).fields().any(|field| field.name() == name && field.descriptor() == descriptor)
    }

    fn is_direct_interface(&self, name: &[u8]) -> bool {
        self.file(ClassId::CURRENT).interfaces().any(|interface| interface == name)
    }
}

fn package(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}
