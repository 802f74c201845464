//! Everything outside itself that a compilation refers to or relies on.

use jvm_archive::code::Evidence;
use jvm_archive::facts::{Fact, Origin};
use jvm_runtime::base::interests;
use jvm_runtime::code::{Assumption, Debugging, Source};
use jvm_runtime::link;
use jvm_runtime::{ClassRef, Global, MethodRef, Obj, Thread};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{ClassId, Graph, MethodId, ObjectId, Op, Types};

/// Until it is dropped, it keeps every class and object that it has numbered alive.
#[derive(Default)]
pub(crate) struct Symbols {
    classes: FxHashSet<ClassRef>,
    objects: Vec<Constant>,
    /// Valid only while the front end runs.
    by_address: FxHashMap<usize, ObjectId>,
    /// The mirrors of `classes`.
    roots: Vec<Global>,
    /// The weak slots that the code loads its constants from.
    slots: Vec<Global>,
    assumptions: Vec<Assumption>,
    /// The inlined methods that an agent could redefine.
    pub(crate) inlined: Vec<MethodRef>,
    /// It is there if the VM is debuggable.
    pub(crate) debugging: Option<Box<Debugging>>,
    evidence: Evidence,
    noted: FxHashSet<Fact>,
}

struct Constant {
    root: Global,
    /// A mirror never moves.
    pinned_address: Option<usize>,
    slot: Option<u32>,
}

impl ClassId {
    pub(crate) fn get(self) -> ClassRef {
        // SAFETY: only `Symbols::class` makes the ids that reach here, and the symbols outlive their graph's use.
        unsafe { ClassRef::from_compact(self.index() as u32) }.expect("a class id is a compact record")
    }
}

impl MethodId {
    pub(crate) fn get(self) -> MethodRef {
        // SAFETY: as for classes.
        unsafe { MethodRef::from_compact(self.index() as u32) }.expect("a method id is a compact record")
    }
}

impl Symbols {
    pub(crate) fn for_this_vm() -> Symbols {
        let debugging = interests::is_debuggable()
            .then(|| Box::new(Debugging { epoch: interests::epoch(), ..Debugging::default() }));
        Symbols { debugging, ..Symbols::default() }
    }

    pub(crate) fn class(&mut self, class: ClassRef) -> ClassId {
        if self.classes.insert(class) {
            self.evidence.is_private |= class.fingerprint().is_none();
            // A check against an array class names its component.
            class.component().map(|component| self.class(component));
            if !class.is_permanent() {
                // SAFETY: the front end found the class while no collection could run, and a mirror never moves.
                self.roots.push(Global::strong(Some(unsafe { Obj::new(class.mirror()) })));
            }
        }
        ClassId(class.compact())
    }

    pub(crate) fn method(&mut self, method: MethodRef) -> MethodId {
        self.class(method.class());
        MethodId(method.compact())
    }

    /// The code will not be saved.
    pub(crate) fn keep_private(&mut self) {
        self.evidence.is_private = true;
    }

    pub(crate) fn is_private(&self) -> bool {
        self.evidence.is_private
    }

    pub(crate) fn note(&mut self, fact: Fact) {
        if self.noted.insert(fact) {
            self.evidence.facts.push(fact);
        }
    }

    pub(crate) fn object(&mut self, object: Obj<'_>, origin: Origin) -> ObjectId {
        let id = *self.by_address.entry(object.address()).or_insert_with(|| {
            let pinned_address = object.as_class().map(|_| object.address());
            self.objects.push(Constant { root: Global::strong(Some(object)), pinned_address, slot: None });
            self.evidence.objects.push(object.class());
            ObjectId(self.objects.len() as u32 - 1)
        });
        self.note(Fact::Object(origin, Some(id.0)));
        if let Some(class) = object.as_class() {
            self.class(class);
            self.note(Fact::Object(Origin::Mirror(class), Some(id.0)));
        }
        id
    }

    /// The number of an object that the graph has as a constant.
    fn number(&self, object: Obj<'_>) -> u32 {
        self.by_address[&object.address()].0
    }

    pub(crate) fn get<'t>(&self, id: ObjectId, thread: &'t Thread) -> Option<Obj<'t>> {
        self.objects[id.index()].root.get(thread)
    }

    pub(crate) fn assume(&mut self, assumption: Assumption) {
        if let Assumption::UniqueMethod { root, resolved, target } = assumption {
            let same = |other: &Assumption| matches!(*other, Assumption::UniqueMethod { root: r, resolved: m, .. } if (r, m) == (root, resolved));
            if self.assumptions.iter().any(same) {
                return;
            }
            self.class(root);
            self.method(resolved);
            self.method(target);
        }
        self.assumptions.push(assumption);
    }

    pub(crate) fn assume_call_site(&mut self, site: Obj<'_>, target: Option<Obj<'_>>) {
        self.evidence.call_sites.push((self.number(site), target.map(|target| self.number(target))));
        self.assumptions
            .push(Assumption::CallSiteTarget { site: Global::weak(Some(site)), target: Global::weak(target) });
    }

    /// Whether the code can become wrong while it runs.
    pub(crate) fn has_assumptions(&self) -> bool {
        // A recording replaces the methods of the events that it enables.
        let may_change =
            |method: &MethodRef| link::is_redefinition_expected() || link::is_event_class(method.class().definition());
        self.debugging.is_some() || !self.assumptions.is_empty() || self.inlined.iter().any(may_change)
    }

    /// Gives a slot to each object that the finished graph still names.
    pub(crate) fn assign_slots(&mut self, graph: &Graph, thread: &Thread) {
        let mut seen = vec![false; graph.states.len()];
        for node in graph.blocks.iter().flat_map(|block| &block.nodes).map(|&value| &graph[value]) {
            let frames =
                graph.frames(node.state).take_while(|state| !std::mem::replace(&mut seen[state.index()], true));
            for used in frames.flat_map(|state| graph[state].values()).chain(node.args.iter().copied()) {
                let Op::Object(id) = graph[used].op else { continue };
                let constant = &mut self.objects[id.index()];
                constant.slot.get_or_insert_with(|| {
                    self.evidence.constants.push(id.0);
                    self.slots.push(Global::weak(constant.root.get(thread)));
                    self.slots.len() as u32 - 1
                });
            }
        }
    }

    pub(crate) fn pinned_address(&self, id: ObjectId) -> Option<usize> {
        self.objects[id.index()].pinned_address
    }

    pub(crate) fn source(&self, id: ObjectId) -> Source {
        Source::Object(self.slot(id))
    }

    pub(crate) fn slot(&self, id: ObjectId) -> u32 {
        self.objects[id.index()].slot.expect("slots are assigned before lowering")
    }

    /// What the installed code takes over: its constants, classes and assumptions.
    pub(crate) fn hand_over(&mut self) -> (Vec<Global>, Vec<ClassRef>, Vec<Assumption>) {
        let classes = self.classes.iter().copied().filter(|class| !class.is_permanent()).collect();
        (std::mem::take(&mut self.slots), classes, std::mem::take(&mut self.assumptions))
    }

    /// What a later run must find for the code to be right there too.
    pub(crate) fn take_evidence(&mut self) -> Evidence {
        Evidence { classes: self.classes.drain().collect(), ..std::mem::take(&mut self.evidence) }
    }
}

/// The VM's classes, as the optimiser sees them.
pub(crate) struct Hierarchy;

impl Types for Hierarchy {
    fn is_subtype(&self, sub: ClassId, sup: ClassId) -> bool {
        sub.get().is_subtype_of(sup.get())
    }

    fn is_final(&self, class: ClassId) -> bool {
        class.get().is_final()
    }

    fn are_disjoint(&self, a: ClassId, b: ClassId) -> bool {
        let is_plain = |class: ClassId| !class.get().is_interface() && !class.get().is_array();
        is_plain(a) && is_plain(b) && !self.is_subtype(a, b) && !self.is_subtype(b, a)
    }
}
