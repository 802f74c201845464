//! Classes of events: registering them with the library, and letting it rewrite their methods.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use bytes::Bytes;
use jvm_classfile::model::{self, Body, ElementValue};
use jvm_classfile::{Constant, access};
use jvm_runtime::events::{self, Event, EventKind};
use jvm_runtime::link::{self, Redefinition, Refusal};
use jvm_runtime::meta::PerClass;
use jvm_runtime::throw::{ILLEGAL_ARGUMENT, INTERNAL_ERROR};
use jvm_runtime::{
    BasicType, Cause, ClassRef, FieldRef, KnownClass, KnownMethod, Local, Result, Thread, memory, meta, release, throw,
    vm,
};

use super::log;
use super::tape::class_id;

static EVENT: KnownClass = KnownClass::new("jdk/jfr/Event");

/// What an exception's constructor calls once JDK 17 or 21 has instrumented it.
const OLD_TRACERS: [&str; 3] =
    ["jdk/jfr/internal/instrument/ThrowableTracer", "jdk/jfr/events/Handlers", "jdk/jfr/events/EventConfigurations"];
/// What it calls in JDK 25, and what writes its event in any release.
pub(super) const TRACERS: [&str; 7] = [
    "jdk/internal/event/ThrowableTracer",
    "jdk/jfr/internal/EventWriter",
    "jdk/jfr/internal/event/EventWriter",
    "jdk/jfr/internal/EventWriterKey",
    "jdk/jfr/internal/Bits",
    "jdk/jfr/internal/StringPool",
    "jdk/jfr/internal/consumer/StringParser$Encoding",
];

/// Whether the library has made its recorder.
pub(super) static HAS_RECORDER: AtomicBool = AtomicBool::new(false);
/// Whether a class would have been registered by now if there were a recorder. It is false once that has been seen to.
static IS_OWED: PerClass<AtomicBool> = PerClass::new();

pub(super) fn listen() {
    events::listen(&[EventKind::EventClassInitializing], |event| {
        if let Event::EventClassInitializing { ref mut thread, class } = *event
            && EVENT.loaded().is_some_and(|root| class.is_subtype_of(root))
            && configuration_field(class).is_some()
        {
            IS_OWED.insert(&class, AtomicBool::new(true));
            if HAS_RECORDER.load(SeqCst) {
                register_or_warn(thread, class);
            }
        }
    });
}

/// A class that is abstract or hidden has none.
fn configuration_field(class: ClassRef) -> Option<FieldRef> {
    let field = class.declared_field(link::event_configuration_field().as_bytes())?;
    (field.is_static() && field.access() & access::SYNTHETIC != 0 && field.basic_type() == BasicType::Reference)
        .then_some(field)
}

/// What the class's own `@Registered` says, if it has one.
fn registered_annotation(class: ClassRef) -> Option<bool> {
    let class = model::Class::parse_lenient(class.file()?.bytes()).ok()?;
    let pool = class.pool.view();
    let lists = class.attributes.iter().filter_map(|attribute| match &attribute.body {
        Body::RuntimeVisibleAnnotations(annotations) => Some(annotations),
        _ => None,
    });
    let annotation = lists.flatten().find(|it| pool.utf8(it.descriptor) == Ok(b"Ljdk/jfr/Registered;"))?;
    let is_false =
        |value| matches!(value, &ElementValue::Constant(_, index) if pool.get(index) == Ok(Constant::Integer(0)));
    Some(!annotation.elements.iter().any(|element| is_false(&element.value)))
}

fn register_if_owed(thread: &mut Thread, class: ClassRef) -> Result<()> {
    static RECORDER: KnownClass = KnownClass::new("jdk/jfr/FlightRecorder");
    static REGISTER: KnownMethod = KnownMethod::new(&RECORDER, "register", "(Ljava/lang/Class;)V");
    // Registering waits for the class's initialiser, which on another thread may be waiting for the library.
    let is_elsewhere = class.definition().initializing_thread().is_some_and(|other| other.0 != thread.id());
    let is_owed = !is_elsewhere && IS_OWED.get(&class).is_some_and(|is_owed| is_owed.swap(false, SeqCst));
    if is_owed && !overrides_event_methods(class) && class.ancestry().find_map(registered_annotation) != Some(false) {
        let mirror = thread.mirror(class);
        REGISTER.call(thread, &[mirror.into()])?;
    }
    Ok(())
}

fn register_or_warn(thread: &mut Thread, class: ClassRef) {
    thread.scope(|thread| {
        if let Some(exception) = register_if_owed(thread, class).err().and_then(|_| thread.take_exception()) {
            log::warn(&format!("Could not register the event class {class:?}: {}", thread.describe(exception)));
        }
    });
}

/// Only bytecode that `javac` has not written can do so.
pub(super) fn overrides_event_methods(class: ClassRef) -> bool {
    let declares_one = |class: ClassRef| {
        let methods =
            link::EVENT_METHODS.map(|(name, descriptor)| class.declared_method(name.as_bytes(), descriptor.as_bytes()));
        methods.into_iter().flatten().any(|method| method.access() & access::SYNTHETIC == 0)
    };
    class.ancestry().take_while(|class| !class.is_boot()).any(declares_one)
}

/// A list of the classes of events that are not abstract, and that this thread can use without waiting.
pub(super) fn all(thread: &mut Thread) -> Result<Local> {
    static LIST: KnownClass = KnownClass::new("java/util/ArrayList");
    static NEW: KnownMethod = KnownMethod::new(&LIST, "<init>", "()V");
    static ADD: KnownMethod = KnownMethod::new(&LIST, "add", "(Ljava/lang/Object;)Z");
    let is_usable = |class: &ClassRef| {
        class.is_initialized() || class.definition().initializing_thread().is_some_and(|it| it.0 == thread.id())
    };
    let mut classes = meta::all_classes(thread);
    classes.retain(|class| {
        link::is_event_class(class.definition()) && configuration_field(*class).is_some() && is_usable(class)
    });
    let mirrors: Vec<_> = classes.iter().map(|&class| thread.mirror(class)).collect();
    let list = NEW.construct(thread, &[])?;
    for (class, mirror) in classes.into_iter().zip(mirrors) {
        register_or_warn(thread, class);
        ADD.call(thread, &[list.into(), mirror.into()])?;
    }
    Ok(list)
}

pub(super) fn configuration(thread: &mut Thread, class: ClassRef) -> Result<Option<Local>> {
    link::initialize(thread, class, Cause::Vm)?;
    register_if_owed(thread, class)?;
    // SAFETY: it is a static field of this class that holds a reference.
    Ok(configuration_field(class)
        .and_then(|field| unsafe { thread.local_from_word(thread.mirror_obj(class).load_field(field)) }))
}

pub(super) fn set_configuration(thread: &mut Thread, class: ClassRef, value: Option<Local>) -> bool {
    let admits = |field: &FieldRef| {
        let is_its_type =
            |class: ClassRef| class.is_boot() && field.descriptor() == [b"L", class.name(), b";"].concat();
        value.is_none_or(|value| thread.class_of(value).ancestry().any(is_its_type))
    };
    let Some(field) = configuration_field(class).filter(admits) else { return false };
    // SAFETY: it is a static field of this class, and the value is of its type.
    unsafe { thread.mirror_obj(class).store_field(field, thread.word(value)) };
    true
}

/// Has the library rewrite these classes: those of events, and in JDK 17 and 21 those that do I/O or make exceptions.
pub(super) fn retransform(thread: &mut Thread, array: Local) -> Result<()> {
    let mut batch = Vec::new();
    for index in 0..thread.obj(array).length() {
        let class = jvm_natives::table::mirrored(thread, thread.element(array, index))?;
        let Some((present, base)) =
            class.newest().file().map(|file| file.buffer().clone()).zip(class.retransformation_base())
        else {
            return Err(throw::new(thread, &ILLEGAL_ARGUMENT, &format!("{class:?} has no class file")));
        };
        if Some(class) == meta::THROWABLE.loaded() {
            prepare_for_exceptions(thread, &OLD_TRACERS)?;
        }
        // What an agent starts from must have the events too.
        let original = (base != present).then(|| rewritten(thread, class, &base)).transpose()?;
        batch.push(Redefinition { class, bytes: rewritten(thread, class, &present)?, original });
    }
    link::redefine(thread, batch).map_err(|refusal| match refusal {
        Refusal::Thrown(thrown) => thrown,
        Refusal::Incompatible(reason) => {
            throw::new(thread, &INTERNAL_ERROR, &format!("an instrumented class differs: {reason:?}"))
        }
        _ => throw::new(thread, &INTERNAL_ERROR, "a class could not be instrumented"),
    })
}

fn rewritten(thread: &mut Thread, class: ClassRef, bytes: &[u8]) -> Result<Bytes> {
    static UPCALLS: KnownClass = KnownClass::new("jdk/jfr/internal/JVMUpcalls");
    static OLD: KnownMethod = KnownMethod::new(&UPCALLS, "onRetransform", "(JZLjava/lang/Class;[B)[B");
    static NEW: KnownMethod = KnownMethod::new(&UPCALLS, "onRetransform", "(JZZLjava/lang/Class;[B)[B");
    thread.scope(|thread| {
        let (id, mirror) = ((class_id(class) as i64).into(), thread.mirror(class).into());
        let bytes = memory::new_byte_array(thread, bytes)?.into();
        let result = match release().feature {
            ..21 => OLD.call(thread, &[id, false.into(), mirror, bytes]),
            _ => NEW.call(thread, &[id, false.into(), false.into(), mirror, bytes]),
        };
        let result = throw::if_null(thread, result?.object())?;
        Ok(thread.obj(result).to_vec::<u8>().into())
    })
}

/// Initialises those of these classes that the release has. Every exception's constructor is about to use them, so one
/// whose initialiser first ran at the end of a stack, and failed, would leave the VM unable to throw anything.
pub(super) fn prepare_for_exceptions(thread: &mut Thread, names: &[&str]) -> Result<()> {
    for name in names {
        if let Some(class) = link::load_class(thread, vm().registry.boot_loader(), name.as_bytes(), Cause::Vm)? {
            link::initialize(thread, class, Cause::Vm)?;
        }
    }
    Ok(())
}
