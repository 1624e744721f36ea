//! The ways of reaching the owner.

use std::{env, fmt, process::Command, time::Duration as Wait};

use checkrein_net::{Address, Client, Request, Response};
use checkrein_store::{Alert, Bounds, Child, Home, Severity, Words};
use checkrein_tools::{Failure, fail, redact, show};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::surroundings;

pub(super) const PATIENCE: Wait = Wait::from_secs(15);
/// With its heading it fits Telegram's 4,096 characters.
const LONGEST_TEXT: usize = 3500;
/// Discord refuses more.
const LONGEST_CONTENT: usize = 2000;
const TELEGRAM: &str = "https://api.telegram.org";

#[derive(Clone, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum Channel {
    Desktop { least: Option<Severity> },
    Telegram { least: Option<Severity>, token: String, chat: Value, url: Option<Address> },
    Webhook { least: Option<Severity>, url: Address, bearer: Option<String> },
    Command { least: Option<Severity>, command: Words },
}

/// Its kind alone, since the rest may be secret.
impl fmt::Debug for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind())
    }
}

impl Channel {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Desktop { .. } => "desktop",
            Self::Telegram { .. } => "telegram",
            Self::Webhook { .. } => "webhook",
            Self::Command { .. } => "command",
        }
    }

    /// The least severity that it takes.
    pub fn least(&self) -> Severity {
        let (Self::Desktop { least }
        | Self::Telegram { least, .. }
        | Self::Webhook { least, .. }
        | Self::Command { least, .. }) = self;
        least.unwrap_or(Severity::Info)
    }

    /// `Ok` only if the service has said that it took the alert.
    pub(super) fn send(&self, home: &Home, alert: &Alert) -> Result<(), Failure> {
        let alert = redacted(alert);
        let name = home.path().file_name().unwrap_or_default().display();
        let Alert { at, severity, account, code, text } = &alert;
        let title = format!("Checkrein {severity}: {account} in {name}");
        let message = format!("{title}\n{text}\n{at}");
        match self {
            Self::Desktop { .. } => run(&mut notifier(home, &title, &alert), ""),
            Self::Telegram { token, chat, url, .. } => {
                let url = url.clone().map_or_else(|| TELEGRAM.parse(), Ok)?;
                telegram(url, token.trim(), chat, &message)
            }
            Self::Webhook { url, bearer, .. } => {
                // Slack shows `text`, in which these three are markup, and Discord shows `content`.
                let escaped =
                    message.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                let content: String = message.chars().take(LONGEST_CONTENT).collect();
                let body = json!({
                    "v": 1, "home": name.to_string(), "alert": alert,
                    "text": escaped, "content": content, "allowed_mentions": {"parse": []},
                });
                let request =
                    bearer.iter().fold(Request::post("", &body), |to, key| to.bearer(key));
                call(url, &request).map(drop)
            }
            Self::Command { command: words, .. } => {
                let mut command = words.command(&surroundings(home))?;
                command.env("CHECKREIN_ALERT_CODE", code);
                run(
                    command.env("CHECKREIN_ALERT_SEVERITY", severity.to_string()),
                    &(message + "\n"),
                )
            }
        }
    }
}

/// `alert` as it may be shown or sent: with no secret, and nothing that a terminal would obey.
pub fn redacted(alert: &Alert) -> Alert {
    let text = show::lines(redact(&alert.text, LONGEST_TEXT).lines().map(show::inert), "");
    Alert { text, account: show::inert(&alert.account), ..alert.clone() }
}

pub(super) fn call(url: &Address, request: &Request) -> Result<Response, Failure> {
    let response = Client::new(url.clone()).send(request, PATIENCE)?;
    if !response.is_success() {
        let reply: Value = response.json().unwrap_or_default();
        let why = reply.get("description").and_then(Value::as_str);
        let why = show::optional(": ", why.map(|why| show::inert(&redact(why, 200))));
        fail!("{url} answered with status {}{why}", response.status);
    }
    Ok(response)
}

fn telegram(url: Address, token: &str, chat: &Value, text: &str) -> Result<(), Failure> {
    if token.contains(|c: char| !c.is_ascii_alphanumeric() && !":_-".contains(c)) {
        fail!("the token holds a character that no bot's token has");
    }
    // With no parse mode it is plain text, and with no preview an address in it is not fetched.
    let body =
        json!({"chat_id": chat, "text": text, "link_preview_options": {"is_disabled": true}});
    let reply = call(&url, &Request::post(&format!("/bot{token}/sendMessage"), &body))?;
    if reply.json::<Value>().unwrap_or_default().get("ok") != Some(&Value::Bool(true)) {
        fail!("{url} did not say that it took the message");
    }
    Ok(())
}

fn notifier(home: &Home, title: &str, alert: &Alert) -> Command {
    if env::consts::OS == "macos" {
        let show = "display notification (item 2 of argv) with title (item 1 of argv)";
        let mut command = Command::new("osascript");
        command.args(["-e", "on run argv", "-e", show, "-e", "end run", title, &alert.text]);
        return command;
    }
    let mut command = Command::new("notify-send");
    // The watcher has no environment, and this is where the session's bus is found.
    if env::var_os("XDG_RUNTIME_DIR").is_none() {
        command.env("XDG_RUNTIME_DIR", format!("/run/user/{}", rustix::process::getuid().as_raw()));
    }
    command.envs(surroundings(home).variables);
    let urgency = if alert.severity == Severity::Urgent { "critical" } else { "normal" };
    // A notification's body is read for backslashes, and then as markup.
    let body = alert.text.replace('\\', r"\\").replace('&', "&amp;").replace('<', "&lt;");
    command.args(["--app-name=Checkrein", "--urgency", urgency, "--", title, &body]);
    command
}

fn run(command: &mut Command, input: &str) -> Result<(), Failure> {
    let program = command.get_program().display().to_string();
    let bounds = Bounds { ends_on_flood: false, ..Bounds::new(PATIENCE, 4 << 10) };
    let finished =
        Child::run(command, input.as_bytes(), bounds).map_err(Failure::about(&program))?;
    if !finished.ending.is_success() {
        let why = finished.complaint().map(|why| show::inert(&redact(&why, 200)));
        fail!("{program} {}{}", finished.ending, show::optional(": ", why));
    }
    Ok(())
}
