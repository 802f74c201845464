//! The Rust interface to the VM. Rust code of the user's runs with its thread standing aside, like C code under JNI.

mod class;
mod error;
mod field;
mod invocation;
mod native;
mod object;
mod value;

use std::ffi::OsString;
use std::marker::PhantomData;
use std::os::unix::ffi::OsStringExt;
use std::sync::{Mutex, PoisonError};

use jvm_runtime::library::Attached;
use jvm_runtime::{Thread, library};

pub use self::class::Class;
pub use self::error::Error;
pub use self::object::Object;
pub use self::value::Value;

use crate::command::{Action, Command};
use crate::failure::Failure;
use crate::jdk::Jdk;
use crate::options::Options;
use crate::platform::variable_of_vm;
use crate::{agents, assemble, cache, process};

/// The result of an operation on the VM. Besides its own errors, each can give [`Error::NotStarted`] or [`Error::Attach`].
pub type Result<T> = std::result::Result<T, Error>;

/// The process's one VM. The thread that starts it is Java's `main` thread.
///
/// Dropping it does what returning from `main` does in Java: it waits for the other non-daemon threads, runs the
/// shutdown hooks, and stops the daemon threads. The VM's memory is not freed, and no second one can be started.
///
/// ```no_run
/// let vm = jvm_vm::Vm::start(["-cp", "app.jar"])?;
/// jvm_vm::Class::find("shop.Main")?.call("run", "()V", &[])?;
/// drop(vm);
/// # Ok::<(), jvm_vm::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping the VM shuts it down"]
pub struct Vm {
    _on_its_thread: PhantomData<*const ()>,
}

impl Vm {
    /// Starts the VM with the `jvm` command's options, such as `["-cp", "app.jar", "-Xmx256m"]`, and no program.
    ///
    /// # Errors
    /// [`Error::Start`] if an option is wrong, no JDK is found, the library does not boot, or the process has had a VM.
    pub fn start(options: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Vm> {
        let words = options.into_iter().map(|option| option.into().into_vec()).collect();
        let refused = |failure: Failure| Error::Start(failure.reason().into());
        let command = Command::parse(words, &variable_of_vm).map_err(refused)?;
        if command.action != Action::Nothing {
            return Err(Error::Start("the options name a program or a command; `launch` runs those".into()));
        }
        match create(command, process::Owner::Embedder).map_err(refused)? {
            Some(thread) => jvm_jni::leave_attached(thread),
            None => return Err(Error::Start("a process can have only one VM".into())),
        };
        Ok(Vm { _on_its_thread: PhantomData })
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        // SAFETY: the thread stands aside in the user's code.
        unsafe { jvm_jni::destroy_vm() };
    }
}

/// Runs `body` with the calling thread attached to the VM as a daemon thread called `name`, unless it is attached.
///
/// Any thread can call Java without this, but then each call gets a new `java.lang.Thread`, which is slow and forgets
/// thread-local variables.
///
/// # Errors
/// If the VM is not running, or has no memory for the thread.
pub fn attached<R>(name: &str, body: impl FnOnce() -> R) -> Result<R> {
    let outcome = enter_as(name, |thread| {
        // A panic must not unwind while the thread stands aside.
        Ok(thread.aside(|| std::panic::catch_unwind(std::panic::AssertUnwindSafe(body))))
    })?;
    Ok(outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

/// Runs `body` on the calling thread, in a handle scope, and takes what it throws.
fn enter<R>(body: impl FnOnce(&mut Thread) -> jvm_runtime::Result<R>) -> Result<R> {
    enter_as("rust", body)
}

fn enter_as<R>(name: &str, body: impl FnOnce(&mut Thread) -> jvm_runtime::Result<R>) -> Result<R> {
    if !jvm_runtime::Vm::get().is_some_and(|vm| vm.is_booted() && !jvm_runtime::thread::has_ended()) {
        return Err(Error::NotStarted);
    }
    let run = |thread: &mut Thread| thread.scope(|thread| body(thread).map_err(|_| Error::take(thread)));
    // SAFETY: the thread stands aside in the user's code.
    unsafe { jvm_jni::with_thread(name, run) }.unwrap_or(Err(Error::Attach))
}

/// Boots a VM on the calling thread. `None` means that the process has one already.
fn create(mut command: Command, owner: process::Owner) -> std::result::Result<Option<Attached>, Failure> {
    static CREATING: Mutex<()> = Mutex::new(());
    // An agent's native code may ask for a second VM while the first is being created.
    let exists = || jvm_runtime::Vm::get().is_some();
    let guard = (!exists()).then(|| CREATING.lock().unwrap_or_else(PoisonError::into_inner));
    if guard.is_none() || exists() {
        return Ok(None);
    }
    let jdk = Jdk::find(command.java_home.as_deref())?;
    command.adapt_to(&jdk);
    let mut options = Options::parse(&command, &variable_of_vm)?;
    let is_from_launcher = |argument: &String| {
        ["-Dsun.java.launcher", "-Dsun.java.command=", "-Djava.class.path="].iter().any(|own| argument.starts_with(own))
    };
    options.runtime.arguments.retain(|argument| !is_from_launcher(argument));
    let agents = agents::prepare(&mut options)?;
    let keeps_file_limit = !options.runtime.flags.max_fd_limit;
    cache::open(&command, &options, &jdk, cache::Helper::of_library());
    let parts = assemble::assemble(options, &jdk)?;
    process::prepare(owner, keeps_file_limit);
    let mut thread = library::create(parts).map_err(Failure::Boot)?;
    agents::start(&mut thread, &agents);
    Ok(Some(thread))
}
