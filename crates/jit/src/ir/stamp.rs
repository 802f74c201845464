//! What is known about a value without running the code.

use super::{ClassId, Mem, Ty};

/// The questions that the optimiser asks about classes.
pub(crate) trait Types {
    fn is_subtype(&self, sub: ClassId, sup: ClassId) -> bool;
    /// Whether the class can never have a subtype other than itself.
    fn is_final(&self, class: ClassId) -> bool;
    /// Whether no object can be an instance of both.
    fn are_disjoint(&self, a: ClassId, b: ClassId) -> bool;
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Stamp {
    Any,
    /// The least and greatest values of an integer.
    Range(i64, i64),
    Ref(RefStamp),
}

#[derive(Clone, Copy, PartialEq, Debug, Default)]
pub(crate) struct RefStamp {
    /// A class that the object, if there is one, is an instance of.
    pub(crate) class: Option<ClassId>,
    /// Whether it is exactly that class.
    pub(crate) exact: bool,
    pub(crate) non_null: bool,
}

impl Stamp {
    pub(crate) const NON_NULL: Stamp = Stamp::Ref(RefStamp { class: None, exact: false, non_null: true });
    pub(crate) const LENGTH: Stamp = Stamp::Range(0, i32::MAX as i64);

    /// The stamp of every value of a type.
    pub(crate) fn of(ty: Ty) -> Stamp {
        match ty {
            Ty::Int => Stamp::Range(i32::MIN.into(), i32::MAX.into()),
            Ty::Long => Stamp::Range(i64::MIN, i64::MAX),
            Ty::Ref => Stamp::Ref(RefStamp::default()),
            Ty::Void | Ty::Float | Ty::Double | Ty::Vector(_) => Stamp::Any,
        }
    }

    pub(crate) fn loaded(mem: Mem) -> Stamp {
        match mem {
            Mem::I8 => Stamp::Range(i8::MIN.into(), i8::MAX.into()),
            Mem::U8 => Stamp::Range(0, u8::MAX.into()),
            Mem::I16 => Stamp::Range(i16::MIN.into(), i16::MAX.into()),
            Mem::U16 => Stamp::Range(0, u16::MAX.into()),
            _ => Stamp::of(mem.ty()),
        }
    }

    /// An object of exactly this class.
    pub(crate) fn exactly(class: ClassId) -> Stamp {
        Stamp::Ref(RefStamp { class: Some(class), exact: true, non_null: true })
    }

    pub(crate) fn instance(class: ClassId, non_null: bool, types: &dyn Types) -> Stamp {
        Stamp::Ref(RefStamp { class: Some(class), exact: types.is_final(class), non_null })
    }

    pub(crate) fn range(self) -> (i64, i64) {
        match self {
            Stamp::Range(low, high) => (low, high),
            _ => (i64::MIN, i64::MAX),
        }
    }

    pub(crate) fn reference(self) -> RefStamp {
        match self {
            Stamp::Ref(stamp) => stamp,
            _ => RefStamp::default(),
        }
    }

    /// The stamp of a value that has both stamps. Where they contradict each other the code is dead.
    pub(crate) fn and(self, other: Stamp, types: &dyn Types) -> Stamp {
        match (self, other) {
            (Stamp::Range(a, b), Stamp::Range(c, d)) if a.max(c) <= b.min(d) => Stamp::Range(a.max(c), b.min(d)),
            (Stamp::Ref(a), Stamp::Ref(b)) => {
                let keep_first = match (a.class, b.class) {
                    (Some(x), Some(y)) => a.exact || (!b.exact && types.is_subtype(x, y)),
                    (_, second) => second.is_none(),
                };
                Stamp::Ref(RefStamp { non_null: a.non_null || b.non_null, ..if keep_first { a } else { b } })
            }
            _ => self,
        }
    }

    /// The stamp of a value that has one stamp or the other.
    pub(crate) fn or(self, other: Stamp, types: &dyn Types) -> Stamp {
        match (self, other) {
            (Stamp::Range(a, b), Stamp::Range(c, d)) => Stamp::Range(a.min(c), b.max(d)),
            (Stamp::Ref(a), Stamp::Ref(b)) => {
                let class = match (a.class, b.class) {
                    (Some(x), Some(y)) if types.is_subtype(x, y) => Some(y),
                    (Some(x), Some(y)) if types.is_subtype(y, x) => Some(x),
                    _ => None,
                };
                let exact = a.exact && b.exact && a.class == b.class;
                Stamp::Ref(RefStamp { class, exact, non_null: a.non_null && b.non_null })
            }
            _ => Stamp::Any,
        }
    }
}
