//! Virtual method tables, which make JVMS §5.4.5 and §5.4.6 an array look-up.

use std::sync::Arc;

use bytes::Bytes;
use jvm_classfile::ClassFile;
use jvm_classfile::access::{FINAL, PROTECTED, PUBLIC};

use crate::member::{Members, NO_SLOT};
use crate::{Class, Loader, Method};

/// A vtable entry. It names its class by depth in the hierarchy, so that a class holds no handle to itself.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    hash: u32,
    depth: u16,
    index: u16,
    /// Some method that has held this slot is public or protected, so a class of any package overrides it. Otherwise
    /// all of them are of one run-time package.
    open: bool,
}

impl Slot {
    /// The method in this slot of `class`'s vtable.
    pub(crate) fn method(&self, class: &Class) -> Method {
        Method { class: self.holder(class).clone(), index: self.index }
    }

    /// Whether `class` declares the method in this slot of its vtable.
    pub(crate) fn is_declared_by(&self, class: &Class) -> bool {
        self.depth == class.0.depth
    }

    fn holder<'a>(&self, class: &'a Class) -> &'a Class {
        class.ancestor(self.depth).expect("a vtable holds methods of its class's superclasses")
    }
}

/// In class files older than this, HotSpot lets a method override only through the nearest declaration.
const TRANSITIVE_OVERRIDING: u16 = 51;

/// Builds the vtable of a class that is not an interface, and gives each of its methods its index.
pub(crate) fn build(
    superclass: Option<&Class>,
    loader: &Loader,
    package: &[u8],
    methods: &mut Members,
    file: &ClassFile<Bytes>,
) -> Arc<[Slot]> {
    let (bytes, is_transitive) = (file.bytes(), file.version().0 >= TRANSITIVE_OVERRIDING);
    let depth = superclass.map_or(0, |superclass| superclass.0.depth + 1);
    let mut slots = Vec::new();
    if let Some(superclass) = superclass {
        if !methods.all.iter().any(|method| method.is_virtual(bytes)) {
            return superclass.0.vtable.clone();
        }
        slots.reserve(superclass.0.vtable.len() + methods.all.len());
        slots.extend_from_slice(&superclass.0.vtable);
        for (position, slot) in slots.iter_mut().enumerate() {
            let overriding = methods.find_by(slot.hash, |method| {
                let holder = slot.holder(superclass);
                let inherited = &holder.0.methods.all[usize::from(slot.index)];
                let open = if is_transitive { slot.open } else { inherited.flags.any(PUBLIC | PROTECTED) };
                method.is_virtual(bytes)
                    && method.name(bytes) == inherited.name(holder.bytes())
                    && method.descriptor(bytes) == inherited.descriptor(holder.bytes())
                    && (open || (holder.loader() == loader && holder.package() == package))
            });
            let Some(index) = overriding else { continue };
            let method = &mut methods.all[usize::from(index)];
            let open = method.flags.any(PUBLIC | PROTECTED);
            // A package-private method cannot be called through an open slot: a class of another package could take
            // that slot without overriding it.
            if method.slot == NO_SLOT && (open || !slot.open) {
                method.slot = position as u32;
            } else if method.slot == NO_SLOT {
                method.slot = NEEDS_OWN_SLOT;
            }
            *slot = Slot { hash: slot.hash, depth, index, open: open || slot.open };
        }
    }
    for (index, method) in methods.all.iter_mut().enumerate() {
        let is_new = method.slot == NO_SLOT && !method.flags.any(FINAL) && method.is_virtual(bytes);
        if is_new || method.slot == NEEDS_OWN_SLOT {
            method.slot = slots.len() as u32;
            let open = method.flags.any(PUBLIC | PROTECTED);
            slots.push(Slot { hash: method.hash, depth, index: index as u16, open });
        }
    }
    slots.into()
}

const NEEDS_OWN_SLOT: u32 = NO_SLOT - 1;
