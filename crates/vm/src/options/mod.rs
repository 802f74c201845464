//! The command line.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use jvm_runtime::Mode;

use crate::failure::Failure;
use crate::platform::decode;

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) java_home: Option<PathBuf>,
    pub(crate) runtime: jvm_runtime::Options,
    pub(crate) max_heap: Option<usize>,
    pub(crate) verify_heap: bool,
    pub(crate) jar: bool,
    pub(crate) main: Vec<u8>,
    pub(crate) arguments: Vec<Vec<u8>>,
}

impl Options {
    pub(crate) fn parse(arguments: impl IntoIterator<Item = OsString>) -> Result<Options, Failure> {
        let mut options = Options::default();
        options.runtime.stack_size = 1 << 20;
        let mut arguments = arguments.into_iter().map(OsString::into_vec);
        while let Some(argument) = arguments.next() {
            let text = decode(&argument);
            let wrong = || Failure::Option(format!("Unrecognized option: {text}"));
            let mut value = || arguments.next().map(|value| decode(&value)).ok_or_else(wrong);
            match text.as_str() {
                "-cp" | "-classpath" => options.runtime.properties.push(("java.class.path".into(), value()?)),
                "--java-home" => options.java_home = Some(value()?.into()),
                "-jar" => options.jar = true,
                "-Xint" => options.runtime.mode = Mode::Interpreted,
                "-XX:+VerifyHeap" => options.verify_heap = true,
                _ if let Some(count) = text.strip_prefix("-XX:GCStressInterval=") => {
                    options.runtime.gc_stress_interval = Some(count.parse().map_err(|_| wrong())?);
                }
                _ if let Some(size) = text.strip_prefix("-Xmx") => {
                    options.max_heap = Some(parse_size(size).ok_or_else(wrong)?)
                }
                _ if let Some(property) = text.strip_prefix("-D") => {
                    let (key, value) = property.split_once('=').unwrap_or((property, ""));
                    options.runtime.properties.push((key.into(), value.into()));
                }
                _ if text.starts_with('-') => return Err(wrong()),
                _ => return Ok(Options { main: argument, arguments: arguments.collect(), ..options }),
            }
        }
        Err(Failure::Launcher("Usage: jvm [options] <mainclass> [args...]".into()))
    }
}

fn parse_size(text: &str) -> Option<usize> {
    let unit = text.bytes().last().and_then(|last| b"kmgt".iter().position(|&unit| unit == last.to_ascii_lowercase()));
    let digits = &text[..text.len() - usize::from(unit.is_some())];
    digits.parse::<usize>().ok()?.checked_mul(1 << unit.map_or(0, |unit| 10 * (unit + 1)))
}
