//! The times at which a job is due.
//!
//! Every time is an instant, found from the one before. So when the clocks go back a fixed time of
//! day comes once, and when they skip it, it comes at the end of the gap.

use std::{fmt, str::FromStr};

use checkrein_market::{
    Calendar, Duration, ParseError, Session, Time, from_text, new_york, one_line,
};
use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule, Seconds, Year},
};
use jiff::{ToSpan, tz::TimeZone};
use serde::{Deserialize, Deserializer};

const LONGEST_OFFSET: Duration = Duration::hours(24);
/// No market that we know is shut for this many days.
const LONGEST_CLOSURE: usize = 21;
/// How many days a pattern may miss the market on before it is taken never to meet it.
const TRIES: usize = 1000;

/// A job's `when`, as it was written and as it was understood.
#[derive(Debug, Clone)]
pub struct When {
    text: String,
    rule: Rule,
}

#[derive(Debug, Clone)]
enum Rule {
    Cron(Box<Cron>),
    Open(Duration),
    Close(Duration),
}

impl FromStr for When {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = one_line(text);
        let lower = text.to_lowercase();
        let rule = match (lower.strip_prefix("open"), lower.strip_prefix("close")) {
            (Some(rest), _) => offset(rest).map(Rule::Open),
            (_, Some(rest)) => offset(rest).map(Rule::Close),
            _ => cron(&text).map(Box::new).map(Rule::Cron),
        };
        let expected = "five cron fields, such as \"45 16 * * 1-5\", or a time within a day of the \
                        market's open or close, such as \"open - 30m\"";
        Ok(Self { rule: rule.ok_or_else(|| ParseError::new(&text, expected))?, text })
    }
}

impl<'de> Deserialize<'de> for When {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_text(deserializer)
    }
}

fn cron(text: &str) -> Option<Cron> {
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
    // Otherwise `30 1,2 * * *` would count as an interval, and fire twice in autumn.
    let parser = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build();
    // A start-up is no time of day.
    parser.parse(text).ok().filter(|_| !text.eq_ignore_ascii_case("@reboot"))
}

fn offset(text: &str) -> Option<Duration> {
    let mut rest = text.trim().chars();
    let sign = match rest.next() {
        None => return Some(Duration::ZERO),
        Some('+') => 1,
        Some('-' | '–' | '−') => -1,
        Some(_) => return None,
    };
    let length: Duration = rest.as_str().parse().ok().filter(|&length| length <= LONGEST_OFFSET)?;
    Some(Duration::from_millis(sign * length.millis()))
}

/// Narrows a cron pattern to the market's calendar.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Only {
    TradingDays,
    MarketHours,
}

/// All that decides when a job is due.
#[derive(Debug, Clone)]
pub struct Times {
    pub when: When,
    pub zone: TimeZone,
    pub calendar: Calendar,
    pub only: Option<Only>,
}

impl Times {
    /// The first time later than `time`, if there is one.
    pub fn next_after(&self, time: Time) -> Option<Time> {
        let from_market = |anchor: fn(Session) -> Time, offset: Duration| {
            self.sessions(time - offset).map(|hours| anchor(hours) + offset).find(|&at| at > time)
        };
        match &self.when.rule {
            Rule::Open(offset) => from_market(|hours| hours.open, *offset),
            Rule::Close(offset) => from_market(|hours| hours.close, *offset),
            Rule::Cron(cron) => self.next_of(cron, time),
        }
    }

    fn next_of(&self, cron: &Cron, mut after: Time) -> Option<Time> {
        for _ in 0..TRIES {
            let from = start_of_minute(after).timestamp().to_zoned_datetime(self.zone.clone());
            let next = Time::from(cron.find_next_occurrence(&from, false).ok()?.timestamp());
            let allowed = self.allowed_from(next)?;
            if allowed <= next {
                return Some(next);
            }
            after = allowed - Duration::minutes(1);
        }
        None
    }

    /// The start of the span that `only` allows and that holds `time`, or else of the next.
    fn allowed_from(&self, time: Time) -> Option<Time> {
        let Some(only) = self.only else { return Some(time) };
        let spans = self.sessions(time).map(|hours| match (only, self.calendar) {
            (Only::MarketHours, _) | (_, Calendar::AlwaysOpen) => hours,
            // From midnight to midnight, though a future's trading day turns in the evening.
            (Only::TradingDays, _) => Calendar::UsStocks.whole_day(hours.day),
        });
        spans.filter(|span| time < span.close).map(|span| span.open).next()
    }

    /// Regular hours, from the day before that of `time` on.
    fn sessions(&self, time: Time) -> impl Iterator<Item = Session> {
        let first = time.local(new_york()).date().saturating_sub(1.day());
        let days = first.series(1.day()).take(LONGEST_CLOSURE);
        days.filter_map(|day| self.calendar.regular_hours(day))
    }

    /// `time` as the job's own wall clock shows it.
    pub fn local(&self, time: Time) -> String {
        time.timestamp().to_zoned_datetime(self.zone.clone()).strftime("%a %F %R %Z").to_string()
    }

    /// Differs whenever the times may.
    pub(crate) fn signature(&self) -> String {
        format!("{self}, {}, {:?}", self.zone.iana_name().unwrap_or_default(), self.calendar)
    }
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let only = match self.only {
            None => "",
            Some(Only::TradingDays) => " on trading days",
            Some(Only::MarketHours) => " in market hours",
        };
        write!(f, "{}{only}", self.when.text)
    }
}

pub(crate) fn start_of_minute(time: Time) -> Time {
    time - Duration::from_millis(time.millis().rem_euclid(Duration::minutes(1).millis()))
}
