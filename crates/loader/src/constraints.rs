//! Loading constraints (JVMS §5.3.4), and the records of initiating loaders that they restrict.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::class::ClassData;
use crate::error::link_error;
use crate::{Class, Event, LinkError, Loader, Registry, describe, names};

/// For each name, disjoint groups of loaders that must agree on it.
#[derive(Default)]
pub(crate) struct Constraints {
    /// Each loader's groups, by loader id and class name.
    memberships: FxHashMap<u64, FxHashMap<Arc<[u8]>, GroupId>>,
    groups: FxHashMap<GroupId, Group>,
    groups_created: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct GroupId(u64);

struct Group {
    name: Arc<[u8]>,
    loaders: FxHashSet<u64>,
    /// The class that one of the loaders has loaded, if any has.
    class: Weak<ClassData>,
}

impl Registry {
    /// Requires the loaders of two classes to agree on every class in the descriptor of a member. Gives the first type
    /// on which they already differ.
    pub(crate) fn constrain<'a>(
        &self,
        user: &Class,
        holder: &Class,
        member: &[u8],
        descriptor: &'a [u8],
    ) -> Result<(), &'a [u8]> {
        let (a, b) = (user.loader(), holder.loader());
        if a == b {
            return Ok(());
        }
        for (written, name) in names::classes_in(descriptor) {
            let is_new = self.constraints.lock().add(name, a, b);
            if is_new != Some(false) {
                let (member, violated) = ((member, descriptor), is_new.is_none());
                self.emit(Event::Constrained { name, user, holder, member, violated });
            }
            is_new.ok_or(written)?;
        }
        Ok(())
    }

    /// Whether [`record`](Self::record) would succeed now.
    pub(crate) fn check_record(&self, loader: &Loader, class: &Class) -> Result<(), LinkError> {
        self.constraints.lock().check(loader, class)
    }

    /// Records `loader` as an initiating loader of `class`.
    pub(crate) fn record(&self, loader: &Loader, class: &Class) -> Result<(), LinkError> {
        let mut constraints = self.constraints.lock();
        constraints.check(loader, class)?;
        if let Some(id) = constraints.group_of(loader, class.name()) {
            constraints.group_mut(id).class = Arc::downgrade(&class.0);
        }
        loader.0.classes.write().initiated.insert(class);
        let definer = class.loader();
        if definer != loader && !definer.is_boot() {
            definer.0.initiators.lock().entry(loader.id()).or_insert_with(|| loader.downgrade());
        }
        Ok(())
    }
}

impl Constraints {
    fn check(&self, loader: &Loader, class: &Class) -> Result<(), LinkError> {
        let kind = describe::kind(class);
        if loader.recorded(class.name()).is_some_and(|recorded| recorded != *class) {
            let place = describe::place_with_parent(class);
            return Err(link_error!(
                Linkage,
                "loader {loader:?} attempted duplicate {kind} definition for {class:?}. ({place})"
            ));
        }
        let required = self.group_of(loader, class.name()).and_then(|id| self.class_of(id));
        let Some(required) = required.filter(|required| required != class) else { return Ok(()) };
        Err(link_error!(
            Linkage,
            "loader constraint violation: loader {loader:?} wants to load {kind} {class:?}. A different {} with the same \
             name was previously loaded by {:?}. ({})",
            describe::kind(&required),
            required.loader(),
            describe::place_with_parent(&required)
        ))
    }

    /// Adds the constraint that `name` means the same to `a` and `b`, and gives whether that is news.
    /// `None` means that it is violated already.
    fn add(&mut self, name: &[u8], a: &Loader, b: &Loader) -> Option<bool> {
        let loaded = (a.recorded(name), b.recorded(name));
        if let (Some(first), Some(second)) = &loaded {
            return (first == second).then_some(false);
        }
        let groups = (self.group_of(a, name), self.group_of(b, name));
        let first = loaded.0.or_else(|| self.class_of(groups.0?));
        let second = loaded.1.or_else(|| self.class_of(groups.1?));
        if first.is_some() && second.is_some() && first != second {
            return None;
        }
        let id = match groups {
            (Some(x), Some(y)) if x == y => return Some(false),
            (Some(x), Some(y)) => self.merge(x, y),
            (Some(id), None) | (None, Some(id)) => id,
            (None, None) => {
                self.groups_created += 1;
                let id = GroupId(self.groups_created);
                self.groups.insert(id, Group { name: name.into(), loaders: FxHashSet::default(), class: Weak::new() });
                id
            }
        };
        self.join(id, a.id());
        self.join(id, b.id());
        if let Some(class) = first.or(second) {
            self.group_mut(id).class = Arc::downgrade(&class.0);
        }
        Some(true)
    }

    /// Moves the smaller group's loaders into the larger.
    fn merge(&mut self, x: GroupId, y: GroupId) -> GroupId {
        let (small, large) =
            if self.groups[&x].loaders.len() < self.groups[&y].loaders.len() { (x, y) } else { (y, x) };
        for loader in self.groups.remove(&small).into_iter().flat_map(|group| group.loaders) {
            self.join(large, loader);
        }
        large
    }

    fn join(&mut self, id: GroupId, loader: u64) {
        let group = self.group_mut(id);
        if group.loaders.insert(loader) {
            let name = group.name.clone();
            self.memberships.entry(loader).or_default().insert(name, id);
        }
    }

    /// Forgets an unloaded loader, and the groups that constrain nothing without it.
    pub(crate) fn remove(&mut self, loader: &Loader) {
        for (name, id) in self.memberships.remove(&loader.id()).unwrap_or_default() {
            let group = self.group_mut(id);
            group.loaders.remove(&loader.id());
            if group.loaders.len() < 2 {
                for last in self.groups.remove(&id).into_iter().flat_map(|group| group.loaders) {
                    self.memberships.get_mut(&last).and_then(|groups| groups.remove(&name));
                }
            }
        }
    }

    fn group_of(&self, loader: &Loader, name: &[u8]) -> Option<GroupId> {
        self.memberships.get(&loader.id())?.get(name).copied()
    }

    fn group_mut(&mut self, id: GroupId) -> &mut Group {
        self.groups.get_mut(&id).expect("a group outlives its memberships")
    }

    fn class_of(&self, id: GroupId) -> Option<Class> {
        self.groups[&id].class.upgrade().filter(|class| !class.life.unloaded.load(Ordering::Relaxed)).map(Class)
    }
}
