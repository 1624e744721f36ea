//! Golden traces, which force a version in `SEMANTICS` to rise whenever behaviour changes.
//!
//! `RENEW_GOLDEN=1 cargo test -p checkrein --test main golden` rewrites them, and refuses unless
//! the version of each part that changed has been raised.

mod traces;

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::Path,
};

use checkrein_kernel::{SEMANTICS, Semantics};
use checkrein_store::Digest;
use serde_json::{Value, json};

const PARTS: [&str; 3] = ["admission", "transition", "observation"];

/// What one step showed of each part, in the order of [`PARTS`].
type Step = [Value; 3];

/// The file: the versions, and for each trace a word for each step, of four digits for each part.
fn record(semantics: Semantics, traces: &BTreeMap<String, Vec<Step>>) -> Value {
    let word = |step: &Step| {
        step.each_ref().map(|shown| Digest::of_json(shown).short()[..4].to_owned()).concat()
    };
    let words = |steps: &Vec<Step>| steps.iter().map(word).collect::<Vec<_>>().join(" ");
    let traces: BTreeMap<_, _> = traces.iter().map(|(name, steps)| (name, words(steps))).collect();
    json!({"semantics": semantics, "traces": traces})
}

/// Each part that changed, with the first place where it did. Once a verdict or the books differ,
/// all that follows in that trace does too, and tells nothing more.
fn changes(old: &Value, new: &Value) -> BTreeMap<&'static str, (String, usize)> {
    let mut changes = BTreeMap::new();
    for (name, old) in old["traces"].as_object().unwrap() {
        let new = new["traces"][name].as_str().unwrap_or_default();
        for (step, (old, new)) in
            old.as_str().unwrap().split(' ').zip(new.split_whitespace()).enumerate()
        {
            let Some(part) = (0..3).find(|part| old[part * 4..][..4] != new[part * 4..][..4])
            else {
                continue;
            };
            changes.entry(PARTS[part]).or_insert((name.clone(), step));
            if PARTS[part] != "observation" {
                break;
            }
        }
    }
    changes
}

/// The parts that changed without a higher version, and those whose version fell.
fn unraised(old: &Value, new: &Value) -> BTreeSet<&'static str> {
    let changes = changes(old, new);
    let is_too_low = |part: &&str| {
        let [old, new] = [old, new].map(|file| file["semantics"][part].as_u64().unwrap());
        new < old + u64::from(changes.contains_key(part))
    };
    PARTS.into_iter().filter(is_too_low).collect()
}

#[test]
fn behaviour_is_as_recorded_for_this_version() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/main/identity/golden/traces.json");
    let old: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let traces = traces::all();
    let new = record(SEMANTICS, &traces);

    let (unraised, changes) = (unraised(&old, &new), changes(&old, &new));
    let example = |(part, (trace, step)): (&&str, &(String, usize))| {
        let shown = &traces[trace][*step][PARTS.iter().position(|known| known == part).unwrap()];
        format!("\n{part} changed at step {step} of {trace}, which now gives {shown}")
    };
    assert!(
        unraised.is_empty(),
        "if this change is meant, raise {unraised:?} in crates/kernel/src/semantics.rs{}",
        changes.iter().map(example).collect::<String>()
    );
    if env::var_os("RENEW_GOLDEN").is_some() {
        return fs::write(path, format!("{new:#}\n")).unwrap();
    }
    assert!(old == new, "run `RENEW_GOLDEN=1 cargo test -p checkrein --test main golden`");
}

#[test]
fn renewal_asks_for_the_version_of_the_part_that_changed_and_no_other() {
    let file = |semantics, steps: [[u8; 3]; 3]| {
        record(semantics, &[("walk".into(), steps.map(|step| step.map(Value::from)).into())].into())
    };
    let old = file(SEMANTICS, [[0; 3]; 3]);
    let reworded_then_refused = [[0, 0, 1], [1, 1, 1], [0, 1, 0]];
    let raised = Semantics { admission: SEMANTICS.admission + 1, ..SEMANTICS };

    assert_eq!(
        unraised(&old, &file(SEMANTICS, reworded_then_refused)),
        ["admission", "observation"].into()
    );
    assert_eq!(unraised(&old, &file(raised, reworded_then_refused)), ["observation"].into());
    assert_eq!(unraised(&file(raised, [[0; 3]; 3]), &old), ["admission"].into());
    assert_eq!(unraised(&old, &old), [].into());
}
