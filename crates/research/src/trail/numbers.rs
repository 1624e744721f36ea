//! Numbers as they stand in prose: `+12.4%`, `$1,250`, `3.2 billion`.

use std::ops::Range;

/// The unit of a dataset's cell, which may hold a percentage or a fraction.
pub(super) const CELL: &str = "cell";
const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];
const MINUSES: [char; 2] = ['-', '−'];
const PERCENT: [&str; 5] = ["%", "％", "percent", "per cent", "pct"];
const SCALES: [(&str, f64); 12] = [
    ("thousand", 1e3),
    ("k", 1e3),
    ("K", 1e3),
    ("million", 1e6),
    ("mn", 1e6),
    ("M", 1e6),
    ("billion", 1e9),
    ("bn", 1e9),
    ("B", 1e9),
    ("trillion", 1e12),
    ("tn", 1e12),
    ("T", 1e12),
];

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Written {
    /// In the text, with its sign and unit.
    pub(super) span: Range<usize>,
    pub(super) value: f64,
    /// Half of its last digit.
    rounding: f64,
    is_signed: bool,
    pub(super) is_percent: bool,
    is_money: bool,
    has_decimals: bool,
    /// `~` stands before it.
    pub(super) is_estimate: bool,
}

impl Written {
    /// A bare whole number is as likely a year, a count or a step in a list.
    pub(super) fn is_a_claim(&self) -> bool {
        self.is_percent || self.is_money || self.has_decimals
    }

    /// Whether `value` rounds to it. A value with no unit is a fraction, so 0.124 is 12.4%.
    /// Without a sign it may stand for a loss, as in "fell 12%".
    pub(super) fn agrees(&self, value: f64, unit: &str) -> bool {
        let value = match (self.is_percent, unit) {
            (true, "") => value * 100.0,
            (true, CELL) => return self.agrees(value, "") || self.agrees(value, "%"),
            (true, "%") => value,
            (true, _) => return false,
            (false, "%") if self.is_money => return false,
            (false, _) => value,
        };
        let value = if self.is_signed { value } else { value.abs() };
        (value - self.value).abs() <= self.rounding * (1.0 + 1e-9)
    }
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
    let percent = PERCENT.iter().find_map(|word| unit_length(after, word));
    let scale = SCALES.iter().find_map(|&(word, scale)| Some((unit_length(after, word)?, scale)));
    let (unit, scale) = percent.map(|length| (length, 1.0)).or(scale).unwrap_or((0, 1.0));
    let is_in_name = before.ends_with(char::is_alphabetic)
        || before.ends_with(':') && lead.trim_end_matches(':').ends_with(is_digit);
    let is_numbering = before.ends_with("# ");
    if percent.is_none() && (is_in_name || is_numbering) {
        return None;
    }
    let decimals = spelled.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let sign = if marks.contains(MINUSES) { -1.0 } else { 1.0 };
    Some(Written {
        span: before.len() - marks.len()..text.len() - after.len() + unit,
        value: spelled.parse::<f64>().ok()? * sign * scale,
        rounding: scale / 2.0 / 10_f64.powi(decimals.min(30) as i32),
        is_signed: marks.contains(MINUSES) || marks.contains('+'),
        is_percent: percent.is_some(),
        is_money: marks.contains(CURRENCIES),
        has_decimals: decimals > 0,
        is_estimate: lead.ends_with(['~', '≈']),
    })
}

/// How much of `after` is this unit, with any space or emphasis before it.
fn unit_length(after: &str, unit: &str) -> Option<usize> {
    let spaced = after.trim_start_matches([' ', '\u{a0}', '\u{202f}', '*', '\\']);
    let rest =
        if unit.chars().all(char::is_alphabetic) && unit.len() == 1 { after } else { spaced };
    let rest = rest.strip_prefix(unit)?;
    let runs_on = unit.ends_with(char::is_alphabetic) && rest.starts_with(char::is_alphanumeric);
    (!runs_on).then_some(after.len() - rest.len())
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

        assert!(agrees("+12.4%", 0.12412, "") && agrees("12%", -12.4, "%"));
        assert!(agrees("$1.2 million", 1_240_000.0, "$"));
        assert!(!agrees("+12.4%", -12.4, "%") && !agrees("12.5%", 12.4, "%"));
        assert!(!agrees("900%", 900.0, "bars") && !agrees("$12.4", 12.4, "%"));
    }

    #[test]
    fn what_is_filled_in_agrees_with_its_value() {
        for (value, unit) in
            [(12.412_345_678, "%"), (-0.000_123_456_789, ""), (-1250.5, "$"), (0.0, "")]
        {
            let text = spell(value, unit);
            assert!(scan(&text)[0].agrees(value, unit), "{text}");
        }
    }
}
