//! This module collects the warnings of cases as footnotes. A row gets a mark such as `*1`, and
//! each mark is explained once, below the table.

use results::Warning;
use results::units::plural;

#[derive(Default)]
pub struct Footnotes {
    notes: Vec<Footnote>,
}

struct Footnote {
    /// The warning as the first case worded it.
    warning: Warning,
    case_count: usize,
}

impl Footnotes {
    /// Counts a case that has this warning, and returns the number of its footnote.
    pub fn add(&mut self, warning: &Warning) -> usize {
        for (index, note) in self.notes.iter_mut().enumerate() {
            if note.warning.code == warning.code && remedy(&note.warning) == remedy(warning) {
                note.case_count += 1;
                return index + 1;
            }
        }
        self.notes.push(Footnote { warning: warning.clone(), case_count: 1 });
        self.notes.len()
    }

    /// Returns a warning for each footnote. It begins with its mark if the rows have marks.
    pub fn as_warnings(&self, rows_have_marks: bool) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for (index, note) in self.notes.iter().enumerate() {
            let mark = if rows_have_marks { format!("*{} ", index + 1) } else { String::new() };
            let cases = plural(note.case_count, "case");
            let message = format!("{mark}in {cases}, {}", note.warning.message);
            warnings.push(Warning::new(note.warning.code.clone(), message));
        }
        warnings
    }
}

/// Returns the part of a warning after its first semicolon, without digits. Warnings that have the
/// same code and remedy differ only in their numbers, so they share a footnote.
fn remedy(warning: &Warning) -> String {
    let Some((_cause, remedy)) = warning.message.split_once(';') else { return String::new() };
    remedy.replace(|character: char| character.is_ascii_digit(), "")
}
