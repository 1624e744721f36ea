//! Alerts: what was raised, and how its delivery stands.

use checkrein_ops::{
    InForce, Name, Settings,
    alerts::{Channel, Channels, Queue, redacted},
};
use checkrein_store::{Alert, Severity};
use checkrein_tools::Failure;
use maud::{Markup, html};

use super::{Page, Section};
use crate::{
    Visit,
    ui::{self, Column, Icon, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "alerts",
    title: "Alerts",
    section: Section::System,
    icon: Icon::ALERT,
    live: true,
    render,
};

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let is_wanted = |alert: &Alert| {
        visit.asked("severity").is_none_or(|asked| asked == alert.severity.to_string())
    };
    let (shown, paging) =
        ui::page_of(visit, visit.home.recent_alerts()?.into_iter().rev().filter(is_wanted))?;
    let tabs = ui::tabs(
        visit,
        "severity",
        [("", "All"), ("urgent", "Urgent"), ("warning", "Warnings"), ("info", "Info")],
    );
    let columns = [
        Column::text("Time"),
        Column::text("Severity"),
        Column::text("About").minor(),
        Column::prose("Alert"),
    ];
    let body = match paging.is_empty() {
        true => ui::empty(
            "No alerts",
            "Whatever needs you, and the daily digest, is listed here.",
            None,
        ),
        false => {
            html! { (ui::table("Alerts", columns, shown.iter().map(redacted).map(row))) (paging) }
        }
    };
    Ok(html! { (channels(visit)) (ui::card_with("Latest alerts", tabs, body)) })
}

pub(super) fn tone(severity: Severity) -> Tone {
    match severity {
        Severity::Info => Tone::Info,
        Severity::Warning => Tone::Warning,
        Severity::Urgent => Tone::Bad,
    }
}

fn row(Alert { at, severity, account, text, .. }: Alert) -> [Markup; 4] {
    let text = html! {
        @for (nth, line) in text.lines().enumerate() { p.muted[nth > 0].small[nth > 0] { (ui::line(line)) } }
    };
    cells![
        at.parse().map(ui::moment).unwrap_or_default(),
        ui::badge(tone(severity), ui::words(severity)),
        account,
        text
    ]
}

fn channels(visit: &Visit<'_>) -> Markup {
    let InForce { settings, fault } = Channels::load(&visit.home);
    let row = |(name, channel): (&Name, &Channel)| {
        let queue = Queue::read(&visit.home, name);
        let state = match (&queue.trouble, queue.sent) {
            (Some(why), _) => html! { (ui::status(Tone::Bad, "Failing")) " " (why) },
            (None, 0) => ui::status(Tone::Neutral, "Nothing sent yet"),
            (None, _) => ui::status(Tone::Good, "Delivering"),
        };
        cells![name, channel.kind(), state, queue.sent, queue.waiting()]
    };
    let columns = [
        Column::text("Channel"),
        Column::text("Kind").minor(),
        Column::prose("State"),
        Column::figure("Sent").minor(),
        Column::figure("Waiting"),
    ];
    html! {
        @if let Some(why) = fault {
            (ui::notice(Tone::Bad, "alerts.toml has a mistake, so its last good version is in force", ui::verbatim(&why.0)))
        }
        @if settings.channels.is_empty() {
            (ui::notice(Tone::Warning, "No channel is set, so alerts do not reach you", ui::command(visit.command("alerts edit"))))
        } @else {
            (ui::card("Channels", ui::table("Channels", columns, settings.channels.iter().map(row))))
        }
    }
}
