//! Verification by type checking (JVMS §4.10.1): one pass over each method, against its `StackMapTable`.

mod frame;
mod instructions;
mod members;
mod report;
mod stack_map;

use jvm_classfile::bytecode::{self, Instruction};
use jvm_classfile::{Code, ExceptionHandler, Member};

use self::frame::Frame;
use self::report::{Origin, Reason};
use self::stack_map::{Declared, StackMap};
use crate::context::{self, Context, Failure, Result};
use crate::types::Type;

pub(crate) fn check(context: &mut Context, methods: &[Member]) -> Result {
    for_each_method(context, methods, |checker| checker.check_method())
}

/// Looks only for the faults in stack maps that version 50 does not fail over from. It loads no class.
pub(crate) fn check_readable(context: &mut Context, methods: &[Member]) -> Result {
    for_each_method(context, methods, |checker| {
        let read = checker.enter_method().and_then(|()| checker.find_instructions());
        match read.and_then(|()| checker.read_stack_map()) {
            Err(failure) if matches!(*failure, Failure::Final(_)) => Err(failure),
            _ => Ok(()),
        }
    })
}

fn for_each_method(context: &mut Context, methods: &[Member], check: impl Fn(&mut Checker) -> Result) -> Result {
    let mut buffers = Buffers::default();
    for (method, code) in context::bodies(methods) {
        let Buffers { frame, map, starts, handlers, unequal } = buffers;
        let mut checker =
            Checker { context, method, code, result: Type::TOP, bci: 0, frame, map, starts, handlers, unequal };
        check(&mut checker)?;
        let Checker { frame, map, starts, handlers, unequal, .. } = checker;
        buffers = Buffers { frame, map, starts, handlers, unequal };
    }
    Ok(())
}

/// The allocations that one method hands on to the next.
#[derive(Default)]
struct Buffers {
    frame: Frame,
    map: StackMap,
    starts: Vec<bool>,
    handlers: Vec<(ExceptionHandler, Type)>,
    unequal: Vec<(usize, Type)>,
}

struct Checker<'c, 'a, 'm> {
    context: &'c mut Context<'a>,
    method: Member<'m>,
    code: Code<'m>,
    /// The method's return type.
    result: Type,
    bci: u32,
    frame: Frame,
    map: StackMap,
    /// Whether an instruction starts at each offset.
    starts: Vec<bool>,
    /// Each handler with the type that it catches.
    handlers: Vec<(ExceptionHandler, Type)>,
    /// Scratch space: the declared locals that differ from the current ones.
    unequal: Vec<(usize, Type)>,
}

/// How control reaches a declared frame.
#[derive(Clone, Copy)]
enum Edge {
    FallThrough,
    Branch,
    /// With the thrown type, and whether `this` counts as uninitialised.
    Exception(Type, bool),
}

impl Checker<'_, '_, '_> {
    fn check_method(&mut self) -> Result {
        self.enter_method()?;
        self.find_instructions()?;
        self.check_exception_table()?;
        self.check_local_variable_table()?;
        self.read_stack_map()?;

        let bytecode = self.code.bytecode;
        let (mut next_frame, mut reachable) = (0, true);
        // Handlers need a new look only where one starts to apply, or when the locals have changed.
        let mut next_handler = self.next_handler_start(0);
        while (self.bci as usize) < bytecode.len() {
            self.frame.mark = self.frame.depth;
            match self.map.frames.get(next_frame) {
                Some(&declared) if declared.offset == self.bci => {
                    if reachable {
                        self.match_frame(declared, Edge::FallThrough)?;
                    }
                    self.adopt(declared)?;
                    next_frame += 1;
                }
                _ if reachable => {}
                Some(_) => return Err(self.fail(Reason::MissingFrame, "Expecting a stack map frame")),
                None => return Err(self.fail(Reason::Code, "Expecting a stack map frame")),
            }

            let Ok((instruction, next)) = bytecode::decode(bytecode, self.bci) else {
                // Only its operand can be wrong, as the instruction's length has been measured.
                return Err(self.fail(Reason::Code, "Illegal newarray instruction"));
            };
            if self.bci >= next_handler {
                self.frame.changed = true;
                next_handler = self.next_handler_start(next);
            }
            // A handler sees the locals as they were before a store.
            let stores = matches!(instruction, Instruction::Store(..));
            if stores {
                self.check_handlers_if_changed()?;
            }
            self.execute(instruction)?;
            if !stores {
                self.check_handlers_if_changed()?;
            }
            reachable = instruction.falls_through();
            self.bci = next;
        }
        if reachable { Err(self.fail(Reason::Code, "Control flow falls through code end")) } else { Ok(()) }
    }

    fn find_instructions(&mut self) -> Result {
        let bytecode = self.code.bytecode;
        self.starts.clear();
        self.starts.resize(bytecode.len(), false);
        while let Some(start) = self.starts.get_mut(self.bci as usize) {
            *start = true;
            self.bci = bytecode::skip(bytecode, self.bci).map_err(|_| self.fail(Reason::Code, "Bad instruction"))?;
        }
        self.bci = 0;
        Ok(())
    }

    fn is_start(&self, bci: u32) -> bool {
        self.starts.get(bci as usize) == Some(&true)
    }

    fn is_end(&self, bci: u32) -> bool {
        bci as usize == self.starts.len() || self.is_start(bci)
    }

    /// JVMS §4.10.1.6.
    fn check_exception_table(&mut self) -> Result {
        self.handlers.clear();
        for handler @ ExceptionHandler { start, end, target, catch_type } in self.code.handlers() {
            if !self.is_start(start.into()) {
                return Err(self.malformed(format_args!("Illegal exception table start_pc {start}")));
            } else if !self.is_end(end.into()) {
                return Err(self.malformed(format_args!("Illegal exception table end_pc {end}")));
            } else if !self.is_start(target.into()) {
                return Err(self.malformed(format_args!("Illegal exception table handler_pc {target}")));
            }
            let caught = self.context.class(catch_type).unwrap_or(Type::THROWABLE);
            if !self.is_assignable(caught, Type::THROWABLE)? {
                self.bci = target.into();
                let reason = Reason::Type(Origin::Pool(catch_type, caught), Some(Origin::Implicit(Type::THROWABLE)));
                let message = format_args!("Catch type is not a subclass of Throwable in exception handler {target}");
                return Err(self.fail(reason, message));
            }
            self.handlers.push((handler, caught));
        }
        self.context.spend(self.handlers.len().pow(2), self.method)
    }

    fn check_local_variable_table(&self) -> Result {
        for variable in self.code.local_variables() {
            let (start, length) = (u32::from(variable.start), u32::from(variable.length));
            if !self.is_start(start) {
                return Err(self.malformed(format_args!("Illegal local variable table start_pc {start}")));
            } else if !self.is_end(start + length) {
                return Err(self.malformed(format_args!("Illegal local variable table length {length}")));
            }
        }
        Ok(())
    }

    fn next_handler_start(&self, from: u32) -> u32 {
        let starts = self.handlers.iter().map(|(handler, _)| u32::from(handler.start));
        starts.filter(|&start| start >= from).min().unwrap_or(u32::MAX)
    }

    #[inline]
    fn check_handlers_if_changed(&mut self) -> Result {
        if self.handlers.is_empty() || !std::mem::take(&mut self.frame.changed) {
            return Ok(());
        }
        self.check_handlers(self.frame.this_uninitialized)
    }

    /// Checks that the current locals suit every handler that covers the instruction.
    fn check_handlers(&mut self, this_uninitialized: bool) -> Result {
        self.context.spend(self.handlers.len(), self.method)?;
        for index in 0..self.handlers.len() {
            let (handler, caught) = self.handlers[index];
            if covers(handler, self.bci) {
                let declared = self.declared_at(handler.target.into())?;
                self.match_frame(declared, Edge::Exception(caught, this_uninitialized))?;
            }
        }
        Ok(())
    }

    fn branch(&mut self, target: u32) -> Result {
        let declared = self.declared_at(target)?;
        self.match_frame(declared, Edge::Branch)
    }

    fn declared_at(&self, target: u32) -> Result<Declared> {
        self.map.at(target).ok_or_else(|| {
            self.fail(
                Reason::MissingFrame,
                format_args!("Expecting a stackmap frame at branch target {}", target as i32),
            )
        })
    }

    /// JVMS §4.10.1.4, `frameIsAssignable`.
    fn match_frame(&mut self, declared: Declared, edge: Edge) -> Result {
        self.context.spend(declared.size(), self.method)?;
        let (depth, this_uninitialized) = match edge {
            Edge::Exception(_, this_uninitialized) => (1, this_uninitialized),
            _ => (self.frame.depth, self.frame.this_uninitialized),
        };
        if depth != declared.depth as usize {
            return Err(self.mismatch(Reason::StackSize, declared, edge));
        }

        self.unequal.clear();
        let differs = |&(index, wanted): &(usize, Type)| wanted != Type::TOP && wanted != self.frame.locals[index];
        self.unequal.extend(self.map.locals_reversed(declared).filter(differs));
        while let Some((index, wanted)) = self.unequal.pop() {
            let found = self.frame.locals[index];
            if !self.is_assignable(found, wanted)? {
                let reason = Reason::Type(Origin::Local(index, found), Some(Origin::DeclaredLocal(index, wanted)));
                return Err(self.mismatch(reason, declared, edge));
            }
        }
        for index in 0..depth {
            let found = if let Edge::Exception(caught, _) = edge { caught } else { self.frame.stack[index] };
            let wanted = self.map.stack(declared)[index];
            if !self.is_assignable(found, wanted)? {
                let reason = Reason::Type(Origin::Stack(index, found), Some(Origin::DeclaredStack(index, wanted)));
                return Err(self.mismatch(reason, declared, edge));
            }
        }
        if this_uninitialized && !declared.this_uninitialized {
            return Err(self.mismatch(Reason::Flags, declared, edge));
        }
        Ok(())
    }

    /// JVMS §4.10.1.2, `isAssignable`.
    #[inline]
    fn is_assignable(&mut self, from: Type, to: Type) -> Result<bool> {
        Ok(from == to
            || match to {
                Type::TOP => true,
                Type::ANY_REFERENCE => from.is_reference() || from.is_uninitialized(),
                Type::ANY_NARROW => from.is_narrow(),
                Type::ANY_WIDE => from.is_wide(),
                _ => to.is_reference() && from.is_reference() && self.is_reference_assignable(from, to, false)?,
            })
    }

    /// Any class is assignable to any interface, except `Object` in the check of a `protected` access.
    fn is_reference_assignable(&mut self, from: Type, to: Type, protected: bool) -> Result<bool> {
        if from == to || from == Type::NULL || to == Type::NULL {
            return Ok(from == to || from == Type::NULL);
        }
        let shared = from.reference_dimensions().min(to.reference_dimensions());
        let (from, to) = (from.peel(shared), to.peel(shared));
        if to.is_array() || to == Type::OBJECT {
            return Ok(to == Type::OBJECT);
        }
        if self.context.is_interface(to)? && !(protected && from == Type::OBJECT) {
            return Ok(!from.is_array() || to.is_array_interface());
        }
        Ok(!from.is_array() && self.context.is_subclass(from, to)?)
    }
}

fn covers(handler: ExceptionHandler, bci: u32) -> bool {
    (handler.start.into()..handler.end.into()).contains(&bci)
}
