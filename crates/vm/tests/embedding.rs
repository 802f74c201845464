//! The Rust interface, from a binary that has no special link arguments. A process has one VM, hence one test, or a child.

use jvm_classfile::access::{NATIVE, PUBLIC, STATIC};
use jvm_vm::{Class, Error, Object, Result, Value, Vm};

const TO_STRING: &str = "(Ljava/lang/Object;)Ljava/lang/String;";
const TEXT: &str = "Ljava/lang/String;";

#[test]
fn a_vm_from_start_to_end() -> Result<()> {
    assert!(matches!(Class::find("java.lang.Math"), Err(Error::NotStarted)));
    assert!(failure(Vm::start(["-Xmxx"])).starts_with("Invalid maximum heap size"));
    assert!(failure(Vm::start(["Main"])).contains("name a program"));

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("Host.class"), host_class()).unwrap();
    let vm = Vm::start(["-Xmx32m".as_ref(), "-cp".as_ref(), folder.path()])?;
    assert_eq!(failure(Vm::start([""; 0])), "a process can have only one VM");
    let mapped = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(mapped.contains("/libjava.so") && !mapped.contains("/libjvm.so"));

    values_go_both_ways()?;
    wrong_calls_are_refused()?;
    fields_are_read_and_written()?;
    java_calls_rust()?;
    objects_survive_threads_and_collections()?;

    let doomed = folder.path().join("doomed");
    std::fs::write(&doomed, "").unwrap();
    let file = Class::find("java.io.File")?.construct("(Ljava/lang/String;)V", &[string(doomed.to_str().unwrap())])?;
    file.call("deleteOnExit", "()V", &[])?;
    drop(vm);
    assert!(!doomed.exists(), "the shutdown hooks have run");
    Ok(())
}

#[test]
fn the_second_vm_has_code_from_the_cache() -> Result<()> {
    const IS_CHILD: &str = "EMBEDDING_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        let _vm = Vm::start(["-Xbatch", "-XX:+PrintCompilation"])?;
        let integer = Class::find("java.lang.Integer")?;
        return (0..5000).try_for_each(|number| {
            integer.call("toString", "(II)Ljava/lang/String;", &[number.into(), 7.into()]).map(drop)
        });
    }
    let cache = tempfile::tempdir().unwrap();
    let is_restored = || {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.arg("the_second_vm").env(IS_CHILD, "").env("JVM_CACHE_DIR", cache.path().join("cache"));
        String::from_utf8(child.output().unwrap().stdout).unwrap().contains("from the cache")
    };
    assert!(!is_restored() && is_restored());
    Ok(())
}

fn values_go_both_ways() -> Result<()> {
    for (class, name, descriptor, argument, result) in [
        ("Math", "abs", "(I)I", (-3).into(), 3.into()),
        ("Math", "negateExact", "(J)J", (1_i64 << 40).into(), (-1_i64 << 40).into()),
        ("Math", "abs", "(F)F", (-1.5_f32).into(), 1.5_f32.into()),
        ("Math", "sqrt", "(D)D", 6.25.into(), 2.5.into()),
        ("Short", "reverseBytes", "(S)S", 0xff_i16.into(), (-256_i16).into()),
        ("Character", "toUpperCase", "(C)C", 0xff41_u16.into(), 0xff21_u16.into()),
        ("Byte", "toUnsignedInt", "(B)I", (-1_i8).into(), 255.into()),
        ("Boolean", "hashCode", "(Z)I", true.into(), 1231.into()),
        ("Byte", "parseByte", "(Ljava/lang/String;)B", string("-7"), (-7_i8).into()),
        ("Boolean", "parseBoolean", "(Ljava/lang/String;)Z", Value::Null, false.into()),
        ("System", "getProperty", "(Ljava/lang/String;)Ljava/lang/String;", string("unset"), Value::Null),
    ] {
        assert_eq!(Class::find(&format!("java.lang.{class}"))?.call(name, descriptor, &[argument])?, result);
    }
    let words = Object::string("茶 🍵")?.call("split", "(Ljava/lang/String;)[Ljava/lang/String;", &[string(" ")])?;
    let words = Class::find("java.lang.CharSequence")?.array(&Object::try_from(words)?.elements()?)?;
    let list = Class::find("java.util.List")?.call("of", "([Ljava/lang/Object;)Ljava/util/List;", &[words.into()])?;
    assert_eq!(Object::try_from(list)?.text()?, "[茶, 🍵]");

    let bytes = [Object::byte_array(b"\xffab")?.into(), 2.into()];
    let copy = Class::find("java.util.Arrays")?.call("copyOf", "([BI)[B", &bytes)?;
    assert_eq!(Object::try_from(copy)?.bytes()?, b"\xffa");
    Ok(())
}

fn wrong_calls_are_refused() -> Result<()> {
    let (integer, text) = (Class::find("java.lang.Integer")?, Object::string("text")?);
    let parse = |arguments: &[Value]| failure(integer.call("parseInt", "(Ljava/lang/String;)I", arguments));
    for (outcome, expected) in [
        (parse(&[string("x")]), "NumberFormatException: For input string: \"x\""),
        (parse(&[1.into()]), "IllegalArgumentException: expected java.lang.String, but got Int(1)"),
        (
            parse(&[Object::byte_array(b"1")?.into()]),
            "IllegalArgumentException: expected java.lang.String, but got byte[]",
        ),
        (parse(&[]), "IllegalArgumentException"),
        (failure(integer.call("toString", "(I)Ljava/lang/String;", &[1_i64.into()])), "IllegalArgumentException"),
        (failure(integer.call("intValue", "()I", &[])), "NoSuchMethodError: java.lang.Integer.intValue()I"),
        (failure(integer.call("<clinit>", "()V", &[])), "NoSuchMethodError"),
        (failure(text.call("<init>", "()V", &[])), "NoSuchMethodError"),
        (failure(text.call("length", "(", &[])), "NoSuchMethodError"),
        (failure(integer.array(&[text.clone().into()])), "IllegalArgumentException"),
        (failure(text.bytes()), "IllegalArgumentException"),
        (failure(text.elements()), "IllegalArgumentException"),
        (failure(i32::try_from(Value::from(text.clone()))), "ClassCastException"),
        (failure(Class::find("no.Such")), "ClassNotFoundException: no.Such"),
        (failure(Class::find("java.lang.Number")?.construct("()V", &[])), "InstantiationException"),
        (Error::exception("java.lang.String", "").to_string(), "IllegalArgumentException"),
    ] {
        assert!(outcome.starts_with(&format!("java.lang.{expected}")), "expected {expected}, got {outcome}");
    }
    Ok(())
}

fn fields_are_read_and_written() -> Result<()> {
    let (host, long) = (Class::find("Host")?, Class::find("java.lang.Long")?);
    assert_eq!(long.field("MIN_VALUE", "J")?, i64::MIN.into());
    assert_eq!(host.field("note", TEXT)?, Value::Null);
    host.set_field("note", TEXT, string("kept"))?;
    Class::find("java.lang.System")?.call("gc", "()V", &[])?;
    assert_eq!(Object::try_from(host.field("note", TEXT)?)?.text()?, "kept");

    let list = Class::find("java.util.ArrayList")?.construct("()V", &[])?;
    list.call("add", "(Ljava/lang/Object;)Z", &[Value::Null])?;
    assert_eq!(list.field("modCount", "I")?, 1.into(), "it is inherited");
    list.set_field("size", "I", 0.into())?;
    assert_eq!(list.text()?, "[]");

    for (outcome, expected) in [
        (failure(list.field("size", "J")), "NoSuchFieldError: java.util.ArrayList.size J"),
        (failure(long.field("value", "J")), "NoSuchFieldError"),
        (failure(list.field("DEFAULT_CAPACITY", "I")), "NoSuchFieldError"),
        (failure(long.set_field("MIN_VALUE", "J", 0_i64.into())), "IllegalAccessError"),
        (failure(list.set_field("size", "I", 0_i64.into())), "IllegalArgumentException"),
        (failure(host.set_field("note", TEXT, list.clone().into())), "IllegalArgumentException"),
    ] {
        assert!(outcome.starts_with(&format!("java.lang.{expected}")), "expected {expected}, got {outcome}");
    }
    Ok(())
}

fn java_calls_rust() -> Result<()> {
    let host = Class::find("Host")?;
    let describe = |value: Value| host.call("describe", TO_STRING, &[value]);
    assert!(failure(describe(Value::Null)).starts_with("java.lang.UnsatisfiedLinkError"));
    assert!(failure(host.register_native("absent", "()V", |_| Ok(Value::Void))).contains("NoSuchMethodError"));

    host.register_native("describe", TO_STRING, |arguments| {
        match &*Object::try_from(arguments[0].clone())?.text()? {
            "throw" => Err(Error::exception("java.io.IOException", "from Rust")),
            "panic" => panic!("on purpose"),
            "mistype" => Ok(1.into()),
            other => {
                Class::find("java.lang.System")?.call("gc", "()V", &[])?;
                Ok(string(&format!("<{other}>")))
            }
        }
    })?;
    assert_eq!(Object::try_from(describe(string("a"))?)?.text()?, "<a>");
    assert_eq!(failure(describe(string("throw"))), "java.io.IOException: from Rust");
    assert_eq!(
        failure(describe(string("panic"))),
        "java.lang.RuntimeException: the native method panicked: on purpose"
    );
    assert!(failure(describe(string("mistype"))).contains("expected java.lang.String, but got Int(1)"));
    Ok(())
}

fn objects_survive_threads_and_collections() -> Result<()> {
    let queue = Class::find("java.util.concurrent.ConcurrentLinkedQueue")?.construct("()V", &[])?;
    let current = || Class::find("java.lang.Thread")?.call("currentThread", "()Ljava/lang/Thread;", &[]);
    let fill = || {
        (0..50).try_for_each(|_| {
            // Together these fill the heap several times over.
            Object::byte_array(&[0; 1 << 20])?;
            queue.call("add", "(Ljava/lang/Object;)Z", &[string("item")]).map(drop)
        })
    };
    std::thread::scope(|scope| {
        scope.spawn(|| fill().unwrap());
        scope.spawn(|| {
            let work = || {
                assert_eq!(current()?, current()?);
                assert!(Object::try_from(current()?)?.text()?.contains("worker"));
                fill()
            };
            jvm_vm::attached("worker", work).unwrap().unwrap();
        });
    });
    assert_eq!(queue.call("size", "()I", &[])?, 100.into());
    assert_eq!(queue.class()?, Class::find("java.util.concurrent.ConcurrentLinkedQueue")?);
    Ok(())
}

fn host_class() -> Vec<u8> {
    let mut class = jvm_classfile::model::Class::new(61, PUBLIC, "Host", "java/lang/Object").unwrap();
    class.add_method(STATIC | NATIVE, "describe", TO_STRING, None).unwrap();
    class.add_field(STATIC, "note", TEXT).unwrap();
    class.to_bytes().unwrap()
}

fn string(text: &str) -> Value {
    Object::string(text).unwrap().into()
}

fn failure<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}
