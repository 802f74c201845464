//! Stores as a run and its writer use them, and as accidents leave them.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use jvm_cache::{Ageing, Folder};
use tempfile::TempDir;

const NAME: u64 = 7;

fn folder() -> (TempDir, Folder) {
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::open(&parent.path().join("a cache/茶")).unwrap();
    folder.create().unwrap();
    (parent, folder)
}

/// A run that uses some entries and adds others.
fn write(folder: &Folder, name: u64, uses: &[u64], adds: &[(u64, &[u8])]) {
    let (old, mut journal) = (folder.store(name), folder.journal(name));
    assert!(uses.iter().all(|&key| old.as_ref().unwrap().keep(key)));
    for (key, bytes) in adds {
        journal.put(*key, bytes);
    }
    folder.writer(Duration::ZERO).unwrap().merge(&journal, old.as_ref(), Ageing::OneRun).unwrap();
}

fn get(folder: &Folder, key: u64) -> Option<Vec<u8>> {
    folder.store(NAME)?.get(key)
}

#[test]
fn later_entries_replace_earlier_ones_and_an_open_store_stays_as_it_was() {
    let (_parent, folder) = folder();
    let large = vec![9; 300_000];
    write(&folder, NAME, &[], &[(1, b"first"), (2, &large), (3, b""), (1, b"second")]);
    let open = folder.store(NAME).unwrap();
    write(&folder, NAME, &[], &[(2, b"small")]);
    assert_eq!(
        [1, 2, 3, 4].map(|key| get(&folder, key)),
        [Some(b"second".into()), Some(b"small".into()), Some(vec![]), None]
    );
    assert_eq!(open.get(2), Some(large));
}

#[test]
fn entries_that_runs_stop_using_go() {
    let (_parent, folder) = folder();
    write(&folder, NAME, &[], &[(1, b"used"), (2, b"unused")]);
    (0..7).for_each(|_| write(&folder, NAME, &[1], &[]));
    assert!(get(&folder, 2).is_some());
    write(&folder, NAME, &[1], &[]);
    assert_eq!([get(&folder, 1), get(&folder, 2)], [Some(b"used".into()), None]);
}

#[test]
fn no_damage_to_a_store_yields_a_wrong_entry() {
    let (_parent, folder) = folder();
    let entries: [(u64, &[u8]); 2] = [(1, b"one"), (2, b"two")];
    write(&folder, NAME, &[], &entries);
    let path = folder.list().unwrap().remove(0).path;
    let intact = fs::read(&path).unwrap();
    for position in 0..intact.len() {
        let mut flipped = intact.clone();
        flipped[position] ^= 0x40;
        for damaged in [&flipped[..], &intact[..position]] {
            fs::write(&path, damaged).unwrap();
            let right = entries.iter().filter_map(|(key, bytes)| Some(get(&folder, *key)? == *bytes));
            assert!(matches!(right.collect::<Vec<_>>()[..], [] | [true]), "at {position}");
        }
    }
    fs::write(&path, intact).unwrap();
    fs::copy(&path, path.with_file_name("0000000000000008.jvmcache")).unwrap();
    assert!(folder.store(8).is_none(), "a store is valid only under its own name");
}

#[test]
fn a_writer_that_stops_half_way_changes_nothing() {
    let (_parent, folder) = folder();
    write(&folder, NAME, &[], &[(1, b"old")]);
    let path = folder.list().unwrap().remove(0).path;
    let before = fs::read(&path).unwrap();
    write(&folder, NAME, &[], &[(1, b"new")]);
    let after = fs::read(&path).unwrap();
    for length in before.len()..=after.len() {
        fs::write(&path, [&before, &after[before.len()..length]].concat()).unwrap();
        assert_eq!(get(&folder, 1), Some(b"old".into()));
        write(&folder, NAME, &[], &[(2, b"more")]);
        assert_eq!([get(&folder, 1), get(&folder, 2)], [Some(b"old".into()), Some(b"more".into())]);
    }
}

#[test]
fn a_file_does_not_grow_with_the_runs_that_replace_its_entries() {
    let (_parent, folder) = folder();
    write(&folder, NAME, &[], &[(1, b"kept")]);
    for round in 0..40 {
        write(&folder, NAME, &[1], &[(2, &vec![round; 300_000])]);
        assert!(folder.list().unwrap()[0].size < 2 << 20);
        assert_eq!([get(&folder, 1), get(&folder, 2)], [Some(b"kept".into()), Some(vec![round; 300_000])]);
    }
}

#[test]
fn a_folder_that_has_been_removed_stays_so() {
    let (_parent, folder) = folder();
    let mut journal = folder.journal(NAME);
    fs::remove_dir(folder.path()).unwrap();
    for key in 0..4 {
        journal.put(key, &[0; 100_000]);
    }
    assert!(folder.writer(Duration::ZERO).is_err() && !folder.path().exists());
}

#[test]
fn each_folder_keeps_a_secret_of_its_own() {
    let [(_first, one), (_second, other)] = [folder(), folder()];
    let hash = |folder: &Folder| folder.secret().unwrap().hash(b"a class");
    assert_eq!(hash(&one), hash(&one));
    assert_ne!(hash(&one), hash(&other));
}

#[test]
fn what_others_can_write_is_ignored() {
    let (_parent, folder) = folder();
    write(&folder, NAME, &[], &[(1, b"code")]);
    let path = folder.list().unwrap().remove(0).path;
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(folder.path()), mode(&path)], [0o700, 0o600]);
    fs::set_permissions(&path, Permissions::from_mode(0o620)).unwrap();
    assert_eq!(get(&folder, 1), None);
    fs::set_permissions(folder.path(), Permissions::from_mode(0o702)).unwrap();
    assert_eq!(Folder::open(folder.path()).err().unwrap().to_string(), "other users can write to it");
}

#[test]
fn the_stores_unused_longest_go_first_and_other_files_stay() {
    let (_parent, folder) = folder();
    for name in 1..=3 {
        write(&folder, name, &[], &[(1, &[0; 1000])]);
        let newest = File::open(&folder.list().unwrap()[0].path).unwrap();
        newest.set_modified(SystemTime::now() - Duration::from_secs(86_400 * (10 - name))).unwrap();
    }
    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    folder.store(1).unwrap();
    folder.writer(Duration::ZERO).unwrap().shrink_to(2500).unwrap();
    assert_eq!([1, 2, 3].map(|name| folder.store(name).is_some()), [true, false, true]);
    folder.writer(Duration::ZERO).unwrap().shrink_to(0).unwrap();
    assert!(folder.list().unwrap().is_empty() && folder.path().join("notes.txt").exists());
}
