//! Puts each class's record and mirror where the last run had them.
//!
//! Compiled code has those addresses as immediates, and hashes of them, so this spares it all relocation but that of
//! functions and root slots. A place is only a wish: code is refused if one of its classes ended up elsewhere.

use jvm_runtime::link::Space;
use jvm_runtime::meta::Fingerprint;

/// A place is given up when this many saved runs have not asked for it.
const MAX_AGE: u64 = 8;
/// If the places take less than half of the range that they span, and leave this much unused, all are given up.
const TOLERATED_WASTE: u64 = 2 << 20;
const MAX_PLACES: usize = 150_000;

/// A key, and then the address, the size and the age in one word.
type Place = [[u8; 8]; 2];

#[derive(Clone, Default)]
pub(crate) struct Places {
    /// Where the places end in each space, and then the places, sorted by key.
    old: Vec<u8>,
    new: Vec<(u64, Spot)>,
}

#[derive(Clone, Copy)]
struct Spot {
    address: u64,
    size: u64,
    age: u64,
}

/// The key's lowest bit tells the space.
fn key(space: Space, fingerprint: Fingerprint) -> u64 {
    fingerprint.get() & !1 | space as u64
}

impl Spot {
    fn decode(word: [u8; 8]) -> Spot {
        let word = u64::from_le_bytes(word);
        Spot { address: word >> 29, size: word >> 4 & 0x1ff_ffff, age: word & 0xf }
    }

    /// An address is relative to a base and below 32 GB, and a record or mirror is smaller than 32 MB.
    fn encode(self) -> [u8; 8] {
        (self.address << 29 | self.size << 4 | self.age).to_le_bytes()
    }
}

impl Places {
    fn rows(&self) -> &[Place] {
        self.old.as_chunks().0.as_chunks().0
    }

    fn old_places(&self) -> &[Place] {
        self.rows().get(1..).unwrap_or_default()
    }

    fn old_spot(&self, key: u64) -> Option<Spot> {
        let places = self.old_places();
        Some(Spot::decode(places[jvm_cache::search(places, key, |row| u64::from_le_bytes(row[0]))?][1]))
    }

    /// Takes what [`Places::encode`] gave in an earlier run, and returns where those places end in each space.
    pub(crate) fn restore(&mut self, encoded: Vec<u8>) -> Option<[usize; 2]> {
        self.old = encoded;
        Some(self.rows().first()?.map(|end| u64::from_le_bytes(end) as usize))
    }

    pub(crate) fn wanted(&self, space: Space, fingerprint: Fingerprint, size: usize) -> Option<usize> {
        self.old_spot(key(space, fingerprint)).filter(|spot| spot.size == size as u64).map(|spot| spot.address as usize)
    }

    /// Whether an earlier run has had this class.
    pub(crate) fn knows(&self, fingerprint: Fingerprint) -> bool {
        self.old_spot(key(Space::Records, fingerprint)).is_some()
    }

    pub(crate) fn note(&mut self, space: Space, fingerprint: Fingerprint, address: usize, size: usize) {
        if self.new.len() < MAX_PLACES {
            self.new.push((key(space, fingerprint), Spot { address: address as u64, size: size as u64, age: 0 }));
        }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let aged = self.old_places().iter().map(|row| (u64::from_le_bytes(row[0]), Spot::decode(row[1])));
        let aged = aged.map(|(key, spot)| (key, Spot { age: spot.age + 1, ..spot })).filter(|(_, it)| it.age < MAX_AGE);
        let mut all: Vec<_> = self.new.iter().copied().chain(aged).take(MAX_PLACES).collect();
        all.sort_unstable_by_key(|&(key, spot)| (key, spot.age));
        all.dedup_by_key(|&mut (key, _)| key);
        let ends = [Space::Records, Space::Mirrors].map(|space| {
            let spots = || all.iter().filter(|(key, _)| key & 1 == space as u64).map(|(_, spot)| spot);
            let start = spots().map(|spot| spot.address).min().unwrap_or(0);
            let end = spots().map(|spot| spot.address + spot.size).max().unwrap_or(0);
            (end - start <= 2 * spots().map(|spot| spot.size).sum::<u64>() + TOLERATED_WASTE).then_some(end)
        });
        let [Some(records), Some(mirrors)] = ends else { return Vec::new() };
        let rows = all.into_iter().map(|(key, spot)| [key.to_le_bytes(), spot.encode()]);
        [[records, mirrors].map(u64::to_le_bytes)].into_iter().chain(rows).flatten().flatten().collect()
    }
}
