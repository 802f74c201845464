//! Classes that have moved: out of the JDK, from `javax` to `jakarta`, into a shaded package, or within a library.

use jvm_classfile::{ClassFile, descriptor};
use jvm_loader::Class;

use crate::entry::{self, Entry};
use crate::finding::Finding;
use crate::settings::Launch;
use crate::words;

const ANNOTATIONS: &str = "jakarta.annotation:jakarta.annotation-api:1.3.5";
/// What has left the JDK: the start of its names, its module, the release that dropped it, and what replaces it.
const REMOVED: &[(&str, &str, u16, &str)] = &[
    (
        "javax.xml.bind.",
        "java.xml.bind",
        11,
        "jakarta.xml.bind:jakarta.xml.bind-api:2.3.3 and org.glassfish.jaxb:jaxb-runtime",
    ),
    ("javax.activation.", "java.activation", 11, "com.sun.activation:jakarta.activation:1.2.2"),
    ("javax.xml.ws.", "java.xml.ws", 11, "com.sun.xml.ws:jaxws-rt 2.3"),
    ("javax.jws.", "", 11, "jakarta.jws:jakarta.jws-api:2.1.0"),
    ("javax.xml.soap.", "", 11, "jakarta.xml.soap:jakarta.xml.soap-api:1.4.2"),
    ("javax.annotation.Generated", "", 11, ANNOTATIONS),
    ("javax.annotation.PostConstruct", "", 11, ANNOTATIONS),
    ("javax.annotation.PreDestroy", "", 11, ANNOTATIONS),
    ("javax.annotation.Resource", "", 11, ANNOTATIONS),
    ("org.omg.", "java.corba", 11, "a CORBA implementation such as GlassFish's"),
    ("javafx.", "", 11, "OpenJFX"),
    ("sun.misc.BASE64", "", 9, "java.util.Base64"),
    ("jdk.nashorn.", "jdk.scripting.nashorn", 15, "org.openjdk.nashorn:nashorn-core"),
];
/// Parts of a package's name that mark a relocated copy.
const SHADING: [&str; 8] =
    ["shade", "shadow", "repackage", "relocate", "thirdparty", "third_party", "vendor", "jarjar"];

/// If the JDK once had this class: the release that dropped it, and what to use.
pub(crate) fn removed_from_jdk(name: &str, release: u16) -> Option<(u16, &'static str)> {
    REMOVED.iter().find(|(start, _, since, _)| name.starts_with(start) && release >= *since).map(|it| (it.2, it.3))
}

pub(crate) fn module_removed_from_jdk(name: &str, release: u16) -> Option<(u16, &'static str)> {
    REMOVED.iter().find(|(_, module, since, _)| name == *module && release >= *since).map(|it| (it.2, it.3))
}

/// How two names of one class differ, the surest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Move {
    Jakarta,
    /// One has a prefix, or both have their own.
    Shaded,
    /// A library has renamed a package.
    Repackaged,
}

/// Whether two dotted names look like those of one class.
pub(crate) fn relation(one: &str, other: &str) -> Option<Move> {
    let [one, other]: [Vec<&str>; 2] = [one, other].map(|name| name.split('.').collect());
    let tail = one.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count();
    let shorter = one.len().min(other.len());
    if one == other || tail == 0 || shorter == 1 {
        return None;
    }
    let heads = [&one, &other].map(|parts| &parts[..parts.len() - tail]);
    let start = heads[0].iter().zip(heads[1]).take_while(|(a, b)| a == b).count();
    let rests = heads.map(|head| &head[start..]);
    let is_marked = |parts: &&[&str]| parts.iter().any(|part| SHADING.iter().any(|mark| part.contains(mark)));
    let stems = rests.map(|rest| rest.concat().trim_end_matches(|it: char| it.is_ascii_digit()).to_owned());
    match rests {
        [["javax"], ["jakarta"]] | [["jakarta"], ["javax"]] => Some(Move::Jakarta),
        _ if tail == shorter || (tail >= 2 && rests.iter().any(is_marked)) => Some(Move::Shaded),
        // As `lang` and `lang3`, or a package that has moved one level down. Two parts may only name a foundation.
        _ if start >= 1 && stems[0] == stems[1] => Some(Move::Repackaged),
        [[], [_]] | [[_], []] if start >= 3 || (start == 2 && tail == 1) => Some(Move::Repackaged),
        _ => (tail >= 4).then_some(Move::Repackaged),
    }
}

/// The class, its superclasses, and then its interfaces.
pub(crate) fn supertypes(class: &Class) -> impl Iterator<Item = &Class> {
    std::iter::successors(Some(class), |class| class.superclass()).chain(class.all_interfaces())
}

/// The class or supertype of `class` that looks like `other` under a different package.
pub(crate) fn twin_among(class: &Class, other: &Class) -> Option<(Class, Move)> {
    let wanted = other.element().external_name();
    supertypes(class.element()).find_map(|own| Some((own.clone(), relation(&own.external_name(), &wanted)?)))
}

/// If two descriptors differ only in twins: the first pair of them.
pub(crate) fn twins_in_descriptors(one: &[u8], other: &[u8]) -> Option<(String, String, Move)> {
    fn types(whole: &[u8]) -> Vec<&[u8]> {
        if whole.starts_with(b"(") {
            descriptor::parameters(whole).chain([descriptor::return_type(whole)]).collect()
        } else {
            vec![whole]
        }
    }
    let [one, other] = [one, other].map(types);
    let name = |part: &[u8]| descriptor::to_java(&part[descriptor::dimensions(part)..]);
    let differing = one.iter().zip(&other).filter(|(a, b)| a != b).map(|(a, b)| (name(a), name(b)));
    let twins: Option<Vec<_>> = differing.map(|(a, b)| relation(&a, &b).map(|how| (a, b, how))).collect();
    twins.filter(|_| one.len() == other.len())?.into_iter().next()
}

/// A class that looks like another under a different package.
pub(crate) struct Twin<'a> {
    pub(crate) name: String,
    pub(crate) entry: &'a Entry,
    pub(crate) how: Move,
}

/// The likeliest twins of a class that no entry has. They all have one name.
pub(crate) fn twins<'a>(entries: &[&'a Entry], name: &str) -> Vec<Twin<'a>> {
    let ending = format!("/{}.class", words::simple(name));
    let mut found = Vec::new();
    for entry in entries {
        for file in entry.files_ending(&ending).iter().filter(|file| entry::is_class_file(file)) {
            let other = file[..file.len() - ".class".len()].replace('/', ".");
            // A file that lies below a folder such as `BOOT-INF/classes` has not moved.
            let is_so_named = || {
                let class = entry.read(file).and_then(|bytes| ClassFile::parse(bytes).ok());
                class.is_some_and(|class| words::dotted(class.name()) == other)
            };
            found.extend(relation(name, &other).filter(|_| is_so_named()).map(|how| Twin { name: other, entry, how }));
        }
    }
    let best = found.iter().min_by_key(|twin| twin.how).map(|twin| twin.name.clone());
    found.retain(|twin| Some(&twin.name) == best.as_ref());
    found
}

impl Twin<'_> {
    /// Whether the class file `user`, which needs the class `wanted`, deals with the code that has moved on. To add the
    /// old class would then only put the error off.
    pub(crate) fn meets(&self, user: &[u8], wanted: &[u8]) -> bool {
        let Ok(file) = ClassFile::parse(user) else { return false };
        let mut names = (1..file.pool().len() as u16).filter_map(|index| file.pool().class_name(index).ok());
        self.how == Move::Jakarta
            || file.interfaces().chain(file.super_name()).any(|name| name == wanted)
            || names.any(|name| self.entry.has(&entry::class_file(name)))
    }

    /// `user` is where the code lies that was built for the class `wanted`.
    pub(crate) fn advise(&self, finding: &mut Finding, user: &str, wanted: &str) {
        finding.row("twin", [self.name.clone(), format!("in {}", self.entry.describe())]);
        advise_matching(finding, self.how, (user, wanted), (&self.entry.shown(), &self.name));
    }
}

/// The class that the command or its jar's manifest names has moved to `twin`.
pub(crate) fn advise_main_class(finding: &mut Finding, twin: &Twin<'_>, launch: &Launch) {
    let (name, holder) = (&twin.name, twin.entry.shown());
    let namer = if launch.archive.is_some() { "its manifest" } else { "the command" };
    finding.note(format!(
        "{holder} has {name}: the class has moved, so the jar and {namer} are from different generations"
    ));
    if let Some(jar) = &launch.archive {
        let [jar, name] = [&entry::show(jar), name].map(|word| words::quoted(word));
        finding.fix(format!("match them: jar --update --file {jar} --main-class {name}"));
    } else {
        finding
            .fix(format!("match them: start {name}, or use the version of {holder} that the command was written for"));
    }
}

/// The part of `name` that tells it from its twin, with the package that follows, such as `javax.servlet`.
fn generation(name: &str, how: Move) -> &str {
    let package = words::package(name);
    let end = package.match_indices('.').nth(1).filter(|_| how == Move::Jakarta);
    &package[..end.map_or(package.len(), |(at, _)| at)]
}

/// `user` was built for the class `wanted`, and `provider` goes by the name `offered`.
pub(crate) fn advise_matching(
    finding: &mut Finding,
    how: Move,
    (user, wanted): (&str, &str),
    (provider, offered): (&str, &str),
) {
    let (old, new) = (generation(wanted, how), generation(offered, how));
    let reason = match how {
        Move::Jakarta => "Jakarta EE 9 renamed javax.* to jakarta.*",
        Move::Shaded => "shading relocates a library, and code must be relocated together with it",
        Move::Repackaged => "the class has moved between versions of its library",
    };
    if user == provider {
        finding.note(format!("{user} mixes different generations, {old} and {new}: {reason}"));
        return finding.fix(format!("build {user} again, with all of its parts made for {new}"));
    }
    finding.note(format!("{user} and {provider} are from different generations, for {old} and for {new}: {reason}"));
    finding.fix(format!("match them: use a version of {user} that is built for {new}, or one of {provider} for {old}"));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twins_are_told_from_classes_that_only_share_a_simple_name() {
        for (one, other, expected) in [
            ("javax.servlet.http.Cookie", "jakarta.servlet.http.Cookie", Some(Move::Jakarta)),
            ("com.google.common.base.Joiner", "org.acme.com.google.common.base.Joiner", Some(Move::Shaded)),
            ("com.google.protobuf.Message", "org.apache.hadoop.thirdparty.protobuf.Message", Some(Move::Shaded)),
            ("org.apache.commons.lang.Range", "org.apache.commons.lang3.Range", Some(Move::Repackaged)),
            ("org.acme.loader.JarLauncher", "org.acme.loader.launch.JarLauncher", Some(Move::Repackaged)),
            ("org.slf4j.Logger", "org.apache.log4j.Logger", None),
            ("org.apache.ivy.util.FileUtil", "org.apache.hadoop.util.FileUtil", None),
            ("org.apache.log4j.Logger", "org.apache.logging.log4j.Logger", None),
            ("Tool", "acme.Tool", None),
        ] {
            assert_eq!((relation(one, other), relation(other, one)), (expected, expected), "{one}");
        }
    }
}
