//! The look-ups that `ServiceLoader` has made. One that finds nothing throws nothing.

use jvm_runtime::{Obj, Thread, link};

use super::site::Origin;
use super::{MOST_FINDINGS, Time, now, record};

#[derive(Clone)]
pub(crate) struct Lookup {
    /// Dotted.
    pub(crate) service: String,
    /// The loader that was asked, and that of the code that asked.
    pub(crate) loader: u64,
    pub(crate) askers_loader: Option<u64>,
    /// Where the code that asked came from.
    pub(crate) askers_source: Option<String>,
    pub(crate) origin: Origin,
    /// Whether the JDK asked by itself, as its factories do before they take their default.
    pub(crate) is_jdks: bool,
    pub(crate) thread: u64,
    pub(crate) at: Time,
}

/// `object` is a `ServiceLoader` that is about to look for its providers.
pub(crate) fn service_lookup(thread: &Thread, object: Obj<'_>) {
    let Some(service) = object.reference_named("service").and_then(Obj::as_class) else { return };
    // A layer has no loader of its own.
    if object.reference_named("layer").is_some() || !jvm_runtime::vm().is_booted() {
        return;
    }
    let callers =
        || thread.activations().skip_while(|it| it.method.class().name().starts_with(b"java/util/ServiceLoader"));
    let asker = callers().next().map(|frame| frame.method.class().definition().clone());
    let lookup = Lookup {
        service: service.external_name(),
        loader: link::loader_of(thread, object.reference_named("loader")).id(),
        askers_loader: asker.as_ref().map(|class| class.loader().id()),
        askers_source: asker.as_ref().and_then(|class| class.source()).map(String::from),
        origin: Origin::of(callers()),
        is_jdks: asker.as_ref().is_none_or(super::site::is_jdk),
        thread: thread.id(),
        at: now(),
    };
    let lookups = &mut record().lookups;
    lookups.retain(|old| (&old.service, old.loader) != (&lookup.service, lookup.loader));
    lookups.drain(..lookups.len().saturating_sub(MOST_FINDINGS - 1));
    lookups.push_back(lookup);
}
