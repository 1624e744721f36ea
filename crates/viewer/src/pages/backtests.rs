//! Backtests: the reports that this home has kept.

use checkrein_lab::{Contents, Finding, Table};
use checkrein_market::{Date, Money, StrategyName};
use checkrein_tools::{Failure, Kept, Reports};
use maud::{Markup, html};

use super::{Page, Section};
use crate::{
    Visit,
    ui::{self, Column, Icon, Line, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "backtests",
    title: "Backtests",
    section: Section::Desk,
    icon: Icon::FLASK,
    live: false,
    render,
};

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let reports = Reports::of(&visit.home);
    let all = reports.list();
    let Some(id) = visit.parsed::<u64>("id")? else { return list(visit, &all) };
    let kept = all.iter().find(|kept| kept.id == id);
    let kept = kept.ok_or_else(|| Failure::new("that report is no longer kept"))?;
    Ok(report(visit, kept, &reports.contents(kept)?))
}

fn finding(finding: Finding) -> (Tone, &'static str) {
    match finding {
        Finding::TooFewTrades => (Tone::Neutral, "Too few trades"),
        Finding::Loses => (Tone::Bad, "Loses"),
        Finding::NoEdgeShown => (Tone::Warning, "No edge shown"),
        Finding::EdgeShown => (Tone::Good, "Edge shown"),
    }
}

fn list(visit: &Visit<'_>, all: &[Kept]) -> Result<Markup, Failure> {
    let strategy = visit.parsed::<StrategyName>("strategy")?;
    let is_wanted =
        |kept: &&Kept| strategy.is_none_or(|name| kept.headline.strategies.contains(&name));
    let (shown, paging) = ui::page_of(visit, all.iter().filter(is_wanted))?;
    let title = strategy.map_or("Reports".into(), |name| format!("Reports of {name}"));
    if paging.is_empty() {
        let name = strategy.as_ref().map_or("orb", StrategyName::as_str);
        let next = "Test a strategy on past bars, through the same gate and fills as paper trading. \
                    The latest hundred reports are kept here.";
        let command = visit.command(format!("backtest --strategy {name} --data FILE"));
        return Ok(ui::card(title, ui::empty("No backtests yet", next, Some(command))));
    }
    let rows = shown.into_iter().map(|Kept { id, made, headline, .. }| {
        let (tone, words) = finding(headline.finding);
        let about = html! {
            p { a href=(visit.link("backtests").with("id", id)) { (headline.title) } }
        };
        let figures = (
            ui::number(headline.trades),
            ui::r_multiple(headline.mean_r),
            ui::gain(headline.net_pnl),
        );
        cells![about, ui::badge(tone, words), figures.0, figures.1, figures.2, ui::moment(*made)]
    });
    let columns = [
        Column::prose("Backtest"),
        Column::text("Verdict"),
        Column::figure("Trades").minor(),
        Column::figure("Mean R").minor(),
        Column::figure("Net").minor(),
        Column::text("Run").minor(),
    ];
    Ok(ui::card(title, html! { (ui::table("Reports", columns, rows)) (paging) }))
}

fn report(visit: &Visit<'_>, Kept { made, headline, .. }: &Kept, contents: &Contents) -> Markup {
    let (tone, curve) = (finding(headline.finding).0, &contents.curve);
    let plot = |name, tone, start: f64, each: fn(&(Date, Money, Money)) -> f64| {
        let dollars: Vec<_> = std::iter::once(start).chain(curve.iter().map(each)).collect();
        let label = |point: usize| {
            curve.get(point.saturating_sub(1)).map(|day| ui::day(day.0)).unwrap_or_default()
        };
        ui::card_with(
            name,
            "At each day's close",
            ui::plot(&[Line { name, tone, dollars: &dollars }], label),
        )
    };
    html! {
        (ui::heading(ui::back(&visit.link("backtests"), "Backtests"), &headline.title, html! {
            span { "Run " (ui::moment(*made)) }
        }))
        (ui::notice(tone, "Verdict", html! { p { (contents.verdict) } }))
        div.stats {
            (ui::stat("Net P&L", ui::gain(headline.net_pnl), "After fees and slippage"))
            (ui::stat("Trades", ui::number(headline.trades), "Closed"))
            (ui::stat("Mean R", ui::r_multiple(headline.mean_r), "In losses at the first stop"))
            (ui::stat("Deepest drawdown", headline.max_drawdown.to_string(), "From close to close"))
        }
        div.halves {
            (plot("Equity", Tone::Info, contents.starting_balance.to_f64(), |day| day.1.to_f64()))
            (plot("Drawdown", Tone::Bad, 0.0, |day| -day.2.to_f64()))
        }
        (ui::card("Read this first", html! { div.markdown { ul { @for note in &contents.notes { li { (note) } } } } }))
        div.columns { @for one in &contents.tables { (table(one)) } }
    }
}

fn table(Table { headings, rows }: &Table) -> Markup {
    let Some((title, figures)) = headings.split_first() else { return html! {} };
    if figures.is_empty() {
        let pairs = rows.iter().filter_map(|row| Some(cells![row.first()?, row.get(1)?]));
        return ui::card(title, ui::facts(pairs));
    }
    let figures = figures.iter().map(|heading| Column::figure(heading));
    let columns: Vec<_> = std::iter::once(Column::text(title)).chain(figures).collect();
    let rows = rows.iter().map(|row| row.iter().map(|cell| html! { (cell) }));
    ui::card(title, ui::table(title, columns, rows))
}
