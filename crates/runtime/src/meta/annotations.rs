//! The annotations that the VM honours on methods.

use std::sync::atomic::Ordering;

use jvm_loader::Loader;

use super::known::KnownClass;
use super::method::{Method, MethodKind};

/// Whether the VM honours the internal annotations in this loader's classes.
pub(crate) fn is_privileged(loader: &Loader) -> bool {
    loader.is_boot() || loader.options().trusted
}

/// An annotation that the VM honours in the JDK's own classes.
#[derive(Clone, Copy)]
#[repr(u16)]
pub enum Annotation {
    Hidden = 1,
    CallerSensitive = 2,
    ForceInline = 4,
    DontInline = 8,
    LambdaForm = 16,
    ReservedStackAccess = 32,
    IntrinsicCandidate = 64,
    Scoped = 128,
}

pub static METHOD_ACCESSOR: KnownClass = KnownClass::new("jdk/internal/reflect/MethodAccessorImpl");

const IS_CONSTRUCTOR: u16 = 1 << 10;

const FILLS_IN_TRACE: u16 = 1 << 11;

const RELAYS: u16 = 1 << 13;

const ANNOTATIONS_READ: u16 = 1 << 14;

impl Method {
    #[inline]
    pub fn has(&self, annotation: Annotation) -> bool {
        self.read_flags() & annotation as u16 != 0
    }

    /// Whether the method only relays a reflective or method handle call, and so is nobody's caller.
    #[inline]
    pub fn is_plumbing(&self) -> bool {
        self.read_flags() & (RELAYS | Annotation::LambdaForm as u16) != 0
    }

    /// A quicker [`Method::is_constructor`], for a method whose flags are needed anyway.
    #[inline]
    pub(crate) fn constructs(&self) -> bool {
        self.read_flags() & IS_CONSTRUCTOR != 0
    }

    /// Whether its name is `fillInStackTrace`.
    #[inline]
    pub(crate) fn fills_in_trace(&self) -> bool {
        self.read_flags() & FILLS_IN_TRACE != 0
    }

    #[inline]
    fn read_flags(&self) -> u16 {
        let flags = self.flags.load(Ordering::Relaxed);
        if flags & ANNOTATIONS_READ != 0 { flags } else { self.work_out_flags() }
    }

    #[cold]
    fn work_out_flags(&self) -> u16 {
        static METHOD: KnownClass = KnownClass::new("java/lang/reflect/Method");
        let relays = matches!(self.kind, MethodKind::Linker(_))
            || (METHOD.loaded() == Some(self.class) && self.name() == b"invoke")
            || METHOD_ACCESSOR.loaded().is_some_and(|accessor| self.class.is_subtype_of(accessor));
        let named = match self.name() {
            b"<init>" => IS_CONSTRUCTOR,
            b"fillInStackTrace" => FILLS_IN_TRACE,
            _ => 0,
        };
        let flags = self.read_annotations() | named | ANNOTATIONS_READ | if relays { RELAYS } else { 0 };
        self.flags.fetch_or(flags, Ordering::Relaxed);
        flags
    }

    /// Whether stack traces leave the method out.
    #[inline]
    pub fn is_hidden(&self) -> bool {
        self.has(Annotation::Hidden)
    }

    fn read_annotations(&self) -> u16 {
        let mut flags = if self.class.is_hidden() { Annotation::Hidden as u16 } else { 0 };
        if !is_privileged(self.class.definition().loader()) {
            return flags;
        }
        if self.kind == MethodKind::Native && matches!(self.name(), b"linkToNative" | b"enterSpecial" | b"doYield") {
            // HotSpot has stubs for these, which leave no frame in a trace.
            flags |= Annotation::Hidden as u16;
        }
        for name in self.member().annotation_types() {
            flags |= match name {
                b"Ljdk/internal/vm/annotation/Hidden;" | b"Ljava/lang/invoke/LambdaForm$Hidden;" => Annotation::Hidden,
                b"Ljdk/internal/reflect/CallerSensitive;" | b"Lsun/reflect/CallerSensitive;" => {
                    Annotation::CallerSensitive
                }
                b"Ljdk/internal/vm/annotation/ForceInline;" | b"Ljava/lang/invoke/ForceInline;" => {
                    Annotation::ForceInline
                }
                b"Ljdk/internal/vm/annotation/DontInline;" | b"Ljava/lang/invoke/DontInline;" => Annotation::DontInline,
                b"Ljava/lang/invoke/LambdaForm$Compiled;" => Annotation::LambdaForm,
                b"Ljdk/internal/vm/annotation/ReservedStackAccess;" => Annotation::ReservedStackAccess,
                b"Ljdk/internal/vm/annotation/IntrinsicCandidate;" => Annotation::IntrinsicCandidate,
                b"Ljdk/internal/misc/ScopedMemoryAccess$Scoped;" => Annotation::Scoped,
                _ => continue,
            } as u16;
        }
        flags
    }
}
