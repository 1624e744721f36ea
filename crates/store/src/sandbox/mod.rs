//! Runs another program under the operating system's sandbox.
//!
//! 1. Where there is no sandbox the program does not run.
//! 2. No grant reaches a hidden folder, however wide the grant is.
//! 3. The program writes only where it was allowed to, and its children are bound as it is.
//!
//! A [`Sandbox::command`] starts this same binary, which confines itself in [`enter_sandbox_if_asked`] and
//! then becomes the program. So no code runs between `fork` and `exec`, and none is unsafe.

#[cfg(target_os = "linux")]
mod landlock;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;

use std::{
    env,
    ffi::OsStr,
    io,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

use crate::{Child, Home};

/// The first argument of a process that is to confine itself.
const ENTER: &str = "--enter-sandbox";
/// What any program needs in order to load and to know the time.
const SYSTEM: [&str; 16] = [
    "/usr",
    "/lib",
    "/lib64",
    "/nix/store",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/dev/urandom",
    "/proc/cpuinfo",
    "/sys/devices/system/cpu",
    "/System/Library",
    "/System/Cryptexes",
    "/Library/Apple",
    "/opt/homebrew/Cellar",
    "/private/var/db/dyld",
    "/private/var/db/timezone",
];

/// What a program may do. It starts from [`sealed`](Self::sealed) or
/// [`without_homes`](Self::without_homes).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sandbox {
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    network: bool,
    /// Whether it is kept to one process, which can signal no other.
    alone: bool,
    memory_bytes: Option<u64>,
    file_bytes: Option<u64>,
    processor_seconds: Option<u64>,
}

impl Sandbox {
    /// Reads all but `home` and every other home, writes nothing, may start processes and may use
    /// the network. Unix sockets are closed to it, since a service behind one could act for it.
    pub fn without_homes(home: &Path) -> Self {
        Self {
            readable: vec!["/".into()],
            writable: vec!["/dev/null".into()],
            hidden: Home::all_hidden(home).map(|home| real(&home)).collect(),
            network: true,
            alone: false,
            memory_bytes: None,
            file_bytes: None,
            processor_seconds: None,
        }
    }

    /// One process with no network, which reads the system's libraries and writes nothing.
    pub fn sealed(home: &Path) -> Self {
        let closed = Self { readable: Vec::new(), alone: true, ..Self::without_homes(home) };
        SYSTEM.into_iter().fold(closed.offline(), Self::reading)
    }

    pub fn offline(self) -> Self {
        Self { network: false, ..self }
    }

    /// A file, or a folder and all that is under it.
    pub fn reading(mut self, path: impl AsRef<Path>) -> Self {
        self.readable.push(real(path.as_ref()));
        self
    }

    /// A file that exists, or a folder and all that is under it.
    pub fn writing(mut self, path: impl AsRef<Path>) -> Self {
        self.writable.push(real(path.as_ref()));
        self
    }

    /// Of address space, in each process. macOS does not enforce it.
    pub fn with_memory(self, bytes: u64) -> Self {
        Self { memory_bytes: Some(bytes), ..self }
    }

    pub fn with_file_size(self, bytes: u64) -> Self {
        Self { file_bytes: Some(bytes), ..self }
    }

    /// Ends a program that spins after whoever started it has gone.
    pub fn with_processor_time(self, seconds: u64) -> Self {
        Self { processor_seconds: Some(seconds), ..self }
    }

    /// A command that runs `program` confined, to be used as a [`Child::command`] is.
    /// Fails if this system has no sandbox.
    pub fn command(&self, program: impl AsRef<OsStr>) -> io::Result<Command> {
        let usual = launcher()?;
        let mut command = Child::command(OTHER_LAUNCHER.get().unwrap_or(&usual));
        command.arg(ENTER).arg(serde_json::to_string(self)?).arg(program);
        Ok(command)
    }

    fn set_limits(&self) -> io::Result<()> {
        let limits = [
            (Resource::Core, Some(0)),
            (Resource::As, self.memory_bytes.filter(|_| cfg!(target_os = "linux"))),
            (Resource::Fsize, self.file_bytes),
            (Resource::Cpu, self.processor_seconds),
            (Resource::Nofile, self.alone.then_some(256)),
        ];
        for (resource, limit) in limits {
            let Some(limit) = limit else { continue };
            let limit = Some(getrlimit(resource).maximum.map_or(limit, |most| most.min(limit)));
            setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
        }
        Ok(())
    }
}

static OTHER_LAUNCHER: OnceLock<PathBuf> = OnceLock::new();

/// For a process such as a test, whose own `main` cannot call [`enter_sandbox_if_asked`]: names a
/// program whose `main` does.
pub fn enter_sandboxes_through(program: &Path) {
    OTHER_LAUNCHER.get_or_init(|| program.to_owned());
}

/// Call this first in `main`. In a process that [`Sandbox::command`] started it becomes the
/// confined program, or returns why it could not. In any other it does nothing.
pub fn enter_sandbox_if_asked() -> io::Result<()> {
    let mut words = env::args_os().skip(1);
    if words.next().is_none_or(|first| first != ENTER) {
        return Ok(());
    }
    let sandbox: Sandbox =
        serde_json::from_slice(words.next().unwrap_or_default().as_encoded_bytes())?;
    let program = words.next().unwrap_or_default();
    sandbox.set_limits()?;
    let cause = confine(&sandbox, &program)?.args(words).exec();
    Err(io::Error::new(cause.kind(), format!("could not start {}: {cause}", program.display())))
}

/// Rules apply to what a path leads to, so links are followed now.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

fn unavailable(why: impl std::fmt::Display) -> io::Error {
    let why = format!("there is no sandbox here, so nothing was run: {why}");
    io::Error::new(io::ErrorKind::Unsupported, why)
}

/// This names the running binary even after an upgrade has replaced its file.
#[cfg(target_os = "linux")]
fn launcher() -> io::Result<PathBuf> {
    landlock::check().map(|()| "/proc/self/exe".into())
}

#[cfg(target_os = "linux")]
fn confine(sandbox: &Sandbox, program: &OsStr) -> io::Result<Command> {
    use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

    landlock::apply(sandbox)?;
    // Root would otherwise keep powers that neither Landlock nor the filters cover.
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    seccomp::apply(sandbox).map_err(|cause| unavailable(format!("seccomp failed: {cause}")))?;
    Ok(Command::new(program))
}

#[cfg(target_os = "macos")]
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

#[cfg(target_os = "macos")]
fn launcher() -> io::Result<PathBuf> {
    std::fs::metadata(SANDBOX_EXEC).map_err(|_| unavailable("sandbox-exec is missing"))?;
    env::current_exe()
}

#[cfg(target_os = "macos")]
fn confine(sandbox: &Sandbox, program: &OsStr) -> io::Result<Command> {
    let mut command = Command::new(SANDBOX_EXEC);
    command.args(seatbelt::arguments(sandbox)).arg("--").arg(program);
    Ok(command)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn launcher() -> io::Result<PathBuf> {
    Err(unavailable("it needs Linux or macOS"))
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn confine(_: &Sandbox, _: &OsStr) -> io::Result<Command> {
    launcher().map(Command::new)
}
