//! Whether a call's references and IDs are alive, and of the kinds that the function takes.

use std::ffi::{CStr, c_char};

use jvm_classfile::mutf8;
use jvm_runtime::meta::{MemberId, STRING, THROWABLE};
use jvm_runtime::{BasicType, ClassRef, FieldRef, Local, MethodRef, Obj, Thread};
use jvm_sys::c_calls::VaList;
use smallvec::SmallVec;

use super::rules::{Action, Form, Parameter, Rule};
use crate::entry::JObject;
use crate::env::calls::{self, Source};
use crate::env::complaints;
use crate::env::references::Kind;

const BAD_REFERENCE: &str = "Bad global or local ref passed to JNI";
const WRONG_METHOD: &str = "Wrong object class or methodID passed to JNI call";
const NOT_THROWABLE: &str =
    "JNI Throw or ThrowNew received a class argument that is not a Throwable or Throwable subclass";

/// The error is the complaint.
type Checked<T = ()> = Result<T, &'static str>;

/// Ends the process unless the arguments are fit for the function.
///
/// # Safety
/// `words` are what C has passed to the rule's function, with a `va_list` for any variadic arguments.
pub(super) unsafe fn check(thread: &Thread, rule: &Rule, words: &[usize]) {
    let mut checker = Checker { thread, holders: SmallVec::new(), method: None };
    for (&parameter, &word) in rule.parameters.iter().zip(words) {
        if parameter == Parameter::ClassName && word != 0 {
            // SAFETY: C passes a string.
            check_class_name(thread, unsafe { CStr::from_ptr(word as *const c_char) }.to_bytes());
        }
        if let Err(complaint) = checker.argument(parameter, word) {
            complaints::fatal(thread, complaint);
        }
    }
    let (Action::CallJava(form) | Action::Construct(form)) = rule.action else { return };
    let source = words[rule.parameters.len() - usize::from(form != Form::Variadic)];
    // SAFETY: the caller's promise.
    let outcome = unsafe {
        match form {
            Form::Values => checker.java_arguments(source as calls::Array),
            Form::Variadic | Form::List => checker.java_arguments((*(source as *const VaList)).clone()),
        }
    };
    if let Err(complaint) = outcome {
        complaints::fatal(thread, complaint);
    }
}

fn check_class_name(thread: &Thread, name: &[u8]) {
    let text = String::from_utf8_lossy(name);
    if name.starts_with(b"L") && name.ends_with(b";") {
        let warning = format!(
            "JNI FindClass received a bad class descriptor \"{text}\".  A correct class descriptor has no leading \"L\" \
             or trailing \";\".  Incorrect descriptors will not be accepted in future releases."
        );
        complaints::warn(thread, &warning);
    }
    if !mutf8::is_valid(name) {
        complaints::fatal(thread, &format!("JNI class name is not a valid UTF8 string \"{text}\""));
    }
}

fn require(condition: bool, complaint: &'static str) -> Checked {
    if condition { Ok(()) } else { Err(complaint) }
}

struct Checker<'t> {
    thread: &'t Thread,
    /// The classes, and the classes of the objects, among the arguments so far.
    holders: SmallVec<[ClassRef; 2]>,
    method: Option<MethodRef>,
}

impl<'t> Checker<'t> {
    fn argument(&mut self, parameter: Parameter, word: usize) -> Checked {
        match parameter {
            Parameter::Unchecked | Parameter::ClassName => Ok(()),
            Parameter::Reference => self.referent(word).map(drop),
            Parameter::Object => self.object(word).map(|object| self.holders.extend(object.map(Obj::class))),
            Parameter::LocalReference => {
                self.object(word)?;
                self.require_kind(word, Kind::Local, "Invalid local JNI handle passed to DeleteLocalRef")
            }
            Parameter::GlobalReference => {
                self.object(word)?;
                self.require_kind(word, Kind::Global, "Invalid global JNI handle passed to DeleteGlobalRef")
            }
            Parameter::WeakReference => {
                self.require_kind(word, Kind::Weak, "Invalid weak global JNI handle passed to DeleteWeakGlobalRef")
            }
            Parameter::Class => self.class(word, false).map(|class| self.holders.push(class)),
            Parameter::ClassOrPrimitive => self.class(word, true).map(drop),
            Parameter::ThrowableClass => {
                let class = self.class(word, false)?;
                require(THROWABLE.loaded().is_some_and(|throwable| class.is_subtype_of(throwable)), NOT_THROWABLE)
            }
            Parameter::Throwable => {
                let exception = self.object(word)?.ok_or("JNI Throw called with null throwable")?;
                require(exception.is_a(&THROWABLE), NOT_THROWABLE)
            }
            Parameter::Text => {
                let is_string = self.object(word)?.is_some_and(|object| object.is_a(&STRING));
                require(is_string, "JNI string operation received a non-string")
            }
            Parameter::Array => self.element_type(word).map(drop),
            Parameter::ObjectArray => require(
                self.element_type(word)? == BasicType::Reference,
                "Object array expected but not received for JNI array operation",
            ),
            Parameter::PrimitiveArray => self.primitive_element_type(word).map(drop),
            Parameter::ArrayOf(element) => {
                require(self.primitive_element_type(word)? == element, "Array element type mismatch in JNI")
            }
            Parameter::Method => self.method(word).map(drop),
            Parameter::InstanceMethod => require(!self.method(word)?.is_static(), WRONG_METHOD),
            Parameter::StaticMethod => require(self.method(word)?.is_static(), WRONG_METHOD),
            Parameter::Field => self.field(word, "Wrong field ID passed to JNI").map(drop),
            Parameter::InstanceField(basic_type) => {
                let field = self.field(word, "Wrong field ID passed to JNI")?;
                require(!field.is_static(), "Static field ID passed to JNI")?;
                require(!self.holders.is_empty(), "Null object passed to JNI")?;
                require(self.all_inherit(field.class()), "Instance field not found in JNI get/set field operations")?;
                let mismatch = "Field type (instance) mismatch in JNI get/set field operations";
                require(field.basic_type() == basic_type, mismatch)
            }
            Parameter::StaticField(basic_type) => {
                let field = self.field(word, "Wrong static field ID passed to JNI")?;
                require(field.is_static(), "Non-static field ID passed to JNI")?;
                require(self.all_inherit(field.class()), "Wrong static field ID passed to JNI")?;
                let mismatch = "Field type (static) mismatch in JNI get/set field operations";
                require(field.basic_type() == basic_type, mismatch)
            }
        }
    }

    /// # Safety
    /// `source` holds an argument for each parameter of the method.
    unsafe fn java_arguments(&self, mut source: impl Source) -> Checked {
        let method = self.method.expect("a call names its method");
        for &basic_type in &method.argument_types()[usize::from(!method.is_static())..] {
            // SAFETY: the caller's promise.
            let word = unsafe { source.next(basic_type) };
            if basic_type == BasicType::Reference {
                self.referent(word as usize)?;
            }
        }
        Ok(())
    }

    fn require_kind(&self, word: usize, kind: Kind, complaint: &'static str) -> Checked {
        require(word == 0 || Kind::of(self.thread, word as JObject) == kind, complaint)
    }

    fn referent(&self, word: usize) -> Checked<Option<Obj<'t>>> {
        require(word == 0 || Kind::of(self.thread, word as JObject) != Kind::Invalid, BAD_REFERENCE)?;
        // SAFETY: it is null or a root.
        Ok(unsafe { Local::from_root(word as JObject) }.map(|object| self.thread.obj(object)))
    }

    /// Unlike [`Checker::referent`], it refuses a reference that has been deleted or cleared.
    fn object(&self, word: usize) -> Checked<Option<Obj<'t>>> {
        let object = self.referent(word)?;
        require(word == 0 || object.is_some(), BAD_REFERENCE).map(|()| object)
    }

    fn class(&self, word: usize, may_be_primitive: bool) -> Checked<ClassRef> {
        require(word != 0, BAD_REFERENCE)?;
        let mirror = self.referent(word)?.ok_or("JNI received a null class")?;
        let class = mirror.as_class().filter(|class| may_be_primitive || class.primitive().is_none());
        class.ok_or("JNI received a class argument that is not a class")
    }

    fn element_type(&self, word: usize) -> Checked<BasicType> {
        let element = self.object(word)?.and_then(|array| array.class().element_type());
        element.ok_or("Non-array passed to JNI array operations")
    }

    fn primitive_element_type(&self, word: usize) -> Checked<BasicType> {
        let element = self.element_type(word)?;
        let complaint = "Primitive type array expected but not received for JNI array operation";
        require(element != BasicType::Reference, complaint).map(|()| element)
    }

    fn all_inherit(&self, class: ClassRef) -> bool {
        self.holders.iter().all(|holder| holder.is_subtype_of(class))
    }

    fn method(&mut self, id: usize) -> Checked<MethodRef> {
        self.method = MemberId(id as u64).method(self.thread);
        self.method.filter(|method| self.all_inherit(method.class())).ok_or(WRONG_METHOD)
    }

    fn field(&self, id: usize, complaint: &'static str) -> Checked<FieldRef> {
        MemberId(id as u64).field(self.thread).ok_or(complaint)
    }
}
