//! `java.lang.LiveStackFrame`: a frame's monitors and, if it is interpreted, its local variables. Compiled code keeps no
//! record of its variables at a call, and neither tier has an operand stack to show, so those arrays stay empty.

use jvm_runtime::meta::OBJECT;
use jvm_runtime::thread::FrameValue;
use jvm_runtime::{
    KnownClass, KnownField, KnownMethod, Load, Local, Reference, Result, Thread, Value, inspect, memory,
};

static INFO: KnownClass = KnownClass::new("java/lang/LiveStackFrameInfo");
static MONITORS: KnownField<Reference> = KnownField::new(&INFO, "monitors");
static LOCALS: KnownField<Reference> = KnownField::new(&INFO, "locals");
static MODE: KnownField<i32> = KnownField::new(&INFO, "mode");
static SLOT: KnownMethod = KnownMethod::new(&INFO, "asPrimitive", "(J)Ljava/lang/LiveStackFrame$PrimitiveSlot;");
const INTERPRETED: i32 = 1;
const COMPILED: i32 = 2;

#[derive(Default)]
pub(crate) struct LiveFrame {
    monitors: Vec<Local>,
    locals: Option<Vec<Value>>,
}

/// One for each of the activations of `stack`. Their handles are in the current scope of `thread`.
pub(super) fn capture(thread: &Thread, stack: &Thread) -> Vec<LiveFrame> {
    let mut frames: Vec<_> = stack.activations().map(|_| LiveFrame::default()).collect();
    for (depth, lock) in inspect::locks_by_frame(stack).into_iter().rev() {
        depth.inspect(|&depth| frames[depth].monitors.push(thread.local(lock)));
    }
    for (depth, locals) in inspect::interpreted_locals(stack) {
        let root = |value| match value {
            FrameValue::Word(word) => Value::Long(word as i64),
            // SAFETY: nothing has collected since the frame was read.
            FrameValue::Reference(word) => unsafe { thread.local_from_word(word) }.into(),
        };
        frames[depth].locals = Some(locals.variables.into_iter().map(root).collect());
    }
    frames
}

impl LiveFrame {
    pub(crate) fn fill(self, thread: &mut Thread, info: Local) -> Result<()> {
        let class = OBJECT.load(thread)?;
        thread.obj(info).set(&MODE, if self.locals.is_some() { INTERPRETED } else { COMPILED });
        let monitors = memory::collect_array(thread, class, self.monitors, |_, monitor| Ok(Some(monitor)))?;
        thread.set_field(info, &MONITORS, Some(monitors));
        let locals =
            memory::collect_array(thread, class, self.locals.unwrap_or_default(), |thread, value| match value {
                Value::Ref(object) => Ok(object),
                word => SLOT.call(thread, &[word]).map(Value::object),
            })?;
        thread.set_field(info, &LOCALS, Some(locals));
        Ok(())
    }
}
