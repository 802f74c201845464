//! `-Xcheck:jni`: a second function table, which looks for misuse of JNI and reports it in HotSpot's words.
//!
//! Every entry is a stub that leads to [`dispatch`]. That checks the call against the function's [`Rule`], and passes it
//! on to the plain table.

mod arguments;
mod loans;
mod rules;

use std::cell::Cell;
use std::sync::LazyLock;

use jvm_runtime::base::log;
use jvm_runtime::call::Arguments;
use jvm_runtime::{Result, Thread};
use jvm_sys::c_calls::{Call, Registers, VaList};

use self::rules::{Action, Form, RULES, Rule};
use super::{FUNCTIONS, complaints, native_methods};
use crate::entry::{Env, JObject, running_leaf};
use crate::exports::Function;
use crate::leaf::Reference;
use crate::services::services;

const RESERVED_ENTRIES: usize = 4;

pub(crate) static CHECKED_FUNCTIONS: LazyLock<[Function; FUNCTIONS.len()]> = LazyLock::new(|| {
    std::array::from_fn(|index| match index.checked_sub(RESERVED_ENTRIES) {
        Some(rule) => Function(stub(rule) as *const ()),
        None => Function::RESERVED,
    })
});

/// What the running C code has yet to do.
#[derive(Clone, Copy, Default)]
struct Duties {
    /// The call into Java after which it has not asked for an exception.
    unchecked_call: Option<&'static Rule>,
    open_critical_sections: u32,
}

thread_local! {
    /// C frames pin a virtual thread, so the OS thread can keep this.
    static DUTIES: Cell<Duties> = Cell::default();
}

/// Runs a native method that is written in C. Its duties end when it returns.
pub(crate) fn run_native(thread: &mut Thread, arguments: Arguments) -> Result<u64> {
    let outer = DUTIES.take();
    let result = native_methods::run(thread, arguments);
    DUTIES.set(outer);
    result
}

pub(super) fn thread_detached() {
    DUTIES.take();
}

jvm_sys::numbered_entries!(fn stub[FUNCTIONS.len() - RESERVED_ENTRIES] => dispatch);

/// `list` starts at the `JNIEnv*`.
unsafe fn dispatch(list: &mut VaList, index: usize) -> Registers {
    let rule: &'static Rule = &RULES[index];
    // SAFETY: every function takes the environment and then its rule's parameters. The registers that pass none of them
    // have been saved too.
    let (env, float) = unsafe { (list.next(false) as Env, list.clone().next(true)) };
    let mut words = [0; rules::MOST_PARAMETERS];
    for word in &mut words[..rule.parameters.len()] {
        // SAFETY: as above.
        *word = unsafe { list.next(false) } as usize;
    }
    let mut function = FUNCTIONS[RESERVED_ENTRIES + index];
    if let Action::CallJava(Form::Variadic) | Action::Construct(Form::Variadic) = rule.action {
        // The next function is the same, with a `va_list`.
        words[rule.parameters.len()] = std::ptr::from_mut(list).expose_provenance();
        function = FUNCTIONS[RESERVED_ENTRIES + index + 1];
    }
    let plain = || {
        let mut call = Call::default();
        call.integer(env as u64);
        for word in words {
            call.integer(word as u64);
        }
        call.float(float);
        // SAFETY: these are the arguments that C passed for this function, which ignores any further ones.
        unsafe { call.make(function.0.addr()) }
    };

    require_own_environment(env);
    // SAFETY: it is the calling thread's environment, and the words are the rule's arguments.
    unsafe {
        running_leaf(env, |thread| {
            check_duties(thread, rule);
            arguments::check(thread, rule, &words);
        });
        perform(env, rule, &words, plain)
    }
}

fn require_own_environment(env: Env) {
    let Some(own) = super::invocation::current_env() else {
        log::print("FATAL ERROR in native method: Using JNIEnv in non-Java thread\n");
        services().abort()
    };
    if own != env {
        // SAFETY: it is the calling thread's environment.
        unsafe { running_leaf(own, |thread| complaints::fatal(thread, "Using JNIEnv in the wrong thread")) }
    }
}

fn check_duties(thread: &Thread, rule: &Rule) {
    let mut duties = DUTIES.get();
    if duties.open_critical_sections != 0 && !rule.is_critical() {
        log::print(
            "Warning: Calling other JNI functions in the scope of Get/ReleasePrimitiveArrayCritical or \
             Get/ReleaseStringCritical\n",
        );
    }
    if rule.action == Action::AskForException {
        duties.unchecked_call = None;
    }
    if !rule.allows_exception {
        if thread.has_exception() {
            complaints::warn(thread, "JNI call made with exception pending");
        }
        if let Some(Rule { name, .. }) = duties.unchecked_call.take() {
            complaints::warn(
                thread,
                &format!("JNI call made without checking exceptions when required to from {name}"),
            );
        }
    }
    DUTIES.set(duties);
}

/// Does what was asked for, mostly by calling `plain`.
///
/// # Safety
/// `env` belongs to the calling thread, and the arguments have passed the rule's checks.
unsafe fn perform(env: Env, rule: &'static Rule, words: &[usize], plain: impl Fn() -> Registers) -> Registers {
    let count_critical = |change: i32| {
        let open = DUTIES.get().open_critical_sections.saturating_add_signed(change * i32::from(rule.is_critical()));
        DUTIES.set(Duties { open_critical_sections: open, ..DUTIES.get() });
    };
    match rule.action {
        Action::Plain | Action::AskForException | Action::Construct(_) => plain(),
        Action::CallJava(_) => {
            let result = plain();
            DUTIES.set(Duties { unchecked_call: Some(rule), ..DUTIES.get() });
            result
        }

        Action::MeasureUtf => {
            let length = plain();
            // SAFETY: the caller's promise.
            unsafe { warn_if_cut_short(env, words[0] as JObject, length.integer as i32) };
            length
        }
        Action::Lend(lender) => {
            // SAFETY: the caller's promise.
            let copy = unsafe { loans::lend(env, lender, words[0] as JObject, words[1] as *mut u8) };
            count_critical((!copy.is_null()).into());
            Registers::both(copy as u64)
        }
        Action::TakeBack(lender) => {
            // SAFETY: the caller's promise.
            unsafe { loans::take_back(env, &rule.name, lender, words[0] as JObject, words[1], words[2] as i32) };
            count_critical(-1);
            Registers::both(0)
        }
    }
}

/// # Safety
/// `env` belongs to the calling thread, and `string` refers to a string.
unsafe fn warn_if_cut_short(env: Env, string: JObject, reported: i32) {
    // SAFETY: the caller's promise.
    let length = unsafe { super::strings::long_utf_length(env, Reference::new(string)) };
    if length != i64::from(reported) {
        log::print(&format!(
            "WARNING: large String with modified UTF-8 length {length} is reporting a reduced length of {reported} - \
             use GetStringUTFLengthAsLong instead\n"
        ));
    }
}
