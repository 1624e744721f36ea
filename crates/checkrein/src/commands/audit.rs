//! `checkrein audit`.

use checkrein_market::{Duration, Time};
use checkrein_tools::{
    Failure, Role,
    audit::{Line, Log, Verdict},
    show,
};

use crate::place::Place;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// How many of the latest lines that match
    #[arg(long, short = 'n', default_value_t = 50)]
    last: usize,
    /// Print every line that matches
    #[arg(long, conflicts_with = "last")]
    all: bool,
    /// allowed, warned, blocked (by the hook), refused (by a server) or failed
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    verdict: Vec<Verdict>,
    /// Only this role's
    #[arg(long)]
    role: Option<Role>,
    /// Only tools whose name holds this
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only sessions whose id begins so
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only lines whose path, reason or snippet holds this
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,
    /// From this time, such as 2025-03-03T14:30:00Z, or this long ago, such as 2h
    #[arg(long, value_name = "TIME", value_parser = parse_since)]
    since: Option<Time>,
    /// Print each line as it is stored, one JSON object to a line
    #[arg(long)]
    json: bool,
}

fn parse_since(text: &str) -> Result<Time, &'static str> {
    let ago = |length: Duration| Log::now() - length;
    text.parse()
        .or_else(|_| text.parse().map(ago))
        .map_err(|_| "give a time with its zone, or a length such as 2h")
}

impl Args {
    fn wants(&self, line: &Line) -> bool {
        let holds = |text: &Option<String>, part: &String| {
            text.as_ref().is_some_and(|text| text.to_lowercase().contains(&part.to_lowercase()))
        };
        let is_session =
            |start: &String| line.session.as_ref().is_some_and(|id| id.starts_with(start));
        let texts = [&line.path, &line.reason, &line.snippet];
        (self.verdict.is_empty() || self.verdict.contains(&line.verdict))
            && self.role.is_none_or(|role| line.role == Some(role))
            && self.tool.iter().all(|part| holds(&line.tool, part))
            && self.session.iter().all(is_session)
            && self.grep.iter().all(|part| texts.iter().any(|text| holds(text, part)))
            && self.since.is_none_or(|since| line.time >= since)
    }
}

pub(crate) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let home = place.owners_context()?.home()?;
    let limit = if args.all { usize::MAX } else { args.last };
    let lines = Log::of(home.path()).back_to(args.since).read(limit, |line| args.wants(line))?;
    if !args.json {
        say!("{}", show::lines(lines.iter().map(row), "No line matches."));
        return Ok(());
    }
    for line in &lines {
        say!("{}", serde_json::to_string(line)?);
    }
    Ok(())
}

fn row(line: &Line) -> String {
    let Line { time, source, event, verdict, .. } = line;
    let (session, role) =
        (line.session.as_deref().unwrap_or("-"), line.role.map_or("-", Role::name));
    let what = line.tool.as_ref().unwrap_or(event);
    let details: String =
        [&line.path, &line.snippet].map(|text| show::optional(" ", text.as_ref())).concat();
    let reason = show::optional(" => ", line.reason.as_ref());
    let time = time.timestamp().strftime("%FT%TZ");
    show::inert(&format!(
        "{time} {source:6} {session:12.12} {role:19} {verdict:7} {what}{details}{reason}"
    ))
}
