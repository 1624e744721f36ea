//! The layout of a `STRATEGY.md`: frontmatter between `---` lines, then a body with headings.

use std::sync::Arc;

use crate::diagnostic::Fault;

const HEADINGS: [&str; 3] = ["When to Use", "How It Works", "Examples"];

/// The same text however an editor saved it.
pub(super) fn normalized(text: &str) -> Arc<str> {
    let text = text.trim_start_matches('\u{feff}');
    if !text.contains('\r') && !text.contains('\u{a0}') {
        return text.into();
    }
    // Text pasted from a web page is indented with no-break spaces.
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ").into()
}

/// The frontmatter, from the start of the text so that offsets in it are the file's, and the rest.
pub(super) fn split(text: &str) -> Result<(&str, &str), Fault> {
    let mut offset = 0;
    let mut lines = text.split_inclusive('\n').filter_map(|line| {
        offset += line.len();
        (!line.trim().is_empty()).then(|| (offset - line.len(), line.trim_end()))
    });
    let (start, first) = lines.next().unwrap_or_default();
    let span = start..start + first.len();
    if first != "---" {
        let help = "put the settings between two `---` lines at the top of the file";
        return Err(Fault::new(&span, "a strategy starts with a `---` line").help(help));
    }
    let unclosed =
        || Fault::new(&span, "the settings never end").help("add a `---` line after them");
    let (end, _) = lines.find(|&(_, line)| line == "---").ok_or_else(unclosed)?;
    Ok(text.split_at(end))
}

pub(super) fn missing_headings(front: &str, body: &str) -> Option<Fault> {
    let headings = body.lines().filter_map(|line| line.strip_prefix("##"));
    let present: Vec<_> = headings.map(str::trim).collect();
    let absent = |wanted: &&str| !present.iter().any(|found| found.eq_ignore_ascii_case(wanted));
    let missing: Vec<_> = HEADINGS.into_iter().filter(absent).collect();
    (!missing.is_empty()).then(|| {
        let message = format!("the body lacks `## {}`", missing.join("`, `## "));
        Fault::new(&(front.len()..front.len() + 3), message)
            .help("an agent reads these sections to decide whether to take a signal")
    })
}
