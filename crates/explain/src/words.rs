//! Phrases that many explanations share.

use jvm_classfile::{access, descriptor, mutf8};

pub(crate) use jvm_classfile::descriptor::binary_name as dotted;

/// A class file's major version, less this, is its Java release.
pub(crate) const VERSION_OFFSET: u16 = 44;

pub(crate) fn text(name: &[u8]) -> String {
    mutf8::to_string_lossy(name).into_owned()
}

/// `Java 17 (class file 61)`
pub(crate) fn release(major: u16) -> String {
    format!("Java {} (class file {major})", major.saturating_sub(VERSION_OFFSET))
}

/// A class's name, without its package if that is `java.lang`.
pub(crate) fn short(name: &str) -> &str {
    name.strip_prefix("java.lang.").filter(|rest| !rest.contains('.')).unwrap_or(name)
}

/// A class's name without its package.
pub(crate) fn simple(name: &str) -> &str {
    name.rsplit(['.', '/']).next().unwrap_or(name)
}

/// The internal form of a dotted name.
pub(crate) fn internal(name: &str) -> Vec<u8> {
    mutf8::from_str(&name.replace('.', "/")).into_owned()
}

/// The package of a dotted name.
pub(crate) fn package(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(package, _)| package)
}

/// `pad(String, int)` or `count`.
pub(crate) fn member(name: &[u8], descriptor: &[u8]) -> String {
    if !descriptor.starts_with(b"(") {
        return text(name);
    }
    let types: Vec<_> = descriptor::parameters(descriptor).map(type_name).collect();
    format!("{}({})", text(name), types.join(", "))
}

/// `String pad(String, int)` or `int count`.
pub(crate) fn typed_member(name: &[u8], descriptor: &[u8]) -> String {
    let result = if descriptor.starts_with(b"(") { descriptor::return_type(descriptor) } else { descriptor };
    format!("{} {}", type_name(result), member(name, descriptor))
}

fn type_name(descriptor: &[u8]) -> String {
    short(&descriptor::to_java(descriptor)).to_owned()
}

pub(crate) fn visibility(flags: u16) -> &'static str {
    let named = [(access::PUBLIC, "public"), (access::PROTECTED, "protected"), (access::PRIVATE, "private")];
    named.into_iter().find(|(flag, _)| flags & flag != 0).map_or("package-private", |(_, name)| name)
}

/// `a public abstract class`
pub(crate) fn kind_of_class(flags: u16) -> String {
    let named =
        [(access::INTERFACE, "interface"), (access::ABSTRACT, "abstract class"), (access::FINAL, "final class")];
    let kind = named.into_iter().find(|(flag, _)| flags & flag != 0).map_or("class", |(_, name)| name);
    format!("a {} {kind}", visibility(flags & access::PUBLIC))
}

/// `1 class`, `2 classes`
pub(crate) fn count(number: usize, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if number == 1 => format!("1 {noun}"),
        Some(stem) => format!("{number} {stem}ies"),
        None => format!("{number} {noun}{}", if noun.ends_with('s') { "es" } else { "s" }),
    }
}

pub(crate) fn ordinal(number: u32) -> String {
    let suffix = match (number % 100, number % 10) {
        (11..=13, _) | (_, 0 | 4..) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
    };
    format!("{number}{suffix}")
}

/// `a, b and c`, or `a, b and 3 more` past the limit.
pub(crate) fn list(items: impl IntoIterator<Item = impl Into<String>>, limit: usize) -> String {
    let mut items: Vec<String> = items.into_iter().map(Into::into).collect();
    if items.len() > limit + 1 {
        let more = items.split_off(limit).len();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// `a, b or c`
pub(crate) fn choice(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    let items: Vec<String> = items.into_iter().map(Into::into).collect();
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// `a Cart`, `an ArrayList`
pub(crate) fn indefinite(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['A', 'E', 'I', 'O', 'a', 'e', 'i', 'o']) { "an" } else { "a" })
}

pub(crate) fn milliseconds(nanoseconds: u64) -> String {
    format!("{:.2} ms", nanoseconds as f64 / 1e6)
}

/// The first line, cut to a length that fits in a row.
pub(crate) fn excerpt(message: &str) -> String {
    const LONGEST: usize = 300;
    let line = message.lines().next().unwrap_or_default();
    line.char_indices().nth(LONGEST).map_or_else(|| line.to_owned(), |(end, _)| format!("{}...", &line[..end]))
}

/// A word that a shell reads as it is.
pub(crate) fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || "._-/:=+@%,".contains(letter));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_lists_read_as_english() {
        assert_eq!([1, 2, 3, 4, 11, 21, 112].map(ordinal), ["1st", "2nd", "3rd", "4th", "11th", "21st", "112th"]);
        assert_eq!([count(1, "class"), count(2, "class"), count(0, "entry")], ["1 class", "2 classes", "0 entries"]);
        assert_eq!([list(["a"], 2), list(["a", "b", "c"], 2)], ["a", "a, b and c"]);
        assert_eq!(list(["a", "b", "c", "d"], 2), "a, b and 2 more");
    }

    #[test]
    fn a_suggested_command_keeps_its_words_whole() {
        assert_eq!(["../out", "my libs", "A$B", "it's"].map(quoted), ["../out", "'my libs'", "'A$B'", r"'it'\''s'"]);
    }
}
