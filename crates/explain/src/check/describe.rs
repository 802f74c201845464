//! The check's results as findings.

use std::collections::{BTreeMap, BTreeSet};

use super::Survey;

use super::effects::{GUARDED, UNREACHED};
use super::index::package_of;
use super::judge::Group;
use super::reach::{Broken, NO_PROVIDER};
use super::universe::Problem;
use crate::entry::{self, Content, Entry, Role};
use crate::finding::{Finding, Severity};
use crate::modules::{self, unversioned};
use crate::{moved, services, words};

/// A longer chain of calls loses its middle.
const LONGEST_ROUTE: usize = 6;

/// What a baseline calls an entry, whatever its folder and version.
fn lasting_name(entry: &Entry) -> String {
    unversioned(&entry.file_name()).to_owned()
}

impl Survey<'_> {
    /// In sections, the gravest first.
    pub(super) fn findings(&self) -> Vec<Vec<Finding>> {
        let failing = self.groups.iter().filter(|group| group.severity != Severity::Note);
        let (errors, warnings) = self.faulty_entries().into_iter().partition(|it| it.severity == Severity::Error);
        vec![
            errors,
            self.layout.graph.faults(self.launch),
            failing.map(|group| self.failure(group)).collect(),
            self.signing.clone(),
            warnings,
            self.unread_services(),
            self.too_new(),
            self.duplicates(),
            self.optional().into_iter().collect(),
        ]
    }

    pub(super) fn shown(&self, entry: Option<usize>) -> String {
        entry.map_or_else(|| "the JDK".into(), |entry| self.index.entries[entry].shown())
    }

    fn described(&self, entry: Option<usize>) -> String {
        entry.map_or_else(|| "the JDK".into(), |entry| self.index.entries[entry].describe())
    }

    fn faulty_entries(&self) -> Vec<Finding> {
        let (entries, mut findings) = (&self.index.entries, Vec::new());
        let by_name: BTreeMap<_, _> = entries.iter().map(|entry| (entry.shown(), entry)).collect();
        let first = entries.iter().find(|entry| entry.role == Role::Listed(1)).map(|entry| entry.shown());
        for (entry, fault) in
            entries.iter().filter(|it| it.role != Role::Module).filter_map(|it| Some((it, it.fault()?)))
        {
            // Libraries list their optional dependencies in their manifests.
            let is_optional = matches!((&entry.role, &entry.content), (Role::Manifest(jar), Content::Absent) if Some(jar) != first.as_ref());
            let severity = if is_optional { Severity::Warning } else { Severity::Error };
            let mut finding = Finding::new(severity, "entry", format!("{} {fault}", entry.describe()));
            let jar = if let Role::Manifest(name) = &entry.role { by_name.get(name).copied() } else { None };
            let split = jar.and_then(|jar| {
                let parts: Vec<_> = jar.attribute("class-path")?.split_whitespace().collect();
                let mut runs = (2..=parts.len().min(6)).flat_map(|length| parts.windows(length));
                runs.find(|run| jar.base().join(run[0]) == entry.path && jar.base().join(run.join(" ")).exists())
                    .map(|run| run.join("%20"))
            });
            if let Some(path) = split {
                finding.fix(format!("Class-Path is split at spaces: write {path}"));
            }
            findings.push(finding.about([lasting_name(entry)]).in_file(jar.unwrap_or(entry).shown()));
        }
        findings.extend(self.layout.archive_faults());
        if let Some((main, problem)) = &self.main_problem {
            let blame =
                if problem.class == *main { String::new() } else { format!("it needs {}, and ", problem.class) };
            let mut finding =
                Finding::new(Severity::Error, "main-class", format!("{main} cannot start: {blame}{}", problem.message));
            let twin =
                (problem.is_missing_class() && blame.is_empty()).then(|| moved::twins(entries, main).pop()).flatten();
            match twin {
                Some(twin) => moved::advise_main_class(&mut finding, &twin, self.launch),
                None if !blame.is_empty() && problem.is_missing_class() => {
                    self.advise_adding(&mut finding, problem, main, &[])
                }
                None => {}
            }
            findings.push(finding.about([main.clone()]));
        }
        findings
    }

    fn failure(&self, group: &Group) -> Finding {
        let broken: Vec<_> = group.broken.iter().filter(|it| it.doubt < GUARDED).collect();
        let Broken { from, entry, problem, route, source, doubt } = broken[0];
        let site = route.last().unwrap_or(from);
        let reason = match problem.error {
            "UnsupportedClassVersionError" => "it is for another release of Java",
            "ClassCircularityError" => "it is its own supertype",
            _ => &problem.message,
        };
        let title = match &problem.service {
            Some((service, _)) => format!("{site} loads {} as a provider of {service}, but {reason}", problem.class),
            None if *site == problem.class => format!("{site} cannot be used: {reason}"),
            None => format!("{site} needs {}, but {reason}", problem.subject()),
        };
        let subjects: BTreeSet<_> = broken
            .iter()
            .map(|it| format!("{} for {}", it.problem.subject(), it.from.split('$').next().unwrap_or_default()))
            .collect();
        let mut finding = Finding::new(group.severity, problem.error, title).about(subjects);
        finding.place = source.clone().filter(|_| Some(*entry) == self.home).or(Some((self.shown(Some(*entry)), None)));
        finding.row("user is in", [self.described(Some(*entry))]);
        if let Some(heir) = problem.heir.as_ref().filter(|heir| *heir != from) {
            finding.row(
                "supertype of",
                [format!("{heir}, in {}", self.described(self.index.winner(&words::internal(heir))))],
            );
        }
        if let Some((service, holder)) = &problem.service {
            finding.row("listed in", [format!("{} of {}", services::file(service), self.described(Some(*holder)))]);
        }
        if problem.entry.is_some() || problem.member.is_some() || problem.option.is_some() {
            finding.row("class is in", [self.described(problem.entry)]);
        }
        if let Some(better) = problem.better {
            finding.row("hidden copy", [format!("{}, which has it", self.described(Some(better)))]);
        }
        let mut callers = route[..route.len() - 1].to_vec();
        if callers.len() > LONGEST_ROUTE {
            let middle = LONGEST_ROUTE / 2..callers.len() - LONGEST_ROUTE / 2;
            let gap = format!("({})", words::count(middle.len(), "more call"));
            callers.splice(middle, [gap]);
        }
        for (index, caller) in callers.into_iter().enumerate() {
            if index == 0 { finding.row("reached from", [caller]) } else { finding.row("", [format!("-> {caller}")]) }
        }
        let others: BTreeSet<_> =
            broken.iter().map(|it| it.problem.subject()).filter(|it| *it != problem.subject()).collect();
        let users: BTreeSet<_> = broken.iter().map(|it| it.from.clone()).filter(|it| it != from).collect();
        for (label, names) in
            [("also needs", others), ("also needed by", users)].into_iter().filter(|it| !it.1.is_empty())
        {
            finding.row(label, [words::list(names, 3)]);
        }
        if *doubt == UNREACHED {
            let reason = if problem.better.is_some() {
                "the two copies differ"
            } else {
                "much of that library needs what is missing"
            };
            finding.note(format!("no call of that code was found, but reflection may make one, and {reason}"));
        }
        self.advise(&mut finding, group, broken[0]);
        finding
    }

    fn advise(&self, finding: &mut Finding, group: &Group, broken: &Broken) {
        let (problem, entries) = (&broken.problem, &self.index.entries);
        let [own, user] = [problem.entry, Some(broken.entry)].map(|entry| self.shown(entry));
        let fix = match (&problem.service, &problem.option, problem.better, group.versions) {
            (Some((service, holder)), ..) => {
                let place = format!("{} of {}", services::file(service), self.shown(Some(*holder)));
                if !problem.is_missing_class() {
                    format!("mend {}, or take it out of {place}", problem.class)
                } else if services::advise_renaming(finding, entries, entries[*holder], service, &problem.class) {
                    return;
                } else {
                    format!("add the jar that has it, or take it out of {place}")
                }
            }
            _ if problem.message == NO_PROVIDER => match services::strays(entries, &problem.class).first() {
                Some(stray) => return stray.advise(finding, &problem.class, &user),
                None => format!("add the jar of a provider, which has the file {}", services::file(&problem.class)),
            },
            _ if problem.error == "ServiceConfigurationError" => {
                format!("add \"uses {};\" to its module-info.java", problem.class)
            }
            (_, Some(option), ..) => format!("run with {option}"),
            (_, _, Some(better), versions) => {
                let winner = versions
                    .filter(|(_, hidden)| *hidden == better)
                    .map_or(own, |(winner, _)| self.shown(Some(winner)));
                format!("remove {winner}, or put {} before it", self.shown(Some(better)))
            }
            (.., Some((winner, hidden))) => {
                let [winner, hidden] = [winner, hidden].map(|entry| self.shown(Some(entry)));
                finding.note(format!("{winner} hides classes of {hidden}, so two versions of one library are mixed"));
                format!("keep only one of {winner} and {hidden}: the one that the rest was built for")
            }
            _ if problem.is_missing_class() => {
                return self.advise_adding(finding, problem, &broken.from, &group.artifacts);
            }
            _ if problem.error == "UnsupportedClassVersionError" => {
                format!("use a newer JDK, or a build of {own} for Java {}", self.launch.release)
            }
            _ if problem.entry.is_none() => {
                format!("use the JDK that {user} was built for, or a version of it for Java {}", self.launch.release)
            }
            _ if own == user => format!("build {own} again"),
            _ => format!("use versions of {user} and {own} that were built for each other"),
        };
        finding.fix(fix);
    }

    /// `from` is the class that needs what is missing.
    fn advise_adding(&self, finding: &mut Finding, problem: &Problem, from: &str, artifacts: &[String]) {
        let from = words::internal(problem.heir.as_deref().unwrap_or(from));
        let user = &self.shown(self.index.winner(&from));
        let (index, release, name) = (self.index, self.launch.release, words::internal(&problem.class));
        let (file, package) = (entry::class_file(&name), index.packages.get(package_of(&name)));
        if let Some((holder, owner)) = index.copies(&name).next().zip(package.and_then(|it| it.owner)) {
            let place = owner.entry.map_or_else(|| "the JDK".into(), |entry| index.graph.entries[entry].shown());
            let exports_it = owner.descriptor.exports_to(words::package(&problem.class), None);
            let owner = modules::Owner { name: &owner.descriptor.name, place, exports_it };
            return modules::advise_on_owned_package(finding, index.entries[holder], &problem.class, &owner);
        }
        let graph = index.graph;
        let holders = graph.modules.values().filter(|it| it.entry.is_some_and(|entry| graph.entries[entry].has(&file)));
        let jdks = graph.jdk_module_of(package_of(&name));
        if let Some(module) = holders.chain(jdks).find(|it| !graph.resolved.contains(&it.descriptor.name)) {
            finding
                .note(format!("module {} has its package, but nothing requires that module", module.descriptor.name));
            return finding.fix(format!("run with --add-modules {}", module.descriptor.name));
        }
        let twin = moved::twins(&index.entries_with_namesake(&name), &problem.class).pop();
        let users_file = index.winner(&from).and_then(|entry| index.read(entry, &from));
        let nearby = || {
            self.neighbours
                .get_or_init(|| entry::neighbours(&index.entries, release).collect())
                .iter()
                .filter(|it| it.has(&file))
                .map(|it| it.shown())
                .collect::<Vec<_>>()
        };
        let fix = match (twin, moved::removed_from_jdk(&problem.class, release), package) {
            (Some(twin), ..) if users_file.is_some_and(|bytes| twin.meets(&bytes, &name)) => {
                return twin.advise(finding, user, &problem.class);
            }
            (_, Some((since, instead)), _) => format!("it left the JDK in Java {since}: use {instead}"),
            _ if jdks.is_some() => {
                format!("use the JDK that {user} was built for, or a version of it for Java {release}")
            }
            _ if let holders @ [_, ..] = &nearby()[..] => format!("add {}, which has it", words::choice(holders)),
            _ if !artifacts.is_empty() => {
                format!("add the jar that has it; the pom.xml of {user} asks for {}", words::list(artifacts, 3))
            }
            (Some(twin), ..) => return twin.advise(finding, user, &problem.class),
            (.., Some(package))
                if !package_of(&name).is_empty()
                    && package.entries.iter().all(|&it| self.shown(Some(it as usize)) != *user) =>
            {
                let holder = self.shown(Some(package.entries[0] as usize));
                format!(
                    "{holder} has the package without this class: use the version of it that {user} was built for, or add the jar that has the class"
                )
            }
            _ => "add the jar that has it".into(),
        };
        finding.fix(fix);
    }

    /// Service files that list what does not exist, or that are named after a class that has moved.
    fn unread_services(&self) -> Vec<Finding> {
        let (index, mut findings) = (self.index, Vec::new());
        let failing =
            self.groups.iter().filter(|group| group.severity != Severity::Note).flat_map(|group| &group.broken);
        let told: BTreeSet<_> = failing.map(|broken| &broken.problem.class).collect();
        for (service, providers) in
            &index.services.iter().map(|(name, all)| (words::dotted(name), all)).collect::<BTreeMap<_, _>>()
        {
            let is_missing = |name: &str| !index.has(&words::internal(name));
            let holder = index.entries[providers.first().map_or(0, |(entry, _)| *entry)];
            if is_missing(service) {
                let twin = moved::twins(&[holder], service)
                    .pop()
                    .filter(|it| it.how == moved::Move::Shaded && !told.contains(&it.name));
                let Some(twin) = twin.filter(|twin| !index.services.contains_key(&*words::internal(&twin.name))) else {
                    continue;
                };
                let title =
                    format!("{} has a file for the service {service}, which is now {}", holder.shown(), twin.name);
                let mut finding = Finding::new(Severity::Warning, "service", title).about([service.clone()]);
                let stray =
                    services::Stray { entry: holder, service: service.clone(), how: twin.how, is_other_service: false };
                stray.advise(&mut finding, &twin.name, &holder.shown());
                findings.push(finding.in_file(holder.shown()));
                continue;
            }
            // Some libraries keep files of other formats there.
            let is_name = |name: &str| !name.contains(['=', ' ', ':']);
            for (entry, provider) in
                providers.iter().filter(|(_, name)| is_name(name) && is_missing(name) && !told.contains(name))
            {
                let holder = index.entries[*entry];
                let title =
                    format!("{} lists {provider} as a provider of {service}, but it is in no entry", holder.shown());
                let mut finding =
                    Finding::new(Severity::Warning, "service", title).about([format!("{provider} for {service}")]);
                services::advise_renaming(&mut finding, &[holder], holder, service, provider);
                findings.push(finding.in_file(holder.shown()));
            }
        }
        findings
    }

    fn too_new(&self) -> Vec<Finding> {
        let describe = |(&entry, classes): (&usize, &Vec<(String, u16)>)| {
            let newest = words::release(classes.iter().map(|(_, major)| *major).max().unwrap_or_default());
            let (entry, number) = (self.index.entries[entry], words::count(classes.len(), "class"));
            let title = format!("{} has {number} for {newest}; this is Java {}", entry.describe(), self.launch.release);
            let mut finding = Finding::new(Severity::Warning, "too-new", title);
            finding.row("classes", [words::list(classes.iter().map(|(name, _)| name), 4)]);
            finding.about([lasting_name(entry)]).in_file(entry.shown())
        };
        self.too_new.iter().map(describe).collect()
    }

    fn duplicates(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (&(winner, hidden), pair) in &self.duplicates {
            let (own, other) = (self.shown(winner), self.shown(Some(hidden)));
            let mut names =
                [winner, Some(hidden)].map(|it| it.map_or("the JDK".into(), |it| lasting_name(self.index.entries[it])));
            names.sort();
            let start = |kind, title| {
                Finding::new(Severity::Warning, kind, title).about([names.join(" and ")]).in_file(other.clone())
            };
            if !pair.different.is_empty() {
                let verb = if pair.different.len() == 1 { "differs" } else { "differ" };
                let number = words::count(pair.different.len(), "class");
                let mut finding = start("duplicate", format!("{number} {verb} between {own} and {other}"));
                finding.row("wins", [self.described(winner)]);
                finding.row("is hidden", [self.described(Some(hidden))]);
                finding.row("classes", [words::list(&pair.different, 4)]);
                if pair.identical > 0 {
                    finding.row("identical", [words::count(pair.identical, "more class")]);
                }
                finding.fix(if winner.is_some() {
                    "keep only one of the two"
                } else {
                    "drop the copy, which is never used"
                });
                findings.push(finding);
            }
            if !pair.unreachable.is_empty() {
                let number = words::count(pair.unreachable.len(), "class");
                let mut finding = start(
                    "split-package",
                    format!("{other} adds {number} to packages of a module of {own}, where no loader looks for them"),
                );
                finding.row("classes", [words::list(&pair.unreachable, 4)]);
                findings.push(finding);
            }
        }
        findings
    }

    /// One note, with a line for each entry.
    fn optional(&self) -> Option<Finding> {
        let mut by_entry: BTreeMap<usize, (BTreeSet<&str>, BTreeSet<String>)> = BTreeMap::new();
        for group in self.groups.iter().filter(|group| group.severity == Severity::Note) {
            for Broken { from, entry, problem, .. } in &group.broken {
                let (users, needs) = by_entry.entry(*entry).or_default();
                users.insert(from);
                let library = group.library.as_ref().filter(|library| **library != problem.class);
                needs.insert(library.map_or_else(|| problem.subject(), |library| format!("{library}.*")));
            }
        }
        let title = "these will not resolve either, but are guarded or unlikely to run, as with optional dependencies";
        let mut finding = Finding::new(Severity::Note, "optional", title);
        for (&entry, (users, needs)) in &by_entry {
            let needs = format!("{}, for {}", words::list(needs, 3), words::count(users.len(), "class"));
            finding.row(&self.shown(Some(entry)), [needs]);
        }
        (!by_entry.is_empty()).then_some(finding)
    }
}
