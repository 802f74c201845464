//! Writing one of the VM's own events.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use jvm_runtime::Thread;

use super::encoding::ticks;
use super::schema::{self, Type};
use super::settings::{self, IS_RECORDING, STACK_DEPTH, Settings};
use super::tape::{Fields, TAPE, Value};
use super::threads;
use crate::sampler::Stack;

/// An event that a recording wants.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    of: &'static Type,
    settings: &'static Settings,
    start: Instant,
    end: Instant,
}

/// An event of this name that happens now, if a recording wants one.
pub(super) fn wanted(name: &str) -> Option<Wanted> {
    if !IS_RECORDING.load(Relaxed) {
        return None;
    }
    let of = schema::named(name)?;
    let settings = settings::of(of.id).filter(|settings| settings.is_enabled.load(Relaxed))?;
    let now = Instant::now();
    Some(Wanted { of, settings, start: now, end: now })
}

/// The same for one that ends now, if it has lasted long enough.
pub(super) fn wanted_since(name: &str, start: Instant) -> Option<Wanted> {
    wanted(name).and_then(|event| event.during(start, event.end))
}

impl Wanted {
    pub(super) fn at(self, time: Instant) -> Wanted {
        Wanted { start: time, end: time, ..self }
    }

    /// `None` if that is too short.
    pub(super) fn during(self, start: Instant, end: Instant) -> Option<Wanted> {
        (ticks(end) - ticks(start) >= self.settings.threshold.load(Relaxed)).then_some(Wanted { start, end, ..self })
    }

    /// It gets the calling thread and its stack, unless `fields` has others. What has a stack is left out for a thread that
    /// is excluded.
    pub(super) fn write(self, thread: &Thread, fields: Fields<'_>) {
        let needs = |name| self.of.has(name) && !fields.iter().any(|field| field.0 == name);
        let is_traced = needs("stackTrace") && self.settings.has_stack_trace.load(Relaxed);
        let stack = is_traced.then(|| Stack::of(thread, STACK_DEPTH.load(Relaxed), |_| false));
        let tape = &mut *TAPE.lock();
        if needs("stackTrace") && tape.excluded.contains(&threads::current_id(thread)) {
            return;
        }
        let implicit = [
            ("startTime", ticks(self.start).into()),
            ("duration", (ticks(self.end) - ticks(self.start)).into()),
            ("eventThread", (needs("eventThread") && tape.has_room()).then(|| tape.calling_thread(thread)).into()),
            ("stackTrace", stack.as_ref().map(Value::Stack).into()),
        ];
        tape.add_event(thread, self.of, &[fields, &implicit].concat());
    }
}
