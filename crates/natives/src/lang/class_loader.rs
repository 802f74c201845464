//! `java.lang.ClassLoader`, and the boot loader's packages.

use bytes::Bytes;
use jvm_runtime::link::{Definition, Hidden};
use jvm_runtime::meta::STRING;
use jvm_runtime::throw::{ARRAY_INDEX_OUT_OF_BOUNDS, ILLEGAL_ARGUMENT};
use jvm_runtime::{
    Cause, ClassRef, KnownClass, KnownField, Load, Local, Reference, Result, Thread, emit, link, memory, throw, vm,
};

use super::class::is_loadable_name;
use super::internal_name;
use super::nesting::nest_host;
use crate::table::{self, Table, natives};

pub(super) const TABLE: Table = natives!("java/lang/ClassLoader" {
    "registerNatives" => table::nothing,
    "defineClass0" => define_for_lookup,
    "defineClass1" => define_from_array,
    "defineClass2" => define_from_buffer,
    "findBootstrapClass" => find_boot_class,
    "findLoadedClass0" => find_loaded_class,
    "retrieveDirectives" => assertion_directives,
});
pub(super) const BOOT_LOADER: Table = natives!("jdk/internal/loader/BootLoader" {
    "getSystemPackageNames" => boot_packages,
    "getSystemPackageLocation" => boot_package_location,
});

/// The options of `Lookup.defineHiddenClass`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;

static BUFFER: KnownClass = KnownClass::new("java/nio/Buffer");
static ADDRESS: KnownField<i64> = KnownField::new(&BUFFER, "address");
static CAPACITY: KnownField<i32> = KnownField::new(&BUFFER, "capacity");

static DIRECTIVES: KnownClass = KnownClass::new("java/lang/AssertionStatusDirectives");
static CLASSES: KnownField<Reference> = KnownField::new(&DIRECTIVES, "classes");
static CLASS_ENABLED: KnownField<Reference> = KnownField::new(&DIRECTIVES, "classEnabled");
static PACKAGES: KnownField<Reference> = KnownField::new(&DIRECTIVES, "packages");
static PACKAGE_ENABLED: KnownField<Reference> = KnownField::new(&DIRECTIVES, "packageEnabled");
static DEFAULT: KnownField<u8> = KnownField::new(&DIRECTIVES, "deflt");

#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
fn define_for_lookup(
    thread: &mut Thread,
    _loader: Option<Local>,
    lookup: Option<ClassRef>,
    name: Option<Local>,
    array: Local,
    offset: i32,
    length: i32,
    protection_domain: Option<Local>,
    initialize: bool,
    flags: i32,
    class_data: Option<Local>,
) -> Result<ClassRef> {
    let bytes = copy_range(thread, array, offset, length)?;
    let lookup = lookup.ok_or_else(|| throw::new(thread, &ILLEGAL_ARGUMENT, "Lookup class is null"))?;
    if flags & HIDDEN == 0 && class_data.is_some() {
        return Err(throw::new(thread, &ILLEGAL_ARGUMENT, "classData is only applicable for hidden classes"));
    }
    let nest_host = (flags & NESTMATE != 0).then(|| nest_host(thread, lookup)).transpose()?;
    let source = Some(nest_host.map_or_else(|| "__JVM_LookupDefineClass__".to_owned(), |host| host.external_name()));
    let hidden = (flags & HIDDEN != 0).then_some(Hidden {
        nest_host,
        strong: flags & STRONG != 0,
        class_data,
        anonymous: false,
    });
    let name = name.map(|name| internal_name(thread, name));
    let definition =
        Definition { name: name.as_deref(), bytes, source, protection_domain, hidden, ..Definition::default() };
    let class = link::define_class(thread, lookup.definition().loader(), definition)?;
    if initialize { link::initialize(thread, class, Cause::Reflection) } else { link::link_class(thread, class) }
        .map(|()| class)
}

#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
pub(crate) fn define_from_array(
    thread: &mut Thread,
    loader: Option<Local>,
    name: Option<Local>,
    array: Local,
    offset: i32,
    length: i32,
    protection_domain: Option<Local>,
    source: Option<Local>,
) -> Result<ClassRef> {
    let bytes = copy_range(thread, array, offset, length)?;
    define(thread, loader, name, bytes, protection_domain, source)
}

#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
pub(crate) fn define_from_buffer(
    thread: &mut Thread,
    loader: Option<Local>,
    name: Option<Local>,
    buffer: Local,
    offset: i32,
    length: i32,
    protection_domain: Option<Local>,
    source: Option<Local>,
) -> Result<ClassRef> {
    let (address, capacity) = (thread.obj(buffer).get(&ADDRESS), thread.obj(buffer).get(&CAPACITY));
    let range = checked_range(thread, offset, length, capacity as usize)?;
    let bytes = match range.len() {
        0 => &[][..],
        // SAFETY: the library passes only direct buffers, which own `capacity` bytes at their address.
        length => unsafe { std::slice::from_raw_parts((address as usize + range.start) as *const u8, length) },
    };
    define(thread, loader, name, Bytes::copy_from_slice(bytes), protection_domain, source)
}

fn define(
    thread: &mut Thread,
    loader: Option<Local>,
    name: Option<Local>,
    bytes: Bytes,
    protection_domain: Option<Local>,
    source: Option<Local>,
) -> Result<ClassRef> {
    let loader = link::loader_of(thread, loader.map(|loader| thread.obj(loader)));
    let name = name.map(|name| internal_name(thread, name));
    let source = Some(source.map_or_else(|| "__JVM_DefineClass__".to_owned(), |source| thread.obj(source).to_text()));
    link::define_class(
        thread,
        &loader,
        Definition { name: name.as_deref(), bytes, source, protection_domain, ..Definition::default() },
    )
}

fn copy_range(thread: &mut Thread, array: Local, offset: i32, length: i32) -> Result<Bytes> {
    let range = checked_range(thread, offset, length, thread.obj(array).length())?;
    Ok(thread.obj(array).read_range::<u8>(range).expect("the range has been checked").into())
}

fn checked_range(thread: &mut Thread, offset: i32, length: i32, size: usize) -> Result<std::ops::Range<usize>> {
    let end = i64::from(offset) + i64::from(length);
    if length < 0 {
        return Err(throw::empty(thread, &ARRAY_INDEX_OUT_OF_BOUNDS));
    }
    if offset < 0 || end > size as i64 {
        let message = format!("Array region {offset}..{end} out of bounds for length {size}");
        return Err(throw::new(thread, &ARRAY_INDEX_OUT_OF_BOUNDS, &message));
    }
    Ok(offset as usize..end as usize)
}

pub(crate) fn find_boot_class(thread: &mut Thread, name: Option<Local>) -> Result<Option<ClassRef>> {
    let name = name.map(|name| internal_name(thread, name)).filter(|name| is_loadable_name(name));
    name.map_or(Ok(None), |name| link::load_class(thread, vm().registry.boot_loader(), &name, Cause::Reflection))
}

fn find_loaded_class(thread: &mut Thread, loader: Local, name: Option<Local>) -> Option<ClassRef> {
    let loader = link::loader_of(thread, Some(thread.obj(loader)));
    let name = internal_name(thread, name?);
    let class = vm().registry.find_loaded(&loader, &name);
    emit!(LoaderConsulted { thread, loader: &loader, name: &name, found: class.is_some() });
    class.as_ref().map(ClassRef::of)
}

fn assertion_directives(thread: &mut Thread) -> Result<Local> {
    let options = &vm().options.assertions;
    let (directives, string) = (DIRECTIVES.allocate(thread)?, STRING.load(thread)?);
    for (list, names, enabled) in
        [(&options.classes, &CLASSES, &CLASS_ENABLED), (&options.packages, &PACKAGES, &PACKAGE_ENABLED)]
    {
        let array = memory::collect_array(thread, string, list, |thread, (name, _)| {
            memory::new_string(thread, name).map(Some)
        })?;
        thread.set_field(directives, names, Some(array));
        let array = memory::new_array_from(thread, &list.iter().map(|&(_, on)| u8::from(on)).collect::<Vec<_>>())?;
        thread.set_field(directives, enabled, Some(array));
    }
    thread.obj(directives).set(&DEFAULT, options.user_default.into());
    Ok(directives)
}

fn boot_packages(thread: &mut Thread) -> Result<Local> {
    let string = STRING.load(thread)?;
    memory::collect_array(thread, string, vm().registry.boot_packages(), |thread, name| {
        memory::new_string_mutf8(thread, &name).map(Some)
    })
}

fn boot_package_location(thread: &mut Thread, package: Local) -> Result<Option<Local>> {
    let location = vm().registry.boot_package_location(&thread.obj(package).to_mutf8());
    location.map(|location| memory::new_string(thread, &location)).transpose()
}

/// Defines a class whose bytes the VM has been given.
pub fn define_bytes(
    thread: &mut Thread,
    name: Option<&[u8]>,
    bytes: Bytes,
    loader: Option<Local>,
    protection_domain: Option<Local>,
) -> Result<ClassRef> {
    let loader = link::loader_of(thread, loader.map(|loader| thread.obj(loader)));
    link::define_class(thread, &loader, Definition { name, bytes, protection_domain, ..Definition::default() })
}
