//! Starting a shared library as a program.

/// Defines `$name`, an ELF entry point that calls `$main` with the [arguments](crate::process::arguments_on).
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
            std::arch::naked_asm!("mov x29, 0", "mov x30, 0", "mov x0, sp", "bl {}", sym begin)
        }
    };
}
