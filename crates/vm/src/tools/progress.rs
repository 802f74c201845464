//! A progress bar on standard error, if that is a terminal.

use std::io::IsTerminal;

use crate::failure::Stream;

const WIDTH: usize = 30;

pub(super) struct Progress {
    is_shown: bool,
    total: usize,
    done: usize,
    /// The percentage that is on the screen.
    drawn: Option<usize>,
}

impl Progress {
    pub(super) fn new(total: usize) -> Progress {
        let is_dumb = std::env::var_os("TERM").is_some_and(|terminal| terminal == "dumb");
        Progress { is_shown: std::io::stderr().is_terminal() && !is_dumb, total, done: 0, drawn: None }
    }

    pub(super) fn advance(&mut self) {
        self.done += 1;
        let (done, total) = (self.done, self.total);
        let percent = 100 * done / total;
        if self.is_shown && self.drawn.replace(percent) != Some(percent) {
            let bar = "#".repeat(WIDTH * done / total);
            Stream::Err.write(&format!("\rVerifying [{bar:-<WIDTH$}] {percent:3}% {done}/{total}"));
        }
    }

    /// Makes way for other output, until the next step.
    pub(super) fn clear(&mut self) {
        if self.drawn.take().is_some() {
            Stream::Err.write("\r\x1b[K");
        }
    }
}
