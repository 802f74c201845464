//! Writes a runnable `Hello.class` into a folder: `cargo run --example hello -- FOLDER`

use jvm_classfile::access::{PUBLIC, STATIC, SUPER};
use jvm_classfile::model::{Class, Code};
use jvm_classfile::{MemberKind, opcode};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut class = Class::new(61, PUBLIC | SUPER, "Hello", "java/lang/Object")?;
    let out = class.pool.member_ref(MemberKind::Field, "java/lang/System", "out", "Ljava/io/PrintStream;")?;
    let text = class.pool.string("Hello from Rust")?;
    let println =
        class.pool.member_ref(MemberKind::Method, "java/io/PrintStream", "println", "(Ljava/lang/String;)V")?;

    let mut code = Code { max_stack: 2, max_locals: 1, ..Code::default() };
    for (opcode, constant) in [(opcode::GETSTATIC, out), (opcode::LDC_W, text), (opcode::INVOKEVIRTUAL, println)] {
        code.bytecode.push(opcode);
        code.bytecode.extend(constant.to_be_bytes());
    }
    code.bytecode.push(opcode::RETURN);
    class.add_method(PUBLIC | STATIC, "main", "([Ljava/lang/String;)V", Some(code))?;

    let folder = std::env::args().nth(1).unwrap_or(".".into());
    Ok(std::fs::write(format!("{folder}/Hello.class"), class.to_bytes()?)?)
}
