//! Helpful `NullPointerException` messages (JEP 358): what failed, and which expression was null.

use jvm_classfile::bytecode::{Instruction, InvokeKind, Kind};
use jvm_classfile::flat::FlatCode;
use jvm_classfile::{BasicType, Code, ConstantPool, MemberRef, descriptor, mutf8};
use jvm_runtime::thread::Activation;
use jvm_runtime::{MethodRef, Pc};

/// How many field and array accesses of an expression are spelled out.
const MAX_DETAIL: u32 = 5;
/// The analysis gives up once its states hold this many operands in all.
const MAX_OPERANDS: usize = 1_000_000;

/// The message for an exception that arose in `frame`, unless its instruction dereferences nothing.
pub(super) fn describe(Activation { method, bci }: Activation) -> Option<String> {
    let (code, flat) = (method.member().code()?, method.flat_code().ok()?);
    let pc = flat.bcis.iter().position(|&start| start == bci)?;
    let (mut message, depth) = failed_action(flat.instructions[pc], code.pool())?;
    let states = trace_operands(&flat, code.pool(), pc);
    let analysis = Analysis { method, code, flat, states };
    if let Some(source) = analysis.source(pc, depth) {
        let is_call = matches!(analysis.flat.instructions[source], Instruction::Invoke(..));
        message += if is_call { " because the return value of \"" } else { " because \"" };
        if let Some(expression) = analysis.expression(pc, depth, MAX_DETAIL) {
            message += &format!("{expression}\" is null");
        }
    }
    Some(message)
}

/// What the instruction could not do, and how many stack slots lie above the null.
fn failed_action(instruction: Instruction, pool: ConstantPool) -> Option<(String, usize)> {
    let array = |element| match element {
        BasicType::Byte | BasicType::Boolean => "byte/boolean",
        BasicType::Reference => "object",
        _ => element.java_name(),
    };
    Some(match instruction {
        Instruction::ArrayLoad(element) => (format!("Cannot load from {} array", array(element)), 1),
        Instruction::ArrayStore(element) => (format!("Cannot store to {} array", array(element)), 1 + element.slots()),
        Instruction::ArrayLength => ("Cannot read the array length".into(), 0),
        Instruction::Throw => ("Cannot throw exception".into(), 0),
        Instruction::MonitorEnter => ("Cannot enter synchronized block".into(), 0),
        Instruction::MonitorExit => ("Cannot exit synchronized block".into(), 0),
        Instruction::GetField(index) => {
            (format!("Cannot read field \"{}\"", mutf8::to_string_lossy(pool.member_ref(index).ok()?.name)), 0)
        }
        Instruction::PutField(index) => {
            let field = pool.member_ref(index).ok()?;
            let depth = BasicType::from_descriptor(field.descriptor).slots();
            (format!("Cannot assign field \"{}\"", mutf8::to_string_lossy(field.name)), depth)
        }
        Instruction::Invoke(kind, index) if kind != InvokeKind::Static => {
            // At a constructor call, the program made the exception itself.
            let method = pool.member_ref(index).ok().filter(|method| method.name != b"<init>")?;
            (format!("Cannot invoke \"{}\"", method_name(&method)), descriptor::parameter_slots(method.descriptor))
        }
        _ => return None,
    })
}

/// What is known on entry to an instruction.
#[derive(Clone, Default)]
struct State {
    /// For each stack slot, the instruction that pushed it, if all paths agree.
    sources: Vec<Option<Pc>>,
    /// One bit for each of the first 64 locals that has been stored to.
    written: u64,
}

impl State {
    fn after(mut self, pc: usize, instruction: Instruction, pool: ConstantPool) -> Option<State> {
        if let Some((count, order)) = instruction.shuffle() {
            let taken = self.sources.split_off(self.sources.len().checked_sub(count)?);
            self.sources.extend(order.iter().map(|&index| taken[index]));
        } else if !matches!(instruction, Instruction::CheckCast(_)) {
            let (pops, pushes) = instruction.stack_effect(pool).ok()?;
            self.sources.truncate(self.sources.len().checked_sub(pops)?);
            self.sources.extend(std::iter::repeat_n(Some(pc as Pc), pushes));
        }
        if let Instruction::Store(kind, local) = instruction {
            self.written |= (if kind.is_wide() { 3u64 } else { 1 }).unbounded_shl(local.into());
        }
        Some(self)
    }
}

/// Sweeps over the code until it arrives at `goal` with a state. Like HotSpot it seeks no fixed point, so a store
/// further down a loop does not count.
fn trace_operands(flat: &FlatCode, pool: ConstantPool, goal: usize) -> Vec<Option<State>> {
    let mut states: Vec<Option<State>> = vec![None; flat.instructions.len()];
    states[0] = Some(State::default());
    for handler in &flat.handlers {
        states[handler.target as usize].get_or_insert_with(|| State { sources: vec![None], written: 0 });
    }
    let (mut operands, mut progressed) = (0, true);
    while std::mem::take(&mut progressed) {
        for (pc, &instruction) in flat.instructions.iter().enumerate() {
            if (pc == goal && states[pc].is_some()) || operands > MAX_OPERANDS {
                return states;
            }
            let Some(mut state) = states[pc].clone().and_then(|state| state.after(pc, instruction, pool)) else {
                continue;
            };
            let mut successors: Vec<Pc> = instruction.falls_through().then_some(pc as Pc + 1).into_iter().collect();
            successors.extend(instruction.target());
            if let Instruction::Switch(index) = instruction {
                let switch = &flat.switches[index as usize];
                successors.extend(switch.cases.iter().map(|&(_, target)| target).chain([switch.default]));
            }
            for successor in successors {
                let Some(slot) = states.get_mut(successor as usize) else { continue };
                if let Some(old) = slot {
                    let pairs = state.sources.iter_mut().zip(&old.sources);
                    pairs.for_each(|(new, old)| *new = new.filter(|_| new == old));
                    state.written |= old.written;
                } else {
                    operands += state.sources.len();
                    progressed = true;
                }
                *slot = Some(state.clone());
            }
        }
    }
    states
}

struct Analysis<'a> {
    method: MethodRef,
    code: Code<'a>,
    flat: FlatCode,
    states: Vec<Option<State>>,
}

impl Analysis<'_> {
    /// The instruction that pushed the operand `depth` slots below the top of the stack at `pc`.
    fn source(&self, pc: usize, depth: usize) -> Option<usize> {
        self.states[pc].as_ref()?.sources.iter().rev().nth(depth)?.map(|source| source as usize)
    }

    /// That operand as source code would write it.
    fn expression(&self, pc: usize, depth: usize, detail: u32) -> Option<String> {
        let source = self.source(pc, depth).filter(|_| detail > 0)?;
        let member = |index| self.code.pool().member_ref(index).ok();
        Some(match self.flat.instructions[source] {
            Instruction::Null => "null".into(),
            Instruction::Int(value) => value.to_string(),
            Instruction::Load(Kind::Int | Kind::Ref, local) => {
                let is_original = local < 64 && self.states[pc].as_ref()?.written >> local & 1 == 0;
                self.local_name(local, self.flat.bcis[source], is_original)
            }
            Instruction::ArrayLoad(BasicType::Int | BasicType::Reference) => {
                // An index costs no detail, so nested ones are followed in a loop rather than on the Rust stack.
                let (mut text, mut load, mut open) = (String::new(), source, 0);
                loop {
                    text += self.expression(load, 1, detail - 1).as_deref().unwrap_or("<array>");
                    text.push('[');
                    open += 1;
                    match self.source(load, 0).filter(|&index| self.is_named_array_load(index)) {
                        Some(index) if open < self.states.len() => load = index,
                        Some(_) => return None,
                        None => break,
                    }
                }
                text + self.expression(load, 0, detail).as_deref().unwrap_or("...") + &"]".repeat(open)
            }
            Instruction::GetStatic(index) => {
                let field = member(index)?;
                format!("{}.{}", class_name(field.class_name), mutf8::to_string_lossy(field.name))
            }
            Instruction::GetField(index) => {
                let owner = self.expression(source, 0, detail - 1).map_or_else(String::new, |owner| owner + ".");
                owner + &mutf8::to_string_lossy(member(index)?.name)
            }
            Instruction::Invoke(_, index) => method_name(&member(index)?),
            _ => return None,
        })
    }

    fn is_named_array_load(&self, pc: usize) -> bool {
        matches!(self.flat.instructions[pc], Instruction::ArrayLoad(BasicType::Int | BasicType::Reference))
    }

    fn local_name(&self, local: u16, bci: u32, is_original: bool) -> String {
        let declared = self.code.local_variables().find(|variable| {
            let start = u32::from(variable.start);
            variable.slot == local && (start..=start + u32::from(variable.length)).contains(&bci)
        });
        if let Some(name) = declared.and_then(|variable| self.code.pool().utf8(variable.name).ok()) {
            return mutf8::to_string_lossy(name).into_owned();
        }
        let mut end = usize::from(!self.method.is_static());
        if is_original && usize::from(local) < end {
            return "this".into();
        }
        let parameter = descriptor::parameters(self.method.descriptor()).position(|parameter| {
            end += BasicType::from_descriptor(parameter).slots();
            usize::from(local) < end
        });
        match parameter {
            Some(index) if is_original => format!("<parameter{}>", index + 1),
            _ => format!("<local{local}>"),
        }
    }
}

fn class_name(internal: &[u8]) -> String {
    match internal {
        b"java/lang/Object" => "Object".into(),
        b"java/lang/String" => "String".into(),
        _ => descriptor::binary_name(internal),
    }
}

fn method_name(method: &MemberRef) -> String {
    // HotSpot shortens every parameter type that merely starts with one of the two names, such as `StringBuilder`.
    let shorten = |name: String| match name.strip_prefix("java.lang.") {
        Some(simple) if simple.starts_with("Object") || simple.starts_with("String") => simple.to_owned(),
        _ => name,
    };
    let parameters: Vec<_> = descriptor::parameters(method.descriptor).map(descriptor::to_java).map(shorten).collect();
    format!("{}.{}({})", class_name(method.class_name), mutf8::to_string_lossy(method.name), parameters.join(", "))
}
