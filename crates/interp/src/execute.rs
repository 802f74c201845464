//! The dispatch loop.
//!
//! It trusts the code as the verifier left it: a register holds the type that an instruction expects. The instruction
//! pointer is saved in the frame before anything that can collect, throw or look at the stack, and no reference is kept in
//! a Rust variable across that.
//!
//! An access to a field or an element is plain unless its opcode says that it is volatile.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use jvm_heap::layout::{ELEMENTS_OFFSET, LENGTH_OFFSET};
use jvm_heap::{ObjPtr, access};
use jvm_runtime::base::interests;
use jvm_runtime::call::{BACK_EDGES_BETWEEN_REPORTS, CALLS_BETWEEN_REPORTS};
use jvm_runtime::link::Linked;
use jvm_runtime::meta::{Site, Trap};
use jvm_runtime::thread::Frame;
use jvm_runtime::{
    BasicType, ClassRef, FieldRef, MethodRef, Obj, Result, Thread, Thrown, call, debug, memory, sync, throw,
};

use crate::calls::{self, Entered};
use crate::link::{self, Outcome};
use crate::op::{self, Op, Opcode, TYPES};
use crate::probes::{self, Next};
use crate::translation::{InterpretedFrame, SwitchTable, Translation};
use crate::{locking, transfer, unwind};

/// Runs `top`, and the frames below it, until `base` returns.
///
/// # Safety
/// `top` is the thread's top frame, and those from there down to `base` are interpreted.
#[inline]
pub(crate) unsafe fn run<const DEBUG: bool>(
    thread: &mut Thread,
    base: InterpretedFrame,
    top: InterpretedFrame,
) -> Result<u64> {
    // SAFETY: the caller's promise. Code is translated with sites exactly when there is a compiler.
    unsafe {
        if call::compiler().is_some() {
            dispatch::<true, DEBUG>(thread, base, top)
        } else {
            dispatch::<false, DEBUG>(thread, base, top)
        }
    }
}

#[inline(never)]
#[rustfmt::skip]
unsafe fn dispatch<const PROFILE: bool, const DEBUG: bool>(thread: &mut Thread, base: InterpretedFrame, top: InterpretedFrame) -> Result<u64> {
    let (mut ip, mut registers) = (top.ip(), top.registers());
    // SAFETY: translation keeps register numbers inside the frame and jumps inside the code, and linking stores addresses
    // that live as long as the code. Verified code gives each instruction operands of the right types.
    unsafe {
        'dispatch: loop {
            let op: &Op = &*ip;
            macro_rules! frame { () => { InterpretedFrame::new(Frame::of_words(registers)) } }
            macro_rules! word { ($field:ident) => { *registers.add(op.$field as usize) } }
            macro_rules! int { ($field:ident) => { word!($field) as i32 } }
            macro_rules! long { ($field:ident) => { word!($field) as i64 } }
            macro_rules! float { ($field:ident) => { f32::from_bits(word!($field) as u32) } }
            macro_rules! double { ($field:ident) => { f64::from_bits(word!($field)) } }
            macro_rules! class { () => { ClassRef::at(op.x()) } }
            macro_rules! site { () => { &*((*ip.add(1)).k() as *const Site) } }
            macro_rules! next {
                () => { next!(1) };
                ($slots:expr) => {{ ip = ip.add($slots); continue 'dispatch }};
            }
            macro_rules! set { ($value:expr) => {{ word!(a) = $value as u64; next!() }} }
            macro_rules! switch_to {
                ($frame:expr) => {{ let frame: InterpretedFrame = $frame; (ip, registers) = (frame.ip(), frame.registers()); continue 'dispatch }};
            }

            // The instructions that go on normally `continue`. Leaving this block means that an exception is pending.
            let _: Thrown = 'throw: {
                macro_rules! throw { ($thrown:expr) => {{ frame!().set_ip(ip); break 'throw ($thrown) }} }
                macro_rules! attempt {
                    ($result:expr) => {{ frame!().set_ip(ip); match $result { Ok(value) => value, Err(thrown) => break 'throw thrown } }};
                }
                macro_rules! non_null {
                    ($word:expr) => { match Obj::from_word($word) { Some(object) => object, None => throw!(null_pointer(thread)) } };
                }
                // The address of element `c` of array `b`.
                macro_rules! element {
                    ($type:ty) => {{
                        let (array, index) = (non_null!(word!(b)), word!(c) as u32);
                        let length = array.load::<u32>(LENGTH_OFFSET);
                        if index >= length {
                            throw!(out_of_bounds(thread, index, length));
                        }
                        ((array.address() + ELEMENTS_OFFSET) as *mut $type).add(index as usize)
                    }};
                }
                macro_rules! field { ($type:ty) => { (non_null!(word!(b)).address() + op.x() as usize) as *mut $type } }
                macro_rules! load { ($address:expr) => { set!($address.read_volatile()) } }
                macro_rules! store { ($address:expr) => {{ ($address).write_volatile(word!(a) as _); next!() }} }
                macro_rules! load_reference {
                    ($address:expr) => { set!(access::load($address as usize, Relaxed).map_or(0, ObjPtr::address)) };
                }
                macro_rules! store_reference {
                    ($address:expr) => {{
                        access::store($address as usize, ObjPtr::from_address(word!(a) as usize), Relaxed);
                        next!()
                    }};
                }
                macro_rules! divide {
                    ($read:ident, $method:ident) => {{
                        if $read!(c) == 0 {
                            throw!(division_by_zero(thread));
                        }
                        set!($read!(b).$method($read!(c)))
                    }};
                }
                macro_rules! compare {
                    ($read:ident) => { set!($read!(b).partial_cmp(&$read!(c)).map_or(op.x() as i32, |order| order as i32)) };
                }
                macro_rules! jump { ($bytes:expr) => {{ ip = ip.byte_offset($bytes as i32 as isize); continue 'dispatch }} }
                // The outcome must stay a real branch: as a conditional move, the next dispatch could not be predicted.
                macro_rules! branch {
                    ($taken:expr) => {{
                        if $taken {
                            if PROFILE {
                                site!().count_branch(true);
                            }
                            jump!(op.x())
                        }
                        if PROFILE {
                            site!().count_branch(false);
                        }
                        next!(1 + usize::from(PROFILE))
                    }};
                }
                // Whether object `b` is an instance of the class, or `None` for null.
                macro_rules! test_class {
                    () => {
                        match Obj::from_word(word!(b)) {
                            Some(object) => {
                                if PROFILE {
                                    site!().count_class(object.class());
                                }
                                Some(object.is_instance_of(class!()))
                            }
                            None => {
                                if PROFILE {
                                    frame!().set_ip(ip);
                                    saw_null(frame!());
                                }
                                None
                            }
                        }
                    };
                }
                // Delivers the result of a frame that has ended to its caller.
                macro_rules! return_to {
                    ($caller:expr, $ended_base:expr, $result:expr) => {{
                        if $ended_base {
                            return Ok($result);
                        }
                        let caller = InterpretedFrame::new($caller);
                        let call = caller.ip().sub(1);
                        registers = caller.registers();
                        *registers.add((*call).a as usize) = $result;
                        ip = call.add((*call).c as usize);
                        continue 'dispatch;
                    }};
                }
                macro_rules! argument { ($index:expr) => { *registers.add(*op::argument(ip, $index) as usize) } }
                macro_rules! receiver_class {
                    () => {{
                        let class = non_null!(argument!(0)).class();
                        if PROFILE {
                            site!().count_class(class);
                        }
                        class
                    }};
                }
                macro_rules! call {
                    ($callee:expr) => { call!($callee, |_: *mut u64| ()) };
                    ($callee:expr, $append:expr) => {{
                        let callee: MethodRef = $callee;
                        let (caller, next) = (Frame::of_words(registers), Frame::next(Frame::of_words(registers)));
                        let arguments = Frame::words(next);
                        // Copying four whatever the count saves a branch that would be hard to predict.
                        (*arguments, *arguments.add(1)) = (argument!(0), argument!(1));
                        (*arguments.add(2), *arguments.add(3)) = (argument!(2), argument!(3));
                        if op.b > 4 {
                            copy_further_arguments(ip, registers, arguments);
                        }
                        $append(arguments.add(op.b as usize));
                        frame!().set_ip(ip.add(1));

                        let calls = if PROFILE { callee.invocations.load(Relaxed) } else { 1 };
                        if let Some(translation) = Translation::quick(&callee)
                            && next as usize <= thread.frame_limit()
                            && !thread.safepoint_requested()
                            && !calls.is_multiple_of(CALLS_BETWEEN_REPORTS)
                        {
                            if PROFILE {
                                callee.invocations.store(calls.wrapping_add(1), Relaxed);
                            }
                            InterpretedFrame::create(next, caller, callee, translation);
                            thread.set_top_frame(next);
                            (ip, registers) = (translation.ops.as_ptr(), arguments);
                            continue 'dispatch;
                        }
                        match enter::<DEBUG>(thread, callee, arguments) {
                            Ok(Entered::Frame(frame)) => switch_to!(frame),
                            Ok(Entered::Returned(result)) => {
                                word!(a) = result;
                                next!(op.c as usize)
                            }
                            Err(thrown) => break 'throw thrown,
                        }
                    }};
                }
                macro_rules! count_call { () => { if PROFILE { site!().count_other(); } } }

                use Opcode::*;
                match op.opcode() {
                    Move => set!(word!(b)),
                    Constant => set!(op.k()),
                    LoadRoot => load!(op.k() as *const u64),

                    Add => set!(word!(b).wrapping_add(word!(c))),
                    Sub => set!(word!(b).wrapping_sub(word!(c))),
                    Mul => set!(word!(b).wrapping_mul(word!(c))),
                    And => set!(word!(b) & word!(c)),
                    Or => set!(word!(b) | word!(c)),
                    Xor => set!(word!(b) ^ word!(c)),
                    DivInt => divide!(int, wrapping_div),
                    RemInt => divide!(int, wrapping_rem),
                    ShlInt => set!((word!(b) as u32).wrapping_shl(word!(c) as u32)),
                    ShrInt => set!(int!(b).wrapping_shr(word!(c) as u32) as u32),
                    UshrInt => set!((word!(b) as u32).wrapping_shr(word!(c) as u32)),
                    DivLong => divide!(long, wrapping_div),
                    RemLong => divide!(long, wrapping_rem),
                    ShlLong => set!(word!(b).wrapping_shl(word!(c) as u32)),
                    ShrLong => set!(long!(b).wrapping_shr(word!(c) as u32)),
                    UshrLong => set!(word!(b).wrapping_shr(word!(c) as u32)),
                    AddK => set!(word!(b).wrapping_add(op.k())),
                    MulK => set!(word!(b).wrapping_mul(op.k())),
                    AndK => set!(word!(b) & op.k()),
                    OrK => set!(word!(b) | op.k()),
                    XorK => set!(word!(b) ^ op.k()),
                    DivIntK => set!(int!(b).checked_div(op.x() as i32).unwrap_unchecked() as u32),
                    RemIntK => set!(int!(b).checked_rem(op.x() as i32).unwrap_unchecked() as u32),
                    ShrIntK => set!(int!(b).wrapping_shr(op.x()) as u32),
                    UshrIntK => set!((word!(b) as u32).wrapping_shr(op.x())),
                    ShrLongK => set!(long!(b).wrapping_shr(op.x())),
                    UshrLongK => set!(word!(b).wrapping_shr(op.x())),

                    AddFloat => set!((float!(b) + float!(c)).to_bits()),
                    SubFloat => set!((float!(b) - float!(c)).to_bits()),
                    MulFloat => set!((float!(b) * float!(c)).to_bits()),
                    DivFloat => set!((float!(b) / float!(c)).to_bits()),
                    RemFloat => set!((float!(b) % float!(c)).to_bits()),
                    AddDouble => set!((double!(b) + double!(c)).to_bits()),
                    SubDouble => set!((double!(b) - double!(c)).to_bits()),
                    MulDouble => set!((double!(b) * double!(c)).to_bits()),
                    DivDouble => set!((double!(b) / double!(c)).to_bits()),
                    RemDouble => set!((double!(b) % double!(c)).to_bits()),

                    // Rust's casts round and saturate as Java's do.
                    IntToLong => set!(i64::from(int!(b))),
                    IntToFloat => set!((int!(b) as f32).to_bits()),
                    IntToDouble => set!(f64::from(int!(b)).to_bits()),
                    IntToByte => set!(word!(b) as i8),
                    IntToShort => set!(word!(b) as i16),
                    LongToFloat => set!((long!(b) as f32).to_bits()),
                    LongToDouble => set!((long!(b) as f64).to_bits()),
                    FloatToInt => set!(float!(b) as i32),
                    FloatToLong => set!(float!(b) as i64),
                    FloatToDouble => set!(f64::from(float!(b)).to_bits()),
                    DoubleToInt => set!(double!(b) as i32),
                    DoubleToLong => set!(double!(b) as i64),
                    DoubleToFloat => set!((double!(b) as f32).to_bits()),
                    CompareLong => compare!(long),
                    CompareFloat => compare!(float),
                    CompareDouble => compare!(double),

                    IfEq => branch!(int!(a) == int!(b)),
                    IfNe => branch!(int!(a) != int!(b)),
                    IfLt => branch!(int!(a) < int!(b)),
                    IfLe => branch!(int!(a) <= int!(b)),
                    IfEqK => branch!(int!(a) == op.y() as i32),
                    IfNeK => branch!(int!(a) != op.y() as i32),
                    IfLtK => branch!(int!(a) < op.y() as i32),
                    IfGeK => branch!(int!(a) >= op.y() as i32),
                    IfGtK => branch!(int!(a) > op.y() as i32),
                    IfLeK => branch!(int!(a) <= op.y() as i32),
                    IfEqWord => branch!(word!(a) == word!(b)),
                    IfNeWord => branch!(word!(a) != word!(b)),
                    IfLtLong => branch!(long!(a) < long!(b)),
                    IfLeLong => branch!(long!(a) <= long!(b)),
                    IfNull => branch!(word!(a) == 0),
                    IfNonNull => branch!(word!(a) != 0),
                    Goto => jump!(op.x()),
                    Loop => {
                        word!(b) = word!(b).wrapping_add(op.c as i16 as u64);
                        if thread.safepoint_requested() {
                            attempt!(poll(thread));
                        }
                        if PROFILE {
                            let method = (*Frame::of_words(registers)).method.unwrap_unchecked();
                            let count = method.back_edges.load(Relaxed).wrapping_add(1);
                            method.back_edges.store(count, Relaxed);
                            if count.is_multiple_of(BACK_EDGES_BETWEEN_REPORTS) && op.a != 0 {
                                let (frame, caller) = (frame!(), frame!().caller());
                                frame.set_ip(ip);
                                match transfer::replace_frame(thread, frame, op.y()) {
                                    None => {}
                                    Some(Ok(result)) => return_to!(caller, frame == base, result),
                                    Some(Err(thrown)) if frame == base => return Err(thrown),
                                    Some(Err(thrown)) => {
                                        registers = Frame::words(caller);
                                        break 'throw thrown;
                                    }
                                }
                            }
                        }
                        jump!(op.x())
                    }
                    Switch => jump!((*(op.k() as *const SwitchTable)).jump(int!(b))),
                    Return => {
                        let (result, caller) = (word!(b) & op.k(), frame!().caller());
                        thread.set_top_frame(caller);
                        return_to!(caller, frame!() == base, result)
                    }
                    Throw => throw!({
                        let exception = non_null!(word!(b));
                        thread.throw_obj(exception)
                    }),

                    ArrayLength => set!(non_null!(word!(b)).load::<u32>(LENGTH_OFFSET)),
                    LoadByte => load!(element!(i8)),
                    LoadChar => load!(element!(u16)),
                    LoadShort => load!(element!(i16)),
                    Load32 => load!(element!(u32)),
                    Load64 => load!(element!(u64)),
                    LoadReference => load_reference!(element!(u32)),
                    StoreByte => {
                        let element = element!(u8);
                        let is_boolean = non_null!(word!(b)).class().basic_type() == BasicType::Boolean;
                        element.write_volatile(word!(a) as u8 & if is_boolean { 1 } else { 0xff });
                        next!()
                    }
                    Store16 => store!(element!(u16)),
                    Store32 => store!(element!(u32)),
                    Store64 => store!(element!(u64)),
                    StoreReference => {
                        let element = element!(u32);
                        if let Some(value) = Obj::from_word(word!(a))
                            && !non_null!(word!(b)).admits(value)
                        {
                            throw!(throw::array_store(thread, value.class()));
                        }
                        store_reference!(element)
                    }

                    GetByte => load!(field!(i8)),
                    GetChar => load!(field!(u16)),
                    GetShort => load!(field!(i16)),
                    Get32 => load!(field!(u32)),
                    Get64 => load!(field!(u64)),
                    GetReference => load_reference!(field!(u32)),
                    PutBoolean => {
                        field!(u8).write_volatile(word!(a) as u8 & 1);
                        next!()
                    }
                    Put8 => store!(field!(u8)),
                    Put16 => store!(field!(u16)),
                    Put32 => store!(field!(u32)),
                    Put64 => store!(field!(u64)),
                    PutReference => store_reference!(field!(u32)),
                    GetVolatile => set!(non_null!(word!(b)).load_word(op.x() as usize, TYPES[op.y() as usize], SeqCst)),
                    PutVolatile => {
                        non_null!(word!(b)).store_word(op.x() as usize, TYPES[op.y() as usize], word!(a), SeqCst);
                        next!()
                    }
                    GetStatic32 => load!(op.k() as *const u32),
                    GetStatic64 => load!(op.k() as *const u64),
                    GetStaticReference => load_reference!(op.k() as *const u32),
                    PutStatic32 => store!(op.k() as *mut u32),
                    PutStatic64 => store!(op.k() as *mut u64),
                    PutStaticReference => store_reference!(op.k() as *mut u32),
                    GetStatic => set!(link::get_static(FieldRef::at(op.x()))),
                    PutStatic => {
                        link::put_static(FieldRef::at(op.x()), word!(a));
                        next!()
                    }

                    New => match memory::try_allocate(thread, class!(), class!().instance_size(), 0) {
                        Some(object) => set!(object.word()),
                        None => set!(attempt!(allocate(thread, class!(), &[]))),
                    },
                    NewArray => {
                        // A negative length makes a size that no buffer has room for.
                        let length = word!(b) as u32;
                        match memory::try_allocate(thread, class!(), class!().shape().array_size(length), length) {
                            Some(array) => set!(array.word()),
                            None => set!(attempt!(allocate(thread, class!(), &[length.into()]))),
                        }
                    }
                    NewMultiArray => set!(attempt!(allocate(thread, class!(), std::slice::from_raw_parts(&word!(b), op.c.into())))),
                    MakeFinalizable => {
                        if non_null!(word!(b)).class().has_finalizer() {
                            attempt!(make_finalizable(thread, word!(b)));
                        }
                        next!()
                    }
                    CheckCast => {
                        if test_class!() == Some(false) {
                            throw!({
                                let from = non_null!(word!(b)).class();
                                throw::class_cast(thread, from, class!())
                            });
                        }
                        next!(1 + usize::from(PROFILE))
                    }
                    InstanceOf => {
                        word!(a) = u64::from(test_class!() == Some(true));
                        next!(1 + usize::from(PROFILE))
                    }
                    MonitorEnter => {
                        let object = non_null!(word!(b));
                        if !sync::try_monitor_enter(thread, object) {
                            attempt!(monitor(thread, object.word(), true));
                        }
                        next!()
                    }
                    MonitorExit => {
                        let object = non_null!(word!(b));
                        if !sync::try_monitor_exit(thread, object) {
                            attempt!(monitor(thread, object.word(), false));
                        }
                        next!()
                    }
                    opcode @ (CheckedEnter | CheckedExit | CheckReleased) => {
                        attempt!(locking::execute(thread, frame!(), opcode));
                        next!()
                    }

                    CallStatic => {
                        count_call!();
                        call!(MethodRef::at(op.x()))
                    }
                    CallDirect => {
                        non_null!(argument!(0));
                        count_call!();
                        call!(MethodRef::at(op.x()))
                    }
                    CallInInterface => {
                        let (class, interface) = (non_null!(argument!(0)).class(), ClassRef::at(op.y()));
                        attempt!(call::check_special_receiver(thread, class, interface));
                        count_call!();
                        call!(MethodRef::at(op.x()))
                    }
                    CallVirtual => call!(receiver_class!().vtable_entry(op.x())),
                    CallInterface => {
                        let (class, resolved) = (receiver_class!(), MethodRef::at(op.x()));
                        let referenced = ClassRef::from_compact(op.y());
                        call!(match class.select_interface(resolved) {
                            Some(selected) if referenced.is_none_or(|referenced| class.is_subtype_of(referenced)) => selected,
                            _ => attempt!(call::select(thread, class, referenced.unwrap_or(resolved.class()), resolved)),
                        })
                    }
                    CallLinked => {
                        count_call!();
                        let Linked { adapter, appendix } = *(op.k() as *const Linked);
                        call!(adapter, |end: *mut u64| *end = appendix.and_then(|slot| slot.get()).map_or(0, ObjPtr::address) as u64)
                    }

                    Probe if !DEBUG => std::hint::unreachable_unchecked(),
                    Probe => {
                        if op.x() == 0 && !interests::any(op.a) { next!() }
                        match attempt!(probes::probe(thread, frame!())) {
                            Next::Go => next!(),
                            Next::Jumped => switch_to!(frame!()),
                            Next::Return(result) => {
                                let caller = frame!().caller();
                                thread.set_top_frame(caller);
                                return_to!(caller, frame!() == base, result)
                            }
                        }
                    }

                    // JVMS §6.5: testing null resolves nothing.
                    opcode @ (LinkCheckCast | LinkInstanceOf) => {
                        if word!(b) != 0 {
                            attempt!(link(thread, frame!(), opcode));
                            continue 'dispatch;
                        }
                        if PROFILE {
                            frame!().set_ip(ip);
                            saw_null(frame!());
                        }
                        if opcode == LinkInstanceOf {
                            word!(a) = 0;
                        }
                        next!(1 + usize::from(PROFILE))
                    }
                    opcode @ (LinkConstant | LinkGetField | LinkPutField | LinkGetStatic | LinkPutStatic | LinkNew | LinkNewArray
                    | LinkNewMultiArray | LinkStatic | LinkSpecial | LinkVirtual
                    | LinkInterface | LinkDynamic | LinkMirror | LinkNewPrimitiveArray) => match attempt!(link(thread, frame!(), opcode)) {
                        Outcome::Rewritten => continue 'dispatch,
                        Outcome::Done => next!(),
                        Outcome::Call(callee) => {
                            count_call!();
                            call!(callee)
                        }
                    },
                }
            };
            switch_to!(unwind::find_handler::<DEBUG>(thread, base, frame!())?)
        }
    }
}

// The rest is kept out of line, so that the loop's state stays in machine registers.

#[inline(never)]
unsafe fn enter<const DEBUG: bool>(thread: &mut Thread, method: MethodRef, registers: *mut u64) -> Result<Entered> {
    // SAFETY: the loop has put the arguments in place.
    unsafe { calls::enter::<DEBUG>(thread, method, registers) }
}

#[inline(never)]
unsafe fn copy_further_arguments(call: *const Op, from: *const u64, to: *mut u64) {
    // SAFETY: the call lists that many registers of its frame, and the stack's slack has room for them.
    unsafe {
        (4..usize::from((*call).b)).for_each(|index| *to.add(index) = *from.add((*op::argument(call, index)).into()))
    }
}

#[cold]
#[inline(never)]
fn link(thread: &mut Thread, frame: InterpretedFrame, opcode: Opcode) -> Result<Outcome> {
    use Opcode::*;
    let link = |thread: &mut Thread| thread.scope(|thread| link::link(thread, frame, opcode));
    // As on HotSpot, a debugger steps into the loading of a class, but not into the resolution of a member.
    let names_class =
        matches!(opcode, LinkConstant | LinkNew | LinkNewArray | LinkNewMultiArray | LinkCheckCast | LinkInstanceOf);
    if interests::is_debuggable() && !names_class { debug::hiding_steps(thread, link) } else { link(thread) }
}

#[cold]
#[inline(never)]
fn poll(thread: &mut Thread) -> Result<()> {
    sync::poll_and_serve(thread)
}

#[cold]
#[inline(never)]
fn null_pointer(thread: &mut Thread) -> Thrown {
    throw::null_pointer(thread)
}

#[cold]
#[inline(never)]
fn out_of_bounds(thread: &mut Thread, index: u32, length: u32) -> Thrown {
    throw::index_out_of_bounds(thread, index as i32, length as i32)
}

#[cold]
#[inline(never)]
fn division_by_zero(thread: &mut Thread) -> Thrown {
    throw::division_by_zero(thread)
}

#[inline(never)]
fn saw_null(frame: InterpretedFrame) {
    frame.method().profile().inspect(|profile| profile.record(frame.source().pc, Trap::Null));
}

/// Allocates an instance, or an array with these lengths.
#[cold]
#[inline(never)]
fn allocate(thread: &mut Thread, class: ClassRef, lengths: &[u64]) -> Result<u64> {
    let lengths: Vec<i32> = lengths.iter().map(|&length| length as i32).collect();
    thread.scope(|thread| {
        let object = if lengths.is_empty() {
            memory::new_object(thread, class)
        } else {
            memory::new_multi_array(thread, class, &lengths)
        }?;
        Ok(thread.obj(object).word())
    })
}

#[cold]
#[inline(never)]
unsafe fn monitor(thread: &mut Thread, object: u64, enter: bool) -> Result<()> {
    thread.scope(|thread| {
        // SAFETY: the loop has just read the reference.
        let object = unsafe { thread.local_from_word(object) };
        let object = throw::if_null(thread, object)?;
        if enter {
            sync::monitor_enter_unpinned(thread, object);
            return Ok(());
        }
        sync::monitor_exit(thread, object)
    })
}

/// # Safety
/// `object` is a reference that the loop has just read.
#[cold]
#[inline(never)]
unsafe fn make_finalizable(thread: &mut Thread, object: u64) -> Result<()> {
    thread.scope(|thread| {
        // SAFETY: the caller's promise.
        unsafe { thread.local_from_word(object) }.map_or(Ok(()), |it| call::make_finalizable(thread, it))
    })
}
