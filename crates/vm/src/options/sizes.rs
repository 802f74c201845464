//! Memory sizes: how they are written, and what they are by default.

use jvm_sys::machine::{self, ControlGroups};

/// Up to this, the default heap is `MinRAMPercentage` of memory. It is also the least that `MaxRAMPercentage` gives.
const SMALL_HEAP: usize = 128 << 20;

/// The sizes that options have asked for, in bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sizes {
    pub(crate) max: Option<usize>,
    pub(crate) initial: Option<usize>,
    pub(crate) young: Option<usize>,
    pub(crate) stack: Option<usize>,
    /// `-XX:MaxRAM`
    pub(super) memory: Option<usize>,
    pub(super) max_percentage: Option<f64>,
    /// `-XX:MinRAMPercentage`, which despite its name sets the maximum heap of a small machine.
    pub(super) small_percentage: Option<f64>,
    pub(super) initial_percentage: Option<f64>,
    pub(super) ignores_container: bool,
}

impl Sizes {
    /// The maximum and initial heap sizes, by HotSpot's rules. It asks the system only if it must.
    pub(crate) fn heap(&self) -> (usize, Option<usize>) {
        let memory = std::cell::LazyCell::new(|| self.memory.unwrap_or_else(|| self.available()));
        let share = |percentage: f64| (*memory as f64 * percentage / 100.0) as usize;
        let max = self.max.unwrap_or_else(|| {
            let max = match share(self.small_percentage.unwrap_or(50.0)) {
                small @ ..SMALL_HEAP => small,
                _ => share(self.max_percentage.unwrap_or(25.0)).max(SMALL_HEAP),
            };
            // The heap reserves half as much again, and compiled code, stacks and libraries need the rest.
            let max = max.min(jvm_sys::process::address_space_limit().map_or(usize::MAX, |limit| limit / 4));
            max.max(self.initial.unwrap_or(0))
        });
        (max, self.initial.or_else(|| Some(share(self.initial_percentage?).min(max))))
    }

    fn available(&self) -> usize {
        let limit = if self.ignores_container { None } else { ControlGroups::own().and_then(|it| it.memory_limit()) };
        machine::physical_memory().min(limit.unwrap_or(usize::MAX))
    }
}

/// A decimal or `0x` number, with an optional `k`, `m`, `g` or `t` in either case.
pub(super) fn parse(text: &str) -> Option<usize> {
    let unit = text.bytes().last().and_then(|last| b"kmgt".iter().position(|&unit| unit == last.to_ascii_lowercase()));
    let number = &text[..text.len() - usize::from(unit.is_some())];
    let (digits, radix) = number.strip_prefix("0x").map_or((number, 10), |digits| (digits, 16));
    let number = usize::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    number.checked_mul(1 << unit.map_or(0, |unit| 10 * (unit + 1)))
}
