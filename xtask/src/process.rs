//! Runs one process tree to its end or to a deadline, and measures it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, Result};

/// How much of each stream is read back. A VM that prints for ever must not exhaust the runner's memory.
const OUTPUT_LIMIT: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Exited(i32),
    Signalled(i32),
    TimedOut,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            End::Exited(status) => write!(f, "exit status {status}"),
            End::Signalled(signal) => write!(f, "killed by signal {signal}"),
            End::TimedOut => write!(f, "timed out"),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) end: End,
}

#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub(crate) wall: Duration,
    pub(crate) cpu: Duration,
    pub(crate) peak_rss_kb: u64,
}

pub(crate) fn run(command: &mut Command, timeout: Duration) -> Result<(Output, Usage)> {
    // Files rather than pipes: nothing blocks on a full buffer, or on a stray child that keeps the pipe open.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
    // SAFETY: the hook makes one system call and touches no shared state, so it may run between fork and exec.
    unsafe {
        // In its own group the child does not see Ctrl-C, so it has to die with us.
        command.pre_exec(|| match libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        });
    }

    let start = Instant::now();
    let pid = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?.id() as i32;
    let (finished, watched) = mpsc::channel::<()>();
    let watchdog = thread::spawn(move || {
        let late = watched.recv_timeout(timeout) == Err(mpsc::RecvTimeoutError::Timeout);
        if late {
            // SAFETY: no memory is involved, and the group is the one that our child leads.
            unsafe { libc::killpg(pid, libc::SIGKILL) };
        }
        late
    });
    let (status, resources) = wait(pid)?;
    let wall = start.elapsed();
    drop(finished);

    let timed_out = watchdog.join().expect("the watchdog does not panic");
    let end = match (status.code(), status.signal()) {
        _ if timed_out => End::TimedOut,
        (Some(code), _) => End::Exited(code),
        (None, signal) => End::Signalled(signal.unwrap_or(0)),
    };
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let cpu = duration(resources.ru_utime) + duration(resources.ru_stime);
    let output = Output { stdout: read_back(stdout)?, stderr: read_back(stderr)?, end };
    Ok((output, Usage { wall, cpu, peak_rss_kb: resources.ru_maxrss as u64 }))
}

fn wait(pid: i32) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, so all zeroes is a value of it.
    let mut resources: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals of the right types.
    while unsafe { libc::wait4(pid, &mut status, 0, &mut resources) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok((ExitStatus::from_raw(status), resources))
}

/// The stream as text. Bytes that are not UTF-8 are escaped, so that different bytes still differ.
fn read_back(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(OUTPUT_LIMIT).read_to_end(&mut bytes)?;
    Ok(bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect())
}

/// The command as one would type it into a shell.
pub(crate) fn display(command: &Command) -> String {
    let words: Vec<_> = [command.get_program()].into_iter().chain(command.get_args()).map(quote).collect();
    words.join(" ")
}

pub(crate) fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-_./:=,".contains(c)) {
        word.into_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, timeout: Duration) -> Output {
        run(Command::new("sh").args(["-c", script]), timeout).unwrap().0
    }

    #[test]
    fn streams_and_status_are_captured() {
        let output = shell(r"printf 'a\377'; echo b >&2; exit 3", Duration::from_secs(600));
        assert_eq!((&*output.stdout, &*output.stderr, output.end), (r"a\xff", "b\n", End::Exited(3)));
    }

    #[test]
    fn a_crash_is_not_a_timeout() {
        assert_eq!(shell("kill -KILL $$", Duration::from_secs(600)).end, End::Signalled(libc::SIGKILL));
        assert_eq!(shell("sleep 600", Duration::from_millis(1)).end, End::TimedOut);
    }

    #[test]
    fn quoted_words_survive_a_shell() {
        let word = "it's 茶 * $HOME";
        assert_eq!(shell(&format!("printf %s {}", quote(word)), Duration::from_secs(600)).stdout, word);
    }
}
