//! Compiled code: what the compiler hands over, and its life from installation to being freed.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use jvm_heap::{Slot, Visitor};
use parking_lot::Mutex;

use super::deopt_points::DeoptPoints;
use super::dependencies::{Assumption, HIERARCHY};
use super::memory::CodeMemory;
use crate::base::interests;
use crate::meta::{PerMethod, Running};
use crate::{Bci, ClassRef, FieldRef, Global, MethodRef, Obj, Pc};

/// The result of one compilation. From the compiler's last look at the heap until [`install`], it must keep
/// `constants` and the mirrors of `classes` alive itself.
pub struct Compilation {
    pub method: MethodRef,
    /// The loop that the code is entered at, for on-stack replacement.
    pub osr_pc: Option<Pc>,
    /// Sorted by return offset.
    pub sites: Vec<CallSite>,
    pub scopes: Vec<Scope>,
    /// Sorted by offset.
    pub positions: Vec<Position>,
    /// The distance from the stack pointer to the frame pointer.
    pub frame_size: u32,
    /// Offsets from the stack pointer, of words that hold references. Sites name ranges of this.
    pub reference_offsets: Vec<u32>,
    pub deopt_points: DeoptPoints,
    /// The weak slots ([`Global::weak`]) that the code loads objects from.
    pub constants: Vec<Global>,
    /// Every class that the code names, or whose methods, fields or mirror it does. Permanent ones may be left out.
    pub classes: Vec<ClassRef>,
    pub assumptions: Vec<Assumption>,
    /// The inlined methods that an agent could redefine.
    pub inlined: Vec<MethodRef>,
    /// Whether a frame can deoptimise at each of its sites. It can if there are assumptions.
    pub can_be_invalidated: bool,
    /// It is there if the VM is debuggable.
    pub debugging: Option<Box<Debugging>>,
}

/// What a debugger needs to know about compiled code.
#[derive(Default)]
pub struct Debugging {
    /// The [epoch](interests::epoch) in which the compilation began.
    pub epoch: u64,
    /// The callees and the fields for which the code would be different if a breakpoint or a watch came or went.
    pub methods: Vec<MethodRef>,
    pub fields: Vec<FieldRef>,
    /// The return offsets of the calls that have a *view*, which says where the frame has its state meanwhile, and those views.
    pub viewed_calls: Vec<u32>,
    pub views: DeoptPoints,
    /// The offset from the stack pointer of the words that views name.
    pub buffer: u32,
}

impl Compilation {
    /// Whether every call that the code stands for would still run the same bytecode. A loop goes on in an old version.
    pub(crate) fn is_current(&self) -> bool {
        let entered = self.osr_pc.is_none().then_some(&self.method);
        self.inlined.iter().chain(entered).all(|&method| method.current() == method)
    }
}

/// A call at which the thread may stop or be walked.
pub struct CallSite {
    pub return_offset: u32,
    /// The innermost Java frame, as an index into `scopes`. `None` hides the frame, as deoptimisation needs.
    pub scope: Option<u32>,
    pub references: std::ops::Range<u32>,
}

/// A position in a method that was compiled or inlined.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scope {
    pub method: MethodRef,
    pub bci: Bci,
    pub caller: Option<u32>,
}

/// What the instructions from `offset` on stand for, as far as a profiler needs to know.
#[derive(Clone, Copy)]
pub struct Position {
    pub offset: u32,
    /// The index of any scope of the same inlined call.
    pub scope: u16,
    pub bci: u16,
}

pub struct Code {
    pub compilation: Compilation,
    start: usize,
    size: usize,
    /// Nothing enters it any more, and it is freed once it is on no stack.
    retired: AtomicBool,
    /// Its assumptions are false: its frames must deoptimise.
    invalid: AtomicBool,
    /// The last of the [`VISITS`] that found a frame of it.
    last_visit: AtomicU64,
    /// A weak slot for an array of its constants and its classes' mirrors. A frozen frame refers to that, and so keeps the
    /// code and all that it needs.
    keeper: OnceLock<Global>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum InstallError {
    /// An assumption stopped holding during compilation.
    Outdated,
    CodeCacheFull,
}

#[derive(Default)]
pub(crate) struct CodeCache {
    memory: CodeMemory,
    all: Mutex<Vec<Arc<Code>>>,
    /// How much has been retired since the last sweep.
    newly_retired: AtomicUsize,
}

pub(crate) static CODE_CACHE: LazyLock<CodeCache> = LazyLock::new(CodeCache::default);

/// The code that a method's calls and loops may enter.
static INSTALLED: PerMethod<Mutex<Vec<Arc<Code>>>> = PerMethod::new();

/// Bytes of compiled code.
pub fn code_used() -> usize {
    CODE_CACHE.all.lock().iter().map(|code| code.size).sum()
}

/// All code that has not been freed.
pub fn all_code() -> Vec<Arc<Code>> {
    CODE_CACHE.select(|_| true)
}

/// Copies `machine_code` to executable memory, lets `relocate` patch it there, and sends calls to it.
///
/// # Safety
/// Once patched, the code does what the method would, and `compilation` describes it truly.
pub unsafe fn install(
    thread: &impl Running,
    compilation: Compilation,
    machine_code: &[u8],
    relocate: impl FnOnce(&mut [u8]),
) -> Result<Arc<Code>, InstallError> {
    let cache = &*CODE_CACHE;
    debug_assert!(compilation.sites.is_sorted_by_key(|site| site.return_offset));
    debug_assert!(compilation.can_be_invalidated || compilation.assumptions.is_empty());
    let mut hierarchy = HIERARCHY.lock();
    let is_stale = compilation.debugging.as_ref().is_some_and(|debugging| debugging.epoch != interests::epoch());
    if is_stale
        || !compilation.is_current()
        || !compilation.assumptions.iter().all(|assumption| assumption.holds(thread))
    {
        return Err(InstallError::Outdated);
    }
    let start = cache.memory.add(machine_code, relocate).ok_or(InstallError::CodeCacheFull)?;
    let ([retired, invalid], last_visit) = ([false; 2].map(AtomicBool::new), AtomicU64::new(0));
    let keeper = OnceLock::new();
    let code = Arc::new(Code { compilation, start, size: machine_code.len(), retired, invalid, last_visit, keeper });
    cache.memory.set_owner(start, code.size, Arc::as_ptr(&code));
    cache.all.lock().push(code.clone());
    hierarchy.register(&code);

    let method = code.compilation.method;
    if let Some(previous) = installed_code(method, code.compilation.osr_pc) {
        previous.retire();
    }
    let mut compiled = INSTALLED.of(&method).lock();
    compiled.push(code.clone());
    if code.compilation.osr_pc.is_none() {
        method.set_compiled_entry(Some(start));
    }
    Ok(code)
}

/// The installed code that calls (`None`) or the loop at `osr_pc` would enter.
pub fn installed_code(method: MethodRef, osr_pc: Option<Pc>) -> Option<Arc<Code>> {
    INSTALLED.get(&method)?.lock().iter().find(|code| code.compilation.osr_pc == osr_pc).cloned()
}

impl Code {
    /// The code that contains this address.
    ///
    /// # Safety
    /// If any code does, it has a frame on a stack for as long as the result is used.
    #[inline]
    pub unsafe fn containing<'a>(address: usize) -> Option<&'a Code> {
        // SAFETY: code is freed only when it is on no stack.
        unsafe { CODE_CACHE.memory.owner(address).as_ref() }
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Relaxed)
    }

    pub(crate) fn is_invalid(&self) -> bool {
        self.invalid.load(Ordering::Relaxed)
    }

    /// Sends new calls back to the interpreter. Frames that are running go on. Returns whether this call did it.
    pub fn retire(&self) -> bool {
        let method = self.compilation.method;
        let mut compiled = INSTALLED.of(&method).lock();
        if self.retired.swap(true, Ordering::Relaxed) {
            return false;
        }
        CODE_CACHE.newly_retired.fetch_add(1, Ordering::Relaxed);
        compiled.retain(|code| !std::ptr::eq(&**code, self));
        if self.compilation.osr_pc.is_none() {
            method.set_compiled_entry(None);
        }
        true
    }

    /// Retires the code, and has its frames deoptimise if they can. The world is stopped.
    pub(crate) fn abandon(&self) {
        INVALIDATIONS.fetch_add(1, Ordering::Relaxed);
        self.invalid.fetch_or(self.compilation.can_be_invalidated, Ordering::Relaxed);
        self.retire();
    }

    #[inline]
    pub(crate) fn site(&self, return_address: usize) -> Option<&CallSite> {
        let (sites, offset) = (&self.compilation.sites, (return_address - self.start) as u32);
        sites.binary_search_by_key(&offset, |site| site.return_offset).ok().map(|index| &sites[index])
    }

    /// A collection found a frame of this code, which therefore keeps its constants and classes alive.
    pub(crate) fn visit_active(&self, visitor: &mut dyn Visitor) {
        let visit = VISITS.load(Ordering::Relaxed);
        if self.last_visit.swap(visit, Ordering::Relaxed) != visit && visitor.is_marking() {
            let keeper = self.keeper.get().map(Global::slot);
            self.constants().chain(keeper).for_each(|slot| visitor.wide(slot.address() as *mut usize));
            self.classes().for_each(|class| class.visit_mirror(visitor));
        }
    }

    /// The array that frozen frames of this code refer to, if there is one.
    #[inline]
    pub(crate) fn keeper<'t>(&self, thread: &'t impl Running) -> Option<Obj<'t>> {
        self.keeper.get()?.get(thread)
    }

    /// What a keeper must hold. The code has a frame on a stack.
    pub(crate) fn kept<'t>(&self, _: &'t impl Running) -> impl Iterator<Item = Option<Obj<'t>>> {
        let mirrors = self.classes().filter(|class| !class.is_permanent()).map(|class| Some(class.mirror()));
        // SAFETY: the frame keeps them alive, and the borrow of the thread holds off collections.
        self.constants().map(Slot::get).chain(mirrors).map(|object| object.map(|object| unsafe { Obj::new(object) }))
    }

    /// Makes `array` the keeper, unless another thread was first.
    pub(crate) fn settle_keeper(&self, array: Obj<'_>) {
        static SETTLING: Mutex<()> = Mutex::new(());
        let _settling = SETTLING.lock();
        let keeper = self.keeper.get_or_init(|| Global::weak(None));
        if keeper.is_cleared() {
            // SAFETY: the slot is this code's, and nothing collects while there is an `Obj`.
            unsafe { keeper.slot().set(Some(array.ptr())) };
        }
    }

    fn constants(&self) -> impl Iterator<Item = Slot> {
        let sites = self.compilation.assumptions.iter().flat_map(Assumption::slots);
        self.compilation.constants.iter().map(Global::slot).chain(sites)
    }

    fn classes(&self) -> impl Iterator<Item = ClassRef> {
        let assumed = self.compilation.assumptions.iter().flat_map(Assumption::classes);
        self.compilation.classes.iter().copied().chain(assumed).chain([self.compilation.method.class()])
    }
}

impl CodeCache {
    /// After a collection, with the world still stopped: frees the code that can never run again. After a marking that is also
    /// the code whose constants or classes have died. Otherwise it looks only once there is enough to find.
    pub(crate) fn sweep(&self, after_marking: bool) {
        const LEAST_RETIRED_SHARE: usize = 64;
        let mut all = self.all.lock();
        if !after_marking && self.newly_retired.load(Ordering::Relaxed) <= all.len() / LEAST_RETIRED_SHARE {
            return;
        }
        self.newly_retired.store(0, Ordering::Relaxed);
        all.retain(|code| {
            let is_frozen = code.keeper.get().is_some_and(|keeper| !keeper.is_cleared());
            if code.last_visit.load(Ordering::Relaxed) == VISITS.load(Ordering::Relaxed) || is_frozen {
                return true;
            }
            if after_marking
                && (code.constants().any(|slot| slot.get().is_none()) || code.classes().any(|c| c.is_dead()))
            {
                code.retire();
            }
            if code.is_retired() {
                HIERARCHY.lock().unregister(code);
                self.memory.remove(code.start, code.size);
            }
            !code.is_retired()
        });
    }

    pub(crate) fn select(&self, wanted: impl Fn(&Code) -> bool) -> Vec<Arc<Code>> {
        self.all.lock().iter().filter(|code| wanted(code)).cloned().collect()
    }
}

/// Counts the times that the collector has gone through all stacks.
static VISITS: AtomicU64 = AtomicU64::new(0);

/// The collector is about to go through all stacks.
pub(crate) fn begin_visit() {
    VISITS.fetch_add(1, Ordering::Relaxed);
}

/// Counts the times that code was invalidated, so that a stack which was not running can tell that it missed one.
pub static INVALIDATIONS: AtomicU64 = AtomicU64::new(0);

/// The nanoseconds that compilations have taken.
pub static COMPILE_TIME: AtomicU64 = AtomicU64::new(0);
