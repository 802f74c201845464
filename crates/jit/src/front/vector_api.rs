//! The operations of `VectorSupport`, on which the Vector API stands. Any other runs the Java code that it is given.
//!
//! Releases differ in the parameters that these have, but not in the order of those of one type.

use jvm_classfile::descriptor;

use super::intrinsics::Outcome;
use super::vector_boxes::Species;
use super::{Builder, Stop, type_of};
use crate::ir::*;
use crate::knowledge::{BasicType, Class, Method};
use crate::vectors::Vectors;

/// The most objects that the operations of one graph make. Each vector may need a place in the frame.
const MAX_OPERATIONS: usize = 350;

/// By the names of the library's constants.
const LANEWISE: [(&str, Lanewise); 28] = {
    use Lanewise::*;
    [
        ("ABS", Abs),
        ("NEG", Neg),
        ("SQRT", Sqrt),
        ("BIT_COUNT", BitCount),
        ("ADD", Add),
        ("SUB", Sub),
        ("MUL", Mul),
        ("DIV", Div),
        ("MIN", Min),
        ("MAX", Max),
        ("AND", And),
        ("OR", Or),
        ("XOR", Xor),
        ("FMA", Fma),
        ("LSHIFT", Shl),
        ("RSHIFT", Shr),
        ("URSHIFT", Ushr),
        ("LROTATE", RotateLeft),
        ("RROTATE", RotateLeft),
        ("TZ_COUNT", TrailingZeros),
        ("LZ_COUNT", LeadingZeros),
        ("REVERSE_BYTES", ReverseBytes),
        ("SADD", SaturatingAdd),
        ("SSUB", SaturatingSub),
        ("SUADD", UnsignedSaturatingAdd),
        ("SUSUB", UnsignedSaturatingSub),
        ("UMIN", UnsignedMin),
        ("UMAX", UnsignedMax),
    ]
};

enum Refusal {
    /// Nothing with an effect has been added.
    Unsupported,
    Stop(Stop),
}

impl From<Stop> for Refusal {
    fn from(stop: Stop) -> Refusal {
        Refusal::Stop(stop)
    }
}

type Attempt<T = Value> = Result<T, Refusal>;

fn need<T>(known: Option<T>) -> Attempt<T> {
    known.ok_or(Refusal::Unsupported)
}

/// One call, with its arguments sorted by their types.
struct Call<'a, 'b, 't> {
    builder: &'a mut Builder<'b, 't>,
    support: Class,
    target: Vectors,
    /// A class that is null or not constant is missing.
    classes: Vec<Option<Class>>,
    ints: Vec<Value>,
    longs: Vec<Value>,
    objects: Vec<Value>,
}

impl Builder<'_, '_> {
    pub(super) fn vector_operation(&mut self, method: Method, args: &[Value]) -> Outcome {
        let target = self.knowledge.vectors();
        if method.name() == b"maybeRebox" {
            return Ok(args.first().copied());
        }
        if target.0.is_none() || !method.is_static() || self.has_failed() || self.unboxed.len() > MAX_OPERATIONS {
            return Ok(None);
        }
        let (classes, ints, longs, objects) = Default::default();
        let mut call = Call { builder: self, support: method.class(), target, classes, ints, longs, objects };
        for (&arg, descriptor) in args.iter().zip(descriptor::parameters(method.descriptor())) {
            match descriptor {
                b"Ljava/lang/Class;" => {
                    call.classes
                        .push(call.builder.as_object(arg).and_then(|mirror| call.builder.knowledge.mirrored(mirror)));
                }
                b"I" => call.ints.push(arg),
                b"J" => call.longs.push(arg),
                b"Z" => {}
                _ => call.objects.push(arg),
            }
        }
        match call.translate(method) {
            Ok(result) => Ok(Some(result)),
            Err(Refusal::Unsupported) => Ok(None),
            Err(Refusal::Stop(stop)) => Err(stop),
        }
    }
}

impl Call<'_, '_, '_> {
    fn translate(&mut self, method: Method) -> Attempt {
        let name = method.name();
        let has_code = matches!(
            name,
            b"unaryOp"
                | b"binaryOp"
                | b"ternaryOp"
                | b"broadcastInt"
                | b"reductionCoerced"
                | b"maskReductionCoerced"
                | b"compare"
                | b"test"
                | b"compressExpandOp"
                | b"convert"
        );
        let count = self.constant(usize::from(has_code))?;
        let element =
            need(if name == b"convert" { self.classes.get(1) } else { self.classes.last() }.copied().flatten())?;
        let species = self.species(0, need(element.primitive())?, count)?;
        let vector = match name {
            b"unaryOp" | b"broadcastInt" => self.lanewise(species, 1)?,
            b"binaryOp" => self.lanewise(species, 2)?,
            b"ternaryOp" => self.lanewise(species, 3)?,
            b"broadcastCoerced" | b"fromBitsCoerced" => self.broadcast(species)?,
            b"load" | b"loadMasked" => self.load(species, name == b"loadMasked")?,
            b"blend" => {
                let args = [self.mask(species, 2)?, self.unbox(species, 1)?, self.unbox(species, 0)?];
                self.compute(Operation::Blend, species.shape, &args)?
            }
            b"insert" => {
                let (lanes, index) = (self.iota(species.shape)?, self.splat(species.shape.mask(), self.ints[1])?);
                let args = [
                    self.compare(Comparison::Eq, lanes, index)?,
                    self.splat(species.shape, self.longs[0])?,
                    self.unbox(species, 0)?,
                ];
                self.compute(Operation::Blend, species.shape, &args)?
            }
            b"indexVector" => {
                let args = [self.iota(species.shape)?, self.splat(species.shape.mask(), self.ints[1])?];
                need((!species.shape.lane.is_float()).then_some(()))?;
                let args = [self.unbox(species, 0)?, self.apply(Lanewise::Mul, &args)?];
                self.apply(Lanewise::Add, &args)?
            }
            b"indexPartiallyInUpperRange" => {
                let count = self.builder.editor.binary(Binary::Sub, self.longs[1], self.longs[0]);
                self.first_lanes(species.shape, count)?
            }
            b"rearrangeOp" | b"selectFromOp" => self.permute(species, name == b"rearrangeOp")?,
            b"compressExpandOp" => return self.pack(species),
            b"compare" => return self.comparison(species),
            b"convert" => return self.convert(species),
            b"store" | b"storeMasked" => return self.store(species, name == b"storeMasked"),
            b"reductionCoerced" => return self.reduce(species),
            b"extract" => return self.extract(species),
            b"test" | b"maskReductionCoerced" => {
                let answer = self.query_mask(species, name == b"test")?;
                return Ok(self.builder.editor.convert(type_of(method.return_type()), answer));
            }
            _ => return Err(Refusal::Unsupported),
        };
        Ok(self.builder.box_vector(species, vector)?)
    }

    fn constant(&self, index: usize) -> Attempt<i64> {
        need(self.ints.get(index).and_then(|&value| self.builder.editor.graph.as_const(value)))
    }

    /// The name of the operation whose code is the first `int`.
    fn code(&self) -> Attempt<Vec<u8>> {
        need(self.support.constant_named(b"VECTOR_OP_", self.constant(0)?))
    }

    fn operator(&self) -> Attempt<Lanewise> {
        let code = self.code()?;
        need(LANEWISE.iter().find(|known| known.0.as_bytes() == code).map(|known| known.1))
    }

    /// That of this one of the classes. The library used to keep a shuffle's indices as bytes.
    fn species(&mut self, index: usize, element: BasicType, count: i64) -> Attempt<Species> {
        let class = need(self.classes.get(index).copied().flatten())?;
        let element = match element {
            _ if !class.name().ends_with(b"Shuffle") => element,
            _ if self.support.declares_method(b"shuffleToVector") => BasicType::Byte,
            BasicType::Float => BasicType::Int,
            BasicType::Double => BasicType::Long,
            integer => integer,
        };
        let species = need(Species::new(class, element, count))?;
        need(
            (species.shape.bytes() <= self.target.bytes() && self.builder.knowledge.is_initialized(class))
                .then_some(species),
        )
    }

    /// That of another of the classes, with lanes as many and as wide as those of `like`.
    fn related(&mut self, index: usize, like: Species) -> Attempt<Species> {
        let element = match like.shape.lane {
            Lane::I8 => BasicType::Byte,
            Lane::I16 => BasicType::Short,
            Lane::I32 | Lane::F32 => BasicType::Int,
            Lane::I64 | Lane::F64 => BasicType::Long,
        };
        self.species(index, element, like.shape.count.into())
    }

    fn unbox(&mut self, species: Species, index: usize) -> Attempt {
        Ok(self.builder.unbox_vector(species, self.objects[index], Reason::Check)?)
    }

    /// The mask's class comes just before that of the elements.
    fn mask(&mut self, vector: Species, index: usize) -> Attempt {
        let species = self.related(self.classes.len() - 2, vector)?;
        self.unbox(species, index)
    }

    /// The mask that may follow so many operands, and that the Java code then follows.
    fn optional_mask(&mut self, vector: Species, operands: usize) -> Attempt<Option<Value>> {
        let is_given =
            self.objects.len() > operands + 1 && self.builder.editor.graph.as_const(self.objects[operands]).is_none();
        is_given.then(|| self.mask(vector, operands)).transpose()
    }

    fn emit(&mut self, node: Node) -> Attempt {
        need(self.target.can_do(&self.builder.editor.graph, &node).then(|| self.builder.editor.emit(node)))
    }

    fn compute(&mut self, operation: Operation, shape: Shape, args: &[Value]) -> Attempt {
        self.emit(Node::new(Op::Vector(operation), Ty::Vector(shape), args))
    }

    fn shape_of(&self, value: Value) -> Attempt<Shape> {
        need(self.builder.editor.graph[value].ty.shape())
    }

    fn apply(&mut self, op: Lanewise, args: &[Value]) -> Attempt {
        self.compute(Operation::Lanewise(op), self.shape_of(args[0])?, args)
    }

    fn splat(&mut self, shape: Shape, scalar: Value) -> Attempt {
        let scalar = if shape.lane.bytes() == 8 { self.builder.editor.convert(Ty::Long, scalar) } else { scalar };
        self.compute(Operation::Splat, shape, &[scalar])
    }

    fn splat_bits(&mut self, shape: Shape, bits: i64) -> Attempt {
        let scalar = self.builder.editor.graph.long(bits);
        self.splat(shape, scalar)
    }

    fn low_bits(&mut self, vector: Value, mask: i64) -> Attempt {
        let mask = self.splat_bits(self.shape_of(vector)?, mask)?;
        self.apply(Lanewise::And, &[vector, mask])
    }

    fn iota(&mut self, shape: Shape) -> Attempt {
        self.compute(Operation::Iota, shape.mask(), &[])
    }

    fn compare(&mut self, comparison: Comparison, a: Value, b: Value) -> Attempt {
        self.compute(Operation::Compare { comparison, negated: false }, self.shape_of(a)?.mask(), &[a, b])
    }

    fn first_lanes(&mut self, shape: Shape, count: Value) -> Attempt {
        let (lanes, count) = (self.iota(shape)?, self.splat(shape.mask(), count)?);
        self.compare(Comparison::Lt, lanes, count)
    }

    fn blend(&mut self, mask: Option<Value>, yes: Value, no: Value) -> Attempt {
        mask.map_or(Ok(yes), |mask| self.compute(Operation::Blend, self.shape_of(yes)?, &[mask, yes, no]))
    }

    fn lanewise(&mut self, species: Species, operands: usize) -> Attempt {
        let (op, mask) = (self.operator()?, self.optional_mask(species, operands)?);
        let mut args = (0..operands).map(|index| self.unbox(species, index)).collect::<Attempt<Args>>()?;
        let is_shift = matches!(op, Lanewise::Shl | Lanewise::Shr | Lanewise::Ushr | Lanewise::RotateLeft);
        let (is_reversed, bits) = (self.code()? == b"RROTATE", species.shape.lane.bits() - 1);
        if let Some(&count) = self.ints.get(2) {
            let count = if is_reversed { self.builder.editor.unary(Unary::Neg, Ty::Int, count) } else { count };
            let count = self.builder.editor.binary_const(Binary::And, count, bits);
            args.push(self.splat(species.shape, count)?);
        } else if is_shift {
            let counts = if is_reversed { self.apply(Lanewise::Neg, &args[1..])? } else { args[1] };
            args[1] = self.low_bits(counts, bits)?;
        }
        let result = self.apply(op, &args)?;
        self.blend(mask, result, args[0])
    }

    fn broadcast(&mut self, species: Species) -> Attempt {
        let (shape, bits) = (species.shape, self.longs[0]);
        if self.ints.len() < 2 || self.constant(1)? == 0 {
            return self.splat(shape, bits);
        }
        // Each lane tests its own bit. A lane that is too narrow for that first picks the part that has it.
        let (mut parts, mut lanes) = (self.splat(shape, bits)?, self.iota(shape)?);
        if i64::from(shape.count) > shape.lane.bits() {
            let words = self.splat(Shape { lane: Lane::I64, count: (shape.bytes() / 8) as u8 }, bits)?;
            let (words, log) = (
                self.compute(Operation::Reinterpret, shape, &[words])?,
                self.splat_bits(shape, shape.lane.bits().ilog2().into())?,
            );
            let indices = self.apply(Lanewise::Ushr, &[lanes, log])?;
            (parts, lanes) = (
                self.compute(Operation::Permute, shape, &[words, indices])?,
                self.low_bits(lanes, shape.lane.bits() - 1)?,
            );
        }
        let shifted = self.apply(Lanewise::Ushr, &[parts, lanes])?;
        self.low_bits(shifted, 1).and_then(|bit| self.apply(Lanewise::Neg, &[bit]))
    }

    fn load(&mut self, species: Species, is_masked: bool) -> Attempt {
        let mut args = vec![self.objects[0], self.longs[0]];
        args.extend(is_masked.then(|| self.mask(species, 1)).transpose()?);
        let stored = self.emit(Node::new(Op::VectorLoad(Place::Bytes), Ty::Vector(species.stored_shape()), &args))?;
        Ok(self.builder.of_stored(species, stored))
    }

    fn store(&mut self, species: Species, is_masked: bool) -> Attempt {
        let vector = self.unbox(species, 1)?;
        let mut args = vec![self.objects[0], self.longs[0], self.builder.stored_lanes(species, vector)];
        args.extend(is_masked.then(|| self.mask(species, 2)).transpose()?);
        self.emit(Node::new(Op::VectorStore(Place::Bytes), Ty::Void, &args)).inspect(|_| self.builder.checkpoint = None)
    }

    fn comparison(&mut self, species: Species) -> Attempt {
        let (a, b, condition) = (self.unbox(species, 0)?, self.unbox(species, 1)?, self.constant(0)?);
        let (is_unsigned, is_float) = (condition & 0x10 != 0, species.shape.lane.is_float());
        let less = if is_unsigned { Comparison::Below } else { Comparison::Lt };
        let (comparison, negated, args) = match &need(self.support.constant_named(b"BT_", condition & 0xf))?[..] {
            b"eq" => (Comparison::Eq, false, [a, b]),
            b"ne" => (Comparison::Eq, true, [a, b]),
            b"lt" => (less, false, [a, b]),
            b"gt" => (less, false, [b, a]),
            b"le" if is_float => (Comparison::Le, false, [a, b]),
            b"ge" if is_float => (Comparison::Le, false, [b, a]),
            b"le" => (less, true, [b, a]),
            b"ge" => (less, true, [a, b]),
            _ => return Err(Refusal::Unsupported),
        };
        let mut result = self.compute(Operation::Compare { comparison, negated }, species.shape.mask(), &args)?;
        if let Some(mask) = self.optional_mask(species, 2)? {
            result = self.apply(Lanewise::And, &[result, mask])?;
        }
        let masks = self.related(1, species)?;
        Ok(self.builder.box_vector(masks, result)?)
    }

    fn permute(&mut self, species: Species, is_shuffled: bool) -> Attempt {
        let (table, indices) = if is_shuffled {
            let shuffles = self.related(1, species)?;
            (self.unbox(species, 0)?, self.unbox(shuffles, 1)?)
        } else {
            (self.unbox(species, 1)?, self.unbox(species, 0)?)
        };
        let indices = self.compute(Operation::Convert, species.shape.mask(), &[indices])?;
        let indices = self.low_bits(indices, i64::from(species.shape.count) - 1)?;
        let (moved, zeros) =
            (self.compute(Operation::Permute, species.shape, &[table, indices])?, self.splat_bits(species.shape, 0)?);
        self.optional_mask(species, 2).and_then(|mask| self.blend(mask, moved, zeros))
    }

    fn pack(&mut self, species: Species) -> Attempt {
        let (mask, code) = (self.mask(species, 1)?, self.code()?);
        let (species, result) = if code == b"MASK_COMPRESS" {
            let count = self.emit(Node::new(Op::Vector(Operation::TrueCount), Ty::Int, &[mask]))?;
            (self.related(1, species)?, self.first_lanes(species.shape, count)?)
        } else {
            let (operation, vector) =
                (if code == b"COMPRESS" { Operation::Compress } else { Operation::Expand }, self.unbox(species, 0)?);
            (species, self.compute(operation, species.shape, &[vector, mask])?)
        };
        Ok(self.builder.box_vector(species, result)?)
    }

    fn convert(&mut self, from: Species) -> Attempt {
        let element = need(self.classes[3].and_then(|class| class.primitive()))?;
        let (to, code, vector) = (self.species(2, element, self.constant(2)?)?, self.code()?, self.unbox(from, 0)?);
        let result = if from.is_mask() || to.is_mask() {
            need((from.is_mask() == to.is_mask() && from.shape.count == to.shape.count).then_some(()))?;
            self.compute(Operation::ConvertMask, to.shape, &[vector])?
        } else if code == b"REINTERPRET" {
            self.compute(Operation::Reinterpret, to.shape, &[vector])?
        } else {
            let shared = Shape { count: from.shape.count.min(to.shape.count), ..from.shape };
            let is_unsigned = code == b"UCAST" && from.shape.lane.bytes() < to.shape.lane.bytes();
            need((!is_unsigned || !(from.shape.lane.is_float() || to.shape.lane.is_float())).then_some(()))?;
            let (operation, low) = (
                if is_unsigned { Operation::ZeroExtend } else { Operation::Convert },
                self.compute(Operation::Reinterpret, shared, &[vector])?,
            );
            let converted = self.compute(operation, shared.with(to.shape.lane), &[low])?;
            self.compute(Operation::Reinterpret, to.shape, &[converted])?
        };
        Ok(self.builder.box_vector(to, result)?)
    }

    /// The bits of the one lane that the operation gives, as a `long`.
    fn lane_bits(&mut self, operation: Operation, vector: Value) -> Attempt {
        let (ty, bits) = match self.shape_of(vector)?.lane {
            Lane::F32 => (Ty::Float, Ty::Int),
            Lane::F64 => (Ty::Double, Ty::Long),
            Lane::I64 => (Ty::Long, Ty::Long),
            _ => (Ty::Int, Ty::Int),
        };
        let lane = self.emit(Node::new(Op::Vector(operation), ty, &[vector]))?;
        let lane = self.builder.editor.unary(Unary::Bits, bits, lane);
        Ok(self.builder.editor.convert(Ty::Long, lane))
    }

    fn reduce(&mut self, species: Species) -> Attempt {
        let (op, lane, mut vector) = (self.operator()?, species.shape.lane, self.unbox(species, 0)?);
        // The library starts these from the signed bounds, which a later release may well mend.
        if matches!(op, Lanewise::UnsignedMin | Lanewise::UnsignedMax) {
            return Err(Refusal::Unsupported);
        }
        if let Some(mask) = self.optional_mask(species, 1)? {
            let float =
                |value: f32| if lane == Lane::F32 { value.to_bits().into() } else { f64::from(value).to_bits() as i64 };
            let greatest = i64::MAX >> (64 - lane.bits());
            let neutral = match (op, lane.is_float()) {
                (Lanewise::Mul, true) => float(1.0),
                (Lanewise::Min, true) => float(f32::INFINITY),
                (Lanewise::Max, true) => float(f32::NEG_INFINITY),
                (Lanewise::Mul, _) => 1,
                (Lanewise::Min, _) => greatest,
                (Lanewise::Max, _) => !greatest,
                (Lanewise::And, _) => -1,
                _ => 0,
            };
            let neutral = self.splat_bits(species.shape, neutral)?;
            vector = self.blend(Some(mask), vector, neutral)?;
        }
        if (op, lane.is_float()) == (Lanewise::Add, true) {
            // A sum starts from zero, so it is never minus zero.
            let zeros = self.splat_bits(species.shape, 0)?;
            vector = self.apply(op, &[vector, zeros])?;
        }
        self.lane_bits(Operation::Reduce(op), vector)
    }

    fn extract(&mut self, species: Species) -> Attempt {
        let (mut vector, index) =
            (self.unbox(species, 0)?, self.constant(1).ok().filter(|it| (0..species.shape.count.into()).contains(it)));
        if index.is_none() {
            let index = self.builder.editor.binary_const(Binary::And, self.ints[1], i64::from(species.shape.count) - 1);
            let indices = self.splat(species.shape.mask(), index)?;
            vector = self.compute(Operation::Permute, species.shape, &[vector, indices])?;
        }
        let bits = self.lane_bits(Operation::Extract(index.unwrap_or(0) as u8), vector)?;
        Ok(if species.is_mask() { self.builder.editor.binary_const(Binary::And, bits, 1) } else { bits })
    }

    fn query_mask(&mut self, species: Species, is_test: bool) -> Attempt {
        let (mask, count) = (self.unbox(species, 0)?, i64::from(species.shape.count));
        let query = if is_test { need(self.support.constant_named(b"BT_", self.constant(0)?))? } else { self.code()? };
        if query == b"MASK_TRUECOUNT" {
            return self.emit(
                Node::new(Op::Vector(Operation::TrueCount), Ty::Int, &[mask]).with_stamp(Stamp::Range(0, count)),
            );
        }
        let bits = self.emit(Node::new(Op::Vector(Operation::MaskBits), Ty::Long, &[mask]))?;
        let (editor, all) = (&mut self.builder.editor, (u64::MAX >> (64 - count)) as i64);
        Ok(match &query[..] {
            // The other mask of a test is always full.
            b"ne" | b"overflow" => {
                let other = editor.graph.long(if query == b"ne" { 0 } else { all });
                editor.test(Relation::Eq.of(bits, other).negated_if(query == b"ne"))
            }
            b"MASK_FIRSTTRUE" => {
                let ended = editor.binary_const(Binary::Or, bits, !all);
                editor.unary(Unary::TrailingZeros, Ty::Int, ended)
            }
            b"MASK_LASTTRUE" => {
                let (last, leading) = (editor.graph.int(63), editor.unary(Unary::LeadingZeros, Ty::Int, bits));
                editor.binary(Binary::Sub, last, leading)
            }
            _ => need((query == b"MASK_TOLONG").then_some(bits))?,
        })
    }
}
