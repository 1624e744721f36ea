//! The marked lines that we maintain in a text file of the owner's.

use std::ops::Range;

use super::with_endings_of;

const BEGIN: &str = "checkrein:begin";
const END: &str = "checkrein:end";

/// A file, and where in it the block lies.
pub(crate) struct Block<'a> {
    text: &'a str,
    comment: (&'static str, &'static str),
    /// The lines of the two markers.
    markers: Option<(Range<usize>, Range<usize>)>,
}

impl<'a> Block<'a> {
    pub(crate) fn find(name: &str, text: &'a str) -> Result<Self, String> {
        let comment = if name.ends_with(".md") { ("<!-- ", " -->") } else { ("# ", "") };
        let lines_with = |marker: &str| -> Vec<Range<usize>> {
            let (marker, mut end) = (format!("{}{marker}", comment.0), 0);
            let lines = text.split_inclusive('\n').filter_map(|line| {
                end += line.len();
                line.trim_start().starts_with(&marker).then_some(end - line.len()..end)
            });
            lines.collect()
        };
        let markers = match (&lines_with(BEGIN)[..], &lines_with(END)[..]) {
            ([], []) => None,
            ([begin], [end]) if begin.start < end.start => Some((begin.clone(), end.clone())),
            _ => {
                return Err(format!(
                    "it needs one `{BEGIN}` line and then one `{END}` line; mend them, or delete them"
                ));
            }
        };
        Ok(Self { text, comment, markers })
    }

    pub(crate) fn body(&self) -> Option<&'a str> {
        self.markers.as_ref().map(|(begin, end)| &self.text[begin.end..end.start])
    }

    /// The file with this as the block's body. A new block goes last.
    pub(crate) fn with(&self, body: &str) -> String {
        let (open, close) = self.comment;
        let block = format!(
            "{open}{BEGIN} (attach rewrites this block; put your own lines outside it){close}\n\
             {body}{open}{END}{close}\n"
        );
        let (before, gap, after) = match &self.markers {
            Some((begin, end)) => (&self.text[..begin.start], "", &self.text[end.end..]),
            None => (self.text, if self.text.is_empty() { "" } else { "\n" }, ""),
        };
        [before, &with_endings_of(self.text, &[gap, &block].concat()), after].concat()
    }

    /// The file as it was before the block was added.
    pub(crate) fn without(&self) -> String {
        let Some((begin, end)) = &self.markers else { return self.text.to_owned() };
        let (before, after) = (&self.text[..begin.start], &self.text[end.end..]);
        let without_gap = before.strip_suffix("\r\n").or_else(|| before.strip_suffix('\n'));
        let joins_no_lines = |rest: &&str| after.is_empty() || rest.ends_with('\n');
        [without_gap.filter(joins_no_lines).unwrap_or(before), after].concat()
    }
}
