//! The transcendental functions of `java.lang.Math`, from the C library. Both tiers call these, so a result never
//! changes when its method is compiled. `StrictMath` keeps the class library's own.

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
                    x.$name()
                }
                $name
            }};
        }
        match self {
            Function::Sin => unary!(sin),
            Function::Cos => unary!(cos),
            Function::Tan => unary!(tan),
            Function::Exp => unary!(exp),
            Function::Log => unary!(ln),
            Function::Log10 => unary!(log10),
            Function::Pow => pow,
        }
    }
}

extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    match exponent {
        2.0 => base * base,
        // Here C gives 1.
        _ if base.abs() == 1.0 && !exponent.is_finite() => f64::NAN,
        _ => base.powf(exponent),
    }
}
