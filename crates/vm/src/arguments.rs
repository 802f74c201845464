//! The words of a command line: those of `JDK_JAVA_OPTIONS`, then the arguments, with `@argfiles` expanded.

use std::collections::VecDeque;

use crate::failure::{Failure, Stream};
use crate::platform::{LAUNCHER_VARIABLE, Variables, path, show};

/// Expands a file only when its turn comes, so that those after the main class are left for the program.
pub(crate) struct Arguments {
    given: VecDeque<Vec<u8>>,
    /// How many of `given` come from the variable.
    from_variable: usize,
    /// What is left of the current file.
    expanded: VecDeque<Vec<u8>>,
    expands: bool,
    /// Whether the last word came from the variable, directly or through a file.
    pub(crate) in_variable: bool,
    /// The `@file` that the last word came from.
    pub(crate) file: Option<Vec<u8>>,
}

impl Arguments {
    pub(crate) fn new(arguments: Vec<Vec<u8>>, variable: Variables<'_>) -> Result<Arguments, Failure> {
        let mut given = VecDeque::new();
        if let Some(value) = variable(LAUNCHER_VARIABLE) {
            Stream::Err.line(&format!("NOTE: Picked up {LAUNCHER_VARIABLE}: {}", show(&value)));
            let unmatched = || format!("Error: Unmatched quote in environment variable {LAUNCHER_VARIABLE}");
            given.extend(split_variable(&value).ok_or_else(|| Failure::Launcher(unmatched()))?);
        }
        let from_variable = given.len();
        given.extend(arguments);
        Ok(Arguments { given, from_variable, expanded: VecDeque::new(), expands: true, in_variable: false, file: None })
    }

    pub(crate) fn next(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        loop {
            if let Some(word) = self.expanded.pop_front() {
                return Ok(Some(word));
            }
            let Some(word) = self.given.pop_front() else { return Ok(None) };
            (self.in_variable, self.file) = (self.from_variable > 0, None);
            self.from_variable = self.from_variable.saturating_sub(1);
            match &word[..] {
                [b'@', b'@', ..] if self.expands => return Ok(Some(word[1..].to_vec())),
                [b'@', name @ ..] if self.expands && !name.is_empty() => {
                    self.expanded = read_file(name)?.into();
                    self.file = Some(word);
                }
                _ => return Ok(Some(word)),
            }
        }
    }

    /// `--disable-@files`
    pub(crate) fn stop_expanding(&mut self) {
        self.expands = false;
    }

    /// The program's own arguments.
    pub(crate) fn rest(self) -> Vec<Vec<u8>> {
        self.expanded.into_iter().chain(self.given).collect()
    }
}

fn read_file(name: &[u8]) -> Result<Vec<Vec<u8>>, Failure> {
    read_text(name).map(|text| split_file(&text))
}

/// The contents of a file of options.
pub(crate) fn read_text(name: &[u8]) -> Result<Vec<u8>, Failure> {
    let text = std::fs::read(path(name));
    let text = text.map_err(|_| Failure::Launcher(format!("Error: could not open `{}'", show(name))))?;
    if text.contains(&0) {
        let message = format!("Error: `{}' has NUL bytes; if it is UTF-16, save it as UTF-8", show(name));
        return Err(Failure::Launcher(message));
    }
    Ok(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).to_vec())
}

/// The grammar of "java Command-Line Argument Files" in the `java` manual.
pub(crate) fn split_file(text: &[u8]) -> Vec<Vec<u8>> {
    let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let mut bytes = text.iter().copied().peekable();
    let (mut words, mut word) = (Vec::new(), Vec::new());
    let (mut started, mut quote) = (false, None);
    // As in `java`, a comment that touches a word swallows it, back to its last quote.
    let mut through_last_quote = 0;
    while let Some(byte) = bytes.next() {
        match byte {
            _ if is_line_end(&byte) || quote.is_none() && byte.is_ascii_whitespace() => {
                if started {
                    words.push(std::mem::take(&mut word));
                    through_last_quote = 0;
                }
                (started, quote) = (false, None);
                continue;
            }
            b'#' if quote.is_none() => {
                while bytes.next_if(|byte| !is_line_end(byte)).is_some() {}
                word.truncate(through_last_quote);
                started = false;
                continue;
            }
            b'"' | b'\'' if quote.is_none_or(|open| open == byte) => {
                quote = quote.xor(Some(byte));
                through_last_quote = word.len();
            }
            b'\\' if quote.is_some() => match bytes.next() {
                Some(b'\n' | b'\r') | None => {
                    while bytes.next_if(u8::is_ascii_whitespace).is_some() {}
                    if bytes.peek().is_none() {
                        return words;
                    }
                }
                Some(b'n') => word.push(b'\n'),
                Some(b'r') => word.push(b'\r'),
                Some(b't') => word.push(b'\t'),
                Some(b'f') => word.push(b'\x0c'),
                Some(other) => word.push(other),
            },
            _ => word.push(byte),
        }
        started = true;
    }
    words.extend((started && !word.is_empty()).then_some(word));
    words
}

/// Splits an option variable, which has quotes but no escapes or comments. `None` means an unmatched quote.
pub(crate) fn split_variable(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    for &byte in text {
        match byte {
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take()),
            b'"' | b'\'' if quote.is_none_or(|open| open == byte) => {
                quote = quote.xor(Some(byte));
                word.get_or_insert_default();
            }
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(words: Vec<Vec<u8>>) -> Vec<String> {
        words.iter().map(|word| show(word).into_owned()).collect()
    }

    #[test]
    fn files_follow_the_manual() {
        let cases: &[(&str, &[&str])] = &[
            ("", &[]),
            (" -cp\ta:b\r\n\x0cMain 茶", &["-cp", "a:b", "Main", "茶"]),
            ("# all\r\na # rest\rb", &["a", "b"]),
            (r#"c:\dir" "x 'a "b" #c' "" d"#, &[r"c:\dir x", r#"a "b" #c"#, "", "d"]),
            (r#""\n\r\t\f\\\"\q""#, &["\n\r\t\x0c\\\"q"]),
            ("\"a:\\\r\n    b:\\\n  \\ c\"", &["a:b: c"]),
            ("\"open\nnext \"end", &["open", "next", "end"]),
            ("a\\\nb", &["a\\", "b"]),
            ("lost#comment\nkept", &["kept"]),
            ("@other", &["@other"]),
        ];
        for (text, words) in cases {
            assert_eq!(texts(split_file(text.as_bytes())), *words, "{text:?}");
        }
    }

    #[test]
    fn quoted_words_survive_a_file() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut word = || (0..random.usize(..6)).map(|_| b"a \t#'\"\\\n\r\xff"[random.usize(..10)]).collect();
            let words: [Vec<u8>; 3] = [word(), word(), word()];
            let escape = |&byte: &u8| match byte {
                b'\n' => b"\\n".to_vec(),
                b'\r' => b"\\r".to_vec(),
                b'"' | b'\\' => vec![b'\\', byte],
                _ => vec![byte],
            };
            let quote =
                |word: &Vec<u8>| [b"\"".to_vec(), word.iter().flat_map(escape).collect(), b"\"\r\n".to_vec()].concat();
            assert_eq!(split_file(&words.iter().flat_map(quote).collect::<Vec<_>>()), words);
        }
    }

    #[test]
    fn variables_have_only_quotes() {
        let words = split_variable(br#" -Da="b 'c'"d  '' #\n "#).unwrap();
        assert_eq!(texts(words), ["-Da=b 'c'd", "", r"#\n"]);
        assert_eq!(split_variable(b"-Da='b"), None);
    }

    #[test]
    fn a_byte_order_mark_is_skipped_and_utf16_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let name = file.path().as_os_str().as_encoded_bytes();
        std::fs::write(&file, "\u{feff}-ea").unwrap();
        assert_eq!(texts(read_file(name).unwrap()), ["-ea"]);
        std::fs::write(&file, b"\xff\xfe-\0e\0a\0").unwrap();
        assert!(matches!(read_file(name), Err(Failure::Launcher(message)) if message.contains("UTF-16")));
    }
}
