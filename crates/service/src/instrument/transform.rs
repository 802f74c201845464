//! Passing a class file through a Java agent's transformers.

use std::cell::RefCell;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use jvm_jvmti::class_files::{Step, Transformer};
use jvm_runtime::{KnownMethod, Result, Thread, link, memory};

use super::{Agent, IMPLEMENTATION};

thread_local! {
    /// The agents whose transformers this thread is in. They are not shown the classes that they load.
    static RUNNING: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

impl Transformer for Agent {
    fn transform(&self, thread: &mut Thread, step: &Step<'_>, bytes: &[u8]) -> Option<Bytes> {
        if !self.has_transformers[usize::from(step.retransformers)].load(Ordering::Acquire)
            || RUNNING.with_borrow(|running| running.contains(&self.number))
        {
            return None;
        }
        RUNNING.with_borrow_mut(|running| running.push(self.number));
        let changed = self.run(thread, step, bytes);
        RUNNING.with_borrow_mut(Vec::pop);
        // As with an exception from a transformer itself, the class file stays as it was.
        thread.clear_exception();
        changed.ok().flatten()
    }

    fn native_prefixes(&self, retransformers: bool) -> Vec<Vec<u8>> {
        self.native_prefixes[usize::from(retransformers)].lock().clone()
    }
}

impl Agent {
    fn run(&self, thread: &mut Thread, step: &Step<'_>, bytes: &[u8]) -> Result<Option<Bytes>> {
        static TRANSFORM: KnownMethod = KnownMethod::new(
            &IMPLEMENTATION,
            "transform",
            "(Ljava/lang/Module;Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/lang/Class;\
             Ljava/security/ProtectionDomain;[BZ)[B",
        );
        let module =
            step.module.and_then(|module| link::module_object(thread, module)).map(|module| thread.local(module));
        let loader = link::loader_object(thread, step.loader).map(|loader| thread.local(loader));
        let redefined = step.class().map(|class| thread.mirror(class));
        let name = step.name.map(|name| memory::new_string_mutf8(thread, name)).transpose()?;
        let bytes = memory::new_byte_array(thread, bytes)?;
        let arguments = [
            thread.local_of(&self.instrumentation).into(),
            module.into(),
            loader.into(),
            name.into(),
            redefined.into(),
            step.protection_domain.into(),
            bytes.into(),
            step.retransformers.into(),
        ];
        let changed = TRANSFORM.call(thread, &arguments)?.object();
        Ok(changed.map(|array| Bytes::from(thread.obj(array).to_vec::<u8>())))
    }
}
