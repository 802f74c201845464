//! Stack traces: recording them in a `Throwable`, and turning frames into `StackTraceElement`s.

use jvm_classfile::access;
use jvm_runtime::memory::Backtrace;
use jvm_runtime::meta::CLASS_LOADER;
use jvm_runtime::thread::Activation;
use jvm_runtime::throw::INDEX_OUT_OF_BOUNDS;
use jvm_runtime::{KnownClass, KnownField, Load, Local, Reference, Result, Thread, flags, memory, throw};

use super::class::{class_name, loader_object};
use super::members::set_class;
use super::{frame_names, null_message, stack_walk};
use crate::table::{Table, natives};

pub(super) const THROWABLE_TABLE: Table = natives!("java/lang/Throwable" { "fillInStackTrace" => fill_in });
pub(super) const ELEMENT_TABLE: Table = natives!("java/lang/StackTraceElement" {
    "initStackTraceElements" => describe_backtrace,
    "initStackTraceElement" => describe_walked_frame,
});
pub(super) const NULL_POINTER_TABLE: Table = natives!("java/lang/NullPointerException" {
    "getExtendedNPEMessage" => helpful_message,
});

static ELEMENT: KnownClass = KnownClass::new("java/lang/StackTraceElement");
static CLASS_OBJECT: KnownField<Reference> = KnownField::new(&ELEMENT, "declaringClassObject");
static CLASS_NAME: KnownField<Reference> = KnownField::new(&ELEMENT, "declaringClass");
static METHOD_NAME: KnownField<Reference> = KnownField::new(&ELEMENT, "methodName");
static FILE_NAME: KnownField<Reference> = KnownField::new(&ELEMENT, "fileName");
static LINE_NUMBER: KnownField<i32> = KnownField::new(&ELEMENT, "lineNumber");
static LOADER_NAME: KnownField<Reference> = KnownField::new(&ELEMENT, "classLoaderName");
static MODULE_NAME: KnownField<Reference> = KnownField::new(&ELEMENT, "moduleName");
static MODULE_VERSION: KnownField<Reference> = KnownField::new(&ELEMENT, "moduleVersion");
static NAME_OF_LOADER: KnownField<Reference> = KnownField::new(&CLASS_LOADER, "name");

const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

/// A `StackTraceElement[]`. The frames' classes need only be loaded when the call starts.
pub fn stack_trace_elements(thread: &mut Thread, frames: &[Activation]) -> Result<Local> {
    for frame in frames {
        thread.mirror(frame.method.class());
    }
    let class = ELEMENT.initialize(thread)?;
    memory::collect_array(thread, class, frames, |thread, &frame| {
        let element = memory::new_object(thread, class)?;
        describe(thread, element, frame).map(|()| Some(element))
    })
}

fn fill_in(thread: &mut Thread, throwable: Local) -> Local {
    // With no memory for the trace, the exception goes without one.
    if memory::fill_in_stack_trace(thread, throwable).is_err() {
        thread.clear_exception();
    }
    throwable
}

fn describe_backtrace(thread: &mut Thread, elements: Local, throwable: Local) -> Result<()> {
    // Another thread may replace the record, which is what keeps the methods loaded.
    describe_record(thread, elements, thread.field(throwable, &jvm_runtime::memory::BACKTRACE))
}

/// Fills `elements` from the value of a `Throwable.backtrace`.
pub(crate) fn describe_record(thread: &mut Thread, elements: Local, record: Option<Local>) -> Result<()> {
    // SAFETY: the library passes that field.
    let backtrace = record.and_then(|record| unsafe { Backtrace::read(thread.obj(record)) });
    let frames = backtrace.map_or_else(Vec::new, |backtrace| backtrace.frames);
    if frames.len() != thread.obj(elements).length() {
        return Err(throw::empty(thread, &INDEX_OUT_OF_BOUNDS));
    }
    frames.into_iter().enumerate().try_for_each(|(index, frame)| {
        thread.scope(|thread| {
            let element = throw::if_null(thread, thread.element(elements, index))?;
            describe(thread, element, frame)
        })
    })
}

fn describe_walked_frame(thread: &mut Thread, element: Local, info: Local) -> Result<()> {
    let frame = stack_walk::activation_of(thread, info)?;
    describe(thread, element, frame)
}

pub(crate) fn describe(thread: &mut Thread, element: Local, frame: Activation) -> Result<()> {
    let (method, class) = (frame.method, frame.method.class());
    let name = class_name(thread, class)?;
    thread.set_field(element, &CLASS_NAME, Some(name));
    if jvm_runtime::base::release().has_modules {
        set_class(thread, element, &CLASS_OBJECT, class);
        thread
            .obj(element)
            .set_ref(&LOADER_NAME, loader_object(thread, class).and_then(|l| l.get_ref(&NAME_OF_LOADER)));
    }
    let name = frame_names::method_name(thread, method)?;
    thread.set_field(element, &METHOD_NAME, name);
    let file = frame_names::source_file(thread, *method.origin())?;
    thread.set_field(element, &FILE_NAME, file);
    if let Some(module) = frame_names::module_name(thread, class)? {
        thread.set_field(element, &MODULE_NAME, Some(module));
        let version = frame_names::module_version(thread, class)?;
        thread.set_field(element, &MODULE_VERSION, version);
    }
    let unknown = if method.access() & access::NATIVE != 0 { NATIVE_LINE } else { UNKNOWN_LINE };
    thread.obj(element).set(&LINE_NUMBER, frame_names::line_number(frame).map_or(unknown, i32::from));
    Ok(())
}

fn helpful_message(thread: &mut Thread, exception: Local) -> Result<Option<Local>> {
    let is_wanted = flags().show_code_details_in_exception_messages.get();
    let backtrace = Backtrace::of(thread.obj(exception)).filter(|backtrace| is_wanted && !backtrace.top_is_hidden);
    let message = backtrace.and_then(|backtrace| null_message::describe(*backtrace.frames.first()?));
    message.map(|message| memory::new_string(thread, &message)).transpose()
}
