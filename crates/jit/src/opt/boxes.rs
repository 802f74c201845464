//! Spells out the boxes that escape analysis has left: a read of the library's cache, or an allocation. Its
//! checkpoints go.

use jvm_runtime::object::LOWEST_CACHED;

use crate::ir::*;

/// The share of boxes that are expected to be in the cache.
const CACHED: f32 = 0.4;

/// Returns whether there was a box.
pub(super) fn expand_boxes(graph: &mut Graph) -> bool {
    let blocks = graph.blocks.len();
    for mut block in (0..graph.blocks.len() as u32).map(Block) {
        let successors = std::mem::take(&mut graph[block].successors);
        for value in std::mem::take(&mut graph[block].nodes) {
            match graph[value].op {
                Op::Box(access) => block = expand(graph, block, value, access),
                Op::Checkpoint => {}
                _ => graph[block].nodes.push(value),
            }
        }
        graph[block].successors = successors;
    }
    graph.blocks.len() > blocks
}

/// Ends `block` with a diamond, and gives the block after it, whose parameter the box has become.
fn expand(graph: &mut Graph, block: Block, boxed: Value, access: Access) -> Block {
    let (node, frequency) = (graph[boxed].clone(), graph[block].frequency);
    let (&[number, cache, length], Place::Field(class, _)) = (&node.args[..], access.place) else {
        unreachable!("a box has three operands and a field")
    };
    let [cached, fresh, merge] = [CACHED, 1.0 - CACHED, 1.0].map(|share| graph.add_block(frequency * share));
    let bias = graph.constant(access.mem.ty(), -LOWEST_CACHED);
    let index = graph.append(block, Node::new(Op::Binary(Binary::Add), access.mem.ty(), &[number, bias]));
    let below = Op::Branch(Test { relation: Relation::Below, negated: false });
    graph.terminate(block, Node::new(below, Ty::Void, &[index, length]), &[cached, fresh]);

    let index = match access.mem.ty() {
        Ty::Int => index,
        _ => graph.append(cached, Node::new(Op::Unary(Unary::Convert), Ty::Int, &[index])),
    };

    let load = Node::new(Op::Load(Access::plain(Place::Element, Mem::Ref)), Ty::Ref, &[cache, index]);
    let shared = graph.append(cached, load.with_stamp(node.stamp));
    graph.jump(cached, merge, &[shared]);

    let object = graph.append(fresh, Node { op: Op::New(class), args: Args::new(), ..node });
    graph.append(fresh, Node::new(Op::Store(access), Ty::Void, &[object, number]));
    graph.jump(fresh, merge, &[object]);

    graph[boxed] = Node::new(Op::Param, Ty::Ref, &[]).with_stamp(graph[object].stamp);
    graph[merge].params.push(boxed);
    merge
}
