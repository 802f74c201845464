//! JDK 11: modules and nestmates, but anonymous classes in place of hidden ones.

use super::wording::{self, Rule};
use super::{Choice, JDK_17, Release};
use crate::BasicType::{Boolean, Reference};

pub(crate) static JDK_11: Release = Release {
    feature: 11,
    choices: &[Choice {
        option: "--illegal-access",
        values: "permit warn debug deny",
        property: Some("jdk.module.illegalAccess"),
    }],
    // The last three are fields that JDK 17 declares.
    injected_fields: &[
        ("java/lang/Class", "protectionDomain", Reference),
        ("java/lang/Class", "signers", Reference),
        ("java/lang/invoke/ResolvedMethodName", "vmholder", Reference),
        ("java/lang/Class", "classData", Reference),
        ("java/lang/Thread", "interrupted", Boolean),
        ("java/lang/reflect/Field", "trustedFinal", Boolean),
    ],
    renamed_classes: &[("jdk/internal/loader/NativeLibraries", "java/lang/ClassLoader$NativeLibrary")],
    has_unsafe_constants: false,
    reword: |class, message| wording::apply(WORDING, class, message, |_, part| part.to_owned()),
    ..JDK_17
};

const WORDING: &[Rule] = &[
    (
        "UnsupportedOperationException",
        "{} NestHost, NestMembers, Record, or PermittedSubclasses attribute",
        "{0} NestHost or NestMembers attribute",
    ),
    ("NoClassDefFoundError", "{} (wrong name: {})", "{1} (wrong name: {0})"),
    ("LinkageError", "{} for the field's defining {}, {}", "{0} for the field's defining type, {2}"),
    ("IllegalMonitorStateException", "current thread is not owner", ""),
];
