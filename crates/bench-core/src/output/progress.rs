//! This module draws one line of progress on a terminal. The main thread draws it between batches,
//! so no other thread disturbs the measurement.
//!
//! A launcher forwards stderr independently of stdout, so a row can arrive before the line has been
//! erased. The line therefore leaves the cursor in column 0, where such a row overwrites it.

use super::terminal::is_dumb_terminal;
use crate::host::reaches_terminal;
use crate::recovery::process::while_printing;
use std::io::Write;
use std::time::{Duration, Instant};

/// A run that is shorter than this shows no progress.
const INITIAL_DELAY: Duration = Duration::from_secs(1);
const REDRAW_INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct ProgressLine {
    is_enabled: bool,
    case_number: usize,
    case_count: usize,
    started: Instant,
    next_draw: Instant,
    is_visible: bool,
}

impl ProgressLine {
    pub fn new(case_count: usize) -> Self {
        let started = Instant::now();
        Self {
            is_enabled: reaches_terminal(libc::STDERR_FILENO) && !is_dumb_terminal(),
            case_number: 0,
            case_count,
            started,
            next_draw: started + INITIAL_DELAY,
            is_visible: false,
        }
    }

    pub fn begin_case(&mut self, index: usize) {
        self.case_number = index + 1;
    }

    pub fn show(&mut self, samples: usize) {
        if !self.is_enabled || Instant::now() < self.next_draw {
            return;
        }
        let seconds = self.started.elapsed().as_secs();
        let Self { case_number, case_count, .. } = self;
        draw(&format!("case {case_number} of {case_count}, {samples} samples, {seconds} s"));
        self.is_visible = true;
        self.next_draw = Instant::now() + REDRAW_INTERVAL;
    }

    pub fn clear(&mut self) {
        if self.is_visible {
            draw("");
            self.is_visible = false;
        }
    }
}

fn draw(line: &str) {
    const ERASE_TO_END_OF_LINE: &str = "\x1b[K";
    let text = format!("{line}{ERASE_TO_END_OF_LINE}\r");
    let _ = while_printing(|| std::io::stderr().write_all(text.as_bytes()));
}
