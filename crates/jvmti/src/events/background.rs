//! The events that arise where no callback may run: in a pause, or while code is installed. A thread of their own posts them.

use std::ffi::CString;
use std::ops::Range;
use std::sync::{Arc, Once, Weak};

use jvm_runtime::code::{self, Code};
use jvm_runtime::library::Attached;
use jvm_runtime::meta::MemberId;
use jvm_runtime::thread::native_stack_size;
use jvm_runtime::{Thread, vm};
use parking_lot::{Condvar, Mutex};

use super::kinds::Kind;
use super::post::{Argument, callback_of, is_wanted, post, post_to};
use crate::call::{Call, id_of};
use crate::capability::COMPILED_METHOD_LOAD_EVENTS;
use crate::environment::{Environment, environments};
use crate::error::{Error, Result, require};

/// Compiled code, as far as it can be described once it has been freed.
struct Compiled {
    code: Weak<Code>,
    method: MemberId,
    start: usize,
    size: usize,
    /// Each call's return address, and the index of its instruction in the outermost method.
    map: Vec<[usize; 2]>,
}

#[derive(Default)]
struct Work {
    installed: Vec<Compiled>,
    unloaded_classes: Vec<CString>,
    has_collected: bool,
}

static WORK: Mutex<Option<Work>> = Mutex::new(None);
static WORK_GREW: Condvar = Condvar::new();
/// The code that agents have been told of.
static REPORTED: Mutex<Vec<Compiled>> = Mutex::new(Vec::new());
/// Held while freed objects are reported, so that whoever asks for that waits for those in hand. Take it only standing aside.
static FREEING: parking_lot::ReentrantMutex<()> = parking_lot::ReentrantMutex::new(());

fn add(change: impl FnOnce(&mut Work)) {
    static THREAD: Once = Once::new();
    change(WORK.lock().get_or_insert_default());
    WORK_GREW.notify_one();
    THREAD.call_once(|| {
        if let Err(error) = jvm_sys::thread::spawn("JVMTI events", native_stack_size(vm().options.stack_size), serve) {
            eprintln!("warning: agents will miss events, as a thread could not be created: {error}");
        }
    });
}

fn serve() {
    let Some(mut thread) = Attached::new() else { return };
    loop {
        thread.aside(|| WORK_GREW.wait_while(&mut WORK.lock(), |work| work.is_none()));
        do_work(&mut thread);
    }
}

/// Posts all that is waiting.
pub(super) fn do_work(thread: &mut Thread) {
    let Work { installed, unloaded_classes, has_collected } = WORK.lock().take().unwrap_or_default();
    if has_collected {
        let freed: Vec<_> = REPORTED.lock().extract_if(.., |it| it.code.strong_count() == 0).collect();
        for Compiled { method, start, .. } in freed {
            post(thread, Kind::CompiledMethodUnload, &[Argument::Word(method.0 as usize), Argument::Word(start)]);
        }
        for env in environments() {
            report_freed(env, thread);
        }
    }
    for compiled in installed {
        for env in environments() {
            compiled.report(env, thread);
        }
        if is_wanted(Kind::CompiledMethodUnload, None) {
            REPORTED.lock().push(Compiled { map: Vec::new(), ..compiled });
        }
    }
    for name in unloaded_classes {
        post(thread, Kind::ClassUnload, &[Argument::Jni, Argument::Word(name.as_ptr().addr())]);
    }
}

pub(super) fn note_collection() {
    if is_wanted(Kind::ObjectFree, None) || is_wanted(Kind::CompiledMethodUnload, None) {
        add(|work| work.has_collected = true);
    }
}

pub(super) fn note_installed(code: &Arc<Code>) {
    add(|work| work.installed.push(Compiled::of(code)));
}

pub(super) fn note_unloaded(class: &jvm_loader::Class) {
    add(|work| work.unloaded_classes.extend(CString::new(class.name())));
}

pub(crate) fn reports_freed(env: &Environment) -> bool {
    callback_of(env, Kind::ObjectFree, None).is_some()
}

/// Drops the tags of the objects that have died, and reports them.
pub(crate) fn report_freed(env: &Environment, thread: &mut Thread) {
    let _freeing = thread.aside(|| FREEING.lock());
    let tags = env.tags.lock().sweep(thread);
    for tag in tags {
        post_to(env, thread, Kind::ObjectFree, &[Argument::Word(tag as usize)]);
    }
}

impl Compiled {
    fn of(code: &Arc<Code>) -> Compiled {
        let scopes = &code.compilation.scopes;
        let place = |site: &code::CallSite| {
            let outermost = std::iter::successors(site.scope, |&scope| scopes[scope as usize].caller).last()?;
            Some([code.start() + site.return_offset as usize, scopes[outermost as usize].bci as usize])
        };
        let (method, map) = (
            MemberId(id_of(code.compilation.method) as u64),
            code.compilation.sites.iter().filter_map(place).collect(),
        );
        Compiled { code: Arc::downgrade(code), method, start: code.start(), size: code.size(), map }
    }

    fn report(&self, env: &Environment, thread: &mut Thread) {
        let method = self.method.method(thread).filter(|_| self.code.strong_count() != 0);
        let Some(method) = method.filter(|_| callback_of(env, Kind::CompiledMethodLoad, None).is_some()) else {
            return;
        };
        thread.scope(|thread| {
            // The id stays valid during the callback.
            thread.mirror(method.class());
            let words = [self.method.0 as usize, self.size, self.start, self.map.len(), self.map.as_ptr().addr(), 0];
            post_to(env, thread, Kind::CompiledMethodLoad, &words.map(Argument::Word));
        });
    }
}

/// Those of upcalls are the only stubs that are not part of the VM's binary.
pub(super) fn report_stubs(env: &Environment, thread: &mut Thread, range: &Range<usize>) {
    let words = [c"upcall stubs".as_ptr().expose_provenance(), range.start, range.len()];
    post_to(env, thread, Kind::DynamicCodeGenerated, &words.map(Argument::Word));
}

/// `GenerateEvents`
pub(crate) fn generate(call: &mut Call<'_>, number: i32) -> Result {
    match Kind::of(number) {
        Some(Kind::DynamicCodeGenerated) => {
            for range in jvm_jni::tools::upcall_stubs() {
                report_stubs(call.env, call.thread, &range);
            }
            Ok(())
        }
        Some(Kind::CompiledMethodLoad) => {
            require(call.env.has(COMPILED_METHOD_LOAD_EVENTS), Error::MustPossessCapability)?;
            let all: Vec<_> = code::all_code().iter().map(Compiled::of).collect();
            for compiled in all {
                compiled.report(call.env, call.thread);
            }
            Ok(())
        }
        _ => Err(Error::IllegalArgument),
    }
}
