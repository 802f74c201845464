//! Passing a class file through the agents' transformers.

use std::cell::RefCell;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use jvm_loader::{Module, Rewritten};
use jvm_runtime::link::Redefinition;
use jvm_runtime::object::PROTECTION_DOMAIN;
use jvm_runtime::{ClassRef, Global, KnownMethod, Local, Result, Thread, link, memory};
use parking_lot::Mutex;

use super::{Agent, IMPLEMENTATION, MODULES, agents};

thread_local! {
    /// The agents whose transformers this thread is in. They are not shown the classes that they load.
    static RUNNING: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// The named modules that have been made to read the unnamed modules in which agents live.
static OPENED: Mutex<Vec<Global>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    Loading,
    Redefining(ClassRef),
    Retransforming(ClassRef),
}

/// A class file that is about to be defined, as agents get to see it.
#[derive(Clone, Copy)]
pub(crate) struct Loading<'a> {
    pub(crate) loader: &'a jvm_loader::Loader,
    pub(crate) name: Option<&'a [u8]>,
    pub(crate) protection_domain: Option<Local>,
}

pub(crate) fn transform_loading(thread: &mut Thread, class: Loading<'_>, bytes: Bytes) -> Rewritten {
    transform(thread, class, Occasion::Loading, bytes)
}

/// What `class` is to become, starting from `bytes`.
pub(super) fn transform_loaded(thread: &mut Thread, class: ClassRef, occasion: Occasion, bytes: Bytes) -> Redefinition {
    thread.scope(|thread| {
        let protection_domain = thread.field(thread.mirror(class), &PROTECTION_DOMAIN);
        let subject = Loading { loader: class.definition().loader(), name: Some(class.name()), protection_domain };
        let Rewritten { bytes, original } = transform(thread, subject, occasion, bytes);
        add_read_edges(thread, class.definition().module());
        Redefinition { class, bytes, original }
    })
}

/// The transformers that cannot retransform come first, and a retransformation starts from their result.
fn transform(thread: &mut Thread, class: Loading<'_>, occasion: Occasion, bytes: Bytes) -> Rewritten {
    let mut result = Rewritten { bytes, original: None };
    let agents = agents();
    if agents.is_empty() {
        return result;
    }
    thread.scope(|thread| {
        let pending = thread.take_exception();
        let package = class.name.and_then(|name| Some(&name[..name.iter().rposition(|&byte| byte == b'/')?]));
        let module = package.and_then(|package| class.loader.module_of_package(package)).filter(Module::is_named);
        let mut is_changed = false;
        let skipped = usize::from(matches!(occasion, Occasion::Retransforming(_)));
        for retransformers in [false, true].into_iter().skip(skipped) {
            for agent in &agents {
                if !agent.has_transformers[usize::from(retransformers)].load(Ordering::Acquire)
                    || RUNNING.with_borrow(|running| running.contains(&agent.number))
                {
                    continue;
                }
                RUNNING.with_borrow_mut(|running| running.push(agent.number));
                let step = Step { class, module: module.as_ref(), occasion, retransformers };
                let changed = thread.scope(|thread| step.run(thread, agent, &result.bytes));
                RUNNING.with_borrow_mut(Vec::pop);
                // As with an exception from a transformer itself, the class file stays as it was.
                thread.clear_exception();
                if let Ok(Some(changed)) = changed {
                    let before = std::mem::replace(&mut result.bytes, changed);
                    result.original = result.original.take().or(retransformers.then_some(before));
                    is_changed = true;
                }
            }
        }
        if let Some(module) = module.filter(|_| is_changed) {
            add_read_edges(thread, &module);
        }
        pending.map(|exception| thread.throw(exception));
    });
    result
}

/// One call of an agent's transformers.
struct Step<'a> {
    class: Loading<'a>,
    module: Option<&'a Module>,
    occasion: Occasion,
    retransformers: bool,
}

impl Step<'_> {
    fn run(&self, thread: &mut Thread, agent: &Agent, bytes: &[u8]) -> Result<Option<Bytes>> {
        static TRANSFORM: KnownMethod = KnownMethod::new(
            &IMPLEMENTATION,
            "transform",
            "(Ljava/lang/Module;Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/lang/Class;\
             Ljava/security/ProtectionDomain;[BZ)[B",
        );

        let module =
            self.module.and_then(|module| link::module_object(thread, module)).map(|module| thread.local(module));
        let loader = link::loader_object(thread, self.class.loader).map(|loader| thread.local(loader));
        let redefined = match self.occasion {
            Occasion::Loading => None,
            Occasion::Redefining(class) | Occasion::Retransforming(class) => Some(thread.mirror(class)),
        };
        let name = self.class.name.map(|name| memory::new_string_mutf8(thread, name)).transpose()?;
        let bytes = memory::new_byte_array(thread, bytes)?;
        let arguments = [
            thread.local_of(&agent.instrumentation).into(),
            module.into(),
            loader.into(),
            name.into(),
            redefined.into(),
            self.class.protection_domain.into(),
            bytes.into(),
            self.retransformers.into(),
        ];
        let changed = TRANSFORM.call(thread, &arguments)?.object();
        Ok(changed.map(|array| Bytes::from(thread.obj(array).to_vec::<u8>())))
    }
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
