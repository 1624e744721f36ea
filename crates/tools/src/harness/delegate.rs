//! Handing a task to another model. It outlasts a tool call, so a process of its own does it.

use std::{path::Path, time::Duration};

use checkrein_brokers::{Clock, SystemClock};
use checkrein_hosts::{
    delegate::{Choice, Delegation, LONGEST_PROMPT, Request, Routes, Standing},
    resolve,
};
use checkrein_research::read_in_desk;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{
    Context, Failure, Role, Server,
    arguments::LONGEST_DOCUMENT,
    fail,
    redact::holds_secret,
    table::{Call, Reply},
};

/// Agents can read it and cannot write it, so a response is as it was left.
const FOLDER: &str = ".checkrein/delegated";
/// Long enough to tell of a quick failure, and short enough to start several tasks.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const WAIT: Duration = Duration::from_secs(25);
const LONGEST_SHOWN: usize = 8000;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Delegate {
    /// Such as code or research
    kind: Option<String>,
    /// A .md or .txt prompt in the desk
    file: Option<String>,
    /// In place of file
    #[schemars(length(max = LONGEST_DOCUMENT))]
    prompt: Option<String>,
    /// Alone: waits for that task
    id: Option<String>,
}

impl Call for Delegate {
    const NAME: &str = "delegate";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str =
        "Hands a task to another model, which sees only the prompt. Tasks run in parallel.";
    /// Those who judge or send orders are kept away from outside text.
    const ROLES: &[Role] = &[
        Role::HeadManager,
        Role::MarketAnalyst,
        Role::NewsAnalyst,
        Role::FundamentalAnalyst,
        Role::StrategyResearcher,
    ];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let home = &context.home()?;
        let Some(desk) = context.options().desk.as_deref() else { fail!("this needs a desk") };
        let (kind, prompt) = match self {
            Self { id: Some(id), file: None, prompt: None, .. } => {
                let task = Delegation::open(home, &id)?;
                if !task.request.response.starts_with(desk.join(FOLDER)) {
                    fail!("task {id} is not of this desk");
                }
                return reply(&task, WAIT);
            }
            Self { kind: Some(kind), file: Some(file), prompt: None, id: None } => {
                (kind, read(desk, &file)?)
            }
            Self { kind: Some(kind), prompt: Some(prompt), file: None, id: None } => (kind, prompt),
            _ => fail!("give kind with either file or prompt, or else only id"),
        };
        // Here their providers would have tools, which the owner did not set them up with.
        if [Routes::TRIAGE, Routes::SUMMARY].contains(&kind.as_str()) {
            fail!("the route {kind} is for Checkrein's own use; choose another kind");
        }
        if holds_secret(&prompt) {
            fail!("the prompt seems to hold a key; leave it out");
        }
        let folder = desk.join(FOLDER);
        if resolve(&folder)? != folder {
            fail!("{FOLDER} must be a folder, not a link");
        }
        let task = Delegation::accept(home, SystemClock.now(), |id| {
            // A desk can be moved to another home, whose tasks are numbered alike.
            let own = folder.join(format!("{id}-{}", home.id()));
            let choice = Choice::Kind(kind.clone());
            Request {
                choice,
                prompt: prompt.clone(),
                folder: own.join("work"),
                response: own.join("response.md"),
            }
        })?;
        home.detach(&["delegate", "--accepted", &task.id], Default::default())?;
        reply(&task, FIRST_WAIT)
    }
}

/// The server can read what the agent cannot, so it reads only what is plainly a prompt.
fn read(desk: &Path, file: &str) -> Result<String, Failure> {
    let path = resolve(&desk.join(file))?;
    let is_prompt = |path: &&Path| path.extension().is_some_and(|end| end == "md" || end == "txt");
    let Some(inside) = path.strip_prefix(desk).ok().filter(is_prompt).and_then(Path::to_str) else {
        fail!("file must be a .md or .txt file in the desk")
    };
    // It follows no link, so one that is put in place after the check leads nowhere.
    let text = read_in_desk(desk, inside, LONGEST_PROMPT)?;
    text.ok_or_else(|| Failure(format!("there is no file {}", path.display())))
}

fn reply(task: &Delegation<'_>, patience: Duration) -> Result<Reply, Failure> {
    let (id, Request { folder, response: path, .. }) = (&task.id, &task.request);
    let response = match task.standing(SystemClock.now(), patience)? {
        Standing::Running => {
            let text = format!(
                "Task {id} is running. Start others if you wish, then call delegate with id \"{id}\"."
            );
            return Ok(Reply::new(text, json!({"id": id, "status": "running"})));
        }
        Standing::Interrupted => fail!("task {id} was interrupted; delegate it again"),
        Standing::Ended(ending) => ending.map_err(Failure)?,
    };
    let Some(by) = response.answered_by() else { fail!("{}", response.heading()) };
    // A part of it would lack the mark that ends outside text.
    let whole = Some(response.document()).filter(|whole| whole.len() <= LONGEST_SHOWN);
    let work = (!response.changes.is_empty()).then_some(folder);
    let text = format!(
        "Task {id} is done. Its response is in {}{}\n{}",
        path.display(),
        crate::show::optional(", and its files are in ", work.map(|folder| folder.display())),
        whole.clone().unwrap_or_else(|| response.heading()),
    );
    let json = json!({
        "id": id, "status": "done", "path": path, "folder": work, "provider": by.provider,
        "untrusted": response.untrusted, "response": whole,
    });
    Ok(Reply::new(text, json))
}
