//! Checks what every pass may assume of a graph. Debug builds run it after each one.

use super::{Cfg, Dominators};
use crate::ir::*;

/// Where a value is defined: its block, and its position there. Parameters come first, at zero.
type Position = (Block, usize);

struct Verifier<'a> {
    graph: &'a Graph,
    cfg: Cfg,
    dominators: Dominators,
    definitions: Vec<Option<Position>>,
    /// For each state, a place at which all of its values, and its callers', have been seen to be defined.
    checked_states: Vec<Option<Position>>,
}

type Verdict = Result<(), String>;

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.into()) }
}

/// The error names the first fault, and where it is. Blocks that cannot be reached are not looked at.
pub(crate) fn verify(graph: &Graph) -> Verdict {
    let cfg = Cfg::new(graph);
    let (definitions, checked_states) = (vec![None; graph.nodes.len()], vec![None; graph.states.len()]);
    let mut verifier = Verifier { graph, dominators: Dominators::new(&cfg), cfg, definitions, checked_states };
    let order = verifier.cfg.order.clone();
    for &block in &order {
        verifier.define(block).map_err(|fault| format!("b{}: {fault}", block.0))?;
    }
    for block in order {
        for (index, &value) in graph[block].nodes.iter().enumerate() {
            let verdict = verifier.check_node(value, (block, index + 1));
            verdict.map_err(|fault| format!("v{} ({:?}) in b{}: {fault}", value.0, graph[value].op, block.0))?;
        }
    }
    Ok(())
}

/// How many successors a terminator has, if `op` is one. A switch has at least so many.
fn successor_count(op: Op) -> Option<usize> {
    match op {
        Op::Return | Op::Deoptimise(_) | Op::Unreachable => Some(0),
        Op::Jump | Op::Switch(_) => Some(1),
        Op::Branch(_) | Op::Catch => Some(2),
        _ => None,
    }
}

impl Verifier<'_> {
    fn define(&mut self, block: Block) -> Verdict {
        let BlockData { params, nodes, .. } = &self.graph[block];
        require(!nodes.is_empty(), "it has no terminator")?;
        require(params.iter().all(|&param| self.graph[param].op == Op::Param), "a parameter is not one")?;
        for (&value, index) in params.iter().zip(std::iter::repeat(0)).chain(nodes.iter().zip(1..)) {
            if self.definitions[value.index()].replace((block, index)).is_some() {
                return Err(format!("v{} is defined twice", value.0));
            }
        }
        Ok(())
    }

    fn comes_before(&self, (block, index): Position, here: Position) -> bool {
        if block == here.0 { index < here.1 } else { self.dominators.dominates(block, here.0) }
    }

    fn check_use(&self, used: Value, here: Position) -> Verdict {
        let is_defined = self.graph[used].op.is_constant()
            || self.definitions[used.index()].is_some_and(|definition| self.comes_before(definition, here));
        if is_defined { Ok(()) } else { Err(format!("v{} is not defined on every path to it", used.0)) }
    }

    fn check_node(&mut self, value: Value, here: Position) -> Verdict {
        let (node, block) = (&self.graph[value], &self.graph[here.0]);
        let is_placeless =
            node.op.is_constant() || matches!(node.op, Op::Param | Op::Alias(_) | Op::Virtual | Op::Home(_));
        require(!is_placeless, "it belongs in no block")?;
        require(successor_count(node.op).is_some() == (here.1 == block.nodes.len()), "a terminator must be last")?;
        for &used in &node.args {
            self.check_use(used, here)?;
        }
        self.check_state(node, here)?;
        self.check_types(node)?;
        self.check_neighbours(node, here)
    }

    fn check_state(&mut self, node: &Node, here: Position) -> Verdict {
        let can_deoptimise = matches!(node.op, Op::Guard(..) | Op::Deoptimise(_) | Op::New(_) | Op::NewArray(..));
        require(node.state.is_some() || !can_deoptimise, "it has no state to resume at")?;
        let Some(innermost) = node.state else { return Ok(()) };
        let graph = self.graph;
        let is_removed = |used: Value| graph[innermost].objects.iter().any(|object| object.id == used);
        for state in graph.frames(node.state) {
            let is_checked = self.checked_states[state.index()].is_some_and(|there| self.comes_before(there, here));
            if !is_checked || !graph[innermost].objects.is_empty() {
                for used in graph[state].values() {
                    require(graph[used].ty != Ty::Void, "its state has what no frame can hold")?;
                    match graph[used].op {
                        Op::Virtual => require(is_removed(used), "its state lacks the content of a removed object")?,
                        Op::Home(_) => {}
                        _ => self.check_use(used, here)?,
                    }
                }
                self.checked_states[state.index()] = Some(here);
            }
        }
        Ok(())
    }

    fn check_types(&self, node: &Node) -> Verdict {
        let types: Vec<Ty> = node.args.iter().map(|&used| self.graph[used].ty).collect();
        if let Some(test) = node.op.test() {
            let fits = match (test.relation, &types[..]) {
                (Relation::InstanceOf | Relation::Castable, operands) => operands.starts_with(&[Ty::Ref, Ty::Long]),
                (Relation::Subtype, operands) => operands.starts_with(&[Ty::Long, Ty::Long]),
                (Relation::Eq, [a, b, ..]) => a == b,
                (Relation::Lt, [a, b, ..]) => a == b && *a != Ty::Ref,
                (Relation::Le, [a, b, ..]) => a == b && a.is_float(),
                (Relation::Below | Relation::Overflows(_), [a, b, ..]) => a == b && a.is_integer(),
                _ => false,
            };
            require(fits, "its operands do not fit its test")?;
        }
        let place = |access: Access| match access.place {
            Place::Field(..) => types.starts_with(&[Ty::Ref]),
            Place::Element => matches!(types[..], [Ty::Ref, Ty::Int | Ty::Long, ..]),
            Place::Raw | Place::Bytes => types.starts_with(&[Ty::Ref, Ty::Long]),
            Place::Fixed(_) | Place::Vm(_) => matches!(types[..], [Ty::Ref | Ty::Long, ..]),
        };
        let fits = match node.op {
            Op::Binary(op) if op.shifts() => {
                matches!(types[..], [shifted, count] if shifted == node.ty && count.is_integer())
            }
            Op::Binary(_) => types == [node.ty; 2],
            Op::Fma => types == [node.ty; 3],
            Op::Unary(_) => types.len() == 1,
            Op::Vector(Operation::Lanewise(_)) => types.iter().all(|ty| ty.shape() == node.ty.shape()),
            Op::Vector(Operation::Blend) => {
                types[1..] == [node.ty; 2] && types[0].shape() == node.ty.shape().map(Shape::mask)
            }
            Op::Compare(_) => matches!(types[..], [a, b] if a == b) && node.ty == Ty::Int,
            Op::Select(_) => types[2..] == [node.ty; 2],
            Op::Length | Op::ClassOf | Op::Lock | Op::Unlock | Op::Raise => types == [Ty::Ref],
            Op::Load(access) => place(access) && types.len() == access.operands() && node.ty == access.mem.ty(),
            Op::Store(access) => place(access) && types[access.operands()..] == [access.mem.ty()],
            Op::Atomic(access, _) => {
                place(access) && types[access.operands()..].iter().all(|&ty| ty == access.mem.ty())
            }
            Op::NewArray(..) | Op::Switch(_) => types == [Ty::Int],
            Op::Call(_) => types.first() == Some(&Ty::Long),
            Op::Return => types.is_empty() || types == [self.graph.result],
            _ => true,
        };
        require(fits && !types.contains(&Ty::Void), "its operands have the wrong types")
    }

    fn check_neighbours(&self, node: &Node, (block, index): Position) -> Verdict {
        let (graph, BlockData { nodes, successors, .. }) = (self.graph, &self.graph[block]);
        let op_at = |index: usize| Some(graph[*nodes.get(index.checked_sub(1)?)?].op);
        let is_caught = |op| matches!(op, Some(Op::Call(OnThrow::Catch) | Op::Runtime(_, OnThrow::Catch)));
        require(is_caught(op_at(index - 1)) == (node.op == Op::Catch), "a catch and its call must be together")?;
        let Some(count) = successor_count(node.op) else { return Ok(()) };
        if let Op::Switch(table) = node.op {
            let cases = &graph.switches[table as usize];
            require(cases.is_sorted_by(|a, b| a.0 < b.0), "its keys do not ascend")?;
            require(cases.iter().all(|case| (case.1 as usize) < successors.len()), "a case has no successor")?;
        } else {
            require(successors.len() == count, "it has the wrong number of successors")?;
        }
        if node.op == Op::Jump {
            let types = |values: &[Value]| values.iter().map(|&value| graph[value].ty).collect::<Vec<_>>();
            return require(types(&node.args) == types(&graph[successors[0]].params), "its arguments do not fit");
        }
        let is_alone = |&next: &Block| self.cfg.predecessors(next).len() == 1 && graph[next].params.is_empty();
        require(successors.iter().all(is_alone), "it has a critical edge")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `x < 0 ? -x : x`, with the negation and the merge's return.
    fn absolute_value() -> (Graph, Value, Value) {
        let mut graph = Graph::default();
        graph.result = Ty::Int;
        let [entry, negative, other, merge] = [(); 4].map(|()| graph.add_block(1.0));
        let [x, result] = [entry, merge].map(|block| graph.add_param(block, Ty::Int, Stamp::of(Ty::Int)));
        let (zero, test) = (graph.int(0), Test { relation: Relation::Lt, negated: false });
        graph.terminate(entry, Node::new(Op::Branch(test), Ty::Void, &[x, zero]), &[negative, other]);
        let negated = graph.append(negative, Node::new(Op::Unary(Unary::Neg), Ty::Int, &[x]));
        graph.jump(negative, merge, &[negated]);
        graph.jump(other, merge, &[x]);
        graph.terminate(merge, Node::new(Op::Return, Ty::Void, &[result]), &[]);
        let exit = graph.terminator(merge);
        (graph, negated, exit)
    }

    #[test]
    fn each_kind_of_fault_is_named() {
        assert_eq!(verify(&absolute_value().0), Ok(()));
        type Damage = fn(&mut Graph, Value, Value);
        let damages: [(Damage, &str); 6] = [
            (|graph, negated, exit| graph[exit].args[0] = negated, "not defined on every path"),
            (|graph, negated, _| graph[negated].ty = Ty::Long, "its arguments do not fit"),
            (|graph, negated, _| graph.insert_last(Block(2), negated), "defined twice"),
            (|graph, _, _| graph[Graph::ENTRY].successors[1] = Block(3), "critical edge"),
            (|graph, _, exit| graph[exit].op = Op::Deoptimise(Reason::Check), "no state"),
            (|graph, _, exit| graph[exit].args[0] = graph.long(1), "the wrong types"),
        ];
        for (damage, fault) in damages {
            let (mut graph, negated, exit) = absolute_value();
            damage(&mut graph, negated, exit);
            assert!(verify(&graph).unwrap_err().contains(fault), "{fault}");
        }
    }
}
