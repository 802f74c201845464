//! A shared object that has nothing but absolute symbols.

use object::write::elf::{FileHeader, ProgramHeader, Sym, Verdef, Writer};
use object::{Endianness, elf};

/// The index of the file's own name among the versions, and that of the version which every symbol has.
const VERSIONS: [elf::VersionIndex; 2] = [elf::VersionIndex(1), elf::VersionIndex(2)];

/// The file is one segment, so its offsets are also addresses.
pub(super) fn write(name: &str, version: &str, functions: &[(&str, usize)]) -> object::write::Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut writer = Writer::new_single_phase(Endianness::default(), true, &mut file);
    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_DYN,
        e_machine: crate::arch::ELF_MACHINE,
        e_entry: 0,
        e_flags: Default::default(),
    })?;
    writer.write_program_headers_placeholder(3);

    let versions = [name, version].map(|text| (text, writer.add_dynamic_string(text.as_bytes())));
    let names: Vec<_> = functions.iter().map(|(name, _)| writer.add_dynamic_string(name.as_bytes())).collect();
    let (strings, strings_size) = writer.write_dynstr()?;

    let symbols = writer.write_null_dynamic_symbol();
    for (&name, &(_, address)) in names.iter().zip(functions) {
        writer.write_dynamic_symbol(&Sym {
            section: None,
            st_name: writer.dynamic_string_offset(Some(name)),
            st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
            st_other: Default::default(),
            st_shndx: elf::SHN_ABS,
            st_value: address as u64,
            st_size: 0,
        });
    }
    let count = functions.len() as u32 + 1;
    let hash_of = |index: u32| Some(elf::hash(functions[index.checked_sub(1)? as usize].0.as_bytes()));
    let hashes = writer.write_hash(count, count, hash_of);

    let symbol_versions = writer.write_null_gnu_versym();
    for _ in functions {
        writer.write_gnu_versym(VERSIONS[1].into());
    }
    let definitions = writer.write_align_gnu_verdef(VERSIONS.len() as u16);
    for (index, (text, name)) in VERSIONS.into_iter().zip(versions) {
        writer.write_gnu_verdef(&Verdef {
            version: elf::VER_DEF_CURRENT,
            flags: if index == VERSIONS[0] { elf::VER_FLG_BASE } else { Default::default() },
            index,
            aux_count: 1,
            name: writer.dynamic_string_offset(Some(name)),
            hash: elf::hash(text.as_bytes()),
        });
    }

    let dynamic = writer.write_align_dynamic();
    writer.write_dynamic_string(elf::DT_SONAME, versions[0].1)?;
    for (tag, value) in [
        (elf::DT_HASH, hashes),
        (elf::DT_STRTAB, strings),
        (elf::DT_STRSZ, strings_size.into()),
        (elf::DT_SYMTAB, symbols),
        (elf::DT_SYMENT, size_of::<elf::Sym64<Endianness>>() as u64),
        (elf::DT_VERSYM, symbol_versions),
        (elf::DT_VERDEF, definitions),
        (elf::DT_VERDEFNUM, VERSIONS.len() as u64),
        (elf::DT_NULL, 0),
    ] {
        writer.write_dynamic(tag, value)?;
    }

    let segments = [
        segment(elf::PT_LOAD, 0..writer.offset(), crate::page_size() as u64),
        segment(elf::PT_DYNAMIC, dynamic..writer.offset(), 8),
        // Without this, loading would make every stack executable.
        segment(elf::PT_GNU_STACK, 0..0, 16),
    ];
    let mut headers = Vec::new();
    writer.write_headers_to(&mut headers, &segments)?;
    file[..headers.len()].copy_from_slice(&headers);
    Ok(file)
}

fn segment(p_type: elf::ProgramType, place: std::ops::Range<u64>, p_align: u64) -> ProgramHeader {
    let (start, size) = (place.start, place.end - place.start);
    let p_flags = elf::PF_R | elf::PF_W;
    ProgramHeader {
        p_type,
        p_flags,
        p_offset: start,
        p_vaddr: start,
        p_paddr: start,
        p_filesz: size,
        p_memsz: size,
        p_align,
    }
}
