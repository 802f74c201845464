//! The start-up cache: that it is used, and that nothing which happens to it or to the program changes a result.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{compile, jvm, run, tool};

/// `step` reads three constants, inlines `Rule.base`, and assumes that `Shape.sides` has no override.
const PROGRAM: &str = r#"
import java.lang.instrument.*;
import java.security.ProtectionDomain;

class Rule { static int base() { return 111111; } }
class Shape { int sides() { return 3; } }
class Square extends Shape { int sides() { return 4; } }
class Late { static { System.out.println("Late is initialised"); } static int one() { return 1; } }

public class Main {
    static final int EXTRA = Integer.getInteger("extra", 0);
    static final String WORD = System.getProperty("word", "ab");
    static final boolean MORE = Boolean.getBoolean("more");
    static final Shape[] SHAPES = new Shape[1];

    static int step(int round) {
        return Rule.base() + EXTRA + (MORE ? 100 : 0) + WORD.length() + SHAPES[0].sides() + (round % 500 == 499 ? Late.one() : 0);
    }

    public static void main(String[] args) throws Exception {
        SHAPES[0] = args.length == 0 ? new Shape() : (Shape) Class.forName(args[0]).getDeclaredConstructor().newInstance();
        long sum = 0;
        for (int round = 0; round < 5000; round++) {
            sum += step(round);
            if (round == 400) System.out.println("round 400");
        }
        System.out.println(sum / 5000);
        if (Boolean.getBoolean("serve")) serve();
    }

    /** Learns enough to be worth saving, however long that takes, and waits. */
    static void serve() throws Exception {
        for (int round = 0; round < 5000; round++) String.format("%d %s", round, java.time.Duration.ofMillis(round));
        System.in.read();
    }

    /** Makes `Rule.base` one more. */
    public static void premain(String options, Instrumentation instrumentation) {
        instrumentation.addTransformer(new ClassFileTransformer() {
            public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
                if (!name.equals("Rule")) return null;
                bytes[new String(bytes, java.nio.charset.StandardCharsets.ISO_8859_1).indexOf("\u0001\u00b2\u0007") + 2]++;
                return bytes;
            }
        });
    }
}"#;
const USUAL: u32 = 111_116;
/// The JDK's, the program's, and the roster of programs.
const FILES_OF_ONE_PROGRAM: usize = 3;
/// Compiling makes even a tiny program's run worth saving, however busy the machine is.
const WORTH_SAVING: [&str; 2] = ["-Xcomp", "Main"];

struct Setup(TempDir);

fn output(sum: u32) -> String {
    format!("round 400\nLate is initialised\n{sum}\n")
}

impl Setup {
    fn new() -> Setup {
        Setup(compile("Main", PROGRAM))
    }

    /// After one run.
    fn warm() -> Setup {
        let setup = Setup::new();
        assert!(!setup.check(&["Main"], USUAL));
        setup
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("a cache/茶")
    }

    fn jvm(&self, arguments: &[&str]) -> Command {
        let mut command = jvm(self.0.path(), arguments);
        command.env("JVM_CACHE_DIR", self.folder());
        command
    }

    fn info(&self) -> String {
        run(&mut self.jvm(&["--cache", "info"]), 0).concat()
    }

    /// Checks what the program prints, and returns whether `step` came from the cache.
    fn check(&self, arguments: &[&str], sum: u32) -> bool {
        let [out, err] = run(self.jvm(&["-Xbatch", "-XX:+PrintCompilation"]).args(arguments), 0);
        let (compiled, own): (Vec<_>, Vec<_>) = out.split_inclusive('\n').partition(|line| line.contains(" bytes)"));
        assert_eq!((own.concat(), &*err), (output(sum), ""));
        compiled.iter().any(|line| line.contains("Main::step") && line.contains("from the cache"))
    }

    fn pack(&self, jar: &str) {
        let classes = ["Main.class", "Rule.class", "Shape.class", "Late.class"];
        run(tool("jar", self.0.path()).args(["cfe", jar, "Main"]).args(classes), 0);
    }

    fn stores(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.folder()).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|path| path.extension().is_some_and(|extension| extension == "jvmcache")).collect()
    }
}

#[test]
fn the_second_run_restores_code_and_the_module_graph_unless_it_is_told_not_to() {
    let setup = Setup::warm();
    assert!(setup.check(&["Main"], USUAL));
    let [_, log] = run(setup.jvm(&["Main"]).env("JVM_LOG", "jvm_archive::modules=debug"), 0);
    assert!(log.contains("restored=true"), "{log}");
    assert!(!setup.check(&["-Xshare:off", "Main"], USUAL));
    assert!(setup.info().contains(&format!("Files:  {}\n", setup.stores().len())));
    run(&mut setup.jvm(&["--cache", "clear"]), 0);
    assert!(setup.stores().is_empty() && !setup.check(&["Main"], USUAL));
}

#[test]
fn a_method_that_was_hot_in_the_last_run_has_its_code_after_two_calls() {
    let main = "public class Main { static int step(int value) { return value * 31 + 7; } \
        public static void main(String[] a) throws Exception { int sum = 0; \
        for (int left = Integer.parseInt(a[0]); left > 0; left--) sum = step(sum); \
        for (int left = 400; left > 0 && System.in.available() == 0; left--) { String.format(\"%d\", left); Thread.sleep(50); } } }";
    let setup = Setup(compile("Main", main));
    let logged_after = |calls| {
        let mut command = setup.jvm(&["-XX:ActiveProcessorCount=2", "-XX:+PrintCompilation", "Main", calls]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let line = lines.find(|line| line.contains("Main::step")).expect("it gets code");
        child.stdin.take().unwrap().write_all(b"end").unwrap();
        lines.for_each(drop);
        assert!(child.wait().unwrap().success());
        line
    };
    assert!(!logged_after("5000").contains("from the cache"));
    assert!(logged_after("2").contains("from the cache"));
}

#[test]
fn code_is_refused_when_a_constant_or_the_hierarchy_differs() {
    let setup = Setup::warm();
    assert!(setup.check(&["-Dextra=5", "-Dword=abcd", "Main"], USUAL + 7), "the code loads what a program has read");
    assert!(!setup.check(&["-Dmore=true", "Main"], USUAL + 100));
    assert!(!setup.check(&["-Dmore=true", "Main", "Square"], USUAL + 101));
    setup.check(&["Main"], USUAL);
}

#[test]
fn classes_load_in_the_same_order() {
    let setup = Setup::new();
    let loaded = || {
        let [out, _] = run(&mut setup.jvm(&["-Xbatch", "-verbose:class", "Main"]), 0);
        // The library's own threads load classes while it boots.
        out.lines()
            .skip_while(|line| !line.contains("] Main "))
            .map(|line| line.rsplit("] ").next().unwrap().split('/').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let cold = loaded();
    assert!(cold.iter().any(|line| line.starts_with("Late ")));
    assert_eq!(loaded(), cold);
}

#[test]
fn a_changed_jar_of_the_same_size_and_time_is_noticed() {
    let (old, new) = (Setup::new(), compile("Main", &PROGRAM.replace("111111", "222222")));
    let [jar, changed] = [old.0.path(), new.path()].map(|folder| {
        run(tool("jar", folder).args(["cf0", "app.jar", "Main.class", "Rule.class", "Shape.class", "Late.class"]), 0);
        folder.join("app.jar")
    });
    let arguments = ["-cp", "app.jar", "Main"];
    assert!(!old.check(&arguments, USUAL) && old.check(&arguments, USUAL));
    let before = jar.metadata().unwrap();
    assert_eq!(fs::copy(changed, &jar).unwrap(), before.len());
    File::open(&jar).unwrap().set_modified(before.modified().unwrap()).unwrap();
    assert!(!old.check(&arguments, USUAL + 111_111));
}

#[test]
fn an_agent_that_rewrites_a_class_is_obeyed() {
    let setup = Setup::warm();
    fs::write(setup.0.path().join("agent.mf"), "Premain-Class: Main\n").unwrap();
    run(tool("jar", setup.0.path()).args(["cfm", "agent.jar", "agent.mf"]), 0);
    assert!(!setup.check(&["-javaagent:agent.jar", "Main"], USUAL + 1));
    setup.check(&["-javaagent:agent.jar", "Main"], USUAL + 1);
    setup.check(&["Main"], USUAL);
}

#[test]
fn a_class_is_verified_again_when_one_that_it_relied_on_has_changed() {
    let main = "class Base {} class Part extends Base {} public class Main { static Base make() { return new Part(); } \
        public static void main(String[] a) { System.out.print(make() != null); } }";
    let setup = Setup(compile("Main", main));
    assert_eq!(run(&mut setup.jvm(&WORTH_SAVING), 0)[0], "true");
    assert!(setup.info().contains(&format!("Files:  {FILES_OF_ONE_PROGRAM}")));
    fs::copy(compile("Part", "class Part {}").path().join("Part.class"), setup.0.path().join("Part.class")).unwrap();
    assert!(run(&mut setup.jvm(&WORTH_SAVING), 1)[1].contains("java.lang.VerifyError: Bad return type"));
}

#[test]
fn twenty_vms_may_start_at_once() {
    let setup = Setup::new();
    for _ in ["cold", "warm"] {
        let start = |_| setup.jvm(&["-Xbatch", "Main"]).stdout(Stdio::piped()).spawn().unwrap();
        for child in (0..20).map(start).collect::<Vec<_>>() {
            assert_eq!(String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(), output(USUAL));
        }
    }
    setup.check(&["Main"], USUAL);
    assert!(setup.check(&["Main"], USUAL));
    assert_eq!(setup.stores().len(), FILES_OF_ONE_PROGRAM + 1, "it has a snapshot too");
}

#[test]
fn damaged_files_are_replaced() {
    let setup = Setup::warm();
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.iter_mut().rev().step_by(997).take(500).for_each(|byte| *byte ^= 0x10),
        Vec::clear,
    ];
    for damage in damages {
        for store in setup.stores() {
            let mut bytes = fs::read(&store).unwrap();
            damage(&mut bytes);
            fs::write(store, bytes).unwrap();
        }
        setup.check(&["Main"], USUAL);
    }
    assert!(setup.check(&["Main"], USUAL));
}

#[test]
fn what_a_killed_writer_left_does_no_harm() {
    let setup = Setup::warm();
    fs::write(setup.folder().join("draft.jvmcache-part"), "half a store").unwrap();
    let other = ["-XX:CompileThreshold=999", "Main"];
    assert!(!setup.check(&other, USUAL) && setup.check(&other, USUAL));
}

#[test]
fn no_process_is_seen_by_the_program_or_outlives_it() {
    let main = "public class Main { public static void main(String[] a) { \
        System.out.print(ProcessHandle.current().children().count()); } }";
    let setup = Setup(compile("Main", main));
    let mark = format!("OUTLIVING={}", setup.0.path().display());
    assert_eq!(run(setup.jvm(&WORTH_SAVING).env("OUTLIVING", setup.0.path()), 0)[0], "0");
    let environments = fs::read_dir("/proc").unwrap().flatten().flat_map(|it| fs::read(it.path().join("environ")));
    assert!(!environments.into_iter().any(|environment| contains(&environment, mark.as_bytes())));
    assert_eq!(setup.stores().len(), FILES_OF_ONE_PROGRAM);
}

#[test]
fn a_home_that_is_missing_or_removed_is_not_made() {
    let main = r#"public class Main { public static void main(String[] a) throws Exception {
        new ProcessBuilder("rm", "-rf", System.getenv("HOME")).start().waitFor(); } }"#;
    let setup = Setup(compile("Main", main));
    let home = setup.0.path().join("home");
    let in_home = |arguments| {
        run(setup.jvm(arguments).env_remove("JVM_CACHE_DIR").env_remove("XDG_CACHE_HOME").env("HOME", &home), 0);
        home.join(".cache/jvm").exists()
    };
    assert!(!in_home(&["-version"]));
    fs::create_dir(&home).unwrap();
    assert!(in_home(&["-version"]) && !in_home(&["Main"]));
}

pub(super) fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[test]
fn nothing_that_a_program_reads_or_computes_is_saved() {
    const SECRET: u64 = 0x6d79_5365_6372_6574;
    const LENGTH: u32 = 0x0023_4567;
    let setup = Setup(compile("Secrets", include_str!("Secrets.java")));
    let compiled = || {
        let mut command = setup.jvm(&["-Xbatch", "-XX:+PrintCompilation", "Secrets"]);
        let [out, _] = run(command.env("SECRET", format!("{SECRET:x}")).env("LENGTH", LENGTH.to_string()), 0);
        out
    };
    let (cold, warm) = (compiled(), compiled());
    assert_eq!(cold.lines().last(), warm.lines().last());
    let is_restored = |name| warm.lines().any(|line| line.contains(name) && line.contains("from the cache"));
    assert!(
        ["Secrets::field", "Secrets::length", "Secrets::record", "Secrets::bound"].into_iter().all(is_restored),
        "{warm}"
    );
    assert!(cold.contains("Secrets::inLoop") && cold.contains("Template::"));
    assert!(!is_restored("Secrets::inLoop") && !is_restored("Template::"));

    let varying = |number: u64| {
        let groups = (0..64).step_by(7).map(|shift| number >> shift).take_while(|&rest| rest != 0);
        groups.map(|rest| rest as u8 & 0x7f | u8::from(rest > 0x7f) << 7).collect::<Vec<_>>()
    };
    let traces = [SECRET.to_le_bytes().into(), varying(SECRET), LENGTH.to_le_bytes().into(), varying(LENGTH.into())];
    for store in setup.stores().into_iter().map(|path| fs::read(path).unwrap()) {
        assert!(!contains(&store, &traces[0]) && !contains(&store, &traces[1]));
        // Four bytes turn up by chance in one of some thousand stores, but not once for each use.
        let count = |part: &[u8]| store.windows(part.len()).filter(|window| *window == part).count();
        assert!(count(&traces[2]) + count(&traces[3]) < 2);
    }
}

#[test]
fn a_full_or_read_only_disk_only_costs_time() {
    let setup = Setup::new();
    let mut full = Command::new("sh");
    full.args(["-c", r#"ulimit -f 64; exec "$0" Main"#, env!("CARGO_BIN_EXE_jvm")]);
    assert_eq!(run(full.current_dir(&setup.0).env("JVM_CACHE_DIR", setup.folder()), 0), [output(USUAL), String::new()]);
    assert!(setup.stores().is_empty());
    // Not even root can create anything there.
    let read_only = run(setup.jvm(&["Main"]).env("JVM_CACHE_DIR", "/proc/self/cache"), 0);
    assert_eq!(read_only, [output(USUAL), String::new()]);
}

#[test]
fn a_folder_that_others_can_write_is_ignored() {
    let setup = Setup::warm();
    fs::set_permissions(setup.folder(), Permissions::from_mode(0o777)).unwrap();
    assert!(!setup.check(&["Main"], USUAL));
    assert!(setup.info().contains("other users can write to it"));
}

#[test]
fn a_program_is_known_under_temporary_names_and_in_another_order() {
    let setup = Setup::new();
    setup.pack("boot-1.jar");
    let path = |name: &str| setup.0.path().join(name);
    assert!(!setup.check(&["-jar", "boot-1.jar"], USUAL));
    fs::rename(path("boot-1.jar"), path("tmp.QwErTy.jar")).unwrap();
    assert!(setup.check(&["-jar", "tmp.QwErTy.jar"], USUAL), "it has the same size");
    fs::write(path("boot-22.jar"), [&b"#!/bin/sh\n"[..], &fs::read(path("tmp.QwErTy.jar")).unwrap()].concat()).unwrap();
    assert!(setup.check(&["-jar", "boot-22.jar"], USUAL), "it has the same name, but for its digits");
    fs::rename(path("boot-22.jar"), path("other.jar")).unwrap();
    assert!(!setup.check(&["-jar", "other.jar"], USUAL), "it has neither");

    assert!(!setup.check(&["-cp", "/tmp/run-1:other.jar:.", "Main"], USUAL));
    assert!(setup.check(&["-cp", "other.jar:.:/tmp/another-run", "Main"], USUAL));
}

#[test]
fn a_loader_of_jars_inside_jars_is_served() {
    let (setup, loader) = (Setup::new(), compile("Nested", include_str!("Nested.java")));
    setup.pack("inner.jar");
    run(tool("jar", setup.0.path()).args(["cf", "fat.jar", "inner.jar"]), 0);
    let arguments = ["-cp", loader.path().to_str().unwrap(), "Nested", "fat.jar"];
    assert!(!setup.check(&arguments, USUAL) && setup.check(&arguments, USUAL));

    // The same bytes could be anything, if they are from no archive that the VM knows of.
    run(&mut setup.jvm(&["--cache", "clear"]), 0);
    fs::rename(setup.0.path().join("fat.jar"), setup.0.path().join("received")).unwrap();
    let arguments = ["-cp", loader.path().to_str().unwrap(), "Nested", "received"];
    assert!(!setup.check(&arguments, USUAL) && !setup.check(&arguments, USUAL));
}

#[test]
fn a_server_that_is_killed_has_saved_as_it_ran() {
    let setup = Setup::new();
    let mut server = setup.jvm(&["-Xbatch", "-Dserve=true", "Main"]);
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    // A copy of the cache has what a kill would leave, and the runs that try it teach the original nothing.
    let is_saved = || {
        let copy = Setup::new();
        let parent = copy.folder().with_file_name("");
        fs::create_dir_all(&parent).unwrap();
        Command::new("cp").arg("-a").arg(setup.folder()).arg(parent).stderr(Stdio::null()).status().unwrap();
        copy.check(&["Main"], USUAL)
    };
    let was_saved = (0..200).any(|_| is_saved());
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(was_saved && setup.check(&["Main"], USUAL));
}

#[test]
fn a_cache_serves_copies_of_the_vm_and_is_only_read_when_it_is_locked() {
    let setup = Setup::warm();
    let lock = File::open(setup.folder().join("writer.jvmcache-lock")).unwrap();
    lock.lock().unwrap();
    let mut copy = Command::new("sh");
    let script = r#"cp "$0" jvm && exec ./jvm -Xbatch -XX:+PrintCompilation Main"#;
    copy.args(["-c", script, env!("CARGO_BIN_EXE_jvm")]).current_dir(&setup.0).env("JVM_CACHE_DIR", setup.folder());
    assert!(run(&mut copy, 0)[0].lines().any(|line| line.contains("Main::step") && line.contains("from the cache")));
}
