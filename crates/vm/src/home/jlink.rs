//! Makes the images that a home's `jlink` and `jpackage` write run on this VM too.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use jvm_loader::Source;
use sha2::{Digest, Sha512};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{LIBRARY, NOTE};

const JAVA: &str = "bin/java";
const SERVER: &str = "lib/server/";
/// A JDK without `jmods` links from its own files. This resource has a line `KIND|IS-LINK|SHA-512|PATH` for each.
const LISTING: &str = "jdk.jlink/jdk/tools/jlink/internal/runtimelink/fs_java.base_files";

pub(super) fn adapt(home: &Path, has_library: bool) -> io::Result<()> {
    let (jmod, image) = (home.join("jmods/java.base.jmod"), home.join("lib/modules"));
    if jmod.exists() {
        replace_in_jmod(home, &jmod, &if has_library { [SERVER, LIBRARY].concat() } else { JAVA.into() })?;
    }
    if image.exists() {
        update_listing(home, &image, &[SERVER, if has_library { LIBRARY } else { NOTE }].concat())?;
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
fn update_listing(home: &Path, image: &Path, library: &str) -> io::Result<()> {
    let Some(old) = Source::image(image)?.find_resource(LISTING)?.map(|listing| listing.to_vec()) else {
        return Ok(());
    };
    let mut new = String::new();
    for line in String::from_utf8_lossy(&old).split_inclusive('\n') {
        let (kind, path) = match line.trim_end().split('|').collect::<Vec<_>>()[..] {
            [kind, "0", _, JAVA] => (kind, JAVA),
            [kind, "0", _, path] if matches!(path.strip_prefix(SERVER), Some(LIBRARY | NOTE)) => (kind, library),
            _ => {
                new += line;
                continue;
            }
        };
        let hash: String = Sha512::digest(fs::read(home.join(path))?).iter().map(|it| format!("{it:02x}")).collect();
        new += &format!("{kind}|0|{hash}|{path}{}", &line[line.trim_end().len()..]);
    }
    // In a compressed image it is not found, and `jlink` then names the file that has changed.
    match memchr::memmem::find(&fs::read(image)?, &old).filter(|_| new.len() == old.len()) {
        Some(offset) => {
            let permissions = image.metadata()?.permissions();
            fs::set_permissions(image, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            File::options().write(true).open(image)?.write_all_at(new.as_bytes(), offset as u64)?;
            fs::set_permissions(image, permissions)
        }
        None => Ok(()),
    }
}
