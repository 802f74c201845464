//! Reading, writing and copying arrays.

use jvm_heap::layout::{ELEMENTS_OFFSET, LENGTH_OFFSET, REF_SIZE};

use crate::exceptions::{ARRAY_INDEX_OUT_OF_BOUNDS, ARRAY_STORE};
use crate::{BasicType, ClassRef, Local, Obj, Primitive, Result, Thread, vm};

impl<'t> Obj<'t> {
    /// An array's length.
    #[inline]
    pub fn length(self) -> usize {
        assert!(self.class().is_array(), "a {:?} is not an array", self.class());
        // SAFETY: it is an array.
        unsafe { self.load::<u32>(LENGTH_OFFSET) as usize }
    }

    /// The address of an array's first element.
    #[inline]
    pub fn elements(self) -> *mut u8 {
        (self.address() + ELEMENTS_OFFSET) as *mut u8
    }

    /// The elements of a primitive array whose elements are as wide as `T`. Java code may be writing them meanwhile.
    #[inline]
    pub fn as_slice<T: Primitive>(self) -> &'t [T] {
        let class = self.class();
        assert!(!class.is_reference_array() && 1 << class.shape().element_shift == size_of::<T>(), "{class:?}");
        // SAFETY: the array has that many elements of this width, and every bit pattern is a `T`.
        unsafe { std::slice::from_raw_parts(self.elements().cast(), self.length()) }
    }

    /// Copies `values` into a primitive array, from index `start`.
    pub fn write_slice<T: Primitive>(self, start: usize, values: &[T]) {
        assert!(start + values.len() <= self.as_slice::<T>().len());
        // SAFETY: the width and the range were checked.
        unsafe { std::ptr::copy(values.as_ptr(), self.elements().cast::<T>().add(start), values.len()) };
    }

    #[inline]
    fn element_offset(self, index: usize) -> usize {
        assert!(self.class().is_reference_array() && index < self.length());
        ELEMENTS_OFFSET + index * REF_SIZE
    }

    #[inline]
    pub fn element(self, index: usize) -> Option<Obj<'t>> {
        // SAFETY: `element_offset` checks the type and the index.
        unsafe { self.load_ref(self.element_offset(index)) }
    }

    /// Stores an element, whose class the array must admit.
    #[inline]
    pub fn set_element(self, index: usize, value: Option<Obj<'_>>) {
        debug_assert!(value.is_none_or(|value| self.admits(value)));
        // SAFETY: `element_offset` checks the type and the index.
        unsafe { self.store_ref(self.element_offset(index), value) }
    }

    /// Whether `value` may be stored in this array of references.
    #[inline(always)]
    pub fn admits(self, value: Obj<'_>) -> bool {
        self.class().component().is_some_and(|component| value.is_instance_of(component))
    }
}

/// `System.arraycopy`, which returns false where that throws. It never collects, so compiled code may call it as a leaf.
#[inline]
pub fn try_copy(from: Obj, from_index: i32, to: Obj, to_index: i32, count: i32) -> bool {
    let (from_class, to_class) = (from.class(), to.class());
    let fits = |array: Obj, index: i32| index as usize + count as usize <= array.length();
    let are_references = || from_class.is_reference_array() && to_class.is_reference_array();
    if !(from_class == to_class && to_class.is_array() || are_references()) {
        return false;
    }
    if from_index | to_index | count < 0 || !fits(from, from_index) || !fits(to, to_index) {
        return false;
    }
    if from_class != to_class && !from_class.is_subtype_of(to_class) {
        return copy_admitted(from, from_index as usize, to, to_index as usize, count as usize);
    }
    let shift = to_class.shape().element_shift;
    let source = from.elements().wrapping_add((from_index as usize) << shift);
    let target = to.elements().wrapping_add((to_index as usize) << shift);
    let bytes = (count as usize) << shift;
    if to_class.is_reference_array() {
        // SAFETY: both ranges were checked, and the target admits every element of the source.
        unsafe { jvm_sys::processor::copy_whole_words(source.cast(), target.cast(), count as usize) };
        if bytes != 0 && !vm().heap.is_young(to.ptr()) {
            vm().heap.dirty_range(target as usize, bytes);
        }
    } else {
        // SAFETY: both ranges were checked.
        unsafe { std::ptr::copy(source, target, bytes) };
    }
    true
}

/// Copies between different arrays, up to the first element that the target does not admit.
#[inline(never)]
fn copy_admitted(from: Obj, start: usize, to: Obj, at: usize, count: usize) -> bool {
    (0..count).all(|index| {
        let element = from.element(start + index);
        element.is_none_or(|element| to.admits(element)).then(|| to.set_element(at + index, element)).is_some()
    })
}

impl Thread {
    pub fn element(&self, array: Local, index: usize) -> Option<Local> {
        self.obj(array).element(index).map(|element| self.local(element))
    }

    pub fn set_element(&self, array: Local, index: usize, value: Option<Local>) {
        self.obj(array).set_element(index, value.map(|value| self.obj(value)));
    }

    pub fn new_array_from<T: Primitive>(&mut self, values: &[T]) -> Result<Local> {
        let array = self.new_primitive_array(T::TYPE, values.len().try_into().unwrap_or(i32::MAX))?;
        self.obj(array).write_slice(0, values);
        Ok(array)
    }

    /// A `byte[]`.
    pub fn new_byte_array(&mut self, bytes: &[u8]) -> Result<Local> {
        let array = self.new_primitive_array(BasicType::Byte, bytes.len().try_into().unwrap_or(i32::MAX))?;
        self.obj(array).write_slice(0, bytes);
        Ok(array)
    }

    /// An array of `component` whose elements `make` creates from `items`, each in a handle scope of its own.
    pub fn collect_array<T>(
        &mut self,
        component: ClassRef,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut make: impl FnMut(&mut Thread, T) -> Result<Option<Local>>,
    ) -> Result<Local> {
        let items = items.into_iter();
        let array = self.new_array_of(component, items.len() as i32)?;
        for (index, item) in items.enumerate() {
            self.scope(|thread| make(thread, item).map(|element| thread.set_element(array, index, element)))?;
        }
        Ok(array)
    }

    /// `System.arraycopy`, with HotSpot's messages.
    pub fn copy_array(
        &mut self,
        from: Option<Local>,
        start: i32,
        to: Option<Local>,
        at: i32,
        count: i32,
    ) -> Result<()> {
        let (from, to) = (self.non_null(from)?, self.non_null(to)?);
        if try_copy(self.obj(from), start, self.obj(to), at, count) {
            return Ok(());
        }
        let (from_class, to_class) = (self.class_of(from), self.class_of(to));
        if let Some(message) = type_mismatch(from_class, to_class) {
            return Err(self.throw_new(&ARRAY_STORE, &format!("arraycopy: {message}")));
        }
        if let Some(message) = out_of_range(self.obj(from), start, self.obj(to), at, count) {
            return Err(self.throw_new(&ARRAY_INDEX_OUT_OF_BOUNDS, &format!("arraycopy: {message}")));
        }
        let [from, to] = [from_class, to_class].map(|class| class.component().unwrap_or(class));
        let message = if to.is_subtype_of(from) {
            format!(
                "arraycopy: element type mismatch: can not cast one of the elements of {from:?}[] to the type of the \
                 destination array, {to:?}"
            )
        } else {
            format!("arraycopy: type mismatch: can not copy {from:?}[] into {to:?}[]")
        };
        Err(self.throw_new(&ARRAY_STORE, &message))
    }
}

fn element_name(class: ClassRef) -> &'static str {
    class.element_type().filter(|&element| element != BasicType::Reference).map_or("object array", BasicType::java_name)
}

fn type_mismatch(from: ClassRef, to: ClassRef) -> Option<String> {
    if !from.is_array() {
        Some(format!("source type {from:?} is not an array"))
    } else if !to.is_array() {
        Some(format!("destination type {to:?} is not an array"))
    } else {
        (from.element_type() != to.element_type())
            .then(|| format!("type mismatch: can not copy {}[] into {}[]", element_name(from), element_name(to)))
    }
}

fn out_of_range(from: Obj, start: i32, to: Obj, at: i32, count: i32) -> Option<String> {
    let ends = [("source", from, start), ("destination", to, at)];
    let bounds = |array: Obj| format!("out of bounds for {}[{}]", element_name(array.class()), array.length());
    if let Some((which, array, index)) = ends.into_iter().find(|&(.., index)| index < 0) {
        return Some(format!("{which} index {index} {}", bounds(array)));
    }
    if count < 0 {
        return Some(format!("length {count} is negative"));
    }
    let last = |index: i32| index as usize + count as usize;
    let (which, array, index) = ends.into_iter().find(|&(_, array, index)| last(index) > array.length())?;
    Some(format!("last {which} index {} {}", last(index), bounds(array)))
}
