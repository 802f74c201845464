//! `DiagnosticCommandMBean`: the commands of `jcmd`, as operations.

use jvm_natives::system::process::string_array;
use jvm_natives::table::{Table, natives, nothing};
use jvm_runtime::meta::OBJECT;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{KnownClass, KnownMethod, Load, Local, Result, Thread, Value, memory, throw};

use crate::commands::{self, COMMANDS, Command};

/// The set of commands never changes, so there is nothing to notify.
pub(super) const TABLE: Table = natives!("com/sun/management/internal/DiagnosticCommandImpl" {
    "setNotificationEnabled" => nothing,
    "getDiagnosticCommands" => names,
    "getDiagnosticCommandInfo" => infos,
    "executeDiagnosticCommand" => execute,
});

static INFO: KnownClass = KnownClass::new("com/sun/management/internal/DiagnosticCommandInfo");

/// A JMX client may be remote, so as in HotSpot it can neither dump the heap nor control the agent. Nor can it write a profile.
fn is_exported(name: &str) -> bool {
    !matches!(name, "GC.heap_dump" | "VM.profile") && !name.starts_with("ManagementAgent.")
}

fn names(thread: &mut Thread) -> Result<Local> {
    let names: Vec<_> = COMMANDS.iter().map(|command| command.name).filter(|name| is_exported(name)).collect();
    string_array(thread, &names)
}

fn infos(thread: &mut Thread, _: Local, names: Local) -> Result<Local> {
    let class = INFO.load(thread)?;
    memory::collect_array(thread, class, 0..thread.obj(names).length(), |thread, index| {
        let name = throw::if_null(thread, thread.element(names, index))?;
        match commands::find(&thread.obj(name).to_text()) {
            Some(command) => new_info(thread, command).map(Some),
            None => Err(throw::new(thread, &ILLEGAL_ARGUMENT, "Unknown diagnostic command")),
        }
    })
}

fn strings(thread: &mut Thread, texts: &[&str]) -> Result<Vec<Value>> {
    texts.iter().map(|text| memory::new_string(thread, text).map(Value::from)).collect()
}

fn new_info(thread: &mut Thread, command: &Command) -> Result<Local> {
    static NEW: KnownMethod = KnownMethod::new(
        &INFO,
        "<init>",
        "(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;\
         Ljava/lang/String;ZLjava/util/List;)V",
    );
    static NEW_WITHOUT_PERMISSION: KnownMethod =
        KnownMethod::new(&INFO, "<init>", "(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;ZLjava/util/List;)V");
    static ARGUMENT: KnownClass = KnownClass::new("com/sun/management/internal/DiagnosticCommandArgumentInfo");
    static NEW_ARGUMENT: KnownMethod = KnownMethod::new(
        &ARGUMENT,
        "<init>",
        "(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;ZZZI)V",
    );
    static ARRAYS: KnownClass = KnownClass::new("java/util/Arrays");
    static AS_LIST: KnownMethod = KnownMethod::new(&ARRAYS, "asList", "([Ljava/lang/Object;)Ljava/util/List;");
    const NO_POSITION: i32 = -1;

    let options = command.options.iter().map(|&(name, description)| (name, description, "BOOLEAN", NO_POSITION));
    let operands = command.operands.iter().zip(0..).map(|(&name, position)| (name, name, "STRING", position));
    let (class, all) = (OBJECT.load(thread)?, options.chain(operands).collect::<Vec<_>>());
    let all = memory::collect_array(thread, class, all, |thread, (name, description, kind, position)| {
        let mut fields = strings(thread, &[name, description, kind])?;
        fields.extend([Value::NULL, false.into(), (position == NO_POSITION).into(), false.into(), position.into()]);
        NEW_ARGUMENT.construct(thread, &fields).map(Some)
    })?;
    let mut fields = strings(thread, &[command.name, command.description, "Depends on the command"])?;
    let management = |name| ["java.lang.management.ManagementPermission", name];
    let has_permission = jvm_runtime::base::release().has_security_manager;
    match command.name {
        _ if !has_permission => {}
        "VM.system_properties" => fields.extend(strings(thread, &["java.util.PropertyPermission", "*", "read"])?),
        name => {
            fields.extend(strings(thread, &management(if name == "VM.set_flag" { "control" } else { "monitor" }))?);
            fields.push(Value::NULL);
        }
    }
    fields.extend([true.into(), AS_LIST.call(thread, &[all.into()])?]);
    if has_permission { &NEW } else { &NEW_WITHOUT_PERMISSION }.construct(thread, &fields)
}

fn execute(thread: &mut Thread, _: Local, line: Local) -> Result<Local> {
    let line = thread.obj(line).to_text();
    // The library has checked the permission for the first command only.
    if line.trim_end().contains('\n') {
        return Err(throw::new(thread, &ILLEGAL_ARGUMENT, "Invalid syntax"));
    }
    match commands::run(thread, &line) {
        Ok(output) => memory::new_string(thread, &String::from_utf8_lossy(&output)),
        Err(reason) => Err(throw::new(thread, &ILLEGAL_ARGUMENT, reason.trim_start_matches(commands::ILLEGAL))),
    }
}
