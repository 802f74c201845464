//! A method's code, with its references resolved.

use std::cell::OnceCell;
use std::sync::Arc;

use bytes::Bytes;
use jvm_classfile::bytecode::Instruction;
use jvm_classfile::flat::{FlatCode, Handler};
use jvm_classfile::{ClassFile, ConstantPool, tag};
use jvm_loader::Method;
use rustc_hash::FxHashMap;

use super::universe::{Problem, Resolver, Target, Use};
use crate::handlers;

pub(super) type Resolution = Result<Target, Arc<Problem>>;

pub(super) struct Body<'a> {
    pub(super) method: &'a Method,
    pub(super) file: &'a ClassFile<Bytes>,
    pub(super) code: FlatCode,
    /// Empty for straight code.
    pub(super) can_return: Vec<bool>,
    targets: Vec<Resolution>,
    /// For each instruction, its index in `targets`, if it has one.
    slots: Vec<u32>,
    can_load_by_name: OnceCell<bool>,
}

/// Whether a string looks like the dotted or internal name of a class. One without a package may be any word, so it
/// counts only in code that has no package itself.
pub(super) fn is_class_name(text: &[u8], is_in_package: bool) -> bool {
    let start = text.iter().rposition(|&byte| matches!(byte, b'.' | b'/')).map_or(0, |dot| dot + 1);
    text.get(start).is_some_and(u8::is_ascii_uppercase)
        && (if start == 0 { !is_in_package } else { text[0].is_ascii_lowercase() })
        && text.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"./$_".contains(&byte))
}

pub(super) fn slashed(name: &[u8]) -> Vec<u8> {
    name.iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect()
}

impl<'a> Body<'a> {
    pub(super) fn of(resolver: &mut Resolver<'_>, method: &'a Method) -> Option<Body<'a>> {
        let file = method.class().file()?;
        let code = FlatCode::new(&file.method(method.index()).code()?).ok().filter(|it| !it.instructions.is_empty())?;
        let slots = vec![u32::MAX; code.instructions.len()];
        let mut body = Body {
            method,
            file,
            code,
            can_return: Vec::new(),
            targets: Vec::new(),
            slots,
            can_load_by_name: OnceCell::new(),
        };
        let mut known = FxHashMap::with_capacity_and_hasher(body.slots.len() / 3, Default::default());
        for pc in 0..body.slots.len() {
            let Some((index, how)) = body.reference(pc) else { continue };
            body.slots[pc] = *known.entry((index, how)).or_insert_with(|| {
                body.targets.push(resolver.resolve(method.class(), index, how));
                body.targets.len() as u32 - 1
            });
        }
        let ends_process = |pc| {
            matches!(body.target(pc), Some(Ok(Target::Method(class, method)))
            if matches!(class.name(), b"java/lang/System" | b"java/lang/Runtime") && matches!(method.name(), b"exit" | b"halt"))
        };
        let is_straight = body.is_straight();
        body.can_return = if is_straight { Vec::new() } else { handlers::can_return(&body.code, ends_process) };
        Some(body)
    }

    /// Whether each instruction runs once.
    pub(super) fn is_straight(&self) -> bool {
        let FlatCode { instructions, switches, handlers, .. } = &self.code;
        switches.is_empty() && handlers.is_empty() && instructions.iter().all(|it| it.target().is_none())
    }

    pub(super) fn pool(&self) -> ConstantPool<'a> {
        self.file.pool()
    }

    /// The constant that an instruction must resolve.
    pub(super) fn reference(&self, pc: usize) -> Option<(u16, Use)> {
        use Instruction::*;
        Some(match self.code.instructions[pc] {
            New(index) => (index, Use::New),
            NewArray(index) | MultiNewArray(index, _) | CheckCast(index) | InstanceOf(index) => (index, Use::Class),
            GetStatic(index) | PutStatic(index) => (index, Use::Field { is_static: true }),
            GetField(index) | PutField(index) => (index, Use::Field { is_static: false }),
            Invoke(kind, index) => (index, Use::Call(kind)),
            Ldc(index) if self.pool().tag(index) == tag::CLASS => (index, Use::Class),
            _ => return None,
        })
    }

    pub(super) fn target(&self, pc: usize) -> Option<&Resolution> {
        self.targets.get(self.slots[pc] as usize)
    }

    /// The string that an instruction pushes.
    pub(super) fn text(&self, pc: usize) -> Option<&'a [u8]> {
        let Instruction::Ldc(index) = self.code.instructions[pc] else { return None };
        self.pool().string(index).ok()
    }

    pub(super) fn names_class(&self, text: &[u8]) -> bool {
        is_class_name(text, !self.method.class().package().is_empty())
    }

    /// Whether the method's class calls `forName`, `loadClass`, or a helper of such a name.
    pub(super) fn can_load_by_name(&self) -> bool {
        *self.can_load_by_name.get_or_init(|| {
            let mut names = (1..self.pool().len() as u16).filter_map(|index| self.pool().name_and_type(index).ok());
            names.any(|(name, _)| name.ends_with(b"orName") || name == b"loadClass" || name == b"newInstance")
        })
    }

    pub(super) fn handlers_at(&self, pc: usize) -> impl Iterator<Item = &Handler> {
        self.code.handlers.iter().filter(move |handler| handler.covers(pc as u32))
    }

    /// The simple name of what a handler catches, if that is in `java.lang`.
    fn caught(&self, handler: &Handler) -> &'a [u8] {
        let name = if handler.catch_type == 0 {
            Ok(&b"java/lang/Throwable"[..])
        } else {
            self.pool().class_name(handler.catch_type)
        };
        name.ok().and_then(|name| name.strip_prefix(b"java/lang/")).unwrap_or_default()
    }

    pub(super) fn is_broad(&self, handler: &Handler) -> bool {
        matches!(self.caught(handler), b"Throwable" | b"Error" | b"Exception")
    }

    /// Whether a handler receives the throwable that has this simple name.
    pub(super) fn catches(&self, handler: &Handler, error: &str) -> bool {
        let is_change = ["NoSuch", "Abstract", "IllegalAccess", "Instantiation"].iter().any(|it| error.starts_with(it));
        match self.caught(handler) {
            b"Throwable" => true,
            b"Exception" | b"ReflectiveOperationException" => error.ends_with("Exception"),
            b"Error" | b"LinkageError" => error.ends_with("Error"),
            b"IncompatibleClassChangeError" if is_change => error.ends_with("Error"),
            name => name == error.as_bytes(),
        }
    }

    /// Whether the method goes on after the handler, as if nothing were wrong.
    pub(super) fn swallows(&self, handler: &Handler) -> bool {
        self.can_return.get(handler.target as usize) == Some(&true)
            && !(self.is_broad(handler) && self.reports(handler))
    }

    /// Whether a handler hands its exception to more than a log, as one does that stands around a whole task.
    fn reports(&self, handler: &Handler) -> bool {
        handlers::hands_on(
            &self.code,
            self.pool(),
            handler,
            &["info", "warn", "log", "println", "printf", "get", "<init>"],
        )
    }

    /// The handler that swallows an error of this instruction.
    pub(super) fn guard(&self, pc: usize, error: &str) -> Option<&Handler> {
        self.handlers_at(pc).find(|handler| self.catches(handler, error) && self.swallows(handler))
    }
}
