//! Loading native agents, at start and into a running VM.

use std::ffi::{CString, c_char, c_void};
use std::path::Path;

use jvm_jni::tools;
use jvm_runtime::Thread;
use jvm_sys::library::Library;
use parking_lot::RwLock;

use crate::environment::{Environment, FEATURE, feature};
use crate::search::{SETTINGS, Settings};
use crate::{class_files, events, phase, table};

type Entry = unsafe extern "C" fn(*const c_void, *mut c_char, *mut c_void) -> i32;

static LIBRARIES: RwLock<Vec<Library>> = RwLock::new(Vec::new());

/// What `-agentlib` or `-agentpath` names.
#[derive(Clone, Debug, PartialEq)]
pub struct NativeAgent {
    /// A path, or a name without `lib` and `.so`.
    pub name: String,
    pub is_path: bool,
    pub options: Option<String>,
}

impl NativeAgent {
    /// Reads `NAME[=OPTIONS]`.
    pub fn parse(argument: &str, is_path: bool) -> NativeAgent {
        let (name, options) =
            argument.split_once('=').map_or((argument, None), |(name, options)| (name, Some(options.into())));
        NativeAgent { name: name.into(), is_path, options }
    }

    /// `libraries` is the JDK's folder of them, which is searched first.
    fn open(&self, libraries: &str) -> Result<Library, String> {
        let open = |path: &str| Library::open(&CString::new(path).map_err(|error| error.to_string())?);
        let (file, own) = (format!("lib{}.so", self.name), format!("{libraries}/lib{}.so", self.name));
        open(if self.is_path {
            &self.name
        } else if Path::new(&own).exists() {
            &own
        } else {
            &file
        })
    }

    fn call(&self, entry: usize) -> i32 {
        // An agent may keep its options, and write to them.
        let options = self
            .options
            .as_deref()
            .and_then(|it| CString::new(it).ok())
            .map_or(std::ptr::null_mut(), CString::into_raw);
        // SAFETY: the specification gives both entry points this signature.
        unsafe { std::mem::transmute::<usize, Entry>(entry)(tools::java_vm(), options, std::ptr::null_mut()) }
    }
}

/// Calls each agent's `Agent_OnLoad`, before the VM is created. It must be called even if there are none. The error is `java`'s message.
pub fn load(agents: &[NativeAgent], feature: u16, libraries: &str, settings: &mut Settings) -> Result<(), String> {
    FEATURE.get_or_init(|| feature);
    *SETTINGS.lock() = Some(std::mem::take(settings));
    phase::enter(phase::ON_LOAD);
    let outcome = agents.iter().try_for_each(|agent| {
        let name = &agent.name;
        let library = agent.open(libraries).map_err(|error| {
            let place = if agent.is_path { "in absolute path" } else { "on the library path" };
            format!("Could not find agent library {name} {place}, with error: {error}")
        })?;
        let entry = library
            .symbol(c"Agent_OnLoad")
            .ok_or_else(|| format!("Could not find Agent_OnLoad function in the agent library: {name}"))?;
        add(library);
        if agent.call(entry) == 0 { Ok(()) } else { Err(format!("agent library failed to init: {name}")) }
    });
    phase::enter(phase::PRIMORDIAL);
    *settings = SETTINGS.lock().take().unwrap_or_default();
    outcome
}

/// Tells the agents that the VM has booted. A debugger may keep the thread here.
pub fn start(thread: &mut Thread) {
    events::go_live(thread);
}

/// Calls an agent's `Agent_OnAttach`, and gives what that returns.
pub fn attach(thread: &mut Thread, agent: &NativeAgent) -> Result<i32, String> {
    let (name, libraries) = (&agent.name, jvm_runtime::vm().property("sun.boot.library.path").unwrap_or_default());
    let library = thread.aside(|| agent.open(libraries)).map_err(|error| format!("{name} was not loaded.\n{error}"))?;
    let entry =
        library.symbol(c"Agent_OnAttach").ok_or_else(|| format!("Agent_OnAttach is not available in {name}"))?;
    let status = tools::in_local_frame(thread, |thread| tools::in_c(thread, |_| agent.call(entry)));
    if status == 0 {
        add(library);
    }
    Ok(status)
}

fn add(library: Library) {
    events::listen(unload);
    LIBRARIES.write().push(library);
}

fn unload(thread: &mut Thread) {
    let libraries = LIBRARIES.read().clone();
    for entry in libraries.into_iter().filter_map(|library| library.symbol(c"Agent_OnUnload")) {
        // SAFETY: the specification gives it this signature.
        let call =
            |_| unsafe { std::mem::transmute::<usize, unsafe extern "C" fn(*const c_void)>(entry)(tools::java_vm()) };
        tools::in_local_frame(thread, |thread| tools::in_c(thread, call));
    }
}

/// The address of a function in an agent's library. Native methods are looked for there too.
pub fn symbol(name: &str) -> Option<usize> {
    let libraries = LIBRARIES.read().clone();
    let name = CString::new(name).ok()?;
    libraries.into_iter().find_map(|library| library.symbol(&name))
}

/// JNI's `GetEnv` for a version of this interface: the address of a new environment, or JNI's error.
pub fn new_environment(version: i32) -> Result<usize, i32> {
    const DETACHED: i32 = -2;
    const WRONG_VERSION: i32 = -3;
    let is_known = match (version >> 16 & 0xfff, version >> 8 & 0xff) {
        (1, minor) => minor <= 2,
        (9 | 11, minor) => minor == 0 && feature() > 8,
        (major, _) => (13..=feature().into()).contains(&major),
    };
    match phase::current() {
        _ if !is_known => Err(WRONG_VERSION),
        phase if phase != phase::ON_LOAD && (phase == phase::DEAD || Thread::current().is_none()) => Err(DETACHED),
        _ => {
            events::listen(unload);
            let env = Environment::create(table::address(), version);
            class_files::add_transformer(env);
            Ok(env.address())
        }
    }
}
