//! Compiles when a strategy enters, where its stop goes and how it leaves.

use std::ops::Range;

use checkrein_market::{Money, Side};
use serde_saphyr::Spanned;

use super::{
    Exit, Logic, Resting, Sides, SignalKind, Trail,
    build::{Builder, signal_span},
    front::{self, Front, Group, Items, Sided, TextOr, span},
};
use crate::{
    diagnostic::Fault,
    limits,
    rule::{Compiler, Condition, Domain, Expr},
};

const R: Domain = Domain::Positive(50.0);
const BARS: Domain = Domain::Whole(1, 100_000);

impl Builder<'_> {
    pub(super) fn conditions(&mut self, front: &Front, signal: SignalKind, logic: &mut Logic) {
        let sides = front.rules.as_ref().map(|rules| &rules.value);
        let (long, short) = sides.map(|sides| (&sides.long, &sides.short)).unzip();
        let (long, short) = (long.and_then(Option::as_ref), short.and_then(Option::as_ref));
        match (signal, &front.rules) {
            (SignalKind::Rules, _) => {
                let is_used = |items: &&Items| !items.value.is_empty();
                logic.rules.long = long.filter(is_used).map(|items| self.side(items));
                logic.rules.short = short.filter(is_used).map(|items| self.side(items));
                if logic.rules.long.is_none() && logic.rules.short.is_none() {
                    self.error(signal_span(front), "`rules` needs a `long` or a `short` list");
                }
            }
            (_, Some(rules)) => self.error(span(rules), "`rules` is only for `signal: rules`"),
            (_, None) => {}
        }
        logic.filters = front.filters.as_ref().map(|set| self.filters(set)).unwrap_or_default();
        logic.entry = front.entry.as_ref().and_then(|entry| self.entry(entry, signal, logic));
    }

    fn side(&mut self, items: &Items) -> Vec<Condition> {
        if items.value.len() > limits::ITEMS {
            self.error(span(items), format!("a side has at most {} items", limits::ITEMS));
            return Vec::new();
        }
        self.compiler.comparisons = 0;
        let conditions = items.value.iter().filter_map(|item| self.item(item, 0)).collect();
        if self.compiler.comparisons > limits::COMPARISONS {
            let message = format!("a side has at most {} comparisons", limits::COMPARISONS);
            self.error(span(items), message);
        }
        conditions
    }

    fn item(&mut self, item: &Spanned<TextOr<Group>>, depth: usize) -> Option<Condition> {
        let group = match &item.value {
            TextOr::Text(text) => return self.compile(text, span(item), Compiler::rule),
            TextOr::Map(group) => group,
        };
        let message = match (&group.any, &group.all) {
            _ if depth >= limits::GROUP_NESTING => {
                format!("groups nest at most {} deep", limits::GROUP_NESTING)
            }
            (Some(items), None) | (None, Some(items)) => {
                if (2..=limits::GROUP_ITEMS).contains(&items.value.len()) {
                    let join = if group.any.is_some() { Condition::Any } else { Condition::All };
                    let members = items.value.iter().filter_map(|item| self.item(item, depth + 1));
                    return Some(join(members.collect()));
                }
                format!("a group has 2 to {} items", limits::GROUP_ITEMS)
            }
            _ => "a group is either `any:` or `all:`".to_owned(),
        };
        self.error(span(item), message);
        None
    }

    fn filters(&mut self, filters: &front::Filters) -> Vec<Condition> {
        let (level, change) = (Domain::Between(0.0, 100.0), Domain::Between(-100.0, 100.0));
        let slope = "adx(adxPeriod) - adx(adxPeriod)[adxSlopeBars] >=";
        let stretch = "abs(close - coalesce(vwap_rth, vwap_session)) / atr(14) <=";
        let table = [
            ("adx_min", &filters.adx_min, "adx(adxPeriod) >=", level),
            ("adx_max", &filters.adx_max, "adx(adxPeriod) <=", level),
            ("adx_slope_min", &filters.adx_slope_min, slope, change),
            ("max_vwap_distance_atr", &filters.max_vwap_distance_atr, stretch, level),
        ];
        let compile = |(key, text, test, domain): (&str, &Option<front::Text>, &str, Domain)| {
            let bound = self.setting(text, key, domain)?;
            let rule = format!("{test} {bound}");
            let mut condition = self.compile(&rule, span(text.as_ref()?), Compiler::rule)?;
            if let Condition::Compare(comparison) = &mut condition {
                comparison.text = format!("{key}: {bound}");
            }
            Some(condition)
        };
        table.into_iter().filter_map(compile).collect()
    }

    fn entry(
        &mut self,
        entry: &Spanned<front::Entry>,
        signal: SignalKind,
        logic: &Logic,
    ) -> Option<Resting> {
        let front::Entry { limit, stop, valid_bars } = &entry.value;
        let ((Some(price), None) | (None, Some(price)), SignalKind::Rules) =
            ((limit, stop), signal)
        else {
            self.error(span(entry), "`entry` takes either `limit` or `stop`, with `signal: rules`");
            return None;
        };
        let price =
            self.sided(price, logic, |this, text, at| this.compile(text, at, Compiler::distance));
        let valid_bars = self.setting(valid_bars, "valid_bars", BARS).map_or(1, |bars| bars as u32);
        Some(Resting { is_stop: stop.is_some(), price, valid_bars })
    }

    fn sided(
        &mut self,
        value: &Sided,
        logic: &Logic,
        compile: fn(&mut Self, &str, Range<usize>) -> Option<Expr>,
    ) -> Sides<Expr> {
        let sides = match &value.value {
            TextOr::Map(sides) => sides,
            TextOr::Text(text) => {
                let both = compile(self, text, span(value));
                return Sides { long: both.clone(), short: both };
            }
        };
        let [long, short] =
            [(Side::Buy, &sides.long), (Side::Sell, &sides.short)].map(|(side, text)| {
                if text.is_none() && logic.rules.get(side).is_some() {
                    self.error(
                        span(value),
                        format!("the {} rules need a value here", side.direction()),
                    );
                }
                text.as_ref().and_then(|text| compile(self, &text.value, span(text)))
            });
        Sides { long, short }
    }

    /// A stop's or a target's distance from the entry.
    fn distance(&mut self, text: &str, at: Range<usize>) -> Option<Expr> {
        let expr = match text.strip_prefix("atr:") {
            Some(multiple) => self.compile(multiple, at.clone(), |compiler, multiple| {
                let multiple = compiler.setting(multiple, "a multiple of ATR", R)?;
                compiler.distance(&format!("{multiple} * atr(atrStop)"))
            }),
            None => self.compile(text, at.clone(), Compiler::distance),
        }?;
        if expr.constant().is_some_and(|points| points <= 0.0) {
            self.error(at, "a distance must be more than 0, for shorts too");
        }
        Some(expr)
    }

    /// Sets the stop, and returns `min_rr` and `max_risk_usd`.
    pub(super) fn risk(
        &mut self,
        front: &Front,
        signal: SignalKind,
        logic: &mut Logic,
    ) -> (Option<f64>, Option<Money>) {
        let absent = front::Risk::default();
        let risk = front.risk.as_ref().unwrap_or(&absent);
        match &risk.stop {
            Some(stop) => logic.stop = self.stop(stop, signal, logic),
            None if signal != SignalKind::Rules => {}
            None => self.errors.push(
                Fault::new(&signal_span(front), "the key `risk.stop` is missing")
                    .help("give a distance, such as `atr:0.5`, `10 points`, `40 ticks` or `1%`"),
            ),
        }
        let dollars = self.setting(&risk.max_risk_usd, "max_risk_usd", Domain::Positive(1e9));
        (self.setting(&risk.min_rr, "min_rr", R), dollars.and_then(Money::from_f64))
    }

    fn stop(&mut self, stop: &Sided, signal: SignalKind, logic: &Logic) -> Sides<Expr> {
        let word = if let TextOr::Text(word) = &stop.value { word.as_str() } else { "" };
        match (word, signal) {
            ("strategy", SignalKind::Policy) => {}
            ("strategy", _) | (_, SignalKind::Policy) => {
                self.error(span(stop), "a policy, and nothing else, has `stop: strategy`");
            }
            ("structure" | "swing" | "manual", SignalKind::Rules) => self.warnings.push(
                Fault::new(&span(stop), "with a stop placed by eye, a signal is never a candidate")
                    .help("give a distance, such as `close - swing_low`"),
            ),
            ("structure" | "swing" | "manual", _) => {}
            _ => return self.sided(stop, logic, Self::distance),
        }
        Sides::default()
    }

    pub(super) fn exit(&mut self, front: &Front, min_rr: Option<f64>, logic: &mut Logic) -> Exit {
        let absent = front::Exit::default();
        let exit = front.exit.as_ref().unwrap_or(&absent);
        if let Some(target) = &exit.target {
            logic.target = self.sided(target, logic, Self::distance);
            if exit.target_r.is_some() {
                self.error(span(target), "give `target` or `target_r`, not both");
            }
        }
        if let (Some(alone), None) | (None, Some(alone)) =
            (&exit.trail_activate_r, &exit.trail_giveback_r)
        {
            self.error(span(alone), "a trail needs both `trail_activate_r` and `trail_giveback_r`");
        }
        let target_r = self.setting(&exit.target_r, "target_r", R);
        let mut before_target = |text: &Option<front::Text>, key: &str| {
            let gain = self.setting(text, key, R)?;
            if target_r.is_some_and(|target| gain >= target) {
                self.error(span(text.as_ref()?), format!("`{key}` must be less than `target_r`"));
            }
            Some(gain)
        };
        let activate_r = before_target(&exit.trail_activate_r, "trail_activate_r");
        let breakeven_r = before_target(&exit.breakeven_r, "breakeven_r");
        let giveback_r = self.setting(&exit.trail_giveback_r, "trail_giveback_r", R);
        let trail = activate_r
            .zip(giveback_r)
            .map(|(activate_r, giveback_r)| Trail { activate_r, giveback_r });
        Exit {
            target_r: target_r.or(min_rr.filter(|_| trail.is_none() && exit.target.is_none())),
            trail,
            breakeven_r,
            max_bars: self.setting(&exit.max_bars, "max_bars", BARS).map(|bars| bars as u32),
        }
    }
}
