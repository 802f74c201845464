//! `LambdaMetafactory`: a hidden nestmate of the caller that implements the interface. Reflection sees in it what it
//! would see in the library's, so instances are made by a separate adapter.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use jvm_classfile::access::{BRIDGE, FINAL, PRIVATE, PROTECTED, PUBLIC, VARARGS};
use jvm_classfile::reference_kind::{
    INVOKE_INTERFACE, INVOKE_SPECIAL, INVOKE_STATIC, INVOKE_VIRTUAL, NEW_INVOKE_SPECIAL,
};
use jvm_classfile::{Constant, MemberKind, descriptor, opcode};

use super::assembler::{Assembler, Bound, OBJECT_NAME, basic_type, erased_descriptor, locals};
use super::conversion::Conversion;
use super::{Request, Signature, Target, feature, handle_constant, or_library, resolve_signature, text};
use crate::BasicType::{Reference, Void};
use crate::link::archive::Author;
use crate::link::define::{Definition, Hidden, define_class, initialize};
use crate::link::quiet::Quiet;
use crate::link::resolve::resolve_class;
use crate::link::resolver::Resolver;
use crate::meta::{Annotation, OBJECT};
use crate::object::PROTECTION_DOMAIN;
use crate::{Cause, ClassRef, KnownClass, Load, MethodRef, Result, Thread, memory, vm};

static SERIALIZABLE: KnownClass = KnownClass::new("java/io/Serializable");

/// The flags of `altMetafactory`.
const FLAG_SERIALIZABLE: i32 = 1;
const FLAG_MARKERS: i32 = 2;
const FLAG_BRIDGES: i32 = 4;
/// The static arguments that both bootstrap methods start with.
const COMMON_ARGUMENTS: usize = 3;
/// Well within the limits of method handles and of one-byte local numbers.
const MAX_PARAMETERS: usize = 100;

struct Lambda<'a> {
    request: &'a Request<'a>,
    /// The interface's method, and then its bridges.
    methods: Vec<Signature<'a>>,
    /// The types that those methods enforce.
    instantiated: Signature<'a>,
    body: Body<'a>,
    interfaces: Vec<ClassRef>,
    serializable: bool,
}

/// The method that the lambda calls.
struct Body<'a> {
    kind: u8,
    /// The class that the handle names.
    class: ClassRef,
    method: MethodRef,
    signature: Signature<'a>,
}

pub(super) fn link(thread: &mut Thread, request: &Request) -> Result<Option<Target>> {
    or_library!((request.arguments.len() == COMMON_ARGUMENTS).then_some(()));
    or_library!(Lambda::resolve(thread, request)?).define(thread)
}

pub(super) fn link_with_flags(thread: &mut Thread, request: &Request) -> Result<Option<Target>> {
    let mut lambda = or_library!(Lambda::resolve(thread, request)?);
    let mut positions = COMMON_ARGUMENTS..request.arguments.len();
    let number = |position: Option<usize>| match request.argument(position?)? {
        Constant::Integer(number) if number >= 0 => Some(number),
        _ => None,
    };
    let flags = or_library!(number(positions.next()));
    for list in [FLAG_MARKERS, FLAG_BRIDGES].into_iter().filter(|list| flags & list != 0) {
        for _ in 0..or_library!(number(positions.next())) {
            let position = or_library!(positions.next());
            if list == FLAG_BRIDGES {
                lambda.methods.push(or_library!(method_type(thread, request, position)?));
            } else if let Some(Constant::Class(_)) = request.argument(position) {
                let marker = resolve_class(thread, request.from, request.arguments[position], Cause::Resolution)?;
                lambda.interfaces.push(marker);
            } else {
                return Ok(None);
            }
        }
    }
    lambda.serializable = flags & FLAG_SERIALIZABLE != 0;
    if positions.is_empty() { lambda.define(thread) } else { Ok(None) }
}

fn method_type<'a>(thread: &mut Thread, request: &'a Request, position: usize) -> Result<Option<Signature<'a>>> {
    let index = *or_library!(request.arguments.get(position));
    resolve_signature(thread, request.from, or_library!(request.from.pool().method_type(index).ok()))
}

impl<'a> Body<'a> {
    fn resolve(thread: &mut Thread, request: &'a Request) -> Result<Option<Body<'a>>> {
        let (from, handle) = (request.from, *or_library!(request.arguments.get(1)));
        let (kind, member) = or_library!(handle_constant(&request.from, handle));
        let class = resolve_class(thread, from, member.class_index, Cause::MethodHandle)?;
        let signature = or_library!(resolve_signature(thread, from, member.descriptor)?);
        let (_, reference) = or_library!(from.pool().method_handle(handle).ok());
        let (_, method) = or_library!(Quiet.method_constant(from, reference).ok());

        let is_own = method.class() == class;
        let is_callable = match kind {
            INVOKE_STATIC => is_own,
            NEW_INVOKE_SPECIAL => is_own && class.is_instantiable(),
            INVOKE_SPECIAL => is_own && class == from && method.is_private(),
            INVOKE_VIRTUAL => !class.is_interface() && !class.is_array(),
            INVOKE_INTERFACE => method.class().is_interface(),
            _ => false,
        };
        let is_plain = is_callable
            && class.is_interface() == (member.kind == MemberKind::InterfaceMethod)
            && method.is_static() == (kind == INVOKE_STATIC)
            && method.name().starts_with(b"<") == (kind == NEW_INVOKE_SPECIAL)
            && method.access() & PROTECTED == 0
            && (method.access() & VARARGS == 0 || signature.parameters.last().is_some_and(|last| last.is_array()))
            && !method.has(Annotation::CallerSensitive)
            && !method.is_signature_polymorphic();
        Ok(is_plain.then_some(Body { kind, class, method, signature }))
    }

    fn has_receiver(&self) -> bool {
        !matches!(self.kind, INVOKE_STATIC | NEW_INVOKE_SPECIAL)
    }

    fn parameters(&self) -> Vec<ClassRef> {
        self.has_receiver().then_some(self.class).into_iter().chain(self.signature.parameters.iter().copied()).collect()
    }

    fn result(&self) -> ClassRef {
        if self.kind == NEW_INVOKE_SPECIAL { self.class } else { self.signature.result }
    }

    fn call(&self, code: &mut Assembler) -> Option<()> {
        let is_interface = self.class.is_interface();
        let opcode = match self.kind {
            INVOKE_STATIC => opcode::INVOKESTATIC,
            NEW_INVOKE_SPECIAL => opcode::INVOKESPECIAL,
            _ if is_interface => opcode::INVOKEINTERFACE,
            _ => opcode::INVOKEVIRTUAL,
        };
        let kind = if is_interface { MemberKind::InterfaceMethod } else { MemberKind::Method };
        code.member(opcode, kind, text(self.class.name())?, text(self.method.name())?, self.signature.descriptor);
        Some(())
    }
}

impl<'a> Lambda<'a> {
    fn resolve(thread: &mut Thread, request: &'a Request<'a>) -> Result<Option<Lambda<'a>>> {
        let methods = vec![or_library!(method_type(thread, request, 0)?)];
        let body = or_library!(Body::resolve(thread, request)?);
        let instantiated = or_library!(method_type(thread, request, 2)?);
        let interfaces = vec![request.signature.result];
        Ok(Some(Lambda { request, methods, instantiated, body, interfaces, serializable: false }))
    }

    fn captured(&self) -> &[ClassRef] {
        &self.request.signature.parameters
    }

    /// The name and the descriptor of the field for each captured value.
    fn fields(&self) -> impl Iterator<Item = (String, &str)> {
        let types = descriptor::parameters(self.request.signature.descriptor.as_bytes()).filter_map(text);
        (1..).map(|number| format!("arg${number}")).zip(types)
    }

    fn define(mut self, thread: &mut Thread) -> Result<Option<Target>> {
        /// Until JDK 21, the classes are numbered.
        static COUNT: AtomicU32 = AtomicU32::new(0);

        let (from, serializable) = (self.request.from, SERIALIZABLE.load(thread)?);
        let inherits_serializable = self.interfaces.iter().any(|interface| interface.is_subtype_of(serializable));
        if self.serializable && !inherits_serializable {
            self.interfaces.push(serializable);
        }
        let mut name = format!("{}$$Lambda", or_library!(text(from.name())));
        let bytes = or_library!(self.write_class(&name, inherits_serializable, OBJECT.load(thread)?));
        if feature() < 21 {
            name += &format!("${}", COUNT.fetch_add(1, Ordering::Relaxed) + 1);
        }
        let nest_host = ClassRef::of(&vm().registry.nest_host(thread, from.definition())?);
        let definition = Definition {
            name: Some(name.as_bytes()),
            bytes: bytes.into(),
            source: Some(nest_host.external_name()),
            protection_domain: thread.field(thread.mirror(from), &PROTECTION_DOMAIN),
            hidden: Some(Hidden { nest_host: Some(nest_host), strong: true, class_data: None, anonymous: false }),
            author: Author::Vm(Some(from)),
        };
        let class = define_class(thread, from.definition().loader(), definition)?;
        initialize(thread, class, Cause::MethodHandle)?;
        if self.captured().is_empty() {
            let appendix = Some(memory::new_object(thread, class)?);
            return Ok(identity(thread)?.map(|adapter| Target { adapter, appendix }));
        }

        let mut code = Assembler::adapter(&self.request.label);
        code.with_bound(opcode::NEW, Bound::Class(class));
        code.op(opcode::DUP);
        locals(self.captured(), 0).for_each(|(type_, local)| code.load(type_, local));
        code.with_bound(opcode::INVOKESPECIAL, Bound::Constructor(or_library!(class.method(0))));
        code.return_(Reference);
        code.into_target(thread, self.request, 2 + 2 * self.captured().len())
    }

    fn write_class(&self, name: &str, inherits_serializable: bool, object: ClassRef) -> Option<Vec<u8>> {
        let (captured, wanted) = (self.captured(), self.body.parameters());
        let is_captured_as_wanted = captured.iter().zip(&wanted).enumerate().all(|(index, (&given, &wanted))| {
            given == wanted || index == 0 && self.body.has_receiver() && given.is_subtype_of(wanted)
        });
        let is_repeated = |(index, method): (usize, &Signature)| {
            self.methods[..index].iter().any(|earlier| earlier.descriptor == method.descriptor)
        };
        let is_valid = is_captured_as_wanted
            && wanted.len() == captured.len() + self.instantiated.parameters.len()
            && wanted.len() <= MAX_PARAMETERS
            && self.interfaces.iter().all(|interface| interface.is_interface())
            && !self.methods.iter().enumerate().any(is_repeated)
            && !self.request.name.contains(['.', ';', '[', '/', '<', '>']);
        if !is_valid {
            return None;
        }

        let mut code = Assembler::new(name);
        self.interfaces.iter().for_each(|&interface| code.implement(interface));
        code.load(Reference, 0);
        code.call(opcode::INVOKESPECIAL, OBJECT_NAME, "<init>", "()V");
        for ((field, descriptor), (type_, local)) in self.fields().zip(locals(captured, 1)) {
            code.add_field(PRIVATE | FINAL, &field, descriptor);
            code.load(Reference, 0);
            code.load(type_, local);
            code.member(opcode::PUTFIELD, MemberKind::Field, name, &field, descriptor);
        }
        code.return_(Void);
        let parameters: String = self.fields().map(|(_, descriptor)| descriptor).collect();
        code.end_method(PRIVATE, "<init>", &format!("({parameters})V"), 3);

        for (index, method) in self.methods.iter().enumerate() {
            self.forward(&mut code, name, method, &wanted[captured.len()..])?;
            let access = if index == 0 || matches!(feature(), 17 | 21) { PUBLIC } else { PUBLIC | BRIDGE };
            code.end_method(access, self.request.name, method.descriptor, 4 + 2 * wanted.len());
        }
        if self.serializable {
            self.write_replacement(&mut code, name, object)?;
        } else if inherits_serializable {
            refuse_serialization(&mut code);
        }
        code.finish()
    }

    /// The code of one of the interface's methods, whose arguments the body takes as `wanted`.
    fn forward(&self, code: &mut Assembler, class: &str, method: &Signature, wanted: &[ClassRef]) -> Option<()> {
        if self.body.kind == NEW_INVOKE_SPECIAL {
            code.with_class(opcode::NEW, self.body.class);
            code.op(opcode::DUP);
        }
        for (field, descriptor) in self.fields() {
            code.load(Reference, 0);
            code.member(opcode::GETFIELD, MemberKind::Field, class, &field, descriptor);
        }
        let is_assignable = |from: ClassRef, to: ClassRef| {
            from == to || from.primitive().is_none() && to.primitive().is_none() && from.is_subtype_of(to)
        };
        (method.parameters.len() == wanted.len()).then_some(())?;
        for (index, (type_, local)) in locals(&method.parameters, 1).enumerate() {
            let (declared, enforced) = (method.parameters[index], self.instantiated.parameters[index]);
            let is_receiver = index == 0 && self.captured().is_empty() && self.body.has_receiver();
            if !is_assignable(enforced, declared) || is_receiver && type_ != Reference {
                return None;
            }
            code.load(type_, local);
            Conversion::between(declared, enforced, true)?.emit(code);
            Conversion::between(enforced, wanted[index], false)?.emit(code);
        }
        self.body.call(code)?;
        is_assignable(self.instantiated.result, method.result).then_some(())?;
        if basic_type(method.result) != Void {
            Conversion::between(self.body.result(), self.instantiated.result, true)?;
            Conversion::between(self.body.result(), method.result, true)?.emit(code);
        }
        code.return_(basic_type(method.result));
        Some(())
    }

    /// `writeReplace`, which returns a `SerializedLambda`.
    fn write_replacement(&self, code: &mut Assembler, class: &str, object: ClassRef) -> Option<()> {
        const SERIALIZED: &str = "java/lang/invoke/SerializedLambda";
        const CONSTRUCTOR: &str = "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;I\
            Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V";
        let Lambda { request, body, .. } = self;
        // For a dispatched method, the library records a kind and a class of its own choosing.
        (!body.has_receiver()).then_some(())?;

        code.with_class_named(opcode::NEW, SERIALIZED);
        code.op(opcode::DUP);
        code.with_class(opcode::LDC_W, request.from);
        for string in [text(self.interfaces[0].name())?, request.name, self.methods[0].descriptor] {
            code.string(string);
        }
        code.op_with(opcode::SIPUSH, body.kind.into());
        let (owner, name) = (text(body.class.name())?, text(body.method.name())?);
        for string in [owner, name, body.signature.descriptor, self.instantiated.descriptor] {
            code.string(string);
        }
        code.op_with(opcode::SIPUSH, self.captured().len() as u16);
        code.with_class(opcode::ANEWARRAY, object);
        for (index, ((field, descriptor), &type_)) in self.fields().zip(self.captured()).enumerate() {
            code.op(opcode::DUP);
            code.op_with(opcode::SIPUSH, index as u16);
            code.load(Reference, 0);
            code.member(opcode::GETFIELD, MemberKind::Field, class, &field, descriptor);
            Conversion::between(type_, object, false)?.emit(code);
            code.op(opcode::AASTORE);
        }
        code.call(opcode::INVOKESPECIAL, SERIALIZED, "<init>", CONSTRUCTOR);
        code.return_(Reference);
        code.end_method(PRIVATE | FINAL, "writeReplace", "()Ljava/lang/Object;", 16);
        Some(())
    }
}

/// For a lambda whose interface is serializable, but which was not compiled to be.
fn refuse_serialization(code: &mut Assembler) {
    const EXCEPTION: &str = "java/io/NotSerializableException";
    for (name, descriptor) in
        [("writeObject", "(Ljava/io/ObjectOutputStream;)V"), ("readObject", "(Ljava/io/ObjectInputStream;)V")]
    {
        code.with_class_named(opcode::NEW, EXCEPTION);
        code.op(opcode::DUP);
        code.string("Non-serializable lambda");
        code.call(opcode::INVOKESPECIAL, EXCEPTION, "<init>", "(Ljava/lang/String;)V");
        code.op(opcode::ATHROW);
        code.end_method(PRIVATE | FINAL, name, descriptor, 3);
        code.throws(EXCEPTION);
    }
}

/// The adapter of all lambdas that capture nothing: it returns its appendix.
fn identity(thread: &mut Thread) -> Result<Option<MethodRef>> {
    static IDENTITY: OnceLock<Option<MethodRef>> = OnceLock::new();
    if let Some(&method) = IDENTITY.get() {
        return Ok(method);
    }
    let mut code = Assembler::adapter("identity");
    code.load(Reference, 0);
    code.return_(Reference);
    let descriptor = erased_descriptor(&[OBJECT.load(thread)?], Reference);
    let method = code.define(thread, &descriptor, 1, None)?;
    Ok(*IDENTITY.get_or_init(|| method))
}
