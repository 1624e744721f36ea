//! A program and all that it starts.
//!
//! The family is the process group and, where there is a `/proc`, also every process that descends
//! from a member or has inherited the family's mark in its environment. To get away a process must
//! leave the group, clear its environment and lose its parent. That takes intent, and stopping
//! intent is a sandbox's job.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// In the environment of a process that is meant to outlive whatever started it: the watcher.
pub const DETACHED: &str = "CHECKREIN_DETACHED";
pub(super) const MARK: &str = "CHECKREIN_FAMILY";
/// A process that is stuck in the kernel cannot be killed, and must not hold us up for good.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Family {
    /// Leads the group, which keeps its id from being reused, and kills it when our end of its
    /// input closes. `None` once the family is dead.
    keeper: Option<Child>,
    mark: String,
}

impl Family {
    /// Starts `command` as the first of a new family.
    pub(super) fn found(command: &mut Command) -> io::Result<(Self, Child)> {
        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"]).env_clear();
        keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let keeper = keeper.process_group(0).spawn()?;
        let (group, mark) = (Pid::from_child(&keeper), format!("{:016x}", fastrand::u64(..)));
        command.process_group(group.as_raw_pid()).env(MARK, &mark);
        let family = Self { keeper: Some(keeper), mark: format!("{MARK}={mark}") };
        Ok((family, command.spawn()?))
    }

    /// Returns once every member is dead.
    pub(super) fn kill(&mut self) {
        let Some(mut keeper) = self.keeper.take() else { return };
        let (group, began) = (Pid::from_child(&keeper), Instant::now());
        // Frozen, the group can neither start more nor orphan those that have left it.
        let _ = kill_process_group(group, Signal::STOP);
        let born = Process::read(group.as_raw_pid()).map_or(0, |keeper| keeper.born);
        let mut members = self.members(group.as_raw_pid(), born, &BTreeSet::new());
        let _ = kill_process_group(group, Signal::KILL);
        while !members.is_empty() && began.elapsed() < PATIENCE {
            for member in members.iter().copied().filter_map(Pid::from_raw) {
                let _ = kill_process(member, Signal::KILL);
            }
            thread::sleep(Duration::from_micros(200));
            members = self.members(group.as_raw_pid(), born, &members);
        }
        let _ = keeper.wait();
    }

    /// The living members, other than the keeper. None is older than `born`.
    fn members(&self, group: i32, born: u64, known: &BTreeSet<i32>) -> BTreeSet<i32> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let young = ids.filter_map(Process::read).filter(|process| process.born >= born);
        let (mut members, mut others) = (BTreeSet::new(), Vec::new());
        for process in young.filter(|process| process.id != group) {
            let environment = fs::read(format!("/proc/{}/environ", process.id)).unwrap_or_default();
            let has = |start: &str| {
                environment.split(|&byte| byte == 0).any(|pair| pair.starts_with(start.as_bytes()))
            };
            if process.group == group || known.contains(&process.id) || has(&self.mark) {
                members.insert(process.id);
            } else if !has(DETACHED) {
                others.push(process);
            }
        }
        while let Some(index) = others.iter().position(|other| members.contains(&other.parent)) {
            members.insert(others.swap_remove(index).id);
        }
        members
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        self.kill();
    }
}

struct Process {
    id: i32,
    parent: i32,
    group: i32,
    /// In clock ticks since the machine started.
    born: u64,
}

impl Process {
    /// `None` if it is dead.
    fn read(id: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
        // Its name comes first, in brackets, and may hold any byte.
        let fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
        let mut fields = fields.split_ascii_whitespace();
        fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
        let (parent, group) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        Some(Self { id, parent, group, born: fields.nth(16)?.parse().ok()? })
    }
}
