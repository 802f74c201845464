//! Allocating objects and arrays.

use jvm_heap::{ObjPtr, Request, layout};

use crate::exceptions::{CLONE_NOT_SUPPORTED, NEGATIVE_ARRAY_SIZE};
use crate::known::CLONEABLE;
use crate::{BasicType, ClassRef, KnownClass, KnownMethod, Local, Obj, Result, Thread, vm};

/// HotSpot's limit, which programs probe for.
const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

pub(crate) static FINALIZER: KnownClass = KnownClass::new("java/lang/ref/Finalizer");
static REGISTER_FINALIZER: KnownMethod = KnownMethod::new(&FINALIZER, "register", "(Ljava/lang/Object;)V");

impl Thread {
    /// Allocates a zeroed instance of a class that is initialised, or being initialised.
    pub fn new_object(&mut self, class: ClassRef) -> Result<Local> {
        let object = self.allocate(class, class.instance_size(), 0)?;
        if class.is_loader {
            crate::witness::tell(|witness| witness.loader_allocated(self, self.obj(object)));
        }
        Ok(object)
    }

    /// JLS §12.6.1: an object becomes finalizable when `Object`'s constructor has completed on it, or as a clone.
    pub fn make_finalizable(&mut self, object: Local) -> Result<()> {
        if self.class_of(object).has_finalizer() {
            REGISTER_FINALIZER.call(self, &[object.into()])?;
        }
        Ok(())
    }

    pub fn new_array(&mut self, array_class: ClassRef, length: i32) -> Result<Local> {
        if length < 0 {
            return Err(self.throw_new(&NEGATIVE_ARRAY_SIZE, &length.to_string()));
        }
        if length > MAX_ARRAY_LENGTH {
            return Err(self.throw_out_of_memory("Requested array size exceeds VM limit"));
        }
        self.allocate(array_class, array_class.shape().array_size(length as u32), length as u32)
    }

    pub fn new_primitive_array(&mut self, element: BasicType, length: i32) -> Result<Local> {
        self.new_array(vm().primitive_array_class(element), length)
    }

    /// An array whose elements are of class `component`.
    pub fn new_array_of(&mut self, component: ClassRef, length: i32) -> Result<Local> {
        let array_class = self.array_class(component)?;
        self.new_array(array_class, length)
    }

    /// JVMS §6.5, `multianewarray`. The class has at least as many dimensions as there are lengths.
    pub fn new_multi_array(&mut self, array_class: ClassRef, lengths: &[i32]) -> Result<Local> {
        if let Some(&negative) = lengths.iter().find(|&&length| length < 0) {
            return self.new_array(array_class, negative);
        }
        let array = self.new_array(array_class, lengths[0])?;
        if let Some(component) = array_class.component().filter(|_| lengths.len() > 1) {
            for index in 0..lengths[0] as usize {
                self.scope(|thread| {
                    let row = thread.new_multi_array(component, &lengths[1..])?;
                    thread.set_element(array, index, Some(row));
                    Ok(())
                })?;
            }
        }
        Ok(array)
    }

    /// `Object.clone`.
    pub fn clone_object(&mut self, original: Local) -> Result<Local> {
        let class = self.class_of(original);
        let copy = if class.is_array() {
            self.new_array(class, self.obj(original).length() as i32)?
        } else if CLONEABLE.has_instance(self.obj(original))
            && !crate::known::REFERENCE.has_instance(self.obj(original))
        {
            self.new_object(class)?
        } else {
            return Err(self.throw_new(&CLONE_NOT_SUPPORTED, &class.external_name()));
        };
        let (from, to) = (self.obj(original), self.obj(copy));
        let (body, size) = (to.address() + layout::HEADER_SIZE, from.size() - layout::HEADER_SIZE);
        // SAFETY: both objects have this size and layout, and only this thread can reach the copy.
        unsafe {
            std::ptr::copy_nonoverlapping((from.address() + layout::HEADER_SIZE) as *const u8, body as *mut u8, size)
        };
        if class.element_type().is_none_or(|element| element == BasicType::Reference) && !vm().heap.is_young(to.ptr()) {
            vm().heap.dirty_range(body, size);
        }
        self.make_finalizable(copy).map(|()| copy)
    }

    /// The inline path: bumps the allocation buffer, or gives up. `length` is zero for an instance.
    #[inline(always)]
    pub fn try_allocate(&self, class: ClassRef, size: usize, length: u32) -> Option<Obj<'_>> {
        let top = self.tlab.top.get();
        if size > self.tlab.end.get() - top {
            return None;
        }
        self.tlab.top.set(top + size);
        // SAFETY: the range is zeroed and was just taken from this thread's buffer, which is never at address zero.
        Some(unsafe { Thread::format(ObjPtr::from_address(top).unwrap_unchecked(), class, length) })
    }

    /// # Safety
    /// `memory` is zeroed, unused, and large enough.
    #[inline(always)]
    pub(crate) unsafe fn format<'t>(memory: ObjPtr, class: ClassRef, length: u32) -> Obj<'t> {
        // SAFETY: the caller's promise. Only arrays have a length that is not zero.
        unsafe {
            let object = Obj::new(memory);
            object.store(layout::SHAPE_OFFSET, class.address() as u32);
            if length != 0 {
                object.store(layout::LENGTH_OFFSET, length);
            }
            object
        }
    }

    #[inline]
    fn allocate(&mut self, class: ClassRef, size: usize, length: u32) -> Result<Local> {
        if let Some(object) = self.try_allocate(class, size, length) {
            return Ok(self.local(object));
        }
        // Until the object exists, nothing else may be keeping its class loaded.
        self.mirror(class);
        let memory = self.allocate_memory(size, false)?;
        // SAFETY: the heap has just handed the memory out.
        Ok(self.local(unsafe { Thread::format(memory, class, length) }))
    }

    /// Zeroed memory, which the caller formats before it next polls.
    #[cold]
    pub(crate) fn allocate_memory(&mut self, size: usize, pinned: bool) -> Result<ObjPtr> {
        self.stress_point();
        let attempt = |thread: &Thread| {
            if pinned {
                vm().heap.allocate_pinned(size)
            } else {
                thread.with_open_tlab(|tlab| vm().heap.allocate(tlab, size))
            }
        };
        let request = Request { full: false, clear_soft: false, needed: size, pinned };
        let memory = attempt(self).or_else(|| self.collect_and_retry(request, attempt));
        memory.inspect(|_| self.usage.granted.update(|granted| granted.wrapping_add(size)));
        memory.ok_or_else(|| self.throw_out_of_memory("Java heap space"))
    }
}
