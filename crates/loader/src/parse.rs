//! Opening a class file: its version and format (JVMS §5.3.5, step 2).

use bytes::Bytes;
use jvm_classfile::format::{self, FormatError};
use jvm_classfile::{ClassFile, access, peek_version};

use crate::error::link_error;
use crate::flags::Flags;
use crate::member::{Member, Members};
use crate::{LinkError, Registry, names};

const CLASS_FLAGS: u16 = 0x7631;
const JAVA_1: u16 = 45;
const JAVA_6: u16 = 50;
const JAVA_12: u16 = 56;
const PREVIEW_MINOR: u16 = u16::MAX;

/// Why a class file cannot be opened.
pub(crate) enum Unfit {
    /// Other errors can take precedence over this one.
    Format(FormatError),
    Other(LinkError),
}

impl From<Unfit> for LinkError {
    fn from(unfit: Unfit) -> LinkError {
        match unfit {
            Unfit::Format(fault) if fault.is_module() => link_error!(NoClassDefFound, "{fault}"),
            Unfit::Format(fault) => link_error!(ClassFormat, "{fault}"),
            Unfit::Other(error) => error,
        }
    }
}

impl Registry {
    /// Opens a class file. One that lacks what the rest of the crate relies on has its format checked in any case.
    pub(crate) fn parse(
        &self,
        bytes: Bytes,
        expected: Option<&[u8]>,
        check_format: bool,
    ) -> Result<ClassFile<Bytes>, Unfit> {
        if let Ok(version) = peek_version(&bytes) {
            self.check_version(version, expected).map_err(Unfit::Other)?;
        }
        let file = match ClassFile::parse(bytes.clone()) {
            Ok(file) if is_sound(&file) => Ok(file),
            Ok(_) => Err(link_error!(ClassFormat, "Bad superclass name in class file {}", shown_name(expected))),
            Err(error) => Err(link_error!(ClassFormat, "{error}")),
        };
        if check_format || file.is_err() {
            format::check_for_release(&bytes, expected, self.release()).map_err(Unfit::Format)?;
        }
        file.map_err(Unfit::Other)
    }

    /// JVMS §4.1
    fn check_version(&self, (major, minor): (u16, u16), expected: Option<&[u8]>) -> Result<(), LinkError> {
        let max = self.max_version;
        let has_any_minor = if self.release() == 11 { major == JAVA_1 } else { major < JAVA_12 };
        if (JAVA_1..=max).contains(&major)
            && (has_any_minor || minor == 0 || (minor == PREVIEW_MINOR && major == max && self.preview))
        {
            return Ok(());
        }
        let (name, version) = (shown_name(expected), format!("(class file version {major}.{minor})"));
        let message = if major < JAVA_1 {
            format!("{name} {version} was compiled with an invalid major version")
        } else if major > max {
            format!(
                "{name} has been compiled by a more recent version of the Java Runtime {version}, this version of the \
                 Java Runtime only recognizes class file versions up to {max}.0"
            )
        } else if minor != PREVIEW_MINOR {
            format!("{name} {version} was compiled with an invalid non-zero minor version")
        } else if major != max {
            format!(
                "{name} {version} was compiled with preview features that are unsupported. This version of the Java \
                 Runtime only recognizes preview features for class file version {max}.{PREVIEW_MINOR}"
            )
        } else {
            format!("Preview features are not enabled for {name} {version}. Try running with '--enable-preview'")
        };
        Err(link_error!(UnsupportedClassVersion, "{message}"))
    }
}

fn shown_name(expected: Option<&[u8]>) -> String {
    expected.map_or_else(|| "<Unknown>".to_owned(), names::text)
}

/// Whether the file describes a class with a name, in a hierarchy that starts at `Object`.
fn is_sound(file: &ClassFile<Bytes>) -> bool {
    let is_class = |name: &[u8]| name.first().is_some_and(|&first| first != b'[');
    let has_superclass = match file.super_name() {
        None => file.name() == names::OBJECT,
        Some(superclass) if file.access() & access::INTERFACE != 0 => superclass == names::OBJECT,
        Some(superclass) => is_class(superclass),
    };
    has_superclass && is_class(file.name()) && file.interfaces().all(is_class)
}

/// The class's flags, without the bits that mean nothing (JVMS §4.1). Old compilers left `ACC_ABSTRACT` off interfaces.
pub(crate) fn class_flags(file: &ClassFile<Bytes>) -> Flags {
    let implied = file.access() & access::INTERFACE != 0 && file.version().0 < JAVA_6;
    Flags(file.access() & CLASS_FLAGS | if implied { access::ABSTRACT } else { 0 })
}

pub(crate) fn fields(file: &ClassFile<Bytes>) -> Members {
    let bytes = file.bytes();
    Members::new(
        file.fields()
            .map(|field| Member::new(bytes, field.name(), field.descriptor(), Flags(field.access())))
            .collect(),
    )
}

pub(crate) fn methods(file: &ClassFile<Bytes>) -> Members {
    let bytes = file.bytes();
    let methods = file.methods().map(|method| {
        let name = method.name();
        // JVMS §4.6: the flags of an initialisation method are ignored.
        let flags = if name == b"<clinit>" { access::STATIC } else { method.access() };
        Member::new(bytes, name, method.descriptor(), Flags(flags))
    });
    Members::new(methods.collect())
}

/// Whether a table of class constants, such as `NestMembers`, has `name`.
pub(crate) fn lists(file: &ClassFile<Bytes>, mut table: impl Iterator<Item = u16>, name: &[u8]) -> bool {
    table.any(|index| file.pool().class_name(index) == Ok(name))
}
