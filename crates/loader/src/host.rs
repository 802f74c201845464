//! What the registry needs from the program that embeds it.

use bytes::Bytes;

use crate::{Class, LinkError, Loader, Module};

/// Identifies a thread. Two threads that are alive at once must have different ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(pub u64);

/// What [`Host::rewrite`] makes of a class file.
#[derive(Clone, Debug)]
pub struct Rewritten {
    /// The class file to define.
    pub bytes: Bytes,
    /// An earlier form of it, for [`Class::original`] to keep.
    pub original: Option<Bytes>,
}

/// The calling thread's way of running Java code and throwing exceptions.
///
/// The registry holds none of its locks while it calls a host. So every method may call back into the registry, or stop
/// while another thread calls [`Registry::unload`](crate::Registry::unload).
pub trait Host {
    /// A thrown exception. The registry only passes it on.
    type Error;

    /// The calling thread.
    fn thread(&self) -> ThreadId;

    /// Throws `error`.
    fn raise(&mut self, error: LinkError) -> Self::Error;

    /// Calls `ClassLoader.loadClass`, for a name in internal form. Never called for the boot loader or for an array.
    ///
    /// # Errors
    /// What the loader throws.
    fn load_class(&mut self, loader: &Loader, name: &[u8]) -> Result<Option<Class>, Self::Error>;

    /// Runs `work` in the monitor of a loader that is not parallel capable. All its loading and defining is done so.
    ///
    /// # Errors
    /// What `work` gives, or what entering the monitor throws.
    fn with_loader_lock<R>(
        &mut self,
        _loader: &Loader,
        work: impl FnOnce(&mut Self) -> Result<R, Self::Error>,
    ) -> Result<R, Self::Error> {
        work(self)
    }

    /// Another thread has let go of that monitor in the middle of loading the class that this one wants. The host may
    /// wake that thread and run `wait` outside the monitor, which blocks until it has moved on. Returns whether it did.
    ///
    /// # Errors
    /// What leaving or entering the monitor throws.
    fn give_way(&mut self, _loader: &Loader, _wait: impl FnOnce()) -> Result<bool, Self::Error> {
        Ok(false)
    }

    /// A supertype or a symbolic reference failed to load. The host turns no cause, or a `ClassNotFoundException`, into
    /// `NoClassDefFoundError`, and passes other causes through.
    fn missing_class(&mut self, name: &[u8], cause: Option<Self::Error>) -> Self::Error;

    /// May replace a class file before it is parsed, as Java agents do. Not called for hidden classes. `name` and `token`
    /// are those of the [`Definition`](crate::Definition).
    fn rewrite(&mut self, _loader: &Loader, _name: Option<&[u8]>, _token: usize, bytes: Bytes) -> Rewritten {
        Rewritten { bytes, original: None }
    }

    /// May add members to a class file whose superclass has been loaded. The result must have the same name and supertypes.
    /// Not called for hidden classes.
    fn extend(&mut self, _superclass: &Class, _bytes: &[u8]) -> Option<Bytes> {
        None
    }

    /// Whether the host knows that these very bytes pass the format check (JVMS §4.8), which is then left out.
    fn is_well_formed(&mut self, _bytes: &Bytes) -> bool {
        false
    }

    /// A class or array class is complete, but no other thread can see it yet. `token` is the one from the
    /// [`Definition`](crate::Definition), or zero. If the class then loses a race, it is dropped without further notice.
    ///
    /// # Errors
    /// An error ends the definition, and the class is dropped.
    fn class_created(&mut self, class: &Class, token: usize) -> Result<(), Self::Error>;

    /// A class or array class has been published. Called once for each.
    ///
    /// # Errors
    /// An error is passed to whoever asked for the class, which stays defined.
    fn class_defined(&mut self, class: &Class) -> Result<(), Self::Error>;

    /// A class or interface has passed the checks of linking. `publish`, which must be called, makes it linked for all threads,
    /// and says whether this one was the first to do so.
    fn class_linked(&mut self, _class: &Class, publish: impl FnOnce() -> bool) {
        publish();
    }

    /// `loader` is about to be recorded as an initiating loader of a class that a loader other than itself and its
    /// ancestors defined. A host that unloads classes should keep `class` alive for as long as `loader` lives.
    ///
    /// # Errors
    /// An error ends the load, and the loader is not recorded.
    fn class_initiated(&mut self, _loader: &Loader, _class: &Class) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Verifies a class's code (JVMS §4.10). Called only for classes that [`Config::verify`](crate::Config::verify)
    /// selects and, from JDK 25 on, those that [`Self::rewrite`] has replaced.
    /// Threads that race to link a class may each call it, and it is called again after a failure.
    ///
    /// # Errors
    /// The class is unsound, or one that the verdict needs does not load.
    fn verify(&mut self, class: &Class) -> Result<(), Self::Error>;

    /// Sets the static fields that have a `ConstantValue` (JVMS §5.5, step 6). Called once, by the initialising thread.
    ///
    /// # Errors
    /// An error makes the initialisation fail.
    fn prepare(&mut self, class: &Class) -> Result<(), Self::Error>;

    /// Runs `<clinit>`, if there is one, and wraps what it throws in `ExceptionInInitializerError` where due.
    ///
    /// # Errors
    /// What it throws, which makes the initialisation fail.
    fn run_initializer(&mut self, class: &Class) -> Result<(), Self::Error>;

    /// Initialisation has ended. Called just before the class's state changes and waiting threads wake.
    fn initialization_ended(&mut self, class: &Class, error: Option<&Self::Error>);

    /// Throws `NoClassDefFoundError` for a class in [`State::Failed`](crate::State::Failed).
    fn initialization_failed_earlier(&mut self, class: &Class) -> Self::Error;

    /// Runs `wait`, which blocks until another thread has done something.
    fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R;

    /// Catches an error from loading a nest host, which JVMS §5.4.4 does not let escape, and describes it as
    /// `Throwable.toString` would. A host hands a `VirtualMachineError` back as `Err` instead.
    ///
    /// # Errors
    /// An error that must not be caught.
    fn dismiss(&mut self, error: Self::Error) -> Result<String, Self::Error>;

    /// Called before each step up a class hierarchy that recurses. A host may throw `StackOverflowError` here.
    ///
    /// # Errors
    /// The stack has no room for the step.
    fn check_stack(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// The identity hash of an unnamed module's `java.lang.Module`, which access errors print.
    fn module_hash(&mut self, module: &Module) -> u32 {
        module.0.loader_id as u32
    }
}
