//! The JDK's run-time image. The boot loader and the library's own reader share one mapping of it.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jvm_sys::MappedFile;
use parking_lot::Mutex;

use super::vm::vm;

/// Where the image is if that has room: above the records. A snapshot's classes point into it.
pub const USUAL_ADDRESS: usize = 1536 << 20;
/// The heap's tables may start here.
const END_OF_ROOM: usize = 2048 << 20;
/// The time between two trims is one part in so many of the run so far, and at least the least.
const PARTS_OF_RUN: u32 = 24;
const LEAST_INTERVAL: Duration = Duration::from_millis(12);

struct Images {
    /// A program that embeds the VM may try one JDK after another.
    mapped: Vec<(PathBuf, MappedFile)>,
    next_trim: Duration,
}

static IMAGES: Mutex<Images> = Mutex::new(Images { mapped: Vec::new(), next_trim: LEAST_INTERVAL });

/// The bytes of the image at `path`, which must not change while the process runs.
pub fn map(path: &Path) -> io::Result<&'static [u8]> {
    if let Some(bytes) = mapped(path) {
        return Ok(bytes);
    }
    // SAFETY: an image is written once, when its JDK is linked. The JDK's own reader relies on that too.
    let file = unsafe { MappedFile::open(path, USUAL_ADDRESS..END_OF_ROOM) }?;
    IMAGES.lock().mapped.push((path.into(), file));
    Ok(file.bytes())
}

/// The same, if it has been mapped.
pub fn mapped(path: &Path) -> Option<&'static [u8]> {
    IMAGES.lock().mapped.iter().find(|(known, _)| known == path).map(|(_, file)| file.bytes())
}

/// Gives its pages back now and then. Most of a class file is read only at its first use, and a fault maps the
/// neighbouring pages too.
pub(crate) fn trim() {
    let now = vm().started.elapsed();
    if let Some(mut images) = IMAGES.try_lock().filter(|images| now >= images.next_trim) {
        images.next_trim = now + (now / PARTS_OF_RUN).max(LEAST_INTERVAL);
        images.mapped.iter().for_each(|(_, file)| file.release());
    }
}
