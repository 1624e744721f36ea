//! Why a desk could not be prepared.

use std::path::{Path, PathBuf};

use checkrein_store::FileError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} is not a desk; make it one with `checkrein attach`", .0.display())]
    NotAttached(PathBuf),
    /// `why` also says what to do.
    #[error("{}: {why}", path.display())]
    Unfit { path: PathBuf, why: String },
    #[error(transparent)]
    File(#[from] FileError),
}

impl Error {
    pub(crate) fn unfit(path: &Path, why: impl Into<String>) -> Self {
        Self::Unfit { path: path.to_owned(), why: why.into() }
    }
}
