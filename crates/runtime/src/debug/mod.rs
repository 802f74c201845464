//! What a debugger does to running code.
//!
//! In a [debuggable](crate::base::interests::make_debuggable) VM the interpreter has a *probe* before each instruction, and
//! every event comes from there. Compiled code reports nothing. It only keeps its variables where they can be read, and every
//! frame of it can deoptimise. So whatever a debugger wants, the code that would miss it is dropped, and no other:
//!
//! | For | What leaves compiled code |
//! |---|---|
//! | A breakpoint | Its method, and the code that has inlined that |
//! | A watched field | A frame, when it comes to an access |
//! | Watched exceptions | The frame that throws one. If handlers are watched, also those that it unwinds. |
//! | Steps, entries and exits | The traced thread |
//! | Changing a variable, or ending a frame | That frame |

mod frames;
mod kinds;
mod marks;
mod reports;
mod shadows;
mod versions;

pub use frames::{Denial, Doomed, Target, drop_all_code, forget_exits, report_mounts, trace, trace_all};
pub use kinds::LocalKinds;
pub use marks::{
    clear_breakpoints, clear_watches, has_breakpoint, is_unmarked, is_watched, set_breakpoint, set_watch,
    watch_exceptions,
};
pub use reports::{
    around_native, give_order, hides_steps, hiding_steps, is_in_transition, may_replace_frame, note_exception_reported,
    report_exception, report_exit, take_order,
};
pub use shadows::Sketch;
pub(crate) use shadows::{Rooted, gather, materialize, take_shadow};
pub use versions::is_obsolete;
