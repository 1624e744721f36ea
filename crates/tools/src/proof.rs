//! How a hook, which knows who is calling, tells a server, which does not.
//!
//! 1. A proof is a file in the home, where no agent can read or write, under a random name.
//! 2. Presenting it removes it, whether or not it fits, so of any number of takers one has it.
//! 3. It fits one tool and its exact arguments, and ends with its turn or after five minutes.
//! 4. Nothing is synced: a proof that is lost only means a refusal.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use checkrein_brokers::{Clock, SystemClock};
use checkrein_market::{Duration, Time};
use checkrein_store::{Digest, input};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{Grant, Role};

/// The argument that carries a proof.
pub const PROOF: &str = "proof";
const LARGEST_FILE: usize = 4 << 20;
const FORMAT: u32 = 1;
/// Long enough for the owner to answer a host's own permission prompt.
const PROOF_LIFE: Duration = Duration::minutes(5);
const GRANT_LIFE: Duration = Duration::hours(1);

/// One agent in one turn, as its host tells it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    pub session: String,
    /// `None` for the root agent.
    pub agent: Option<String>,
    pub turn: Option<String>,
    /// `None` for a subagent that is not one of ours.
    pub role: Option<Role>,
}

impl Caller {
    /// File names begin with the session and the agent, so that ending a turn reads no file.
    fn session_prefix(&self) -> String {
        format!("{:.8}", Digest::of(&self.session).as_str())
    }

    fn prefix(&self) -> String {
        format!("{}{:.8}", self.session_prefix(), Digest::of_json(&self.agent).as_str())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Proof {
    pub(crate) caller: Caller,
    call: Digest,
    pub(crate) grant: Option<Grant>,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    issued: Time,
    contents: T,
}

/// Why a call is not proven.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unproven {
    Absent,
    Unknown,
    OtherCall,
}

impl Unproven {
    pub(crate) const CODE: &str = "no_proof";
    pub(crate) const HINT: &str = "Only Checkrein's hook can supply one. Ask the owner to run `checkrein doctor`. Exits still work.";

    pub(crate) fn why(self) -> &'static str {
        match self {
            Self::Absent => "this call carries no proof of its caller's role",
            Self::Unknown => "this call's proof is unknown, spent or out of date",
            Self::OtherCall => "this call's proof was made for other arguments",
        }
    }

    /// In the form of the gate's refusals.
    pub(crate) fn text(self) -> String {
        format!("[{}] {}. {}", Self::CODE, self.why(), Self::HINT)
    }
}

#[derive(Debug, Clone)]
pub struct Proofs {
    folder: PathBuf,
}

impl Proofs {
    pub fn of(home: &Path) -> Self {
        Self { folder: home.join("proofs") }
    }

    /// Returns the text to pass as the call's [`PROOF`].
    pub fn issue(
        &self,
        caller: &Caller,
        tool: &str,
        arguments: &Map<String, Value>,
        grant: Option<Grant>,
    ) -> io::Result<String> {
        let token = format!("{}{:.32}", caller.prefix(), Digest::random()?.as_str());
        let proof = Proof { caller: caller.clone(), call: digest(tool, arguments), grant };
        self.put(&token, &proof).map(|()| token)
    }

    /// Takes the proof out of `arguments`, and spends it.
    pub(crate) fn spend(
        &self,
        tool: &str,
        arguments: &mut Map<String, Value>,
    ) -> Result<Proof, Unproven> {
        let token = arguments.shift_remove(PROOF);
        let token = token.as_ref().and_then(Value::as_str).filter(|token| !token.is_empty());
        let token = token.ok_or(Unproven::Absent)?;
        let is_token = token.bytes().all(|byte| byte.is_ascii_hexdigit());
        let proof = is_token.then(|| self.take(token, PROOF_LIFE, |_: &Proof| true)).flatten();
        let proof = proof.ok_or(Unproven::Unknown)?;
        if proof.call == digest(tool, arguments) { Ok(proof) } else { Err(Unproven::OtherCall) }
    }

    /// Keeps what the owner has just granted to this turn.
    pub fn grant(&self, caller: &Caller, grant: &Grant) -> io::Result<()> {
        self.put(&grant_name(caller), &(caller, grant))
    }

    /// Uses up this turn's grant, if it covers the call.
    pub fn claim(
        &self,
        caller: &Caller,
        tool: &str,
        arguments: &Map<String, Value>,
    ) -> Option<Grant> {
        let fits = |(to, grant): &(Caller, Grant)| to == caller && grant.covers(tool, arguments);
        self.take(&grant_name(caller), GRANT_LIFE, fits).map(|(_, grant)| grant)
    }

    /// Revokes all that one agent holds.
    pub fn end_turn(&self, caller: &Caller) {
        self.revoke(&caller.prefix());
    }

    /// Revokes all that a session's agents hold.
    pub fn end_all_turns(&self, caller: &Caller) {
        self.revoke(&caller.session_prefix());
    }

    /// What a host that crashed left behind goes too.
    fn revoke(&self, prefix: &str) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            let is_old = |age: std::time::Duration| Duration::from(age) > GRANT_LIFE;
            if entry.file_name().to_string_lossy().starts_with(prefix) || age().is_some_and(is_old)
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn put(&self, name: &str, contents: &impl Serialize) -> io::Result<()> {
        let stored = Stored { format: FORMAT, issued: SystemClock.now(), contents };
        let bytes = serde_json::to_vec(&stored)?;
        let write = || fs::write(self.folder.join(name), &bytes);
        write().or_else(|_| {
            // Another hook may just have made it.
            let _ = DirBuilder::new().mode(0o700).create(&self.folder);
            write()
        })
    }

    fn take<T: DeserializeOwned>(
        &self,
        name: &str,
        life: Duration,
        wanted: impl FnOnce(&T) -> bool,
    ) -> Option<T> {
        let path = self.folder.join(name);
        let bytes = input::read_plain(&path, LARGEST_FILE).ok()?;
        let stored: Stored<T> = serde_json::from_slice(&bytes).ok()?;
        let is_taken = wanted(&stored.contents) && fs::remove_file(&path).is_ok();
        let is_fresh = (Duration::ZERO..life).contains(&(SystemClock.now() - stored.issued));
        (is_taken && is_fresh && stored.format == FORMAT).then_some(stored.contents)
    }
}

/// Not hexadecimal, so it cannot be presented as a proof.
fn grant_name(caller: &Caller) -> String {
    format!("{}.grant", caller.prefix())
}

/// The same however a host reorders keys or respells numbers between the hook and the server.
fn digest(tool: &str, arguments: &Map<String, Value>) -> Digest {
    fn respell(value: &mut Value) {
        let whole = value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 1e15);
        match (value, whole) {
            (value, Some(whole)) => *value = (whole as i64).into(),
            (Value::Array(items), _) => items.iter_mut().for_each(respell),
            (Value::Object(object), _) => object.values_mut().for_each(respell),
            _ => {}
        }
    }
    let others = arguments.iter().filter(|(name, _)| *name != PROOF);
    let mut arguments: Value = others.map(|(name, value)| (name.clone(), value.clone())).collect();
    respell(&mut arguments);
    arguments.sort_all_objects();
    Digest::of_json(&(tool, arguments))
}
