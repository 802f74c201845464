//! What compiled code assumes about the class hierarchy and about call sites, and finding the code that a change breaks.

use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use jvm_heap::Slot;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashSet;

use super::installed::Code;
use crate::meta::{PerClass, Running};
use crate::object::CALL_SITE_TARGET;
use crate::{Class, ClassRef, Global, MethodKind, MethodRef, Obj, meta};

/// The most subtypes that a query looks at before it gives up.
const SEARCH_LIMIT: usize = 256;

pub enum Assumption {
    /// The class has no subclass.
    Leaf(ClassRef),
    /// Every instantiable subtype of `root` selects `target` for `resolved`.
    UniqueMethod { root: ClassRef, resolved: MethodRef, target: MethodRef },
    /// `implementor` is the only instantiable subtype of `root`.
    UniqueClass { root: ClassRef, implementor: ClassRef },
    /// A `CallSite` has this target. Both slots are weak.
    CallSiteTarget { site: Global, target: Global },
}

/// A class's place in the hierarchy.
#[derive(Default)]
struct Family {
    /// Direct subclasses, subinterfaces and implementors.
    children: Vec<ClassRef>,
    dependents: Vec<Arc<Code>>,
}

/// Held while a class joins the hierarchy, a call site changes, or code is installed.
#[derive(Default)]
pub(crate) struct Hierarchy {
    call_site_dependents: Vec<Arc<Code>>,
}

pub(crate) static HIERARCHY: LazyLock<Mutex<Hierarchy>> = LazyLock::new(Mutex::default);

fn family(class: &Class) -> MutexGuard<'_, Family> {
    static FAMILIES: PerClass<Mutex<Family>> = PerClass::new();
    FAMILIES.of(class).lock()
}

/// Whether [`Assumption::Leaf`] holds now.
pub(crate) fn is_leaf(root: ClassRef) -> bool {
    !root.is_array() && !root.is_interface() && family(&root).children.is_empty()
}

/// The target for which [`Assumption::UniqueMethod`] holds now, with this class as root.
pub fn unique_method(root: ClassRef, resolved: MethodRef) -> Option<MethodRef> {
    if !root.is_interface()
        && !resolved.class().is_interface()
        && let Some(own) = root.select(resolved)
        && own.kind() != MethodKind::Abstract
        && !own.is_overridden()
        && !own.is_added()
    {
        return Some(own);
    }
    unanimous(root, |class| class.select(resolved).filter(|method| method.kind() != MethodKind::Abstract))
}

/// The implementor for which [`Assumption::UniqueClass`] holds now, with this class as root.
pub fn unique_class(root: ClassRef) -> Option<ClassRef> {
    unanimous(root, Some)
}

/// The answer that all instantiable subtypes give, if there is one.
fn unanimous<T: PartialEq>(root: ClassRef, ask: impl Fn(ClassRef) -> Option<T>) -> Option<T> {
    // Arrays are in no family, and are subtypes of the types that `Object[]` is a subtype of.
    if root.is_array() || meta::primitive_array_class(crate::BasicType::Int).is_subtype_of(root) {
        return None;
    }
    let (mut answer, mut pending, mut visited) = (None, vec![root], 0);
    while let Some(class) = pending.pop() {
        if class.is_instantiable() {
            let own = ask(class)?;
            if answer.as_ref().is_some_and(|answer| *answer != own) {
                return None;
            }
            answer = Some(own);
        }
        let family = family(&class);
        visited += family.children.len();
        if visited > SEARCH_LIMIT {
            return None;
        }
        pending.extend(&family.children);
    }
    answer
}

fn parents(class: ClassRef) -> impl Iterator<Item = ClassRef> {
    let interfaces = (0..).map_while(move |index| class.definition().interfaces().get(index).map(ClassRef::of));
    class.superclass().into_iter().chain(interfaces)
}

impl Assumption {
    pub(crate) fn holds(&self, thread: &impl Running) -> bool {
        match self {
            Assumption::Leaf(class) => is_leaf(*class),
            Assumption::UniqueMethod { root, resolved, target } => unique_method(*root, *resolved) == Some(*target),
            Assumption::UniqueClass { root, implementor } => unique_class(*root) == Some(*implementor),
            Assumption::CallSiteTarget { site, target } => {
                site.get(thread).is_some_and(|site| site.get_ref(&CALL_SITE_TARGET) == target.get(thread))
            }
        }
    }

    fn root(&self) -> Option<ClassRef> {
        match *self {
            Assumption::Leaf(root) | Assumption::UniqueMethod { root, .. } | Assumption::UniqueClass { root, .. } => {
                Some(root)
            }
            Assumption::CallSiteTarget { .. } => None,
        }
    }

    fn is_broken_by(&self, new: ClassRef) -> bool {
        self.root().is_some_and(|root| new.is_subtype_of(root))
            && match *self {
                Assumption::UniqueMethod { resolved, target, .. } => {
                    new.is_instantiable() && new.select(resolved) != Some(target)
                }
                Assumption::UniqueClass { .. } => new.is_instantiable(),
                _ => true,
            }
    }

    pub(crate) fn classes(&self) -> impl Iterator<Item = ClassRef> {
        let other = match *self {
            Assumption::UniqueMethod { target, .. } => Some(target.class()),
            Assumption::UniqueClass { implementor, .. } => Some(implementor),
            _ => None,
        };
        self.root().into_iter().chain(other)
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> {
        let slots = match self {
            Assumption::CallSiteTarget { site, target } => Some([site.slot(), target.slot()]),
            _ => None,
        };
        slots.into_iter().flatten()
    }
}

impl Hierarchy {
    /// Records the assumptions of code that is being installed.
    pub(crate) fn register(&mut self, code: &Arc<Code>) {
        self.for_each_list(code, |list| {
            if !list.last().is_some_and(|last| Arc::ptr_eq(last, code)) {
                list.push(code.clone());
            }
        });
    }

    pub(crate) fn unregister(&mut self, code: &Arc<Code>) {
        self.for_each_list(code, |list| list.retain(|other| !Arc::ptr_eq(other, code)));
    }

    fn for_each_list(&mut self, code: &Code, mut edit: impl FnMut(&mut Vec<Arc<Code>>)) {
        for assumption in &code.compilation.assumptions {
            match assumption.root() {
                Some(root) => edit(&mut family(&root).dependents),
                None => edit(&mut self.call_site_dependents),
            }
        }
    }
}

/// Adds a class that has no instances yet, and returns the code that assumed its absence.
pub(crate) fn join_hierarchy(class: ClassRef) -> Vec<Arc<Code>> {
    let mut broken = Vec::new();
    let hierarchy = HIERARCHY.lock();
    if let Some(parent) = class.superclass().filter(|_| !class.is_interface()) {
        for index in 0..parent.vtable_len {
            // SAFETY: both vtables have at least the parent's length.
            let (inherited, own) = unsafe { (parent.vtable_entry(index), class.vtable_entry(index)) };
            if inherited != own {
                inherited.set_overridden();
            }
        }
    }
    parents(class).for_each(|parent| family(&parent).children.push(class));
    let interfaces = class.definition().all_interfaces().iter().map(ClassRef::of);
    for supertype in class.ancestry().skip(1).chain(interfaces) {
        // Broken code stays listed until it is freed: another new class may break it too, and must also wait.
        let is_broken = |code: &&Arc<Code>| {
            !code.is_invalid() && code.compilation.assumptions.iter().any(|a| a.is_broken_by(class))
        };
        broken.extend(family(&supertype).dependents.iter().filter(is_broken).cloned());
    }
    drop(hierarchy);
    broken
}

/// Sets a `CallSite`'s target, and returns the code that folded the old one.
pub(crate) fn retarget(thread: &impl Running, site: Obj<'_>, target: Option<Obj<'_>>) -> Vec<Arc<Code>> {
    let hierarchy = HIERARCHY.lock();
    site.set_ref(&CALL_SITE_TARGET, target);
    std::sync::atomic::fence(Ordering::SeqCst);
    let is_broken = |code: &&Arc<Code>| {
        let mut sites = code.compilation.assumptions.iter().filter(|assumption| assumption.root().is_none());
        !code.is_invalid() && sites.any(|assumption| !assumption.holds(thread))
    };
    hierarchy.call_site_dependents.iter().filter(is_broken).cloned().collect()
}

/// Takes classes that are being unloaded out of their parents' families.
pub(crate) fn leave_hierarchy(dead: &[ClassRef]) {
    let living: FxHashSet<ClassRef> = dead.iter().copied().flat_map(parents).filter(|p| !p.is_dead()).collect();
    for parent in living {
        family(&parent).children.retain(|child| !child.is_dead());
    }
}
