//! The functions that the VM exports, and standing in for `libjvm.so` in a program that was linked without that name.
//!
//! The JDK's libraries import the VM's C functions from `libjvm.so`, and link arguments do not reach a Rust library's
//! users. So the VM writes a shared object of that name in memory. It has no code, only the functions' addresses.

use std::ffi::CString;

use jvm_sys::library::Library;

const SONAME: &str = "libjvm.so";
/// The symbol version that the JDK's libraries ask for.
const VERSION: &str = "SUNWprivate_1.1";

/// An entry of a C function table.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Function(pub *const ());

// SAFETY: it is null or the address of code.
unsafe impl Sync for Function {}
// SAFETY: as above.
unsafe impl Send for Function {}

impl Function {
    pub const RESERVED: Function = Function(std::ptr::null());
}

pub struct Export {
    pub name: &'static str,
    pub function: Function,
}

/// Adds `#[no_mangle]` functions to [`exports`]. The `export!` macro does this by itself.
#[macro_export]
macro_rules! list_exports {
    ($($name:ident)*) => {$(
        const _: () = {
            #[used]
            #[unsafe(link_section = "jvm_exports")]
            static EXPORT: $crate::exports::Export =
                $crate::exports::Export { name: stringify!($name), function: $crate::exports::Function($name as *const ()) };
        };
    )*};
}

pub fn exports() -> &'static [Export] {
    unsafe extern "C" {
        static __start_jvm_exports: u8;
        static __stop_jvm_exports: u8;
    }
    let (start, stop) = ((&raw const __start_jvm_exports).cast::<Export>(), &raw const __stop_jvm_exports);
    // SAFETY: the linker puts these symbols around the section, which only `list_exports!` adds to.
    unsafe { std::slice::from_raw_parts(start, (stop.addr() - start.addr()) / size_of::<Export>()) }
}

/// Makes `libjvm.so` mean this VM, unless it does already. It fails if the process has another VM's.
pub(crate) fn stand_in_for_libjvm() -> Result<(), String> {
    let failed = |reason: &dyn std::fmt::Display| format!("Could not stand in for {SONAME}: {reason}");
    let c_string = |text: &str| CString::new(text).expect("it has no NUL");
    if let Some(present) = Library::loaded(&c_string(SONAME)) {
        let is_ours = |export: &Export| present.symbol(&c_string(export.name)) == Some(export.function.0.addr());
        return exports()
            .first()
            .is_some_and(is_ours)
            .then_some(())
            .ok_or_else(|| failed(&"the process has another VM's"));
    }
    let functions: Vec<_> = exports().iter().map(|export| (export.name, export.function.0.addr())).collect();
    Library::of_addresses(SONAME, VERSION, &functions).map(drop).map_err(|error| failed(&error))
}
