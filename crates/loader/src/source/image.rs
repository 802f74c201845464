//! A reader for the jimage format of `lib/modules`.
//!
//! The file is a header, a perfect hash table (redirects, then offsets), location records, strings, and the resources.
//! Numbers are in the byte order of the platform that the image is for, except within location records.

use std::fmt;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use flate2::bufread::ZlibDecoder;

use super::{damaged, read_exactly, shared_strings};

const MAGIC: u32 = 0xCAFE_DADA;
const VERSION: u32 = 0x1_0000;
const HEADER_SIZE: usize = 28;
const HASH_MULTIPLIER: u32 = 0x0100_0193;
const COMPRESSED_MAGIC: u32 = 0xCAFE_FAFA;
const COMPRESSED_HEADER_SIZE: usize = 29;
const MAX_COMPRESSIONS: usize = 4;
/// After every so many bytes of resources, their pages are given back. Most of a class file is read only as it loads,
/// and a fault maps the neighbouring pages too.
const RELEASE_INTERVAL: usize = 1 << 20;

/// A run-time image. Uncompressed resources are handed out as slices of the image, without copying.
pub struct Image {
    bytes: Bytes,
    slots: usize,
    locations: Range<usize>,
    strings: Range<usize>,
    mapping: Option<Mapping>,
    handed_out: AtomicUsize,
}

#[derive(Clone)]
struct Mapping(Arc<memmap2::Mmap>);

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Mapping {
    #[allow(unsafe_code)]
    fn release_from(&self, start: usize) {
        // SAFETY: the mapping is shared and read-only, so the next read of a page finds the file's bytes again.
        let _ =
            unsafe { self.0.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, start, self.0.len() - start) };
    }
}

/// A decoded location record. The first four fields are offsets of strings.
struct Location {
    module: u64,
    parent: u64,
    base: u64,
    extension: u64,
    offset: u64,
    compressed_size: u64,
    size: u64,
}

impl Image {
    /// Maps the image at `path`. The file must not change while the image, or any resource from it, is alive.
    ///
    /// # Errors
    /// If the file cannot be mapped, or is no image.
    #[allow(unsafe_code)]
    pub fn open(path: impl AsRef<Path>) -> io::Result<Image> {
        let file = File::open(path)?;
        // SAFETY: the mapping is read-only, and an image is written once, when its JDK is linked. Like the JDK's own
        // reader, this one requires that nothing rewrites an image that is in use.
        let mapping = Mapping(Arc::new(unsafe { memmap2::Mmap::map(&file)? }));
        Ok(Image { mapping: Some(mapping.clone()), ..Image::from_bytes(Bytes::from_owner(mapping))? })
    }

    /// Reads an image that is already in memory.
    ///
    /// # Errors
    /// If the bytes are no image.
    pub fn from_bytes(bytes: Bytes) -> io::Result<Image> {
        if word(&bytes, 0)? != MAGIC {
            return Err(damaged("not a run-time image"));
        }
        if word(&bytes, 4)? != VERSION {
            return Err(damaged("unsupported run-time image version"));
        }
        let slots = u64::from(word(&bytes, 16)?);
        let locations = HEADER_SIZE as u64 + 8 * slots;
        let strings = locations + u64::from(word(&bytes, 20)?);
        let end = strings + u64::from(word(&bytes, 24)?);
        if end > bytes.len() as u64 {
            return Err(damaged("the image's index is truncated"));
        }
        Ok(Image {
            bytes,
            slots: slots as usize,
            locations: locations as usize..strings as usize,
            strings: strings as usize..end as usize,
            mapping: None,
            handed_out: AtomicUsize::new(0),
        })
    }

    /// Reads the class file for `name`, in internal form, from `module`.
    ///
    /// # Errors
    /// If that part of the image is damaged.
    pub fn find_class(&self, module: &str, name: &[u8]) -> io::Result<Option<Bytes>> {
        self.find(&[b"/", module.as_bytes(), b"/", name, b".class"])
    }

    /// The module that has classes or resources in `package`, which is in internal form.
    ///
    /// # Errors
    /// If that part of the image is damaged.
    pub fn module_of_package(&self, package: &[u8]) -> io::Result<Option<&str>> {
        let dotted: Vec<u8> = package.iter().map(|&b| if b == b'/' { b'.' } else { b }).collect();
        let Some(modules) = self.find(&[b"/packages/", &dotted])? else { return Ok(None) };
        for pair in modules.chunks_exact(8) {
            let is_empty = word(pair, 0)? != 0;
            if !is_empty {
                let name = self.string(word(pair, 4)?.into())?;
                return str::from_utf8(name).map(Some).map_err(|_| damaged("a module's name is not UTF-8"));
            }
        }
        Ok(None)
    }

    /// The full name of every entry, such as `/java.base/java/lang/Object.class`, in no particular order.
    pub fn names(&self) -> impl Iterator<Item = io::Result<String>> {
        (0..self.slots).map(|slot| Ok(crate::names::text(&self.name(&self.location(slot)?)?.concat())))
    }

    /// Reads the entry whose full name is the concatenation of `name`.
    pub(super) fn find(&self, name: &[&[u8]]) -> io::Result<Option<Bytes>> {
        if self.slots == 0 {
            return Ok(None);
        }
        let bucket = hash(name, HASH_MULTIPLIER) % self.slots;
        let slot = match word(&self.bytes, HEADER_SIZE + 4 * bucket)?.cast_signed() {
            0 => return Ok(None),
            direct @ ..0 => (-1 - direct) as usize,
            seed => hash(name, seed.cast_unsigned()) % self.slots,
        };
        let location = self.location(slot)?;
        if !self.name(&location)?.into_iter().flatten().eq(name.iter().copied().flatten()) {
            return Ok(None);
        }
        self.content(&location).map(Some)
    }

    fn location(&self, slot: usize) -> io::Result<Location> {
        let bad = || damaged("a location record is damaged");
        if slot >= self.slots {
            return Err(bad());
        }
        let offset = word(&self.bytes, HEADER_SIZE + 4 * (self.slots + slot))? as usize;
        let mut rest = self.bytes[self.locations.clone()].get(offset..).ok_or_else(bad)?;
        let mut values = [0; 8];
        // Each of the seven attributes appears at most once before the end marker.
        for _ in 0..values.len() {
            let (&head, tail) = rest.split_first().ok_or_else(bad)?;
            if head >> 3 == 0 {
                let [_, module, parent, base, extension, offset, compressed_size, size] = values;
                return Ok(Location { module, parent, base, extension, offset, compressed_size, size });
            }
            let (value, tail) = tail.split_at_checked(usize::from(head & 7) + 1).ok_or_else(bad)?;
            *values.get_mut(usize::from(head >> 3)).ok_or_else(bad)? =
                value.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
            rest = tail;
        }
        Err(bad())
    }

    /// The pieces of `/module/parent/base.extension`. An empty piece takes its punctuation with it.
    fn name(&self, location: &Location) -> io::Result<[&[u8]; 8]> {
        let module = self.string(location.module)?;
        let parent = self.string(location.parent)?;
        let base = self.string(location.base)?;
        let extension = self.string(location.extension)?;
        let mark = |piece: &[u8], mark: &'static [u8]| if piece.is_empty() { &[][..] } else { mark };
        let slash = mark(module, b"/");
        Ok([slash, module, slash, parent, mark(parent, b"/"), base, mark(extension, b"."), extension])
    }

    fn string(&self, offset: u64) -> io::Result<&[u8]> {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.bytes[self.strings.clone()].get(offset..));
        rest.and_then(|rest| Some(&rest[..rest.iter().position(|&byte| byte == 0)?]))
            .ok_or_else(|| damaged("a string lies outside the string table"))
    }

    fn content(&self, location: &Location) -> io::Result<Bytes> {
        let stored = if location.compressed_size == 0 { location.size } else { location.compressed_size };
        let start = location.offset.saturating_add(self.strings.end as u64);
        let end = start.saturating_add(stored);
        if end > self.bytes.len() as u64 {
            return Err(damaged("a resource lies outside the image"));
        }
        let before = self.handed_out.fetch_add(stored as usize, Ordering::Relaxed);
        if before % RELEASE_INTERVAL + stored as usize >= RELEASE_INTERVAL {
            self.mapping.iter().for_each(|mapping| mapping.release_from(self.strings.end));
        }
        let content = self.bytes.slice(start as usize..end as usize);
        if location.compressed_size == 0 {
            return Ok(content);
        }
        let content = self.decompress(content)?;
        if content.len() as u64 == location.size { Ok(content) } else { Err(damaged("a resource has the wrong size")) }
    }

    /// Undoes each of `jlink`'s compressions, from the outermost on.
    fn decompress(&self, mut content: Bytes) -> io::Result<Bytes> {
        for _ in 0..MAX_COMPRESSIONS {
            let Some((header, stream)) = content.split_first_chunk::<COMPRESSED_HEADER_SIZE>() else {
                return Err(damaged("a compressed resource is truncated"));
            };
            if word(header, 0)? != COMPRESSED_MAGIC {
                return Err(damaged("a compressed resource has no header"));
            }
            let size = u64::from_ne_bytes(std::array::from_fn(|index| header[12 + index]));
            let is_innermost = header[28] != 0;
            content = match self.string(word(header, 20)?.into())? {
                b"zip" => read_exactly(ZlibDecoder::new(stream), size)?,
                b"compact-cp" => shared_strings::restore(stream, |offset| self.string(offset.into()))?,
                method => {
                    let message = format!("the image uses the unsupported decompressor '{}'", method.escape_ascii());
                    return Err(io::Error::new(io::ErrorKind::Unsupported, message));
                }
            };
            if is_innermost {
                return Ok(content);
            }
        }
        Err(damaged("a resource is compressed too many times"))
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image").field("entries", &self.slots).finish_non_exhaustive()
    }
}

fn hash(name: &[&[u8]], seed: u32) -> usize {
    let hash = name.iter().copied().flatten().fold(seed, |hash, &b| hash.wrapping_mul(HASH_MULTIPLIER) ^ u32::from(b));
    (hash & 0x7FFF_FFFF) as usize
}

fn word(bytes: &[u8], offset: usize) -> io::Result<u32> {
    let word = bytes.get(offset..).and_then(<[u8]>::first_chunk);
    word.map(|word| u32::from_ne_bytes(*word)).ok_or_else(|| damaged("the image is truncated"))
}
