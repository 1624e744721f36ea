//! Turns a file of any kind into a draft.

mod envelope;
pub(crate) mod layout;
pub(crate) mod plain_csv;
mod plain_json;
pub(crate) mod scan;
mod threads;

use std::{io, path::Path};

use crate::{Error, Options, draft::Draft};

pub(crate) fn file(path: &Path, options: &Options) -> Result<Draft, Error> {
    bytes(&std::fs::read(path)?, options)
}

pub(crate) fn bytes(bytes: &[u8], options: &Options) -> Result<Draft, Error> {
    text(bytes, options)
}

pub(crate) fn text(bytes: &[u8], _options: &Options) -> Result<Draft, Error> {
    let plain = plain_csv::read(bytes, io::empty(), bytes.len());
    plain.or_else(|| plain_json::read(bytes)).ok_or(Error::damaged("bars", "not plain CSV or JSON"))
}
