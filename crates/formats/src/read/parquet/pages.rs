//! Measures each page before the library sets aside as much memory as its header asks for.

use std::{
    io::BufRead,
    sync::atomic::{AtomicU64, Ordering},
};

use bytes::Bytes;
use parquet::{
    data_type::ByteArray,
    errors::{ParquetError, Result},
    file::reader::{ChunkReader, Length},
};

use crate::limits;

/// In Thrift's compact form, what starts the next field if that is a 32-bit number.
const NUMBER_FIELD: u8 = 0x15;
const DICTIONARY_PAGE: u64 = 2;

/// The most that so many bytes of Parquet may unpack to.
pub(super) fn room(packed: u64) -> u64 {
    packed.saturating_mul(limits::UNPACKED_RATIO).max(limits::SMALL_UNPACKED_BYTES)
}

/// A source that refuses a page once it, or all pages so far, would outgrow their [`room`].
pub(super) struct Measured<R> {
    source: R,
    unpacked: AtomicU64,
}

impl<R> Measured<R> {
    pub(super) fn new(source: R) -> Self {
        Self { source, unpacked: AtomicU64::new(0) }
    }
}

impl<R: Length> Length for Measured<R> {
    fn len(&self) -> u64 {
        self.source.len()
    }
}

impl<R: ChunkReader<T: BufRead>> ChunkReader for Measured<R> {
    type T = R::T;

    /// The library streams nothing but each page's header and the file's last eight bytes.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut stream = self.source.get_read(start)?;
        if let Some(Sizes { unpacked, packed, entries }) = Sizes::of(stream.fill_buf()?) {
            let before = self.unpacked.fetch_add(unpacked, Ordering::Relaxed);
            let dictionary = entries.saturating_mul(size_of::<ByteArray>() as u64);
            if unpacked.max(dictionary) > room(packed)
                || before.saturating_add(unpacked) > room(self.len())
            {
                let ratio = limits::UNPACKED_RATIO;
                return Err(ParquetError::General(format!(
                    "by its pages' headers it unpacks to over the limit of {ratio} times its \
                     packed size; export it again"
                )));
            }
        }
        Ok(stream)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.source.get_bytes(start, length)
    }
}

/// The numbers that a page's header starts with, which the library keeps to itself.
struct Sizes {
    unpacked: u64,
    packed: u64,
    /// Of a dictionary. Other pages are decoded a batch at a time.
    entries: u64,
}

impl Sizes {
    fn of(mut header: &[u8]) -> Option<Self> {
        let header = &mut header;
        let (kind, unpacked, packed) = (number(header)?, number(header)?, number(header)?);
        let _checksum = number(header);
        // One byte opens the part that depends on the page's kind, and its count comes first.
        let count = number(&mut header.get(1..)?);
        let entries = count.filter(|_| kind == DICTIONARY_PAGE).unwrap_or(0);
        Some(Self { unpacked, packed, entries })
    }
}

/// Takes a number off the front: seven bits to a byte, lowest first, after a bit for the sign.
fn number(fields: &mut &[u8]) -> Option<u64> {
    let rest = fields.strip_prefix(&[NUMBER_FIELD])?;
    let (digits, rest) = rest.split_at(rest.iter().position(|&digit| digit < 0x80)? + 1);
    *fields = rest;
    Some(digits.iter().rev().fold(0, |sum, &digit| (sum << 7) | u64::from(digit & 0x7f)) >> 1)
}
