//! Translations in the cache. Before any of its instructions has run, one depends on nothing but its class file.

use std::time::{Duration, Instant};

use jvm_archive::wire::{Decoder, Encoder};
use jvm_archive::{Kind, cache, wire_enum, wire_struct};
use jvm_runtime::{MethodRef, call};

use crate::emit::Result;
use crate::op::Op;
use crate::translate::translate;
use crate::translation::{Source, Style, SwitchTable, Tables, Translation};

/// Roughly what reading an entry costs.
const READING_TIME: Duration = Duration::from_micros(2);
/// The slot, and then its source.
const ROW_SIZE: usize = size_of::<Op>() + 8;

/// What a slot's constant is the address of, and so differs from run to run.
#[derive(Clone, Copy)]
pub(crate) enum Address {
    /// The profile's site for the slot's instruction.
    Site,
    Switch(u32),
}

/// The slots that hold addresses.
pub(crate) type Addresses = Vec<(u32, Address)>;

wire_enum!(Address { 0 Site, 1 Switch(index) });
wire_struct!(SwitchTable { keys, jumps, default });

pub(crate) fn load_or_translate(method: MethodRef, style: Style) -> Result<Translation> {
    let cache = cache().filter(|_| style == Style::Folded);
    let Some((cache, key)) =
        cache.and_then(|it| Some((it, Kind::Translation.method_key(method, is_profiling().into())?)))
    else {
        return translate(method, style).map(|(translation, _)| translation);
    };
    cache.note_translated(method);
    if let Some(translation) = cache.get(key).and_then(|bytes| decode(method, &mut Decoder::new(&bytes))) {
        return Ok(translation);
    }
    let started = Instant::now();
    let (translation, addresses) = translate(method, style)?;
    let time = started.elapsed().saturating_sub(READING_TIME);
    encode(method, &translation, &addresses).inspect(|bytes| cache.put(key, bytes, time));
    Ok(translation)
}

fn is_profiling() -> bool {
    call::compiler().is_some()
}

fn encode(method: MethodRef, translation: &Translation, addresses: &Addresses) -> Option<Vec<u8>> {
    let Translation {
        ops,
        register_count,
        style: _,
        sources,
        locals,
        stack,
        lock,
        held,
        tables: _,
        late: _,
        forecasts: _,
    } = translation;
    let mut rows = Vec::with_capacity(ops.len() * ROW_SIZE);
    for (op, &Source { pc, bci, constant }) in ops.iter().zip(sources) {
        rows.extend(op.to_bits().to_le_bytes());
        rows.extend((u64::from(pc) << 32 | u64::from(bci) << 16 | u64::from(constant)).to_le_bytes());
    }
    let mut output = Encoder::default();
    output.put_bytes(&rows);
    output.put(register_count);
    output.put_slice(locals);
    output.put(&(*stack, *lock, *held));
    output.put_slice(translation.handlers());
    output.put_slice(translation.switches());
    output.put(&method.profile().filter(|_| is_profiling()).map(|profile| profile.outline()));
    output.put(addresses);
    output.into_bytes()
}

fn decode(method: MethodRef, input: &mut Decoder) -> Option<Translation> {
    let (rows, _) = input.get_bytes()?.as_chunks::<ROW_SIZE>();
    let op = |row: &[u8; ROW_SIZE]| Op::from_bits(u128::from_le_bytes(std::array::from_fn(|index| row[index])));
    let source = |row: &[u8; ROW_SIZE]| {
        let bits = u64::from_le_bytes(std::array::from_fn(|index| row[size_of::<Op>() + index]));
        Source { pc: (bits >> 32) as u32, bci: (bits >> 16) as u16, constant: bits as u16 }
    };
    let translation = Translation {
        ops: rows.iter().map(op).collect(),
        sources: rows.iter().map(source).collect(),
        register_count: input.get()?,
        locals: (0..input.get::<usize>()?).map(|_| input.get()).collect::<Option<_>>()?,
        stack: input.get()?,
        lock: input.get()?,
        held: input.get()?,
        tables: Tables { handlers: input.get()?, switches: input.get()?, starts: Box::default() }.unless_empty(),
        style: Style::Folded,
        late: Default::default(),
        forecasts: Box::default(),
    };
    let profile = input.get::<Option<_>>()?.map(|outline| method.profile_like(&outline));
    for _ in 0..input.get::<usize>()? {
        let (slot, address): (usize, Address) = input.get()?;
        let address = match address {
            Address::Site => std::ptr::from_ref(profile?.site(translation.sources.get(slot)?.pc)?) as usize,
            Address::Switch(index) => std::ptr::from_ref(translation.switches().get(index as usize)?) as usize,
        };
        translation.ops.get(slot)?.set_k(address as u64);
    }
    Some(translation)
}
