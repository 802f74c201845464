//! The wrappers keep the front end from asking a record for more. This keeps it from getting past them.

use std::fs;
use std::path::Path;

/// What would give the front end a record of the runtime's, an option or a feature of the processor.
const SIDE_DOORS: [&str; 8] =
    ["jvm_runtime", "jvm_sys", "policy::", "Symbols", ".get()", "Id::get", "feature_detected", "std::env"];

#[test]
fn the_front_end_learns_only_through_knowledge() {
    let files: Vec<_> = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/front")).unwrap().collect();
    assert!(files.len() > 5);
    for path in files.into_iter().map(|entry| entry.unwrap().path()) {
        let source = fs::read_to_string(&path).unwrap();
        for door in SIDE_DOORS {
            assert!(!source.contains(door), "{} uses `{door}`: ask `Knowledge` instead", path.display());
        }
    }
}
