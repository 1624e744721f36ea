//! Answers an agent host's hook events.
//!
//! 1. Safety fails closed: a tool call that cannot be understood is blocked.
//! 2. Plumbing fails open: a missing home, a full disk or a broken audit log blocks nothing.
//! 3. Losing the hook may block orders, but never frees one. The servers see to that.
//! 4. Only the owner's own typing grants anything.

mod briefing;
mod event;
mod guard;
mod hosts;
mod reserved;
mod tool_call;

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    io::Read,
    path::PathBuf,
};

pub use checkrein_hosts::Host;
use checkrein_store::input;
use checkrein_tools::{
    Context, Options, Proofs,
    audit::{Line, Log, Source, Verdict},
};
use serde_json::Value;

use crate::event::{Answer, Event, Kind};

/// No host sends a model's call that is anywhere near this large.
const LARGEST_PAYLOAD: usize = 32 << 20;
const MOST_VALUES: usize = 1_000_000;

#[derive(Debug, Clone)]
pub struct Hook {
    pub host: Host,
    /// The home and the desk.
    pub options: Options,
    /// Other homes' folder, which is as closed to an agent as its own home.
    pub homes: Option<PathBuf>,
    /// The host's, which its hooks inherit.
    pub environment: BTreeMap<OsString, OsString>,
}

impl Hook {
    /// What to print for one event, if anything.
    pub fn answer(&self, payload: impl Read) -> Option<Value> {
        let event = match parse(payload).and_then(|payload| hosts::read(self, payload)) {
            Ok(event) => event,
            // It may have been a tool call.
            Err(why) => return hosts::write(self.host, None, self.refuse_unread(&why)),
        };
        hosts::write(self.host, Some(&event.kind), self.handle(&event))
    }

    fn handle(&self, event: &Event) -> Answer {
        let (proofs, caller) = (Proofs::of(&self.options.home), &event.caller);
        let is_root = caller.agent.is_none();
        let logged = match &event.kind {
            Kind::ToolCall(call) => return tool_call::answer(self, event, call),
            Kind::Prompt(prompt) => return reserved::answer(self, event, prompt),
            Kind::Other => return Answer::Nothing,
            Kind::Briefing => return Answer::Context(briefing::text(&mut self.context())),
            Kind::Start if is_root => "run_start",
            Kind::Start => "child_start",
            Kind::Stop => {
                proofs.end_turn(caller);
                if is_root { "turn_end" } else { "child_end" }
            }
            Kind::End => {
                proofs.end_all_turns(caller);
                "run_end"
            }
        };
        self.log(self.line(logged, event));
        // opencode asks for its briefing apart, since it ignores what is said to a start.
        if matches!(event.kind, Kind::Start) && is_root && self.host != Host::Opencode {
            return Answer::Context(briefing::text(&mut self.context()));
        }
        Answer::Nothing
    }

    fn refuse_unread(&self, why: &str) -> Answer {
        let mut line = Line::new(Source::Hook, "unreadable");
        (line.host, line.verdict) = (Some(self.host.name().into()), Verdict::Blocked);
        line.reason = Some(why.into());
        self.log(line);
        Answer::deny(&format!("{why}. If this goes on, ask the owner to run `checkrein doctor`"))
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(OsStr::new(name))?.to_str()
    }

    fn context(&self) -> Context {
        Context::new(self.options.clone())
    }

    fn line(&self, name: &str, event: &Event) -> Line {
        let mut line = Line::new(Source::Hook, name);
        (line.host, line.role) = (Some(self.host.name().into()), event.caller.role);
        (line.session, line.agent) =
            (Some(event.caller.session.clone()), event.caller.agent.clone());
        line
    }

    fn log(&self, line: Line) {
        Log::of(&self.options.home).write(line);
    }
}

fn parse(payload: impl Read) -> Result<Value, String> {
    let unread = |why: &dyn std::fmt::Display| format!("the host's event cannot be read: {why}");
    let bytes = input::read_stream(payload, LARGEST_PAYLOAD).map_err(|why| unread(&why))?;
    // A hook that ran out of memory would block nothing.
    if bytes.len() > MOST_VALUES && input::json_values(&bytes) > MOST_VALUES {
        return Err(unread(&format_args!(
            "it has over {} million values",
            MOST_VALUES / 1_000_000
        )));
    }
    serde_json::from_slice(&bytes).map_err(|why| unread(&why))
}
