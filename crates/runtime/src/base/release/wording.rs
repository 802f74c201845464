//! Turning a message of JDK 17's HotSpot into another release's.

/// An exception's simple name, the message in JDK 17, and the message instead. Each `{}` of the first matches as little
/// as it can, and `{0}` to `{9}` in the second stand for what they matched.
pub(super) type Rule = (&'static str, &'static str, &'static str);

/// Applies the first rule that matches. A letter after the digit has `convert` change that part.
pub(super) fn apply(rules: &[Rule], class: &str, message: &str, convert: fn(char, &str) -> String) -> Option<String> {
    let class = class.rsplit('/').next()?;
    let mut candidates = rules.iter().filter(|rule| rule.0 == class);
    let (parts, template) =
        candidates.find_map(|&(_, pattern, template)| Some((parts(pattern, message)?, template)))?;
    let mut pieces = template.split('{');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let (field, rest) = piece.split_once('}')?;
        let mut field = field.chars();
        let part = parts.get(field.next()?.to_digit(10)? as usize)?;
        text += &field.next().map_or_else(|| (*part).to_owned(), |form| convert(form, part));
        text += rest;
    }
    Some(text)
}

fn parts<'m>(pattern: &str, message: &'m str) -> Option<Vec<&'m str>> {
    let mut literals = pattern.split("{}").peekable();
    let mut rest = message.strip_prefix(literals.next()?)?;
    let mut parts = Vec::new();
    while let Some(literal) = literals.next() {
        let is_last = literals.peek().is_none();
        let (part, after) = if is_last { (rest.strip_suffix(literal)?, "") } else { rest.split_once(literal)? };
        parts.push(part);
        rest = after;
    }
    rest.is_empty().then_some(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_must_match_the_class_and_the_whole_message() {
        let rules = [("E", "from {} to {}.", "{1u} <- {0}"), ("E", "plain", "other")];
        let reword = |class, message| apply(&rules, class, message, |_, part| part.to_uppercase());
        assert_eq!(reword("p/E", "from {0} to b to c.").unwrap(), "B TO C <- {0}");
        assert_eq!(reword("p/E", "plain").unwrap(), "other");
        for (class, message) in [("p/F", "plain"), ("p/E", "plainer"), ("p/E", "from a to b"), ("p/E", "")] {
            assert_eq!(reword(class, message), None);
        }
    }
}
