//! What every page is made of. It is one file, with nothing to fetch.

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub type Section = (&'static str, Markup);

/// Empty sections are left out.
pub fn page(title: &str, subtitle: &str, mut sections: Vec<Section>) -> String {
    sections.retain(|(_, body)| !body.0.is_empty());
    let anchor = |title: &str| title.to_lowercase().replace(' ', "-");
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    h1 { (title) }
                    p { (subtitle) }
                    nav {
                        @for (title, _) in &sections { a href={ "#" (anchor(title)) } { (title) } }
                    }
                }
                main {
                    @for (title, body) in &sections {
                        section #(anchor(title)) { h2 { (title) } (body) }
                    }
                }
                footer { "Written by farside " (env!("CARGO_PKG_VERSION")) }
                script { (PreEscaped(include_str!("charts.js"))) (PreEscaped(include_str!("explore.js"))) }
            }
        }
    };
    // Escaping leaves the control characters that a label may hold, and HTML forbids them.
    page.0.replace(|c: char| c.is_control() && c != '\n', " ") + "\n"
}

/// A table that scrolls by itself where the page is too narrow for it. A heading that starts with
/// `>` aligns right.
pub fn table<const N: usize>(class: &str, headings: [&str; N], rows: Vec<[String; N]>) -> Markup {
    let align = headings.map(|heading| heading.starts_with('>').then_some("right"));
    html! {
        .scroll {
            table.(class) {
                tr { @for (it, align) in headings.iter().zip(align) { th class=[align] { (it.trim_start_matches('>')) } } }
                @for row in rows { tr { @for (cell, align) in row.iter().zip(align) { td class=[align] { (cell) } } } }
            }
        }
    }
}
