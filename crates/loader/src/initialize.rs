//! The initialisation procedure of JVMS §5.5.

use rustc_hash::FxHashSet;

use crate::{Cause, Class, Event, Host, Registry, State};

impl Registry {
    /// Links and initialises `class`, or waits until another thread has. Returns at once if the calling thread is
    /// already initialising it.
    ///
    /// # Errors
    /// What linking or an initialiser throws, or what the host makes of an earlier failure.
    pub fn initialize<H: Host>(&self, host: &mut H, class: &Class, cause: Cause) -> Result<(), H::Error> {
        if class.state() == State::Initialized {
            return Ok(());
        }
        self.link(host, class)?;
        if !self.claim(host, class, cause)? {
            return Ok(());
        }
        // Steps 6 to 9.
        let result = host
            .prepare(class)
            .and_then(|()| self.initialize_supertypes(host, class))
            .and_then(|()| host.run_initializer(class));
        self.finish(host, class, cause, result.as_ref().err());
        result
    }

    /// Steps 1 to 6. Gives whether it falls to the calling thread to initialise the class.
    #[inline(never)]
    fn claim<H: Host>(&self, host: &mut H, class: &Class, cause: Cause) -> Result<bool, H::Error> {
        let life = &class.0.life;
        let thread = host.thread();
        let mut initializer = life.initializer.lock();
        let owner = *initializer;
        if class.state() == State::Linked {
            *initializer = Some(thread);
            class.set_state(State::Initializing);
            drop(initializer);
            self.emit(Event::InitStarted { thread, class, cause });
            return Ok(true);
        }
        drop(initializer);
        if let Some(owner) = owner.filter(|&owner| owner != thread) {
            self.emit(Event::WaitStarted { thread, class, cause, owner });
            host.blocking(|| {
                life.initialization_ended.wait_while(&mut life.initializer.lock(), |owner| owner.is_some())
            });
            self.emit(Event::WaitEnded { thread, class });
        } else if owner.is_some() {
            self.emit(Event::InitReentered { thread, class, cause });
        }
        if class.state() == State::Failed { Err(host.initialization_failed_earlier(class)) } else { Ok(false) }
    }

    /// Step 7.
    fn initialize_supertypes<H: Host>(&self, host: &mut H, class: &Class) -> Result<(), H::Error> {
        if class.is_interface() {
            return Ok(());
        }
        if let Some(superclass) = class.superclass().filter(|superclass| superclass.state() != State::Initialized) {
            host.check_stack()?;
            self.initialize(host, superclass, Cause::Supertype)?;
        }
        if !class.interfaces().is_empty() && class.all_interfaces().iter().any(awaits_implementor) {
            self.initialize_interfaces(host, class, &mut FxHashSet::default())?;
        }
        Ok(())
    }

    fn initialize_interfaces<'a, H: Host>(
        &self,
        host: &mut H,
        class: &'a Class,
        visited: &mut FxHashSet<&'a Class>,
    ) -> Result<(), H::Error> {
        for interface in class.interfaces() {
            if visited.insert(interface) {
                host.check_stack()?;
                self.initialize_interfaces(host, interface, visited)?;
                if awaits_implementor(interface) {
                    self.initialize(host, interface, Cause::Supertype)?;
                }
            }
        }
        Ok(())
    }

    /// Steps 10 and 12.
    #[inline(never)]
    fn finish<H: Host>(&self, host: &mut H, class: &Class, cause: Cause, error: Option<&H::Error>) {
        host.initialization_ended(class, error);
        // Before the state changes, so that an observer hears of the end before it hears of any waiter waking.
        self.emit(Event::InitEnded { thread: host.thread(), class, cause, succeeded: error.is_none() });
        let life = &class.0.life;
        let mut initializer = life.initializer.lock();
        *initializer = None;
        class.set_state(if error.is_none() { State::Initialized } else { State::Failed });
        life.initialization_ended.notify_all();
    }
}

fn awaits_implementor(interface: &Class) -> bool {
    interface.state() != State::Initialized && interface.declares_concrete_method()
}
