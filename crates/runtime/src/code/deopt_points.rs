//! What compiled code records so that its frames can become interpreted ones.

use std::sync::{Arc, LazyLock};

use crate::meta::Trap;
use crate::{BasicType, ClassRef, MethodRef, Pc};

/// The deoptimisation points of a compilation. Most are never used, so those from the cache stay encoded until one is.
pub struct DeoptPoints(LazyLock<Vec<DeoptPoint>, MakePoints>);

type MakePoints = Box<dyn FnOnce() -> Vec<DeoptPoint> + Send>;

impl DeoptPoints {
    /// `make` runs only while the code's classes are loaded, as they are while it has a frame.
    pub fn on_demand(make: impl FnOnce() -> Vec<DeoptPoint> + Send + 'static) -> DeoptPoints {
        DeoptPoints(LazyLock::new(Box::new(make)))
    }
}

impl Default for DeoptPoints {
    fn default() -> DeoptPoints {
        Vec::new().into()
    }
}

impl From<Vec<DeoptPoint>> for DeoptPoints {
    fn from(points: Vec<DeoptPoint>) -> DeoptPoints {
        DeoptPoints::on_demand(move || points)
    }
}

impl std::ops::Deref for DeoptPoints {
    type Target = [DeoptPoint];

    fn deref(&self) -> &[DeoptPoint] {
        &self.0
    }
}

/// A place where compiled code gives up.
#[derive(PartialEq)]
pub struct DeoptPoint {
    pub reason: DeoptReason,
    pub resume: Resume,
    /// Outermost first. See [`crate::thread::Interpreter::resume`].
    pub frames: Vec<Arc<FrameLayout>>,
    /// The objects that escape analysis removed.
    pub objects: Vec<VirtualObject>,
}

/// How far the innermost frame has come. A pending exception is thrown at its instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Resume {
    /// The instruction is still to be executed.
    At,
    /// The instruction is done, and its result is on the stack.
    After,
    /// The method has not started. The stack holds its arguments.
    Entry,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum DeoptReason {
    /// The frame is invalid, or an allocation failed. Valid code stays installed.
    Barrier,
    /// A speculation failed. The trap is recorded at that instruction, and the code is retired.
    Trap { method: MethodRef, pc: Pc, trap: Trap },
    /// A constant was unresolved or a class uninitialised. The code is retired.
    Unresolved,
}

#[derive(PartialEq, Eq, Hash)]
pub struct FrameLayout {
    pub method: MethodRef,
    pub pc: Pc,
    /// The live locals, by index.
    pub locals: Vec<(u16, Source)>,
    pub stack: Vec<Source>,
    pub lock: Option<Source>,
}

/// Where a value of the frame state is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Source {
    /// A primitive, in this word of the buffer.
    Word(u32),
    /// A reference, in this word of the buffer.
    Reference(u32),
    /// A primitive, null, or the address of a mirror.
    Constant(u64),
    /// This entry of the compilation's `constants`.
    Object(u32),
    /// This entry of the point's `objects`.
    Virtual(u32),
}

#[derive(PartialEq)]
pub struct VirtualObject {
    pub class: ClassRef,
    /// An array's length.
    pub length: Option<u32>,
    /// Fields or elements by offset. The others are zero.
    pub values: Vec<(u32, BasicType, Source)>,
    /// How often the object's elided monitor has been entered.
    pub locks: u32,
    /// Whether it stands for a call of `valueOf` with its one value.
    pub is_box: bool,
}

impl DeoptPoint {
    pub(crate) fn sources(&self) -> impl Iterator<Item = Source> {
        let fields = self.objects.iter().flat_map(|object| object.values.iter().map(|&(_, _, source)| source));
        fields.chain(self.frames.iter().flat_map(|frame| {
            frame.locals.iter().map(|&(_, source)| source).chain(frame.stack.iter().copied()).chain(frame.lock)
        }))
    }
}
