//! The names of the functions of the VM and of native libraries, from their files' symbol tables.

use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use jvm_sys::library::place_of;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};
use rustc_hash::FxHashMap;

use super::tree::Kind;

/// For each loaded file, by its first address: the offsets and name of each function, in order.
#[derive(Default)]
pub(super) struct Symbols(FxHashMap<usize, Vec<(Range<usize>, String)>>);

impl Symbols {
    /// The interpreter's time is that of the method which it runs, so it has no name.
    pub(super) fn name(&mut self, pc: usize) -> Option<(String, Kind)> {
        let own = Symbols::name as *const () as usize;
        // SAFETY: the path is copied at once, and the JDK closes a library only long after its last call.
        let (place, own_place) = unsafe { (place_of(pc)?, place_of(own)?) };
        let (path, offset) = (place.file.0.to_vec(), place.file.1);
        let is_own = pc - offset == own - own_place.file.1;
        let functions = self.0.entry(pc - offset).or_insert_with(|| {
            // The main program is known only by the name that it was started with.
            let is_program = is_own && !path.ends_with(b".so");
            functions(if is_program { OsStr::new("/proc/self/exe") } else { OsStr::from_bytes(&path) })
                .unwrap_or_default()
        });
        let before = &functions[..functions.partition_point(|function| function.0.start <= offset)];
        let function = before.last().filter(|function| function.0.contains(&offset));
        let function = function.map(|function| format!("{:#}", rustc_demangle::demangle(&function.1)));
        let file = String::from_utf8_lossy(path.rsplit(|&byte| byte == b'/').next().unwrap_or_default());
        Some(match function {
            Some(function) if function.trim_start_matches('<').starts_with("jvm_interp::") => return None,
            Some(function) if is_own => (function, Kind::Vm),
            None if is_own => ("[VM]".into(), Kind::Vm),
            Some(function) => (format!("{function} [{file}]"), Kind::Native),
            None => (format!("[{file}]"), Kind::Native),
        })
    }
}

fn functions(path: &OsStr) -> Option<Vec<(Range<usize>, String)>> {
    let reader = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&reader).ok()?;
    let symbols =
        file.symbols().chain(file.dynamic_symbols()).filter(|it| it.kind() == SymbolKind::Text && it.size() != 0);
    let describe = |symbol: object::Symbol<'_, '_, _>| {
        let start = symbol.address() as usize;
        Some((start..start.checked_add(symbol.size() as usize)?, symbol.name().ok()?.to_owned()))
    };
    let mut functions: Vec<_> = symbols.filter_map(describe).collect();
    functions.sort_by_key(|function| function.0.start);
    Some(functions)
}
