//! The snapshot: that a program's second run has one, and that nothing tells that run from one without.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::cache::contains;
use super::{compile, jvm, run, tool};

const PROGRAM: &str = r#"
import java.lang.instrument.*;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;
import java.util.*;
import java.util.concurrent.*;

public class Main {
    public static void main(String[] args) throws Exception {
        long before = loaded();
        new Phaser(1).arrive();
        System.out.println("loads " + (loaded() > before));
        System.out.println(new PriorityBlockingQueue<Integer>() + " " + new ArrayBlockingQueue<Integer>(1).offer(1));
        try { new PriorityBlockingQueue<Integer>().remove(); } catch (NoSuchElementException e) { System.out.println("empty"); }
        var full = new ArrayBlockingQueue<>(1, false, List.of(1));
        try { full.add(2); } catch (IllegalStateException e) { System.out.println(e.getMessage()); }
        System.out.println(System.getProperty("word") + " " + System.getenv("WORD") + " " + TimeZone.getDefault().getID());
        System.out.println(String.class.getDeclaredField("hash").trySetAccessible());
        if (args.length > 0) System.out.println(Class.forName(args[0]).getMethod("newInstance").invoke(null) != null);
        if (args.length > 0) javax.xml.parsers.DocumentBuilderFactory.newInstance().newDocumentBuilder().newDocument();
    }

    /** The beans' providers are loaded in a random order. */
    static long loaded() {
        return Boolean.getBoolean("uncounted") ? 0 : ManagementFactory.getClassLoadingMXBean().getTotalLoadedClassCount();
    }

    /** Changes a class of the library that has subclasses and callers in the snapshot. */
    public static void premain(String options, Instrumentation instrumentation) {
        instrumentation.addTransformer(new ClassFileTransformer() {
            public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
                if (!"java/util/AbstractQueue".equals(name)) return null;
                bytes[new String(bytes, StandardCharsets.ISO_8859_1).indexOf("Queue full")] = 'q';
                return bytes;
            }
        });
    }
}"#;
const USUAL: &str = "loads true\n[] true\nempty\nQueue full\nnull null UTC\nfalse\n";
/// It is compiled as it runs, which makes even a short run worth saving.
const OPTIONS: [&str; 2] = ["-Xbatch", "-XX:CompileThreshold=200"];

struct Setup(TempDir);

impl Setup {
    /// After the run that leaves a plan.
    fn planned() -> Setup {
        let setup = Setup(compile("Main", PROGRAM));
        assert_eq!(setup.outcome(&mut setup.jvm(&["Main"])), (USUAL.into(), false));
        setup
    }

    fn jvm(&self, arguments: &[&str]) -> Command {
        let mut command = jvm(self.0.path(), &OPTIONS);
        command.args(arguments).env("JVM_CACHE_DIR", self.0.path().join("a cache/茶")).env("TZ", "UTC");
        command
    }

    /// What the program prints, and whether it has started from a snapshot.
    fn outcome(&self, command: &mut Command) -> (String, bool) {
        let [out, log] = run(command.env("JVM_LOG", "jvm_archive=debug"), 0);
        (out, log.contains("snapshot restored=true"))
    }

    fn is_restored(&self) -> bool {
        let (out, is_restored) = self.outcome(&mut self.jvm(&["Main"]));
        assert_eq!(out, USUAL);
        is_restored
    }

    /// A name is padded in memory, and in no other file.
    fn snapshot(&self) -> PathBuf {
        let mut files = fs::read_dir(self.0.path().join("a cache/茶")).unwrap().map(|entry| entry.unwrap().path());
        files.find(|path| contains(&fs::read(path).unwrap(), b"java/util/concurrent/Phaser\0\0")).unwrap()
    }
}

#[test]
fn a_run_from_a_snapshot_has_its_own_surroundings_and_leaves_none_of_them_there() {
    const SECRET: &str = "nobody-else-may-know";
    let setup = Setup::planned();
    let mut command = setup.jvm(&[&format!("-Dword={SECRET}"), "--add-opens=java.base/java.lang=ALL-UNNAMED", "Main"]);
    let expected = USUAL.replace("null null UTC\nfalse", &format!("{SECRET} {SECRET} Asia/Tokyo\ntrue"));
    assert_eq!(setup.outcome(command.env("WORD", SECRET).env("TZ", "Asia/Tokyo")), (expected, true));
    let bytes = fs::read(setup.snapshot()).unwrap();
    let holds = |text: &str| contains(&bytes, text.as_bytes());

    assert!(!holds(SECRET) && !holds("a cache") && !holds("/lib/modules") && !holds("Tokyo"));
    assert!(setup.is_restored());
    assert!(!setup.outcome(&mut setup.jvm(&["-Xverify:all", "Main"])).1);
}

#[test]
fn classes_are_loaded_and_initialised_in_the_same_order() {
    let setup = Setup::planned();
    let steps = |share: &str| {
        let mut command = setup.jvm(&[share, "-verbose:class", "-Duncounted=true", "Main"]);
        let [_, log] = run(command.env("JVM_LOG", "jvm_archive=debug,jvm_loader::event=debug"), 0);
        // The library's own threads may load its other packages at any time. A hidden class's name ends in a number.
        let own = log
            .lines()
            .skip_while(|line| !line.contains("class=Main "))
            .filter(|line| line.contains(" class=java.util."));
        let steps: Vec<_> =
            own.map(|line| line.split_once("event: ").unwrap().1.split("/0x").next().unwrap().to_owned()).collect();
        (steps, log.contains("snapshot restored=true"))
    };
    let (plain, restored) = (steps("-Xshare:off"), steps("-Xshare:auto"));
    assert!(plain.0.iter().any(|step| step.starts_with("initialising") && step.contains("Phaser")));
    assert_eq!((plain.1, restored), (false, (plain.0, true)));
}

#[test]
fn an_agent_that_rewrites_a_prepared_class_is_obeyed() {
    let setup = Setup::planned();
    fs::write(setup.0.path().join("agent.mf"), "Premain-Class: Main\n").unwrap();
    run(tool("jar", setup.0.path()).args(["cfm", "agent.jar", "agent.mf"]), 0);
    let rewritten = setup.outcome(&mut setup.jvm(&["-javaagent:agent.jar", "Main"]));
    assert_eq!(rewritten, (USUAL.replace("Queue full", "queue full"), true));
    assert!(setup.is_restored());
}

#[test]
fn it_grows_with_what_the_program_needs() {
    let setup = Setup::planned();
    assert!(setup.is_restored());
    let size = setup.snapshot().metadata().unwrap().len();
    for _ in ["plans", "makes"] {
        let outcome = setup.outcome(&mut setup.jvm(&["Main", "javax.xml.transform.TransformerFactory"]));
        assert_eq!(outcome, (format!("{USUAL}true\n"), true));
    }
    assert!(setup.snapshot().metadata().unwrap().len() > size);
    assert!(setup.is_restored());
}

#[test]
fn a_damaged_one_is_not_used_and_is_made_again() {
    let setup = Setup::planned();
    assert!(setup.is_restored());
    for part in [1, 50, 95] {
        let (path, mut bytes) = (setup.snapshot(), fs::read(setup.snapshot()).unwrap());
        let position = bytes.len() / 100 * part;
        bytes[position] ^= 1;
        fs::write(path, bytes).unwrap();
        assert!(!setup.is_restored() && setup.is_restored());
    }
    let file = fs::File::options().write(true).open(setup.snapshot()).unwrap();
    file.set_len(file.metadata().unwrap().len() / 2).unwrap();
    assert!(setup.is_restored());
}

#[test]
fn many_runs_may_want_it_made_at_once() {
    let setup = Setup::planned();
    let start = |_| setup.jvm(&["Main"]).stdout(Stdio::piped()).spawn().unwrap();
    for child in (0..10).map(start).collect::<Vec<_>>() {
        assert_eq!(String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(), USUAL);
    }
    assert!(setup.is_restored());
}

#[test]
fn a_full_disk_or_a_killed_maker_only_costs_time() {
    let setup = Setup::planned();
    let limited = |limit: &str| {
        let (plain, mut shell) = (setup.jvm(&["Main"]), Command::new("sh"));
        shell.args(["-c", &format!(r#"{limit}; exec "$0" "$@""#)]).arg(plain.get_program()).args(plain.get_args());
        shell.current_dir(&setup.0).envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        setup.outcome(&mut shell)
    };
    assert_eq!(limited("ulimit -f 64"), (USUAL.into(), false));
    fs::write(setup.0.path().join("a cache/茶/draft.jvmcache-part"), "half a snapshot").unwrap();
    assert!(setup.is_restored());
}
