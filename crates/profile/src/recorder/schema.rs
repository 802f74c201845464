//! The types of the VM's events and constants. They differ between releases, so they are read from what the library has
//! written for the files.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::encoding::Reader;

/// The library leaves the numbers below this to the VM's types.
pub(super) const FIRST_CLASS_ID: u64 = 500;
/// The VM numbers these types itself, downward from [`FIRST_CLASS_ID`]. The library numbers its others from the bottom.
const BASIC_TYPES: [&str; 12] =
    ["boolean", "char", "float", "double", "byte", "short", "int", "long", STRING, CLASS, THREAD, STACK_TRACE];
pub(super) const STRING: &str = "java.lang.String";
pub(super) const CLASS: &str = "java.lang.Class";
pub(super) const THREAD: &str = "java.lang.Thread";
pub(super) const STACK_TRACE: &str = "jdk.types.StackTrace";

pub(super) struct Type {
    pub(super) id: u64,
    pub(super) name: String,
    pub(super) fields: Vec<Field>,
}

pub(super) struct Field {
    pub(super) name: String,
    pub(super) type_id: u64,
    /// Whether it holds the number of a constant.
    pub(super) is_constant: bool,
    pub(super) is_array: bool,
}

#[derive(Default)]
struct Schema {
    types: FxHashMap<u64, Type>,
    ids: FxHashMap<String, u64>,
}

static SCHEMA: OnceLock<Schema> = OnceLock::new();

pub(super) fn basic_type_id(name: &str) -> Option<u64> {
    BASIC_TYPES.iter().position(|&known| known == name).map(|index| FIRST_CLASS_ID - 1 - index as u64)
}

/// `None` if this release has no such type of the VM's, or no recording has begun yet.
pub(super) fn named(name: &str) -> Option<&'static Type> {
    numbered(*SCHEMA.get()?.ids.get(name)?)
}

pub(super) fn numbered(id: u64) -> Option<&'static Type> {
    SCHEMA.get()?.types.get(&id)
}

impl Type {
    pub(super) fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.name == name)
    }
}

/// Reads the VM's types, which never change, from the library's description of all. Returns whether it could.
pub(super) fn learn(description: &[u8]) -> bool {
    SCHEMA.get().is_some() || parse(description).map(|schema| SCHEMA.get_or_init(|| schema)).is_some()
}

/// The description is a table of strings, and a tree like XML's that refers to them.
struct Element<'a> {
    name: &'a str,
    attributes: Vec<(&'a str, &'a str)>,
    children: Vec<Element<'a>>,
}

impl<'a> Element<'a> {
    fn read(input: &mut Reader<'_>, strings: &'a [String]) -> Option<Element<'a>> {
        let string = |input: &mut Reader<'_>| strings.get(input.number()? as usize).map(String::as_str);
        let mut element = Element { name: string(input)?, attributes: Vec::new(), children: Vec::new() };
        // Most elements are annotations, which mean nothing to the VM.
        let is_kept = element.name != "annotation";
        for _ in 0..input.number()? {
            let attribute = (string(input)?, string(input)?);
            element.attributes.extend(is_kept.then_some(attribute));
        }
        for _ in 0..input.number()? {
            let child = Element::read(input, strings)?;
            element.children.extend((child.name != "annotation").then_some(child));
        }
        Some(element)
    }

    fn get(&self, key: &str) -> Option<&'a str> {
        self.attributes.iter().find(|attribute| attribute.0 == key).map(|attribute| attribute.1)
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &Element<'a>> {
        self.children.iter().filter(move |child| child.name == name)
    }
}

fn parse(description: &[u8]) -> Option<Schema> {
    let input = &mut Reader(description);
    let strings = (0..input.number()?).map(|_| input.text()).collect::<Option<Vec<_>>>()?;
    let (root, mut schema) = (Element::read(input, &strings)?, Schema::default());
    for class in root.all("metadata").next()?.all("class") {
        let (id, name) = (class.get("id")?.parse().ok()?, class.get("name")?.to_owned());
        let field = |field: &Element<'_>| {
            Some(Field {
                name: field.get("name")?.into(),
                type_id: field.get("class")?.parse().ok()?,
                is_constant: field.get("constantPool").is_some(),
                is_array: field.get("dimension").is_some(),
            })
        };
        if id < FIRST_CLASS_ID {
            schema.ids.insert(name.clone(), id);
            schema.types.insert(id, Type { id, name, fields: class.all("field").map(field).collect::<Option<_>>()? });
        }
    }
    Some(schema)
}
