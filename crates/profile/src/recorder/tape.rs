//! The events and constants that have not reached a file, and which constants the present generation has.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{LazyLock, OnceLock};

use jvm_classfile::mutf8::to_string_lossy;
use jvm_loader::{Loader, Module};
use jvm_runtime::meta::{CLASS_LOADER, PerClass};
use jvm_runtime::thread::Tier;
use jvm_runtime::{ClassRef, MethodRef, Obj, Thread, link, vm};
use jvm_sys::Semaphore;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::encoding::{NULL_STRING, put_event, put_number, put_text, put_utf16};
use super::schema::{self, CLASS, FIRST_CLASS_ID, Field, STACK_TRACE, STRING, THREAD, Type};
use super::settings::{IS_RECORDING, MEMORY_SIZE};
use super::threads::{self, Description};
use crate::sampler::Stack;

/// The tape is due to be taken once it has this part of the memory that it may.
const DUE_SHARE: usize = 8;

/// Only a running thread locks it.
pub(super) static TAPE: LazyLock<Mutex<Tape>> = LazyLock::new(Mutex::default);
/// Is posted when the tape is due to be taken.
pub(super) static DUE: OnceLock<&Semaphore> = OnceLock::new();
/// The bytes of events that have been dropped and not reported.
pub(super) static LOST: AtomicUsize = AtomicUsize::new(0);

/// The value of a field.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    /// Null, or what tools show as not available.
    Missing,
    /// Also a truth value, or the number of a constant.
    Number(i64),
    Decimal(f64),
    /// Also for a constant that has only a text.
    Text(&'a str),
    Class(ClassRef),
    Loader(&'a Loader),
    Method(MethodRef),
    Thread(&'a Description),
    Stack(&'a Stack),
    Struct(Fields<'a>),
    List(&'a [Value<'a>]),
}

/// Those that the type lacks in this release are passed over.
pub(super) type Fields<'a> = &'a [(&'a str, Value<'a>)];

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl From<$type> for Value<'_> {
            fn from(number: $type) -> Self {
                Value::Number(number as i64)
            }
        }
    )*};
}
numbers!(bool, u16, i32, u32, i64, u64, usize, u128);

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Value::Text(text)
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Missing, T::into)
    }
}

/// A stretch of the tape.
#[derive(Default)]
pub(super) struct Segment {
    pub(super) events: Vec<u8>,
    /// For each type: how many constants there are, and each one's number and value.
    pub(super) pools: FxHashMap<u64, (u64, Vec<u8>)>,
    pub(super) size: usize,
}

/// The constants of one generation.
#[derive(Default)]
struct Known {
    /// Those whose numbers last: each with its type.
    lasting: FxHashSet<(&'static str, u64)>,
    /// By type, loader if any, and name.
    named: FxHashMap<(u64, u64, String), u64>,
    methods: FxHashMap<MethodRef, u64>,
    stacks: FxHashMap<Stack, u64>,
    /// The strings of the library's pool: each one's number and value.
    strings: Vec<(u64, Vec<u8>)>,
    /// What the generation has put on the tape, in bytes.
    size: usize,
}

#[derive(Default)]
pub(super) struct Tape {
    segment: Segment,
    known: Known,
    last_id: u64,
    is_due: bool,
    /// The platform threads, by the system's number.
    pub(super) threads: FxHashMap<i32, Description>,
    /// The threads whose events are not wanted.
    pub(super) excluded: FxHashSet<u64>,
}

/// A class's number as a constant, and as a type.
pub(super) fn class_id(class: ClassRef) -> u64 {
    static IDS: PerClass<OnceLock<u64>> = PerClass::new();
    static NEXT: AtomicU64 = AtomicU64::new(FIRST_CLASS_ID + 1);
    *IDS.of(&class).get_or_init(|| NEXT.fetch_add(1, Relaxed))
}

impl Tape {
    pub(super) fn take(&mut self) -> Segment {
        self.is_due = false;
        std::mem::take(&mut self.segment)
    }

    pub(super) fn start_generation(&mut self) {
        self.known = Known::default();
    }

    pub(super) fn generation_size(&self) -> usize {
        self.known.size
    }

    /// Some of them are about to be unloaded.
    pub(super) fn forget_methods(&mut self) {
        self.known.methods.clear();
        self.known.stacks.clear();
    }

    /// While it has none, events are dropped.
    pub(super) fn has_room(&self) -> bool {
        IS_RECORDING.load(Relaxed) && self.segment.size < MEMORY_SIZE.load(Relaxed)
    }

    fn grow(&mut self, size: usize) {
        self.segment.size += size;
        self.known.size += size;
        if self.segment.size > MEMORY_SIZE.load(Relaxed) / DUE_SHARE
            && !std::mem::replace(&mut self.is_due, true)
            && let Some(due) = DUE.get()
        {
            due.post();
        }
    }

    /// Whole events, as Java code has written them.
    pub(super) fn add_events(&mut self, bytes: &[u8]) {
        if self.has_room() {
            self.segment.events.extend(bytes);
            self.grow(bytes.len());
        } else if IS_RECORDING.load(Relaxed) {
            LOST.fetch_add(bytes.len(), Relaxed);
        }
    }

    pub(super) fn add_event(&mut self, thread: &Thread, of: &Type, fields: Fields<'_>) {
        /// What an event that is not even written counts as.
        const USUAL_SIZE: usize = 32;
        if !self.has_room() {
            return self.add_events(&[0; USUAL_SIZE]);
        }
        let (mut body, mut event) = (Vec::new(), Vec::new());
        put_number(&mut body, of.id);
        self.put_fields(thread, &mut body, of, fields);
        put_event(&mut event, &body);
        self.add_events(&event);
    }

    fn put_fields(&mut self, thread: &Thread, output: &mut Vec<u8>, of: &Type, fields: Fields<'_>) {
        for field in &of.fields {
            match fields.iter().find(|(name, _)| *name == field.name).map_or(Value::Missing, |it| it.1) {
                Value::List(values) => {
                    put_number(output, values.len() as u64);
                    for &value in values {
                        self.put(thread, output, field, value);
                    }
                }
                _ if field.is_array => put_number(output, 0),
                value => self.put(thread, output, field, value),
            }
        }
    }

    fn put(&mut self, thread: &Thread, output: &mut Vec<u8>, field: &Field, value: Value<'_>) {
        let of = schema::numbered(field.type_id).expect("the VM's types refer only to each other");
        let (number, decimal) = match value {
            Value::Number(number) => (Some(number), number as f64),
            Value::Decimal(decimal) => (None, decimal),
            _ => (None, f64::NAN),
        };
        match (&*of.name, value) {
            _ if field.is_constant => {
                let id = self.constant(thread, of, value);
                put_number(output, id);
            }
            (STRING, Value::Text(text)) => put_text(output, text),
            (STRING, _) => output.push(NULL_STRING),
            ("boolean" | "byte", _) => output.push(number.unwrap_or(0) as u8),
            ("char" | "short", _) => put_number(output, (number.unwrap_or(i16::MIN.into()) as u16).into()),
            ("int", _) => put_number(output, (number.unwrap_or(i32::MIN.into()) as u32).into()),
            ("long", _) => put_number(output, number.unwrap_or(i64::MIN) as u64),
            ("float", _) => output.extend((decimal as f32).to_be_bytes()),
            ("double", _) => output.extend(decimal.to_be_bytes()),
            (_, Value::Struct(fields)) => self.put_fields(thread, output, of, fields),
            _ => self.put_fields(thread, output, of, &[]),
        }
    }

    fn constant(&mut self, thread: &Thread, of: &Type, value: Value<'_>) -> u64 {
        match value {
            Value::Number(id) => id as u64,
            Value::Text(text) => self.named(&of.name, 0, text, |tape, id| {
                tape.define(thread, &of.name, id, &[(&of.fields[0].name, value)]);
            }),
            Value::Class(class) => self.class(thread, class),
            Value::Loader(loader) => self.loader(thread, loader),
            Value::Method(method) => self.method(thread, method),
            Value::Thread(description) => self.thread(thread, description),
            Value::Stack(stack) => self.stack(thread, stack),
            Value::Missing | Value::Decimal(_) | Value::Struct(_) | Value::List(_) => 0,
        }
    }

    fn add_constant(&mut self, of: &Type, id: u64, value: &[u8]) {
        let (count, pool) = self.segment.pools.entry(of.id).or_default();
        let before = pool.len();
        put_number(pool, id);
        pool.extend(value);
        *count += 1;
        let size = pool.len() - before;
        self.grow(size);
    }

    fn define(&mut self, thread: &Thread, type_name: &str, id: u64, fields: Fields<'_>) {
        if let Some(of) = schema::named(type_name) {
            let mut value = Vec::new();
            self.put_fields(thread, &mut value, of, fields);
            self.add_constant(of, id, &value);
        }
    }

    /// One of the library's own pool.
    pub(super) fn add_string(&mut self, id: u64, units: &[u16]) {
        if let Some(of) = schema::named(STRING).filter(|_| self.has_room()) {
            let mut value = Vec::new();
            put_utf16(&mut value, units);
            self.add_constant(of, id, &value);
            self.known.strings.push((id, value));
        }
    }

    /// A stream forgets the library's strings when it reads a new description of the types.
    pub(super) fn repeat_strings(&mut self) {
        let Some(of) = schema::named(STRING) else { return };
        let strings = std::mem::take(&mut self.known.strings);
        for (id, value) in &strings {
            if self.has_room() {
                self.add_constant(of, *id, value);
            }
        }
        self.known.strings = strings;
    }

    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn named(&mut self, type_name: &str, owner: u64, name: &str, define: impl FnOnce(&mut Tape, u64)) -> u64 {
        let key = (schema::named(type_name).map_or(0, |of| of.id), owner, name.to_owned());
        if let Some(&id) = self.known.named.get(&key) {
            return id;
        }
        let id = self.new_id();
        self.known.named.insert(key, id);
        define(self, id);
        id
    }

    pub(super) fn class(&mut self, thread: &Thread, class: ClassRef) -> u64 {
        let (id, definition) = (class_id(class), class.definition());
        if self.known.lasting.insert((CLASS, id)) {
            let package = self.package(thread, definition.element());
            let name = if class.is_hidden() { class.external_name().into() } else { to_string_lossy(class.name()) };
            let fields = [
                ("classLoader", Value::Loader(definition.loader())),
                ("name", Value::Text(&name)),
                ("package", package.into()),
                ("modifiers", class.modifiers().into()),
                ("hidden", class.is_hidden().into()),
            ];
            self.define(thread, CLASS, id, &fields);
        }
        id
    }

    fn package(&mut self, thread: &Thread, class: &jvm_loader::Class) -> Option<u64> {
        const PACKAGE: &str = "jdk.types.Package";
        let name = Some(to_string_lossy(class.package())).filter(|name| !name.is_empty())?;
        Some(self.named(PACKAGE, class.loader().id(), &name, |tape, id| {
            let is_exported = class.module().exports(class.package(), vm().registry.boot_loader().unnamed_module());
            let module = tape.module(thread, class.loader(), class.module());
            let fields = [("name", Value::Text(&name)), ("module", module.into()), ("exported", is_exported.into())];
            tape.define(thread, PACKAGE, id, &fields);
        }))
    }

    fn module(&mut self, thread: &Thread, loader: &Loader, module: &Module) -> u64 {
        const MODULE: &str = "jdk.types.Module";
        self.named(MODULE, loader.id(), module.name().unwrap_or_default(), |tape, id| {
            let fields = [
                ("name", module.name().into()),
                ("version", module.version().into()),
                ("location", module.location().into()),
                ("classLoader", Value::Loader(loader)),
            ];
            tape.define(thread, MODULE, id, &fields);
        })
    }

    fn loader(&mut self, thread: &Thread, loader: &Loader) -> u64 {
        const LOADER: &str = "jdk.types.ClassLoader";
        let id = loader.id() + 1;
        if self.known.lasting.insert((LOADER, id)) {
            let object = link::loader_object(thread, loader);
            let name = object.and_then(|object| object.reference_named("name")).map(Obj::to_text);
            let name = if loader.is_boot() { Some("bootstrap") } else { name.as_deref() };
            // Tools take a loader with no type for the boot loader, or fail. The object of one that is being unloaded has gone.
            let class = object
                .map(Obj::class)
                .or_else(|| CLASS_LOADER.loaded().filter(|_| !loader.is_boot()))
                .map(Value::Class);
            self.define(thread, LOADER, id, &[("type", class.into()), ("name", name.into())]);
        }
        id
    }

    fn method(&mut self, thread: &Thread, method: MethodRef) -> u64 {
        if let Some(&id) = self.known.methods.get(&method) {
            return id;
        }
        let id = self.new_id();
        self.known.methods.insert(method, id);
        let [name, descriptor] = [method.name(), method.descriptor()].map(to_string_lossy);
        let fields = [
            ("type", Value::Class(method.class())),
            ("name", Value::Text(&name)),
            ("descriptor", Value::Text(&descriptor)),
            ("modifiers", method.access().into()),
            ("hidden", method.is_hidden().into()),
        ];
        self.define(thread, "jdk.types.Method", id, &fields);
        id
    }

    pub(super) fn stack(&mut self, thread: &Thread, stack: &Stack) -> u64 {
        if stack.calls.is_empty() {
            return 0;
        }
        if let Some(&id) = self.known.stacks.get(stack) {
            return id;
        }
        let id = self.new_id();
        self.known.stacks.insert(stack.clone(), id);
        let frames = stack.calls.iter().map(|call| {
            let tier = match call.tier {
                Tier::Interpreted => "Interpreted",
                Tier::Compiled => "JIT compiled",
                Tier::Inlined => "Inlined",
                Tier::Native => "Native",
            };
            [
                ("method", Value::Method(call.method)),
                ("lineNumber", call.method.line_number(call.bci).map_or(-1, i32::from).into()),
                ("bytecodeIndex", call.bci.into()),
                ("type", tier.into()),
            ]
        });
        let frames: Vec<_> = frames.collect();
        let frames: Vec<_> = frames.iter().map(|frame| Value::Struct(frame)).collect();
        self.define(
            thread,
            STACK_TRACE,
            id,
            &[("truncated", stack.is_truncated.into()), ("frames", Value::List(&frames))],
        );
        id
    }

    pub(super) fn thread(&mut self, thread: &Thread, description: &Description) -> u64 {
        const GROUP: &str = "jdk.types.ThreadGroup";
        let &Description { id, ref name, system_id, is_virtual, ref groups } = description;
        if !self.known.lasting.insert((THREAD, id)) {
            return id;
        }
        for (index, (id, name)) in groups.iter().enumerate() {
            if self.known.lasting.insert((GROUP, *id)) {
                let parent = groups.get(index + 1).map(|parent| parent.0);
                self.define(thread, GROUP, *id, &[("parent", parent.into()), ("name", Value::Text(name))]);
            }
        }
        let fields = [
            ("osName", (!is_virtual).then_some(&**name).into()),
            ("osThreadId", if is_virtual { 0 } else { system_id }.into()),
            ("javaName", description.is_java().then_some(&**name).into()),
            ("javaThreadId", if description.is_java() { id } else { 0 }.into()),
            ("group", groups.first().map(|group| group.0).into()),
            ("virtual", is_virtual.into()),
        ];
        self.define(thread, THREAD, id, &fields);
        id
    }

    /// The thread of this number, which is described only if that is needed.
    pub(super) fn thread_numbered(
        &mut self,
        thread: &Thread,
        id: u64,
        describe: impl FnOnce(&Tape) -> Description,
    ) -> u64 {
        if self.known.lasting.contains(&(THREAD, id)) { id } else { self.thread(thread, &describe(self)) }
    }

    pub(super) fn calling_thread(&mut self, thread: &Thread) -> u64 {
        self.thread_numbered(thread, threads::current_id(thread), |_| Description::of_calling(thread))
    }
}
