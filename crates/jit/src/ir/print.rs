//! The IR as text, for `-XX:+PrintIR` and for tests.

use std::fmt::{self, Display, Formatter};

use super::Order;
use super::{Access, Graph, Op, Place, StateId, Test, Ty, Value};
use crate::analysis::Cfg;

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for &block in &Cfg::new(self).order {
            let data = &self[block];
            write!(f, "b{}", block.0)?;
            if !data.params.is_empty() {
                write!(f, "({})", self.list(&data.params))?;
            }
            writeln!(f, ": x{:.2}", data.frequency)?;
            for &value in &data.nodes {
                let node = &self[value];
                write!(f, "  ")?;
                if node.ty != Ty::Void {
                    write!(f, "{} = ", self.name(value))?;
                }
                write!(f, "{}", mnemonic(node.op))?;
                if !node.args.is_empty() {
                    write!(f, " {}", self.list(&node.args))?;
                }
                if data.nodes.last() == Some(&value) && !data.successors.is_empty() {
                    write!(f, " ->")?;
                    data.successors.iter().try_for_each(|next| write!(f, " b{}", next.0))?;
                }
                self.frames(node.state).try_for_each(|state| self.write_frame(f, state))?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}

impl Graph {
    fn write_frame(&self, f: &mut Formatter<'_>, state: StateId) -> fmt::Result {
        let frame = &self[state];
        let site = self[frame.site];
        write!(f, " [m{} {:?} {}", site.method.0, frame.resume, site.pc)?;
        frame.locals.iter().try_for_each(|&(index, value)| write!(f, " {index}={}", self.name(value)))?;
        frame.stack.iter().try_for_each(|&value| write!(f, " {}", self.name(value)))?;
        frame.lock.iter().try_for_each(|&lock| write!(f, " lock={}", self.name(lock)))?;
        for object in &frame.objects {
            write!(f, " {}=c{}{{", self.name(object.id), object.class.0)?;
            object.fields.iter().try_for_each(|&(key, _, value)| write!(f, " {key}={}", self.name(value)))?;
            write!(f, " }}{}", " locked".repeat(object.locks as usize))?;
        }
        write!(f, "]")
    }

    fn list(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.name(value)).collect::<Vec<_>>().join(", ")
    }

    /// A constant's value, or a letter for the type and the node's number.
    fn name(&self, value: Value) -> String {
        match (self[value].op, self[value].ty) {
            (Op::Const(_), Ty::Ref) => "null".into(),
            (Op::Const(bits), Ty::Float) => format!("{:?}f", f32::from_bits(bits as u32)),
            (Op::Const(bits), Ty::Double) => format!("{:?}", f64::from_bits(bits as u64)),
            (Op::Const(bits), Ty::Long) => format!("{bits}L"),
            (Op::Const(bits), _) => bits.to_string(),
            (Op::Object(object), _) => format!("o{}", object.0),
            (Op::Class(class), _) => format!("c{}", class.0),
            (Op::Method(method), _) => format!("m{}", method.0),
            (Op::Home(word), _) => format!("home{word}"),
            (_, Ty::Int) => format!("i{}", value.0),
            (_, Ty::Long) => format!("l{}", value.0),
            (_, Ty::Float) => format!("f{}", value.0),
            (_, Ty::Double) => format!("d{}", value.0),
            (_, Ty::Vector(_)) => format!("v{}", value.0),
            (_, Ty::Ref | Ty::Void) => format!("a{}", value.0),
        }
    }
}

fn mnemonic(op: Op) -> String {
    let test = |test: Test| format!("{}{:?}", if test.negated { "!" } else { "" }, test.relation);
    let access = |access: Access| {
        let place = match access.place {
            Place::Field(class, offset) => format!("c{}+{offset}", class.0),
            other => format!("{other:?}"),
        };
        match access.order {
            Order::Plain => format!("{:?} {place}", access.mem),
            order => format!("{:?} {place} {order:?}", access.mem),
        }
    };
    match op {
        Op::Unary(op) => format!("{op:?}"),
        Op::Binary(op) => format!("{op:?}"),
        Op::Test(t) => format!("Test {}", test(t)),
        Op::Select(t) => format!("Select {}", test(t)),
        Op::Branch(t) => format!("Branch {}", test(t)),
        Op::Guard(t, reason) => format!("Guard({reason:?}) {}", test(t)),
        Op::Load(a) => format!("Load {}", access(a)),
        Op::Store(a) => format!("Store {}", access(a)),
        Op::Atomic(a, update) => format!("{update:?} {}", access(a)),
        Op::Vector(op) => format!("Vector {op:?}"),
        Op::Box(a) => format!("Box {}", access(a)),
        Op::New(class) => format!("New c{}", class.0),
        Op::NewArray(class, _) => format!("NewArray c{}", class.0),
        Op::Poll(_) => "Poll".into(),
        other => format!("{other:?}"),
    }
}
