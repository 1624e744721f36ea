//! What runs with nobody present. Every service is a fake on loopback.

mod alerts;
mod delegate;
mod health;
mod install;
mod jobs;

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use serde_json::Value;
use tiny_http::{Response, Server};

use crate::support::Machine;

/// A simulated home with two hours of flat prices ahead of it, and no jobs.
fn machine() -> Machine {
    let machine = Machine::with_prices(&[20_000.0; 120]);
    set(&machine, "jobs.toml", "");
    machine
}

fn set(machine: &Machine, file: &str, text: &str) {
    fs::write(machine.home().join(file), text).unwrap();
}

/// Writes a shell script, and returns its path.
fn script(machine: &Machine, relative: &str, body: &str) -> String {
    machine.write(relative, &format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(machine.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
    machine.path(relative).display().to_string()
}

/// A file of the machine's, or nothing.
fn read(machine: &Machine, relative: &str) -> String {
    fs::read_to_string(machine.path(relative)).unwrap_or_default()
}

/// The same as [`Machine::ok`], with the machine's `bin` first on the `PATH`.
fn with_bin(machine: &Machine, line: &str) -> crate::support::Ran {
    let path = format!("{}:/usr/bin:/bin", machine.path("bin").display());
    crate::support::run(machine.command(line).env("PATH", path))
}

#[track_caller]
fn eventually(mut is_so: impl FnMut() -> bool) {
    let came = (0..3000).any(|_| {
        is_so() || {
            thread::sleep(Duration::from_millis(20));
            false
        }
    });
    assert!(came, "it never came to pass");
}

#[derive(Debug, Clone)]
struct Call {
    path: String,
    authorization: Option<String>,
    body: Value,
    status: u16,
}

/// Gives every request the same answer, until it is told another.
struct Service {
    url: String,
    server: Arc<Server>,
    state: Arc<Mutex<(u16, Value, Vec<Call>)>>,
}

impl Service {
    fn answering(status: u16, reply: Value) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let state = Arc::new(Mutex::new((status, reply, Vec::new())));
        let (listening, shared) = (server.clone(), state.clone());
        thread::spawn(move || {
            for mut request in listening.incoming_requests() {
                let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let header = request.headers().iter().find(|one| one.field.equiv("authorization"));
                let authorization = header.map(|header| header.value.to_string());
                let (status, reply, calls) = &mut *shared.lock().unwrap();
                calls.push(Call {
                    path: request.url().into(),
                    authorization,
                    body,
                    status: *status,
                });
                let _ = request
                    .respond(Response::from_string(reply.to_string()).with_status_code(*status));
            }
        });
        Self { url: format!("http://{}", server.server_addr()), server, state }
    }

    fn answer_with(&self, status: u16) {
        self.state.lock().unwrap().0 = status;
    }

    fn calls(&self) -> Vec<Call> {
        self.state.lock().unwrap().2.clone()
    }

    /// The part at `pointer` of each request that it accepted.
    fn taken(&self, pointer: &str) -> Vec<String> {
        let taken = self.calls().into_iter().filter(|call| call.status == 200);
        taken.map(|call| call.body.pointer(pointer).unwrap().as_str().unwrap().to_owned()).collect()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
