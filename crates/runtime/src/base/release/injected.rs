//! Fields that the VM adds to classes of the library.

use super::release;
use crate::BasicType;

/// Fields that the VM adds to library classes in every release.
///
/// `Class`, `ClassLoader` and `Module` get as many primitive ones of each size as on HotSpot, so that their declared
/// fields lie as a look-alike class has them. The first holds the two sizes that the collector reads.
pub(crate) const INJECTED_FIELDS: &[(&str, &str, BasicType)] = &[
    ("java/lang/Class", "vmsizes", BasicType::Long),
    ("java/lang/Class", "vmunusedlong", BasicType::Long),
    ("java/lang/Class", "vmclass", BasicType::Int),
    ("java/lang/Class", "vmunusedint", BasicType::Int),
    ("java/lang/ClassLoader", "vmmodules", BasicType::Reference),
    ("java/lang/ClassLoader", "vmloader", BasicType::Long),
    ("java/lang/Module", "vmnext", BasicType::Reference),
    ("java/lang/Module", "vmmodule", BasicType::Long),
    ("java/lang/invoke/MemberName", "vmindex", BasicType::Int),
    ("java/lang/invoke/ResolvedMethodName", "vmtarget", BasicType::Int),
];

/// The type of a field that the VM adds to a class of the library.
pub(crate) fn injected_type(name: &str) -> Option<BasicType> {
    let mut fields = INJECTED_FIELDS.iter().chain(release().injected_fields);
    fields.find(|field| field.1 == name).map(|field| field.2)
}
