//! Keeps the order that ARCHITECTURE.md states true.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::project::root;

const PLATFORM_CRATE: &str = "crates/sys";
/// Each is written in two parts, so that this file does not hold it.
const PLATFORM_WORDS: [[&str; 2]; 7] = [
    ["lib", "c::"],
    ["lib", "c ="],
    ["asm", "!"],
    ["::", "arch::"],
    ["_feature", "_detected"],
    ["target_", "feature"],
    ["target_", "arch"],
];

const CRATES_WITH_PARTS: [&str; 7] = ["runtime", "explain", "natives", "jni", "jvmti", "profile", "service"];

/// The one module of a crate through which a part may call those after it.
const UPWARD: &str = "upward";

/// The Rust files and manifests below a folder of the project, each with its text.
fn sources(folder: &str) -> Vec<(PathBuf, String)> {
    let paths = WalkDir::new(root().join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "rs" || it == "toml"));
    paths.map(|path| (path.strip_prefix(root()).unwrap().into(), fs::read_to_string(&path).unwrap())).collect()
}

/// The names in the first column of the first table after a heading, row by row.
fn rows_under(page: &str, heading: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(root().join(page)).unwrap();
    let lines = text.lines().skip_while(|line| *line != heading).skip_while(|line| !line.starts_with("|---")).skip(1);
    let cells = lines.map_while(|line| line.strip_prefix('|')?.split('|').next());
    cells.map(|cell| cell.split('`').skip(1).step_by(2).map(String::from).collect()).collect()
}

#[test]
fn only_the_platform_crate_calls_the_c_library_or_holds_assembly() {
    let files = ["crates", "xtask", "benches"].into_iter().flat_map(sources);
    let is_for_platform = |text: &str| PLATFORM_WORDS.iter().any(|parts| text.contains(&parts.concat()));
    let (inside, outside): (Vec<_>, Vec<_>) =
        files.filter(|file| is_for_platform(&file.1)).map(|file| file.0).partition(|it| it.starts_with(PLATFORM_CRATE));
    assert!(!inside.is_empty());
    assert_eq!(outside, Vec::<PathBuf>::new());
}

#[test]
fn a_crate_depends_only_on_those_listed_before_it() {
    let rows = rows_under("ARCHITECTURE.md", "## Crates");
    let row_of = |name: &str| rows.iter().position(|row| row.iter().any(|it| it == name)).expect(name);
    for folder in fs::read_dir(root().join("crates")).unwrap().map(|entry| entry.unwrap().path()) {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        for dependency in manifest.lines().filter_map(|line| line.strip_prefix("jvm-")?.split(['.', ' ']).next()) {
            assert!(row_of(dependency) < row_of(name), "{name} depends on {dependency}");
        }
    }
}

/// The first names of the paths that follow `prefix` in some code: `a` and `c` for `crate::{a::b, c}`.
fn names_after<'a>(prefix: &str, code: &'a str) -> Vec<&'a str> {
    let first_name = |text: &'a str| text.trim_start().split(|it: char| !it.is_alphanumeric() && it != '_').next();
    let mut names = Vec::new();
    for path in code.split(prefix).skip(1) {
        let mut depth = 0;
        names.extend(first_name(path));
        for (index, character) in path.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match (depth, character) {
                (0, _) => break,
                (1, '{' | ',') => names.extend(first_name(&path[index + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn the_names_of_a_nested_import_are_its_outermost() {
    let code = "use crate::{a::{b, c}, d,\n E}; crate::f::g(h, i)";
    assert_eq!(names_after("crate::", code), ["a", "d", "E", "f"]);
}

#[test]
fn a_part_imports_only_from_those_listed_before_it() {
    let mut upward_imports = Vec::new();
    for name in CRATES_WITH_PARTS {
        let (rows, folder) =
            (rows_under(&format!("crates/{name}/README.md"), "## Parts"), format!("crates/{name}/src"));
        let row_of = |part: &str| rows.iter().position(|row| row.iter().any(|it| it == part));
        let library = fs::read_to_string(root().join(&folder).join("lib.rs")).unwrap();
        // A name that the crate's root passes on belongs to the part that it comes from.
        let passed_on = |item: &str| {
            let mut uses =
                library.split("pub use ").skip(1).filter_map(|text| text.split(';').next()?.split_once("::"));
            uses.find(|(_, items)| items.split([' ', '{', '}', ',', ':', '\n']).any(|it| it == item)).map(|it| it.0)
        };
        for (path, text) in sources(&folder) {
            let inner = path.strip_prefix(&folder).unwrap();
            let part = Path::new(inner.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
            if ["lib", "tests", UPWARD].contains(&part) {
                continue;
            }
            let own_row = row_of(part).unwrap_or_else(|| panic!("the README of {name} does not list {part}"));
            let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            let depth = inner.iter().count() - usize::from(inner.ends_with("mod.rs"));
            for item in ["crate::", &"super::".repeat(depth)].into_iter().flat_map(|it| names_after(it, &code)) {
                let other = if row_of(item).is_some() { item } else { passed_on(item).unwrap_or(part) };
                if other != part && row_of(other) >= Some(own_row) {
                    upward_imports.push(format!("{} imports {item}", path.display()));
                }
            }
        }
    }
    assert!(upward_imports.is_empty(), "{upward_imports:#?}");
}

/// Such methods could be called from a lower room with no import to show it.
#[test]
fn a_room_of_the_runtime_adds_no_methods_to_the_type_of_another() {
    let room_of = |path: &Path| path.iter().nth(3).unwrap().to_owned();
    let first_word = |text: &str| text.split(|it: char| !it.is_alphanumeric()).next().unwrap().to_owned();
    let (files, mut checked) = (sources("crates/runtime/src"), 0);
    for (path, text) in &files {
        let blocks = text.lines().filter(|line| line.starts_with("impl") && !line.contains(" for "));
        for name in blocks.map(|line| {
            first_word(
                line.split_once("> ").filter(|_| line.starts_with("impl<")).map_or(&line["impl ".len()..], |it| it.1),
            )
        }) {
            let declares = |text: &str| {
                ["struct ", "enum "]
                    .iter()
                    .flat_map(|kind| text.split(kind).skip(1))
                    .any(|rest| first_word(rest) == name)
                    || text.contains(&format!("{name} => "))
            };
            assert!(
                files.iter().any(|(home, text)| room_of(home) == room_of(path) && declares(text)),
                "{} extends {name}",
                path.display()
            );
            checked += 1;
        }
    }
    assert!(checked > 50);
}

#[test]
fn the_upward_calls_of_the_runtime_are_those_that_are_listed() {
    let code = fs::read_to_string(root().join("crates/runtime/src").join(UPWARD).with_extension("rs")).unwrap();
    let code: String = code.lines().filter(|line| !line.starts_with("//")).collect();
    let rooms = rows_under("crates/runtime/README.md", "## Parts").concat();
    let is_function =
        |word: &&str| !["", "pub", "crate", "use"].contains(word) && !rooms.iter().any(|room| room == word);
    let mut called: Vec<_> = code.split(|it: char| !it.is_alphanumeric() && it != '_').filter(is_function).collect();
    let mut listed = rows_under("ARCHITECTURE.md", "### Between rooms").concat();
    called.sort_unstable();
    listed.sort_unstable();
    assert_eq!(called, listed);
}
