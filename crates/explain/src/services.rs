//! The files in `META-INF/services`.

use crate::entry::Entry;
use crate::finding::Finding;
use crate::{moved, words};

const FOLDER: &str = "META-INF/services/";

pub(crate) fn file(service: &str) -> String {
    format!("{FOLDER}{service}")
}

/// The services for which the entry has a file.
pub(crate) fn named_in(entry: &Entry) -> Vec<String> {
    entry.files_in(FOLDER).into_iter().filter(|name| !name.contains('/')).collect()
}

/// The lines of the entry's file for a service, without comments.
pub(crate) fn providers(entry: &Entry, service: &str) -> Vec<String> {
    let bytes = entry.read(&file(service)).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default().trim());
    lines.filter(|line| !line.is_empty()).map(String::from).collect()
}

fn has_class(entries: &[&Entry], name: &str) -> bool {
    let file = format!("{}.class", name.replace('.', "/"));
    entries.iter().any(|entry| entry.has(&file))
}

/// Says what was meant, if `holder` lists a provider that no entry has under that name.
pub(crate) fn advise_renaming(
    finding: &mut Finding,
    entries: &[&Entry],
    holder: &Entry,
    service: &str,
    provider: &str,
) -> bool {
    let place = format!("{} of {}", file(service), holder.shown());
    let plain = provider.trim_start_matches('\u{feff}');
    let nested = plain.rsplit_once('.').map(|(outer, inner)| format!("{outer}${inner}"));
    let spellings =
        [Some(plain.replace('/', ".")), plain.strip_suffix(".class").map(|it| it.replace('/', ".")), nested];
    // Files that do not end with a line break are run together when jars are merged.
    let mut splits = plain.char_indices().map(|(at, _)| plain.split_at(at));
    if let Some(meant) = spellings.into_iter().flatten().find(|name| name != provider && has_class(entries, name)) {
        let mark = if plain == provider { "" } else { ", without the byte order mark before it" };
        finding.fix(format!("write {meant} in {place}{mark}"));
    } else if let Some((first, second)) = splits.find(|(a, b)| has_class(entries, a) && has_class(entries, b)) {
        finding.note("two names have been run together, as when jars are merged whose files lack a last line break");
        finding.fix(format!("write {first} and {second} on lines of their own in {place}"));
    } else if let Some(twin) = moved::twins(&[holder], provider).first() {
        finding.note(format!(
            "{} has {}: the class has moved, and the file still has its old name",
            holder.shown(),
            twin.name
        ));
        finding.fix(format!("write {} in {place}{}", twin.name, shading_advice(twin.how)));
    } else {
        return false;
    }
    true
}

fn shading_advice(how: moved::Move) -> &'static str {
    match how {
        moved::Move::Shaded => " (Maven's ServicesResourceTransformer and Gradle's mergeServiceFiles() do that)",
        _ => "",
    }
}

/// A services file under another name of the service that was asked for.
pub(crate) struct Stray<'a> {
    pub(crate) entry: &'a Entry,
    pub(crate) service: String,
    pub(crate) how: moved::Move,
    /// Whether the class that it is named after is there too, so that the file is that service's own.
    pub(crate) is_other_service: bool,
}

pub(crate) fn strays<'a>(entries: &[&'a Entry], service: &str) -> Vec<Stray<'a>> {
    let files = entries.iter().flat_map(|entry| named_in(entry).into_iter().map(move |name| (*entry, name)));
    let stray = |(entry, name): (&'a Entry, String)| {
        let is_nested = name != service && name == service.replace('$', ".");
        let how = moved::relation(service, &name).or(is_nested.then_some(moved::Move::Repackaged))?;
        let is_other_service = how == moved::Move::Jakarta || has_class(entries, &name);
        Some(Stray { entry, service: name, how, is_other_service })
    };
    files.filter_map(stray).collect()
}

impl Stray<'_> {
    /// `user` is where the code lies that looks `service` up.
    pub(crate) fn advise(&self, finding: &mut Finding, service: &str, user: &str) {
        let (shown, old) = (self.entry.shown(), file(&self.service));
        let providers = providers(self.entry, &self.service);
        finding.row("not read", [format!("{old} in {shown}"), format!("lists {}", words::list(&providers, 3))]);
        if self.is_other_service {
            return moved::advise_matching(finding, self.how, (&shown, &self.service), (user, service));
        }
        finding.note("the service has moved, and the file still has its old name");
        let stale = providers.iter().filter(|name| !has_class(&[self.entry], name));
        let renamed: Vec<_> = stale.filter_map(|name| Some(moved::twins(&[self.entry], name).pop()?.name)).collect();
        let content =
            if renamed.is_empty() { String::new() } else { format!(", and write {} in it", words::list(renamed, 3)) };
        finding.fix(format!("rename {old} of {shown} to {}{content}{}", file(service), shading_advice(self.how)));
    }
}
