//! Numbers as they stand in prose: `+12.4%`, `$1,250`, `3.2 billion`.

use std::ops::Range;

/// The unit of a dataset's cell whose file states none. It may hold a percentage or a fraction.
pub(super) const CELL: &str = "cell";
const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];
const CURRENCY_WORDS: [&str; 9] =
    ["USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "dollars", "euros"];
const MINUSES: [char; 3] = ['-', '−', '–'];
/// With how many percent each is.
const PERCENTS: [(&str, f64); 9] = [
    ("%", 1.0),
    ("％", 1.0),
    ("percent", 1.0),
    ("per cent", 1.0),
    ("pct", 1.0),
    ("bp", 0.01),
    ("bps", 0.01),
    ("basis point", 0.01),
    ("basis points", 0.01),
];
const SCALES: [(&str, f64); 14] = [
    ("thousand", 1e3),
    ("k", 1e3),
    ("million", 1e6),
    ("mln", 1e6),
    ("mn", 1e6),
    ("mm", 1e6),
    ("m", 1e6),
    ("billion", 1e9),
    ("bln", 1e9),
    ("bn", 1e9),
    ("b", 1e9),
    ("trillion", 1e12),
    ("tn", 1e12),
    ("t", 1e12),
];
/// How the words begin that make a number without a sign a loss.
const LOSSES: &str = "behind below cost declin decreas deficit down drawdown drop fall fell lag less \
                      lose losing loss lost lower minus negative plung sank shrank shrink slid slump \
                      trail underperform worst";

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Written {
    /// In the text, with its sign and unit.
    pub(super) span: Range<usize>,
    pub(super) value: f64,
    /// What its unit multiplied its digits by.
    scale: f64,
    /// Half of its last digit.
    rounding: f64,
    is_signed: bool,
    /// Its sentence speaks of a loss, as in "fell 12%".
    may_be_loss: bool,
    pub(super) is_percent: bool,
    is_money: bool,
    /// It has decimals, or is a multiple or so many millions.
    is_measure: bool,
    /// `~` stands before it.
    pub(super) is_estimate: bool,
}

impl Written {
    /// A bare whole number is as likely a year, a count or a step in a list.
    pub(super) fn is_a_claim(&self) -> bool {
        self.is_percent || self.is_money || self.is_measure
    }

    /// As if its sentence spoke of a loss.
    pub(super) fn or_its_loss(self) -> Self {
        Self { may_be_loss: true, ..self }
    }

    /// Whether `value` rounds to it. A value with no unit is a fraction, so 0.124 is 12.4%.
    pub(super) fn agrees(&self, value: f64, unit: &str) -> bool {
        let value = if self.may_be_loss && !self.is_signed { value.abs() } else { value };
        let is_near = |value: f64| (value - self.value).abs() <= self.rounding * (1.0 + 1e-9);
        match (self.is_percent, leading(unit, &PERCENTS)) {
            (true, Some((_, percent))) => is_near(value * percent),
            (true, None) if unit == CELL => is_near(value * 100.0) || is_near(value * self.scale),
            (true, None) => unit.is_empty() && is_near(value * 100.0),
            (false, Some(_)) => !self.is_money && self.scale == 1.0 && is_near(value),
            (false, None) => is_near(value * scale_of(unit)) || self.scale == 1.0 && is_near(value),
        }
    }
}

/// A million for `USD m`.
fn scale_of(unit: &str) -> f64 {
    let scale = |word: &str| {
        let word = word.strip_suffix('s').filter(|one| one.len() > 2).unwrap_or(word);
        SCALES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|&(_, scale)| scale)
    };
    unit.split(|c: char| !c.is_alphabetic()).find_map(scale).unwrap_or(1.0)
}

/// Every number in `text`, but those inside a name, an address, a date or a version.
pub(super) fn scan(text: &str) -> Vec<Written> {
    let (mut found, mut offset) = (Vec::new(), 0);
    for word in text.split_inclusive(char::is_whitespace) {
        let end = offset + word.find("://").unwrap_or(word.len());
        let mut at = offset;
        while let Some(digit) = text.get(at..end).and_then(|rest| rest.find(is_digit)) {
            let start = at + digit;
            at = start + digits_from(text.get(start..).unwrap_or_default());
            found.extend(read(text, start..at));
        }
        offset += word.len();
    }
    found
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

/// The length of a run of digits, with the points and commas of thousands inside it.
fn digits_from(text: &str) -> usize {
    let run = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let mut length = run(text);
    while let Some((mark, rest)) = text.get(length..).and_then(|rest| rest.split_at_checked(1)) {
        match (mark, run(rest)) {
            (".", more @ 1..) | (",", more @ 3) => length += 1 + more,
            _ => break,
        }
    }
    length
}

fn read(text: &str, digits: Range<usize>) -> Option<Written> {
    let (before, after) = (text.get(..digits.start)?, text.get(digits.end..)?);
    let bare_point = before.strip_suffix('.').filter(|rest| !rest.ends_with(char::is_alphanumeric));
    let point = bare_point.filter(|rest| !rest.ends_with('.'));
    let spelled = format!("{}{}", point.map_or("", |_| "0."), text.get(digits)?.replace(',', ""));
    let before = point.unwrap_or(before);
    let lead =
        before.trim_end_matches(|c| c == '+' || MINUSES.contains(&c) || CURRENCIES.contains(&c));
    let mut marks = before.get(lead.len()..)?;
    // After a word or a number, a dash joins or spans.
    if lead.ends_with(|c: char| c.is_alphanumeric() || c == '%') {
        marks = marks.trim_start_matches(|c| !CURRENCIES.contains(&c));
    }
    let percent = leading(after, &PERCENTS);
    let (unit, scale) = percent.or_else(|| leading(after, &SCALES)).unwrap_or((0, 1.0));
    let rest = after.get(unit..)?;
    let value = spelled.parse::<f64>().ok()? * scale;
    let decimals = spelled.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let code = CURRENCY_WORDS.iter().find_map(|word| lead.trim_end_matches(' ').strip_suffix(word));
    let code = code.filter(|head| !head.ends_with(|c: char| c.is_alphanumeric() || c == '/'));
    let is_year = decimals == 0 && (1900.0..2100.0).contains(&value);
    let is_named = code.is_some() || CURRENCY_WORDS.iter().any(|w| unit_length(rest, w).is_some());
    let is_money = marks.contains(CURRENCIES) || is_named && !is_year;
    let is_in_name = before.ends_with(char::is_alphabetic)
        || before.ends_with(':') && lead.trim_end_matches(':').ends_with(is_digit);
    let is_numbering = before.ends_with("# ");
    if percent.is_none() && !is_money && (is_in_name || is_numbering) {
        return None;
    }
    let is_multiple = after.starts_with('×') || unit_length(after, "x").is_some();
    Some(Written {
        span: before.len() - marks.len()..text.len() - rest.len(),
        value: if marks.contains(MINUSES) { -value } else { value },
        scale,
        rounding: scale / 2.0 / 10_f64.powi(decimals.min(30) as i32),
        is_signed: marks.contains(MINUSES) || marks.contains('+'),
        may_be_loss: speaks_of_loss(lead, rest),
        is_percent: percent.is_some(),
        is_money,
        // With one letter it may be a name or a bar's size: 3M, 401k, 5m.
        is_measure: decimals > 0 || is_multiple || unit > 1,
        is_estimate: [lead].into_iter().chain(code).any(|lead| lead.ends_with(['~', '≈'])),
    })
}

/// Looks at the few words before a number and the two after it, within its sentence.
fn speaks_of_loss(before: &str, after: &str) -> bool {
    let start = before.char_indices().nth_back(60).map_or(0, |(at, _)| at);
    let before = before.get(start..).unwrap_or_default().replace(". ", "\n").to_lowercase();
    let after = after.chars().take(30).collect::<String>().to_lowercase();
    let earlier = before.rsplit(['\n', ';']).take(1).flat_map(words);
    let later = after.split(['\n', ';', '.', ',']).take(1).flat_map(words).take(2);
    earlier.chain(later).any(|word| LOSSES.split(' ').any(|loss| word.starts_with(loss)))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

/// The length and the worth of the one of `units` with which `text` begins.
fn leading(text: &str, units: &[(&str, f64)]) -> Option<(usize, f64)> {
    units.iter().find_map(|&(unit, worth)| Some((unit_length(text, unit)?, worth)))
}

/// How much of `after` is this unit, with any space or emphasis before it.
fn unit_length(after: &str, unit: &str) -> Option<usize> {
    let spaced = after.trim_start_matches([' ', '\u{a0}', '\u{202f}', '*', '\\']);
    let rest =
        if unit.chars().all(char::is_alphabetic) && unit.len() == 1 { after } else { spaced };
    let (word, rest) = rest.split_at_checked(unit.len())?;
    let runs_on = unit.ends_with(char::is_alphabetic) && rest.starts_with(char::is_alphanumeric);
    (word.eq_ignore_ascii_case(unit) && !runs_on).then_some(after.len() - rest.len())
}

/// A value as it is filled into prose.
pub(super) fn spell(value: f64, unit: &str) -> String {
    let exact = value.abs().to_string();
    let digits = match exact.split_once('.') {
        Some((_, decimals)) if decimals.len() > 6 => {
            let zeros = (-value.abs().log10()).ceil().clamp(-1.0, 12.0);
            let decimals = if value.abs() < 1.0 { zeros as usize + 3 } else { 2 };
            format!("{:.decimals$}", value.abs())
        }
        _ => exact,
    };
    let sign = if value < 0.0 { "-" } else { "" };
    match unit {
        "" | CELL => format!("{sign}{digits}"),
        "%" | "x" => format!("{sign}{digits}{unit}"),
        _ if unit.chars().all(|c| CURRENCIES.contains(&c)) => format!("{sign}{unit}{digits}"),
        _ => format!("{sign}{digits} {unit}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(text: &str) -> Vec<&str> {
        scan(text).into_iter().filter(Written::is_a_claim).map(|one| &text[one.span]).collect()
    }

    #[test]
    fn percentages_money_and_decimals_are_claims() {
        let text =
            "Up +900%, or 12 percent; -$1,250.50 and $3.2 billion, Sharpe .85 (10-15%) `7 %`.";

        let expected = ["+900%", "12 percent", "-$1,250.50", "$3.2 billion", ".85", "15%", "7 %"];
        assert_eq!(claims(text), expected);
    }

    #[test]
    fn dates_names_addresses_and_counts_are_not() {
        let text = "## 2.1 Q3\nOn 2024-12-31T09:30:00.5Z, 20 bars of v1.2 and 3.11.7: https://x.org/1.5%20a";

        assert_eq!(claims(text), [""; 0]);
    }

    #[test]
    fn a_figure_agrees_within_its_own_rounding() {
        let agrees = |text, value, unit| scan(text)[0].agrees(value, unit);

        assert!(agrees("+12.4%", 0.12412, "") && agrees("fell 12%", -12.4, "%"));
        assert!(agrees("$1.2 million", 1_240_000.0, "$"));
        assert!(!agrees("+12.4%", -12.4, "%") && !agrees("12.5%", 12.4, "%"));
        assert!(!agrees("900%", 900.0, "bars") && !agrees("$12.4", 12.4, "%"));
    }

    #[test]
    fn a_loss_needs_its_sign_or_a_word_for_it() {
        let agrees = |text| scan(text).last().unwrap().agrees(-12.4, "%");

        for text in ["–12.4%", "It fell in 2024 by 12%", "a 12.4% loss", "| Drawdown | 12.4% |"] {
            assert!(agrees(text), "{text}");
        }
        for text in ["It rose 12.4%", "12.4%", "Rates fell. It made 12.4%. Losses were few."] {
            assert!(!agrees(text), "{text}");
        }
    }

    #[test]
    fn what_is_filled_in_agrees_with_its_value() {
        for (value, unit) in [
            (12.412_345_678, "%"),
            (-0.000_123_456_789, ""),
            (-1250.5, "$"),
            (0.0, ""),
            (12.4, "million"),
            (1.5, "USD bn"),
            (3.5, "percent"),
            (3.5, "% a year"),
            (25.0, "bps"),
        ] {
            let text = spell(value, unit);
            assert!(scan(&text)[0].agrees(value, unit), "{text}");
        }
    }
}
