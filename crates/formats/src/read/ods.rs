//! Measures an OpenDocument sheet before it is read.
//!
//! One attribute can repeat a row a million times, and the workbook reader expands it unasked.

/// What the workbook reader holds for each cell, filled or blank.
const CELL_BYTES: u64 = size_of::<calamine::Data>() as u64;

/// About how many bytes the sheets of `content.xml` take once their repeats are expanded.
pub(super) fn expanded_bytes(content: &str) -> u64 {
    content.split("<table:table ").map(sheet_bytes).fold(0, u64::saturating_add)
}

/// Every sheet ends in vast repeats of nothing, so it counts only as far as its last filled cell.
fn sheet_bytes(sheet: &str) -> u64 {
    let (mut bottom, mut height, mut width, mut copies) = (0_u64, 0, 0, 0_u64);
    for row in sheet.split("<table:table-row") {
        let (rows, mut right) = (repeats(row, "number-rows-repeated"), 0_u64);
        bottom = bottom.saturating_add(rows);
        for cell in row.split("<table:").filter(|tag| tag.contains("table-cell")) {
            let columns = repeats(cell, "number-columns-repeated");
            right = right.saturating_add(columns);
            if ["value", "formula"].iter().any(|filled| cell.contains(filled)) {
                (height, width) = (bottom, right.max(width));
                let more = rows.saturating_mul(columns).saturating_sub(1);
                copies = copies.saturating_add(more.saturating_mul(cell.len() as u64));
            }
        }
    }
    height.saturating_mul(width).saturating_mul(CELL_BYTES).saturating_add(copies)
}

/// The number in an attribute of the tag that `element` starts with, or 1.
fn repeats(element: &str, attribute: &str) -> u64 {
    let tag = element.split('>').next().unwrap_or_default();
    let value = tag.split_once(attribute).and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
    value.map_or(1, |value| value.parse().unwrap_or(u64::MAX))
}
