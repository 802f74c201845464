//! Native methods that are bound straight to Rust.
//!
//! ```text
//! const TABLE: Table = natives!("java/lang/Object" {
//!     "hashCode" => hash_code,                // fn hash_code(thread: &mut Thread, this: Local) -> i32
//!     "wait" "(J)V" => wait,                  // a descriptor is needed only to tell overloads apart
//!     "registerNatives" => table::nothing,
//! });
//! ```
//!
//! A function takes `&mut Thread`, then the receiver of an instance method, then the parameters. It may leave out
//! trailing ones. See [`Parameter`] and [`Returned`] for the types, which are checked when the method is bound.

use jvm_runtime::call::{Arguments, NativeFn};
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{BasicType, ClassRef, Local, Result, Thread, throw};

/// Native methods of one class. A class may have several tables.
pub struct Table {
    pub class: &'static str,
    pub entries: &'static [Entry],
}

pub struct Entry {
    pub name: &'static str,
    /// Empty if any will do.
    pub descriptor: &'static str,
    pub signature: Signature,
    pub function: NativeFn,
}

pub struct Signature {
    parameters: &'static [BasicType],
    result: BasicType,
}

#[macro_export]
macro_rules! natives {
    ($class:literal { $($name:literal $($descriptor:literal)? => $function:expr),* $(,)? }) => {
        $crate::table::Table {
            class: $class,
            entries: &[$($crate::table::Entry {
                name: $name,
                descriptor: concat!($($descriptor)?),
                signature: $crate::table::Signature::of(&$function),
                function: |thread, arguments| {
                    let function = $function;
                    // SAFETY: the method is bound only if its types agree with the signature.
                    unsafe { $crate::table::Native::run(&function, thread, arguments) }
                },
            }),*],
        }
    };
}
pub use natives;

/// A `void` method that has nothing to do in this VM, such as `registerNatives`.
pub fn nothing(_: &mut Thread) {}

pub(crate) fn find<'t>(
    tables: impl Iterator<Item = &'t Table>,
    class: &[u8],
    name: &[u8],
    descriptor: &[u8],
) -> Option<&'static Entry> {
    let mut entries = tables.filter(|table| table.class.as_bytes() == class).flat_map(|table| table.entries);
    entries.find(|entry| entry.names(name, descriptor))
}

impl Entry {
    pub fn names(&self, name: &[u8], descriptor: &[u8]) -> bool {
        self.name.as_bytes() == name && (self.descriptor.is_empty() || self.descriptor.as_bytes() == descriptor)
    }
}

impl Signature {
    pub const fn of<P, F: Native<P>>(_: &F) -> Signature {
        F::SIGNATURE
    }

    /// Whether a method with these argument types, the receiver included, may be bound. An `i32` may stand for any
    /// narrower integer.
    pub fn admits(&self, arguments: &[BasicType], result: BasicType) -> bool {
        use BasicType::{Boolean, Byte, Char, Int, Short};
        let agree = |ours: BasicType, java: BasicType| {
            ours == java || ours == Int && matches!(java, Boolean | Byte | Char | Short)
        };
        self.parameters.len() <= arguments.len()
            && self.parameters.iter().zip(arguments).all(|(&ours, &java)| agree(ours, java))
            && agree(self.result, result)
    }
}

/// A Rust function that can implement a native method. `P` is the tuple of its parameters.
pub trait Native<P> {
    const SIGNATURE: Signature;

    /// # Safety
    /// The signature admits the running method.
    unsafe fn run(&self, thread: &mut Thread, arguments: Arguments) -> Result<u64>;
}

macro_rules! arities {
    ($(($($parameter:ident $index:tt)*))*) => {$(
        impl<F, R: Returned, $($parameter: Parameter),*> Native<($($parameter,)*)> for F
        where
            F: Fn(&mut Thread, $($parameter),*) -> R,
        {
            const SIGNATURE: Signature = Signature { parameters: &[$($parameter::TYPE),*], result: R::TYPE };

            #[inline(always)]
            unsafe fn run(&self, thread: &mut Thread, _arguments: Arguments) -> Result<u64> {
                let _values = ($(
                    // SAFETY: the caller's promise.
                    unsafe { $parameter::read(thread, _arguments, $index) }?,
                )*);
                self(thread, $(_values.$index),*).into_word(thread)
            }
        }
    )*};
}

arities! {
    ()
    (A 0)
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 G 5)
    (A 0 B 1 C 2 D 3 E 4 G 5 H 6)
    (A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7)
    (A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7 J 8)
    (A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7 J 8 K 9)
}

/// A primitive, a [`Local`], or a [`ClassRef`] for a `Class`. Null throws `NullPointerException` unless the type is an
/// `Option`.
pub trait Parameter: Sized {
    const TYPE: BasicType;

    /// It collects only if it throws.
    ///
    /// # Safety
    /// The argument is of this type.
    unsafe fn read(thread: &mut Thread, arguments: Arguments, index: usize) -> Result<Self>;
}

/// `()`, a type that can be a [`Parameter`], or a `Result` of one.
pub trait Returned {
    const TYPE: BasicType;

    fn into_word(self, thread: &Thread) -> Result<u64>;
}

macro_rules! primitives {
    ($($rust:ty: $java:ident, $from_word:expr, $to_word:expr;)*) => {$(
        impl Parameter for $rust {
            const TYPE: BasicType = BasicType::$java;

            #[inline(always)]
            unsafe fn read(_: &mut Thread, arguments: Arguments, index: usize) -> Result<Self> {
                let convert: fn(u64) -> Self = $from_word;
                Ok(convert(arguments.word(index)))
            }
        }

        impl Returned for $rust {
            const TYPE: BasicType = BasicType::$java;

            #[inline(always)]
            fn into_word(self, _: &Thread) -> Result<u64> {
                let convert: fn(Self) -> u64 = $to_word;
                Ok(convert(self))
            }
        }
    )*};
}

primitives! {
    bool: Boolean, |word| word as u32 != 0, u64::from;
    u8: Boolean, |word| word as u8, |value| u64::from(value != 0);
    i8: Byte, |word| word as i8, |value| value as u64;
    u16: Char, |word| word as u16, u64::from;
    i16: Short, |word| word as i16, |value| value as u64;
    i32: Int, |word| word as i32, |value| value as u64;
    i64: Long, |word| word as i64, |value| value as u64;
    f32: Float, |word| f32::from_bits(word as u32), |value| value.to_bits().into();
    f64: Double, f64::from_bits, f64::to_bits;
}

macro_rules! references {
    ($($rust:ty, $from_local:expr, $to_word:expr;)*) => {$(
        impl Parameter for $rust {
            const TYPE: BasicType = BasicType::Reference;

            #[inline(always)]
            unsafe fn read(thread: &mut Thread, arguments: Arguments, index: usize) -> Result<Self> {
                let convert: fn(&mut Thread, Option<Local>) -> Result<Self> = $from_local;
                // SAFETY: the caller's promise.
                let object = unsafe { arguments.object(thread, index) };
                convert(thread, object)
            }
        }

        impl Returned for $rust {
            const TYPE: BasicType = BasicType::Reference;

            #[inline(always)]
            fn into_word(self, thread: &Thread) -> Result<u64> {
                let convert: fn(&Thread, Self) -> u64 = $to_word;
                Ok(convert(thread, self))
            }
        }
    )*};
}

references! {
    Option<Local>, |_, object| Ok(object), Thread::word;
    Local, throw::if_null, |thread, object| thread.obj(object).word();
    ClassRef, mirrored, |_, class| class.mirror().address() as u64;
    Option<ClassRef>,
        |thread, mirror| mirror.map(|_| mirrored(thread, mirror)).transpose(),
        |_, class| class.map_or(0, |class| class.mirror().address() as u64);
}

/// The class that a `java.lang.Class` stands for.
#[inline]
pub fn mirrored(thread: &mut Thread, mirror: Option<Local>) -> Result<ClassRef> {
    let mirror = throw::if_null(thread, mirror)?;
    thread.obj(mirror).as_class().ok_or_else(|| throw::new(thread, &ILLEGAL_ARGUMENT, "not a java.lang.Class"))
}

impl Returned for () {
    const TYPE: BasicType = BasicType::Void;

    #[inline(always)]
    fn into_word(self, _: &Thread) -> Result<u64> {
        Ok(0)
    }
}

impl<T: Returned> Returned for Result<T> {
    const TYPE: BasicType = T::TYPE;

    #[inline(always)]
    fn into_word(self, thread: &Thread) -> Result<u64> {
        self?.into_word(thread)
    }
}
