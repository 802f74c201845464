//! What a debugger needs of compiled code. Code that a breakpoint or a watch has shaped is not saved.

use jvm_classfile::bytecode::Kind;
use jvm_classfile::flat::FlatCode;
use jvm_runtime::base::interests;
use jvm_runtime::debug::{self, LocalKinds};

use super::{Field, FieldAccess, Knowledge, Method};

impl Knowledge<'_> {
    pub(crate) fn is_debuggable(&self) -> bool {
        self.symbols.debugging.is_some()
    }

    /// Whether the method has a breakpoint, and so must be called. If not, it must be [noted](Self::note_absorbed).
    pub(crate) fn must_call(&mut self, method: Method) -> bool {
        let must_call = self.symbols.debugging.is_some() && debug::has_breakpoint(method.0.current());
        if must_call {
            self.symbols.keep_private();
            self.note_absorbed(method);
        }
        must_call
    }

    /// The code does the method's work itself.
    pub(crate) fn note_absorbed(&mut self, method: Method) {
        if let Some(debugging) = &mut self.symbols.debugging
            && !debugging.methods.contains(&method.0.current())
        {
            debugging.methods.push(method.0.current());
        }
    }

    pub(crate) fn is_watched(&mut self, field: Field, access: FieldAccess) -> bool {
        let Some(debugging) = &mut self.symbols.debugging else { return false };
        if !debugging.fields.contains(&field.0) {
            debugging.fields.push(field.0);
        }
        let is_watched = debug::is_watched(field.0, matches!(access, FieldAccess::PutField | FieldAccess::PutStatic));
        if is_watched {
            self.symbols.keep_private();
        }
        is_watched
    }

    /// In a debuggable VM: where a thread has the address of 16 bits, and those of them that say that exceptions are watched.
    pub(crate) fn exception_watch(&self) -> Option<(i32, i32)> {
        self.symbols
            .debugging
            .as_ref()
            .map(|_| (jvm_runtime::Thread::INTERESTS_OFFSET as i32, interests::EXCEPTIONS.into()))
    }
}

impl Method {
    /// For each instruction, the variables that a debugger may ask for there: the arguments, and those that the class file
    /// names. It is empty unless the VM is debuggable.
    pub(crate) fn visible_locals(self, code: &FlatCode) -> Vec<Vec<(u16, Kind)>> {
        let Some(kinds) = interests::is_debuggable().then(|| LocalKinds::of(self.0, code)).flatten() else {
            return Vec::new();
        };
        let arguments: usize = self.0.argument_types().iter().map(|argument| argument.slots()).sum();
        let named: Vec<_> = self.0.member().code().into_iter().flat_map(|code| code.local_variables()).collect();
        let visible_at = |(pc, &bci): (u32, &u32)| {
            let in_scope = named
                .iter()
                .filter(|it| (u32::from(it.start)..u32::from(it.start) + u32::from(it.length)).contains(&bci));
            let slots = (0..arguments as u16).chain(in_scope.map(|it| it.slot));
            slots.filter_map(|slot| Some((slot, kinds.at(pc, slot)?))).collect()
        };
        (0..).zip(&code.bcis).map(visible_at).collect()
    }
}
