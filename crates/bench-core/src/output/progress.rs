//! One line of progress on a terminal, drawn between batches by the thread that runs them.
//!
//! Under a launcher, stderr is a pipe that is forwarded apart from stdout. So the line leaves the
//! cursor in column 0, where a row that overtakes its erasure simply covers it.

use crate::{host::reaches_terminal, recovery::process::printing};
use std::io::Write;
use std::time::{Duration, Instant};

pub(super) struct ProgressLine {
    on_terminal: bool,
    case: usize,
    cases: usize,
    started: Instant,
    next_draw: Instant,
    drawn: bool,
}

impl ProgressLine {
    pub fn new(cases: usize) -> Self {
        let started = Instant::now();
        let on_terminal =
            reaches_terminal(2) && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let next_draw = started + Duration::from_secs(1);
        Self { on_terminal, case: 0, cases, started, next_draw, drawn: false }
    }

    pub fn begin(&mut self, index: usize) {
        self.case = index + 1;
    }

    pub fn show(&mut self, samples: usize) {
        if self.on_terminal && Instant::now() >= self.next_draw {
            let seconds = self.started.elapsed().as_secs();
            draw(&format!("case {} of {}, {samples} samples, {seconds} s", self.case, self.cases));
            (self.drawn, self.next_draw) = (true, Instant::now() + Duration::from_millis(500));
        }
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.drawn) {
            draw("");
        }
    }
}

fn draw(line: &str) {
    let _ = printing(|| std::io::stderr().write_all(format!("{line}\x1b[K\r").as_bytes()));
}
