//! A program that a check talks to, which never outlasts the check.

use std::{io, process::Command, time::Duration};

use checkrein_store::{Bounds, Ending, Finished};
use serde_json::Value;

pub(super) struct Child(checkrein_store::Child);

impl Child {
    pub(super) fn start(command: &mut Command) -> io::Result<Self> {
        let bounds = Bounds::new(Duration::from_secs(60), 16 << 20);
        checkrein_store::Child::start(command, bounds).map(Self)
    }

    pub(super) fn send(&self, message: &Value) {
        self.0.send(format!("{message}\n").as_bytes());
    }

    /// Sends each JSON-RPC request once the one before is answered. Returns the last response.
    pub(super) fn ask(mut self, requests: &[Value]) -> io::Result<Value> {
        let mut last = Value::Null;
        for request in requests {
            self.send(request);
            let lines = std::iter::from_fn(|| self.0.line());
            let mut messages = lines.filter_map(|line| serde_json::from_slice::<Value>(&line).ok());
            match messages.find(|message| message.get("id") == request.get("id")) {
                Some(response) => last = response,
                None => return Err(complaint(&self.0.finish())),
            }
        }
        Ok(last)
    }

    /// All that it prints. To print nothing and fail is an error.
    pub(super) fn output(self) -> io::Result<String> {
        let finished = self.0.finish();
        match finished.ending {
            Ending::Exited(status) if status.success() || !finished.stdout.is_empty() => {
                Ok(String::from_utf8_lossy(&finished.stdout).trim_end().to_owned())
            }
            _ => Err(complaint(&finished)),
        }
    }
}

fn complaint(finished: &Finished) -> io::Error {
    io::Error::other(match (finished.ending, finished.complaint()) {
        (Ending::Exited(_), Some(complaint)) => complaint,
        (Ending::Exited(_), None) => "it ended silently".into(),
        (ending, _) => format!("it {ending}"),
    })
}
