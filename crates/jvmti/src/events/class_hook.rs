//! The event through which a native agent sees and changes class files.

use std::ffi::CString;

use bytes::Bytes;
use jvm_runtime::{Thread, link};

use super::kinds::Kind;
use super::post::{Argument, callback_of, post_to};
use crate::capability::{EARLY_CLASS_HOOK_EVENTS, RETRANSFORM_CLASSES};
use crate::class_files::{Step, Transformer};
use crate::environment::{Environment, feature};
use crate::{memory, phase};

impl Environment {
    fn is_retransformer(&self) -> bool {
        self.retransforms.get().copied().unwrap_or_else(|| self.has(RETRANSFORM_CLASSES))
    }
}

impl Transformer for Environment {
    fn transform(&self, thread: &mut Thread, step: &Step<'_>, bytes: &[u8]) -> Option<Bytes> {
        let is_primordial = self.phase() == phase::PRIMORDIAL;
        if step.retransformers != self.is_retransformer()
            || is_primordial && feature() > 8 && !self.has(EARLY_CLASS_HOOK_EVENTS)
        {
            return None;
        }
        callback_of(self, Kind::ClassFileLoadHook, Some(thread))?;
        let name = step.name.and_then(|name| CString::new(name).ok());
        let (mut length, mut changed) = (0_i32, std::ptr::null_mut::<u8>());
        let arguments = [
            if is_primordial { Argument::Word(0) } else { Argument::Jni },
            Argument::Object(step.class().map(|class| thread.mirror(class))),
            Argument::Object(link::loader_object(thread, step.loader).map(|loader| thread.local(loader))),
            Argument::Word(name.as_ref().map_or(0, |name| name.as_ptr().addr())),
            Argument::Object(step.protection_domain),
            Argument::Word(bytes.len()),
            Argument::Word(bytes.as_ptr().expose_provenance()),
            Argument::Word((&raw mut length).expose_provenance()),
            Argument::Word((&raw mut changed).expose_provenance()),
        ];
        post_to(self, thread, Kind::ClassFileLoadHook, &arguments);
        // SAFETY: the agent hands over memory of that length, which it has got from this interface.
        (!changed.is_null()).then(|| unsafe {
            let file = Bytes::copy_from_slice(std::slice::from_raw_parts(changed, length.max(0) as usize));
            memory::deallocate(changed);
            file
        })
    }

    fn native_prefixes(&self, retransformers: bool) -> Vec<Vec<u8>> {
        if self.is_valid() && retransformers == self.is_retransformer() {
            self.native_prefixes.lock().clone()
        } else {
            Vec::new()
        }
    }
}
