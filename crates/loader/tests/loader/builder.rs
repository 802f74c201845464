//! Just enough of an assembler.

use jvm_classfile::access::*;

pub const OBJECT: &str = "java/lang/Object";
/// A method with this descriptor returns the name of its class.
pub const WHO: &str = "()Ljava/lang/String;";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    GetStatic = 0xb2,
    Virtual = 0xb6,
    Special = 0xb7,
    Static = 0xb8,
    Interface = 0xb9,
    Cast = 0xc0,
}

/// One use of a member, or a cast. It passes null for each parameter, and a new `receiver` if it needs one.
#[derive(Clone, Debug)]
pub struct Use {
    pub op: Op,
    pub receiver: String,
    pub class: String,
    pub name: String,
    pub descriptor: String,
    pub interface_ref: bool,
}

#[derive(Clone, Debug)]
pub struct Spec {
    pub name: String,
    version: (u16, u16),
    flags: u16,
    superclass: String,
    interfaces: Vec<String>,
    fields: Vec<(u16, String, String)>,
    methods: Vec<(u16, String, String)>,
    attributes: Vec<(&'static str, Vec<String>)>,
    /// What its `Callable.call` does. It returns the last result.
    pub uses: Vec<Use>,
}

pub fn class(name: &str) -> Spec {
    Spec {
        name: name.into(),
        version: (61, 0),
        flags: PUBLIC | SUPER,
        superclass: if name == OBJECT { "" } else { OBJECT }.into(),
        interfaces: Vec::new(),
        fields: Vec::new(),
        methods: Vec::new(),
        attributes: Vec::new(),
        uses: Vec::new(),
    }
}

pub fn interface(name: &str) -> Spec {
    class(name).flags(PUBLIC | INTERFACE | ABSTRACT)
}

impl Spec {
    pub fn version(self, major: u16, minor: u16) -> Spec {
        Spec { version: (major, minor), ..self }
    }

    pub fn flags(self, flags: u16) -> Spec {
        Spec { flags, ..self }
    }

    pub fn extends(self, name: &str) -> Spec {
        Spec { superclass: name.into(), ..self }
    }

    pub fn implements(mut self, name: &str) -> Spec {
        self.interfaces.push(name.into());
        self
    }

    pub fn field(mut self, flags: u16, name: &str, descriptor: &str) -> Spec {
        self.fields.push((flags, name.into(), descriptor.into()));
        self
    }

    pub fn method(mut self, flags: u16, name: &str, descriptor: &str) -> Spec {
        self.methods.push((flags, name.into(), descriptor.into()));
        self
    }

    /// Adds `NestHost`, `NestMembers` or `PermittedSubclasses`.
    pub fn lists(mut self, attribute: &'static str, classes: &[&str]) -> Spec {
        self.attributes.push((attribute, classes.iter().map(|&name| name.into()).collect()));
        self
    }

    pub fn uses(mut self, op: Op, receiver: &str, class: &str, name: &str, descriptor: &str) -> Spec {
        if self.uses.is_empty() {
            self = self.implements("java/util/concurrent/Callable");
        }
        let [receiver, class, name, descriptor] = [receiver, class, name, descriptor].map(String::from);
        self.uses.push(Use { op, receiver, class, name, descriptor, interface_ref: op == Op::Interface });
        self
    }

    /// Makes the last use an `InterfaceMethodref`.
    pub fn through_interface(mut self) -> Spec {
        self.uses.last_mut().unwrap().interface_ref = true;
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut pool = Pool::default();
        let superclass = if self.superclass.is_empty() { 0 } else { pool.class(&self.superclass) };
        let mut body = words(&[self.flags, pool.class(&self.name), superclass, self.interfaces.len() as u16]);
        body.extend(self.interfaces.iter().flat_map(|name| pool.class(name).to_be_bytes()));
        body.extend(words(&[self.fields.len() as u16]));
        for (flags, name, descriptor) in &self.fields {
            body.extend(words(&[*flags, pool.utf8(name), pool.utf8(descriptor), 0]));
        }

        let mut methods: Vec<Vec<u8>> = Vec::new();
        for (flags, name, descriptor) in &self.methods {
            let code = match descriptor.as_str() {
                WHO => [instruction(0x13, pool.string(&self.name)), vec![0xb0]].concat(),
                _ if descriptor.ends_with('V') => vec![0xb1],
                _ => vec![0x01, 0xb0],
            };
            methods.push(pool.method(*flags, name, descriptor, &code));
        }
        if self.flags & INTERFACE == 0 && superclass != 0 {
            let call = instruction(0xb7, pool.member(10, &self.superclass, "<init>", "()V"));
            methods.push(pool.method(PUBLIC, "<init>", "()V", &[vec![0x2a], call, vec![0xb1]].concat()));
        }
        if !self.uses.is_empty() {
            let code: Vec<u8> = self.uses.iter().flat_map(|each| pool.code_for(each)).chain([0xb0]).collect();
            methods.push(pool.method(PUBLIC, "call", "()Ljava/lang/Object;", &code));
        }
        body.extend(words(&[methods.len() as u16]));
        body.extend(methods.concat());

        body.extend(words(&[self.attributes.len() as u16]));
        for (name, classes) in &self.attributes {
            let count = (*name != "NestHost").then_some(classes.len() as u16);
            let content: Vec<u16> = count.into_iter().chain(classes.iter().map(|name| pool.class(name))).collect();
            body.extend(pool.attribute(name, &words(&content)));
        }
        [words(&[0xcafe, 0xbabe, self.version.1, self.version.0, pool.count + 1]), pool.bytes, body].concat()
    }
}

#[derive(Default)]
struct Pool {
    bytes: Vec<u8>,
    count: u16,
}

impl Pool {
    fn add(&mut self, tag: u8, content: &[u8]) -> u16 {
        self.bytes.push(tag);
        self.bytes.extend(content);
        self.count += 1;
        self.count
    }

    fn utf8(&mut self, text: &str) -> u16 {
        self.add(1, &[&words(&[text.len() as u16]), text.as_bytes()].concat())
    }

    fn class(&mut self, name: &str) -> u16 {
        let name = self.utf8(name);
        self.add(7, &words(&[name]))
    }

    fn string(&mut self, text: &str) -> u16 {
        let text = self.utf8(text);
        self.add(8, &words(&[text]))
    }

    fn member(&mut self, tag: u8, class: &str, name: &str, descriptor: &str) -> u16 {
        let pair = words(&[self.utf8(name), self.utf8(descriptor)]);
        let content = words(&[self.class(class), self.add(12, &pair)]);
        self.add(tag, &content)
    }

    fn attribute(&mut self, name: &str, content: &[u8]) -> Vec<u8> {
        [&words(&[self.utf8(name), 0, content.len() as u16]), content].concat()
    }

    fn method(&mut self, flags: u16, name: &str, descriptor: &str, code: &[u8]) -> Vec<u8> {
        let has_code = flags & (ABSTRACT | NATIVE) == 0;
        let mut method = words(&[flags, self.utf8(name), self.utf8(descriptor), has_code.into()]);
        if has_code {
            method.extend(self.attribute("Code", &[&words(&[16, 8, 0, code.len() as u16]), code, &[0; 4]].concat()));
        }
        method
    }

    fn code_for(&mut self, Use { op, receiver, class, name, descriptor, interface_ref }: &Use) -> Vec<u8> {
        let mut code = Vec::new();
        if !receiver.is_empty() {
            code.extend(instruction(0xbb, self.class(receiver)));
            if name != "<init>" {
                code.push(0x59);
                code.extend(instruction(0xb7, self.member(10, receiver, "<init>", "()V")));
            }
        }
        let parameters = descriptor.split_once(')').map_or(0, |(list, _)| list.matches(';').count());
        code.extend(vec![0x01; parameters]);
        let constant = match op {
            Op::Cast => self.class(class),
            Op::GetStatic => self.member(9, class, name, descriptor),
            _ => self.member(10 + u8::from(*interface_ref), class, name, descriptor),
        };
        code.extend(instruction(*op as u8, constant));
        if *op == Op::Interface {
            code.extend([parameters as u8 + 1, 0]);
        }
        code.extend(descriptor.ends_with('V').then_some(0x01));
        code
    }
}

fn instruction(opcode: u8, constant: u16) -> Vec<u8> {
    [vec![opcode], words(&[constant])].concat()
}

fn words(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}
