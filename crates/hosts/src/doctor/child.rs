//! A program that a check talks to, which never outlasts the check.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, Write},
    process::{self, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Child {
    process: process::Child,
    lines: Receiver<String>,
    complaints: File,
    deadline: Instant,
}

impl Child {
    pub(super) fn start(command: &mut Command) -> io::Result<Self> {
        let complaints = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
        let mut process = command.spawn()?;
        let (sender, lines) = mpsc::channel();
        if let Some(output) = process.stdout.take() {
            let mut read = BufReader::new(output).lines().map_while(Result::ok);
            thread::spawn(move || read.try_for_each(|line| sender.send(line)));
        }
        Ok(Self { process, lines, complaints, deadline: Instant::now() + PATIENCE })
    }

    pub(super) fn send(&mut self, message: &Value) -> io::Result<()> {
        let input = self.process.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        writeln!(input, "{message}")
    }

    /// Sends a JSON-RPC request, and waits for its response.
    pub(super) fn ask(&mut self, request: &Value) -> io::Result<Value> {
        self.send(request)?;
        while let Some(line) = self.line()? {
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            if message.get("id") == request.get("id") {
                return Ok(message);
            }
        }
        Err(self.complaint())
    }

    /// All that it prints. To print nothing and fail is an error.
    pub(super) fn output(mut self) -> io::Result<String> {
        self.process.stdin = None;
        let lines: Vec<_> =
            std::iter::from_fn(|| self.line().transpose()).collect::<Result<_, _>>()?;
        if lines.is_empty() && !self.process.wait()?.success() {
            return Err(self.complaint());
        }
        Ok(lines.join("\n"))
    }

    fn line(&self) -> io::Result<Option<String>> {
        match self.lines.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
            Ok(line) => Ok(Some(line)),
            Err(RecvTimeoutError::Disconnected) => Ok(None),
            Err(RecvTimeoutError::Timeout) => Err(io::Error::other("no answer within a minute")),
        }
    }

    fn complaint(&mut self) -> io::Error {
        let mut text = String::new();
        let _ = self.complaints.rewind().and_then(|()| self.complaints.read_to_string(&mut text));
        // Warnings come first, and the reason for stopping last.
        let mut words: Vec<_> = text.split_whitespace().rev().take(50).collect();
        words.reverse();
        io::Error::other(if words.is_empty() {
            "it ended silently".into()
        } else {
            words.join(" ")
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
