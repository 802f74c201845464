//! Signed and sealed jars. A loader refuses a class whose signature is broken, and a package that comes from several jars
//! unless they have the same signers and none seals it.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use jvm_loader::Manifest;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256, Sha384, Sha512};

use super::effects::GUARDED;
use super::index::Index;
use super::reach::Reached;
use crate::entry::{self, Entry};
use crate::finding::{Finding, Severity};
use crate::jar::MANIFEST;
use crate::modules::unversioned;
use crate::words;

type Hash = fn(&[u8]) -> Vec<u8>;

/// The JDK takes a jar that is signed with a weaker one for unsigned.
const DIGESTS: [(&str, Hash); 3] = [
    ("SHA-256", |bytes| Sha256::digest(bytes).to_vec()),
    ("SHA-384", |bytes| Sha384::digest(bytes).to_vec()),
    ("SHA-512", |bytes| Sha512::digest(bytes).to_vec()),
];

/// A manifest's sections, each with the empty line that ends it.
fn sections(manifest: &[u8]) -> Vec<&[u8]> {
    let (mut sections, mut start, mut end) = (Vec::new(), 0, 0);
    for line in manifest.split_inclusive(|&byte| byte == b'\n') {
        end += line.len();
        if matches!(line, b"\n" | b"\r\n") || end == manifest.len() {
            sections.push(&manifest[std::mem::replace(&mut start, end)..end]);
        }
    }
    sections
}

fn named_sections(entry: &Entry) -> FxHashMap<String, Manifest> {
    let manifest = entry.read(MANIFEST).unwrap_or_default();
    let parsed = sections(&manifest).into_iter().skip(1).map(Manifest::parse);
    parsed.filter_map(|section| Some((section.attribute("name")?.to_owned(), section))).collect()
}

/// Whether `bytes` have the digest that `section` gives, if it gives one.
fn matches(section: &Manifest, suffix: &str, bytes: &[u8]) -> Option<bool> {
    DIGESTS.iter().find_map(|(name, digest)| {
        Some(section.attribute(&format!("{name}-{suffix}"))? == base64::prelude::BASE64_STANDARD.encode(digest(bytes)))
    })
}

/// The first DER value's tag and content, and what follows it.
fn der(bytes: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let (&[tag, first], rest) = bytes.split_first_chunk()?;
    let (digits, rest) = rest.split_at_checked(if first < 0x80 { 0 } else { usize::from(first & 0x7f).min(4) })?;
    let length = match first {
        ..0x80 => first.into(),
        // The length is not given, and the value reaches to the end.
        0x80 => rest.len(),
        _ => digits.iter().fold(0, |length, &digit| length << 8 | usize::from(digit)),
    };
    rest.split_at_checked(length).map(|(content, rest)| (tag, content, rest))
}

/// The certificates of a PKCS #7 signature (RFC 2315 §9.1).
fn certificates(block: &[u8]) -> Option<&[u8]> {
    const CERTIFICATES: u8 = 0xa0;
    let (_, _, content) = der(der(block)?.1)?;
    let fields = std::iter::successors(der(der(der(content)?.1)?.1), |(_, _, rest)| der(rest));
    fields.into_iter().find(|(tag, ..)| *tag == CERTIFICATES).map(|(_, content, _)| content)
}

/// Each signer's signature file and certificates.
fn signatures(entry: &Entry) -> Vec<(Manifest, Vec<u8>)> {
    let files = entry.files_in("META-INF/");
    let signature = |file: &String| {
        let stem = file.strip_suffix(".SF").filter(|stem| !stem.contains('/'))?;
        let block = ["RSA", "DSA", "EC"].iter().find_map(|kind| entry.read(&format!("META-INF/{stem}.{kind}")))?;
        let signed = Manifest::parse(&entry.read(&format!("META-INF/{file}"))?);
        matches(&signed, "Digest-Manifest", b"")?;
        Some((signed, certificates(&block)?.to_vec()))
    };
    if matches!(entry.content, entry::Content::Jar(_)) {
        files.iter().filter_map(signature).collect()
    } else {
        Vec::new()
    }
}

fn severity(is_used: bool) -> Severity {
    if is_used { Severity::Error } else { Severity::Warning }
}

pub(super) fn faults(index: &Index<'_>, reached: &Reached) -> Vec<Finding> {
    let mut used = BTreeMap::<usize, Vec<&jvm_loader::Class>>::new();
    for (class, _) in reached.classes.iter().filter(|(_, doubt)| **doubt < GUARDED) {
        used.entry(index.winner(class.name()).unwrap_or(usize::MAX)).or_default().push(class);
    }
    let classes_of = |entry: usize| used.get(&entry).map_or(&[][..], Vec::as_slice);
    let signed: Vec<_> = index.entries.iter().map(|entry| signatures(entry)).collect();
    let is_signed = |entry: &usize| !signed[*entry].is_empty();
    let broken =
        (0..signed.len()).filter(is_signed).filter_map(|it| broken(index.entries[it], &signed[it], classes_of(it)));
    let mut findings: Vec<_> = broken.collect();

    // A jar whose classes are all hidden adds nothing to their package.
    let mut sources = BTreeMap::<&[u8], BTreeSet<usize>>::new();
    for name in index.classes.keys() {
        let package = super::index::package_of(name);
        if index.packages[package].entries.len() > 1 && index.packages[package].owner.is_none() {
            sources.entry(package).or_default().extend(index.winner(name));
        }
    }
    let (mut manifests, mut pairs) = (FxHashMap::default(), BTreeMap::<_, (Vec<String>, bool)>::new());
    for (package, entries) in sources.iter().filter(|(_, entries)| entries.len() > 1) {
        let mut seals = |&&entry: &&usize| {
            let own = manifests
                .entry(entry)
                .or_insert_with(|| named_sections(index.entries[entry]))
                .get(&(words::text(package) + "/"));
            let value =
                own.and_then(|section| section.attribute("sealed")).or(index.entries[entry].attribute("sealed"));
            !package.is_empty() && value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
        };
        let sealer = entries.iter().find(&mut seals).map(|&entry| (entry, true));
        let Some((first, is_sealed)) = sealer.or(entries.iter().copied().find(is_signed).map(|entry| (entry, false)))
        else {
            continue;
        };
        let signers =
            |entry: usize| signed[entry].iter().map(|(_, certificates)| certificates).collect::<BTreeSet<_>>();
        let is_used = |entry: usize| classes_of(entry).iter().any(|class| class.package() == *package);
        for &other in entries.iter().filter(|&&other| other != first && (is_sealed || signers(other) != signers(first)))
        {
            let (packages, will_meet) = pairs.entry((first, other, is_sealed)).or_default();
            packages.push(words::dotted(package));
            *will_meet |= is_used(first) && is_used(other);
        }
    }
    for ((first, other, is_sealed), (packages, will_meet)) in pairs {
        let ([one, other], names) = ([first, other].map(|entry| index.entries[entry]), words::list(&packages, 3));
        let (kind, title) = match is_sealed {
            true => ("sealed", format!("{} seals {names}, but {} has classes there too", one.shown(), other.shown())),
            false => (
                "signers",
                format!("{} and {} both have classes in {names}, but not the same signers", one.shown(), other.shown()),
            ),
        };
        let mut finding = Finding::new(severity(will_meet), kind, title).about(packages).in_file(one.shown());
        finding.note("a loader that has defined a class of the package from one refuses those of the other");
        let remedy = if is_sealed {
            format!("take Sealed out of the manifest of {}", one.shown())
        } else {
            "sign both with one key, or neither".into()
        };
        finding.fix(format!("keep the package in one jar, or {remedy}"));
        findings.push(finding);
    }
    findings
}

fn broken(entry: &Entry, signatures: &[(Manifest, Vec<u8>)], used: &[&jvm_loader::Class]) -> Option<Finding> {
    let (manifest, named) = (entry.read(MANIFEST)?, named_sections(entry));
    let main = *sections(&manifest).first()?;
    let is_stale = |(signed, _): &(Manifest, Vec<u8>)| {
        matches(signed, "Digest-Manifest", &manifest) == Some(false)
            && matches(signed, "Digest-Manifest-Main-Attributes", main) == Some(false)
    };
    // The classes of a multi-release jar may come from files of other names.
    let classes = used
        .iter()
        .filter(|_| entry.attribute("multi-release").is_none())
        .map(|it| (entry::class_file(it.name()), it.bytes()));
    let changed =
        classes.filter(|(file, bytes)| named.get(file).and_then(|it| matches(it, "Digest", bytes)) == Some(false));
    let what =
        if signatures.iter().any(is_stale) { "its manifest".into() } else { changed.map(|(file, _)| file).min()? };
    let title = format!("the signature of {} is broken: {what} has changed since it was signed", entry.shown());
    let mut finding = Finding::new(severity(!used.is_empty()), "signature", title);
    finding.note("this happens when a signed jar is merged into another, or is patched");
    finding.fix(format!("leave META-INF/*.SF, *.RSA, *.DSA and *.EC out of {}, or sign it again", entry.shown()));
    Some(finding.about([unversioned(&entry.file_name()).to_owned()]).in_file(entry.shown()))
}
