//! `--disassemble CLASS|FILE...`

use std::path::PathBuf;

use jvm_loader::{Bytes, Config, Source};

use super::{open_class_path, printable};
use crate::failure::Stream;
use crate::platform::{decode, path};

/// Returns whether everything could be listed.
pub(super) fn run(targets: &[Vec<u8>], config: Config, class_path: Vec<PathBuf>) -> bool {
    let mut sources = config.boot_sources;
    sources.extend(open_class_path(class_path));
    let mut succeeded = true;
    for target in targets {
        match list(target, &sources) {
            Ok(listing) => Stream::Out.write(&printable(&listing)),
            Err(reason) => {
                Stream::Err.line(&printable(&format!("Error: {}: {reason}", decode(target))));
                succeeded = false;
            }
        }
    }
    succeeded
}

fn list(target: &[u8], sources: &[Source]) -> Result<String, Box<dyn std::error::Error>> {
    let name = decode(target);
    let (place, bytes) = if name.ends_with(".class") || path(target).is_file() {
        let bytes = jvm_loader::read_class_file(path(target))?;
        if bytes.starts_with(b"PK") {
            return Err("it is an archive; put it on the class path with -cp, and name a class".into());
        }
        (name, bytes)
    } else {
        find(&name, sources)?.ok_or("no such file, and no such class in the JDK or on the class path")?
    };
    Ok(format!("Classfile {place}\n{}", jvm_classfile::disassemble(&bytes)?))
}

/// Like `javap`, it takes `java.util.Map.Entry` for `java.util.Map$Entry`.
fn find(name: &str, sources: &[Source]) -> std::io::Result<Option<(String, Bytes)>> {
    let mut name = name.replace('.', "/");
    loop {
        let encoded = jvm_classfile::mutf8::from_str(&name);
        for source in sources {
            if let Some(bytes) = source.find_class(&encoded)? {
                return Ok(Some((format!("{name}.class in {}", source.location()), bytes)));
            }
        }
        let Some(slash) = name.rfind('/') else { return Ok(None) };
        name.replace_range(slash..=slash, "$");
    }
}
