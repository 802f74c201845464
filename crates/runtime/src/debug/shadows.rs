//! The values of a compiled frame, with the objects that the compiler has removed.
//!
//! Deoptimisation needs them when the frame goes on. A debugger needs them earlier, to show such an object or to change a
//! variable. It then makes a *shadow* of the frame, whose values deoptimisation takes in place of the frame's own.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::code::{Code, DeoptPoint, Source, VirtualObject};
use crate::thread::{Held, Shadow};
use crate::{BasicType, Global, Local, Result, Thread, memory, object};

/// A value that survives the collections that making virtual objects can cause.
#[derive(Clone, Copy)]
pub(crate) enum Rooted {
    Word(u64),
    Object(Local),
    Virtual(u32),
}

impl Rooted {
    /// # Safety
    /// `buffer` has the words that the code's sources name.
    pub(crate) unsafe fn read(thread: &Thread, code: &Code, source: Source, buffer: *const u64) -> Rooted {
        // SAFETY: by the caller's promise, and the code says which words are references.
        unsafe {
            let reference = |address| thread.local_from_word(address).map_or(Rooted::Word(0), Rooted::Object);
            match source {
                Source::Word(index) => Rooted::Word(*buffer.add(index as usize)),
                Source::Reference(index) => reference(*buffer.add(index as usize)),
                Source::Constant(word) => Rooted::Word(word),
                Source::Object(index) => reference(code.compilation.constants[index as usize].word(thread)),
                Source::Virtual(index) => Rooted::Virtual(index),
            }
        }
    }

    pub(crate) fn word(self, thread: &Thread, objects: &[Local]) -> u64 {
        match self {
            Rooted::Word(word) => word,
            Rooted::Object(object) => thread.obj(object).word(),
            Rooted::Virtual(index) => thread.obj(objects[index as usize]).word(),
        }
    }
}

/// The value of each of the point's sources.
///
/// # Safety
/// `buffer` has the words that the point names.
pub(crate) unsafe fn gather(thread: &Thread, code: &Code, point: &DeoptPoint, buffer: *const u64) -> Vec<Rooted> {
    // SAFETY: by the caller's promise.
    point.sources().map(|source| unsafe { Rooted::read(thread, code, source, buffer) }).collect()
}

/// Makes the point's virtual objects, and takes the values of their fields out of those that were [gathered](gather).
pub(crate) fn materialize(thread: &mut Thread, point: &DeoptPoint, values: &mut Vec<Rooted>) -> Result<Vec<Local>> {
    let objects = allocate(thread, &point.objects, values)?;
    let mut fields = values.drain(..point.objects.iter().map(|layout| layout.values.len()).sum::<usize>());
    for (layout, &object) in point.objects.iter().zip(&objects) {
        for (&(offset, basic_type, _), value) in layout.values.iter().zip(&mut fields) {
            // SAFETY: the compiler describes the fields of an object of this class.
            unsafe {
                thread.obj(object).store_word(
                    offset as usize,
                    basic_type,
                    value.word(thread, &objects),
                    Ordering::Relaxed,
                )
            };
        }
    }
    Ok(objects)
}

fn allocate(thread: &mut Thread, layouts: &[VirtualObject], mut values: &[Rooted]) -> Result<Vec<Local>> {
    if layouts.is_empty() {
        return Ok(Vec::new());
    }
    let pending = thread.take_exception();
    let mut objects = Vec::new();
    for layout in layouts {
        let cached = match (layout.values.first(), values.first()) {
            (Some(&(_, basic_type, _)), Some(&Rooted::Word(word))) if layout.is_box => {
                let number = if basic_type == BasicType::Int { (word as i32).into() } else { word as i64 };
                object::cached_box(thread, layout.class, number).map(|cached| thread.local(cached))
            }
            _ => None,
        };
        values = &values[layout.values.len()..];
        objects.push(match (cached, layout.length) {
            (Some(cached), _) => cached,
            (_, Some(length)) => memory::new_array(thread, layout.class, length as i32)?,
            (_, None) => memory::new_object(thread, layout.class)?,
        });
    }
    if let Some(exception) = pending {
        thread.throw(exception);
    }
    Ok(objects)
}

pub(super) fn view_of(code: &Code, index: usize) -> &DeoptPoint {
    &code.compilation.debugging.as_ref().expect("only debuggable code has views").views[index]
}

/// The values of a stopped compiled frame, in handles of the thread that looks at it.
pub struct Sketch {
    pub(super) base: usize,
    pub(super) code: Arc<Code>,
    pub(super) view: usize,
    pub(super) values: Vec<Rooted>,
}

impl Sketch {
    /// Gives the frame a shadow, and makes it deoptimise. `owner` is its thread, which is suspended or is the calling one.
    pub fn finish(mut self, thread: &mut Thread, owner: Local) -> Result<()> {
        let objects = materialize(thread, view_of(&self.code, self.view), &mut self.values)?;
        let hold = |value: &Rooted| match *value {
            Rooted::Word(word) => Held::Word(word),
            Rooted::Object(object) => Held::object(Some(thread.obj(object))),
            Rooted::Virtual(index) => Held::object(Some(thread.obj(objects[index as usize]))),
        };
        let shadow = Shadow {
            base: self.base,
            code: self.code.clone(),
            view: self.view,
            objects: objects.iter().map(|&object| Global::strong(Some(thread.obj(object)))).collect(),
            values: self.values.iter().map(hold).collect(),
        };
        thread.change_control(thread.obj(owner), |control| {
            control.shadows.retain(|other| other.base != shadow.base);
            control.shadows.push(shadow);
        });
        thread.invalidate_where(|code| std::ptr::eq(code, &*self.code));
        Ok(())
    }
}

/// If the frame that is deoptimising has a shadow, does what [`materialize`] does with the objects and values of that.
pub(crate) fn take_shadow(
    thread: &Thread,
    code: &Code,
    point: &DeoptPoint,
    values: &mut Vec<Rooted>,
) -> Option<Vec<Local>> {
    let owner = thread.owner()?;
    thread.read_control(owner, |control| !control.shadows.is_empty()).filter(|&has_some| has_some)?;
    let base = thread.height();
    let shadow = thread.change_control(owner, |control| {
        control.shadows.retain(|shadow| shadow.base <= base);
        control.shadows.extract_if(.., |shadow| shadow.base == base).next()
    })?;
    let view = view_of(&shadow.code, shadow.view);
    let places =
        |point: &DeoptPoint| point.frames.iter().map(|it| (it.method, it.pc, it.locals.len())).collect::<Vec<_>>();
    if !std::ptr::eq(code, &*shadow.code) || places(view) != places(point) || view.objects.len() != point.objects.len()
    {
        return None;
    }
    let root = |held: &Held| match held {
        Held::Word(word) => Rooted::Word(*word),
        Held::Object(object) => thread.local_of(object).map_or(Rooted::Word(0), Rooted::Object),
    };
    let (before, after) = (view.frames.last()?, point.frames.last()?);
    let mut kept: Vec<Rooted> = shadow.values.iter().map(root).collect();
    if after.stack.len() > before.stack.len() {
        // The call's result is new. Only the lock follows it.
        let following = usize::from(after.lock.is_some());
        kept.insert(kept.len() - following, values[values.len() - following - 1]);
    }
    *values = kept;
    shadow.objects.iter().map(|object| thread.local_of(object)).collect()
}
