//! Heap dumps in the HPROF format, version 1.0.2. An object's id is its address, and a class's is its mirror's.

mod gzip;
mod writer;

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use jvm_classfile::mutf8;
use jvm_heap::layout;
use jvm_natives::system::virtual_threads::stack_of;
use jvm_runtime::call::Frames;
use jvm_runtime::inspect::Inspection;
use jvm_runtime::memory::{CHUNK, CHUNK_ARRAYS};
use jvm_runtime::meta::all_classes;
use jvm_runtime::object::{PROTECTION_DOMAIN, SIGNERS};
use jvm_runtime::sync::VIRTUAL_THREAD;
use jvm_runtime::thread::Activation;
use jvm_runtime::{BasicType, ClassRef, FieldRef, MethodKind, Obj, Thread, inspect, link};
use rustc_hash::FxHashMap;

use self::gzip::Compressor;
pub(crate) use self::gzip::Gzip;
use self::writer::{Fields, Tag};

type Writer = writer::Writer<Compressor<File>>;

const ROOT_JNI_GLOBAL: u8 = 0x01;
const ROOT_JNI_LOCAL: u8 = 0x02;
const ROOT_JAVA_FRAME: u8 = 0x03;
const ROOT_STICKY_CLASS: u8 = 0x05;
const ROOT_MONITOR_USED: u8 = 0x07;
const ROOT_THREAD_OBJECT: u8 = 0x08;
const CLASS_DUMP: u8 = 0x20;
const INSTANCE_DUMP: u8 = 0x21;
const OBJECT_ARRAY_DUMP: u8 = 0x22;
const PRIMITIVE_ARRAY_DUMP: u8 = 0x23;

/// The serial number of the empty trace, which stands for where an object was allocated. Threads' traces follow it.
const NO_TRACE: u32 = 1;
const NO_FRAME: u32 = u32::MAX;

/// What to do about a file that exists.
#[derive(Clone, Copy)]
pub(crate) enum Existing {
    Keep,
    Replace,
}

/// Collects garbage and writes what is left, with the world stopped. Returns the size of the file.
pub(crate) fn write(thread: &mut Thread, path: &Path, existing: Existing, gzip: Option<Gzip>) -> io::Result<u64> {
    let mut options = OpenOptions::new();
    match existing {
        Existing::Keep => options.create_new(true),
        Existing::Replace => options.create(true).truncate(true),
    };
    // A heap holds secrets.
    let file = thread.aside(|| options.write(true).mode(0o600).open(path))?;
    let mut writer = Writer::new(
        Compressor::new(file.try_clone()?, gzip),
        jvm_natives::system::process::milliseconds_since_epoch() as u64,
    );
    inspect::inspect_heap(thread, |heap| dump(&mut writer, heap));
    let written = thread.aside(|| writer.finish())?;
    Ok(if gzip.is_some() { file.metadata()?.len() } else { written })
}

/// Like [`write`], with the outcome in HotSpot's words.
pub(crate) fn write_and_describe(thread: &mut Thread, path: &Path, existing: Existing, gzip: Option<Gzip>) -> String {
    let (start, name) = (Instant::now(), path.display());
    let outcome = match write(thread, path, existing, gzip) {
        Ok(size) => format!("Heap dump file created [{size} bytes in {:.3} secs]", start.elapsed().as_secs_f64()),
        Err(error) => format!("Unable to create {name}: {}", reason(&error)),
    };
    format!("Dumping heap to {name} ...\n{outcome}\n")
}

/// The system's words for an error, without the number that Rust adds.
pub(crate) fn reason(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().into()
}

fn dump(writer: &mut Writer, heap: &Inspection<'_>) {
    let mut classes = all_classes(heap.own);
    classes.retain(|class| class.primitive().is_none());
    let threads = Threads::of(heap);

    let serials: FxHashMap<ClassRef, u32> = classes.iter().copied().zip(1..).collect();
    for &class in &classes {
        let name = writer.name(&mutf8::from_str(&class.external_name().replace('/', "+").replace('.', "/")));
        writer
            .record(Tag::LoadClass, |fields| _ = fields.u4(serials[&class]).id(class_id(class)).u4(NO_TRACE).id(name));
    }
    let layouts: Vec<_> = classes.iter().map(|&class| Layout::of(writer, heap.own.mirror_obj(class), class)).collect();
    traces(writer, &threads, &serials);

    classes.iter().zip(layouts).for_each(|(&class, layout)| class_dump(writer, heap.own, class, &layout));
    let mut instance_fields = FxHashMap::default();
    heap.for_each_object(|object| match object.class() {
        _ if object.as_class().is_some_and(|class| class.primitive().is_none()) => {}
        class if class.is_array() => array_dump(writer, object),
        class => instance_dump(writer, object, instance_fields.entry(class).or_insert_with(|| all_fields(class))),
    });
    roots(writer, heap, &threads, &classes);
}

/// The threads that have frames.
struct Threads<'t> {
    stopped: &'t [&'t Thread],
    virtual_threads: Vec<Obj<'t>>,
}

impl<'t> Threads<'t> {
    fn of(heap: &Inspection<'t>) -> Threads<'t> {
        let mut virtual_threads = Vec::new();
        if let Some(class) = VIRTUAL_THREAD.loaded() {
            heap.for_each_object(|object| virtual_threads.extend(object.is_instance_of(class).then_some(object)));
        }
        Threads { stopped: heap.threads, virtual_threads }
    }

    /// Each `java.lang.Thread` with its frames. Frozen ones are copied one at a time.
    fn iter(&self) -> impl Iterator<Item = (Obj<'t>, Frames<'t>)> {
        let platform = self.stopped.iter().filter_map(|it| Some((it.object()?, Frames::OnStack(it.platform_thread()))));
        platform.chain(self.virtual_threads.iter().filter_map(|&it| Some((it, stack_of(self.stopped, it)?))))
    }
}

fn class_id(class: ClassRef) -> u64 {
    class.mirror().address() as u64
}

fn object_id(object: Option<Obj<'_>>) -> u64 {
    object.map_or(0, Obj::word)
}

/// HPROF's code for a type, and the size of a value in the file.
fn encoding(basic_type: BasicType) -> (u8, usize) {
    match basic_type {
        BasicType::Reference | BasicType::Void => (2, 8),
        BasicType::Boolean => (4, 1),
        BasicType::Char => (5, 2),
        BasicType::Float => (6, 4),
        BasicType::Double => (7, 8),
        BasicType::Byte => (8, 1),
        BasicType::Short => (9, 2),
        BasicType::Int => (10, 4),
        BasicType::Long => (11, 8),
    }
}

fn traces(writer: &mut Writer, threads: &Threads<'_>, serials: &FxHashMap<ClassRef, u32>) {
    const UNKNOWN_LINE: i32 = -1;
    const NATIVE_LINE: i32 = -3;
    writer.record(Tag::Trace, |fields| _ = fields.u4(NO_TRACE).u4(0).u4(0));
    let mut next_frame = 1;
    for (serial, (_, thread)) in (1..).zip(threads.iter()) {
        let first_frame = next_frame;
        for Activation { method, bci } in thread.activations() {
            let class = method.class();
            let source = class.file().and_then(|file| file.source_file()).unwrap_or(b"Unknown Source");
            let [name, descriptor, source] = [method.name(), method.descriptor(), source].map(|text| writer.name(text));
            let line = match method.kind() {
                MethodKind::Native => NATIVE_LINE,
                _ => method.line_number(bci).map_or(UNKNOWN_LINE, i32::from),
            };
            writer.record(Tag::Frame, |fields| {
                fields.id(next_frame).id(name).id(descriptor).id(source).u4(serials[&class]).u4(line as u32);
            });
            next_frame += 1;
        }
        writer.record(Tag::Trace, |fields| {
            fields.u4(NO_TRACE + serial).u4(serial).u4((next_frame - first_frame) as u32);
            (first_frame..next_frame).for_each(|frame| _ = fields.id(frame));
        });
    }
}

/// A class's own fields, with the ids of their names.
struct Layout {
    /// With their values.
    statics: Vec<(u64, BasicType, u64)>,
    instance: Vec<(u64, BasicType)>,
}

impl Layout {
    fn of(writer: &mut Writer, mirror: Obj<'_>, class: ClassRef) -> Layout {
        // SAFETY: a mirror holds its class's static fields, and the instance fields of `java.lang.Class`.
        let value = |field: FieldRef| unsafe { mirror.load_field(field) };
        let statics = class.fields().filter(|field| field.is_static());
        let mut statics: Vec<_> = statics.map(|it| (writer.name(it.name()), it.basic_type(), value(it))).collect();
        let instance =
            own_fields(class).into_iter().map(|(name, field)| (writer.name(&name), field.basic_type)).collect();
        // The format has no place for a mirror's own fields, and yet they keep objects alive.
        let own = mirror.class().fields().filter(|field| !field.is_static());
        for field in own.filter(|&field| field.basic_type() == BasicType::Reference && value(field) != 0) {
            statics.push((writer.name(&[b"<", field.name(), b">"].concat()), BasicType::Reference, value(field)));
        }
        statics.truncate(u16::MAX.into());
        Layout { statics, instance }
    }
}

fn class_dump(writer: &mut Writer, own: &Thread, class: ClassRef, Layout { statics, instance }: &Layout) {
    const RESERVED: u64 = 0;
    const CONSTANTS: u16 = 0;
    let mirror = own.mirror_obj(class);
    let fields = writer.entry(CLASS_DUMP).id(class_id(class)).u4(NO_TRACE).id(class.superclass().map_or(0, class_id));
    for object in [
        link::loader_object(own, class.definition().loader()),
        mirror.get_ref(&SIGNERS),
        mirror.get_ref(&PROTECTION_DOMAIN),
    ] {
        fields.id(object_id(object));
    }
    fields.id(RESERVED).id(RESERVED).u4(values_size(&all_fields(class))).u2(CONSTANTS).u2(statics.len() as u16);
    for &(name, basic_type, value) in statics {
        let (code, size) = encoding(basic_type);
        fields.id(name).u1(code).sized(value, size);
    }
    fields.u2(instance.len() as u16);
    instance.iter().for_each(|&(name, basic_type)| _ = fields.id(name).u1(encoding(basic_type).0));
}

#[derive(Clone, Copy)]
struct InstanceField {
    offset: usize,
    basic_type: BasicType,
}

/// A class's own instance fields, with their names. A `StackChunk` also has those that hold frozen frames.
fn own_fields(class: ClassRef) -> Vec<(Vec<u8>, InstanceField)> {
    let declared = class.fields().filter(|field| !field.is_static());
    let declared = declared.map(|field| (field.name().to_vec(), field.offset(), field.basic_type()));
    let added = CHUNK_ARRAYS.iter().filter(|_| CHUNK.loaded() == Some(class));
    let added = added.map(|(name, field)| (name.as_bytes().to_vec(), field.offset(), BasicType::Reference));
    declared.chain(added).map(|(name, offset, basic_type)| (name, InstanceField { offset, basic_type })).collect()
}

/// The instance fields of a class, and then those of each superclass.
fn all_fields(class: ClassRef) -> Vec<InstanceField> {
    class.ancestry().flat_map(own_fields).map(|(_, field)| field).collect()
}

fn values_size(fields: &[InstanceField]) -> u32 {
    fields.iter().map(|field| encoding(field.basic_type).1 as u32).sum()
}

fn instance_dump(writer: &mut Writer, object: Obj<'_>, fields: &[InstanceField]) {
    let entry = writer.entry(INSTANCE_DUMP);
    entry.id(object.word()).u4(NO_TRACE).id(class_id(object.class())).u4(values_size(fields));
    for &InstanceField { offset, basic_type } in fields {
        // SAFETY: the field is one of the object's.
        entry.sized(unsafe { object.load_word(offset, basic_type, Relaxed) }, encoding(basic_type).1);
    }
}

fn array_dump(writer: &mut Writer, array: Obj<'_>) {
    let (element, shift) = (array.class().basic_type(), array.class().shape().element_shift);
    let (code, size) = encoding(element);
    // As in HotSpot, an array that the format cannot hold is cut short.
    let length = array.length().min(Writer::MOST_ELEMENT_BYTES / size);
    let start = |fields: &mut Fields| _ = fields.id(array.word()).u4(NO_TRACE).u4(length as u32);
    if element == BasicType::Reference {
        let fields = writer.entry(OBJECT_ARRAY_DUMP);
        start(fields);
        fields.id(class_id(array.class()));
    } else {
        let fields = writer.entry(PRIMITIVE_ARRAY_DUMP);
        start(fields);
        fields.u1(code);
    }
    // SAFETY: each index is below the length.
    writer.elements(length, size, |index| unsafe {
        array.load_word(layout::ELEMENTS_OFFSET + (index << shift), element, Relaxed)
    });
}

fn roots<'t>(writer: &mut Writer, heap: &Inspection<'t>, threads: &Threads<'t>, classes: &[ClassRef]) {
    for (serial, (object, thread)) in (1..).zip(threads.iter()) {
        writer.entry(ROOT_THREAD_OBJECT).id(object.word()).u4(serial).u4(NO_TRACE + serial);
        let roots = heap.roots_of(&thread);
        // A running method keeps its class loaded.
        let running = thread.activations().map(|frame| frame.method.class()).enumerate();
        let mirrors = running.filter(|(_, class)| !class.is_permanent()).map(|(depth, class)| (depth, class_id(class)));
        for (depth, id) in roots.frames.iter().map(|&(depth, object)| (depth, object.word())).chain(mirrors) {
            writer.entry(ROOT_JAVA_FRAME).id(id).u4(serial).u4(depth as u32);
        }
        let top = if thread.methods().next().is_some() { 0 } else { NO_FRAME };
        for object in &roots.others {
            writer.entry(ROOT_JNI_LOCAL).id(object.word()).u4(serial).u4(top);
        }
        for object in thread.held_monitors() {
            writer.entry(ROOT_MONITOR_USED).id(object.word());
        }
    }
    for (reference, object) in (1..).zip(heap.global_roots()) {
        writer.entry(ROOT_JNI_GLOBAL).id(object.word()).id(reference);
    }
    for &class in classes.iter().filter(|class| class.is_permanent()) {
        writer.entry(ROOT_STICKY_CLASS).id(class_id(class));
    }
}
