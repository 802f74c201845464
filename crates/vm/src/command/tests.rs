use super::*;

fn parse_with(line: &str, variables: &[(&str, &str)]) -> Result<Command, Failure> {
    let variable = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).into());
    Command::parse(line.split_whitespace().map(Into::into).collect(), &variable)
}

fn parse(line: &str) -> Command {
    parse_with(line, &[]).unwrap()
}

fn joined(words: &[Vec<u8>]) -> String {
    show(&words.join(&b' ')).into_owned()
}

#[test]
fn options_end_at_the_program() {
    let command = parse("-ea -p a --add-opens=m/p=n -mx1g -noverify -server Main -cp @x");
    assert_eq!(command.action, Action::Run(Target::Class, "Main".into()));
    assert_eq!(joined(&command.vm_options), "-ea --module-path=a --add-opens=m/p=n -Xmx1g -Xverify:none");
    assert_eq!(command.description().unwrap(), "Main -cp @x");

    let command = parse("--module=app/app.Main -ea");
    assert_eq!(command.action, Action::Run(Target::Module, "app/app.Main".into()));
    assert_eq!([&command.vm_options, &command.arguments].map(|words| joined(words)), ["-Djdk.module.main=app", "-ea"]);
}

#[test]
fn some_options_need_no_program() {
    assert_eq!(parse("-ea").action, Action::Nothing);
    assert_eq!(parse("-version -cp").action, Action::Version(Stream::Err));
    assert_eq!(parse("--help Main").action, Action::Help(Stream::Out));
    assert_eq!(parse("--list-modules -p a Main").action, Action::ListModules);
    assert_eq!(parse("-d java.sql").action, Action::DescribeModule("java.sql".into()));
}

#[test]
fn the_class_path_has_an_order_of_precedence() {
    let class_path = |line, variables: &[_]| parse_with(line, variables).unwrap().class_path.map(|path| decode(&path));
    let both = [("CLASSPATH", "env"), ("JVM_CLASSPATH_APPEND", "more")];
    assert_eq!(class_path("Main", &[]).unwrap(), ".");
    assert_eq!(class_path("Main", &both).unwrap(), "env:more");
    assert_eq!(class_path("Main", &both[1..]).unwrap(), ".:more");
    assert_eq!(class_path("-cp a --class-path= Main", &both).unwrap(), "");
    assert_eq!(class_path("-cp a -Djava.class.path=b Main", &both).unwrap(), "b");
    assert_eq!(class_path("-cp a -jar Cargo.toml", &both).unwrap(), "Cargo.toml");
    assert_eq!(class_path("-m app", &both[1..]), None);
}

#[test]
fn source_mode_needs_the_file_or_the_option() {
    assert_eq!(parse("Absent.java").action, Action::Run(Target::Class, "Absent.java".into()));
    let command = parse("--source 11 script one");
    assert_eq!(command.action, Action::Run(Target::Source, SOURCE_LAUNCHER.into()));
    assert_eq!(joined(&command.arguments), "script one");
    assert_eq!(joined(&command.vm_options), "-Djdk.internal.javac.source=11 --add-modules=ALL-DEFAULT");
}

#[test]
fn files_expand_until_the_program_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "-cp 'a b'\r\nMain first\r\n").unwrap();
    let at = format!("@{}", file.path().display());
    let command = parse(&format!("{at} {at} @@x"));
    assert_eq!(command.class_path.as_deref(), Some(&b"a b"[..]));
    assert_eq!(joined(&command.arguments), format!("first {at} @@x"));
    assert_eq!(parse("@@Main").action, Action::Run(Target::Class, "@Main".into()));
    assert_eq!(parse("--disable-@files @Main").action, Action::Run(Target::Class, "@Main".into()));
}

#[test]
fn the_variable_comes_first() {
    let command = parse_with("-da Main", &[(LAUNCHER_VARIABLE, "-ea --add-modules java.sql")]).unwrap();
    assert_eq!(joined(&command.vm_options), "-ea --add-modules=java.sql -da");
}

#[test]
fn mistakes_get_the_messages_of_java() {
    for (line, variable, message) in [
        ("-cp", "", "-cp requires class path specification"),
        ("--add-opens -ea Main", "", "--add-opens requires modules to be specified"),
        ("--add-modules= Main", "", "--add-modules= requires modules to be specified"),
        ("-jar absent.jar", "", "Unable to access jarfile absent.jar"),
        ("@absent", "", "could not open `absent'"),
        ("a.jar", "-jar", "Option -jar is not allowed in environment variable JDK_JAVA_OPTIONS"),
        ("", "Main", "Cannot specify main class in environment variable JDK_JAVA_OPTIONS"),
        ("", "'", "Unmatched quote in environment variable JDK_JAVA_OPTIONS"),
    ] {
        let failure = parse_with(line, &[(LAUNCHER_VARIABLE, variable)]).unwrap_err();
        assert_eq!(failure, Failure::Launcher(format!("Error: {message}")));
    }
}
