//! Where fields lie in objects and in static areas.

use std::ops::Range;

use jvm_classfile::access::STATIC;

use crate::BasicType;
use crate::member::Member;

/// The sizes of a class's instances and static area, and where their references are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// The size of an instance in bytes, header included, rounded up to a multiple of 8.
    pub instance_size: u32,
    /// The offsets of an instance's reference fields in ascending order, inherited and injected ones included.
    pub reference_offsets: Box<[u32]>,
    /// The size of the static area in bytes, rounded up to a multiple of 8.
    pub static_size: u32,
    /// The number of reference fields that the static area starts with.
    pub static_reference_count: u32,
    /// The bytes that a subclass may use.
    free: Space,
}

/// Everything from `end` on, and some holes before it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Space {
    holes: Vec<Range<u32>>,
    end: u32,
}

impl Layout {
    /// The layout of an object without fields.
    pub(crate) fn header(size: u32) -> Layout {
        Layout {
            instance_size: size.next_multiple_of(8),
            free: Space { holes: Vec::new(), end: size },
            ..Layout::default()
        }
    }

    /// Lays out a subclass, and stores each field's offset in its `slot`.
    ///
    /// Each of `injected` is a type and a place for the offset.
    pub(crate) fn extend<'a>(
        &self,
        reference_size: u32,
        injected: impl Iterator<Item = (BasicType, &'a mut u32)>,
        fields: &mut [Member],
        bytes: &[u8],
    ) -> Layout {
        let size_of = |basic| primitive_size(basic).unwrap_or(reference_size);
        let type_of = |field: &Member| BasicType::from_descriptor(field.descriptor(bytes));
        let mut free = self.free.clone();
        let mut references = self.reference_offsets.to_vec();
        for (basic, offset) in injected {
            *offset = free.append(size_of(basic));
            if primitive_size(basic).is_none() {
                references.push(*offset);
            }
        }

        let mut statics = Space::default();
        let mut static_reference_count = 0;
        for field in fields.iter_mut() {
            if field.flags.any(STATIC) && primitive_size(type_of(field)).is_none() {
                field.slot = statics.append(reference_size);
                static_reference_count += 1;
            }
        }

        // Largest first, so that smaller fields fill what alignment leaves. References (`None`) stay together.
        for group in [Some(8), Some(4), None, Some(2), Some(1)] {
            let size = group.unwrap_or(reference_size);
            for field in fields.iter_mut().filter(|field| primitive_size(type_of(field)) == group) {
                if !field.flags.any(STATIC) {
                    field.slot = free.take(size);
                    references.extend(group.is_none().then_some(field.slot));
                } else if group.is_some() {
                    field.slot = statics.take(size);
                }
            }
        }
        references.sort_unstable();
        Layout {
            instance_size: free.end.next_multiple_of(8),
            reference_offsets: references.into(),
            static_size: statics.end.next_multiple_of(8),
            static_reference_count,
            free,
        }
    }
}

impl Space {
    /// Takes `size` naturally aligned bytes from the first hole that has them, or else from the end.
    fn take(&mut self, size: u32) -> u32 {
        let fits = |hole: &Range<u32>| hole.start.next_multiple_of(size) + size <= hole.end;
        let Some(index) = self.holes.iter().position(fits) else { return self.append(size) };
        let Range { start, end } = self.holes[index];
        let offset = start.next_multiple_of(size);
        self.holes
            .splice(index..=index, [start..offset, offset + size..end].into_iter().filter(|hole| !hole.is_empty()));
        offset
    }

    fn append(&mut self, size: u32) -> u32 {
        let offset = self.end.next_multiple_of(size);
        if offset > self.end {
            self.holes.push(self.end..offset);
        }
        self.end = offset + size;
        offset
    }
}

fn primitive_size(basic: BasicType) -> Option<u32> {
    match basic {
        BasicType::Boolean | BasicType::Byte => Some(1),
        BasicType::Char | BasicType::Short => Some(2),
        BasicType::Int | BasicType::Float => Some(4),
        BasicType::Long | BasicType::Double => Some(8),
        BasicType::Reference | BasicType::Void => None,
    }
}
