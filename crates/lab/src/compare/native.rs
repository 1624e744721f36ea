//! The side that is this release's own kernel, under one mandate.

use std::collections::BTreeMap;

use checkrein_kernel::{Attempt, Mandate, OrderView, Refusal, View};
use checkrein_market::{Catalog, Side, Symbol};
use checkrein_store::Digest;
use serde_json::{Map, Value, json};

use super::{
    Hello, Listed, Move, Outcome, Runtime, Setting,
    protocol::PROTOCOL,
    world::{Stage, World},
};
use crate::{Error, error::refuse};

/// The fields that this side can report.
pub(super) const FIELDS: &[&str] = &[
    "open_symbols",
    "positions",
    "pending",
    "stops",
    "pnl_today",
    "open_risk",
    "stopped",
    "view",
    "shown",
];

/// The terms of the one option that stands for all those on a stock: a call that is far from expiry.
const CALL: &str = "401221C00100000";

#[derive(Debug, Clone)]
pub struct Terms {
    pub mandate: Mandate,
    pub catalog: Catalog,
    /// The prop attempt that the account begins with.
    pub attempt: Option<Attempt>,
    /// The identity's hash, and that of its observation.
    pub identity: Digest,
    pub observation: Digest,
}

#[derive(Debug)]
pub struct Native {
    terms: Terms,
    begun: Option<Begun>,
}

#[derive(Debug)]
struct Begun {
    setting: Setting,
    empty: World,
    /// The latest sequence with the world after each move, since the next one mostly repeats it.
    path: Vec<(Move, World)>,
}

impl Native {
    pub fn new(terms: Terms) -> Self {
        Self { terms, begun: None }
    }
}

impl Runtime for Native {
    fn hello(&mut self) -> Result<Hello, Error> {
        let Terms { mandate, catalog, identity, .. } = &self.terms;
        let listed = |symbol: Symbol| {
            let (instrument, limits) = (catalog.get(symbol), &mandate.limits);
            let barred = [symbol, instrument.subject()];
            let terms = [
                ("kind", json!(instrument.kind)),
                ("tick", json!(instrument.tick)),
                ("tick_value", json!(instrument.tick_value())),
                ("fee_per_side", json!(instrument.fee_per_side)),
                ("calendar", json!(instrument.calendar)),
                ("order_size", json!(limits.order_size.of(&instrument))),
                ("position_size", json!(limits.position_size.of(&instrument))),
                ("restricted", json!(barred.iter().any(|one| limits.restricted.contains(one)))),
            ];
            Listed {
                symbol,
                terms: terms.map(|(key, value)| (key.into(), value)).into_iter().collect(),
            }
        };
        let options =
            mandate.options_on.iter().filter_map(|root| format!("{root}{CALL}").parse().ok());
        Ok(Hello {
            protocol: PROTOCOL,
            name: concat!("checkrein ", env!("CARGO_PKG_VERSION")).into(),
            identity: Some(identity.to_string()),
            instruments: mandate.instruments.iter().copied().chain(options).map(listed).collect(),
        })
    }

    fn begin(&mut self, setting: &Setting) -> Result<(), Error> {
        let empty = World::new(Stage { terms: &self.terms, setting });
        self.begun = Some(Begun { setting: setting.clone(), empty, path: Vec::new() });
        Ok(())
    }

    fn attempt(&mut self, after: &[Move], moves: &[Move]) -> Result<Vec<Outcome>, Error> {
        let Some(Begun { setting, empty, path }) = &mut self.begun else {
            refuse!("`begin` comes before `try`");
        };
        let mut all = after.iter().chain(moves);
        if let Some(one) = all.find(|one| one.symbol.is_none() && !one.act.is_general()) {
            refuse!("this move needs a symbol: {}", json!(one));
        }
        let stage = Stage { terms: &self.terms, setting };
        path.truncate(path.iter().zip(after).take_while(|((known, _), one)| known == *one).count());
        for &one in after.iter().skip(path.len()) {
            let mut world = path.last().map_or(&*empty, |(_, world)| world).clone();
            world.play(stage, one);
            path.push((one, world));
        }
        let before = path.last().map_or(&*empty, |(_, world)| world);
        let mut unchanged = None;
        let outcome = |&one: &Move| {
            let mut world = before.clone();
            let (verdict, refusals) = world.play(stage, one).unzip();
            let refusals = refusals.unwrap_or_default();
            let standing = match world.is_as(before) {
                true => unchanged.get_or_insert_with(|| standing(before, stage)).clone(),
                false => standing(&world, stage),
            };
            let codes = refusals.iter().map(|refusal| refusal.code().into()).collect();
            let why = refusals.iter().map(Refusal::to_string).collect::<Vec<_>>().join(". ");
            Outcome { verdict, codes, why, ..standing }
        };
        Ok(moves.iter().map(outcome).collect())
    }
}

fn standing(world: &World, stage: Stage<'_>) -> Outcome {
    let view = world.view(stage);
    let known = |name: &String| Some((name.clone(), field(name, &view, stage.terms)?));
    let fields: Map<_, _> = stage.setting.fields.iter().filter_map(known).collect();
    Outcome { fields, state: Some(world.key()), ..Outcome::default() }
}

fn field(name: &str, view: &View, terms: &Terms) -> Option<Value> {
    let orders = |purpose| view.orders.iter().filter(move |order| order.purpose == purpose);
    let left = |order: &OrderView| i64::from(order.size.saturating_sub(order.filled));
    Some(match name {
        "open_symbols" => view.open_symbols.into(),
        "positions" => by_symbol(view.positions.iter().map(|position| {
            let side =
                if position.direction == Side::Buy.direction() { Side::Buy } else { Side::Sell };
            (position.contract_id.symbol, i64::from(position.size) * side.sign())
        })),
        "pending" => by_symbol(
            orders("entry")
                .map(|order| (order.contract_id.symbol, left(order) * order.side.sign())),
        ),
        "stops" => {
            let mut stops = BTreeMap::<_, Vec<_>>::new();
            for stop in orders("stop").filter(|stop| stop.status == "working") {
                stops.entry(stop.contract_id.symbol).or_default().push((stop.price, left(stop)));
            }
            stops.values_mut().for_each(|stops| stops.sort());
            json!(stops)
        }
        "pnl_today" => json!(view.pnl_today),
        "open_risk" => json!(view.open_risk),
        "stopped" => view.tripped.is_some().into(),
        "view" => json!(view),
        "shown" => json!(terms.observation),
        _ => return None,
    })
}

fn by_symbol(units: impl Iterator<Item = (Symbol, i64)>) -> Value {
    let mut totals = BTreeMap::<_, i64>::new();
    units.for_each(|(symbol, units)| *totals.entry(symbol).or_default() += units);
    json!(totals)
}
