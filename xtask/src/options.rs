//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use lexopt::prelude::*;

use crate::fixture::Mode;
use crate::latency::OTHER_COLLECTORS;
use crate::project::Target;

pub(crate) struct Options {
    pub(crate) filters: Vec<String>,
    pub(crate) vm: Option<PathBuf>,
    /// Unless it is this machine's.
    pub(crate) target: Option<Target>,
    pub(crate) vm_options: Vec<String>,
    pub(crate) reference_options: Vec<String>,
    pub(crate) java_home: Option<PathBuf>,
    pub(crate) timeout: Duration,
    pub(crate) modes: Vec<Mode>,
    pub(crate) release: bool,
    pub(crate) jobs: usize,
    pub(crate) scale: usize,
    pub(crate) runs: usize,
    pub(crate) max_ratio: f64,
    pub(crate) max_worst: f64,
    pub(crate) cpu_time: bool,
    pub(crate) live: usize,
    pub(crate) heap: f64,
    pub(crate) also: Vec<String>,
}

impl Options {
    pub(crate) fn parse(args: impl IntoIterator<Item = OsString>) -> Result<Options> {
        let mut options = Options {
            filters: Vec::new(),
            vm: None,
            target: None,
            vm_options: Vec::new(),
            reference_options: Vec::new(),
            java_home: None,
            timeout: Duration::from_secs(120),
            modes: Vec::new(),
            release: false,
            jobs: 2,
            scale: 100,
            runs: 3,
            max_ratio: f64::INFINITY,
            max_worst: f64::INFINITY,
            cpu_time: false,
            live: 1000,
            heap: 2.5,
            also: Vec::new(),
        };
        let mut parser = lexopt::Parser::from_args(args);
        while let Some(arg) = parser.next()? {
            match arg {
                Value(filter) => options.filters.push(filter.string()?),
                Long("vm") => options.vm = Some(parser.value()?.into()),
                Long("target") => {
                    options.target = Some(Target::named(&parser.value()?.string()?)?).filter(|&it| it != Target::host())
                }
                Long("vm-option") => options.vm_options.push(parser.value()?.string()?),
                Long("reference-option") => options.reference_options.push(parser.value()?.string()?),
                Long("java-home") => options.java_home = Some(parser.value()?.into()),
                Long("timeout") => options.timeout = Duration::from_secs(positive(&mut parser)? as u64),
                Long("mode") => options.modes.push(parser.value()?.string()?.parse()?),
                Long("release") => options.release = true,
                Long("jobs") => options.jobs = positive(&mut parser)?,
                Long("scale") => options.scale = positive(&mut parser)?,
                Long("runs") => options.runs = positive(&mut parser)?,
                Long("max-ratio") => options.max_ratio = ratio(&mut parser)?,
                Long("max-worst") => options.max_worst = ratio(&mut parser)?,
                Long("cpu-time") => options.cpu_time = true,
                Long("live") => options.live = positive(&mut parser)?,
                Long("heap") => options.heap = ratio(&mut parser)?,
                Long("also") => options.also.push(collector(&mut parser)?),
                _ => bail!("{}; see `cargo xtask help`", arg.unexpected()),
            }
        }
        if options.modes.is_empty() {
            options.modes = Mode::ALL.to_vec();
        }
        Ok(options)
    }
}

fn positive(parser: &mut lexopt::Parser) -> Result<usize> {
    Ok(parser.value()?.parse::<NonZeroUsize>()?.get())
}

fn ratio(parser: &mut lexopt::Parser) -> Result<f64> {
    let ratio = parser.value()?.parse()?;
    ensure!(ratio > 0.0, "a ratio must be above zero, and {ratio} is not");
    Ok(ratio)
}

fn collector(parser: &mut lexopt::Parser) -> Result<String> {
    let name = parser.value()?.string()?;
    ensure!(OTHER_COLLECTORS.contains(&&*name), "no collector `{name}`; there are {}", OTHER_COLLECTORS.join(", "));
    Ok(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Options> {
        Options::parse(line.split_whitespace().map(OsString::from))
    }

    #[test]
    fn filters_mix_with_options_whose_values_start_with_a_dash() {
        let options = parse("gc/ --vm-option -Xmx64m --mode int Monitors").unwrap();
        assert_eq!(options.filters, ["gc/", "Monitors"]);
        assert_eq!(options.vm_options, ["-Xmx64m"]);
        assert_eq!(options.modes, [Mode::Int]);
    }

    #[test]
    fn bad_values_are_refused() {
        for line in [
            "--jobs 0",
            "--mode fast",
            "--vm",
            "--unknown",
            "--max-ratio NaN",
            "--heap 0",
            "--also CMS",
            "--target arm",
        ] {
            assert!(parse(line).is_err(), "{line}");
        }
    }
}
