//! `java.lang.Module`: telling the registry about modules, readability and exports.

use jvm_archive::modules::note_module_call;
use jvm_loader::{ExportTo, Module};
use jvm_runtime::meta::{MODULE, STRING};
use jvm_runtime::throw::{ILLEGAL_ARGUMENT, NULL_POINTER};
use jvm_runtime::{KnownField, Local, Obj, Reference, Result, Thread, link, throw, vm};

use crate::table::{Table, natives};

pub(super) const TABLE: Table = natives!("java/lang/Module" {
    "defineModule0" => define,
    "addReads0" => add_reads,
    "addExports0" => export_to_module,
    "addExportsToAll0" => |thread: &mut Thread, from: Option<Local>, package: Option<Local>| {
        note_module_call(thread, "addExportsToAll0", &[from.into(), package.into()]);
        export(thread, from, package, ExportTo::All)
    },
    "addExportsToAllUnnamed0" => |thread: &mut Thread, from: Option<Local>, package: Option<Local>| {
        note_module_call(thread, "addExportsToAllUnnamed0", &[from.into(), package.into()]);
        export(thread, from, package, ExportTo::AllUnnamed)
    },
});
pub(super) const BOOT_LOADER: Table = natives!("jdk/internal/loader/BootLoader" {
    "setBootLoaderUnnamedModule0" => |thread: &mut Thread, module: Local| {
        link::tie_module(thread, vm().registry.boot_loader().unnamed_module(), thread.obj(module))
    },
});

static NAME: KnownField<Reference> = KnownField::new(&MODULE, "name");
static LOADER: KnownField<Reference> = KnownField::new(&MODULE, "loader");

fn define(
    thread: &mut Thread,
    module: Option<Local>,
    open: bool,
    version: Option<Local>,
    location: Option<Local>,
    packages: Option<Local>,
) -> Result<()> {
    note_module_call(
        thread,
        "defineModule0",
        &[module.into(), open.into(), version.into(), location.into(), packages.into()],
    );
    let module = module.ok_or_else(|| throw::new(thread, &NULL_POINTER, "Null module object"))?;
    let name = thread.obj(module).get_ref(&NAME).map(Obj::to_text);
    let name = name.ok_or_else(|| throw::new(thread, &ILLEGAL_ARGUMENT, "Module name cannot be null"))?;
    let packages = packages.map_or(Some(Vec::new()), |packages| {
        let packages = thread.obj(packages);
        let name = |index| packages.element(index).filter(|&name| name.is_a(&STRING)).map(Obj::to_mutf8);
        (0..packages.length()).map(name).collect()
    });
    let packages = packages.ok_or_else(|| throw::new(thread, &ILLEGAL_ARGUMENT, "Bad package name"))?;
    let loader = link::loader_of(thread, thread.obj(module).get_ref(&LOADER));
    let [version, location] = [version, location].map(|text| text.map(|text| thread.obj(text).to_text()));
    let defined = vm().registry.define_module(&loader, &name, open, version.as_deref(), location.as_deref(), packages);
    let defined = defined.map_err(|error| throw::link_error(thread, error))?;
    link::tie_module(thread, &defined, thread.obj(module));
    Ok(())
}

fn add_reads(thread: &mut Thread, from: Option<Local>, to: Option<Local>) -> Result<()> {
    note_module_call(thread, "addReads0", &[from.into(), to.into()]);
    let from = defined(thread, from, "from_module", "is not valid")?;
    let to = to.map(|_| defined(thread, to, "to_module", "is invalid")).transpose()?;
    vm().registry.add_reads(&from, to.as_ref());
    Ok(())
}

fn export_to_module(thread: &mut Thread, from: Option<Local>, package: Option<Local>, to: Option<Local>) -> Result<()> {
    note_module_call(thread, "addExports0", &[from.into(), package.into(), to.into()]);
    let to = defined(thread, to, "to_module", "is invalid")?;
    export(thread, from, package, ExportTo::Module(&to))
}

fn export(thread: &mut Thread, from: Option<Local>, package: Option<Local>, to: ExportTo) -> Result<()> {
    let package = package.ok_or_else(|| throw::new(thread, &NULL_POINTER, "package is null"))?;
    let from = defined(thread, from, "from_module", "cannot be found")?;
    let package = thread.obj(package).to_mutf8();
    vm().registry.add_exports(&from, &package, to).map_err(|error| throw::link_error(thread, error))
}

fn defined(thread: &mut Thread, module: Option<Local>, role: &str, complaint: &str) -> Result<Module> {
    let module = module.ok_or_else(|| throw::new(thread, &NULL_POINTER, &format!("{role} is null")))?;
    link::module_of(thread, thread.obj(module))
        .ok_or_else(|| throw::new(thread, &ILLEGAL_ARGUMENT, &format!("{role} {complaint}")))
}
