//! What Linux says about the process and the machine.

use std::fs;

/// The content of a file in `/proc`, or nothing.
pub(crate) fn read(name: &str) -> String {
    fs::read_to_string(format!("/proc/{name}")).unwrap_or_default()
}

/// The values of a file's lines `key: value`.
pub(crate) fn values<'a>(text: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(|line| line.split_once(':')).filter(move |it| it.0.trim() == key).map(|it| it.1.trim())
}

/// The value of the line `key: N kB`, in bytes.
pub(crate) fn size(text: &str, key: &str) -> Option<usize> {
    Some(values(text, key).next()?.strip_suffix(" kB")?.parse::<usize>().ok()? << 10)
}

/// Processor time since the machine or the process started, in the kernel's ticks.
#[derive(Clone, Copy)]
pub(crate) struct Ticks {
    pub(crate) machine: u64,
    pub(crate) machine_idle: u64,
    pub(crate) own_user: u64,
    pub(crate) own_system: u64,
}

impl Ticks {
    pub(crate) fn now() -> Option<Ticks> {
        let (machine, own) = (read("stat"), read("self/stat"));
        // The columns after the eighth repeat parts of the first two.
        let machine: Vec<u64> = machine.split_whitespace().skip(1).take(8).map_while(|it| it.parse().ok()).collect();
        // The command's name comes before, and may have any characters.
        let mut own = own.rsplit_once(')')?.1.split_whitespace().skip(11).map_while(|it| it.parse().ok());
        Some(Ticks {
            machine: machine.iter().sum(),
            machine_idle: machine.get(3)? + machine.get(4)?,
            own_user: own.next()?,
            own_system: own.next()?,
        })
    }
}
