//! What the interpreter needs to take over from compiled code.

pub(crate) use jvm_runtime::code::Resume;
use smallvec::SmallVec;

use super::{ClassId, Mem, MethodId, SiteId, StateId, Value};

/// An instruction of a method, and the call into which that method was inlined.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Site {
    pub(crate) method: MethodId,
    pub(crate) pc: u32,
    pub(crate) bci: u32,
    pub(crate) caller: Option<SiteId>,
}

/// One interpreter frame. If an exception is pending, it is thrown at the frame's instruction.
#[derive(Clone, Debug)]
pub(crate) struct FrameState {
    pub(crate) parent: Option<StateId>,
    pub(crate) site: SiteId,
    pub(crate) resume: Resume,
    /// The live locals, by index.
    pub(crate) locals: SmallVec<[(u16, Value); 6]>,
    /// The operand stack from the bottom, with one entry for each value.
    pub(crate) stack: SmallVec<[Value; 4]>,
    /// What a synchronized method has locked.
    pub(crate) lock: Option<Value>,
    /// In an innermost frame, the removed allocations that any of the frames can reach.
    pub(crate) objects: Vec<VirtualObject>,
}

/// The content of an object that must be allocated on deoptimisation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct VirtualObject {
    pub(crate) id: Value,
    pub(crate) class: ClassId,
    pub(crate) length: Option<u32>,
    /// By field offset, or by index in an array. The rest is zero.
    pub(crate) fields: Vec<(u32, Mem, Value)>,
    /// How often its monitor has been entered.
    pub(crate) locks: u32,
    /// Whether it came from [`super::Op::Box`], and so may be in the library's cache.
    pub(crate) is_box: bool,
}

impl FrameState {
    /// The values of this frame alone.
    pub(crate) fn values(&self) -> impl Iterator<Item = Value> {
        let fields = self.objects.iter().flat_map(|object| &object.fields).map(|field| field.2);
        self.locals.iter().map(|local| local.1).chain(self.stack.iter().copied()).chain(self.lock).chain(fields)
    }

    /// How many values this frame has.
    pub(crate) fn size(&self) -> usize {
        self.locals.len() + self.stack.len() + self.objects.iter().map(|object| 1 + object.fields.len()).sum::<usize>()
    }

    pub(crate) fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        for (_, value) in &mut self.locals {
            *value = map(*value);
        }
        for value in &mut self.stack {
            *value = map(*value);
        }
        self.lock = self.lock.map(&mut map);
        for (_, _, value) in self.objects.iter_mut().flat_map(|object| &mut object.fields) {
            *value = map(*value);
        }
    }
}
