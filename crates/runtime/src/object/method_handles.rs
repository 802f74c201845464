//! The objects that lead from a method handle to its method.

use super::known_field::{KnownField, Reference};
use super::obj::Obj;
use crate::{KnownClass, MethodRef};

pub(crate) static METHOD_HANDLE: KnownClass = KnownClass::new("java/lang/invoke/MethodHandle");

pub static MEMBER_NAME: KnownClass = KnownClass::new("java/lang/invoke/MemberName");

pub static RESOLVED_METHOD_NAME: KnownClass = KnownClass::new("java/lang/invoke/ResolvedMethodName");

pub(crate) static CALL_SITE: KnownClass = KnownClass::new("java/lang/invoke/CallSite");

pub static LAMBDA_FORM: KnownClass = KnownClass::new("java/lang/invoke/LambdaForm");

pub(crate) static NATIVES: KnownClass = KnownClass::new("java/lang/invoke/MethodHandleNatives");

pub(crate) static CALL_SITE_TARGET: KnownField<Reference> = KnownField::new(&CALL_SITE, "target");

pub static HANDLE_FORM: KnownField<Reference> = KnownField::new(&METHOD_HANDLE, "form");

pub static FORM_ENTRY: KnownField<Reference> = KnownField::new(&LAMBDA_FORM, "vmentry");

/// A `MemberName`'s `ResolvedMethodName`.
pub static MEMBER_METHOD: KnownField<Reference> = KnownField::new(&MEMBER_NAME, "method");

/// The offset of the field that a `MemberName` names.
pub static MEMBER_INDEX: KnownField<i32> = KnownField::new(&MEMBER_NAME, "vmindex");

/// A `ResolvedMethodName`'s method, in compact form.
pub static RESOLVED_TARGET: KnownField<i32> = KnownField::new(&RESOLVED_METHOD_NAME, "vmtarget");

pub(crate) static RESOLVED_HOLDER: KnownField<Reference> = KnownField::new(&RESOLVED_METHOD_NAME, "vmholder");

impl Obj<'_> {
    /// The method of a resolved `MemberName`.
    #[inline]
    pub fn member_method(self) -> Option<MethodRef> {
        self.get_ref(&MEMBER_METHOD)?.resolved_method()
    }

    /// The method of a `ResolvedMethodName`.
    #[inline]
    pub fn resolved_method(self) -> Option<MethodRef> {
        // SAFETY: the object keeps the method's class alive.
        unsafe { MethodRef::from_compact(self.get(&RESOLVED_TARGET) as u32) }
    }

    /// The method that `invokeBasic` on this `MethodHandle` runs.
    #[inline]
    pub fn handle_entry(self) -> Option<MethodRef> {
        self.get_ref(&HANDLE_FORM)?.get_ref(&FORM_ENTRY)?.member_method()
    }
}
