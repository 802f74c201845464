//! The type rules of field access and calls (JVMS §4.10.1.8, §4.10.1.9).

use jvm_classfile::MemberKind;
use jvm_classfile::bytecode::{self, Instruction, InvokeKind};
use jvm_classfile::descriptor::binary_name;

use super::Checker;
use super::report::{Origin, Reason};
use crate::context::{Reference, Result};
use crate::types::Type;

impl Checker<'_, '_, '_> {
    pub(super) fn field(&mut self, instruction: Instruction, index: u16) -> Result {
        let field = self.context.reference(index).filter(|field| field.kind == Some(MemberKind::Field));
        let field = field.ok_or_else(|| self.bad_constant(index))?;
        let value = field.signature.result;
        match instruction {
            Instruction::GetStatic(_) => self.push(value),
            Instruction::PutStatic(_) => self.pop_argument(value).map(drop),
            _ if field.class.is_array() => {
                let class = binary_name(self.context.class_name);
                let message =
                    format_args!("Expecting reference to class in class {class} at constant pool index {index}");
                Err(self.fail(Reason::Type(Origin::Pool(index, field.class), None), message))
            }
            Instruction::GetField(_) => {
                let object = self.pop(field.class)?;
                self.check_protected(&field, object, "getfield")?;
                self.push(value)
            }
            _ => {
                self.pop_argument(value)?;
                let mut object = self.pop_slot(Type::TOP)?;
                if object == Type::UNINITIALIZED_THIS && self.context.is_own_field(&field) {
                    object = self.context.this;
                }
                if !self.is_assignable(object, field.class)? {
                    return Err(self.bad_operand_here(Some(Origin::Pool(index, field.class))));
                }
                self.check_protected(&field, object, "putfield")
            }
        }
    }

    /// A `kind` of none means `invokedynamic`.
    pub(super) fn invoke(&mut self, kind: Option<InvokeKind>, index: u16) -> Result {
        let major = self.context.major;
        let method = self.context.reference(index).filter(|method| match (kind, method.kind) {
            (None, None) | (Some(InvokeKind::Interface), Some(MemberKind::InterfaceMethod)) => true,
            (Some(InvokeKind::Special | InvokeKind::Static), Some(MemberKind::InterfaceMethod)) => major >= 52,
            (Some(kind), Some(MemberKind::Method)) => kind != InvokeKind::Interface,
            _ => false,
        });
        let method = method.ok_or_else(|| self.bad_constant(index))?;
        if let Some(fault) = self.call_fault(kind, &method)? {
            return Err(self.fail(Reason::Code, fault));
        }

        for parameter in method.signature.parameters().rev() {
            self.pop_argument(self.context.parameter(parameter))?;
        }
        match kind {
            None | Some(InvokeKind::Static) => {}
            Some(InvokeKind::Special) if method.name == b"<init>" => self.construct(&method)?,
            Some(InvokeKind::Special) => _ = self.pop(self.context.this)?,
            Some(InvokeKind::Interface) => _ = self.pop(method.class)?,
            Some(InvokeKind::Virtual) => {
                let object = self.pop(method.class)?;
                self.check_protected(&method, object, "invokevirtual")?;
            }
        }
        self.push(method.signature.result)
    }

    /// The constraints on a call that do not depend on the frame (JVMS §4.9).
    #[inline]
    fn call_fault(&mut self, kind: Option<InvokeKind>, method: &Reference) -> Result<Option<&'static str>> {
        let special = kind == Some(InvokeKind::Special);
        Ok(Some(match kind {
            Some(InvokeKind::Interface) if u32::from(self.operand(3)) != method.signature.slots + 1 => {
                "Inconsistent args count operand in invokeinterface"
            }
            Some(InvokeKind::Interface) if self.operand(4) != 0 => {
                "Fourth operand byte of invokeinterface must be zero"
            }
            None if self.operand(3) | self.operand(4) != 0 => {
                "Third and fourth operand bytes of invokedynamic must be zero"
            }
            _ if special && method.name == b"<init>" => return Ok(None),
            _ if method.name.starts_with(b"<") => "Illegal call to internal method",
            _ if !special || self.is_this_or_super(method.class) || self.context.is_direct_interface(method.class) => {
                return Ok(None);
            }
            _ if !self.is_assignable(self.context.this, method.class)? => {
                "Bad invokespecial instruction: current class isn't assignable to reference class."
            }
            _ if self.context.release >= 25 => {
                if method.class == Type::OBJECT || !self.context.is_interface(method.class)? {
                    return Ok(None);
                }
                "Bad invokespecial instruction: interface method to invoke is not in a direct superinterface."
            }
            _ if method.kind == Some(MemberKind::InterfaceMethod) => {
                "Bad invokespecial instruction: interface method reference is in an indirect superinterface."
            }
            _ => return Ok(None),
        }))
    }

    fn is_this_or_super(&self, class: Type) -> bool {
        class == self.context.this || class == self.context.superclass
    }

    fn construct(&mut self, constructor: &Reference) -> Result {
        let (object, this) = (self.pop(Type::ANY_REFERENCE)?, self.context.this);
        if !object.is_uninitialized() {
            return Err(self.bad_operand(None, "Bad operand type when invoking <init>"));
        }
        if object != Type::UNINITIALIZED_THIS {
            self.check_new_object(constructor, object.payload())?;
            self.check_handlers(self.frame.this_uninitialized)?;
            return self.initialize(object, constructor.class);
        }

        if !self.is_this_or_super(constructor.class) {
            let reason = Reason::Type(Origin::Implicit(constructor.class), Some(Origin::Implicit(this)));
            return Err(self.fail(reason, "Bad <init> method call"));
        }
        // The call may throw before or after it has initialised the object. No handler's frame suits both, so a
        // half-built object cannot get out through one.
        self.check_handlers(true)?;
        self.initialize(object, this)?;
        self.check_handlers(true)
    }

    /// Checks that `constructor` suits the object that the `new` at `offset` made.
    fn check_new_object(&mut self, constructor: &Reference, offset: u32) -> Result {
        let Ok((Instruction::New(index), _)) = bytecode::decode(self.code.bytecode, offset) else {
            return Err(self.fail(Reason::Code, "Expecting new instruction"));
        };
        let (class, this) = (self.class(index)?, self.context.this);
        let made = Origin::Pool(index, class);
        if class != constructor.class {
            let reason = Reason::Type(made, Some(Origin::Pool(constructor.index, constructor.class)));
            return Err(self.fail(reason, "Call to wrong <init> method"));
        }
        if self.context.is_protected(constructor)? && !self.is_reference_assignable(class, this, true)? {
            return Err(
                self.fail(Reason::Type(made, Some(Origin::Implicit(this))), "Bad access to protected <init> method")
            );
        }
        Ok(())
    }

    #[inline]
    fn check_protected(&mut self, member: &Reference, object: Type, mnemonic: &str) -> Result {
        let this = self.context.this;
        if object == this || !self.context.is_protected(member)? || self.is_reference_assignable(object, this, true)? {
            return Ok(());
        }
        // Arrays override `Object.clone` with a public method.
        if member.class == Type::OBJECT && object.is_array() && member.name == b"clone" {
            return Ok(());
        }
        Err(self.bad_operand(Some(Origin::Implicit(this)), format_args!("Bad access to protected data in {mnemonic}")))
    }
}
