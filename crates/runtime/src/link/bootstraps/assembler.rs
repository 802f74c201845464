//! Writes and defines the small hidden classes that call sites are linked to.

use jvm_classfile::access::{FINAL, STATIC, SUPER, SYNTHETIC};
use jvm_classfile::model::{Class, Code, Pool};
use jvm_classfile::{Constant, MemberKind, descriptor, opcode};

use super::{Request, Target, text};
use crate::link::archive::Author;
use crate::link::constants::{settle, settle_class, settle_object};
use crate::link::define::{Definition, Hidden, define_class, initialize};
use crate::{BasicType, Cause, ClassRef, FieldRef, Local, MethodRef, Result, Thread, vm};

pub(super) const OBJECT_NAME: &str = "java/lang/Object";
pub(crate) const VERSION: u16 = 55;
/// In `java.lang`, to reach the helpers of string concatenation.
const ADAPTER_NAME: &str = "java/lang/CallSiteAdapter";

/// A class in the making, and the method that is being written. The first failure is kept for the end.
pub(super) struct Assembler {
    class: Option<Class>,
    code: Vec<u8>,
    bound: Vec<(u16, Bound)>,
}

/// What a constant is resolved to from the start, whatever it names. So an adapter reaches private members and hidden
/// classes, asks no loader for anything, and interns no string.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    Class(ClassRef),
    Field(FieldRef),
    Constructor(MethodRef),
    String(Local),
}

/// How far the opcode for a type is from that for `int`, among loads, stores and returns.
fn opcode_offset(type_: BasicType) -> u8 {
    match type_ {
        BasicType::Long => 1,
        BasicType::Float => 2,
        BasicType::Double => 3,
        BasicType::Reference => 4,
        BasicType::Void => 5,
        _ => 0,
    }
}

pub(super) fn basic_type(class: ClassRef) -> BasicType {
    class.primitive().unwrap_or(BasicType::Reference)
}

/// The field descriptor of a type, with `Object` for all references.
pub(super) fn erased(type_: BasicType) -> String {
    if type_ == BasicType::Reference { format!("L{OBJECT_NAME};") } else { char::from(type_.letter()).into() }
}

pub(super) fn erased_descriptor(parameters: &[ClassRef], result: BasicType) -> String {
    format!("({}){}", parameters.iter().map(|&class| erased(basic_type(class))).collect::<String>(), erased(result))
}

/// Each parameter's type and first local, from local `first` on.
pub(super) fn locals(parameters: &[ClassRef], first: usize) -> impl Iterator<Item = (BasicType, usize)> {
    parameters
        .iter()
        .map(|&class| basic_type(class))
        .scan(first, |next, type_| Some((type_, std::mem::replace(next, *next + type_.slots()))))
}

impl Assembler {
    pub(super) fn new(name: &str) -> Assembler {
        let class = Class::new(VERSION, FINAL | SUPER | SYNTHETIC, name, OBJECT_NAME).ok();
        Assembler { class, code: Vec::new(), bound: Vec::new() }
    }

    /// For a class of the boot loader with one static method. The `label` makes its content differ from all others,
    /// which is how the cache knows it again.
    pub(super) fn adapter(label: &str) -> Assembler {
        let mut assembler = Assembler::new(ADAPTER_NAME);
        assembler.constant(|pool| pool.utf8(label));
        assembler
    }

    fn edit<T: Default>(&mut self, edit: impl FnOnce(&mut Class) -> jvm_classfile::Result<T>) -> T {
        self.class.as_mut().and_then(|class| edit(class).ok()).unwrap_or_else(|| self.fail())
    }

    pub(super) fn fail<T: Default>(&mut self) -> T {
        self.class = None;
        T::default()
    }

    fn constant(&mut self, add: impl FnOnce(&mut Pool) -> jvm_classfile::Result<u16>) -> u16 {
        self.edit(|class| add(&mut class.pool))
    }

    fn class_constant(&mut self, class: ClassRef) -> u16 {
        match text(class.name()) {
            Some(name) => self.constant(|pool| pool.class(name)),
            None => self.fail(),
        }
    }

    pub(super) fn implement(&mut self, interface: ClassRef) {
        let index = self.class_constant(interface);
        if let Some(class) = self.class.as_mut().filter(|class| !class.interfaces.contains(&index)) {
            class.interfaces.push(index);
        }
    }

    pub(super) fn add_field(&mut self, access: u16, name: &str, descriptor: &str) {
        self.edit(|class| class.add_field(access, name, descriptor));
    }

    /// Makes a method of the code so far. It has `spare` slots of stack, and of locals beyond its arguments.
    pub(super) fn end_method(&mut self, access: u16, name: &str, descriptor: &str, spare: usize) {
        let max_locals = (1 + descriptor::parameter_slots(descriptor.as_bytes()) + spare) as u16;
        let bytecode = std::mem::take(&mut self.code);
        let code = Code { max_stack: spare as u16, max_locals, bytecode, ..Code::default() };
        self.edit(|class| class.add_method(access, name, descriptor, Some(code)));
    }

    /// Declares that the last method throws `exception`.
    pub(super) fn throws(&mut self, exception: &str) {
        self.edit(|class| {
            let body = jvm_classfile::model::Body::Exceptions(vec![class.pool.class(exception)?]);
            let attribute = jvm_classfile::model::Attribute::new(&mut class.pool, body)?;
            class.methods.last_mut().into_iter().for_each(|method| method.attributes.push(attribute.clone()));
            Ok(())
        });
    }

    pub(super) fn op(&mut self, opcode: u8) {
        self.code.push(opcode);
    }

    pub(super) fn op_with(&mut self, opcode: u8, operand: u16) {
        self.code.push(opcode);
        self.code.extend(operand.to_be_bytes());
    }

    fn local(&mut self, opcode: u8, local: usize) {
        match u8::try_from(local) {
            Ok(local) => self.code.extend([opcode, local]),
            Err(_) => self.fail(),
        }
    }

    pub(super) fn load(&mut self, type_: BasicType, local: usize) {
        self.local(opcode::ILOAD + opcode_offset(type_), local);
    }

    pub(super) fn store(&mut self, type_: BasicType, local: usize) {
        self.local(opcode::ISTORE + opcode_offset(type_), local);
    }

    pub(super) fn return_(&mut self, type_: BasicType) {
        self.op(opcode::IRETURN + opcode_offset(type_));
    }

    /// Returns the `boolean` `result`, unless the conditional branch `unless` is taken.
    pub(super) fn return_unless(&mut self, unless: u8, result: bool) {
        self.op_with(unless, 5);
        self.code.extend([opcode::ICONST_0 + u8::from(result), opcode::IRETURN]);
    }

    pub(super) fn with_class(&mut self, opcode: u8, class: ClassRef) {
        let index = self.class_constant(class);
        self.op_with(opcode, index);
    }

    pub(super) fn with_class_named(&mut self, opcode: u8, name: &str) {
        let index = self.constant(|pool| pool.class(name));
        self.op_with(opcode, index);
    }

    pub(super) fn string(&mut self, value: &str) {
        let index = self.constant(|pool| pool.string(value));
        self.op_with(opcode::LDC_W, index);
    }

    pub(super) fn member(&mut self, opcode: u8, kind: MemberKind, class: &str, name: &str, descriptor: &str) {
        let index = self.constant(|pool| pool.member_ref(kind, class, name, descriptor));
        self.op_with(opcode, index);
        if opcode == opcode::INVOKEINTERFACE {
            self.code.extend([(1 + descriptor::parameter_slots(descriptor.as_bytes())) as u8, 0]);
        }
    }

    /// Calls a method of a class.
    pub(super) fn call(&mut self, opcode: u8, class: &str, name: &str, descriptor: &str) {
        self.member(opcode, MemberKind::Method, class, name, descriptor);
    }

    pub(super) fn with_bound(&mut self, opcode: u8, bound: Bound) {
        let index = self.bind(bound);
        self.op_with(opcode, index);
    }

    fn bind(&mut self, bound: Bound) -> u16 {
        let placeholder = self.constant(|pool| pool.utf8("bound"));
        let constant = match bound {
            Bound::Class(_) => Constant::Class(placeholder),
            Bound::String(_) => Constant::String(placeholder),
            Bound::Field(field) => Constant::FieldRef {
                class: self.bind(Bound::Class(field.class())),
                name_and_type: self.constant(|pool| pool.name_and_type("bound", &erased(field.basic_type()))),
            },
            Bound::Constructor(method) => {
                let parameters: String = method.argument_types()[1..].iter().map(|&type_| erased(type_)).collect();
                Constant::MethodRef {
                    class: self.bind(Bound::Class(method.class())),
                    name_and_type: self.constant(|pool| pool.name_and_type("<init>", &format!("({parameters})V"))),
                }
            }
        };
        let index = self.constant(|pool| pool.push(constant));
        self.bound.push((index, bound));
        index
    }

    pub(super) fn finish(&self) -> Option<Vec<u8>> {
        self.class.as_ref()?.to_bytes().ok()
    }

    /// Ends an adapter's method, and defines its class. It may be unloaded if the `caller` that it is for may.
    pub(super) fn define(
        mut self,
        thread: &mut Thread,
        descriptor: &str,
        spare: usize,
        caller: Option<ClassRef>,
    ) -> Result<Option<MethodRef>> {
        self.end_method(STATIC, "call", descriptor, spare);
        let Some(bytes) = self.finish() else { return Ok(None) };
        let (strong, author) = (caller.is_none_or(|caller| caller.is_permanent()), Author::Vm(caller));
        let hidden = Some(Hidden { nest_host: None, strong, class_data: None, anonymous: false });
        let definition =
            Definition { bytes: bytes.into(), source: Some("jvm".into()), hidden, author, ..Default::default() };
        let class = define_class(thread, vm().registry.boot_loader(), definition)?;
        for (index, bound) in self.bound {
            match bound {
                Bound::Class(bound) => settle_class(class, index, bound),
                Bound::Field(field) => _ = settle(&class, index, field.compact()),
                Bound::Constructor(method) => _ = settle(&class, index, method.compact()),
                Bound::String(string) => {
                    settle_object(class, index, Some(thread.obj(string)));
                }
            }
        }
        initialize(thread, class, Cause::MethodHandle)?;
        Ok(class.method(0))
    }

    /// Makes the code so far the target of `request`, which passes it all its arguments.
    pub(super) fn into_target(self, thread: &mut Thread, request: &Request, spare: usize) -> Result<Option<Target>> {
        let descriptor = erased_descriptor(&request.signature.parameters, basic_type(request.signature.result));
        let adapter = self.define(thread, &descriptor, spare, Some(request.from))?;
        Ok(adapter.map(|adapter| Target { adapter, appendix: None }))
    }
}
