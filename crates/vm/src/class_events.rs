//! What the launcher does as classes come and go: `-verbose:class`, and patching the boot loader's modules.

use std::sync::{Arc, Once};

use jvm_loader::{Event, Observer, Source};
use jvm_runtime::vm;

use crate::options::ClassOptions;
use crate::{class_path, platform};

/// `None` if the options need no events, so that they cost nothing.
pub(crate) fn observer(options: ClassOptions) -> Option<Arc<dyn Observer>> {
    if !options.log_loading && !options.log_unloading && options.patches.is_empty() {
        return None;
    }
    let patched = Once::new();
    Some(Arc::new(move |event: &Event<'_>| match *event {
        // Booting creates the registry, so its first request is the only moment before `java.base` is searched.
        Event::LoadStarted { .. } => patched.call_once(|| patch(&options.patches)),
        Event::Defined { class, .. } if options.log_loading && class.file().is_some() => {
            let source = class.source().unwrap_or("__JVM_DefineClass__");
            options.log.line("class,load", format_args!("{} source: {source}", class.external_name()));
        }
        Event::Unloaded { class, .. } if options.log_unloading && class.file().is_some() => {
            options
                .log
                .line("class,unload", format_args!("unloading class {} {:#018x}", class.external_name(), class.tag()));
        }
        _ => {}
    }))
}

fn patch(patches: &[(String, Vec<u8>)]) {
    for (module, path) in patches {
        // As on a class path, an entry that cannot be opened is skipped.
        for source in class_path::entries(path).flat_map(|entry| Source::open(platform::path(entry))) {
            vm().registry.patch_module(module, source);
        }
    }
}
