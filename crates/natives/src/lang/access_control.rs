//! `java.security.AccessController`.
//!
//! The access control context depends on the arguments of each `executePrivileged` call in progress. The runtime
//! treats that method as native, so that neither engine has to expose a frame's locals.

use std::cell::RefCell;

use jvm_runtime::known::THREAD;
use jvm_runtime::{ClassRef, KnownClass, KnownField, KnownMethod, Local, MethodKind, Reference, Result, Thread, Value};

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
static RUN: KnownMethod = KnownMethod::new(&ACTION, "run", "()Ljava/lang/Object;");
static EXCEPTION_ACTION: KnownClass = KnownClass::new("java/security/PrivilegedExceptionAction");
static RUN_THROWING: KnownMethod = KnownMethod::new(&EXCEPTION_ACTION, "run", "()Ljava/lang/Object;");
static DOMAIN: KnownClass = KnownClass::new("java/security/ProtectionDomain");
static CONTEXT: KnownClass = KnownClass::new("java/security/AccessControlContext");
static DOMAINS: KnownField<Reference> = KnownField::new(&CONTEXT, "context");
static PRIVILEGED_CONTEXT: KnownField<Reference> = KnownField::new(&CONTEXT, "privilegedContext");
static IS_PRIVILEGED: KnownField<u8> = KnownField::new(&CONTEXT, "isPrivileged");
static IS_AUTHORIZED: KnownField<u8> = KnownField::new(&CONTEXT, "isAuthorized");
static INHERITED: KnownField<Reference> = KnownField::new(&THREAD, "inheritedAccessControlContext");

/// The arguments of an `executePrivileged` call, which its frame roots.
#[derive(Clone, Copy)]
struct Privilege {
    context: Option<Local>,
    caller: Option<ClassRef>,
}

thread_local! {
    static PRIVILEGES: RefCell<Vec<Privilege>> = const { RefCell::new(Vec::new()) };
}

fn execute_action(
    thread: &mut Thread,
    action: Local,
    context: Option<Local>,
    caller: Option<ClassRef>,
) -> Result<Option<Local>> {
    execute(thread, &RUN, action, Privilege { context, caller })
}

fn execute_exception_action(
    thread: &mut Thread,
    action: Local,
    context: Option<Local>,
    caller: Option<ClassRef>,
) -> Result<Option<Local>> {
    execute(thread, &RUN_THROWING, action, Privilege { context, caller })
}

fn execute(thread: &mut Thread, run: &KnownMethod, action: Local, mut privilege: Privilege) -> Result<Option<Local>> {
    if privilege.context.is_some() {
        let arguments = [privilege.context.into(), privilege.caller.map(|caller| thread.mirror(caller)).into()];
        privilege.context = holding(privilege, || CHECK_CONTEXT.call(thread, &arguments))?.object();
    }
    holding(privilege, || run.call(thread, &[action.into()])).map(Value::object)
}

fn holding<R>(privilege: Privilege, body: impl FnOnce() -> R) -> R {
    PRIVILEGES.with_borrow_mut(|privileges| privileges.push(privilege));
    let result = body();
    PRIVILEGES.with_borrow_mut(Vec::pop);
    result
}

/// The protection domains on the stack, down to the innermost privileged call. Null stands for all permissions.
fn stack_context(thread: &mut Thread) -> Result<Option<Local>> {
    let mut classes: Vec<ClassRef> = Vec::new();
    let mut privilege = None;
    for method in thread.activations().map(|frame| frame.method) {
        if method.kind() == MethodKind::Native && method.class().is_boot() && method.name() == b"executePrivileged" {
            privilege = PRIVILEGES.with_borrow(|privileges| privileges.last().copied());
            classes.extend(privilege.and_then(|privilege| privilege.caller));
            break;
        }
        classes.push(method.class());
    }
    classes.dedup();
    let mut domains: Vec<Local> = classes.into_iter().filter_map(|class| protection_domain(thread, class)).collect();
    domains.dedup_by_key(|domain| thread.obj(*domain).address());
    if domains.is_empty() && privilege.is_some_and(|privilege| privilege.context.is_none()) {
        return Ok(None);
    }

    let context = CONTEXT.allocate(thread)?;
    if !domains.is_empty() {
        let class = DOMAIN.load(thread)?;
        let domains = thread.collect_array(class, domains, |_, domain| Ok(Some(domain)))?;
        thread.set_field(context, &DOMAINS, Some(domains));
    }
    thread.set_field(context, &PRIVILEGED_CONTEXT, privilege.and_then(|privilege| privilege.context));
    thread.obj(context).set(&IS_PRIVILEGED, privilege.is_some().into());
    thread.obj(context).set(&IS_AUTHORIZED, 1);
    Ok(Some(context))
}

fn inherited_context(thread: &mut Thread) -> Option<Local> {
    Some(thread.local(thread.object()?.get_ref(&INHERITED)?))
}
