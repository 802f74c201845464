//! Starting the class library of JDK 8, and handing it the references that a collection has cleared.

use super::attached::Attached;
use super::boot::{create_main_thread, create_primordial_classes, preallocate_errors};
use crate::base::fail_to_boot;
use crate::call::FINALIZER;
use crate::events::Stage;
use crate::meta::{CLASS, CLASS_LOADER, REFERENCE, STRING, SYSTEM};
use crate::thread::native_stack_size;
use crate::{KnownClass, KnownField, KnownMethod, Load, Result, Thread, emit, gc, sync, thread, vm};

pub(crate) fn boot_without_modules(thread: &mut Thread) -> Result<bool> {
    static INITIALIZE: KnownMethod = KnownMethod::new(&SYSTEM, "initializeSystemClass", "()V");
    static SYSTEM_LOADER: KnownMethod =
        KnownMethod::new(&CLASS_LOADER, "getSystemClassLoader", "()Ljava/lang/ClassLoader;");

    create_primordial_classes(thread)?;
    STRING.initialize(thread)?;
    SYSTEM.initialize(thread)?;
    CLASS.initialize(thread)?;
    create_main_thread(thread)?;
    KnownClass::new("java/lang/reflect/Method").initialize(thread)?;
    preallocate_errors(thread)?;
    FINALIZER.initialize(thread)?;
    start_delivering_references();
    emit!(Booting { thread, stage: Stage::Modules });
    INITIALIZE.call(thread, &[])?;
    SYSTEM_LOADER.call(thread, &[])?;
    vm().set_booted();
    Ok(true)
}

/// The library's reference handler waits on a monitor, which a collection cannot enter. This thread does it afterwards.
fn start_delivering_references() {
    const STACK: usize = 128 << 10;
    let deliver = || {
        let mut thread = match Attached::new() {
            Some(thread) => thread,
            None if thread::has_ended() => return,
            None => fail_to_boot("there is no memory for a thread"),
        };
        loop {
            gc::wait_for_pending_references(&mut thread);
            thread.scope(deliver_references);
        }
    };
    if let Err(error) = jvm_sys::thread::spawn("Reference Feed", native_stack_size(STACK), deliver) {
        fail_to_boot(&format!("Could not create a thread: {error}"));
    }
}

/// Moves the references that the collector has cleared to `Reference.pending`, where JDK 8 looks for them.
pub fn deliver_references(thread: &mut Thread) {
    static LOCK: KnownField<crate::Reference> = KnownField::new(&REFERENCE, "lock");
    static PENDING: KnownField<crate::Reference> = KnownField::new(&REFERENCE, "pending");
    static DISCOVERED: KnownField<crate::Reference> = KnownField::new(&REFERENCE, "discovered");

    let statics = thread.mirror(REFERENCE.loaded().expect("it is one of the first classes"));
    let Some(lock) = thread.field(statics, &LOCK) else { return };
    sync::monitor_enter(thread, lock);
    if let Some(first) = gc::take_pending_references(thread) {
        let list = std::iter::successors(Some(thread.obj(first)), |reference| reference.get_ref(&DISCOVERED));
        list.last().inspect(|last| last.set_ref(&DISCOVERED, thread.obj(statics).get_ref(&PENDING)));
        thread.set_field(statics, &PENDING, Some(first));
    }
    sync::notify(thread, lock, true)
        .and_then(|()| sync::monitor_exit(thread, lock))
        .expect("the thread has entered the monitor");
}
