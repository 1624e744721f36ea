//! Reads `mandate.toml`, and refuses one that could be misread.

use std::collections::BTreeMap;

use checkrein_market::{
    Calendar, Catalog, Instrument, Kind, Money, Percent, PointValue, Price, Symbol,
    from_toml_quoting, suggestion,
};
use serde::Deserialize;

use crate::{BrokerKind, Mandate, Profile, RiskLimit, SizeLimit};

const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct MandateError(String);

/// Every account's mandate, with the instruments and prop profiles that they share.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MandateFile {
    pub accounts: BTreeMap<String, Mandate>,
    pub catalog: Catalog,
    profiles: BTreeMap<String, Profile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tables {
    format: Option<u32>,
    accounts: BTreeMap<String, Mandate>,
    #[serde(default)]
    instruments: BTreeMap<Symbol, Specification>,
    #[serde(default)]
    profiles: BTreeMap<String, Profile>,
}

/// What is left out keeps its built-in value.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Specification {
    kind: Option<Kind>,
    tick: Option<Price>,
    tick_value: Option<Money>,
    fee_per_side: Option<Money>,
    calendar: Option<Calendar>,
}

impl MandateFile {
    /// The largest file that is read, in bytes.
    pub const LIMIT: usize = 256 << 10;

    pub fn parse(bytes: &[u8]) -> Result<Self, MandateError> {
        let mut tables: Tables = from_toml_quoting(bytes).map_err(MandateError)?;
        if tables.format.is_some_and(|format| format != FORMAT) {
            return Err(MandateError(format!("this Checkrein reads only format = {FORMAT}")));
        }
        let added = tables.instruments.iter().map(|(&symbol, specification)| {
            let invalid = |why| MandateError(format!("[instruments.{symbol}]: {why}"));
            specification.instrument(symbol).map_err(invalid)
        });
        let catalog = Catalog::new(added.collect::<Result<_, _>>()?);
        for mandate in tables.accounts.values_mut() {
            let instruments = mandate.instruments.iter().map(|&symbol| catalog.get(symbol));
            let first = instruments.min_by_key(|instrument| instrument.kind);
            mandate
                .calendar
                .get_or_insert(first.map_or(Calendar::UsStocks, |first| first.calendar));
        }
        let file = Self { accounts: tables.accounts, catalog, profiles: tables.profiles };
        if file.accounts.is_empty() {
            return Err(MandateError("there is no [accounts.NAME] table".into()));
        }
        for (name, mandate) in &file.accounts {
            let checked =
                file.check_account(name, mandate).and_then(|()| file.check_limits(mandate));
            checked.map_err(|why| MandateError(format!("[accounts.{name}]: {why}")))?;
        }
        for (name, profile) in &file.profiles {
            let amounts =
                [profile.profit_target, profile.max_loss, profile.daily_loss.unwrap_or(Money::MAX)];
            if amounts.iter().any(|&amount| amount <= Money::ZERO)
                || profile.consistency == Some(Percent::ZERO)
            {
                return Err(MandateError(format!(
                    "[profiles.{name}]: targets and limits must be above 0"
                )));
            }
        }
        Ok(file)
    }

    /// A prop profile from this file, or else a built-in one.
    pub fn profile(&self, name: &str) -> Result<&Profile, MandateError> {
        self.profiles.get(name).or_else(|| Profile::built_in().get(name)).ok_or_else(|| {
            let known = self.profiles.keys().chain(Profile::built_in().keys());
            let known = known.map(String::as_str).collect::<Vec<_>>().join(", ");
            MandateError(format!("there is no prop profile {name:?}; there are {known}"))
        })
    }

    fn check_account(&self, name: &str, mandate: &Mandate) -> Result<(), String> {
        // The name becomes a folder, on file systems that may ignore case.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        if !(1..=64).contains(&name.len()) || !name.chars().all(is_plain) {
            return Err("a name is up to 64 letters, digits, - and _".into());
        }
        let mut others = self.accounts.iter().filter(|(other, _)| *other != name);
        if let Some((other, _)) = others
            .find(|(other, theirs)| theirs.id == mandate.id || other.eq_ignore_ascii_case(name))
        {
            return Err(format!("it has the same id or name as account {other}"));
        }
        if mandate.id == 0 {
            return Err("id must be 1 or more".into());
        }
        if mandate.broker == BrokerKind::Paper && mandate.starting_balance <= Some(Money::ZERO) {
            return Err("a paper account needs a starting_balance above 0".into());
        }
        if mandate.instruments.is_empty() && mandate.options_on.is_empty() {
            return Err("instruments lists nothing to trade".into());
        }
        let profile = mandate.prop.iter().try_for_each(|name| self.profile(name).map(drop));
        profile.map_err(|error| error.0)
    }

    fn check_limits(&self, mandate: &Mandate) -> Result<(), String> {
        let limits = &mandate.limits;
        let risk = match limits.risk_per_trade {
            RiskLimit::Dollars(dollars) => dollars,
            RiskLimit::OfEquity(share) => Money::MAX.percent(share.min(Percent::WHOLE)),
        };
        let amounts = [
            ("risk_per_trade", Some(risk)),
            ("daily_loss", Some(limits.daily_loss)),
            ("order_notional", limits.order_notional),
            ("total_notional", limits.total_notional),
            ("rolling_notional", limits.rolling_notional),
        ];
        if let Some((key, _)) =
            amounts.iter().find(|(_, amount)| amount.is_some_and(|a| a <= Money::ZERO))
        {
            return Err(format!("limits.{key} must be above 0"));
        }
        if mandate.discipline.throttle.is_some_and(|throttle| throttle.risk > Percent::WHOLE) {
            return Err("discipline.throttle.risk cannot be above 100%".into());
        }
        let instruments = || mandate.instruments.iter().map(|&symbol| self.catalog.get(symbol));
        let stock = instruments().find(|instrument| instrument.kind != Kind::Future);
        let stock = stock.map(|stock| stock.symbol).or(mandate.options_on.first().copied());
        if let (Some(symbol), None) = (stock, limits.order_notional.or(limits.total_notional)) {
            return Err(format!(
                "{symbol} is not a known future, so it is traded as a stock and needs \
                 limits.order_notional or limits.total_notional. If it is a future, check its \
                 spelling or describe it in [instruments.{symbol}]"
            ));
        }
        for (key, limit) in
            [("order_size", &limits.order_size), ("position_size", &limits.position_size)]
        {
            let SizeLimit::ByKindOrSymbol(table) = limit else { continue };
            let kinds = Kind::ALL.map(Kind::name);
            let known = || kinds.into_iter().chain(mandate.instruments.iter().map(Symbol::as_str));
            if let Some(unknown) = table.keys().find(|name| known().all(|known| known != *name)) {
                let why =
                    format!("limits.{key}.{unknown} is neither a kind nor a listed instrument");
                return Err(why + &suggestion(unknown, known()));
            }
            if let Some(uncapped) = instruments().find(|instrument| limit.of(instrument).is_none())
            {
                return Err(format!(
                    "limits.{key} has no entry for {} or {}",
                    uncapped.symbol, uncapped.kind
                ));
            }
        }
        Ok(())
    }
}

impl Specification {
    fn instrument(&self, symbol: Symbol) -> Result<Instrument, &'static str> {
        let built_in = Catalog::default().get(symbol);
        let base = match self.kind {
            Some(Kind::Stock) => Instrument::stock(symbol),
            Some(kind) if kind != built_in.kind => {
                self.tick
                    .and(self.tick_value)
                    .ok_or("a new instrument needs tick and tick_value")?;
                let future = kind == Kind::Future;
                let calendar = if future { Calendar::CmeEquity } else { Calendar::UsStocks };
                Instrument { kind, calendar, ..Instrument::stock(symbol) }
            }
            None if built_in.kind == Kind::Stock && self.tick_value.is_some() => {
                return Err("say which kind it is: future, stock or option");
            }
            _ => built_in,
        };
        let tick = self.tick.unwrap_or(base.tick);
        let tick_value = self.tick_value.unwrap_or(base.point_value.value(tick, 1));
        let fee_per_side = self.fee_per_side.unwrap_or(base.fee_per_side);
        if fee_per_side < Money::ZERO {
            return Err("fee_per_side cannot be negative");
        }
        let point_value =
            PointValue::new(tick, tick_value).ok_or("tick and tick_value must be above 0")?;
        let calendar = self.calendar.unwrap_or(base.calendar);
        Ok(Instrument { tick, point_value, fee_per_side, calendar, ..base })
    }
}
