//! Runs the same class files here and on HotSpot, and compares the method chosen or the error and its message.

use std::fmt::Write;
use std::process::Command;

use jvm_classfile::access::*;
use jvm_loader::*;

use crate::builder::{OBJECT, Op, Spec, Use, WHO, class, interface};
use crate::java_home;
use crate::mock::{Mock, World};

/// The classes of loader `'one'`, and of its child `'two'`. The last one is initialised and called.
#[derive(Debug)]
struct Scenario(Vec<Spec>, Vec<Spec>);

#[test]
fn definition_errors() {
    let alone = |specs: &[Spec]| Scenario(vec![], specs.to_vec());
    let sealed = |spec: Spec, name| spec.lists("PermittedSubclasses", &[name]);
    let hidden_away = class("p/A").flags(SUPER);
    let final_method = |flags| class("p/A").method(flags | FINAL, "m", WHO);
    let overrider = class("q/B").extends("p/A").method(PUBLIC, "m", WHO);
    let malformed = |spec: Spec| spec.field(PUBLIC | PRIVATE, "f", "I");
    compare_exactly(vec![
        ("UnsupportedClassVersion", alone(&[class("p/A").version(62, 0)])),
        ("UnsupportedClassVersion", alone(&[class("p/A").version(44, 0)])),
        ("UnsupportedClassVersion", alone(&[class("p/A").version(61, 1)])),
        ("UnsupportedClassVersion", alone(&[class("p/A").version(61, 65535)])),
        ("UnsupportedClassVersion", alone(&[class("p/A").version(60, 65535)])),
        ("ok", alone(&[class("p/A").version(55, 7)])),
        ("NoClassDefFound", alone(&[class("p/A").flags(MODULE)])),
        ("NoClassDefFound: p/I", alone(&[class("p/A").extends("p/S").implements("p/I")])),
        ("NoClassDefFound: p/I", alone(&[malformed(class("p/A").implements("p/I"))])),
        ("ClassFormat", alone(&[malformed(class("p/A").extends("p/S"))])),
        ("ClassFormat", alone(&[class("p/A").extends("")])),
        ("ClassFormat", alone(&[class("p/S"), interface("p/I").extends("p/S")])),
        ("ClassCircularity", alone(&[class("p/A").extends("p/A")])),
        ("ClassCircularity", alone(&[class("p/B").extends("p/A"), class("p/A").extends("p/B")])),
        (
            "ClassCircularity",
            alone(&[interface("I").implements("J"), interface("J").implements("I"), class("A").implements("I")]),
        ),
        ("IncompatibleClassChange", alone(&[interface("p/I"), class("p/A").extends("p/I")])),
        ("IncompatibleClassChange", alone(&[class("p/S"), class("p/A").implements("p/S")])),
        ("IncompatibleClassChange", alone(&[class("p/A").extends("java/lang/String")])),
        ("IncompatibleClassChange", alone(&[sealed(class("p/A"), "p/X"), class("p/B").extends("p/A")])),
        ("IncompatibleClassChange", alone(&[sealed(interface("p/I"), "p/X"), class("p/B").implements("p/I")])),
        ("IncompatibleClassChange", alone(&[sealed(interface("p/I"), "p/X"), interface("p/J").implements("p/I")])),
        ("IncompatibleClassChange", alone(&[sealed(class("p/A"), "q/B"), class("q/B").flags(SUPER).extends("p/A")])),
        ("IncompatibleClassChange", Scenario(vec![sealed(class("p/A"), "p/B")], vec![class("p/B").extends("p/A")])),
        ("ok", alone(&[sealed(class("p/A"), "q/B"), class("q/B").extends("p/A")])),
        ("IllegalAccess", alone(&[hidden_away.clone(), class("q/B").extends("p/A")])),
        ("IllegalAccess", Scenario(vec![hidden_away.flags(ABSTRACT)], vec![class("p/B").extends("p/A")])),
        ("IllegalAccess", alone(&[interface("p/I").flags(INTERFACE | ABSTRACT), class("q/B").implements("p/I")])),
        ("IllegalAccess", alone(&[class("p/A").extends("jdk/internal/reflect/MagicAccessorImpl")])),
        ("IncompatibleClassChange", alone(&[final_method(PROTECTED), overrider.clone()])),
        ("ok", alone(&[final_method(PUBLIC | STATIC), overrider.clone()])),
        ("ok", alone(&[final_method(0), overrider.clone()])),
        ("ok", alone(&[final_method(PRIVATE), overrider])),
    ]);
}

#[test]
fn resolution_errors() {
    let main = || class("q/Main");
    let alone = |specs: &[Spec]| Scenario(vec![], specs.to_vec());
    let field = |flags| class("p/A").field(flags | STATIC, "f", "Lp/T;");
    let reader = || main().uses(Op::GetStatic, "", "p/A", "f", "Lp/T;");
    let host = |name| class(name).method(PRIVATE | STATIC, "m", WHO);
    let member = |host| main().lists("NestHost", &[host]).uses(Op::Static, "", host, "m", WHO);
    let constructor = "(Ljava/lang/String;)V";
    compare_exactly(vec![
        ("NoClassDefFound", alone(&[reader()])),
        ("NoSuchField", alone(&[class("p/A"), reader()])),
        ("IllegalAccess", alone(&[field(PUBLIC).flags(SUPER), reader()])),
        ("IllegalAccess", alone(&[field(PRIVATE), reader()])),
        ("IllegalAccess", Scenario(vec![field(PROTECTED)], vec![reader()])),
        ("ok", alone(&[field(PROTECTED), reader().extends("p/A")])),
        (
            "ok",
            alone(&[
                field(PRIVATE),
                interface("p/I").field(PUBLIC | STATIC | FINAL, "f", "Lp/T;"),
                class("p/B").extends("p/A").implements("p/I"),
                main().uses(Op::GetStatic, "", "p/B", "f", "Lp/T;"),
            ]),
        ),
        ("NoSuchMethod", alone(&[main().uses(Op::Static, "", OBJECT, "m", "([[Lp/T;Lp/T;)[I")])),
        (
            "NoSuchMethod",
            alone(&[
                class("p/A").extends("java/lang/Error"),
                main().uses(Op::Special, "p/A", "p/A", "<init>", constructor),
            ]),
        ),
        ("IncompatibleClassChange", alone(&[interface("p/I"), main().uses(Op::Static, "", "p/I", "m", WHO)])),
        ("IncompatibleClassChange", alone(&[main().uses(Op::Static, "", OBJECT, "m", WHO).through_interface()])),
        (
            "IncompatibleClassChange",
            alone(&[interface("p/I"), main().uses(Op::Virtual, "q/Main", "p/I", "m", WHO).implements("p/I")]),
        ),
        ("IncompatibleClassChange", alone(&[main().uses(Op::Interface, "q/Main", "q/Main", "m", WHO)])),
        ("q/Host", alone(&[host("q/Host").lists("NestMembers", &["q/Main"]), member("q/Host")])),
        ("IllegalAccess", alone(&[host("q/Host"), member("q/Host")])),
        ("IllegalAccess", alone(&[host("p/Host").lists("NestMembers", &["q/Main"]), member("p/Host")])),
        (
            "IllegalAccess",
            alone(&[host("q/A"), main().lists("NestHost", &["q/Gone"]).uses(Op::Static, "", "q/A", "m", WHO)]),
        ),
        ("ClassCast", alone(&[class("p/A"), main().uses(Op::Cast, "q/Main", "[[Lp/A;", "", "")])),
        ("ClassCast", alone(&[main().uses(Op::Cast, "q/Main", "[I", "", "")])),
        ("ClassCast", Scenario(vec![class("p/A")], vec![main().uses(Op::Cast, "q/Main", "p/A", "", "")])),
        ("IllegalAccess", alone(&[class("p/A").flags(SUPER), main().uses(Op::Cast, "q/Main", "[Lp/A;", "", "")])),
    ]);
}

#[test]
fn constraint_violations() {
    let takes = "([Lp/T;)V";
    let touch = |spec: Spec| spec.uses(Op::Cast, "p/T", OBJECT, "", "");
    let library = touch(class("p/A").field(PUBLIC | STATIC, "f", "Lp/T;").method(PUBLIC, "m", takes));
    let one = vec![class("p/T"), library, interface("p/I").method(PUBLIC | ABSTRACT, "m", takes)];
    let load_in_one = |spec: Spec| spec.uses(Op::Virtual, "p/A", "p/A", "call", "()Ljava/lang/Object;");
    let both_loaded = || load_in_one(touch(class("q/Main")));
    let call = |spec: Spec| spec.uses(Op::Virtual, "p/A", "p/A", "m", takes);
    let create_b = || both_loaded().uses(Op::Cast, "q/B", OBJECT, "", "");
    let b = || class("q/B").method(PUBLIC, "m", takes);
    let scenario = |two: &[Spec]| Scenario(one.clone(), [&[class("p/T")], two].concat());
    compare_exactly(vec![
        ("ok", scenario(&[both_loaded()])),
        ("ok", scenario(&[touch(call(class("q/Main")))])),
        ("Linkage", scenario(&[call(both_loaded())])),
        ("Linkage", scenario(&[both_loaded().uses(Op::GetStatic, "", "p/A", "f", "Lp/T;")])),
        ("Linkage", scenario(&[both_loaded().uses(Op::Interface, "q/Main", "p/I", "m", takes)])),
        ("Linkage", scenario(&[touch(load_in_one(call(class("q/Main"))))])),
        ("Linkage", scenario(&[load_in_one(call(touch(class("q/Main"))))])),
        ("Linkage", scenario(&[b().extends("p/A"), create_b()])),
        ("Linkage", scenario(&[b().implements("p/I"), create_b()])),
    ]);
}

#[test]
fn selection_errors() {
    let with = |name, flags| interface(name).method(PUBLIC | flags, "m", WHO);
    let (bare, both) = (class("A").implements("I"), class("A").implements("I").implements("J"));
    let mut cases = Vec::new();
    for (virtually, through_interface, specs) in [
        ("AbstractMethod: Receiver", "AbstractMethod", vec![with("I", ABSTRACT), bare.clone()]),
        ("AbstractMethod: Method", "AbstractMethod", vec![with("I", ABSTRACT).method(PUBLIC, "n", WHO), bare.clone()]),
        ("IncompatibleClassChange", "AbstractMethod", vec![with("I", 0), with("J", 0), both.clone()]),
        ("J", "J", vec![with("I", ABSTRACT), with("J", 0), both]),
        ("AbstractMethod", "AbstractMethod", vec![with("I", 0), bare.clone().method(PUBLIC | ABSTRACT, "m", WHO)]),
        ("A", "IllegalAccess", vec![with("I", 0), bare.method(PROTECTED, "m", WHO)]),
    ] {
        let scenario = |caller| Scenario(vec![], [&specs[..], &[caller]].concat());
        cases.push((virtually, scenario(class("Main").uses(Op::Virtual, "A", "A", "m", WHO))));
        cases.push((through_interface, scenario(class("Main").uses(Op::Interface, "A", "I", "m", WHO))));
        cases.push((
            virtually.split(':').next().unwrap(),
            scenario(class("Main").extends("A").uses(Op::Special, "Main", "A", "m", WHO)),
        ));
    }
    compare_exactly(cases);
}

#[test]
fn random_hierarchies() {
    let mut random = fastrand::Rng::with_seed(5);
    let scenarios: Vec<Scenario> = (0..4000).map(|_| random_hierarchy(&mut random)).collect();
    // These messages can name the stubs that HotSpot makes up for default methods. `selection_errors` has the usual ones.
    let vague = ["java.lang.AbstractMethodError", "java.lang.IncompatibleClassChangeError: Conflicting"];
    let differences = differences(&scenarios.iter().collect::<Vec<_>>(), &vague);
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
}

/// Up to four interfaces and a chain of up to four classes in two packages, some with a method `m`, and a call of it.
fn random_hierarchy(random: &mut fastrand::Rng) -> Scenario {
    let mut specs: Vec<Spec> = Vec::new();
    let interfaces = if random.bool() { random.usize(1..=4) } else { 0 };
    let count = interfaces + random.usize(1..=4);
    let mut direct = Vec::new();
    for index in 0..count {
        let package = random.choice(["p", "q"]).unwrap();
        let (mut spec, choices) = if index < interfaces {
            let choices = vec![PUBLIC, PUBLIC, PUBLIC | ABSTRACT, PUBLIC | ABSTRACT, PUBLIC | STATIC, PRIVATE];
            (interface(&format!("{package}/I{index}")), choices)
        } else {
            let superclass = if index == interfaces { OBJECT } else { &specs[index - 1].name };
            let mut choices = vec![PUBLIC, PUBLIC, PUBLIC | ABSTRACT, PROTECTED, PUBLIC | STATIC];
            // HotSpot 17 can crash when a package-private method meets an interface's, and lets a private one
            // hide a default method.
            if interfaces == 0 {
                choices.extend([0, 0, 0, 0, ABSTRACT, FINAL, PRIVATE]);
            }
            (class(&format!("{package}/C{index}")).extends(superclass), choices)
        };
        direct = (0..index.min(interfaces)).filter(|_| random.u8(0..3) == 0).collect();
        for &each in &direct {
            spec = spec.implements(&specs[each].name);
        }
        if random.u8(0..10) < if index < interfaces || interfaces == 0 { 8 } else { 3 } {
            spec = spec.method(random.choice(choices).unwrap(), "m", WHO);
        }
        specs.push(spec);
    }

    let receiver = specs[count - 1].name.clone();
    let target = random.usize(0..count);
    let referenced = specs[target].name.clone();
    specs[count - 1] = if random.u8(0..4) == 0 && (target >= interfaces || direct.contains(&target)) {
        let caller = specs[count - 1].clone().uses(Op::Special, &receiver, &referenced, "m", WHO);
        if target < interfaces { caller.through_interface() } else { caller }
    } else {
        let op = if target < interfaces { Op::Interface } else { Op::Virtual };
        let caller = class(random.choice(["p/Main", "q/Main"]).unwrap()).uses(op, &receiver, &referenced, "m", WHO);
        specs.push(caller);
        return Scenario(vec![], specs);
    };
    Scenario(vec![], specs)
}

/// Each scenario comes with the start of its outcome, so that it is known to test what it was written for.
fn compare_exactly(cases: Vec<(&str, Scenario)>) {
    let differences = differences(&cases.iter().map(|case| &case.1).collect::<Vec<_>>(), &[]);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    let world = jdk_world();
    for (expected, scenario) in &cases {
        let outcome = run_here(&world, scenario).replace("java.lang.", "").replacen("Error", "", 1);
        assert!(outcome.starts_with(expected), "expected {expected}, got {outcome}");
    }
}

/// Two outcomes count as the same if both start with one of `vague`.
fn differences(scenarios: &[&Scenario], vague: &[&str]) -> Vec<String> {
    let world = jdk_world();
    let outcomes = scenarios.iter().zip(run_on_hotspot(scenarios));
    let outcomes = outcomes.map(|(scenario, theirs)| (scenario, run_here(&world, scenario), theirs));
    let describe = |(scenario, ours, theirs)| format!("{scenario:?}\n   here: {ours}\nHotSpot: {theirs}");
    let alike = |a: &str, b: &str| a == b || vague.iter().any(|start| a.starts_with(start) && b.starts_with(start));
    outcomes.filter(|(_, ours, theirs)| !alike(ours, theirs)).map(describe).collect()
}

fn jdk_world() -> World {
    World::with(Config {
        boot_sources: vec![Source::image(java_home().join("lib/modules")).unwrap()],
        ..Config::default()
    })
}

fn run_on_hotspot(scenarios: &[&Scenario]) -> Vec<String> {
    let mut input = String::new();
    for Scenario(one, two) in scenarios {
        for (loader, spec) in one.iter().map(|spec| ("one", spec)).chain(two.iter().map(|spec| ("two", spec))) {
            write!(input, "{loader}:{}:", spec.name).unwrap();
            spec.bytes().iter().for_each(|byte| write!(input, "{byte:02x}").unwrap());
            input.push(' ');
        }
        input.push('\n');
    }
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("scenarios");
    std::fs::write(&file, input).unwrap();
    let output = Command::new(java_home().join("bin/java"))
        .args([
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/loader/Driver.java"),
        ])
        .arg(file)
        .current_dir(&directory)
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<String> = text.lines().take_while(|line| !line.starts_with('#')).map(String::from).collect();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "HotSpot stopped at\n{:?}\n{stderr}", scenarios.get(lines.len()));
    lines
}

fn run_here(world: &World, Scenario(one, two): &Scenario) -> String {
    let parent = world.loader("one", None, one);
    let loader = world.loader("two", Some(&parent), two);
    let mut interpreter =
        Interpreter { registry: &world.registry, host: world.host(), specs: one.iter().chain(two).collect() };
    let main = interpreter.host.initialize(&loader, &two.last().unwrap().name);
    main.map_err(Thrown::from).and_then(|main| interpreter.call(&main)).unwrap_or_else(|thrown| thrown.0)
}

struct Thrown(String);

impl From<LinkError> for Thrown {
    fn from(error: LinkError) -> Thrown {
        Thrown(error.to_string())
    }
}

/// Does for a [`Use`] what a VM does for its instructions.
struct Interpreter<'a> {
    registry: &'a Registry,
    host: Mock<'a>,
    specs: Vec<&'a Spec>,
}

impl Interpreter<'_> {
    fn call(&mut self, from: &Class) -> Result<String, Thrown> {
        let spec = *self.specs.iter().find(|spec| spec.name.as_bytes() == from.name()).unwrap();
        spec.uses.iter().try_fold("ok".to_owned(), |_, each| self.execute(from, each))
    }

    fn execute(&mut self, from: &Class, each: &Use) -> Result<String, Thrown> {
        let (registry, host) = (self.registry, &mut self.host);
        let (name, descriptor) = (each.name.as_bytes(), each.descriptor.as_bytes());
        let mut receiver = from.clone();
        if !each.receiver.is_empty() {
            receiver = registry.resolve_class(host, from, each.receiver.as_bytes(), Cause::New)?;
            registry.initialize(host, &receiver, Cause::New)?;
        }
        let referenced = registry.resolve_class(host, from, each.class.as_bytes(), Cause::Resolution)?;
        match each.op {
            Op::Cast if receiver.is_subtype_of(&referenced) => return Ok("ok".into()),
            Op::Cast => {
                return Err(Thrown(format!("java.lang.ClassCastException: {}", describe_cast(&receiver, &referenced))));
            }
            Op::GetStatic => {
                return Ok(registry
                    .resolve_field(host, Some(from), &referenced, name, descriptor)
                    .map(|_| "ok".into())?);
            }
            _ => {}
        }
        if matches!(each.op, Op::Static | Op::Special) {
            check_reference_kind(&referenced, name, descriptor, each.interface_ref)?;
        }
        let resolved = registry.resolve_method(host, Some(from), &referenced, name, descriptor, each.interface_ref)?;
        let incompatible = |message| Err(LinkError::new(ErrorKind::IncompatibleClassChange, message).into());
        let selected = match each.op {
            Op::Static => resolved,
            Op::Special => select_special(from, &referenced, &resolved)?,
            _ if resolved.is_static() => {
                let expected =
                    if each.op == Op::Virtual { "Expecting non-static" } else { "Expected instance not static" };
                return incompatible(format!("{expected} method '{}'", resolved.external_name()));
            }
            _ if !receiver.is_subtype_of(&referenced) => {
                return incompatible(format!(
                    "Class {receiver:?} does not implement the requested interface {referenced:?}"
                ));
            }
            Op::Virtual => select_for_call(Call::Virtual, &receiver, &resolved)?,
            _ => select_for_call(Call::Interface, &receiver, &resolved)?,
        };
        match each.descriptor.as_str() {
            WHO => Ok(String::from_utf8_lossy(selected.class().name()).into()),
            _ if name == b"call" => self.call(selected.class()),
            _ => Ok("ok".into()),
        }
    }
}
