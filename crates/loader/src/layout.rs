//! Where fields lie in objects and in static areas.
//!
//! The order is that of the release's HotSpot, because libraries reach fields that reflection hides by taking their
//! offsets from a look-alike class, and keep fields apart by declaring them in different classes of a hierarchy.

use std::cmp::Reverse;
use std::ops::Range;

use bytes::Bytes;
use jvm_classfile::ClassFile;
use jvm_classfile::access::STATIC;
use rustc_hash::FxHashMap;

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
    /// The width of the padding, if `@Contended` has had an effect on the class or a superclass.
    pub padding: Option<u32>,
    /// The bytes that no field takes.
    free: Space,
}

/// What the JDK's annotation `@Contended` does. The fields are named after HotSpot's options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contended {
    /// Whether it has any effect.
    pub enable: bool,
    /// Whether it has an effect only in the classes of the boot and platform loaders.
    pub restrict: bool,
    /// How many bytes are left free around what it marks.
    pub padding_width: u32,
}

impl Default for Contended {
    fn default() -> Contended {
        Contended { enable: true, restrict: true, padding_width: 128 }
    }
}

/// What decides a class's layout, besides its own fields and those that it inherits.
#[derive(Clone, Copy)]
pub(crate) struct Packing {
    pub(crate) reference_size: u32,
    pub(crate) padding_width: u32,
    /// The descriptor of `@Contended`, if this class may use it.
    pub(crate) contended: Option<&'static [u8]>,
    /// Whether fields go into the gaps between inherited ones.
    pub(crate) fills_inherited_gaps: bool,
    /// Whether references come first if the inherited fields end with one.
    pub(crate) joins_references: bool,
}

/// Everything from `end` on, and some holes before it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Space {
    holes: Vec<Range<u32>>,
    end: u32,
}

/// A field that is to be given an offset.
struct Unplaced<'a> {
    group: Group,
    is_reference: bool,
    size: u32,
    offset: &'a mut u32,
}

/// Fields that lie together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Plain,
    /// Known by the index of its first field.
    Contended(usize),
    Static,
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

    /// Lays out the subclass that `file` declares, and stores each field's offset in its `slot`.
    ///
    /// Each of `injected` is a type and a place for the offset.
    pub(crate) fn extend<'a>(
        &self,
        packing: Packing,
        file: &ClassFile<Bytes>,
        fields: &'a mut [Member],
        injected: impl Iterator<Item = (BasicType, &'a mut u32)>,
    ) -> Layout {
        let end_of_references = self.reference_offsets.last().map(|last| last + packing.reference_size);
        let references_lead = packing.joins_references && end_of_references == Some(self.free.end);
        let mut unplaced = packing.unplaced(file, fields, injected);
        // Largest first, so that smaller fields fill what alignment leaves.
        unplaced.sort_by_key(|field| {
            let references_lead = field.group == Group::Static || (field.group == Group::Plain && references_lead);
            (field.group, field.is_reference != references_lead, Reverse(field.size))
        });

        let width = packing.padding_width;
        let is_contended = packing.contended.is_some_and(|wanted| file.annotation_types().any(|it| it == wanted));
        let mut free = if packing.fills_inherited_gaps {
            self.free.clone()
        } else {
            Space { holes: Vec::new(), end: self.free.end.next_multiple_of(packing.reference_size) }
        };
        let leading_pads = u32::from(self.padding.is_some()) + u32::from(is_contended);
        free.end += leading_pads * width;

        let mut layout = Layout { free: Space { holes: Vec::new(), end: self.free.end }, ..Layout::default() };
        let mut references = self.reference_offsets.to_vec();
        let (mut statics, mut last_group) = (Space::default(), Group::Plain);
        for Unplaced { group, is_reference, size, offset } in unplaced {
            if group == Group::Static {
                *offset = statics.take(size);
                layout.static_reference_count += u32::from(is_reference);
                continue;
            }
            if group != last_group {
                (free.end, last_group) = (free.end + width, group);
            }
            *offset = if group == Group::Plain && leading_pads == 0 { free.take(size) } else { free.append(size) };
            layout.free.end = layout.free.end.max(*offset + size);
            if is_reference {
                references.push(*offset);
            }
        }

        let has_trailing_pad = is_contended || last_group != Group::Plain;
        references.sort_unstable();
        layout.reference_offsets = references.into();
        layout.instance_size = (free.end + u32::from(has_trailing_pad) * width).next_multiple_of(8);
        layout.static_size = statics.end.next_multiple_of(8);
        layout.padding = self.padding.or(has_trailing_pad.then_some(width));
        layout.free.holes = free.holes;
        layout
    }
}

impl Packing {
    /// The fields in their order of precedence among those of one size.
    fn unplaced<'a>(
        self,
        file: &ClassFile<Bytes>,
        fields: &'a mut [Member],
        injected: impl Iterator<Item = (BasicType, &'a mut u32)>,
    ) -> Vec<Unplaced<'a>> {
        let unplaced = |group, basic, offset| {
            let size = primitive_size(basic);
            Unplaced { group, is_reference: size.is_none(), size: size.unwrap_or(self.reference_size), offset }
        };
        let (mut all, narrow): (Vec<_>, Vec<_>) = injected
            .map(|(basic, offset)| unplaced(Group::Plain, basic, offset))
            .partition(|field| field.size == 8 && !field.is_reference);
        all.reserve(fields.len());
        let mut named_groups = FxHashMap::default();
        for (index, field) in fields.iter_mut().enumerate() {
            let group = if field.flags.any(STATIC) {
                Group::Static
            } else {
                match self.contended.and_then(|wanted| file.field(index).attributes().annotation_text(wanted)) {
                    None => Group::Plain,
                    Some([]) => Group::Contended(index),
                    Some(name) => Group::Contended(*named_groups.entry(name).or_insert(index)),
                }
            };
            all.push(unplaced(group, BasicType::from_descriptor(field.descriptor(file.bytes())), &mut field.slot));
        }
        all.extend(narrow);
        all
    }
}

impl Space {
    /// Takes `size` naturally aligned bytes from the last of the smallest holes that have them, or else from the end.
    fn take(&mut self, size: u32) -> u32 {
        let holes = self.holes.iter().cloned().enumerate().rev();
        let fitting = holes.filter(|(_, hole)| hole.start.next_multiple_of(size) + size <= hole.end);
        let Some((index, Range { start, end })) = fitting.min_by_key(|(_, hole)| hole.len()) else {
            return self.append(size);
        };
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
