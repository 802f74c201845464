//! Runs one pass on each file of `tests/passes`, and compares the result with the text after its `---` line.
//!
//! A file's name starts with its pass. `UPDATE_SNAPSHOTS=1` rewrites the expected halves. In these graphs class `cN` is
//! a subclass of `c(N/10)`, and is final if `N` is odd.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::*;
use crate::analysis::{Cfg, Dominators};
use crate::ir::*;

struct Decimal;

impl Types for Decimal {
    fn is_subtype(&self, sub: ClassId, sup: ClassId) -> bool {
        sub == sup || (sub.0 > 0 && self.is_subtype(ClassId(sub.0 / 10), sup))
    }

    fn is_final(&self, class: ClassId) -> bool {
        class.0 % 2 == 1
    }

    fn are_disjoint(&self, a: ClassId, b: ClassId) -> bool {
        !self.is_subtype(a, b) && !self.is_subtype(b, a)
    }
}

#[test]
fn passes_match_their_snapshots() {
    let mut different = Vec::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let (input, expected) = text.split_once("---\n").unwrap();
        let mut graph = parse(input);
        match path.file_name().unwrap().to_str().unwrap().split('-').next().unwrap() {
            "simplify" => simplify::simplify(&mut graph, &Decimal),
            "expand" => simplify::expand(&mut graph, &Decimal),
            "loads" => {
                let cfg = Cfg::new(&graph);
                loads::eliminate_loads(&mut graph, &cfg, &Dominators::new(&cfg));
            }
            "escape" => assert!(escape::replace_scalars(&mut graph)),
            "hoist" => _ = hoist::hoist_invariants(&mut graph),
            "counted" => {
                let headers = counted::optimise_counted_loops(&mut graph);
                simple_loops::replace_followers(&mut graph, &headers);
                simplify::simplify(&mut graph, &Decimal);
                clean::clean(&mut graph);
                simple_loops::widen_loops(&mut graph, &headers, Vectors(None));
                simplify::simplify(&mut graph, &Decimal);
            }
            "boxes" => assert!(boxes::expand_boxes(&mut graph)),
            "rotate" => assert!(rotate::rotate_loops(&mut graph)),
            "thread" => assert!(threading::thread_jumps(&mut graph, &Decimal)),
            "reshape" => assert!(reshape::reshape_loops(&mut graph, &mut 1000)),
            "diamonds" => assert!(branches::convert_diamonds(&mut graph)),
            other => panic!("no pass is called {other}"),
        }
        clean::clean(&mut graph);
        let actual = graph.to_string();
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            std::fs::write(&path, format!("{input}---\n{actual}")).unwrap();
        } else if actual != expected {
            different.push(format!("{}:\n{actual}", path.display()));
        }
    }
    assert!(different.is_empty(), "{}", different.join("\n"));
}

#[test]
fn division_by_a_constant_is_exact() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let ty = if random.bool() { Ty::Int } else { Ty::Long };
        let (min, max) = Stamp::of(ty).range();
        let mut number = || match random.u8(..4) {
            0 => [min, min + 1, max, max - 1][random.usize(..4)],
            1 => (1 << random.i64(0..ty.bits() - 1)) * [1, -1][random.usize(..2)],
            _ => random.i64(min..=max) >> random.i64(0..ty.bits()),
        };
        let (x, divisor) = (number(), number());
        if divisor == 0 {
            continue;
        }
        let (name, suffix) = if ty == Ty::Int { ('i', "") } else { ('l', "L") };
        for (op, exact) in [("Div", x.wrapping_div(divisor)), ("Rem", x.wrapping_rem(divisor))] {
            let mut graph =
                parse(&format!("b0({name}0): x1\n {name}1 = {op} {name}0, {divisor}{suffix}\n Return {name}1"));
            simplify::expand(&mut graph, &Decimal);
            let (param, constant) = (graph[Graph::ENTRY].params.remove(0), graph.constant(ty, x));
            graph.replace(param, constant);
            simplify::simplify(&mut graph, &Decimal);
            let result = graph[graph.terminator(Graph::ENTRY)].args[0];
            let exact = graph.constant(ty, exact);
            assert_eq!(graph.as_const(result), graph.as_const(exact), "{x} {op} {divisor} as {ty:?}");
        }
    }
}

/// Reads what [`Graph`] prints, except that a state is one frame, written as its locals' values in brackets.
fn parse(text: &str) -> Graph {
    let mut parser = Parser::default();
    parser.graph.add_site(Site { method: MethodId(0), pc: 0, bci: 0, caller: None });
    let mut block = Graph::ENTRY;
    for line in text.lines().filter(|line| !line.starts_with(';') && !line.is_empty()) {
        let (line, state) = line.split_once('[').map_or((line, None), |(line, state)| (line, Some(state)));
        let words: Vec<&str> = line.split([' ', ',', '(', ')', ':']).filter(|word| !word.is_empty()).collect();
        if line.starts_with(' ') {
            parser.node(block, &words, state);
            continue;
        }
        block = parser.block(words[0]);
        parser.graph[block].frequency = words[words.len() - 1][1..].parse().unwrap();
        for name in &words[1..words.len() - 1] {
            let param = parser.graph.add_param(block, type_of(name), Stamp::of(type_of(name)));
            parser.names.insert(name.to_string(), param);
        }
    }
    parser.graph
}

#[derive(Default)]
struct Parser {
    graph: Graph,
    names: FxHashMap<String, Value>,
}

fn type_of(name: &str) -> Ty {
    [Ty::Int, Ty::Long, Ty::Float, Ty::Double, Ty::Ref]["ilfda".find(&name[..1]).unwrap()]
}

fn named<T: std::fmt::Debug + Copy>(choices: &[T], word: &str) -> Option<T> {
    choices.iter().copied().find(|choice| format!("{choice:?}") == word)
}

impl Parser {
    fn block(&mut self, name: &str) -> Block {
        let block = Block(name[1..].parse().unwrap());
        self.graph.blocks.resize_with(self.graph.blocks.len().max(block.index() + 1), Default::default);
        block
    }

    fn value(&mut self, word: &str) -> Value {
        match word {
            "null" => self.graph.null(),
            _ if let Ok(number) = word.parse() => self.graph.int(number),
            _ if let Some(number) = word.strip_suffix('L') => self.graph.long(number.parse().unwrap()),
            _ if let Some(class) = word.strip_prefix('c') => self.graph.class(ClassId(class.parse().unwrap())),
            _ => self.names[word],
        }
    }

    fn node(&mut self, block: Block, words: &[&str], state: Option<&str>) {
        let (name, words) = if words.get(1) == Some(&"=") { (Some(words[0]), &words[2..]) } else { (None, words) };
        let (op, skip, stamp) = operation(words);
        let mut parts = words[skip..].split(|&word| word == "->");
        let args: Args = parts.next().unwrap().iter().map(|word| self.value(word)).collect();
        let mut node = Node::new(op, name.map_or(Ty::Void, type_of), &args);
        node.stamp = stamp.unwrap_or(node.stamp);
        if let Some(state) = state {
            let locals =
                (0..).zip(state.trim_end_matches(']').split_whitespace().map(|word| self.value(word))).collect();
            let (stack, objects) = Default::default();
            let state =
                FrameState { parent: None, site: SiteId(0), resume: Resume::At, locals, stack, lock: None, objects };
            node.state = Some(self.graph.add_state(state));
        }
        let value = self.graph.append(block, node);
        self.names.extend(name.map(|name| (name.to_string(), value)));
        self.graph[block].successors = parts.flatten().map(|word| self.block(word)).collect();
    }
}

/// The operation, how many words it takes, and its stamp if it has one of its own.
fn operation(words: &[&str]) -> (Op, usize, Option<Stamp>) {
    use {Binary::*, Relation::*};
    let test = || {
        let relation = named(&[Eq, Lt, Le, Below, InstanceOf, Castable, Subtype], words[1].trim_start_matches('!'));
        Test { relation: relation.unwrap(), negated: words[1].starts_with('!') }
    };
    let class = |word: &str| ClassId(word[1..].parse().unwrap());
    let access = || {
        let field =
            words[2].split_once('+').map(|(holder, offset)| Place::Field(class(holder), offset.parse().unwrap()));
        Access::plain(
            field.unwrap_or(Place::Element),
            named(&[Mem::I8, Mem::I32, Mem::I64, Mem::Ref], words[1]).unwrap(),
        )
    };
    match words[0] {
        "Test" => (Op::Test(test()), 2, None),
        "Branch" => (Op::Branch(test()), 2, None),
        "Guard" => (Op::Guard(test(), Reason::Check), 2, None),
        "Load" => (Op::Load(access()), 3, Some(Stamp::loaded(access().mem))),
        "Store" => (Op::Store(access()), 3, None),
        "Box" => (Op::Box(access()), 3, None),
        "New" => (Op::New(class(words[1])), 2, Some(Stamp::exactly(class(words[1])))),
        "Length" => (Op::Length, 1, Some(Stamp::LENGTH)),
        "Call" => (Op::Call(OnThrow::Return), 1, None),
        "Poll" => (Op::Poll(Poll::Loop { speculate: true, covered: false, is_short: false }), 1, None),
        word => {
            let binary = named(&[Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Ushr], word).map(Op::Binary);
            (
                binary
                    .or(named(&[Op::Jump, Op::Return, Op::ClassOf, Op::Lock, Op::Unlock, Op::Checkpoint], word))
                    .expect("a known operation"),
                1,
                None,
            )
        }
    }
}
