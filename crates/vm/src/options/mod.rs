//! The VM's half of the command line, with the image's options and `JAVA_TOOL_OPTIONS` before it and `_JAVA_OPTIONS` after.

mod flags;
mod logging;
mod release;
mod sizes;
mod suggest;
#[cfg(test)]
mod tests;

use jvm_jvmti::agents::NativeAgent;
use jvm_loader::Verify;
use jvm_runtime::Mode;
use jvm_runtime::base::log::Log;
use jvm_runtime::base::{Live, parse_size};

pub(crate) use self::sizes::heap_sizes;
use crate::arguments::{read_text, split_file, split_variable};
use crate::command::Command;
use crate::failure::{Failure, Stream};
use crate::platform::{Variables, decode, show};

pub(crate) const DEFAULT_STACK: usize = 1 << 20;

/// Module options reach the library as properties. A name that ends in a dot is numbered, as its option can repeat.
const MODULE_PROPERTIES: &[(&str, &str)] = &[
    ("--module-path", "jdk.module.path"),
    ("--upgrade-module-path", "jdk.module.upgrade.path"),
    ("--limit-modules", "jdk.module.limitmods"),
    ("--add-modules", "jdk.module.addmods."),
    ("--add-exports", "jdk.module.addexports."),
    ("--add-opens", "jdk.module.addopens."),
    ("--add-reads", "jdk.module.addreads."),
    ("--patch-module", "jdk.module.patch."),
    ("--enable-native-access", "jdk.module.enable.native.access."),
];

/// HotSpot's options that are accepted and have no effect. One that ends in a colon takes anything after it.
const INERT: &str = "-verbose:module -Xdebug -Xnoagent -Xfuture -Xnoclassgc -Xconcurrentio \
    -Xshare:auto -Xshare:on -Xshare:off -Xlog";

#[derive(Default)]
pub(crate) struct Options {
    /// Its properties are only those that options set.
    pub(crate) runtime: jvm_runtime::Options,

    pub(crate) classes: ClassOptions,
    pub(crate) logs: Logs,

    /// The arguments of `-javaagent:`.
    pub(crate) agents: Vec<Vec<u8>>,
    pub(crate) native_agents: Vec<NativeAgent>,
    pub(crate) explain: jvm_explain::Options,
    pub(crate) profile: jvm_profile::Options,
    /// Without its JDK.
    pub(crate) launch: jvm_explain::Launch,

    /// `-XX:-PrintWarnings`, wherever it stands.
    omits_warnings: bool,
}

#[derive(Default)]
pub(crate) struct ClassOptions {
    pub(crate) verify: Verify,
    pub(crate) preview: bool,
    pub(crate) relaxed_access: bool,
    pub(crate) contended: jvm_loader::Contended,
    /// The paths of `-Xbootclasspath/a:`.
    pub(crate) boot_paths: Vec<Vec<u8>>,
    pub(crate) boot_path: crate::jdk8::BootPath,
    /// The modules and paths of `--patch-module`.
    pub(crate) patches: Vec<(String, Vec<u8>)>,
}

/// What `-verbose` and `-Xlog` ask for. Whether collections are logged is a flag, as tools can change that.
#[derive(Default)]
pub(crate) struct Logs {
    pub(crate) loading: bool,
    pub(crate) unloading: bool,
    pub(crate) bindings: bool,
    pub(crate) classes: Log,
    pub(crate) collections: Log,
}

/// Whether an option is one of ours.
type Known = Result<bool, Failure>;

impl Options {
    pub(crate) fn parse(command: &Command, variable: Variables<'_>) -> Result<Options, Failure> {
        let (first, last) = (from_variable("JAVA_TOOL_OPTIONS", variable)?, from_variable("_JAVA_OPTIONS", variable)?);
        let stored = split_variable(&command.stored_options)
            .ok_or_else(|| Failure::Option("Unmatched quote in vm options resource".into()))?;
        let given = || stored.iter().chain(&first).chain(&command.vm_options).chain(&last);
        let unpacked = given().map(|word| expand_options_file(word)).collect::<Result<Vec<_>, _>>()?.concat();
        let names_flags_file = unpacked.iter().any(|word| word.starts_with(b"-XX:Flags="));
        let words = unpacked.iter().map(|word| expand_flags(word)).collect::<Result<Vec<_>, _>>()?;
        let words = || words.iter().flatten();
        let leniency = words().rfind(|word| word.ends_with(b"IgnoreUnrecognizedVMOptions"));
        let lenient = leniency.is_some_and(|word| word.starts_with(b"-XX:+"));

        let warnings = words().rfind(|word| matches!(&word[..], b"-XX:+PrintWarnings" | b"-XX:-PrintWarnings"));
        let omits_warnings = warnings.is_some_and(|word| word.starts_with(b"-XX:-"));

        let mut options = Options { omits_warnings, ..Options::default() };
        options.runtime.stack_size = DEFAULT_STACK;
        options.runtime.release = command.release;
        for word in words() {
            let text = decode(word);
            // The program is not shown these, as it may pass its options on to another VM.
            if crate::explain::accept(&mut options.explain, word)? {
                continue;
            }
            if let Some(page) = word.strip_prefix(b"--profile=") {
                options.profile.page = Some(crate::platform::path(page).to_owned());
                continue;
            }
            // JDK 8 also overlooks a flag that is locked or malformed.
            let overlooks = lenient && !command.release.has_modules && text.starts_with("-XX:");
            if !options.apply(&text, word).or_else(|failure| if overlooks { Ok(true) } else { Err(failure) })?
                && !lenient
            {
                return Err(suggest::unrecognized(&show(word), command.release));
            }
            options.runtime.arguments.push(text);
        }
        options.follow_flags();
        if !names_flags_file && std::path::Path::new(".hotspotrc").exists() {
            options.warn(
                ".hotspotrc file is present but has been ignored.  Run with -XX:Flags=.hotspotrc to load the file.",
            );
        }
        options.launch = crate::explain::describe_launch(command, &options);
        if let Some(class_path) = &command.class_path {
            options.set("java.class.path", decode(class_path));
        }
        if let Some(description) = command.description() {
            options.set("sun.java.command", description);
        }
        Ok(options)
    }

    /// `word` is `text` undecoded, for the paths that the VM opens itself.
    fn apply(&mut self, text: &str, word: &[u8]) -> Known {
        match text {
            _ if let Some(known) = self.of_release(text, word) => return known,
            _ if let Some(property) = text.strip_prefix("-D") => self.property(property)?,
            "-Xbatch" => self.give("BackgroundCompilation", false),
            _ if let Some(flag) = text.strip_prefix("-XX:") => return self.flag(flag),
            "-Xint" => self.mode(Mode::Interpreted),
            "-Xcomp" => self.mode(Mode::Compiled),
            "-Xmixed" => self.mode(Mode::Mixed),
            _ if let Some(size) = text.strip_prefix("-Xmx") => self.max_heap(size, text)?,
            _ if let Some(size) = text.strip_prefix("-Xms") => {
                let size = parse_size(size).ok_or_else(|| invalid("initial heap size", text))?;
                self.give("InitialHeapSize", size);
                self.give_if_known("MinHeapSize", size);
            }
            _ if let Some(size) = text.strip_prefix("-Xmn") => {
                let size = parse_size(size).filter(|&size| size != 0);
                let size = size.ok_or_else(|| invalid("initial young generation size", text))?;
                self.give("MaxNewSize", size);
                self.give("NewSize", size);
            }
            _ if let Some(size) = text.strip_prefix("-Xss") => self.stack(parse_size(size), text)?,
            _ if ["-Xminf", "-Xmaxf", "-Xmaxjitcodesize"].iter().any(|inert| text.starts_with(inert)) => {}
            "-Xprof" => self.warn("Ignoring option -Xprof; support was removed in 10.0"),
            "--enable-preview" => self.classes.preview = true,
            "-Xverify" | "-Xverify:all" => self.verify(Verify::All),
            "-Xverify:remote" => self.verify(Verify::Remote),
            "-Xverify:none" => self.verify(Verify::None),
            _ if text.starts_with("-Xverify:") => {
                return Err(Failure::Option(format!("Unrecognized verification option: {text}")));
            }
            _ if let Some(path) = word.strip_prefix(b"-Xbootclasspath/a:") => self.classes.boot_paths.push(path.into()),
            _ if let Some(agent) =
                word.strip_prefix(b"-javaagent:").or(word.strip_prefix(b"-agentlib:instrument=")) =>
            {
                self.agents.push(agent.into());
                return self.module_option("--add-modules=java.instrument", b"");
            }
            "-verbose" | "-verbose:class" => (self.logs.loading, self.logs.unloading) = (true, true),
            "-verbose:jni" => self.logs.bindings = true,
            "-verbose:gc" => self.runtime.flags.print_gc = Live::new(true),
            _ if let Some(selection) = text.strip_prefix("-Xlog:") => self.log(selection)?,
            _ if let Some(file) = text.strip_prefix("-Xloggc:") => self.log(&format!("gc:\"{file}\""))?,
            "-Xcheck:jni" => self.give("CheckJNICalls", true),
            "-Xrs" => self.give("ReduceSignalUsage", true),
            "-esa" | "-enablesystemassertions" => self.runtime.assertions.system_default = true,
            "-dsa" | "-disablesystemassertions" => self.runtime.assertions.system_default = false,
            _ if text.starts_with("--illegal-access=") => {
                self.warn(&format!("Ignoring option {text}; support was removed in 17.0"));
            }
            _ if text.starts_with("--") => return self.module_option(text, word),
            _ => return self.option_with_colon(text),
        }
        Ok(true)
    }

    fn option_with_colon(&mut self, text: &str) -> Known {
        let (name, value) = text.split_once(':').unwrap_or((text, ""));
        match name {
            "-ea" | "-enableassertions" => self.assertions(value, true),
            "-da" | "-disableassertions" => self.assertions(value, false),
            "-Xbootclasspath" | "-Xbootclasspath/p" => {
                return Err(Failure::Refused(format!("{name} is no longer a supported option.")));
            }
            "-agentlib" | "-agentpath" if !value.is_empty() => {
                self.native_agents.push(NativeAgent::parse(value, name == "-agentpath"))
            }
            "-Xrunjdwp" => self.native_agents.push(NativeAgent::parse(&format!("jdwp={value}"), false)),
            _ => return Ok(INERT.split(' ').any(|inert| inert == text || inert.strip_suffix(':') == Some(name))),
        }
        Ok(true)
    }

    fn mode(&mut self, mode: Mode) {
        (self.runtime.mode, self.runtime.flags.use_compiler) = (mode, mode != Mode::Interpreted);
    }

    fn verify(&mut self, verify: Verify) {
        self.give("BytecodeVerificationLocal", matches!(verify, Verify::All));
        self.give("BytecodeVerificationRemote", !matches!(verify, Verify::None));
    }

    fn warn(&self, message: &str) {
        if !self.omits_warnings {
            Stream::Err.line(&format!("{} warning: {message}", crate::assemble::VM_NAME));
        }
    }

    fn set(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.runtime.properties.push((key.into(), value.into()));
    }

    fn property(&mut self, property: &str) -> Result<(), Failure> {
        let (key, value) = property.split_once('=').unwrap_or((property, ""));
        let is_under = |name: &str| key.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let is_blank = matches!(value, "" | "\"\"");
        if MODULE_PROPERTIES.iter().any(|(_, name)| is_under(name.trim_end_matches('.'))) {
            self.warn(&format!("Ignoring system property option -D{key}, whose name is reserved for internal use"));
        } else if key == "java.ext.dirs" && !is_blank {
            return Err(Failure::Refused(format!("-D{property} is not supported.  Use -classpath instead.")));
        } else if key == "java.endorsed.dirs" && !is_blank {
            let instead =
                "Endorsed standards and standalone APIs\nin modular form will be supported via the concept of";
            return Err(Failure::Refused(format!("-D{property} is not supported. {instead} upgradeable modules.")));
        } else {
            self.set(key, value);
        }
        Ok(())
    }

    fn module_option(&mut self, text: &str, word: &[u8]) -> Known {
        let Some((option, value)) = text.split_once('=') else { return Ok(false) };
        let Some(&(_, key)) = MODULE_PROPERTIES.iter().find(|(name, _)| *name == option) else { return Ok(false) };
        if option == "--patch-module" {
            let missing = || Failure::Refused("Missing '=' in --patch-module specification".into());
            let path = word.splitn(3, |&byte| byte == b'=').nth(2).ok_or_else(missing)?;
            let module = value.split('=').next().unwrap_or_default();
            if module == "java.base" && self.classes.patches.iter().any(|(patched, _)| patched == module) {
                return Err(Failure::Initialization(
                    "Cannot specify java.base more than once to --patch-module".into(),
                ));
            }
            self.classes.patches.push((module.into(), path.into()));
        }
        if key.ends_with('.') {
            let number = self.runtime.properties.iter().filter(|(name, _)| name.starts_with(key)).count();
            self.set(format!("{key}{number}"), value);
        } else {
            self.set(key, value);
        }
        Ok(true)
    }

    fn assertions(&mut self, scope: &str, enabled: bool) {
        let assertions = &mut self.runtime.assertions;
        match scope.strip_suffix("...") {
            Some(package) => assertions.packages.push((package.into(), enabled)),
            None if scope.is_empty() => assertions.user_default = enabled,
            None => assertions.classes.push((scope.into(), enabled)),
        }
    }

    fn max_heap(&mut self, size: &str, option: &str) -> Result<(), Failure> {
        let size = parse_size(size).filter(|&size| size != 0);
        self.give("MaxHeapSize", size.ok_or_else(|| invalid("maximum heap size", option))?);
        Ok(())
    }

    /// The bounds are HotSpot's.
    fn stack(&mut self, size: Option<usize>, option: &str) -> Result<(), Failure> {
        const SMALLEST: usize = 136 << 10;
        const LARGEST: usize = 1 << 30;
        self.runtime.stack_size = match size.ok_or_else(|| invalid("thread stack size", option))? {
            0 => DEFAULT_STACK,
            size @ SMALLEST..=LARGEST => size,
            1..SMALLEST => {
                let message = "\nThe Java thread stack size specified is too small. Specify at least 136k";
                return Err(Failure::Refused(message.into()));
            }
            _ => {
                let why = "The specified size exceeds the maximum representable size.";
                return Err(invalid("thread stack size", &format!("{option}\n{why}")));
            }
        };
        self.give("ThreadStackSize", size.unwrap_or(0).div_ceil(1 << 10));
        Ok(())
    }
}

fn from_variable(name: &str, variable: Variables<'_>) -> Result<Vec<Vec<u8>>, Failure> {
    let Some(value) = variable(name) else { return Ok(Vec::new()) };
    Stream::Err.line(&format!("Picked up {name}: {}", show(&value)));
    split_variable(&value).ok_or_else(|| Failure::Option(format!("Unmatched quote in {name}")))
}

/// The words that an option stands for: those in the file of `-XX:VMOptionsFile`, or else itself.
fn expand_options_file(word: &[u8]) -> Result<Vec<Vec<u8>>, Failure> {
    if let Some(name) = word.strip_prefix(b"-XX:VMOptionsFile=") {
        let text =
            read_text(name).map_err(|_| Failure::Option(format!("Could not open options file '{}'", show(name))))?;
        split_variable(&text).ok_or_else(|| Failure::Option(format!("Unmatched quote in {}", show(name))))
    } else {
        Ok(vec![word.to_vec()])
    }
}

/// The same for `-XX:Flags`.
fn expand_flags(word: &[u8]) -> Result<Vec<Vec<u8>>, Failure> {
    if let Some(name) = word.strip_prefix(b"-XX:Flags=") {
        let text =
            read_text(name).map_err(|_| Failure::Option(format!("Could not open flags file '{}'", show(name))))?;
        Ok(split_file(&text).iter().map(|flag| [b"-XX:", &flag[..]].concat()).collect())
    } else {
        Ok(vec![word.to_vec()])
    }
}

fn invalid(what: &str, option: &str) -> Failure {
    Failure::Option(format!("Invalid {what}: {option}"))
}
