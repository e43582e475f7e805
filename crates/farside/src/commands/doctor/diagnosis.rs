//! This module holds the lines of the doctor's report, and lays them out in sections.

use bench_core::terminal;

/// One thing that the doctor examined.
pub struct Diagnosis {
    pub subject: String,
    pub found: String,
    /// What the user can do, if there is a problem.
    pub fix: Option<String>,
}

impl Diagnosis {
    pub fn ok(subject: &str, found: impl Into<String>) -> Self {
        Self { subject: subject.to_owned(), found: found.into(), fix: None }
    }

    pub fn problem(subject: &str, found: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..Self::ok(subject, found) }
    }

    /// Splits an error message, which is a cause, a semicolon and a fix.
    pub fn from_error(subject: &str, message: &str) -> Self {
        let default_fix = "look the message up in the manual's page on troubleshooting";
        let (cause, fix) = message.split_once("; ").unwrap_or((message, default_fix));
        Self::problem(subject, cause, fix)
    }
}

/// A title, its lines, and an empty line. A section without any diagnosis is left out.
pub fn section(title: &str, diagnoses: &[Diagnosis]) -> String {
    let Some(width) = diagnoses.iter().map(|diagnosis| diagnosis.subject.len()).max() else {
        return String::new();
    };
    let indent = " ".repeat(width + 6);
    let mut lines = vec![title.to_owned()];
    for Diagnosis { subject, found, fix } in diagnoses {
        lines.push(terminal::wrap(&format!("  {subject:width$}  {found}"), &indent));
        if let Some(fix) = fix {
            let label = terminal::paint(terminal::CAUTION, "Fix:");
            lines.push(terminal::wrap(&format!("{indent}{label} {fix}"), &indent));
        }
    }
    lines.join("\n") + "\n\n"
}
