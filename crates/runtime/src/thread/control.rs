//! What a debugger has asked of single threads.
//!
//! It is kept by `java.lang.Thread`, so it follows a virtual thread from carrier to carrier. A frame is named by its *height*:
//! how many activations the thread has up to and including it. That stays true when frames are frozen or deoptimised.

use std::sync::Arc;

use parking_lot::Mutex;

use super::interpreter::FrameValue;
use super::record::Thread;
use crate::base::interests::{self, FRAME_EXITS, Interests, ORDERS, TRACING};
use crate::code::Code;
use crate::{Global, MethodRef, Obj};

/// A value of a frame, kept outside it.
pub enum Held {
    Word(u64),
    Object(Global),
}

impl Held {
    pub fn object(object: Option<Obj<'_>>) -> Held {
        Held::Object(Global::strong(object))
    }

    pub fn value(&self, thread: &Thread) -> FrameValue {
        match self {
            Held::Word(word) => FrameValue::Word(*word),
            Held::Object(object) => FrameValue::Reference(object.word(thread)),
        }
    }

    pub fn word(&self, thread: &Thread) -> u64 {
        let (FrameValue::Word(word) | FrameValue::Reference(word)) = self.value(thread);
        word
    }
}

/// What a frame must do in place of its next instruction.
pub enum Order {
    /// End, and have the caller make the call again.
    Pop,
    Return(Held),
    /// Make the call that has just ended again, with these arguments.
    Repeat(Vec<Held>),
}

/// The values that a compiled frame will have when it has deoptimised, which a debugger may change.
pub(crate) struct Shadow {
    /// The height of the frame's caller.
    pub(crate) base: usize,
    pub(crate) code: Arc<Code>,
    /// The index of the code's view that it was made from.
    pub(crate) view: usize,
    /// The objects that the compiler had removed.
    pub(crate) objects: Vec<Global>,
    /// One for each source of the view's frames.
    pub(crate) values: Vec<Held>,
}

#[derive(Default)]
pub(crate) struct Control {
    pub(crate) tracing: Interests,
    /// The frames whose exit is wanted, by height.
    pub(crate) exits: Vec<(usize, MethodRef)>,
    pub(crate) order: Option<(usize, Order)>,
    pub(crate) shadows: Vec<Shadow>,
}

impl Control {
    fn interests(&self) -> Interests {
        let frame_exits = if self.exits.is_empty() { 0 } else { FRAME_EXITS };
        self.tracing | frame_exits | if self.order.is_some() { ORDERS } else { 0 }
    }
}

/// Only the threads of which something is asked are listed, and they are few.
struct Controls {
    /// What is traced in every thread.
    everywhere: Interests,
    threads: Vec<(Global, Control)>,
}

static CONTROLS: Mutex<Controls> = Mutex::new(Controls { everywhere: 0, threads: Vec::new() });

impl Controls {
    fn publish(&mut self) {
        self.threads.retain(|(owner, it)| !owner.is_cleared() && (it.interests() != 0 || !it.shadows.is_empty()));
        let all = self.threads.iter().fold(self.everywhere, |all, (_, control)| all | control.interests());
        interests::set(TRACING | FRAME_EXITS | ORDERS, all);
    }
}

/// Returns what was traced before.
pub(crate) fn trace_everywhere(tracing: Interests) -> Interests {
    let mut controls = CONTROLS.lock();
    let before = std::mem::replace(&mut controls.everywhere, tracing);
    controls.publish();
    before
}

impl Thread {
    /// The `java.lang.Thread` whose frames [`Thread::activations`] gives.
    pub fn owner(&self) -> Option<Obj<'_>> {
        if self.with_parents().any(Thread::is_virtual) { self.current_object() } else { self.object() }
    }

    pub(crate) fn read_control<R>(&self, owner: Obj<'_>, read: impl FnOnce(&Control) -> R) -> Option<R> {
        CONTROLS.lock().threads.iter().find(|(it, _)| it.get(self) == Some(owner)).map(|(_, control)| read(control))
    }

    pub(crate) fn change_control<R>(&self, owner: Obj<'_>, change: impl FnOnce(&mut Control) -> R) -> R {
        let mut controls = CONTROLS.lock();
        let position = controls.threads.iter().position(|(it, _)| it.get(self) == Some(owner)).unwrap_or_else(|| {
            controls.threads.push((Global::weak(Some(owner)), Control::default()));
            controls.threads.len() - 1
        });
        let result = change(&mut controls.threads[position].1);
        controls.publish();
        result
    }

    /// The frames of this height and above have gone, so their exits are no longer wanted.
    pub(crate) fn forget_exits_from(&self, height: usize) {
        if let Some(owner) = self.owner() {
            self.change_control(owner, |control| control.exits.retain(|exit| exit.0 < height));
        }
    }

    /// What the debugger has asked of this thread alone, or traces in all.
    pub fn interests(&self) -> Interests {
        if !interests::any(TRACING | FRAME_EXITS | ORDERS) {
            return 0;
        }
        let (controls, owner) = (CONTROLS.lock(), self.owner());
        let own = controls.threads.iter().find(|(it, _)| owner.is_some() && it.get(self) == owner);
        controls.everywhere | own.map_or(0, |(_, control)| control.interests())
    }

    /// Whether the thread must keep out of compiled code.
    #[inline(always)]
    pub fn is_traced(&self) -> bool {
        interests::any(TRACING) && self.interests() & TRACING != 0
    }

    /// The height of the innermost frame.
    pub fn height(&self) -> usize {
        self.methods().count()
    }
}
