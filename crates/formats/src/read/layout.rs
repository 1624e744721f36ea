//! Which column holds what, from the names in a header.

use checkrein_market::{Columns, Time};

use crate::{
    Error,
    draft::{Clock, Draft, Places, Platform},
    error::quoted,
    limits,
    settle::symbols,
};

/// A column of numbers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Series {
    Open,
    High,
    Low,
    Close,
    Volume,
    Field(String),
}

impl Series {
    pub(crate) const PRICES: [Self; 4] = [Self::Open, Self::High, Self::Low, Self::Close];

    #[inline]
    pub(crate) fn is_price(&self) -> bool {
        matches!(self, Self::Open | Self::High | Self::Low | Self::Close)
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Open => "open",
            Self::High => "high",
            Self::Low => "low",
            Self::Close => "close",
            Self::Volume => "volume",
            Self::Field(name) => name,
        }
    }

    /// Whether a cell that is no number is an error, rather than a sign of a column of text.
    pub(crate) fn is_known(&self) -> bool {
        !matches!(self, Self::Field(name) if FLOW.iter().all(|(flow, _)| flow != name))
    }
}

// Each list is in order of preference, and spelled as `key` spells a name.
#[rustfmt::skip]
const TIME: &[&str] = &[
    "datetime", "timestamp", "tsevent", "ts", "opentime", "starttime", "date", "tradedate", "tradingday",
    "dtyyyymmdd", "datum", "fecha", "time", "t", "localtime", "gmttime", "utctime", "utc",
    "unix", "epoch", "windowstart", "dt", "day", "indexlevel0",
];
const CLOSE_TIME: &[&str] = &["closetime", "endtime"];
const TIME_OF_DAY: &[&str] = &["time", "zeit", "uhrzeit", "hora", "heure"];
const SYMBOL: &[&str] = &["symbol", "ticker", "sym", "contract", "instrument", "instrumentid"];
const PRICES: [&[&str]; 4] = [
    &["open", "o", "openprice", "priceopen", "eröffnung", "apertura", "ouverture", "adjopen"],
    &["high", "h", "highprice", "pricehigh", "hoch", "máximo", "max", "adjhigh"],
    &["low", "l", "lowprice", "pricelow", "tief", "mínimo", "min", "adjlow"],
    &[
        "close",
        "c",
        "closeprice",
        "priceclose",
        "closelast",
        "last",
        "latest",
        "lastprice",
        "schluss",
        "zuletzt",
        "cierre",
        "último",
        "clôture",
        "settle",
        "price",
        "adjclose",
    ],
];
#[rustfmt::skip]
const VOLUME: &[&str] = &[
    "volume", "vol", "v", "totalvolume", "realvolume", "volumen", "tickvol", "tickvolume",
    "adjvolume",
];
const FLOW: [(&str, &[&str]); 3] = [
    (Columns::BUY_VOLUME, &["buyvolume", "bv", "askvolume", "takerbuyvolume"]),
    (Columns::SELL_VOLUME, &["sellvolume", "sv", "bidvolume"]),
    (Columns::DELTA, &["delta"]),
];
/// Numbers that say nothing about a market.
const BOOKKEEPING: &[&str] = &["", "rtype", "publisherid", "ignore", "per", "index", "unnamed0"];

/// A field with such a name would be taken for another column once it was written out.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "o", "h", "l", "c", "v", "vol", "bv", "sv", "open", "high", "low", "close", "volume",
    "buyvolume", "sellvolume",
];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) time: usize,
    /// The heading says that zoneless times are UTC.
    pub(crate) time_is_utc: bool,
    /// The heading says that times are closes.
    pub(crate) time_is_close: bool,
    pub(crate) time_of_day: Option<usize>,
    pub(crate) symbol: Option<usize>,
    /// The four prices first, in their usual order.
    pub(crate) series: Vec<(usize, Series)>,
    pub(crate) width: usize,
    pub(crate) platform: Option<Platform>,
    pub(crate) notes: Vec<String>,
}

/// A name without its case, punctuation, numbering or bracketed unit.
fn key(name: &str) -> String {
    let name = name.split(['(', '[']).find(|part| !part.trim().is_empty()).unwrap_or_default();
    let numbered = name.split_once(". ").filter(|(number, _)| number.parse::<u8>().is_ok());
    let name = numbered.map_or(name, |(_, name)| name);
    // "Volume %" is not the volume.
    name.chars().filter(|&c| c.is_alphanumeric() || c == '%').flat_map(char::to_lowercase).collect()
}

/// A name that a rule can use, and that no spreadsheet takes for a formula.
pub(crate) fn field_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// How many of the four prices `names` has columns for.
pub(crate) fn prices_named(names: &[String]) -> usize {
    let keys: Vec<_> = names.iter().map(|name| key(name)).collect();
    PRICES.iter().filter(|known| keys.iter().any(|key| known.contains(&key.as_str()))).count()
}

/// The columns that no role has claimed yet.
struct Unclaimed(Vec<Option<String>>);

impl Unclaimed {
    fn find(&self, known: &[&str]) -> Option<usize> {
        known.iter().find_map(|name| self.0.iter().position(|key| key.as_deref() == Some(name)))
    }

    fn claim(&mut self, known: &[&str]) -> Option<(usize, String)> {
        let column = self.find(known)?;
        Some((column, self.0.get_mut(column)?.take()?))
    }

    fn claim_price(&mut self, series: &Series, known: &[&str]) -> Result<usize, String> {
        let name = series.name();
        let (column, key) = self.claim(known).ok_or(format!("no column holds the {name}"))?;
        match self.find(&[&key]) {
            Some(other) => {
                Err(format!("columns {} and {} both hold the {name}", column + 1, other + 1))
            }
            None => Ok(column),
        }
    }

    /// Failing a known name, a first column that a data frame's index may have filled.
    fn claim_time(&mut self) -> Option<(usize, String)> {
        let zoned = self.0.iter().flatten().find(|key| {
            let name = key.strip_suffix("utc").or(key.strip_suffix("gmt"));
            name.is_some_and(|name| TIME.contains(&name))
        });
        let zoned = zoned.cloned();
        self.claim(TIME)
            .or_else(|| self.claim(&[&zoned?]))
            .or_else(|| self.claim(CLOSE_TIME))
            .or_else(|| Some((0, self.0.first_mut()?.take()?)))
    }
}

impl Layout {
    pub(crate) fn from_names(names: &[String]) -> Result<Self, Error> {
        limits::check_count("the number of columns", names.len(), limits::COLUMNS)?;
        Self::assign(names).map_err(|why| {
            Error::Columns(format!(
                "{why} in {}; name the columns time, open, high, low, close and volume",
                quoted(&names.join(", "))
            ))
        })
    }

    /// For the fast paths: a time that needs no interpreting, then only numbers that are kept.
    /// Its series are in the file's order.
    pub(crate) fn plain(names: &[String]) -> Option<Self> {
        let mut layout = Self::from_names(names).ok()?;
        layout.series.sort_by_key(|&(column, _)| column);
        let is_special = layout.platform.is_some() || layout.time_is_utc || layout.time_is_close;
        (layout.time == 0 && layout.series.len() + 1 == names.len() && !is_special)
            .then_some(layout)
    }

    /// For a table with a set of columns for each symbol. `owners` has the symbol of each column.
    pub(crate) fn from_wide(
        names: &[String],
        owners: &[String],
        wanted: Option<&str>,
    ) -> Result<(Self, Vec<String>), Error> {
        let is_open = |name: &String| PRICES[0].contains(&key(name).as_str());
        let opens = names.iter().zip(owners).filter(|(name, _)| is_open(name));
        let mut all: Vec<_> = opens.map(|(_, owner)| owner.clone()).collect();
        all.retain(|owner| !owner.is_empty());
        all.dedup();
        let chosen =
            if all.len() > 1 { all.get(symbols::named(&all, wanted)?) } else { all.first() };
        let is_other = |owner: &String| Some(owner) != chosen && all.contains(owner);
        let own = |(column, name): (usize, &String)| {
            if owners.get(column).is_some_and(is_other) { String::new() } else { name.clone() }
        };
        let names: Vec<_> = names.iter().enumerate().map(own).collect();
        Ok((Self::from_names(&names)?, chosen.cloned().into_iter().collect()))
    }

    fn assign(names: &[String]) -> Result<Self, String> {
        let mut free = Unclaimed(names.iter().map(|name| Some(key(name))).collect());
        let mut layout = Self { width: names.len(), ..Self::default() };
        for (series, known) in Series::PRICES.into_iter().zip(PRICES) {
            layout.series.push((free.claim_price(&series, known)?, series));
        }
        layout.symbol = free.claim(SYMBOL).map(|(column, _)| column);
        let volume = free.claim(VOLUME);
        layout.series.extend(volume.as_ref().map(|&(column, _)| (column, Series::Volume)));
        if volume.is_none() && free.find(&["up"]).and(free.find(&["down"])).is_some() {
            layout.platform = Some(Platform::TradeStation);
        }
        if free.find(&["tsevent"]).and(free.find(&["rtype"])).is_some() {
            layout.platform = Some(Platform::Databento);
        }
        for (name, known) in FLOW {
            let flow = free.claim(known).map(|(column, _)| (column, Series::Field(name.into())));
            layout.series.extend(flow);
        }
        let (time, heading) = free.claim_time().ok_or("no column holds the time")?;
        (layout.time, layout.time_is_close) = (time, CLOSE_TIME.contains(&heading.as_str()));
        layout.time_of_day = free.claim(TIME_OF_DAY).map(|(column, _)| column);
        let mut headings = [Some(layout.time), layout.time_of_day].into_iter().flatten();
        layout.time_is_utc = headings.any(|column| names.get(column).is_some_and(|n| says_utc(n)));
        layout.add_fields(names, &free);
        Ok(layout)
    }

    fn add_fields(&mut self, names: &[String], free: &Unclaimed) {
        let limit = self.series.len() + limits::FIELDS;
        for (column, name) in names.iter().enumerate() {
            let name = field_name(name);
            let key = key(&name);
            let taken = free.0.get(column) == Some(&None)
                || self.series.iter().any(|(_, series)| series.name() == name);
            let unwanted = [BOOKKEEPING, RESERVED, TIME, CLOSE_TIME, TIME_OF_DAY, SYMBOL];
            if taken || unwanted.iter().any(|known| known.contains(&key.as_str())) {
                continue;
            }
            if self.series.len() == limit {
                self.notes.push(format!("Kept only the first {} extra columns.", limits::FIELDS));
                return;
            }
            self.series.push((column, Series::Field(name)));
        }
    }

    /// A draft of the [assembled](Self::assemble) columns.
    pub(crate) fn draft(
        &self,
        format: &str,
        columns: Columns,
        clock: Clock,
        places: Places,
    ) -> Draft {
        Draft {
            platform: self.platform,
            time_is_close: self.time_is_close,
            ..Draft::new(format, columns, clock, places)
        }
    }

    /// `numbers` has a column for each of [`series`](Self::series).
    pub(crate) fn assemble(&self, time: Vec<i64>, numbers: Vec<Vec<f64>>) -> Columns {
        let time = time.into_iter().map(Time::from_millis).collect();
        let mut columns = Columns { time, ..Columns::default() };
        for ((_, series), values) in self.series.iter().zip(numbers) {
            match series {
                Series::Open => columns.open = values,
                Series::High => columns.high = values,
                Series::Low => columns.low = values,
                Series::Close => columns.close = values,
                Series::Volume => columns.volume = values,
                Series::Field(name) => drop(columns.fields.insert(name.clone(), values)),
            }
        }
        columns.volume.resize(columns.time.len(), f64::NAN);
        columns
    }
}

/// "Time (UTC)" does, and "Time (UTC+2)" does not.
fn says_utc(heading: &str) -> bool {
    let heading = heading.to_lowercase();
    (heading.contains("utc") || heading.contains("gmt"))
        && !heading.contains(|c: char| c.is_ascii_digit())
}
