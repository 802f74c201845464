//! The process's table of open files.

/// How many descriptors [`estimate_open`] looks at.
const PROBES: usize = 256;

fn limits() -> libc::rlimit {
    super::process::limits(libc::RLIMIT_NOFILE)
}

/// How many descriptors the process may have.
pub fn limit() -> usize {
    limits().rlim_cur as usize
}

/// Lets the process have as many descriptors as it may ask for.
pub fn raise_limit() {
    let limits = limits();
    // SAFETY: the limits are valid. If the call is refused, they stay as they were.
    unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: limits.rlim_max, ..limits }) };
}

/// Roughly how many of the descriptors below `end`, which is within the [`limit`], are open. It takes one system call
/// however many there are, and needs no descriptor itself.
pub fn estimate_open(end: usize) -> usize {
    let count = PROBES.min(end);
    let probe = |index: usize| libc::pollfd { fd: (index * end / count) as i32, events: 0, revents: 0 };
    let mut probes: Vec<_> = (0..count).map(probe).collect();
    // SAFETY: the call is told how many probes there are, and does not wait.
    let answered = unsafe { libc::poll(probes.as_mut_ptr(), count as libc::nfds_t, 0) } >= 0;
    let open = probes.iter().filter(|probe| answered && probe.revents & libc::POLLNVAL == 0).count();
    open * end / count.max(1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_estimate_follows_what_is_open() {
        let files: Vec<_> = (0..600).map(|_| std::fs::File::open("/dev/null").unwrap()).collect();
        assert!((590..700).contains(&super::estimate_open(1000)));
        drop(files);
        assert!(super::estimate_open(1000) < 100);
    }
}
