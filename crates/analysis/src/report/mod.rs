//! Draws a dataset as one HTML page that works offline.

pub(crate) mod axis;
mod bars;
mod cards;
mod curves;
mod explore;
mod findings;
mod health;
pub(crate) mod html;
mod labels;
mod links;
pub(crate) mod plot;
mod tables;
mod tails;

pub use html::Section;
pub(crate) use html::table;

use crate::Dataset;
use crate::output::text::{self, abridged, joined};
use itertools::Itertools;

/// What matters most comes first: `opening`, failures, warnings, and then the values.
pub fn page(dataset: &Dataset, opening: Option<Section>) -> String {
    let mut sections = Vec::from_iter(opening);
    sections.extend([
        ("Summary", health::panel(dataset)),
        ("Findings", findings::section(dataset)),
        ("Warnings", tables::warnings(dataset)),
        ("Headline figures", cards::all(dataset)),
    ]);
    let (curves, drawn) = curves::sections(dataset);
    sections.extend(curves);
    sections.extend([
        ("Single sizes", bars::section(dataset, &drawn)),
        ("Tails", tails::section(dataset)),
        ("Links", links::section(dataset)),
        ("Explore", explore::section(dataset)),
        ("All cases", tables::cases(dataset)),
        ("Set-up", tables::setups(dataset)),
    ]);
    html::page("Farside report", &subtitle(dataset), sections)
}

/// The names of the set-ups, their hosts and their dates.
fn subtitle(dataset: &Dataset) -> String {
    let setups = &dataset.setups;
    let names = setups.iter().map(|setup| &setup.name).unique();
    let hosts = setups.iter().flat_map(|setup| setup.hosts()).unique();
    let span = setups.iter().filter_map(|setup| setup.started()).minmax().into_option();
    let days = span.into_iter().flat_map(<[u64; 2]>::from).map(text::day).dedup().join(" to ");
    joined([&abridged(names, 6), &abridged(hosts, 4), &days], " · ")
}
