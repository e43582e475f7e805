//! Markup that is safe by construction: whatever is not `Html` already is escaped on its way in.

use std::fmt::Display;

/// A piece of markup. It does not implement `Display`, so it is never escaped twice.
#[derive(Default)]
pub struct Html(String);

impl Html {
    /// Takes text that is markup already, and holds nothing unescaped from a result file.
    pub fn trusted(markup: String) -> Self {
        Self(markup)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(pieces: I) -> Self {
        Self(pieces.into_iter().map(|piece| piece.0).collect())
    }
}

/// What `html!` can put into markup.
pub trait Content {
    fn markup(&self) -> String;
}

impl Content for Html {
    fn markup(&self) -> String {
        self.0.clone()
    }
}

impl<T: Display + ?Sized> Content for T {
    fn markup(&self) -> String {
        let mut escaped = String::new();
        for character in self.to_string().chars() {
            match character {
                '<' | '>' | '&' | '"' | '\'' => escaped += &format!("&#{};", character as u32),
                _ if character.is_control() => escaped.push(' '),
                _ => escaped.push(character),
            }
        }
        escaped
    }
}

/// `format!` for markup. `concat!` rules out `{name}`, which would skip the escaping.
macro_rules! html {
    ($markup:literal $(, $content:expr)* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::analysis::report::html::Content as _;
        $crate::analysis::report::html::Html::trusted(format!(concat!($markup) $(, $content.markup())*))
    }};
}
pub(super) use html;

/// A table that scrolls by itself where the page is too narrow for it.
pub fn table<const N: usize>(
    class: &str,
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Html {
    let headings: Html = headings.iter().map(|heading| html!("<th>{}</th>", heading)).collect();
    let row = |cells: [String; N]| {
        html!(
            "<tr>{}</tr>\n",
            cells.iter().map(|cell| html!("<td>{}</td>", cell)).collect::<Html>()
        )
    };
    let rows: Html = rows.map(row).collect();
    html!(
        "<div class=\"scroll\"><table class=\"{}\">\n<tr>{}</tr>\n{}</table></div>\n",
        class,
        headings,
        rows
    )
}
