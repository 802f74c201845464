//! From a thrown error to its explanation.

mod definition;
mod initializer;
pub(crate) mod launcher;
pub(crate) mod lookup;
mod member;
pub(crate) mod missing;
mod namesakes;
mod native;
mod service;

use jvm_loader::Class;

pub(crate) use self::initializer::{causes, describe_failure};
pub(crate) use self::native::library_owner;
use crate::finding::{Finding, Severity};
use crate::heap::Holding;
use crate::moved::{supertypes, twin_among};
use crate::record::incident::{Fact, Incident};
use crate::record::record;
use crate::scene::Scene;
use crate::settings::settings;
use crate::words;

/// How many explanations one error may lead to.
const MOST_CAUSES: usize = 4;

/// What every explanation of an error starts from.
struct Case<'a> {
    scene: &'a Scene,
    incident: &'a Incident,
}

/// Explains an incident, and then those that caused it.
pub(crate) fn explain(scene: &Scene, incident: &Incident, holding: &Holding) -> Vec<Finding> {
    let mut findings = vec![Case { scene, incident }.explain(holding)];
    let mut causes = initializer::causes(incident);
    while let Some(cause) = causes.pop().filter(|_| findings.len() < MOST_CAUSES) {
        cause.settle();
        findings.push(Case { scene, incident: &cause }.explain(&Holding::default()));
        causes.extend(initializer::causes(&cause));
    }
    findings
}

/// For a failed cast between two classes of one name, or to such a supertype: the object's one and the cast's.
pub(crate) fn namesakes(incident: &Incident) -> Option<(Class, Class)> {
    let Fact::Cast { from, to: Some(to) } = &incident.fact else { return None };
    namesake(from.element(), to.element()).map(|own| (own, to.element().clone()))
}

/// Whether a failed cast is one that neither loaders nor versions have a part in.
pub(crate) fn is_plain_cast(incident: &Incident) -> bool {
    let Fact::Cast { from, to } = &incident.fact else { return false };
    namesakes(incident).is_none() && to.as_ref().is_none_or(|to| twin_among(from, to).is_none())
}

/// The class or supertype of `class` that has the name of `other`, and is not it.
fn namesake(class: &Class, other: &Class) -> Option<Class> {
    supertypes(class).find(|&own| own.name() == other.name() && own != other).cloned()
}

impl Case<'_> {
    fn explain(&self, holding: &Holding) -> Finding {
        match &self.incident.fact {
            Fact::Missing { name, request } => self.missing(name, request.as_ref()),
            Fact::Refused { loader, name, request, defining } => self.refused(loader, name, request, defining),
            Fact::Rejected { loader, name, source, bytes, request } => {
                self.rejected(&definition::Rejected::new(loader, name.as_deref(), source.as_deref(), bytes, request))
            }
            Fact::Unverified(class) => self.unverified(class),
            Fact::Unresolved { from, class, member } => self.unresolved(from, class, member.as_ref()),
            Fact::Violated(constraint) => self.violated(constraint),
            Fact::Unselected { receiver, referenced, member } => self.unselected(receiver, referenced, member),
            Fact::InitializerThrew(class) => self.initializer(class, true),
            Fact::Erroneous(class) => self.initializer(class, false),
            Fact::Cast { from, to } => self.cast(from, to.as_ref(), holding.object.as_ref()),
            Fact::Namesakes(name) => self.reflective_cast(name),
            Fact::Unbound { class, member, symbols } => self.unbound(class, member, symbols),
            Fact::Library => self.library(holding.loader.as_deref()),
            Fact::Bootstrap { method, cause } => self.bootstrap(method.as_deref(), cause.as_ref()),
            Fact::Encapsulated(user) => self.encapsulated(user.as_ref()),
            Fact::Service(cause) => self.service(cause.as_ref()),
        }
    }

    fn finding(&self, title: String) -> Finding {
        Finding::new(Severity::Error, self.incident.error.kind(), title)
    }

    fn message(&self) -> &str {
        &self.incident.error.message
    }

    /// The entry of the code in which the error arose.
    fn place_of_site(&self) -> Option<String> {
        let class = record().classes_named(&words::internal(&self.incident.error.origin.best()?.class)).pop();
        class.map(|class| self.scene.place(&class))
    }

    /// Where the error arose.
    fn site(&self) -> String {
        self.incident.error.origin.best().map_or_else(|| "the VM".into(), |frame| frame.to_string())
    }
}

/// Such as `'deploy-1' (1st loader made at Main.java:13)`.
fn loader_of(class: &Class) -> String {
    record().describe_loader(class.loader().id())
}

fn loader_name(class: &Class) -> String {
    record().loader_name(class.loader().id())
}

/// `this is Java 17`
fn this_release() -> String {
    format!("this is Java {}", settings().launch.release)
}

fn major_version(class: &Class) -> u16 {
    class.file().map_or(words::VERSION_OFFSET, |file| file.version().0)
}
