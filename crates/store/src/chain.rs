//! The format of a chained log: one JSON object to a line, each bound to the one before.
//!
//! ```text
//! {"v":1,"seq":7,…the record's fields…,"prev":"<hash of line 6>","hash":"<hash of line 7>"}
//! ```
//!
//! A line's hash is the SHA-256 of all that precedes `,"hash"`.

use std::{io::Write, ops::ControlFlow, path::Path};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Digest, Disk, FileError, LogError};

const OPENING: &[u8] = br#"{"v":1,"seq":"#;
const PREV: &[u8] = br#","prev":""#;
const HASH: &[u8] = br#","hash":""#;
const CLOSING: &[u8] = br#""}"#;
/// Far above any record, and the most that is read at a time.
const LONGEST_LINE: usize = 1 << 20;

/// The end of a run of sound lines. The default is the start of a log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub lines: u64,
    pub offset: u64,
    pub hash: Digest,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line} {fault}")]
pub struct Damage {
    pub line: u64,
    pub fault: Fault,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("is not a record")]
    NotARecord,
    #[error("was written by a newer Checkrein")]
    NewerFormat,
    #[error("has been altered: it does not match its hash")]
    Altered,
    #[error("does not follow the line before it: lines were removed, added or reordered")]
    OutOfChain,
    #[error("cannot be read: {0}")]
    Unreadable(String),
    #[error("is missing: the log once had {0} lines")]
    Missing(u64),
}

/// A line whose hash and place in the chain have been checked.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// The head that this line ends.
    pub head: Head,
    pub json: &'a [u8],
}

impl Line<'_> {
    pub fn record<R: DeserializeOwned>(&self) -> Result<R, Fault> {
        from_json(self.json).map_err(Fault::Unreadable)
    }
}

impl Head {
    /// Appends the line for `record`, a struct with at least one field, and moves past it.
    pub(crate) fn write(
        &mut self,
        record: &impl Serialize,
        out: &mut Vec<u8>,
    ) -> std::io::Result<()> {
        let fields = serde_json::to_vec(record)?;
        let fields = fields.strip_prefix(b"{").and_then(|fields| fields.strip_suffix(b"}"));
        let fields = fields.filter(|fields| (1..LONGEST_LINE / 2).contains(&fields.len()));
        let fields = fields.ok_or_else(|| std::io::Error::other("a record is too large to log"))?;
        let start = out.len();
        out.extend(OPENING);
        write!(out, "{},", self.lines + 1)?;
        [fields, PREV, self.hash.as_str().as_bytes(), b"\""]
            .iter()
            .for_each(|part| out.extend(*part));
        let hash = Digest::of(out.get(start..).unwrap_or_default());
        [HASH, hash.as_str().as_bytes(), CLOSING, b"\n"].iter().for_each(|part| out.extend(*part));
        *self =
            Self { lines: self.lines + 1, offset: self.offset + (out.len() - start) as u64, hash };
        Ok(())
    }

    /// Checks that `json`, a line without its newline, comes next.
    pub(crate) fn next<'a>(&self, json: &'a [u8]) -> Result<Line<'a>, Fault> {
        let (hashed, stated) = split_digest(json, HASH, CLOSING).ok_or(Fault::NotARecord)?;
        let hash = Digest::of(hashed);
        if stated != hash.as_str().as_bytes() {
            return Err(Fault::Altered);
        }
        if !json.starts_with(OPENING) {
            return Err(Fault::NewerFormat);
        }
        let (_, prev) = split_digest(hashed, PREV, b"\"").ok_or(Fault::NotARecord)?;
        if prev != self.hash.as_str().as_bytes() {
            return Err(Fault::OutOfChain);
        }
        let offset = self.offset + json.len() as u64 + 1;
        Ok(Line { head: Self { lines: self.lines + 1, offset, hash }, json })
    }

    /// Whether the log at `path` has a line with this hash that ends here.
    pub(crate) fn is_in(&self, disk: &dyn Disk, path: &Path) -> bool {
        let from = self.offset.checked_sub((Digest::LEN + CLOSING.len() + 1) as u64);
        let stated = from.and_then(|from| disk.read_at(path, from, Digest::LEN).ok());
        self.lines == 0 || stated.is_some_and(|stated| stated == self.hash.as_str().as_bytes())
    }
}

/// Checking the UTF-8 once is much quicker than having the parser check each key and string.
pub(crate) fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    let text = str::from_utf8(json).map_err(|why| why.to_string())?;
    serde_json::from_str(text).map_err(|why| why.to_string())
}

/// Splits `…<key><digest><closing>` into what precedes the key, and the digest.
fn split_digest<'a>(text: &'a [u8], key: &[u8], closing: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let text = text.strip_suffix(closing)?;
    let (before, digest) = text.split_at_checked(text.len().checked_sub(Digest::LEN)?)?;
    Some((before.strip_suffix(key)?, digest))
}

/// The first record that starts at or after `offset`, unchecked, and the head that it ends.
pub(crate) fn line_from<R: DeserializeOwned>(
    disk: &dyn Disk,
    path: &Path,
    offset: u64,
) -> Result<Option<(Head, R)>, FileError> {
    #[derive(Deserialize)]
    struct Frame {
        seq: u64,
        hash: Digest,
    }

    // Reading from the byte before finds a line that starts at `offset` itself.
    let from = offset.saturating_sub(1);
    for limit in [8 << 10, LONGEST_LINE] {
        let chunk = disk.read_at(path, from, limit).map_err(FileError::at(path))?;
        let mut ends = memchr::memchr_iter(b'\n', &chunk).map(|newline| newline + 1);
        let start = if offset == 0 { Some(0) } else { ends.next() };
        if let Some((start, end)) = start.zip(ends.next()) {
            let json = chunk.get(start..end).unwrap_or_default();
            let head = |Frame { seq, hash }| Head { lines: seq, offset: from + end as u64, hash };
            return Ok(from_json(json).ok().map(head).zip(from_json(json).ok()));
        }
    }
    Ok(None)
}

/// Checks and visits the lines after `head`, moving `head` past each one that `visit` accepts.
///
/// Returns the bytes after the last newline, which a crash may have left.
pub(crate) fn walk(
    disk: &dyn Disk,
    path: &Path,
    head: &mut Head,
    visit: &mut dyn FnMut(Line<'_>) -> Result<ControlFlow<()>, Fault>,
) -> Result<Vec<u8>, LogError> {
    let damaged = |head: &Head, fault| LogError::damaged(path, head.lines + 1, fault);
    loop {
        let mut chunk = match disk.read_at(path, head.offset, LONGEST_LINE) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(FileError::at(path))?,
        };
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &chunk) {
            let line = head.next(chunk.get(start..end).unwrap_or_default());
            let line = line.map_err(|fault| damaged(head, fault))?;
            let flow = visit(line).map_err(|fault| damaged(head, fault))?;
            (*head, start) = (line.head, end + 1);
            if flow.is_break() {
                return Ok(Vec::new());
            }
        }
        if chunk.len() < LONGEST_LINE {
            return Ok(chunk.split_off(start));
        }
        if start == 0 {
            return Err(damaged(head, Fault::NotARecord));
        }
    }
}
