//! Copying a JDK, so that the copy needs nothing of it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use jvm_sys::elf::Binary;
use walkdir::WalkDir;

use super::{LIBRARY, Layout, NOTE};

/// What only HotSpot can use: its archives of classes, and its symbols.
const HOTSPOT_ENDINGS: [&str; 3] = [".jsa", "libjvm.debuginfo", "libjvm.diz"];

/// Leaves out `java` and `libjvm.so`, and says where they belong. A link becomes a copy of what it leads to, since
/// Linux distributions keep parts of a JDK elsewhere.
pub(super) fn all_but_the_vm(jdk: &Path, home: &Path, go_on: &dyn Fn() -> io::Result<()>) -> io::Result<Layout> {
    let (mut layout, mut borrowed) = (Layout::default(), Vec::new());
    for entry in WalkDir::new(jdk).follow_links(true).sort_by_file_name() {
        go_on()?;
        let entry = match entry {
            Ok(entry) => entry,
            // The link is a circle, or leads to a package that is not installed.
            Err(error) if error.loop_ancestor().is_some() || error.path().is_some_and(|it| !it.exists()) => continue,
            Err(error) => return Err(error.into()),
        };
        let path = entry.path().strip_prefix(jdk).map_err(io::Error::other)?.to_owned();
        let (name, is_command) =
            (entry.file_name().to_string_lossy(), path.parent().is_some_and(|it| it.ends_with("bin")));
        if entry.file_type().is_dir() {
            fs::create_dir_all(home.join(path))?;
        } else if name == LIBRARY || name == NOTE {
            layout.libraries.push(path.with_file_name(LIBRARY));
        } else if name == "java" && is_command {
            layout.javas.push(path);
        } else if entry.file_type().is_file() && !HOTSPOT_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
            copy_file(entry.path(), &home.join(&path))?;
            if is_command || name.ends_with(".so") {
                let bytes = fs::read(entry.path())?;
                let Some(binary) = Binary::parse(&bytes) else { continue };
                let near = binary.libraries_near(entry.path().canonicalize()?.with_file_name("").as_path());
                borrowed.extend(near.into_iter().filter(|it| it.canonicalize().is_ok_and(|it| !it.starts_with(jdk))));
                if is_command && binary.names_symbol("JLI_Launch") {
                    layout.tools.push(path);
                }
            }
        }
    }
    let libraries = layout.libraries.first().and_then(|library| library.ancestors().nth(2));
    let libraries = libraries.ok_or_else(|| io::Error::other(format!("{} has no {LIBRARY}", jdk.display())))?;
    copy_borrowed(borrowed, &home.join(libraries))?;
    if layout.javas.is_empty() {
        fs::create_dir_all(home.join("bin"))?;
        layout.javas.push("bin/java".into());
    }
    Ok(layout)
}

/// A JDK that is one package of an environment, as Conda's is, takes some libraries from the folder above it.
fn copy_borrowed(mut borrowed: Vec<PathBuf>, folder: &Path) -> io::Result<()> {
    while let Some(library) = borrowed.pop() {
        let copy = folder.join(library.file_name().unwrap_or_default());
        if !copy.exists() && !copy.ends_with(LIBRARY) {
            copy_file(&library, &copy)?;
            let (bytes, origin) = (fs::read(&library)?, library.with_file_name(""));
            borrowed.extend(Binary::parse(&bytes).iter().flat_map(|binary| binary.libraries_near(&origin)));
        }
    }
    Ok(())
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to).map(drop).map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", from.display())))
}
