//! Field offsets, vtable slots and selection.

use jvm_classfile::access::*;
use jvm_loader::*;

use crate::builder::{WHO, class, interface};
use crate::mock::World;

fn offsets(class: &Class) -> Vec<u32> {
    class.fields().map(|field| field.offset()).collect()
}

#[test]
fn gaps_are_filled_across_classes() {
    let world = World::new();
    let base = class("A").field(0, "j", "J").field(0, "b", "B").field(STATIC, "d", "D").field(STATIC, "r", "[I");
    let derived = class("B").extends("A").field(0, "r", "LA;").field(0, "s", "S").field(0, "z", "Z");
    let b = world.host().load(&world.loader("l", None, &[base, derived]), "B").unwrap();
    let a = b.superclass().unwrap();
    assert_eq!((offsets(a), offsets(&b)), (vec![16, 12, 8, 0], vec![24, 14, 13]));
    assert_eq!((a.layout().instance_size, a.layout().static_size, a.layout().static_reference_count), (24, 16, 1));
    assert_eq!((b.layout().instance_size, &*b.layout().reference_offsets), (32, &[24][..]));
}

#[test]
fn fields_are_injected_only_in_boot_classes() {
    let injected_fields = vec![("A", "record", BasicType::Long), ("A", "domain", BasicType::Reference)];
    let world = World::with(Config { injected_fields, ..Config::default() });
    let spec = class("A").field(0, "i", "I");
    let a = world.host().define(world.registry.boot_loader(), &spec).unwrap();
    assert_eq!((a.injected_offset("record"), a.injected_offset("domain")), (Some(16), Some(24)));
    assert_eq!((offsets(&a), &*a.layout().reference_offsets), (vec![12], &[24][..]));
    assert_eq!(world.host().define(&world.loader("l", None, &[]), &spec).unwrap().injected_offset("record"), None);
}

#[test]
fn random_fields_are_aligned_disjoint_and_dense() {
    let mut random = fastrand::Rng::with_seed(2);
    for (header_size, reference_size) in [(8, 4), (12, 4), (16, 8)] {
        let world = World::with(Config { header_size, reference_size, ..Config::default() });
        let types = [("B", 1), ("C", 2), ("I", 4), ("J", 8), ("LX;", reference_size)];
        for _ in 0..100 {
            let loader = world.loader("l", None, &[]);
            let (mut taken, mut references, mut superclass) = (Vec::new(), Vec::new(), "java/lang/Object");
            for name in ["A", "B", "C"] {
                let chosen: Vec<_> = (0..random.u8(..40)).map(|_| random.choice(types).unwrap()).collect();
                let fields = chosen.iter().enumerate();
                let spec = fields
                    .fold(class(name).extends(superclass), |spec, (n, kind)| spec.field(0, &format!("f{n}"), kind.0));
                let class = world.host().define(&loader, &spec).unwrap();
                for (field, (descriptor, size)) in class.fields().zip(chosen) {
                    assert_eq!(class.find_field(field.name(), descriptor.as_bytes()).as_ref(), Some(&field));
                    assert!(field.offset() >= header_size && field.offset() % size == 0);
                    taken.extend(field.offset()..field.offset() + size);
                    references.extend((descriptor == "LX;").then_some(field.offset()));
                }
                taken.sort_unstable();
                references.sort_unstable();
                let layout = class.layout();
                assert!(taken.is_sorted_by(|a, b| a < b) && taken.last() < Some(&layout.instance_size));
                assert!(layout.instance_size - header_size - (taken.len() as u32) < 16);
                assert_eq!(*layout.reference_offsets, references);
                superclass = name;
            }
        }
    }
}

#[test]
fn only_overridable_or_overriding_methods_have_slots() {
    let world = World::new();
    let base = class("p/A").method(PUBLIC, "open", WHO).method(0, "local", WHO);
    let derived = [(PUBLIC | FINAL, "open"), (0, "local"), (FINAL, "leaf"), (PRIVATE, "own"), (STATIC, "shared")]
        .into_iter()
        .fold(class("q/B").extends("p/A"), |spec, (flags, name)| spec.method(flags, name, WHO));
    let b = world.host().load(&world.loader("l", None, &[base, derived]), "q/B").unwrap();
    let indices: Vec<_> = b.methods().map(|method| method.vtable_index()).collect();
    assert_eq!(indices, [Some(1), Some(3), None, None, None, None]);
    let holders: Vec<_> = b.vtable().map(|method| method.class().external_name()).collect();
    assert_eq!(holders, ["java.lang.Object", "q.B", "p.A", "q.B"]);
}

#[test]
fn without_an_instruction_selection_fails_as_the_specification_says() {
    let world = World::new();
    let default = |name| interface(name).method(PUBLIC, "m", WHO);
    let classes = [class("Both").implements("I").implements("J"), class("Shy").implements("I").method(0, "m", WHO)];
    let loader = world.loader("l", None, &[[default("I"), default("J")], classes].concat());
    let [i, both, shy] = ["I", "Both", "Shy"].map(|name| world.host().load(&loader, name).unwrap());
    let resolved = i.find_method(b"m", WHO.as_bytes()).unwrap();
    assert_eq!(select_method(&both, &resolved).unwrap_err().message, "Conflicting default methods: I.m J.m");
    assert_eq!(select_method(&shy, &resolved).unwrap_err().kind, ErrorKind::IllegalAccess);
}
