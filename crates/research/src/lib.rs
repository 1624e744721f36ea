//! What a desk keeps between conversations: the research [`trail`], memory notes and threads.
//!
//! 1. Any number of processes may write at once, and none loses what another wrote.
//! 2. The files are for people to edit too. One that cannot be read is named, is never written
//!    over, and harms no other.
//! 3. No link is followed, so whoever can write in a desk cannot steer us to a file outside it.

mod folder;
mod memory;
mod note;
mod threads;
pub mod trail;

use checkrein_market::one_line;
use checkrein_store::FileError;

pub use folder::read_in_desk;
pub use memory::{Change, Flaw, Memory, Notes};
pub use note::{Draft, Kind, Name, Note};
pub use threads::{Ledger, Status, Thread, Threads, Update};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    File(#[from] FileError),
}

fn invalid<T>(why: impl Into<String>) -> Result<T, Error> {
    Err(Error::Invalid(why.into()))
}

/// How many of the words of `query` occur in `text`, in any case.
fn words_found(query: &str, text: &str) -> usize {
    let text = text.to_lowercase();
    query.to_lowercase().split_whitespace().filter(|word| text.contains(word)).count()
}

/// The items that hold any word of `query`. A word in the heading counts for more than one below it.
fn ranked<'a, T>(
    items: impl Iterator<Item = &'a T>,
    query: &str,
    texts: impl Fn(&T) -> (String, String),
) -> Vec<&'a T> {
    let score = |item: &T| {
        let (heading, rest) = texts(item);
        (words_found(query, &format!("{heading}\n{rest}")), words_found(query, &heading))
    };
    let mut found: Vec<_> =
        items.map(|item| (score(item), item)).filter(|((words, _), _)| *words > 0).collect();
    found.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
    found.into_iter().map(|(_, item)| item).collect()
}
