//! JDK 11, and what JDK 8 shares with it.

use bytes::Bytes;
use jvm_archive::modules;
use jvm_runtime::link::{Definition, Hidden};
use jvm_runtime::object::PROTECTION_DOMAIN;
use jvm_runtime::thread::IS_INTERRUPTED;
use jvm_runtime::throw::{ILLEGAL_THREAD_STATE, UNSUPPORTED_OPERATION};
use jvm_runtime::{ClassRef, KnownClass, KnownMethod, Local, Result, Thread, link, sync, thread, throw};

use super::{Alias, Changes};
use crate::lang::access_control::{RUN, RUN_THROWING, holding, perform};
use crate::lang::class_loader::find_boot_class;
use crate::lang::member_name;
use crate::table::{Table, natives, nothing};

type Object = Option<Local>;

pub(super) const CHANGES: Changes = Changes {
    tables: &[
        natives!("java/lang/Object" { "registerNatives" => nothing }),
        natives!("java/lang/ClassLoader" {
            "findBootstrapClass" => |thread: &mut Thread, _: Local, name: Object| find_boot_class(thread, name),
        }),
        natives!("java/lang/Thread" {
            "isAlive" => |thread: &mut Thread, this: Local| thread::is_alive(thread.obj(this)),
            "isInterrupted" => is_interrupted,
            "interrupt0" => interrupt,
            "countStackFrames" => count_frames,
        }),
        natives!("java/lang/invoke/MethodHandleNatives" {
            "resolve" => |thread: &mut Thread, member: Local, caller: Option<ClassRef>, speculative: bool| {
                member_name::resolve(thread, member, caller, 0, speculative)
            },
        }),
        natives!("jdk/internal/misc/Unsafe" {
            "addressSize0" => address_size,
            "pageSize" => page_size,
            "unalignedAccess0" => |_: &mut Thread| true,
            "isBigEndian0" => |_: &mut Thread| cfg!(target_endian = "big"),
            "defineAnonymousClass0" => define_anonymous,
        }),
        natives!("jdk/internal/misc/VM" { "initializeFromArchive" => modules::initialize_from_archive }),
        CONTROLLER,
    ],
    aliases: &[
        Alias { class: "java/lang/Class", usual_class: "java/lang/Class", methods: &[("getName0", "initClassName")] },
        Alias {
            class: "jdk/internal/misc/Unsafe",
            usual_class: "jdk/internal/misc/Unsafe",
            methods: &[
                ("getObject", "getReference"),
                ("getObjectVolatile", "getReferenceVolatile"),
                ("putObject", "putReference"),
                ("putObjectVolatile", "putReferenceVolatile"),
                ("compareAndSetObject", "compareAndSetReference"),
                ("compareAndExchangeObject", "compareAndExchangeReference"),
            ],
        },
    ],
};

const CONTROLLER: Table = natives!("java/security/AccessController" {
    "doPrivileged" "(Ljava/security/PrivilegedAction;)Ljava/lang/Object;"
        => |thread: &mut Thread, action: Local| privileged(thread, &RUN, action, None),
    "doPrivileged" "(Ljava/security/PrivilegedAction;Ljava/security/AccessControlContext;)Ljava/lang/Object;"
        => |thread: &mut Thread, action: Local, context: Object| privileged(thread, &RUN, action, context),
    "doPrivileged" "(Ljava/security/PrivilegedExceptionAction;)Ljava/lang/Object;"
        => |thread: &mut Thread, action: Local| privileged(thread, &RUN_THROWING, action, None),
    "doPrivileged" => |thread: &mut Thread, action: Local, context: Object| privileged(thread, &RUN_THROWING, action, context),
});

fn privileged(thread: &mut Thread, run: &KnownMethod, action: Local, context: Object) -> Result<Object> {
    static EXCEPTION: KnownClass = KnownClass::new("java/lang/Exception");
    static UNCHECKED: KnownClass = KnownClass::new("java/lang/RuntimeException");
    static WRAPPER: KnownClass = KnownClass::new("java/security/PrivilegedActionException");
    static WRAP: KnownMethod = KnownMethod::new(&WRAPPER, "<init>", "(Ljava/lang/Exception;)V");

    let caller = thread.methods().skip(1).find(|method| !method.is_plumbing()).map(|method| method.class());
    holding(thread, context, caller, |thread| perform(thread, run, action)).map_err(|thrown| {
        if thread.exception().is_some_and(|exception| exception.is_a(&UNCHECKED)) {
            return thrown;
        }
        let Some(checked) = thread.catch(&EXCEPTION) else { return thrown };
        throw::built(thread, |thread| WRAP.construct(thread, &[checked.into()]))
    })
}

fn is_interrupted(thread: &mut Thread, this: Local, clears: bool) -> bool {
    let this = thread.obj(this);
    let is_set = thread::is_alive(this) && this.get(&IS_INTERRUPTED) != 0;
    if is_set && clears {
        this.set(&IS_INTERRUPTED, 0);
    }
    is_set
}

/// A thread that is not alive has nowhere to keep the status.
fn interrupt(thread: &mut Thread, this: Local) {
    let this = thread.obj(this);
    if thread::is_alive(this) {
        this.set(&IS_INTERRUPTED, 1);
        sync::interrupt(this);
    }
}

fn count_frames(thread: &mut Thread, this: Local) -> Result<i32> {
    if thread::is_alive(thread.obj(this)) {
        return Err(throw::new(thread, &ILLEGAL_THREAD_STATE, "this thread is not suspended"));
    }
    Ok(0)
}

pub(super) fn address_size(_: &mut Thread) -> i32 {
    size_of::<usize>() as i32
}

pub(super) fn page_size(_: &mut Thread) -> i32 {
    jvm_sys::page_size() as i32
}

/// Each element of `patches` that is not null replaces the constant at its index.
pub(super) fn define_anonymous(
    thread: &mut Thread,
    _: Object,
    host: ClassRef,
    bytes: Local,
    patches: Object,
) -> Result<ClassRef> {
    let definition = Definition {
        name: None,
        bytes: Bytes::from(thread.obj(bytes).to_vec::<u8>()),
        source: Some(host.external_name()),
        protection_domain: thread.field(thread.mirror(host), &PROTECTION_DOMAIN),
        hidden: Some(Hidden { nest_host: Some(host), strong: false, class_data: None, anonymous: true }),
        ..Definition::default()
    };
    let class = link::define_class(thread, host.definition().loader(), definition)?;
    let refused = patches.map(|patches| thread.obj(patches)).and_then(|patches| {
        let indices = 0..patches.length().min(class.pool().len());
        indices.into_iter().find(|&index| {
            patches.element(index).is_some_and(|value| !link::patch_constant(class, index as u16, value))
        })
    });
    if let Some(index) = refused {
        let message = format!("Unsafe.defineAnonymousClass can patch only strings and classes, not constant {index}");
        return Err(throw::new(thread, &UNSUPPORTED_OPERATION, &message));
    }
    link::link_class(thread, class).map(|()| class)
}
