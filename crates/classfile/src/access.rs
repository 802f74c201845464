//! Access and property flags (JVMS §4.1, §4.5, §4.6, §4.7.6, §4.7.24, §4.7.25).

/// Visible everywhere.
pub const PUBLIC: u16 = 0x0001;
/// Visible in its nest.
pub const PRIVATE: u16 = 0x0002;
/// Visible in its package and in subclasses.
pub const PROTECTED: u16 = 0x0004;
/// Belongs to the class, not to an instance.
pub const STATIC: u16 = 0x0008;
/// Cannot be extended, overridden or assigned.
pub const FINAL: u16 = 0x0010;
/// A class whose `invokespecial` selects from the direct superclass.
pub const SUPER: u16 = 0x0020;
/// A method that holds a monitor while it runs.
pub const SYNCHRONIZED: u16 = 0x0020;
/// A module whose packages are all open.
pub const OPEN: u16 = 0x0020;
/// A dependence that the module's readers inherit.
pub const TRANSITIVE: u16 = 0x0020;
/// A field that is never cached.
pub const VOLATILE: u16 = 0x0040;
/// A bridge method.
pub const BRIDGE: u16 = 0x0040;
/// A dependence that is optional at run time.
pub const STATIC_PHASE: u16 = 0x0040;
/// A field that is not serialised.
pub const TRANSIENT: u16 = 0x0080;
/// A method of variable arity.
pub const VARARGS: u16 = 0x0080;
/// A method written in another language.
pub const NATIVE: u16 = 0x0100;
/// An interface.
pub const INTERFACE: u16 = 0x0200;
/// Has no instances, or no code.
pub const ABSTRACT: u16 = 0x0400;
/// A `strictfp` method.
pub const STRICT: u16 = 0x0800;
/// Absent from the source code.
pub const SYNTHETIC: u16 = 0x1000;
/// An annotation interface.
pub const ANNOTATION: u16 = 0x2000;
/// An enum class or one of its constants.
pub const ENUM: u16 = 0x4000;
/// A module descriptor.
pub const MODULE: u16 = 0x8000;
/// Declared implicitly.
pub const MANDATED: u16 = 0x8000;
