//! Images, directories and jars, whole and damaged.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use jvm_loader::*;
use zip::write::SimpleFileOptions;

use crate::java_home;

#[test]
fn every_class_of_java_base_loads_and_links() {
    let open = || Source::image(java_home().join("lib/modules")).unwrap();
    let registry = Registry::new(Config { boot_sources: vec![open()], ..Config::default() });
    let (mut host, source) = (InertHost::new(&registry), open());
    for entry in source.as_image().unwrap().names().map(Result::unwrap) {
        let name = entry.strip_prefix("/java.base/").and_then(|path| path.strip_suffix(".class"));
        if let Some(name) = name.filter(|&name| name != "module-info") {
            let class = registry.load(&mut host, registry.boot_loader(), name.as_bytes(), Cause::Vm).unwrap().unwrap();
            registry.initialize(&mut host, &class, Cause::Vm).unwrap();
        }
    }
    assert!(registry.classes().len() > 5000);
    assert!(source.find_class(b"java/sql/Date").unwrap().is_some());
    assert!(source.find_class(b"java/sql/Missing").unwrap().is_none());

    let handle = registry.find_loaded(registry.boot_loader(), b"java/lang/invoke/MethodHandle").unwrap();
    assert!(handle.lookup_method(b"invokeExact", b"(IJ)V").unwrap().is_signature_polymorphic());
    assert_eq!(handle.lookup_method(b"invokeWithArguments", b"(IJ)V"), None);
}

/// An image whose one entry is `/m/p/A.class`, compressed by `method`.
fn compressed_image(content: &[u8], method: &str) -> Vec<u8> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<u8>>();
    let strings = format!("\0m\0p\0A\0class\0{method}\0");
    let mut encoder = ZlibEncoder::new(
        [words(&[0xCAFE_FAFA, 0, 0, content.len() as u32, 0, 13, 0]), vec![1]].concat(),
        Compression::fast(),
    );
    encoder.write_all(content).unwrap();
    let resource = encoder.finish().unwrap();
    let location =
        [1 << 3, 1, 2 << 3, 3, 3 << 3, 5, 4 << 3, 7, 6 << 3, resource.len() as u8, 7 << 3, content.len() as u8, 0];
    let index = words(&[0xCAFE_DADA, 0x1_0000, 0, 1, 1, location.len() as u32, strings.len() as u32, u32::MAX, 0]);
    [&index, &location[..], strings.as_bytes(), &resource].concat()
}

#[test]
fn compressed_and_damaged_images() {
    let read = |image: Vec<u8>, name: &[u8]| Image::from_bytes(image.into())?.find_class("m", name);
    let good = compressed_image(b"content", "zip");
    assert_eq!(read(good.clone(), b"p/A").unwrap().unwrap(), "content");
    assert_eq!(read(good.clone(), b"p/B").unwrap(), None);
    assert!(read(compressed_image(b"content", "lz4"), b"p/A").unwrap_err().to_string().contains("lz4"));
    for position in 0..good.len() {
        assert!(read(good[..position].to_vec(), b"p/A").is_err());
        for byte in [0, 1, 0x3f, 0x80, 0xff] {
            let mut damaged = good.clone();
            damaged[position] = byte;
            assert!(read(damaged, b"p/A").ok().flatten().is_none_or(|content| content.len() < good.len()));
        }
    }
}

#[test]
fn jars_may_be_prefixed_or_zip64_but_not_inflate_without_limit() {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file("p/A.class", SimpleFileOptions::default().large_file(true)).unwrap();
    writer.write_all(b"content").unwrap();
    writer.start_file("Huge.class", SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    writer.write_all(&vec![0; MAX_ENTRY_SIZE as usize + 1]).unwrap();
    let jar = writer.finish().unwrap().into_inner();

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [b"#!/bin/sh\n", &jar[..]].concat()).unwrap();
    let source = Source::open(&file).unwrap();
    assert_eq!(source.find_class(b"p/A").unwrap().unwrap(), "content");
    assert_eq!(source.find_class(b"p/B").unwrap(), None);
    assert!(source.find_class(b"Huge").unwrap_err().to_string().contains("limit"));
    std::fs::write(&file, &jar[..100]).unwrap();
    assert!(Source::open(&file).is_err());
}

#[test]
fn names_stay_inside_a_directory() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("inner")).unwrap();
    std::fs::write(root.path().join("A.class"), "content").unwrap();
    assert!(Source::directory(root.path()).unwrap().find_class(b"A").unwrap().is_some());
    let inner = Source::directory(root.path().join("inner")).unwrap();
    assert_eq!(inner.find_class(b"../A").unwrap(), None);
    assert_eq!(inner.find_class(root.path().join("A").to_str().unwrap().as_bytes()).unwrap(), None);
}
