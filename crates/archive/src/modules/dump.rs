//! Saving the module graph, in a VM that has booted for nothing else.

use std::time::Duration;

use jvm_heap::ShapeKind;
use jvm_heap::layout::{HEADER_SIZE, REF_SIZE};
use jvm_runtime::meta::{CLASS_LOADER, MODULE, STRING, SYSTEM, all_classes};
use jvm_runtime::{
    BasicType, ClassRef, FieldRef, KnownField, KnownMethod, Load, Obj, Reference, Result, Thread, Value, call, memory,
};
use rustc_hash::FxHashMap;

use super::{
    Argument, Call, Header, LAYER_HOLDER, LOADERS, LOADERS_HOLDER, Number, Outside, State, change_state,
    for_each_reference, root_fields, takes_layer,
};
use crate::wire::Encoder;
use crate::{Kind, cache};

/// The classes whose initialisers take their constants from the graph.
const TAKERS: [&[u8]; 4] = [
    b"jdk/internal/loader/ClassLoaders",
    b"jdk/internal/loader/BuiltinClassLoader",
    b"jdk/internal/loader/BootLoader",
    b"jdk/internal/module/ModuleLoaderMap$Mapper",
];
/// The fields that the VM has added, and fills again when the modules are defined.
const TIES: [(&str, usize); 4] = [("vmloader", 8), ("vmmodules", REF_SIZE), ("vmmodule", 8), ("vmnext", REF_SIZE)];
/// Roughly what restoring the graph saves.
const SAVING: Duration = Duration::from_millis(10);

struct Graph<'t> {
    thread: &'t Thread,
    /// The library's constants, by the addresses of their objects.
    constants: FxHashMap<usize, FieldRef>,
    classes: Vec<ClassRef>,
    outside: Vec<(Obj<'t>, Outside)>,
    inside: Vec<Obj<'t>>,
    /// By address. Until all objects are known, each is zero.
    numbers: FxHashMap<usize, Number>,
}

/// Puts the graph in the cache, unless it holds something that cannot be restored or fails its `trial`. It leaves
/// the VM unfit to run a program.
pub fn save_module_graph(thread: &mut Thread, trial: impl FnOnce(&[u8]) -> bool) -> Result<()> {
    static BOOT_LAYER: KnownField<Reference> = KnownField::new(&SYSTEM, "bootLayer");
    static ARCHIVE: KnownMethod = KnownMethod::new(&LAYER_HOLDER, "archive", "(Ljava/lang/ModuleLayer;)V");

    let Some(State::Recording(mut calls)) = change_state(|_| true, State::Idle) else { return Ok(()) };
    if calls.is_empty() {
        // The library has no modules.
        return Ok(());
    }
    let hash_seed = thread.hash_seed();
    if takes_layer() {
        let system = SYSTEM.load(thread)?;
        let layer = thread.field(thread.mirror(system), &BOOT_LAYER);
        ARCHIVE.call(thread, &[layer.into()])?;
        reset_loaders(thread)?;
    } else {
        calls.clear();
    }

    let module = MODULE.load(thread)?;
    let roots: Vec<_> =
        root_fields().iter().map(|(holder, field)| thread.mirror_obj(holder.loaded()?).get_ref(field)).collect();
    let arguments = calls.iter().flat_map(|(_, arguments)| arguments).filter_map(|it| it.1.as_ref()?.get(thread));
    let graph = Graph::trace(thread, roots.iter().copied().flatten().chain(arguments));
    let encoded = graph.and_then(|mut graph| {
        let calls = calls.iter().map(|(name, arguments)| {
            let arguments = arguments.iter().map(|(int, object)| match object {
                Some(object) => Argument::Object(graph.number(object.get(thread))),
                None => Argument::Int(*int),
            });
            let method = module.methods().position(|method| method.name() == name.as_bytes())? as u32;
            Some(Call { method, arguments: arguments.collect() })
        });
        let calls = calls.collect::<Option<_>>()?;
        let roots = roots.iter().map(|root| root.map(|root| graph.number(Some(root)))).collect::<Option<_>>()?;
        graph.encode(roots, calls, hash_seed)
    });
    if let Some((cache, bytes)) = cache().zip(encoded.filter(|bytes| trial(bytes))) {
        cache.put(Kind::ModuleGraph.key(0), &bytes, SAVING);
    }
    Ok(())
}

/// Has each built-in loader forget its class path and what it has loaded.
fn reset_loaders(thread: &mut Thread) -> Result<()> {
    static VALUES: KnownField<Reference> = KnownField::new(&CLASS_LOADER, "classLoaderValueMap");
    let holder = LOADERS_HOLDER.load(thread)?;
    let mut loaders = Vec::new();
    if let Some(archived) = thread.mirror_obj(holder).get_ref(&LOADERS) {
        let found = references(archived).into_iter().flatten().filter(|&it| it.is_a(&CLASS_LOADER));
        loaders.extend(found.map(|loader| thread.local(loader)));
    }
    for loader in loaders {
        // The boot loader's object has only its services to forget, and lacks some tables that the others clear.
        if thread.class_of(loader).name().ends_with(b"$BootClassLoader") {
            thread.set_field(loader, &VALUES, None);
            continue;
        }
        for class in thread.class_of(loader).ancestry() {
            if let Some(reset) = class.declared_method(b"resetArchivedStates", b"()V") {
                call::exactly(thread, reset, &[Value::from(loader)])?;
            }
        }
    }
    Ok(())
}

/// The offset and the size of each field that ties `object` to the VM.
fn ties(object: Obj<'_>) -> impl Iterator<Item = (usize, usize)> {
    let of =
        |class: ClassRef| TIES.map(|(name, size)| Some((class.definition().injected_offset(name)? as usize, size)));
    object.class().ancestry().flat_map(of).flatten()
}

/// In the order of [`for_each_reference`].
fn references(object: Obj<'_>) -> Vec<Option<Obj<'_>>> {
    let mut all = Vec::new();
    for_each_reference(object, |offset| {
        // SAFETY: the object has a reference there.
        all.push(unsafe { object.load_ref(offset) }.filter(|_| ties(object).all(|tie| tie.0 != offset)));
    });
    all
}

impl<'t> Graph<'t> {
    fn trace(thread: &'t Thread, roots: impl Iterator<Item = Obj<'t>>) -> Option<Graph<'t>> {
        let mut constants = FxHashMap::default();
        for class in all_classes(thread).into_iter().filter(|class| !TAKERS.contains(&class.name())) {
            // The empty layer and the empty configuration are not final, only so that they can be archived.
            let is_constant = |field: &FieldRef| field.is_final() || field.name().starts_with(b"EMPTY_");
            let statics = class.fields().filter(|it| it.is_static() && it.basic_type() == BasicType::Reference);
            for field in statics.filter(is_constant) {
                // SAFETY: the mirror holds the field.
                let object = unsafe { thread.mirror_obj(class).load_ref(field.offset()) };
                object.inspect(|object| _ = constants.entry(object.address()).or_insert(field));
            }
        }
        let (classes, outside, inside, numbers) = Default::default();
        let mut graph = Graph { thread, constants, classes, outside, inside, numbers };
        let mut pending: Vec<_> = roots.collect();
        while let Some(object) = pending.pop() {
            if graph.numbers.insert(object.address(), 0).is_none() && graph.add(object)? {
                pending.extend(references(object).into_iter().flatten());
            }
        }
        let all = graph.outside.iter().map(|(object, _)| object).chain(&graph.inside);
        graph.numbers = all.map(|object| object.address()).zip(1..).collect();
        Some(graph)
    }

    /// Says whether `object` is to be saved itself, and fails if it neither can be nor can be named.
    fn add(&mut self, object: Obj<'t>) -> Option<bool> {
        let hash = object.existing_hash();
        let outside = if object.is_a(&STRING) {
            memory::is_interned(self.thread, object).then(|| Outside::Interned(object.to_utf16()))
        } else if let Some(class) = object.as_class() {
            Some(Outside::Mirror { class: self.class(class)?, hash })
        } else if let Some(&field) = self.constants.get(&object.address()) {
            tracing::debug!(?field, "the module graph refers to a constant");
            Some(Outside::Constant { class: self.class(field.class())?, field: field.index() as u32, hash })
        } else {
            None
        };
        if let Some(outside) = outside {
            self.outside.push((object, outside));
            return Some(false);
        }
        let class = object.class();
        if class.shape().kind == ShapeKind::Reference || class.has_finalizer() || self.class(class).is_none() {
            tracing::debug!(?class, "the module graph cannot be saved");
            return None;
        }
        self.inside.push(object);
        Some(true)
    }

    /// The position of a class that the boot loader finds by name.
    fn class(&mut self, class: ClassRef) -> Option<u32> {
        if !self.classes.contains(&class) {
            (class.is_boot() && !class.is_hidden() && class.primitive().is_none()).then_some(())?;
            self.classes.push(class);
        }
        self.classes.iter().position(|&other| other == class).map(|position| position as u32)
    }

    fn number(&self, object: Option<Obj<'_>>) -> Number {
        object.map_or(0, |object| self.numbers[&object.address()])
    }

    fn encode(&mut self, roots: Vec<Number>, calls: Vec<Call>, hash_seed: u32) -> Option<Vec<u8>> {
        let mut output = Encoder::default();
        output.put(&Header {
            classes: self
                .classes
                .iter()
                .map(|it| (it.name().to_vec(), it.fingerprint().map_or(0, u64::from)))
                .collect(),
            outside: self.outside.drain(..).map(|(_, outside)| outside).collect(),
            count: self.numbers.len() as u32,
            roots,
            calls,
            hash_seed,
        });
        for object in self.inside.clone() {
            // SAFETY: the range is the object.
            let mut bytes =
                unsafe { std::slice::from_raw_parts(object.address() as *const u8, object.size()) }.to_vec();
            for_each_reference(object, |offset| bytes[offset..][..REF_SIZE].fill(0));
            ties(object).for_each(|(offset, size)| bytes[offset..][..size].fill(0));
            let body = &bytes[HEADER_SIZE..];
            let length = if object.class().is_array() { object.length() as i32 } else { 0 };
            output.put(&(self.class(object.class())? as usize, length, object.existing_hash()));
            output.put_bytes(&body[..body.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]);
        }
        for &object in &self.inside {
            references(object).into_iter().for_each(|target| output.put(&self.number(target)));
        }
        output.into_bytes()
    }
}
