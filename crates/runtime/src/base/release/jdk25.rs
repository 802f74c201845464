//! JDK 25: virtual threads that block in monitors without their carrier, and more of `Class` in Java.

use super::jdk21::FINALIZATION;
use super::wording::{self, Rule};
use super::{Choice, JDK_21, MainChoice, Release};
use crate::BasicType;

pub(crate) static JDK_25: Release = Release {
    feature: 25,
    jni_version: 0x0018_0000,
    source_launcher: Some("jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher"),
    main_choice: MainChoice::Fields,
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
    initialized_after: &[("jdk/internal/constant/PrimitiveClassDescImpl", "java/lang/constant/ConstantDescs")],
    injected_fields: &[
        ("jdk/internal/vm/Continuation", "vmstack", BasicType::Long),
        ("jdk/internal/vm/StackChunk", "vmwords", BasicType::Reference),
        ("jdk/internal/vm/StackChunk", "vmreferences", BasicType::Reference),
    ],
    mirrors_hold_modifiers: true,
    ends_commands_at_lines: true,
    has_security_manager: false,
    monitors_pin: false,
    reword,
    ..JDK_21
};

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
