//! `ServiceConfigurationError`: a provider that is listed, and cannot be used.

use jvm_loader::Class;

use super::{Case, namesake, supertypes, twin_among};
use crate::entry::{self, Entry, Role};
use crate::finding::Finding;
use crate::record::incident::Thrown;
use crate::record::record;
use crate::scene::Scene;
use crate::settings::settings;
use crate::{moved, services, words};

/// The class that a message of the library is about. Each release words them a little differently.
fn provider_in(detail: &str) -> &str {
    let starts = ["Provider ", "Unable to load ", "class ", "interface "];
    starts.iter().find_map(|start| detail.strip_prefix(start)).unwrap_or(detail).split(' ').next().unwrap_or_default()
}

/// Adds the files that list a provider, and gives the first one's place.
pub(super) fn describe_listing(scene: &Scene, finding: &mut Finding, service: &str, provider: &str) -> Option<String> {
    let paths = scene.all_entries();
    let holders = paths.iter().flat_map(|(_, entries)| entries.iter());
    let holders: Vec<_> =
        holders.filter(|it| services::providers(it, service).iter().any(|name| name == provider)).collect();
    for holder in holders.iter().take(3) {
        finding.row("listed in", [format!("{} of {}", services::file(service), holder.describe())]);
    }
    holders.first().map(|holder| format!("{} of {}", services::file(service), holder.shown()))
}

impl Case<'_> {
    /// The message is the service's name, a colon, and what is wrong.
    pub(super) fn service(&self, cause: Option<&Thrown>) -> Finding {
        let (service, detail) = self.message().split_once(": ").unwrap_or(("a service", self.message()));
        let name = provider_in(detail);
        let start = |problem: &str| self.finding(format!("{name}, a provider of {service}, {problem}"));
        let class = record().classes_named(&words::internal(name)).pop();
        let mut finding = match class {
            _ if let Some(module) = detail.strip_suffix(" does not declare `uses`") => {
                return self.undeclared(service, module);
            }
            _ if detail.contains(": Illegal ") => return self.malformed_file(service, detail),
            _ if detail.ends_with(" not found") => self.absent_provider(start("was not found"), service, name),
            Some(class) if detail.ends_with("not a subtype") => {
                self.stranger(start("is not a subtype of it"), service, &class)
            }
            Some(class) => self.unmade(start("could not be made"), service, &class, cause),
            None => {
                let mut finding = self.finding(format!("the providers of {service} could not be loaded"));
                finding.row("reason", [words::excerpt(detail)]);
                describe_listing(self.scene, &mut finding, service, name);
                finding
            }
        };
        finding.row("looked up by", [self.site()]);
        finding
    }

    fn undeclared(&self, service: &str, module: &str) -> Finding {
        let mut finding =
            self.finding(format!("{} looks up {service}, which {module} does not declare that it uses", self.site()));
        if let Some(place) = self.place_of_site() {
            finding.row("module is in", [place]);
        }
        finding.fix(format!("add \"uses {};\" to its module-info.java", service.replace('$', ".")));
        finding
    }

    /// The detail is `URL:LINE: Illegal ...`.
    fn malformed_file(&self, service: &str, detail: &str) -> Finding {
        let (place, reason) = detail.split_once(": ").unwrap_or_default();
        let (url, line) = place.rsplit_once(':').unwrap_or_default();
        let url = url.strip_suffix(&services::file(service)).unwrap_or(url);
        let holder = entry::url_path(url).map(|path| Entry::open(path, Role::Other, settings().launch.release));
        let shown = holder.as_ref().map_or(url.into(), Entry::shown);
        let mut finding =
            self.finding(format!("line {line} of {} in {shown} is no class's name", services::file(service)));
        finding.row("reason", [words::excerpt(reason)]);
        let (paths, written) = (self.scene.all_entries(), reason.split_once(": ").map(|(_, name)| name));
        let entries: Vec<_> = paths.iter().flat_map(|(_, entries)| entries.iter()).collect();
        if !holder
            .zip(written)
            .is_some_and(|(holder, name)| services::advise_renaming(&mut finding, &entries, &holder, service, name))
        {
            finding.fix("write one class's full name on each line, and start a comment with #");
        }
        finding
    }

    fn absent_provider(&self, mut finding: Finding, service: &str, name: &str) -> Finding {
        let (place, paths) = (describe_listing(self.scene, &mut finding, service, name), self.scene.all_entries());
        let entries: Vec<_> = paths.iter().flat_map(|(_, entries)| entries.iter()).collect();
        let holder = entries.iter().find(|it| services::providers(it, service).iter().any(|other| other == name));
        let (internal, file) = (words::internal(name), format!("{}.class", name.replace('.', "/")));
        let is_elsewhere = entries.iter().any(|entry| entry.has(&file));
        if !is_elsewhere
            && holder.is_some_and(|it| services::advise_renaming(&mut finding, &entries, it, service, name))
        {
            return finding;
        }
        let miss = record().latest_miss(&internal);
        if let Some(miss) = miss {
            super::missing::describe_search(self.scene, &mut finding, &internal, &miss.request);
        }
        if let Some(place) = place {
            finding.fix(format!("{}take {name} out of {place}", finding.lead()));
        }
        finding
    }

    fn stranger(&self, mut finding: Finding, service: &str, class: &Class) -> Finding {
        let place = describe_listing(self.scene, &mut finding, service, &class.external_name());
        finding.row("loaded from", [self.scene.origin(class)]);
        let services = record().classes_named(&words::internal(service));
        if let Some((own, wanted)) = services.iter().find_map(|wanted| Some((namesake(class, wanted)?, wanted))) {
            finding.note(format!("it implements another class that is also named {service}"));
            self.set_side_by_side(&mut finding, [("the provider's", &own), ("the look-up's", wanted)]);
            self.advise_sharing(&mut finding, &own, wanted);
        } else if let Some(((own, how), wanted)) = services.last().and_then(|it| Some((twin_among(class, it)?, it))) {
            finding.row("it implements", [format!("{own:?}, from {}", self.scene.origin(&own))]);
            let [user, provider] = [class, wanted].map(|class| self.scene.place(class));
            moved::advise_matching(&mut finding, how, (&user, &own.external_name()), (&provider, service));
        } else {
            let others: Vec<_> =
                supertypes(class).skip(1).map(Class::external_name).filter(|it| it != "java.lang.Object").collect();
            finding
                .row("its supertypes", [if others.is_empty() { "only Object".into() } else { words::list(others, 4) }]);
            let is_subtype = |file: &jvm_classfile::ClassFile<bytes::Bytes>| {
                let is_it = file.interfaces().chain(file.super_name()).any(|name| words::dotted(name) == service);
                (is_it, format!("is {} subtype", if is_it { "a" } else { "no" }))
            };
            let has_copies = !self.scene.hidden_copies(class, class.loader().id()).is_empty();
            if !(has_copies && self.compare_copies(&mut finding, class.loader().id(), class, &is_subtype)) {
                finding.fix(format!(
                    "take it out of {}, or make it a subtype of {service}",
                    place.unwrap_or("the list".into())
                ));
            }
        }
        finding
    }

    fn unmade(&self, mut finding: Finding, service: &str, class: &Class, cause: Option<&Thrown>) -> Finding {
        use jvm_classfile::access::{ABSTRACT, INTERFACE, PUBLIC};
        let place = describe_listing(self.scene, &mut finding, service, &class.external_name());
        finding.row("loaded from", [self.scene.origin(class)]);
        let constructor = class.find_method(b"<init>", b"()V");
        let flaw = match constructor.map(|it| it.access()) {
            _ if class.access() & (ABSTRACT | INTERFACE) != 0 || class.access() & PUBLIC == 0 => Some((
                format!("it is {}", words::kind_of_class(class.access())),
                "make it a public class that is not abstract",
            )),
            None => Some((
                "all of its constructors have parameters".into(),
                "give it a public constructor without parameters",
            )),
            Some(flags) if flags & PUBLIC == 0 => {
                Some((format!("its constructor is {}", words::visibility(flags)), "make that constructor public"))
            }
            Some(_) => None,
        };
        match (flaw, cause) {
            (Some((flaw, mend)), _) => {
                finding.note(flaw);
                finding.fix(mend);
            }
            (None, Some(cause)) => {
                finding.row("root cause", [cause.describe()]);
                let has_own = record().incidents.iter().any(|it| {
                    it.at <= self.incident.at
                        && it.error.message.replace('/', ".") == cause.message.replace('/', ".")
                        && !cause.message.is_empty()
                });
                finding.fix(match has_own {
                    true => "mend the cause, which is explained next".into(),
                    false => format!("mend the {} at {}", cause.kind(), cause.origin.location()),
                });
            }
            (None, None) => finding.row("reason", [words::excerpt(self.message())]),
        }
        if let Some(place) = place {
            finding.fix(format!("{}take it out of {place}", finding.lead()));
        }
        finding
    }
}
