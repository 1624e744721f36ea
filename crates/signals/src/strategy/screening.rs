//! The keys that look beyond one symbol's bars: `market`, `episode` and `screen`.

use checkrein_market::{Date, MarketRule, Member};
use serde::{Deserialize, Serialize};
use serde_saphyr::Spanned;

use super::{
    Logic,
    build::Builder,
    front::{Front, Text, span},
};
use crate::{EpisodeRule, rule::Compiler};

/// What ranks the candidates of a strategy that does not say: the most traded come first.
const USUAL_RANK: &str = "close * volume";

/// The `screen` key as it is written.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Keys {
    lowest: Option<Text>,
    highest: Option<Text>,
    #[serde(default)]
    exclude_sectors: Vec<String>,
    earnings_days: Option<Spanned<u16>>,
}

/// How a screen orders a strategy's candidates, and which members of a universe it leaves out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScreenRule {
    /// The expression that ranks them, as it was written.
    pub rank: String,
    pub lowest_first: bool,
    pub exclude_sectors: Vec<String>,
    /// No entry with earnings on the signal's day or within this many calendar days after it.
    pub earnings_days: Option<u16>,
}

impl ScreenRule {
    /// The member's sector, if that is left out.
    pub fn excluded<'m>(&self, member: &'m Member) -> Option<&'m str> {
        let is_listed =
            |sector: &&str| self.exclude_sectors.iter().any(|one| one.eq_ignore_ascii_case(sector));
        member.sector.as_deref().filter(is_listed)
    }

    /// The member's next earnings date and the days until it, if that is too near to `day`.
    pub(crate) fn near_earnings(&self, member: &Member, day: Date) -> Option<(Date, u16)> {
        let (limit, date) = (self.earnings_days?, member.next_earnings(day)?);
        let days = u16::try_from(date.duration_since(day).as_hours() / 24).ok()?;
        (days <= limit).then_some((date, days))
    }
}

impl Builder<'_> {
    /// Comes before any rule is compiled, since rules read the regime by the same thresholds.
    pub(super) fn market(&mut self, front: &Front) -> Option<MarketRule> {
        let market = front.market.as_ref()?;
        if let Err(why) = market.value.check() {
            self.error(span(market), why);
        }
        self.compiler.market = market.value.clone();
        self.compiler.reads(market.value.symbol);
        Some(market.value.clone())
    }

    pub(super) fn episode(&mut self, front: &Front) -> Option<EpisodeRule> {
        let episode = front.episode.as_ref()?;
        if episode.value.gap_days == 0 || episode.value.first_days == 0 {
            self.error(span(episode), "`gap_days` and `first_days` must be 1 or more");
        }
        if front.timeframe != checkrein_market::Timeframe::Day {
            self.error(span(episode), "`episode` is only for `timeframe: 1d`");
        }
        Some(episode.value)
    }

    pub(super) fn screen(&mut self, front: &Front, logic: &mut Logic) -> ScreenRule {
        let absent = Keys::default();
        let keys = front.screen.as_ref().unwrap_or(&absent);
        if let (Some(_), Some(highest)) = (&keys.lowest, &keys.highest) {
            self.error(span(highest), "rank by `lowest` or by `highest`, not both");
        }
        if let Some(days) = keys.earnings_days.as_ref().filter(|days| days.value > 366) {
            self.error(span(days), "`earnings_days` must be at most 366");
        }
        let written = keys.lowest.as_ref().or(keys.highest.as_ref());
        let (rank, at) = written.map_or((USUAL_RANK, 0..0), |text| (&text.value, span(text)));
        logic.rank = self.compile(rank, at, Compiler::formula);
        ScreenRule {
            rank: rank.split_whitespace().collect::<Vec<_>>().join(" "),
            lowest_first: keys.lowest.is_some(),
            exclude_sectors: keys.exclude_sectors.iter().map(|one| one.trim().into()).collect(),
            earnings_days: keys.earnings_days.as_ref().map(|days| days.value),
        }
    }
}
