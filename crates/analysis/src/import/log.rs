//! The lines of a job log, without what terminals and launchers have added to them.

use itertools::Itertools;

#[derive(Clone)]
pub struct Line {
    pub number: usize,
    pub text: String,
    /// The file ends inside it.
    pub is_unfinished: bool,
}

pub fn lines(text: &str) -> impl Iterator<Item = Line> {
    (1..).zip(text.split_inclusive('\n')).flat_map(|(number, line)| {
        // A progress meter ends its lines with a carriage return alone.
        line.split_inclusive('\r').map(move |part| {
            let text = anstream::adapter::strip_str(part).to_string();
            // Open MPI's tags may hold a date, whose shape varies.
            let text = text.rsplit_once("<stdout>:").map_or(&*text, |(_, untagged)| untagged);
            let is_unfinished = !part.ends_with(['\n', '\r']);
            Line { number, text: text.trim_end().to_owned(), is_unfinished }
        })
    })
}

/// What launchers, shells and schedulers say of a job that was killed, in lower case.
const DEATHS: [&str; 9] = [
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

impl Line {
    /// What comes before its first `#`, and what follows.
    pub fn comment(&self) -> Option<(&str, &str)> {
        self.text.split_once('#').map(|(prefix, comment)| (prefix, comment.trim()))
    }

    /// Its words, after a prefix like the one of its table's heading: a rank, a host or a time.
    pub fn cells(&self, prefix: &str) -> Vec<&str> {
        without_like(&self.text, prefix).unwrap_or(&self.text).split_whitespace().collect()
    }

    pub fn tells_of_death(&self) -> bool {
        let text = self.text.to_lowercase();
        DEATHS.iter().any(|words| text.contains(words))
    }
}

/// `text` without a start that has `prefix`'s punctuation, and words where that has words.
fn without_like<'a>(mut text: &'a str, prefix: &str) -> Option<&'a str> {
    let marks = prefix.chars().dedup_by(|a, b| a.is_alphanumeric() && b.is_alphanumeric());
    for mark in marks.filter(|mark| !mark.is_whitespace()) {
        text = text.trim_start();
        text = match mark.is_alphanumeric() {
            true => {
                text.strip_prefix(char::is_alphanumeric)?.trim_start_matches(char::is_alphanumeric)
            }
            false => text.strip_prefix(mark)?,
        };
    }
    Some(text)
}
