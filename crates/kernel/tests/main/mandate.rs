use checkrein_kernel::{MandateFile, Preset, Profile};

use crate::account::*;

fn error(changes: &[&str]) -> String {
    MandateFile::parse(text(changes).as_bytes()).unwrap_err().to_string()
}

#[test]
fn every_preset_parses_for_its_own_symbols_and_for_any_mix() {
    for preset in [Preset::Learn, Preset::Topstep, Preset::Swing] {
        let mixed = ["MNQ", "BRK.B"].map(|name| name.parse().unwrap());
        for symbols in [&preset.default_symbols()[..], &mixed, &mixed[..1], &mixed[1..]] {
            let file = MandateFile::parse(preset.text(symbols).as_bytes()).unwrap();
            assert_eq!(file.accounts["sim"].instruments, symbols);
        }
        assert_eq!(preset.to_string().parse::<Preset>().unwrap(), preset);
    }
}

#[test]
fn every_built_in_profile_names_its_source_and_the_firms_rule_on_automation() {
    for (name, profile) in Profile::built_in() {
        assert!(profile.source.contains("2026") && !profile.automation.is_empty(), "{name}");
    }
    let figures = ["50k", "100k", "150k"].map(|size| {
        let profile = &Profile::built_in()[&format!("topstep-{size}")];
        (profile.profit_target.to_f64(), profile.max_loss.to_f64(), profile.max_minis.unwrap())
    });
    assert_eq!(figures, [(3_000.0, 2_000.0, 5), (6_000.0, 3_000.0, 10), (9_000.0, 4_500.0, 15)]);
}

#[test]
fn a_mandate_reads_the_same_however_an_editor_saved_it() {
    let plain = Preset::Topstep.text(&Preset::Topstep.default_symbols());
    let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    let saved = [
        format!("\u{feff}{plain}").into_bytes(),
        windows.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];

    for bytes in saved {
        assert_eq!(
            MandateFile::parse(&bytes).unwrap(),
            MandateFile::parse(plain.as_bytes()).unwrap()
        );
    }
}

#[test]
fn a_misspelling_gets_a_suggestion() {
    let slips = [
        ("limits.daily_los = 5", "daily_loss"),
        ("discipline.flatby = '15:50@America/New_York'", "flat_by"),
        ("broker = 'papr'", "paper"),
        ("limits.order_size = { futures = 2, stock = 1 }", "future"),
    ];
    for (slip, meant) in slips {
        assert!(
            error(&[slip]).ends_with(&format!("did you mean `{meant}`?")),
            "{}",
            error(&[slip])
        );
    }
}

#[test]
fn a_mandate_that_could_be_misread_is_refused_with_its_cause() {
    let mistakes = [
        ("limits.daily_loss = -500", "limits.daily_loss must be above 0"),
        ("limits.risk_per_trade = 'lots'", "a share of equity"),
        ("limits.order_size = -1", "a whole number"),
        ("limits.order_size = { future = 2 }", "no entry for AAPL"),
        ("discipline.flat_by = '15:50'", "line 15"),
        ("discipline.throttle = { losses = 2, risk = '150%' }", "above 100%"),
        ("prop = 'topstep'", "topstep-50k"),
        ("id = 0", "id must be 1 or more"),
    ];
    for (mistake, cause) in mistakes {
        assert!(error(&[mistake]).contains(cause), "{}", error(&[mistake]));
    }
}

#[test]
fn each_required_limit_is_required_and_stocks_need_a_notional_cap() {
    let keys = [
        "order_size",
        "position_size",
        "open_symbols",
        "risk_per_trade",
        "daily_loss",
        "order_notional",
    ];
    for key in keys {
        let without = text(&[]).replace(&format!("limits.{key}"), "#");
        let error = MandateFile::parse(without.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(key), "{error}");
    }
}
