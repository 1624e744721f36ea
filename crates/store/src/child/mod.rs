//! Another program, run within bounds.
//!
//! 1. It has a process group of its own, a deadline and a cap on its output.
//! 2. When it ends, for whatever reason, its descendants are killed. See [`family`] for which.
//! 3. If this process dies first, even by SIGKILL, the group is killed all the same.
//! 4. No call waits past the deadline, whether the program stops reading, writing or both.

mod detach;
mod family;

use std::{
    env,
    ffi::OsStr,
    fmt,
    io::{self, Read, Write},
    process::{Command, ExitStatus, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender},
    },
    thread,
    time::{Duration, Instant},
};

pub use family::DETACHED;
use family::Family;

/// How often the stop flag is looked at.
const POLL: Duration = Duration::from_millis(20);
/// How long a killed family has to let go of the pipes.
const LAST_WORDS: Duration = Duration::from_secs(1);
const CHUNK_BYTES: usize = 32 << 10;

#[derive(Debug, Clone)]
pub struct Bounds {
    pub time: Duration,
    /// For each of standard output and standard error.
    pub output_bytes: usize,
    /// Whether more output than that ends the program. If not, only the end of it is kept.
    pub ends_on_flood: bool,
    /// Setting it ends the program.
    pub stop: Arc<AtomicBool>,
}

impl Bounds {
    pub fn new(time: Duration, output_bytes: usize) -> Self {
        Self { time, output_bytes, ends_on_flood: true, stop: Arc::default() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Flooded,
    Stopped,
}

impl Ending {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

/// Completes "the program ...".
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => match status.code() {
                Some(code) => write!(f, "exited with status {code}"),
                None => write!(f, "was killed by {status}"),
            },
            Self::TimedOut => f.write_str("ran out of time"),
            Self::Flooded => f.write_str("printed more than its limit"),
            Self::Stopped => f.write_str("was stopped"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finished {
    pub ending: Ending,
    /// Less the lines that were already taken.
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Finished {
    /// The last words on standard error. Warnings come first, and the reason for stopping last.
    pub fn complaint(&self) -> Option<String> {
        let end = self.stderr.get(self.stderr.len().saturating_sub(600)..).unwrap_or_default();
        let text = String::from_utf8_lossy(end);
        Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
    }
}

enum Event {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    Exited(ExitStatus),
}

#[derive(Debug, Default)]
struct Output {
    bytes: Vec<u8>,
    /// How many of them have been taken as lines.
    taken: usize,
    /// How many have arrived within the present bounds.
    total: usize,
}

impl Output {
    fn push(&mut self, chunk: &[u8], limit: usize) {
        self.bytes.drain(..std::mem::take(&mut self.taken));
        self.bytes.extend(chunk);
        self.total = self.total.saturating_add(chunk.len());
        // Cutting at twice the limit moves each byte at most once.
        if self.bytes.len() / 2 > limit {
            self.bytes.drain(..self.bytes.len() - limit);
        }
    }

    fn rest(&self) -> &[u8] {
        self.bytes.get(self.taken..).unwrap_or_default()
    }

    fn end(&self, limit: usize) -> Vec<u8> {
        self.rest().get(self.rest().len().saturating_sub(limit)..).unwrap_or_default().to_vec()
    }
}

/// Dropping it kills the program.
#[derive(Debug)]
pub struct Child {
    family: Family,
    input: Option<Sender<Vec<u8>>>,
    events: Receiver<Event>,
    bounds: Bounds,
    started: Instant,
    stdout: Output,
    stderr: Output,
    ending: Option<Ending>,
}

impl Child {
    /// A command whose environment holds nothing but our `PATH`.
    pub fn command(program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    /// Runs `command` to its end, with `input` as all of its standard input.
    pub fn run(command: &mut Command, input: &[u8], bounds: Bounds) -> io::Result<Finished> {
        let child = Self::start(command, bounds)?;
        child.send(input);
        Ok(child.finish())
    }

    /// Starts `command` for a conversation. It fails only if the program cannot be started.
    pub fn start(command: &mut Command, bounds: Bounds) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (family, mut process) = Family::found(command)?;
        let (input, inputs) = mpsc::channel::<Vec<u8>>();
        if let Some(mut pipe) = process.stdin.take() {
            thread::spawn(move || inputs.iter().try_for_each(|bytes| pipe.write_all(&bytes)));
        }
        let (sender, events) = mpsc::sync_channel(16);
        forward(process.stdout.take(), sender.clone(), Event::Stdout);
        forward(process.stderr.take(), sender.clone(), Event::Stderr);
        thread::spawn(move || process.wait().map(|status| sender.send(Event::Exited(status))));
        let (stdout, stderr, started) = (Output::default(), Output::default(), Instant::now());
        let input = Some(input);
        Ok(Self { family, input, events, bounds, started, stdout, stderr, ending: None })
    }

    /// Queues bytes for its standard input. They are lost if it never reads them.
    pub fn send(&self, bytes: &[u8]) {
        self.input.iter().for_each(|input| drop(input.send(bytes.to_vec())));
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// Starts the deadline and the output cap afresh, for a program that answers many requests.
    pub fn renew(&mut self, bounds: Bounds) {
        (self.bounds, self.started) = (bounds, Instant::now());
        (self.stdout.total, self.stderr.total) = (0, 0);
    }

    /// The next line of its standard output, without the newline. `None` once it has ended.
    pub fn line(&mut self) -> Option<Vec<u8>> {
        let mut searched = 0;
        loop {
            if self.ending == Some(Ending::Flooded) {
                return None;
            }
            let rest = self.stdout.rest();
            let fresh = rest.get(searched..).unwrap_or_default();
            let length = match (memchr::memchr(b'\n', fresh), self.ending) {
                (Some(newline), _) => searched + newline,
                (None, Some(Ending::Exited(_))) if !rest.is_empty() => rest.len(),
                (None, Some(_)) => return None,
                (None, None) => {
                    // What is kept of a flood moves, and must be searched afresh.
                    searched = if self.bounds.ends_on_flood { rest.len() } else { 0 };
                    self.listen();
                    continue;
                }
            };
            let line = rest.get(..length)?.to_vec();
            self.stdout.taken += (length + 1).min(rest.len());
            return Some(line);
        }
    }

    /// Closes its input, and waits for its end.
    pub fn finish(mut self) -> Finished {
        self.close_input();
        let ending = loop {
            match self.ending {
                Some(ending) => break ending,
                None => self.listen(),
            }
        };
        let limit = self.bounds.output_bytes;
        let (stdout, stderr) = (self.stdout.end(limit), self.stderr.end(limit));
        Finished { ending, stdout, stderr }
    }

    /// Ends it now, unless it has ended.
    pub fn stop(mut self) -> Finished {
        if self.ending.is_none() {
            self.end(Ending::Stopped);
        }
        self.finish()
    }

    fn is_flooded(&self) -> bool {
        self.stdout.total.max(self.stderr.total) > self.bounds.output_bytes
    }

    fn listen(&mut self) {
        let left = self.bounds.time.saturating_sub(self.started.elapsed());
        let ending = match self.events.recv_timeout(left.min(POLL)).map(|event| self.take(event)) {
            Ok(Some(status)) => Ending::Exited(status),
            Err(RecvTimeoutError::Disconnected) => Ending::Stopped,
            _ if self.bounds.ends_on_flood && self.is_flooded() => Ending::Flooded,
            _ if self.bounds.stop.load(Ordering::Relaxed) => Ending::Stopped,
            _ if left.is_zero() => Ending::TimedOut,
            _ => return,
        };
        self.end(ending);
    }

    fn take(&mut self, event: Event) -> Option<ExitStatus> {
        match event {
            Event::Stdout(chunk) => self.stdout.push(&chunk, self.bounds.output_bytes),
            Event::Stderr(chunk) => self.stderr.push(&chunk, self.bounds.output_bytes),
            Event::Exited(status) => return Some(status),
        }
        None
    }

    fn end(&mut self, ending: Ending) {
        self.family.kill();
        let killed = Instant::now();
        let left = || LAST_WORDS.checked_sub(killed.elapsed());
        while let Some(event) = left().and_then(|left| self.events.recv_timeout(left).ok()) {
            self.take(event);
        }
        // A program can exit before its last output has been counted.
        let is_over = self.bounds.ends_on_flood && self.is_flooded();
        self.ending = Some(if is_over { Ending::Flooded } else { ending });
    }
}

fn forward(
    pipe: Option<impl Read + Send + 'static>,
    events: SyncSender<Event>,
    wrap: fn(Vec<u8>) -> Event,
) {
    let Some(mut pipe) = pipe else { return };
    thread::spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let chunk = match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(length) => buffer.get(..length).unwrap_or_default().to_vec(),
            };
            if events.send(wrap(chunk)).is_err() {
                return;
            }
        }
    });
}
