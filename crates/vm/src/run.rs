//! Booting the VM and running the program, on the main thread.

use jvm_runtime::boot::{self, Parts};
use jvm_runtime::exceptions::NO_SUCH_METHOD_ERROR;
use jvm_runtime::known::STRING;
use jvm_runtime::{Cause, KnownClass, KnownMethod, Local, Result, Thread};

use crate::failure::Failure;

static HELPER: KnownClass = KnownClass::new("sun/launcher/LauncherHelper");

pub(crate) struct Program {
    pub(crate) mode: i32,
    pub(crate) name: Vec<u8>,
    pub(crate) arguments: Vec<Vec<u8>>,
}

pub(crate) fn run(parts: Parts, program: &Program) -> std::result::Result<i32, Failure> {
    let mut thread = boot::create(parts).map_err(Failure::Boot)?;
    let status = i32::from(run_main(&mut thread, program).is_err());
    thread.shut_down();
    std::mem::forget(thread);
    Ok(status)
}

fn run_main(thread: &mut Thread, program: &Program) -> Result<()> {
    static LOAD_MAIN: KnownMethod =
        KnownMethod::new(&HELPER, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;");

    let name = platform_string(thread, &program.name)?;
    let mirror = LOAD_MAIN.call(thread, &[true.into(), program.mode.into(), name.into()])?.object();
    let mirror = thread.non_null(mirror)?;
    let class = thread.class_in(mirror);
    let string = STRING.load(thread)?;
    let arguments = thread.collect_array(string, &program.arguments, |thread, bytes| platform_string(thread, bytes))?;
    thread.initialize(class, Cause::MainClass)?;
    match class.ancestry().find_map(|class| class.declared_method(b"main", b"([Ljava/lang/String;)V")) {
        Some(main) => thread.call(main, &[arguments.into()]).map(drop),
        None => Err(thread.throw_new(&NO_SUCH_METHOD_ERROR, "main")),
    }
}

/// Decodes an argument with the library's charset for the locale.
fn platform_string(thread: &mut Thread, bytes: &[u8]) -> Result<Option<Local>> {
    static DECODE: KnownMethod = KnownMethod::new(&HELPER, "makePlatformString", "(Z[B)Ljava/lang/String;");

    if bytes.is_ascii() {
        return thread.new_string(&String::from_utf8_lossy(bytes)).map(Some);
    }
    let bytes = thread.new_byte_array(bytes)?;
    Ok(DECODE.call(thread, &[true.into(), bytes.into()])?.object())
}
