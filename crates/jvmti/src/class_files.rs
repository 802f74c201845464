//! Passing class files through the agents, native and Java, and replacing those of loaded classes.

use std::sync::Once;

use bytes::Bytes;
use jvm_loader::{Loader, Module, Rewritten};
use jvm_runtime::events::{self, Event, EventKind};
use jvm_runtime::link::{Redefinition, Refusal};
use jvm_runtime::object::PROTECTION_DOMAIN;
use jvm_runtime::{ClassRef, Global, KnownClass, KnownMethod, Local, Thread, debug, link, vm};
use parking_lot::{Mutex, RwLock};

pub static MODULES: KnownClass = KnownClass::new("jdk/internal/module/Modules");

/// An agent that may change class files.
pub trait Transformer: Sync {
    /// The new file, if it changes it. No exception is pending before or after.
    fn transform(&self, thread: &mut Thread, step: &Step<'_>, bytes: &[u8]) -> Option<Bytes>;

    /// The prefixes that it puts before the names of native methods, in the pass of that kind.
    fn native_prefixes(&self, retransformers: bool) -> Vec<Vec<u8>>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Loading,
    Redefining(ClassRef),
    Retransforming(ClassRef),
}

/// A class file that is about to be used, as agents get to see it.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub loader: &'a Loader,
    pub name: Option<&'a [u8]>,
    pub protection_domain: Option<Local>,
    /// Its module, if that has a name.
    pub module: Option<&'a Module>,
    pub occasion: Occasion,
    /// The file passes the transformers that cannot retransform, and then those that can.
    pub retransformers: bool,
}

impl Step<'_> {
    /// The class that has the file already.
    pub fn class(&self) -> Option<ClassRef> {
        match self.occasion {
            Occasion::Loading => None,
            Occasion::Redefining(class) | Occasion::Retransforming(class) => Some(class),
        }
    }
}

static TRANSFORMERS: RwLock<Vec<&'static dyn Transformer>> = RwLock::new(Vec::new());

/// The named modules that have been made to read the unnamed modules in which agents live.
static OPENED: Mutex<Vec<Global>> = Mutex::new(Vec::new());

/// It comes after those that there are, for good.
pub fn add_transformer(transformer: &'static dyn Transformer) {
    static LISTENING: Once = Once::new();
    TRANSFORMERS.write().push(transformer);
    LISTENING.call_once(|| {
        events::listen(&[EventKind::ClassFile], |event| {
            if let Event::ClassFile { ref mut thread, loader, name, protection_domain, ref mut file } = *event {
                **file = transform(thread, (loader, name, protection_domain), Occasion::Loading, file.bytes.clone());
            }
        });
    });
}

/// In the order in which the transformers run, so that the last is outermost.
pub fn native_prefixes() -> Vec<Vec<u8>> {
    let all = TRANSFORMERS.read().clone();
    [false, true].into_iter().flat_map(|kind| all.iter().flat_map(move |it| it.native_prefixes(kind))).collect()
}

/// Gives classes new files. Handles in the current scope keep them loaded.
pub fn redefine(thread: &mut Thread, batch: Vec<(ClassRef, Bytes)>) -> Result<(), Refusal> {
    replace(thread, batch, Occasion::Redefining)
}

/// Passes their files through the transformers again.
pub fn retransform(thread: &mut Thread, classes: Vec<ClassRef>) -> Result<(), Refusal> {
    let batch = classes.into_iter().map(|class| (class, class.retransformation_base().unwrap_or_default()));
    replace(thread, batch.collect(), Occasion::Retransforming)
}

fn replace(
    thread: &mut Thread,
    batch: Vec<(ClassRef, Bytes)>,
    occasion: fn(ClassRef) -> Occasion,
) -> Result<(), Refusal> {
    let classes: Vec<ClassRef> = batch.iter().map(|(class, _)| *class).collect();
    if !classes.iter().all(|class| class.is_modifiable()) {
        return Err(Refusal::Unmodifiable);
    }
    let transformed = |(class, bytes): (ClassRef, Bytes)| {
        thread.scope(|thread| {
            let protection_domain = thread.field(thread.mirror(class), &PROTECTION_DOMAIN);
            let subject = (class.definition().loader(), Some(class.name()), protection_domain);
            let Rewritten { bytes, original } = transform(thread, subject, occasion(class), bytes);
            add_read_edges(thread, class.definition().module());
            Redefinition { class, bytes, original }
        })
    };
    let batch = batch.into_iter().map(transformed).collect();
    link::redefine(thread, batch)?;
    for class in classes {
        debug::clear_breakpoints(thread, class);
    }
    Ok(())
}

/// A retransformation starts from the result of the transformers that cannot retransform.
fn transform(
    thread: &mut Thread,
    (loader, name, protection_domain): (&Loader, Option<&[u8]>, Option<Local>),
    occasion: Occasion,
    bytes: Bytes,
) -> Rewritten {
    let mut result = Rewritten { bytes, original: None };
    let transformers = TRANSFORMERS.read().clone();
    thread.scope(|thread| {
        let pending = thread.take_exception();
        let package = name.and_then(|name| Some(&name[..name.iter().rposition(|&byte| byte == b'/')?]));
        let module = package.and_then(|package| loader.module_of_package(package)).filter(Module::is_named);
        let mut is_changed = false;
        let skipped = usize::from(matches!(occasion, Occasion::Retransforming(_)));
        for retransformers in [false, true].into_iter().skip(skipped) {
            let step = Step { loader, name, protection_domain, module: module.as_ref(), occasion, retransformers };
            for transformer in &transformers {
                if let Some(changed) = thread.scope(|thread| transformer.transform(thread, &step, &result.bytes)) {
                    let before = std::mem::replace(&mut result.bytes, changed);
                    result.original = result.original.take().or(retransformers.then_some(before));
                    is_changed = true;
                }
            }
        }
        if let Some(module) = module.filter(|_| is_changed && vm().is_booted()) {
            add_read_edges(thread, &module);
        }
        if let Some(exception) = pending {
            thread.throw(exception);
        }
    });
    result
}

/// Lets transformed code call an agent's classes on the boot class path and the class path.
fn add_read_edges(thread: &mut Thread, module: &Module) {
    static TRANSFORMED: KnownMethod = KnownMethod::new(&MODULES, "transformedByAgent", "(Ljava/lang/Module;)V");
    let Some(object) = link::module_object(thread, module).filter(|_| module.is_named()) else { return };
    {
        // The module is listed first, as the call may load more of its classes.
        let mut opened = OPENED.lock();
        opened.retain(|module| module.get(thread).is_some());
        if opened.iter().any(|module| module.get(thread) == Some(object)) {
            return;
        }
        opened.push(Global::weak(Some(object)));
    }
    let object = thread.local(object);
    if TRANSFORMED.call(thread, &[object.into()]).is_err() {
        jvm_jni::describe_exception(thread);
    }
}
