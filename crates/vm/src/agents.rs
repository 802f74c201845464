//! Native agents, `-javaagent`, and the JMX agent.

use std::os::unix::ffi::OsStringExt;

use jvm_jvmti::agents::NativeAgent;
use jvm_jvmti::search::Settings;
use jvm_loader::Source;
use jvm_runtime::Thread;
use jvm_service::AgentJar;

use crate::failure::{Failure, Stream};
use crate::jdk::Jdk;
use crate::options::Options;

/// What a shell reports for `java`, which aborts when an agent fails.
const ABORTED: i32 = 134;

/// Reads the agents' manifests, and applies what must be in place before the library boots.
pub(crate) fn prepare(options: &mut Options) -> Result<Vec<AgentJar>, Failure> {
    let jars = options.agents.iter().map(|argument| AgentJar::for_launch(argument));
    let jars = jars.collect::<Result<Vec<_>, _>>().map_err(|message| {
        Stream::Err.line(&message);
        Failure::Initialization("agent library failed to init: instrument".into())
    })?;
    let boot_paths = jars.iter().flat_map(AgentJar::boot_class_path);
    options.classes.boot_paths.extend(boot_paths.map(|path| path.into_os_string().into_vec()));
    let attaches_to_itself = options.runtime.properties.iter().any(|(key, _)| key == "jdk.attach.allowAttachSelf");
    if attaches_to_itself || jars.iter().any(AgentJar::can_change_classes) {
        jvm_runtime::link::expect_redefinition();
    }
    Ok(jars)
}

/// Loads the native agents, which may change the properties and the boot class path. `libjvm.so` must mean this VM.
pub(crate) fn load_native(
    agents: &[NativeAgent],
    jdk: &Jdk,
    runtime: &mut jvm_runtime::Options,
    boot_sources: &mut Vec<Source>,
) -> Result<(), Failure> {
    let mut settings = Settings {
        properties: std::mem::take(&mut runtime.properties),
        boot_paths: Vec::new(),
        logs_collections: runtime.flags.print_gc.get(),
    };
    let libraries = jdk.libraries().to_string_lossy().into_owned();
    jvm_jvmti::agents::load(agents, jdk.release.feature, &libraries, &mut settings).map_err(Failure::Initialization)?;
    runtime.properties = settings.properties;
    runtime.flags.print_gc.set(settings.logs_collections);
    boot_sources.extend(settings.boot_paths.iter().flat_map(|entry| Source::open(crate::platform::path(entry))));
    Ok(())
}

/// Tells the native agents that the VM is live, and runs each Java agent's `premain`. If one fails, the process ends at once, without shutdown hooks.
pub(crate) fn start(thread: &mut Thread, jars: &[AgentJar]) {
    jvm_jvmti::agents::start(thread);
    if let Err(reason) = jvm_service::start_agents(thread, jars) {
        Stream::Out.line(&format!("FATAL ERROR in native method: {reason}"));
        std::process::exit(ABORTED);
    }
    if let Err(reason) = jvm_profile::start(thread) {
        std::process::exit(Failure::Initialization(reason).report());
    }
    if !jvm_service::start(thread) {
        std::process::exit(1);
    }
}
