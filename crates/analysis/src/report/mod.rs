//! Shows a dataset as one HTML page that works offline.

mod bars;
mod card_value;
mod cards;
mod chart_kinds;
mod curves;
mod explore;
mod findings;
mod gaps;
mod halo;
mod health;
pub(crate) mod html;
mod labels;
mod links;
mod models;
mod representative;
mod tables;
mod tails;

pub(crate) use curves::y_axis;
pub use html::Section;

use crate::Dataset;
use crate::output::text::{self, abridged, joined};
use itertools::Itertools;

/// The page starts with what matters most: `opening`, the verdict and any failures. A few headline
/// results and the curves follow. Warnings come later, with the other sections for looking things up.
pub fn page(dataset: &Dataset, opening: Option<Section>) -> String {
    let line_charts = curves::line_charts(dataset);
    let mut sections = Vec::from_iter(opening);
    sections.extend([
        Section::new("Summary", health::panel(dataset)),
        Section::new("Findings", findings::section(dataset)),
        Section::new("Failures", tables::failures(dataset)),
        Section::new("Headline results", cards::section(dataset)),
        Section::new("Halo exchange", halo::section(dataset)),
    ]);
    sections.extend(line_charts.sections);
    sections.extend([
        Section::new("Links", links::section(dataset)),
        Section::new("Models", models::section(dataset)),
        Section::new("Single sizes", bars::section(dataset, &line_charts.drawn_cases)),
        Section::new("Tails", tails::section(dataset)),
        Section::new("Explore", explore::section(dataset)),
        Section::new("Warnings", tables::warnings(dataset)),
        Section::new("All cases", tables::cases(dataset)),
        Section::new("Set-up", tables::setups(dataset)),
    ]);
    html::page("Farside report", &subtitle(dataset), sections)
}

/// The names of the set-ups, their hosts and their dates.
fn subtitle(dataset: &Dataset) -> String {
    let setups = &dataset.setups;
    let names = setups.iter().map(|setup| &setup.name).unique();
    let hosts = setups.iter().flat_map(|setup| setup.hosts()).unique().collect_vec();
    let start_times = setups.iter().filter_map(|setup| setup.started());
    let days = match start_times.minmax().into_option() {
        Some((first, last)) => text::range_of_days(first, last),
        None => String::new(),
    };
    joined([&abridged(names, 6), &text::hosts(&hosts, 4), &days], " · ")
}
