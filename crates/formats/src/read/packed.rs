//! Unpacks gzip and zip files, never to more than the limit, whatever size they declare.

use std::io::{self, Cursor, Read, Write};

use super::ods;
use crate::{Error, limits};

const ODS_CONTENT: &[u8] = b"content.xml";

pub(crate) enum Zip {
    Workbook,
    /// The one file that it held.
    File(Vec<u8>),
}

/// How many more bytes a file may unpack to.
pub(super) struct Room(u64);

impl Room {
    pub(super) fn of(packed: &[u8]) -> Self {
        Self((packed.len() as u64 * limits::UNPACKED_RATIO).min(limits::UNPACKED_BYTES))
    }

    fn unpack(&mut self, packed: impl Read, to: &mut impl Write) -> Result<(), Error> {
        let copied = io::copy(&mut packed.take(self.0 + 1), to);
        self.spend(copied.map_err(|why| Error::damaged("a compressed file", why))?)
    }

    pub(super) fn spend(&mut self, bytes: u64) -> Result<(), Error> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(Self::exceeded)?;
        Ok(())
    }

    pub(super) fn left(&self) -> u64 {
        self.0
    }

    pub(super) fn exceeded() -> Error {
        let (megabytes, ratio) = (limits::UNPACKED_BYTES >> 20, limits::UNPACKED_RATIO);
        let limit = format!("{megabytes} MB or {ratio} times its packed size");
        Error::TooLarge { what: "the unpacked file", limit }
    }
}

pub(crate) fn gunzip(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    let mut plain = Vec::new();
    Room::of(bytes).unpack(flate2::bufread::MultiGzDecoder::new(bytes), &mut plain)?;
    Ok(plain)
}

pub(crate) fn unzip(bytes: &[u8]) -> Result<Zip, Error> {
    let damaged = |why| Error::damaged("a zip file or workbook", why);
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut room = Room::of(bytes);
    let (mut is_workbook, mut files) = (false, Vec::new());
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        let name = entry.name_raw();
        is_workbook |= name == b"[Content_Types].xml" || name == ODS_CONTENT;
        if entry.is_file() && !name.starts_with(b"__MACOSX/") {
            files.push(index);
        }
        // The workbook reader has no limit of its own, so everything is measured first.
        if name == ODS_CONTENT {
            let mut content = Vec::new();
            room.unpack(entry, &mut content)?;
            room.spend(ods::expanded_bytes(&String::from_utf8_lossy(&content)))?;
        } else {
            room.unpack(entry, &mut io::sink())?;
        }
    }
    match *files.as_slice() {
        _ if is_workbook => Ok(Zip::Workbook),
        [index] => {
            let mut plain = Vec::new();
            archive.by_index(index).map_err(damaged)?.read_to_end(&mut plain)?;
            Ok(Zip::File(plain))
        }
        _ => Err(Error::damaged("bars", "a zip file must hold one file; unpack it and give that")),
    }
}
