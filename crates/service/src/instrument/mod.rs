//! `java.lang.instrument`: starting agents, and the native methods of their `Instrumentation` objects.
//!
//! The JDK's libinstrument is a JVM TI agent. It gets loaded, but none of its functions is called.

mod jar;
mod natives;
mod transform;

use std::sync::atomic::AtomicBool;

use jvm_jvmti::class_files::{self, MODULES};
use jvm_jvmti::search::append_to_class_path;
use jvm_runtime::{Global, KnownClass, KnownMethod, Load, Result, Thread, link, memory, vm};
use parking_lot::{Mutex, RwLock};

pub use self::jar::AgentJar;
pub(crate) use self::natives::TABLES;

static IMPLEMENTATION: KnownClass = KnownClass::new("sun/instrument/InstrumentationImpl");

/// Agents are never unloaded. An agent's place here is the `nativeAgent` of its `Instrumentation`.
static AGENTS: RwLock<Vec<&'static Agent>> = RwLock::new(Vec::new());

struct Agent {
    number: usize,
    instrumentation: Global,
    can_retransform: bool,
    /// First for the transformers that cannot retransform, then for those that can.
    has_transformers: [AtomicBool; 2],
    native_prefixes: [Mutex<Vec<Vec<u8>>>; 2],
}

/// Why an agent did not start in a running VM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoadFailure {
    BadJar = 100,
    NotOnClassPath = 101,
    StartFailed = 102,
}

impl LoadFailure {
    /// The return code that the attach API expects.
    pub(crate) fn code(self) -> i32 {
        self as i32
    }
}

/// Loads the agent `JAR[=OPTIONS]` into the running VM, and calls its `agentmain`. A failure is explained on standard
/// error, and leaves no exception pending.
pub(crate) fn load_agent(thread: &mut Thread, argument: &str) -> std::result::Result<(), LoadFailure> {
    let bad_jar = |message: String| {
        eprintln!("{message}");
        LoadFailure::BadJar
    };
    let jar = AgentJar::open(argument.as_bytes())
        .map_err(|path| bad_jar(format!("Error opening zip file or JAR manifest missing: {path}")))?;
    let class = jar.attribute("Agent-Class");
    let class =
        class.ok_or_else(|| bad_jar(format!("Failed to find Agent-Class manifest attribute from {}", jar.name())))?;
    thread.scope(|thread| {
        if append_to_class_path(thread, &jar.name()).is_err() {
            thread.clear_exception();
            let name = jar.name();
            eprintln!("Unable to add {name} to system class path - not supported by system class loader or configuration error!");
            return Err(LoadFailure::NotOnClassPath);
        }
        start_late(thread, &jar, class, jar.options()).map_err(|_| {
            jvm_jni::describe_exception(thread);
            eprintln!("Agent failed to start!");
            LoadFailure::StartFailed
        })
    })
}

/// Calls the `premain` of each `-javaagent`, in a VM that has booted. A failure has been explained on standard error.
pub fn start_agents(thread: &mut Thread, jars: &[AgentJar]) -> std::result::Result<(), &'static str> {
    static PREMAIN: KnownMethod =
        KnownMethod::new(&IMPLEMENTATION, "loadClassAndCallPremain", "(Ljava/lang/String;Ljava/lang/String;)V");

    jars.iter().try_for_each(|jar| {
        thread.scope(|thread| {
            let class = jar.attribute(jar::PREMAIN_CLASS).unwrap_or_default();
            let outcome = match append_to_class_path(thread, &jar.name()) {
                Err(_) => Err("processing of -javaagent failed, appending to system class path failed"),
                Ok(()) => start(thread, jar, &PREMAIN, class, jar.options())
                    .map_err(|_| "processing of -javaagent failed, processJavaStart failed"),
            };
            outcome.inspect_err(|_| jvm_jni::describe_exception(thread))
        })
    })
}

/// Makes one of the JDK's modules available, even if it was not resolved at start-up.
pub(crate) fn load_module(thread: &mut Thread, name: &str) -> Result<()> {
    static LOAD: KnownMethod = KnownMethod::new(&MODULES, "loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");
    let name = memory::new_string(thread, name)?;
    LOAD.call(thread, &[name.into()]).map(drop)
}

fn start_late(thread: &mut Thread, jar: &AgentJar, class: &str, options: Option<&str>) -> Result<()> {
    static AGENTMAIN: KnownMethod =
        KnownMethod::new(&IMPLEMENTATION, "loadClassAndCallAgentmain", "(Ljava/lang/String;Ljava/lang/String;)V");

    load_module(thread, "java.instrument")?;
    for path in jar.boot_class_path() {
        if vm().registry.append_boot_source(&path).is_err() {
            let path = path.display();
            eprintln!("WARNING: {path} not added to bootstrap class loader search: Illegal argument or not JAR file");
        }
    }
    start(thread, jar, &AGENTMAIN, class, options)
}

fn start(thread: &mut Thread, jar: &AgentJar, entry: &KnownMethod, class: &str, options: Option<&str>) -> Result<()> {
    static NEW: KnownMethod = KnownMethod::new(&IMPLEMENTATION, "<init>", "(JZZ)V");

    if jar.can_change_classes() {
        link::expect_redefinition();
    }
    let instrumentation = IMPLEMENTATION.allocate(thread)?;
    let number = {
        let mut agents = AGENTS.write();
        let number = agents.len();
        agents.push(Box::leak(Box::new(Agent {
            number,
            instrumentation: Global::strong(Some(thread.obj(instrumentation))),
            can_retransform: jar.can(jar::RETRANSFORM),
            // JDK 8 does not say when it has some of the first kind.
            has_transformers: [!jvm_runtime::base::release().has_modules, false].map(AtomicBool::new),
            native_prefixes: Default::default(),
        })));
        class_files::add_transformer(agents[number]);
        number as i64
    };
    let (redefines, prefixes) = (jar.can(jar::REDEFINE), jar.can(jar::SET_PREFIX));
    NEW.call(thread, &[instrumentation.into(), number.into(), redefines.into(), prefixes.into()])?;
    let class = memory::new_string(thread, class)?;
    let options = options.map(|options| memory::new_string(thread, options)).transpose()?;
    entry.call(thread, &[instrumentation.into(), class.into(), options.into()]).map(drop)
}
