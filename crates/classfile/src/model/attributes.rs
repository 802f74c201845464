//! The standard attributes (JVMS §4.7), and the three that the JDK adds to module descriptors.

use super::codec::{Codec, Decoder, Encoder, append, reserve, structure};
use super::{Annotation, ElementValue, Frame, Owner, Pool, TypeAnnotation};
use crate::attribute::{EnclosingMethod, InnerClass, LineNumber, LocalVariable, MethodParameter};
use crate::reader::record;
use crate::{Error, ErrorKind, ExceptionHandler, Result};

/// An attribute. Its name must agree with its body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute {
    /// The name.
    pub name: u16,
    /// The content.
    pub body: Body,
}

impl Attribute {
    /// Gives a standard attribute its name.
    ///
    /// # Errors
    /// For [`Body::Unknown`], which has no name of its own, and if the pool is full.
    pub fn new(pool: &mut Pool, body: Body) -> Result<Self> {
        let name = body.name().ok_or(Error::new(ErrorKind::ConstantIndex(0), 0))?;
        Ok(Self { name: pool.utf8(name)?, body })
    }
}

/// A list is decoded whole, so that each body is built where it stays. Moving one is slow.
impl Codec for Vec<Attribute> {
    fn decode(input: &mut Decoder) -> Result<Self> {
        let count = input.reader.u16()?;
        let mut list = reserve(count.into());
        for done in 0..count {
            let raw = crate::Attribute::read(input.pool, &mut input.reader)?;
            let (name, mut content) = (raw.name_index, Decoder { reader: raw.reader(), ..*input });
            match Body::decode_into(&mut list, name, raw.name, &mut content) {
                Ok(()) if content.reader.rest().is_empty() => {}
                _ if input.lenient => {
                    list.truncate(done.into());
                    list.push(Attribute { name, body: Body::Unknown(raw.data.to_vec()) });
                }
                Err(error) if error.kind() != ErrorKind::Truncated => return Err(error),
                _ => return Err(content.reader.error(ErrorKind::AttributeLength)),
            }
        }
        Ok(list)
    }

    fn encode(&self, output: &mut Encoder) -> Result<()> {
        output.count::<u16>(self.len())?;
        self.iter().try_for_each(|attribute| {
            output.fixed(attribute.name)?;
            output.sized(|output| attribute.body.encode(output))
        })
    }
}

/// Each row gives the first major version, the owners, the name, and for a content how it is read and written.
macro_rules! attributes {
    ($($section:literal $since:literal [$owners:pat] $text:literal $name:ident $(($type:ty) $read:ident $write:ident)?;)*) => {
        /// The content of an attribute.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Body {
            $(#[doc = concat!("`", stringify!($name), "` (", $section, ").")] $name $(($type))?,)*
            /// Bytes that were not decoded.
            Unknown(Vec<u8>),
        }

        impl Body {
            /// The name of a standard attribute.
            pub fn name(&self) -> Option<&'static str> {
                match self {
                    $(Self::$name { .. } => Some(stringify!($name)),)*
                    Self::Unknown(_) => None,
                }
            }

            #[inline]
            fn decode_into(list: &mut Vec<Attribute>, name: u16, text: &[u8], input: &mut Decoder) -> Result<()> {
                match (text, input.owner, input.major) {
                    $(($text, $owners, $since..) => {
                        $(let $read = input.$read()?;)?
                        append(list, || Attribute { name, body: Self::$name $(($read))? });
                    })*
                    _ => list.push(Attribute { name, body: Self::Unknown(input.rest()?) }),
                }
                Ok(())
            }

            fn encode(&self, output: &mut Encoder) -> Result<()> {
                match self {
                    $(Self::$name $(($write))? => Ok(()) $(.and(output.$write($write)))?,)*
                    Self::Unknown(bytes) => output.raw(bytes),
                }
            }
        }
    };
}

attributes! {
    "JVMS §4.7.2" 0 [Owner::Field] b"ConstantValue" ConstantValue(u16) get put;
    "JVMS §4.7.3" 0 [Owner::Method] b"Code" Code(Code) get put;
    "JVMS §4.7.4" 50 [Owner::Code] b"StackMapTable" StackMapTable(Vec<Frame>) get put;
    "JVMS §4.7.5" 0 [Owner::Method] b"Exceptions" Exceptions(Vec<u16>) get put;
    "JVMS §4.7.6" 0 [Owner::Class] b"InnerClasses" InnerClasses(Vec<InnerClass>) get put;
    "JVMS §4.7.7" 49 [Owner::Class] b"EnclosingMethod" EnclosingMethod(EnclosingMethod) get put;
    "JVMS §4.7.8" 0 [Owner::Class | Owner::Field | Owner::Method] b"Synthetic" Synthetic;
    "JVMS §4.7.9" 49 [Owner::Class | Owner::Field | Owner::Method | Owner::Component] b"Signature"
        Signature(u16) get put;
    "JVMS §4.7.10" 0 [Owner::Class] b"SourceFile" SourceFile(u16) get put;
    "JVMS §4.7.11" 0 [Owner::Class] b"SourceDebugExtension" SourceDebugExtension(Vec<u8>) rest raw;
    "JVMS §4.7.12" 0 [Owner::Code] b"LineNumberTable" LineNumberTable(Vec<LineNumber>) get put;
    "JVMS §4.7.13" 0 [Owner::Code] b"LocalVariableTable" LocalVariableTable(Vec<LocalVariable>) get put;
    "JVMS §4.7.14" 49 [Owner::Code] b"LocalVariableTypeTable" LocalVariableTypeTable(Vec<LocalVariable>) get put;
    "JVMS §4.7.15" 0 [Owner::Class | Owner::Field | Owner::Method] b"Deprecated" Deprecated;
    "JVMS §4.7.16" 49 [Owner::Class | Owner::Field | Owner::Method | Owner::Component] b"RuntimeVisibleAnnotations"
        RuntimeVisibleAnnotations(Vec<Annotation>) get put;
    "JVMS §4.7.17" 49 [Owner::Class | Owner::Field | Owner::Method | Owner::Component] b"RuntimeInvisibleAnnotations"
        RuntimeInvisibleAnnotations(Vec<Annotation>) get put;
    "JVMS §4.7.18" 49 [Owner::Method] b"RuntimeVisibleParameterAnnotations"
        RuntimeVisibleParameterAnnotations(Vec<Vec<Annotation>>) short_list short_list;
    "JVMS §4.7.19" 49 [Owner::Method] b"RuntimeInvisibleParameterAnnotations"
        RuntimeInvisibleParameterAnnotations(Vec<Vec<Annotation>>) short_list short_list;
    "JVMS §4.7.20" 52 [_] b"RuntimeVisibleTypeAnnotations" RuntimeVisibleTypeAnnotations(Vec<TypeAnnotation>) get put;
    "JVMS §4.7.21" 52 [_] b"RuntimeInvisibleTypeAnnotations"
        RuntimeInvisibleTypeAnnotations(Vec<TypeAnnotation>) get put;
    "JVMS §4.7.22" 49 [Owner::Method] b"AnnotationDefault" AnnotationDefault(ElementValue) get put;
    "JVMS §4.7.23" 51 [Owner::Class] b"BootstrapMethods" BootstrapMethods(Vec<BootstrapMethod>) get put;
    "JVMS §4.7.24" 0 [Owner::Method] b"MethodParameters" MethodParameters(Vec<MethodParameter>) short_list short_list;
    "JVMS §4.7.25" 53 [Owner::Class] b"Module" Module(Box<Module>) boxed unboxed;
    "JVMS §4.7.26" 53 [Owner::Class] b"ModulePackages" ModulePackages(Vec<u16>) get put;
    "JVMS §4.7.27" 53 [Owner::Class] b"ModuleMainClass" ModuleMainClass(u16) get put;
    "JVMS §4.7.28" 55 [Owner::Class] b"NestHost" NestHost(u16) get put;
    "JVMS §4.7.29" 55 [Owner::Class] b"NestMembers" NestMembers(Vec<u16>) get put;
    "JVMS §4.7.30" 58 [Owner::Class] b"Record" Record(Vec<RecordComponent>) components put;
    "JVMS §4.7.31" 59 [Owner::Class] b"PermittedSubclasses" PermittedSubclasses(Vec<u16>) get put;
    "the JDK's: a platform's name" 53 [Owner::Class] b"ModuleTarget" ModuleTarget(u16) get put;
    "the JDK's: flags" 53 [Owner::Class] b"ModuleResolution" ModuleResolution(u16) get put;
    "the JDK's" 53 [Owner::Class] b"ModuleHashes" ModuleHashes(ModuleHashes) get put;
}

impl Decoder<'_> {
    fn rest(&mut self) -> Result<Vec<u8>> {
        self.reader.take(self.reader.rest().len()).map(<[u8]>::to_vec)
    }

    fn boxed(&mut self) -> Result<Box<Module>> {
        self.get().map(Box::new)
    }

    fn components(&mut self) -> Result<Vec<RecordComponent>> {
        self.owner = Owner::Component;
        self.get()
    }
}

impl Encoder {
    fn unboxed(&mut self, module: &Module) -> Result<()> {
        self.put(module)
    }
}

/// A method's code. [`Instructions`](crate::bytecode::Instructions) decodes the bytecode.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    /// The greatest depth of the operand stack, in slots.
    pub max_stack: u16,
    /// The number of local variable slots.
    pub max_locals: u16,
    /// The instructions.
    pub bytecode: Vec<u8>,
    /// The exception table.
    pub handlers: Vec<ExceptionHandler>,
    /// The attributes.
    pub attributes: Vec<Attribute>,
}

impl Codec for Code {
    fn decode(input: &mut Decoder) -> Result<Self> {
        input.owner = Owner::Code;
        let (max_stack, max_locals, length) = (input.get()?, input.get()?, input.reader.u32()?);
        let bytecode = input.reader.take(length as usize)?.to_vec();
        Ok(Self { max_stack, max_locals, bytecode, handlers: input.get()?, attributes: input.get()? })
    }

    fn encode(&self, output: &mut Encoder) -> Result<()> {
        output.fixed((self.max_stack, self.max_locals))?;
        output.sized(|output| output.raw(&self.bytecode))?;
        output.put(&self.handlers)?;
        output.put(&self.attributes)
    }
}

structure! {
    /// An entry of `BootstrapMethods`.
    BootstrapMethod {
        /// The method handle to call.
        method_handle: u16,
        /// The static arguments.
        arguments: Vec<u16>,
    }
}

structure! {
    /// A component of a record class.
    RecordComponent {
        /// The name.
        name: u16,
        /// The field descriptor.
        descriptor: u16,
        /// The signature and annotations.
        attributes: Vec<Attribute>,
    }
}

structure! {
    /// A module declaration.
    Module {
        /// The module.
        module: u16,
        /// The flags.
        access: u16,
        /// The version, or zero.
        version: u16,
        /// The dependences.
        requires: Vec<Requires>,
        /// The exported packages.
        exports: Vec<PackageGrant>,
        /// The open packages.
        opens: Vec<PackageGrant>,
        /// The services that it uses.
        uses: Vec<u16>,
        /// The services that it provides.
        provides: Vec<Provides>,
    }
}

record! {
    /// A dependence on a module.
    Requires {
        /// The module.
        module,
        /// The flags.
        access,
        /// Its version at compile time, or zero.
        version,
    }
}

structure! {
    /// An `exports` or `opens` directive.
    PackageGrant {
        /// The package.
        package: u16,
        /// The flags.
        access: u16,
        /// The modules that are granted access, or none for all.
        to: Vec<u16>,
    }
}

structure! {
    /// A `provides` directive.
    Provides {
        /// The service interface.
        service: u16,
        /// The implementations.
        with: Vec<u16>,
    }
}

structure! {
    /// The hashes of the modules that are tied to this one.
    ModuleHashes {
        /// The name of the hash function.
        algorithm: u16,
        /// The hashes.
        hashes: Vec<ModuleHash>,
    }
}

structure! {
    /// The hash of a module.
    ModuleHash {
        /// The module.
        module: u16,
        /// The hash.
        hash: Vec<u8>,
    }
}
