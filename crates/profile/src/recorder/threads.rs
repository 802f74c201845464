//! What a recording says about a thread.

use jvm_runtime::meta::THREAD;
use jvm_runtime::sync::VIRTUAL_THREAD;
use jvm_runtime::thread::NAME;
use jvm_runtime::{KnownField, Obj, Reference, Thread};

use crate::sampler::cpu::THREAD_ID;
use crate::sampler::system_name;

/// The VM's own threads are numbered from here, far above Java's.
const FIRST_VM_THREAD: u64 = 1 << 48;
/// The groups that are described, from a thread's own outward.
const MOST_GROUPS: usize = 32;

#[derive(Clone, Default)]
pub(super) struct Description {
    pub(super) id: u64,
    pub(super) name: String,
    /// The system's number for it, or zero.
    pub(super) system_id: i32,
    pub(super) is_virtual: bool,
    /// The number and name of each, from its own outward.
    pub(super) groups: Vec<(u64, String)>,
}

/// Zero while its constructor has not given it one.
pub(super) fn id_of(object: Obj<'_>) -> u64 {
    object.get(&THREAD_ID) as u64
}

/// That of the virtual thread, if it is running one.
pub(super) fn current_id(thread: &Thread) -> u64 {
    let id = thread.current_object().map(id_of).filter(|&id| id != 0);
    id.unwrap_or_else(|| FIRST_VM_THREAD + system_id(thread) as u64)
}

pub(super) fn system_id(thread: &Thread) -> i32 {
    thread.carrier().usage.cpu_clock.thread_id()
}

impl Description {
    /// `object` is a `java.lang.Thread`.
    pub(super) fn of(own: &Thread, object: Obj<'_>, system_id: i32) -> Description {
        static GROUP: KnownField<Reference> = KnownField::new(&THREAD, "group");
        let name = object.get_ref(&NAME).map(Obj::to_text).unwrap_or_default();
        if object.is_a(&VIRTUAL_THREAD) {
            return Description { name, ..Description::of_virtual(id_of(object)) };
        }
        let groups = std::iter::successors(object.get_ref(&GROUP), |group| group.reference_named("parent"));
        let describe = |group: Obj<'_>| {
            (own.identity_hash(group) as u64, group.reference_named("name").map(Obj::to_text).unwrap_or_default())
        };
        let groups = groups.take(MOST_GROUPS).map(describe).collect();
        Description { id: id_of(object), name, system_id, is_virtual: false, groups }
    }

    pub(super) fn of_virtual(id: u64) -> Description {
        Description { id, is_virtual: true, groups: vec![(1 << 32, "VirtualThreads".into())], ..Description::default() }
    }

    pub(super) fn of_calling(thread: &Thread) -> Description {
        match thread.current_object().filter(|&object| id_of(object) != 0) {
            Some(object) => Description::of(thread, object, system_id(thread)),
            None => {
                let (name, system_id) = (system_name(&jvm_sys::thread::name()), system_id(thread));
                Description { id: current_id(thread), name, system_id, ..Description::default() }
            }
        }
    }

    pub(super) fn is_java(&self) -> bool {
        self.id < FIRST_VM_THREAD
    }
}
