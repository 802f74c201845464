//! Instructions and their decoder (JVMS §6.5).

mod shape;

use crate::descriptor::{self, BasicType};
use crate::opcode::{self, Operands};
use crate::reader::Reader;
use crate::{ConstantPool, Error, ErrorKind, Result};

/// An instruction, with the different encodings of one operation merged.
///
/// A `u16` operand is a pool index or the number of a local. A `u32` operand is a branch target: a bytecode offset when
/// it comes from [`decode`], and an instruction number in [`FlatCode`](crate::flat::FlatCode).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    /// `nop`.
    Nop,
    /// `aconst_null`.
    Null,
    /// `lconst_<l>`.
    Long(u8),
    /// `fconst_<f>`.
    Float(u8),
    /// `dconst_<d>`.
    Double(u8),
    /// `ldc` and `ldc_w`.
    Ldc(u16),
    /// `ldc2_w`.
    Ldc2(u16),
    /// Pushes a local.
    Load(Kind, u16),
    /// Pops into a local.
    Store(Kind, u16),
    /// `iinc`.
    Increment(u16, i16),
    /// Reads an array element. `Byte` also covers `boolean[]`.
    ArrayLoad(BasicType),
    /// Writes an array element. `Byte` also covers `boolean[]`.
    ArrayStore(BasicType),
    /// `pop`.
    Pop,
    /// `pop2`.
    Pop2,
    /// `dup`.
    Dup,
    /// `dup_x1`.
    DupX1,
    /// `dup_x2`.
    DupX2,
    /// `dup2`.
    Dup2,
    /// `dup2_x1`.
    Dup2X1,
    /// `dup2_x2`.
    Dup2X2,
    /// `swap`.
    Swap,
    /// Arithmetic on two values. A shift's distance is always an `int`.
    Binary(Kind, BinaryOp),
    /// Negation.
    Negate(Kind),
    /// Conversion from the first type to the second.
    Convert(Kind, BasicType),
    /// Three-way comparison, with the result for unordered operands (zero for `lcmp`).
    Compare(Kind, i8),
    // Next to the branches, so that one test of the tag finds every variant with a four-byte operand.
    /// `iconst_<i>`, `bipush` and `sipush`.
    Int(i32),
    /// Compares an `int` with zero.
    If(Cond, u32),
    /// `if_icmp<cond>`.
    IfInt(Cond, u32),
    /// `if_acmpeq` and `if_acmpne`.
    IfRef(Cond, u32),
    /// `ifnull` (`Eq`) and `ifnonnull` (`Ne`).
    IfNull(Cond, u32),
    /// `goto` and `goto_w`.
    Goto(u32),
    /// `jsr` and `jsr_w`.
    Jsr(u32),
    /// `ret`.
    Ret(u16),
    /// Either switch. The operand is its own offset (see [`SwitchTable`]), or in flat code an index into `switches`.
    Switch(u32),
    /// Returns a value, or nothing.
    Return(Option<Kind>),
    /// `getstatic`.
    GetStatic(u16),
    /// `putstatic`.
    PutStatic(u16),
    /// `getfield`.
    GetField(u16),
    /// `putfield`.
    PutField(u16),
    /// Calls a method.
    Invoke(InvokeKind, u16),
    /// `invokedynamic`.
    InvokeDynamic(u16),
    /// `new`.
    New(u16),
    /// `newarray`.
    NewPrimitiveArray(BasicType),
    /// `anewarray`, with the component type.
    NewArray(u16),
    /// `multianewarray`, with the array type and the number of lengths on the stack.
    MultiNewArray(u16, u8),
    /// `arraylength`.
    ArrayLength,
    /// `athrow`.
    Throw,
    /// `checkcast`.
    CheckCast(u16),
    /// `instanceof`.
    InstanceOf(u16),
    /// `monitorenter`.
    MonitorEnter,
    /// `monitorexit`.
    MonitorExit,
}

const _: () = assert!(size_of::<Instruction>() == 8);

/// A computational type (JVMS §2.11.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// `int` and everything narrower.
    Int,
    /// `long`.
    Long,
    /// `float`.
    Float,
    /// `double`.
    Double,
    /// A reference.
    Ref,
}

/// The condition of a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    /// `==`.
    Eq,
    /// `!=`.
    Ne,
    /// `<`.
    Lt,
    /// `>=`.
    Ge,
    /// `>`.
    Gt,
    /// `<=`.
    Le,
}

/// An operation on two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    /// `+`.
    Add,
    /// `-`.
    Sub,
    /// `*`.
    Mul,
    /// `/`.
    Div,
    /// `%`.
    Rem,
    /// `<<`.
    Shl,
    /// `>>`.
    Shr,
    /// `>>>`.
    Ushr,
    /// `&`.
    And,
    /// `|`.
    Or,
    /// `^`.
    Xor,
}

/// How a call selects its method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    /// `invokevirtual`.
    Virtual,
    /// `invokespecial`.
    Special,
    /// `invokestatic`.
    Static,
    /// `invokeinterface`.
    Interface,
}

impl Kind {
    /// The kind that holds values of `basic`; none for `void`.
    #[inline]
    pub const fn of(basic: BasicType) -> Option<Self> {
        Some(match basic {
            BasicType::Long => Self::Long,
            BasicType::Float => Self::Float,
            BasicType::Double => Self::Double,
            BasicType::Reference => Self::Ref,
            BasicType::Void => return None,
            _ => Self::Int,
        })
    }

    /// Whether a value takes two slots.
    #[inline]
    pub const fn is_wide(self) -> bool {
        matches!(self, Self::Long | Self::Double)
    }

    /// The number of local or stack slots that a value takes.
    #[inline]
    pub const fn slots(self) -> usize {
        1 + self.is_wide() as usize
    }
}

impl Cond {
    /// The condition that holds when this one does not.
    pub const fn negate(self) -> Self {
        [Self::Ne, Self::Eq, Self::Ge, Self::Lt, Self::Le, Self::Gt][self as usize]
    }
}

impl BinaryOp {
    /// Whether the right operand is a shift distance.
    pub const fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr)
    }
}

impl Instruction {
    /// The target of a branch other than a switch.
    #[inline]
    pub fn target(mut self) -> Option<u32> {
        self.target_mut().copied()
    }

    #[inline]
    pub(crate) fn target_mut(&mut self) -> Option<&mut u32> {
        match self {
            Self::If(_, target)
            | Self::IfInt(_, target)
            | Self::IfRef(_, target)
            | Self::IfNull(_, target)
            | Self::Goto(target)
            | Self::Jsr(target) => Some(target),
            _ => None,
        }
    }

    /// Whether the next instruction can run directly after this one.
    #[inline]
    pub fn falls_through(self) -> bool {
        !matches!(self, Self::Goto(_) | Self::Jsr(_) | Self::Ret(_) | Self::Switch(_) | Self::Return(_) | Self::Throw)
    }

    /// For `pop`, `dup`, `swap` and their variants: how many slots are popped, and which of them are pushed back, in
    /// order. The deepest popped slot is number 0.
    #[inline]
    pub fn shuffle(self) -> Option<(usize, &'static [usize])> {
        Some(match self {
            Self::Pop => (1, &[]),
            Self::Pop2 => (2, &[]),
            Self::Dup => (1, &[0, 0]),
            Self::DupX1 => (2, &[1, 0, 1]),
            Self::DupX2 => (3, &[2, 0, 1, 2]),
            Self::Dup2 => (2, &[0, 1, 0, 1]),
            Self::Dup2X1 => (3, &[1, 2, 0, 1, 2]),
            Self::Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
            Self::Swap => (2, &[1, 0]),
            _ => return None,
        })
    }

    /// How many stack slots the instruction pops, and how many it then pushes.
    ///
    /// # Errors
    /// If a constant that the instruction names is missing, or of another kind.
    pub fn stack_effect(self, pool: ConstantPool) -> Result<(usize, usize)> {
        use Instruction::*;
        let slots = |descriptor| BasicType::from_descriptor(descriptor).slots();
        let field = |index| pool.member_ref(index).map(|field| slots(field.descriptor));
        let call = |descriptor, receiver: bool| {
            (
                descriptor::parameter_slots(descriptor) + usize::from(receiver),
                slots(descriptor::return_type(descriptor)),
            )
        };
        Ok(match self {
            Nop | Increment(..) | Goto(_) | Ret(_) => (0, 0),
            Null | Int(_) | Float(_) | Ldc(_) | Jsr(_) | New(_) => (0, 1),
            Long(_) | Double(_) | Ldc2(_) => (0, 2),
            Load(kind, _) => (0, kind.slots()),
            Store(kind, _) => (kind.slots(), 0),
            ArrayLoad(element) => (2, element.slots()),
            ArrayStore(element) => (2 + element.slots(), 0),
            Pop | Pop2 | Dup | DupX1 | DupX2 | Dup2 | Dup2X1 | Dup2X2 | Swap => {
                self.shuffle().map_or((0, 0), |(popped, pushed)| (popped, pushed.len()))
            }
            Binary(kind, op) => (kind.slots() + if op.is_shift() { 1 } else { kind.slots() }, kind.slots()),
            Negate(kind) => (kind.slots(), kind.slots()),
            Convert(from, to) => (from.slots(), to.slots()),
            Compare(kind, _) => (2 * kind.slots(), 1),
            If(..) | IfNull(..) | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, 0),
            IfInt(..) | IfRef(..) => (2, 0),
            Return(kind) => (kind.map_or(0, Kind::slots), 0),
            GetStatic(index) => (0, field(index)?),
            PutStatic(index) => (field(index)?, 0),
            GetField(index) => (1, field(index)?),
            PutField(index) => (1 + field(index)?, 0),
            Invoke(kind, index) => call(pool.member_ref(index)?.descriptor, kind != InvokeKind::Static),
            InvokeDynamic(index) => call(pool.dynamic(index)?.descriptor, false),
            NewPrimitiveArray(_) | NewArray(_) | ArrayLength | CheckCast(_) | InstanceOf(_) => (1, 1),
            MultiNewArray(_, dimensions) => (dimensions.into(), 1),
        })
    }

    /// Fills in the pool index or the number of the local.
    #[inline]
    fn with_index(mut self, value: u16) -> Self {
        use Instruction::*;
        if let Ldc(index)
        | Ldc2(index)
        | Load(_, index)
        | Store(_, index)
        | Ret(index)
        | GetStatic(index)
        | PutStatic(index)
        | GetField(index)
        | PutField(index)
        | Invoke(_, index)
        | InvokeDynamic(index)
        | New(index)
        | NewArray(index)
        | CheckCast(index)
        | InstanceOf(index) = &mut self
        {
            *index = value;
        }
        self
    }

    /// Fills in the branch target or the `int` constant.
    #[inline]
    fn with_number(mut self, value: u32) -> Self {
        if let Self::Int(number) = &mut self {
            *number = value as i32;
        } else if let Some(target) = self.target_mut() {
            *target = value;
        }
        self
    }

    #[inline]
    fn with_target(mut self, bci: u32, offset: i32) -> Self {
        if let Some(target) = self.target_mut() {
            *target = bci.wrapping_add_signed(offset);
        }
        self
    }
}

/// Decodes the instruction at `bci`, and returns it with the offset of the next one.
///
/// Operands are not checked against the pool or the code: a branch to before the start wraps to a huge target.
///
/// ```
/// // bipush 7, ireturn
/// let (_, next) = jvm_classfile::bytecode::decode(&[0x10, 7, 0xac], 0)?;
/// assert_eq!(next, 2);
/// # Ok::<(), jvm_classfile::Error>(())
/// ```
///
/// # Errors
/// If the instruction is undefined, or malformed, or runs past the end of the code.
#[inline(always)]
pub fn decode(bytecode: &[u8], bci: u32) -> Result<(Instruction, u32)> {
    let rest = bytecode.get(bci as usize..).unwrap_or_default();
    Ok(match shape::decode(rest, bci) {
        Some((instruction, size)) => (instruction, bci + size),
        None => decode_any(bytecode, bci)?,
    })
}

/// The general decoder, which also finds every fault.
#[cold]
#[inline(never)]
fn decode_any(bytecode: &[u8], bci: u32) -> Result<(Instruction, u32)> {
    let mut reader = Reader::at(bytecode, bci as usize);
    let fault = |kind| Error::new(kind, bci as usize);
    let byte = reader.u8()?;
    let &opcode::Opcode { operands, template, .. } =
        opcode::info(byte).ok_or_else(|| fault(ErrorKind::Opcode(byte)))?;
    let instruction = match operands {
        Operands::None => template,
        Operands::Byte => Instruction::Int((reader.u8()? as i8).into()),
        Operands::Short => Instruction::Int((reader.u16()? as i16).into()),
        Operands::ShortConstant | Operands::Local => template.with_index(reader.u8()?.into()),
        Operands::Constant => template.with_index(reader.u16()?),
        Operands::Call => template.with_index((reader.u32()? >> 16) as u16),
        Operands::Increment => Instruction::Increment(reader.u8()?.into(), (reader.u8()? as i8).into()),
        Operands::Branch => template.with_target(bci, (reader.u16()? as i16).into()),
        Operands::WideBranch => template.with_target(bci, reader.i32()?),
        Operands::Switch => return Ok((Instruction::Switch(bci), SwitchTable::at(bytecode, bci)?.end)),
        Operands::Dimensions => Instruction::MultiNewArray(reader.u16()?, reader.u8()?),
        Operands::ArrayType => {
            use BasicType::*;
            let types = [Boolean, Char, Float, Double, Byte, Short, Int, Long];
            let element = types.get(usize::from(reader.u8()?.wrapping_sub(4)));
            Instruction::NewPrimitiveArray(*element.ok_or_else(|| fault(ErrorKind::Operand))?)
        }
        Operands::Wide => match opcode::info(reader.u8()?).map(|inner| (inner.operands, inner.template)) {
            Some((Operands::Local, template)) => template.with_index(reader.u16()?),
            Some((Operands::Increment, _)) => Instruction::Increment(reader.u16()?, reader.u16()? as i16),
            _ => return Err(fault(ErrorKind::Opcode(byte))),
        },
    };
    Ok((instruction, reader.offset() as u32))
}

/// The offset of the instruction after the one at `bci`. It is quicker than [`decode`], and checks less.
///
/// # Errors
/// If the instruction is undefined, or malformed, or runs past the end of the code.
#[inline]
pub fn skip(bytecode: &[u8], bci: u32) -> Result<u32> {
    let operands = bytecode.get(bci as usize).and_then(|&byte| opcode::info(byte)).map(|row| row.operands);
    let size = match operands {
        Some(Operands::None) => 1,
        Some(Operands::Byte | Operands::ShortConstant | Operands::Local | Operands::ArrayType) => 2,
        Some(Operands::Short | Operands::Constant | Operands::Increment | Operands::Branch) => 3,
        Some(Operands::Dimensions) => 4,
        Some(Operands::WideBranch | Operands::Call) => 5,
        Some(Operands::Switch | Operands::Wide) | None => return decode(bytecode, bci).map(|decoded| decoded.1),
    };
    let mut reader = Reader::at(bytecode, bci as usize);
    reader.take(size)?;
    Ok(reader.offset() as u32)
}

/// The instructions of a method, each with its offset. It ends after the first error.
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    bytecode: &'a [u8],
    next: u32,
}

impl<'a> Instructions<'a> {
    /// Starts at offset zero.
    pub fn new(bytecode: &'a [u8]) -> Self {
        Self { bytecode, next: 0 }
    }
}

impl Iterator for Instructions<'_> {
    type Item = Result<(u32, Instruction)>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let bci = self.next;
        self.bytecode.get(bci as usize)?;
        Some(match decode(self.bytecode, bci) {
            Ok((instruction, next)) => {
                self.next = next;
                Ok((bci, instruction))
            }
            Err(error) => {
                self.bytecode = &[];
                Err(error)
            }
        })
    }
}

/// The operands of a `tableswitch` or `lookupswitch`. Targets are bytecode offsets.
#[derive(Clone, Copy, Debug)]
pub struct SwitchTable<'a> {
    /// The target when no key matches.
    pub default: u32,
    /// The alignment bytes after the opcode.
    pub padding: &'a [u8],
    /// The first key of a `tableswitch`; none for a `lookupswitch`.
    pub low: Option<i32>,
    words: &'a [[u8; 4]],
    bci: u32,
    end: u32,
}

impl<'a> SwitchTable<'a> {
    /// Reads the switch instruction at `bci`.
    ///
    /// # Errors
    /// If there is no switch at `bci`, its bounds make no sense, or it runs past the end of the code.
    pub fn at(bytecode: &'a [u8], bci: u32) -> Result<Self> {
        let mut reader = Reader::at(bytecode, bci as usize);
        let byte = reader.u8()?;
        let padding = reader.take(3 - bci as usize % 4)?;
        let default = bci.wrapping_add_signed(reader.i32()?);
        let (low, words) = match (byte, reader.i32()?) {
            (opcode::TABLESWITCH, low) => {
                let span = i64::from(reader.i32()?) - i64::from(low);
                (Some(low), if span < 0 { span } else { span + 1 })
            }
            (opcode::LOOKUPSWITCH, pairs) => (None, 2 * i64::from(pairs)),
            _ => return Err(Error::new(ErrorKind::Opcode(byte), bci as usize)),
        };
        let size = usize::try_from(4 * words).map_err(|_| Error::new(ErrorKind::Operand, bci as usize))?;
        let words = reader.take(size)?.as_chunks().0;
        Ok(Self { default, padding, low, words, bci, end: reader.offset() as u32 })
    }

    /// Each key with its target, in file order.
    pub fn cases(&self) -> impl ExactSizeIterator<Item = (i32, u32)> + Clone + use<'a> {
        let Self { low, words, bci, .. } = *self;
        words.chunks_exact(if low.is_some() { 1 } else { 2 }).enumerate().map(move |(number, case)| {
            let key = low.map_or(i32::from_be_bytes(case[0]), |low| low.wrapping_add(number as i32));
            (key, bci.wrapping_add_signed(i32::from_be_bytes(case[case.len() - 1])))
        })
    }
}
