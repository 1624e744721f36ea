//! How a host's tool calls reach the process that launched it.
//!
//! The host starts `checkrein relay PASS` as its MCP server, and that passes each request over a
//! socket. So one process counts and records every call, and a host that outlives its task, or its
//! launcher, has no tools left. The pass file names the socket and holds a secret, so that finding
//! the socket is not enough.

use std::{
    fs,
    io::{self, Read},
    net::Shutdown,
    os::unix::net::{UnixListener, UnixStream},
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use checkrein_store::{Digest, Disk, Durability, FileSystem, input};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use tempfile::TempDir;

use super::{ToolReply, ToolSpec, Toolbox};

const POLL: Duration = Duration::from_millis(2);
/// For a relay to write a request or read a reply, which it does at once.
const PATIENCE: Duration = Duration::from_secs(5);
/// More than the longest message that a server takes.
const REQUEST_BYTES: u64 = 4 << 20;
const PASS_BYTES: usize = 4 << 10;

/// The host's end, as the pass file holds it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Relay {
    socket: PathBuf,
    secret: Digest,
}

#[derive(Serialize, Deserialize)]
struct Request {
    secret: Digest,
    /// A tool's name and arguments. `None` asks for the list.
    call: Option<(String, Value)>,
}

impl Relay {
    pub fn open(pass: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&input::read_plain(pass, PASS_BYTES)?)?)
    }

    pub fn tools(&self) -> io::Result<Vec<ToolSpec>> {
        self.ask(None)
    }

    pub fn call(&self, name: &str, arguments: Value) -> io::Result<ToolReply> {
        self.ask(Some((name.to_owned(), arguments)))
    }

    fn ask<T: DeserializeOwned>(&self, call: Option<(String, Value)>) -> io::Result<T> {
        let stream = UnixStream::connect(&self.socket)?;
        send(&stream, &Request { secret: self.secret, call })?;
        Ok(serde_json::from_reader(io::BufReader::new(stream))?)
    }
}

impl std::fmt::Debug for Relay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Relay({})", self.socket.display())
    }
}

fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    io::Write::write_all(&mut stream, &serde_json::to_vec(message)?)?;
    stream.shutdown(Shutdown::Write)
}

/// The launcher's end.
pub(super) struct Counter<'a> {
    listener: UnixListener,
    secret: Digest,
    pass: &'a Path,
    was_visited: bool,
    /// A socket's path must be short, so it cannot be beside the pass.
    _folder: TempDir,
}

impl<'a> Counter<'a> {
    pub(super) fn open(pass: &'a Path) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        let relay = Relay { socket: folder.path().join("tools"), secret: Digest::random()? };
        let listener = UnixListener::bind(&relay.socket)?;
        listener.set_nonblocking(true)?;
        FileSystem::default().replace(pass, &serde_json::to_vec(&relay)?, Durability::Cache)?;
        Ok(Self { listener, secret: relay.secret, pass, was_visited: false, _folder: folder })
    }

    /// Answers one request at a time, until `is_over` or the toolbox says to end.
    pub(super) fn serve(
        &mut self,
        toolbox: &mut dyn Toolbox,
        is_over: impl Fn() -> bool,
    ) -> Result<(), String> {
        while !is_over() {
            let Ok((stream, _)) = self.listener.accept() else {
                thread::sleep(POLL);
                continue;
            };
            let Some(request) = read(&stream).ok().filter(|request| request.secret == self.secret)
            else {
                continue;
            };
            self.was_visited = true;
            // A relay that has gone no longer needs its reply.
            let _ = match request.call {
                Some((name, arguments)) => send(&stream, &toolbox.call(&name, arguments)?),
                None => send(&stream, &toolbox.tools()),
            };
        }
        Ok(())
    }

    pub(super) fn was_visited(&self) -> bool {
        self.was_visited
    }
}

fn read(stream: &UnixStream) -> io::Result<Request> {
    // On macOS a connection inherits the listener's mode.
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    Ok(serde_json::from_reader(io::BufReader::new(stream.take(REQUEST_BYTES)))?)
}

impl Drop for Counter<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.pass);
    }
}
