//! The manual: its examples work, its links lead somewhere, and the parts that are made from the
//! code are current. `UPDATE_DOCS=1` rewrites those.

mod belongings;
mod examples;
mod formats;
mod page;
mod prose;
mod reader;

use std::{fs, path::Path};

use checkrein_kernel::Refusal;

const MARKER: &str = "<!-- The rest of this page is generated. -->\n";

fn check(page: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(page);
    let text = fs::read_to_string(&path).unwrap();
    let expected = format!("{}{MARKER}\n{generated}", text.split_once(MARKER).unwrap().0);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, expected).unwrap();
    }
    assert!(text == expected, "docs/{page} is out of date; run this test with UPDATE_DOCS=1");
}

#[test]
fn the_tool_reference_is_current() {
    check("tools.md", &checkrein_tools::reference());
}

#[test]
fn every_refusal_is_listed_with_its_remedy() {
    let row = |kind: &checkrein_kernel::RefusalKind| {
        let remedy = kind.hint.replace('<', "&lt;");
        format!("| `{}` | {} | {remedy} |\n", kind.code, kind.message.replace(['{', '}'], "*"))
    };
    let rows: String = Refusal::KINDS.iter().map(row).collect();

    check("safety.md", &format!("| Code | Meaning | Remedy |\n|---|---|---|\n{rows}"));
}
