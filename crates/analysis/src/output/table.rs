//! Tables that fit a terminal's 80 columns.

use bench_core::terminal::{self, BAD, DOUBTFUL, GOOD, HEADING, WIDTH, paint, width, wrap};
use itertools::Itertools;

const GAP: &str = "  ";

/// A table's lines. A heading that starts with `>` aligns right.
///
/// Where it is too wide, what neighbouring names in the first column begin with moves to a line of
/// its own. A last cell that still does not fit goes on below, or starts there if its column is
/// narrow.
pub fn table(headings: &[&str], rows: Vec<Vec<String>>) -> String {
    let names = headings.iter().map(|it| it.trim_start_matches('>').to_owned()).collect();
    let mut lines = [vec![names], rows].concat();
    let others: usize = widths(&lines).iter().skip(1).map(|it| it.min(&24) + GAP.len()).sum();
    let room = WIDTH.saturating_sub(others).max(14);
    if widths(&lines)[0] > room {
        lines = lift_names(lines, room);
    }
    let widths = widths(&lines);
    let before_last: usize = widths.iter().rev().skip(1).map(|it| it + GAP.len()).sum();
    let is_cramped = before_last > WIDTH - 24;
    let indent = " ".repeat(if is_cramped { 6 } else { before_last });
    let line = |(number, row): (usize, &Vec<String>)| {
        let mut cells = row.iter().zip(headings).zip(&widths).map(|((cell, heading), wide)| {
            let (space, cell) = (" ".repeat(wide.saturating_sub(width(cell))), coloured(cell));
            if heading.starts_with('>') && row.len() > 1 { space + &cell } else { cell + &space }
        });
        let last = cells.next_back().unwrap_or_default();
        let mut start: String = cells.map(|cell| cell + GAP).collect();
        if is_cramped && row.len() > 1 && width(&start) + width(last.trim_end()) > WIDTH {
            start = format!("{}\n", start.trim_end());
        }
        let text = wrap((start + &last).trim_end(), if row.len() == 1 { GAP } else { &indent });
        (if number == 0 { paint(HEADING, &text) } else { text }) + "\n"
    };
    lines.iter().enumerate().map(line).collect()
}

/// A line of one cell is a heading, and widens no column.
fn widths(lines: &[Vec<String>]) -> Vec<usize> {
    let rows = || lines.iter().filter(|row| row.len() == lines[0].len());
    (0..lines[0].len()).map(|at| rows().map(|row| width(&row[at])).max().unwrap_or(0)).collect()
}

fn lift_names(lines: Vec<Vec<String>>, room: usize) -> Vec<Vec<String>> {
    let start = |name: &str| name[..name.rfind('/').map_or(0, |at| at + 1)].to_owned();
    let mut lifted = Vec::new();
    for (start, group) in &lines.into_iter().chunk_by(|row| start(&row[0])) {
        let group = group.collect_vec();
        let fit = group.iter().all(|row| width(&row[0][start.len()..]) + GAP.len() <= room);
        let is_shared = !start.is_empty() && group.len() > 1 && fit;
        lifted.extend(is_shared.then(|| vec![start.clone()]));
        for mut row in group {
            if is_shared {
                row[0].replace_range(..start.len(), GAP);
            } else if width(&row[0]) > room {
                lifted.push(vec![std::mem::take(&mut row[0])]);
            }
            lifted.push(row);
        }
    }
    lifted
}

/// A verdict has a colour.
fn coloured(cell: &str) -> String {
    let style = match cell.split([' ', ':']).next().unwrap_or_default() {
        "ok" | "checked" | "passed" | "faster" | "better" => GOOD,
        "undecided" | "unchecked" | "data" | "untrusted" | "missing" | "tie" => DOUBTFUL,
        "failed" | "slower" | "worse" | "WRONG" => BAD,
        _ => return cell.to_owned(),
    };
    terminal::paint(style, cell)
}

#[cfg(test)]
mod tests {
    #[test]
    fn long_names_give_up_what_they_share_and_no_line_is_too_wide() {
        let name = "mpi-rma/latency/op:put/sync:flush/threads:1/window_kind:create/size:";
        let row = |name: String, last: &str| vec![name, "1.00 us".to_owned(), last.to_owned()];
        let alone = name.replace("put", "get") + "8";
        let rows = vec![
            row(format!("{name}8"), "fine"),
            row(format!("{name}16"), &"many words ".repeat(9)),
            row(alone.clone(), "fine"),
        ];
        let text = super::table(&["Case", ">Figure", "Remark"], rows);
        let lines: Vec<_> = text.lines().collect();
        assert!(lines.iter().all(|line| super::width(line) <= 80), "{text}");
        assert_eq!(lines[1..3], [name.trim_end_matches("size:"), "  size:8   1.00 us  fine"]);
        assert!(lines.contains(&alone.as_str()) && text.matches("words").count() == 9, "{text}");
    }

    #[test]
    fn a_last_cell_with_little_room_is_not_split() {
        let row = |last: &str| ["a", &"b".repeat(34), &"c".repeat(34), last].map(str::to_owned);
        let rows = vec![row("ok").into(), row("no clear change").into()];
        let text = super::table(&["Case", "Old", "New", "Is"], rows);
        assert!(text.contains("c  ok\n") && text.ends_with("c\n      no clear change\n"), "{text}");
    }
}
