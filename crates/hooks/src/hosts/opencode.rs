//! opencode, whose plugin passes on its callbacks' arguments.
//!
//! A tool call names only its session, so what earlier events said of that session is kept in the
//! home. A session whose creation we did not see is never taken for a root.

use std::{fs, path::PathBuf, time::Duration};

use checkrein_store::{Digest, Durability, Home};
use checkrein_tools::Caller;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{take, text};
use crate::{
    Hook,
    event::{Event, Kind, Prompt, ToolCall, role_of},
};

const FORMAT: u32 = 1;
const FORGOTTEN_AFTER: Duration = Duration::from_hours(90 * 24);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Session {
    format: u32,
    is_root: bool,
    parent: Option<String>,
    agent: Option<String>,
    turn: Option<String>,
}

pub(super) fn read(hook: &Hook, mut payload: Value) -> Result<Event, String> {
    let id = text(&payload, "/input/sessionID")
        .or_else(|| text(&payload, "/input/properties/sessionID"));
    let id = id.or_else(|| text(&payload, "/input/properties/info/id")).unwrap_or_default();
    let sessions = Sessions(hook);
    let mut session = sessions.get(&id);
    let kind = match name(&payload).ok_or("the host's event has no name")?.as_str() {
        "session.created" => {
            let parent = text(&payload, "/input/properties/info/parentID");
            let agent = text(&payload, "/input/properties/info/agent");
            let created =
                Session { is_root: parent.is_none(), parent, ..session.unwrap_or_default() };
            session = Some(
                sessions.put(&id, Session { agent: created.agent.clone().or(agent), ..created }),
            );
            sessions.forget_old();
            Kind::Start
        }
        "chat.message" => {
            let (agent, turn) =
                (text(&payload, "/output/message/agent"), text(&payload, "/output/message/id"));
            let prompt = Prompt {
                text: typed(&payload).unwrap_or_default(),
                is_headless: payload.get("headless") != Some(&Value::Bool(false)),
                is_planning: agent.as_deref() == Some("plan"),
            };
            session =
                Some(sessions.put(&id, Session { agent, turn, ..session.unwrap_or_default() }));
            Kind::Prompt(prompt)
        }
        "experimental.chat.system.transform"
            if session.as_ref().is_none_or(|one| one.parent.is_none()) =>
        {
            Kind::Briefing
        }
        "tool.execute.before" => Kind::ToolCall(ToolCall::new(
            text(&payload, "/input/tool"),
            take(&mut payload, "/output/args"),
        )?),
        "session.idle" => Kind::Stop,
        "session.deleted" if session.as_ref().is_some_and(|session| session.is_root) => Kind::End,
        _ => Kind::Other,
    };
    let is_identified = session.is_some();
    let Session { is_root, parent, agent, turn, .. } = session.unwrap_or_default();
    let role = role_of(agent.as_deref(), is_root);
    let caller =
        Caller { agent: (!is_root).then(|| id.clone()), session: parent.unwrap_or(id), turn, role };
    Ok(Event { kind, caller, is_identified, folder: None })
}

/// As the plugin gives it, or else as the arguments' shape shows it.
fn name(payload: &Value) -> Option<String> {
    let shapes = [
        ("/output/message", "chat.message"),
        ("/output/args", "tool.execute.before"),
        ("/input/args", "tool.execute.after"),
    ];
    let by_shape = || {
        shapes
            .iter()
            .find(|(key, _)| payload.pointer(key).is_some())
            .map(|(_, name)| (*name).into())
    };
    text(payload, "/event").or_else(|| text(payload, "/input/type")).or_else(by_shape)
}

/// opencode marks what it adds itself, such as an attached file's text, as synthetic.
fn typed(payload: &Value) -> Option<String> {
    let is_typed = |part: &&Value| {
        part.get("type").is_some_and(|kind| kind == "text")
            && part.get("synthetic") != Some(&Value::Bool(true))
    };
    text(payload.pointer("/output/parts")?.as_array()?.iter().find(is_typed)?, "/text")
}

struct Sessions<'a>(&'a Hook);

impl Sessions<'_> {
    fn folder(&self) -> PathBuf {
        self.0.options.home.join("sessions")
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder().join(format!("{:.32}.json", Digest::of(id).as_str()))
    }

    fn get(&self, id: &str) -> Option<Session> {
        let session: Session = self.0.options.disk.read_json(&self.path(id)).ok()??;
        (session.format == FORMAT).then_some(session)
    }

    /// If it cannot be stored, the earlier record goes, since that may name another role.
    fn put(&self, id: &str, session: Session) -> Session {
        let (disk, session) = (&self.0.options.disk, Session { format: FORMAT, ..session });
        let is_home = Home::open(disk.clone(), &self.0.options.home).is_ok();
        if !is_home || disk.write_json(&self.path(id), &session, Durability::Cache).is_err() {
            let _ = fs::remove_file(self.path(id));
        }
        session
    }

    fn forget_old(&self) {
        for entry in fs::read_dir(self.folder()).into_iter().flatten().flatten() {
            let age = entry
                .metadata()
                .and_then(|file| file.modified())
                .ok()
                .and_then(|at| at.elapsed().ok());
            if age.is_some_and(|age| age > FORGOTTEN_AFTER) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
