//! A VM on a class library of a few empty classes, so that a test needs no JDK. It lies far from address zero.

use std::sync::Once;

use jvm_classfile::model::{Class, Code};
use jvm_classfile::{access, opcode};
use jvm_heap::Heap;
use jvm_loader::Source;
use jvm_runtime::call::{Binding, Natives};
use jvm_runtime::library::{self, Attached, Parts};
use jvm_runtime::link::{self, Definition, Hidden};
use jvm_runtime::thread::Interpreter;
use jvm_runtime::{ClassRef, MethodRef, Options, Result, Thread, vm};

/// Old enough for the verifier to need no stack maps.
const VERSION: u16 = 49;
pub const OBJECT: &str = "java/lang/Object";
const THROWABLE: &str = "java/lang/Throwable";

/// Each class with its superclass, its fields as `name:descriptor`, and its methods, which do nothing.
const LIBRARY: &[(&str, &str, &str, &str)] = &[
    (OBJECT, OBJECT, "", "<init>()V a()V b()V c()V d()V e()V"),
    (
        "java/lang/Class",
        OBJECT,
        "classLoader:Ljava/lang/Object; module:Ljava/lang/Object; componentType:Ljava/lang/Class; classData:Ljava/lang/Object;",
        "",
    ),
    ("java/lang/String", OBJECT, "value:[B coder:B", ""),
    (
        "java/lang/ref/Reference",
        OBJECT,
        "referent:Ljava/lang/Object; next:Ljava/lang/Object; discovered:Ljava/lang/Object;",
        "",
    ),
    ("java/lang/ref/SoftReference", "java/lang/ref/Reference", "timestamp:J", ""),
    ("java/lang/ThreadGroup", OBJECT, "", "add(Ljava/lang/Thread;)V"),
    (
        "java/lang/Thread",
        OBJECT,
        "daemon:Z priority:I eetop:J threadStatus:I",
        "<init>(Ljava/lang/ThreadGroup;Ljava/lang/String;)V exit()V",
    ),
    (
        THROWABLE,
        OBJECT,
        "backtrace:Ljava/lang/Object; depth:I detailMessage:Ljava/lang/String; cause:Ljava/lang/Throwable;",
        "",
    ),
    ("java/lang/ArithmeticException", THROWABLE, "", "<init>(Ljava/lang/String;)V"),
    ("java/lang/IllegalArgumentException", THROWABLE, "", "<init>(Ljava/lang/String;)V"),
];

pub fn new_class(name: &str) -> Class {
    Class::new(VERSION, access::PUBLIC, name, OBJECT).unwrap()
}

pub fn code(bytecode: &[u8]) -> Code {
    Code { max_stack: 8, max_locals: 8, bytecode: bytecode.into(), ..Code::default() }
}

fn library() -> Vec<(&'static str, Class)> {
    let mut classes = Vec::new();
    for &(name, parent, fields, methods) in LIBRARY {
        let mut class = Class::new(VERSION, access::PUBLIC, name, parent).unwrap();
        if name == OBJECT {
            class.super_class = 0;
        }
        for (field, descriptor) in fields.split(' ').filter_map(|field| field.split_once(':')) {
            class.add_field(0, field, descriptor).unwrap();
        }
        for (method, descriptor) in methods.split(' ').filter_map(|method| Some(method.split_at(method.find('(')?))) {
            class.add_method(access::PUBLIC, method, descriptor, Some(code(&[opcode::RETURN]))).unwrap();
        }
        classes.push((name, class));
    }
    let interface =
        |name| Class::new(VERSION, access::PUBLIC | access::INTERFACE | access::ABSTRACT, name, OBJECT).unwrap();
    classes.extend(["java/lang/Cloneable", "java/io/Serializable"].map(|name| (name, interface(name))));
    classes
}

struct NoNatives;

impl Natives for NoNatives {
    fn bind(&self, _: &mut Thread, method: MethodRef) -> Result<Binding> {
        panic!("the test has not bound {method:?}")
    }
}

/// Attaches the calling thread to the process's VM, which the first call creates with `interpreter`.
pub fn attach(interpreter: impl Interpreter + 'static) -> Attached {
    static CREATED: Once = Once::new();
    CREATED.call_once(|| {
        let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(env!("CARGO_PKG_NAME"));
        for (name, class) in library() {
            let path = folder.join(format!("{name}.class"));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, class.to_bytes().unwrap()).unwrap();
        }
        let heap = jvm_heap::Config {
            young_size: Some(1 << 20),
            verify: true,
            lowest_address: 64 << 30,
            ..jvm_heap::Config::new(64 << 20)
        };
        let mut options = Options { stack_size: 256 << 10, ..Options::default() };
        options.flags.compressed_class_space_base_address = 96 << 30;
        let registry =
            jvm_loader::Config { boot_sources: vec![Source::directory(folder).unwrap()], ..Default::default() };
        let parts = Parts {
            options,
            heap: Heap::new(heap).unwrap(),
            registry,
            interpreter: Box::new(interpreter),
            compiler: None,
            natives: Box::new(NoNatives),
        };
        drop(library::create_bare(parts).unwrap());
    });
    Attached::new().unwrap()
}

/// Defines and initialises a class that lives only as long as the current scope, or something else, keeps it.
pub fn define(thread: &mut Thread, class: &Class) -> ClassRef {
    let hidden = Some(Hidden { nest_host: None, strong: false, class_data: None, anonymous: false });
    let definition = Definition { bytes: class.to_bytes().unwrap().into(), hidden, ..Definition::default() };
    let class = link::define_class(thread, vm().registry.boot_loader(), definition).unwrap();
    link::initialize(thread, class, jvm_runtime::Cause::Vm).unwrap();
    class
}
