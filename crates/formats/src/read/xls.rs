//! Opens an `.xls` workbook, unless that would fill memory.
//!
//! The workbook reader fills in every blank cell as it opens one, and gives each cell its own copy
//! of a text that the file holds once. It has a limit for only the first of these.

use std::{collections::HashMap, io::Cursor};

use calamine::{Data, DataType, Reader, Xls, XlsError, XlsOptions};

use super::{packed::Room, workbook::damaged};
use crate::{Error, limits};

/// The kind and length of the record of a cell that refers to a text.
const TEXT_CELL: &[u8] = b"\xfd\x00\x0a\x00";

pub(super) fn open(bytes: &[u8]) -> Result<Xls<Cursor<&[u8]>>, Error> {
    let room = Room::of(bytes).left().max(limits::SMALL_UNPACKED_BYTES) as usize;
    if text_bytes(bytes, room)? > room {
        return Err(Room::exceeded());
    }
    open_within(bytes, room)
}

fn open_within(bytes: &[u8], room: usize) -> Result<Xls<Cursor<&[u8]>>, Error> {
    let mut options = XlsOptions::default();
    options.max_cells = room / size_of::<Data>();
    Xls::new_with_options(Cursor::new(bytes), options).map_err(|why| match why {
        XlsError::CellLimitExceeded { .. } => Room::exceeded(),
        why => damaged(why),
    })
}

/// About how much text the cells hold, or 0 if none repeats. It opens a copy in which only a
/// text's first cell is left: the others are given a kind of record that the reader skips.
fn text_bytes(bytes: &[u8], room: usize) -> Result<usize, Error> {
    let mut copy = bytes.to_vec();
    let (mut first_cells, mut uses) = (HashMap::new(), HashMap::new());
    for start in memchr::memmem::find_iter(bytes, TEXT_CELL) {
        let Some([kind, _, _, _, r0, r1, c0, c1, _, _, text @ ..]) =
            copy.get_mut(start..).and_then(<[u8]>::first_chunk_mut::<14>)
        else {
            break;
        };
        let [row, column] = [[*r0, *r1], [*c0, *c1]].map(u16::from_le_bytes).map(usize::from);
        let first = first_cells.entry(*text).and_modify(|_| *kind = 0).or_insert((row, column));
        *uses.entry(*first).or_insert(0) += 1;
    }
    if uses.values().all(|&uses| uses == 1) {
        return Ok(0);
    }
    let mut total = 0;
    for (_, sheet) in open_within(&copy, room)?.worksheets() {
        let (top, left) = sheet.start().unwrap_or_default();
        for (row, column, data) in sheet.used_cells() {
            let uses = uses.get(&(top as usize + row, left as usize + column)).unwrap_or(&1);
            total += data.get_string().map_or(0, str::len) * uses;
        }
    }
    Ok(total)
}
