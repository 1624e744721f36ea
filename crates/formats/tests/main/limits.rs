use std::{
    fs,
    io::{Cursor, Write},
    path::Path,
};

use checkrein_formats::{Error, Options, frame, limits, read, read_bytes};
use flate2::{Compression, write::GzEncoder};

use crate::support::{HEADER, error};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_gzip_bomb_is_refused() {
    let bomb = gzip(&vec![b'0'; 1 << 20]);

    let error = read_bytes(&bomb, &Options::default()).unwrap_err();

    assert!(error.to_string().contains("over the limit of 512 MB or 200 times its packed size"));
}

/// A workbook whose one sheet has a cell in `column` of each row, holding `text`.
fn workbook(rows: usize, column: &str, text: &str) -> Vec<u8> {
    let row = |row| format!(r#"<row r="{row}"><c r="{column}{row}" t="s"><v>0</v></c></row>"#);
    let link = |kind: &str, target: &str| {
        let kind =
            format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(
            r#"<Relationships><Relationship Id="a" Type="{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let sheets = r#"<workbook><sheets><sheet name="S" r:id="a"/></sheets></workbook>"#;
    let rows: String = (1..=rows).map(row).collect();
    zipped(&[
        ("[Content_Types].xml", "<Types/>".into()),
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", sheets.into()),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/s.xml")),
        ("xl/sharedStrings.xml", format!("<sst><si><t>{text}</t></si></sst>")),
        ("xl/worksheets/s.xml", format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
    ])
}

/// An OpenDocument sheet of one number, repeated.
fn open_document(rows: usize, columns: usize) -> Vec<u8> {
    let content = format!(
        r#"<table:table table:name="S"><table:table-row table:number-rows-repeated="{rows}">
        <table:table-cell table:number-columns-repeated="{columns}" office:value="1"/>
        </table:table-row></table:table>"#
    );
    zipped(&[("content.xml", content)])
}

fn zipped(files: &[(&str, String)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_workbook_that_declares_far_more_than_it_holds_is_refused() {
    let (repetitive, padded) =
        (workbook(1000, "A", &"x".repeat(30_000)), workbook(1000, "EZZ", "x"));
    for bomb in [repetitive, padded, open_document(1_000_000, 90)] {
        let error = read_bytes(&bomb, &Options::default()).unwrap_err().to_string();

        assert!(error.contains("200 times its packed size"), "{error}");
    }
}

#[test]
fn a_small_xls_or_parquet_file_that_would_fill_memory_is_refused() {
    for name in ["far-corners.xls", "long-texts.parquet"] {
        let bombs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/bombs");
        let bytes = fs::read(bombs.join(name)).unwrap();

        let as_bars = read_bytes(&bytes, &Options::default()).unwrap_err();
        let as_table = frame::Frame::read(&bytes, &frame::Options::default()).unwrap_err();

        for error in [as_bars, as_table] {
            assert!(error.to_string().contains("200 times its packed size"), "{name}: {error}");
        }
    }
}

#[test]
fn a_file_that_is_compressed_twice_is_refused() {
    let error = read_bytes(&gzip(&gzip(HEADER.as_bytes())), &Options::default()).unwrap_err();

    assert!(error.to_string().contains("compressed twice"));
}

#[test]
fn an_oversized_file_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(limits::FILE_BYTES + 1).unwrap();

    assert!(matches!(read(&file, &Options::default()), Err(Error::TooLarge { .. })));
}

#[test]
fn an_endless_line_or_row_is_refused() {
    assert!(error(&"x".repeat(2 * limits::LINE_BYTES), "").starts_with("a line is over the limit"));
    assert!(error(&",".repeat(limits::COLUMNS), "").starts_with("the number of columns is over"));
}

#[test]
fn a_binary_file_cut_short_is_an_error() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/minute");
    for name in ["gzipped.csv.gz", "zipped.zip", "nanoseconds.parquet", "second-sheet.xlsx"] {
        let bytes = fs::read(fixtures.join(name)).unwrap();
        for length in (0..bytes.len() - 2).step_by(7) {
            assert!(read_bytes(&bytes[..length], &Options::default()).is_err(), "{name} {length}");
        }
    }
}
