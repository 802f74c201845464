//! Damaged files and limits.

use jvm_classfile::bytecode::Instruction;
use jvm_classfile::flat::FlatCode;
use jvm_classfile::model::{Annotation, Attribute, Body, Class, Code, Element, ElementValue, MAX_ANNOTATION_DEPTH};
use jvm_classfile::opcode::*;
use jvm_classfile::{ClassFile, ErrorKind, access, disassemble, format};

use crate::corpus::SAMPLES;

#[test]
fn every_truncation_is_refused() {
    let bytes = &SAMPLES[0];
    for length in 0..bytes.len() {
        let error = ClassFile::parse(&bytes[..length]).unwrap_err();
        assert_eq!((error.kind(), error.offset() <= length), (ErrorKind::Truncated, true));
        assert_eq!(format::check(&bytes[..length], None).unwrap_err().to_string(), "Truncated class file");
        assert!(Class::parse_lenient(&bytes[..length]).is_err());
    }
}

#[test]
fn errors_carry_the_offset() {
    let mut bytes = SAMPLES[0].clone();
    bytes[10] = 99;
    let error = ClassFile::parse(&bytes).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::ConstantTag(99), 10));
    let error = format::check(&bytes, Some(b"Sample")).unwrap_err();
    assert_eq!((error.to_string().as_str(), error.offset()), ("Unknown constant tag 99 in class file Sample", 10));
}

#[test]
fn the_readers_agree_on_mutants() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let mut bytes = SAMPLES[random.usize(..2)].clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes[at] = if random.bool() { random.u8(..) } else { bytes[at] ^ 1 << random.u8(..8) };
        }
        let (lazy, owned) = (ClassFile::parse(&bytes), Class::parse_lenient(&bytes));
        assert!(lazy.is_ok() || format::check(&bytes, None).is_err());
        assert!(owned.is_ok() || lazy.is_err());
        assert_eq!(disassemble(&bytes).is_ok(), owned.is_ok());
        assert!(owned.is_err() || owned.unwrap().to_bytes().unwrap() == bytes);
        for code in lazy.iter().flat_map(|file| file.methods()).filter_map(|method| method.code()) {
            assert!(FlatCode::new(&code).is_err() || code.instructions().all(|decoded| decoded.is_ok()));
        }
    }
}

fn empty_class() -> Class {
    Class::new(49, access::PUBLIC, "C", "java/lang/Object").unwrap()
}

#[test]
fn annotations_nest_only_to_the_limit() {
    for (depth, verdict) in [(MAX_ANNOTATION_DEPTH, Ok(())), (MAX_ANNOTATION_DEPTH + 1, Err(ErrorKind::TooDeep))] {
        let mut class = empty_class();
        let name = class.pool.utf8("LA;").unwrap();
        let value = (0..depth).fold(ElementValue::Class(name), |inner, _| ElementValue::Array(vec![inner]));
        let annotation = Annotation { descriptor: name, elements: vec![Element { name, value }] };
        let body = Body::RuntimeVisibleAnnotations(vec![annotation; 2]);
        class.attributes.push(Attribute::new(&mut class.pool, body).unwrap());
        let bytes = class.to_bytes().unwrap();
        assert_eq!(Class::parse(&bytes).map(drop).map_err(|error| error.kind()), verdict);
        assert_eq!(Class::parse_lenient(&bytes).unwrap().to_bytes().unwrap(), bytes);
        assert_eq!(ClassFile::parse(&bytes).unwrap().annotation_types().count(), 2);
    }
}

#[test]
fn the_writer_refuses_what_does_not_fit() {
    let mut class = empty_class();
    assert_eq!(class.pool.utf8(&"x".repeat(1 << 16)).unwrap_err().kind(), ErrorKind::TooLarge);
    class.interfaces = vec![1; 1 << 16];
    assert_eq!(class.to_bytes().unwrap_err().kind(), ErrorKind::TooLarge);
}

/// Each of `depth` subroutines calls the next one twice.
fn flatten_doubling_subroutines(depth: u8) -> Result<FlatCode, ErrorKind> {
    let mut bytecode = vec![JSR, 0, 4, RETURN];
    bytecode.extend((0..depth).flat_map(|local| [ASTORE, local, JSR, 0, 8, JSR, 0, 5, RET, local]));
    bytecode.extend([ASTORE, depth, RET, depth]);
    let mut class = empty_class();
    let code = Code { max_stack: 1, max_locals: 256, bytecode, ..Code::default() };
    class.add_method(access::STATIC, "m", "()V", Some(code)).unwrap();
    let file = ClassFile::parse(class.to_bytes().unwrap()).unwrap();
    FlatCode::new(&file.method(0).code().unwrap()).map_err(|error| error.kind())
}

#[test]
fn subroutines_are_inlined_only_to_the_limit() {
    use Instruction::*;
    let store = Store(jvm_classfile::bytecode::Kind::Ref, 0);
    let flat = flatten_doubling_subroutines(0).unwrap();
    assert_eq!(
        (flat.instructions, flat.bcis),
        (vec![Null, Goto(3), Return(None), store, Goto(2)], vec![0, 0, 3, 4, 6])
    );
    assert_eq!(flatten_doubling_subroutines(40), Err(ErrorKind::TooLarge));
}
