//! What programs and libraries on the disk say about themselves.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, elf};

/// A program or a shared library.
pub struct Binary<'a>(ElfFile64<'a, Endianness>);

impl<'a> Binary<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Binary<'a>> {
        ElfFile64::parse(bytes).ok().map(Binary)
    }

    /// Whether it exports or imports this symbol.
    pub fn names_symbol(&self, name: &str) -> bool {
        self.0.dynamic_symbols().any(|symbol| symbol.name() == Ok(name))
    }

    /// Its constant data, as C strings.
    pub fn strings(&self) -> impl Iterator<Item = &'a str> {
        let data = self.0.section_by_name(".rodata").and_then(|section| section.data().ok());
        data.unwrap_or_default().split(|&byte| byte == 0).filter_map(|text| str::from_utf8(text).ok())
    }

    /// The files of the libraries that it needs and finds relative to itself, when it lies in `folder`.
    pub fn libraries_near(&self, folder: &Path) -> Vec<PathBuf> {
        let searched = self.dynamic_strings(&[elf::DT_RPATH, elf::DT_RUNPATH]);
        let searched = searched.iter().flat_map(|list| list.split(|&byte| byte == b':'));
        let relative = searched.filter_map(|it| it.strip_prefix(b"$ORIGIN").or_else(|| it.strip_prefix(b"${ORIGIN}")));
        let folders: Vec<_> = relative.map(|rest| folder.join(OsStr::from_bytes(&[b".", rest].concat()))).collect();
        let find = |name| folders.iter().map(|it| it.join(OsStr::from_bytes(name))).find(|file| file.is_file());
        self.dynamic_strings(&[elf::DT_NEEDED]).into_iter().filter_map(find).collect()
    }

    fn dynamic_strings(&self, tags: &[elf::DynamicTag]) -> Vec<&'a [u8]> {
        let Ok(table) = self.0.elf_dynamic_table() else { return Vec::new() };
        table.iter().filter(|entry| tags.contains(&entry.tag)).filter_map(|entry| table.string(entry).ok()).collect()
    }
}
