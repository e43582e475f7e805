//! This module reads the files of `-input` and `-msglen`. They have one item on each line, and `#`
//! starts a comment. Files that were exported from a spreadsheet are accepted too.

use bench_core::parse::{self, Parsed};
use std::path::Path;

struct Line {
    number: usize,
    /// The text without its comment and quotation marks. It has at least one item.
    text: String,
}

fn read_lines(path: &str) -> Parsed<Vec<Line>> {
    let contents = results::read_text(Path::new(path)).map_err(|error| error.to_string())?;
    let mut lines = Vec::new();
    for (index, line) in contents.split_terminator('\n').enumerate() {
        let text = line.split('#').next().unwrap_or_default().replace('"', "");
        if items(&text).next().is_some() {
            lines.push(Line { number: index + 1, text });
        }
    }
    Ok(lines)
}

fn items(line: &str) -> impl Iterator<Item = &str> {
    let is_separator = |character: char| character.is_whitespace() || ",;".contains(character);
    line.split(is_separator).filter(|item| !item.is_empty())
}

pub fn read_names(path: &str) -> Parsed<Vec<String>> {
    let lines = read_lines(path)?;
    if lines.is_empty() {
        return Err(format!("{path} names no benchmark"));
    }
    Ok(lines.iter().flat_map(|line| items(&line.text)).map(str::to_owned).collect())
}

/// Lines of words before the first number are taken for a title, and ignored.
pub fn read_sizes(path: &str) -> Parsed<Vec<u64>> {
    let mut sizes = Vec::new();
    for line in read_lines(path)?.into_iter().skip_while(starts_with_a_word) {
        match parse_sizes(&line.text) {
            Ok(parsed) => sizes.extend(parsed),
            Err(cause) => return Err(format!("{path}, line {}: {cause}", line.number)),
        }
    }
    if sizes.is_empty() {
        return Err(format!("{path} holds no length"));
    }
    Ok(sizes)
}

fn starts_with_a_word(line: &Line) -> bool {
    items(&line.text).next().is_some_and(|item| item.starts_with(char::is_alphabetic))
}

/// A line holds either one size, which may contain a space as in `1 MiB`, or several.
fn parse_sizes(line: &str) -> Parsed<Vec<u64>> {
    let line = line.trim().trim_end_matches([',', ';']);
    if may_have_thousands_separators(line) {
        return Err(format!(
            "'{line}' may be one length or several; write each on its own line, in plain digits"
        ));
    }
    match parse::whole(line) {
        Ok(size) => Ok(vec![size]),
        Err(_) => items(line).map(parse::whole).collect(),
    }
}

/// Returns whether the text looks like `1,024` or `65.536`.
fn may_have_thousands_separators(text: &str) -> bool {
    let Some((leading_digits, rest)) = text.split_once([',', '.']) else {
        return false;
    };
    leading_digits.len() <= 3
        && rest.split([',', '.']).all(|group| group.len() == 3)
        && text.ends_with(char::is_numeric)
        && !text.contains(' ')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Parsed<Vec<u64>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        read_sizes(file.path().to_str().unwrap())
    }

    #[test]
    fn sizes_are_read_from_text_files_and_spreadsheet_exports() {
        for text in [
            "0\n100\n4096\n1048576\n",
            "\u{feff}Our sizes\r\nbytes;\r\n\r\n\"0\";\r\n;\r\n100;\r\n4K;\r\n1m",
            "# small\n0, 100\t4096 # a page\n1 MiB\n",
        ] {
            assert_eq!(read(text), Ok(vec![0, 100, 4096, 1 << 20]), "{text}");
        }
    }

    #[test]
    fn an_ambiguous_or_invalid_size_is_refused_with_its_line_number() {
        for (text, cause) in [
            ("8\n1,024\n", "line 2: '1,024' may be one length or several"),
            ("8\n65.536\n", "line 2: '65.536' may be one length or several"),
            ("8\nlarge\n", "line 2: 'large' is not a number"),
            ("-8\n", "line 1: '-8' is negative"),
            ("sizes\n", "holds no length"),
        ] {
            assert!(read(text).is_err_and(|text| text.contains(cause)), "{text}");
        }
    }
}
