//! A card for each benchmark, for a reader who does not know them: how fast is it?

use super::labels::{describe, labels, metric_title};
use super::links::{self, Matrix};
use crate::Dataset;
use crate::dataset::Measured;
use crate::grouping::grouped;
use crate::output::cases::interval_meaning;
use crate::output::text::joined;
use itertools::{Itertools, chain};
use maud::{Markup, html};
use results::Unit;
use results::WarningCode::Imprecise;
use results::units::{figure, plural};
use std::cmp::Reverse;
use std::collections::HashSet;

const IN_TITLE: [&str; 4] = ["op", "backend", "size", "data"];

pub fn all(dataset: &Dataset) -> Markup {
    let cases = dataset.measured().filter(|it| !links::has_links(it.case));
    let benchmarks =
        grouped(cases, |it| (it.case.benchmark(), &it.estimate.headline.metric, &it.metric.unit));
    html! {
        @if dataset.measured().next().is_some() {
            .cards {
                @for cases in benchmarks { (card(&cases)) }
                @for matrix in links::matrices(dataset) { (link_card(&matrix)) }
            }
            (legend(dataset))
        }
    }
}

fn legend(dataset: &Dataset) -> Markup {
    let meanings = dataset.setups.iter().filter(|setup| !setup.launches.is_empty());
    let meanings = meanings.map(|setup| interval_meaning(setup, setup.repeats())).unique();
    html! {
        p.small {
            "Each value, and each point and band below, is "
            (meanings.collect_vec().join(", or ")) ". Disturbed launches are left out."
            @if dataset.setups_sharing_a_case().is_some() {
                " Launches of the same program often differ by 30%, so ask \"farside compare\" \
                 whether a difference is real."
            }
        }
    }
}

/// The case that stands for a benchmark, chosen by what it is and never by its figure: the highest
/// of many is often the noisiest. A rate or a delay is that of the smallest message. A table that
/// fits in cache or a tiny message's overlap would flatter, so elsewhere the largest is taken.
/// The bare accesses that GUPS measures as its ceiling are no updates.
fn representative<'a>(cases: &'a [Measured]) -> &'a Measured<'a> {
    let measured_by = cases.iter().map(|it| &it.case.name).counts();
    let is_doubtful = |it: &&Measured| it.case.warnings.iter().any(|it| it.code == Imprecise);
    let doubtful: HashSet<_> = cases.iter().filter(is_doubtful).map(|it| &it.case.name).collect();
    let rank = |Measured { case, metric, .. }: &&Measured| {
        let size = case.count("size").unwrap_or(0);
        let size = if matches!(metric.unit, Unit::Seconds | Unit::PerSecond) {
            size
        } else {
            u64::MAX - size
        };
        let ceiling = ["read", "bare"].contains(&case.word("op").as_str());
        let most = Reverse((measured_by[&case.name], case.count("data")));
        (ceiling, most, doubtful.contains(&case.name), size, case.name.contains("pattern:"))
    };
    cases.iter().min_by_key(rank).expect("a benchmark has a case")
}

/// Such as `MPI put bandwidth, 1 MiB`. It names the benchmark where the metric does not.
fn title(Measured { case, estimate, .. }: &Measured) -> String {
    let (family, benchmark) = case.benchmark().split_once('/').unwrap_or(("", case.benchmark()));
    let family = match family {
        "mpi-rma" => "MPI",
        "shmem" => "OpenSHMEM",
        other => &other.to_uppercase(),
    };
    let is_implied =
        ["rate", "bw", "updates", estimate.headline.metric.as_str()].contains(&benchmark);
    let benchmark = if is_implied { String::new() } else { format!("({benchmark})") };
    let what = joined(
        [family, &case.word("op"), &metric_title(&estimate.headline.metric), &benchmark],
        " ",
    );
    let labels = labels(case, &[]);
    joined([&what, &describe(labels.iter().filter(|it| IN_TITLE[1..].contains(&it.key)))], ", ")
}

fn card(cases: &[Measured]) -> Markup {
    let chosen = representative(cases);
    let Measured { case, metric, .. } = chosen;
    let shown = cases.iter().filter(|it| it.case.name == case.name).collect_vec();
    let largest = shown.iter().map(|it| it.metric.value).fold(f64::MIN_POSITIVE, f64::max);
    let library = shown.iter().map(|it| &it.setup.id.library).all_equal_value().unwrap_or(&None);
    let setting = describe(&labels(case, &IN_TITLE));
    let warnings =
        shown.iter().flat_map(|it| &it.case.warnings).map(|it| &it.code).unique().join(", ");
    let notes = shown.iter().filter_map(|it| it.case.note.as_ref()).unique().collect_vec();
    let mut details = chain!([&setting], library, notes).filter(|text| !text.is_empty());
    html! {
        .card {
            h3 { (title(chosen)) }
            @if shown.len() == 1 {
                p.big { (figure(metric.value, &metric.unit)) }
            } @else {
                @for Measured { setup, metric, .. } in shown {
                    @let width = format!("width:{:.0}%", (metric.value / largest).max(0.0) * 100.0);
                    p.bar {
                        b { (figure(metric.value, &metric.unit)) } " " (setup.name)
                        i style=(width) {}
                    }
                }
            }
            p.small { b { (case.benchmark()) } " " (details.join("; ")) }
            @if !warnings.is_empty() { p.small.warned { "Warned: " (warnings) } }
        }
    }
}

fn link_card(matrix: &Matrix) -> Markup {
    let Measured { setup, case, estimate, metric } = matrix.example;
    let [_, typical, worst] = matrix.spread().map(|value| figure(value, &metric.unit));
    let (setting, links) = (matrix.setting(), plural(matrix.measured, "link"));
    let details = format!("{setting}; the worst of {links} has {worst} ({})", setup.name);
    html! {
        .card {
            h3 { "Typical link " (metric_title(&estimate.headline.metric)) }
            p.big { (typical) }
            p.small { b { (case.benchmark()) } " " (details) }
        }
    }
}
