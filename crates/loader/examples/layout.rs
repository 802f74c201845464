//! Prints the field layout and vtable of a class in `java.base`: `layout JAVA_HOME CLASS`.

use std::error::Error;
use std::path::Path;

use jvm_loader::{Cause, Config, InertHost, Registry, Source};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [java_home, name] = &arguments[..] else { return Err("usage: layout JAVA_HOME CLASS".into()) };

    let image = Source::image(Path::new(java_home).join("lib/modules"))?;
    let registry = Registry::new(Config { boot_sources: vec![image], ..Config::default() });
    let mut host = InertHost::new(&registry);
    let class = registry.load(&mut host, registry.boot_loader(), name.replace('.', "/").as_bytes(), Cause::Vm)?;
    let class = class.ok_or("java.base has no such class")?;

    println!("{class:?}: {} bytes", class.layout().instance_size);
    let chain = std::iter::successors(Some(&class), |class| class.superclass());
    let mut fields: Vec<_> = chain.flat_map(|class| class.fields()).filter(|field| !field.is_static()).collect();
    fields.sort_by_key(|field| field.offset());
    for field in fields {
        println!("  offset {:3}  {field:?}", field.offset());
    }
    for (slot, method) in class.vtable().enumerate() {
        println!("  slot   {slot:3}  {}", method.external_name());
    }
    Ok(())
}
