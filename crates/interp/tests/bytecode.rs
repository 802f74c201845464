//! The interpreter with no JDK and no compiler, on methods that are written here in bytecode.

#[path = "../../runtime/tests/bare/support.rs"]
mod support;

use jvm_classfile::model::{Class, Code};
use jvm_classfile::opcode::*;
use jvm_classfile::{ExceptionHandler, MemberKind, access};
use jvm_runtime::{Value, call, vm};

use support::{OBJECT, code, define, new_class};

/// Calls a static method `(I)I` of `class` with each argument. An error is the exception's description.
fn run<const N: usize>(mut class: Class, code: Code, arguments: [i32; N]) -> [Result<i32, String>; N] {
    let thread = &mut *support::attach(jvm_interp::Interpreter::<false>);
    class.add_method(access::STATIC, "run", "(I)I", Some(code)).unwrap();
    let method = define(thread, &class).declared_method(b"run", b"(I)I").unwrap();
    arguments.map(|argument| {
        let result = call::exactly(thread, method, &[Value::Int(argument)]);
        result.map(|value| value.int().unwrap()).map_err(|_| thread.describe(thread.take_exception().unwrap()))
    })
}

/// The two bytes of a constant's index.
fn member(class: &mut Class, kind: MemberKind, owner: &str, name: &str, descriptor: &str) -> [u8; 2] {
    class.pool.member_ref(kind, owner, name, descriptor).unwrap().to_be_bytes()
}

#[test]
fn a_method_calls_itself() {
    let mut class = new_class("Fibonacci");
    let [a, b] = member(&mut class, MemberKind::Method, "Fibonacci", "run", "(I)I");
    let bytecode = [
        &[ILOAD_0, ICONST_2, IF_ICMPGE, 0, 5, ILOAD_0, IRETURN][..],
        &[ILOAD_0, ICONST_1, ISUB, INVOKESTATIC, a, b],
        &[ILOAD_0, ICONST_2, ISUB, INVOKESTATIC, a, b, IADD, IRETURN],
    ];
    assert_eq!(run(class, code(&bytecode.concat()), [0, 1, 20]), [Ok(0), Ok(1), Ok(6765)]);
}

#[test]
fn a_division_by_zero_goes_to_the_handler_that_covers_it() {
    let bytecode = [BIPUSH, 100, ILOAD_0, IDIV, IRETURN, POP, ICONST_M1, IRETURN];
    let thrown = Err("java.lang.ArithmeticException".into());
    assert_eq!(run(new_class("Uncaught"), code(&bytecode[..5]), [7, 0]), [Ok(14), thrown]);

    let handlers = vec![ExceptionHandler { start: 0, end: 5, target: 5, catch_type: 0 }];
    assert_eq!(run(new_class("Caught"), Code { handlers, ..code(&bytecode) }, [7, 0]), [Ok(14), Ok(-1)]);
}

#[test]
fn a_list_in_a_local_variable_survives_collections() {
    let mut class = new_class("List");
    let [a, b] = class.pool.class(OBJECT).unwrap().to_be_bytes();
    let [c, d] = class.pool.class("[Ljava/lang/Object;").unwrap().to_be_bytes();
    let bytecode = [
        // Each round puts the list in a new array.
        &[ACONST_NULL, ASTORE_1][..],
        &[ICONST_1, ANEWARRAY, a, b, DUP, ICONST_0, ALOAD_1, AASTORE, ASTORE_1, IINC, 0, 255, ILOAD_0, IFGT, 255, 243],
        // Then it is counted.
        &[IINC, 0, 1, ALOAD_1, ICONST_0, AALOAD, CHECKCAST, c, d, DUP, ASTORE_1, IFNONNULL, 255, 245, ILOAD_0, IRETURN],
    ];
    assert_eq!(run(class, code(&bytecode.concat()), [200_000]), [Ok(200_000)]);
    assert!(vm().heap.stats().young.count > 2);
}

#[test]
fn volatile_fields_keep_their_width_and_sign() {
    let mut class = new_class("Shared");
    class.add_field(access::VOLATILE, "own", "B").unwrap();
    class.add_field(access::VOLATILE | access::STATIC, "common", "C").unwrap();
    let [a, b] = member(&mut class, MemberKind::Field, "Shared", "own", "B");
    let [c, d] = member(&mut class, MemberKind::Field, "Shared", "common", "C");
    let [e, f] = member(&mut class, MemberKind::Method, "Shared", "<init>", "()V");
    class.add_method(0, "<init>", "()V", Some(code(&[RETURN]))).unwrap();
    let [g, h] = class.this_class.to_be_bytes();
    let bytecode = [
        &[NEW, g, h, DUP, INVOKESPECIAL, e, f, DUP, ILOAD_0, PUTFIELD, a, b, GETFIELD, a, b][..],
        &[PUTSTATIC, c, d, GETSTATIC, c, d, IRETURN],
    ];
    assert_eq!(run(class, code(&bytecode.concat()), [0x17f, 0x180]), [Ok(0x7f), Ok(0xff80)]);
}
