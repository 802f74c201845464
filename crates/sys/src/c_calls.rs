//! Calling C with any signature, and reading variadic arguments.

use smallvec::SmallVec;

pub use crate::arch::c_calls::*;

pub const FLOAT_REGISTERS: usize = 8;

/// The [`INTEGER_ARGUMENTS`], of which the first [`INTEGER_REGISTERS`] take ordinary ones, and then the floating-point
/// registers.
pub type ArgumentRegisters = [u64; INTEGER_ARGUMENTS.len() + FLOAT_REGISTERS];
/// The registers that can hold a struct that is returned: the [`INTEGER_RESULTS`], and then the floating-point ones.
pub type ResultRegisters = [u64; INTEGER_RESULTS.len() + FLOAT_RESULTS];

/// The two registers that can hold a result. A function that returns this serves every scalar return type, if C
/// calls it through [`returning_registers`](crate::returning_registers).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Registers {
    pub integer: u64,
    pub float: f64,
}

impl Registers {
    #[inline]
    pub const fn both(word: u64) -> Registers {
        Registers { integer: word, float: f64::from_bits(word) }
    }
}

/// The arguments of a call to C.
#[derive(Default)]
pub struct Call {
    registers: ArgumentRegisters,
    integers: usize,
    floats: usize,
    stack: SmallVec<[u64; 8]>,
}

impl Call {
    #[inline]
    pub fn integer(&mut self, word: u64) {
        if self.integers < INTEGER_REGISTERS {
            self.registers[self.integers] = word;
            self.integers += 1;
        } else {
            self.stack.push(word);
        }
    }

    #[inline]
    pub fn float(&mut self, bits: u64) {
        if self.floats < FLOAT_REGISTERS {
            self.registers[INTEGER_ARGUMENTS.len() + self.floats] = bits;
            self.floats += 1;
        } else {
            self.stack.push(bits);
        }
    }

    /// # Safety
    /// `function` is a C function that takes these arguments.
    #[inline]
    pub unsafe fn make(&self, function: usize) -> Registers {
        // SAFETY: the caller's promise.
        unsafe { call(function, &self.registers, self.stack.as_ptr(), self.stack.len()) }
    }
}

/// The most integer arguments that [`call_directly`] takes.
pub const MOST_INTEGERS: usize = 12;

/// The floating-point argument registers, as bits.
pub type FloatRegisters = [u64; FLOAT_REGISTERS];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Mapping;
    use crate::c_entries::Trampoline;

    /// Weighs each of `count` pairs of an integer and a `double` by its position.
    unsafe extern "C" fn weigh(count: u64, list: &mut VaList) -> Registers {
        let mut sums = Registers::both(0);
        for position in 1..=count {
            // SAFETY: the caller passes that many pairs.
            let (integer, float) = unsafe { (list.next(false), list.next(true)) };
            sums.integer += position * integer;
            sums.float += position as f64 * f64::from_bits(float);
        }
        sums
    }
    crate::variadic!(fn weigh_variadic(1) => weigh);

    #[test]
    fn arguments_arrive_in_order_in_registers_and_on_the_stack() {
        for count in 0..20 {
            let mut call = Call::default();
            call.integer(count);
            for position in 1..=count {
                call.integer(position);
                call.float((position as f64 / 2.0).to_bits());
            }
            // SAFETY: it takes a count and that many pairs.
            let sums = unsafe { call.make(weigh_variadic as *const () as usize) };
            let squares: u64 = (1..=count).map(|position| position * position).sum();
            assert_eq!((sums.integer, sums.float), (squares, squares as f64 / 2.0));
        }
    }

    #[test]
    fn a_numbered_entry_knows_its_index() {
        unsafe fn add(list: &mut VaList, index: usize) -> Registers {
            // SAFETY: the test passes an integer.
            Registers::both(unsafe { list.next(false) } + index as u64)
        }
        crate::numbered_entries!(fn address[300] => add);
        for index in 0..300 {
            // SAFETY: the entry takes and returns an integer.
            let entry = unsafe { std::mem::transmute::<usize, extern "C" fn(usize) -> usize>(address(index)) };
            assert_eq!(entry(1000), 1000 + index);
        }
    }

    #[test]
    fn a_trampoline_passes_its_data_and_every_argument() {
        extern "C" fn serve(data: u64, registers: &ArgumentRegisters, stack: &u64, results: &mut ResultRegisters) {
            results[0] = data + registers[..INTEGER_REGISTERS].iter().sum::<u64>() + stack;
            results[INTEGER_RESULTS.len()] = registers[INTEGER_ARGUMENTS.len()];
        }
        crate::trampoline_entry!(fn enter => serve);
        let memory = Mapping::executable(size_of::<Trampoline>()).unwrap();
        let integers: Vec<u64> = (0..=INTEGER_REGISTERS).map(|bit| 1 << bit).collect();
        // SAFETY: the memory is writable and executable, and `serve` expects these arguments.
        let results = unsafe {
            (memory.start() as *mut Trampoline).write(Trampoline::new(1000, enter));
            crate::code::publish(memory.start()..memory.start() + size_of::<Trampoline>());
            call_directly(memory.start(), &integers, Some([0.5_f64.to_bits(); _]))
        };
        assert_eq!((results.integer, results.float), (1000 + integers.iter().sum::<u64>(), 0.5));
    }

    #[test]
    fn one_function_returns_either_kind_of_number() {
        extern "C" fn same(word: u64) -> Registers {
            Registers::both(word)
        }
        // SAFETY: it takes one integer.
        let results = unsafe { call_directly(crate::returning_registers!(same).addr(), &[2.5_f64.to_bits()], None) };
        assert_eq!((results.integer, results.float), (2.5_f64.to_bits(), 2.5));
    }
}
