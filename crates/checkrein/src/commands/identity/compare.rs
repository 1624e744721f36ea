//! `checkrein compare`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use checkrein_lab::compare::{Answer, Comparison, Question, compare};
use checkrein_market::closest;
use checkrein_store::{Digest, input};
use checkrein_tools::{Failure, fail, show};
use checkrein_trading::{Difference, Identities};
use serde_json::json;

use super::sides::Side;
use crate::{cli::Account, place::Place, print::quoted};

pub(super) const EXITS: &str =
    "Exit status: 0 if equivalent, 1 if different, 2 on an error, 3 if inconclusive.";
const DIFFERENT: u8 = 1;
const ERROR: u8 = 2;
const INCONCLUSIVE: u8 = 3;

/// `identity --diff` lists them all.
const DIFFERENCES_SHOWN: usize = 12;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A mandate file, a stored identity's hash, or exec:COMMAND
    a: String,
    /// Likewise
    b: String,
    /// position-cap, order-size, daily-loss, protection, observation, or a file of your own
    #[arg(long, short, value_name = "QUESTION")]
    question: String,
    /// How many moves to try from each start [default: the question's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=i64::from(Question::DEEPEST)))]
    depth: Option<u8>,
    /// Where to write the question that reruns a difference [default: a new file in this folder]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    account: Account,
}

struct Report {
    comparison: Comparison,
    seconds: f64,
    rerun: Option<PathBuf>,
    /// Between the descriptions, where both sides have one.
    differences: Option<Vec<Difference>>,
}

/// An error has a status of its own, so that no script takes it for a difference.
pub(super) fn run(args: &Args, place: &Place) -> ExitCode {
    ExitCode::from(answer(args, place).unwrap_or_else(|failure| {
        warn!("error: {}", inert_lines(&failure.0));
        ERROR
    }))
}

fn answer(args: &Args, place: &Place) -> Result<u8, Failure> {
    let (question, context) = (args.question()?, &mut place.owners_context()?);
    let mut open = |name| Side::open(context, name, &args.account);
    let (a, b) = (open(&args.a)?, open(&args.b)?);
    let identities = context.home().ok().map(|home| Identities::of(&home));
    let described = a.description.as_ref().zip(b.description.as_ref());
    let differences = described.map(|(a, b)| a.differences(b, identities.as_ref()));
    let (Some(mut a), Some(mut b)) = (a.runtime, b.runtime) else {
        let why = "A side was stored by a release that decides otherwise than this one, which cannot \
                   stand in for it. Run that release as exec:'PROGRAM kernel --mandate FILE'.";
        if args.json {
            say!(
                "{}",
                json!({"question": question.name, "answer": "inconclusive", "why": why, "differences": differences})
            );
        } else {
            say!("Inconclusive. {why}{}", in_words(differences.as_deref()));
        }
        return Ok(INCONCLUSIVE);
    };
    let began = Instant::now();
    let comparison = compare(&question, [&mut *a, &mut *b])?;
    let seconds = began.elapsed().as_secs_f64();
    let (status, rerun) = match &comparison.answer {
        Answer::Equivalent => (0, None),
        Answer::Inconclusive { .. } => (INCONCLUSIVE, None),
        Answer::Different { rerun, .. } => (DIFFERENT, args.save(&question, rerun)),
    };
    let report = Report { comparison, seconds, rerun, differences };
    say!("{}", if args.json { report.json() } else { report.text(args, &question, place) });
    Ok(status)
}

impl Args {
    fn question(&self) -> Result<Question, Failure> {
        let (name, path) = (self.question.as_str(), Path::new(&self.question));
        let mut question = match Question::shipped(name) {
            Some(text) => Question::parse(text.as_bytes())?,
            None if path.exists() => Question::parse(&input::read_given(path, Question::LIMIT)?)
                .map_err(Failure::about(name))?,
            None => {
                let meant =
                    closest(name, Question::shipped_names()).map(|meant| format!("{meant}?"));
                let shipped = show::listed(Question::shipped_names(), "");
                fail!(
                    "{name} is neither a file nor one of {shipped}{}",
                    show::optional("; did you mean ", meant)
                )
            }
        };
        if question.name.is_empty() {
            question.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        question.depth = self.depth.unwrap_or(question.depth);
        Ok(question)
    }

    /// The difference stands whether or not its file can be written.
    fn save(&self, question: &Question, rerun: &str) -> Option<PathBuf> {
        let stem = question.name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let named = || format!("{stem:.40}-{}.toml", Digest::of(rerun).short()).into();
        let path = self.out.clone().unwrap_or_else(named);
        let is_anothers = |old: Vec<u8>| !old.is_empty() && !Question::is_rerun(&old);
        let written =
            match input::read_given(&path, Question::LIMIT).map_or(path.is_file(), is_anothers) {
                true => Err("it holds something else".into()),
                false => fs::write(&path, rerun).map_err(|error| error.to_string()),
            };
        let failed = |why: &String| {
            warn!("warning: the sequence was not saved in {}: {why}", path.display())
        };
        written.inspect_err(failed).ok().map(|()| path.clone())
    }
}

impl Report {
    fn speed(&self) -> u64 {
        (self.comparison.scope.states as f64 / self.seconds) as u64
    }

    fn json(&self) -> String {
        let mut report = json!(self.comparison);
        let more = [
            ("seconds", json!(self.seconds)),
            ("states_per_second", json!(self.speed())),
            ("rerun", json!(self.rerun.as_ref().map(|path| path.to_string_lossy()))),
            ("differences", json!(self.differences)),
        ];
        if let Some(keys) = report.as_object_mut() {
            keys.extend(more.map(|(key, value)| (key.into(), value)));
        }
        report.to_string()
    }

    fn text(&self, args: &Args, question: &Question, place: &Place) -> String {
        let Comparison { sides, answer, scope, .. } = &self.comparison;
        let asks = Some(&question.asks).filter(|asks| !asks.is_empty());
        let mut lines = vec![format!("Question {}{}", question.name, show::optional(": ", asks))];
        for ((letter, given), side) in [("A", &args.a), ("B", &args.b)].into_iter().zip(sides) {
            let harness = side.identity.as_ref().map(|hash| format!("harness {hash:.12}"));
            let about =
                Some(side.name.clone()).filter(|name| !name.is_empty()).into_iter().chain(harness);
            lines.push(format!("  {letter}  {given} ({})", show::listed(about, "unnamed")));
        }
        lines.push(format!("\n{answer}\n\n{scope}"));
        if matches!(answer, Answer::Equivalent) && scope.starts > 0 && !scope.unexercised.is_empty()
        {
            lines.push(format!(
                "Untested: no move was refused for {}",
                scope.unexercised.join(" or ")
            ));
        }
        lines.push(format!(
            "Explored: {} by {} in {:.2} s, {} states per second",
            show::count(scope.states, "state"),
            show::count(scope.moves, "move"),
            self.seconds,
            self.speed(),
        ));
        lines.extend(self.rerun.iter().map(|path| {
            let [a, b, path] = [args.a.as_ref(), args.b.as_ref(), path.as_path()].map(quoted);
            let account = args.account.name.as_ref().map(|name| quoted(name.as_ref()));
            let account = show::optional(" --account ", account);
            format!("Rerun:    {} compare {a} {b} --question {path}{account}", place.program())
        }));
        inert_lines(&lines.join("\n")) + &in_words(self.differences.as_deref())
    }
}

fn in_words(differences: Option<&[Difference]>) -> String {
    let differences = match differences {
        None => return String::new(),
        Some([]) => return "\n\nA and B have the same identity.".into(),
        Some(differences) => differences,
    };
    let more = differences
        .len()
        .checked_sub(DIFFERENCES_SHOWN + 1)
        .map(|more| format!("and {} more", more + 1));
    let lines = differences.iter().take(DIFFERENCES_SHOWN).map(Difference::to_string).chain(more);
    let lines = show::lines(lines.map(|line| format!("  {}", show::inert(&line))), "");
    format!("\n\nFrom A to B, whether or not this question reaches it:\n{lines}")
}

/// Some of the words are another program's.
fn inert_lines(text: &str) -> String {
    show::lines(text.lines().map(show::inert), "")
}
