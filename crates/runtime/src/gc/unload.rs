//! Freeing the classes and loaders that a collection has found dead.

use std::sync::atomic::Ordering;

use crate::link::{LOADERS, archive};
use crate::meta::{CLASSES, free_record};
use crate::{ClassRef, code, vm};

/// After a full collection, with the world stopped and dead code freed: frees the classes and loaders that it found dead.
pub(crate) fn unload(dead: &[ClassRef]) {
    if let Some(archive) = archive() {
        archive.classes_unloaded(dead);
    }
    let loaders = LOADERS.take_dead();
    let published = dead.iter().filter(|class| class.published.load(Ordering::Relaxed));
    let definitions: Vec<_> = published.map(|class| class.definition().clone()).collect();
    vm().registry.unload(&definitions, &loaders);

    let mut classes = CLASSES.lock();
    classes.remove(dead, definitions.iter().filter(|class| !class.is_array()).count());
    if dead.is_empty() {
        return;
    }
    code::leave_hierarchy(dead);
    let living = classes.permanent.iter().chain(&classes.unloadable);
    for method in
        living.flat_map(|&class| class.later_versions().into_iter().chain([class])).flat_map(ClassRef::methods)
    {
        method.profile().inspect(|profile| profile.forget_dead_classes());
    }
    for &class in dead {
        // SAFETY: no object, frame, code, profile or live class refers to the class any more.
        class.later_versions().into_iter().chain([class]).for_each(|version| unsafe { free_record(version) });
    }
}
