//! Splits a job log into lines, and removes what terminals and launchers have added to them.

use itertools::Itertools;

/// Launchers, shells and schedulers print these words when a job is killed. They are in lower case.
const JOB_KILLED_MESSAGES: [&str; 9] = [
    "cancelled at",
    "job killed",
    "term_runlimit",
    "bad termination",
    "exited on signal",
    "received signal",
    "segmentation fault",
    "mpi_abort",
    "an error occurred in mpi_",
];

#[derive(Clone)]
pub struct Line {
    pub number: usize,
    pub text: String,
    /// The file ends before this line does.
    pub is_unfinished: bool,
}

/// A line with a `#`, split there.
#[derive(Default)]
pub struct Comment<'a> {
    /// What a launcher put before the `#`, such as a rank, a host or a time.
    pub prefix: &'a str,
    pub text: &'a str,
}

pub fn lines(text: &str) -> impl Iterator<Item = Line> {
    text.split_inclusive('\n').enumerate().flat_map(|(index, line)| {
        // A progress meter ends its lines with only a carriage return.
        line.split_inclusive('\r').map(move |part| Line::new(index + 1, part))
    })
}

impl Line {
    fn new(number: usize, raw: &str) -> Self {
        let without_colours = anstream::adapter::strip_str(raw).to_string();
        // Open MPI's `--tag-output` prefix may include a date in any format, so it is removed here.
        let text = match without_colours.rsplit_once("<stdout>:") {
            Some((_, untagged)) => untagged,
            None => &without_colours,
        };
        let is_unfinished = !raw.ends_with(['\n', '\r']);
        Self { number, text: text.trim_end().to_owned(), is_unfinished }
    }

    /// Both parts are empty if the line has no `#`.
    pub fn comment(&self) -> Comment<'_> {
        match self.text.split_once('#') {
            Some((prefix, text)) => Comment { prefix, text: text.trim() },
            None => Comment::default(),
        }
    }

    /// The words of the line, after any prefix with the same shape as `heading_prefix`.
    pub fn cells(&self, heading_prefix: &str) -> Vec<&str> {
        let text = strip_similar_prefix(&self.text, heading_prefix).unwrap_or(&self.text);
        text.split_whitespace().collect()
    }

    pub fn says_job_was_killed(&self) -> bool {
        let text = self.text.to_lowercase();
        JOB_KILLED_MESSAGES.iter().any(|message| text.contains(message))
    }
}

/// Removes a prefix that has the same punctuation as `model`, and any word where `model` has a word.
/// For example, the model `[0] 10:15:02` also removes `[12] 10:15:03`.
fn strip_similar_prefix<'a>(mut text: &'a str, model: &str) -> Option<&'a str> {
    let shape = model.chars().dedup_by(|a, b| a.is_alphanumeric() && b.is_alphanumeric());
    for character in shape.filter(|character| !character.is_whitespace()) {
        text = text.trim_start();
        if character.is_alphanumeric() {
            text = text.strip_prefix(char::is_alphanumeric)?;
            text = text.trim_start_matches(char::is_alphanumeric);
        } else {
            text = text.strip_prefix(character)?;
        }
    }
    Some(text)
}
