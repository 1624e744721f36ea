//! Writes and reads the journal.

use checkrein_market::{Contract, Time};
use checkrein_trading::AccountRef;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Context, Failure, Server, fail,
    journal::{Journal, Kind, Note},
    show,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct JournalAdd {
    kind: Kind,
    #[schemars(length(min = 1, max = 4000))]
    text: String,
    /// Needed for a plan or a review if there are several accounts
    #[schemars(range(min = 1))]
    account_id: Option<u64>,
    /// Needed for a plan
    #[schemars(with = "Option<String>")]
    contract_id: Option<Contract>,
    order_id: Option<u64>,
    /// Such as setup:orb, result:loss or mistake:chased
    #[serde(default)]
    #[schemars(length(max = 20), inner(length(min = 1, max = 60)))]
    tags: Vec<String>,
}

impl Call for JournalAdd {
    const NAME: &str = "journal_add";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Adds to the journal. A mandate may demand a plan before an entry, and a review of each trade before the next.";
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Self { kind, text, account_id, contract_id, order_id, tags } = self;
        if text.trim().is_empty() {
            fail!("text is blank");
        }
        if kind == Kind::Plan && contract_id.is_none() {
            fail!("a plan needs the contractId that it is for");
        }
        let note = Note { ts: context.now()?, kind, text, account_id, contract_id, order_id, tags };
        let mut journal = Journal::of(&context.home()?);
        if matches!(kind, Kind::Plan | Kind::Review) {
            let mut turn =
                context.harness()?.turn(account_id.map_or(AccountRef::Only, AccountRef::Id))?;
            // The words come first, so that the gate never credits a plan that is not there.
            journal.add(&note)?;
            match contract_id.filter(|_| kind == Kind::Plan) {
                Some(contract) => turn.note_plan(contract.symbol)?,
                None => turn.note_review()?,
            }
        } else {
            journal.add(&note)?;
        }
        Ok(Reply::new(format!("Added: {note}"), &note))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct JournalRead {
    kind: Option<Kind>,
    tag: Option<String>,
    #[schemars(with = "Option<String>")]
    contract_id: Option<Contract>,
    /// ISO time with a zone
    #[schemars(with = "Option<String>")]
    since: Option<Time>,
    /// 50 by default
    #[schemars(range(min = 1, max = 500))]
    limit: Option<usize>,
}

impl Call for JournalRead {
    const NAME: &str = "journal_read";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Reads the journal, newest last. It searches the latest 5,000 notes.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let mut notes = Journal::of(&context.home()?).recent()?;
        notes.retain(|note| {
            self.kind.is_none_or(|kind| note.kind == kind)
                && self.tag.as_ref().is_none_or(|tag| note.tags.contains(tag))
                && self.contract_id.is_none_or(|wanted| {
                    note.contract_id.is_some_and(|contract| contract.symbol == wanted.symbol)
                })
                && self.since.is_none_or(|since| note.ts >= since)
        });
        notes.drain(..notes.len().saturating_sub(self.limit.unwrap_or(50)));
        Ok(Reply::new(show::lines(&notes, "No notes."), &notes))
    }
}
