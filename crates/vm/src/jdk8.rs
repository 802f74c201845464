//! Where JDK 8, which has no modules, finds its classes: the boot class path, and the endorsed and extension folders.

use std::os::unix::ffi::OsStrExt;

use jvm_loader::Source;

use crate::class_path;
use crate::jdk::Jdk;
use crate::options::Options;
use crate::platform::{decode, path};

/// Within `java.home`, in the order in which HotSpot searches them.
const BOOT_CLASS_PATH: &str =
    "lib/resources.jar lib/rt.jar lib/sunrsasign.jar lib/jsse.jar lib/jce.jar lib/charsets.jar lib/jfr.jar classes";

/// What options do to the boot class path, apart from `-Xbootclasspath/a`.
#[derive(Default)]
pub(crate) struct BootPath {
    /// The last `-Xbootclasspath:`.
    pub(crate) replacement: Option<Vec<u8>>,
    /// Each `-Xbootclasspath/p:`, of which a later one goes before an earlier one.
    pub(crate) prepended: Vec<Vec<u8>>,
}

/// Sets the properties that the library's loaders read, and opens the boot class path.
pub(crate) fn boot_sources(options: &mut Options, jdk: &Jdk) -> Vec<Source> {
    let in_home = |name: &str| jdk.home.join(name).as_os_str().as_bytes().to_vec();
    let (classes, properties) = (&options.classes, &mut options.runtime.properties);
    let extensions = format!("{}:/usr/java/packages/lib/ext", decode(&in_home("lib/ext")));
    let defaults = [("java.endorsed.dirs", decode(&in_home("lib/endorsed"))), ("java.ext.dirs", extensions)];
    properties.splice(..0, defaults.map(|(key, value)| (key.to_owned(), value)));

    let endorsed = properties.iter().rfind(|(key, _)| key == "java.endorsed.dirs").map_or("", |(_, folders)| folders);
    let endorsed = class_path::entries(endorsed.as_bytes()).filter(|folder| !folder.is_empty()).flat_map(archives);
    let standard = || BOOT_CLASS_PATH.split(' ').map(in_home).collect::<Vec<_>>().join(&b':');
    let base = classes.boot_path.replacement.clone().unwrap_or_else(standard);
    let prepended = classes.boot_path.prepended.iter().rev().cloned();
    let whole =
        prepended.chain(endorsed).chain([base]).chain(classes.boot_paths.clone()).collect::<Vec<_>>().join(&b':');
    properties.push(("sun.boot.class.path".into(), decode(&whole)));
    // As on any class path, an entry that cannot be opened is skipped.
    class_path::entries(&whole).flat_map(|entry| Source::open(path(entry))).collect()
}

fn archives(folder: &[u8]) -> Vec<Vec<u8>> {
    let files = std::fs::read_dir(path(folder)).into_iter().flatten().flatten().map(|file| file.path());
    let is_archive = |kind: &std::ffi::OsStr| kind.eq_ignore_ascii_case("jar") || kind.eq_ignore_ascii_case("zip");
    files
        .filter(|file| file.extension().is_some_and(is_archive))
        .map(|file| file.as_os_str().as_bytes().into())
        .collect()
}
