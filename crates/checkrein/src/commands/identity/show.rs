//! `checkrein identity`.

use std::ops::ControlFlow;

use checkrein_store::{Digest, LogError};
use checkrein_tools::{Context, Failure, show};
use checkrein_trading::{
    AccountRef, Actor, Agent, Description, Entry, Identities, Identity, Ledger, Record,
};
use serde_json::{Value, json};

use super::explain;
use crate::{cli::Account, place::Place};

/// How many records back the latest agent is looked for.
const RECENT: u64 = 1000;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A stored identity's hash or its first digits, or a decision such as order:5 [default: the present one]
    #[arg(value_name = "ID")]
    id: Option<String>,
    /// Say what has changed since this identity [default: the one before the present one]
    #[arg(long, value_name = "EARLIER", num_args = 0..=1)]
    diff: Option<Option<String>>,
    /// List the stored identities, oldest first
    #[arg(long, conflicts_with_all = ["id", "diff"])]
    list: bool,
    /// Print JSON with the full description, on one line for each account
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    account: Account,
}

pub(super) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let context = &mut place.context(None)?;
    let identities = Identities::of(&context.home()?);
    if args.list {
        list(&identities, args.json);
        return Ok(());
    }
    if let Some(id) = &args.id {
        let description = stored(context, args, id)?;
        return print(context, args, None, &description);
    }
    context.review_desk()?;
    for name in args.account.each(context.harness()?)? {
        let mut description =
            identities.keep(context.harness()?.turn(AccountRef::Name(&name))?.rules());
        // A damaged ledger hides the latest agent, and no more than that.
        let ledger = Ledger::of(&context.home()?, &name);
        description.identity.agent = latest_agent(&ledger).ok().flatten().unwrap_or_default();
        print(context, args, Some(&name), &description)?;
    }
    Ok(())
}

fn list(identities: &Identities, json: bool) {
    let all: Vec<_> = identities.all().into_iter().map(|one| one.identity).collect();
    if json {
        return say!("{}", json!(all));
    }
    say!("{:<14}{:<14}{:<14}transition", "harness", "observation", "admission");
    for Identity { hash, observation, admission, transition, .. } in all {
        say!(
            "{}",
            [hash, observation, admission, transition].each_ref().map(Digest::short).join("  ")
        );
    }
}

fn stored(context: &mut Context, args: &Args, id: &str) -> Result<Description, Failure> {
    let identities = Identities::of(&context.home()?);
    let Some(subject) = id.parse().ok().filter(|_| !Identities::could_be(id)) else {
        return Ok(identities.find(id)?);
    };
    let identity = explain::find(context, &args.account, subject)?.identity;
    let mut description = identities.find(identity.hash.as_str())?;
    description.identity = identity;
    Ok(description)
}

fn print(
    context: &mut Context,
    args: &Args,
    account: Option<&str>,
    description: &Description,
) -> Result<(), Failure> {
    let (home, identity) = (context.home()?, &description.identity);
    let identities = Identities::of(&home);
    let earlier = match (&args.diff, account) {
        (None, _) => {
            say!(
                "{}",
                if args.json {
                    whole(account, description).to_string()
                } else {
                    hashes(account, identity)
                }
            );
            return Ok(());
        }
        (Some(Some(id)), _) => Some(stored(context, args, id)?),
        (Some(None), Some(account)) => before(&Ledger::of(&home, account), identity.hash)?
            .map(|hash| identities.find(hash.as_str()))
            .transpose()?,
        (Some(None), None) => {
            return Err(Failure::new("name the earlier identity: --diff EARLIER"));
        }
    };
    let differences =
        earlier.iter().flat_map(|one| one.differences(description, Some(&identities)));
    let differences: Vec<_> = differences.collect();
    let (earlier, whose) =
        (earlier.map(|one| one.identity), show::optional(" for account ", account));
    match earlier {
        _ if args.json => say!(
            "{}",
            json!({"account": account, "from": earlier, "to": identity, "differences": differences})
        ),
        None => say!("Harness {} is the first{whose}.", identity.hash.short()),
        Some(earlier) => {
            say!("From harness {} to {}{whose}:", earlier.hash.short(), identity.hash.short());
            let lines =
                differences.iter().map(|one| format!("  {}", show::inert(&one.to_string())));
            say!("{}", show::lines(lines, "  nothing changed"));
        }
    }
    Ok(())
}

fn hashes(account: Option<&str>, identity: &Identity) -> String {
    let Identity { hash, observation, admission, transition, agent } = identity;
    format!(
        "Harness {}{}\n  observation  {}  tools, rendering, instructions, roles, skills\n  \
         admission    {}  checks, mandate, accepted strategies\n  \
         transition   {}  accounting, fills, adapter\n  {}",
        hash.short(),
        show::optional(" of account ", account),
        observation.short(),
        admission.short(),
        transition.short(),
        show::inert(&agent.to_string()),
    )
}

fn whole(account: Option<&str>, description: &Description) -> Value {
    let Description { identity, observation, admission, transition, .. } = description;
    let parts =
        json!({"observation": observation, "admission": admission, "transition": transition});
    let mut whole = json!(identity);
    if let Some(keys) = whole.as_object_mut() {
        keys.extend([("account".into(), json!(account)), ("description".into(), parts)]);
    }
    whole
}

fn agent(record: Record) -> Option<Agent> {
    let Entry::Decision(decision) = record.event else { return None };
    (decision.by == Actor::Agent).then_some(decision.agent)
}

/// The latest identity in `ledger` that is not `present`. It looks ever further back.
fn before(ledger: &Ledger, present: Digest) -> Result<Option<Digest>, LogError> {
    let (log, mark) = (ledger.log(), format!(r#""identity":"{present}""#));
    let (mut found, mut until, mut count) = (None, log.seek(|_, _| true)?.lines, RECENT);
    while found.is_none() && until > 0 {
        let skipped = until.saturating_sub(count);
        log.read_from(log.seek(|line, _| line <= skipped)?, |line| {
            // Most are the present one's, and need not be parsed.
            if !str::from_utf8(line.json).is_ok_and(|json| json.contains(&mark)) {
                found = Some(Record::of(line)?.identity).filter(|&it| it != present).or(found);
            }
            Ok(if line.head.lines < until {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
        })?;
        (until, count) = (skipped, count * 2);
    }
    Ok(found)
}

fn latest_agent(ledger: &Ledger) -> Result<Option<Agent>, LogError> {
    let mut found = None;
    ledger.tail(RECENT, |_, record| {
        found = agent(record).or(found.take());
        ControlFlow::Continue(())
    })?;
    Ok(found)
}
