//! How much of the machine the process may use.

use std::path::{Path, PathBuf};

/// In bytes.
pub fn physical_memory() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    (unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) } as usize).saturating_mul(crate::page_size())
}

/// The most bytes that any process can have touched.
pub fn memory_and_swap() -> usize {
    let mut info = std::mem::MaybeUninit::uninit();
    // SAFETY: the call fills in the record, and fails only for a bad address.
    let info: libc::sysinfo = unsafe {
        libc::sysinfo(info.as_mut_ptr());
        info.assume_init()
    };
    (info.totalram + info.totalswap).saturating_mul(info.mem_unit.into()) as usize
}

/// How many processors the process may run on.
pub(crate) fn allowed_processors() -> usize {
    // The C library's own set is too small for the largest machines.
    let mut set = [0_u64; 128];
    // SAFETY: the call is told the size of the set.
    unsafe { libc::sched_getaffinity(libc::getpid(), size_of_val(&set), set.as_mut_ptr().cast()) };
    set.iter().map(|word| word.count_ones() as usize).sum::<usize>().max(1)
}

/// How many processors the process can keep busy: those that it is allowed, within its container's quota if that counts.
pub fn processors(heeds_container: bool) -> usize {
    let quota = heeds_container.then(|| ControlGroups::own()?.processor_quota()).flatten();
    allowed_processors().min(quota.unwrap_or(usize::MAX))
}

/// The system's load over the last 1, 5 and 15 minutes, as far as it is known.
pub fn load_averages() -> Vec<f64> {
    let mut values = [0.0; 3];
    // SAFETY: there is room for three values.
    let count = unsafe { libc::getloadavg(values.as_mut_ptr(), 3) };
    values[..count.max(0) as usize].to_vec()
}

/// Whether every thread of the system that could run right now has a processor.
pub fn has_enough_processors() -> bool {
    let loads = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let runnable = loads.split([' ', '/']).nth(3).and_then(|count| count.parse::<usize>().ok());
    runnable.is_some_and(|count| count <= allowed_processors())
}

/// A container's control groups are mounted read-only, or limit its memory.
pub fn is_container() -> bool {
    let mounts = std::fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    let mut groups = mounts.lines().filter(|line| line.contains(" cgroup")).peekable();
    let is_read_only = groups.peek().is_some() && groups.all(|line| line.contains(" ro,"));
    is_read_only || ControlGroups::own().and_then(|own| own.memory_limit()).is_some_and(|it| it < physical_memory())
}

/// The control groups of a process, of either version. A limit is the tightest of a group and those above it.
pub struct ControlGroups {
    /// As in `/proc/self/cgroup`.
    membership: String,
    mount: PathBuf,
}

impl ControlGroups {
    pub fn own() -> Option<ControlGroups> {
        let membership = std::fs::read_to_string("/proc/self/cgroup").ok()?;
        Some(ControlGroups { membership, mount: "/sys/fs/cgroup".into() })
    }

    /// In bytes.
    pub fn memory_limit(&self) -> Option<usize> {
        let old = |folder: &Path| read(folder, "memory.limit_in_bytes")?.parse().ok();
        self.tightest("memory", old, |folder| read(folder, "memory.max")?.parse().ok())
    }

    /// In processors. As on HotSpot, a part of one counts as a whole.
    fn processor_quota(&self) -> Option<usize> {
        let share = |quota: &str, period: &str| {
            let period = period.parse().ok().filter(|&period| period != 0)?;
            Some(quota.parse::<usize>().ok()?.div_ceil(period).max(1))
        };
        let old = |folder: &Path| share(&read(folder, "cpu.cfs_quota_us")?, &read(folder, "cpu.cfs_period_us")?);
        self.tightest("cpu", old, |folder| read(folder, "cpu.max")?.split_once(' ').and_then(|it| share(it.0, it.1)))
    }

    /// Where both versions are mounted, the controller is in the first.
    fn tightest(
        &self,
        controller: &str,
        version_1: impl Fn(&Path) -> Option<usize>,
        version_2: impl Fn(&Path) -> Option<usize>,
    ) -> Option<usize> {
        let group_of = |wanted: &str| {
            let mut groups = self.membership.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
            Some(groups.find(|(controllers, _)| controllers.split(',').any(|it| it == wanted))?.1)
        };
        let (mount, group, limit_in): (_, _, &dyn Fn(&Path) -> _) = match group_of(controller) {
            Some(group) => (self.mount.join(controller), group, &version_1),
            None => (self.mount.clone(), group_of("")?, &version_2),
        };
        // A container may see its own group as the mount's root, under a path that does not exist there.
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(|folder| limit_in(&mount.join(folder))).min()
    }
}

fn read(folder: &Path, name: &str) -> Option<String> {
    Some(std::fs::read_to_string(folder.join(name)).ok()?.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The memory limit and the processor quota.
    fn limits(membership: &str, files: &[(&str, &str)]) -> [Option<usize>; 2] {
        let mount = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = mount.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        let groups = ControlGroups { membership: membership.into(), mount: mount.path().into() };
        [groups.memory_limit(), groups.processor_quota()]
    }

    #[test]
    fn version_2_takes_the_tightest_ancestor() {
        let files = [("a/b/c/memory.max", "max\n"), ("a/b/memory.max", "2000\n"), ("a/memory.max", "1000\n")];
        assert_eq!(limits("0::/a/b/c\n", &files), [Some(1000), None]);
        assert_eq!(limits("0::/\n", &[("memory.max", "512\n")]), [Some(512), None]);
        assert_eq!(limits("0::/\n", &[("memory.max", "max\n"), ("cpu.max", "max 100000\n")]), [None, None]);
    }

    #[test]
    fn version_1_wins_where_both_are_mounted() {
        let files = [("memory/memory.limit_in_bytes", "300\n"), ("memory.max", "7\n")];
        assert_eq!(limits("5:cpu:/x\n4:memory:/docker/1234\n0::/\n", &files), [Some(300), None]);
        assert_eq!(limits("nonsense", &files), [None, None]);
    }

    #[test]
    fn a_quota_is_rounded_up() {
        for (quota, processors) in [(1000, 1), (100_000, 1), (100_001, 2), (250_000, 3)] {
            assert_eq!(limits("0::/\n", &[("cpu.max", &format!("{quota} 100000\n"))])[1], Some(processors));
        }
        for (quota, processors) in [("150000\n", Some(2)), ("-1\n", None)] {
            let files = [("cpu/cpu.cfs_quota_us", quota), ("cpu/cpu.cfs_period_us", "100000\n")];
            assert_eq!(limits("3:cpu,cpuacct:/docker/1\n", &files)[1], processors);
        }
    }
}
