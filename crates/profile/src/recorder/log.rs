//! The library's messages, which `-Xlog:jfr` selects.

use std::sync::OnceLock;

use jvm_runtime::base::log::Log;
use jvm_runtime::vm;
use parking_lot::Mutex;

/// By the library's number, from one on.
const LEVELS: [&str; 6] = ["trace", "debug", "info", "warning", "error", "off"];
pub(super) const INFO: i32 = 3;
pub(super) const WARNING: i32 = 4;
pub(super) const STARTUP: &str = "jfr,startup";

/// One selector of `-Xlog`.
pub struct LogRule {
    tags: Vec<String>,
    /// Whether sets with further tags are meant too.
    is_open: bool,
    level: i32,
}

type Output = (Log, Vec<LogRule>);

static OUTPUTS: OnceLock<Vec<Output>> = OnceLock::new();
/// The library's sets of tags, each with its number.
static TAG_SETS: Mutex<Vec<(i32, String)>> = Mutex::new(Vec::new());

impl LogRule {
    /// `None` unless `tags`, as in `jfr+system*`, can concern the recorder.
    pub fn new(tags: &str, level: &str) -> Option<LogRule> {
        let level = if tags == "disable" { "off" } else { level };
        let level = LEVELS.iter().position(|&known| known == level)? as i32 + 1;
        if matches!(tags, "all" | "disable") {
            return Some(LogRule { tags: Vec::new(), is_open: true, level });
        }
        let is_open = tags.ends_with('*');
        let tags: Vec<_> = tags.trim_end_matches('*').split('+').map(String::from).collect();
        tags.iter().any(|tag| tag == "jfr").then_some(LogRule { tags, is_open, level })
    }

    fn covers(&self, set: &str) -> bool {
        let is_within = self.tags.iter().all(|tag| set.split(',').any(|own| own == tag));
        is_within && (self.is_open || set.split(',').count() == self.tags.len())
    }
}

/// Standard output comes first, and always gets warnings unless a rule says otherwise.
pub(super) fn set_outputs(mut outputs: Vec<Output>) {
    let usual = [LogRule::new("all", "warning"), LogRule::new("jfr+startup", "info")].into_iter().flatten();
    let given = outputs.extract_if(.., |output| matches!(output.0, Log::Out)).flat_map(|output| output.1);
    let rules = usual.chain(given).collect();
    outputs.insert(0, (Log::Out, rules));
    OUTPUTS.get_or_init(|| outputs);
}

/// Each output, with the least level that it takes for these tags. The last rule counts.
fn thresholds(tags: &str) -> impl Iterator<Item = (&Log, i32)> {
    let outputs = OUTPUTS.get().into_iter().flatten();
    outputs.filter_map(move |(log, rules)| Some((log, rules.iter().rfind(|rule| rule.covers(tags))?.level)))
}

/// Notes the library's set of this number and name, such as `JFR_SYSTEM`, and gives its threshold.
pub(super) fn subscribe(number: i32, name: &str) -> i32 {
    let tags = if name == "JFR_START" { STARTUP.into() } else { name.to_lowercase().replace('_', ",") };
    let level = thresholds(&tags).map(|output| output.1).min().unwrap_or(WARNING);
    TAG_SETS.lock().push((number, tags));
    level
}

pub(super) fn tags_of(number: i32) -> String {
    TAG_SETS.lock().iter().find(|set| set.0 == number).map_or("jfr", |set| &set.1).into()
}

pub(super) fn write(tags: &str, level: i32, message: &str) {
    for (log, _) in thresholds(tags).filter(|output| level >= output.1) {
        let name = LEVELS.get(level as usize - 1).unwrap_or(&"error");
        log.write(&format!("[{:.3}s][{name}][{tags}] {message}\n", vm().started.elapsed().as_secs_f64()));
    }
}

pub(super) fn warn(message: &str) {
    write("jfr", WARNING, message);
}
