//! The thread that notices what only time shows: long waits, and errors that were caught unseen. It is started when
//! first needed, and joins the VM only when it has something to look at.

use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use jvm_runtime::library::Attached;
use jvm_runtime::thread::native_stack_size;

use crate::record::{Time, now, publish, record};
use crate::settings::{Mode, settings};
use crate::{hooks, waits};

const STACK_SIZE: usize = 256 << 10;
const TICK: Duration = Duration::from_millis(250);
/// How old a wait or an error must be before it is looked at.
const PATIENCE: Time = 500_000_000;
/// A wait that goes on is looked at ever more seldom, down to this.
const SLOWEST_TICK: Duration = Duration::from_secs(10);

pub(crate) fn wake() {
    static ALARM: OnceLock<SyncSender<()>> = OnceLock::new();
    let start = || {
        let (sender, receiver) = sync_channel(1);
        // Without the thread, long waits go unexplained.
        let _ = jvm_sys::thread::spawn("explain", native_stack_size(STACK_SIZE), move || watch(&receiver));
        sender
    };
    // One ring that has not been heard yet is enough.
    let _ = ALARM.get_or_init(start).try_send(());
}

fn watch(alarm: &Receiver<()>) {
    loop {
        std::thread::sleep(TICK);
        let (time, sweeps) = (now(), settings().mode == Mode::All);
        let before = time.saturating_sub(PATIENCE);
        let since: Vec<Time> = record().waiting.values().map(|wait| wait.since).collect();
        let has_errors = |before| sweeps && !hooks::pending(before).is_empty();
        let has_waited = since.iter().any(|&since| since < before);
        if (has_waited || has_errors(before))
            && let Some(mut thread) = Attached::new()
        {
            if has_waited {
                let (deadlocks, stalls) = thread.stop_the_world(|_, all| (waits::deadlocks(all), waits::stalls(all)));
                deadlocks.into_iter().for_each(|finding| publish(finding, Mode::Errors));
                stalls.into_iter().for_each(|finding| publish(finding, Mode::All));
            }
            if sweeps {
                hooks::sweep(&mut thread, before, false);
            }
        }
        match since.iter().max() {
            _ if has_errors(Time::MAX) => {}
            Some(&latest) => {
                _ = alarm.recv_timeout((Duration::from_nanos(time.saturating_sub(latest)) / 8).min(SLOWEST_TICK))
            }
            None => _ = alarm.recv(),
        }
    }
}
