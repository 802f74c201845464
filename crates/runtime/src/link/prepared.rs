//! Classes of the JDK that have their records before they are loaded. One process makes them, and others start with them.

use std::ops::Range;
use std::sync::atomic::Ordering;

use jvm_loader::Preparation;

use super::constants::{forget_constants, settle_class};
use super::event_classes::is_event_class;
use crate::meta::{self, Class, Fingerprint, MIRROR_CLASS, Method, RecordPlan, Tables};
use crate::{ClassRef, MethodRef, vm};

/// All that leads to those classes. It owns them, but for their records.
pub struct Prepared {
    classes: jvm_loader::Prepared,
    tables: (Tables<Class>, Tables<Method>),
    /// The memory of the records, in runs.
    records: Vec<Range<usize>>,
}

/// Prepares classes in a VM that [has loaded none](crate::library::create_inert), and that is then of no further use.
pub struct Preparer {
    preparation: Preparation<'static>,
    classes: Vec<ClassRef>,
}

impl Default for Preparer {
    fn default() -> Preparer {
        Preparer { preparation: Preparation::new(&vm().registry), classes: Vec::new() }
    }
}

/// Whether loading gives the class as its file in the image describes it.
pub fn can_be_prepared(class: &jvm_loader::Class) -> bool {
    class.loader().is_boot() && is_in_image(class) && !is_event_class(class)
}

pub fn is_in_image(class: &jvm_loader::Class) -> bool {
    class.source().is_some_and(|source| source.starts_with("jrt:"))
}

fn has_record(class: &jvm_loader::Class) -> bool {
    class.tag() != 0
}

impl Preparer {
    /// Adds a class whose supertypes have been added, with a record whose compact form is `place`.
    pub fn add(
        &mut self,
        module: &str,
        name: &[u8],
        place: u32,
        identify: impl FnOnce(&jvm_loader::Class) -> Option<Fingerprint>,
    ) -> Option<ClassRef> {
        let definition = self.preparation.add(module, name).filter(|it| can_be_prepared(it) && !has_record(it))?;
        definition.superclass().into_iter().chain(definition.interfaces()).all(has_record).then_some(())?;
        let (fingerprint, plan) = (identify(&definition)?, RecordPlan::new(&definition));
        let memory = meta::allocate_record_at(place, plan.size())?;
        // SAFETY: the memory has just been allocated for the plan.
        let class = unsafe { plan.build(memory) };
        definition.set_tag(class.address());
        class.fingerprint.store(fingerprint.get(), Ordering::Relaxed);
        class.modifiers();
        if name == b"java/lang/Class" {
            // The offsets of static fields depend on it.
            MIRROR_CLASS.get_or_init(|| class);
        }
        self.classes.push(class);
        Some(class)
    }

    /// Ends the adding, and calls `translate` for `methods`, which has a list for each class. Meanwhile that class's constants resolve to
    /// the other prepared classes of its module, as if they were loaded. Access to other modules is for the run to check.
    pub fn finish(self, methods: &[Vec<MethodRef>], translate: impl Fn(MethodRef)) -> Option<Prepared> {
        MIRROR_CLASS.get()?;
        let classes = self.preparation.finish(has_record);
        for methods in methods {
            let Some(from) = methods.first().map(|method| method.class()) else { continue };
            resolve_ahead(from, &classes);
            methods.iter().copied().for_each(&translate);
            // SAFETY: nothing has run, and a translation has copies of what it needs.
            unsafe { forget_constants(from) };
        }
        let tables = (Tables::copy(), Tables::copy());
        Some(Prepared { classes, tables, records: meta::runs_of_records(&self.classes) })
    }
}

fn resolve_ahead(from: ClassRef, classes: &jvm_loader::Prepared) {
    let (pool, definition) = (from.pool(), from.definition());
    let is_usable = |class: &&jvm_loader::Class| {
        jvm_loader::can_access_class(definition, class) && class.module() == definition.module()
    };
    for index in (1..pool.len() as u16).filter(|&index| pool.tag(index) == jvm_classfile::tag::CLASS) {
        if let Some(class) = pool.class_name(index).ok().and_then(|name| classes.class(name)).filter(is_usable) {
            settle_class(from, index, ClassRef::of(class));
        }
    }
}

impl Prepared {
    /// The memory that the records lie in, with the small gaps between them.
    pub fn extents_of_records(&self) -> Vec<Range<usize>> {
        const SMALL_GAP: usize = 16 << 10;
        let mut extents = self.records.clone();
        extents.dedup_by(|next, extent| (next.start - extent.end < SMALL_GAP).then(|| extent.end = next.end).is_some());
        extents
    }

    /// Makes the records and what belongs to them this VM's, and gives the classes for its registry.
    ///
    /// # Safety
    /// The records are in place, and the VM has made none of its own yet.
    pub(crate) unsafe fn install(self) -> jvm_loader::Prepared {
        meta::claim_records(&self.records);
        // SAFETY: the caller's promise.
        unsafe {
            self.tables.0.install();
            self.tables.1.install();
        }
        self.classes
    }
}
