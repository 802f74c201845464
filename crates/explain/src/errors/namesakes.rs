//! Two classes of one name: failed casts, loader constraints and duplicate definitions.

use jvm_classfile::descriptor;
use jvm_loader::{Class, Loader};

use super::definition::Rejected;
use super::{Case, loader_name, loader_of};
use crate::finding::Finding;
use crate::heap::Holder;
use crate::record::site::is_jdk;
use crate::record::{Constraint, Request, record};
use crate::scene::source_path;
use crate::{entry, moved, words};

fn compare_bytes(one: &[u8], other: &[u8]) -> &'static str {
    if one == other { "identical bytes" } else { "different bytes" }
}

/// The nearest loader that both delegate to.
fn common_parent(one: u64, other: u64) -> u64 {
    let record = record();
    let theirs = record.lineage(other);
    record.lineage(one).into_iter().find(|loader| theirs.contains(loader)).unwrap_or(0)
}

impl Constraint {
    /// Such as `'a' and 'b' must share one Log, since Plugin.run (Plugin.java:3) linked to Main.log(), which returns it`.
    fn describe(&self) -> String {
        let Constraint { name, user, holder, member: (member, signature), origin } = self;
        let mentions = |part: &[u8]| descriptor::class_name(&part[descriptor::dimensions(part)..]) == Some(name);
        let role = match signature.starts_with(b"(") {
            false => "has that type",
            true if mentions(descriptor::return_type(signature)) => "returns it",
            true => "takes it",
        };
        let deed = match origin.as_ref().map(|origin| origin.best()) {
            Some(Some(frame)) => format!("{frame} linked to"),
            Some(None) => format!("{user:?} linked to"),
            None => format!("{user:?} overrides"),
        };
        let (one, other, member) = (loader_name(user), loader_name(holder), words::member(member, signature));
        format!(
            "{one} and {other} must share one {}, since {deed} {holder:?}.{member}, which {role}",
            words::dotted(name)
        )
    }
}

impl Case<'_> {
    pub(super) fn cast(&self, from: &Class, to: Option<&Class>, holder: Option<&Holder>) -> Finding {
        let Some((own, wanted)) = super::namesakes(self.incident) else { return self.plain_cast(from, to) };
        let mut finding =
            self.finding(format!("{} casts between two classes that are both named {own:?}", self.site()));
        self.set_side_by_side(&mut finding, [("the object's", &own), ("the cast's", &wanted)]);
        if own != *from.element() {
            finding.note(format!("the object is {}, a subtype of the first", words::indefinite(&from.external_name())));
        }
        match holder {
            Some(Holder { path, field, is_only }) => {
                finding.row(if *is_only { "object held by" } else { "one such held by" }, [path.clone()]);
                if let Some(field) = field.as_ref().filter(|_| !self.is_nested(&own, &wanted)) {
                    finding.fix(format!("clear {field} on reload"));
                }
            }
            None => finding.note("no static field or thread holds such an object"),
        }
        self.advise_sharing(&mut finding, &own, &wanted);
        finding
    }

    fn plain_cast(&self, from: &Class, to: Option<&Class>) -> Finding {
        let object = words::indefinite(&from.external_name());
        let mut finding = self.finding(match to {
            Some(to) => format!("{} casts {object} to {to:?}, which is not among its supertypes", self.site()),
            None => format!("{} stores {object} in an array of another type", self.site()),
        });
        for class in [from].into_iter().chain(to).filter(|class| !is_jdk(class)) {
            finding.row(&class.external_name(), [format!("from {}", self.scene.origin(class))]);
        }
        if let Some(((own, how), to)) = to.and_then(|to| Some((super::twin_among(from, to)?, to.element()))) {
            if own != *from.element() {
                finding.row(&own.external_name(), [format!("from {}, is its supertype", self.scene.origin(&own))]);
            }
            let [user, provider] = [from, to].map(|class| self.scene.place(class));
            moved::advise_matching(&mut finding, how, (&user, &own.external_name()), (&provider, &to.external_name()));
        }
        let twins = super::supertypes(from).find_map(|own| {
            let others = record().classes_named(own.name());
            others.into_iter().find(|other| other != own).map(|other| (own, other))
        });
        if let Some((own, other)) = twins.filter(|_| to.is_none()) {
            self.set_side_by_side(&mut finding, [("the object's", own), ("another", &other)]);
        }
        finding
    }

    /// `Class.cast` tells only the name.
    pub(super) fn reflective_cast(&self, name: &[u8]) -> Finding {
        let title = format!("{} casts between two classes that are both named {}", self.site(), words::dotted(name));
        let (mut finding, classes) = (self.finding(title), record().classes_named(name));
        if let [earlier @ .., one, other] = &classes[..] {
            self.set_side_by_side(&mut finding, [("one", one), ("another", other)]);
            if !earlier.is_empty() {
                finding.note(format!(
                    "{} have that name, and which two met is unknown",
                    words::count(classes.len(), "class")
                ));
            }
            self.advise_sharing(&mut finding, one, other);
        }
        finding
    }

    /// Says who defined each, for whom and from where.
    pub(super) fn set_side_by_side(&self, finding: &mut Finding, classes: [(&str, &Class); 2]) {
        let [one, other] = classes.map(|(_, class)| class);
        let is_one_place = one.source() == other.source() && one.source().and_then(source_path).is_some();
        for (label, class) in classes {
            let asker = record().classes.get(class).and_then(|story| story.request.origin.best());
            let asker = asker.map(|frame| format!(" for {frame}")).unwrap_or_default();
            let place = if is_one_place { String::new() } else { format!(", from {}", self.scene.place(class)) };
            finding.row(label, [format!("defined by {}{asker}{place}", loader_of(class))]);
        }
        let bytes = compare_bytes(one.bytes(), other.bytes());
        finding.note(match one.source().and_then(source_path).filter(|_| is_one_place) {
            Some(path) if path.is_dir() => {
                format!("both came from {}, with {bytes}", entry::show(&path.join(entry::class_file(one.name()))))
            }
            Some(path) => format!("both came from {}, with {bytes}", entry::show(&path)),
            None => format!("the two have {bytes}"),
        });
    }

    /// Whether one's loader is an ancestor of the other's.
    fn is_nested(&self, one: &Class, other: &Class) -> bool {
        let ids = [one, other].map(|class| class.loader().id());
        ids.contains(&common_parent(ids[0], ids[1]))
    }

    pub(super) fn advise_sharing(&self, finding: &mut Finding, one: &Class, other: &Class) {
        let parent = common_parent(one.loader().id(), other.loader().id());
        let name = record().loader_name(parent);
        let lead = finding.lead();
        finding.fix(match [one, other].into_iter().find(|class| class.loader().id() != parent) {
            Some(child) if self.is_nested(one, other) => {
                format!(
                    "leave {one:?} out of {}, or let {} delegate it to {name}",
                    self.scene.place(child),
                    loader_name(child)
                )
            }
            _ if parent == 0 => format!("{lead}give both loaders one parent that defines {one:?}"),
            _ => format!("{lead}move {one:?} to the common parent {name}"),
        });
    }

    /// Both loaders had loaded the class before the constraint came.
    pub(super) fn violated(&self, constraint: &Constraint) -> Finding {
        let mut finding = self.finding(constraint.describe());
        let view = |class: &Class| jvm_runtime::vm().registry.find_loaded(class.loader(), &constraint.name);
        let (Some(one), Some(other)) = (view(&constraint.user), view(&constraint.holder)) else {
            finding.note("through a third loader, each is already bound to a different class of that name");
            record().classes_named(&constraint.name).iter().for_each(|it| self.describe_definer(&mut finding, it));
            return finding;
        };
        let labels = [&constraint.user, &constraint.holder].map(|class| format!("{} has one", loader_name(class)));
        self.set_side_by_side(&mut finding, [(&labels[0], &one), (&labels[1], &other)]);
        self.advise_sharing(&mut finding, &one, &other);
        finding
    }

    fn describe_definer(&self, finding: &mut Finding, class: &Class) {
        finding.row(&loader_name(class), [format!("defined {class:?} from {}", self.scene.place(class))]);
    }

    /// The constraint came first, and `loader` now brings another class. `rejected` is its class file, if it has one.
    pub(super) fn constrained(
        &self,
        loader: &Loader,
        name: &[u8],
        request: &Request,
        rejected: Option<&Rejected<'_>>,
    ) -> Finding {
        let constraints: Vec<Constraint> = {
            let record = record();
            record.loaders.values().flat_map(|it| &it.constraints).filter(|it| *it.name == *name).cloned().collect()
        };
        let direct = constraints.iter().find(|it| it.user.loader() == loader || it.holder.loader() == loader);
        let (own, dotted) = (record().loader_name(loader.id()), words::dotted(name));
        let unknown = || format!("{own} must share {dotted} with another loader; which call demanded that is unknown");
        let mut finding = self.finding(direct.map_or_else(unknown, Constraint::describe));

        let partners = direct.into_iter().chain(&constraints).flat_map(|it| [it.user.loader(), it.holder.loader()]);
        let first = partners.into_iter().find_map(|partner| jvm_runtime::vm().registry.find_loaded(partner, name));
        first.iter().for_each(|first| self.describe_definer(&mut finding, first));
        let Some(rejected) = rejected else {
            finding.row(
                &own,
                [format!("now finds another through a loader that it delegates to, for {}", request.origin)],
            );
            let others = record().classes_named(name);
            others
                .iter()
                .filter(|&it| Some(it) != first.as_ref())
                .for_each(|it| self.describe_definer(&mut finding, it));
            finding.fix(format!("keep one copy of {dotted}, in a loader that both delegate to"));
            return finding;
        };
        let place = self.scene.short_source(loader.id(), rejected.source);
        let parent = loader.parent().filter(|parent| !request.asked.contains(&parent.id()));
        let manner = if parent.is_some() { ", without having asked its parent" } else { "" };
        finding.row(&own, [format!("now tries to define it from {place}, for {}{manner}", request.origin)]);
        first
            .iter()
            .for_each(|first| finding.note(format!("the two have {}", compare_bytes(first.bytes(), rejected.bytes))));
        finding.fix(match first.filter(|first| record().lineage(loader.id()).contains(&first.loader().id())) {
            Some(first) => {
                format!("leave {dotted} out of {place}, or let {own} delegate it to {}", loader_name(&first))
            }
            None => format!("keep one copy of {dotted}, in a loader that both delegate to"),
        });
        finding
    }

    pub(super) fn duplicate(&self, rejected: &Rejected<'_>) -> Finding {
        let Rejected { loader, name, request, bytes, .. } = *rejected;
        let own = record().describe_loader(loader.id());
        let mut finding = self.finding(format!("{own} tries to define {} a second time", words::dotted(name)));
        let first = jvm_runtime::vm().registry.find_loaded(loader, name);
        let story = first.as_ref().and_then(|first| record().story(first));
        let thread = |name: &str| format!("on thread \"{name}\"");
        story
            .iter()
            .for_each(|story| finding.row("first for", [story.request.describe(), thread(&story.load.who.name)]));
        finding.row("again for", [request.describe(), thread(&self.incident.who.name)]);
        first.iter().for_each(|first| finding.note(format!("the two have {}", compare_bytes(first.bytes(), bytes))));
        finding.fix(match story {
            Some(story) if story.load.who.id != self.incident.who.id => {
                "hold getClassLoadingLock(name) from the call of findLoadedClass until defineClass returns"
            }
            _ => "call findLoadedClass before defineClass; a new version of a class needs a new loader",
        });
        finding
    }
}
