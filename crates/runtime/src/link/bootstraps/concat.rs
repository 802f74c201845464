//! `StringConcatFactory.makeConcatWithConstants`: measures the parts, and fills one array from its end, with the same
//! helpers that the library's method handles call.

use jvm_classfile::{descriptor, opcode};

use super::assembler::{Assembler, Bound, erased, locals};
use super::{Request, Target, feature, or_library};
use crate::BasicType::{Byte, Double, Float, Int, Long, Reference, Short};
use crate::meta::STRING;
use crate::{BasicType, Load, Local, Result, Thread, memory};

const HELPER: &str = "java/lang/StringConcatHelper";
const STRING_TYPE: &str = "Ljava/lang/String;";
/// In a recipe, these stand for the next dynamic and the next static argument.
const ARGUMENT: u8 = 1;
const CONSTANT: u8 = 2;
/// The bootstrap method's limit.
const MAX_SLOTS: usize = 200;

#[derive(Clone, Copy)]
enum Part {
    Text(Local),
    Argument(BasicType, usize),
}

pub(super) fn link(thread: &mut Thread, request: &Request) -> Result<Option<Target>> {
    let slots = descriptor::parameter_slots(request.signature.descriptor.as_bytes());
    let texts = or_library!(texts(request).filter(|_| slots <= MAX_SLOTS));
    if request.signature.result != STRING.load(thread)? || texts.len() != request.signature.parameters.len() + 1 {
        return Ok(None);
    }
    let mut arguments = locals(&request.signature.parameters, 0);
    let mut parts = Vec::new();
    for text in texts {
        if !text.is_empty() {
            parts.push(Part::Text(memory::new_string_mutf8(thread, &text)?));
        }
        parts.extend(arguments.next().map(|(type_, local)| Part::Argument(type_, local)));
    }

    let mut code = Assembler::adapter(&request.label);
    let is_object = |part: &Part| matches!(part, Part::Text(_) | Part::Argument(Reference, _));
    match parts[..] {
        [] => return Ok(None),
        _ if feature() == 11 => fill_array_by_length_and_coder(&mut code, &mut parts, slots),
        [only] if is_object(&only) => call_with(&mut code, &parts, "newStringOf", "(Ljava/lang/Object;)"),
        [Part::Argument(type_, local)] => stringify(&mut code, type_, local),
        [_, _] if parts.iter().all(is_object) => {
            call_with(&mut code, &parts, "simpleConcat", "(Ljava/lang/Object;Ljava/lang/Object;)");
        }
        _ => fill_array(&mut code, &mut parts, slots),
    }
    code.return_(Reference);
    code.into_target(thread, request, 8)
}

/// The text before each dynamic argument, and after the last.
fn texts(request: &Request) -> Option<Vec<Vec<u8>>> {
    let mut constants = 1..request.arguments.len();
    let mut texts = vec![Vec::new()];
    for &byte in request.string_argument(0)? {
        match byte {
            ARGUMENT => texts.push(Vec::new()),
            CONSTANT => texts.last_mut()?.extend(request.string_argument(constants.next()?)?),
            _ => texts.last_mut()?.push(byte),
        }
    }
    constants.is_empty().then_some(texts)
}

/// Pushes a part, and returns the descriptor that the helpers take it by.
fn push(code: &mut Assembler, part: Part) -> String {
    match part {
        Part::Text(text) => code.with_bound(opcode::LDC_W, Bound::String(text)),
        Part::Argument(type_, local) => code.load(type_, local),
    }
    match part {
        Part::Text(_) | Part::Argument(Reference, _) => STRING_TYPE.into(),
        Part::Argument(Byte | Short, _) => erased(Int),
        Part::Argument(type_, _) => erased(type_),
    }
}

fn call_with(code: &mut Assembler, parts: &[Part], helper: &str, parameters: &str) {
    parts.iter().for_each(|&part| drop(push(code, part)));
    code.call(opcode::INVOKESTATIC, HELPER, helper, &format!("{parameters}{STRING_TYPE}"));
}

fn stringify(code: &mut Assembler, type_: BasicType, local: usize) {
    let part = Part::Argument(type_, local);
    if type_ == Reference && feature() == 11 {
        // The second call is for a `toString` that returns null.
        code.load(Reference, local);
        for _ in 0..2 {
            code.call(
                opcode::INVOKESTATIC,
                "java/lang/String",
                "valueOf",
                &format!("(Ljava/lang/Object;){STRING_TYPE}"),
            );
        }
        return;
    }
    if type_ == Reference {
        return call_with(code, &[part], "stringOf", "(Ljava/lang/Object;)");
    }
    let parameter = push(code, part);
    code.call(opcode::INVOKESTATIC, "java/lang/String", "valueOf", &format!("({parameter}){STRING_TYPE}"));
}

/// Makes strings of the parts that the helpers cannot measure.
fn stringify_all(code: &mut Assembler, parts: &mut [Part]) {
    for part in parts.iter_mut() {
        if let Part::Argument(type_ @ (Reference | Float | Double), local) = *part {
            stringify(code, type_, local);
            code.store(Reference, local);
            *part = Part::Argument(Reference, local);
        }
    }
}

/// `free` is the first local after the arguments.
fn fill_array(code: &mut Assembler, parts: &mut [Part], free: usize) {
    stringify_all(code, parts);
    // A `long` on the stack holds the length, and then the position, along with the encoding.
    code.call(opcode::INVOKESTATIC, HELPER, "initialCoder", "()J");
    for &part in parts.iter() {
        let type_ = push(code, part);
        code.call(opcode::INVOKESTATIC, HELPER, "mix", &format!("(J{type_})J"));
    }
    code.op(opcode::DUP2);
    code.call(opcode::INVOKESTATIC, HELPER, "newArray", "(J)[B");
    code.store(Reference, free);
    let mut rest = parts.iter().rev().peekable();
    while let Some(&part) = rest.next() {
        code.load(Reference, free);
        let type_ = push(code, part);
        match rest.next_if(|prefix| matches!(prefix, Part::Text(_))) {
            Some(&prefix) => drop(push(code, prefix)),
            None if feature() > 21 => code.string(""),
            None => code.op(opcode::ACONST_NULL),
        }
        code.call(opcode::INVOKESTATIC, HELPER, "prepend", &format!("(J[B{type_}{STRING_TYPE})J"));
    }
    code.store(Long, free + 1);
    code.load(Reference, free);
    code.load(Long, free + 1);
    code.call(opcode::INVOKESTATIC, HELPER, "newString", &format!("([BJ){STRING_TYPE}"));
}

/// The same with JDK 11's helpers, which take the length and the encoding apart.
fn fill_array_by_length_and_coder(code: &mut Assembler, parts: &mut [Part], free: usize) {
    const ARRAY_OF_BYTES: u8 = 8;
    let (array, coder, position) = (free, free + 1, free + 2);
    let mix = |code: &mut Assembler, parts: &[Part], helper: &str, sum: &str| {
        for &part in parts {
            let type_ = push(code, part);
            code.call(opcode::INVOKESTATIC, HELPER, helper, &format!("({sum}{type_}){sum}"));
        }
    };
    stringify_all(code, parts);
    code.call(opcode::INVOKESTATIC, HELPER, "initialCoder", "()B");
    mix(code, parts, "mixCoder", "B");
    code.store(Int, coder);
    code.op(opcode::ICONST_0);
    mix(code, parts, "mixLen", "I");
    code.op(opcode::DUP);
    code.load(Int, coder);
    code.op(opcode::ISHL);
    code.op(opcode::NEWARRAY);
    code.op(ARRAY_OF_BYTES);
    code.store(Reference, array);
    for &part in parts.iter().rev() {
        code.load(Reference, array);
        code.load(Int, coder);
        let type_ = push(code, part);
        code.call(opcode::INVOKESTATIC, HELPER, "prepend", &format!("(I[BB{type_})I"));
    }
    code.store(Int, position);
    code.load(Reference, array);
    code.load(Int, position);
    code.load(Int, coder);
    code.call(opcode::INVOKESTATIC, HELPER, "newString", &format!("([BIB){STRING_TYPE}"));
}
