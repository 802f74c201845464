//! Compiled code in the cache: saved with all that it relies on, and installed once that holds again.
//!
//! An entry starts with a table of classes, each of which must be loaded at its old addresses. Then come the
//! [`Fact`]s, and then the compilation. Nothing is loaded, initialised or linked for the code's sake: until the program
//! has done so by itself, the code waits.

use std::sync::Arc;
use std::time::Duration;

use jvm_heap::encoding;
use jvm_runtime::base::interests;

use jvm_runtime::code::{
    Assumption, CallSite, Code, Compilation, Debugging, DeoptPoint, DeoptPoints, DeoptReason, FrameLayout, Position,
    Resume, Scope, Source, VirtualObject,
};
use jvm_runtime::meta::{Fingerprint, Trap};
use jvm_runtime::{ClassRef, Global, MethodRef, Pc, Thread, code, debug, link};
use rustc_hash::FxHashMap;

use crate::facts::{Checker, Fact, ObjectNumber};
use crate::wire::{Decoder, Encoder, Wire};
use crate::{Cache, Kind};
use crate::{wire_enum, wire_struct};

/// A row of the table of classes: the fingerprint, and the addresses of the record and the mirror.
const CLASS_ROW_SIZE: usize = 16;

/// A method, and the loop at which it is entered, if at any.
pub type Entry = (MethodRef, Option<Pc>);

/// What a compilation relies on, beyond what its [`Compilation`] says.
#[derive(Default)]
pub struct Evidence {
    /// The code holds a number that must not reach the disk.
    pub is_private: bool,
    /// In the order in which they were seen.
    pub facts: Vec<Fact>,
    /// Every class that the compiler has named.
    pub classes: Vec<ClassRef>,
    /// The class of each object.
    pub objects: Vec<ClassRef>,
    /// The object in each of the compilation's `constants`.
    pub constants: Vec<ObjectNumber>,
    /// The site and the target of each of its assumptions about a call site.
    pub call_sites: Vec<(ObjectNumber, Option<ObjectNumber>)>,
}

/// What a 64-bit word in machine code is the address of.
#[derive(Clone, Copy)]
pub enum Address {
    /// A function of the VM, by its distance from one particular function.
    Function(isize),
    /// The slot of this one of the compilation's `constants`.
    Constant(u32),
}

/// Machine code that has yet to be given its addresses.
pub struct Unplaced<'a> {
    pub bytes: &'a [u8],
    pub relocations: &'a [(u32, Address)],
}

/// Why saved code has not been installed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Refusal {
    /// It names this class.
    NotLoaded(Fingerprint),
    /// What else it needs may still come about.
    NotYet,
    /// It has folded a constant that has another value in this run.
    OtherConstant,
    /// It is gone or damaged, or one of its classes is at another address.
    Unusable,
}

/// An [`Assumption`] about classes.
enum Assumed {
    Leaf(ClassRef),
    UniqueMethod(ClassRef, MethodRef, MethodRef),
    UniqueClass(ClassRef, ClassRef),
}

/// Why code cannot be installed now.
enum Obstacle {
    /// These string constants have not been resolved.
    Strings(Vec<(ClassRef, u16)>),
    Other(Refusal),
}

wire_enum!(Assumed { 0 Leaf(class), 1 UniqueMethod(root, resolved, target), 2 UniqueClass(root, implementor) });
wire_struct!(CallSite { return_offset, scope, references });
wire_struct!(Scope { method, bci, caller });
wire_struct!(Position { offset, scope, bci });
wire_struct!(FrameLayout { method, pc, locals, stack, lock });
wire_struct!(VirtualObject { class, length, values, locks, is_box });
wire_enum!(Resume { 0 At, 1 After, 2 Entry });
wire_enum!(DeoptReason { 0 Barrier, 1 Trap { method, pc, trap }, 2 Unresolved });
wire_enum!(Source { 0 Word(word), 1 Reference(word), 2 Constant(bits), 3 Object(index), 4 Virtual(index) });
wire_enum!(Trap { 0 Exception, 1 Null, 2 Handler, 3 Check, 4 Class, 5 Unreached, 6 Hoisted, 7 Other });

impl Wire for Address {
    fn put(&self, output: &mut Encoder) {
        match *self {
            Address::Function(distance) => {
                // One in another library would be at another distance in the next run.
                output.failed |= i32::try_from(distance).is_err();
                output.put(&(true, distance as i32));
            }
            Address::Constant(index) => output.put(&(false, index as i32)),
        }
    }

    fn get(input: &mut Decoder) -> Option<Address> {
        let (is_function, number): (bool, i32) = input.get()?;
        Some(if is_function { Address::Function(number as isize) } else { Address::Constant(number as u32) })
    }
}

fn anchor() -> usize {
    static ANCHOR: fn() -> usize = anchor;
    ANCHOR as usize
}

impl Address {
    pub fn function(address: usize) -> Address {
        Address::Function(address.wrapping_sub(anchor()) as isize)
    }
}

impl Unplaced<'_> {
    /// Installs the code, as [`code::install`] does.
    ///
    /// # Safety
    /// As for that.
    pub unsafe fn install(
        &self,
        thread: &Thread,
        compilation: Compilation,
    ) -> Result<Arc<Code>, jvm_runtime::code::InstallError> {
        let resolve = |&(offset, address): &(u32, Address)| match address {
            Address::Function(distance) => (offset as usize, anchor().wrapping_add_signed(distance)),
            Address::Constant(index) => (offset as usize, compilation.constants[index as usize].slot().address()),
        };
        let words: Vec<_> = self.relocations.iter().map(resolve).collect();
        let relocate = |memory: &mut [u8]| {
            for (offset, word) in words {
                memory[offset..][..size_of::<usize>()].copy_from_slice(&word.to_ne_bytes());
            }
        };
        // SAFETY: the caller's promise.
        unsafe { code::install(thread, compilation, self.bytes, relocate) }
    }
}

/// Points share frames, and each is put once.
fn put_points(output: &mut Encoder, points: &[DeoptPoint]) {
    let mut numbers = FxHashMap::default();
    output.put(&points.len());
    for DeoptPoint { reason, resume, frames, objects } in points {
        output.put(&(*reason, *resume, frames.len()));
        for frame in frames {
            let count = numbers.len();
            let number = *numbers.entry(Arc::as_ptr(frame)).or_insert(count);
            output.put(&number);
            (number == count).then(|| output.put(&**frame));
        }
        output.put(objects);
    }
}

fn get_points(input: &mut Decoder) -> Option<Vec<DeoptPoint>> {
    let mut all: Vec<Arc<FrameLayout>> = Vec::new();
    let points = (0..input.get::<usize>()?).map(|_| {
        let (reason, resume, depth): (_, _, usize) = input.get()?;
        let frames = (0..depth).map(|_| {
            let number: usize = input.get()?;
            if number == all.len() {
                all.push(Arc::new(input.get()?));
            }
            all.get(number).cloned()
        });
        Some(DeoptPoint { reason, resume, frames: frames.collect::<Option<_>>()?, objects: input.get()? })
    });
    points.collect()
}

fn put_debugging(
    output: &mut Encoder,
    Debugging { epoch: _, methods, fields, viewed_calls, views, buffer }: &Debugging,
) {
    output.put(methods);
    output.put(&fields.iter().map(|field| (field.class(), field.index())).collect::<Vec<_>>());
    output.put(viewed_calls);
    output.put(buffer);
    // The views name classes by their numbers in the same table, and are decoded only when one is needed.
    let before = std::mem::take(&mut output.bytes);
    put_points(output, views);
    let views = std::mem::replace(&mut output.bytes, before);
    output.put_bytes(&views);
}

fn get_debugging(input: &mut Decoder) -> Option<Debugging> {
    let (epoch, methods) = (interests::epoch(), input.get()?);
    let fields = input
        .get::<Vec<(ClassRef, usize)>>()?
        .into_iter()
        .map(|(class, index)| class.field(index))
        .collect::<Option<_>>()?;
    let (viewed_calls, buffer) = input.get()?;
    Some(Debugging {
        epoch,
        methods,
        fields,
        viewed_calls,
        views: encoded_points(input.get_bytes()?, input.classes),
        buffer,
    })
}

fn encoded_points(encoded: &[u8], classes: &[ClassRef]) -> DeoptPoints {
    let (encoded, classes) = (Box::<[u8]>::from(encoded), Box::<[ClassRef]>::from(classes));
    DeoptPoints::on_demand(move || {
        get_points(&mut Decoder { rest: &encoded, classes: &classes }).expect("this build of the VM has encoded them")
    })
}

fn class_row(class: ClassRef) -> Option<[u8; CLASS_ROW_SIZE]> {
    let mirror = jvm_heap::ObjPtr::encode(Some(class.mirror()));
    let row = u128::from(class.fingerprint()?.get()) | u128::from(class.compact()) << 64 | u128::from(mirror) << 96;
    Some(row.to_le_bytes())
}

impl Cache {
    pub fn has_versions(&self, method: MethodRef, osr_pc: Option<Pc>) -> bool {
        self.program.as_ref().is_some_and(|store| versions_key(method, osr_pc).is_some_and(|key| store.keep(key)))
    }

    /// The keys of the code that earlier runs compiled for this entry of `method`, oldest first.
    pub fn versions(&self, method: MethodRef, osr_pc: Option<Pc>) -> Option<Vec<u64>> {
        let versions: Vec<u64> = Decoder::new(&self.program.as_ref()?.get(versions_key(method, osr_pc)?)?).get()?;
        versions.iter().for_each(|&key| self.keep(key));
        Some(versions)
    }

    pub fn set_versions(&self, method: MethodRef, osr_pc: Option<Pc>, versions: &Vec<u64>) {
        if let Some((key, bytes)) = versions_key(method, osr_pc).zip(Encoder::bytes_of(versions)) {
            self.put(key, &bytes, Duration::ZERO);
        }
    }

    /// Saves code that took `time` to compile, with a `note` for the compiler, and returns its key.
    pub fn save_code(
        &self,
        compilation: &Compilation,
        code: &Unplaced,
        mut evidence: Evidence,
        note: usize,
        time: Duration,
    ) -> Option<u64> {
        if evidence.is_private {
            return None;
        }
        let Compilation {
            method,
            osr_pc,
            sites,
            scopes,
            positions,
            frame_size,
            reference_offsets,
            deopt_points,
            constants: _,
            classes,
            assumptions,
            inlined,
            can_be_invalidated,
            debugging,
        } = compilation;
        let assumed = assumptions.iter().filter_map(|assumption| match *assumption {
            Assumption::Leaf(class) => Some(Assumed::Leaf(class)),
            Assumption::UniqueMethod { root, resolved, target } => Some(Assumed::UniqueMethod(root, resolved, target)),
            Assumption::UniqueClass { root, implementor } => Some(Assumed::UniqueClass(root, implementor)),
            Assumption::CallSiteTarget { .. } => None,
        });
        let assumed: Vec<_> = assumed.collect();
        evidence.facts.sort_by_key(|fact| fact.is_about_objects());

        let mut output = Encoder::default();
        output.failed = !evidence.facts.iter().all(|fact| fact.can_be_checked())
            || assumed.len() + evidence.call_sites.len() != assumptions.len();
        evidence.classes.iter().chain(classes).for_each(|&class| _ = output.list(class));
        output.put(&(*method, *osr_pc));
        output.put(&(evidence.objects, evidence.facts));
        output.put(&(evidence.constants, evidence.call_sites, assumed));
        output.put(inlined);
        output.put(&(*can_be_invalidated, note));
        output.put(sites);
        output.put(scopes);
        output.put(reference_offsets);
        output.put(positions);
        output.put(frame_size);
        output.put_slice(code.relocations);
        output.put_bytes(code.bytes);
        output.put(&debugging.is_some());
        if let Some(debugging) = debugging {
            put_debugging(&mut output, debugging);
        }
        put_points(&mut output, deopt_points);

        let table: Vec<_> = output.classes.iter().map(|&class| class_row(class)).collect::<Option<_>>()?;
        let mut entry = Encoder::default();
        entry.put_bytes(table.as_flattened());
        entry.bytes.extend(&output.bytes);
        let key = jvm_cache::hash(0, &entry.bytes);
        (!output.failed).then(|| self.put(key, &entry.bytes, time)).map(|()| key)
    }

    /// Installs the code with this key for an entry of a method, if all that it relies on holds. Returns it with its note.
    pub fn install_code(&self, thread: &mut Thread, key: u64, entry: Entry) -> Result<(Arc<Code>, usize), Refusal> {
        let bytes = self.get(key).ok_or(Refusal::Unusable)?;
        let mut outcome = self.attempt(thread, &bytes, entry);
        if let Err(Obstacle::Strings(strings)) = &outcome {
            // Resolving a string runs no Java code, and HotSpot's compiler does it early too.
            let resolved = thread.scope(|thread| {
                strings.iter().for_each(|&(class, _)| _ = thread.mirror(class));
                strings.iter().try_for_each(|&(class, index)| link::resolve_constant(thread, class, index).map(drop))
            });
            resolved.inspect_err(|_| thread.clear_exception()).map_err(|_| Refusal::NotYet)?;
            outcome = self.attempt(thread, &bytes, entry);
        }
        outcome.map_err(|obstacle| match obstacle {
            Obstacle::Strings(_) => Refusal::NotYet,
            Obstacle::Other(refusal) => refusal,
        })
    }

    fn attempt(&self, thread: &Thread, bytes: &[u8], entry: Entry) -> Result<(Arc<Code>, usize), Obstacle> {
        let refuse = |refusal, reason: &dyn std::fmt::Debug| {
            tracing::trace!(method = ?entry.0, ?refusal, ?reason, "saved code");
            Obstacle::Other(refusal)
        };
        let mut input = Decoder::new(bytes);
        let (table, _) = input.get_bytes().ok_or(Obstacle::Other(Refusal::Unusable))?.as_chunks::<CLASS_ROW_SIZE>();
        let find = |row: &[u8; CLASS_ROW_SIZE]| {
            let fingerprint = u128::from_le_bytes(*row) as u64;
            match self.class(fingerprint) {
                Some(class) if class_row(class) == Some(*row) => Ok(class),
                Some(class) => Err(refuse(Refusal::Unusable, &class)),
                None => {
                    Err(refuse(Fingerprint::new(fingerprint).map_or(Refusal::Unusable, Refusal::NotLoaded), &"a class"))
                }
            }
        };
        let classes = table.iter().map(find).collect::<Result<Vec<_>, _>>()?;

        let mut input = Decoder { rest: input.rest, classes: &classes };
        let (objects, facts): (Vec<ClassRef>, Vec<Fact>) = input
            .get()
            .filter(|saved: &Entry| *saved == entry)
            .and_then(|_| input.get())
            .ok_or(Obstacle::Other(Refusal::Unusable))?;
        let mut checker = Checker::new(thread, &objects);
        for (position, &fact) in facts.iter().enumerate() {
            match checker.check(fact) {
                Some(true) => {}
                Some(false) if fact.is_for_good() => return Err(refuse(Refusal::OtherConstant, &fact)),
                _ if fact.unresolved_string().is_some() => {
                    return Err(Obstacle::Strings(
                        facts[position..].iter().filter_map(|it| it.unresolved_string()).collect(),
                    ));
                }
                _ => return Err(refuse(Refusal::NotYet, &fact)),
            }
        }
        finish(thread, &checker, &mut input, entry).ok_or_else(|| refuse(Refusal::NotYet, &"an assumption"))
    }
}

fn versions_key(method: MethodRef, osr_pc: Option<Pc>) -> Option<u64> {
    // Code has these as immediates, or relies on their being zero.
    let [heap, shapes, cards, alignment] =
        [encoding::heap_base(), encoding::shape_base(), encoding::card_base(), encoding::object_alignment()]
            .map(|it| it as u64);
    // A store may have been made on another machine.
    let (pc, processor) = (osr_pc.map_or(u64::MAX, u64::from), jvm_sys::processor::features());
    // A debugger needs code that keeps more.
    let is_debuggable = interests::is_debuggable().into();
    Kind::Versions.method_key(method, jvm_cache::mix([pc, heap, shapes, cards, alignment, processor, is_debuggable]))
}

/// Decodes what follows the facts, which hold, and installs it.
fn finish(
    thread: &Thread,
    checker: &Checker,
    input: &mut Decoder,
    (method, osr_pc): Entry,
) -> Option<(Arc<Code>, usize)> {
    let weak = |number: ObjectNumber| checker.objects.get(number as usize).map(|&object| Global::weak(Some(object)));
    let constants = input.get::<Vec<_>>()?.into_iter().map(weak).collect::<Option<_>>()?;
    let mut assumptions = Vec::new();
    for (site, target) in input.get::<Vec<(_, Option<_>)>>()? {
        let target = target.map_or_else(|| Some(Global::weak(None)), weak)?;
        assumptions.push(Assumption::CallSiteTarget { site: weak(site)?, target });
    }
    assumptions.extend(input.get::<Vec<_>>()?.into_iter().map(|assumed| match assumed {
        Assumed::Leaf(class) => Assumption::Leaf(class),
        Assumed::UniqueMethod(root, resolved, target) => Assumption::UniqueMethod { root, resolved, target },
        Assumed::UniqueClass(root, implementor) => Assumption::UniqueClass { root, implementor },
    }));
    let (inlined, can_be_invalidated, note): (Vec<_>, bool, _) = input.get()?;
    if !can_be_invalidated && !inlined.is_empty() && link::is_redefinition_expected() {
        return None;
    }
    let (sites, scopes, reference_offsets) = input.get()?;
    let (positions, frame_size) = input.get()?;
    let (relocations, bytes): (Vec<_>, _) = (input.get()?, input.get_bytes()?);
    let debugging = if input.get()? { Some(Box::new(get_debugging(input)?)) } else { None };
    if debugging.as_ref().is_some_and(|debugging| !debug::is_unmarked(method, debugging)) {
        return None;
    }
    let compilation = Compilation {
        method,
        osr_pc,
        sites,
        scopes,
        positions,
        frame_size,
        reference_offsets,
        deopt_points: encoded_points(input.rest, input.classes),
        constants,
        classes: input.classes.iter().copied().filter(|class| !class.is_permanent()).collect(),
        assumptions,
        inlined,
        can_be_invalidated,
        debugging,
    };
    // SAFETY: this build compiled the code, the store is the user's own and checksummed, and the code's facts hold.
    let installed = unsafe { Unplaced { bytes, relocations: &relocations }.install(thread, compilation) };
    installed.ok().map(|code| (code, note))
}
