//! Booting the VM and running the program, on the main thread. Where the JDK's launcher is Java code, this calls it.

use jvm_runtime::library::{MainMethod, Parts};
use jvm_runtime::meta::{CLASS_LOADER, STRING};
use jvm_runtime::throw::NO_SUCH_METHOD_ERROR;
use jvm_runtime::{
    Cause, ClassRef, KnownClass, KnownMethod, Load, Local, MethodRef, Result, Thread, Value, call, flags, library,
    link, memory, throw,
};

use crate::class_path;
use crate::command::{Action, Command, Target};
use crate::failure::{Failure, Stream};
use crate::platform::show;

static HELPER: KnownClass = KnownClass::new("sun/launcher/LauncherHelper");
/// What `java` says before an exception that its helper has not explained. Scripts and people search for these words.
const UNEXPECTED_FAILURE: &str = "Error: A JNI error has occurred, please check your installation and try again";

/// Returns the exit status, once the last user thread and the shutdown hooks have ended.
pub(crate) fn run(
    parts: Parts,
    command: &Command,

    agents: &[jvm_service::AgentJar],
) -> std::result::Result<i32, Failure> {
    let mut thread = library::create(parts).map_err(Failure::Boot)?;
    if let Action::Run(Target::Jar, jar) = &command.action
        && !matches!(has_manifest(&mut thread, jar), Ok(true))
    {
        thread.clear_exception();
        return Err(Failure::Launcher(format!("Error: Invalid or corrupt jarfile {}", show(jar))));
    }
    crate::agents::start(&mut thread, agents);
    // An exception stays pending, for the thread's end to report as uncaught.
    let status = i32::from(act(&mut thread, command).is_err());
    library::shut_down(&mut thread);
    Ok(status)
}

fn act(thread: &mut Thread, command: &Command) -> Result<()> {
    static SHOW_SETTINGS: KnownMethod = KnownMethod::new(&HELPER, "showSettings", "(ZLjava/lang/String;JJJ)V");
    static LIST_MODULES: KnownMethod = KnownMethod::new(&HELPER, "listModules", "()V");
    static DESCRIBE_MODULE: KnownMethod = KnownMethod::new(&HELPER, "describeModule", "(Ljava/lang/String;)V");

    if let Some(option) = &command.show_settings {
        let option = memory::new_string(thread, option)?;
        let [initial, max, stack] = given_sizes().map(Value::Long);
        SHOW_SETTINGS.call(thread, &[true.into(), option.into(), initial, max, stack])?;
    }
    match &command.action {
        Action::Version(stream) => print_version(thread, *stream),
        Action::ListModules => LIST_MODULES.call(thread, &[]).map(drop),
        Action::DescribeModule(name) => {
            let name = platform_string(thread, name)?;
            DESCRIBE_MODULE.call(thread, &[name.into()]).map(drop)
        }
        Action::Run(target, name) => {
            if let Some(stream) = command.show_version {
                print_version(thread, stream)?;
            }
            run_main(thread, command, *target, name)
        }
        // Booting has validated the modules, and the others need no VM.
        Action::ValidateModules
        | Action::DumpArchive
        | Action::MakeJdk(_)
        | Action::Help(_)
        | Action::FullVersion(_)
        | Action::Tool(_)
        | Action::Nothing => Ok(()),
    }
}

fn print_version(thread: &mut Thread, stream: Stream) -> Result<()> {
    static VERSION: KnownClass = KnownClass::new("java/lang/VersionProps");
    static PRINT: KnownMethod = KnownMethod::new(&VERSION, "print", "(Z)V");

    PRINT.call(thread, &[(stream == Stream::Err).into()]).map(drop)
}

fn run_main(thread: &mut Thread, command: &Command, target: Target, name: &[u8]) -> Result<()> {
    static LOAD_MAIN: KnownMethod =
        KnownMethod::new(&HELPER, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;");

    let launcher = command.release.source_launcher.filter(|_| target == Target::Class);
    let source = if launcher.is_some() { source_instead(thread, command, name)? } else { None };
    let (target, name) = source.as_ref().and(launcher).map_or((target, name), |it| (Target::Source, it.as_bytes()));
    let name = platform_string(thread, name)?;
    let loaded = LOAD_MAIN.call(thread, &[true.into(), (target as i32).into(), name.into()]);
    let loaded = loaded.inspect_err(|_| Stream::Err.line(UNEXPECTED_FAILURE))?;
    let mirror = throw::if_null(thread, loaded.object())?;
    let class = thread.class_in(mirror);
    if command.dry_run {
        return Ok(());
    }
    let string = STRING.load(thread)?;
    let arguments: Vec<_> = source.iter().chain(&command.arguments).collect();
    let arguments = memory::collect_array(thread, string, arguments, |thread, bytes| platform_string(thread, bytes))?;
    link::initialize(thread, class, Cause::MainClass)?;
    call_main(thread, class, arguments)
}

/// JLS §12.1.4
fn call_main(thread: &mut Thread, class: ClassRef, arguments: Local) -> Result<()> {
    let MainMethod { is_static, takes_arguments } = library::chosen_main_method(thread)?;
    let descriptor: &[u8] = if takes_arguments { b"([Ljava/lang/String;)V" } else { b"()V" };
    let Some(main) = class.definition().lookup_method(b"main", descriptor).as_ref().map(MethodRef::of) else {
        return Err(throw::new(thread, &NO_SUCH_METHOD_ERROR, "main"));
    };
    let receiver = match class.declared_method(b"<init>", b"()V") {
        _ if is_static => None,
        Some(constructor) => Some(call::construct(thread, constructor, &[])?),
        None => return Err(throw::new(thread, &NO_SUCH_METHOD_ERROR, "<init>")),
    };
    let arguments: Vec<_> = receiver.into_iter().chain(takes_arguments.then_some(arguments)).map(Value::from).collect();
    call::exactly(thread, main, &arguments).map(drop)
}

/// The main class's source file, if the class path has that and not the class.
fn source_instead(thread: &mut Thread, command: &Command, name: &[u8]) -> Result<Option<Vec<u8>>> {
    static FIND: KnownMethod =
        KnownMethod::new(&CLASS_LOADER, "getSystemResource", "(Ljava/lang/String;)Ljava/net/URL;");

    let name: Vec<u8> = name.iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect();
    let source = command.class_path.as_ref().and_then(|class_path| class_path::uncompiled_source(class_path, &name));
    if source.is_none() {
        return Ok(None);
    }
    // Only the loader knows about jars, their `Class-Path` attributes, and modules.
    let resource = platform_string(thread, &[&name[..], b".class"].concat())?;
    Ok(if FIND.call(thread, &[resource.into()])?.object().is_some() { None } else { source })
}

/// Leaves the jar open in the current scope. The library shares the index of an open jar, so that the launcher's
/// helper and the class loader need not each build their own.
fn has_manifest(thread: &mut Thread, jar: &[u8]) -> Result<bool> {
    static JAR: KnownClass = KnownClass::new("java/util/jar/JarFile");
    static OPEN: KnownMethod = KnownMethod::new(&JAR, "<init>", "(Ljava/lang/String;)V");
    static ENTRY: KnownMethod = KnownMethod::new(&JAR, "getEntry", "(Ljava/lang/String;)Ljava/util/zip/ZipEntry;");

    let path = platform_string(thread, jar)?;
    let jar = OPEN.construct(thread, &[path.into()])?;
    let name = memory::new_string(thread, "META-INF/MANIFEST.MF")?;
    Ok(ENTRY.call(thread, &[jar.into(), name.into()])?.object().is_some())
}

/// Decodes an argument with the library's charset for the locale.
fn platform_string(thread: &mut Thread, bytes: &[u8]) -> Result<Option<Local>> {
    static DECODE: KnownMethod = KnownMethod::new(&HELPER, "makePlatformString", "(Z[B)Ljava/lang/String;");

    if bytes.is_ascii() {
        return memory::new_string(thread, &show(bytes)).map(Some);
    }
    let bytes = memory::new_byte_array(thread, bytes)?;
    Ok(DECODE.call(thread, &[true.into(), bytes.into()])?.object())
}

/// The initial and largest heap and the stack, in bytes, or zero for each that no option has given.
fn given_sizes() -> [i64; 3] {
    let sizes = [
        ("InitialHeapSize", flags().initial_heap_size as i64),
        ("MaxHeapSize", flags().max_heap_size as i64),
        ("ThreadStackSize", flags().thread_stack_size << 10),
    ];
    sizes.map(|(name, size)| if flags().was_given(name) { size } else { 0 })
}
