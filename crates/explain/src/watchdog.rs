//! The thread that notices what only time shows: long waits, and errors that were caught unseen. It is started when
//! first needed, and joins the VM only when it has something to look at.

use std::sync::OnceLock;
use std::time::Duration;

use jvm_runtime::lifecycle::{Attached, native_stack_size};

use crate::record::{Time, now, publish, record};
use crate::{Mode, hooks, settings, waits};

const STACK_SIZE: usize = 256 << 10;
const TICK: Duration = Duration::from_millis(250);
/// How old a wait or an error must be before it is looked at.
const PATIENCE: Time = 500_000_000;
/// A wait that goes on is looked at ever more seldom, down to this.
const SLOWEST_TICK: Duration = Duration::from_secs(10);

pub(crate) fn wake() {
    static THREAD: OnceLock<Option<std::thread::Thread>> = OnceLock::new();
    let start = || {
        let builder = std::thread::Builder::new().name("explain".into()).stack_size(native_stack_size(STACK_SIZE));
        builder.spawn(watch).ok().map(|handle| handle.thread().clone())
    };
    THREAD.get_or_init(start).iter().for_each(std::thread::Thread::unpark);
}

fn watch() {
    loop {
        std::thread::sleep(TICK);
        let (time, sweeps) = (now(), settings().mode == Mode::All);
        let before = time.saturating_sub(PATIENCE);
        let since: Vec<Time> = record().waiting.values().map(|wait| wait.since).collect();
        let has_errors = |before| sweeps && !hooks::pending(before).is_empty();
        let has_waited = since.iter().any(|&since| since < before);
        if (has_waited || has_errors(before))
            && let Some(mut thread) = Attached::new(STACK_SIZE)
        {
            if has_waited {
                let (deadlocks, stalls) = thread.stop_the_world(|all| (waits::deadlocks(all), waits::stalls(all)));
                deadlocks.into_iter().for_each(|finding| publish(finding, Mode::Errors));
                stalls.into_iter().for_each(|finding| publish(finding, Mode::All));
            }
            if sweeps {
                hooks::sweep(&mut thread, before);
            }
        }
        match since.iter().max() {
            _ if has_errors(Time::MAX) => {}
            Some(&latest) => {
                std::thread::park_timeout((Duration::from_nanos(time.saturating_sub(latest)) / 8).min(SLOWEST_TICK))
            }
            None => std::thread::park(),
        }
    }
}
