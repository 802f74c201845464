//! Strings, descriptors and signatures.

use jvm_classfile::signature::{ClassSignature, MAX_DEPTH, MethodSignature, Type};
use jvm_classfile::{ErrorKind, descriptor, mutf8};

#[test]
fn every_utf16_unit_round_trips() {
    let units: Vec<u16> = (0..=u16::MAX).rev().collect();
    let bytes = mutf8::from_utf16(&units);
    assert!(mutf8::is_valid(&bytes) && !bytes.contains(&0));
    assert_eq!(mutf8::to_utf16(&bytes), units);
}

#[test]
fn modified_utf8_differs_from_utf8() {
    let encoded = b"\xC0\x80\xED\xA0\xBD\xED\xB8\x80";
    assert_eq!(*mutf8::from_str("\0\u{1F600}"), *encoded);
    assert_eq!(mutf8::to_string_lossy(encoded), "\0\u{1F600}");
    assert_eq!(mutf8::to_string_lossy(&encoded[..5]), "\0\u{FFFD}");
    for bad in [&b"\0"[..], b"\x80", b"\xC1\x81", b"\xE2\x82", "\u{1F600}".as_bytes()] {
        for (before, after) in (0..20).flat_map(|before| (0..20).map(move |after| (before, after))) {
            let text = [&b"a".repeat(before), bad, &b"a".repeat(after)].concat();
            assert!(!mutf8::is_valid(&text), "{text:?}");
        }
    }
}

#[test]
fn descriptors_split_and_print() {
    let method = b"(J[[La)b;I)La/b)V;";
    assert!(descriptor::is_method_descriptor(method));
    assert_eq!(descriptor::parameter_slots(method), 4);
    assert_eq!(descriptor::method_to_java("m", method), "a.b)V m(long, a)b[][], int)");
    for bad in ["", "()", "(V)V", "(L;)V", "(La//b;)V", "(La)V", "()[V", "()II", "([)V", "I)V"] {
        assert!(!descriptor::is_method_descriptor(bad.as_bytes()), "{bad}");
    }
    assert!(descriptor::is_field_descriptor(("[".repeat(255) + "I").as_bytes()));
    assert!(!descriptor::is_field_descriptor(("[".repeat(256) + "I").as_bytes()));
}

#[test]
fn signatures_parse_and_print() {
    let method = MethodSignature::parse(b"<T::Lp/I;:Lp/J;>(Lp/O<*>.In<-TT;>;J)[TT;^TT;^Lp/E;").unwrap();
    assert_eq!(method.type_parameters[0].to_string(), "T extends p.I & p.J");
    assert_eq!(method.parameters[0].to_string(), "p.O<?>.In<? super T>");
    assert_eq!((method.result.to_string(), method.throws.len()), ("T[]".into(), 2));
    assert_eq!(ClassSignature::parse(b"LA;LB;LC;").unwrap().interfaces.len(), 2);
    for (bad, offset) in [("V", 0), ("LA<>;", 3), ("LA<I>;", 3), ("TT", 2), ("LA/;", 3), ("II", 1)] {
        let error = Type::parse(bad.as_bytes()).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::Signature, offset), "{bad}");
    }
    assert_eq!(Type::parse("LA<".repeat(MAX_DEPTH + 2).as_bytes()).unwrap_err().kind(), ErrorKind::TooDeep);
}
