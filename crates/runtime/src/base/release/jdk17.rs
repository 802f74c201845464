//! JDK 17, from which the others are described.

use super::{MainChoice, Release};
use crate::BasicType::{Long, Reference};

pub(crate) static JDK_17: Release = Release {
    feature: 17,
    jni_version: 0x000a_0000,
    has_modules: true,
    library_folder: "lib",
    source_launcher: Some("jdk.compiler/com.sun.tools.javac.launcher.Main"),
    main_choice: MainChoice::None,
    choices: &[],

    early_classes: &[],
    initialized_after: &[],
    injected_fields: &[
        ("java/lang/Class", "protectionDomain", Reference),
        ("java/lang/Class", "signers", Reference),
        ("java/lang/invoke/ResolvedMethodName", "vmholder", Reference),
        ("jdk/internal/invoke/NativeEntryPoint", "vmdowncall", Long),
    ],
    has_unsafe_constants: true,
    mirrors_hold_modifiers: false,
    has_thread_holder: false,
    renamed_classes: &[],
    ends_commands_at_lines: false,
    has_security_manager: true,
    compact_strings: true,
    monitors_pin: true,
    waits_for_serial_loaders: true,
    reword: |_, _| None,
};
