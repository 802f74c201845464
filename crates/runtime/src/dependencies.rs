//! What compiled code assumes about the class hierarchy and about call sites, and finding the code that a change breaks.

use std::sync::Arc;

use jvm_heap::Slot;
use rustc_hash::FxHashSet;

use crate::code::Code;
use crate::invoke::CALL_SITE_TARGET;
use crate::{ClassRef, Global, Local, MethodKind, MethodRef, Thread, vm};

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
pub(crate) struct Family {
    /// Direct subclasses, subinterfaces and implementors.
    children: Vec<ClassRef>,
    dependents: Vec<Arc<Code>>,
}

/// Held while a class joins the hierarchy, a call site changes, or code is installed.
#[derive(Default)]
pub(crate) struct Hierarchy {
    call_site_dependents: Vec<Arc<Code>>,
}

impl ClassRef {
    /// Whether [`Assumption::Leaf`] holds now.
    pub(crate) fn is_leaf(self) -> bool {
        !self.is_array() && !self.is_interface() && self.family.lock().children.is_empty()
    }

    /// The target for which [`Assumption::UniqueMethod`] holds now, with this class as root.
    pub fn unique_method(self, resolved: MethodRef) -> Option<MethodRef> {
        if !self.is_interface()
            && !resolved.class().is_interface()
            && let Some(own) = self.select(resolved)
            && own.kind() != MethodKind::Abstract
            && !own.is_overridden()
        {
            return Some(own);
        }
        self.unanimous(|class| class.select(resolved).filter(|method| method.kind() != MethodKind::Abstract))
    }

    /// The implementor for which [`Assumption::UniqueClass`] holds now, with this class as root.
    pub fn unique_class(self) -> Option<ClassRef> {
        self.unanimous(Some)
    }

    /// The answer that all instantiable subtypes give, if there is one.
    fn unanimous<T: PartialEq>(self, ask: impl Fn(ClassRef) -> Option<T>) -> Option<T> {
        // Arrays are in no family, and are subtypes of the types that `Object[]` is a subtype of.
        if self.is_array() || vm().primitive_array_class(crate::BasicType::Int).is_subtype_of(self) {
            return None;
        }
        let (mut answer, mut pending, mut visited) = (None, vec![self], 0);
        while let Some(class) = pending.pop() {
            if class.is_instantiable() {
                let own = ask(class)?;
                if answer.as_ref().is_some_and(|answer| *answer != own) {
                    return None;
                }
                answer = Some(own);
            }
            let family = class.family.lock();
            visited += family.children.len();
            if visited > SEARCH_LIMIT {
                return None;
            }
            pending.extend(&family.children);
        }
        answer
    }

    fn parents(&self) -> impl Iterator<Item = ClassRef> {
        self.superclass().into_iter().chain(self.interfaces())
    }
}

impl Assumption {
    pub(crate) fn holds(&self, thread: &Thread) -> bool {
        match self {
            Assumption::Leaf(class) => class.is_leaf(),
            Assumption::UniqueMethod { root, resolved, target } => root.unique_method(*resolved) == Some(*target),
            Assumption::UniqueClass { root, implementor } => root.unique_class() == Some(*implementor),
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
                Some(root) => edit(&mut root.family.lock().dependents),
                None => edit(&mut self.call_site_dependents),
            }
        }
    }
}

impl Thread {
    /// Adds a class that has no instances yet, and invalidates the code that assumed its absence.
    pub(crate) fn join_hierarchy(&mut self, class: ClassRef) {
        let mut broken = Vec::new();
        let hierarchy = vm().hierarchy.lock();
        if let Some(parent) = class.superclass().filter(|_| !class.is_interface()) {
            for index in 0..parent.vtable_len {
                // SAFETY: both vtables have at least the parent's length.
                let (inherited, own) = unsafe { (parent.vtable_entry(index), class.vtable_entry(index)) };
                if inherited != own {
                    inherited.set_overridden();
                }
            }
        }
        class.parents().for_each(|parent| parent.family.lock().children.push(class));
        let interfaces = class.definition().all_interfaces().iter().map(ClassRef::of);
        for supertype in class.ancestry().skip(1).chain(interfaces) {
            // Broken code stays listed until it is freed: another new class may break it too, and must also wait.
            let is_broken = |code: &&Arc<Code>| {
                !code.is_invalid() && code.compilation.assumptions.iter().any(|a| a.is_broken_by(class))
            };
            broken.extend(supertype.family.lock().dependents.iter().filter(is_broken).cloned());
        }
        drop(hierarchy);
        self.invalidate(&broken);
    }

    /// Sets a `CallSite`'s target, and invalidates the code that folded the old one.
    pub fn set_call_site_target(&mut self, site: Local, target: Option<Local>) {
        let hierarchy = vm().hierarchy.lock();
        self.obj(site).set_ref(&CALL_SITE_TARGET, target.map(|target| self.obj(target)));
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        let is_broken = |code: &&Arc<Code>| {
            let mut sites = code.compilation.assumptions.iter().filter(|assumption| assumption.root().is_none());
            !code.is_invalid() && sites.any(|assumption| !assumption.holds(self))
        };
        let broken: Vec<_> = hierarchy.call_site_dependents.iter().filter(is_broken).cloned().collect();
        drop(hierarchy);
        self.invalidate(&broken);
    }
}

/// Takes classes that are being unloaded out of their parents' families.
pub(crate) fn leave_hierarchy(dead: &[ClassRef]) {
    let parents: FxHashSet<ClassRef> = dead.iter().flat_map(ClassRef::parents).filter(|p| !p.is_dead()).collect();
    for parent in parents {
        parent.family.lock().children.retain(|child| !child.is_dead());
    }
}
