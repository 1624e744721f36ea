//! One login, whose token all processes of a home share.
//!
//! Whoever finds the token missing, old or refused takes a lock, looks again, and only then asks for
//! another. So any number of processes log in once.

use std::{
    path::PathBuf,
    sync::Mutex,
    time::{Duration as Wait, Instant},
};

use checkrein_market::{Duration, Time};
use checkrein_net::{Client, Request};
use checkrein_store::Durability;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    gateway,
    remote::{CallError, Line, Link, Secret, broker_time, held},
};

const HOST: &str = "https://api.topstepx.com";
const FORMAT: u32 = 1;
/// A token lasts 24 hours.
const RENEW_AFTER: Duration = Duration::hours(20);
/// A refused key is not tried again for this long, lest the account be locked.
const REFUSAL_LIFE: Duration = Duration::seconds(30);
/// A login's code for a fault of the broker's own.
const UNKNOWN_ERROR: u8 = 8;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Login {
    format: u32,
    at: Time,
    /// Or why there is none.
    token: Result<Secret, String>,
}

#[derive(Debug, Default)]
struct Known {
    /// For when the home cannot be written.
    login: Option<Login>,
    refused: Option<Secret>,
    /// The broker's clock less ours.
    skew: Duration,
}

#[derive(Debug)]
pub(super) struct Session {
    link: Link,
    line: Line,
    client: Client,
    path: PathBuf,
    known: Mutex<Known>,
}

impl Session {
    pub(super) fn new(link: Link, line: Line) -> Result<Self, CallError> {
        let client = Client::new(link.connection.host(HOST)?);
        let path = link.connection.session_path(&link.home);
        Ok(Self { link, line, client, path, known: Mutex::default() })
    }

    /// By the broker's clock.
    pub(super) fn now(&self) -> Time {
        self.link.clock.now() + held(&self.known).skew
    }

    /// Makes one call, after logging in if need be.
    pub(super) fn post(&self, path: &str, body: &Value, timeout: Wait) -> Result<Value, CallError> {
        let deadline = Instant::now() + timeout;
        let token = self.token(timeout)?;
        let request = Request::post(&format!("/api/{path}"), body).bearer(token.expose());
        let reply = self.send(&request, deadline, &token);
        if matches!(reply, Err(CallError::Unauthorised(_))) {
            self.distrust(token);
        }
        reply
    }

    /// The next call looks for a newer token, and logs in if there is none.
    pub(super) fn distrust(&self, token: Secret) {
        held(&self.known).refused = Some(token);
    }

    pub(super) fn token(&self, timeout: Wait) -> Result<Secret, CallError> {
        let (disk, deadline) = (self.link.home.disk(), Instant::now() + timeout);
        if let Some(login) = self.latest().filter(|login| self.stands(login)) {
            return login.token.map_err(CallError::Refused);
        }
        // A lock that is stuck must not keep an exit waiting, so this goes on without it.
        let _lock = disk.lock(&self.path.with_extension("lock"), timeout / 2);
        let old = match self.latest() {
            Some(login) if self.stands(&login) => return login.token.map_err(CallError::Refused),
            login => login.and_then(|login| login.token.ok()).filter(|old| !self.is_refused(old)),
        };
        let token = match old
            .and_then(|old| self.renew(old, deadline))
            .map_or_else(|| self.log_in(deadline), Ok)
        {
            Ok(token) => Ok(token),
            Err(CallError::Refused(why)) => Err(why),
            // Whatever became of the login, the call that needed it was not made.
            Err(CallError::Unclear(why)) => return Err(CallError::NotSent(why)),
            Err(error) => return Err(error),
        };
        let login = Login { format: FORMAT, at: self.link.clock.now(), token };
        let _ = disk.write_json(&self.path, &login, Durability::Cache);
        let mut known = held(&self.known);
        (known.login, known.refused) = (Some(login.clone()), None);
        login.token.map_err(CallError::Refused)
    }

    fn latest(&self) -> Option<Login> {
        let stored = self.link.home.disk().read_json::<Login>(&self.path).ok().flatten();
        let both = held(&self.known).login.clone().into_iter().chain(stored);
        let now = self.link.clock.now();
        both.filter(|login| login.format == FORMAT && login.at <= now).max_by_key(|login| login.at)
    }

    fn stands(&self, login: &Login) -> bool {
        let age = self.link.clock.now() - login.at;
        match &login.token {
            Ok(token) => age < RENEW_AFTER && !self.is_refused(token),
            Err(_) => age < REFUSAL_LIFE,
        }
    }

    fn is_refused(&self, token: &Secret) -> bool {
        held(&self.known).refused.as_ref() == Some(token)
    }

    /// Renewing keeps the session, and so the watcher's sockets, alive.
    fn renew(&self, old: Secret, deadline: Instant) -> Option<Secret> {
        self.line.count();
        let request =
            Request::new(checkrein_net::Method::POST, "/api/Auth/validate").bearer(old.expose());
        let reply = gateway::succeeded(self.send(&request, deadline, &old).ok()?, |_| "").ok()?;
        Some(reply.get("newToken").and_then(Value::as_str).map_or(old, Secret::new))
    }

    fn log_in(&self, deadline: Instant) -> Result<Secret, CallError> {
        self.line.count();
        let (user, key) = (&self.link.connection.key, &self.link.connection.secret);
        let body = json!({"userName": user.expose(), "apiKey": key.expose()});
        let reply = self.send(&Request::post("/api/Auth/loginKey", &body), deadline, key);
        // A refusal is remembered and holds up exits too, so only one that is about the key counts.
        let reply = match reply {
            Ok(reply) if reply.get("errorCode") == Some(&json!(UNKNOWN_ERROR)) => {
                Err(CallError::NotSent("the broker's login service failed".into()))
            }
            Ok(reply) => gateway::succeeded(reply, why_no_login),
            Err(CallError::Refused(why)) => Err(CallError::NotSent(why)),
            Err(error @ CallError::Unauthorised(_)) => Err(CallError::Refused(error.to_string())),
            Err(error) => Err(error),
        };
        let reply = reply.map_err(|error| self.line.clean(error))?;
        reply.get("token").and_then(Value::as_str).map(Secret::new).ok_or_else(CallError::garbled)
    }

    /// A complaint in the reply does not quote `secret`.
    fn send(
        &self,
        request: &Request,
        deadline: Instant,
        secret: &Secret,
    ) -> Result<Value, CallError> {
        let response =
            self.client.send(request, deadline.saturating_duration_since(Instant::now()))?;
        let local = self.link.clock.now();
        held(&self.known).skew = broker_time(&response, local) - local;
        CallError::check(&response)?;
        let mut reply = match response.json::<Value>() {
            Ok(reply) if response.is_success() || reply.get("errorCode").is_some() => reply,
            _ if response.is_success() => return Err(CallError::garbled()),
            _ => {
                return Err(CallError::Refused(format!(
                    "the broker answered HTTP {}",
                    response.status
                )));
            }
        };
        if let Some(Value::String(message)) = reply.get_mut("errorMessage") {
            *message = secret.hide_in(message);
        }
        Ok(reply)
    }
}

fn why_no_login(code: i64) -> &'static str {
    match code {
        1..=3 => {
            "the user name or API key is wrong; the user name is the platform's, not an email address"
        }
        7 => "there are agreements to sign on the platform first",
        9 => "this user has no API subscription",
        10 => "logging in with an API key is turned off for this user",
        _ => "the login was refused",
    }
}
