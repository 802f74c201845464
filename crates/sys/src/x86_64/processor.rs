//! Instructions that only some processors have, and those that Rust has no name for.

use std::arch::asm;
use std::arch::x86_64::{__m256i, _MM_HINT_T0, _mm_clflush, _mm_prefetch};

use crate::avx512::Avx512;

/// A bit for each optional instruction set that compiled code may use.
pub fn features() -> u64 {
    macro_rules! bits {
        ($($feature:tt)*) => { [$(is_x86_feature_detected!($feature)),*] };
    }
    let features = bits!("sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "lzcnt" "bmi1" "bmi2" "cmpxchg16b" "adx" "aes" "sha"
        "pclmulqdq" "avx" "avx2" "fma" "avx512f" "avx512dq" "avx512vl" "avx512bw" "avx512vbmi" "avx512bitalg");
    features.into_iter().chain([Avx512::detect().is_some()]).fold(0, |all, has| all << 1 | u64::from(has))
}

/// Whether one instruction rounds a floating-point number to a whole one.
#[inline]
pub fn has_rounding() -> bool {
    is_x86_feature_detected!("sse4.1")
}

#[inline]
pub fn has_fused_multiply_add() -> bool {
    is_x86_feature_detected!("fma")
}

/// Runs `work` if `mul_add` can be one instruction in it. `work` must be inlined.
#[inline(always)]
pub fn with_fused_multiply_add<T>(work: impl FnOnce() -> T) -> Option<T> {
    #[target_feature(enable = "fma")]
    fn run<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    // SAFETY: the processor has the instructions.
    has_fused_multiply_add().then(|| unsafe { run(work) })
}

/// Runs `work`, compiled with a bit-counting instruction if the processor has one. `work` must be inlined.
#[inline(always)]
pub fn with_popcount<T>(work: impl FnOnce() -> T) -> T {
    #[target_feature(enable = "popcnt")]
    fn run<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    if is_x86_feature_detected!("popcnt") {
        // SAFETY: the processor has the instruction.
        return unsafe { run(work) };
    }
    work()
}

/// Runs `work`, compiled for AVX2 if it has many `elements` and the processor has that. `work` must be inlined.
#[inline(always)]
pub fn with_wide_vectors<T>(elements: usize, work: impl FnOnce() -> T) -> T {
    #[target_feature(enable = "avx2")]
    fn run<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    if elements >= 32 && is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has the instructions.
        return unsafe { run(work) };
    }
    work()
}

/// Starts loading the cache line at `address`.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) }
}

/// Writes the cache line at `address` to memory.
///
/// # Safety
/// The address is mapped.
#[inline]
pub unsafe fn write_back(address: usize) {
    // SAFETY: the caller's promise.
    unsafe { _mm_clflush(address as *const u8) }
}

/// Copies four words, each in one piece. A vector move may be split, but only at a cache line.
///
/// # Safety
/// Both ranges are aligned and hold four words.
#[inline(always)]
pub(crate) unsafe fn copy_four_words(from: *const u32, to: *mut u32) {
    // SAFETY: the caller's promise.
    unsafe {
        asm!("movups {v}, [{}]", "movups [{}], {v}", in(reg) from, in(reg) to, v = out(xmm_reg) _,
             options(nostack, preserves_flags));
    }
}

/// As [`copy_whole_words`](crate::memory::copy_whole_words), for at least sixteen.
///
/// # Safety
/// The same, and the processor has AVX.
#[target_feature(enable = "avx")]
pub(crate) unsafe fn copy_many_words(from: *const u32, to: *mut u32, count: usize) {
    const GROUP: usize = 16;
    let read = |index: usize| {
        let (a, b): (__m256i, __m256i);
        // SAFETY: callers pass indices in range.
        unsafe {
            asm!("vmovups {a}, [{0}]", "vmovups {b}, [{0} + 32]", in(reg) from.add(index), a = out(ymm_reg) a,
                 b = out(ymm_reg) b, options(nostack, preserves_flags, readonly));
        }
        (a, b)
    };
    // SAFETY: callers pass indices in range.
    let write = |index: usize, (a, b): (__m256i, __m256i)| unsafe {
        asm!("vmovups [{0}], {a}", "vmovups [{0} + 32], {b}", in(reg) to.add(index), a = in(ymm_reg) a,
             b = in(ymm_reg) b, options(nostack, preserves_flags));
    };
    // The groups between the first and the last are stored at whole cache lines.
    let (first, last, start) = (read(0), read(count - GROUP), to.addr().wrapping_neg() / 4 % GROUP);
    let middle = (0..(count - start) / GROUP).map(|group| start + group * GROUP);
    if to.addr().wrapping_sub(from.addr()) >= count * 4 {
        for index in middle {
            write(index, read(index));
        }
    } else {
        for index in middle.rev() {
            write(index, read(index));
        }
    }
    write(0, first);
    write(count - GROUP, last);
}

/// Whether the processor keeps all accesses in order, except for a load after a store. Acquiring, releasing and
/// publishing then need no fence.
pub const ORDERS_ACCESSES: bool = true;
