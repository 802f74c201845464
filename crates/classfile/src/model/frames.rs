//! The entries of a `StackMapTable` (JVMS §4.7.4).

use super::codec::{Codec, Decoder, Encoder, append, reserve};
use crate::Result;

/// A stack map frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The first frame's bytecode offset; for any other, its distance from the one before, less one.
    pub delta: u16,
    /// How it differs from the frame before.
    pub kind: FrameKind,
}

/// How a frame differs from the one before. A short form with a delta past 63 is written in its extended form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FrameKind {
    /// The same locals, and an empty stack.
    Same,
    /// As `Same`, always with a two-byte delta.
    SameExtended,
    /// The same locals, and one value on the stack.
    OneItem(VerificationType),
    /// As `OneItem`, always with a two-byte delta.
    OneItemExtended(VerificationType),
    /// One to three locals fewer, and an empty stack.
    Chop(u8),
    /// One to three locals more, and an empty stack.
    Append(Vec<VerificationType>),
    /// Everything is stated.
    Full {
        /// The locals. A `long` or `double` is one entry.
        locals: Vec<VerificationType>,
        /// The stack, from the bottom.
        stack: Vec<VerificationType>,
    },
}

/// The type of a local or an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerificationType {
    /// Unusable.
    Top,
    /// `int` or narrower.
    Integer,
    /// `float`.
    Float,
    /// `double`.
    Double,
    /// `long`.
    Long,
    /// The null reference.
    Null,
    /// `this`, before a constructor has called another.
    UninitializedThis,
    /// An instance of this `Class` constant.
    Object(u16),
    /// The result of the `new` at this bytecode offset, before its constructor has run.
    Uninitialized(u16),
}

impl Frame {
    /// The `frame_type` that encodes it; none if it chops or appends too few or too many locals.
    pub fn tag(&self) -> Option<u8> {
        let short = u8::try_from(self.delta).ok().filter(|&delta| delta < 64);
        match &self.kind {
            FrameKind::Same => short.or(Some(251)),
            FrameKind::SameExtended => Some(251),
            FrameKind::OneItem(_) => Some(short.map_or(247, |delta| 64 + delta)),
            FrameKind::OneItemExtended(_) => Some(247),
            FrameKind::Chop(count) => (1..=3).contains(count).then(|| 251 - count),
            FrameKind::Append(locals) => (1..=3).contains(&locals.len()).then(|| 251 + locals.len() as u8),
            FrameKind::Full { .. } => Some(255),
        }
    }

    fn encode(&self, output: &mut Encoder) -> Result<()> {
        let tag = self.tag().ok_or_else(|| output.too_large())?;
        output.fixed(tag)?;
        if tag >= 128 {
            output.fixed(self.delta)?;
        }
        match &self.kind {
            FrameKind::Same | FrameKind::SameExtended | FrameKind::Chop(_) => Ok(()),
            FrameKind::OneItem(item) | FrameKind::OneItemExtended(item) => output.put(item),
            FrameKind::Append(locals) => output.items(locals),
            FrameKind::Full { locals, stack } => output.put(locals).and_then(|()| output.put(stack)),
        }
    }
}

/// As with attributes, each frame is built where it stays.
impl Codec for Vec<Frame> {
    fn decode(input: &mut Decoder) -> Result<Self> {
        let count = input.reader.u16()?;
        let mut list = reserve(count.into());
        for _ in 0..count {
            let tag: u8 = input.get()?;
            let delta = match tag {
                0..128 => u16::from(tag % 64),
                128..247 => return Err(input.bad_tag(tag)),
                _ => input.get()?,
            };
            macro_rules! add {
                ($kind:expr) => {{
                    let kind = $kind;
                    append(&mut list, || Frame { delta, kind })
                }};
            }
            match tag {
                0..64 => add!(FrameKind::Same),
                64..247 => add!(FrameKind::OneItem(input.get()?)),
                247 => add!(FrameKind::OneItemExtended(input.get()?)),
                248..251 => add!(FrameKind::Chop(251 - tag)),
                251 => add!(FrameKind::SameExtended),
                252..255 => add!(FrameKind::Append(input.items(usize::from(tag - 251))?)),
                255 => add!(FrameKind::Full { locals: input.get()?, stack: input.get()? }),
            }
        }
        Ok(list)
    }

    fn encode(&self, output: &mut Encoder) -> Result<()> {
        output.count::<u16>(self.len())?;
        self.iter().try_for_each(|frame| frame.encode(output))
    }
}

impl VerificationType {
    /// The types without an operand, by tag.
    const SIMPLE: [Self; 7] =
        [Self::Top, Self::Integer, Self::Float, Self::Double, Self::Long, Self::Null, Self::UninitializedThis];
}

impl Codec for VerificationType {
    #[inline]
    fn decode(input: &mut Decoder) -> Result<Self> {
        match input.get::<u8>()? {
            7 => input.get().map(Self::Object),
            8 => input.get().map(Self::Uninitialized),
            tag => Self::SIMPLE.get(usize::from(tag)).copied().ok_or_else(|| input.bad_tag(tag)),
        }
    }

    fn encode(&self, output: &mut Encoder) -> Result<()> {
        match *self {
            Self::Object(class) => output.fixed((7u8, class)),
            Self::Uninitialized(offset) => output.fixed((8u8, offset)),
            _ => output.count::<u8>(Self::SIMPLE.iter().take_while(|&simple| simple != self).count()),
        }
    }
}
