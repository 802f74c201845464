//! `java.security.AccessController`.
//!
//! The access control context depends on the arguments of each `executePrivileged` call in progress. The runtime
//! treats that method as native, so that neither engine has to expose a frame's locals.

use jvm_runtime::meta::THREAD;
use jvm_runtime::{
    ClassRef, KnownClass, KnownField, KnownMethod, Load, Local, MethodKind, Reference, Result, Thread, Value, call,
    memory,
};

use super::class::protection_domain;
use crate::table::{self, Table, natives};

pub(super) const TABLE: Table = natives!("java/security/AccessController" {
    "executePrivileged" "(Ljava/security/PrivilegedAction;Ljava/security/AccessControlContext;Ljava/lang/Class;)Ljava/lang/Object;"
        => execute_action,
    "executePrivileged" => execute_exception_action,
    "getStackAccessControlContext" => stack_context,
    "getInheritedAccessControlContext" => inherited_context,
    "getProtectionDomain" => protection_domain,
    "ensureMaterializedForStackWalk" => table::nothing,
});

static CONTROLLER: KnownClass = KnownClass::new("java/security/AccessController");
static CHECK_CONTEXT: KnownMethod = KnownMethod::new(
    &CONTROLLER,
    "checkContext",
    "(Ljava/security/AccessControlContext;Ljava/lang/Class;)Ljava/security/AccessControlContext;",
);
static ACTION: KnownClass = KnownClass::new("java/security/PrivilegedAction");
pub(crate) static RUN: KnownMethod = KnownMethod::new(&ACTION, "run", "()Ljava/lang/Object;");
static EXCEPTION_ACTION: KnownClass = KnownClass::new("java/security/PrivilegedExceptionAction");
pub(crate) static RUN_THROWING: KnownMethod = KnownMethod::new(&EXCEPTION_ACTION, "run", "()Ljava/lang/Object;");
static DOMAIN: KnownClass = KnownClass::new("java/security/ProtectionDomain");
static CONTEXT: KnownClass = KnownClass::new("java/security/AccessControlContext");
static DOMAINS: KnownField<Reference> = KnownField::new(&CONTEXT, "context");
static PRIVILEGED_CONTEXT: KnownField<Reference> = KnownField::new(&CONTEXT, "privilegedContext");
static IS_PRIVILEGED: KnownField<u8> = KnownField::new(&CONTEXT, "isPrivileged");
static IS_AUTHORIZED: KnownField<u8> = KnownField::new(&CONTEXT, "isAuthorized");
static INHERITED: KnownField<Reference> = KnownField::new(&THREAD, "inheritedAccessControlContext");

fn execute_action(
    thread: &mut Thread,
    action: Local,
    context: Option<Local>,
    caller: Option<ClassRef>,
) -> Result<Option<Local>> {
    execute(thread, &RUN, action, context, caller)
}

fn execute_exception_action(
    thread: &mut Thread,
    action: Local,
    context: Option<Local>,
    caller: Option<ClassRef>,
) -> Result<Option<Local>> {
    execute(thread, &RUN_THROWING, action, context, caller)
}

fn execute(
    thread: &mut Thread,
    run: &KnownMethod,
    action: Local,
    mut context: Option<Local>,
    caller: Option<ClassRef>,
) -> Result<Option<Local>> {
    if context.is_some() {
        let arguments = [context.into(), caller.map(|caller| thread.mirror(caller)).into()];
        context = holding(thread, context, caller, |thread| CHECK_CONTEXT.call(thread, &arguments))?.object();
    }
    holding(thread, context, caller, |thread| perform(thread, run, action))
}

/// A virtual thread may block in the action without keeping its carrier.
pub(crate) fn perform(thread: &mut Thread, run: &KnownMethod, action: Local) -> Result<Option<Local>> {
    let run = run.get(thread)?;
    let run = call::select(thread, thread.class_of(action), run.class(), run)?;
    call::unpinned(thread, run, &[action.into()]).map(Value::object)
}

/// Runs `body` with the privileges of `caller`, limited by `context`.
pub(crate) fn holding<R>(
    thread: &mut Thread,
    context: Option<Local>,
    caller: Option<ClassRef>,
    body: impl FnOnce(&mut Thread) -> R,
) -> R {
    thread.stack().privileges.borrow_mut().push((context, caller));
    let result = body(thread);
    thread.stack().privileges.borrow_mut().pop();
    result
}

/// The protection domains on the stack, down to the innermost privileged call. Null stands for all permissions.
fn stack_context(thread: &mut Thread) -> Result<Option<Local>> {
    let mut classes: Vec<ClassRef> = Vec::new();
    let mut privilege = None;
    for method in thread.activations().map(|frame| frame.method) {
        if method.kind() == MethodKind::Native
            && CONTROLLER.loaded() == Some(method.class())
            && method.name().ends_with(b"Privileged")
        {
            privilege = thread.stack().privileges.borrow().last().copied();
            classes.extend(privilege.and_then(|(_, caller)| caller));
            break;
        }
        classes.push(method.class());
    }
    classes.dedup();
    let mut domains: Vec<Local> = classes.into_iter().filter_map(|class| protection_domain(thread, class)).collect();
    domains.dedup_by_key(|domain| thread.obj(*domain).address());
    if domains.is_empty() && privilege.is_some_and(|(context, _)| context.is_none()) {
        return Ok(None);
    }

    let context = CONTEXT.allocate(thread)?;
    if !domains.is_empty() {
        let class = DOMAIN.load(thread)?;
        let domains = memory::collect_array(thread, class, domains, |_, domain| Ok(Some(domain)))?;
        thread.set_field(context, &DOMAINS, Some(domains));
    }
    thread.set_field(context, &PRIVILEGED_CONTEXT, privilege.and_then(|(context, _)| context));
    thread.obj(context).set(&IS_PRIVILEGED, privilege.is_some().into());
    thread.obj(context).set(&IS_AUTHORIZED, 1);
    Ok(Some(context))
}

fn inherited_context(thread: &mut Thread) -> Option<Local> {
    Some(thread.local(thread.current_object()?.get_ref(&INHERITED)?))
}
