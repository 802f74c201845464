//! A small assembler for test cases.

use std::collections::HashMap;

use jvm_classfile::model::{Attribute, Body, Class, Code, Frame, FrameKind, Pool, VerificationType};
use jvm_classfile::opcode::{self, Operands};
use jvm_classfile::{ExceptionHandler, MemberKind, access};

/// Builds class `T` with an `int` field `f` and one method, from `VERSION SUPERCLASS NAME DESCRIPTOR STACK LOCALS` and
/// statements separated by commas. The method is static if it is called `m`.
///
/// A statement is an instruction, `LABEL:`, `frame LOCALS... / STACK...` or `catch FROM TO HANDLER [CLASS]`.
pub fn assemble(header: &str, body: &str) -> Vec<u8> {
    let [major, superclass, name, descriptor, stack, locals] = header.split(' ').collect::<Vec<_>>()[..] else {
        panic!("bad header: {header}")
    };
    let mut class = Class::new(major.parse().unwrap(), access::PUBLIC | access::SUPER, "T", superclass).unwrap();
    let mut labels = HashMap::new();
    // The first pass finds the labels.
    statements(body, &mut class.pool, &mut labels);
    let code = statements(body, &mut class.pool, &mut labels);
    let code = Code { max_stack: stack.parse().unwrap(), max_locals: locals.parse().unwrap(), ..code };
    class.add_field(0, "f", "I").unwrap();
    class.add_method(if name == "m" { access::STATIC } else { 0 }, name, descriptor, Some(code)).unwrap();
    class.to_bytes().unwrap()
}

fn statements<'a>(body: &'a str, pool: &mut Pool, labels: &mut HashMap<&'a str, u16>) -> Code {
    let (mut code, mut frames, mut next_frame) = (Code::default(), Vec::new(), 0);
    for statement in body.split(',') {
        let here = code.bytecode.len() as u16;
        let label = |name: &str| name.parse().unwrap_or_else(|_| labels.get(name).copied().unwrap_or(0));
        match statement.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [name] if name.ends_with(':') => _ = labels.insert(name.trim_end_matches(':'), here),
            ["catch", start, end, target, ref class @ ..] => {
                let catch_type = class.first().map_or(0, |class| pool.class(class).unwrap());
                code.handlers.push(ExceptionHandler {
                    start: label(start),
                    end: label(end),
                    target: label(target),
                    catch_type,
                });
            }
            ["frame", ref types @ ..] => {
                let mut lists = types
                    .split(|&word| word == "/")
                    .map(|list| list.iter().map(|word| frame_type(word, pool)).collect());
                let kind = FrameKind::Full { locals: lists.next().unwrap(), stack: lists.next().unwrap_or_default() };
                frames.push(Frame { delta: here - next_frame, kind });
                next_frame = here + 1;
            }
            ["bytes", ref bytes @ ..] => code.bytecode.extend(bytes.iter().map(|byte| byte.parse::<u8>().unwrap())),
            [mnemonic, ref operands @ ..] => {
                let byte = (0..=255).find(|&byte| opcode::info(byte).expect(mnemonic).mnemonic == mnemonic).unwrap();
                code.bytecode.push(byte);
                code.bytecode.extend(match (opcode::info(byte).unwrap().operands, operands) {
                    (Operands::Branch, [target]) => label(target).wrapping_sub(here).to_be_bytes().to_vec(),
                    (Operands::Constant | Operands::Dimensions, [class]) => {
                        pool.class(class).unwrap().to_be_bytes().to_vec()
                    }
                    (Operands::Constant | Operands::Call, [class, name, descriptor]) => {
                        let kind = match byte {
                            opcode::INVOKEINTERFACE => MemberKind::InterfaceMethod,
                            _ if descriptor.starts_with('(') => MemberKind::Method,
                            _ => MemberKind::Field,
                        };
                        pool.member_ref(kind, class, name, descriptor).unwrap().to_be_bytes().to_vec()
                    }
                    _ => operands.iter().map(|byte| byte.parse().unwrap()).collect(),
                });
            }
        }
    }
    if !frames.is_empty() {
        code.attributes.push(Attribute::new(pool, Body::StackMapTable(frames)).unwrap());
    }
    code
}

fn frame_type(word: &str, pool: &mut Pool) -> VerificationType {
    match word {
        "top" => VerificationType::Top,
        "int" => VerificationType::Integer,
        "float" => VerificationType::Float,
        "long" => VerificationType::Long,
        "this" => VerificationType::UninitializedThis,
        _ => word
            .parse()
            .map_or_else(|_| VerificationType::Object(pool.class(word).unwrap()), VerificationType::Uninitialized),
    }
}
