//! `ObjectMethods.bootstrap`: the `equals`, `hashCode` and `toString` of a record.

use jvm_classfile::{Constant, MemberKind, opcode, reference_kind};

use super::assembler::{Assembler, Bound, basic_type, erased};
use super::conversion::wrapper_name;
use super::{Request, Target, feature, handle_constant, or_library, text};
use crate::BasicType::{Boolean, Byte, Double, Float, Int, Long, Reference, Short};
use crate::link::method_handles::field_type;
use crate::link::quiet::Quiet;
use crate::link::resolve::resolve_class;
use crate::link::resolver::Resolver;
use crate::meta::{CLASS, OBJECT, STRING};
use crate::{Cause, FieldRef, KnownMethod, Load, Result, Thread, memory};

const OBJECTS: &str = "java/util/Objects";
const BUILDER: &str = "java/lang/StringBuilder";
/// The record's class and its components' names come before the getters.
const FIRST_GETTER: usize = 2;
/// The library has other ways with more, and limits that depend on its version.
const MAX_COMPONENTS: usize = 100;

pub(super) fn link(thread: &mut Thread, request: &Request) -> Result<Option<Target>> {
    let (record, signature) = (request.from, &request.signature);
    let names = or_library!(request.string_argument(1).and_then(text));
    if !matches!(request.argument(0), Some(Constant::Class(_)))
        || request.arguments.len() > FIRST_GETTER + MAX_COMPONENTS
        || resolve_class(thread, record, request.arguments[0], Cause::Resolution)? != record
    {
        return Ok(None);
    }
    let mut fields = Vec::new();
    for &getter in &request.arguments[FIRST_GETTER..] {
        fields.push(or_library!(component(thread, request, getter)?));
    }

    let mut code = Assembler::adapter(&request.label);
    let (object, string) = (OBJECT.load(thread)?, STRING.load(thread)?);
    match (request.name, basic_type(signature.result)) {
        ("equals", Boolean) if signature.parameters == [record, object] => equals(&mut code, request, &fields),
        ("hashCode", Int) if signature.parameters == [record] => hash_code(&mut code, &fields),
        ("toString", _) if signature.parameters == [record] && signature.result == string => {
            static SIMPLE_NAME: KnownMethod = KnownMethod::new(&CLASS, "getSimpleName", "()Ljava/lang/String;");
            let names: Vec<_> = names.split_terminator(';').collect();
            let simple_name = or_library!(SIMPLE_NAME.call(thread, &[thread.mirror(record).into()])?.object());
            let simple_name = or_library!(String::from_utf16(&thread.obj(simple_name).to_utf16()).ok());
            // JDK 17 takes the names for part of a format string.
            let is_odd = |name: &&str| name.is_empty() || name.contains('%');
            if names.len() != fields.len() || names.iter().any(is_odd) || simple_name.contains('%') {
                return Ok(None);
            }
            to_string(thread, &mut code, &simple_name, &names, &fields)?;
        }
        _ => return Ok(None),
    }
    code.return_(basic_type(signature.result));
    code.into_target(thread, request, 6)
}

/// The record's own field that the method handle constant `getter` reads.
fn component(thread: &mut Thread, request: &Request, getter: u16) -> Result<Option<FieldRef>> {
    let record = request.from;
    let (kind, member) = or_library!(handle_constant(&record, getter));
    if kind != reference_kind::GET_FIELD
        || member.kind != MemberKind::Field
        || resolve_class(thread, record, member.class_index, Cause::MethodHandle)? != record
    {
        return Ok(None);
    }
    field_type(thread, record, member.descriptor)?;
    let (_, reference) = or_library!(record.pool().method_handle(getter).ok());
    Ok(Quiet.field_constant(record, reference).ok().filter(|field| field.class() == record && !field.is_static()))
}

fn get(code: &mut Assembler, local: usize, field: FieldRef) {
    code.load(Reference, local);
    code.with_bound(opcode::GETFIELD, Bound::Field(field));
}

/// Like the library, it compares the last component first.
fn equals(code: &mut Assembler, request: &Request, fields: &[FieldRef]) {
    code.load(Reference, 0);
    code.load(Reference, 1);
    code.return_unless(opcode::IF_ACMPNE, true);
    code.load(Reference, 1);
    code.with_bound(opcode::INSTANCEOF, Bound::Class(request.from));
    code.return_unless(opcode::IFNE, false);
    for &field in fields.iter().rev() {
        get(code, 0, field);
        get(code, 1, field);
        let if_equal = match field.basic_type() {
            Reference => {
                code.call(opcode::INVOKESTATIC, OBJECTS, "equals", "(Ljava/lang/Object;Ljava/lang/Object;)Z");
                opcode::IFNE
            }
            type_ @ (Long | Float | Double) => {
                let descriptor = format!("({0}{0})I", erased(type_));
                code.call(opcode::INVOKESTATIC, wrapper_name(type_).unwrap_or_default(), "compare", &descriptor);
                opcode::IFEQ
            }
            _ => opcode::IF_ICMPEQ,
        };
        code.return_unless(if_equal, false);
    }
    code.op(opcode::ICONST_1);
}

fn hash_code(code: &mut Assembler, fields: &[FieldRef]) {
    code.op(opcode::ICONST_0);
    for &field in fields {
        code.op_with(opcode::SIPUSH, 31);
        code.op(opcode::IMUL);
        get(code, 0, field);
        let class = wrapper_name(field.basic_type()).unwrap_or(OBJECTS);
        code.call(opcode::INVOKESTATIC, class, "hashCode", &format!("({})I", erased(field.basic_type())));
        code.op(opcode::IADD);
    }
}

fn to_string(
    thread: &mut Thread,
    code: &mut Assembler,
    class: &str,
    names: &[&str],
    fields: &[FieldRef],
) -> Result<()> {
    let append = |code: &mut Assembler, type_: &str| {
        code.call(opcode::INVOKEVIRTUAL, BUILDER, "append", &format!("({type_})L{BUILDER};"));
    };
    let mut append_text = |code: &mut Assembler, text: String| {
        code.with_bound(opcode::LDC_W, Bound::String(memory::new_string(thread, &text)?));
        append(code, "Ljava/lang/String;");
        Ok(())
    };
    code.with_class_named(opcode::NEW, BUILDER);
    code.op(opcode::DUP);
    code.call(opcode::INVOKESPECIAL, BUILDER, "<init>", "()V");
    append_text(code, format!("{class}["))?;
    for (index, (name, &field)) in names.iter().zip(fields).enumerate() {
        append_text(code, format!("{}{name}=", if index == 0 { "" } else { ", " }))?;
        get(code, 0, field);
        match field.basic_type() {
            Reference => {
                // The library's choice shows in stack traces.
                let (class, name) =
                    if feature() < 21 { (OBJECTS, "toString") } else { ("java/lang/StringConcatHelper", "stringOf") };
                code.call(opcode::INVOKESTATIC, class, name, "(Ljava/lang/Object;)Ljava/lang/String;");
                append(code, "Ljava/lang/String;");
            }
            Byte | Short => append(code, "I"),
            type_ => append(code, &erased(type_)),
        }
    }
    append_text(code, "]".into())?;
    code.call(opcode::INVOKEVIRTUAL, BUILDER, "toString", "()Ljava/lang/String;");
    Ok(())
}
