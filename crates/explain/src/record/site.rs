//! Places in Java code, in a form that outlives their classes.

use std::fmt;
use std::sync::Arc;

use jvm_classfile::bytecode::{self, Instruction, InvokeKind};
use jvm_classfile::flat::FlatCode;
use jvm_classfile::opcode;
use jvm_runtime::thread::Activation;
use jvm_runtime::{ClassRef, MethodRef};

use crate::{handlers, words};

/// How many frames are searched for one of the program's own.
const DEEPEST_SEARCH: usize = 48;

/// An instruction.
#[derive(Clone)]
pub(crate) enum Site {
    /// Its class is never unloaded, so the details can be looked up when they are wanted.
    Lasting(Activation),
    Copied(Arc<Frame>),
}

pub(crate) struct Frame {
    pub(crate) class: String,
    pub(crate) method: String,
    file: Option<String>,
    line: Option<u16>,
    pub(crate) mnemonic: Option<&'static str>,
    /// The static member that the instruction uses.
    pub(crate) member: Option<String>,
    pub(crate) in_jdk: bool,
}

/// Where a thread was.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub(crate) at: Option<Site>,
    /// If `at` is in the JDK: the nearest caller that is not.
    pub(crate) caller: Option<Site>,
}

impl Site {
    pub(crate) fn of(frame: Activation) -> Site {
        if frame.method.class().is_permanent() { Site::Lasting(frame) } else { Site::Copied(Frame::of(frame)) }
    }

    pub(crate) fn frame(&self) -> Arc<Frame> {
        match self {
            Site::Lasting(frame) => Frame::of(*frame),
            Site::Copied(frame) => frame.clone(),
        }
    }
}

impl Frame {
    pub(crate) fn of(frame: Activation) -> Arc<Frame> {
        let Activation { method, bci } = frame;
        let code = method.member().code();
        let member = match instruction(frame) {
            Some(Instruction::GetStatic(index) | Instruction::PutStatic(index))
            | Some(Instruction::Invoke(InvokeKind::Static, index)) => method.origin().pool().member_ref(index).ok(),
            _ => None,
        };
        Arc::new(Frame {
            class: method.class().external_name(),
            method: words::text(method.name()),
            file: method.origin().file().and_then(|file| file.source_file()).map(words::text),
            line: code.and_then(|code| code.line_number(bci)),
            mnemonic: code.and_then(|code| opcode::info(*code.bytecode.get(bci as usize)?)).map(|info| info.mnemonic),
            member: member.map(|member| words::member(member.name, member.descriptor)),
            in_jdk: is_jdk(method.class().definition()),
        })
    }

    /// `Main.java:7`, or the method if the class has no line numbers.
    pub(crate) fn location(&self) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            _ => format!("{}.{}", self.class, self.method),
        }
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.class, self.method)?;
        if self.file.is_some() && self.line.is_some() { write!(f, " ({})", self.location()) } else { Ok(()) }
    }
}

impl Origin {
    /// From the innermost frame.
    pub(crate) fn of(frames: impl Iterator<Item = Activation>) -> Origin {
        let mut frames = frames.filter(|frame| !frame.method.class().is_hidden());
        let Some(at) = frames.next() else { return Origin::default() };
        let in_jdk = |frame: &Activation| is_jdk(frame.method.class().definition());
        let is_worth_searching = jvm_runtime::vm().is_booted() && in_jdk(&at);
        let caller = is_worth_searching.then(|| frames.take(DEEPEST_SEARCH).find(|frame| !in_jdk(frame))).flatten();
        Origin { at: Some(Site::of(at)), caller: caller.map(Site::of) }
    }

    /// From the code that called on a class loader, or on reflection.
    pub(crate) fn outside_loaders(frames: impl Iterator<Item = Activation>) -> Origin {
        Origin::of(frames.skip_while(|frame| is_machinery(frame.method)))
    }

    /// The program's own frame if there is one, and otherwise the innermost.
    pub(crate) fn best(&self) -> Option<Arc<Frame>> {
        self.caller.as_ref().or(self.at.as_ref()).map(Site::frame)
    }

    pub(crate) fn innermost(&self) -> Option<Arc<Frame>> {
        self.at.as_ref().map(Site::frame)
    }

    pub(crate) fn location(&self) -> String {
        self.best().map_or_else(|| "an unknown place".into(), |frame| frame.location())
    }

    pub(crate) fn involves_program(&self) -> bool {
        self.best().is_some_and(|frame| !frame.in_jdk)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.innermost(), &self.caller) {
            (None, _) => f.write_str("the VM"),
            (Some(at), None) if at.class == "sun.launcher.LauncherHelper" => f.write_str("the launcher"),
            (Some(at), None) => at.fmt(f),
            (Some(at), Some(caller)) => write!(f, "{}, through {}.{}", caller.frame(), at.class, at.method),
        }
    }
}

pub(crate) fn instruction(frame: Activation) -> Option<Instruction> {
    bytecode::decode(frame.method.member().code()?.bytecode, frame.bci).ok().map(|(instruction, _)| instruction)
}

/// A frame's code, and the number of its instruction.
fn position(frame: Activation) -> Option<(FlatCode, u32)> {
    let code = frame.method.member().code().filter(|code| code.handlers().next().is_some())?;
    let code = FlatCode::new(&code).ok()?;
    let pc = code.bcis.iter().position(|&bci| bci == frame.bci)?;
    Some((code, pc as u32))
}

/// Whether the handler that is about to receive an exception in this frame will only throw it on.
pub(crate) fn will_pass_on(frame: Activation, catch_type: u16) -> bool {
    position(frame).is_some_and(|(code, pc)| {
        let handler = code.handlers.iter().find(|it| it.covers(pc) && it.catch_type == catch_type);
        handler.is_some_and(|handler| handlers::passage(&code, frame.method.origin().pool(), handler).is_some())
    })
}

/// Whether that handler will go on as if nothing were wrong, with a line in a debug log at most.
pub(crate) fn will_discard(frame: Activation, catch_type: u16) -> bool {
    position(frame).is_some_and(|(code, pc)| {
        let handler = code.handlers.iter().find(|it| it.covers(pc) && it.catch_type == catch_type);
        handler.is_some_and(|handler| {
            handlers::can_return(&code, |_| false)[handler.target as usize]
                && !handlers::hands_on(&code, frame.method.origin().pool(), handler, &[])
        })
    })
}

/// Whether the frame is in a handler that will throw its exception on.
pub(crate) fn is_passing_on(frame: Activation) -> bool {
    position(frame).is_some_and(|(code, pc)| {
        code.handlers.iter().any(|it| {
            handlers::passage(&code, frame.method.origin().pool(), it).is_some_and(|inside| inside[pc as usize])
        })
    })
}

/// The static field that a frame of `<clinit>` assigns next, which is the one whose value it is computing.
pub(crate) fn field_being_assigned(frame: Activation) -> Option<String> {
    let later = frame.method.member().code()?.instructions().map_while(Result::ok).filter(|(bci, _)| *bci > frame.bci);
    let index = later
        .into_iter()
        .find_map(|(_, next)| if let Instruction::PutStatic(index) = next { Some(index) } else { None })?;
    let field = frame.method.origin().pool().member_ref(index).ok()?;
    (field.class_name == frame.method.class().name())
        .then(|| format!("{:?}.{}", frame.method.class(), words::text(field.name)))
}

pub(crate) fn is_jdk(class: &jvm_loader::Class) -> bool {
    let options = class.loader().options();
    options.trusted || options.reflection || class.source().is_some_and(|source| source.starts_with("jrt:"))
}

/// Whether the method only passes on a request for a class.
fn is_machinery(method: MethodRef) -> bool {
    const PLUMBING: [&[u8]; 7] = [
        b"java/net/URLClassLoader$",
        b"java/security/AccessController",
        b"jdk/internal/loader/",
        b"java/lang/System$",
        b"java/lang/invoke/",
        b"jdk/internal/misc/Unsafe",
        b"sun/misc/Unsafe",
    ];
    let class: ClassRef = method.class();
    if class.is_boot() {
        return class.is_loader()
            || class.name() == b"java/lang/Class"
            || PLUMBING.iter().any(|start| class.name().starts_with(start));
    }
    let verbs: [&[u8]; 3] = [b"loadClass", b"findClass", b"defineClass"];
    class.is_loader() && verbs.iter().any(|verb| method.name().starts_with(verb))
}
