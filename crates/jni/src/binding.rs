//! Finding the implementation of a native method.

use std::ffi::CString;
use std::fmt::Write;
use std::path::Path;

use jvm_classfile::mutf8;
use jvm_runtime::base::interests;
use jvm_runtime::call::Binding;
use jvm_runtime::events::Why;
use jvm_runtime::meta::CLASS_LOADER;
use jvm_runtime::throw::UNSATISFIED_LINK;
use jvm_runtime::{KnownMethod, MethodRef, Result, Thread, flags, link, memory, throw};
use jvm_sys::library::Library;

use crate::env::{FUNCTIONS, checked, native_methods, watched};
use crate::opening::watching;
use crate::prefixes::wrapper_of;
use crate::services::{self, Services, built_in};

static FIND_NATIVE: KnownMethod =
    KnownMethod::new(&CLASS_LOADER, "findNative", "(Ljava/lang/ClassLoader;Ljava/lang/String;)J");

/// Binds native methods: to the VM's own table, else to libjava, else to a library of the class's loader.
pub struct Natives {
    libjava: Library,
}

impl Natives {
    /// Opens libjava in the JDK's folder of libraries. First it makes `libjvm.so` mean this crate's C functions.
    pub fn new(libraries: impl AsRef<Path>, services: &'static dyn Services) -> std::result::Result<Natives, String> {
        crate::environment::FUNCTION_TABLE.get_or_init(|| function_table);
        services::install(services, crate::linker::TABLES.iter().chain([&crate::jvm::image::TABLE]));
        crate::exports::stand_in_for_libjvm()?;
        let path = libraries.as_ref().join("libjava.so");
        let path = CString::new(path.into_os_string().into_encoded_bytes()).map_err(|error| error.to_string())?;
        Library::open(&path).map(|libjava| Natives { libjava })
    }

    fn find_function(&self, thread: &mut Thread, method: MethodRef) -> Result<Option<usize>> {
        let short = short_name(method.class().name(), method.name());
        match self.find_symbol(thread, method, &short)? {
            None => self.find_symbol(thread, method, &long_name(short, method.descriptor())),
            found => Ok(found),
        }
    }

    fn find_symbol(&self, thread: &mut Thread, method: MethodRef, name: &str) -> Result<Option<usize>> {
        let class = method.class();
        if class.is_boot()
            && let Some(function) = CString::new(name).ok().and_then(|name| self.libjava.symbol(&name))
        {
            return Ok(Some(function));
        }
        let loader = link::loader_object(thread, class.definition().loader()).map(|loader| thread.local(loader));
        let text = memory::new_string(thread, name)?;
        let address = FIND_NATIVE.call(thread, &[loader.into(), text.into()])?;
        Ok(address
            .long()
            .filter(|&address| address != 0)
            .map(|address| address as usize)
            .or_else(|| services::services().agent_symbol(name)))
    }
}

impl jvm_runtime::call::Natives for Natives {
    fn bind(&self, thread: &mut Thread, method: MethodRef) -> Result<Binding> {
        if method.name() == b"linkToNative" && method.is_signature_polymorphic() {
            return Ok(crate::linker::bind_downcall(method));
        }
        if let Some(entry) = built_in(method).or_else(|| built_in(wrapper_of(method)?)) {
            let admitted = entry.signature.admits(method.argument_types(), method.return_type());
            if admitted {
                return Ok(Binding::new(entry.function));
            }
            let message = format!("'{}' has a signature that this VM does not know", method.external_name());
            return Err(throw::new(thread, &UNSATISFIED_LINK, &message));
        }
        let function = match (self.find_function(thread, method)?, wrapper_of(method)) {
            (None, Some(wrapper)) => self.find_function(thread, wrapper)?,
            (found, _) => found,
        };
        tracing::debug!(?method, found = function.is_some(), "linking a C native");
        let function = function.map(|function| watching(method, native_methods::implement(thread, method, function)));
        function.ok_or_else(|| {
            let short = short_name(method.class().name(), method.name());
            let symbols = &[short.clone(), long_name(short, method.descriptor())];
            let thrown = throw::new(thread, &UNSATISFIED_LINK, &format!("'{}'", method.external_name()));
            throw::because(thrown, thread, Why::Unbound { method, symbols })
        })
    }
}

fn function_table() -> usize {
    if interests::is_debuggable() && !flags().check_jni_calls {
        return watched::WATCHED_FUNCTIONS.as_ptr() as usize;
    }
    (if flags().check_jni_calls { &*checked::CHECKED_FUNCTIONS } else { &FUNCTIONS }).as_ptr() as usize
}

/// JNI specification, "Resolving Native Method Names".
fn short_name(class: &[u8], method: &[u8]) -> String {
    let mut name = String::from("Java_");
    mangle(&mut name, class);
    name.push('_');
    mangle(&mut name, method);
    name
}

fn long_name(mut name: String, descriptor: &[u8]) -> String {
    name.push_str("__");
    jvm_classfile::descriptor::parameters(descriptor).for_each(|parameter| mangle(&mut name, parameter));
    name
}

fn mangle(name: &mut String, text: &[u8]) {
    for unit in mutf8::units(text) {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() => name.push(byte.into()),
            Ok(b'/') => name.push('_'),
            Ok(b'_') => name.push_str("_1"),
            Ok(b';') => name.push_str("_2"),
            Ok(b'[') => name.push_str("_3"),
            _ => write!(name, "_0{unit:04x}").expect("a string accepts any text"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_mangled_as_jni_specifies() {
        let short = short_name("p/q_r/Outer$Ünter".as_bytes(), b"f");
        assert_eq!(short, "Java_p_q_1r_Outer_00024_000dcnter_f");
        assert_eq!(long_name("f".into(), b"(I[Ljava/lang/String;)D"), "f__I_3Ljava_lang_String_2");
        assert_eq!(long_name("f".into(), b"()V"), "f__");
    }
}
