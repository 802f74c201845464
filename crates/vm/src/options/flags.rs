//! Reading a `-XX:` option, with HotSpot's complaints.

use jvm_loader::Verify;
use jvm_runtime::Mode;
use jvm_runtime::base::{Flag, FlagKind, FormerFlag, Live, parse_size};

use super::{Known, Options};
use crate::failure::Failure;

impl Options {
    /// `flag` is what follows `-XX:`.
    pub(super) fn flag(&mut self, flag: &str) -> Known {
        let unsigned = flag.strip_prefix(['+', '-']);
        let setting = unsigned.unwrap_or(flag);
        let (name, value) = setting.split_once('=').map_or((setting, None), |(name, value)| (name, Some(value)));
        // `:=` may stand for `=`.
        let name = name.strip_suffix(':').filter(|_| value.is_some()).unwrap_or(name);
        let improper = || Failure::Option(format!("Improperly specified VM option '{setting}'"));

        if self.recorder_flag(flag) {
            return Ok(true);
        }
        let release = self.runtime.release;
        let known = match FormerFlag::named(name, release) {
            Some(FormerFlag::Obsolete(version)) => {
                self.warn(&format!("Ignoring option {name}; support was removed in {version}"));
                return Ok(true);
            }
            Some(FormerFlag::Alias(other)) => Flag::named(other, release),
            None => Flag::named(name, release),
        };
        let Some(known) = known else { return Ok(false) };

        let text = match (known.kind(), unsigned, value) {
            (FlagKind::Switch, None, _) => {
                return Err(Failure::Option(format!("Missing +/- setting for VM option '{flag}'")));
            }
            (FlagKind::Switch, _, None) => {
                if flag.starts_with('+') {
                    "true"
                } else {
                    "false"
                }
            }
            (FlagKind::Switch, ..) | (_, None, None) => return Err(improper()),
            (_, Some(_), _) => return Err(Failure::Option(format!("Unexpected +/- setting in VM option '{setting}'"))),
            (_, None, Some(text)) => text,
        };
        match name {
            "MaxHeapSize" => self.max_heap(text, &format!("-XX:{flag}"))?,
            "ThreadStackSize" => {
                let size = parse_size(text).and_then(|kilobytes| kilobytes.checked_mul(1 << 10));
                self.stack(size, &format!("-XX:{flag}"))?;
            }
            "ContendedPaddingWidth" => {
                let width = padding_width(
                    text.parse().ok().or_else(|| parse_size(text)?.try_into().ok()).ok_or_else(improper)?,
                )?;
                self.give(name, width);
            }
            _ => known.give(&mut self.runtime.flags, text).ok_or_else(improper)?,
        }
        match name {
            "TraceClassLoading" => self.logs.loading = text == "true",
            "TraceClassUnloading" => self.logs.unloading = text == "true",
            _ => {}
        }
        Ok(true)
    }

    /// Whether it is one of the flight recorder's two, which may repeat, and may have a colon before their value.
    fn recorder_flag(&mut self, flag: &str) -> bool {
        let (name, value) = flag.split_once([':', '=']).unwrap_or((flag, ""));
        let recorder = &mut self.profile.recorder;
        let values = match name {
            "StartFlightRecording" => &mut recorder.recordings,
            "FlightRecorderOptions" => &mut recorder.configuration,
            _ => return false,
        };
        if self.runtime.release.feature >= jvm_profile::recorder::OLDEST_RELEASE {
            values.push(value.into());
        } else {
            self.warn(&format!("Ignoring option {name}; the flight recorder needs JDK 17 or later"));
        }
        true
    }

    /// For an option that stands for a flag.
    pub(super) fn give(&mut self, name: &str, value: impl ToString) {
        self.give_if_known(name, value).expect("every release has the flag, and the value is of its type");
    }

    pub(super) fn give_if_known(&mut self, name: &str, value: impl ToString) -> Option<()> {
        Flag::named(name, self.runtime.release)?.give(&mut self.runtime.flags, &value.to_string())
    }

    /// Passes on the flags that act through other settings, once all options have been read.
    pub(super) fn follow_flags(&mut self) {
        let flags = &mut self.runtime.flags;
        if !flags.use_compiler {
            self.runtime.mode = Mode::Interpreted;
        }
        if flags.print_gc_details {
            flags.print_gc = Live::new(true);
        }
        self.classes.verify = match (flags.bytecode_verification_local, flags.bytecode_verification_remote) {
            (true, _) => Verify::All,
            (false, true) => Verify::Remote,
            (false, false) => Verify::None,
        };
        self.classes.relaxed_access = flags.relax_access_control_check;
        self.classes.contended = jvm_loader::Contended {
            enable: flags.enable_contended,
            restrict: flags.restrict_contended,
            padding_width: flags.contended_padding_width,
        };
        let properties = [
            ("AutoBoxCacheMax", "java.lang.Integer.IntegerCache.high", flags.auto_box_cache_max.to_string()),
            ("MaxDirectMemorySize", "sun.nio.MaxDirectMemorySize", flags.max_direct_memory_size.to_string()),
        ];
        for (name, key, value) in properties {
            if self.runtime.flags.was_given(name) {
                self.set(key, value);
            }
        }
    }
}

fn padding_width(width: i64) -> Result<u32, Failure> {
    let complaint = match u32::try_from(width) {
        Ok(width @ 0..=8192) if width.is_multiple_of(8) => return Ok(width),
        Ok(0..=8192) => "must be a multiple of 8",
        _ => "is outside the allowed range [ 0 ... 8192 ]",
    };
    Err(Failure::Option(format!("ContendedPaddingWidth={width} {complaint}")))
}
