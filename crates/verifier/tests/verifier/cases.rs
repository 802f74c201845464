//! Classes that each break one rule, or only just keep it.

use jvm_classfile::model::{Attribute, Body, Class, Code};
use jvm_classfile::{ClassFile, access, opcode};
use jvm_verifier::{Classes, Error};

use crate::assemble::assemble;
use crate::reference::{self, LIBRARY};

/// The expected verdict, header and body of each case.
pub fn cases() -> Vec<[String; 3]> {
    let case = |text: &str| {
        let lines: Vec<_> = text.lines().map(|line| line.replace(" Object ", " java/lang/Object ")).collect();
        lines.try_into().unwrap()
    };
    include_str!("cases.txt").split("\n\n").skip(1).map(case).collect()
}

#[test]
fn each_case_gets_its_verdict_in_hotspots_words() {
    let (mut labels, mut classes, mut faults) = (Vec::new(), Vec::new(), Vec::new());
    for [expected, header, body] in cases() {
        let verdict = reference::ours(&assemble(&header, &body));
        if verdict.kind != expected && !verdict.message.starts_with(&expected) {
            faults.push(format!("{header}: {body}\nexpected {expected}, got {verdict:?}"));
        }
        for version in ["52", "50", "49"] {
            let header = header.replacen("52", version, 1);
            classes.push(assemble(&header, &body));
            labels.push(format!("{header}: {body}"));
        }
    }
    for ((label, bytes), theirs) in labels.iter().zip(&classes).zip(reference::hotspot(&classes)) {
        let ours = reference::ours(bytes);
        // Type inference adds details to HotSpot's one line.
        let message = if ours.message.starts_with("(class:") { ours.summary() } else { &ours.message };
        // Older updates of JDK 17 reject a handler around `super()` by a rule of its own.
        let other_words = ours.kind == "NoClassDefFoundError" || theirs.message.contains("start of a try block");
        if ours.kind != theirs.kind || message != theirs.message && !other_words {
            faults.push(format!("{label}\n   ours: {ours:?}\nHotSpot: {theirs:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn an_error_names_the_place_and_the_types() {
    for version in [49, 52] {
        let bytes = assemble(&format!("{version} java/lang/Object m ()I 1 0"), "fconst_0, ireturn");
        let Err(Error::Verify(error)) = reference::classes().verify(&ClassFile::parse(&bytes[..]).unwrap()) else {
            panic!()
        };
        assert_eq!((error.method(), error.offset(), error.instruction()), ("m()I", Some(1), Some("ireturn")));
        assert_eq!((error.expected(), error.found()), (Some("integer"), Some("float")));
    }
}

#[test]
fn only_the_classes_that_decide_are_loaded() {
    let body = "aload_0, invokestatic Unused a (Ljava/lang/Runnable;)LOther;, aload_1, areturn";
    let bytes = assemble("52 java/lang/Object m (LUnused;Ljava/lang/Long;)Ljava/lang/Number; 2 2", body);
    let mut loaded = Vec::new();
    let mut classes = Classes::new(|name: &str| {
        loaded.push(name.to_owned());
        LIBRARY.get(name).map(Vec::as_slice)
    });
    classes.verify(&ClassFile::parse(&bytes[..]).unwrap()).unwrap();
    assert_eq!(loaded, ["Object", "Runnable", "Number", "Long"].map(|name| format!("java/lang/{name}")));
}

#[test]
fn inference_refuses_to_keep_too_much() {
    let branches: String = (0..200).map(|number| format!("goto a{number}, a{number}:,")).collect();
    let body = format!("iconst_0, wide 54 255 254, {branches} return");
    let verdict = reference::ours(&assemble("49 java/lang/Object m ()V 1 65535", &body));
    assert_eq!(verdict.message, "Method 'void T.m()' is too complex to verify");
}

#[test]
fn version_50_never_fails_over_past_an_unreadable_stack_map() {
    let verdict = |frame: &[u8]| {
        // `m` lacks a frame, which inference forgives.
        let mut class = Class::parse(&assemble("50 java/lang/Object m ()V 1 0", "goto a, a:, return")).unwrap();
        let mut table = Attribute::new(&mut class.pool, Body::StackMapTable(Vec::new())).unwrap();
        table.body = Body::Unknown([&[0, 1], frame].concat());
        let code = Code { bytecode: vec![opcode::NOP, opcode::RETURN], attributes: vec![table], ..Code::default() };
        class.add_method(access::STATIC, "later", "()V", Some(code)).unwrap();
        reference::ours(&class.to_bytes().unwrap()).kind
    };
    assert_eq!([verdict(&[1]), verdict(&[200])], ["OK", "ClassFormatError"]);
    // Two appended locals: `Uninitialized` with a bad offset, then an `int` or an unknown type.
    assert_eq!([verdict(&[253, 0, 1, 8, 0, 9, 1]), verdict(&[253, 0, 1, 8, 0, 9, 99])], ["OK", "ClassFormatError"]);
}
