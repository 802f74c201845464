//! Who wants which events, and telling them.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use super::event::{Event, EventKind};

const MOST_LISTENERS: usize = u32::BITS as usize;

type Listener = Box<dyn Fn(&mut Event<'_>) + Send + Sync>;

static LISTENERS: [OnceLock<Listener>; MOST_LISTENERS] = [const { OnceLock::new() }; _];
static TAKEN: AtomicUsize = AtomicUsize::new(0);
/// For each kind of event, a bit for each listener that wants it.
static AUDIENCES: [AtomicU32; EventKind::COUNT] = [const { AtomicU32::new(0) }; _];

/// Tells the listeners of an [`Event`]. If there are none it costs one load, and the fields are not evaluated.
#[macro_export]
macro_rules! emit {
    ($name:ident { $($fields:tt)* }) => {
        if $crate::events::is_wanted($crate::events::EventKind::$name) {
            let event = &mut $crate::events::Event::$name { $($fields)* };
            $crate::events::deliver($crate::events::EventKind::$name, event);
        }
    };
}

/// Makes `listener` hear of these kinds of event, after those that came before it.
///
/// # Panics
/// If there are too many. Each part of the VM has one or two.
pub fn listen(kinds: &[EventKind], listener: impl Fn(&mut Event<'_>) + Send + Sync + 'static) -> Listening {
    let index = TAKEN.fetch_add(1, Ordering::Relaxed);
    LISTENERS[index].get_or_init(|| Box::new(listener));
    for &kind in kinds {
        Listening(index).want(kind, true);
    }
    Listening(index)
}

/// A listener, which may change its mind about what it wants.
#[derive(Clone, Copy)]
pub struct Listening(usize);

impl Listening {
    pub fn want(self, kind: EventKind, is_wanted: bool) {
        match is_wanted {
            true => AUDIENCES[kind as usize].fetch_or(1 << self.0, Ordering::Release),
            false => AUDIENCES[kind as usize].fetch_and(!(1 << self.0), Ordering::Release),
        };
    }
}

/// For [`emit!`](crate::emit).
#[inline(always)]
pub fn is_wanted(kind: EventKind) -> bool {
    AUDIENCES[kind as usize].load(Ordering::Relaxed) != 0
}

/// For [`emit!`](crate::emit).
#[inline(never)]
pub fn deliver(kind: EventKind, event: &mut Event<'_>) {
    let mut audience = AUDIENCES[kind as usize].load(Ordering::Acquire);
    while audience != 0 {
        LISTENERS[audience.trailing_zeros() as usize].get().expect("it was set before its bit")(event);
        audience &= audience - 1;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use parking_lot::Mutex;

    use super::*;

    #[test]
    fn an_event_is_built_only_if_it_is_wanted_and_reaches_its_listeners_in_order() {
        static HEARD: Mutex<Vec<(&str, usize)>> = Mutex::new(Vec::new());
        let built = Cell::new(0);
        let delete = |address| {
            emit!(GlobalDeleted {
                address: {
                    built.update(|count| count + 1);
                    address
                }
            })
        };
        delete(1);
        for (name, kind) in
            [("first", EventKind::GlobalDeleted), ("other", EventKind::GlobalMade), ("last", EventKind::GlobalDeleted)]
        {
            listen(&[kind], move |event| {
                if let Event::GlobalDeleted { address } = event {
                    HEARD.lock().push((name, *address));
                }
            });
        }
        delete(2);
        assert_eq!((built.get(), &HEARD.lock()[..]), (1, &[("first", 2), ("last", 2)][..]));
    }
}
