use std::{fs, io::Write, path::Path};

use checkrein_formats::{Error, Options, limits, read, read_bytes};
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
