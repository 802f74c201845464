//! The native methods of `sun.instrument.InstrumentationImpl`.

use std::path::Path;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use jvm_jvmti::class_files;
use jvm_jvmti::search::{self, append_to_class_path};
use jvm_loader::Incompatibility;
use jvm_natives::table::{Table, mirrored, natives};
use jvm_runtime::link::Refusal;
use jvm_runtime::meta::CLASS;
use jvm_runtime::throw::{
    CLASS_FORMAT_ERROR, ILLEGAL_ARGUMENT, INTERNAL_ERROR, NO_CLASS_DEF_FOUND, UNSUPPORTED_OPERATION, VERIFY_ERROR,
};
use jvm_runtime::{
    ClassRef, KnownClass, KnownField, Load, Local, Reference, Result, Thread, Thrown, memory, throw, vm,
};

use super::{AGENTS, Agent, AgentJar, start_late};

pub(crate) const TABLES: &[Table] = &[natives!("sun/instrument/InstrumentationImpl" {
    "isModifiableClass0" => |_: &mut Thread, _: Local, _: i64, class: ClassRef| class.is_modifiable(),
    "isRetransformClassesSupported0" => |thread: &mut Thread, _: Local, number: i64| {
        agent(thread, number).map(|agent| agent.can_retransform)
    },
    "setHasTransformers" => set_has_transformers::<0>,
    "setHasRetransformableTransformers" => set_has_transformers::<1>,
    "retransformClasses0" => retransform,
    "redefineClasses0" => redefine,
    "getAllLoadedClasses0" => |thread: &mut Thread| class_array(thread, vm().registry.classes()),
    "getInitiatedClasses0" => initiated_classes,
    "getObjectSize0" => |thread: &mut Thread, _: Local, _: i64, object: Local| thread.obj(object).size() as i64,
    "appendToClassLoaderSearch0" => append_to_search,
    "setNativeMethodPrefixes" => set_prefixes,
    "loadAgent0" => load_launcher_agent,
})];

static DEFINITION: KnownClass = KnownClass::new("java/lang/instrument/ClassDefinition");
static DEFINED_CLASS: KnownField<Reference> = KnownField::new(&DEFINITION, "mClass");
static CLASS_FILE: KnownField<Reference> = KnownField::new(&DEFINITION, "mClassFile");
static UNMODIFIABLE: KnownClass = KnownClass::new("java/lang/instrument/UnmodifiableClassException");
static UNSUPPORTED_VERSION: KnownClass = KnownClass::new("java/lang/UnsupportedClassVersionError");

fn agent(thread: &mut Thread, number: i64) -> Result<&'static Agent> {
    let agent = AGENTS.read().get(number as usize).copied();
    agent.ok_or_else(|| throw::new(thread, &INTERNAL_ERROR, "the Instrumentation belongs to no agent"))
}

fn set_has_transformers<const KIND: usize>(thread: &mut Thread, _: Local, number: i64, has: bool) -> Result<()> {
    agent(thread, number).map(|agent| agent.has_transformers[KIND].store(has, Ordering::Release))
}

fn set_prefixes(thread: &mut Thread, _: Local, number: i64, array: Local, retransformers: bool) -> Result<()> {
    let agent = agent(thread, number)?;
    let array = thread.obj(array);
    let prefixes = (0..array.length()).filter_map(|index| array.element(index)).map(|prefix| prefix.to_mutf8());
    *agent.native_prefixes[usize::from(retransformers)].lock() = prefixes.filter(|prefix| !prefix.is_empty()).collect();
    Ok(())
}

fn retransform(thread: &mut Thread, _: Local, _: i64, array: Local) -> Result<()> {
    let classes = (0..thread.obj(array).length()).map(|index| mirrored(thread, thread.element(array, index)));
    let classes = classes.collect::<Result<Vec<_>>>()?;
    class_files::retransform(thread, classes).map_err(|refusal| throw(thread, refusal))
}

fn redefine(thread: &mut Thread, _: Local, _: i64, array: Local) -> Result<()> {
    let batch = (0..thread.obj(array).length()).map(|index| {
        let definition = throw::if_null(thread, thread.element(array, index))?;
        let class = mirrored(thread, thread.field(definition, &DEFINED_CLASS))?;
        let bytes = throw::if_null(thread, thread.field(definition, &CLASS_FILE))?;
        Ok((class, Bytes::from(thread.obj(bytes).to_vec::<u8>())))
    });
    let batch = batch.collect::<Result<_>>()?;
    class_files::redefine(thread, batch).map_err(|refusal| throw(thread, refusal))
}

/// The classes and messages are those of libinstrument.
fn throw(thread: &mut Thread, refusal: Refusal) -> Thrown {
    let deed = match refusal {
        Refusal::Thrown(thrown) => return thrown,
        Refusal::Unmodifiable => return throw::empty(thread, &UNMODIFIABLE),
        Refusal::InvalidClass => {
            return throw::new(thread, &INTERNAL_ERROR, "class redefinition failed: invalid class");
        }
        Refusal::Unverifiable => return throw::empty(thread, &VERIFY_ERROR),
        Refusal::Incompatible(incompatibility) => match incompatibility {
            Incompatibility::Version => return throw::empty(thread, &UNSUPPORTED_VERSION),
            Incompatibility::Name => return throw::new(thread, &NO_CLASS_DEF_FOUND, "class names don't match"),
            Incompatibility::Hierarchy => "change superclass or interfaces",
            Incompatibility::Attributes => {
                "change the class NestHost, NestMembers, Record, or PermittedSubclasses attribute"
            }
            Incompatibility::ClassModifiers => "change the class modifiers",
            Incompatibility::Fields => "change the schema (add/remove fields)",
            Incompatibility::MethodAdded => "add a method",
            Incompatibility::MethodDeleted => "delete a method",
            Incompatibility::MethodModifiers => "change method modifiers",
            _ => return throw::empty(thread, &CLASS_FORMAT_ERROR),
        },
    };
    throw::new(thread, &UNSUPPORTED_OPERATION, &format!("class redefinition failed: attempted to {deed}"))
}

fn initiated_classes(thread: &mut Thread, _: Local, _: i64, loader: Option<Local>) -> Result<Local> {
    class_array(thread, search::initiated_classes(thread, loader))
}

/// Nothing has collected since `classes` were listed.
fn class_array(thread: &mut Thread, classes: Vec<jvm_loader::Class>) -> Result<Local> {
    let mirrors: Vec<Local> = classes.iter().map(|class| thread.mirror(ClassRef::of(class))).collect();
    let element = CLASS.load(thread)?;
    memory::collect_array(thread, element, mirrors, |_, mirror| Ok(Some(mirror)))
}

fn append_to_search(thread: &mut Thread, _: Local, _: i64, path: Local, is_boot: bool) -> Result<()> {
    let path = thread.obj(path).to_text();
    if !is_boot {
        return append_to_class_path(thread, &path);
    }
    vm().registry.append_boot_source(path).map_err(|_| throw::empty(thread, &ILLEGAL_ARGUMENT))
}

/// The launcher's helper calls this for a main jar that has a `Launcher-Agent-Class`.
fn load_launcher_agent(thread: &mut Thread, path: Local) -> Result<()> {
    let jar = AgentJar::at(Path::new(&thread.obj(path).to_text()));
    match jar.as_ref().and_then(|jar| Some((jar, jar.attribute("Launcher-Agent-Class")?))) {
        Some((jar, class)) => start_late(thread, jar, class, Some("")).map_err(|_| {
            // The helper says only that it failed.
            jvm_jni::describe_exception(thread);
            throw::new(thread, &INTERNAL_ERROR, "agent load/agentmain failed")
        }),
        None => Err(throw::empty(thread, &INTERNAL_ERROR)),
    }
}
