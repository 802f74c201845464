//! Freeing the classes and loaders that a marking has found dead.
//!
//! The pause only makes them impossible to find. Taking them out of every profile, and then freeing their records, can be
//! done beside the program.

use std::sync::atomic::Ordering;

use parking_lot::Mutex;

use crate::emit;
use crate::link::{LOADERS, archive};
use crate::meta::{CLASSES, free_record, revoke_ids};
use crate::{ClassRef, Thread, code, vm};

/// How many classes a slice of work deals with.
const SLICE: usize = 32;

struct Graveyard {
    dead: Vec<ClassRef>,
    /// The living classes whose profiles may still name a dead one.
    uncleaned: Vec<ClassRef>,
    /// Whether every thread has stopped since the profiles were clean, and so has forgotten what it read there.
    is_forgotten: bool,
}

static GRAVEYARD: Mutex<Graveyard> =
    Mutex::new(Graveyard { dead: Vec::new(), uncleaned: Vec::new(), is_forgotten: false });

/// After a marking, with the world stopped and dead code freed.
pub(super) fn unlink(dead: &[ClassRef]) {
    if !dead.is_empty() {
        emit!(Unloading { classes: dead });
    }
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
    for class in dead.iter().copied().flat_map(all_versions) {
        revoke_ids(class);
    }
    let graveyard = &mut *GRAVEYARD.lock();
    graveyard.dead.extend(dead);
    graveyard.uncleaned = classes.permanent.iter().chain(&classes.unloadable).copied().collect();
    graveyard.is_forgotten = false;
}

/// Whether what is left is worth a thread.
pub(super) fn is_long() -> bool {
    const MOST_IN_A_PAUSE: usize = 8192;
    /// Freeing a class takes about as long as cleaning this many.
    const COST_OF_FREEING: usize = 8;
    let graveyard = GRAVEYARD.lock();
    graveyard.uncleaned.len() + COST_OF_FREEING * graveyard.dead.len() > MOST_IN_A_PAUSE
}

/// Takes note of a pause, and does all that is left in it if it `must_finish`.
pub(super) fn at_pause(must_finish: bool) {
    let graveyard = &mut *GRAVEYARD.lock();
    while must_finish && graveyard.clean_some() {}
    graveyard.is_forgotten = graveyard.uncleaned.is_empty();
    while must_finish && graveyard.free_some() {}
}

/// Does a slice of the work, and says whether there was any.
pub(super) fn advance(thread: &mut Thread) -> bool {
    let mut graveyard = GRAVEYARD.lock();
    if graveyard.dead.is_empty() {
        return false;
    }
    if !graveyard.clean_some() && !graveyard.free_some() {
        drop(graveyard);
        thread.stop_the_world(|_, _| at_pause(false));
    }
    true
}

impl Graveyard {
    fn clean_some(&mut self) -> bool {
        let classes = self.uncleaned.split_off(self.uncleaned.len().saturating_sub(SLICE));
        for method in classes.iter().copied().flat_map(all_versions).flat_map(ClassRef::methods) {
            method.profile().inspect(|profile| profile.forget_dead_classes());
        }
        !classes.is_empty()
    }

    fn free_some(&mut self) -> bool {
        let count = if self.is_forgotten { SLICE } else { 0 };
        let classes = self.dead.split_off(self.dead.len().saturating_sub(count));
        for version in classes.iter().copied().flat_map(all_versions) {
            // SAFETY: no object, frame, code, profile, id or live class refers to the class any more.
            unsafe { free_record(version) };
        }
        !classes.is_empty()
    }
}

fn all_versions(class: ClassRef) -> impl Iterator<Item = ClassRef> {
    class.later_versions().into_iter().chain([class])
}
