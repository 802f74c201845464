//! Reads, checks and verifies every class of the JDK's `java.base`.
//!
//! `cargo bench -p jvm-benches --bench classfile --features rivals` also runs `ristretto_classfile` and `noak`.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use criterion::{Bencher, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use jvm_classfile::bytecode::Instructions;
use jvm_classfile::flat::FlatCode;
use jvm_classfile::model::Class;
use jvm_classfile::{ClassFile, mutf8};
use jvm_verifier::Classes;

criterion_group!(benches, classfile);
criterion_main!(benches);

fn classfile(criterion: &mut Criterion) {
    let corpus = java_base();
    let mut group = criterion.benchmark_group("java.base");
    group.sample_size(20).sampling_mode(SamplingMode::Flat);
    group.throughput(Throughput::Bytes(corpus.values().map(|bytes| bytes.len() as u64).sum()));
    let mut bench = |name: &str, work: &dyn Fn(&[u8])| {
        group.bench_function(name, |bencher| cpu_time(bencher, || corpus.values().for_each(|bytes| work(bytes))));
    };

    bench("open/jvm-classfile", &|bytes| drop(black_box(ClassFile::parse(bytes).unwrap())));
    #[cfg(feature = "rivals")]
    bench("open/noak", &|bytes| drop(black_box(noak::reader::Class::new(bytes).unwrap())));
    bench("full/jvm-classfile", &full_parse);
    #[cfg(feature = "rivals")]
    bench("full/ristretto", &|bytes| drop(black_box(ristretto_classfile::ClassFile::from_slice(bytes).unwrap())));
    bench("model", &|bytes| drop(black_box(Class::parse(bytes).unwrap())));
    bench("check_format", &|bytes| jvm_classfile::format::check(bytes, None).unwrap());

    let files: Vec<_> = corpus.values().map(|bytes| ClassFile::parse(&bytes[..]).unwrap()).collect();
    let codes = || files.iter().flat_map(ClassFile::methods).filter_map(|method| method.code());
    group.bench_function("flatten", |bencher| {
        cpu_time(bencher, || codes().for_each(|code| drop(black_box(FlatCode::new(&code).unwrap()))));
    });
    let mut classes = Classes::new(|name: &str| corpus.get(name).map(Vec::as_slice));
    group.bench_function("verify", |bencher| {
        cpu_time(bencher, || files.iter().for_each(|file| classes.verify(file).unwrap()))
    });
}

/// Measures the thread's CPU time, which other work on the machine disturbs less than wall time.
fn cpu_time(bencher: &mut Bencher, mut work: impl FnMut()) {
    let clock = jvm_sys::Clock::of_calling_thread();
    let now = || Duration::from_nanos(clock.nanoseconds().expect("this thread is alive") as u64);
    bencher.iter_custom(|rounds| {
        let start = now();
        (0..rounds).for_each(|_| work());
        now() - start
    });
}

/// The model, plus what an eager parser does as well: it validates every text and stores every instruction.
fn full_parse(bytes: &[u8]) {
    let class = Class::parse(bytes).unwrap();
    assert_eq!(class.pool.malformed_text(), None);
    for code in class.methods.iter().filter_map(|method| method.code()) {
        let mut instructions = Vec::with_capacity(code.bytecode.len());
        Instructions::new(&code.bytecode).for_each(|decoded| instructions.push(decoded.unwrap().1));
        black_box(instructions);
    }
    black_box(class);
}

/// The classes by name, from the JDK in `JAVA_HOME` or on `PATH`.
fn java_base() -> BTreeMap<String, Vec<u8>> {
    let on_path = || {
        let java = env::split_paths(&env::var_os("PATH")?).find_map(|dir| dir.join("java").canonicalize().ok())?;
        Some(java.parent()?.parent()?.to_owned())
    };
    let home = env::var_os("JAVA_HOME").map(PathBuf::from).or_else(on_path).expect("set JAVA_HOME");
    let root = tempfile::tempdir().unwrap();
    let mut jimage = Command::new(home.join("bin/jimage"));
    jimage.args(["extract", "--include", "regex:/java.base/.*/.*class", "--dir"]).arg(root.path());
    assert!(jimage.arg(home.join("lib/modules")).status().unwrap().success());

    let (mut pending, mut classes) = (vec![root.path().to_owned()], BTreeMap::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let bytes = fs::read(path).unwrap();
            let name = mutf8::to_string_lossy(ClassFile::parse(&bytes).unwrap().name()).into_owned();
            classes.insert(name, bytes);
        }
    }
    classes
}
