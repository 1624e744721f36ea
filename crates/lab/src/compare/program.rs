//! A side that is another program, spoken to over its standard input and output.

use std::{borrow::Cow, env, time::Duration};

use checkrein_store::{Bounds, Child};
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    Hello, Move, Outcome, Runtime, Setting,
    protocol::{PROTOCOL, Request, Tried},
};
use crate::Error;

/// Bounds on each reply.
const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_REPLY: usize = 16 << 20;

/// Dropping it ends the program.
#[derive(Debug)]
pub struct Program {
    command: String,
    child: Option<Child>,
}

#[derive(Deserialize)]
struct Failed {
    error: String,
}

#[derive(Deserialize)]
struct Begun {
    error: Option<String>,
}

impl Program {
    /// Runs `command` in a shell, with this process's environment.
    pub fn start(command: &str) -> Result<Self, Error> {
        let mut shell = Child::command("/bin/sh");
        shell.args(["-c", command]).envs(env::vars_os());
        let mut program = Self { command: command.to_owned(), child: None };
        let child = Child::start(&mut shell, Bounds::new(PATIENCE, LONGEST_REPLY));
        program.child =
            Some(child.map_err(|error| program.fault(&format!("could not start: {error}")))?);
        Ok(program)
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request<'_>) -> Result<T, Error> {
        let mut child = self.child.take().ok_or_else(|| self.fault("has ended"))?;
        let mut line = serde_json::to_vec(request).map_err(|error| Error(error.to_string()))?;
        line.push(b'\n');
        child.renew(Bounds::new(PATIENCE, LONGEST_REPLY));
        child.send(&line);
        let Some(line) = child.line() else {
            let finished = child.finish();
            let complaint = finished.complaint().map(|why| format!(": {why}")).unwrap_or_default();
            return Err(self.fault(&format!("{} before it answered{complaint}", finished.ending)));
        };
        self.child = Some(child);
        serde_json::from_slice(&line).map_err(|error| match serde_json::from_slice(&line) {
            Ok(Failed { error }) => self.fault(&format!("answered with an error: {error}")),
            Err(_) => {
                let start: String = String::from_utf8_lossy(&line).chars().take(80).collect();
                self.fault(&format!("does not speak the protocol ({error}); it said {start:?}"))
            }
        })
    }

    fn fault(&self, what: &str) -> Error {
        Error(format!("`{}` {what}", self.command))
    }
}

impl Runtime for Program {
    fn hello(&mut self) -> Result<Hello, Error> {
        match self.ask(&Request::Hello { protocol: PROTOCOL })? {
            hello @ Hello { protocol: PROTOCOL, .. } => Ok(hello),
            Hello { protocol, .. } => {
                Err(self.fault(&format!("speaks protocol {protocol}, and this release {PROTOCOL}")))
            }
        }
    }

    fn begin(&mut self, setting: &Setting) -> Result<(), Error> {
        let Begun { error } = self.ask(&Request::Begin(Cow::Borrowed(setting)))?;
        error.map_or(Ok(()), |error| Err(self.fault(&format!("answered with an error: {error}"))))
    }

    fn attempt(&mut self, after: &[Move], moves: &[Move]) -> Result<Vec<Outcome>, Error> {
        let Tried { outcomes } =
            self.ask(&Request::Try { after: after.into(), moves: moves.into() })?;
        if outcomes.len() == moves.len() {
            return Ok(outcomes);
        }
        Err(self.fault(&format!("gave {} outcomes for {} moves", outcomes.len(), moves.len())))
    }
}
