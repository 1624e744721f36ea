//! The prompts by which the owner grants a turn one call.

use checkrein_kernel::TicketId;
use checkrein_market::{Side, StrategyName};
use checkrein_research::{Name, trail::BrainAction};
use checkrein_tools::{Failure, Grant, Proofs, Role, Terms, audit::Verdict, fail, show};

use crate::{
    Hook,
    event::{Answer, Event, Prompt},
};

const MARK: &str = "$checkrein-";

enum Request {
    Activate(StrategyName),
    Approve(Terms),
    Brain(BrainAction, Name),
    Build(StrategyName),
}

/// The first line of `text` that is not blank, if it is a reserved prompt or an attempt at one.
pub(crate) fn line(text: &str) -> Option<&str> {
    text.trim_start().lines().next().filter(|line| line.starts_with(MARK))
}

pub(crate) fn answer(hook: &Hook, event: &Event, prompt: &Prompt) -> Answer {
    let (proofs, caller) = (Proofs::of(&hook.options.home), &event.caller);
    match caller.agent {
        None => proofs.end_all_turns(caller),
        Some(_) => proofs.end_turn(caller),
    }
    let mut logged = hook.line("prompt", event);
    let Some(typed) = line(&prompt.text) else {
        hook.log(logged);
        return Answer::Nothing;
    };
    logged.snippet = Some(typed.into());
    let granted = grant(hook, event, prompt, typed)
        .and_then(|grant| Ok(proofs.grant(caller, &grant).map(|()| grant)?));
    let text = match granted {
        Ok(grant) => {
            let (tool, arguments) = grant.call();
            logged.tool = Some(tool.into());
            let (guide, when) = match grant {
                Grant::Register { .. } => (Grant::CONNECTOR_GUIDE, "once the connector is written"),
                _ => ("", "now"),
            };
            format!(
                "{guide}Checkrein: the owner has granted this turn one call. Make it yourself, {when}: {tool} {arguments}"
            )
        }
        Err(why) => {
            let why = show::inert(&why.0);
            (logged.verdict, logged.reason) = (Verdict::Blocked, Some(why.clone()));
            format!(
                "Checkrein: this prompt granted nothing, because {why:.600}. Tell the owner so."
            )
        }
    };
    hook.log(logged);
    Answer::Context(text)
}

fn grant(hook: &Hook, event: &Event, prompt: &Prompt, typed: &str) -> Result<Grant, Failure> {
    if event.caller.agent.is_some() || event.caller.role != Some(Role::HeadManager) {
        fail!("only what the owner types to the Head Manager counts");
    }
    if prompt.is_headless {
        fail!("this run is not interactive");
    }
    if prompt.is_planning {
        fail!("the host is in plan mode");
    }
    match parse(typed)? {
        Request::Activate(name) => Grant::activate(&hook.context(), name),
        Request::Brain(action, name) => Grant::brain(&mut hook.context(), action, &name),
        Request::Build(name) => Grant::register(&mut hook.context(), name),
        Request::Approve(terms) => Grant::approve(&mut hook.context(), terms),
    }
}

/// More words are refused, because they might be a condition or a negation.
fn parse(line: &str) -> Result<Request, Failure> {
    match line.split_whitespace().collect::<Vec<_>>().as_slice() {
        ["$checkrein-strategy", name] => Ok(Request::Activate(name.parse()?)),
        ["$checkrein-strategy", ..] => fail!("the line must be just `$checkrein-strategy NAME`"),
        ["$checkrein-approve", words @ ..] => match terms(words) {
            Some(terms) => Ok(Request::Approve(terms)),
            None => fail!(
                "the line must repeat the ticket's side, size and symbol, as in `$checkrein-approve buy 1 MNQ`"
            ),
        },
        ["$checkrein-brain", action, name]
            if let Ok(action) = serde_json::from_value((*action).into()) =>
        {
            Ok(Request::Brain(action, name.parse()?))
        }
        ["$checkrein-brain", ..] => fail!(
            "the line must be just `$checkrein-brain ACTION NAME`, with install, activate, rollback or deactivate"
        ),
        ["$checkrein-build", name] => Ok(Request::Build(name.parse()?)),
        ["$checkrein-build", ..] => fail!("the line must be just `$checkrein-build NAME`"),
        _ => fail!(
            "the reserved prompts are `$checkrein-strategy`, `$checkrein-approve`, `$checkrein-brain` and `$checkrein-build`"
        ),
    }
}

fn terms(words: &[&str]) -> Option<Terms> {
    let (ticket, [side, size, symbol]) = words.split_last_chunk()?;
    let ticket = match ticket {
        [] => None,
        [number] => Some(TicketId(number.trim_start_matches('#').parse().ok()?)),
        _ => return None,
    };
    let side = [Side::Buy, Side::Sell]
        .into_iter()
        .find(|one| side.eq_ignore_ascii_case(&one.to_string()))?;
    Some(Terms {
        ticket,
        side,
        size: size.parse().ok()?,
        contract: symbol.to_uppercase().parse().ok()?,
    })
}
