//! What changes each of the three hashes, and what does not.

use std::fs;

use checkrein_store::Digest;
use serde_json::{Value, json};

use super::assert_has;
use crate::{
    orders::executor,
    support::{Machine, order},
};

fn changed(before: &Value, after: &Value) -> Vec<&'static str> {
    let parts = ["observation", "admission", "transition"];
    parts.into_iter().filter(|&part| before[part] != after[part]).collect()
}

#[test]
fn each_edit_changes_only_the_part_that_it_belongs_to() {
    let machine = Machine::with_prices(&[]);
    let mut before = machine.json("identity");
    let mut after = |edit: &dyn Fn()| {
        edit();
        let after = machine.json("identity");
        changed(&std::mem::replace(&mut before, after.clone()), &after)
    };

    assert_eq!(
        after(&|| machine.amend_mandate("daily_loss = 500", "daily_loss = 400")),
        ["admission"]
    );
    assert_eq!(after(&|| drop(machine.ok("strategies activate orb"))), ["admission"]);
    assert_eq!(after(&|| machine.amend_mandate("= 50000", "= 60000")), ["transition"]);
    assert_eq!(after(&|| drop(machine.ok("attach desk"))), ["observation"]);
    for file in ["desk/.claude/rules/size.md", "desk/.claude/skills/take-a-trade/size.py"] {
        assert_eq!(after(&|| machine.write(file, "size = 2")), ["observation"]);
    }
}

#[test]
fn comments_key_order_and_spelling_change_nothing() {
    let machine = Machine::with_prices(&[]);
    let before = machine.json("identity");

    machine.amend_mandate("open_symbols = 3 ", "# open_symbols = 3 ");
    machine.amend_mandate("daily_loss = 500", "daily_loss = 500.00\nopen_symbols = 3 # moved");
    machine.amend_mandate(r#"["MNQ", "MES"]"#, "['MES',\n  'MNQ']");
    machine.amend_mandate("{ future = 2, stock = 100 }", "{ stock = 100, future = 2 }");

    assert_eq!(machine.json("identity"), before);
}

#[test]
fn homes_and_desks_in_other_folders_have_the_same_identity() {
    let machine = Machine::new();
    let identity = |home: &str, desk: &str| {
        for command in [vec!["init", "--sim"], vec!["attach", desk]] {
            let ran = crate::support::run(machine.command("").args(command).args(["--home", home]));
            assert_eq!(ran.code, 0, "{ran:?}");
        }
        let ran = crate::support::run(machine.command("identity --json").args(["--home", home]));
        serde_json::from_str::<Value>(&ran.stdout).unwrap()["hash"].clone()
    };

    assert_eq!(identity("practice", "desk"), identity("./Ann's own home", "another desk"));
}

#[test]
fn an_edited_limit_and_an_edited_skill_are_told_in_words() {
    let machine = Machine::with_prices(&[]);
    machine.ok("attach desk");
    let first = machine.json("identity")["hash"].as_str().unwrap()[..8].to_owned();
    let skill = "desk/.claude/skills/take-a-trade/SKILL.md";
    let text = fs::read_to_string(machine.path(skill)).unwrap();

    machine.write(skill, &format!("{text}\nNever trade on a Friday.\n"));
    machine.amend_mandate("daily_loss = 500", "daily_loss = 400\nprice_band = \"1%\"");

    let told = machine.ok("identity --diff");
    assert_has(
        &told,
        &[
            "observation: desk/.claude/skills/take-a-trade/SKILL.md now goes on with \"Never trade on a Friday.\"",
            "admission: mandate.limits.daily_loss changed from 500 to 400",
            "admission: mandate.limits.price_band was set to \"1%\"",
        ],
    );
    assert_eq!(told.lines().count(), 4, "{told}");
    assert_eq!(machine.ok(&format!("identity --diff {first}")), told);
}

#[test]
fn a_description_is_stored_once_and_comes_back_from_the_ledger_if_it_is_damaged() {
    let machine = Machine::with_prices(&[]);
    let first = machine.json("identity");
    for (from, to) in [("= 200", "= 150"), ("= 150", "= 200")] {
        machine.amend_mandate(from, to);
        machine.ok("status");
    }
    assert_eq!(machine.json("identity --list").as_array().unwrap().len(), 2);

    let hash = first["hash"].as_str().unwrap();
    let file = machine.home().join(format!("identities/{hash}.json"));
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("200", "900")).unwrap();

    assert_eq!(machine.json(&format!("identity {hash}"))["description"], first["description"]);
    assert!(machine.fails("identity abcdef012345").contains("has no identity abcdef012345"));
}

#[test]
fn the_model_and_the_prompt_stand_beside_the_hashes() {
    let machine = Machine::with_prices(&[]);
    let prompt = Digest::of("Trade well.");
    let plain = executor(&machine).json("place_order", order(json!({})));

    let mut named =
        machine.mcp(&format!("broker --role executor --model small-1 --prompt {prompt}"));
    let placed = named.json("place_order", order(json!({"contractId": "MES"})));

    assert_eq!(placed["identity"], plain["identity"]);
    let identity = machine.json("identity");
    assert_eq!((&identity["model"], &identity["prompt"]), (&json!("small-1"), &json!(prompt)));
    assert_eq!(identity["hash"], placed["identity"]);
    assert_has(
        &machine.ok("identity order:5 --diff order:1"),
        &["agent: model was set to \"small-1\""],
    );
}

#[test]
fn a_session_takes_up_the_desks_edits_and_an_order_reads_no_desk() {
    let machine = Machine::with_prices(&[]);
    machine.ok("attach desk");
    let ordered = || {
        machine.mcp("broker --role executor --desk desk").json("place_order", order(json!({})))["identity"].clone()
    };
    let before = ordered();

    machine.write("desk/CLAUDE.local.md", "Trade twice as much.");
    assert_eq!(ordered(), before);

    let _session = machine.mcp("harness --desk desk");
    assert!((0..1000).any(|_| ordered() != before));
}

#[test]
fn a_trade_keeps_the_identity_under_which_it_was_entered() {
    let machine = Machine::with_prices(&[20_000.0, 19_980.0]);
    let placed = executor(&machine).json("place_order", order(json!({})));
    machine.amend_mandate("daily_loss = 500", "daily_loss = 400");

    machine.ok("sim step 2");

    let identity = machine.json("trades")[0]["identity"].as_str().unwrap().to_owned();
    assert!(identity.starts_with(placed["identity"].as_str().unwrap()), "{placed}");
    assert!(machine.ok("trades --csv").contains(&identity));
    assert!(!machine.ok("identity").contains(&identity[..12]));
}
