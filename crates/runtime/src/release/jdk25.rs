//! JDK 25: virtual threads that block in monitors without their carrier, and more of `Class` in Java.

use super::jdk21::{FINALIZATION, LAUNCHER};
use super::wording::{self, Rule};
use super::{Choice, JDK_21, MainMethod, Release, Upcall};
use crate::known::{CLASS, CLASS_LOADER};
use crate::{BasicType, ClassRef, KnownField, KnownMethod, Result, Thread, Value};

pub(crate) static JDK_25: Release = Release {
    feature: 25,
    jni_version: 0x0018_0000,
    source_launcher: Some("jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher"),
    main_method,
    choices: &[
        FINALIZATION,
        Choice {
            option: "--illegal-native-access",
            values: "allow warn deny",
            property: Some("jdk.module.illegal.native.access"),
        },
        Choice {
            option: "--sun-misc-unsafe-memory-access",
            values: "allow warn debug deny",
            property: Some("sun.misc.unsafe.memory.access"),
        },
    ],
    injected_fields: &[("jdk/internal/vm/Continuation", "vmstack", BasicType::Long)],
    complete_mirror,
    upcalls: &[
        super::jdk21::UPCALLS,
        &[Upcall("java/lang/ClassLoader", "findNative", "(Ljava/lang/ClassLoader;Ljava/lang/String;)", find_native)],
    ],
    has_security_manager: false,
    monitors_pin: false,
    reword,
    ..JDK_21
};

fn main_method(thread: &mut Thread) -> Result<MainMethod> {
    static IS_STATIC: KnownField<u8> = KnownField::new(&LAUNCHER, "isStaticMain");
    static NO_ARGUMENTS: KnownField<u8> = KnownField::new(&LAUNCHER, "noArgMain");
    let launcher = LAUNCHER.load(thread)?;
    let launcher = thread.mirror_obj(launcher);
    Ok(MainMethod { is_static: launcher.get(&IS_STATIC) != 0, takes_arguments: launcher.get(&NO_ARGUMENTS) == 0 })
}

/// The library checks that the method's module may use native code. The method being bound has the top frame.
fn find_native(thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
    static FIND: KnownMethod = KnownMethod::new(
        &CLASS_LOADER,
        "findNative",
        "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J",
    );
    let method = thread.activations().next().expect("a native method is being bound").method;
    let name = thread.new_string_mutf8(method.name())?;
    FIND.call(thread, &[arguments[0], thread.mirror(method.class()).into(), arguments[1], name.into()])
}

fn complete_mirror(thread: &Thread, class: ClassRef) {
    static MODIFIERS: KnownField<u16> = KnownField::new(&CLASS, "modifiers");
    static PRIMITIVE: KnownField<u8> = KnownField::new(&CLASS, "primitive");
    thread.mirror_obj(class).set(&MODIFIERS, class.modifiers());
    thread.mirror_obj(class).set(&PRIMITIVE, class.primitive().is_some().into());
}

const WORDING: &[Rule] = &[
    (
        "IncompatibleClassChangeError",
        "Interface method reference: '{}', is in an indirect superinterface of {}",
        "Interface method reference: '{0}', is not in a direct superinterface of {1}",
    ),
    ("VerifyError", "{}to find unitialized object{}", "{0}to find uninitialized object{1}"),
];

fn reword(class: &str, message: &str) -> Option<String> {
    wording::apply(WORDING, class, message, |_, part| part.to_owned())
}
