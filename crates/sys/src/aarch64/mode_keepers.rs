//! Finding the C functions that cannot change the floating-point mode. Here reading the mode costs less than asking that.

#[inline(always)]
pub fn keeps_mode(_function: usize, _takes_interface: bool) -> bool {
    false
}

pub(crate) fn forget_verdicts() {}
