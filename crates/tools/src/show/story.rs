//! A ledger's records in words.

use checkrein_kernel::{Change, Listing};
use checkrein_store::Digest;
use checkrein_trading::{Decision, Entry, Record, Rules, Ruling};

use super::{inert, listed, optional};

/// A line for each thing that the record tells.
pub fn record(record: &Record) -> Vec<String> {
    match &record.event {
        // Another release may have written it, and hashed the same rules otherwise.
        Entry::Rules(rules) => vec![now_in_force(rules, record.identity)],
        other => entry(other),
    }
}

fn now_in_force(rules: &Rules, hash: Digest) -> String {
    let earlier =
        (!rules.superseded.is_empty()).then_some("the earlier limits hold until the day ends");
    format!("the harness is now {}{}", hash.short(), optional("; ", earlier))
}

pub fn entry(entry: &Entry) -> Vec<String> {
    let line = match entry {
        Entry::Reported(reported) => return reported.changes.iter().map(change).collect(),
        Entry::Rules(rules) => now_in_force(rules, rules.hash()),
        Entry::Decision(decision) => self::decision(decision),
        Entry::Change(one) => change(one),
        Entry::Concerns(concerns) => {
            format!("needs attention: {}", listed(concerns, "nothing"))
        }
        Entry::Halted => "halted".into(),
        Entry::Resumed => "resumed".into(),
        Entry::SetAside { line, bytes, file } => {
            format!("line {line} was torn or damaged; {bytes} bytes were set aside in {file}")
        }
    };
    vec![inert(&line)]
}

fn decision(Decision { by, action, verdict, rationale, .. }: &Decision) -> String {
    let words = (!rationale.is_empty()).then(|| format!("{rationale:?}"));
    format!("{by}: {action} -> {}{}", ruling(verdict), optional(" | ", words))
}

pub fn ruling(verdict: &Ruling) -> String {
    match verdict {
        Ruling::Admitted(intent) => format!("admitted, {}", intent.request),
        Ruling::NeedsApproval(ticket) => format!("ticket {}", ticket.id),
        Ruling::Refused(refusals) => format!(
            "REFUSED {}",
            listed(refusals.iter().map(|why| format!("[{}] {why}", why.code())), "")
        ),
    }
}

pub fn change(change: &Change) -> String {
    match change {
        Change::DayBegan(span) => format!("trading day {} began", span.day),
        Change::Intended(intent) => format!("sent earlier, without the ledger: {}", intent.request),
        Change::Answered { order, answer } => format!("order {order}: {answer}"),
        Change::Listed(Listing { id, contract, side, kind, size, held }) => {
            format!(
                "order {id} is {}: {side} {size} {contract} {kind}",
                if *held { "waiting" } else { "working" }
            )
        }
        Change::Missed { order } => {
            format!("the broker's list does not show order {order} as expected")
        }
        Change::Lapsed { order } => format!("the change to order {order} did not happen"),
        Change::Ended { order, how } => format!("order {order} {how}"),
        Change::Filled(fill) => format!("filled {fill}"),
        Change::Marked { contract, price } => format!("{contract} ended the session at {price}"),
        Change::Split { contract, new, old } => format!("{contract} split {new}:{old}"),
        Change::Holding { contract, size, .. } => {
            format!("{size} {contract} is a long-term holding")
        }
        Change::HoldingUnlisted { contract, .. } => {
            format!("{contract} is no longer a long-term holding")
        }
        Change::Adopted { contract, stop } => {
            format!("adopted {contract}{}", optional(", stop ", *stop))
        }
        Change::Option(change) => change.to_string(),
        Change::Tripped(limit) => format!("{limit} was reached"),
        Change::Ticketed(ticket) => super::ticket(ticket),
        Change::Approved { ticket } => format!("the owner approved ticket {ticket}"),
        Change::TicketEnded { ticket, how } => format!("ticket {ticket} {how}"),
        Change::Armed { until } => format!("armed until {until}"),
        Change::Disarmed => "disarmed".into(),
        Change::Planned { symbol } => format!("the journal has a plan for {symbol}"),
        Change::Reviewed => "the journal has a review".into(),
        Change::AttemptBegan(attempt) => {
            format!("attempt {} began at {}", attempt.name, attempt.balance)
        }
        Change::AttemptStopped => "the attempt was stopped".into(),
        Change::DayRecorded { day, pnl } => format!("{day} was recorded as {pnl:+}"),
        Change::Peaked { equity } => format!("equity peaked at {equity}"),
        Change::CloseResumed { contract, .. } => format!("the close of {contract} goes on"),
    }
}
