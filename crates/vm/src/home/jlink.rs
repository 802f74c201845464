//! Makes the images that a home's `jlink` and `jpackage` write run on this VM too.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;

use jvm_loader::Source;
use sha2::{Digest, Sha512};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{LIBRARY, NOTE};

const JAVA: &str = "bin/java";
const SERVER: &str = "lib/server/";
/// A JDK without `jmods` links from its own files. Each such resource has a line `KIND|IS-LINK|SHA-512|PATH` for those of a module.
const LISTINGS: &str = "jdk/tools/jlink/internal/runtimelink/fs_";

pub(super) fn adapt(home: &Path, has_library: bool) -> io::Result<()> {
    let (jmod, image) = (home.join("jmods/java.base.jmod"), home.join("lib/modules"));
    if jmod.exists() {
        replace_in_jmod(home, &jmod, &if has_library { [SERVER, LIBRARY].concat() } else { JAVA.into() })?;
    }
    if image.exists() {
        update_listings(home, &image, &[SERVER, if has_library { LIBRARY } else { NOTE }].concat())?;
    }
    Ok(())
}

/// Takes HotSpot out, and puts the home's file `own` in. No other module has a hash of `java.base`.
fn replace_in_jmod(home: &Path, jmod: &Path, own: &str) -> io::Result<()> {
    let (mut input, mut header) = (BufReader::new(File::open(jmod)?), [0; 4]);
    input.read_exact(&mut header)?;
    let mut old = ZipArchive::new(input)?;
    // Offsets count from the end of the header.
    let mut body = tempfile::tempfile_in(home)?;
    let mut new = ZipWriter::new(BufWriter::new(&body));
    for index in 0..old.len() {
        let entry = old.by_index_raw(index)?;
        if entry.name_raw() != own.as_bytes() && !entry.name_raw().ends_with(LIBRARY.as_bytes()) {
            new.raw_copy_file(entry)?;
        }
    }
    new.start_file(own, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))?;
    io::copy(&mut File::open(home.join(own))?, &mut new)?;
    new.finish()?.flush()?;
    io::Seek::rewind(&mut body)?;
    fs::remove_file(jmod)?;
    io::copy(&mut header.chain(body), &mut File::create(jmod)?).map(drop)
}

/// `jlink` refuses files that have changed. The new lines are as long as the old, so nothing else in the image moves.
fn update_listings(home: &Path, image: &Path, library: &str) -> io::Result<()> {
    let (source, mut changes) = (Source::image(image)?, Vec::new());
    for name in source.resources()?.iter().filter(|name| name.contains(LISTINGS)) {
        let old = String::from_utf8_lossy(&source.find_resource(name)?.unwrap_or_default()).into_owned();
        let new =
            old.split_inclusive('\n').map(|line| updated_line(home, line, library)).collect::<io::Result<String>>()?;
        changes.extend((new != old && new.len() == old.len()).then_some((old, new)));
    }
    if changes.is_empty() {
        return Ok(());
    }
    let (bytes, permissions) = (fs::read(image)?, image.metadata()?.permissions());
    fs::set_permissions(image, fs::Permissions::from_mode(0o600))?;
    let file = File::options().write(true).open(image)?;
    for (old, new) in changes {
        // In a compressed image it is not found, and `jlink` then names the file that has changed.
        if let Some(offset) = memchr::memmem::find(&bytes, old.as_bytes()) {
            file.write_all_at(new.as_bytes(), offset as u64)?;
        }
    }
    file.set_permissions(permissions)
}

fn updated_line(home: &Path, line: &str, library: &str) -> io::Result<String> {
    let (kind, path) = match line.trim_end().split('|').collect::<Vec<_>>()[..] {
        [kind, "0", _, path] if path.starts_with("bin/") && home.join(path).exists() => (kind, path),
        [kind, "0", _, path] if matches!(path.strip_prefix(SERVER), Some(LIBRARY | NOTE)) => (kind, library),
        _ => return Ok(line.into()),
    };
    let hash: String = Sha512::digest(fs::read(home.join(path))?).iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(format!("{kind}|0|{hash}|{path}{}", &line[line.trim_end().len()..]))
}
