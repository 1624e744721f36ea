//! Each account's day.

use checkrein_tools::{Context, Failure, History, Performance, show};
use checkrein_trading::{AccountRef, Attributed};

use super::{Day, Section, clock};

pub(super) fn sections(context: &mut Context, day: &Day<'_>) -> Result<Vec<Section>, Failure> {
    let names = context.harness()?.account_names()?;
    let of = |name: &String| {
        let title = format!("Account {name}");
        section(context, name, &title, day)
            .unwrap_or_else(|why| Section::new(title, format!("COULD NOT BE READ: {why}")))
    };
    Ok(names.iter().map(of).collect())
}

fn section(
    context: &mut Context,
    name: &str,
    title: &str,
    day: &Day<'_>,
) -> Result<Section, Failure> {
    let home = context.home()?;
    let turn = context.harness()?.turn(AccountRef::Name(name))?;
    let (view, standing) = (turn.view(), show::account(&turn));
    drop(turn);
    let history = History::read(&home, name, day.period.clone())?;
    let closed = Performance::of(history.trades.iter().map(|closed| &closed.trade));
    let result = if closed.trades == 0 { "no closed trades".into() } else { closed.to_string() };
    let tickets = (!view.tickets.is_empty()).then(|| show::count(view.tickets.len(), "ticket"));
    let headline = format!(
        "{result}; {}{}{}; {}",
        show::count(view.positions.len(), "open position"),
        show::optional("; ", tickets),
        show::optional("; equity ", view.equity),
        show::authority(&view),
    );
    let row = |Attributed { trade, .. }: &Attributed| {
        let (at, reason) = trade.exit.unzip();
        [
            show::optional("", at.map(clock)),
            format!("{} {} {}", trade.side.direction(), trade.size, trade.contract),
            trade.entry_price().to_string(),
            trade.exit_price().to_string(),
            format!("{:+}", trade.net()),
            show::optional("", reason),
            show::optional("", trade.setup),
        ]
    };
    let section = Section {
        lines: standing.lines().map(String::from).collect(),
        ..Section::new(title, headline)
    };
    Ok(section.table(
        &["Closed", "Trade", "In", "Out", "Net", "Why", "Setup"],
        history.trades.iter().map(row),
    ))
}
