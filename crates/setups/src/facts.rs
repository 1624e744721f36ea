//! What the gate is told about a strategy and its latest scan.

use checkrein_kernel::{ExitRules, Setup, Signal, Trail, Trend};
use checkrein_market::{Instrument, Ratio, Side, Time};
use checkrein_signals::{Mtf, Scan, SignalKind, Status, Strategy, Verdict};

/// `strategy` as it applies to `instrument`: not activated, and with no scan yet.
pub fn setup(strategy: &Strategy, instrument: &Instrument) -> Setup {
    let exit = strategy.exit;
    let trail = exit.trail.and_then(|trail| {
        Some(Trail {
            activate: Ratio::from_f64(trail.activate_r)?,
            giveback: Ratio::from_f64(trail.giveback_r)?,
        })
    });
    let exit_rules = ExitRules {
        timeframe: strategy.timeframe,
        trail,
        breakeven: exit.breakeven_r.and_then(Ratio::from_f64),
        max_bars: exit.max_bars,
        entry_bars: strategy.entry_bars(),
        overnight: strategy.overnight,
    };
    Setup {
        name: strategy.name,
        timeframe: strategy.timeframe,
        disabled: strategy.status == Status::Disabled,
        activated: false,
        covers_symbol: strategy.covers(instrument),
        manual: strategy.signal == SignalKind::Manual,
        reversal: strategy.mtf == Mtf::Reversal,
        regime_gate: strategy.regime_gate,
        max_risk: strategy.max_risk_usd,
        exit_rules: Some(exit_rules),
        signal: None,
        trend: None,
        episode_days: strategy.episode.map(|episode| episode.first_days),
        signal_day: None,
    }
}

pub fn signal(scan: &Scan, verdict: &Verdict) -> Signal {
    Signal {
        timeframe: scan.timeframe,
        at: scan.closed_at,
        fired: verdict.signal.map(|signal| signal.side),
        opposed: !verdict.against.is_empty(),
        in_session: verdict.in_session,
        in_regime: verdict.in_regime,
    }
}

pub fn trend(scan: &Scan, verdict: &Verdict) -> Trend {
    Trend {
        at: scan.closed_at,
        allows_long: verdict.trend_allows_long,
        allows_short: verdict.trend_allows_short,
    }
}

/// What [`signal`] and [`trend`] come to for a candidate on a bar that closed `at`, without the
/// scan. A candidate is in session and in regime, and has passed the trend rule on its `side`.
#[inline]
pub fn fired(setup: &mut Setup, side: Side, at: Time, opposed: bool) {
    let (timeframe, fired) = (setup.timeframe, Some(side));
    setup.signal =
        Some(Signal { timeframe, at, fired, opposed, in_session: true, in_regime: true });
    setup.trend =
        Some(Trend { at, allows_long: side == Side::Buy, allows_short: side == Side::Sell });
}
