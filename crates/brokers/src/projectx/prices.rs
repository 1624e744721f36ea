//! ProjectX's bars, which are also its only prices without a socket.

use std::ops::Range;

use checkrein_kernel::Quote;
use checkrein_market::{Bar, Contract, Duration, Instrument, Price, Time, Timeframe};
use serde_json::json;

use super::ProjectX;
use crate::{
    gateway::{self, Gateway, Rows},
    remote::{CallError, Need},
};

/// How far back a last price is looked for, in bars of how many seconds.
const LOOKS: [(Duration, u32); 2] = [(Duration::minutes(2), 1), (Duration::hours(5 * 24), 1800)];

/// One contract's bars of one length.
pub(super) struct Series<'a> {
    pub(super) instrument: &'a Instrument,
    pub(super) contract: Contract,
    pub(super) timeframe: Timeframe,
    pub(super) with_unfinished: bool,
}

impl ProjectX {
    /// It is dated by the opening of its bar, so that it never looks fresher than it is.
    pub(super) fn last_trade(
        &self,
        instrument: &Instrument,
        contract: Contract,
        need: Need,
    ) -> Result<Option<Quote>, CallError> {
        let now = self.now();
        for (reach, seconds) in LOOKS {
            let timeframe = Timeframe::seconds(seconds).unwrap_or(Timeframe::MINUTE);
            let series = Series { instrument, contract, timeframe, with_unfinished: true };
            if let Some(last) = self.fetch(&series, now - reach..now, need)?.last() {
                return Ok(Price::from_f64(last.close).map(|price| Quote::last(price, last.time)));
            }
        }
        Ok(None)
    }

    /// Oldest first.
    pub(super) fn fetch(
        &self,
        series: &Series<'_>,
        span: Range<Time>,
        need: Need,
    ) -> Result<Vec<Bar>, CallError> {
        let Series { instrument, contract, timeframe, with_unfinished } = *series;
        let (unit, number) = gateway::unit(timeframe);
        let fields = json!({
            "contractId": self.id(contract, need)?, "live": false,
            "unit": unit as u8, "unitNumber": number, "includePartialBar": with_unfinished,
        });
        let meaning =
            |code| if code == 1 { "it has no such contract" } else { "it has no such bars" };
        gateway::paged(timeframe, span, |page| {
            let body = gateway::merged([fields.clone(), page]);
            self.bars_line.read(need, |timeout| {
                let reply = self.session.post("History/retrieveBars", &body, timeout)?;
                gateway::bars(
                    Rows::under("bars", gateway::succeeded(reply, meaning)?),
                    instrument,
                    timeframe,
                )
            })
        })
    }
}
