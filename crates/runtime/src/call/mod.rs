//! Calling methods: interpreted, compiled, native, or in a continuation.

mod boxes;
mod compiler;
mod continuations;
mod invoke;
mod known;
mod native;
mod objects;
mod select;
mod stack_pool;
mod substitutes;
mod thaw;

pub use boxes::{boxed, new_box};
pub(crate) use compiler::COMPILER;
pub use compiler::{BACK_EDGES_BETWEEN_REPORTS, CALLS_BETWEEN_REPORTS, Compiler, compiler};
pub use continuations::{
    Frames, change_pins, frames_of_stopped, look_at_suspended, run_continuation, yield_continuation,
};
pub(crate) use invoke::runtime_entry;
pub use invoke::{construct, enter_compiled, exactly, invoke, unchecked, unpinned, upcall, virtually, wrong_arguments};
pub use known::{KnownMethod, Load};
pub(crate) use native::BINDER;
pub use native::{Arguments, Binding, NativeBody, NativeFn, Natives, Stub, bind_native, call_native_with};
pub(crate) use objects::{FINALIZER, construct_exception};
pub use objects::{clone_object, make_finalizable, new_exception};
pub use select::{check_special_receiver, linker_target, select};
pub(crate) use stack_pool::{STACK_POOL, freeze_for_room};
pub(crate) use thaw::landing;
