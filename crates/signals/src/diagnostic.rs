//! Problems in a strategy or a rule, shown as a compiler would show them.

use std::{fmt, ops::Range};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use checkrein_market::closest;
use serde::Serialize;

/// A problem at some bytes of a text, not yet tied to a file.
#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl Fault {
    pub(crate) fn new(span: &Range<usize>, message: impl Into<String>) -> Self {
        Self { span: span.clone(), message: message.into(), help: None }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Offers the `known` word that `word` most likely misspells, or else lists them all.
    pub(crate) fn choices(self, word: &str, known: &[&str]) -> Self {
        self.help(format!("use one of: {}", known.join(", "))).suggest(word, known.iter().copied())
    }

    /// Offers the `known` word that `word` most likely misspells, if there is one.
    pub(crate) fn suggest<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(word, known) {
            Some(meant) => self.help(format!("did you mean `{meant}`?")),
            None => self,
        }
    }

    pub(crate) fn locate(self, severity: Severity, source: &str, origin: &str) -> Diagnostic {
        let start = source.floor_char_boundary(self.span.start);
        let (before, after) = source.split_at(start);
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = start + after.find('\n').unwrap_or(after.len());
        let end = source.floor_char_boundary(self.span.end.clamp(start, line_end));
        Diagnostic {
            severity,
            file: origin.to_owned(),
            line: before.matches('\n').count() + 1,
            column: before.get(line_start..).unwrap_or_default().chars().count() + 1,
            message: self.message,
            help: self.help,
            excerpt: source.get(line_start..line_end).unwrap_or_default().to_owned(),
            underline: start - line_start..end - line_start,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// One problem. It displays with its file, line, caret and suggestion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub file: String,
    /// Counted from one, as is `column`.
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub help: Option<String>,
    #[serde(skip)]
    excerpt: String,
    #[serde(skip)]
    underline: Range<usize>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let snippet = Snippet::source(&self.excerpt)
            .path(&self.file)
            .line_start(self.line)
            .annotation(AnnotationKind::Primary.span(self.underline.clone()));
        let help = self.help.iter().map(|help| Level::HELP.message(help));
        let report = level.primary_title(&self.message).element(snippet).elements(help);
        f.write_str(&Renderer::plain().render(&[report]))
    }
}

/// Why a strategy or a formula was refused: at least one error.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Invalid {
    pub errors: Vec<Diagnostic>,
}

impl Invalid {
    /// More than this are echoes of the first few, and an agent pays to read each.
    const SHOWN: usize = 10;

    pub(crate) fn new(faults: impl IntoIterator<Item = Fault>, source: &str, origin: &str) -> Self {
        let locate = |fault: Fault| fault.locate(Severity::Error, source, origin);
        Self { errors: faults.into_iter().take(Self::SHOWN).map(locate).collect() }
    }

    /// A problem with a file as a whole.
    pub(crate) fn of_file(origin: &str, message: impl Into<String>) -> Self {
        Self::new([Fault::new(&(0..0), message)], "", origin)
    }

    /// The first error on one line, for lists.
    pub fn summary(&self) -> String {
        let line = |first: &Diagnostic| format!("{}:{}: {}", first.file, first.line, first.message);
        self.errors.first().map(line).unwrap_or_default().replace(char::is_control, " ")
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::text::joined(&self.errors, "\n\n").fmt(f)
    }
}

impl std::error::Error for Invalid {}
