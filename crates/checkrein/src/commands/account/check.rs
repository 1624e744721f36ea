//! `checkrein account check`. It takes no turn, since a turn may send what is due.

use checkrein_brokers::{
    Cursor, Report,
    remote::{Adapter, Connection, Link, Need, Tags},
};
use checkrein_kernel::{BrokerKind, CLOCK_TOLERANCE, Mandate, MandateFile};
use checkrein_market::{Duration, Instrument, Timeframe};
use checkrein_tools::{Failure, fail, show};
use checkrein_trading::Wiring;

use super::{add::describe, trial};
use crate::place::Place;

/// More would use up the broker's allowance of calls for prices.
const MOST_INSTRUMENTS: usize = 5;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What you called it in `account add` [default: all]
    name: Option<String>,
    /// Also place and cancel an order far from the market. Only on an account marked practice
    #[arg(long)]
    orders: bool,
    /// Do not ask before that order
    #[arg(long, short, requires = "orders")]
    yes: bool,
}

/// Prints each finding as it is made.
#[derive(Default)]
struct Findings {
    failures: usize,
}

impl Findings {
    fn note(&mut self, subject: impl std::fmt::Display, finding: Result<String, Failure>) {
        self.failures += usize::from(finding.is_err());
        let (mark, text) = finding.map_or_else(|why| ("FAIL", why.0), |text| ("ok", text));
        say!("  {mark:<4}  {subject}: {}", show::inert(&text));
    }
}

pub(super) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let home = super::real_home(&mut context)?;
    let (file, wiring) = (context.harness()?.mandate()?.0, context.harness()?.wiring());
    let outside = file.accounts.iter().filter(|(_, mandate)| mandate.broker != BrokerKind::Paper);
    let mut names: Vec<_> =
        outside.map(|(name, _)| name.clone()).chain(Connection::names(&home)).collect();
    names.sort();
    names.dedup();
    let known = show::listed(&names, "");
    names.retain(|name| args.name.as_ref().is_none_or(|wanted| wanted == name));
    let for_trial = match (names.as_slice(), args.orders) {
        _ if known.is_empty() => {
            fail!("no account is at a broker yet; `{} account add` connects one", place.program())
        }
        ([], _) => fail!("no account of that name is at a broker; name one of {known}"),
        ([name], true) => match file.accounts.get(name).filter(|mandate| mandate.practice) {
            Some(mandate) => Some((name, mandate)),
            None => {
                fail!("--orders is only for an account that is marked practice, and {name} is not")
            }
        },
        (_, true) => fail!("name one account for --orders: {known}"),
        (_, false) => None,
    };
    let mut findings = Findings::default();
    for name in &names {
        say!("{name}");
        if let Err(why) = examine(name, &file, wiring, &mut findings) {
            findings.note("connection", Err(why));
        }
    }
    if findings.failures > 0 {
        fail!(
            "{} failed; `{program} mandate edit` changes the instruments, and `{program} account add NAME` the keys",
            show::count(findings.failures, "check"),
            program = place.program()
        );
    }
    for_trial.map_or(Ok(()), |(name, mandate)| {
        trial::run(name, mandate, &file.catalog, wiring, args.yes)
    })
}

fn examine(
    name: &str,
    file: &MandateFile,
    wiring: &Wiring,
    findings: &mut Findings,
) -> Result<(), Failure> {
    let link = Link::named(&wiring.home, &wiring.clock, name)?;
    let (account, broker) = (link.clone().check()?, link.connection.broker);
    let (adapter, mandate) = (link.open()?, file.accounts.get(name));
    let found = format!("{broker} account {}", describe(&account));
    findings.note(
        "login",
        if account.can_trade || mandate.is_none() { Ok(found) } else { Err(Failure(found)) },
    );
    if let Some(mandate) = mandate {
        let mut broker = adapter.clone().broker(Tags::new(&wiring.home, name));
        broker.configure(mandate, &file.catalog);
        let report = broker.report(Cursor::Time(wiring.clock.now() - Duration::hours(24)))?;
        findings.note("clock", clock(&report, wiring));
        findings.note("positions", positions(&report));
        findings.note("orders", orders(&report));
    }
    // A connection with no mandate is there for the paper accounts.
    let is_served = |other: &&Mandate| {
        mandate.map_or(other.broker == BrokerKind::Paper, |own| own.id == other.id)
    };
    let symbols = file.accounts.values().filter(is_served).flat_map(|mandate| &mandate.instruments);
    let instruments = symbols.map(|&symbol| file.catalog.get(symbol));
    for instrument in
        instruments.filter(|one| mandate.is_some() || adapter.covers(one)).take(MOST_INSTRUMENTS)
    {
        findings.note(instrument.front(wiring.clock.now()), prices(&*adapter, &instrument, wiring));
    }
    Ok(())
}

fn clock(report: &Report, wiring: &Wiring) -> Result<String, Failure> {
    let now = wiring.clock.now();
    match (now - report.time).max(report.time - now) {
        error if error > CLOCK_TOLERANCE => {
            fail!("this machine's is {error} from the broker's; set it right")
        }
        _ => Ok("within a minute of the broker's".into()),
    }
}

fn positions(report: &Report) -> Result<String, Failure> {
    let rows = report.positions.as_ref().and_then(|rows| {
        rows.iter()
            .map(|row| Some(format!("{} {}", row.size?, row.contract)))
            .collect::<Option<Vec<_>>>()
    });
    rows.map(|rows| show::listed(rows, "none"))
        .ok_or_else(|| Failure::new("the list cannot be read"))
}

fn orders(report: &Report) -> Result<String, Failure> {
    let Some(orders) = &report.orders else {
        fail!("the list of orders or of fills cannot be read")
    };
    if orders.foreign.iter().any(|order| order.other_home) {
        fail!("another Checkrein home has orders here, so entries are refused");
    }
    Ok(format!(
        "{} of Checkrein's and {} of yours are working",
        orders.working.len(),
        orders.foreign.len()
    ))
}

fn prices(
    adapter: &dyn Adapter,
    instrument: &Instrument,
    wiring: &Wiring,
) -> Result<String, Failure> {
    let (now, need) = (wiring.clock.now(), Need::patient());
    let contract = instrument.front(now);
    if !adapter.covers(instrument) {
        fail!("this broker does not trade it");
    }
    adapter.discrepancy(instrument, contract, need)?.map_or(Ok(()), |why| Err(Failure(why)))?;
    let Some(quote) = adapter.quote(instrument, contract, need)? else {
        fail!("the broker has no price for it")
    };
    let days = adapter.bars(
        instrument,
        contract,
        Timeframe::Day,
        now - Duration::hours(7 * 24)..now,
        need,
    )?;
    let shut =
        if instrument.calendar.session_at(now).is_some() { "" } else { "; its market is shut" };
    Ok(format!(
        "bid {}, ask {} at {}; {} this week{shut}",
        quote.bid,
        quote.ask,
        quote.at,
        show::count(days.len(), "daily bar")
    ))
}
