//! Reads whatever comes from outside, up to a limit.
//!
//! 1. Input past its limit is an error that names the limit. A file's length tells, so it is not read.
//! 2. Running out of memory is an error too, and not the end of the process.
//! 3. Nothing waits for ever to open a pipe that has no writer.

use std::{
    fs::{File, OpenOptions},
    io::{self, BufRead, ErrorKind, Read},
    os::unix::fs::{FileTypeExt, OpenOptionsExt},
    path::Path,
    sync::mpsc,
    thread,
    time::Duration,
};

use rustix::fs::OFlags;

use crate::FileError;

const FIRST_READ: usize = 8 << 10;
/// For the program at a named pipe's other end to open it.
const PIPE_PATIENCE: Duration = Duration::from_secs(2);

/// Options with which opening a pipe returns at once. They change nothing for a plain file.
pub fn unwaiting() -> OpenOptions {
    let mut options = File::options();
    options.custom_flags(OFlags::NONBLOCK.bits().cast_signed());
    options
}

/// Opens a file that belongs in a home or a desk, where a pipe or a device has no place.
pub fn open_plain(path: &Path) -> io::Result<File> {
    unwaiting().read(true).open(path).and_then(plain)
}

/// `file`, unless it is a folder, a pipe or a device.
pub fn plain(file: File) -> io::Result<File> {
    if file.metadata()?.is_file() {
        return Ok(file);
    }
    Err(io::Error::other("it is not a plain file; put one in its place"))
}

/// Opens a file that the owner has named, which may be a pipe.
pub fn open_given(path: &Path) -> io::Result<File> {
    if !path.metadata()?.file_type().is_fifo() {
        return File::open(path);
    }
    let (path, (opened, opening)) = (path.to_owned(), mpsc::channel());
    thread::spawn(move || opened.send(File::open(path)));
    opening.recv_timeout(PIPE_PATIENCE).unwrap_or_else(|_| {
        Err(io::Error::other("it is a pipe that nothing writes to; start its writer first"))
    })
}

pub fn read_plain(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    read_file(&open_plain(path)?, limit)
}

pub fn read_given(path: &Path, limit: usize) -> Result<Vec<u8>, FileError> {
    if !path.exists() {
        let missing = io::Error::new(ErrorKind::NotFound, "there is no such file");
        return Err(FileError::new(path, missing));
    }
    open_given(path).and_then(|file| read_file(&file, limit)).map_err(FileError::at(path))
}

pub fn read_file(file: &File, limit: usize) -> io::Result<Vec<u8>> {
    let length = usize::try_from(file.metadata()?.len()).ok().filter(|&length| length <= limit);
    read_expecting(file, length.ok_or_else(|| too_large(limit))?, limit)
}

pub fn read_stream(stream: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    read_expecting(stream, 0, limit)
}

/// The next line, with its end. It is empty once the stream has ended.
pub fn read_line(stream: impl BufRead, limit: usize) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    stream.take(limit as u64 + 1).read_until(b'\n', &mut line)?;
    if line.len() > limit { Err(too_large(limit)) } else { Ok(line) }
}

/// About how many values a JSON text holds. Parsed, each takes some fifty times its least length,
/// so a limit on bytes alone says little about memory.
pub fn json_values(json: &[u8]) -> usize {
    let (mut values, mut is_quoted, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            b',' | b'[' | b'{' if !is_quoted => values += 1,
            _ => {}
        }
    }
    values
}

/// A limit in the largest unit that it fills, such as `256 KB`.
pub fn size(bytes: usize) -> String {
    match bytes {
        _ if bytes < 1 << 20 => format!("{} KB", bytes >> 10),
        _ if bytes < 1 << 30 => format!("{} MB", bytes >> 20),
        _ => format!("{} GB", bytes >> 30),
    }
}

pub(crate) fn too_large(limit: usize) -> io::Error {
    let why = format!("it is over the limit of {}; shorten or split it", size(limit));
    io::Error::new(ErrorKind::FileTooLarge, why)
}

fn read_expecting(mut source: impl Read, expected: usize, limit: usize) -> io::Result<Vec<u8>> {
    let (mut bytes, expected) = (Vec::new(), expected.max(FIRST_READ));
    // One byte more than is expected shows the end, and one more than the limit shows an excess.
    while bytes.len() <= limit {
        let room = bytes.len().max(expected + 1).min(limit + 1 - bytes.len());
        bytes.try_reserve_exact(room).map_err(|_| {
            let why = "it does not fit in the memory that is free; shorten or split it";
            io::Error::new(ErrorKind::OutOfMemory, why)
        })?;
        if source.by_ref().take(room as u64).read_to_end(&mut bytes)? < room {
            return Ok(bytes);
        }
    }
    Err(too_large(limit))
}
