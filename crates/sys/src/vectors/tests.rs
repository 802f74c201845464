//! Runs every operation on every shape, with each unit that the processor has, and compares with scalar arithmetic.

use super::Unit;
use crate::Mapping;
use crate::vectors::Lanewise::*;
use crate::vectors::{Address, Carried, Comparison, Id, Lane, Lanewise, Loop, Operation, Routine, Shape, Step};

const LANES: [Lane; 6] = [Lane::I8, Lane::I16, Lane::I32, Lane::I64, Lane::F32, Lane::F64];
const UNARY: [Lanewise; 10] = [Neg, Abs, Sqrt, Floor, Ceil, Rint, BitCount, LeadingZeros, TrailingZeros, ReverseBytes];
const BINARY: [Lanewise; 19] = [
    Add,
    Sub,
    Mul,
    Div,
    And,
    Or,
    Xor,
    Min,
    Max,
    UnsignedMin,
    UnsignedMax,
    SaturatingAdd,
    SaturatingSub,
    UnsignedSaturatingAdd,
    UnsignedSaturatingSub,
    Shl,
    Shr,
    Ushr,
    RotateLeft,
];

fn units() -> Vec<Unit> {
    let mut units: Vec<_> = [32, 64].into_iter().filter_map(Unit::detect).collect();
    units.dedup();
    units
}

fn shapes(unit: Unit) -> impl Iterator<Item = Shape> {
    let all = LANES.into_iter().flat_map(|lane| (0..7).map(move |log| Shape { lane, count: 1 << log }));
    all.filter(move |shape| shape.bytes() <= unit.bytes())
}

fn run(unit: Unit, routine: &Routine, area: &mut [u64]) {
    let code = unit.assemble(routine).unwrap();
    let memory = Mapping::executable(code.len()).unwrap();
    // SAFETY: the memory holds the code, and the tests' routines stay within the area and what it points to.
    unsafe {
        (memory.start() as *mut u8).copy_from(code.as_ptr(), code.len());
        crate::code::publish(memory.start()..memory.start() + code.len());
        std::mem::transmute::<usize, extern "C" fn(*mut u64)>(memory.start())(area.as_mut_ptr());
    }
}

/// Lanes are held as their sign-extended bits.
fn wrap(lane: Lane, bits: i64) -> i64 {
    bits << (64 - lane.bits()) >> (64 - lane.bits())
}

fn unsigned(lane: Lane, bits: i64) -> u64 {
    bits as u64 & u64::MAX >> (64 - lane.bits())
}

fn float(lane: Lane, bits: i64) -> f64 {
    if lane == Lane::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

fn bits_of(lane: Lane, value: f64) -> i64 {
    if lane == Lane::F32 { ((value as f32).to_bits() as i32).into() } else { value.to_bits() as i64 }
}

fn random_lanes(random: &mut fastrand::Rng, Shape { lane, count }: Shape) -> Vec<i64> {
    let specials = [0.0, -0.0, f64::NAN, f64::INFINITY, -1e30, 2147483648.0, 2147483647.0, 2f64.powi(63), 2.5, -0.5];
    let mut pick = |_| match (lane.is_float(), random.bool()) {
        (true, true) => bits_of(lane, specials[random.usize(..specials.len())]),
        (true, false) => bits_of(lane, (random.f64() - 0.5) * 1e4),
        (false, true) => [0, 1, -1, i64::MAX, i64::MIN][random.usize(..5)] >> (64 - lane.bits()) ^ random.i64(0..2),
        (false, false) => wrap(lane, random.i64(..)),
    };
    (0..count).map(&mut pick).collect()
}

fn lanewise(op: Lanewise, lane: Lane, a: i64, b: i64) -> i64 {
    let (x, y, bits) = (float(lane, a), float(lane, b), lane.bits() as u32);
    let (u, v, max) = (unsigned(lane, a), unsigned(lane, b), i64::MAX >> (64 - bits));
    if lane.is_float() && !matches!(op, And | Or | Xor) {
        let value = match op {
            Neg => -x,
            Abs => x.abs(),
            Sqrt => x.sqrt(),
            Floor => x.floor(),
            Ceil => x.ceil(),
            Rint => x.round_ties_even(),
            Add => x + y,
            Sub => x - y,
            Mul => x * y,
            Div => x / y,
            _ if x.is_nan() || y.is_nan() => f64::NAN,
            Min => std::cmp::min_by(x, y, f64::total_cmp),
            _ => std::cmp::max_by(x, y, f64::total_cmp),
        };
        return bits_of(lane, value);
    }
    let value = match op {
        Neg => a.wrapping_neg(),
        Abs => a.wrapping_abs(),
        BitCount => u.count_ones().into(),
        LeadingZeros => (u.leading_zeros() + bits - 64).into(),
        TrailingZeros => u.trailing_zeros().min(bits).into(),
        ReverseBytes => a.swap_bytes() >> (64 - bits),
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Min => a.min(b),
        Max => a.max(b),
        UnsignedMin => u.min(v) as i64,
        UnsignedMax => u.max(v) as i64,
        SaturatingAdd => a.saturating_add(b).clamp(!max, max),
        SaturatingSub => a.saturating_sub(b).clamp(!max, max),
        UnsignedSaturatingAdd => u.saturating_add(v).min(unsigned(lane, -1)) as i64,
        UnsignedSaturatingSub => u.saturating_sub(v) as i64,
        Shl => a << b,
        Shr => a >> b,
        Ushr => (u >> b) as i64,
        RotateLeft => a << b | (u >> (-b & (lane.bits() - 1))) as i64,
        _ => unreachable!("{op:?} takes no integers"),
    };
    wrap(lane, value)
}

fn cast(from: Lane, to: Lane, a: i64) -> i64 {
    match (from.is_float(), to) {
        (true, Lane::F32 | Lane::F64) => bits_of(to, float(from, a)),
        (true, Lane::I64) => float(from, a) as i64,
        (true, _) => wrap(to, (float(from, a) as i32).into()),
        (false, Lane::F32) => bits_of(to, (a as f32).into()),
        (false, Lane::F64) => bits_of(to, a as f64),
        (false, _) => wrap(to, a),
    }
}

/// A routine in the making, with the lanes that each of its values should have.
struct Trial {
    unit: Unit,
    routine: Routine,
    area: Vec<u64>,
    outputs: Vec<(Operation, Id, usize, Vec<i64>)>,
}

impl Trial {
    fn new(unit: Unit) -> Trial {
        Trial { unit, routine: Routine::default(), area: Vec::new(), outputs: Vec::new() }
    }

    fn input(&mut self, shape: Shape, lanes: &[i64]) -> Id {
        let mut bytes: Vec<u8> =
            lanes.iter().flat_map(|it| it.to_le_bytes().into_iter().take(shape.lane.bytes())).collect();
        bytes.resize(64, 0xa5);
        let id = self.routine.add_value(shape);
        self.routine.steps.push(Step::Input(id, self.area.len() as u32));
        self.area.extend(bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
        id
    }

    fn expect(
        &mut self,
        operation: Operation,
        operands: &[Id],
        shape: Shape,
        lanes: impl FnOnce() -> Vec<i64>,
    ) -> Option<Id> {
        let shapes: Vec<_> = operands.iter().map(|id| self.routine.shapes[id.0 as usize]).collect();
        self.unit.can_compute(operation, &shapes, shape).then(|| {
            let (id, word) = (self.routine.add_value(shape), self.area.len());
            self.routine.steps.push(Step::Compute(id, operation, operands.into()));
            self.area.extend([0; 8]);
            self.outputs.push((operation, id, word, lanes()));
            id
        })
    }

    /// All outputs come last, so most values are spilled.
    fn check(mut self) -> usize {
        self.routine.steps.extend(self.outputs.iter().map(|output| Step::Output(output.1, output.2 as u32)));
        run(self.unit, &self.routine, &mut self.area);
        for (operation, id, word, expected) in &self.outputs {
            let shape @ Shape { lane, .. } = self.routine.shapes[id.0 as usize];
            let bit = |index: usize| index * lane.bits() as usize;
            let canonical = |bits: i64| if lane.is_float() && float(lane, bits).is_nan() { -1 } else { bits };
            let actual =
                (0..shape.count.into()).map(|it| wrap(lane, self.area[word + bit(it) / 64] as i64 >> (bit(it) % 64)));
            let [actual, expected] = [actual.collect(), expected.clone()]
                .map(|it: Vec<i64>| it.into_iter().map(canonical).collect::<Vec<_>>());
            assert_eq!(
                actual, expected,
                "{operation:?} from {:?} to {shape:?} on {:?}",
                self.routine.shapes[0], self.unit
            );
        }
        self.outputs.len()
    }
}

fn for_each_shape(fill: impl Fn(&mut Trial, Shape, [(Id, &[i64]); 2], &mut fastrand::Rng)) {
    let mut random = fastrand::Rng::with_seed(3);
    for (unit, shape) in units().into_iter().flat_map(|unit| shapes(unit).map(move |shape| (unit, shape))) {
        for _ in 0..8 {
            let (mut trial, [a, b]) = (Trial::new(unit), [(); 2].map(|()| random_lanes(&mut random, shape)));
            let inputs = [&a, &b].map(|lanes| (trial.input(shape, lanes), &lanes[..]));
            fill(&mut trial, shape, inputs, &mut random);
            assert!(trial.check() >= 4);
        }
    }
}

#[test]
fn arithmetic_is_that_of_scalars() {
    for_each_shape(|trial, shape, [(x, a), (y, b)], random| {
        let lane = shape.lane;
        let each = |op, b: &[i64]| a.iter().zip(b).map(|(&a, &b)| lanewise(op, lane, a, b)).collect();
        for op in UNARY {
            trial.expect(Operation::Lanewise(op), &[x], shape, || each(op, b));
        }
        let counts: Vec<i64> = b.iter().map(|_| random.i64(0..lane.bits())).collect();
        let same = vec![counts[0]; counts.len()];
        let (constant, variable) =
            (trial.routine.add_value(Shape::scalar(lane)), trial.input(Shape::scalar(lane), &same));
        trial.routine.steps.push(Step::Constant(constant, same[0]));
        let mut shifts = vec![(trial.input(shape, &counts), &counts[..])];
        shifts.extend(
            [constant, variable]
                .map(|it| (trial.expect(Operation::Splat, &[it], shape, || same.clone()).unwrap(), &same[..])),
        );
        for op in BINARY {
            let is_shift = matches!(op, Shl | Shr | Ushr | RotateLeft);
            for &(y, b) in if is_shift { shifts.clone() } else { vec![(y, b)] }.iter() {
                let is_done = trial.expect(Operation::Lanewise(op), &[x, y], shape, || each(op, b)).is_some();
                assert!(is_done || lane.is_float() || op == Div, "{op:?} {shape:?}");
            }
            if matches!(op, Min | Max) || (matches!(op, Add | Mul | Xor) && !lane.is_float()) {
                let all = || vec![a.iter().copied().reduce(|a, b| lanewise(op, lane, a, b)).unwrap()];
                trial.expect(Operation::Reduce(op), &[x], Shape::scalar(lane), all).unwrap();
            }
        }
        let fused = |(&a, &b): (&i64, &i64)| match (float(lane, a), float(lane, b)) {
            (a, b) if lane == Lane::F32 => bits_of(lane, (a as f32).mul_add(b as f32, a as f32).into()),
            (a, b) => bits_of(lane, a.mul_add(b, a)),
        };
        if lane.is_float() {
            trial.expect(Operation::Lanewise(Fma), &[x, y, x], shape, || a.iter().zip(b).map(fused).collect());
        }
    });
}

#[test]
fn lanes_are_converted_and_moved() {
    for_each_shape(|trial, shape, [(x, a), _], random| {
        for to in LANES {
            trial.expect(Operation::Convert, &[x], shape.with(to), || {
                a.iter().map(|&a| cast(shape.lane, to, a)).collect()
            });
            if !shape.lane.is_float() && !to.is_float() && to.bytes() > shape.lane.bytes() {
                let widened = || a.iter().map(|&a| unsigned(shape.lane, a) as i64).collect();
                trial.expect(Operation::ZeroExtend, &[x], shape.with(to), widened);
            }
        }
        let indices: Vec<i64> = a.iter().map(|_| random.i64(0..a.len() as i64)).collect();
        let (moves, first) = (trial.input(shape.mask(), &indices), indices[0] as usize);
        trial
            .expect(Operation::Permute, &[x, moves], shape, || indices.iter().map(|&it| a[it as usize]).collect())
            .unwrap();
        trial.expect(Operation::Extract(first as u8), &[x], Shape::scalar(shape.lane), || vec![a[first]]).unwrap();
        trial.expect(Operation::Iota, &[], shape.mask(), || (0..a.len() as i64).collect()).unwrap();
        let doubled = Shape { count: shape.count * 2, ..shape };
        trial.expect(Operation::Reinterpret, &[x], doubled, || [a, &vec![0; a.len()]].concat());
    });
}

#[test]
fn masks_choose_lanes() {
    for_each_shape(|trial, shape, [(x, a), (y, b)], random| {
        let lane = shape.lane;
        for comparison in [Comparison::Eq, Comparison::Lt, Comparison::Le, Comparison::Below] {
            let negated = random.bool();
            let order = |(&a, &b): (&i64, &i64)| match comparison {
                _ if lane.is_float() => float(lane, a).partial_cmp(&float(lane, b)),
                Comparison::Below => Some(unsigned(lane, a).cmp(&unsigned(lane, b))),
                _ => Some(a.cmp(&b)),
            };
            let holds = |order: std::cmp::Ordering| match comparison {
                Comparison::Eq => order.is_eq(),
                Comparison::Le => order.is_le(),
                _ => order.is_lt(),
            };
            let lanes: Vec<i64> =
                a.iter().zip(b).map(|it| -i64::from(order(it).is_some_and(holds) != negated)).collect();
            let compared =
                trial.expect(Operation::Compare { comparison, negated }, &[x, y], shape.mask(), || lanes.clone());
            let chosen: Vec<usize> = (0..a.len()).filter(|&index| lanes[index] != 0).collect();
            let each = |lane: &dyn Fn(usize) -> i64| (0..a.len()).map(lane).collect();
            for mask in [compared.unwrap(), trial.input(shape.mask(), &lanes)] {
                let long = Shape::scalar(Lane::I64);
                trial.expect(Operation::Blend, &[mask, x, y], shape, || {
                    each(&|it| if lanes[it] != 0 { a[it] } else { b[it] })
                });
                trial.expect(Operation::MaskBits, &[mask], long, || {
                    vec![chosen.iter().fold(0, |bits, it| bits | 1 << it)]
                });
                trial.expect(Operation::TrueCount, &[mask], long, || vec![chosen.len() as i64]);
                trial.expect(Operation::ConvertMask, &[mask], shape.with(LANES[random.usize(..4)]), || lanes.clone());
                trial.expect(Operation::Compress, &[x, mask], shape, || {
                    each(&|it| chosen.get(it).map_or(0, |&it| a[it]))
                });
                trial.expect(Operation::Expand, &[x, mask], shape, || {
                    each(&|it| chosen.binary_search(&it).map_or(0, |it| a[it]))
                });
            }
        }
    });
}

/// `while (i < limit) { if (from[i] < 0) to[i] = x; (x, y) = (y, x + from[i]); }`
#[test]
fn a_loop_carries_values_and_stores_under_a_mask() {
    for (unit, limit) in units().into_iter().flat_map(|unit| [0, 8, 40].map(|limit| (unit, limit))) {
        let (from, mut to): (Vec<i32>, _) = ((0..40).map(|it| it * 7 % 11 - 5).collect(), [99; 40]);
        let mut routine = Routine::default();
        let count = (unit.bytes() / 4).min(8);
        let shape = Shape { lane: Lane::I32, count: count as u8 };
        let [zero, x, y, loaded, negative, sum, old, new] = [(); 8].map(|()| routine.add_value(shape));
        let at = |word| Address { word, scale: 4, displacement: 0 };
        let mut body = vec![
            Step::Load(loaded, at(0), None),
            Step::Compute(
                negative,
                Operation::Compare { comparison: Comparison::Lt, negated: false },
                vec![loaded, zero],
            ),
            Step::Compute(sum, Operation::Lanewise(Add), vec![x, loaded]),
        ];
        if unit.can_mask_access(shape) {
            body.push(Step::Store(x, at(1), Some(negative)));
        } else {
            let blend = Step::Compute(new, Operation::Blend, vec![negative, x, old]);
            body.extend([Step::Load(old, at(1), None), blend, Step::Store(new, at(1), None)]);
        }
        let carried = vec![Carried { id: y, first: zero, next: sum }, Carried { id: x, first: zero, next: y }];
        routine.steps = vec![
            Step::Constant(zero, 0),
            Step::Loop(Loop { limit: 2, stride: count as i32, carried, body }),
            Step::Output(y, 3),
        ];
        let mut area = [from.as_ptr() as u64, to.as_mut_ptr() as u64, limit, 1, 1, 1, 1];
        run(unit, &routine, &mut area);

        let (mut pairs, mut expected) = ([(0, 0); 8], [99; 40]);
        for index in 0..limit as usize {
            let (x, y) = pairs[index % count];
            expected[index] = if from[index] < 0 { x } else { 99 };
            pairs[index % count] = (y, x + from[index]);
        }
        assert_eq!((to, area[3] as i32), (expected, pairs[0].1));
    }
}
