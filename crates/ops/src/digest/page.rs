//! A digest as one page, with no script and nothing to fetch.

use maud::{DOCTYPE, PreEscaped, html};

use super::{Digest, clock};

impl Digest {
    pub fn html(&self) -> String {
        let title = format!("Digest for {}", self.date.strftime("%A %-d %B %Y"));
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("../../data/digest.css"))) }
                h1 { (title) }
                p.about { "Written " (clock(self.at)) ". Times are New York's." }
                @for section in &self.sections {
                    section {
                        h2 { (section.title) }
                        p.headline { (section.headline) }
                        @for line in &section.lines { p.about { (line) } }
                        @for table in &section.tables {
                            div.table { table {
                                tr { @for heading in table.headings { th { (heading) } } }
                                @for row in &table.rows { tr { @for cell in row { td { (cell) } } } }
                            } }
                        }
                    }
                }
            }
        };
        page.into_string()
    }
}
