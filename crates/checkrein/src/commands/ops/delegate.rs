//! `checkrein delegate`.

use std::path::{Path, PathBuf};

use checkrein_hosts::{
    delegate::{Choice, Delegation, Request, Routes},
    resolve,
};
use checkrein_store::{Home, each_at_once};
use checkrein_tools::{Failure, audit::Log, fail, redact, show};
use serde_json::json;

use crate::{place::Place, print::quoted};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A file with the whole task in it. Several run in parallel
    #[arg(value_name = "PROMPT", required_unless_present_any = ["edit", "accepted"])]
    prompts: Vec<PathBuf>,
    /// The kind of task, which names a route in delegate.toml
    #[arg(long)]
    kind: Option<String>,
    /// Ask only this provider, in place of a route
    #[arg(long, conflicts_with = "kind")]
    provider: Option<String>,
    /// The response file [default: beside the prompt, as NAME.response.md]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Where Codex or Claude Code may write [default: beside the prompt, as NAME.work]
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Open delegate.toml in your editor, and check it
    #[arg(long, conflicts_with = "prompts")]
    edit: bool,
    /// Do a task that the tool has recorded
    #[arg(long, hide = true, conflicts_with = "prompts")]
    accepted: Option<String>,
}

pub(super) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let home = &place.owners_context()?.home()?;
    if args.edit {
        let check = |bytes: &[u8]| Routes::parse(bytes).map(drop).map_err(Failure);
        return super::settings::edit_file(home, &Routes::path(home), Routes::FIRST, check);
    }
    if let Some(id) = &args.accepted {
        return Ok(Delegation::open(home, id)?.run(mask).map(drop)?);
    }
    let requests = requests(args, home, place)?;
    let work =
        |request: &Request| Delegation::accept(home, Log::now(), |_| request.clone())?.run(mask);
    let ends = each_at_once(&requests, work);
    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    for ((prompt, request), end) in args.prompts.iter().zip(&requests).zip(ends) {
        match &end {
            Ok(response) if response.answered_by().is_none() => {
                failures.push(format!("{}: {}", quoted(prompt), response.heading()));
            }
            Err(why) => failures.push(format!("{}: {why}", quoted(prompt))),
            Ok(response) if !args.json => {
                say!("{}\n{}", quoted(&request.response), response.heading())
            }
            Ok(_) => {}
        }
        let by = end.as_ref().ok().and_then(|response| response.answered_by());
        rows.push(json!({
            "prompt": prompt, "path": by.map(|_| &request.response), "provider": by.map(|by| &by.provider),
            "response": end.as_ref().ok(), "error": end.as_ref().err().map(ToString::to_string),
        }));
    }
    if args.json {
        say!("{}", json!({"tasks": rows}));
    }
    if !failures.is_empty() {
        fail!("{}", failures.join("\n"));
    }
    Ok(())
}

fn mask(text: &str) -> String {
    redact(text, usize::MAX)
}

/// Finds every mistake before anything is spent.
fn requests(args: &Args, home: &Home, place: &Place) -> Result<Vec<Request>, Failure> {
    let routes = Routes::load(home)?;
    let choice =
        args.provider.clone().map(Choice::Provider).or(args.kind.clone().map(Choice::Kind));
    let Some(choice) = choice else {
        let (kinds, program) = (show::listed(routes.kinds(), "none"), place.program());
        fail!(
            "say with --kind what the task is. This home has {kinds}; add more with `{program} delegate --edit`"
        )
    };
    routes.chain(&choice)?;
    if args.prompts.len() > 1 && (args.out.is_some() || args.folder.is_some()) {
        fail!(
            "--out and --folder are for one prompt; tasks that run in parallel each get their own"
        );
    }
    if let Some(folder) = args.folder.as_ref().filter(|folder| !folder.is_dir()) {
        fail!("there is no folder {}", quoted(folder));
    }
    let prompts = args.prompts.iter().map(|path| resolve(path)).collect::<Result<Vec<_>, _>>()?;
    let mut requests: Vec<Request> = Vec::new();
    for path in &prompts {
        let or_beside =
            |given: Option<&Path>, end| resolve(given.unwrap_or(&path.with_extension(end)));
        let (response, folder) = (
            or_beside(args.out.as_deref(), "response.md")?,
            or_beside(args.folder.as_deref(), "work")?,
        );
        if response.is_dir()
            || prompts.contains(&response)
            || requests.iter().any(|other| other.response == response)
        {
            fail!(
                "{} is a folder, a prompt or another's response, so it cannot take this one",
                quoted(&response)
            );
        }
        requests.push(Request {
            choice: choice.clone(),
            prompt: Request::read_prompt(home, path)?,
            folder,
            response,
        });
    }
    Ok(requests)
}
