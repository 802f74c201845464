//! Copies nodes with some values standing for others.

use rustc_hash::FxHashMap;

use crate::ir::*;

pub(super) struct Copier {
    values: FxHashMap<Value, Value>,
    states: FxHashMap<StateId, StateId>,
}

impl Copier {
    /// Each pair is an original and what stands for it.
    pub(super) fn new(pairs: impl IntoIterator<Item = (Value, Value)>) -> Copier {
        Copier { values: pairs.into_iter().collect(), states: FxHashMap::default() }
    }

    /// No state that has been copied so far may name `original`.
    pub(super) fn insert(&mut self, original: Value, copy: Value) {
        if original != copy {
            self.values.insert(original, copy);
        }
    }

    pub(super) fn value(&self, original: Value) -> Value {
        *self.values.get(&original).unwrap_or(&original)
    }

    pub(super) fn values(&self, originals: &[Value]) -> Args {
        originals.iter().map(|&value| self.value(value)).collect()
    }

    /// Changes the operands and the state of the node itself.
    pub(super) fn rename(&mut self, graph: &mut Graph, value: Value) {
        if !self.values.is_empty() {
            graph[value] = self.node(graph, value);
        }
    }

    pub(super) fn node(&mut self, graph: &mut Graph, original: Value) -> Node {
        let Node { op, ty, state, site, stamp, .. } = graph[original];
        let args = self.values(&graph[original].args);
        Node { op, ty, args, state: state.map(|state| self.state(graph, state)), site, stamp }
    }

    /// Appends copies of `originals` to `block`. Each stands for its original from then on.
    pub(super) fn append(&mut self, graph: &mut Graph, block: Block, originals: &[Value]) {
        for &original in originals {
            let node = self.node(graph, original);
            self.values.insert(original, graph.append(block, node));
        }
    }

    /// States that do not change stay shared.
    pub(super) fn state(&mut self, graph: &mut Graph, id: StateId) -> StateId {
        if let Some(&copied) = self.states.get(&id) {
            return copied;
        }
        let parent = graph[id].parent.map(|parent| self.state(graph, parent));
        let mut copied = id;
        if parent != graph[id].parent || graph[id].values().any(|value| self.values.contains_key(&value)) {
            let mut state = FrameState { parent, ..graph[id].clone() };
            state.map_values(|value| *self.values.get(&value).unwrap_or(&value));
            copied = graph.add_state(state);
        }
        *self.states.entry(id).or_insert(copied)
    }
}
