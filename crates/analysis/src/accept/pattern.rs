//! Matches the `case` of a limit against case names.
//!
//! A name without wildcards matches only that case. A pattern with wildcards also matches a case
//! whose name goes on with further parameters, because a name ends with every parameter that
//! differs from its default. So `*/size:8` matches `.../size:8/window_kind:create`.

use itertools::Itertools;
use memchr::memmem::Finder;

/// After a `*`, this key must begin a part of the name, so that it cannot match `window_size:`.
const SIZE_KEY: &str = "size:";

pub struct CasePattern {
    /// The pattern in lower case.
    text: String,
    kind: Kind,
}

enum Kind {
    Literal,
    /// The only wildcard is `*`. Most patterns are like this, and a text search is fast for them.
    Stars {
        prefix: String,
        later_parts: Vec<Part>,
    },
    General {
        pattern: glob::Pattern,
        /// Text that every matching name contains. Searching for it rules out most names quickly.
        fragments: Vec<Finder<'static>>,
    },
}

/// The text between one `*` and the next, or the end.
struct Part {
    finder: Finder<'static>,
    starts_with_size: bool,
}

impl CasePattern {
    pub fn new(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase();
        let text: String = lower.chars().dedup_by(|&a, &b| a == '*' && b == '*').collect();
        let kind = if text.contains(['?', '[']) {
            let pattern = glob::Pattern::new(&text).map_err(|error| error.msg.to_owned())?;
            Kind::General { pattern, fragments: literal_fragments(&text) }
        } else if let Some((prefix, rest)) = text.split_once('*') {
            let later_parts = rest.split('*').map(Part::new).collect();
            Kind::Stars { prefix: prefix.to_owned(), later_parts }
        } else {
            Kind::Literal
        };
        Ok(Self { text, kind })
    }

    /// The one name that it matches, in lower case, if it has no wildcards.
    pub fn literal(&self) -> Option<&str> {
        matches!(self.kind, Kind::Literal).then_some(&self.text)
    }

    /// Whether the pattern spells out `text`, which must be in lower case.
    pub fn spells_out(&self, text: &str) -> bool {
        self.text.contains(text)
    }

    /// Whether it could match some name that begins with `start`.
    pub fn could_match_names_from(&self, start: &str) -> bool {
        let own_start = self.text.split(['*', '?', '[']).next().unwrap_or_default();
        own_start.starts_with(start) || start.starts_with(own_start)
    }

    /// `name` must be in lower case.
    pub fn matches(&self, name: &str) -> bool {
        match &self.kind {
            Kind::Literal => name == self.text,
            Kind::Stars { prefix, later_parts } => {
                name.starts_with(prefix) && parts_match(later_parts, name.as_bytes(), prefix.len())
            }
            Kind::General { pattern, fragments } => {
                let mut part_ends = name.match_indices('/').map(|(at, _)| at);
                fragments.iter().all(|fragment| fragment.find(name.as_bytes()).is_some())
                    && (pattern.matches(name) || part_ends.any(|end| pattern.matches(&name[..end])))
            }
        }
    }
}

/// The plain text of a pattern outside its brackets. The last piece comes first, because names
/// differ most at their ends.
fn literal_fragments(pattern: &str) -> Vec<Finder<'static>> {
    let before_brackets = pattern.split('[').next().unwrap_or_default();
    let after_brackets = pattern.rsplit_once(']').map_or("", |(_, after)| after);
    let pieces =
        [before_brackets, after_brackets].into_iter().flat_map(|piece| piece.split(['*', '?']));
    let pieces = pieces.rev().filter(|piece| !piece.is_empty());
    pieces.map(|piece| Finder::new(piece).into_owned()).collect()
}

/// Whether `parts` occur in order from position `from`, with the last one ending a part of the name.
fn parts_match(parts: &[Part], name: &[u8], mut from: usize) -> bool {
    for (index, part) in parts.iter().enumerate() {
        let must_end_a_part = index == parts.len() - 1;
        let Some(end) = part.find_end(name, from, must_end_a_part) else { return false };
        from = end;
    }
    true
}

impl Part {
    fn new(text: &str) -> Self {
        let finder = Finder::new(text).into_owned();
        Self { finder, starts_with_size: text.starts_with(SIZE_KEY) }
    }

    /// The end of its first acceptable occurrence at or after `from`.
    fn find_end(&self, name: &[u8], mut from: usize, must_end_a_part: bool) -> Option<usize> {
        let needle = self.finder.needle();
        if needle.is_empty() {
            return Some(name.len());
        }
        loop {
            let start = from + self.finder.find(&name[from..])?;
            let end = start + needle.len();
            let is_in_longer_key = self.starts_with_size && name[..start].ends_with(b"_");
            let ends_a_part = name.get(end).is_none_or(|&next| next == b'/');
            if !is_in_longer_key && (ends_a_part || !must_end_a_part) {
                return Some(end);
            }
            from = start + 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_pattern_also_matches_further_parameters() {
        let plain = "mpi-rma/latency/op:put/sync:flush/size:8";
        let created = &format!("{plain}/window_kind:create");
        for (pattern, name, expected) in [
            ("mpi-rma/latency/op:put/*size:8", plain, true),
            ("mpi-rma/latency/op:put/*size:8", created, true),
            ("MPI-RMA/**/size:8", created, true),
            ("mpi-rma/latency/op:p?t/*size:[48]", created, true),
            ("*op:put", created, true),
            ("*", plain, true),
            ("*size:8", "mpi-rma/latency/size:8192", false),
            ("*size:8", "mpi-rma/bw/size:4096/window_size:8", false),
            ("*size:8", "mpi-rma/bw/load_size:8/size:8", true),
            ("*window_size:8", "mpi-rma/bw/size:4096/window_size:8", true),
            ("*op:put", "shmem/latency/op:put_nbi/size:8", false),
            ("shmem/*", plain, false),
            (plain, plain, true),
            (plain, created, false),
        ] {
            assert_eq!(
                CasePattern::new(pattern).unwrap().matches(name),
                expected,
                "{pattern} {name}"
            );
        }
    }
}
