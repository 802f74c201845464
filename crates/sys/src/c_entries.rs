//! Being called by C with any signature.

pub use crate::arch::c_entries::{ENTRY_SPACING, Trampoline};

/// Defines a variadic C function with `$fixed` integer parameters. It calls `$target` with those and a `va_list`.
/// Rust cannot define such a function itself.
#[macro_export]
macro_rules! variadic {
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident($fixed:tt) => $target:path) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            $crate::entry_code!(variadic, $fixed, $target)
        }
    };
}

/// Defines `$count` C functions that take any arguments, and `$address`, which gives the address of each. They call
/// `$target` with a `va_list` of all their arguments, and their index.
#[macro_export]
macro_rules! numbered_entries {
    (fn $address:ident[$count:expr] => $target:path) => {
        fn $address(index: usize) -> usize {
            use $crate::c_calls::{Registers, VaList};
            use $crate::c_entries::ENTRY_SPACING;

            /// Each leaves an address within itself in a register that no argument uses.
            #[unsafe(naked)]
            unsafe extern "C" fn entries() {
                $crate::entry_code!(numbered, $count, gather_arguments)
            }
            $crate::variadic!(fn gather_arguments(0) => add_place);

            #[unsafe(naked)]
            unsafe extern "C" fn add_place() {
                $crate::entry_code!(add_place, finish)
            }

            unsafe extern "C" fn finish(list: &mut VaList, place: usize) -> Registers {
                // SAFETY: C has called that entry.
                unsafe { $target(list, (place - $address(0)) / ENTRY_SPACING) }
            }

            (entries as *const ()).addr().next_multiple_of(ENTRY_SPACING) + index * ENTRY_SPACING
        }
    };
}

/// Defines `$entry`, for a [`Trampoline`] to jump to. It calls the `extern "C"` function `$serve` with the trampoline's
/// data, the argument registers, the address of the stack arguments, and room for the result registers.
#[macro_export]
macro_rules! trampoline_entry {
    (fn $entry:ident => $serve:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $entry() {
            $crate::entry_code!(trampoline, $serve)
        }
    };
}

/// Defines `$name`, an ELF entry point that calls `$main` with the [arguments](crate::process::arguments_on). With it a
/// shared library starts as a program.
#[macro_export]
macro_rules! program_entry {
    ($name:ident => $main:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() -> ! {
            unsafe extern "C" fn begin(stack: *const usize) -> ! {
                // SAFETY: the dynamic linker has just left the stack so.
                std::process::exit($main(unsafe { $crate::process::arguments_on(stack) }))
            }
            $crate::entry_code!(program, begin)
        }
    };
}
