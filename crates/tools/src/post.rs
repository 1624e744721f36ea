//! Where an account's autonomous runner keeps its files, and the lock that says that it lives.

use std::{
    fs::{File, TryLockError},
    path::PathBuf,
};

use checkrein_store::{Home, folders_in, input};

use crate::{Failure, fail};

/// One account's runner, as any process can find it.
#[derive(Debug, Clone)]
pub struct Post {
    pub home: Home,
    pub account: String,
}

impl Post {
    pub fn of(home: &Home, account: &str) -> Self {
        Self { home: home.clone(), account: account.to_owned() }
    }

    /// Of each account that has ever had a runner.
    pub fn all(home: &Home) -> Vec<Self> {
        folders_in(&home.path().join("runs")).iter().map(|name| Self::of(home, name)).collect()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.home.path().join("runs").join(&self.account).join(name)
    }

    /// A runner holds this for as long as it lives.
    pub fn lock_path(&self) -> PathBuf {
        self.file("runner.lock")
    }

    /// It writes nothing, and any number of processes may ask at once.
    pub fn is_held(&self) -> bool {
        let is_taken = |file: File| match file.try_lock_shared() {
            Ok(()) => file.unlock().is_err(),
            Err(error) => matches!(error, TryLockError::WouldBlock),
        };
        input::open_plain(&self.lock_path()).is_ok_and(is_taken)
    }
}

/// While a runner lives, the gate's scans are its alone to record.
pub(crate) fn refuse_recording(home: &Home) -> Result<(), Failure> {
    if let Some(Post { account, .. }) = Post::all(home).into_iter().find(Post::is_held) {
        fail!(
            "record is refused while the autonomous runner of account {account} is running, because it \
             records every bar's read and signals itself; leave record off"
        );
    }
    Ok(())
}
