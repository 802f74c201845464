//! How much of the machine the process may use.

use std::path::Path;

/// In bytes.
pub(crate) fn physical_memory() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let [pages, page_size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    pages.saturating_mul(page_size) as usize
}

/// The tightest memory limit of the process's control group and those above it.
pub(crate) fn memory_limit() -> Option<usize> {
    limit_in(&std::fs::read_to_string("/proc/self/cgroup").ok()?, Path::new("/sys/fs/cgroup"))
}

fn limit_in(membership: &str, mount: &Path) -> Option<usize> {
    let groups = || membership.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let (mount, group, file) = match groups().find(|(controllers, _)| controllers.split(',').any(|c| c == "memory")) {
        Some((_, group)) => (mount.join("memory"), group, "memory.limit_in_bytes"),
        None => (mount.to_owned(), groups().find(|(controllers, _)| controllers.is_empty())?.1, "memory.max"),
    };
    // A container may see its own group as the mount's root, under a path that does not exist there.
    let folders = Path::new(group.trim_start_matches('/')).ancestors();
    folders.filter_map(|folder| std::fs::read_to_string(mount.join(folder).join(file)).ok()?.trim().parse().ok()).min()
}

/// How many processors the process may run on. Unlike `available_parallelism`, it reads no files.
pub(crate) fn processors() -> usize {
    // SAFETY: zeroes are an empty set, and the call is told its size.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set);
        libc::CPU_COUNT(&set).max(1) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(membership: &str, files: &[(&str, &str)]) -> Option<usize> {
        let mount = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = mount.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        limit_in(membership, mount.path())
    }

    #[test]
    fn version_2_takes_the_tightest_ancestor() {
        let files = [("a/b/c/memory.max", "max\n"), ("a/b/memory.max", "2000\n"), ("a/memory.max", "1000\n")];
        assert_eq!(limit("0::/a/b/c\n", &files), Some(1000));
        assert_eq!(limit("0::/\n", &[("memory.max", "512\n")]), Some(512));
        assert_eq!(limit("0::/\n", &[("memory.max", "max\n")]), None);
    }

    #[test]
    fn version_1_wins_where_both_are_mounted() {
        let files = [("memory/memory.limit_in_bytes", "300\n"), ("memory.max", "7\n")];
        assert_eq!(limit("5:cpu:/x\n4:memory:/docker/1234\n0::/\n", &files), Some(300));
        assert_eq!(limit("nonsense", &files), None);
    }
}
