//! Monitors, parking, and what one thread asks of another.

mod monitor;
mod park;
mod queues;
mod requests;
mod spin;
mod virtual_threads;
mod wait;

pub(crate) use monitor::release_all_monitors;
pub use monitor::{
    monitor_enter, monitor_enter_unpinned, monitor_exit, try_monitor_enter, try_monitor_exit, wake_contender,
};
pub use park::{interrupt, park, sleep, unpark};

pub(crate) use requests::serve_after_native;
pub use requests::{
    is_suspended, may_be_suspended, poll_and_serve, resume_thread, send_exception, stop_thread, suspend_thread,
    wait_while_suspended,
};
pub use virtual_threads::{VIRTUAL_THREAD, take_unblocked};
pub use wait::{awaits_notification, notify, wait};
