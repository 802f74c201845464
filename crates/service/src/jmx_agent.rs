//! The JDK's JMX agent, which a `com.sun.management` property or a diagnostic command starts.

use jvm_runtime::{KnownClass, KnownMethod, Local, Result, Thread, Value, memory};

use crate::instrument::load_module;

static AGENT: KnownClass = KnownClass::new("jdk/internal/agent/Agent");
pub(crate) static START: KnownMethod = KnownMethod::new(&AGENT, "startAgent", "()V");
pub(crate) static START_LOCAL: KnownMethod = KnownMethod::new(&AGENT, "startLocalManagementAgent", "()V");
pub(crate) static STATUS: KnownMethod = KnownMethod::new(&AGENT, "getManagementAgentStatus", "()Ljava/lang/String;");
pub(crate) static STOP: KnownMethod = KnownMethod::new(&AGENT, "stopRemoteManagementAgent", "()V");

/// The options of `ManagementAgent.start`. Each stands for the property of that name under `com.sun.management`.
pub(crate) const OPTIONS: &[(&str, &str)] = &[
    ("config.file", "The file that has the other settings"),
    ("jmxremote.host", "The address to listen on"),
    ("jmxremote.port", "The port of the RMI registry"),
    ("jmxremote.rmi.port", "The port of the connector"),
    ("jmxremote.ssl", "Use TLS for the connector"),
    ("jmxremote.registry.ssl", "Use TLS for the registry"),
    ("jmxremote.authenticate", "Ask for a password"),
    ("jmxremote.password.file", "The file of passwords"),
    ("jmxremote.login.config", "The JAAS login configuration"),
    ("jmxremote.access.file", "The file of access rights"),
    ("jmxremote.ssl.enabled.cipher.suites", "The cipher suites to allow"),
    ("jmxremote.ssl.enabled.protocols", "The protocol versions to allow"),
    ("jmxremote.ssl.need.client.auth", "Ask clients for a certificate"),
    ("jmxremote.ssl.config.file", "The file of TLS settings"),
];

pub(crate) fn call(thread: &mut Thread, method: &KnownMethod, arguments: &[Value]) -> Result<Option<Local>> {
    load_module(thread, "jdk.management.agent")?;
    method.call(thread, arguments).map(Value::object)
}

/// `properties` is a list of `name=value`, with commas.
pub(crate) fn start_remote(thread: &mut Thread, properties: &str) -> Result<()> {
    static START_REMOTE: KnownMethod = KnownMethod::new(&AGENT, "startRemoteManagementAgent", "(Ljava/lang/String;)V");
    let properties = memory::new_string(thread, properties)?;
    call(thread, &START_REMOTE, &[properties.into()]).map(drop)
}
