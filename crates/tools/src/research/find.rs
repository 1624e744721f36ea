//! Searches, reads and verifies the trail.

use checkrein_market::Symbol;
use checkrein_research::trail::{Detail, Found, Id, Kind, Query, Record, Standing, Trail};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Moment,
    words::{self, card, inert_lines, untrusted},
};
use crate::{
    Context, Failure, Server, fail, show,
    table::{Call, Reply},
};

/// Characters of a reply to a read, and the fewest of those that go to the body.
const REPLY: usize = 9500;
const LEAST_BODY: usize = 1000;
const INPUTS_SHOWN: usize = 8;
const FAULTS_SHOWN: usize = 40;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ResearchSearch {
    /// Words, or an id to find what cites it. Without it, the newest
    #[serde(default)]
    #[schemars(length(max = 200))]
    query: String,
    #[schemars(with = "Option<String>", extend("enum" = Kind::ALL))]
    kind: Option<Kind>,
    #[schemars(with = "Option<String>")]
    symbol: Option<Symbol>,
    #[schemars(with = "Option<String>")]
    run: Option<Id>,
    /// Only what was known by this date or time
    cutoff: Option<Moment>,
    /// 10 by default
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
    #[schemars(range(max = 1_000_000))]
    offset: Option<usize>,
}

pub(super) fn card_json(found: &Found) -> Value {
    let record = found.record.as_ref();
    json!({
        "id": found.id,
        "standing": found.standing,
        "title": record.map(|record| &record.title),
        "summary": record.map(|record| &record.summary),
        "gist": record.map(words::gist),
        "symbol": record.and_then(|record| record.symbol),
        "author": record.map(|record| &record.author),
        "run": record.and_then(|record| record.run),
        "known": record.map(|record| record.known),
    })
}

impl Call for ResearchSearch {
    const NAME: &str = "research_search";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Searches the text of every record, and returns a card for each.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (trail, now) = (context.trail()?, context.now()?);
        let (offset, limit) = (self.offset.unwrap_or_default(), self.limit.unwrap_or(10));
        let mut found = trail.search(&Query {
            words: self.query,
            kind: self.kind,
            symbol: self.symbol,
            run: self.run,
            cutoff: self.cutoff.map(|cutoff| cutoff.by(now)),
            offset,
            limit: limit + 1,
        })?;
        let next = (found.len() > limit).then_some(offset + limit);
        found.truncate(limit);
        let cards = show::lines(found.iter().map(card), "Nothing matches.");
        let text = format!("{cards}{}", show::optional("\nThere are more, from offset ", next));
        let cards: Vec<_> = found.iter().map(card_json).collect();
        Ok(Reply::new(text, json!({"cards": cards, "nextOffset": next})))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ResearchRead {
    #[schemars(with = "String")]
    id: Id,
    /// Characters of a long body to skip
    offset: Option<usize>,
}

/// What a reader is given as its body. A run's is all that it sealed.
fn body(trail: &Trail, record: &Record, ancestors: &[Found]) -> String {
    let Detail::Run(run) = &record.detail else { return record.text().to_owned() };
    let brain =
        ancestors.iter().find_map(Found::sound).map(|brain| format!("## Brain\n\n{}", brain.body));
    let context = trail.context_of(run).unwrap_or_else(|why| Some(why.to_string()));
    let context = context.map(|text| {
        format!("## Investor Context\n\nPrivate: never quote it in a record.\n\n{text}")
    });
    let parts: Vec<_> = context.into_iter().chain(brain).chain([record.body.clone()]).collect();
    parts.join("\n\n").trim_end().to_owned()
}

/// As much of `body` as fits, where each line costs its mark too, and where the rest begins.
fn window(body: &str, offset: usize, mut room: usize) -> (String, Option<usize>) {
    let fits = |c: &char| {
        room = room.saturating_sub(if matches!(c, '\n' | '\t') { 4 } else { 1 });
        room > 0
    };
    let shown: String = body.chars().skip(offset).take_while(fits).collect();
    let end = offset.saturating_add(shown.chars().count());
    (shown, (end < body.chars().count()).then_some(end))
}

impl Call for ResearchRead {
    const NAME: &str = "research_read";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Reads any record, and verifies it and all that it rests on.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (trail, id) = (context.trail()?, self.id);
        let lineage = trail.lineage(id);
        let (found, ancestors) = (&lineage.subject, &lineage.ancestors);
        let Some(record) = &found.record else { fail!("{}", found.complaint()) };
        let is_vouched =
            found.standing.is_sound() || matches!(found.standing, Standing::Undermined(..));
        let latest = Some(trail.latest(id)).filter(|&latest| latest != id);
        let inputs =
            ancestors.iter().take(INPUTS_SHOWN).map(|found| format!("  {:.200}", card(found)));
        let more = ancestors.len().checked_sub(INPUTS_SHOWN).filter(|&more| more > 0);
        let head = format!(
            "{}{}{}\ntitle: {}{}\n{}{}{}",
            if found.standing.is_sound() { "" } else { "NOT VERIFIED: " },
            found.complaint(),
            show::optional(" Its latest version is ", latest),
            show::inert(&record.title),
            show::optional(
                "\nsummary: ",
                Some(show::inert(&record.summary)).filter(|text| !text.is_empty())
            ),
            words::facts_text(record),
            show::optional(
                "\nrests on:\n",
                Some(show::lines(inputs, "")).filter(|text| !text.is_empty())
            ),
            show::optional("\n  and ", more.map(|more| format!("{more} more"))),
        );
        let room = REPLY.saturating_sub(head.len()).max(LEAST_BODY);
        let (shown, next) =
            window(&body(&trail, record, ancestors), self.offset.unwrap_or_default(), room);
        let is_untrusted = id.kind() == Kind::Source || !is_vouched;
        let marked = if is_untrusted { untrusted(id, &shown) } else { inert_lines(&shown) };
        let text =
            format!("{head}\n\n{marked}{}", show::optional("\nThere is more, from offset ", next));
        let json = json!({
            "id": id, "standing": found.standing, "why": found.complaint(), "hash": record.hash,
            "latest": latest, "record": record, "restsOn": ancestors.iter().map(card_json).collect::<Vec<_>>(),
            "untrusted": is_untrusted, "body": if is_untrusted { marked } else { shown }, "nextOffset": next,
        });
        Ok(Reply::new(text, json))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ResearchVerify {}

impl Call for ResearchVerify {
    const NAME: &str = "research_verify";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Checks every record's receipt and inputs, and every dataset's file. It lists those that fail.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (count, faults) = context.trail()?.verify_all()?;
        let listed = faults
            .iter()
            .take(FAULTS_SHOWN)
            .map(|(id, why)| show::inert(&format!("{}: {why:.160}", id.path())));
        let text = match faults.len() {
            0 => format!("{} verified.", show::count(count, "record")),
            failed => format!(
                "{failed} of {} failed:\n{}",
                show::count(count, "record"),
                show::lines(listed, "")
            ),
        };
        let listed: Vec<_> =
            faults.iter().take(1000).map(|(id, why)| json!({"id": id, "why": why})).collect();
        let json = json!({"records": count, "failed": faults.len(), "faults": listed});
        Ok(Reply::new(text, json).refusal_if(!faults.is_empty()))
    }
}
