//! What a jar says of its own dependencies: in its OSGi headers, its `pom.xml` and its module descriptor.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::entry::Entry;
use crate::modules::{Descriptor, unversioned};
use crate::parallel::in_parallel;

const FEW: usize = 2;
const MAVEN: &str = "META-INF/maven/";
/// Parts of names that tell no library from another.
const COMMON: [&str; 16] = [
    "org", "com", "io", "net", "apache", "google", "eclipse", "github", "java", "javax", "jakarta", "api", "core",
    "sun", "internal", "impl",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum Stance {
    Optional,
    Unknown,
    /// It asks for the package, but so many of its dependencies are absent that someone has chosen to leave them out.
    /// Or only `Import-Package` asks, which a tool generates.
    Wanted,
    Required,
}

#[derive(Default)]
pub(super) struct Declared {
    /// The packages of `Import-Package`, if there is such a header, and whether each is optional.
    imports: Option<FxHashMap<String, bool>>,
    /// The dependencies of `pom.xml` and of the module that are not on the path.
    absent: Vec<Dependency>,
    /// The entries that are its required dependencies.
    pub(super) present: Vec<usize>,
}

struct Dependency {
    /// `group:artifact`, or a module's name.
    name: String,
    is_optional: bool,
}

/// The Maven artifacts and the module that an entry is, or has been merged from.
fn names_of(entry: &Entry) -> Vec<String> {
    let poms = entry
        .files_in(MAVEN)
        .into_iter()
        .filter_map(|file| Some(file.strip_suffix("/pom.xml")?.rsplit('/').next()?.to_owned()));
    let module =
        Descriptor::declared_by(entry).map(|it| it.name).or(entry.attribute("automatic-module-name").map(String::from));
    poms.chain(module).chain([unversioned(&entry.file_name()).to_owned()]).collect()
}

fn imports(header: &str) -> FxHashMap<String, bool> {
    let mut is_quoted = false;
    let clauses = header.split(|letter| {
        is_quoted ^= letter == '"';
        letter == ',' && !is_quoted
    });
    let packages = clauses.flat_map(|clause| {
        let is_optional = clause.replace(['"', ' '], "").contains("resolution:=optional");
        clause
            .split(';')
            .take_while(|part| !part.contains('='))
            .map(move |package| (package.trim().to_owned(), is_optional))
    });
    packages.collect()
}

fn dependencies(pom: &str) -> Option<Vec<Dependency>> {
    /// Keeps the parser's recursion short.
    const MOST_NODES: u32 = 50_000;
    let options = roxmltree::ParsingOptions { nodes_limit: MOST_NODES, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(pom, options).ok()?;
    let list = document.root_element().children().find(|node| node.has_tag_name("dependencies"))?;
    let read = |node: roxmltree::Node<'_, '_>| {
        let part =
            |name: &str| node.children().find(|it| it.has_tag_name(name)).and_then(|it| it.text()).map(str::trim);
        let is_optional = part("optional") == Some("true") || matches!(part("scope"), Some("provided" | "system"));
        let name = format!("{}:{}", part("groupId")?, part("artifactId")?);
        (part("scope") != Some("test")).then_some(Dependency { name, is_optional })
    };
    Some(list.children().filter_map(read).collect())
}

fn parts(name: &str) -> BTreeSet<&str> {
    name.split(|letter: char| !letter.is_alphanumeric())
        .filter(|part| part.len() > 1 && !COMMON.contains(part))
        .collect()
}

impl Declared {
    pub(super) fn by_each(entries: &[&Entry]) -> Vec<Declared> {
        let names = in_parallel(entries, |entry| names_of(entry)).into_iter().enumerate();
        let names = names.flat_map(|(entry, names)| names.into_iter().map(move |name| (name, entry))).collect();
        in_parallel(entries, |entry| Declared::by(entry, &names))
    }

    /// `names` has the names of all entries.
    fn by(entry: &Entry, names: &BTreeMap<String, usize>) -> Declared {
        let poms: Vec<_> = entry.files_in(MAVEN).into_iter().filter(|file| file.ends_with("/pom.xml")).collect();
        // The others are those of libraries that were merged into it.
        let own = format!("/{}/pom.xml", unversioned(&entry.file_name()));
        let pom = poms.iter().find(|file| file.ends_with(&own)).or(poms.first().filter(|_| poms.len() == 1));
        let pom = pom.and_then(|file| entry.read(&format!("{MAVEN}{file}")));
        let mut absent = pom.and_then(|pom| dependencies(&String::from_utf8_lossy(&pom))).unwrap_or_default();
        let required = Descriptor::declared_by(entry).into_iter().flat_map(|module| module.requires);
        absent.extend(
            required
                .filter(|it| !it.name.starts_with("java.") && !it.name.starts_with("jdk."))
                .map(|it| Dependency { name: it.name, is_optional: it.is_static }),
        );
        let mut present = Vec::new();
        absent.retain(|it| {
            // A property in a name, such as Scala's version, may stand for anything.
            let artifact = it.name.rsplit(':').next().unwrap_or_default();
            let like = |(stem, _): (&str, &str)| {
                names.range(stem.to_owned()..).next().filter(|(name, _)| name.starts_with(stem))
            };
            let found = names.get(artifact).or_else(|| Some(like(artifact.split_once("${")?)?.1));
            present.extend(found.filter(|_| !it.is_optional));
            found.is_none()
        });
        Declared { imports: entry.attribute("import-package").map(imports), absent, present }
    }

    /// The dependencies whose names are most like a package's.
    fn nearest(&self, package: &str) -> Vec<&Dependency> {
        let own = parts(package);
        let likeness = |it: &Dependency| parts(&it.name).intersection(&own).count();
        let best = self.absent.iter().map(likeness).max().unwrap_or(0).max(1);
        self.absent.iter().filter(|it| likeness(it) == best).collect()
    }

    /// Whether its `pom.xml` requires what is absent, but not so much that it must have been left out on purpose.
    pub(super) fn lacks_a_few(&self) -> bool {
        (1..=FEW).contains(&self.lacking())
    }

    fn lacking(&self) -> usize {
        self.absent.iter().filter(|it| !it.is_optional && it.name.contains(':')).count()
    }

    pub(super) fn stance(&self, package: &str) -> Stance {
        let nearest = self.nearest(package);

        match self.imports.as_ref().map(|imports| imports.get(package)) {
            Some(Some(true)) => Stance::Optional,
            _ if !nearest.is_empty() && nearest.iter().all(|it| it.is_optional) => Stance::Optional,
            _ if !nearest.is_empty() && self.lacking() <= FEW => Stance::Required,
            _ if !nearest.is_empty() => Stance::Wanted,
            Some(Some(false)) => Stance::Wanted,
            Some(None) | None => Stance::Unknown,
        }
    }

    /// The required Maven artifacts that are not on the path, and may have the package.
    pub(super) fn artifacts(&self, package: &str) -> Vec<&str> {
        let nearest = self.nearest(package).into_iter().filter(|it| !it.is_optional && it.name.contains(':'));
        nearest.map(|it| it.name.as_str()).filter(|name| !name.contains('$')).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_is_matched_with_the_dependency_that_it_is_named_like() {
        let pom = "<project><dependencies>
            <dependency><groupId>org.yaml</groupId><artifactId>snakeyaml</artifactId></dependency>
            <dependency><groupId>org.osgi</groupId><artifactId>core</artifactId><scope>provided</scope></dependency>
            <dependency><groupId>junit</groupId><artifactId>junit</artifactId><scope>test</scope></dependency>
            </dependencies></project>";
        let header = r#"a.b;version="[1,2)",c.d;e.f;resolution:="optional""#;
        let declared =
            Declared { imports: Some(imports(header)), absent: dependencies(pom).unwrap(), present: Vec::new() };
        let stances =
            ["org.yaml.snakeyaml", "a.b", "org.osgi.framework", "e.f", "org.junit"].map(|it| declared.stance(it));
        assert_eq!(stances, [Stance::Required, Stance::Wanted, Stance::Optional, Stance::Optional, Stance::Unknown]);
        assert_eq!(declared.artifacts("org.yaml.snakeyaml.nodes"), ["org.yaml:snakeyaml"]);
    }
}
