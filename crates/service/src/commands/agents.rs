//! Loading an agent into the running VM.

use jvm_jvmti::agents::{self, NativeAgent};
use jvm_runtime::Thread;

use super::java::in_java;
use super::{Arguments, Reply};

/// The operation succeeds even if the agent fails, and the client then reads why from the return code.
pub(crate) fn load(thread: &mut Thread, name: &str, is_path: bool, options: &str) -> Reply {
    let agent = NativeAgent { name: name.into(), is_path, options: Some(options.into()) };
    let code = in_java(thread, |thread| {
        Ok(match name {
            "instrument" => {
                Ok(crate::instrument::load_agent(thread, options).map_or_else(|failure| failure.code(), |()| 0))
            }
            _ => agents::attach(thread, &agent),
        })
    })??;
    Ok(format!("return code: {code}\n").into())
}

/// `JVMTI.agent_load`
pub(super) fn load_file(thread: &mut Thread, arguments: &Arguments) -> Reply {
    match &arguments.operands[..] {
        [] => Err("The argument 'library path' is mandatory.".into()),
        [jar, options @ ..] if jar.ends_with(".jar") => {
            load(thread, "instrument", false, &[std::slice::from_ref(jar), options].concat().join("="))
        }
        [library, options @ ..] => load(thread, library, true, &options.concat()),
    }
}
