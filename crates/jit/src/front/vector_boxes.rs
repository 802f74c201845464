//! The objects of the Vector API. Each holds an array of its lanes, and escape analysis removes both.
//!
//! They are value-based, so an equal one may take the place of any.

use jvm_heap::layout::ELEMENTS_OFFSET;

use super::{Builder, MALFORMED, Step, mem_of};
use crate::ir::*;
use crate::knowledge::{BasicType, Class, Field, Pc, Trap};

const LANES: Place = Place::Fixed(ELEMENTS_OFFSET as i32);

/// A class of vectors, masks or shuffles.
#[derive(Clone, Copy)]
pub(super) struct Species {
    pub(super) class: Class,
    /// A mask's is that of the vectors that it chooses among, with integer lanes.
    pub(super) shape: Shape,
    /// That of its array.
    pub(super) element: BasicType,
    payload: Field,
}

impl Species {
    pub(super) fn new(class: Class, element: BasicType, count: i64) -> Option<Species> {
        let ancestor =
            |name: &[u8]| std::iter::successors(Some(class), |it| it.superclass()).find(|it| it.name() == name);
        let payload = ancestor(b"jdk/internal/vm/vector/VectorSupport$VectorPayload")?.declared_field(b"payload")?;
        let count =
            u8::try_from(count).ok().filter(|&count| count > 1 && count.is_power_of_two() && class.is_final())?;
        let shape = Shape { lane: mem_of(element).lane()?, count };
        Some(match ancestor(b"jdk/internal/vm/vector/VectorSupport$VectorMask") {
            Some(_) => Species { class, shape: shape.mask(), element: BasicType::Boolean, payload },
            None => Species { class, shape, element, payload },
        })
    }

    /// From a name such as `Float256Vector` or `Float256Vector$Float256Mask`.
    fn named(class: Class, max_bytes: usize) -> Option<Species> {
        use BasicType::*;
        let name =
            str::from_utf8(class.name().strip_prefix(b"jdk/incubator/vector/").filter(|_| class.is_boot())?).ok()?;
        let kinds =
            [("Byte", Byte), ("Short", Short), ("Int", Int), ("Long", Long), ("Float", Float), ("Double", Double)];
        let (rest, element) =
            kinds.into_iter().find_map(|(word, element)| Some((name.strip_prefix(word)?, element)))?;
        let bytes = rest.split_once("Vector")?.0.parse::<usize>().ok().filter(|_| !name.ends_with("Shuffle"))? / 8;
        Species::new(class, element, (bytes >> mem_of(element).log2_size()) as i64).filter(|_| bytes <= max_bytes)
    }

    pub(super) fn is_mask(self) -> bool {
        self.element == BasicType::Boolean
    }

    /// That of its array.
    pub(super) fn stored_shape(self) -> Shape {
        if self.is_mask() { self.shape.with(Lane::I8) } else { self.shape }
    }
}

impl Builder<'_, '_> {
    pub(super) fn emit_vector(&mut self, operation: Operation, shape: Shape, args: &[Value]) -> Value {
        self.editor.emit(Node::new(Op::Vector(operation), Ty::Vector(shape), args))
    }

    /// The lanes as an array of the species holds them.
    pub(super) fn stored_lanes(&mut self, species: Species, vector: Value) -> Value {
        if !species.is_mask() {
            return vector;
        }
        let bytes = self.emit_vector(Operation::ConvertMask, species.stored_shape(), &[vector]);
        self.emit_vector(Operation::Lanewise(Lanewise::Neg), species.stored_shape(), &[bytes])
    }

    pub(super) fn of_stored(&mut self, species: Species, stored: Value) -> Value {
        if !species.is_mask() {
            return stored;
        }
        let bytes = self.emit_vector(Operation::Lanewise(Lanewise::Neg), species.stored_shape(), &[stored]);
        self.emit_vector(Operation::ConvertMask, species.shape, &[bytes])
    }

    pub(super) fn box_vector(&mut self, species: Species, vector: Value) -> Step<Value> {
        let (class, length) =
            (self.knowledge.primitive_array(species.element), self.editor.graph.int(species.shape.count.into()));
        let (stored, array) = (self.stored_lanes(species, vector), self.new_array(class, length)?);
        self.editor.emit(Node::new(Op::VectorStore(LANES), Ty::Void, &[array, stored]));
        let (object, access) = (self.new_object(species.class)?, self.field_access(species.payload));
        self.store(access, &[object, array]);
        self.unboxed.insert(object, vector);
        Ok(object)
    }

    pub(super) fn unbox_vector(&mut self, species: Species, object: Value, reason: Reason) -> Step<Value> {
        let is_null = self.editor.is_zero(object);
        self.guard(!is_null, reason)?;
        let is_of_species = Relation::Eq.of(self.editor.class_of(object), self.class(species.class));
        self.guard(is_of_species, reason)?;
        if let Some(&vector) = self.unboxed.get(&object) {
            return Ok(vector);
        }
        let array = self.load_field(object, species.payload);
        let stored = self.editor.emit(Node::new(Op::VectorLoad(LANES), Ty::Vector(species.stored_shape()), &[array]));
        Ok(self.of_stored(species, stored))
    }

    fn species_of(&mut self, stamp: Stamp) -> Option<Species> {
        let stamp = stamp.reference();
        let class = stamp.class.filter(|_| stamp.exact && stamp.non_null).map(Class::of)?;
        let unit = Some(class)
            .filter(|class| class.name().starts_with(b"jdk/incubator/"))
            .and_then(|_| self.knowledge.vectors().0)?;
        Species::named(class, unit.bytes()).filter(|_| self.knowledge.is_initialized(class))
    }

    /// Puts a new object in each of these locals that has a vector, so that a loop's parameter can take it over.
    pub(super) fn renew_vectors(&mut self, locals: &[usize]) -> Step<Vec<Value>> {
        let mut renewed = Vec::new();
        for &index in locals {
            let object = self.frame.locals[index].ok_or(MALFORMED)?;
            if let Some(species) =
                self.species_of(self.editor.stamp(object)).filter(|_| self.may_speculate(Trap::Class))
            {
                let vector = self.unbox_vector(species, object, Reason::Class)?;
                renewed.push((index, self.box_vector(species, vector)?));
            }
        }
        renewed.iter().for_each(|&(index, object)| self.frame.locals[index] = Some(object));
        Ok(renewed.into_iter().map(|it| it.1).collect())
    }

    /// Does the same for the arguments of a jump back to `header`, which starts at `pc`, and checks their classes.
    pub(super) fn pass_vectors_back(&mut self, header: Block, pc: Pc, args: &mut [Value]) -> Step {
        for (arg, param) in args.iter_mut().zip(self.editor.graph[header].params.clone()) {
            let Some(species) = self.species_of(self.editor.graph[param].stamp) else { continue };
            // The interpreter would go on at the header, which is also to blame.
            let (own_pc, popped) = (self.scope().pc, self.frame.popped.clone());
            self.move_to(pc);
            let renewed =
                self.unbox_vector(species, *arg, Reason::Class).and_then(|vector| self.box_vector(species, vector));
            self.move_to(own_pc);
            self.frame.popped = popped;
            *arg = renewed?;
        }
        Ok(())
    }
}
