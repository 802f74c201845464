//! Why the modules of a command line cannot boot.

use std::collections::BTreeMap;

use super::descriptor::{self, Descriptor};
use super::{Graph, Module};
use crate::entry::{self, Entry, is_class_file};
use crate::finding::{Finding, Severity};
use crate::settings::Launch;
use crate::{moved, words};

fn finding(subject: String, title: String) -> Finding {
    Finding::new(Severity::Error, "module", title).about([subject])
}

impl Graph {
    pub(crate) fn faults(&self, launch: &Launch) -> Vec<Finding> {
        let mut findings: Vec<_> = self.entries.iter().filter_map(unusable).collect();
        findings.extend(self.modules.values().filter_map(|module| self.not_derivable(module)));
        findings.extend(self.twice.iter().map(|(name, one, other)| self.duplicate(name, [*one, *other])));
        let mut missing: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (name, user) in &self.missing {
            missing.entry(name).or_default().extend(user.as_deref());
        }
        findings.extend(missing.iter().map(|(name, users)| self.not_found(launch, name, users)));
        findings.extend(self.split_packages(launch));
        findings
    }

    fn place(&self, module: &Module) -> String {
        module.entry.map_or_else(|| "the JDK".into(), |entry| self.entries[entry].shown())
    }

    /// The modules that need `name` to be found. A launch's root counts as one.
    fn users_of(&self, launch: &Launch, name: &str) -> Vec<String> {
        let users = self.in_use().filter(|it| it.descriptor.requires.iter().any(|it| it.name == name && !it.is_static));
        let roots = launch.module_option("main").chain(launch.module_option("addmods").flat_map(|it| it.split(',')));
        let named = roots.filter(|root| *root == name).map(|_| "the command line".to_owned());
        users.map(|it| it.descriptor.name.clone()).chain(named).collect()
    }

    fn not_derivable(&self, module: &Module) -> Option<Finding> {
        let (Module { descriptor, packages, .. }, entry) = (module, &self.entries[module.entry?]);
        let (jar, name) = (entry.shown(), &descriptor.name);
        let mut providers =
            descriptor.provides.iter().flat_map(|(service, all)| all.iter().map(move |it| (service, it)));
        let (problem, mend) = if let Some(part) = descriptor::illegal_part(name).filter(|_| descriptor.is_automatic) {
            let mend = match entry.attribute("automatic-module-name") {
                Some(_) => "correct the Automatic-Module-Name in its manifest",
                None => "rename the file",
            };
            (format!("its name would be {name}, and \"{part}\" is no Java identifier"), mend.to_owned())
        } else if packages.contains("") {
            let classes = entry.files().into_iter().filter(|file| is_class_file(file) && !file.contains('/'));
            (
                format!("it has {} in the unnamed package", words::list(classes, 3)),
                "give those classes a package".into(),
            )
        } else {
            let (service, provider) = providers.find(|(_, it)| !packages.contains(words::package(it)))?;
            let problem = format!("it lists {provider} as a provider of {service}, and does not have that package");
            (problem, format!("correct its {}", crate::services::file(service)))
        };
        let mut finding = finding(format!("{name} is no module"), format!("{jar} cannot be a module: {problem}"));
        let is_required = self.modules.values().any(|it| it.descriptor.requires.iter().any(|it| it.name == *name));
        finding.fix(match is_required || !descriptor.is_automatic {
            true => mend,
            false => format!("move {jar} from the module path to the class path, or {mend}"),
        });
        Some(finding)
    }

    fn duplicate(&self, name: &str, entries: [usize; 2]) -> Finding {
        let mut finding =
            finding(format!("{name} twice"), format!("one folder of the module path has module {name} twice"));
        for entry in entries {
            finding.row("in", [self.entries[entry].describe()]);
        }
        let [one, other] = entries.map(|entry| self.entries[entry].shown());
        finding.fix(format!("remove {one} or {other}, whichever the program was not built with"));
        finding
    }

    fn not_found(&self, launch: &Launch, name: &str, users: &[&str]) -> Finding {
        let needer = if users.is_empty() { "the command line".into() } else { words::list(users.iter().copied(), 3) };
        let mut finding =
            finding(format!("{name} not found"), format!("module {name} was not found; {needer} requires it"));
        for user in users.iter().take(3) {
            finding.row(user, [format!("is in {}", self.place(&self.modules[*user]))]);
        }
        for (index, element) in super::elements(launch).take(8).enumerate() {
            let verdict = if std::fs::exists(element).unwrap_or(false) { "no such module" } else { "does not exist" };
            finding.row(if index == 0 { "module path" } else { "" }, [element.into(), verdict.into()]);
        }
        let is_it = |entry: &Entry| Descriptor::of(entry).is_some_and(|it| it.name == name);
        let class_path = entry::open_all(entry::listed(&launch.class_path), launch.release);
        let all: Vec<_> = self.entries.iter().chain(&class_path).collect();
        let nearby: Vec<_> = entry::neighbours(&all, launch.release).filter(is_it).map(|it| it.shown()).collect();
        // The name that a module is required by is often that of its file, or of its main package.
        let renamed = self.modules.values().find(|it| {
            let file = it.entry.map(|entry| descriptor::derived_name(&self.entries[entry].file_name()));
            file.as_deref() == Some(name) || (it.descriptor.is_automatic && it.packages.contains(name))
        });
        if let Some(entry) = class_path.iter().find(|entry| is_it(entry)) {
            finding.note(format!("{} is that module, but it is on the class path", entry.shown()));
            finding.fix(format!("move {} from the class path to the module path", entry.shown()));
        } else if !nearby.is_empty() {
            finding.note(format!("it is in {}, which is not on the module path", words::choice(&nearby)));
            finding.fix(format!("add {} to the module path", words::choice(&nearby)));
        } else if let Some(module @ Module { descriptor, entry: Some(entry), .. }) = renamed {
            let (place, actual) = (self.place(module), &descriptor.name);
            finding.note(format!("{place} looks like it, but its module is named {actual}"));
            let is_named_by_file =
                descriptor.is_automatic && self.entries[*entry].attribute("automatic-module-name").is_none();
            finding.fix(match is_named_by_file && self.users_of(launch, actual).is_empty() {
                true => format!("that name comes from the file's: rename {place} to {name}.jar"),
                false => {
                    format!("require {actual} in its place, or use the version of {place} that {needer} was built with")
                }
            });
        } else if let Some((since, instead)) = moved::module_removed_from_jdk(name, launch.release) {
            finding.note(format!("it was removed from the JDK in Java {since}"));
            finding.fix(format!("put {instead} on the module path"));
        } else {
            finding.fix(format!("add the jar or folder of {name} to the module path"));
        }
        finding
    }

    /// One loader cannot have a package in two modules, whether they export it or not.
    fn split_packages(&self, launch: &Launch) -> Vec<Finding> {
        let (mut owners, mut pairs) = (BTreeMap::new(), BTreeMap::<_, Vec<&str>>::new());
        for module in self.in_use() {
            for package in module.packages.iter().filter(|package| !package.is_empty()) {
                let jdks = self.jdk_module_of(&words::internal(package)).map(|it| &it.descriptor.name);
                let jdks = jdks.filter(|name| self.resolved.contains(*name));
                let first = *owners.entry(package).or_insert(jdks.unwrap_or(&module.descriptor.name));
                if *first != module.descriptor.name {
                    pairs.entry([first, &module.descriptor.name]).or_default().push(package);
                }
            }
        }
        pairs.iter().map(|(names, packages)| self.split(launch, names.map(|it| &self.modules[it]), packages)).collect()
    }

    fn split(&self, launch: &Launch, modules: [&Module; 2], packages: &[&str]) -> Finding {
        let [one, other] = modules.map(|it| &it.descriptor.name);
        let noun = if packages.len() == 1 { "package" } else { "packages" };
        let title =
            format!("modules {one} and {other} both have the {noun} {}", words::list(packages.iter().copied(), 3));
        let mut finding = finding(format!("{one} and {other} split a package"), title);
        for module in modules {
            let users = self.users_of(launch, &module.descriptor.name);
            let reason = match module.entry {
                None => String::new(),
                _ if !users.is_empty() => format!("required by {}", words::list(users, 3)),
                _ if module.descriptor.is_automatic => {
                    "required by none, but all automatic modules come together".into()
                }
                _ => "required by none".into(),
            };
            finding.row(&module.descriptor.name, [self.place(module), reason]);
        }
        let classes = |module: &Module| {
            let files = module.entry.map(|entry| self.entries[entry].files()).unwrap_or_default();
            files.into_iter().filter(|file| is_class_file(file)).collect::<Vec<_>>()
        };
        let has = |module: &Module, file: &str| match (module.entry, &self.image) {
            (Some(entry), _) => self.entries[entry].has(file),
            (None, image) => {
                let name = file.trim_end_matches(".class").as_bytes();
                image.as_ref().is_some_and(|image| image.find_class(name).is_ok_and(|it| it.is_some()))
            }
        };
        let is_spare = |it: &Module| it.entry.is_some() && self.users_of(launch, &it.descriptor.name).is_empty();
        let spare = [[modules[1], modules[0]], modules].into_iter().filter(|[spare, _]| is_spare(spare));
        let spare = spare.map(|[spare, kept]| (spare, kept, classes(spare).iter().all(|file| has(kept, file))));
        finding.fix(match spare.min_by_key(|(.., is_copy)| !is_copy) {
            Some((spare, kept, true)) => {
                format!(
                    "remove {} from the module path, as {} has all of its classes",
                    self.place(spare),
                    self.place(kept)
                )
            }
            Some((spare, kept, false)) => {
                let patch = words::quoted(&format!("{}={}", kept.descriptor.name, self.place(spare)));
                format!("take {} off the module path, and run with --patch-module {patch}", self.place(spare))
            }
            None => "both are required, so one must change: use versions that have no package in common".into(),
        });
        finding
    }
}

fn unusable(entry: &Entry) -> Option<Finding> {
    let fault = entry.fault().or_else(|| {
        let is_damaged = entry.has(descriptor::MODULE_INFO) && Descriptor::declared_by(entry).is_none();
        is_damaged.then_some("has a module-info.class that cannot be read")
    })?;
    let subject = format!("{} is no module", descriptor::unversioned(&entry.file_name()));
    let mut finding = finding(subject, format!("{} {fault}", entry.describe()));
    finding.fix(format!("build or fetch {} again, or take it off the module path", entry.shown()));
    Some(finding)
}

/// A module that has a package, as far as an explanation needs it.
pub(crate) struct Owner<'a> {
    pub(crate) name: &'a str,
    pub(crate) place: String,
    pub(crate) exports_it: bool,
}

/// `holder`, which is on the class path, has a class in a package of a module.
pub(crate) fn advise_on_owned_package(finding: &mut Finding, holder: &Entry, class: &str, owner: &Owner<'_>) {
    let (jar, package, Owner { name, place, exports_it }) = (holder.shown(), words::package(class), owner);
    finding.note(format!(
        "{jar} has it, but the package {package} belongs to module {name}, of {place}, so the class path is not searched for it"
    ));
    // A patch draws all of a jar into the module, from where it does not see the class path.
    let stays_inside = |bytes: std::io::Result<bytes::Bytes>| {
        let Some(file) = bytes.ok().and_then(|bytes| jvm_classfile::ClassFile::parse(bytes).ok()) else { return false };
        let names = (1..file.pool().len() as u16).filter_map(|index| file.pool().class_name(index).ok());
        names
            .map(words::dotted)
            .all(|it| it.starts_with('[') || it.starts_with("java.") || words::package(&it) == package)
    };
    if holder.read_all(is_class_file).all(|(_, bytes)| stays_inside(bytes)) {
        let export = if *exports_it { String::new() } else { format!(" --add-exports {name}/{package}=ALL-UNNAMED") };
        finding.fix(format!("run with --patch-module {}{export}", words::quoted(&format!("{name}={jar}"))));
    }

    finding
        .fix(format!("{}use a version of {jar} that has no class in {package}, or move those classes", finding.lead()));
}
