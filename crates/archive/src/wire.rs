//! The encoding of entries: numbers of variable length, and classes by their position in a table.

use std::ops::Range;

use jvm_classfile::flat::Handler;
use jvm_runtime::{BasicType, ClassRef, MethodKind, MethodRef};
use rustc_hash::FxHashMap;

/// A value that can be part of an entry.
pub trait Wire: Sized {
    fn put(&self, output: &mut Encoder);
    fn get(input: &mut Decoder) -> Option<Self>;
}

#[derive(Default)]
pub struct Encoder {
    pub(crate) bytes: Vec<u8>,
    /// The classes that the entry names, each once.
    pub(crate) classes: Vec<ClassRef>,
    positions: FxHashMap<ClassRef, u32>,
    /// Something was put that a later run could not find again.
    pub(crate) failed: bool,
}

pub struct Decoder<'a> {
    pub(crate) rest: &'a [u8],
    pub(crate) classes: &'a [ClassRef],
}

impl Encoder {
    /// The encoding of a value that names no class.
    pub fn bytes_of(value: &impl Wire) -> Option<Vec<u8>> {
        let mut output = Encoder::default();
        output.put(value);
        output.into_bytes()
    }

    /// What has been put, which names no class.
    pub fn into_bytes(self) -> Option<Vec<u8>> {
        (!self.failed && self.classes.is_empty()).then_some(self.bytes)
    }

    #[inline]
    pub fn put<T: Wire>(&mut self, value: &T) {
        value.put(self);
    }

    pub fn put_slice<T: Wire>(&mut self, values: &[T]) {
        self.put(&values.len());
        values.iter().for_each(|value| self.put(value));
    }

    /// For [`Decoder::get_bytes`].
    pub fn put_bytes(&mut self, bytes: &[u8]) {
        self.put(&bytes.len());
        self.bytes.extend_from_slice(bytes);
    }

    /// Adds a class to the table, and returns its position.
    pub(crate) fn list(&mut self, class: ClassRef) -> u32 {
        *self.positions.entry(class).or_insert_with(|| {
            self.classes.push(class);
            self.classes.len() as u32 - 1
        })
    }
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Decoder<'a> {
        Decoder { rest: bytes, classes: &[] }
    }

    #[inline]
    pub fn get<T: Wire>(&mut self) -> Option<T> {
        T::get(self)
    }

    pub fn get_bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.get()?;
        self.rest.split_off(..length)
    }
}

/// Implements [`Wire`] for a struct, all of whose fields must be named.
#[macro_export]
macro_rules! wire_struct {
    ($name:ident { $($field:ident),* }) => {
        impl $crate::wire::Wire for $name {
            fn put(&self, output: &mut $crate::wire::Encoder) {
                $(output.put(&self.$field);)*
            }

            fn get(input: &mut $crate::wire::Decoder) -> Option<Self> {
                Some($name { $($field: input.get()?),* })
            }
        }
    };
}

/// Implements [`Wire`] for an enum, all of whose variants must be named, each with a number of its own.
#[macro_export]
macro_rules! wire_enum {
    ($name:ident { $($tag:literal $variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* }) => {
        impl $crate::wire::Wire for $name {
            fn put(&self, output: &mut $crate::wire::Encoder) {
                match self {
                    $($name::$variant $(($($item),*))? $({ $($field),* })? => {
                        output.put::<u8>(&$tag);
                        $($(output.put($item);)*)?
                        $($(output.put($field);)*)?
                    })*
                }
            }

            fn get(input: &mut $crate::wire::Decoder) -> Option<Self> {
                match input.get::<u8>()? {
                    $($tag => {
                        $($(let $item = input.get()?;)*)?
                        Some($name::$variant $(($($item),*))? $({ $($field: input.get()?),* })?)
                    })*
                    _ => None,
                }
            }
        }
    };
}

impl Wire for u64 {
    #[inline]
    fn put(&self, output: &mut Encoder) {
        let mut rest = *self;
        while rest >= 0x80 {
            output.bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        output.bytes.push(rest as u8);
    }

    #[inline]
    fn get(input: &mut Decoder) -> Option<u64> {
        let (mut value, mut shift) = (0, 0);
        loop {
            let byte = *input.rest.split_off_first()?;
            value |= u64::from(byte & 0x7f).checked_shl(shift)?;
            if byte < 0x80 {
                return Some(value);
            }
            shift += 7;
        }
    }
}

macro_rules! numbers {
    ($($type:ty as $unsigned:ty),*) => {$(
        impl Wire for $type {
            #[inline]
            fn put(&self, output: &mut Encoder) {
                output.put(&(*self as $unsigned as u64));
            }

            #[inline]
            fn get(input: &mut Decoder) -> Option<$type> {
                input.get::<u64>().map(|value| value as $type)
            }
        }
    )*};
}
numbers!(u8 as u8, u16 as u16, u32 as u32, i32 as u32, usize as usize);

impl Wire for bool {
    fn put(&self, output: &mut Encoder) {
        output.put(&u8::from(*self));
    }

    fn get(input: &mut Decoder) -> Option<bool> {
        input.get::<u8>().map(|value| value != 0)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, output: &mut Encoder) {
        output.put(&self.is_some());
        self.iter().for_each(|value| output.put(value));
    }

    fn get(input: &mut Decoder) -> Option<Self> {
        if input.get()? { input.get().map(Some) } else { Some(None) }
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, output: &mut Encoder) {
        output.put_slice(self);
    }

    fn get(input: &mut Decoder) -> Option<Self> {
        let length = input.get::<usize>().filter(|&length| length <= input.rest.len())?;
        let mut values = Vec::with_capacity(length);
        for _ in 0..length {
            values.push(input.get()?);
        }
        Some(values)
    }
}

impl<T: Wire> Wire for Box<[T]> {
    fn put(&self, output: &mut Encoder) {
        output.put_slice(self);
    }

    fn get(input: &mut Decoder) -> Option<Self> {
        input.get().map(Vec::into_boxed_slice)
    }
}

macro_rules! tuples {
    ($(($($type:ident $position:tt),*))*) => {$(
        impl<$($type: Wire),*> Wire for ($($type,)*) {
            fn put(&self, output: &mut Encoder) {
                $(output.put(&self.$position);)*
            }

            fn get(input: &mut Decoder) -> Option<Self> {
                Some(($(input.get::<$type>()?,)*))
            }
        }
    )*};
}
tuples!((A 0, B 1) (A 0, B 1, C 2));

impl Wire for ClassRef {
    fn put(&self, output: &mut Encoder) {
        let position = output.list(*self);
        output.put(&position);
    }

    fn get(input: &mut Decoder) -> Option<ClassRef> {
        input.classes.get(input.get::<usize>()?).copied()
    }
}

impl Wire for MethodRef {
    fn put(&self, output: &mut Encoder) {
        output.failed |= matches!(self.kind(), MethodKind::Linker(_)) || *self.origin() != self.class();
        output.put(&(self.class(), self.index()));
    }

    fn get(input: &mut Decoder) -> Option<MethodRef> {
        input.get::<ClassRef>()?.method(input.get()?)
    }
}

type Span = Range<u32>;
wire_struct!(Span { start, end });
wire_struct!(Handler { start, end, target, catch_type });
wire_enum!(BasicType { 0 Boolean, 1 Byte, 2 Char, 3 Short, 4 Int, 5 Long, 6 Float, 7 Double, 8 Reference, 9 Void });
