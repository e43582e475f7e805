//! A matrix of links as text, at a level of detail that fits a screen.

use super::link::{Hosts, Link, Matrix, as_cost};
use super::outliers::by_end;
use itertools::Itertools;
use results::units::{self, Scale};
use results::{RankRecord, Verified, WarningCode, stats::median};
use std::collections::HashMap;

/// More ranks than this get a line each, in place of a matrix.
const WIDEST_MATRIX: usize = 32;

/// Above this many ranks, only the slowest hosts get a line.
const LONGEST_LIST: usize = 316;
const SLOWEST_HOSTS: usize = 10;

pub fn table(matrix: &Matrix, ranks: &[RankRecord], hosts: &Hosts) -> String {
    let links = [&matrix.fair[..], &matrix.worst].concat();
    let figure = |cost| as_cost(cost, matrix.example.better);
    let scale = Scale::of(figure(median(links.iter().map(|link| link.cost))), &matrix.example.unit);
    let cell = |cost: Option<f64>| {
        format!(" {:>7}", cost.map_or("-".to_owned(), |cost| scale.number(figure(cost))))
    };
    let mut title = format!("{} at {}", matrix.cases[0].headline, units::size(matrix.size()));
    title += &format!(", {}, in {}", data_check(matrix), scale.unit);

    let mut headings = "    best  median   worst".to_owned();
    let rows: Vec<(usize, String)> = if ranks.len() <= WIDEST_MATRIX {
        headings = (0..ranks.len()).map(|rank| format!(" {rank:>7}")).join("");
        let costs: HashMap<_, _> = links.iter().map(|link| (link.ends, link.cost)).collect();
        let row = |a: usize| {
            (0..ranks.len()).map(|b| cell(costs.get(&[a.min(b), a.max(b)]).copied())).join("")
        };
        (0..ranks.len()).map(|rank| (rank, row(rank))).collect()
    } else if ranks.len() <= LONGEST_LIST {
        let spreads = spreads(matrix, |link| link.ends);
        let row = |rank| (0..3).map(|at| cell(spreads.get(&rank).map(|it| it[at]))).join("");
        (0..ranks.len()).map(|rank| (rank, row(rank))).collect()
    } else {
        let spreads = spreads(matrix, |link| hosts.route(link)).into_iter();
        title += "; the slowest hosts, each with its first rank";
        let slowest = spreads.sorted_by(|a, b| b.1[1].total_cmp(&a.1[1]).then(a.0.cmp(&b.0)));
        let row = |(host, spread): (_, [f64; 3])| (host, spread.map(Some).map(cell).join(""));
        slowest.take(SLOWEST_HOSTS).map(row).collect()
    };
    let rows = rows.iter().map(|(rank, row)| format!("{rank:>6}{row}  {}\n", ranks[*rank].host));
    format!("\n{title}\n  rank{headings}  host\n{}", rows.collect::<String>())
}

/// The best, median and worst cost at each end. Links kept for being bad do not move the median.
fn spreads(matrix: &Matrix, ends: impl Fn(&Link) -> [usize; 2]) -> HashMap<usize, [f64; 3]> {
    let [fair, worst] = [&matrix.fair, &matrix.worst]
        .map(|links| links.iter().map(|link| Link { ends: ends(link), ..*link }).collect_vec());
    let worst = by_end(&worst);
    let spread = |(end, own): (usize, Vec<&Link>)| {
        let all = own.iter().chain(worst.get(&end).into_iter().flatten());
        let (least, most) = all.map(|link| link.cost).minmax().into_option()?;
        Some((end, [least, median(own.iter().map(|link| link.cost)), most]))
    };
    by_end(&fair).into_iter().filter_map(spread).collect()
}

fn data_check(matrix: &Matrix) -> &'static str {
    let mut warnings = matrix.cases.iter().flat_map(|case| &case.warnings);
    if !matrix.cases.iter().any(|case| case.verified == Verified::Passed) {
        "data unchecked"
    } else if warnings.any(|warning| warning.code == WarningCode::CompletionUntested) {
        "data only (completion untested)"
    } else {
        "data checked"
    }
}
