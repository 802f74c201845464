//! The *snapshot*: the JDK's classes that a program needs, with their records and translations, as they lie in memory.
//!
//! A run notes a [`Plan`]. A process of its own makes the snapshot from that, in an [arena](jvm_sys::arena), without running any
//! Java code. Later runs read it back to the same addresses, and load each class when it is asked for.

mod memory;
mod plan;

use jvm_runtime::MethodRef;
use jvm_runtime::link::{Prepared, Preparer};

pub use self::memory::{Capture, Snapshot, Twin, leave_empty};
pub(crate) use self::plan::{Notes, drop_plan};
pub use self::plan::{Plan, stamp_of_plan};
use crate::classes::fingerprint_in_image;

/// What a run does about the snapshot.
pub enum Use {
    /// Its options would make other classes or translations.
    Ignore,
    /// It notes a plan, as there is none.
    Plan,
    /// It starts from this one, if that fits the process, and then notes what is missing.
    Restore(Box<Snapshot>),
}

/// Makes what `plan` lists, and has `translate` do its part for each method.
pub fn prepare(plan: &Plan, translate: impl Fn(MethodRef)) -> Option<Prepared> {
    let mut preparer = Preparer::default();
    let add = |planned: &plan::Planned| {
        let identify = |class: &_| fingerprint_in_image(class).filter(|found| found.get() == planned.fingerprint);
        let class = preparer.add(str::from_utf8(&planned.module).ok()?, &planned.name, planned.place, identify)?;
        Some(planned.methods.iter().filter_map(|&index| class.method(index.into())).collect())
    };
    let methods: Vec<Vec<_>> = plan.classes.iter().filter_map(add).collect();
    preparer.finish(&methods, translate)
}
