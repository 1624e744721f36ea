//! The watcher's process: how it is started, how long it stays, and how it keeps the machine awake.

use std::{
    env,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use checkrein_store::{Home, Realm};
use checkrein_tools::{Failure, fail};
use checkrein_trading::Watcher;

use crate::place::Place;

const PAUSE: Duration = Duration::from_millis(500);
/// With nothing to watch for this long it leaves. The next turn starts another.
const IDLE_LIFE: Duration = Duration::from_secs(600);
/// The last two say where the other homes are, which a connector's sandbox must deny.
const INHERITED: [&str; 3] = ["PATH", "HOME", "XDG_DATA_HOME"];

/// Starts a watcher that outlives this process. It leaves at once if the home has one.
pub(crate) fn revive(home: &Path) {
    let Ok(program) = env::current_exe() else { return };
    let mut command = Command::new(program);
    command
        .arg("watch")
        .arg("--home")
        .arg(home)
        .current_dir("/")
        .env_clear()
        .env(checkrein_store::DETACHED, "1")
        .envs(INHERITED.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
    if let Ok(mut child) =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    {
        thread::spawn(move || child.wait());
    }
}

pub(crate) fn run(place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let (home, harness) = (context.home()?, context.harness()?);
    if home.realm() == Realm::Simulated {
        fail!("a simulated home has no watcher; moving its clock does that work");
    }
    // It serves no agent, and may outlive what agents were shown when it began.
    harness.vantage_mut().shown = None;
    // In a session of its own, it survives the terminal and the agent host that started it.
    let _ = rustix::process::setsid();
    let Some(watcher) = Watcher::start(harness.wiring())? else { return Ok(()) };
    let mut watcher = watcher.with_sockets(harness.wiring());
    let (mut awake, mut last_busy) = (None, Instant::now());
    let is_still_there =
        || Home::open(home.disk().clone(), home.path()).is_ok_and(|now| now.id() == home.id());
    while last_busy.elapsed() < IDLE_LIFE && is_still_there() {
        // A pass that fails tells nothing about exposure, so it counts as busy.
        let pass = watcher.pass(harness).ok();
        if pass.is_none_or(|pass| pass.exposed || pass.expecting) {
            last_busy = Instant::now();
        }
        awake = pass
            .is_none_or(|pass| pass.exposed)
            .then(|| awake.take().unwrap_or_else(KeepAwake::start));
        thread::sleep(PAUSE);
    }
    Ok(())
}

/// Holds off idle sleep for as long as `cat` runs, which is until our end of its pipe closes.
struct KeepAwake(Option<Child>);

impl KeepAwake {
    fn start() -> Self {
        let (program, arguments): (_, &[&str]) = match env::consts::OS {
            "macos" => ("caffeinate", &["-i", "cat"]),
            _ => (
                "systemd-inhibit",
                &["--what=idle", "--who=Checkrein", "--why=An order or position is open", "cat"],
            ),
        };
        Self(Command::new(program).args(arguments).stdin(Stdio::piped()).spawn().ok())
    }
}

impl Drop for KeepAwake {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        self.0.iter_mut().for_each(|child| drop(child.wait()));
    }
}
