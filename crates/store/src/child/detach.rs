//! This program, started again to outlive its caller.

use std::{
    collections::BTreeMap,
    env, io,
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    thread,
};

use super::family::{DETACHED, MARK};
use crate::Home;

impl Home {
    /// Starts `checkrein WORDS` for this home, to outlive this process and whatever started it.
    pub fn detach(&self, words: &[&str], variables: BTreeMap<String, String>) -> io::Result<()> {
        let mut command = Command::new(env::current_exe()?);
        command.args(words).arg("--home").arg(self.path()).current_dir(self.path());
        command.envs(variables).env(DETACHED, "1").env_remove(MARK).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        thread::spawn(move || child.wait());
        Ok(())
    }
}
