//! Initialisation that works in this run, but only by luck: cycles that two threads could enter from both ends, and
//! static fields that are read before they are assigned.

use jvm_classfile::access::{ABSTRACT, PRIVATE, STATIC, SYNTHETIC};
use jvm_classfile::bytecode::{self, Instruction};
use jvm_loader::{Cause, Class};
use jvm_runtime::thread::Activation;
use jvm_runtime::{BasicType, FieldRef, Thread, inspect};

use crate::finding::{Finding, Severity};
use crate::record::site::{Frame, Origin, field_being_assigned, is_jdk};
use crate::record::track::{EarlyRead, Track};
use crate::record::{describe_use, publish, record};
use crate::scene::is_own_code;
use crate::settings::Mode;
use crate::words;

/// As a compiler warns of a project's code and not of its dependencies', what is found in libraries is only a note, for
/// the report and `jcmd`.
fn tell(mut finding: Finding, class: &Class) {
    if is_own_code(class) {
        return publish(finding, Mode::All);
    }
    finding.severity = Severity::Note;
    record().keep(&finding);
}

/// The thread uses `class`, which it is initialising.
pub(crate) fn reentered(track: &Track, thread: &Thread, class: &Class, cause: Cause) {
    if track.initializing().next_back().is_none_or(|(innermost, _)| innermost == class) || is_jdk(class) {
        return;
    }
    let cycle: Vec<&Class> = track.initializing().map(|(class, _)| class).skip_while(|&it| it != class).collect();
    let Some(&entrance) = cycle.iter().skip(1).find(|it| is_entrance(it)) else { return };
    let mut names: Vec<_> = cycle.iter().map(|class| class.name()).collect();
    names.sort();
    if !record().is_news(names) {
        return;
    }
    let title = format!("{class:?} and {entrance:?} need each other to initialise, so two threads could deadlock");
    let mut finding = Finding::new(Severity::Warning, "initialisation-cycle", title);
    let mut edge = |from: &Class, to: &Class, cause: Cause, origin: &Origin| {
        let reason = if cause == Cause::Supertype {
            "its supertype".into()
        } else {
            describe_use(&to.external_name(), cause, origin)
        };
        finding.row(&from.external_name(), [format!("needs {to:?}:"), reason]);
    };
    for pair in cycle.windows(2) {
        let init = record().classes.get(pair[1]).and_then(|story| story.init.clone());
        init.into_iter().for_each(|init| edge(pair[0], pair[1], init.cause, &init.origin));
    }
    edge(cycle[cycle.len() - 1], class, cause, &Origin::of(thread.activations()));
    finding.note(format!("this run is safe, as one thread did both; it hangs if one starts at {class:?} while another starts at {entrance:?}"));
    let initializer = thread.activations().find(|it| it.method.name() == b"<clinit>");
    finding.fix(match initializer.and_then(field_being_assigned) {
        Some(field) => format!("move {field} into a holder class"),
        None => "move what the initialisers need of each other into a class of its own".into(),
    });
    tell(finding, class);
}

/// Whether code elsewhere could start the class's initialisation.
fn is_entrance(class: &Class) -> bool {
    let Some(file) = class.file().filter(|_| !class.is_hidden() && class.access() & SYNTHETIC == 0) else {
        return false;
    };
    let own = file.inner_classes().find(|inner| file.pool().class_name(inner.inner_class).ok() == Some(class.name()));
    let is_open = |flags: u16| flags & (PRIVATE | SYNTHETIC) == 0;
    let is_callable = |method: jvm_classfile::Member<'_>| match method.name() {
        b"<clinit>" => false,
        b"<init>" => is_open(method.access()) && class.access() & ABSTRACT == 0,
        _ => is_open(method.access()) && method.access() & STATIC != 0,
    };
    let is_readable = |field: jvm_classfile::Member<'_>| {
        is_open(field.access()) && field.access() & STATIC != 0 && field.constant_value().is_none()
    };
    own.is_none_or(|own| own.outer_class != 0 && is_open(own.access))
        && (file.methods().any(is_callable) || file.fields().any(is_readable))
}

/// A read is only suspect. It is reported when the initialiser then assigns the field.
pub(crate) fn static_access(track: &mut Track, thread: &Thread, field: FieldRef, stored: Option<u64>) {
    let class = field.class();
    let Some(frame) = thread.activations().next().filter(|_| !is_jdk(class.definition())) else { return };
    let is_initializer = frame.method.class() == class && frame.method.name() == b"<clinit>";
    let is_unset = inspect::has_default_value(field, thread.mirror_obj(class));
    let earlier = track.early_reads.iter().position(|read| read.field == field);
    match (stored, earlier) {
        (None, None) if is_unset && field.access() & SYNTHETIC == 0 && !is_expected(frame, field, is_initializer) => {
            let inner = track.initializing().map(|(class, _)| class).skip_while(|&it| it != class.definition()).skip(1);
            let through = inner.map(Class::external_name).collect();
            track.early_reads.push(EarlyRead { field, origin: Origin::of(thread.activations()), through });
        }
        (Some(word), Some(index)) if is_initializer => {
            let read = track.early_reads.swap_remove(index);
            if !(is_unset && field.is_default(word)) {
                tell(describe_early_read(&read, frame, !is_unset), class.definition());
            }
        }
        _ => {}
    }
}

/// Whether the reader reckons with the default: it is the initialiser counting up, or it tests the value at once.
fn is_expected(frame: Activation, field: FieldRef, is_initializer: bool) -> bool {
    let Some(code) = frame.method.member().code() else { return true };
    let next = |bci| bytecode::skip(code.bytecode, bci).ok();
    let following = std::iter::successors(next(frame.bci), |&bci| next(bci));
    let instructions = following.map_while(|bci| bytecode::decode(code.bytecode, bci).ok()).map(|(it, _)| it);
    match instructions
        .take(4)
        .find(|it| !matches!(it, Instruction::Dup | Instruction::Store(..) | Instruction::Load(..)))
    {
        Some(Instruction::IfNull(..) | Instruction::IfRef(..)) => true,
        Some(Instruction::If(..)) if !field.is_final() => true,
        _ => is_initializer && !field.is_final(),
    }
}

fn describe_early_read(read: &EarlyRead, assignment: Activation, overwrites: bool) -> Finding {
    let EarlyRead { field, origin, through } = read;
    let name = format!("{:?}.{}", field.class(), words::text(field.name()));
    let value = match field.basic_type() {
        BasicType::Reference => "null",
        BasicType::Boolean => "false",
        _ => "0",
    };
    let mut finding = Finding::new(
        Severity::Warning,
        "early-read",
        format!("{name} was read as {value} before its initialiser assigned it"),
    );
    finding.row("read by", [origin.to_string()]);
    if !through.is_empty() {
        finding.row("during", [format!("the initialisation of {:?} -> {}", field.class(), through.join(" -> "))]);
    }
    finding.row("assigned by", [Frame::of(assignment).to_string()]);
    if overwrites {
        finding.note("the assignment also overwrites what was stored in the meantime");
    }
    finding.fix(match through.first() {
        Some(other) => format!("assign {name} before {other} is first used, or break the cycle between the classes"),
        None => format!("declare {name} above the field or block whose initialiser reads it"),
    });
    finding
}
