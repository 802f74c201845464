//! The runtime calls that compiled code makes.

use jvm_sys::{anchored_stub, preserving_stub};

use super::deoptimize::deoptimize;
use crate::{ClassRef, Local, MethodRef, Obj, Result, Thread, call, link, memory, meta, sync, throw, vm};

/// Declares [`Helper`]. Each body takes the thread and up to five words, and returns a word. The thread has a fresh
/// handle scope, and a thrown exception stays pending.
macro_rules! helpers {
    ($($(#[$doc:meta])* $name:ident($thread:ident $(, $argument:ident)*) $body:block)*) => {
        /// A call into the runtime. Unless it is marked as a leaf it may collect, throw or be walked, so it needs a
        /// call site and a return barrier check.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum Helper {
            $($(#[$doc])* $name,)*
        }

        impl Helper {
            /// The address to call: with the System V convention or, if `preserve_all`, with Cranelift's `PreserveAll`,
            /// and then the result is at [`Thread::HELPER_RESULT_OFFSET`].
            pub fn address(self, preserve_all: bool) -> usize {
                match self {
                    $(Helper::$name => {
                        extern "C" fn body(thread: &mut Thread $(, $argument: u64)*) -> u64 {
                            thread.scope(|$thread| -> Result<u64> { $body }).unwrap_or(0)
                        }
                        anchored_stub!(Thread, plain => body);
                        preserving_stub!(Thread, preserving => body);
                        if preserve_all { preserving as *const () as usize } else { plain as *const () as usize }
                    })*
                }
            }
        }
    };
}

helpers! {
    /// `()`: the stack check at a method's entry failed. Stops for a safepoint, or throws `StackOverflowError`.
    StackCheck(thread) {
        sync::poll_and_serve(thread)?;
        throw::check_stack(thread).map(|()| 0)
    }
    /// `()`: a loop's poll fired. It throws only what comes from outside the code, as from `Thread.stop`.
    Poll(thread) {
        sync::poll_and_serve(thread).map(|()| 0)
    }
    /// `(point, buffer) -> result`: see [`crate::code::DeoptPoint`]. Its call site has no scope and no references.
    Deoptimize(thread, point, buffer) {
        // SAFETY: compiled code passes one of its own points, and the buffer that it filled.
        unsafe { deoptimize(thread, point as u32, buffer as *const u64) }
    }
    /// `(class) -> object`, for an initialised class. The object may be old, so stores into it need the card mark.
    NewObject(thread, class) {
        memory::new_object(thread, class_at(class)).map(|object| thread.obj(object).word())
    }
    /// `(object)`, on which `Object`'s constructor has just completed.
    MakeFinalizable(thread, object) {
        let object = non_null(thread, object)?;
        call::make_finalizable(thread, object).map(|()| 0)
    }
    /// `(array class, length) -> array`. The array may be old.
    NewArray(thread, class, length) {
        memory::new_array(thread, class_at(class), length as i32).map(|array| thread.obj(array).word())
    }
    /// `(class, length) -> object`, an instance or an array, or zero if it does not fit. Never throws. Until the next
    /// safepoint, stores into the object need no card mark.
    TryAllocate(thread, class, length) {
        let class = class_at(class);
        let object = if class.is_array() { memory::new_array(thread, class, length as i32) } else { memory::new_object(thread, class) };
        let Ok(object) = object.inspect_err(|_| thread.clear_exception()) else { return Ok(0) };
        let object = thread.obj(object);
        // SAFETY: it is an object.
        unsafe { jvm_heap::access::prepare_for_filling(&vm().heap, object.ptr()) };
        Ok(object.word())
    }
    /// `(object) -> copy`, or zero if `Object.clone` would refuse.
    TryClone(thread, object) {
        let object = non_null(thread, object)?;
        if !thread.obj(object).is_a(&meta::CLONEABLE) || thread.obj(object).is_a(&meta::REFERENCE) {
            return Ok(0);
        }
        call::clone_object(thread, object).map(|copy| thread.obj(copy).word())
    }
    /// `(array class, count, address of count words of lengths) -> array`
    NewMultiArray(thread, class, count, lengths) {
        // SAFETY: compiled code stored that many words in its frame.
        let words = unsafe { std::slice::from_raw_parts(lengths as *const u64, count as u32 as usize) };
        let lengths: Vec<i32> = words.iter().map(|&word| word as i32).collect();
        memory::new_multi_array(thread, class_at(class), &lengths).map(|array| thread.obj(array).word())
    }
    /// `(class)`: initialises it, unless this thread is doing so.
    Initialize(thread, class) {
        link::initialize(thread, class_at(class), crate::Cause::StaticCall).map(|()| 0)
    }
    /// `(object)`
    MonitorEnter(thread, object) {
        let object = non_null(thread, object)?;
        sync::monitor_enter_unpinned(thread, object);
        Ok(0)
    }
    /// `(object)`. A pending exception stays pending, unless this throws another.
    MonitorExit(thread, object) {
        let object = non_null(thread, object)?;
        sync::monitor_exit(thread, object).map(|()| 0)
    }
    /// Leaf: `(object) -> whether the thread owned the monitor`
    TryMonitorExit(thread, object) {
        // SAFETY: compiled code passes a reference, and nothing collects.
        Ok(unsafe { Obj::from_word(object) }.is_some_and(|object| sync::try_monitor_exit(thread, object)).into())
    }
    /// Leaf: `(object)`, whose lock has just been released and is marked as contended.
    WakeContender(_thread, object) {
        // SAFETY: compiled code passes a reference, and nothing collects.
        unsafe { Obj::from_word(object) }.inspect(|&object| sync::wake_contender(object));
        Ok(0)
    }
    /// Leaf: `(class, target) -> whether the class is a subtype`
    IsSubtype(_thread, class, target) {
        Ok(class_at(class).is_subtype_of(class_at(target)).into())
    }
    /// Leaf: `(class, resolved method) -> method`, or zero if [`Helper::Select`] would throw.
    TrySelect(_thread, class, resolved) {
        Ok(class_at(class).select(method_at(resolved)).map_or(0, |method| method.address() as u64))
    }
    /// `()`
    ThrowNullPointer(thread) {
        Err(throw::null_pointer(thread))
    }
    /// `(index, length)`
    ThrowIndexOutOfBounds(thread, index, length) {
        Err(throw::index_out_of_bounds(thread, index as i32, length as i32))
    }
    /// `()`
    ThrowDivisionByZero(thread) {
        Err(throw::division_by_zero(thread))
    }
    /// `(the object's class, the wanted class)`
    ThrowClassCast(thread, from, to) {
        Err(throw::class_cast(thread, class_at(from), class_at(to)))
    }
    /// `(the value's class)`
    ThrowArrayStore(thread, class) {
        Err(throw::array_store(thread, class_at(class)))
    }
    /// `(receiver's class, referenced class, resolved method) -> method`, or throws what the call would.
    Select(thread, receiver, referenced, resolved) {
        call::select(thread, class_at(receiver), class_at(referenced), method_at(resolved)).map(|m| m.address() as u64)
    }
}

fn class_at(word: u64) -> ClassRef {
    // SAFETY: compiled code passes the classes of live objects, or ones that it keeps alive.
    unsafe { ClassRef::from_compact(word as u32) }.expect("compiled code passes a class")
}

fn method_at(word: u64) -> MethodRef {
    // SAFETY: compiled code keeps the classes of the methods that it names alive.
    unsafe { MethodRef::from_compact(word as u32) }.expect("compiled code passes a method")
}

fn non_null(thread: &mut Thread, word: u64) -> Result<Local> {
    // SAFETY: compiled code passes a reference, and nothing has collected since.
    let object = unsafe { thread.local_from_word(word) };
    throw::if_null(thread, object)
}
