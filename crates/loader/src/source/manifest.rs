//! A jar's `META-INF/MANIFEST.MF`.

use std::path::{Path, PathBuf};

/// The main section of a manifest.
#[derive(Clone, Debug)]
pub struct Manifest(Vec<(String, String)>);

impl Manifest {
    /// Reads the attributes that have a value, up to the first empty line. A line that starts with a space continues
    /// the one before, and may do so in the middle of a character.
    pub fn parse(manifest: &[u8]) -> Manifest {
        let mut joined: Vec<Vec<u8>> = Vec::new();
        let lines = manifest.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        for line in lines.flat_map(|line| line.split(|&byte| byte == b'\r')).take_while(|line| !line.is_empty()) {
            match (line.strip_prefix(b" "), joined.last_mut()) {
                (Some(rest), Some(last)) => last.extend(rest),
                _ => joined.push(line.to_vec()),
            }
        }
        let attribute = |line: &Vec<u8>| {
            let line = String::from_utf8_lossy(line);
            let (name, value) = line.split_once(':')?;
            Some((name.to_owned(), value.trim().to_owned())).filter(|(_, value)| !value.is_empty())
        };
        Manifest(joined.iter().filter_map(attribute).collect())
    }

    /// The value of an attribute, whose name may be in any case.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The entries of an attribute such as `Class-Path`, which are URI paths. A relative one starts in `jar`'s folder.
    pub fn paths(&self, name: &str, jar: &Path) -> Vec<PathBuf> {
        let entries = self.attribute(name).unwrap_or_default().split_whitespace();
        let paths = entries.map(|entry| entry.split('?').next().unwrap_or_default());
        let paths = paths.map(|path| path.strip_prefix("file:").unwrap_or(path));
        let decoded = paths.map(|path| percent_encoding::percent_decode_str(path).decode_utf8_lossy());
        decoded.map(|path| jar.with_file_name("").join(&*path)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_main_section_is_unfolded_and_trimmed() {
        let manifest = b"A: one\r\n  two \r\nEmpty: \nB: \xc3\n \xa9\rC: x\n\nName: entry\nD: y\n";
        let expected = [("A", "one two"), ("B", "é"), ("C", "x")].map(|(name, value)| (name.into(), value.into()));
        assert_eq!(Manifest::parse(manifest).0, expected);
    }

    #[test]
    fn paths_are_decoded_and_start_beside_the_jar() {
        let manifest = Manifest::parse(b"class-path: my%20lib/a.jar  /b.jar file:/c.jar\n");
        let expected = ["/app/my lib/a.jar", "/b.jar", "/c.jar"].map(PathBuf::from);
        assert_eq!(manifest.paths("Class-Path", "/app/main.jar".as_ref()), expected);
    }
}
