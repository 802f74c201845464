//! Prints annotations: first by their indices, then by their values.

use super::Printer;
use crate::model::{Annotation, ElementValue, Target, TypeAnnotation};
use crate::signature::join;
use crate::{Constant, descriptor};

impl Printer<'_> {
    pub(super) fn annotations(&mut self, annotations: &[Annotation]) {
        for (number, annotation) in annotations.iter().enumerate() {
            self.two_forms(&format!("{number}: {}", raw_annotation(annotation)), &self.annotation(annotation));
        }
    }

    pub(super) fn type_annotations(&mut self, annotations: &[TypeAnnotation]) {
        for (number, typed) in annotations.iter().enumerate() {
            let raw = format!("{number}: {}: {}", raw_annotation(&typed.annotation), position(typed));
            self.two_forms(&raw, &self.annotation(&typed.annotation));
        }
    }

    pub(super) fn annotation_default(&mut self, value: &ElementValue) {
        self.two_forms(&format!("default_value: {}", raw_value(value)), &self.element_value(value));
    }

    fn two_forms(&mut self, raw: &str, resolved: &str) {
        self.section(raw, |this| resolved.lines().for_each(|line| this.line(line)));
    }

    fn annotation(&self, annotation: &Annotation) -> String {
        let name = descriptor::to_java(self.utf8(annotation.descriptor).unwrap_or(b"?"));
        if annotation.elements.is_empty() {
            return name;
        }
        let elements = annotation.elements.iter();
        let lines =
            elements.map(|element| format!("\n{}={}", self.value(element.name), self.element_value(&element.value)));
        format!("{name}({}\n)", lines.collect::<String>().replace('\n', "\n  "))
    }

    fn element_value(&self, value: &ElementValue) -> String {
        match value {
            &ElementValue::Constant(tag, index) => match (tag, self.pool.get(index)) {
                (b'B', _) => format!("(byte) {}", self.value(index)),
                (b'S', _) => format!("(short) {}", self.value(index)),
                (b's', _) => format!("\"{}\"", self.value(index)),
                (b'Z', Ok(Constant::Integer(value))) => (value != 0).to_string(),
                (b'C', Ok(Constant::Integer(value))) => format!("'{}'", String::from_utf16_lossy(&[value as u16])),
                _ => self.value(index),
            },
            &ElementValue::Enum(class, name) => format!("{}.{}", self.value(class), self.value(name)),
            &ElementValue::Class(descriptor) => format!("class {}", self.value(descriptor)),
            ElementValue::Annotation(annotation) => format!("@{}", self.annotation(annotation)),
            ElementValue::Array(values) => {
                format!("[{}]", join(values.iter().map(|value| self.element_value(value)), ","))
            }
        }
    }
}

fn raw_annotation(annotation: &Annotation) -> String {
    let elements = annotation.elements.iter().map(|element| format!("#{}={}", element.name, raw_value(&element.value)));
    format!("#{}({})", annotation.descriptor, join(elements, ","))
}

fn raw_value(value: &ElementValue) -> String {
    match value {
        ElementValue::Constant(tag, index) => format!("{}#{index}", char::from(*tag)),
        ElementValue::Enum(class, name) => format!("e#{class}.#{name}"),
        ElementValue::Class(descriptor) => format!("c#{descriptor}"),
        ElementValue::Annotation(annotation) => format!("@{}", raw_annotation(annotation)),
        ElementValue::Array(values) => format!("[{}]", join(values.iter().map(raw_value), ",")),
    }
}

fn position(annotation: &TypeAnnotation) -> String {
    let name = match annotation.target_type {
        0x00 => "CLASS_TYPE_PARAMETER",
        0x01 => "METHOD_TYPE_PARAMETER",
        0x10 => "CLASS_EXTENDS",
        0x11 => "CLASS_TYPE_PARAMETER_BOUND",
        0x12 => "METHOD_TYPE_PARAMETER_BOUND",
        0x13 => "FIELD",
        0x14 => "METHOD_RETURN",
        0x15 => "METHOD_RECEIVER",
        0x16 => "METHOD_FORMAL_PARAMETER",
        0x17 => "THROWS",
        0x40 => "LOCAL_VARIABLE",
        0x41 => "RESOURCE_VARIABLE",
        0x42 => "EXCEPTION_PARAMETER",
        0x43 => "INSTANCEOF",
        0x44 => "NEW",
        0x45 => "CONSTRUCTOR_REFERENCE",
        0x46 => "METHOD_REFERENCE",
        0x47 => "CAST",
        0x48 => "CONSTRUCTOR_INVOCATION_TYPE_ARGUMENT",
        0x49 => "METHOD_INVOCATION_TYPE_ARGUMENT",
        0x4A => "CONSTRUCTOR_REFERENCE_TYPE_ARGUMENT",
        _ => "METHOD_REFERENCE_TYPE_ARGUMENT",
    };
    let target = match &annotation.target {
        Target::Empty => String::new(),
        Target::TypeParameter(number) | Target::Parameter(number) => format!(", param_index={number}"),
        Target::Supertype(number) | Target::Throws(number) => format!(", type_index={number}"),
        Target::Bound(parameter, bound) => format!(", param_index={parameter}, bound_index={bound}"),
        Target::LocalVariable(ranges) => {
            let ranges = ranges
                .iter()
                .map(|live| format!("start_pc={}, length={}, index={}", live.start, live.length, live.slot));
            format!(", {{{}}}", join(ranges, "; "))
        }
        Target::Catch(number) => format!(", exception_index={number}"),
        Target::Offset(offset) => format!(", offset={offset}"),
        Target::TypeArgument(offset, number) => format!(", offset={offset}, type_index={number}"),
    };
    let steps = annotation.path.iter().map(|step| match step.kind {
        0 => "ARRAY".to_owned(),
        1 => "INNER_TYPE".to_owned(),
        2 => "WILDCARD".to_owned(),
        _ => format!("TYPE_ARGUMENT({})", step.argument),
    });
    let path = if annotation.path.is_empty() { String::new() } else { format!(", location=[{}]", join(steps, ", ")) };
    format!("{name}{target}{path}")
}
