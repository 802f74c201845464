//! The opcode table (JVMS §6.5, §7).

use crate::BasicType as T;
use crate::bytecode::{BinaryOp as Op, Cond, Instruction, InvokeKind, Kind as K};

/// What follows an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    /// Nothing.
    None,
    /// A signed byte.
    Byte,
    /// A signed two-byte value.
    Short,
    /// A one-byte pool index.
    ShortConstant,
    /// A two-byte pool index.
    Constant,
    /// The number of a local.
    Local,
    /// The number of a local and a signed byte.
    Increment,
    /// A two-byte branch offset.
    Branch,
    /// A four-byte branch offset.
    WideBranch,
    /// Padding and a jump table.
    Switch,
    /// A pool index and two redundant bytes.
    Call,
    /// The code of a primitive type.
    ArrayType,
    /// A pool index and a number of dimensions.
    Dimensions,
    /// Another instruction, with operands of twice the size.
    Wide,
}

/// A row of the opcode table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Opcode {
    /// The name in the specification.
    pub mnemonic: &'static str,
    /// What follows the opcode.
    pub operands: Operands,
    /// The instruction, with placeholders for explicit operands.
    pub(crate) template: Instruction,
}

/// The row for `opcode`, unless it is undefined or reserved.
#[inline]
pub const fn info(opcode: u8) -> Option<&'static Opcode> {
    if (opcode as usize) < TABLE.len() { Some(&TABLE[opcode as usize]) } else { None }
}

macro_rules! opcodes {
    ($($value:literal $name:ident $mnemonic:literal $operands:ident $template:expr;)*) => {
        $(#[doc = concat!("`", $mnemonic, "`.")] pub const $name: u8 = $value;)*

        static TABLE: [Opcode; 202] = {
            use Instruction::*;
            [$(Opcode { mnemonic: $mnemonic, operands: Operands::$operands, template: $template }),*]
        };
    };
}

opcodes! {
    0x00 NOP "nop" None Nop;
    0x01 ACONST_NULL "aconst_null" None Null;
    0x02 ICONST_M1 "iconst_m1" None Int(-1);
    0x03 ICONST_0 "iconst_0" None Int(0);
    0x04 ICONST_1 "iconst_1" None Int(1);
    0x05 ICONST_2 "iconst_2" None Int(2);
    0x06 ICONST_3 "iconst_3" None Int(3);
    0x07 ICONST_4 "iconst_4" None Int(4);
    0x08 ICONST_5 "iconst_5" None Int(5);
    0x09 LCONST_0 "lconst_0" None Long(0);
    0x0A LCONST_1 "lconst_1" None Long(1);
    0x0B FCONST_0 "fconst_0" None Float(0);
    0x0C FCONST_1 "fconst_1" None Float(1);
    0x0D FCONST_2 "fconst_2" None Float(2);
    0x0E DCONST_0 "dconst_0" None Double(0);
    0x0F DCONST_1 "dconst_1" None Double(1);
    0x10 BIPUSH "bipush" Byte Int(0);
    0x11 SIPUSH "sipush" Short Int(0);
    0x12 LDC "ldc" ShortConstant Ldc(0);
    0x13 LDC_W "ldc_w" Constant Ldc(0);
    0x14 LDC2_W "ldc2_w" Constant Ldc2(0);
    0x15 ILOAD "iload" Local Load(K::Int, 0);
    0x16 LLOAD "lload" Local Load(K::Long, 0);
    0x17 FLOAD "fload" Local Load(K::Float, 0);
    0x18 DLOAD "dload" Local Load(K::Double, 0);
    0x19 ALOAD "aload" Local Load(K::Ref, 0);
    0x1A ILOAD_0 "iload_0" None Load(K::Int, 0);
    0x1B ILOAD_1 "iload_1" None Load(K::Int, 1);
    0x1C ILOAD_2 "iload_2" None Load(K::Int, 2);
    0x1D ILOAD_3 "iload_3" None Load(K::Int, 3);
    0x1E LLOAD_0 "lload_0" None Load(K::Long, 0);
    0x1F LLOAD_1 "lload_1" None Load(K::Long, 1);
    0x20 LLOAD_2 "lload_2" None Load(K::Long, 2);
    0x21 LLOAD_3 "lload_3" None Load(K::Long, 3);
    0x22 FLOAD_0 "fload_0" None Load(K::Float, 0);
    0x23 FLOAD_1 "fload_1" None Load(K::Float, 1);
    0x24 FLOAD_2 "fload_2" None Load(K::Float, 2);
    0x25 FLOAD_3 "fload_3" None Load(K::Float, 3);
    0x26 DLOAD_0 "dload_0" None Load(K::Double, 0);
    0x27 DLOAD_1 "dload_1" None Load(K::Double, 1);
    0x28 DLOAD_2 "dload_2" None Load(K::Double, 2);
    0x29 DLOAD_3 "dload_3" None Load(K::Double, 3);
    0x2A ALOAD_0 "aload_0" None Load(K::Ref, 0);
    0x2B ALOAD_1 "aload_1" None Load(K::Ref, 1);
    0x2C ALOAD_2 "aload_2" None Load(K::Ref, 2);
    0x2D ALOAD_3 "aload_3" None Load(K::Ref, 3);
    0x2E IALOAD "iaload" None ArrayLoad(T::Int);
    0x2F LALOAD "laload" None ArrayLoad(T::Long);
    0x30 FALOAD "faload" None ArrayLoad(T::Float);
    0x31 DALOAD "daload" None ArrayLoad(T::Double);
    0x32 AALOAD "aaload" None ArrayLoad(T::Reference);
    0x33 BALOAD "baload" None ArrayLoad(T::Byte);
    0x34 CALOAD "caload" None ArrayLoad(T::Char);
    0x35 SALOAD "saload" None ArrayLoad(T::Short);
    0x36 ISTORE "istore" Local Store(K::Int, 0);
    0x37 LSTORE "lstore" Local Store(K::Long, 0);
    0x38 FSTORE "fstore" Local Store(K::Float, 0);
    0x39 DSTORE "dstore" Local Store(K::Double, 0);
    0x3A ASTORE "astore" Local Store(K::Ref, 0);
    0x3B ISTORE_0 "istore_0" None Store(K::Int, 0);
    0x3C ISTORE_1 "istore_1" None Store(K::Int, 1);
    0x3D ISTORE_2 "istore_2" None Store(K::Int, 2);
    0x3E ISTORE_3 "istore_3" None Store(K::Int, 3);
    0x3F LSTORE_0 "lstore_0" None Store(K::Long, 0);
    0x40 LSTORE_1 "lstore_1" None Store(K::Long, 1);
    0x41 LSTORE_2 "lstore_2" None Store(K::Long, 2);
    0x42 LSTORE_3 "lstore_3" None Store(K::Long, 3);
    0x43 FSTORE_0 "fstore_0" None Store(K::Float, 0);
    0x44 FSTORE_1 "fstore_1" None Store(K::Float, 1);
    0x45 FSTORE_2 "fstore_2" None Store(K::Float, 2);
    0x46 FSTORE_3 "fstore_3" None Store(K::Float, 3);
    0x47 DSTORE_0 "dstore_0" None Store(K::Double, 0);
    0x48 DSTORE_1 "dstore_1" None Store(K::Double, 1);
    0x49 DSTORE_2 "dstore_2" None Store(K::Double, 2);
    0x4A DSTORE_3 "dstore_3" None Store(K::Double, 3);
    0x4B ASTORE_0 "astore_0" None Store(K::Ref, 0);
    0x4C ASTORE_1 "astore_1" None Store(K::Ref, 1);
    0x4D ASTORE_2 "astore_2" None Store(K::Ref, 2);
    0x4E ASTORE_3 "astore_3" None Store(K::Ref, 3);
    0x4F IASTORE "iastore" None ArrayStore(T::Int);
    0x50 LASTORE "lastore" None ArrayStore(T::Long);
    0x51 FASTORE "fastore" None ArrayStore(T::Float);
    0x52 DASTORE "dastore" None ArrayStore(T::Double);
    0x53 AASTORE "aastore" None ArrayStore(T::Reference);
    0x54 BASTORE "bastore" None ArrayStore(T::Byte);
    0x55 CASTORE "castore" None ArrayStore(T::Char);
    0x56 SASTORE "sastore" None ArrayStore(T::Short);
    0x57 POP "pop" None Pop;
    0x58 POP2 "pop2" None Pop2;
    0x59 DUP "dup" None Dup;
    0x5A DUP_X1 "dup_x1" None DupX1;
    0x5B DUP_X2 "dup_x2" None DupX2;
    0x5C DUP2 "dup2" None Dup2;
    0x5D DUP2_X1 "dup2_x1" None Dup2X1;
    0x5E DUP2_X2 "dup2_x2" None Dup2X2;
    0x5F SWAP "swap" None Swap;
    0x60 IADD "iadd" None Binary(K::Int, Op::Add);
    0x61 LADD "ladd" None Binary(K::Long, Op::Add);
    0x62 FADD "fadd" None Binary(K::Float, Op::Add);
    0x63 DADD "dadd" None Binary(K::Double, Op::Add);
    0x64 ISUB "isub" None Binary(K::Int, Op::Sub);
    0x65 LSUB "lsub" None Binary(K::Long, Op::Sub);
    0x66 FSUB "fsub" None Binary(K::Float, Op::Sub);
    0x67 DSUB "dsub" None Binary(K::Double, Op::Sub);
    0x68 IMUL "imul" None Binary(K::Int, Op::Mul);
    0x69 LMUL "lmul" None Binary(K::Long, Op::Mul);
    0x6A FMUL "fmul" None Binary(K::Float, Op::Mul);
    0x6B DMUL "dmul" None Binary(K::Double, Op::Mul);
    0x6C IDIV "idiv" None Binary(K::Int, Op::Div);
    0x6D LDIV "ldiv" None Binary(K::Long, Op::Div);
    0x6E FDIV "fdiv" None Binary(K::Float, Op::Div);
    0x6F DDIV "ddiv" None Binary(K::Double, Op::Div);
    0x70 IREM "irem" None Binary(K::Int, Op::Rem);
    0x71 LREM "lrem" None Binary(K::Long, Op::Rem);
    0x72 FREM "frem" None Binary(K::Float, Op::Rem);
    0x73 DREM "drem" None Binary(K::Double, Op::Rem);
    0x74 INEG "ineg" None Negate(K::Int);
    0x75 LNEG "lneg" None Negate(K::Long);
    0x76 FNEG "fneg" None Negate(K::Float);
    0x77 DNEG "dneg" None Negate(K::Double);
    0x78 ISHL "ishl" None Binary(K::Int, Op::Shl);
    0x79 LSHL "lshl" None Binary(K::Long, Op::Shl);
    0x7A ISHR "ishr" None Binary(K::Int, Op::Shr);
    0x7B LSHR "lshr" None Binary(K::Long, Op::Shr);
    0x7C IUSHR "iushr" None Binary(K::Int, Op::Ushr);
    0x7D LUSHR "lushr" None Binary(K::Long, Op::Ushr);
    0x7E IAND "iand" None Binary(K::Int, Op::And);
    0x7F LAND "land" None Binary(K::Long, Op::And);
    0x80 IOR "ior" None Binary(K::Int, Op::Or);
    0x81 LOR "lor" None Binary(K::Long, Op::Or);
    0x82 IXOR "ixor" None Binary(K::Int, Op::Xor);
    0x83 LXOR "lxor" None Binary(K::Long, Op::Xor);
    0x84 IINC "iinc" Increment Increment(0, 0);
    0x85 I2L "i2l" None Convert(K::Int, T::Long);
    0x86 I2F "i2f" None Convert(K::Int, T::Float);
    0x87 I2D "i2d" None Convert(K::Int, T::Double);
    0x88 L2I "l2i" None Convert(K::Long, T::Int);
    0x89 L2F "l2f" None Convert(K::Long, T::Float);
    0x8A L2D "l2d" None Convert(K::Long, T::Double);
    0x8B F2I "f2i" None Convert(K::Float, T::Int);
    0x8C F2L "f2l" None Convert(K::Float, T::Long);
    0x8D F2D "f2d" None Convert(K::Float, T::Double);
    0x8E D2I "d2i" None Convert(K::Double, T::Int);
    0x8F D2L "d2l" None Convert(K::Double, T::Long);
    0x90 D2F "d2f" None Convert(K::Double, T::Float);
    0x91 I2B "i2b" None Convert(K::Int, T::Byte);
    0x92 I2C "i2c" None Convert(K::Int, T::Char);
    0x93 I2S "i2s" None Convert(K::Int, T::Short);
    0x94 LCMP "lcmp" None Compare(K::Long, 0);
    0x95 FCMPL "fcmpl" None Compare(K::Float, -1);
    0x96 FCMPG "fcmpg" None Compare(K::Float, 1);
    0x97 DCMPL "dcmpl" None Compare(K::Double, -1);
    0x98 DCMPG "dcmpg" None Compare(K::Double, 1);
    0x99 IFEQ "ifeq" Branch If(Cond::Eq, 0);
    0x9A IFNE "ifne" Branch If(Cond::Ne, 0);
    0x9B IFLT "iflt" Branch If(Cond::Lt, 0);
    0x9C IFGE "ifge" Branch If(Cond::Ge, 0);
    0x9D IFGT "ifgt" Branch If(Cond::Gt, 0);
    0x9E IFLE "ifle" Branch If(Cond::Le, 0);
    0x9F IF_ICMPEQ "if_icmpeq" Branch IfInt(Cond::Eq, 0);
    0xA0 IF_ICMPNE "if_icmpne" Branch IfInt(Cond::Ne, 0);
    0xA1 IF_ICMPLT "if_icmplt" Branch IfInt(Cond::Lt, 0);
    0xA2 IF_ICMPGE "if_icmpge" Branch IfInt(Cond::Ge, 0);
    0xA3 IF_ICMPGT "if_icmpgt" Branch IfInt(Cond::Gt, 0);
    0xA4 IF_ICMPLE "if_icmple" Branch IfInt(Cond::Le, 0);
    0xA5 IF_ACMPEQ "if_acmpeq" Branch IfRef(Cond::Eq, 0);
    0xA6 IF_ACMPNE "if_acmpne" Branch IfRef(Cond::Ne, 0);
    0xA7 GOTO "goto" Branch Goto(0);
    0xA8 JSR "jsr" Branch Jsr(0);
    0xA9 RET "ret" Local Ret(0);
    0xAA TABLESWITCH "tableswitch" Switch Switch(0);
    0xAB LOOKUPSWITCH "lookupswitch" Switch Switch(0);
    0xAC IRETURN "ireturn" None Return(Some(K::Int));
    0xAD LRETURN "lreturn" None Return(Some(K::Long));
    0xAE FRETURN "freturn" None Return(Some(K::Float));
    0xAF DRETURN "dreturn" None Return(Some(K::Double));
    0xB0 ARETURN "areturn" None Return(Some(K::Ref));
    0xB1 RETURN "return" None Return(None);
    0xB2 GETSTATIC "getstatic" Constant GetStatic(0);
    0xB3 PUTSTATIC "putstatic" Constant PutStatic(0);
    0xB4 GETFIELD "getfield" Constant GetField(0);
    0xB5 PUTFIELD "putfield" Constant PutField(0);
    0xB6 INVOKEVIRTUAL "invokevirtual" Constant Invoke(InvokeKind::Virtual, 0);
    0xB7 INVOKESPECIAL "invokespecial" Constant Invoke(InvokeKind::Special, 0);
    0xB8 INVOKESTATIC "invokestatic" Constant Invoke(InvokeKind::Static, 0);
    0xB9 INVOKEINTERFACE "invokeinterface" Call Invoke(InvokeKind::Interface, 0);
    0xBA INVOKEDYNAMIC "invokedynamic" Call InvokeDynamic(0);
    0xBB NEW "new" Constant New(0);
    0xBC NEWARRAY "newarray" ArrayType NewPrimitiveArray(T::Int);
    0xBD ANEWARRAY "anewarray" Constant NewArray(0);
    0xBE ARRAYLENGTH "arraylength" None ArrayLength;
    0xBF ATHROW "athrow" None Throw;
    0xC0 CHECKCAST "checkcast" Constant CheckCast(0);
    0xC1 INSTANCEOF "instanceof" Constant InstanceOf(0);
    0xC2 MONITORENTER "monitorenter" None MonitorEnter;
    0xC3 MONITOREXIT "monitorexit" None MonitorExit;
    0xC4 WIDE "wide" Wide Nop;
    0xC5 MULTIANEWARRAY "multianewarray" Dimensions MultiNewArray(0, 0);
    0xC6 IFNULL "ifnull" Branch IfNull(Cond::Eq, 0);
    0xC7 IFNONNULL "ifnonnull" Branch IfNull(Cond::Ne, 0);
    0xC8 GOTO_W "goto_w" WideBranch Goto(0);
    0xC9 JSR_W "jsr_w" WideBranch Jsr(0);
}
