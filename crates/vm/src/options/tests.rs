use jvm_runtime::base::{Flag, parse_size};

use super::*;

const MB: usize = 1 << 20;

fn parse_with(line: &str, variable: Variables<'_>) -> Result<Options, Failure> {
    let command = Command { vm_options: line.split(' ').map(Into::into).collect(), ..Command::default() };
    Options::parse(&command, variable)
}

fn parse(line: &str) -> Options {
    parse_with(line, &|_| None).unwrap()
}

fn properties(options: &Options) -> Vec<String> {
    options.runtime.properties.iter().map(|(key, value)| format!("{key}={value}")).collect()
}

#[test]
fn sizes_have_units_and_limits() {
    for (text, size) in [("0", 0), ("12", 12), ("2k", 2048), ("3M", 3 * MB), ("0x10m", 16 * MB), ("1T", 1 << 40)] {
        assert_eq!(parse_size(text), Some(size));
    }
    for text in ["", "m", "1mb", "1.5g", "-1", "+1", "1茶", "99999999999t"] {
        assert_eq!(parse_size(text), None, "{text}");
    }
}

#[test]
fn the_heap_follows_memory() {
    let heap = |line| heap_sizes(&parse(line).runtime.flags);
    assert_eq!(heap("-XX:MaxRAM=4g"), (1024 * MB, None));
    assert_eq!(heap("-XX:MaxRAM=400m"), (128 * MB, None));
    assert_eq!(heap("-XX:MaxRAM=100m"), (50 * MB, None));
    assert_eq!(heap("-XX:MaxRAM=1g -XX:MaxRAMPercentage=75.0 -XX:InitialRAMPercentage=25"), (768 * MB, Some(256 * MB)));
    assert_eq!(heap("-XX:MaxRAM=1g -Xms600m"), (600 * MB, Some(600 * MB)));
    assert_eq!(heap("-Xmx1g -XX:MaxHeapSize=64m -XX:MaxRAMPercentage=1"), (64 * MB, None));
}

#[test]
fn options_become_properties() {
    let options = parse(
        "-Da=b=c -Dbare --add-opens=m/p=x --add-modules=n --add-opens=m/q=y -Djdk.module.addopens.2=no \
         --module-path=lib --patch-module=m=a=b -XX:MaxDirectMemorySize=1k",
    );
    assert_eq!(
        properties(&options).join(" "),
        "a=b=c bare= jdk.module.addopens.0=m/p=x jdk.module.addmods.0=n jdk.module.addopens.1=m/q=y \
         jdk.module.path=lib jdk.module.patch.0=m=a=b sun.nio.MaxDirectMemorySize=1024"
    );
    assert_eq!(options.classes.patches, [("m".into(), "a=b".into())]);
}

#[test]
fn variables_surround_the_command_line() {
    let options = parse_with("-Dx=line", &|name| Some(format!("'-Dx={name}'").into())).unwrap();
    assert_eq!(properties(&options), ["x=JAVA_TOOL_OPTIONS", "x=line", "x=_JAVA_OPTIONS"]);
}

#[test]
fn assertions_keep_their_order() {
    let assertions = parse("-ea -da:a.B -enableassertions:a... -da:... -esa").runtime.assertions;
    assert!(assertions.user_default && assertions.system_default);
    assert_eq!(assertions.classes, [("a.B".into(), false)]);
    assert_eq!(assertions.packages, [("a".into(), true), (String::new(), false)]);
}

#[test]
fn logging_follows_the_selectors() {
    let logs = |line| {
        let options = parse(line);
        [options.runtime.flags.print_gc.get(), options.logs.loading, options.logs.unloading]
    };
    assert_eq!(logs("-verbose:class"), [false, true, true]);
    assert_eq!(logs("-Xlog:gc*,class+load=info:stdout"), [true, true, false]);
    assert_eq!(logs("-Xlog:class* -Xlog:gc+heap -Xlog:class+load=off"), [false, false, true]);
    assert_eq!(logs("-Xlog:gc -Xlog:all=warning:stderr"), [true, false, false]);
    assert_eq!(logs("-Xlog:all -Xlog:disable"), [false; 3]);
}

#[test]
fn tuning_flags_are_accepted() {
    let options = parse(
        "-XX:G1NewSizePercent=3 -XX:+UseG1GC -Xshare:off -Xlog:safepoint -Xwhat -XX:+IgnoreUnrecognizedVMOptions -XX:ThreadStackSize=512",
    );
    assert_eq!((options.runtime.stack_size, options.runtime.arguments.len()), (512 << 10, 7));
}

#[test]
fn mistakes_get_the_messages_of_java() {
    for (option, message) in [
        ("-Xmxlots", "Invalid maximum heap size: -Xmxlots"),
        ("-Xss1x", "Invalid thread stack size: -Xss1x"),
        ("-XX:MaxRAMPercentage=200", "Improperly specified VM option 'MaxRAMPercentage=200'"),
        ("-XX:MinHeapFreeRatio=few", "Improperly specified VM option 'MinHeapFreeRatio=few'"),
        ("-XX:+UseConcMarkSweepGC", "Unrecognized VM option 'UseConcMarkSweepGC'"),
        ("-XX:UseG1GC", "Missing +/- setting for VM option 'UseG1GC'"),
        ("-XX:+MaxHeapSize", "Unexpected +/- setting in VM option 'MaxHeapSize'"),
        ("--no-such-option", "Unrecognized option: --no-such-option"),
        ("-XX:+NoSuchFlag", "Unrecognized VM option 'NoSuchFlag'"),
        ("-XX:", "Unrecognized VM option ''"),
        ("--add-open=a/b=c", "Unrecognized option: --add-open=a/b=c\nDid you mean '--add-opens'?"),
        ("--classpath", "Unrecognized option: --classpath\nDid you mean '-classpath'?"),
        ("-xmx1g", "Unrecognized option: -xmx1g\nDid you mean '-Xmx'?"),
        ("-XX:+UseG1Gc", "Unrecognized VM option 'UseG1Gc'\nDid you mean '(+/-)UseG1GC'?"),
        ("-XX:MaxHeapSzie=1g", "Unrecognized VM option 'MaxHeapSzie=1g'\nDid you mean 'MaxHeapSize=<value>'?"),
    ] {
        assert_eq!(parse_with(option, &|_| None).err(), Some(Failure::Option(message.into())));
    }
}

#[test]
fn every_flag_of_the_table_is_documented() {
    let pages = [include_str!("../../../../docs/launcher.md"), include_str!("../../../jit/README.md")];
    let words: Vec<_> = pages.iter().flat_map(|page| page.split(|c: char| !c.is_ascii_alphanumeric())).collect();
    let mut missing = std::collections::BTreeSet::new();
    for release in jvm_runtime::base::RELEASES {
        assert!(Flag::named("MaxRAM", release).is_some());
        missing.extend(
            Flag::all(release).filter(Flag::has_effect).map(|flag| flag.name).filter(|name| !words.contains(name)),
        );
    }
    assert!(missing.is_empty(), "{missing:?}");
}
