//! Blanks the measured values in a table, so that its layout can be compared exactly.

/// Replaces each decimal such as `12.34` with `_`, padded on the right to the same width.
pub fn left_aligned(table: &str) -> String {
    blank(table, |width| format!("{:<width$}", "_"))
}

/// The same, padded on the left.
pub fn right_aligned(table: &str) -> String {
    blank(table, |width| format!("{:>width$}", "_"))
}

fn blank(table: &str, pad: fn(usize) -> String) -> String {
    let blank_word = |piece: &str| {
        let word = piece.trim_end();
        let is_decimal =
            word.contains('.') && word.bytes().all(|b| b.is_ascii_digit() || b == b'.');
        if is_decimal { pad(word.len()) + &piece[word.len()..] } else { piece.to_owned() }
    };
    table.split_inclusive(char::is_whitespace).map(blank_word).collect()
}
