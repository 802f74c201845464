//! `-Xlog`. Only what `-verbose` can log is honoured, and the flight recorder's messages.

use jvm_profile::recorder::LogRule;
use jvm_runtime::base::log::Log;
use jvm_runtime::base::{Live, parse_size};

use super::Options;
use crate::failure::Failure;

const DEFAULT_FILE_SIZE: usize = 20 << 20;

impl Options {
    /// `selection` is `SELECTORS[:OUTPUT[:DECORATORS[:OUTPUT-OPTIONS]]]`.
    pub(super) fn log(&mut self, selection: &str) -> Result<(), Failure> {
        let mut is_quoted = false;
        let mut parts = selection.split(|character| {
            is_quoted ^= character == '"';
            character == ':' && !is_quoted
        });
        let [selectors, output, _decorators, settings] = [(); 4].map(|()| parts.next().unwrap_or_default());
        let (mut has_gc, mut has_classes) = (false, false);
        let mut rules = Vec::new();
        for selector in selectors.split(',') {
            let (tags, level) = selector.split_once('=').unwrap_or((selector, "info"));
            rules.extend(LogRule::new(tags, level));
            let enabled = matches!(level, "info" | "debug" | "trace") && tags != "disable";
            // Each output has its own levels, so a quiet one takes nothing from another.
            if !enabled && !matches!(output, "" | "stdout") {
                continue;
            }
            let [gc, loading, unloading] = ["gc", "class+load", "class+unload"].map(|known| {
                let covers = |prefix: &str| known.split('+').any(|tag| tag == prefix) || known == prefix;
                matches!(tags, "all" | "disable") || tags == known || tags.strip_suffix('*').is_some_and(covers)
            });
            if gc {
                self.runtime.flags.print_gc = Live::new(enabled);
            }
            if loading {
                self.logs.loading = enabled;
            }
            if unloading {
                self.logs.unloading = enabled;
            }
            has_gc |= gc && enabled;
            has_classes |= (loading || unloading) && enabled;
        }
        if has_gc || has_classes || !rules.is_empty() {
            let log = open(output, settings).map_err(|reason| {
                Failure::Option(format!(
                    "{reason}\nInvalid -Xlog option '-Xlog:{selection}', see error log for details."
                ))
            })?;
            self.profile.recorder.logs.push((log.clone(), rules));
            if has_gc {
                self.logs.collections = log.clone();
            }
            if has_classes {
                self.logs.classes = log;
            }
        }
        Ok(())
    }
}

fn open(output: &str, settings: &str) -> Result<Log, String> {
    let name = match output {
        "" | "stdout" => return Ok(Log::Out),
        "stderr" => return Ok(Log::Err),
        _ => output.strip_prefix("file=").unwrap_or(output).trim_matches('"'),
    };
    let name = name.replacen("%p", &std::process::id().to_string(), 1).replacen("%t", &time_stamp(), 1);
    let setting = |key| settings.split(',').find_map(|setting| setting.strip_prefix(key)).and_then(parse_size);
    let limit = match (setting("filecount="), setting("filesize=")) {
        (Some(0), _) | (_, Some(0)) => usize::MAX,
        (_, size) => size.unwrap_or(DEFAULT_FILE_SIZE),
    };
    Log::create(name.clone().into(), limit).map_err(|error| format!("Error opening log file '{name}': {error}"))
}

fn time_stamp() -> String {
    jvm_sys::locale::format_time(c"%Y-%m-%d_%H-%M-%S")
}
