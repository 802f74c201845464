//! A path through the heap as a programmer thinks of it, without the insides of collections, and how to cut it.

use jvm_runtime::inspect::{Edge, Root};
use jvm_runtime::meta::{THREAD, all_classes};
use jvm_runtime::{ClassRef, FieldRef, Obj, Thread, inspect, link};

use super::search::Path;
use crate::record::record;
use crate::record::site::{Origin, is_jdk};
use crate::record::track::{on_this_thread, thread_name};
use crate::scene::as_text;
use crate::words;

/// A longer path loses its middle.
const MOST_STEPS: usize = 16;

/// The JDK's registries, by the start of the name of a class on the path, and how to leave each.
const REGISTRIES: &[(&str, &str)] = &[
    ("java.lang.ApplicationShutdownHooks", "call Runtime.removeShutdownHook when the loader's code is stopped"),
    ("java.sql.DriverManager", "call DriverManager.deregisterDriver when the loader's code is stopped"),
    ("sun.security.jca.Provider", "call Security.removeProvider when the loader's code is stopped"),
    ("com.sun.jmx.mbeanserver.", "unregister the MBean when the loader's code is stopped"),
    (
        "java.util.logging.",
        "remove the handler, filter or level from java.util.logging when the loader's code is stopped",
    ),
    ("java.util.TimerThread", "cancel the task, and call Timer.purge or Timer.cancel"),
    ("java.beans.", "call Introspector.flushCaches when the loader's code is stopped"),
    ("javax.imageio.spi.", "deregister the provider from IIORegistry when the loader's code is stopped"),
    ("java.net.Authenticator", "call Authenticator.setDefault(null) when the loader's code is stopped"),
    ("java.net.ProxySelector", "restore the default ProxySelector when the loader's code is stopped"),
    ("java.lang.ClassValue$", "call ClassValue.remove for the classes of other loaders"),
    (
        "java.security.AccessControlContext",
        "a thread keeps the context of the code that made it: end it, or make it elsewhere",
    ),
];

#[derive(Default)]
pub(super) struct Story {
    pub(super) steps: Vec<String>,
    /// The last static field on the path.
    pub(super) field: Option<String>,
    pub(super) note: Option<String>,
    pub(super) fix: String,
}

impl Story {
    /// With a loader and its number, the path goes on to that.
    pub(super) fn of<'t>(threads: &[&'t Thread], path: &Path<'t>, loader: Option<(u64, Obj<'t>)>) -> Story {
        let (mut story, objects) = (Story::default(), &path.objects[..]);
        story.begin(path);
        let mut index = 0;
        while index + 1 < objects.len() {
            index += story.step(threads, &objects[index..], loader.map(|(id, _)| id));
        }
        if let Some(((id, loader), &last)) = loader.zip(objects.last()) {
            let name = record().loader_name(id);
            match last.as_class() {
                _ if last == loader && story.steps.last().is_some_and(|step| step.contains(&name)) => {}
                _ if last == loader => story.steps.push(name),
                Some(_) => story.steps.push(format!("its loader {name}")),
                None => story.steps.push(format!("its class -> {name}")),
            }
        }
        let names = || objects.iter().map(|object| object.as_class().unwrap_or(object.class()).external_name());
        let registry = names().find_map(|name| REGISTRIES.iter().find(|(start, _)| name.starts_with(start)));
        if let Some((_, fix)) = registry {
            story.fix = (*fix).into();
        }
        if story.steps.len() > MOST_STEPS {
            let middle = MOST_STEPS / 2..story.steps.len() - MOST_STEPS / 2;
            let gap = format!("({})", words::count(middle.len(), "more step"));
            story.steps.splice(middle, [gap]);
        }
        story
    }

    fn begin(&mut self, path: &Path<'_>) {
        let first = noun(path.objects[0]);
        let running = |thread: &Thread, depth| {
            let frame = Origin::of(thread.activations().skip(depth)).innermost().map(|frame| frame.to_string());
            (thread_name(thread), frame.unwrap_or_default())
        };
        let (step, fix) = match path.root {
            Root::Class => return self.fix = "drop the last reference of this path that your code controls".into(),
            Root::Thread(thread) => {
                let name = thread_name(thread);
                let subclass = Some(format!(", {first}")).filter(|_| !is_jdk(path.objects[0].class().definition()));
                (format!("thread \"{name}\"{}", subclass.unwrap_or_default()), end_thread(&name))
            }
            Root::Global(slot) => {
                let origin = record().globals.get(&slot).cloned();
                let maker = origin.map_or("of JNI or the VM".into(), |origin| format!("that JNI made in {origin}"));
                (format!("a global reference {maker}: {first}"), "call DeleteGlobalRef, or use NewWeakGlobalRef".into())
            }
            Root::Code(thread, depth) => {
                let (name, frame) = running(thread, depth);
                (format!("thread \"{name}\", which is running {frame}"), end_thread(&name))
            }
            Root::Frame(thread, depth) => {
                let (name, frame) = running(thread, depth);
                let is_outside = thread.activations().all(|frame| frame.method.class().is_permanent());
                let fix = if is_outside {
                    "let that method return, or set its variable to null".into()
                } else {
                    end_thread(&name)
                };
                (format!("a variable of {frame} on thread \"{name}\": {first}"), fix)
            }
            Root::Handle(thread) => {
                let name = thread_name(thread);
                (format!("a local reference of JNI or the VM on thread \"{name}\": {first}"), end_thread(&name))
            }
        };
        self.steps.push(step);
        self.fix = fix;
    }

    /// Describes how `objects[0]` leads on, and gives how many references that has covered.
    fn step(&mut self, threads: &[&Thread], objects: &[Obj<'_>], loader: Option<u64>) -> usize {
        let (from, to) = (objects[0], objects[1]);
        // What a collection is made of, up to the object that was put in it.
        let inside = objects[1..objects.len() - 1].iter().take_while(|&&object| is_plumbing(object)).count();
        let (last, content) = (objects[inside], objects[inside + 1]);
        if last.class().name() == b"java/lang/ThreadLocal$ThreadLocalMap$Entry" {
            self.thread_local(threads, last, content, loader);
            return inside + 1;
        }
        if is_collection(from) {
            let key =
                ["key", "referent"].into_iter().find_map(|field| last.reference_named(field)).filter(|_| inside > 0);
            let place = match key {
                Some(key) if key == content => "a key".into(),
                Some(key) => format!(
                    "entry {}",
                    as_text(key)
                        .map_or_else(|| format!("for {}", noun(key)), |text| format!("\"{}\"", words::excerpt(&text)))
                ),
                None => "an element".to_owned(),
            };
            self.steps.push(format!("{place}: {}", noun(content)));
            return inside + 1;
        }
        let mut edge = None;
        inspect::for_each_strong_reference(from, |how, target| edge = edge.or((target == to).then_some(how)));
        let label = match edge {
            Some(Edge::Static(field)) => {
                let name = field_name(field);
                if !is_jdk(field.class().definition()) || self.steps.is_empty() {
                    self.fix = format!("clear {name}, or remove this from it, when the loader is closed");
                }
                format!("static {}", self.field.insert(name))
            }
            Some(Edge::Field(offset)) => {
                let mut fields = from.class().ancestry().flat_map(ClassRef::fields);
                let field = fields.find(|field| !field.is_static() && field.offset() == offset as usize);
                let name = field.map_or_else(|| "of the VM".into(), |field| words::text(field.name()));
                if name == "contextClassLoader" && from.is_a(&THREAD) {
                    self.fix = "restore the thread's context class loader, or end the thread; a new thread inherits its maker's".into();
                }
                format!("field {name}")
            }
            Some(Edge::Element(index)) => format!("element {index}"),
            Some(Edge::Class) => "its class".into(),
            Some(Edge::Constant) | None => "a supertype or resolved constant".into(),
        };
        if self.steps.is_empty() && !matches!(edge, Some(Edge::Static(_))) {
            self.steps.push(noun(from));
        }
        self.steps.push(format!("{label}: {}", noun(to)));
        1
    }

    fn thread_local(&mut self, threads: &[&Thread], entry: Obj<'_>, value: Obj<'_>, loader: Option<u64>) {
        let key = entry.reference_named("referent");
        let field = key.zip(threads.first()).and_then(|(key, &thread)| {
            let mut fields = all_classes(thread).into_iter().flat_map(ClassRef::fields);
            fields.find(|field| inspect::static_reference(*field, thread.mirror_obj(field.class())) == Some(key))
        });
        let name = match (field, key) {
            (Some(field), _) => format!("ThreadLocal {}", field_name(field)),
            (None, Some(key)) => noun(key),
            (None, None) => "a ThreadLocal that is gone".into(),
        };
        self.steps.push(format!("its value of {name}: {}", noun(value)));
        self.note = match field {
            Some(field) if Some(field.class().definition().loader().id()) == loader => {
                Some("the weak key never clears, as the same loader holds it".into())
            }
            _ => key
                .is_none()
                .then(|| "a thread drops stale values only when it happens to use other ThreadLocals".into()),
        };
        let receiver = field.map_or_else(|| "ThreadLocal".into(), |field| words::text(field.name()));
        self.fix = format!("call {receiver}.remove() after each task, or end the thread");
    }
}

fn end_thread(name: &str) -> String {
    format!("end thread \"{name}\" before the loader is closed")
}

fn field_name(field: FieldRef) -> String {
    format!("{:?}.{}", field.class(), words::text(field.name()))
}

fn is_in_util(class: ClassRef) -> bool {
    let package = class.definition().package();
    class.is_boot() && !class.is_array() && matches!(package, b"java/util" | b"java/util/concurrent")
}

fn is_collection(object: Obj<'_>) -> bool {
    let is_root = |class: &jvm_loader::Class| matches!(class.name(), b"java/util/Map" | b"java/util/Collection");
    is_in_util(object.class()) && object.class().definition().all_interfaces().iter().any(is_root)
}

/// Arrays, nodes, and the collections that others wrap.
fn is_plumbing(object: Obj<'_>) -> bool {
    let class = object.class();
    let name = class.name();
    let is_node =
        is_in_util(class) && [&b"Node"[..], b"Entry", b"TreeBin", b"Index"].iter().any(|end| name.ends_with(end));
    class.is_reference_array() || is_node || name.starts_with(b"java/lang/ThreadLocal$ThreadLocalMap")
}

/// Such as `a HashMap`, `the class Handler` or `thread "worker"`.
fn noun(object: Obj<'_>) -> String {
    let class = object.class();
    let name = class.source_name();
    let name = words::indefinite(if is_in_util(class) { words::simple(&name) } else { words::short(&name) });
    if let Some(class) = object.as_class() {
        return format!("the class {class:?}");
    }
    if object.is_a(&THREAD) {
        return format!("{name} named \"{}\"", object.reference_named("name").and_then(as_text).unwrap_or_default());
    }
    let loader =
        class.is_loader().then(|| on_this_thread(|thread| link::loader_of(thread, Some(object)).id())).flatten();
    loader.map_or(name, |id| format!("the loader {}", record().loader_name(id)))
}
