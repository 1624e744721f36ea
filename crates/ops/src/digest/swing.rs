//! The swing desk in the digest: the regime, each screen, the tracker and the forward tests.

use checkrein_signals::Screen;
use checkrein_swing::state::{self, Desk};
use checkrein_tools::{
    Context, Failure,
    show::{self, Tracked, Tracker},
};

use super::{Day, Section};

/// Of each list of symbols.
const ROWS: usize = 10;

/// A home that has never written its state files has no such desk.
pub(super) fn sections(context: &mut Context, day: &Day<'_>) -> Result<Vec<Section>, Failure> {
    let home = context.home()?;
    if !state::folder(&home).exists() {
        return Ok(Vec::new());
    }
    let stale = state::rebuild(context).err();
    let stale = stale.map(|why| Section::new("State files", format!("NOT ALL REBUILT: {why}")));
    let desk = Desk(&home);
    let (screens, forward) = (desk.screens()?, desk.forward()?);
    let trackers = desk.trackers()?.map(|file| file.data).unwrap_or_default();
    let market = desk.regime()?.map(|regime| Section::new("Market", regime.to_string()));
    let screens = screens.values().map(|one| screen(one, day));
    let trackers = trackers.iter().filter(|(_, tracker)| !tracker.trades.is_empty());
    let trackers = trackers.map(|(account, one)| tracker(account, one, day));
    let forward = forward.iter().filter(|one| one.test.stopped_at.is_none()).map(|standing| {
        let lines = vec![standing.test.benchmark.to_string()];
        Section { lines, ..Section::new("Forward test", standing.to_string()) }
    });
    Ok(stale.into_iter().chain(market).chain(screens).chain(trackers).chain(forward).collect())
}

fn screen(screen: &Screen, day: &Day<'_>) -> Section {
    let title = format!("Screen {}", screen.strategy);
    if screen.day < day.date {
        return Section::new(title, format!("not screened since {}", screen.day));
    }
    let lists = [
        ("new", &screen.diff.new),
        ("repeat", &screen.diff.repeat),
        ("dropped", &screen.diff.dropped),
    ];
    let lists = lists.iter().filter(|(_, picks)| !picks.is_empty());
    let lists = lists.map(|(name, picks)| format!("; {name} {}", Screen::some_of(picks)));
    let headline = screen.counts() + &lists.collect::<String>();
    let episode = screen.episode.iter().map(|episode| format!("Episode: {episode}."));
    let lines =
        episode.chain(screen.warnings().map(|warning| format!("Note: {warning}"))).collect();
    let candidates = screen.candidates.iter().take(ROWS).map(|one| {
        let score = show::optional("", one.score.map(|score| format!("{score:.2}")));
        [one.pick().to_string(), one.status.to_string(), score, format!("{:.2}", one.close)]
    });
    let funnel = screen.funnel.iter().map(|step| {
        [
            format!("{}: {}", step.side, step.filter),
            step.rejected.to_string(),
            step.passed.to_string(),
        ]
    });
    let near = screen.near_misses.iter().take(ROWS);
    let near = near.map(|one| [format!("{} {}", one.symbol, one.side), one.miss.reason.clone()]);
    Section { lines, ..Section::new(title, headline) }
        .table(&["Candidate", "Signal", "Score", "Close"], candidates)
        .table(&["Step", "Rejected", "Left"], funnel)
        .table(&["Near miss", "Why"], near)
}

/// The trades that are open or closed today, and today's rolls.
fn tracker(account: &str, tracker: &Tracker, day: &Day<'_>) -> Section {
    let is_shown = |one: &&Tracked| one.row.exit_time.is_none_or(|at| day.period.contains(&at));
    let shown = tracker.trades.iter().filter(is_shown);
    let options = shown.clone().filter_map(|trade| trade.row.option.as_ref());
    let rolls = options.flat_map(|option| &option.rolls);
    let rolls = rolls.filter(|roll| day.period.contains(&roll.time));
    let lines: Vec<_> = rolls.map(|roll| format!("Rolled {roll}")).collect();
    let headline = format!("{tracker}; {} today", show::count(lines.len(), "roll"));
    let rows = shown.map(|trade| {
        let (row, option) = (&trade.row, &trade.row.option);
        [
            trade.title(),
            show::optional("", row.setup),
            format!("{:.0}", trade.days_held),
            show::optional("", option.as_ref().map(|option| option.rolls.len())),
            row.exit_reason.map_or("open".into(), |reason| reason.to_string()),
            trade.pnl.map_or("unpriced".into(), |pnl| format!("{pnl:+}")),
        ]
    });
    Section { lines, ..Section::new(format!("Tracker {account}"), headline) }
        .table(&["Trade", "Setup", "Days", "Rolls", "Exit", "P&L"], rows)
}
