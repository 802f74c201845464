//! The limits and the end of this process, and the measuring of its children.

use std::ffi::{CStr, OsStr, c_char};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::LazyLock;
use std::time::Duration;

/// The file of the running program, even if another has taken its name.
pub const EXECUTABLE: &str = "/proc/self/exe";

/// The path by which this program was started, with no link resolved.
pub fn started_as() -> Option<&'static Path> {
    // SAFETY: the kernel's entry is null or a C string, which lies on the first stack for good.
    let name = unsafe { (libc::getauxval(libc::AT_EXECFN) as *const c_char).as_ref().map(|name| CStr::from_ptr(name)) };
    Some(OsStr::from_bytes(name?.to_bytes()).as_ref())
}

/// The arguments after the program's name.
///
/// # Safety
/// `stack` is the stack pointer with which the program began.
pub unsafe fn arguments_on(stack: *const usize) -> Vec<Vec<u8>> {
    // SAFETY: there lie the number of arguments, and then their addresses.
    unsafe { (1..*stack).map(|index| CStr::from_ptr(*stack.add(1 + index) as *const _).to_bytes().into()).collect() }
}

pub(crate) fn limits(resource: libc::__rlimit_resource_t) -> libc::rlimit {
    let mut limits = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: there is room for the result.
    unsafe { libc::getrlimit(resource, &mut limits) };
    limits
}

/// In bytes, as it was when this was first called.
#[inline]
pub fn address_space_limit() -> Option<usize> {
    static LIMIT: LazyLock<u64> = LazyLock::new(|| limits(libc::RLIMIT_AS).rlim_cur);
    (*LIMIT != libc::RLIM_INFINITY).then_some(*LIMIT as usize)
}

/// Whether the limits allow a core dump.
pub fn may_dump_core() -> bool {
    limits(libc::RLIMIT_CORE).rlim_cur != 0
}

pub fn exists(id: i32) -> bool {
    Path::new(&format!("/proc/{id}")).exists()
}

/// Has `handler` run when the process exits.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: a safe function may run at any time.
    unsafe { libc::atexit(handler) };
}

/// Ends the process, and runs no exit handler.
pub fn exit_at_once(status: i32) -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(status) }
}

/// Ends the process by `SIGABRT`, whatever handler that has.
pub fn abort() -> ! {
    crate::signal::set_default(libc::SIGABRT);
    crate::signal::raise(libc::SIGABRT);
    // The first process of a container cannot kill itself.
    exit_at_once(128 + libc::SIGABRT)
}

/// Starts a child that leads a group of its own. There it does not see Ctrl-C, so it dies with the calling thread.
pub fn spawn_group(command: &mut Command) -> io::Result<Child> {
    // SAFETY: the hook makes one system call and touches no shared state, so it may run between fork and exec.
    unsafe {
        command.process_group(0).pre_exec(|| match libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        })
    }
    .spawn()
}

pub fn kill_group(leader: u32) {
    // SAFETY: no memory is involved.
    unsafe { libc::killpg(leader as i32, libc::SIGKILL) };
}

/// How a child has ended, and what it has used.
pub struct Account {
    pub status: ExitStatus,
    pub processor_time: Duration,
    pub peak_resident_kb: u64,
}

pub fn wait(child: Child) -> io::Result<Account> {
    // SAFETY: `rusage` holds only integers, so all zeroes is a value of it.
    let (mut status, mut used) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    // SAFETY: there is room for both results.
    if super::posix::retrying(|| unsafe { libc::wait4(child.id() as i32, &mut status, 0, &mut used) }) < 0 {
        return Err(io::Error::last_os_error());
    }
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let processor_time = duration(used.ru_utime) + duration(used.ru_stime);
    Ok(Account { status: ExitStatus::from_raw(status), processor_time, peak_resident_kb: used.ru_maxrss as u64 })
}
