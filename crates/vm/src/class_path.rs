//! The application class path: its default, its wildcards, and sources that stand in for classes.

use std::os::unix::ffi::OsStrExt;

use crate::platform::{Variables, path};

/// The class path when no option gives one. Only a main class has the current folder as its default.
pub(crate) fn default(variable: Variables<'_>, has_main_class: bool) -> Option<Vec<u8>> {
    let base = variable("CLASSPATH").or_else(|| has_main_class.then(|| b".".to_vec()))?;
    Some(expand_wildcards(&match variable("JVM_CLASSPATH_APPEND").filter(|more| !more.is_empty()) {
        Some(more) => [base, more].join(&b':'),
        None => base,
    }))
}

pub(crate) fn entries(class_path: &[u8]) -> impl Iterator<Item = &[u8]> {
    class_path.split(|&byte| byte == b':')
}

/// Replaces each `folder/*` with that folder's jars. As in `java` they come in directory order, and a wildcard that
/// matches nothing stays.
pub(crate) fn expand_wildcards(class_path: &[u8]) -> Vec<u8> {
    let expand = |entry: &[u8]| jars(entry).filter(|jars| !jars.is_empty()).unwrap_or_else(|| vec![entry.to_vec()]);
    entries(class_path).flat_map(expand).collect::<Vec<_>>().join(&b':')
}

fn jars(entry: &[u8]) -> Option<Vec<Vec<u8>>> {
    let folder =
        entry.strip_suffix(b"*").filter(|folder| matches!(folder, [] | [.., b'/']) && !path(entry).exists())?;
    let files = std::fs::read_dir(path(if folder.is_empty() { b"." } else { folder })).ok()?;
    let names = files.flatten().map(|file| file.file_name());
    let names = names.filter(|name| is_jar(name.as_bytes()) && !name.as_bytes().contains(&b':'));
    Some(names.map(|name| [folder, name.as_bytes()].concat()).collect())
}

fn is_jar(name: &[u8]) -> bool {
    name.ends_with(b".jar") || name.ends_with(b".JAR")
}

/// The source of a class that no folder on the class path has compiled. Jars are not opened, so one may have the class.
pub(crate) fn uncompiled_source(class_path: &[u8], internal_name: &[u8]) -> Option<Vec<u8>> {
    let find = |extension: &[u8]| {
        let folders = entries(class_path).filter(|entry| !is_jar(entry));
        let file =
            |folder: &[u8]| [if folder.is_empty() { b"." } else { folder }, b"/", internal_name, extension].concat();
        folders.map(file).find(|file| path(file).is_file())
    };
    if find(b".class").is_some() { None } else { find(b".java") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::show;

    fn folder_with(files: &[&str]) -> (tempfile::TempDir, String) {
        let folder = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| folder.path().join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let name = folder.path().to_str().unwrap().to_owned();
        (folder, name)
    }

    #[test]
    fn a_wildcard_takes_the_jars_of_one_folder() {
        let (_keep, root) = folder_with(&["a.jar", "茶.JAR", "b.Jar", "c.zip", "d:e.jar", "below/f.jar"]);
        let expanded = expand_wildcards(format!("{root}/*").as_bytes());
        let mut jars: Vec<_> = entries(&expanded).map(show).collect();
        jars.sort();
        assert_eq!(jars, [format!("{root}/a.jar"), format!("{root}/茶.JAR")]);
        let unchanged = format!(":{root}/*.jar:{root}/a*:{root}/absent/*:");
        assert_eq!(expand_wildcards(unchanged.as_bytes()), unchanged.as_bytes());
    }

    #[test]
    fn a_class_anywhere_beats_a_source() {
        let (_keep, root) = folder_with(&["src/p/A.java", "src/p/B.java", "out/p/B.class"]);
        let class_path = format!("{root}/src:{root}/out");
        let source = |name: &str| uncompiled_source(class_path.as_bytes(), name.as_bytes());
        assert_eq!(source("p/A"), Some(format!("{root}/src/p/A.java").into_bytes()));
        assert_eq!((source("p/B"), source("p/C")), (None, None));
    }
}
