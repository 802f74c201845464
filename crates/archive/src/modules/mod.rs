//! The boot layer and the built-in class loaders, as a graph of objects that spares the library its slowest phase.
//!
//! The library has hooks for this, which HotSpot's class data sharing uses: it takes both from static fields that the
//! VM has filled, and then asks the VM to define the modules. An object that the library also keeps in a constant, such
//! as an enum's, is saved as the name of that constant, and so stays one object.

mod dump;

use jvm_heap::layout::HEADER_SIZE;
use jvm_runtime::meta::{MODULE, OBJECT};
use jvm_runtime::throw::INTERNAL_ERROR;
use jvm_runtime::{
    Cause, ClassRef, Global, KnownClass, KnownField, Load, Local, Obj, Reference, Result, Thread, Value, call, link,
    memory, release, throw, vm,
};

pub use self::dump::save_module_graph;
use crate::wire::Decoder;
use crate::{Kind, cache};
use crate::{wire_enum, wire_struct};

static LAYER_HOLDER: KnownClass = KnownClass::new("jdk/internal/module/ArchivedBootLayer");
static LOADERS_HOLDER: KnownClass = KnownClass::new("jdk/internal/loader/ArchivedClassLoaders");
static LAYER: KnownField<Reference> = KnownField::new(&LAYER_HOLDER, "archivedBootLayer");
static LOADERS: KnownField<Reference> = KnownField::new(&LOADERS_HOLDER, "archivedClassLoaders");
static GRAPH_HOLDER: KnownClass = KnownClass::new("jdk/internal/module/ArchivedModuleGraph");

/// JDK 11 takes only the modules' descriptors and their configuration. It makes the layer and the loaders itself.
fn takes_layer() -> bool {
    release().feature > 11
}

/// The static fields from which the library takes the graph.
fn root_fields() -> &'static [(&'static KnownClass, &'static KnownField<Reference>)] {
    type Root = (&'static KnownClass, &'static KnownField<Reference>);
    static MODULES: KnownField<Reference> = KnownField::new(&GRAPH_HOLDER, "archivedSystemModules");
    static FINDER: KnownField<Reference> = KnownField::new(&GRAPH_HOLDER, "archivedModuleFinder");
    static CONFIGURATION: KnownField<Reference> = KnownField::new(&GRAPH_HOLDER, "archivedConfiguration");
    static OF_LAYER: [Root; 2] = [(&LAYER_HOLDER, &LAYER), (&LOADERS_HOLDER, &LOADERS)];
    static OF_GRAPH: [Root; 3] = [(&GRAPH_HOLDER, &MODULES), (&GRAPH_HOLDER, &FINDER), (&GRAPH_HOLDER, &CONFIGURATION)];
    if takes_layer() { &OF_LAYER } else { &OF_GRAPH }
}

/// What a run does about the module graph.
pub enum Use {
    /// Its options ask for another graph than the default.
    Ignore,
    Restore,
    /// It boots only to see that the library accepts this graph.
    Try(Vec<u8>),
    /// It boots only to call [`save_module_graph`].
    Record,
}

pub(crate) enum State {
    Idle,
    /// The graph is this one, or else the cache's.
    Available(Option<Vec<u8>>),
    /// The library's constants are being fetched. If it asks for the graph meanwhile, it goes without.
    Preparing,
    /// The library has the graph. This is every object of it, and what the VM has yet to do.
    Restored(Global, Vec<Call>, u32),
    /// Only the hash seed is left to restore.
    Defined(u32),
    /// The calls so far, with their objects.
    Recording(Vec<(&'static str, Vec<Passed>)>),
}

/// An argument of a call that is being recorded: an `int`, or else an object.
type Passed = (i32, Option<Global>);

/// An object's position in the graph, from one. Zero is null.
type Number = u32;

/// An object that the graph refers to, and that the restoring run has or makes by itself.
enum Outside {
    Mirror { class: u32, hash: u32 },
    Constant { class: u32, field: u32, hash: u32 },
    Interned(Vec<u16>),
}

/// A call of a native method of `Module`, by its index.
pub(crate) struct Call {
    method: u32,
    arguments: Vec<Argument>,
}

enum Argument {
    Int(i32),
    Object(Number),
}

/// After this come the objects themselves, and then their references.
struct Header {
    /// With their fingerprints.
    classes: Vec<(Vec<u8>, u64)>,
    outside: Vec<Outside>,
    count: u32,
    roots: Vec<Number>,
    calls: Vec<Call>,
    /// The state of the main thread's identity hashes after booting.
    hash_seed: u32,
}

wire_enum!(Outside { 0 Mirror { class, hash }, 1 Constant { class, field, hash }, 2 Interned(text) });
wire_enum!(Argument { 0 Int(value), 1 Object(number) });
wire_struct!(Call { method, arguments });
wire_struct!(Header { classes, outside, count, roots, calls, hash_seed });

impl State {
    pub(crate) fn new(module_graph: Use) -> State {
        match module_graph {
            Use::Ignore => State::Idle,
            Use::Restore => State::Available(None),
            Use::Try(graph) => State::Available(Some(graph)),
            Use::Record => State::Recording(Vec::new()),
        }
    }
}

/// Replaces the state if `applies` to it, and returns the old one.
fn change_state(applies: impl FnOnce(&State) -> bool, new: State) -> Option<State> {
    let state = &mut *cache()?.modules.lock();
    applies(state).then(|| std::mem::replace(state, new))
}

/// Calls `visit` with the offset of each reference in `object`.
fn for_each_reference(object: Obj<'_>, mut visit: impl FnMut(usize)) {
    use jvm_heap::layout::{ELEMENTS_OFFSET, REF_SIZE};
    object.class().shape().for_each_field(&mut visit);
    if object.class().is_reference_array() {
        (0..object.length()).for_each(|index| visit(ELEMENTS_OFFSET + index * REF_SIZE));
    }
}

/// Gives `object` an identity hash, and says whether it has that one now. Zero asks for none.
fn impose_hash(object: Obj<'_>, hash: u32) -> bool {
    hash == 0 || object.settle_hash(hash) == hash
}

/// `CDS.initializeFromArchive`, which the initialiser of `class` calls.
pub fn initialize_from_archive(thread: &mut Thread, class: ClassRef) -> Result<()> {
    if !class.name().starts_with(b"jdk/internal/") || !root_fields().iter().any(|root| root.0.loaded() == Some(class)) {
        return Ok(());
    }
    change_state(|state| matches!(state, State::Preparing), State::Idle);
    let available = change_state(|state| matches!(state, State::Available(_)), State::Preparing);
    if let Some(State::Available(given)) = available
        && let Some(bytes) = given.or_else(|| cache()?.get(Kind::ModuleGraph.key(0)))
    {
        let restored = thread.scope(|thread| restore_module_graph(thread, &mut Decoder::new(&bytes)))?;
        tracing::debug!(restored = restored.is_some(), "module graph");
    }
    Ok(())
}

/// `None` means that the library has been left to build its own.
fn restore_module_graph(thread: &mut Thread, input: &mut Decoder) -> Result<Option<()>> {
    let Some(Header { classes, outside, count, roots, calls, hash_seed }) = input.get() else { return Ok(None) };
    let boot = vm().registry.boot_loader();
    let load = |(name, fingerprint): &(Vec<u8>, u64)| {
        let class = link::require_class(thread, boot, name, Cause::Vm)?;
        Ok((class.fingerprint().map_or(0, u64::from) == *fingerprint).then_some(class))
    };
    let Some(classes) = classes.iter().map(load).collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
    let object_class = OBJECT.load(thread)?;
    let all = memory::new_array_of(thread, object_class, count as i32 + 1)?;
    let mut instantiated = Vec::new();
    for number in 1..=count as usize {
        let made = thread.scope(|thread| {
            let object = match outside.get(number - 1) {
                Some(outside) => find_outside(thread, outside, &classes)?,
                None => make_object(thread, input, &classes, &mut instantiated)?,
            };
            Ok(object.inspect(|&object| thread.set_element(all, number, Some(object))).is_some())
        })?;
        if !made {
            return Ok(None);
        }
    }
    let mut is_complete = true;
    for object in (outside.len() + 1..=count as usize).filter_map(|number| thread.obj(all).element(number)) {
        for_each_reference(object, |offset| match input.get() {
            Some(0) => {}
            // SAFETY: the object that was saved had this class, and this reference here.
            Some(number) => unsafe { object.store_ref(offset, thread.obj(all).element(number)) },
            None => is_complete = false,
        });
    }
    let restored = match takes_layer() {
        true => State::Restored(Global::strong(Some(thread.obj(all))), calls, hash_seed),
        false => State::Defined(hash_seed),
    };
    if change_state(|state| is_complete && matches!(state, State::Preparing), restored).is_none() {
        return Ok(None);
    }
    for ((holder, field), root) in root_fields().iter().zip(roots) {
        let holder = holder.load(thread)?;
        thread.mirror_obj(holder).set_ref(field, thread.obj(all).element(root as usize));
    }
    // Their initialisers may look for the graph, so they run only now.
    instantiated.into_iter().try_for_each(|class| link::initialize(thread, class, Cause::Vm)).map(Some)
}

fn find_outside(thread: &mut Thread, outside: &Outside, classes: &[ClassRef]) -> Result<Option<Local>> {
    let (object, hash) = match *outside {
        Outside::Interned(ref text) => {
            return memory::new_string_utf16(thread, text).map(|string| Some(memory::intern(thread, string)));
        }
        Outside::Mirror { class, hash } => (Some(thread.mirror_obj(classes[class as usize])), hash),
        Outside::Constant { class, field, hash } => {
            let class = classes[class as usize];
            link::initialize(thread, class, Cause::Vm)?;
            // SAFETY: the field is a static reference, as it was in the run that saved it.
            let load = |field: jvm_runtime::FieldRef| unsafe { thread.mirror_obj(class).load_ref(field.offset()) };
            (class.field(field as usize).and_then(load), hash)
        }
    };
    // Tables in the graph have placed the object by its hash.
    Ok(object.filter(|&object| impose_hash(object, hash)).map(|object| thread.local(object)))
}

/// The next object, with all its references null.
fn make_object(
    thread: &mut Thread,
    input: &mut Decoder,
    classes: &[ClassRef],
    instantiated: &mut Vec<ClassRef>,
) -> Result<Option<Local>> {
    let Some(((class, length, hash), body)) = input.get::<(usize, i32, u32)>().zip(input.get_bytes()) else {
        return Ok(None);
    };
    let class = classes[class];
    let object =
        if class.is_array() { memory::new_array(thread, class, length)? } else { memory::new_object(thread, class)? };
    if !class.is_initialized() && !instantiated.contains(&class) {
        instantiated.push(class);
    }
    let new = thread.obj(object);
    if HEADER_SIZE + body.len() > new.size() {
        return Ok(None);
    }
    // SAFETY: the bytes fit, and are the start of the body of an object of this class and length.
    unsafe { std::ptr::copy_nonoverlapping(body.as_ptr(), (new.address() + HEADER_SIZE) as *mut u8, body.len()) };
    Ok(impose_hash(new, hash).then_some(object))
}

/// `CDS.defineArchivedModules`: tells the VM what the library told it when it built the graph.
pub fn define_archived_modules(thread: &mut Thread) -> Result<()> {
    let Some(State::Restored(all, calls, hash_seed)) = change_state(|_| true, State::Idle) else {
        return Err(throw::new(thread, &INTERNAL_ERROR, "no module graph has been restored"));
    };
    let module = MODULE.load(thread)?;
    for Call { method, arguments } in calls {
        let method = module.method(method as usize).expect("the graph is of this class library");
        thread.scope(|thread| {
            let argument = |argument: &Argument| match *argument {
                Argument::Int(value) => Value::Int(value),
                Argument::Object(number) => {
                    all.get(thread).and_then(|all| all.element(number as usize)).map(|it| thread.local(it)).into()
                }
            };
            call::exactly(thread, method, &arguments.iter().map(argument).collect::<Vec<_>>()).map(drop)
        })?;
    }
    change_state(|_| true, State::Defined(hash_seed));
    add_extra_edges(thread)
}

/// The library applies `--add-reads`, `--add-exports` and `--add-opens` only to a layer that it has built itself.
fn add_extra_edges(thread: &mut Thread) -> Result<()> {
    static BOOTSTRAP: KnownClass = KnownClass::new("jdk/internal/module/ModuleBootstrap");
    static BOOT_LAYER: KnownField<Reference> = KnownField::new(&LAYER_HOLDER, "bootLayer");

    if !vm().options.properties.iter().any(|(key, _)| is_extra_edge(key)) {
        return Ok(());
    }
    let (bootstrap, holder) = (BOOTSTRAP.load(thread)?, LAYER_HOLDER.load(thread)?);
    let layer =
        thread.mirror_obj(holder).get_ref(&LAYER).and_then(|it| it.get_ref(&BOOT_LAYER)).map(|it| thread.local(it));
    for name in ["addExtraReads", "addExtraExportsAndOpens"] {
        let Some(method) = bootstrap.methods().find(|method| method.name() == name.as_bytes()) else {
            return Err(throw::new(thread, &INTERNAL_ERROR, &format!("the library has no {name}; use -Xshare:off")));
        };
        call::exactly(thread, method, &[layer.into()])?;
    }
    Ok(())
}

/// Whether the property stands for one of those options.
pub fn is_extra_edge(property: &str) -> bool {
    ["jdk.module.addreads.", "jdk.module.addexports.", "jdk.module.addopens."].iter().any(|it| property.starts_with(it))
}

/// The library has booted. The program's identity hashes go on from where they would without the cache.
pub(crate) fn end_restoring_modules(thread: &Thread) {
    if let Some(State::Defined(seed)) = change_state(|state| !matches!(state, State::Recording(_)), State::Idle) {
        thread.set_hash_seed(seed);
    }
}

/// The library has called the native method `name` of `Module`.
pub fn note_module_call(thread: &Thread, name: &'static str, arguments: &[Value]) {
    if let Some(cache) = cache()
        && let State::Recording(calls) = &mut *cache.modules.lock()
    {
        let argument = |value: &Value| match value.int() {
            Some(int) => (int, None),
            None => (0, Some(Global::strong(value.object().map(|object| thread.obj(object))))),
        };
        calls.push((name, arguments.iter().map(argument).collect()));
    }
}
