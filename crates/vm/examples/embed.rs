//! Starts a VM, calls Java, and lets Java call back: `cargo run -p jvm-vm --example embed`

use jvm_vm::{Class, Error, Object, Value, Vm};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("Greeter.java");
    std::fs::write(&source, include_str!("Greeter.java"))?;
    let _vm = Vm::start(["-cp".as_ref(), folder.path()])?;

    // The JDK's compiler is Java code like any other.
    let files = Class::find("java.lang.String")?.array(&[Object::string(&source.to_string_lossy())?.into()])?;
    let status = Class::find("com.sun.tools.javac.Main")?.call("compile", "([Ljava/lang/String;)I", &[files.into()])?;
    assert_eq!(status, Value::Int(0));

    let class = Class::find("Greeter")?;
    class.register_native("shout", "(Ljava/lang/String;)Ljava/lang/String;", |arguments| match arguments {
        [Value::Object(text)] => Ok(Object::string(&text.text()?.to_uppercase())?.into()),
        _ => Err(Error::exception("java.lang.IllegalArgumentException", "nobody to greet")),
    })?;

    let greeter = class.construct("(Ljava/lang/String;)V", &[Object::string("Hello")?.into()])?;
    for name in [Object::string("Rust")?.into(), Value::Null] {
        match greeter.call("greet", "(Ljava/lang/String;)Ljava/lang/String;", &[name]) {
            Ok(greeting) => println!("{}", Object::try_from(greeting)?.text()?),
            Err(error) => println!("Java threw {error}"),
        }
    }
    Ok(())
}
