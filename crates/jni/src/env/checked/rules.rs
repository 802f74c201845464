//! What each JNI function takes, and when it may be called.

use std::sync::LazyLock;

use jvm_runtime::BasicType;

use self::Parameter::*;
use super::loans::Lender;

pub(super) const MOST_PARAMETERS: usize = 4;

pub(super) struct Rule {
    pub(super) name: String,
    /// Those that follow the `JNIEnv*`, without any variadic ones.
    pub(super) parameters: Vec<Parameter>,
    pub(super) action: Action,
    /// Whether it may be called while an exception is, or might be, pending.
    pub(super) allows_exception: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parameter {
    /// A number, or memory of C's.
    Unchecked,
    /// Null, or a reference, which may have been cleared.
    Reference,
    /// Null, or a reference to an object.
    Object,
    LocalReference,
    GlobalReference,
    WeakReference,
    Class,
    ClassOrPrimitive,
    ThrowableClass,
    Throwable,
    ClassName,
    Text,
    Array,
    ObjectArray,
    PrimitiveArray,
    ArrayOf(BasicType),
    /// This and the next four belong to the objects and classes before them.
    Method,
    InstanceMethod,
    StaticMethod,
    InstanceField(BasicType),
    StaticField(BasicType),
    Field,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Plain,
    AskForException,
    /// Nothing in its result tells whether it has thrown.
    CallJava(Form),
    Construct(Form),
    MeasureUtf,
    Lend(Lender),
    TakeBack(Lender),
}

/// How a Java method's arguments are passed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Variadic,
    List,
    Values,
}

/// In the order of JNI's families of functions.
const TYPES: [(&str, BasicType); 10] = [
    ("Object", BasicType::Reference),
    ("Boolean", BasicType::Boolean),
    ("Byte", BasicType::Byte),
    ("Char", BasicType::Char),
    ("Short", BasicType::Short),
    ("Int", BasicType::Int),
    ("Long", BasicType::Long),
    ("Float", BasicType::Float),
    ("Double", BasicType::Double),
    ("Void", BasicType::Void),
];

/// In the order of the function table.
pub(super) static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let mut rules = Rules(Vec::new());
    rules.classes_and_exceptions();
    rules.references_and_objects();
    rules.members();
    rules.strings_and_arrays();
    rules.later_additions();
    rules.0
});

impl Rule {
    /// Whether it opens or closes a critical section, and so may be called in one.
    pub(super) fn is_critical(&self) -> bool {
        matches!(self.action, Action::Lend(lender) | Action::TakeBack(lender) if lender.is_critical())
    }

    fn does(&mut self, action: Action) -> &mut Rule {
        self.action = action;
        self
    }

    fn despite_exception(&mut self) {
        self.allows_exception = true;
    }
}

struct Rules(Vec<Rule>);

impl Rules {
    fn add(&mut self, name: impl Into<String>, parameters: &[Parameter]) -> &mut Rule {
        let (name, parameters) = (name.into(), parameters.into());
        self.0.push(Rule { name, parameters, action: Action::Plain, allows_exception: false });
        self.0.last_mut().expect("one was just added")
    }

    fn add_forms(&mut self, name: &str, parameters: &[Parameter], action: fn(Form) -> Action) {
        let with_arguments = [parameters, &[Unchecked]].concat();
        self.add(name, parameters).does(action(Form::Variadic));
        self.add(format!("{name}V"), &with_arguments).does(action(Form::List));
        self.add(format!("{name}A"), &with_arguments).does(action(Form::Values));
    }

    fn classes_and_exceptions(&mut self) {
        self.add("GetVersion", &[]);
        self.add("DefineClass", &[Unchecked, Object, Unchecked, Unchecked]);
        self.add("FindClass", &[ClassName]);
        self.add("FromReflectedMethod", &[Object]);
        self.add("FromReflectedField", &[Object]);
        self.add("ToReflectedMethod", &[Class, Method, Unchecked]);
        self.add("GetSuperclass", &[ClassOrPrimitive]);
        self.add("IsAssignableFrom", &[ClassOrPrimitive, ClassOrPrimitive]);
        self.add("ToReflectedField", &[Class, Field, Unchecked]);
        self.add("Throw", &[Throwable]);
        self.add("ThrowNew", &[ThrowableClass, Unchecked]);
        self.add("ExceptionOccurred", &[]).does(Action::AskForException).despite_exception();
        self.add("ExceptionDescribe", &[]).despite_exception();
        self.add("ExceptionClear", &[]).does(Action::AskForException).despite_exception();
        self.add("FatalError", &[Unchecked]).does(Action::AskForException);
    }

    fn references_and_objects(&mut self) {
        self.add("PushLocalFrame", &[Unchecked]).despite_exception();
        self.add("PopLocalFrame", &[Reference]).despite_exception();
        self.add("NewGlobalRef", &[Reference]);
        self.add("DeleteGlobalRef", &[GlobalReference]).despite_exception();
        self.add("DeleteLocalRef", &[LocalReference]).despite_exception();
        self.add("IsSameObject", &[Reference, Reference]).despite_exception();
        self.add("NewLocalRef", &[Reference]);
        self.add("EnsureLocalCapacity", &[Unchecked]);
        self.add("AllocObject", &[Class]);
        self.add_forms("NewObject", &[Class, InstanceMethod], Action::Construct);
        self.add("GetObjectClass", &[Object]);
        self.add("IsInstanceOf", &[Object, ClassOrPrimitive]);
    }

    fn members(&mut self) {
        self.add("GetMethodID", &[Class, Unchecked, Unchecked]);
        self.calls("", &[Object, InstanceMethod]);
        self.calls("Nonvirtual", &[Object, Class, InstanceMethod]);
        self.fields("", Object, InstanceField);
        self.add("GetStaticMethodID", &[Class, Unchecked, Unchecked]);
        self.calls("Static", &[Class, StaticMethod]);
        self.fields("Static", Class, StaticField);
    }

    fn calls(&mut self, kind: &str, parameters: &[Parameter]) {
        for (name, _) in TYPES {
            self.add_forms(&format!("Call{kind}{name}Method"), parameters, Action::CallJava);
        }
    }

    fn fields(&mut self, kind: &str, holder: Parameter, field: fn(BasicType) -> Parameter) {
        let types = &TYPES[..TYPES.len() - 1];
        self.add(format!("Get{kind}FieldID"), &[Class, Unchecked, Unchecked]);
        for &(name, basic_type) in types {
            self.add(format!("Get{kind}{name}Field"), &[holder, field(basic_type)]);
        }
        for &(name, basic_type) in types {
            let value = if basic_type == BasicType::Reference { Reference } else { Unchecked };
            self.add(format!("Set{kind}{name}Field"), &[holder, field(basic_type), value]);
        }
    }

    fn strings_and_arrays(&mut self) {
        self.add("NewString", &[Unchecked, Unchecked]);
        self.add("GetStringLength", &[Text]);
        self.loan("StringChars", Text, Lender::Chars);
        self.add("NewStringUTF", &[Unchecked]);
        self.add("GetStringUTFLength", &[Text]).does(Action::MeasureUtf);
        self.loan("StringUTFChars", Text, Lender::UtfChars);
        self.add("GetArrayLength", &[Array]);
        self.add("NewObjectArray", &[Unchecked, Class, Reference]);
        self.add("GetObjectArrayElement", &[ObjectArray, Unchecked]);
        self.add("SetObjectArrayElement", &[ObjectArray, Unchecked, Reference]);

        let primitives = &TYPES[1..TYPES.len() - 1];
        for (name, _) in primitives {
            self.add(format!("New{name}Array"), &[Unchecked]);
        }
        for &(name, element) in primitives {
            self.add(format!("Get{name}ArrayElements"), &[ArrayOf(element), Unchecked])
                .does(Action::Lend(Lender::Elements));
        }
        for &(name, element) in primitives {
            self.add(format!("Release{name}ArrayElements"), &[ArrayOf(element), Unchecked, Unchecked])
                .does(Action::TakeBack(Lender::Elements))
                .despite_exception();
        }
        for verb in ["Get", "Set"] {
            for &(name, element) in primitives {
                self.add(format!("{verb}{name}ArrayRegion"), &[ArrayOf(element), Unchecked, Unchecked, Unchecked]);
            }
        }
    }

    /// A pair of functions that get and release an object's content.
    fn loan(&mut self, name: &str, object: Parameter, lender: Lender) {
        self.add(format!("Get{name}"), &[object, Unchecked]).does(Action::Lend(lender));
        self.add(format!("Release{name}"), &[object, Unchecked, Unchecked])
            .does(Action::TakeBack(lender))
            .despite_exception();
    }

    fn later_additions(&mut self) {
        self.add("RegisterNatives", &[Class, Unchecked, Unchecked]);
        self.add("UnregisterNatives", &[Class]);
        self.add("MonitorEnter", &[Object]);
        self.add("MonitorExit", &[Object]).despite_exception();
        self.add("GetJavaVM", &[Unchecked]);
        self.add("GetStringRegion", &[Text, Unchecked, Unchecked, Unchecked]);
        self.add("GetStringUTFRegion", &[Text, Unchecked, Unchecked, Unchecked]);
        self.loan("PrimitiveArrayCritical", PrimitiveArray, Lender::CriticalElements);
        self.loan("StringCritical", Text, Lender::CriticalChars);
        self.add("NewWeakGlobalRef", &[Reference]);
        self.add("DeleteWeakGlobalRef", &[WeakReference]).despite_exception();
        self.add("ExceptionCheck", &[]).does(Action::AskForException).despite_exception();
        self.add("NewDirectByteBuffer", &[Unchecked, Unchecked]);
        self.add("GetDirectBufferAddress", &[Reference]);
        self.add("GetDirectBufferCapacity", &[Reference]);
        self.add("GetObjectRefType", &[Reference]);
        self.add("GetModule", &[ClassOrPrimitive]);
        self.add("IsVirtualThread", &[Reference]);
        self.add("GetStringUTFLengthAsLong", &[Text]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::FUNCTIONS;
    use crate::env::checked::RESERVED_ENTRIES;

    #[test]
    fn rules_are_at_the_indices_that_jni_specifies() {
        assert_eq!(RESERVED_ENTRIES + RULES.len(), FUNCTIONS.len());
        let samples = [(33, "GetMethodID"), (143, "CallStaticVoidMethodA"), (214, "SetDoubleArrayRegion")];
        for (index, name) in samples {
            assert_eq!(RULES[index - RESERVED_ENTRIES].name, name);
        }
    }
}
