//! Profiles in the cache.
//!
//! A method that gets its code from the cache is hardly interpreted. If it has to be compiled again, or is inlined into
//! one that is, the compiler would know less of it than it did in the first run.

use std::time::Duration;

use jvm_runtime::meta::SiteCounts;
use jvm_runtime::{MethodRef, Pc};

use crate::wire::{Decoder, Encoder};
use crate::wire_struct;
use crate::{Cache, Kind};

/// Saved counts are halved while they exceed this, so that what a program does now can outweigh them.
const MAX_COUNT: u32 = 1 << 14;

struct SavedSite {
    pc: Pc,
    /// With the fingerprint of the class that each of the first two counts, or zero.
    rows: Vec<(u32, u64)>,
}

struct SavedProfile {
    heat: u64,
    sites: Vec<SavedSite>,
    traps: Vec<(Pc, u8)>,
}

wire_struct!(SavedSite { pc, rows });
wire_struct!(SavedProfile { heat, sites, traps });

/// Keeps two significant bits. How often a loop ran may be a number that the program has read.
fn blur(count: u64) -> u64 {
    let step = 1 << count.checked_ilog2().unwrap_or(0).saturating_sub(1);
    (count + step / 2) / step * step
}

impl Cache {
    /// Saves the method's profile, and the `heat` that the compiler gives it.
    pub fn save_profile(&self, method: MethodRef, heat: u64) {
        let Some((key, profile)) = Kind::Profile.method_key(method, 0).zip(method.profile()) else { return };
        let sites = profile.sites().iter().filter(|site| site.total() > 0).map(|site| {
            let counts = site.counts();
            let largest = counts.iter().fold(0, |largest, row| row.0.max(largest));
            let divisor = largest.div_ceil(MAX_COUNT).max(1);
            // A class that cannot be known again is one that is never found.
            let name = |class: jvm_runtime::ClassRef| class.fingerprint().map_or(u64::MAX, u64::from);
            let rows =
                counts.map(|(count, class)| (blur(count.div_ceil(divisor).into()) as u32, class.map_or(0, name)));
            SavedSite { pc: site.pc(), rows: rows.into() }
        });
        let saved = SavedProfile { heat: blur(heat), sites: sites.collect(), traps: profile.traps().collect() };
        if let Some(bytes) = Encoder::bytes_of(&saved) {
            self.put(key, &bytes, Duration::ZERO);
        }
    }

    /// Keeps the method's saved profile from ageing.
    pub fn keep_profile(&self, method: MethodRef) {
        Kind::Profile.method_key(method, 0).inspect(|&key| self.keep(key));
    }

    /// Adds the saved profile to the method's, and returns the saved heat. The thread must be running.
    pub fn restore_profile(&self, method: MethodRef) -> Option<u64> {
        let saved: SavedProfile = Decoder::new(&self.get(Kind::Profile.method_key(method, 0)?)?).get()?;
        let profile = method.profile().or_else(|| Some(method.profile_for(&method.flat_code().ok()?)))?;
        for SavedSite { pc, rows } in saved.sites {
            let site = profile.site(pc)?;
            let mut counts: SiteCounts = Default::default();
            for (row, (count, class)) in rows.into_iter().enumerate() {
                match (class, self.class(class)) {
                    // A class that the program spins may be another in each run, and then this run's counts stand for it.
                    (1.., None) if site.total() > 0 => {}
                    (1.., None) => counts[2].0 += count,
                    (_, class) => *counts.get_mut(row)? = (counts[row].0 + count, class),
                }
            }
            site.add(counts);
        }
        saved.traps.into_iter().for_each(|(pc, traps)| profile.add_traps(pc, traps));
        Some(saved.heat)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_saved_count_tells_only_a_magnitude() {
        assert_eq!(
            [0, 1, 3, 5, 900, 1234, 1279, 1280, 1791].map(super::blur),
            [0, 1, 3, 6, 1024, 1024, 1024, 1536, 1536]
        );
    }
}
