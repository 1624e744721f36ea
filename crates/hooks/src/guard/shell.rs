//! Walks a command's syntax tree, as far as can be done without running anything.
//!
//! Every branch is taken. The working folder, variables and what `echo` prints are followed, so
//! that a path is judged as the shell would see it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use brush_parser::{
    Parser, ParserOptions,
    ast::{
        AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item,
        CompoundCommand, CompoundList, ExtendedTestExpr, ForClauseCommand, IoFileRedirectKind,
        IoFileRedirectTarget, IoRedirect, RedirectList, SimpleCommand,
    },
};

use super::{
    Blocked, Check, forbid,
    places::{Access, Places, resolve},
    words::UNKNOWN,
};

const LONGEST_SCRIPT: usize = 256 << 10;
/// Few enough levels for the guard's stack.
const DEEPEST_PARSED: usize = 2000;
const DEEPEST: usize = 32;
const MOST_STEPS: u32 = 50_000;
/// A loop's body is followed for this many of its values, and for every protected one.
const ROUNDS: usize = 16;
pub(super) const TOO_INVOLVED: &str = "the command is too long or involved to check; split it up";

/// What a command prints.
#[derive(Debug, Clone, Default)]
pub(super) struct Stream {
    /// With [`UNKNOWN`] wherever only running it would tell.
    pub(super) text: String,
    /// Whether any of it was downloaded or decoded.
    pub(super) is_foreign: bool,
}

impl Stream {
    pub(super) fn known(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_foreign: false }
    }

    fn push(&mut self, more: Self) {
        self.text += &more.text;
        self.is_foreign |= more.is_foreign;
    }
}

pub(super) type Ran = Result<Stream, Blocked>;

#[derive(Debug)]
pub(super) struct Shell<'a> {
    pub(super) places: &'a Places<'a>,
    pub(super) folder: PathBuf,
    pub(super) variables: BTreeMap<String, String>,
    /// Folders that the command itself makes.
    pub(super) made: Vec<PathBuf>,
    /// Whether a word of the command at hand holds something downloaded.
    pub(super) has_foreign_word: bool,
    pub(super) warning: Option<String>,
    depth: usize,
    steps: u32,
}

impl<'a> Shell<'a> {
    pub(super) fn new(places: &'a Places<'a>, folder: Option<&Path>) -> Self {
        let folder =
            Path::new("/").join(folder.or(places.desk.as_deref()).unwrap_or(Path::new("")));
        let (variables, made, has_foreign_word, warning, depth, steps) = Default::default();
        Self { places, folder, variables, made, has_foreign_word, warning, depth, steps }
    }

    pub(super) fn touch(&self, path: &str, access: Access) -> Check {
        // No system takes a longer path, so a longer word is not one.
        if path.is_empty() || path.len() > 4096 {
            return Ok(());
        }
        self.places.check(&self.folder.join(path), access)
    }

    pub(super) fn enter(&mut self, folder: &str) {
        let left = self.folder.to_string_lossy().into_owned();
        self.variables.insert("OLDPWD".into(), left);
        self.folder = resolve(&self.folder.join(folder), 0);
    }

    pub(super) fn warn(&mut self, why: &str) {
        self.warning.get_or_insert_with(|| why.into());
    }

    pub(super) fn step(&mut self) -> Check {
        self.steps += 1;
        forbid(self.steps > MOST_STEPS, TOO_INVOLVED)
    }

    /// One level further in.
    pub(super) fn nested(&mut self, run: impl FnOnce(&mut Self) -> Ran) -> Ran {
        forbid(self.depth >= DEEPEST, TOO_INVOLVED)?;
        self.depth += 1;
        let ran = run(self);
        self.depth -= 1;
        ran
    }

    /// The same, for what cannot change this shell's folder.
    pub(super) fn apart(&mut self, run: impl FnOnce(&mut Self) -> Ran) -> Ran {
        let folder = self.folder.clone();
        let ran = self.nested(run);
        self.folder = folder;
        ran
    }

    /// A shell runs the lines before a syntax error, so text that does not parse is blocked.
    pub(super) fn script(&mut self, text: &str) -> Ran {
        let lists = parse(text)?;
        self.lists(&lists, &Stream::default())
    }

    pub(super) fn lists<'l>(
        &mut self,
        lists: impl IntoIterator<Item = &'l CompoundList>,
        input: &Stream,
    ) -> Ran {
        let mut output = Stream::default();
        for chain in lists.into_iter().flat_map(|list| &list.0) {
            let before = self.folder.clone();
            for (_, pipeline) in &chain.0 {
                output.push(match pipeline.seq.as_slice() {
                    [only] => self.command(only, input)?,
                    stages => stages.iter().try_fold(input.clone(), |input, stage| {
                        self.apart(|shell| shell.command(stage, &input))
                    })?,
                });
                forbid(output.text.len() > 16 * LONGEST_SCRIPT, TOO_INVOLVED)?;
            }
            // After a `cd` that fails, the next command runs where the last one did.
            if self.folder != before && !self.may_exist(&self.folder) {
                self.folder = before;
            }
        }
        Ok(output)
    }

    fn may_exist(&self, folder: &Path) -> bool {
        folder.is_dir()
            || folder.to_string_lossy().contains(UNKNOWN)
            || self.made.iter().any(|made| made.starts_with(folder))
    }

    fn command(&mut self, command: &Command, input: &Stream) -> Ran {
        self.step()?;
        let mut input = input.clone();
        let mut redirect = |shell: &mut Self, list: &Option<RedirectList>| {
            list.iter().flat_map(|list| &list.0).try_for_each(|one| shell.redirect(one, &mut input))
        };
        let body = match command {
            Command::Simple(simple) => return self.simple(simple, input),
            Command::ExtendedTest(test, list) => {
                redirect(self, list)?;
                return self.test(&test.expr);
            }
            Command::Compound(body, list) => redirect(self, list).map(|()| body)?,
            Command::Function(function) => {
                redirect(self, &function.body.1).map(|()| &function.body.0)?
            }
        };
        self.nested(|shell| shell.compound(body, &input))
    }

    fn compound(&mut self, command: &CompoundCommand, input: &Stream) -> Ran {
        match command {
            CompoundCommand::Arithmetic(sum) => {
                self.text(&sum.expr.value).map(|_| Stream::default())
            }
            CompoundCommand::ArithmeticForClause(each) => self.lists([&each.body.list], input),
            CompoundCommand::BraceGroup(group) => self.lists([&group.list], input),
            CompoundCommand::Subshell(group) => {
                self.apart(|shell| shell.lists([&group.list], input))
            }
            CompoundCommand::ForClause(each) => self.for_each(each, input),
            CompoundCommand::CaseClause(case) => {
                self.word(&case.value.value)?;
                self.lists(case.cases.iter().flat_map(|case| &case.cmd), input)
            }
            CompoundCommand::IfClause(choice) => {
                let others = choice
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                self.lists([&choice.condition, &choice.then].into_iter().chain(others), input)
            }
            CompoundCommand::WhileClause(repeat) | CompoundCommand::UntilClause(repeat) => {
                self.lists([&repeat.0, &repeat.1.list], input)
            }
            CompoundCommand::Coprocess(process) => {
                self.apart(|shell| shell.command(&process.body, input))
            }
        }
    }

    fn for_each(&mut self, each: &ForClauseCommand, input: &Stream) -> Ran {
        let mut values = Vec::new();
        for word in each.values.iter().flatten() {
            values.extend(self.words(&word.value)?);
        }
        values.extend(values.is_empty().then(|| UNKNOWN.to_string()));
        let mut output = Stream::default();
        for (round, value) in values.into_iter().enumerate() {
            if round < ROUNDS || self.touch(&value, Access::Remove).is_err() {
                self.variables.insert(each.variable_name.clone(), value);
                output.push(self.lists([&each.body.list], input)?);
            }
        }
        Ok(output)
    }

    fn test(&mut self, test: &ExtendedTestExpr) -> Ran {
        let mut pending = vec![test];
        while let Some(test) = pending.pop() {
            match test {
                ExtendedTestExpr::And(one, other) | ExtendedTestExpr::Or(one, other) => {
                    pending.extend([&**one, &**other])
                }
                ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                    pending.push(inner)
                }
                ExtendedTestExpr::UnaryTest(_, word) => drop(self.word(&word.value)?),
                ExtendedTestExpr::BinaryTest(_, one, other) => {
                    drop((self.word(&one.value)?, self.word(&other.value)?))
                }
            }
        }
        Ok(Stream::default())
    }

    fn simple(&mut self, command: &SimpleCommand, mut input: Stream) -> Ran {
        let mut words = Vec::new();
        self.has_foreign_word = false;
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item, &mut Vec::new(), &mut input)?;
        }
        if let Some(name) = &command.word_or_name {
            words.extend(self.words(&name.value)?);
        }
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut words, &mut input)?;
        }
        self.run(&words, &input)
    }

    fn item(&mut self, item: &Item, words: &mut Vec<String>, input: &mut Stream) -> Check {
        match item {
            Item::IoRedirect(redirect) => self.redirect(redirect, input)?,
            Item::Word(word) => words.extend(self.words(&word.value)?),
            Item::AssignmentWord(assignment, _) => {
                let (AssignmentName::VariableName(name)
                | AssignmentName::ArrayElementName(name, _)) = &assignment.name;
                let value = match &assignment.value {
                    AssignmentValue::Scalar(word) => self.word(&word.value)?,
                    AssignmentValue::Array(items) => {
                        let items = items.iter().map(|(_, word)| self.word(&word.value));
                        items.collect::<Result<Vec<_>, _>>()?.join(" ")
                    }
                };
                words.push(format!("{name}={value}"));
                let before = self.variables.remove(name).filter(|_| assignment.append);
                self.variables.insert(name.clone(), before.unwrap_or_default() + &value);
            }
            Item::ProcessSubstitution(_, inner) => {
                // The program reads it as a file, which is as good as its input.
                *input = self.apart(|shell| shell.lists([&inner.list], &Stream::default()))?;
                words.push("/dev/stdin".into());
            }
        }
        Ok(())
    }

    fn redirect(&mut self, redirect: &IoRedirect, input: &mut Stream) -> Check {
        let (word, access) = match redirect {
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => return Ok(()),
            IoRedirect::File(
                _,
                kind,
                IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word),
            ) => {
                let reads =
                    matches!(kind, IoFileRedirectKind::Read | IoFileRedirectKind::DuplicateInput);
                (word, if reads { Access::Read } else { Access::Write })
            }
            IoRedirect::OutputAndError(word, _) => (word, Access::Write),
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, inner)) => {
                return self
                    .apart(|shell| shell.lists([&inner.list], &Stream::default()))
                    .map(|output| *input = output);
            }
            IoRedirect::HereString(_, word) => {
                return self.word(&word.value).map(|text| input.text = text);
            }
            IoRedirect::HereDocument(_, here)
                if here.requires_expansion && here.doc.value.contains(['$', '`']) =>
            {
                return self.text(&here.doc.value).map(|text| input.text = text);
            }
            IoRedirect::HereDocument(_, here) => {
                input.text.clone_from(&here.doc.value);
                return Ok(());
            }
        };
        self.words(&word.value)?.iter().try_for_each(|path| self.open(path, access))
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<CompoundList>, Blocked> {
    forbid(text.len() > LONGEST_SCRIPT || nesting(text) > DEEPEST_PARSED, TOO_INVOLVED)?;
    // On one of these that never ends, the parser takes all the memory there is.
    let is_empty = |tag: &str| {
        ["''", "\"\""]
            .iter()
            .any(|empty| tag.trim_start_matches(['-', ' ', '\t']).starts_with(empty))
    };
    let has_empty_tag = text.match_indices("<<").any(|(at, _)| {
        text.split_at_checked(at).is_some_and(|(before, from)| {
            !before.ends_with('<') && from.get(2..).is_some_and(is_empty)
        })
    });
    forbid(has_empty_tag, "a here-document needs a word to end it; write it more plainly")?;
    let program = Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program();
    program.map(|program| program.complete_commands).map_err(|error| {
        Blocked::new(format!(
            "the command is not Bash that the guard can read ({error}); write it more plainly"
        ))
    })
}

/// At least as many levels as the parser will recurse. A word that opens one is never taken to be
/// closed, since the word that would close it may be only an argument.
fn nesting(text: &str) -> usize {
    let opens =
        |word: &&str| matches!(*word, "if" | "while" | "until" | "for" | "case" | "coproc" | "!");
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '!').filter(opens);
    let depths = text.bytes().scan(0, |depth: &mut usize, byte| {
        match byte {
            b'(' | b'{' | b'[' => *depth += 1,
            b')' | b'}' | b']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    words.count() + depths.max().unwrap_or_default()
}
