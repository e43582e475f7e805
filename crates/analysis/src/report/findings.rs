//! Lists the library bugs that `farside check` found.

use crate::Dataset;
use maud::{Markup, html};

pub fn section(dataset: &Dataset) -> Markup {
    html! {
        @for finding in dataset.setups.iter().flat_map(|setup| setup.findings()) {
            .health.(if finding.known { "doubtful" } else { "bad" }) {
                h3 { (finding.headline()) }
                dl {
                    dt { "library" }
                    dd { (finding.library) }
                    @for (label, text) in finding.details() {
                        dt { (label) }
                        dd { (text) }
                    }
                }
            }
        }
    }
}
