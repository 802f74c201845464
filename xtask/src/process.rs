//! Runs one process tree to its end or to a deadline, and measures it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, Result};
use jvm_sys::process::{Account, kill_group, spawn_group, wait};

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
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);

    let start = Instant::now();
    let child = spawn_group(command).with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let leader = child.id();
    let (finished, watched) = mpsc::channel::<()>();
    let watchdog = thread::spawn(move || {
        let late = watched.recv_timeout(timeout) == Err(mpsc::RecvTimeoutError::Timeout);
        if late {
            kill_group(leader);
        }
        late
    });
    let Account { status, processor_time, peak_resident_kb } = wait(child)?;
    let wall = start.elapsed();
    drop(finished);

    let timed_out = watchdog.join().expect("the watchdog does not panic");
    let end = match (status.code(), status.signal()) {
        _ if timed_out => End::TimedOut,
        (Some(code), _) => End::Exited(code),
        (None, signal) => End::Signalled(signal.unwrap_or(0)),
    };
    let output = Output { stdout: read_back(stdout)?, stderr: read_back(stderr)?, end };
    Ok((output, Usage { wall, cpu: processor_time, peak_rss_kb: peak_resident_kb }))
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
        assert_eq!(shell("kill -KILL $$", Duration::from_secs(600)).end, End::Signalled(jvm_sys::signal::SIGKILL));
        assert_eq!(shell("sleep 600", Duration::from_millis(1)).end, End::TimedOut);
    }

    #[test]
    fn quoted_words_survive_a_shell() {
        let word = "it's 茶 * $HOME";
        assert_eq!(shell(&format!("printf %s {}", quote(word)), Duration::from_secs(600)).stdout, word);
    }
}
