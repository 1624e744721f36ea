//! Expands a shell word: braces, `~`, variables, substitutions, quotes and patterns.

use std::{fs, path::PathBuf};

use brush_parser::{
    ParserOptions, WordParseError,
    word::{
        self, BraceExpressionMember as Member, BraceExpressionOrText as Braced, Parameter,
        ParameterExpr, TildeExpr, WordPiece, WordPieceWithSource,
    },
};
use glob::{MatchOptions, Pattern};

use super::{
    Blocked, forbid,
    shell::{Shell, Stream, TOO_INVOLVED},
};

/// Stands for text that only running the command would tell.
pub(super) const UNKNOWN: char = '…';
/// The same, for the value of a variable whose name says that it is a secret.
pub(super) const SECRET: &str = "…secret…";
const MOST_ALTERNATIVES: usize = 4096;
const LONGEST_WORD: usize = 1 << 20;
/// Variables of the host's environment that the agent's shell shares, and that lead to files.
const SHARED: [&str; 7] = [
    "HOME",
    "USER",
    "TMPDIR",
    "XDG_DATA_HOME",
    "XDG_CONFIG_HOME",
    "CODEX_HOME",
    "CLAUDE_PROJECT_DIR",
];

/// The words that one word becomes, so far.
#[derive(Default)]
struct Fields {
    done: Vec<String>,
    last: String,
    is_pattern: bool,
}

impl Fields {
    /// An expansion outside quotes is split at its spaces.
    fn push_expansion(&mut self, value: &str, is_quoted: bool) {
        self.is_pattern |= !is_quoted && is_pattern(value);
        for letter in value.chars() {
            if is_quoted || !letter.is_whitespace() {
                self.last.push(letter);
            } else if !self.last.is_empty() {
                self.done.push(std::mem::take(&mut self.last));
            }
        }
    }
}

pub(super) fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

pub(super) fn is_secret_variable(name: &str) -> bool {
    ["_KEY", "_KEY_ID", "SECRET", "TOKEN", "PASSWORD"].iter().any(|ending| name.ends_with(ending))
}

fn unreadable(_: WordParseError) -> Blocked {
    Blocked::new("the command has a word that the guard cannot read; write it more plainly")
}

impl Shell<'_> {
    /// The arguments that `word` becomes. A pattern is followed by the files that it matches.
    pub(super) fn words(&mut self, word: &str) -> Result<Vec<String>, Blocked> {
        let options = ParserOptions::default();
        let has_list = word.contains('{') && (word.contains(',') || word.contains(".."));
        let braced =
            has_list.then(|| word::parse_brace_expansions(word, &options).ok()).flatten().flatten();
        let mut words = Vec::new();
        for word in
            braced.map_or_else(|| Ok(vec![word.to_owned()]), |parts| alternatives(&parts))?
        {
            let mut fields = Fields::default();
            self.expand(
                &word,
                &word::parse(&word, &options).map_err(unreadable)?,
                false,
                &mut fields,
            )?;
            for field in fields.done.into_iter().chain([fields.last]) {
                let matches = if fields.is_pattern { self.matches(&field)? } else { Vec::new() };
                words.extend([field].into_iter().chain(matches));
            }
        }
        Ok(words)
    }

    /// A word where the shell neither splits nor matches, as in an assignment.
    pub(super) fn word(&mut self, word: &str) -> Result<String, Blocked> {
        self.joined(word, word::parse(word, &ParserOptions::default()))
    }

    /// Text in which quotes mean nothing, as in a here-document.
    pub(super) fn text(&mut self, text: &str) -> Result<String, Blocked> {
        self.joined(text, word::parse_heredoc(text, &ParserOptions::default()))
    }

    fn joined(
        &mut self,
        source: &str,
        pieces: Result<Vec<WordPieceWithSource>, WordParseError>,
    ) -> Result<String, Blocked> {
        let mut fields = Fields::default();
        self.expand(source, &pieces.map_err(unreadable)?, true, &mut fields)?;
        Ok(fields.last)
    }

    fn expand(
        &mut self,
        source: &str,
        pieces: &[WordPieceWithSource],
        is_quoted: bool,
        fields: &mut Fields,
    ) -> Result<(), Blocked> {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            self.step()?;
            match piece {
                WordPiece::Text(text) => {
                    fields.is_pattern |= !is_quoted && is_pattern(text);
                    fields.last += text;
                }
                WordPiece::SingleQuotedText(text) => fields.last += text,
                WordPiece::AnsiCQuotedText(text) => fields.last += &unescape(text),
                WordPiece::EscapeSequence(text) => {
                    fields.last.extend(text.chars().skip(1).filter(|&c| c != '\n'))
                }
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.expand(source, inner, true, fields)?;
                }
                WordPiece::TildeExpansion(tilde) => fields.last += &self.tilde(tilde),
                WordPiece::ParameterExpansion(parameter) => {
                    let value = self.parameter(
                        parameter,
                        source.get(*start_index..*end_index).unwrap_or_default(),
                    )?;
                    // A list is split even inside quotes.
                    fields.push_expansion(&value, is_quoted && !source.contains("[@]"));
                }
                WordPiece::CommandSubstitution(script)
                | WordPiece::BackquotedCommandSubstitution(script) => {
                    let was_foreign = self.has_foreign_word;
                    let output = self.apart(|shell| shell.script(script))?;
                    self.has_foreign_word = was_foreign || output.is_foreign;
                    fields.push_expansion(output.text.trim_end_matches('\n'), is_quoted);
                }
                WordPiece::ArithmeticExpression(sum) => {
                    self.nested(|shell| shell.text(&sum.value).map(Stream::known))?;
                    fields.last.push(UNKNOWN);
                }
            }
            forbid(
                fields.last.len() > LONGEST_WORD || fields.done.len() > LONGEST_WORD,
                TOO_INVOLVED,
            )?;
        }
        Ok(())
    }

    fn parameter(&mut self, expression: &ParameterExpr, source: &str) -> Result<String, Blocked> {
        // Whatever the operator, its operand may hold a command.
        let inside = source.strip_prefix("${").filter(|inside| inside.contains(['$', '`']));
        if let Some(inside) = inside {
            self.nested(|shell| shell.text(inside).map(Stream::known))?;
        }
        let value = match expression {
            ParameterExpr::Parameter { parameter, indirect: false }
            | ParameterExpr::IndicateErrorIfNullOrUnset { parameter, indirect: false, .. } => {
                self.value(parameter)
            }
            ParameterExpr::UseDefaultValues { parameter, default_value, .. }
            | ParameterExpr::AssignDefaultValues { parameter, default_value, .. } => {
                match self.value(parameter) {
                    None => {
                        let default = default_value.as_deref().filter(|text| !text.is_empty());
                        default
                            .map(|text| self.nested(|shell| shell.word(text).map(Stream::known)))
                            .transpose()?
                            .map(|word| word.text)
                    }
                    value => value,
                }
            }
            _ => None,
        };
        Ok(value.unwrap_or_else(|| UNKNOWN.into()))
    }

    fn value(&self, parameter: &Parameter) -> Option<String> {
        match parameter {
            Parameter::Named(name) | Parameter::NamedWithAllIndices { name, .. } => {
                self.variable(name)
            }
            Parameter::Positional(number) => self.variable(&number.to_string()),
            Parameter::Special(_) | Parameter::NamedWithIndex { .. } => None,
        }
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let shared = || match name {
            "PWD" => Some(self.folder.to_string_lossy().into()),
            _ if is_secret_variable(name) => Some(SECRET.into()),
            _ if SHARED.contains(&name) || name == "CHECKREIN_HOME" => {
                self.places.hook.variable(name).map(String::from)
            }
            _ => None,
        };
        self.variables.get(name).cloned().or_else(shared)
    }

    fn tilde(&self, tilde: &TildeExpr) -> String {
        let beside =
            |user: &PathBuf, name: &String| user.with_file_name(name).to_string_lossy().into();
        let folder = match tilde {
            TildeExpr::Home => self.variable("HOME"),
            TildeExpr::UserHome(name) => self.places.user.as_ref().map(|user| beside(user, name)),
            TildeExpr::WorkingDir => self.variable("PWD"),
            TildeExpr::OldWorkingDir => self.variable("OLDPWD"),
            _ => None,
        };
        folder.unwrap_or_else(|| format!("/{UNKNOWN}"))
    }

    /// For a path that no shell has expanded, but that its program may.
    pub(super) fn untilde(&self, path: &str) -> String {
        let rest = path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
        rest.map_or_else(|| path.into(), |rest| self.tilde(&TildeExpr::Home) + rest)
    }

    /// The files that `pattern` matches now.
    pub(super) fn matches(&mut self, pattern: &str) -> Result<Vec<String>, Blocked> {
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let mut found = vec![PathBuf::from(if pattern.starts_with('/') { "/" } else { "" })];
        for part in pattern.split('/').filter(|part| !part.is_empty()) {
            let Some(Ok(wanted)) = is_pattern(part).then(|| Pattern::new(&part.replace("**", "*")))
            else {
                found.iter_mut().for_each(|path| path.push(part));
                continue;
            };
            for folder in std::mem::take(&mut found) {
                for entry in fs::read_dir(self.folder.join(&folder)).into_iter().flatten().flatten()
                {
                    if wanted.matches_with(&entry.file_name().to_string_lossy(), options) {
                        self.step()?;
                        found.push(folder.join(entry.file_name()));
                    }
                }
            }
        }
        let exists = |path: &PathBuf| self.folder.join(path).symlink_metadata().is_ok();
        Ok(found.into_iter().filter(exists).map(|path| path.to_string_lossy().into()).collect())
    }
}

/// No protected name has a digit, so the first of a range of numbers stands for all.
fn alternatives(parts: &[Braced]) -> Result<Vec<String>, Blocked> {
    let member = |member: &Member| match *member {
        Member::NumberSequence { start, .. } => Ok(vec![start.to_string()]),
        Member::CharSequence { start, end, .. } => Ok((start.min(end)..=end.max(start))
            .filter(char::is_ascii_alphabetic)
            .map(String::from)
            .collect()),
        Member::Child(ref parts) => alternatives(parts),
    };
    parts.iter().try_fold(vec![String::new()], |starts, part| {
        let ends = match part {
            Braced::Text(text) => vec![text.clone()],
            Braced::Expr(members) => {
                members.iter().map(member).collect::<Result<Vec<_>, _>>()?.concat()
            }
        };
        forbid(starts.len() * ends.len() > MOST_ALTERNATIVES, TOO_INVOLVED)?;
        Ok(starts
            .iter()
            .flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")))
            .collect())
    })
}

/// The backslash escapes of `$'…'` and `printf`.
pub(super) fn unescape(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, escape)) = rest.split_once('\\') {
        let mut letters = escape.chars();
        let (digits, radix, most) = match letters.next() {
            Some('x') => (letters.as_str(), 16, 2),
            Some('u') => (letters.as_str(), 16, 4),
            Some('U') => (letters.as_str(), 16, 8),
            _ => (escape, 8, 3),
        };
        let (code, after) =
            digits.split_at(digits.chars().take(most).take_while(|c| c.is_digit(radix)).count());
        let coded = u32::from_str_radix(code, radix).ok().and_then(char::from_u32);
        let named = escape.chars().next().map(|letter| match letter {
            'n' => '\n',
            't' => '\t',
            other => other,
        });
        plain.extend(before.chars().chain(coded.or(named)));
        rest = if coded.is_some() { after } else { letters.as_str() };
    }
    plain + rest
}
