//! Turning a compiled frame back into interpreted ones.

use std::sync::{Arc, LazyLock};

use crate::code::Code;
use crate::engine::FrameState;
use crate::profile::Trap;
use crate::{BasicType, ClassRef, Local, MethodRef, Pc, Result, Thread, Thrown, vm};

/// The deoptimisation points of a compilation. Most are never used, so those from the cache stay encoded until one is.
pub struct DeoptPoints(LazyLock<Vec<DeoptPoint>, MakePoints>);

type MakePoints = Box<dyn FnOnce() -> Vec<DeoptPoint> + Send>;

impl DeoptPoints {
    /// `make` runs only while the code's classes are loaded, as they are while it has a frame.
    pub fn on_demand(make: impl FnOnce() -> Vec<DeoptPoint> + Send + 'static) -> DeoptPoints {
        DeoptPoints(LazyLock::new(Box::new(make)))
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
    pub reason: Reason,
    pub resume: Resume,
    /// Outermost first. See [`crate::engine::Interpreter::resume`].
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
pub enum Reason {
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

/// A value that survives the collections that making virtual objects can cause.
#[derive(Clone, Copy)]
enum Rooted {
    Word(u64),
    Object(Local),
    Virtual(u32),
}

impl Thread {
    /// Runs the rest of the calling compiled frame in the interpreter, and returns what that frame should return.
    ///
    /// # Safety
    /// Compiled code has just called the runtime at a site with no scope, and `buffer` has the words that the point names.
    pub(crate) unsafe fn deoptimize(&mut self, point: u32, buffer: *const u64) -> Result<u64> {
        // SAFETY: the caller's frame keeps its code alive.
        let code = unsafe { Code::containing(self.anchor.get().pc) }.expect("only compiled code deoptimises");
        let point = &code.compilation.deopt_points[point as usize];
        tracing::debug!(method = ?code.compilation.method, reason = ?point.reason, "deoptimised");
        if let Reason::Trap { method, pc, trap } = point.reason {
            let profile = method.profile().or_else(|| Some(method.profile_for(&method.flat_code().ok()?)));
            profile.inspect(|profile| profile.record(pc, trap));
        }
        if !matches!(point.reason, Reason::Barrier) {
            code.retire();
        }
        // A barrier further up stays. Looking for it again would make unwinding a deep stack quadratic.
        if self.compiled_frames().next().is_none_or(|frame| self.deopt_barrier.get() <= frame.fp) {
            self.update_deopt_barrier();
        }

        let mut frames = self.scope(|thread| {
            let root = |source: Source| {
                let reference = |address| {
                    // SAFETY: nothing has collected since compiled code stored the reference.
                    unsafe { thread.local_from_word(address) }.map_or(Rooted::Word(0), Rooted::Object)
                };
                match source {
                    // SAFETY: the caller stored this word.
                    Source::Word(index) => Rooted::Word(unsafe { *buffer.add(index as usize) }),
                    // SAFETY: as above.
                    Source::Reference(index) => reference(unsafe { *buffer.add(index as usize) }),
                    Source::Constant(word) => Rooted::Word(word),
                    Source::Object(index) => reference(code.compilation.constants[index as usize].word(thread)),
                    Source::Virtual(index) => Rooted::Virtual(index),
                }
            };
            let values: Vec<Rooted> = point.sources().map(root).collect();
            thread.rebuild(point, values)
        })?;
        let innermost = frames.last_mut().expect("a point has a frame");
        match point.resume {
            Resume::After if !self.has_exception() => innermost.pc += 1,
            Resume::Entry if self.has_exception() => return Err(Thrown::pending()),
            Resume::Entry => {
                innermost.stack.extend([0; 5]);
                // SAFETY: the words are the method's arguments, padded as the interpreter asks.
                return unsafe { vm().interpreter.run(self, innermost.method, innermost.stack.as_ptr()) };
            }
            Resume::At | Resume::After => {}
        }
        // SAFETY: the compiler's frame states are ones that the bytecode can have.
        unsafe { vm().interpreter.resume(self, &frames) }
    }

    /// `values` has one entry for each of the point's sources, in order.
    fn rebuild(&mut self, point: &DeoptPoint, values: Vec<Rooted>) -> Result<Vec<FrameState>> {
        let objects = self.allocate_virtual_objects(&point.objects, &values)?;
        let mut words = values.into_iter().map(|value| match value {
            Rooted::Word(word) => word,
            Rooted::Object(object) => self.obj(object).word(),
            Rooted::Virtual(index) => self.obj(objects[index as usize]).word(),
        });
        let mut next = || words.next().expect("every source has a value");
        for (layout, &object) in point.objects.iter().zip(&objects) {
            for &(offset, basic_type, _) in &layout.values {
                // SAFETY: the compiler took the offset and type from the object's class.
                unsafe { self.obj(object).store_word(offset as usize, basic_type, next()) };
            }
        }
        let frames = point.frames.iter().map(|frame| {
            let mut locals = vec![0; frame.locals.iter().map(|&(index, _)| usize::from(index) + 1).max().unwrap_or(0)];
            frame.locals.iter().for_each(|&(index, _)| locals[usize::from(index)] = next());
            let stack = frame.stack.iter().map(|_| next()).collect();
            FrameState { method: frame.method, pc: frame.pc, locals, stack, lock: frame.lock.map_or(0, |_| next()) }
        });
        Ok(frames.collect())
    }

    fn allocate_virtual_objects(&mut self, layouts: &[VirtualObject], mut values: &[Rooted]) -> Result<Vec<Local>> {
        if layouts.is_empty() {
            return Ok(Vec::new());
        }
        let pending = self.take_exception();
        let mut objects = Vec::new();
        for layout in layouts {
            let cached = match (layout.values.first(), values.first()) {
                (Some(&(_, basic_type, _)), Some(&Rooted::Word(word))) if layout.is_box => {
                    let number = if basic_type == BasicType::Int { (word as i32).into() } else { word as i64 };
                    self.cached_box(layout.class, number).map(|cached| self.local(cached))
                }
                _ => None,
            };
            values = &values[layout.values.len()..];
            let object = match (cached, layout.length) {
                (Some(cached), _) => cached,
                (_, Some(length)) => self.new_array(layout.class, length as i32)?,
                (_, None) => self.new_object(layout.class)?,
            };
            (0..layout.locks).for_each(|_| self.monitor_enter(object));
            objects.push(object);
        }
        if let Some(exception) = pending {
            self.throw(exception);
        }
        Ok(objects)
    }
}

impl DeoptPoint {
    fn sources(&self) -> impl Iterator<Item = Source> {
        let fields = self.objects.iter().flat_map(|object| object.values.iter().map(|&(_, _, source)| source));
        fields.chain(self.frames.iter().flat_map(|frame| {
            frame.locals.iter().map(|&(_, source)| source).chain(frame.stack.iter().copied()).chain(frame.lock)
        }))
    }
}
