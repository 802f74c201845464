//! The transcendental functions of `java.lang.Math`. Both tiers call these, so a result never changes when its method is
//! compiled. `StrictMath` keeps the class library's own.
//!
//! Each result is the `double` nearest to the true one. That gives the accuracy, the monotonicity and the exact cases that
//! `Math` promises, and one result on every processor and with every C library.

mod fixed;
mod quick_power;
mod quick_sine;
mod remainder;

pub use remainder::remainder;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Function {
    Sin,
    Cos,
    Tan,
    Exp,
    Log,
    Log10,
    Pow,
}

impl Function {
    /// The function that stands in for this method of the boot loader.
    pub fn of(class: &[u8], name: &[u8]) -> Option<Function> {
        Some(match name {
            _ if class != b"java/lang/Math" => return None,
            b"sin" => Function::Sin,
            b"cos" => Function::Cos,
            b"tan" => Function::Tan,
            b"exp" => Function::Exp,
            b"log" => Function::Log,
            b"log10" => Function::Log10,
            b"pow" => Function::Pow,
            _ => return None,
        })
    }

    /// Only `Pow` reads the second operand.
    pub fn entry(self) -> extern "C" fn(f64, f64) -> f64 {
        macro_rules! unary {
            ($name:ident) => {{
                extern "C" fn $name(x: f64, _: f64) -> f64 {
                    pxfm::$name(x)
                }
                $name
            }};
        }
        match self {
            Function::Sin => sin,
            Function::Cos => cos,
            Function::Tan => unary!(f_tan),
            Function::Exp => unary!(f_exp),
            Function::Log => unary!(f_log),
            Function::Log10 => unary!(f_log10),
            Function::Pow => pow,
        }
    }
}

extern "C" fn sin(angle: f64, _: f64) -> f64 {
    quick_sine::sin::<0>(angle).unwrap_or_else(|| pxfm::f_sin(angle))
}

extern "C" fn cos(angle: f64, _: f64) -> f64 {
    quick_sine::sin::<1>(angle).unwrap_or_else(|| pxfm::f_cos(angle))
}

extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 {
        return base * base;
    }
    if exponent == 0.5 && base > 0.0 {
        return base.sqrt();
    }
    match quick_power::pow(base, exponent) {
        Some(power) => power,
        // C departs from Java for a signalling NaN to the zeroth, and in giving 1 for the case after that.
        None if exponent == 0.0 => 1.0,
        None if base.abs() == 1.0 && !exponent.is_finite() => f64::NAN,
        None => pxfm::f_pow(base, exponent),
    }
}
