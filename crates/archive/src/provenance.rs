//! Which classes the cache may know.
//!
//! A class that a program has generated, decrypted or rewritten may have anything in it, a password included. So
//! neither its constants nor its hash are saved. The cache takes only what is in a file already, and what the JDK or
//! the VM derives from that.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use jvm_runtime::link::Author;
use jvm_runtime::{ClassRef, Thread};

use crate::Cache;

/// What only passes a class file on to the VM.
const GO_BETWEENS: [&[u8]; 7] = [
    b"java/lang/ClassLoader",
    b"java/lang/System$",
    b"java/security/SecureClassLoader",
    b"java/lang/invoke/MethodHandles$Lookup",
    b"jdk/internal/misc/Unsafe",
    b"sun/misc/Unsafe",
    b"java/lang/Access",
];
/// The library's loaders, which define what they have read from their source.
const READERS: [&[u8]; 3] =
    [b"jdk/internal/loader/BuiltinClassLoader", b"jdk/internal/loader/Loader", b"java/net/URLClassLoader"];
/// The library's generators, whose classes hold only names, types and what their nest host holds.
const GENERATORS: [&[u8]; 10] = [
    b"java/lang/invoke/InnerClassLambdaMetafactory",
    b"java/lang/invoke/InvokerBytecodeGenerator",
    b"java/lang/invoke/ClassSpecializer",
    b"java/lang/invoke/MethodHandleImpl",
    b"java/lang/invoke/MethodHandleProxies",
    b"java/lang/invoke/StringConcatFactory",
    b"java/lang/runtime/SwitchBootstraps",
    b"java/lang/reflect/Proxy",
    b"jdk/internal/reflect/ClassDefiner",
    b"sun/reflect/ClassDefiner",
];

/// Whether the class that this thread is defining holds nothing that came about at run time.
pub(crate) fn is_public(cache: &Cache, thread: &mut Thread, class: &jvm_loader::Class, author: Author) -> bool {
    let is_known = |source: ClassRef| source.fingerprint().is_some();
    if let Author::Vm(source) = author {
        return source.is_none_or(is_known);
    }
    let is_among =
        |class: ClassRef, names: &[&[u8]]| class.is_boot() && names.iter().any(|it| class.name().starts_with(it));
    let definer = thread.methods().map(|method| method.class()).find(|&class| !is_among(class, &GO_BETWEENS));
    if definer.is_some_and(|definer| is_among(definer, &GENERATORS)) {
        return class.hidden().and_then(|hidden| hidden.nest_host.as_ref()).map(ClassRef::of).is_none_or(is_known);
    }
    let source = class.source().unwrap_or_default();
    let file = local_file(source);
    if definer.is_some_and(|definer| is_among(definer, &READERS)) && (file.is_some() || source.starts_with("jrt:")) {
        return true;
    }
    thread.aside(|| {
        let name = Path::new(OsStr::from_bytes(class.name()));
        match file {
            Some(folder) if folder.is_dir() => cache.opened.note(&folder.join(name).with_added_extension("class")),
            Some(archive) => cache.opened.note_archive(&archive),
            None => {}
        }
        cache.is_in_opened_file(name, class.bytes())
    })
}

/// The file or folder that a code source's URL names, or lies in.
fn local_file(url: &str) -> Option<PathBuf> {
    let url = url.strip_prefix("jar:").unwrap_or(url);
    let path = url.strip_prefix("file:").or_else(|| url.strip_prefix("nested:"))?.split('!').next()?;
    let path = OsString::from_vec(percent_encoding::percent_decode_str(path).collect());
    Some(Path::new(&path).components().collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_source_names_its_outermost_file() {
        for (url, file) in [
            ("file:/a%20b/%E8%8C%B6.jar", Some("/a b/茶.jar")),
            ("file:///classes/", Some("/classes")),
            ("jar:file:/app.jar!/lib/x.jar!/", Some("/app.jar")),
            ("jar:nested:/app.jar/!lib/x.jar!/", Some("/app.jar")),
            ("https://example.org/x.jar", None),
            ("__JVM_DefineClass__", None),
        ] {
            assert_eq!(super::local_file(url).as_deref().and_then(std::path::Path::to_str), file);
        }
    }
}
