//! Ties the figures in prose to the evidence that it cites.
//!
//! 1. `{{ID.name}}` is replaced by the value, and `{{ID.name = 12.4%}}` is checked against it.
//! 2. Any other percentage, sum of money or decimal must agree with a cited metric or source, or
//!    be marked with `~` as the author's own.

use std::collections::{HashMap, hash_map::Entry};

use checkrein_formats::frame::{self, Frame, Value};
use checkrein_market::closest;
use serde::{Deserialize, Serialize};

use super::{
    Detail, Id, Record, Trail,
    numbers::{self, CELL, Written},
    verify::Basis,
};
use crate::{Error, invalid};

const USAGE: &str =
    "write {{calc-ID.metric}}, {{dataset-ID.column[last]}} or {{calc-ID.metric = 12.4%}}";
const MOST_FIGURES: usize = 1000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    #[serde(rename = "figures", default, skip_serializing_if = "Vec::is_empty")]
    pub checked: Vec<Figure>,
    /// Figures that no evidence bears out, as they were written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub estimates: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    /// As the prose has it.
    pub text: String,
    pub from: Id,
    /// The metric or cell. Empty for a number in a source's text.
    pub name: String,
    pub value: f64,
    pub unit: String,
}

struct Citation<'a> {
    id: Id,
    name: &'a str,
    claim: Option<&'a str>,
}

/// Splits prose into plain stretches, each with the citation that follows it.
fn pieces(mut text: &str) -> Result<Vec<(&str, Option<Citation<'_>>)>, Error> {
    let mut pieces = Vec::new();
    while let Some((plain, rest)) = text.split_once("{{") {
        let citation = rest.split_once("}}").and_then(|(inner, rest)| {
            let (target, claim) =
                inner.split_once('=').map_or((inner, None), |(a, b)| (a, Some(b.trim())));
            let (id, name) = target.split_once('.')?;
            Some((Citation { id: id.parse().ok()?, name: name.trim(), claim }, rest))
        });
        let Some((citation, rest)) = citation else {
            return invalid(format!("{{{{{rest:.60} cites nothing; {USAGE}"));
        };
        pieces.push((plain, Some(citation)));
        text = rest;
    }
    pieces.push((text, None));
    Ok(pieces)
}

impl Trail {
    /// Verifies `inputs` and whatever `texts` cite, and fills in and checks their figures.
    pub(super) fn ground(
        &self,
        inputs: impl IntoIterator<Item = Id>,
        texts: &mut [&mut String],
    ) -> Result<(Basis, Figures), Error> {
        let mut ids: Vec<_> = inputs.into_iter().collect();
        for text in texts.iter() {
            ids.extend(pieces(text)?.into_iter().filter_map(|(_, cited)| Some(cited?.id)));
        }
        let basis = self.basis(ids)?;
        let mut checker = Checker {
            trail: self,
            basis: &basis,
            frames: HashMap::new(),
            facts: None,
            figures: Figures::default(),
            unfounded: Vec::new(),
            count: 0,
        };
        for text in texts {
            **text = checker.fill(text)?;
        }
        let figures = checker.finish()?;
        Ok((basis, figures))
    }
}

struct Checker<'a> {
    trail: &'a Trail,
    basis: &'a Basis,
    frames: HashMap<Id, Frame>,
    /// Gathered when a figure first needs them.
    facts: Option<Vec<Figure>>,
    figures: Figures,
    unfounded: Vec<String>,
    count: usize,
}

impl Checker<'_> {
    fn fill(&mut self, text: &str) -> Result<String, Error> {
        let (mut filled, mut cited) = (String::new(), Vec::new());
        for (plain, citation) in pieces(text)? {
            // A figure brings its own unit, which its author may have typed as well.
            let is_doubled = plain.starts_with('%') && filled.ends_with('%');
            filled.extend(plain.chars().skip(is_doubled.into()));
            if let Some(citation) = citation {
                self.count_one()?;
                let figure = self.cite(&citation)?;
                if figure.text.trim_start_matches('-').starts_with('$') && filled.ends_with('$') {
                    filled.pop();
                }
                cited.push((filled.len()..filled.len() + figure.text.len(), figure.clone()));
                filled += &figure.text;
                add(&mut self.figures.checked, figure);
            }
        }
        // The whole is read again, since a digit or a sign beside a citation makes another number.
        for written in numbers::scan(&filled) {
            let overlaps = |span: &std::ops::Range<usize>| {
                span.start < written.span.end && written.span.start < span.end
            };
            let text = filled.get(written.span.clone()).unwrap_or_default();
            match cited.iter().find(|(span, _)| overlaps(span)) {
                Some((_, figure)) if written.agrees(figure.value, &figure.unit) => {}
                Some((_, figure)) => return mismatch(text, figure),
                None if written.is_a_claim() => self.check(text, &written)?,
                None => {}
            }
        }
        Ok(filled)
    }

    fn count_one(&mut self) -> Result<(), Error> {
        self.count += 1;
        if self.count > MOST_FIGURES {
            return invalid(format!(
                "prose holds {MOST_FIGURES} figures; save a table as a dataset"
            ));
        }
        Ok(())
    }

    fn check(&mut self, text: &str, written: &Written) -> Result<(), Error> {
        self.count_one()?;
        let cited = self.figures.checked.iter();
        let facts = self.facts.get_or_insert_with(|| self.basis.all().flat_map(facts).collect());
        let fact = cited.chain(facts.iter()).find(|fact| written.agrees(fact.value, &fact.unit));
        match fact.map(|fact| Figure { text: text.into(), ..fact.clone() }) {
            _ if written.is_estimate => add(&mut self.figures.estimates, text.into()),
            Some(figure) => add(&mut self.figures.checked, figure),
            None => add(&mut self.unfounded, text.into()),
        }
        Ok(())
    }

    fn cite(&mut self, Citation { id, name, claim }: &Citation<'_>) -> Result<Figure, Error> {
        let record = self.basis.inputs.iter().find(|input| input.id == *id);
        let (value, unit, is_spelled) = match record.map(|record| &record.detail) {
            Some(Detail::Calc(calculation)) => {
                let Some(metric) = calculation.metrics.iter().find(|one| one.name == *name) else {
                    return unknown(*id, name, calculation.metrics.iter().map(|one| &*one.name));
                };
                (metric.value, metric.unit.clone(), true)
            }
            Some(Detail::Dataset(dataset)) if *name == "rows" => {
                (dataset.rows as f64, "rows".into(), false)
            }
            Some(Detail::Dataset(dataset)) => {
                let frame = match self.frames.entry(*id) {
                    Entry::Occupied(read) => read.into_mut(),
                    Entry::Vacant(unread) => unread.insert(self.trail.rows(*id)?),
                };
                let (column, value) = cell(*id, frame, name)?;
                let profile = dataset.columns.iter().find(|one| one.name == column);
                let unit = profile.and_then(|one| one.unit.as_deref()).unwrap_or(CELL);
                (value, unit.into(), unit == "%")
            }
            _ => return invalid(format!("{id} has no values; {USAGE}")),
        };
        let text = numbers::spell(value, if is_spelled { &unit } else { "" });
        let figure = Figure { text, from: *id, name: (*name).into(), value, unit };
        // Its sign is judged once it stands in its sentence.
        let agrees = |one: &Written| one.clone().or_its_loss().agrees(value, &figure.unit);
        match claim.map(|claim| (claim, numbers::scan(claim))) {
            None => Ok(figure),
            Some((claim, written)) if matches!(&*written, [one] if agrees(one)) => {
                Ok(Figure { text: claim.into(), ..figure })
            }
            Some((claim, _)) => mismatch(claim, &figure),
        }
    }

    /// Prose that cites no evidence claims none, so its figures are all the author's own.
    fn finish(mut self) -> Result<Figures, Error> {
        if self.unfounded.is_empty() || !self.basis.all().any(|one| one.id.kind().is_evidence()) {
            self.figures.estimates.append(&mut self.unfounded);
            return Ok(self.figures);
        }
        let metrics = self.facts.iter().flatten().filter(|fact| !fact.name.is_empty()).take(12);
        let metrics: Vec<_> =
            metrics.map(|fact| format!("{}.{} is {}", fact.from, fact.name, fact.text)).collect();
        let has =
            if metrics.is_empty() { String::new() } else { format!(" ({})", metrics.join(", ")) };
        self.unfounded.truncate(20);
        invalid(format!(
            "nothing that this cites bears out {}{has}. Cite the value, as in {{{{calc-ID.metric}}}} or \
             {{{{dataset-ID.column[last]}}}}; save its source; or put ~ before a figure that is your own",
            self.unfounded.join(", ")
        ))
    }
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn mismatch<T>(claim: &str, Figure { from, name, value, unit, .. }: &Figure) -> Result<T, Error> {
    let actual = numbers::spell(*value, unit);
    let fraction = if unit.is_empty() && claim.contains('%') {
        format!(", which is {}", numbers::spell(value * 100.0, "%"))
    } else {
        String::new()
    };
    invalid(format!("the text says {claim:.60}, but {from}.{name} is {actual}{fraction}"))
}

fn unknown<'a, T>(
    id: Id,
    name: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<T, Error> {
    let all = || format!("it has {}", names.clone().take(30).collect::<Vec<_>>().join(", "));
    let hint =
        closest(name, names.clone()).map_or_else(all, |meant| format!("did you mean {meant}?"));
    invalid(format!("{id} has no {name:.60}; {hint}"))
}

/// The numbers for which a record vouches.
fn facts(record: &Record) -> Vec<Figure> {
    let fact = |name: &str, value, unit: &str| Figure {
        text: numbers::spell(value, unit),
        from: record.id,
        name: name.into(),
        value,
        unit: unit.into(),
    };
    match &record.detail {
        Detail::Calc(calculation) => {
            calculation.metrics.iter().map(|one| fact(&one.name, one.value, &one.unit)).collect()
        }
        Detail::Source(_) => {
            let unit = |one: &Written| if one.is_percent { "%" } else { "quoted" };
            numbers::scan(record.text()).iter().map(|one| fact("", one.value, unit(one))).collect()
        }
        _ => record.figures().map(|figures| figures.checked.clone()).unwrap_or_default(),
    }
}

/// `close[last]`, `close[first]`, or `close[AAPL, 2024-12-31]` for the one row with those keys.
/// Returns the column's name too.
fn cell<'a>(id: Id, frame: &'a Frame, name: &str) -> Result<(&'a str, f64), Error> {
    let Some((column, keys)) = name.strip_suffix(']').and_then(|name| name.rsplit_once('[')) else {
        return invalid(format!("say which row, as in {id}.{name:.60}[last] or [2024-12-31]"));
    };
    let Some(column) = frame.columns().iter().find(|one| one.name == column.trim()) else {
        return unknown(id, column, frame.columns().iter().map(|one| &*one.name));
    };
    let has = |row: usize, key: &str| {
        let is_key =
            |one: &&frame::Column| one.kind != frame::Kind::Number && one.name != column.name;
        let keys = frame.columns().iter().filter(is_key);
        keys.filter_map(|one| one.values.get(row)).any(|value| {
            let text = value.to_string();
            text == key || value.time().is_some() && text.split('T').next() == Some(key)
        })
    };
    let fits = |&row: &usize| keys.split(',').all(|key| has(row, key.trim()));
    let rows = match keys.trim() {
        "first" => vec![0],
        "last" => vec![frame.rows() - 1],
        _ => (0..frame.rows()).filter(fits).take(2).collect(),
    };
    match *rows {
        [row] => column
            .values
            .get(row)
            .and_then(Value::number)
            .map(|value| (column.name.as_str(), value))
            .map_or_else(|| invalid(format!("{id}.{name} is not a number")), Ok),
        [] => invalid(format!("{id} has no row with {keys:.60}")),
        _ => invalid(format!("{id} has several rows with {keys:.60}; add a key after a comma")),
    }
}
