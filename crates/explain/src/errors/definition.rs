//! Class files that were found, and did not become usable classes.

use std::collections::BTreeSet;

use bytes::Bytes;
use jvm_classfile::{ClassFile, access, peek_version};
use jvm_loader::{Class, Loader};

use super::member::{module_advice, split_package_advice};
use super::{Case, launcher, major_version, supertypes, this_release};
use crate::entry::{self, Content, Entry};
use crate::finding::Finding;
use crate::record::site::is_jdk;
use crate::record::{Need, Request, record};
use crate::scene::source_path;
use crate::settings::settings;
use crate::words;

const PREVIEW_MINOR: u16 = u16::MAX;

#[derive(Clone, Copy)]
pub(super) struct Rejected<'a> {
    pub(super) loader: &'a Loader,
    pub(super) name: &'a [u8],
    pub(super) source: Option<&'a str>,
    pub(super) bytes: &'a Bytes,
    pub(super) request: &'a Request,
}

impl<'a> Rejected<'a> {
    pub(super) fn new(
        loader: &'a Loader,
        name: Option<&'a [u8]>,
        source: Option<&'a str>,
        bytes: &'a Bytes,
        request: &'a Request,
    ) -> Rejected<'a> {
        let own = || {
            let file = ClassFile::parse(&bytes[..]).ok()?;
            let start = file.name().as_ptr().addr().checked_sub(bytes.as_ptr().addr())?;
            bytes.get(start..start + file.name().len())
        };
        Rejected { loader, name: name.or_else(own).unwrap_or(b"a class without a name"), source, bytes, request }
    }

    fn dotted(&self) -> String {
        words::dotted(self.name)
    }
}

/// What bytes that are no class file look like.
fn diagnose(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [] => "it is empty, as after a build or a copy that was cut short",
        [0xef, 0xbf, 0xbd, ..] | [0xc3, 0x8a, ..] | [b'?', b'?', ..] => {
            "it has been re-encoded as text, as by a build's resource filtering or a transfer in text mode"
        }
        [b'P', b'K', ..] => "it is a zip archive",
        [0, 5, 0x16, 7, ..] => "it is an AppleDouble file, which macOS adds to archives",
        [0xca, 0xfe, 0xba, 0xbe, ..] => return None,
        _ if bytes.starts_with(b"version https://git-lfs") => "it is a Git LFS pointer that was never fetched",
        _ if bytes.iter().take(64).all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) => "it is text",
        _ => "it does not start as a class file does, and may be encrypted",
    })
}

impl Case<'_> {
    pub(super) fn rejected(&self, rejected: &Rejected<'_>) -> Finding {
        let Rejected { loader, name, request, source, .. } = *rejected;
        let (place, dotted) = (self.scene.short_source(loader.id(), source), rejected.dotted());
        let file = ClassFile::parse(rejected.bytes.clone()).ok();
        let mut finding = match (self.incident.error.kind(), &file) {
            _ if self.message().starts_with("loader constraint") => {
                return self.constrained(loader, name, request, Some(rejected));
            }
            _ if self.message().contains("attempted duplicate") || self.message().contains("attempted  duplicate") => {
                return self.duplicate(rejected);
            }
            ("UnsupportedClassVersionError", _) => self.wrong_version(rejected, &place),
            ("NoClassDefFoundError", Some(file)) if file.name() != name => {
                self.wrong_name(rejected, file.name(), &place)
            }
            ("IncompatibleClassChangeError" | "IllegalAccessError" | "VerifyError", Some(file)) => {
                self.wrong_supertype(rejected, file, &place)
            }
            ("ClassFormatError", _) => self.malformed(rejected, &place),
            (kind, _) => {
                let mut finding = self.finding(format!("{dotted}, from {place}, could not be defined"));
                finding.row("reason", [words::excerpt(self.message())]);
                if kind == "SecurityException" && dotted.starts_with("java.") {
                    finding.fix("only the JDK may define classes in java.*: rename the package");
                }
                finding
            }
        };
        finding.row("needed by", [request.describe()]);
        finding
    }

    pub(super) fn refused(&self, loader: &Loader, name: &[u8], request: &Request, defining: &[String]) -> Finding {
        let dotted = words::dotted(name);
        if self.message().starts_with("loader constraint") {
            return self.constrained(loader, name, request, None);
        }
        let Some(start) = defining
            .iter()
            .position(|it| *it == dotted)
            .filter(|_| self.incident.error.kind() == "ClassCircularityError")
        else {
            let own = record().describe_loader(loader.id());
            let mut finding = self.finding(format!("{own} failed while it looked for {dotted}"));
            finding.row("threw", [self.incident.error.describe()]);
            finding.row("needed by", [request.describe()]);
            if self.incident.error.kind() == "ClassCircularityError" {
                finding.fix("the loader or an agent uses the class while it loads it: load that class beforehand");
            } else if ["signer", "sealing", "digest", "signature"].iter().any(|word| self.message().contains(word)) {
                self.describe_package(&mut finding, loader, name);
            }
            return finding;
        };
        let cycle = [&defining[start..], std::slice::from_ref(&dotted)].concat();
        let mut finding = self.finding(format!("{dotted} is its own supertype: {}", cycle.join(" -> ")));
        for class in &defining[start..] {
            let copies = self.scene.candidates(&[loader.id()], class.replace('.', "/").as_bytes());
            finding.row(class, [format!("from {}", copies.first().map_or("an unknown place", |copy| &copy.described))]);
        }
        finding.fix("no compiler makes such a cycle, so they come from different builds: recompile them together");
        finding
    }

    /// A signed or sealed package must come from one jar.
    fn describe_package(&self, finding: &mut Finding, loader: &Loader, name: &[u8]) {
        let package = &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)];
        let classes = loader.defined_classes();
        let places: BTreeSet<_> =
            classes.iter().filter(|it| it.package() == package).map(|it| self.scene.place(it)).collect();
        places.into_iter().for_each(|place| finding.row("package loaded from", [place]));
        let copies = self.scene.candidates(&[loader.id()], name);
        copies.first().iter().for_each(|copy| finding.row("this class is in", [copy.described.clone()]));
        finding
            .fix("keep a signed or sealed package in one jar, and drop the signature files of a jar that was repacked");
    }

    fn wrong_version(&self, rejected: &Rejected<'_>, place: &str) -> Finding {
        let ((major, minor), launch) = (peek_version(rejected.bytes).unwrap_or_default(), &settings().launch);
        let (dotted, wanted, release) = (rejected.dotted(), words::release(major), launch.release);
        if major <= launch.max_version() {
            let is_preview = minor == PREVIEW_MINOR;
            let problem = match is_preview {
                true => format!("uses the preview features of {wanted}; {}", this_release()),
                false => format!("has the version {major}.{minor}, which no Java has had"),
            };
            let mut finding = self.finding(format!("{dotted}, in {place}, {problem}"));
            finding.fix(match is_preview {
                true if major == launch.max_version() => "run with --enable-preview",
                true => "preview features work only on the release that they were compiled for: use it, or recompile",
                false => "the file is damaged: build or fetch it again",
            });
            return finding;
        }
        let mut finding = self.finding(format!("{dotted}, in {place}, needs {wanted}; {}", this_release()));
        let entries = self.scene.entries(rejected.loader.id());
        let others = entries.iter().filter(|entry| entry.shown() != place);
        let newer: Vec<_> = others
            .filter_map(|entry| Some((entry, newest_version(entry)?)))
            .filter(|it| it.1 > launch.max_version())
            .collect();
        newer.iter().for_each(|(entry, major)| {
            finding.row("also too new", [format!("{} needs {}", entry.describe(), words::release(*major))])
        });
        if newer.is_empty() && entries.len() > 1 {
            finding.note("no other class path entry is too new");
        }
        let needed = newer.iter().map(|it| it.1).fold(major, u16::max) - words::VERSION_OFFSET;
        finding.fix(format!(
            "use JDK {needed} or later, or a build of {place} for Java {release} (javac --release {release})"
        ));
        finding
    }

    fn wrong_name(&self, rejected: &Rejected<'_>, actual: &[u8], place: &str) -> Finding {
        let (asked, held) = (rejected.dotted(), words::dotted(actual));
        let folder = rejected.source.and_then(source_path).filter(|_| rejected.request.need != Need::Define);
        let Some(root) = folder else {
            let mut finding =
                self.finding(format!("defineClass was given the name {asked}, but the bytes hold {held}"));
            if asked.eq_ignore_ascii_case(&held) {
                finding.note("the names differ only in case");
            }
            finding.fix(format!("pass the name {held}, or null"));
            return finding;
        };
        let (file, proper) = (entry::class_file(rejected.name), entry::class_file(actual));
        let path = root.join(&file);
        let levels = proper.matches('/').count() as isize - file.matches('/').count() as isize;
        let shown = if root.is_dir() { format!("{place}/{file}") } else { format!("{file} in {place}") };
        let start = launcher::root_for(&path, actual).filter(|_| root.is_dir());
        let consequence = match &start {
            Some(_) if levels > 0 => {
                format!(", so the class path must start {} up", words::count(levels as usize, "directory"))
            }
            Some(_) => {
                format!(", so the class path must start {} down", words::count(levels.unsigned_abs(), "directory"))
            }
            None => format!(", not {asked}"),
        };
        let mut finding = self.finding(format!("{shown} holds {held}{consequence}"));
        let is_main = settings().launch.main_class.as_ref().is_some_and(|main| main.replace('/', ".") == asked);
        finding.fix(match (start, launcher::command_for(&path, actual)) {
            (Some(_), Some(command)) if is_main => command,
            (Some(start), _) => format!("put {start} on the class path, and ask for {held}"),
            (None, _) => format!(
                "the file must lie at {proper}, where javac -d puts it; renaming a file does not rename its class"
            ),
        });
        finding
    }

    fn wrong_supertype(&self, rejected: &Rejected<'_>, file: &ClassFile<Bytes>, place: &str) -> Finding {
        let (dotted, registry) = (rejected.dotted(), &jvm_runtime::vm().registry);
        let direct = file.super_name().into_iter().chain(file.interfaces());
        let direct: Vec<Class> = direct.filter_map(|name| registry.find_loaded(rejected.loader, name)).collect();
        // The message names the one that is at fault.
        let is_named = |class: &&Class| {
            let name = class.external_name();
            let words = self.message().split([' ', ',', '(']);
            words.into_iter().any(|word| {
                word == name || (word.strip_prefix(&name).is_some_and(|rest| rest.starts_with('.')) && word != dotted)
            })
        };
        let Some(culprit) = direct.iter().flat_map(supertypes).find(is_named) else {
            let mut finding = self.finding(format!("{dotted}, from {place}, does not fit its supertypes"));
            finding.row("reason", [words::excerpt(self.message())]);
            return finding;
        };
        let mut finding =
            self.finding(format!("{dotted}, from {place}, cannot have the loaded {culprit:?} as a supertype"));
        let is_access = self.incident.error.kind() == "IllegalAccessError";
        let package = words::package(&dotted).replace('.', "/");
        if is_access && culprit.access() & access::PUBLIC != 0 {
            finding.row("loaded from", [self.scene.origin(culprit)]);
            let module = rejected.loader.module_of_package(package.as_bytes());
            module_advice(&mut finding, module.as_ref().unwrap_or(rejected.loader.unnamed_module()), culprit);
        } else if is_access && culprit.package() == package.as_bytes() {
            let own = record().describe_loader(rejected.loader.id());
            finding.row(&dotted, [format!("is being defined by {own}")]);
            finding.row(
                &culprit.external_name(),
                [format!("is package-private, and was defined by {}", super::loader_of(culprit))],
            );
            split_package_advice(&mut finding);
        } else {
            let describe = |parent: &ClassFile<Bytes>| {
                let is_overridden = |it: &jvm_classfile::Member<'_>| {
                    it.access() & (access::FINAL | access::STATIC | access::PRIVATE) == access::FINAL
                        && file.methods().any(|own| (own.name(), own.descriptor()) == (it.name(), it.descriptor()))
                };
                let sealed = parent.permitted_subclasses().map(|_| ", and sealed".to_owned());
                let method = parent.methods().find(is_overridden).map(|it| words::member(it.name(), it.descriptor()));
                let detail = method.map(|method| format!(", whose {method} is final")).or(sealed);
                format!("is {}{}", words::kind_of_class(parent.access()), detail.unwrap_or_default())
            };
            let judge =
                |copy: &ClassFile<Bytes>| (Some(describe(copy)) != culprit.file().map(describe), describe(copy));
            if !self.compare_copies(&mut finding, rejected.loader.id(), culprit, &judge) {
                self.advise_rebuild(&mut finding, &format!("{dotted}, in {place}"), file.version().0, culprit);
            }
        }
        finding
    }

    fn malformed(&self, rejected: &Rejected<'_>, place: &str) -> Finding {
        let mut finding = self.finding(format!("the class file of {}, from {place}, is malformed", rejected.dotted()));
        finding.row("reason", [words::excerpt(self.message())]);
        finding.row("size", [words::count(rejected.bytes.len(), "byte")]);
        diagnose(rejected.bytes).into_iter().for_each(|diagnosis| finding.note(diagnosis));
        let own = rejected.source.and_then(source_path).map(|path| entry::canonical(&path));
        let copies = self.scene.candidates(&[rejected.loader.id()], rejected.name);
        let is_sound = |copy: &&crate::scene::Candidate| jvm_classfile::format::check(&copy.bytes, None).is_ok();
        finding.fix(match copies.iter().find(is_sound) {
            Some(copy) if Some(&copy.path) == own.as_ref() => {
                "the file itself is sound: mend the agent or loader that changed it".into()
            }
            Some(copy) => format!("remove {place}, or put the sound copy in {} before it", copy.shown),
            None if own.is_some() => format!("build or fetch {place} again"),
            None => "mend the code that made the bytes".to_owned(),
        });
        finding
    }

    pub(super) fn unverified(&self, class: &Class) -> Finding {
        let mut finding = self.finding(format!("{class:?} failed verification when {} needed it", self.site()));
        finding.row("loaded from", [self.scene.origin(class), format!("for {}", words::release(major_version(class)))]);
        finding.row("reason", [words::excerpt(self.message())]);
        let after =
            |heading: &str| self.message().lines().skip_while(|line| line.trim() != heading).nth(1).map(str::trim);
        after("Location:").into_iter().for_each(|place| finding.row("instruction", [place.into()]));
        after("Reason:").into_iter().for_each(|detail| finding.row("detail", [detail.into()]));

        let quoted = after("Reason:").unwrap_or_default().split('\'').skip(1).step_by(2);
        let types = quoted.filter_map(|name| jvm_runtime::vm().registry.find_loaded(class.loader(), name.as_bytes()));
        let types: Vec<Class> = types.collect();
        let own = class.source().and_then(source_path).map(|path| entry::canonical(&path));
        let on_disk = self
            .scene
            .candidates(&[class.loader().id()], class.name())
            .into_iter()
            .find(|it| Some(&it.path) == own.as_ref());
        match &types[..] {
            _ if on_disk.as_ref().is_some_and(|copy| copy.bytes != class.bytes()) => {
                finding
                    .note("the bytes that were defined are not those of the file: an agent or the loader rewrote them");
                finding.fix("update that agent or loader, or keep it away from this class");
            }
            [actual, expected, ..] if !is_jdk(actual) => {
                finding
                    .note(format!("the loaded {actual:?} is not a subtype of {expected:?}, as it was at compile time"));
                let parent = |file: &ClassFile<Bytes>| file.super_name().map(words::dotted).unwrap_or_default();
                let judge = |file: &ClassFile<Bytes>| {
                    (Some(parent(file)) != actual.file().map(parent), format!("{actual:?} extends {}", parent(file)))
                };
                self.mismatch(&mut finding, class, actual, &judge);
            }
            _ if self.message().contains("stackmap") || self.message().contains("stack map") => {
                finding.fix("update the tool that wrote or rewrote the class: it must compute stack map frames");
            }
            _ => finding.fix("recompile the class, or update the tool that generated or rewrote it"),
        }
        finding
    }
}

/// The highest major version among an entry's classes. A few stand for a large entry, as one compiler made them all.
fn newest_version(entry: &Entry) -> Option<u16> {
    const SAMPLES: usize = 200;
    if !matches!(entry.content, Content::Folder | Content::Jar(_)) {
        return None;
    }
    let classes: Vec<_> = entry.files().into_iter().filter(|file| crate::entry::is_class_file(file)).collect();
    let sample: BTreeSet<_> = classes.iter().step_by(classes.len() / SAMPLES + 1).map(String::as_str).collect();
    let files = entry.read_all(|file| sample.contains(file));
    files.filter_map(|(_, bytes)| peek_version(&bytes.ok()?).ok()).map(|(major, _)| major).max()
}
