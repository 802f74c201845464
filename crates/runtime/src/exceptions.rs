//! Throwing and catching, and the exceptions that the VM itself throws.

use jvm_loader::LinkError;

use crate::known::THROWABLE;
use crate::witness::Reason;
use crate::{ClassRef, Global, KnownClass, KnownField, KnownMethod, Local, Obj, Reference, Thread, Value, vm};

pub type Result<T> = std::result::Result<T, Thrown>;

/// Says that the thread has a pending exception.
#[derive(Debug)]
pub struct Thrown {
    _private: (),
}

impl Thrown {
    /// For code that has just seen [`Thread::has_exception`] answer true.
    #[inline(always)]
    pub fn pending() -> Thrown {
        Thrown { _private: () }
    }
}

macro_rules! exception_classes {
    ($($name:ident = $class:literal,)*) => {
        $(pub static $name: KnownClass = KnownClass::new(concat!("java/lang/", $class));)*
    };
}

exception_classes! {
    ABSTRACT_METHOD_ERROR = "AbstractMethodError",
    ARITHMETIC = "ArithmeticException",
    ARRAY_INDEX_OUT_OF_BOUNDS = "ArrayIndexOutOfBoundsException",
    ARRAY_STORE = "ArrayStoreException",
    BOOTSTRAP_METHOD_ERROR = "BootstrapMethodError",
    CLASS_CAST = "ClassCastException",
    CLASS_FORMAT_ERROR = "ClassFormatError",
    CLASS_NOT_FOUND = "ClassNotFoundException",
    CLONE_NOT_SUPPORTED = "CloneNotSupportedException",
    ERROR = "Error",
    EXCEPTION_IN_INITIALIZER = "ExceptionInInitializerError",
    ILLEGAL_ACCESS_ERROR = "IllegalAccessError",
    ILLEGAL_ARGUMENT = "IllegalArgumentException",
    ILLEGAL_MONITOR_STATE = "IllegalMonitorStateException",
    ILLEGAL_STATE = "IllegalStateException",
    ILLEGAL_THREAD_STATE = "IllegalThreadStateException",
    INCOMPATIBLE_CLASS_CHANGE = "IncompatibleClassChangeError",
    INDEX_OUT_OF_BOUNDS = "IndexOutOfBoundsException",
    INSTANTIATION = "InstantiationException",
    INSTANTIATION_ERROR = "InstantiationError",
    INTERNAL_ERROR = "InternalError",
    INTERRUPTED = "InterruptedException",
    LINKAGE_ERROR = "LinkageError",
    NEGATIVE_ARRAY_SIZE = "NegativeArraySizeException",
    NO_CLASS_DEF_FOUND = "NoClassDefFoundError",
    NO_SUCH_FIELD_ERROR = "NoSuchFieldError",
    NO_SUCH_METHOD_ERROR = "NoSuchMethodError",
    NULL_POINTER = "NullPointerException",
    OUT_OF_MEMORY = "OutOfMemoryError",
    STACK_OVERFLOW = "StackOverflowError",
    UNSATISFIED_LINK = "UnsatisfiedLinkError",
    UNSUPPORTED_OPERATION = "UnsupportedOperationException",
    VERIFY_ERROR = "VerifyError",
}

pub static DETAIL_MESSAGE: KnownField<Reference> = KnownField::new(&THROWABLE, "detailMessage");
pub static CAUSE: KnownField<Reference> = KnownField::new(&THROWABLE, "cause");
static INIT_CAUSE: KnownMethod =
    KnownMethod::new(&THROWABLE, "initCause", "(Ljava/lang/Throwable;)Ljava/lang/Throwable;");

/// An exception whose construction fails this many times over means that the class library cannot run at all.
const MAX_THROW_DEPTH: u8 = 16;

impl Thread {
    /// Makes `exception` pending, in place of any other.
    pub fn throw(&self, exception: Local) -> Thrown {
        self.throw_obj(self.obj(exception))
    }

    #[inline]
    pub fn throw_obj(&self, exception: Obj<'_>) -> Thrown {
        self.exception.set(exception.address());
        self.return_barrier.set(0);
        Thrown { _private: () }
    }

    #[inline(always)]
    pub fn has_exception(&self) -> bool {
        self.exception.get() != 0
    }

    /// The pending exception.
    #[inline]
    pub fn exception(&self) -> Option<Obj<'_>> {
        // SAFETY: the word is a root of this thread.
        unsafe { Obj::from_word(self.exception.get() as u64) }
    }

    #[inline]
    pub fn clear_exception(&self) {
        self.exception.set(0);
        self.return_barrier.set(usize::MAX);
        if self.deopt_barrier.get() != usize::MAX {
            // The exception may have unwound the frame that the barrier was for.
            self.update_deopt_barrier();
        }
    }

    pub fn take_exception(&self) -> Option<Local> {
        self.exception().map(|exception| self.local(exception)).inspect(|_| self.clear_exception())
    }

    /// Takes the pending exception if it is an instance of `class`.
    pub fn catch(&self, class: &KnownClass) -> Option<Local> {
        self.exception().filter(|&exception| class.has_instance(exception)).and_then(|_| self.take_exception())
    }

    #[cold]
    pub fn throw_new(&mut self, class: &KnownClass, message: &str) -> Thrown {
        match (vm().options.release.reword)(class.name(), message).as_deref() {
            Some("") => self.throw_empty(class),
            reworded => self.throw_caused(class, reworded.unwrap_or(message), None),
        }
    }

    /// Throws an exception that has no message.
    #[cold]
    pub fn throw_empty(&mut self, class: &KnownClass) -> Thrown {
        self.throw_built(|thread| class.load(thread).and_then(|class| thread.new_exception(class, None, None)))
    }

    #[cold]
    pub(crate) fn throw_caused(&mut self, class: &KnownClass, message: &str, cause: Option<Local>) -> Thrown {
        self.throw_built(|thread| {
            let class = class.load(thread)?;
            let message = thread.new_string(message)?;
            thread.new_exception(class, Some(message), cause)
        })
    }

    /// The one place where the loader's errors become Java ones.
    #[cold]
    pub fn throw_link_error(&mut self, error: LinkError) -> Thrown {
        self.throw_new(&KnownClass::new(error.kind.class_name()), &error.message)
    }

    /// Throws what `build` makes or, if that fails, whatever it threw.
    pub fn throw_built(&mut self, build: impl FnOnce(&mut Thread) -> Result<Local>) -> Thrown {
        self.clear_exception();
        let depth = self.throw_depth.replace(self.throw_depth.get() + 1);
        assert!(depth < MAX_THROW_DEPTH, "the class library cannot construct exceptions");
        let thrown = self.scope(|thread| build(thread).map_or_else(|thrown| thrown, |built| thread.throw(built)));
        self.throw_depth.set(depth);
        thrown
    }

    /// Constructs an exception with the constructor that takes a message, or nothing.
    pub fn new_exception(&mut self, class: ClassRef, message: Option<Local>, cause: Option<Local>) -> Result<Local> {
        self.initialize(class, crate::Cause::Vm)?;
        let (descriptor, arguments): (&str, &[Value]) =
            if message.is_some() { ("(Ljava/lang/String;)V", &[message.into()]) } else { ("()V", &[]) };
        let Some(constructor) = class.declared_method(b"<init>", descriptor.as_bytes()) else {
            return Err(
                self.throw_new(&NO_SUCH_METHOD_ERROR, &format!("{class:?}: method '<init>{descriptor}' not found"))
            );
        };
        let exception = self.construct(constructor, arguments)?;
        if cause.is_some() {
            INIT_CAUSE.call(self, &[exception.into(), cause.into()])?;
        }
        Ok(exception)
    }

    #[inline(always)]
    pub fn non_null(&mut self, object: Option<Local>) -> Result<Local> {
        object.ok_or_else(|| self.throw_null_pointer())
    }

    /// The library asks for the helpful message later, through the backtrace.
    pub fn throw_null_pointer(&mut self) -> Thrown {
        self.throw_empty(&NULL_POINTER)
    }

    pub fn throw_index_out_of_bounds(&mut self, index: i32, length: i32) -> Thrown {
        self.throw_new(&ARRAY_INDEX_OUT_OF_BOUNDS, &format!("Index {index} out of bounds for length {length}"))
    }

    pub fn throw_division_by_zero(&mut self) -> Thrown {
        self.throw_new(&ARITHMETIC, "/ by zero")
    }

    pub fn throw_class_cast(&mut self, from: ClassRef, to: ClassRef) -> Thrown {
        self.throw_new(&CLASS_CAST, &jvm_loader::describe_cast(from.definition(), to.definition()))
            .because(self, Reason::Cast { from, to: Some(to) })
    }

    pub fn throw_array_store(&mut self, value: ClassRef) -> Thrown {
        self.throw_new(&ARRAY_STORE, &value.external_name()).because(self, Reason::Cast { from: value, to: None })
    }

    /// Runs no Java code, as there is no stack for it.
    #[cold]
    pub fn throw_stack_overflow(&mut self) -> Thrown {
        let class = STACK_OVERFLOW.loaded().expect("the stack overflowed during bootstrap");
        self.clear_exception();
        self.scope(|thread| match thread.unconstructed_error(class, None) {
            Ok(error) => thread.throw(error),
            Err(thrown) => thrown,
        })
    }

    /// Runs no Java code. If there is no room even for the error, it throws one that was made at start-up.
    #[cold]
    pub fn throw_out_of_memory(&mut self, message: &str) -> Thrown {
        let (Some(spare), Some(class)) = (vm().spare_out_of_memory.get(), OUT_OF_MEMORY.loaded()) else {
            crate::boot::fail("Too small maximum heap");
        };
        if self.out_of_memory.replace(true) {
            return self.throw_obj(spare.get(self).expect("the slot is strong"));
        }
        tracing::info!(message, "out of memory");
        self.clear_exception();
        vm().services.out_of_memory(self, message);
        let thrown = self.scope(|thread| match thread.unconstructed_error(class, Some(message)) {
            Ok(error) => thread.throw(error),
            Err(thrown) => thrown,
        });
        self.out_of_memory.set(false);
        thrown
    }

    fn unconstructed_error(&mut self, class: ClassRef, message: Option<&str>) -> Result<Local> {
        let error = self.new_object(class)?;
        let message = message.map(|message| self.intern_mutf8(message.as_bytes())).transpose()?;
        self.set_field(error, &DETAIL_MESSAGE, message);
        self.fill_in_stack_trace(error).map(|()| error)
    }

    pub(crate) fn preallocate_errors(&mut self) -> Result<()> {
        STACK_OVERFLOW.initialize(self)?;
        let class = OUT_OF_MEMORY.initialize(self)?;
        let spare = self.unconstructed_error(class, Some("Java heap space"))?;
        vm().spare_out_of_memory.get_or_init(|| Global::strong(Some(self.obj(spare))));
        Ok(())
    }

    /// The class and message of an exception, as `Throwable.toString` would give them, without running Java code.
    pub fn describe(&self, exception: Local) -> String {
        let exception = self.obj(exception);
        match exception.get_ref(&DETAIL_MESSAGE) {
            Some(message) => format!("{:?}: {}", exception.class(), message.to_text()),
            None => exception.class().external_name(),
        }
    }
}
