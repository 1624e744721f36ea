//! Why a turn could not be taken. A refusal is not among these: it is a turn's result.

use std::path::PathBuf;

use checkrein_brokers::{BrokerError, FeedError};
use checkrein_kernel::MandateError;
use checkrein_store::{FileError, LogError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Mandate { path: PathBuf, cause: MandateError },
    #[error("there is no account {asked}; there is {known}")]
    NoSuchAccount { asked: String, known: String },
    #[error(
        "there are several accounts, so name one of {0} with --account, or in a tool by its id"
    )]
    WhichAccount(String),
    /// The owner asked for something that does not apply.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Broker(#[from] BrokerError),
    #[error(transparent)]
    Feed(#[from] FeedError),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    File(#[from] FileError),
}
