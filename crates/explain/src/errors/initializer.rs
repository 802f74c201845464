//! Initialisers that threw, and call sites whose bootstrap methods did.

use std::sync::Arc;

use jvm_loader::Class;

use super::Case;
use crate::finding::Finding;
use crate::record::incident::{Fact, Failure, Incident, Thrown};
use crate::record::{Initialization, describe_use, record};
use crate::words;

fn initialization(class: &Class) -> Option<Initialization> {
    record().classes.get(class)?.init.clone()
}

/// The errors that made an initialiser fail, if the incident is about one.
pub(crate) fn causes(incident: &Incident) -> Vec<Arc<Incident>> {
    let (Fact::InitializerThrew(class) | Fact::Erroneous(class)) = &incident.fact else { return Vec::new() };
    let failure = initialization(class).and_then(|init| init.failure);
    let is_deeper = |cause: &&Arc<Incident>| !matches!(&cause.fact, Fact::InitializerThrew(other) if other == class);
    failure.map(|failure| failure.incidents.iter().rev().filter(is_deeper).cloned().collect()).unwrap_or_default()
}

/// Labelled lines on what was thrown.
pub(crate) fn describe_failure(failure: &Failure) -> Vec<(&'static str, String)> {
    let last = failure.chain.len().saturating_sub(1);
    let label = |index| {
        if index == 0 {
            "threw"
        } else if index == last {
            "root cause"
        } else {
            "caused by"
        }
    };
    failure.chain.iter().enumerate().map(|(index, thrown)| (label(index), thrown.describe())).collect()
}

impl Case<'_> {
    pub(super) fn initializer(&self, class: &Class, is_first: bool) -> Finding {
        let mut finding = self.finding(match is_first {
            true => format!("the initialiser of {class:?} threw, so the class can never be used"),
            false => format!("{class:?} was found, but its initialiser failed earlier and never runs again"),
        });
        if !is_first {
            finding.row("needed by", [self.site()]);
        }
        finding.row("loaded from", [self.scene.origin(class)]);
        let Some(Initialization { phase, cause, origin, failure: Some(failure), .. }) = initialization(class) else {
            finding.note("the class has been unloaded, and how it failed is no longer known");
            return finding;
        };
        let trigger = describe_use(&class.external_name(), cause, &origin);
        finding.row("started by", [format!("thread \"{}\", at {trigger}", phase.who.name)]);
        for (label, text) in describe_failure(&failure) {
            finding.row(label, [text]);
        }
        if !is_first {
            let unknown = "unknown: compiled or native code received it";
            finding.row("caught by", [failure.fate.get().map_or(unknown, String::as_str).into()]);
        }
        match failure.chain.last() {
            _ if !causes(self.incident).is_empty() => finding.fix("mend the cause, which is explained next"),
            Some(root) => finding.fix(format!(
                "mend the {} at {}, or move what can fail out of static initialisers",
                root.kind(),
                root.origin.location()
            )),
            None => {}
        }
        finding
    }

    pub(super) fn bootstrap(&self, method: Option<&str>, cause: Option<&Thrown>) -> Finding {
        let mut finding = self.finding(format!("a dynamic call or constant in {} could not be linked", self.site()));
        finding.row("bootstrap method", [method.unwrap_or("unknown").into()]);
        finding.row("root cause", [cause.map_or_else(|| words::excerpt(self.message()), Thrown::describe)]);
        finding.note("the failure is remembered, so this instruction will fail every time");
        finding.fix(match method {
            Some(method) if method.starts_with("java.lang.") => {
                "the types that the instruction names have changed since it was compiled: recompile its class"
            }
            _ => "use the version of the bootstrap method's library that this class was compiled for",
        });
        finding
    }
}
