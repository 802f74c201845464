//! A model of the protocol between the barrier, young collections and the marker, searched through all its interleavings.
//!
//! The machine has a few objects of one field each. The program, any number of markers and pauses take steps in any order.
//! A marking that completes must have marked all that is reachable, and no collection may free any of that. Each rule of the
//! protocol is then taken out in turn, and the search must find the harm. The steps are sequentially consistent: the real
//! collector reads cards only in pauses, which order all earlier stores.

use rustc_hash::FxHashSet;

const MOST_CELLS: usize = 4;

/// A bit for each cell.
type Set = u8;

#[derive(Copy, Clone, Debug, PartialEq, Eq)]
enum Rule {
    /// The barrier dirties the card for an old object too.
    BarrierForOldValues,
    NoPauseInsideBarrier,
    NoPauseInsideSlice,
    /// A young collection tells the marking about the cards that it cleans.
    CardsArePassedOn,
    /// So does one that is put off,
    PutOffPassesCardsOn,
    /// and it dirties again those that lead to young objects.
    PutOffKeepsCards,
    CardStaysDirtyWhileYoung,
    PromotedObjectsStartUnmarked,
    NothingYoungAtCompletion,
    StacksAreScannedAtCompletion,
    /// The fate of a referent is decided by its mark at the end, and not when its reference was scanned.
    ReferentsAreSettledLast,
}

#[derive(Copy, Clone, PartialEq, Eq)]
enum Kind {
    Object,
    /// Its field does not keep its target alive, but the program can read it.
    WeakReference,
    /// A root slot, or what a permanent class holds. Nothing refers to it, and its flag does the job of a card.
    Root,
}

#[derive(Copy, Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Age {
    #[default]
    Free,
    Young,
    Old,
}

#[derive(Copy, Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Mark {
    #[default]
    None,
    Queued,
    /// Marked, and a marker is about to read its field.
    Claimed,
    /// Marked, and listed to be read again.
    Changed,
    Scanned,
}

#[derive(Copy, Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Cell {
    age: Age,
    mark: Mark,
    field: Set,
    is_dirty: bool,
    /// Of a weak reference: a marker has passed over its referent.
    is_discovered: bool,
}

#[derive(Copy, Clone, Debug, Default, PartialEq, Eq, Hash)]
struct State {
    cells: [Cell; MOST_CELLS],
    /// What the program may have in its registers: all that it could reach at the last pause, or has made since.
    held: Set,
    /// It has stored into this cell, and has yet to dirty the card.
    owed_card: Set,
}

/// What a pause does with the young objects.
#[derive(Copy, Clone)]
enum Collection {
    /// It frees the dead ones, and promotes these of the others.
    Copying(Set),
    /// It promotes all, dead or alive.
    InPlace,
    PutOff,
}

struct Machine<'a> {
    kinds: &'a [Kind],
    without: Option<Rule>,
    seen: FxHashSet<u64>,
    unexplored: Vec<State>,
    completions: usize,
}

/// The state in which a reachable object was lost.
type Outcome = Result<(), State>;

fn members(set: Set) -> impl Iterator<Item = usize> {
    (0..MOST_CELLS).filter(move |index| set >> index & 1 != 0)
}

fn subsets(set: Set) -> impl Iterator<Item = Set> {
    (0..=set).filter(move |subset| subset & !set == 0)
}

/// Null, and each member.
fn values(set: Set) -> impl Iterator<Item = Set> {
    subsets(set).filter(|value| value.count_ones() <= 1)
}

impl State {
    fn all(&self, test: impl Fn(&Cell) -> bool) -> Set {
        self.cells.iter().rev().fold(0, |set, cell| set << 1 | Set::from(test(cell)))
    }

    fn targets(&self, holders: Set) -> Set {
        members(holders).fold(0, |set, index| set | self.cells[index].field)
    }

    /// All that is reached from `set` through the fields of `holders`.
    fn closure(&self, set: Set, holders: Set) -> Set {
        (0..MOST_CELLS).fold(set, |set, _| set | self.targets(set & holders))
    }

    /// A marker passes over young objects.
    fn queue(&mut self, set: Set) {
        for index in members(set & self.all(|cell| cell.age == Age::Old && cell.mark == Mark::None)) {
            self.cells[index].mark = Mark::Queued;
        }
    }

    fn packed(&self) -> u64 {
        self.cells.iter().fold(u64::from(self.held) << 4 | u64::from(self.owed_card), |bits, cell| {
            let flags = u64::from(cell.is_dirty) << 1 | u64::from(cell.is_discovered);
            bits << 11 | (cell.age as u64) << 9 | (cell.mark as u64) << 6 | u64::from(cell.field) << 2 | flags
        })
    }
}

impl Machine<'_> {
    fn has(&self, rule: Rule) -> bool {
        self.without != Some(rule)
    }

    fn of_kind(&self, kind: Kind) -> Set {
        self.kinds.iter().rev().fold(0, |set, &own| set << 1 | Set::from(own == kind))
    }

    fn visit(&mut self, state: State) {
        if self.seen.insert(state.packed()) {
            self.unexplored.push(state);
        }
    }

    /// Begins a marking in every heap of old objects.
    fn begin(&mut self, state: State, index: usize) -> Outcome {
        let Some(&kind) = self.kinds.get(index) else {
            let objects = state.all(|cell| cell.age == Age::Old);
            let is_valid = state.targets(objects) & !objects == 0;
            return if is_valid { self.pause(State { held: objects, ..state }, true) } else { Ok(()) };
        };
        for field in values(self.of_kind(Kind::Object) | self.of_kind(Kind::WeakReference)) {
            let (mut next, mark) = (state, if kind == Kind::Root { Mark::Changed } else { Mark::None });
            next.cells[index] = Cell { age: Age::Old, mark, field, ..Cell::default() };
            self.begin(next, index + 1)?;
        }
        if kind == Kind::Root { Ok(()) } else { self.begin(state, index + 1) }
    }

    fn run_program(&mut self, state: State) {
        if let Some(index) = members(state.owed_card).next() {
            let mut next = State { owed_card: 0, ..state };
            next.cells[index].is_dirty = next.cells[index].age == Age::Old;
            return self.visit(next);
        }
        for index in (0..self.kinds.len()).filter(|&index| state.cells[index].age == Age::Free) {
            let mut next = State { held: state.held | 1 << index, ..state };
            next.cells[index].age = Age::Young;
            self.visit(next);
        }
        let young = state.all(|cell| cell.age == Age::Young);
        for index in members(state.held) {
            for field in values(state.held & !self.of_kind(Kind::Root)) {
                // Compiled code leaves the barrier out for null, and for an object that it has just made.
                let needs_card = field & if self.has(Rule::BarrierForOldValues) { !0 } else { young } != 0;
                let mut next = State { owed_card: Set::from(needs_card) << index & !young, ..state };
                next.cells[index].field = field;
                self.visit(next);
            }
        }
    }

    fn run_markers(&mut self, state: State) {
        for (index, cell) in state.cells.into_iter().enumerate() {
            let mut next = state;
            match cell.mark {
                Mark::None | Mark::Scanned => continue,
                Mark::Queued | Mark::Changed => next.cells[index].mark = Mark::Claimed,
                Mark::Claimed => self.scan(&mut next, index),
            }
            self.visit(next);
        }
    }

    fn scan(&self, state: &mut State, index: usize) {
        let field = state.cells[index].field;
        state.cells[index].mark = Mark::Scanned;
        match self.kinds[index] {
            Kind::WeakReference => {
                state.cells[index].is_discovered |= field & state.all(|it| it.mark < Mark::Claimed) != 0
            }
            Kind::Object | Kind::Root => state.queue(field),
        }
    }

    /// Makes every pause that can be, with every choice of what the stacks hold.
    fn pause(&mut self, state: State, is_first: bool) -> Outcome {
        if state.owed_card != 0 && self.has(Rule::NoPauseInsideBarrier)
            || state.all(|cell| cell.mark == Mark::Claimed) != 0 && self.has(Rule::NoPauseInsideSlice)
        {
            return Ok(());
        }
        let (young, slots) = (state.all(|cell| cell.age == Age::Young), self.of_kind(Kind::Root));
        for stacks in subsets(state.held & !slots) {
            for collection in subsets(young).map(Collection::Copying).chain([Collection::InPlace, Collection::PutOff]) {
                let mut next = self.collect_young(state, stacks, collection)?;
                if !is_first {
                    self.visit(next);
                }
                let is_all_old = next.all(|cell| cell.age == Age::Young) == 0;
                if matches!(collection, Collection::Copying(_))
                    && (is_all_old || !self.has(Rule::NothingYoungAtCompletion))
                {
                    if is_first || self.has(Rule::StacksAreScannedAtCompletion) {
                        next.queue(stacks);
                    }
                    // Time may run out at any point from here on. Markers' steps lead to the later ones.
                    self.visit(next);
                    self.complete(next, stacks)?;
                }
            }
        }
        Ok(())
    }

    fn collect_young(&self, before: State, stacks: Set, collection: Collection) -> Result<State, State> {
        let (mut state, roots) = (before, stacks | self.of_kind(Kind::Root));
        let (young, dirty) = (state.all(|cell| cell.age == Age::Young), state.all(|cell| cell.is_dirty));
        let (survivors, promoted, passes_on, keeps_cards) = match collection {
            Collection::Copying(promoted) => {
                let survivors = state.closure(stacks | state.targets(dirty), young);
                (survivors, promoted, Rule::CardsArePassedOn, Rule::CardStaysDirtyWhileYoung)
            }
            Collection::InPlace => (young, young, Rule::CardsArePassedOn, Rule::CardStaysDirtyWhileYoung),
            Collection::PutOff => (young, 0, Rule::PutOffPassesCardsOn, Rule::PutOffKeepsCards),
        };
        state.held = state.closure(roots, !0);
        if state.held & young & !survivors != 0 {
            return Err(before);
        }
        let still_young = young & survivors & !promoted;
        for index in members(young & !survivors) {
            state.cells[index] = Cell::default();
        }
        for index in members(dirty | young & survivors & promoted) {
            let cell = &mut state.cells[index];
            if cell.age == Age::Young && !self.has(Rule::PromotedObjectsStartUnmarked) {
                cell.mark = Mark::Scanned;
            } else if cell.mark == Mark::Scanned && self.has(passes_on) {
                cell.mark = Mark::Changed;
            }
            (cell.age, cell.is_dirty) = (Age::Old, cell.field & still_young != 0 && self.has(keeps_cards));
        }
        Ok(state)
    }

    fn complete(&mut self, before: State, stacks: Set) -> Outcome {
        let (mut state, roots) = (before, stacks | self.of_kind(Kind::Root));
        while let Some(index) = members(state.all(|cell| matches!(cell.mark, Mark::Queued | Mark::Changed))).next() {
            self.scan(&mut state, index);
        }
        let dead = state.all(|cell| cell.age == Age::Old && cell.mark == Mark::None);
        let strongly_reachable = state.closure(roots, !self.of_kind(Kind::WeakReference));
        for cell in state.cells.iter_mut().filter(|cell| cell.is_discovered) {
            let is_cleared = cell.field & dead != 0 || !self.has(Rule::ReferentsAreSettledLast);
            if is_cleared && std::mem::take(&mut cell.field) & strongly_reachable != 0 {
                return Err(before);
            }
        }
        self.completions += 1;
        // Garbage that is marked must not refer to any that is swept either: young collections read its cards.
        if state.closure(roots | state.all(|cell| cell.mark != Mark::None), !0) & dead == 0 {
            Ok(())
        } else {
            Err(before)
        }
    }
}

fn search(kinds: &[Kind], without: Option<Rule>) -> Outcome {
    let mut machine = Machine { kinds, without, seen: FxHashSet::default(), unexplored: Vec::new(), completions: 0 };
    machine.begin(State::default(), 0)?;
    while let Some(state) = machine.unexplored.pop() {
        machine.run_program(state);
        machine.run_markers(state);
        machine.pause(state, false)?;
    }
    println!("{} states, {} completions", machine.seen.len(), machine.completions);
    assert!(machine.completions > 0);
    Ok(())
}

#[test]
fn no_interleaving_loses_an_object() {
    assert_eq!(search(&[Kind::Object; 3], None), Ok(()));
}

#[test]
fn nor_with_a_root_slot() {
    assert_eq!(search(&[Kind::Root, Kind::Object, Kind::Object], None), Ok(()));
}

#[test]
fn nor_with_a_weak_reference() {
    assert_eq!(search(&[Kind::WeakReference, Kind::Object, Kind::Object], None), Ok(()));
}

#[test]
fn nor_with_all_three() {
    assert_eq!(search(&[Kind::Root, Kind::WeakReference, Kind::Object, Kind::Object], None), Ok(()));
}

#[test]
fn every_rule_is_needed() {
    for rule in [
        Rule::BarrierForOldValues,
        Rule::NoPauseInsideBarrier,
        Rule::NoPauseInsideSlice,
        Rule::CardsArePassedOn,
        Rule::PutOffPassesCardsOn,
        Rule::PutOffKeepsCards,
        Rule::CardStaysDirtyWhileYoung,
        Rule::PromotedObjectsStartUnmarked,
        Rule::NothingYoungAtCompletion,
        Rule::StacksAreScannedAtCompletion,
    ] {
        assert!(search(&[Kind::Object; 3], Some(rule)).is_err(), "{rule:?}");
    }
    assert!(search(&[Kind::WeakReference, Kind::Object], Some(Rule::ReferentsAreSettledLast)).is_err());
}
