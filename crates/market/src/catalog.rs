//! The instruments that ship with Checkrein, and those that a mandate adds.

use serde::{Deserialize, Serialize};

use crate::{Expiry, Instrument, Kind, Money, OptionTerms, PointValue, Price, Symbol};

/// Symbol, tick, tick value, fee per side (half of Topstep's round turn), family, micro of.
type Row = (&'static str, Price, Money, Money, Expiry, Option<&'static str>);

const fn cents(cents: i64) -> Money {
    Money::new(cents, 2)
}

#[rustfmt::skip]
const FUTURES: [Row; 19] = [
    ("ES",  Price::new(25, 2),    cents(1250),          cents(189), Expiry::EquityIndex, None),
    ("MES", Price::new(25, 2),    cents(125),           cents(61),  Expiry::EquityIndex, Some("ES")),
    ("NQ",  Price::new(25, 2),    cents(500),           cents(189), Expiry::EquityIndex, None),
    ("MNQ", Price::new(25, 2),    cents(50),            cents(61),  Expiry::EquityIndex, Some("NQ")),
    ("YM",  Price::new(1, 0),     cents(500),           cents(189), Expiry::EquityIndex, None),
    ("MYM", Price::new(1, 0),     cents(50),            cents(61),  Expiry::EquityIndex, Some("YM")),
    ("RTY", Price::new(1, 1),     cents(500),           cents(189), Expiry::EquityIndex, None),
    ("M2K", Price::new(1, 1),     cents(50),            cents(61),  Expiry::EquityIndex, Some("RTY")),
    ("CL",  Price::new(1, 2),     cents(1000),          cents(201), Expiry::Crude,       None),
    ("MCL", Price::new(1, 2),     cents(100),           cents(86),  Expiry::MicroCrude,  Some("CL")),
    ("NG",  Price::new(1, 3),     cents(1000),          cents(211), Expiry::NaturalGas,  None),
    ("GC",  Price::new(1, 1),     cents(1000),          cents(216), Expiry::Gold,        None),
    ("MGC", Price::new(1, 1),     cents(100),           cents(96),  Expiry::Gold,        Some("GC")),
    ("SI",  Price::new(5, 3),     cents(2500),          cents(216), Expiry::Silver,      None),
    ("SIL", Price::new(5, 3),     cents(500),           cents(136), Expiry::Silver,      Some("SI")),
    ("6E",  Price::new(5, 5),     cents(625),           cents(211), Expiry::Currency,    None),
    ("M6E", Price::new(1, 4),     cents(125),           cents(50),  Expiry::Currency,    Some("6E")),
    ("ZN",  Price::new(15625, 6), Money::new(15625, 3), cents(131), Expiry::Treasury,    None),
    ("ZB",  Price::new(3125, 5),  cents(3125),          cents(138), Expiry::Treasury,    None),
];

/// Finds the instrument for any symbol. The default has only the built-in ones.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Catalog {
    added: Vec<Instrument>,
}

impl Catalog {
    /// `added` instruments take the place of built-in ones with the same symbol.
    pub fn new(added: Vec<Instrument>) -> Self {
        Self { added }
    }

    /// The instrument, if it was added, is a built-in future or is spelled as an option.
    pub fn find(&self, symbol: Symbol) -> Option<Instrument> {
        let added = self.added.iter().find(|instrument| instrument.symbol == symbol);
        added.copied().or_else(|| future(symbol)).or_else(|| option(symbol))
    }

    /// The instrument, taking any symbol that [`find`](Self::find) does not know for a US stock.
    pub fn get(&self, symbol: Symbol) -> Instrument {
        self.find(symbol).unwrap_or_else(|| Instrument::stock(symbol))
    }

    /// The full-size contract of a micro, or the micro of a full-size contract.
    pub fn twin(&self, instrument: &Instrument) -> Option<Instrument> {
        let symbol = instrument.symbol;
        let micro = || FUTURES.iter().find(|row| row.5 == Some(symbol.as_str()))?.0.parse().ok();
        self.find(instrument.micro_of.or_else(micro)?)
    }
}

fn future(symbol: Symbol) -> Option<Instrument> {
    let name = symbol.as_str();
    let &(_, tick, tick_value, fee_per_side, expiry, micro_of) =
        FUTURES.iter().find(|row| row.0 == name)?;
    Some(Instrument {
        symbol,
        kind: Kind::Future,
        tick,
        point_value: PointValue::new(tick, tick_value)?,
        fee_per_side,
        calendar: expiry.calendar(),
        expiry: Some(expiry),
        micro_of: micro_of.and_then(|full_size| full_size.parse().ok()),
    })
}

fn option(symbol: Symbol) -> Option<Instrument> {
    OptionTerms::of(symbol)?;
    Some(Instrument {
        kind: Kind::Option,
        point_value: PointValue::reduced(100, 1),
        ..Instrument::stock(symbol)
    })
}
