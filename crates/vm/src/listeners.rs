//! The events that options ask the launcher to act on: logs of classes and collections, and patches of boot modules.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use jvm_heap::Pause;
use jvm_loader::Source;
use jvm_runtime::events::{self, CollectionRecord, Event, EventKind, Listening};
use jvm_runtime::{flags, vm};

use crate::options::Logs;
use crate::{class_path, platform};

pub(crate) fn install(logs: Logs, patches: Vec<(String, Vec<u8>)>) {
    static LISTENING: OnceLock<Listening> = OnceLock::new();
    // An agent may have asked for it already.
    jvm_runtime::base::log::LOGS_BINDINGS.fetch_or(logs.bindings, Relaxed);
    let mut kinds = vec![EventKind::Collected, EventKind::ClassLogSwitched];
    kinds.extend((logs.loading || logs.unloading || !patches.is_empty()).then_some(EventKind::Class));
    let (patched, [loading, unloading]) = (Once::new(), [logs.loading, logs.unloading].map(AtomicBool::new));
    let listening = events::listen(&kinds, move |event| match event {
        &mut Event::ClassLogSwitched { is_on } => {
            loading.store(is_on, Relaxed);
            unloading.store(is_on, Relaxed);
            LISTENING.get().inspect(|listening| listening.want(EventKind::Class, true));
        }
        Event::Collected { record, .. } if flags().print_gc.get() => log_collection(&logs, record),
        // Booting creates the registry, so its first request is the only moment before `java.base` is searched.
        Event::Class { step: jvm_loader::Event::LoadStarted { .. } } => patched.call_once(|| patch(&patches)),
        Event::Class { step } => log_class(&logs, [&loading, &unloading].map(|it| it.load(Relaxed)), step),
        _ => {}
    });
    LISTENING.get_or_init(|| listening);
}

fn log_collection(
    logs: &Logs,
    &CollectionRecord { pause, marking_time, cause, start, end, before, after }: &CollectionRecord,
) {
    let kind = match pause {
        Pause::Cards => "Cards",
        Pause::Young => "Young",
        Pause::Start => "Young (Concurrent Start)",
        Pause::Mixed => "Young (Mixed)",
        Pause::Remark => "Remark",
        Pause::Full => "Full",
    };
    let [before, after, committed] = [before.used, after.used, after.committed].map(|size| size >> 20);
    let millis = |time: Duration| time.as_secs_f64() * 1e3;
    logs.collections.line(
        "gc",
        format_args!("Pause {kind} ({cause}) {before}M->{after}M({committed}M) {:.3}ms", millis(end - start)),
    );
    if let Some(time) = marking_time.filter(|_| pause == Pause::Remark) {
        logs.collections.line("gc", format_args!("Concurrent Mark Cycle {:.3}ms", millis(time)));
    }
}

fn log_class(logs: &Logs, [loading, unloading]: [bool; 2], step: &jvm_loader::Event<'_>) {
    match *step {
        jvm_loader::Event::Defined { class, .. } if loading && class.file().is_some() => {
            let source = class.source().unwrap_or("__JVM_DefineClass__");
            logs.classes.line("class,load", format_args!("{} source: {source}", class.external_name()));
        }
        jvm_loader::Event::Unloaded { class, .. } if unloading && class.file().is_some() => {
            let line = format_args!("unloading class {} {:#018x}", class.external_name(), class.tag());
            logs.classes.line("class,unload", line);
        }
        _ => {}
    }
}

fn patch(patches: &[(String, Vec<u8>)]) {
    for (module, path) in patches {
        // As on a class path, an entry that cannot be opened is skipped.
        for source in class_path::entries(path).flat_map(|entry| Source::open(platform::path(entry))) {
            vm().registry.patch_module(module, source);
        }
    }
}
