//! `checkrein replay` and `replay compare`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use checkrein_kernel::Preset;
use checkrein_lab::Bound;
use checkrein_market::{Catalog, Money};
use checkrein_runner::replay::{Comparison, Estimate, Figures, Replay, Report, Request};
use checkrein_store::{FileSystem, Home};
use checkrein_tools::{Failure, fail, show};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use crate::{
    commands::{bars::Seeds, mandate},
    place::Place,
    print::quoted,
};

const DISAGREEMENTS_SHOWN: usize = 10;

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    seeds: Seeds,
    /// Where its home and desk go. Repeat the command to resume it
    #[arg(long, required = true)]
    dir: Option<PathBuf>,
    /// A trading day or a time; earlier bars are history [default: after a warm-up]
    #[arg(long)]
    start: Option<Bound>,
    /// The last trading day, or a time [default: the last bar]
    #[arg(long)]
    end: Option<Bound>,
    /// Shift dates and prices, so that a model cannot recall what came next
    #[arg(long)]
    blind: bool,
    /// Say how many cycles it would take, and call no model
    #[arg(long)]
    estimate: bool,
    /// Dollars for a model in the whole replay. It then stops, and goes on if you raise this
    #[arg(long, value_name = "DOLLARS", default_value = "50", value_parser = super::agent::dollars)]
    max_total: Money,
    /// The limits to trade under [default: a preset]
    #[arg(long, value_name = "FILE")]
    mandate: Option<PathBuf>,
    /// The limits that `init` would write
    #[arg(long, value_name = "learn|topstep|swing", default_value_t, conflicts_with = "mandate")]
    preset: Preset,
    #[command(flatten)]
    agent: super::agent::Args,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Pair two finished replays bar by bar, and say what differs between them
    Compare {
        /// A replay's folder
        a: PathBuf,
        /// Another's
        b: PathBuf,
    },
}

pub(super) fn run(args: Args, place: &Place) -> Result<(), Failure> {
    if let Some(Command::Compare { a, b }) = &args.command {
        return compare([a, b], args.json);
    }
    if args.seeds.is_empty() {
        fail!("give the past bars to replay, as in --bars MNQ=nq.csv");
    }
    let (settings, folder) = (args.agent.settings()?, args.dir.unwrap_or_default());
    let given = args.mandate.as_deref().map(mandate::read).transpose()?;
    let seeds = args
        .seeds
        .read(&given.as_ref().map_or_else(Catalog::default, |(_, file)| file.catalog.clone()))?;
    let symbols: Vec<_> = seeds.iter().map(|seed| seed.symbol).collect();
    let mandate = given.map_or_else(|| args.preset.text(&symbols).into_bytes(), |(bytes, _)| bytes);
    let (start, end, blind, desk) =
        (args.start, args.end, args.blind, place.context(None)?.options().desk.clone());
    let most_spend = args.max_total;
    let request = Request { settings, seeds, mandate, desk, start, end, blind, most_spend };
    let mut replay = Replay::open(&folder, request, super::stop_flag()?)?;
    if replay.has_examples() {
        warn!("No strategy is meant for these bars, so three examples were fitted to them.");
    }
    warn!("{}: {}.", if replay.is_resumed { "Resuming" } else { "Replaying" }, replay.runner());
    let follower =
        replay.follower()?.map(|mut follower| finish(&mut follower, None)).transpose()?;
    let estimate = follower.as_ref().map(|follower| replay.estimate(follower)).transpose()?;
    let estimate = estimate.unwrap_or(Estimate { if_flat: 0, likely: 0, most: 0 });
    match (args.estimate, args.json) {
        (true, true) => say!("{}", json!(estimate)),
        (true, false) => say!("{}", expectation(estimate)),
        (false, json) => {
            warn!("{}", expectation(estimate));
            let report = finish(&mut replay, follower.as_ref())?;
            if json { say!("{}", report.summary()) } else { print_report(&report, &folder) }
        }
    }
    Ok(())
}

fn expectation(Estimate { if_flat, likely, most }: Estimate) -> String {
    if most == 0 {
        return "It will call no model.".into();
    }
    format!(
        "Expect about {}: {if_flat} if it never trades, and at most {most}. Each is one model call, and one more for each use of a tool.",
        show::count(likely, "cycle")
    )
}

fn finish(replay: &mut Replay, follower: Option<&Report>) -> Result<Report, Failure> {
    let (start, end) = replay.remaining()?;
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {msg}, {eta} left")?;
    let progress = ProgressBar::new((end - start).millis().unsigned_abs()).with_style(style);
    let report = replay.run(follower, &mut |time| {
        progress.set_position((time - start).millis().unsigned_abs());
        progress.set_message(time.utc_date().to_string());
    });
    progress.finish_and_clear();
    report?.ok_or_else(|| Failure::new("the replay was stopped; repeat the command to go on"))
}

/// A row for each figure, and a column for each of `columns`.
fn print_figures(columns: &[(&str, &Figures)]) {
    let width = columns.iter().map(|(name, _)| name.chars().count()).fold(12, usize::max) + 2;
    let line = |name: &str, cells: Vec<String>| {
        say!(
            "{name:<16}{}",
            cells.iter().map(|cell| format!("{cell:>width$}")).collect::<String>()
        );
    };
    line("", columns.iter().map(|(name, _)| show::inert(name)).collect());
    let rows: Vec<_> = columns.iter().map(|(_, figures)| figures.rows()).collect();
    for (index, (name, _)) in Figures::default().rows().iter().enumerate() {
        line(name, rows.iter().filter_map(|rows| Some(rows.get(index)?.1.clone())).collect());
    }
}

fn print_report(report: &Report, folder: &Path) {
    let outcome = &report.outcome;
    let (symbols, agent) = (show::listed(outcome.setup.bars.keys(), ""), &outcome.identity.agent);
    let model = show::inert(agent.model.as_deref().unwrap_or_default());
    let blind = if outcome.setup.blind.is_some() { ", blind" } else { "" };
    say!("Replay of {symbols} from {} to {}{blind}, by {model}\n", outcome.start, outcome.end);
    match &report.against_rules {
        Some(against) => {
            print_figures(&[("Agent", &outcome.figures), ("Rules", &against.a.figures)]);
            say!("\n{}\n{}", against.verdict(), against.pairing());
        }
        None => print_figures(&[("Rules", &outcome.figures)]),
    }
    for (index, (month, figures)) in
        outcome.months.iter().enumerate().filter(|_| outcome.months.len() > 1)
    {
        let trades = show::count(figures.trades as usize, "trade");
        say!(
            "{}{month}: {trades}, {:+}",
            if index == 0 { "\n" } else { "" },
            figures.net_of_cost()
        );
    }
    let refusals = outcome.refusals.iter().map(|(code, times)| format!("{code} {times}"));
    say!("\nRefusals: {}.", show::listed(refusals, "none"));
    outcome.attempt.iter().chain(&report.cautions()).for_each(|line| say!("{line}"));
    say!(
        "Harness {}. See it all: checkrein view --home {}",
        outcome.identity.hash.short(),
        quoted(&folder.join("home"))
    );
}

fn compare(folders: [&PathBuf; 2], json: bool) -> Result<(), Failure> {
    let open = |folder: &PathBuf| {
        let inner = folder.join("home");
        let home = Home::open(
            Arc::new(FileSystem::default()),
            if inner.is_dir() { &inner } else { folder },
        )
        .ok();
        match home.map(|home| Ok::<_, Failure>((Report::of(&home)?, home))).transpose()? {
            Some((Some(report), home)) => Ok((folder.display().to_string(), report.outcome, home)),
            _ => fail!("{} holds no finished replay; give the --dir of one", folder.display()),
        }
    };
    let [a, b] = folders.map(open);
    let (a, b) = (a?, b?);
    let comparison = Comparison::of((&a.0, &a.1), (&b.0, &b.1))?;
    for error in [&a.2, &b.2].into_iter().filter_map(|home| comparison.keep(home).err()) {
        warn!("warning: the viewer will not have this comparison: {error}");
    }
    if json {
        say!("{}", json!(comparison));
        return Ok(());
    }
    for (name, outcome, _) in [&a, &b] {
        let model = outcome.identity.agent.model.as_deref().unwrap_or("an unnamed model");
        say!("{}", show::inert(&format!("{name} was traded by {model}.")));
    }
    say!();
    print_figures(&[(&a.0, &a.1.figures), (&b.0, &b.1.figures)]);
    say!("\n{}\n{}\n{}", comparison.attribution(), comparison.verdict(), comparison.pairing());
    for one in comparison.disagreements.iter().take(DISAGREEMENTS_SHOWN) {
        say!("  {}  {} | {}", one.at, one.a.action, one.b.action);
    }
    Ok(())
}
