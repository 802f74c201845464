//! References to a class that loaded, but is not the one that the caller was compiled against.

use bytes::Bytes;
use jvm_classfile::{ClassFile, access};
use jvm_loader::Class;

use super::{Case, loader_name, major_version, namesake, supertypes, twin_among};
use crate::finding::Finding;
use crate::record::incident::Member;
use crate::record::record;
use crate::record::site::is_jdk;
use crate::scene::Candidate;
use crate::settings::settings;
use crate::{moved, words};

/// What a class file says on the matter at hand, and whether that would do.
pub(super) type Judge<'a> = &'a dyn Fn(&ClassFile<Bytes>) -> (bool, String);

/// The fields or the methods, whichever the descriptor is for.
fn members<'a>(file: &'a ClassFile<Bytes>, descriptor: &[u8]) -> Vec<jvm_classfile::Member<'a>> {
    if descriptor.starts_with(b"(") { file.methods().collect() } else { file.fields().collect() }
}

fn flags(file: &ClassFile<Bytes>, (name, descriptor): &Member) -> Option<u16> {
    let mut members = members(file, descriptor).into_iter();
    members.find(|it| it.name() == &**name && it.descriptor() == &**descriptor).map(|it| it.access())
}

fn qualified(class: &Class, (name, descriptor): &Member) -> String {
    format!("{class:?}.{}", words::member(name, descriptor))
}

/// `has pad(String, int)`, or what it has of that name.
fn offer(file: &ClassFile<Bytes>, member: &Member) -> (bool, String) {
    let (name, descriptor) = member;
    let wanted = words::member(name, descriptor);
    let named: Vec<_> = members(file, descriptor).into_iter().filter(|it| it.name() == &**name).collect();
    let same_but_for_type = named.iter().find(|it| words::member(name, it.descriptor()) == wanted);
    match same_but_for_type {
        _ if flags(file, member).is_some() => (true, format!("has {wanted}")),
        Some(other) => {
            let [has, wanted] = [other.descriptor(), descriptor].map(|it| words::typed_member(name, it));
            (false, format!("has {has}, not {wanted}"))
        }
        None if named.is_empty() => (false, format!("has no {}", words::text(name))),
        None => {
            (false, format!("has only {}", words::list(named.iter().map(|it| words::member(name, it.descriptor())), 3)))
        }
    }
}

fn modifiers(flags: u16) -> String {
    let named = [(access::STATIC, " static"), (access::FINAL, " final"), (access::ABSTRACT, " abstract")];
    named
        .into_iter()
        .filter(|(flag, _)| flags & flag != 0)
        .fold(words::visibility(flags).into(), |all: String, it| all + it.1)
}

impl Case<'_> {
    pub(super) fn unresolved(&self, from: &Class, class: &Class, member: Option<&Member>) -> Finding {
        let site = self.site();
        let verb = |member: &Member| if member.1.starts_with(b"(") { "calls" } else { "uses" };
        let holder = member.and_then(|it| supertypes(class).find_map(|own| Some((own, flags(own.file()?, it)?))));
        let differs = |file: &ClassFile<Bytes>| {
            let kind = words::kind_of_class(file.access());
            (kind != words::kind_of_class(class.access()), format!("is {kind}"))
        };
        let is_about_kind =
            ["Found ", "Method '", "Inconsistent"].iter().any(|start| self.message().starts_with(start));
        match (self.incident.error.kind(), member, holder) {
            ("NoSuchMethodError" | "NoSuchFieldError", Some(member), _) => {
                let title =
                    format!("{site} {} {}, which the loaded {class:?} lacks", verb(member), qualified(class, member));
                self.absent(self.finding(title), from, class, member)
            }
            ("IllegalAccessError", None, _) if class.access() & access::PUBLIC != 0 => {
                let mut finding = self.finding(format!("{site} uses {class:?}, which its module may not"));
                finding.row("loaded from", [self.scene.origin(class)]);
                finding.row("user from", [self.scene.origin(from)]);
                module_advice(&mut finding, from.module(), class);
                finding
            }
            (kind, Some(member), Some((holder, own))) if !is_about_kind => {
                let problem = match kind {
                    "IllegalAccessError" if self.message().starts_with("Update") => "is final".into(),
                    "IllegalAccessError" => format!("is {}", words::visibility(own)),
                    "AbstractMethodError" => "is abstract".into(),
                    _ if own & access::STATIC != 0 => "is now static".into(),
                    _ => "is no longer static".to_owned(),
                };
                let mut finding =
                    self.finding(format!("{site} {} {}, which {problem}", verb(member), qualified(holder, member)));
                let judge = |file: &ClassFile<Bytes>| match flags(file, member) {
                    Some(other) => (modifiers(other) != modifiers(own), format!("declares it {}", modifiers(other))),
                    None => offer(file, member),
                };
                if kind != "IllegalAccessError"
                    || own & access::PRIVATE != 0
                    || !self.split_package(&mut finding, from, holder)
                {
                    self.mismatch(&mut finding, from, holder, &judge);
                }
                finding
            }
            (kind, ..) => {
                let deed = if kind == "InstantiationError" { "instantiates" } else { "uses" };
                let expected = match class.is_interface() {
                    _ if !is_about_kind => "",
                    true => " as a class",
                    false => " as an interface",
                };
                let actual = words::kind_of_class(class.access());
                let mut finding = self.finding(format!("{site} {deed} {class:?}{expected}, but it is {actual}"));
                if kind != "IllegalAccessError" || !self.split_package(&mut finding, from, class) {
                    self.mismatch(&mut finding, from, class, &differs);
                }
                finding
            }
        }
    }

    fn absent(&self, mut finding: Finding, from: &Class, class: &Class, member: &Member) -> Finding {
        let judge = |file: &ClassFile<Bytes>| offer(file, member);
        let has_better_copy = |own: &&Class| {
            let copies = self.scene.hidden_copies(own, from.loader().id());
            copies.iter().filter_map(Candidate::file).any(|file| judge(&file).0)
        };
        let has_namesake = |own: &&Class| {
            own.file().is_some_and(|file| members(file, &member.1).iter().any(|other| other.name() == &*member.0))
        };
        let candidates = || supertypes(class).take(if *member.0 == *b"<init>" { 1 } else { usize::MAX });
        let culprit =
            candidates().filter(|own| !is_jdk(own)).find(has_better_copy).or_else(|| candidates().find(has_namesake));
        let culprit = culprit.unwrap_or(class);
        if culprit != class {
            finding.note(format!("{class:?} inherits from {culprit:?}, which the lines above describe"));
        }
        if !self.compare_copies(&mut finding, from.loader().id(), culprit, &judge)
            && !self.advise_generations(&mut finding, from, culprit, member)
        {
            self.advise_rebuild(
                &mut finding,
                &format!("{from:?}, in {}", self.scene.place(from)),
                major_version(from),
                culprit,
            );
        }
        finding
    }

    /// Gives whether `holder` has the member that `user` names, but for types that have moved.
    fn advise_generations(
        &self,
        finding: &mut Finding,
        user: &Class,
        holder: &Class,
        (name, descriptor): &Member,
    ) -> bool {
        let others = holder.file().map(|file| members(file, descriptor)).unwrap_or_default();
        let twins = others
            .iter()
            .filter(|it| it.name() == &**name)
            .find_map(|it| moved::twins_in_descriptors(descriptor, it.descriptor()));
        let Some((wanted, offered, how)) = twins else { return false };
        let [user, holder] = [user, holder].map(|class| self.scene.place(class));
        moved::advise_matching(finding, how, (&user, &wanted), (&holder, &offered));
        true
    }

    /// Sets the loaded `culprit` beside its hidden copies, and says which to use.
    pub(super) fn mismatch(&self, finding: &mut Finding, user: &Class, culprit: &Class, judge: Judge<'_>) {
        let described = format!("{user:?}, in {}", self.scene.place(user));
        if !self.compare_copies(finding, user.loader().id(), culprit, judge) {
            self.advise_rebuild(finding, &described, major_version(user), culprit);
        }
    }

    /// Gives whether a hidden copy would do.
    pub(super) fn compare_copies(&self, finding: &mut Finding, viewer: u64, culprit: &Class, judge: Judge<'_>) -> bool {
        const MOST_COPIES: usize = 6;
        let verdict = culprit.file().map(|file| judge(file).1).unwrap_or_default();
        finding.row("loaded from", [self.scene.origin(culprit), verdict]);
        let (mut better, loaded) = (Vec::new(), self.scene.place(culprit));
        for copy in self.scene.hidden_copies(culprit, viewer).into_iter().take(MOST_COPIES) {
            let (would_do, verdict) = copy.file().map_or((false, "is damaged".into()), |file| judge(&file));
            let owner = (copy.loader != culprit.loader().id()).then(|| record().loader_name(copy.loader));
            let owner = owner.map(|name| format!(", on the path of {name}")).unwrap_or_default();
            finding.row("hidden copy", [format!("{}{owner}", copy.described), verdict]);
            better.extend(would_do.then_some(copy));
        }
        let Some(loader) = better.first().map(|copy| copy.loader) else { return false };
        let shown = words::choice(better.iter().filter(|copy| copy.loader == loader).map(|copy| &copy.shown));
        // Another copy that would not do may lie between.
        let is_next = self.scene.hidden_copies(culprit, viewer).first().is_some_and(|next| next.path == better[0].path);
        let (owner, other) = (loader_name(culprit), record().loader_name(loader));
        finding.fix(match () {
            () if is_jdk(culprit) => {
                format!("the JDK's copy always wins: use a build of {shown} that has a package of its own")
            }
            () if loader == culprit.loader().id() && !is_next => format!("put {shown} before {loaded}"),
            () if loader == culprit.loader().id() => format!("remove {loaded}, or put {shown} before it"),
            () => {
                format!("{owner} answers before {other}: remove {loaded} from its path, or give both the same version")
            }
        });
        true
    }

    pub(super) fn advise_rebuild(&self, finding: &mut Finding, user: &str, version: u16, culprit: &Class) {
        let release = settings().launch.release;
        if is_jdk(culprit) {
            finding.note(format!(
                "{user}, is a class file for {} that was compiled against another JDK",
                words::release(version)
            ));
            finding.fix(format!("use the JDK that it was built on, or compile it with --release {release}"));
        } else {
            finding
                .note(format!("{user}, was compiled against another version of {culprit:?}, which is not on the path"));
            let place = Some(self.scene.place(culprit)).filter(|place| place != crate::scene::UNKNOWN_PLACE);
            let place = place.unwrap_or_else(|| culprit.external_name());
            finding.fix(format!("replace {place} with that version, or recompile against this one"));
        }
    }

    /// One package name in two loaders is two run-time packages (JVMS §5.3).
    fn split_package(&self, finding: &mut Finding, from: &Class, holder: &Class) -> bool {
        let is_split = from.package() == holder.package() && from.loader() != holder.loader();
        if is_split {
            for class in [from, holder] {
                finding.row(
                    &class.external_name(),
                    [format!("defined by {}", super::loader_of(class)), format!("from {}", self.scene.place(class))],
                );
            }
            split_package_advice(finding);
        }
        is_split
    }

    pub(super) fn unselected(&self, receiver: &Class, referenced: &Class, member: &Member) -> Finding {
        let (site, method) = (self.site(), qualified(referenced, member));
        let call = format!("{site} calls {method} on {}", words::indefinite(&receiver.external_name()));
        if let Some(own) = namesake(receiver, referenced) {
            let mut finding = self.finding(format!("{call}, which implements another {referenced:?}"));
            self.set_side_by_side(&mut finding, [("the object's", &own), ("the caller's", referenced)]);
            self.advise_sharing(&mut finding, &own, referenced);
            return finding;
        }
        let defaults = receiver.all_interfaces().iter().filter(|interface| {
            interface
                .file()
                .and_then(|file| flags(file, member))
                .is_some_and(|it| it & (access::ABSTRACT | access::STATIC) == 0)
        });
        let defaults: Vec<_> = defaults.collect();
        if defaults.len() > 1
            && receiver.is_subtype_of(referenced)
            && self.incident.error.kind() != "IllegalAccessError"
        {
            let mut finding = self.finding(format!("{call}, which inherits conflicting default methods"));
            defaults.iter().for_each(|it| {
                finding.row("default in", [it.external_name(), format!("from {}", self.scene.origin(it))])
            });
            finding.fix(format!("override the method in {receiver:?}, from {}", self.scene.place(receiver)));
            return finding;
        }
        let implements = |file: &ClassFile<Bytes>| match file.interfaces().any(|name| name == referenced.name()) {
            true => (true, format!("implements {referenced:?}")),
            false => (false, format!("does not implement {referenced:?}")),
        };
        let has_body = |file: &ClassFile<Bytes>| match flags(file, member) {
            Some(own) => {
                (own & access::ABSTRACT == 0 && own & access::PUBLIC != 0, format!("declares it {}", modifiers(own)))
            }
            None => offer(file, member),
        };
        let (problem, judge): (_, Judge<'_>) = match self.incident.error.kind() {
            _ if !receiver.is_subtype_of(referenced) => ("does not implement that interface", &implements),
            "IllegalAccessError" => ("does not make it public", &has_body),
            _ => ("has no body for it", &has_body),
        };
        let mut finding = self.finding(format!("{call}, which {problem}"));
        if let Some((own, how)) = twin_among(receiver, referenced).filter(|_| !receiver.is_subtype_of(referenced)) {
            let [user, provider] = [receiver, referenced].map(|class| self.scene.place(class));
            moved::advise_matching(
                &mut finding,
                how,
                (&user, &own.external_name()),
                (&provider, &referenced.external_name()),
            );
        } else if !self.compare_copies(&mut finding, receiver.loader().id(), receiver, judge)
            && !supertypes(receiver)
                .any(|own| !own.is_interface() && self.advise_generations(&mut finding, referenced, own, member))
        {
            let [own, theirs] = [receiver, referenced].map(|class| self.scene.place(class));
            finding.note(format!(
                "{receiver:?} was compiled against another version of {referenced:?} than the one in {theirs}"
            ));
            finding.fix(match own == theirs {
                true => format!("use the version of {own} that the caller was built for"),
                false => format!("use a version of {own} that was built for {theirs}, or recompile it"),
            });
        }
        finding
    }

    /// The library words its refusal as `module M does not "opens P" to N` or `module M does not export P to N`.
    pub(super) fn encapsulated(&self, class: Option<&Class>) -> Finding {
        let parts = self.message().rsplit_once(" does not ").and_then(|(before, after)| {
            let mut words = after.split(' ').map(|word| word.trim_matches('"'));
            let (verb, package, _to, kind) = (words.next()?, words.next()?, words.next()?, words.next()?);
            let user = if kind == "module" { words.next()? } else { "ALL-UNNAMED" };
            Some((before.rsplit(' ').next()?, if verb == "opens" { "open" } else { "export" }, package, user))
        });
        let Some((module, verb, package, user)) = parts else {
            return self.finding(format!(
                "a module refused reflection by {}: {}",
                self.site(),
                words::excerpt(self.message())
            ));
        };
        let mut finding =
            self.finding(format!("{} reflects on {package}, which {module} does not {verb} to it", self.site()));
        let library = class.map(|class| self.scene.place(class));
        if let Some(class) = class {
            finding.row("needed by", [self.scene.origin(class)]);
        }
        let instead = format!("use a version of {} that does without", library.as_deref().unwrap_or("the code"));
        // Options reach only the modules that the VM boots with.
        let is_booted = |name: &str| name == "ALL-UNNAMED" || self.scene.graph().resolved.contains(name);
        if !is_booted(module) || !is_booted(user) {
            finding.note("a module of another layer is beyond the reach of --add-opens");
            finding.fix(format!(
                "call add{}s on the ModuleLayer.Controller of {module}, or {instead}",
                if verb == "open" { "Open" } else { "Export" }
            ));
            return finding;
        }
        finding.fix(format!("run with --add-{verb}s {module}/{package}={user}"));
        if let Some(jar) = settings().launch.archive.as_ref().filter(|_| user == "ALL-UNNAMED") {
            let attribute = if verb == "open" { "Add-Opens" } else { "Add-Exports" };
            finding.fix(format!(
                "or write {attribute}: {module}/{package} in the manifest of {}",
                crate::entry::show(jar)
            ));
        }
        finding.fix(format!("or {instead}"));
        finding
    }
}

pub(super) fn split_package_advice(finding: &mut Finding) {
    finding.note("their packages have one name, but classes of different loaders are never in the same package");
    finding.fix("let one loader define the whole package, or make what is shared public");
}

pub(super) fn module_advice(finding: &mut Finding, user: &jvm_loader::Module, class: &Class) {
    let (owner, package) = (class.module(), words::dotted(class.package()));
    let [user_name, owner_name] = [user, owner].map(|module| module.name().unwrap_or("ALL-UNNAMED"));
    if !user.reads(owner) {
        finding.note(format!("module {user_name} does not read {}", owner.name().unwrap_or("the class path")));
        let declare = owner.name().map(|name| format!("add \"requires {name};\" to its module-info.java, or "));
        finding.fix(format!("{}run with --add-reads {user_name}={owner_name}", declare.unwrap_or_default()));
    }
    if !owner.exports(class.package(), user) {
        finding.note(format!(
            "module {owner_name} does not export {package} to {}",
            user.name().unwrap_or("the class path")
        ));
        finding.fix(format!(
            "run with --add-exports {owner_name}/{package}={user_name}, or use a public API in its place"
        ));
    }
}
