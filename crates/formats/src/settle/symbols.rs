//! Picks one symbol's rows from a file of several.

use checkrein_market::{Catalog, Instrument, Month, Time};

use crate::{Error, Options, draft::Draft, error::printable};

const MONTH_CODES: &str = "FGHJKMNQUVXZ";
const NAMES_SHOWN: usize = 12;

/// A symbol without its case, exchange prefix or country suffix: `NASDAQ:aapl`, `AAPL.US`.
fn bare(name: &str) -> String {
    let name = name.trim().rsplit(':').next().unwrap_or(name).to_ascii_uppercase();
    let name = name.trim_start_matches(['/', '@']);
    let suffixes = [".US", "=F", "1!"];
    suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name).to_owned()
}

/// The root, month and last digit of the year, of a contract spelled `MGCG5` or `MGCG25`.
fn contract(name: &str) -> Option<(&str, usize, u32)> {
    let code = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let year = name.strip_prefix(code)?.chars().last()?.to_digit(10)?;
    let month = code.chars().last()?;
    Some((code.strip_suffix(month)?, MONTH_CODES.find(month)? + 1, year))
}

/// The instrument that a symbol or one of its contracts names. One that is unknown is a stock.
pub(crate) fn instrument(name: &str, catalog: &Catalog) -> Option<Instrument> {
    let name = bare(name);
    let find = |name: &str| catalog.find(name.parse().ok()?);
    let first_leg = name.split('-').next()?;
    find(&name)
        .or_else(|| find(contract(first_leg)?.0))
        .or_else(|| Some(catalog.get(name.parse().ok()?)))
}

/// Which of `names` is the `wanted` one.
pub(crate) fn named(names: &[String], wanted: Option<&str>) -> Result<usize, Error> {
    let find = |wanted: &str| {
        let exact = names.iter().position(|name| name == wanted);
        let mut alike = (0..).zip(names).filter(|(_, name)| bare(name) == bare(wanted));
        exact.or_else(|| alike.next().filter(|_| alike.next().is_none()).map(|(index, _)| index))
    };
    wanted.and_then(find).ok_or_else(|| {
        let shown = names.iter().take(NAMES_SHOWN).map(|name| printable(name, 30));
        let more = (names.len() > NAMES_SHOWN).then(|| "…".to_owned());
        let list = shown.chain(more).collect::<Vec<_>>().join(", ");
        Error::NeedsSymbol { count: names.len(), names: list }
    })
}

/// Leaves only the rows of the symbol that `options` names.
pub(super) fn pick(draft: &mut Draft, options: &Options) -> Result<(), Error> {
    let count = draft.symbols.len();
    let wanted = options.symbol.as_deref();
    if count < 2 {
        if let Some((own, wanted)) = draft.symbols.first().zip(wanted)
            && !own.is_empty()
            && family(own, &options.catalog) != family(wanted, &options.catalog)
        {
            let (own, wanted) = (printable(own, 30), printable(wanted, 30));
            draft.notes.push(format!("Used the bars of {own} for {wanted}."));
        }
        return Ok(());
    }
    let (rows, kept) = match named(&draft.symbols, wanted) {
        Ok(index) => {
            let rows = (0..).zip(&draft.symbol_of_row).filter(|&(_, &symbol)| symbol == index);
            let name = draft.symbols.get(index).map(|name| printable(name, 30));
            (rows.map(|(row, _)| row).collect(), name.unwrap_or_default())
        }
        Err(_) if is_continuous(draft) => {
            ((0..draft.len()).collect(), "every contract in turn".to_owned())
        }
        Err(error) => wanted.and_then(|root| front_months(draft, root, options)).ok_or(error)?,
    };
    draft.notes.push(format!("Kept {kept}, out of {count} symbols."));
    draft.keep(&rows);
    draft.symbols.clear();
    Ok(())
}

/// A name that a future's contracts and its micro share.
fn family(name: &str, catalog: &Catalog) -> String {
    let root = instrument(name, catalog).map(|known| known.family());
    root.map_or_else(|| bare(name), |root| root.to_string())
}

/// Whether the symbols are contracts of one future that follow each other, as in a rolled series.
fn is_continuous(draft: &Draft) -> bool {
    let root = |name: &String| contract(&bare(name)).map(|(root, _, _)| root.to_owned());
    let first = draft.symbols.first().and_then(root);
    first.is_some()
        && draft.symbols.iter().all(|name| root(name) == first)
        && draft.symbol_of_row.is_sorted()
        && super::order::is_rising(draft)
}

/// The rows of whichever contract a future's bare `root` meant on each day.
fn front_months(draft: &Draft, root: &str, options: &Options) -> Option<(Vec<usize>, String)> {
    let future = options.catalog.find(bare(root).parse().ok()?)?;
    let names: Vec<_> = draft.symbols.iter().map(|name| bare(name)).collect();
    let contracts: Vec<_> = names.iter().map(|name| contract(name)).collect();
    let is_listed = |root: &&str| contracts.iter().flatten().any(|listed| listed.0 == *root);
    let roots = [Some(&future.symbol), future.micro_of.as_ref()];
    let root = roots.into_iter().flatten().map(|root| root.as_str()).find(is_listed)?;
    let mut day = (Time::MAX..Time::MAX, None);
    let mut front = |time: Time| -> Option<Month> {
        if !day.0.contains(&time) {
            let whole = future.calendar.whole_day(future.calendar.trading_day(time));
            day = (whole.open..whole.close, future.front(time).month);
        }
        day.1
    };
    let mut rows = Vec::new();
    for (row, (&time, &symbol)) in draft.columns.time.iter().zip(&draft.symbol_of_row).enumerate() {
        let first = front(time)?.first_day();
        let wanted = (root, first.month() as usize, first.year() as u32 % 10);
        if contracts.get(symbol) == Some(&Some(wanted)) {
            rows.push(row);
        }
    }
    (!rows.is_empty()).then(|| (rows, format!("each day's front month of {root}, unadjusted")))
}
