//! The tables that `account add` appends to a mandate.

use std::collections::BTreeMap;

use checkrein_kernel::{BrokerKind, Preset};
use checkrein_market::{Contract, Symbol};

/// The keys of a preset that are about its paper account.
const REPLACED: [&str; 6] = ["id", "broker", "starting_balance", "prop", "approval", "holdings"];

pub(super) struct Tables<'a> {
    pub(super) name: &'a str,
    pub(super) id: u64,
    pub(super) broker: BrokerKind,
    pub(super) practice: bool,
    pub(super) prop: Option<&'a str>,
    pub(super) holdings: &'a BTreeMap<Contract, i64>,
    pub(super) preset: Preset,
    pub(super) symbols: &'a [Symbol],
}

impl Tables<'_> {
    /// The preset's own tables, with their comments, made over to this account.
    pub(super) fn text(&self) -> String {
        let Self { name, id, broker, practice, .. } = *self;
        let mut lines = vec![
            format!("\n[accounts.{name}]"),
            commented(&format!("id = {id}"), "accountId in tool calls"),
            format!("broker = \"{broker}\""),
            commented(
                &format!("practice = {practice}"),
                "unless true, every entry needs your approval or an arm",
            ),
        ];
        lines.extend(self.prop.map(|prop| format!("prop = {prop:?}")));
        if !self.holdings.is_empty() {
            let held =
                self.holdings.iter().map(|(contract, size)| format!("\"{contract}\" = {size}"));
            let held = format!("holdings = {{ {} }}", held.collect::<Vec<_>>().join(", "));
            lines.push(commented(&held, "yours; Checkrein never sells them"));
        }
        let preset = self.preset.text(self.symbols);
        let body = preset.lines().skip_while(|line| *line != "[accounts.sim]").skip(1);
        let is_kept = |line: &&str| {
            let key = line.trim_start_matches("# ").split(" = ").next().unwrap_or_default();
            !REPLACED.contains(&key) || (practice && key == "approval")
        };
        lines.extend(
            body.filter(is_kept)
                .map(|line| line.replace("[accounts.sim", &format!("[accounts.{name}"))),
        );
        lines.join("\n") + "\n"
    }
}

fn commented(setting: &str, comment: &str) -> String {
    format!("{setting:<31} # {comment}")
}
