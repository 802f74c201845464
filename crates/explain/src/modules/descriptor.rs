//! What a module declares, or what the JDK derives for a jar that declares nothing.

use std::collections::BTreeSet;

use jvm_classfile::ClassFile;
use jvm_classfile::model::{self, Body};

use crate::entry::{Content, Entry};
use crate::{services, words};

pub(super) const MODULE_INFO: &str = "module-info.class";
const TRANSITIVE: u16 = 0x20;
const STATIC_PHASE: u16 = 0x40;
const KEYWORDS: &str = "abstract assert boolean break byte case catch char class const continue default do double else \
    enum extends false final finally float for goto if implements import instanceof int interface long native new null \
    package private protected public return short static strictfp super switch synchronized this throw throws \
    transient true try void volatile while _";

/// Every name is dotted.
#[derive(Default)]
pub(crate) struct Descriptor {
    pub(crate) name: String,
    pub(crate) is_automatic: bool,
    pub(crate) main_class: Option<String>,
    pub(crate) requires: Vec<Requirement>,
    /// Each package with the modules that may use it, or none for all.
    pub(crate) exports: Vec<(String, Vec<String>)>,
    pub(crate) uses: Vec<String>,
    /// Each service with its providers.
    pub(crate) provides: Vec<(String, Vec<String>)>,
}

pub(crate) struct Requirement {
    pub(crate) name: String,
    pub(crate) is_static: bool,
    pub(crate) is_transitive: bool,
}

impl Descriptor {
    pub(crate) fn parse(bytes: &[u8]) -> Option<Descriptor> {
        let (file, class) = (ClassFile::parse(bytes).ok()?, model::Class::parse(bytes).ok()?);
        let mut bodies = class.attributes.iter().map(|attribute| &attribute.body);
        let declared = bodies.find_map(|body| if let Body::Module(module) = body { Some(module) } else { None })?;
        let pool = file.pool();
        let module = |&index: &u16| words::text(pool.module_name(index).unwrap_or_default());
        let class = |&index: &u16| words::dotted(pool.class_name(index).unwrap_or_default());
        let package = |index| words::dotted(pool.package_name(index).unwrap_or_default());
        let requires = declared.requires.iter().map(|it| Requirement {
            name: module(&it.module),
            is_static: it.access & STATIC_PHASE != 0,
            is_transitive: it.access & TRANSITIVE != 0,
        });
        let exports = declared.exports.iter().map(|it| (package(it.package), it.to.iter().map(module).collect()));
        let provides = declared.provides.iter().map(|it| (class(&it.service), it.with.iter().map(class).collect()));
        Some(Descriptor {
            name: module(&declared.module),
            is_automatic: false,
            main_class: file
                .attribute(b"ModuleMainClass")
                .and_then(|it| Some(class(&u16::from_be_bytes(*it.first_chunk()?)))),
            requires: requires.collect(),
            exports: exports.collect(),
            uses: declared.uses.iter().map(class).collect(),
            provides: provides.collect(),
        })
    }

    pub(crate) fn declared_by(entry: &Entry) -> Option<Descriptor> {
        Descriptor::parse(&entry.read(MODULE_INFO)?)
    }

    /// What the entry is on the module path.
    pub(crate) fn of(entry: &Entry) -> Option<Descriptor> {
        if entry.has(MODULE_INFO) || !matches!(entry.content, Content::Jar(_)) {
            return Descriptor::declared_by(entry);
        }
        let name =
            entry.attribute("automatic-module-name").map_or_else(|| derived_name(&entry.file_name()), String::from);
        let provides = services::named_in(entry).into_iter().map(|service| {
            let providers = services::providers(entry, &service);
            (service, providers)
        });
        let main_class = entry.attribute("main-class").map(String::from);
        Some(Descriptor { name, is_automatic: true, main_class, provides: provides.collect(), ..Descriptor::default() })
    }

    pub(crate) fn exports_to(&self, package: &str, user: Option<&str>) -> bool {
        let grants = |to: &[String]| to.is_empty() || to.iter().any(|name| Some(name.as_str()) == user);
        self.is_automatic || self.exports.iter().any(|(own, to)| own == package && grants(to))
    }
}

/// The packages in which the entry has classes. The unnamed one is empty.
pub(super) fn packages(entry: &Entry) -> BTreeSet<String> {
    let files = entry.files();
    let classes = files.iter().filter(|file| file.ends_with(".class") && *file != MODULE_INFO);
    let folders: BTreeSet<_> = classes.map(|file| file.rsplit_once('/').map_or("", |(folder, _)| folder)).collect();
    folders
        .into_iter()
        .map(|it| it.replace('/', "."))
        .filter(|it| it.is_empty() || illegal_part(it).is_none())
        .collect()
}

/// A jar's name without its version, such as `commons-io` for `commons-io-2.11.0.jar`.
pub(crate) fn unversioned(file: &str) -> &str {
    let stem = file.strip_suffix(".jar").unwrap_or(file);
    let starts_version = |at: &usize| {
        let number = stem[at + 1..].split('.').next().unwrap_or_default();
        !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())
    };
    &stem[..stem.match_indices('-').map(|(at, _)| at).find(starts_version).unwrap_or(stem.len())]
}

/// As `ModuleFinder.of` specifies.
pub(super) fn derived_name(file: &str) -> String {
    let parts = unversioned(file).split(|letter: char| !letter.is_ascii_alphanumeric());
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
}

/// The first part of a dotted name that is no Java identifier.
pub(super) fn illegal_part(name: &str) -> Option<&str> {
    name.split('.').find(|part| {
        !part.starts_with(|first: char| !first.is_ascii_digit())
            || !part.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '$'))
            || KEYWORDS.split(' ').any(|keyword| keyword == *part)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_derived_from_the_file() {
        let files = ["commons-io-2.11.0.jar", "spark-core_2.13-4.0.1.jar", "log4j-1.2-api-2.jar", "a-2d-3.jar"];
        assert_eq!(files.map(derived_name), ["commons.io", "spark.core.2.13", "log4j", "a.2d"]);
        assert_eq!(["a.b", "a.native.c", "a.2d", ""].map(illegal_part), [None, Some("native"), Some("2d"), Some("")]);
    }
}
