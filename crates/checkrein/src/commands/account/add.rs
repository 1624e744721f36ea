//! `checkrein account add`. Nothing is stored until the keys have worked and the mandate is valid.

use std::collections::BTreeMap;

use checkrein_brokers::{
    Connector, ConnectorName, Cursor,
    remote::{AccountSummary, Connection, Link, Need, Tags},
};
use checkrein_kernel::{Attempt, BrokerKind, MandateFile, Preset};
use checkrein_market::{Contract, Symbol};
use checkrein_net::Address;
use checkrein_store::{Durability, Home};
use checkrein_tools::{Failure, fail, show};
use checkrein_trading::{AccountRef, Harness};

use super::{combine, keys, mandate::Tables};
use crate::{commands::bars::symbol, place::Place};

#[derive(Debug, clap::Args)]
#[command(after_help = "It asks for the two keys, or reads them as two lines from a pipe.")]
pub(crate) struct Args {
    /// What to call it here
    #[arg(value_parser = plain_name)]
    name: String,
    /// projectx (TopstepX), alpaca or mcp
    #[arg(long, value_parser = outside_broker)]
    broker: Option<BrokerKind>,
    /// Use this address in place of all the broker's hosts. HTTPS, or HTTP on this machine
    #[arg(long)]
    url: Option<String>,
    /// For alpaca: the keys are for live trading, not paper
    #[arg(long, conflicts_with = "practice")]
    live: bool,
    /// For mcp: the connector [default: the only one]
    #[arg(long, value_name = "NAME")]
    connector: Option<ConnectorName>,
    /// The broker's id or name of the account, if the login has several
    #[arg(long, value_name = "ID")]
    account: Option<String>,
    /// No real money and no paid evaluation rides on it, so entries need no approval
    #[arg(long)]
    practice: bool,
    /// Its first limits: learn (limits only), topstep or swing
    #[arg(long, default_value_t)]
    preset: Preset,
    /// What it may trade [default: MNQ,MES or, at alpaca, SPY,QQQ]
    #[arg(long, value_name = "SYMBOLS", value_delimiter = ',', value_parser = symbol)]
    instruments: Vec<Symbol>,
    /// Take only prices from it, for paper accounts. It gets no mandate and no orders
    #[arg(long, conflicts_with_all = ["practice", "preset", "instruments"])]
    feed_only: bool,
    #[command(flatten)]
    combine: combine::Args,
}

fn plain_name(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    (is_plain && (1..=64).contains(&text.len()))
        .then(|| text.into())
        .ok_or("a name is up to 64 letters, digits, - and _")
}

fn outside_broker(text: &str) -> Result<BrokerKind, &'static str> {
    match text.to_lowercase().as_str() {
        "projectx" | "topstepx" => Ok(BrokerKind::ProjectX),
        "alpaca" => Ok(BrokerKind::Alpaca),
        "mcp" => Ok(BrokerKind::Mcp),
        _ => Err(
            "it is projectx, alpaca or mcp; a paper account needs only `checkrein mandate edit`",
        ),
    }
}

pub(super) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let (home, name) = (super::real_home(&mut context)?, &args.name);
    let harness = context.harness()?;
    let (file, broken) = harness.mandate()?;
    let (old, is_listed) =
        (Connection::read(&home, name).ok().flatten(), file.accounts.contains_key(name));
    if let Some(error) = broken.filter(|_| !is_listed) {
        return Err(error.into());
    }
    if (is_listed || args.feed_only) && args.combine.has_figures() {
        fail!("this only saves keys; an evaluation's figures go to `checkrein combine start`");
    }
    let connection = args.connection(&home, &file, old.as_ref())?;
    let mut link = Link { home: home.clone(), clock: harness.wiring().clock.clone(), connection };
    let adapter = link.clone().open()?;
    let kept = old.filter(|_| is_listed);
    let account = args.choose(adapter.accounts(Need::patient())?, kept.as_ref())?;
    link.connection.account.clone_from(&account.id);
    link.connection.since = kept.map_or_else(|| link.clock.now(), |kept| kept.since);
    if !args.feed_only {
        refuse_twins(&link, name, &file)?;
    }
    if is_listed || args.feed_only {
        link.connection.save(&home, name)?;
        let effect = if is_listed {
            "Its mandate is unchanged."
        } else {
            "Paper accounts and tools now take their prices from it."
        };
        say!("Saved the keys of {name}. {effect}");
    } else {
        add(args, harness, &link, &account, place)?;
        adapter.advice().iter().for_each(|advice| say!("- {advice}"));
    }
    say!("Next: {} account check {name}", place.program());
    Ok(())
}

impl Args {
    /// What is not given stays as it was.
    fn connection(
        &self,
        home: &Home,
        file: &MandateFile,
        old: Option<&Connection>,
    ) -> Result<Connection, Failure> {
        let (name, stated) =
            (&self.name, file.accounts.get(&self.name).map(|mandate| mandate.broker));
        let Some(broker) = self.broker.or(old.map(|old| old.broker)).or(stated) else {
            fail!("say whose it is: --broker projectx, alpaca or mcp");
        };
        if let Some(stated) = stated
            .filter(|&stated| stated != broker || stated == BrokerKind::Paper || self.feed_only)
        {
            fail!("the mandate already has a {stated} account {name}; choose another name");
        }
        if (self.live && broker != BrokerKind::Alpaca)
            || (self.connector.is_some() && broker != BrokerKind::Mcp)
        {
            fail!("--live is only for alpaca, and --connector only for mcp");
        }
        let old = old.filter(|old| old.broker == broker);
        // A parser's own complaint would quote an address that may hold a password.
        let url = self
            .url
            .as_deref()
            .map(str::parse::<Address>)
            .transpose()
            .map_err(Failure::about("--url"))?;
        let connector = match self
            .connector
            .map(|name| name.to_string())
            .or(old.and_then(|old| old.connector.clone()))
        {
            None if broker == BrokerKind::Mcp => Some(only_connector(home)?),
            named => named,
        };
        let (key, secret) = keys::read(broker)?;
        let mut connection = Connection::new(broker, key, secret);
        connection.url = url.or(old.and_then(|old| old.url.clone()));
        (connection.live, connection.connector) =
            (self.live || old.is_some_and(|old| old.live), connector);
        Ok(connection)
    }

    /// A ledger belongs to one account for life, so new keys must reach the one that `kept` did.
    fn choose(
        &self,
        mut accounts: Vec<AccountSummary>,
        kept: Option<&Connection>,
    ) -> Result<AccountSummary, Failure> {
        say!(
            "{}",
            show::lines(
                accounts.iter().map(|account| format!("  {}", describe(account))),
                "The login has no active account."
            )
        );
        let wanted = match self.account.clone().or(kept.map(|kept| kept.account.clone())) {
            None if accounts.len() > 1 && !self.feed_only => Some(ask_which(&accounts)?),
            wanted => wanted,
        };
        accounts.retain(|one| wanted.as_ref().is_none_or(|wanted| is_called(one, wanted)));
        match (accounts.into_iter().next(), kept) {
            (Some(one), Some(kept)) if one.id != kept.account => {
                fail!(
                    "{} is the broker's account {}; add another under a new name",
                    self.name,
                    kept.account
                )
            }
            (Some(one), _) => Ok(one),
            (None, _) => fail!(
                "these keys reach no account{}; check the keys, and the account's id at the broker",
                show::optional(" ", wanted)
            ),
        }
    }
}

fn is_called(account: &AccountSummary, typed: &str) -> bool {
    account.id == typed || account.name.eq_ignore_ascii_case(typed)
}

/// A slip is asked about again, since starting over means typing the keys again.
fn ask_which(accounts: &[AccountSummary]) -> Result<String, Failure> {
    while let Some(typed) = keys::ask("Which account (its id or name)")? {
        if accounts.iter().any(|account| is_called(account, &typed)) {
            return Ok(typed);
        }
        warn!("That is none of those above. Type one as it is listed, or nothing to give up.");
    }
    fail!("this login has several accounts; choose one with --account ID")
}

pub(super) fn describe(account: &AccountSummary) -> String {
    let AccountSummary { id, name, balance, can_trade } = account;
    let locked = if *can_trade { "" } else { ", which the broker does not let trade" };
    show::inert(&format!("{name} (id {id}){}{locked}", show::optional(", balance ", *balance)))
}

fn only_connector(home: &Home) -> Result<String, Failure> {
    match Connector::all(home).as_slice() {
        [only] => Ok(only.name.to_string()),
        [] => fail!("there is no connector yet; see `checkrein connector register --help`"),
        _ => fail!("there are several connectors; name one with --connector"),
    }
}

/// Two mandates on one account would each allow the whole of their limits.
fn refuse_twins(link: &Link, name: &str, file: &MandateFile) -> Result<(), Failure> {
    let ours = &link.connection;
    let is_twin = |(other, theirs): &(String, Connection)| {
        other != name
            && file.accounts.contains_key(other)
            && (theirs.broker, &theirs.url, &theirs.account)
                == (ours.broker, &ours.url, &ours.account)
    };
    match Connection::all(&link.home).into_iter().find(is_twin) {
        Some((other, _)) => fail!("this home already trades that account as {other}"),
        None => Ok(()),
    }
}

/// What is in the account now.
pub(super) fn holdings(link: &Link, name: &str) -> Result<BTreeMap<Contract, i64>, Failure> {
    let report = link.clone().open()?.broker(Tags::new(&link.home, name)).report(Cursor::Start)?;
    let unread = || Failure::new("the broker's positions or orders cannot be read; try again");
    if report.orders.ok_or_else(unread)?.foreign.iter().any(|order| order.other_home) {
        fail!("another Checkrein home has orders on this account; flatten it from there first");
    }
    let rows = report.positions.ok_or_else(unread)?.into_iter().filter(|row| row.size != Some(0));
    rows.map(|row| Ok((row.contract, row.size.ok_or_else(unread)?))).collect()
}

fn add(
    args: &Args,
    harness: &mut Harness,
    link: &Link,
    account: &AccountSummary,
    place: &Place,
) -> Result<(), Failure> {
    let (home, name, broker, (file, _)) =
        (&link.home, &args.name, link.connection.broker, harness.mandate()?);
    if home.account(name).exists() {
        fail!("an earlier account's records are kept under the name {name}; choose another");
    }
    let prop = args.combine.profile(account, &file)?;
    if args.practice && prop.is_some() {
        fail!(
            "{} is an evaluation, which is paid for; leave out --practice",
            show::inert(&account.name)
        );
    }
    let attempt =
        prop.as_ref().map(|prop| args.combine.attempt(prop, account, &file)).transpose()?;
    // The owner may have been slow to answer, and nothing before the holdings may count as a fill.
    let mut link = link.clone();
    link.connection.since = link.clock.now();
    let holdings = holdings(&link, name)?;
    let held =
        show::listed(holdings.iter().map(|(contract, size)| format!("{size} {contract}")), "");
    // A holding's loss counts toward no limit, and it is never closed.
    if attempt.is_some() && !holdings.is_empty() {
        fail!(
            "the evaluation holds {held}, so its floor could not be guarded; add it once it is flat"
        );
    }
    let ids = || file.accounts.values().map(|mandate| mandate.id);
    let id = account
        .id
        .parse()
        .ok()
        .filter(|id| (1..1 << 31).contains(id) && ids().all(|used| used != *id));
    let id = id.unwrap_or(ids().max().unwrap_or_default() + 1);
    let usual =
        if broker == BrokerKind::Alpaca { Preset::Swing } else { args.preset }.default_symbols();
    let symbols = if args.instruments.is_empty() { &usual } else { &args.instruments };
    let (practice, preset, holdings) = (args.practice, args.preset, &holdings);
    let tables =
        Tables { name, id, broker, practice, prop: prop.as_deref(), holdings, preset, symbols };
    append(harness, &tables, &link)?;
    let (program, symbols) = (place.program(), show::listed(symbols, ""));
    say!(
        "Added {name}, accountId {id}, to trade {symbols} within the {preset} limits. `{program} mandate edit` changes them."
    );
    say!(
        "{}",
        if practice {
            "It is marked practice, so agents trade it without asking you."
        } else {
            "It counts as REAL MONEY: every entry needs your approval or an arm."
        }
    );
    if !holdings.is_empty() {
        say!("It already holds {held}. These are listed as yours, and Checkrein never sells them.");
    }
    if attempt.is_none() && broker == BrokerKind::ProjectX && !practice {
        say!(
            "No prop firm's floor is guarded on it. If it has one, run `{program} combine start --account {name}`."
        );
    }
    attempt.map_or(Ok(()), |attempt| follow(harness, name, attempt, &program))
}

fn append(harness: &Harness, tables: &Tables<'_>, link: &Link) -> Result<(), Failure> {
    let (adapter, path) = (link.clone().open()?, link.home.mandate());
    let (bytes, _) = crate::commands::mandate::read(&path)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0.trim_end().to_owned() + "\n" + &tables.text();
    let catalog = harness.check_mandate(text.as_bytes(), &path)?.catalog;
    if let Some(symbol) =
        tables.symbols.iter().find(|&&symbol| !adapter.covers(&catalog.get(symbol)))
    {
        fail!(
            "{} does not trade {symbol}, which is taken for a {}; give others with --instruments",
            tables.broker,
            catalog.get(*symbol).kind
        );
    }
    link.connection.save(&link.home, tables.name)?;
    Ok(link.home.disk().write(&path, text.as_bytes(), Durability::Synced)?)
}

fn follow(
    harness: &mut Harness,
    name: &str,
    attempt: Attempt,
    program: &str,
) -> Result<(), Failure> {
    let by_hand = format!("run `{program} combine start --account {name} --balance B --floor F`");
    let mut turn = harness.turn(AccountRef::Name(name))?;
    turn.begin_attempt(attempt)
        .map_err(|error| Failure(format!("{error}; it takes no entry until you {by_hand}")))?;
    turn.view().prop.iter().for_each(|prop| say!("{}", show::prop(prop)));
    say!("Check that floor against the firm's dashboard, since no API gives it.");
    Ok(())
}
