//! JDK 21: virtual threads, and instance `main` methods as a preview.

use super::{Choice, JDK_17, MainChoice, Release};
use crate::BasicType::{Long, Reference};

pub(crate) static JDK_21: Release = Release {
    feature: 21,
    jni_version: 0x0015_0000,
    main_choice: MainChoice::Bits,
    choices: &[FINALIZATION],
    // Until then, reflection does without method handles.
    early_classes: &["java/lang/invoke/MethodHandleNatives"],
    injected_fields: &[
        ("java/lang/Class", "protectionDomain", Reference),
        ("java/lang/Class", "signers", Reference),
        ("java/lang/invoke/ResolvedMethodName", "vmholder", Reference),
        ("jdk/internal/vm/Continuation", "vmstack", Long),
        ("jdk/internal/vm/StackChunk", "vmwords", Reference),
        ("jdk/internal/vm/StackChunk", "vmreferences", Reference),
    ],
    has_thread_holder: true,
    waits_for_serial_loaders: false,
    ..JDK_17
};

pub(super) const FINALIZATION: Choice = Choice { option: "--finalization", values: "enabled disabled", property: None };
