//! Lists class files as `javap -c -v -p` does: `cargo run --example disassemble -- FILE...`

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for path in std::env::args().skip(1) {
        print!("Classfile {path}\n{}", jvm_classfile::disassemble(&std::fs::read(&path)?)?);
    }
    Ok(())
}
