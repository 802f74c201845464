//! The functions that a `jvmtiEnv*` points to. Each row has the function's number, the phases in which it may be called, and the
//! capability that it needs.

use std::sync::LazyLock;

use crate::call::{Registers, enter};
use crate::capability::*;
use crate::environment::Environment;
use crate::error::Result;
use crate::functions::{
    breakpoints, classes, extensions, frames, general, groups, heap, members, modules, monitors, references, stacks,
    system, threads, variables,
};
use crate::memory::Out;
use crate::phase::{ANY, LIVE, LOADING_OR_LIVE, ON_LOAD, STARTED};
use crate::{events, raw_monitors};

const LENGTH: usize = 156;

/// The address of a C function that calls `$function`.
macro_rules! entry {
    ($phases:expr, $needs:expr, $function:expr) => {{
        unsafe extern "C" fn entry(
            env: Option<&'static Environment>,
            a: usize,
            b: usize,
            c: usize,
            d: usize,
            e: usize,
            float: f64,
        ) -> i32 {
            // SAFETY: the agent passes what the specification says, and the function's parameters follow that.
            unsafe { enter(env, $phases, $needs, $function, Registers { words: [a, b, c, d, e], float }) }
        }
        entry as *const () as usize
    }};
}

macro_rules! table {
    ($($number:literal $phases:ident $($needs:ident)? => $function:expr,)*) => {{
        let mut table = [0; LENGTH];
        $(table[$number - 1] = entry!($phases, 0 $(| $needs)?, $function);)*
        table
    }};
}

pub(crate) fn address() -> usize {
    TABLE.as_ptr().addr()
}

static TABLE: LazyLock<[usize; LENGTH]> = LazyLock::new(|| {
    table! {
        2 LOADING_OR_LIVE => events::set_mode,
        3 LIVE => modules::all,
        4 LIVE => threads::all,
        5 LIVE SUSPEND => threads::suspend,
        6 LIVE SUSPEND => threads::resume,
        7 LIVE SIGNAL_THREAD => threads::stop,
        8 LIVE SIGNAL_THREAD => threads::interrupt,
        9 LIVE => threads::info,
        10 LIVE OWNED_MONITOR_INFO => monitors::owned,
        11 LIVE CURRENT_CONTENDED_MONITOR => monitors::contended,
        12 LIVE => threads::run_agent,
        13 LIVE => groups::top,
        14 LIVE => groups::info,
        15 LIVE => groups::children,
        16 LIVE => stacks::frame_count,
        17 LIVE => threads::state,
        18 STARTED => threads::current,
        19 LIVE => stacks::frame_location,
        20 LIVE FRAME_POP_EVENTS => frames::notify_pop,
        21 LIVE LOCAL_VARIABLES => variables::get_object,
        22 LIVE LOCAL_VARIABLES => variables::get::<i32>,
        23 LIVE LOCAL_VARIABLES => variables::get::<i64>,
        24 LIVE LOCAL_VARIABLES => variables::get::<f32>,
        25 LIVE LOCAL_VARIABLES => variables::get::<f64>,
        26 LIVE LOCAL_VARIABLES => variables::set::<Option<jvm_runtime::Local>>,
        27 LIVE LOCAL_VARIABLES => variables::set::<i32>,
        28 LIVE LOCAL_VARIABLES => variables::set::<i64>,
        29 LIVE LOCAL_VARIABLES => variables::set::<f32>,
        30 LIVE LOCAL_VARIABLES => variables::set::<f64>,
        31 LOADING_OR_LIVE => raw_monitors::create,
        32 LOADING_OR_LIVE => raw_monitors::destroy,
        33 ANY => raw_monitors::enter,
        34 ANY => raw_monitors::exit,
        35 ANY => raw_monitors::wait,
        36 ANY => raw_monitors::notify::<false>,
        37 ANY => raw_monitors::notify::<true>,
        38 LIVE BREAKPOINT_EVENTS => breakpoints::set::<true>,
        39 LIVE BREAKPOINT_EVENTS => breakpoints::set::<false>,
        40 LIVE => modules::named,
        41 LIVE FIELD_ACCESS_EVENTS => breakpoints::watch::<false, true>,
        42 LIVE FIELD_ACCESS_EVENTS => breakpoints::watch::<false, false>,
        43 LIVE FIELD_MODIFICATION_EVENTS => breakpoints::watch::<true, true>,
        44 LIVE FIELD_MODIFICATION_EVENTS => breakpoints::watch::<true, false>,
        45 STARTED => classes::is_modifiable,
        46 ANY => general::allocate,
        47 ANY => general::deallocate,
        48 STARTED => classes::signature,
        49 STARTED => classes::status,
        50 STARTED SOURCE_FILE_NAME => classes::source_file,
        51 STARTED => classes::modifiers,
        52 STARTED => classes::methods,
        53 STARTED => classes::fields,
        54 STARTED => classes::interfaces,
        55 STARTED => classes::is_interface,
        56 STARTED => classes::is_array,
        57 STARTED => classes::loader,
        58 STARTED => heap::hash_code,
        59 LIVE MONITOR_INFO => monitors::usage,
        60 STARTED => members::field_name,
        61 STARTED => members::field_class,
        62 STARTED => members::field_modifiers,
        63 STARTED SYNTHETIC_ATTRIBUTE => members::is_field_synthetic,
        64 STARTED => members::method_name,
        65 STARTED => members::method_class,
        66 STARTED => members::method_modifiers,
        67 LIVE FRAME_POP_EVENTS => frames::clear_pops,
        68 STARTED => members::max_locals,
        69 STARTED => members::arguments_size,
        70 STARTED LINE_NUMBERS => members::line_numbers,
        71 STARTED => members::method_location,
        72 LIVE LOCAL_VARIABLES => members::local_variables,
        73 ANY NATIVE_METHOD_PREFIX => members::set_prefix,
        74 ANY NATIVE_METHOD_PREFIX => members::set_prefixes,
        75 STARTED BYTECODES => members::bytecodes,
        76 STARTED => members::is_native,
        77 STARTED SYNTHETIC_ATTRIBUTE => members::is_method_synthetic,
        78 LIVE => classes::loaded,
        79 LIVE => classes::initiated,
        80 LIVE POP_FRAME => frames::pop,
        81 LIVE FORCE_EARLY_RETURN => frames::force_return::<Option<jvm_runtime::Local>>,
        82 LIVE FORCE_EARLY_RETURN => frames::force_return::<i32>,
        83 LIVE FORCE_EARLY_RETURN => frames::force_return::<i64>,
        84 LIVE FORCE_EARLY_RETURN => frames::force_return::<f32>,
        85 LIVE FORCE_EARLY_RETURN => frames::force_return::<f64>,
        86 LIVE FORCE_EARLY_RETURN => frames::force_void_return,
        87 LIVE REDEFINE_CLASSES => classes::redefine,
        88 ANY => general::version,
        89 ANY => general::capabilities,
        90 STARTED SOURCE_DEBUG_EXTENSION => classes::debug_extension,
        91 STARTED => members::is_obsolete,
        92 LIVE SUSPEND => threads::suspend_list,
        93 LIVE SUSPEND => threads::resume_list,
        94 LIVE => modules::add_reads,
        95 LIVE => modules::add_package::<false>,
        96 LIVE => modules::add_package::<true>,
        97 LIVE => modules::add_uses,
        98 LIVE => modules::add_provides,
        99 LIVE => modules::is_modifiable,
        100 LIVE => stacks::all_traces,
        101 LIVE => stacks::listed_traces,
        102 STARTED => threads::storage,
        103 STARTED => threads::set_storage,
        104 LIVE => stacks::trace,
        106 STARTED TAG_OBJECTS => heap::tag,
        107 STARTED TAG_OBJECTS => heap::set_tag,
        108 LIVE => heap::collect,
        109 LIVE TAG_OBJECTS => references::reachable_from,
        110 LIVE TAG_OBJECTS => references::reachable,
        111 LIVE TAG_OBJECTS => heap::objects,
        112 LIVE TAG_OBJECTS => heap::instances,
        114 LIVE TAG_OBJECTS => heap::with_tags,
        115 LIVE TAG_OBJECTS => references::follow,
        116 LIVE TAG_OBJECTS => heap::iterate,
        118 LIVE SUSPEND => threads::set_all_virtual::<true>,
        119 LIVE SUSPEND => threads::set_all_virtual::<false>,
        120 STARTED => system::set_jni_functions,
        121 STARTED => system::jni_functions,
        122 LOADING_OR_LIVE => events::set_callbacks,
        123 LIVE => events::generate,
        124 LOADING_OR_LIVE => extension_functions,
        125 LOADING_OR_LIVE => extensions::events,
        126 LOADING_OR_LIVE => events::set_extension_callback,
        127 ANY => general::dispose,
        128 ANY => general::error_name,
        129 ANY => general::location_format,
        130 LOADING_OR_LIVE => system::properties,
        131 LOADING_OR_LIVE => system::property,
        132 ON_LOAD => system::set_property,
        133 ANY => general::phase,
        134 STARTED CURRENT_THREAD_CPU_TIME => system::timer_info::<true>,
        135 STARTED CURRENT_THREAD_CPU_TIME => system::own_cpu_time,
        136 LIVE THREAD_CPU_TIME => system::timer_info::<true>,
        137 LIVE THREAD_CPU_TIME => system::cpu_time,
        138 ANY => system::timer_info::<false>,
        139 ANY => system::time,
        140 LOADING_OR_LIVE => general::potential_capabilities,
        142 LOADING_OR_LIVE => general::add_capabilities,
        143 LOADING_OR_LIVE => general::relinquish_capabilities,
        144 ANY => system::processors,
        145 STARTED => classes::version,
        146 STARTED CONSTANT_POOL => classes::constant_pool,
        147 ANY => general::storage,
        148 ANY => general::set_storage,
        149 LOADING_OR_LIVE => system::add_to_search::<true>,
        150 ANY => system::set_verbose,
        151 LOADING_OR_LIVE => system::add_to_search::<false>,
        152 LIVE RETRANSFORM_CLASSES => classes::retransform,
        153 LIVE OWNED_MONITOR_DEPTH_INFO => monitors::owned_with_depths,
        154 STARTED => heap::size,
        155 LIVE LOCAL_VARIABLES => variables::get_receiver,
        156 LOADING_OR_LIVE SAMPLED_OBJECT_ALLOC_EVENTS => events::set_sampling_interval,
    }
});

fn extension_functions(_: &Environment, count: Out<i32>, list: Out<*mut extensions::FunctionInfo>) -> Result {
    let entries = [
        entry!(ANY, 0, extensions::is_class_unloading_enabled),
        entry!(LIVE, VIRTUAL_THREADS, extensions::virtual_thread),
        entry!(LIVE, VIRTUAL_THREADS, extensions::carrier_thread),
    ];
    extensions::describe_functions(entries, count, list)
}
