//! One request for a page: what was asked, and all that the page may read.

use std::{collections::BTreeMap, fmt, path::PathBuf, str::FromStr, sync::Arc};

use checkrein_brokers::Feed;
use checkrein_kernel::MandateFile;
use checkrein_market::Time;
use checkrein_store::Home;
use checkrein_tools::{Context, Failure, Options};
use checkrein_trading::AccountRef;

use crate::{
    account::Account,
    index::{Index, Indexes, Progress},
};

/// What stays the same from one request to the next.
#[derive(Debug)]
pub(crate) struct Site {
    pub(crate) options: Options,
    pub(crate) program: String,
}

#[derive(Debug)]
pub struct Visit<'a> {
    /// Its disk refuses every write and lock.
    pub home: Home,
    pub desk: Option<PathBuf>,
    /// By the home's clock.
    pub now: Time,
    pub mandates: Arc<MandateFile>,
    /// Why the mandate cannot be read, if the last good one is standing in.
    pub(crate) mandate_fault: Option<String>,
    /// The one that the reader has chosen.
    pub(crate) account: Account,
    pub(crate) index: Result<&'a Index, Progress>,
    pub(crate) feed: Arc<dyn Feed>,
    site: &'a Site,
    here: Link,
}

impl<'a> Visit<'a> {
    pub(crate) fn begin(
        site: &'a Site,
        indexes: &'a mut Indexes,
        path: &'static str,
        query: &str,
    ) -> Result<Self, Failure> {
        let pairs = form_urlencoded::parse(query.as_bytes());
        let pairs = pairs.map(|(name, value)| (name.into_owned(), value.trim().to_owned()));
        let here = Link { path, query: pairs.filter(|(_, value)| !value.is_empty()).collect() };
        let mut context = Context::onlooker(site.options.clone());
        let (home, now) = (context.home()?, context.now()?);
        let (mandates, fault) = context.harness()?.mandate()?;
        // A forward test's paper account must not hide the one with money in it.
        let usual = mandates.accounts.iter().min_by_key(|(_, one)| (!one.is_real(), one.id));
        let asked = here.query.get("account").or(usual.map(|(name, _)| name));
        let (name, _) = AccountRef::from(asked.map(String::as_str)).find(&mandates)?;
        let index = indexes.current(&home, name);
        let account = Account::read(context.harness()?.wiring(), &mandates, name, index, now)?;
        let feed = context.tapes()?;
        let (desk, mandate_fault) =
            (context.strategies().last_desk(), fault.map(|fault| fault.to_string()));
        Ok(Self { home, desk, now, mandates, mandate_fault, account, index, feed, site, here })
    }

    /// For readers that tools share, over the disk that refuses writes. Never take a turn with it:
    /// that would reach the broker.
    pub fn context(&self) -> Context {
        Context::onlooker(Options { desk: self.desk.clone(), ..self.site.options.clone() })
    }

    /// What the address gives for `name`, unless that is blank.
    pub fn asked(&self, name: &str) -> Option<&str> {
        self.here.query.get(name).map(String::as_str)
    }

    pub fn parsed<T: FromStr<Err: fmt::Display>>(&self, name: &str) -> Result<Option<T>, Failure> {
        let parsed = self.asked(name).map(str::parse).transpose();
        parsed.map_err(Failure::about(format!("`{name}` in the address cannot be used")))
    }

    /// To the page at `path`, for the same account.
    pub fn link(&self, path: &'static str) -> Link {
        let link = Link { path, query: BTreeMap::new() };
        match self.mandates.accounts.len() {
            ..=1 => link,
            _ => link.with("account", &self.account.name),
        }
    }

    /// The page of the decision on this line of the ledger.
    pub fn decision_link(&self, line: u64) -> Link {
        self.link("decisions").with("line", line)
    }

    /// To this page with its filters as they are, from the start of its lists.
    pub fn here(&self) -> Link {
        self.here.clone().without("page")
    }

    /// What a command that acts on one account needs at its end.
    pub fn naming_the_account(&self) -> String {
        let named = (self.mandates.accounts.len() > 1).then_some(&self.account.name);
        checkrein_tools::show::optional(" --account ", named)
    }

    /// The owner's command `checkrein WORDS`, as it must be typed to reach this home.
    pub fn command(&self, words: impl fmt::Display) -> String {
        format!("{} {words}", self.site.program)
    }
}

/// The address of a page. Values are encoded, so anybody's text may be one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    pub(crate) path: &'static str,
    pub(crate) query: BTreeMap<String, String>,
}

impl Link {
    pub fn with(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.query.insert(name.to_owned(), value.to_string());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.query.remove(name);
        self
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        write!(f, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}
