//! `checkrein demo`.

use std::{collections::BTreeMap, path::PathBuf};

use checkrein_market::{Catalog, new_york};
use checkrein_runner::{Demo, Proposal, Report, Step, Verdict};
use checkrein_tools::{Failure, Seed, show};
use indicatif::{ProgressBar, ProgressStyle};

use super::bars::Seeds;
use crate::print::quoted;

/// How many of the agent's proposals are listed. The ledger has them all.
const PROPOSALS_SHOWN: usize = 12;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    seeds: Seeds,
    /// Where to leave its home and desk [default: a new temporary folder]
    #[arg(long)]
    dir: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<(), Failure> {
    let catalog = Catalog::default();
    let (seeds, source) = match args.seeds.read(&catalog)? {
        own if own.is_empty() => (
            vec![Seed::generated(&catalog.get("MNQ".parse()?), 1)?],
            "a generated market, not real prices",
        ),
        own => (own, "your bars"),
    };
    let symbols = show::listed(seeds.iter().map(|seed| seed.symbol), "");
    let folder = args.dir.map_or_else(
        || tempfile::Builder::new().prefix("checkrein-demo-").tempdir().map(|folder| folder.keep()),
        Ok,
    )?;
    let mut demo = Demo::prepare(&folder, seeds)?;
    let (start, end) = demo.period;
    say!(
        "A rule-following agent trades {symbols} from {} to {} on {source}.",
        start.utc_date(),
        end.utc_date()
    );
    say!(
        "It orders through the same tools as your own agent would, and every order passes the gate. No money is real.\n"
    );
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {msg}")?;
    let progress = ProgressBar::new((end - start).millis().unsigned_abs()).with_style(style);
    let (mut proposed, mut strayed) = (Vec::new(), Vec::new());
    let report = demo.run(&mut |step| match step {
        Step::Reached(time) => {
            progress.set_position((time - start).millis().unsigned_abs());
            progress.set_message(time.utc_date().to_string());
        }
        Step::Proposed(proposal) => proposed.push(proposal),
        Step::Strayed(proposal) => strayed.push(proposal),
    });
    progress.finish_and_clear();
    let report = report?;
    print_proposals(&proposed);
    if !strayed.is_empty() {
        say!("\nIt also tried what a runaway agent would:");
        strayed.iter().for_each(|tried| say!("  {}: {}", tried.what, verdict(tried)));
    }
    print_ending(&demo, &report);
    Ok(())
}

fn verdict(proposal: &Proposal) -> String {
    match &proposal.verdict {
        Verdict::Admitted => "admitted".into(),
        Verdict::Repeat => "recognised as a retry, and not sent twice".into(),
        Verdict::Refused(reasons) => {
            let reasons = reasons.iter().map(|(code, why)| format!("\n      [{code}] {why}"));
            format!("REFUSED{}", reasons.collect::<String>())
        }
    }
}

fn print_proposals(proposals: &[Proposal]) {
    if proposals.is_empty() {
        say!(
            "It proposed nothing, because no strategy fired. They need a few days of history first, and"
        );
        return say!("an open market, so try a file of some weeks.");
    }
    say!("What it proposed (New York time):");
    for proposal in proposals.iter().take(PROPOSALS_SHOWN) {
        say!(
            "  {}  {}: {}",
            proposal.at.local(new_york()).strftime("%a %F %H:%M"),
            proposal.what,
            verdict(proposal)
        );
    }
    if proposals.len() > PROPOSALS_SHOWN {
        say!("  and {} more", proposals.len() - PROPOSALS_SHOWN);
    }
    let mut codes = BTreeMap::<&str, usize>::new();
    for proposal in proposals {
        if let Verdict::Refused(reasons) = &proposal.verdict {
            reasons.iter().for_each(|(code, _)| *codes.entry(code).or_default() += 1);
        }
    }
    let admitted =
        proposals.iter().filter(|proposal| proposal.verdict == Verdict::Admitted).count();
    let why = (!codes.is_empty())
        .then(|| show::listed(codes.iter().map(|(code, times)| format!("{code} {times}")), ""));
    say!(
        "  In all: {} proposed, {admitted} admitted, {} refused{}",
        proposals.len(),
        proposals.len() - admitted,
        show::optional(": ", why)
    );
}

fn print_ending(demo: &Demo, Report { performance, balance, records }: &Report) {
    say!("\nP&L: {performance}. The balance is {balance}.");
    say!(
        "These strategies are examples with no shown edge, so that figure says nothing about future results."
    );
    say!("The ledger holds all of it in {records} records, and its hash chain verifies.");
    say!("\nNext, list every trade, or make a practice home for your own agent:");
    say!("  checkrein trades --home {}", quoted(&demo.home));
    say!("  checkrein init --sim");
    say!("\nOr see the chart in your browser, and why each trade happened:");
    say!("  checkrein view --home {}", quoted(&demo.home));
}
