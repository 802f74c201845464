//! Verifies a class file: `cargo run --example verify -- FILE FOLDER...`
//!
//! The folders hold the classes that it refers to. `jimage extract` unpacks the JDK's own.

use std::fs;
use std::process::ExitCode;

use jvm_classfile::ClassFile;
use jvm_verifier::Classes;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    run(&arguments).inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(arguments: &[String]) -> Result<(), Box<dyn std::error::Error>> {
    let (file, folders) = arguments.split_first().ok_or("usage: verify FILE FOLDER...")?;
    let find = |name: &str| folders.iter().find_map(|folder| fs::read(format!("{folder}/{name}.class")).ok());
    let class = ClassFile::parse(fs::read(file)?)?;
    class.check_format()?;
    Classes::new(find).verify(&class)?;
    println!("{file}: verified");
    Ok(())
}
