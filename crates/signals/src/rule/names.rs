//! What each name in a rule means. A name that is not here is looked up in TA-Lib.

use checkrein_market::{MarketRegime, Symbol, Timeframe};
use ta_lib::abstract_api::FuncId;

use super::{
    Compiler, Domain, Expr, Number, Operator, Params, Part, ProfileLevel, ProfileSpec, Scope,
    Source, SweepSpec, registry,
    syntax::{Call, Form, Node},
};
use crate::{EpisodeRule, diagnostic::Fault, limits, series::daily::FIRST_REGIME};

#[derive(Clone, Copy)]
enum Meaning {
    Series(fn(&Params) -> Expr),
    /// A series spelled in the language itself.
    Defined(&'static str),
    OfLength(fn(usize) -> Expr),
    OfMinutes(fn(Timeframe, &Params) -> Expr),
    /// How it is called, and what compiles it. `None` means that the arguments do not fit.
    Function(&'static str, fn(&mut Compiler, &[Node]) -> Result<Option<Expr>, Fault>),
}

use Meaning::{Defined, Function, OfLength, OfMinutes, Series};

const NAMES: &[(&str, Meaning)] = &[
    ("open", Series(|_| Expr::Bar(Part::Open))),
    ("high", Series(|_| Expr::Bar(Part::High))),
    ("low", Series(|_| Expr::Bar(Part::Low))),
    ("close", Series(|_| Expr::CLOSE)),
    ("volume", Series(|_| Expr::Bar(Part::Volume))),
    ("vwap_session", Series(|_| Source::SessionVwap.output(0))),
    ("vwap_rth", Series(|_| Source::RegularVwap.output(0))),
    ("or_high", Series(|params| Source::OpeningRange(params.whole("orbMinutes")).output(0))),
    ("or_low", Series(|params| Source::OpeningRange(params.whole("orbMinutes")).output(1))),
    ("swing_high", Series(|params| Source::Swing(params.whole("swingK")).output(0))),
    ("swing_low", Series(|params| Source::Swing(params.whole("swingK")).output(1))),
    ("prior_high", Series(|_| Source::Prior.output(0))),
    ("prior_low", Series(|_| Source::Prior.output(1))),
    ("prior_close", Series(|_| Source::Prior.output(2))),
    ("overnight_high", Series(|_| Source::Overnight.output(0))),
    ("overnight_low", Series(|_| Source::Overnight.output(1))),
    ("rth_high", Series(|_| Source::Regular.output(0))),
    ("rth_low", Series(|_| Source::Regular.output(1))),
    ("rth_open", Series(|_| Source::Regular.output(2))),
    ("ib_high", Series(|_| Source::InitialBalance.output(0))),
    ("ib_low", Series(|_| Source::InitialBalance.output(1))),
    ("minute_et", Series(|_| Source::Minute.output(0))),
    ("weekday", Series(|_| Source::Day.output(1))),
    ("cisd_ote_dir", Series(|_| Source::Delivery.output(0))),
    ("cisd_ote_risk", Series(|_| Source::Delivery.output(1))),
    ("supertrend", Defined("ta_supertrend(stPeriod, stMult)")),
    ("supertrend_dir", Defined("ta_supertrend(stPeriod, stMult).trend")),
    ("keltner_upper", Defined("ema(kcLen) + kcMult * atr(kcAtr)")),
    ("keltner_mid", Defined("ema(kcLen)")),
    ("keltner_lower", Defined("ema(kcLen) - kcMult * atr(kcAtr)")),
    ("adr", OfLength(|days| Source::AverageDayRange(days).output(0))),
    ("vol_sma", OfLength(mean_volume)),
    ("delta", OfLength(|bars| flow(0, bars))),
    ("ofi", OfLength(|bars| flow(0, bars).with(Operator::Divide, flow(1, bars)))),
    ("htf_open", OfMinutes(|frame, _| Source::Candle(frame).output(0))),
    ("htf_high", OfMinutes(|frame, _| Source::Candle(frame).output(1))),
    ("htf_low", OfMinutes(|frame, _| Source::Candle(frame).output(2))),
    ("htf_close", OfMinutes(|frame, _| Source::Candle(frame).output(3))),
    ("htfc_high", OfMinutes(|frame, _| Source::Forming(frame).output(0))),
    ("htfc_low", OfMinutes(|frame, _| Source::Forming(frame).output(1))),
    ("htfc_open", OfMinutes(|frame, _| Source::Forming(frame).output(2))),
    ("mtf_bias", OfMinutes(|frame, _| Source::Bias(frame).output(0))),
    ("crt_dir", OfMinutes(|frame, params| sweep(frame, params).output(0))),
    ("crt_risk", OfMinutes(|frame, params| sweep(frame, params).output(1))),
    ("crt_target", OfMinutes(|frame, params| sweep(frame, params).output(2))),
    ("adx", Function("adx(14)", adx)),
    ("highest", Function("highest(20)", |c, a| extreme(c, a, FuncId::MAX, Part::High))),
    ("lowest", Function("lowest(20)", |c, a| extreme(c, a, FuncId::MIN, Part::Low))),
    ("min", Function("min(open, close)", |c, a| fold(c, a, Operator::Min))),
    ("max", Function("max(open, close)", |c, a| fold(c, a, Operator::Max))),
    ("coalesce", Function("coalesce(vwap_rth, close)", |c, a| fold(c, a, Operator::Otherwise))),
    ("abs", Function("abs(close - open)", abs)),
    ("if", Function("if(close > open, high, low)", choice)),
    ("bars_since", Function("bars_since(close > prior_high)", bars_since)),
    ("episode_day", Function("episode_day(rsi(5) < 15, 7)", episode_day)),
    ("market_return", Function("market_return", |c, a| Ok(a.is_empty().then(|| market(c, 0))))),
    ("market_vol", Function("market_vol", |c, a| Ok(a.is_empty().then(|| market(c, 1))))),
    ("market_is", Function("market_is(\"bull\")", market_is)),
    ("field", Function("field(\"buy_volume\")", field)),
    ("of", Function("of(\"SPY\", close)", of)),
    ("on", Function("on(\"1h\", ema(20))", on)),
];

/// The level, and its names over the prior day, the session and a number of bars.
const PROFILE_NAMES: [(ProfileLevel, [&str; 3]); 7] = [
    (ProfileLevel::Poc, ["prior_poc", "session_poc", "vp_poc"]),
    (ProfileLevel::Vah, ["prior_vah", "session_vah", "vp_vah"]),
    (ProfileLevel::Val, ["prior_val", "session_val", "vp_val"]),
    (ProfileLevel::HvnAbove, ["prior_hvn_above", "session_hvn_above", "hvn_above"]),
    (ProfileLevel::HvnBelow, ["prior_hvn_below", "session_hvn_below", "hvn_below"]),
    (ProfileLevel::LvnAbove, ["prior_lvn_above", "session_lvn_above", "lvn_above"]),
    (ProfileLevel::LvnBelow, ["prior_lvn_below", "session_lvn_below", "lvn_below"]),
];

fn meaning(name: &str) -> Option<Meaning> {
    NAMES.iter().find(|(known, _)| *known == name).map(|&(_, meaning)| meaning)
}

/// Whether `name` alone, with no parentheses, has a value on each bar.
pub(super) fn is_series(name: &str) -> bool {
    matches!(meaning(name), Some(Series(_) | Defined(_)))
        || PROFILE_NAMES.iter().any(|(_, names)| names.contains(&name))
}

impl Compiler<'_> {
    pub(super) fn call(&mut self, call: &Call) -> Result<Expr, Fault> {
        let name = call.name;
        // These three are TA-Lib's too, which the arguments tell apart.
        let is_ta_lib = match name {
            "min" | "max" => call.arguments().len() == 1,
            "supertrend" => call.arguments.is_some(),
            _ => false,
        };
        let own = if is_ta_lib { None } else { self.own(call)? };
        match (own, &call.output) {
            (Some(expr), None) => Ok(expr),
            (Some(_), Some((_, span))) => Err(Fault::new(span, format!("`{name}` has one value"))),
            (None, _) => match registry::find(name) {
                Some(function) => self.ta_lib(function, call),
                None => Err(self.unknown(call)),
            },
        }
    }

    fn own(&mut self, call: &Call) -> Result<Option<Expr>, Fault> {
        let name = call.name;
        if let (None, Some(value)) = (&call.arguments, self.params.get(name)) {
            self.used_params.push(name.to_owned());
            return Ok(Some(Expr::number(value)));
        }
        let Some(meaning) = meaning(name) else { return self.profile(call) };
        Ok(Some(match (meaning, call.arguments()) {
            (Series(series), []) => series(self.params),
            (Defined(definition), []) => self.expand(definition)?,
            (Series(_) | Defined(_), _) => return Err(misused(call, name)),
            (OfLength(series), [length]) => series(self.length(length)?),
            (OfLength(_), _) => return Err(misused(call, &format!("{name}(20)"))),
            (OfMinutes(series), [minutes]) => series(self.minutes(minutes)?, self.params),
            (OfMinutes(_), _) => return Err(misused(call, &format!("{name}(60)"))),
            (Function(example, compile), arguments) => {
                compile(self, arguments)?.ok_or_else(|| misused(call, example))?
            }
        }))
    }

    fn profile(&mut self, call: &Call) -> Result<Option<Expr>, Fault> {
        let found = PROFILE_NAMES.iter().find(|(_, names)| names.contains(&call.name));
        let Some(&(level, [prior, session, rolling])) = found else { return Ok(None) };
        let scope = match call.arguments() {
            [] if call.name == prior => Scope::Prior,
            [] if call.name == session => Scope::Session,
            [] => Scope::Last(self.params.whole("vpLookback")),
            [bars] if call.name == rolling => Scope::Last(self.length(bars)?),
            _ => return Err(misused(call, &format!("{prior}`, `{session}` or `{rolling}(360)"))),
        };
        let value = |name| Number(self.params.value(name));
        let spec = ProfileSpec {
            scope,
            rows: self.params.whole("vpRows"),
            row_size: value("vpRowSize"),
            value_percent: value("vpValueArea"),
            node_percent: value("vpNodePct"),
            trough_percent: value("vpTroughPct"),
            threshold_percent: value("vpThreshold"),
        };
        Ok(Some(Expr::Profile(spec, level)))
    }

    fn unknown(&self, call: &Call) -> Fault {
        let ta_lib: Vec<String> = registry::names().collect();
        let known = (NAMES.iter().map(|(name, _)| *name))
            .chain(PROFILE_NAMES.iter().flat_map(|(_, names)| *names))
            .chain(self.params.names())
            .chain(ta_lib.iter().map(String::as_str));
        Fault::new(&call.span, format!("unknown name `{:.40}`", call.name))
            .help("a number of your own must be listed under `params`")
            .suggest(call.name, known)
    }

    fn minutes(&mut self, node: &Node) -> Result<Timeframe, Fault> {
        let minutes = self.constant(node, "a candle's minutes", Domain::Whole(1, 1440))? as u32;
        let frame = Timeframe::minutes(minutes).filter(|_| 1440 % minutes == 0);
        let uneven = || Fault::new(&node.span, "a candle's minutes must divide a day's 1440");
        self.reachable(frame.ok_or_else(uneven)?, node)
    }

    fn reachable(&self, frame: Timeframe, node: &Node) -> Result<Timeframe, Fault> {
        match self.timeframe {
            Some(own) if !own.divides(frame) => {
                Err(Fault::new(&node.span, format!("{own} bars do not add up to {frame} candles")))
            }
            _ => Ok(frame),
        }
    }

    /// Compiles `node` for other bars than the strategy's own.
    fn elsewhere(&mut self, timeframe: Option<Timeframe>, node: &Node) -> Result<Box<Expr>, Fault> {
        let own = std::mem::replace(&mut self.timeframe, timeframe);
        let expr = self.number(node);
        self.timeframe = own;
        expr.map(Box::new)
    }
}

fn misused(call: &Call, example: &str) -> Fault {
    let message = format!("`{}` does not take these arguments", call.name);
    Fault::new(&call.span, message).help(format!("write it like `{example}`"))
}

/// TA-Lib's windows start at two bars.
fn window(function: FuncId, input: Expr, bars: usize) -> Expr {
    if bars == 1 { input } else { Source::ta(function, Some(input), bars).output(0) }
}

fn mean_volume(bars: usize) -> Expr {
    window(FuncId::SMA, Expr::Bar(Part::Volume), bars).with(Operator::Except, Expr::number(0.0))
}

fn flow(output: usize, bars: usize) -> Expr {
    window(FuncId::SUM, Source::Flow.output(output), bars)
}

fn sweep(frame: Timeframe, params: &Params) -> Source {
    let spec = SweepSpec {
        max_age: params.whole("crtSweepBars"),
        shift_bars: params.whole("crtShiftBars"),
        max_depth: Number(params.value("crtMaxDepth")),
        min_range_atr: Number(params.value("crtMinRangeAtr")),
        buffer_atr: Number(params.value("crtBufferAtr")),
        min_rr: Number(params.value("crtMinRR")),
    };
    Source::Sweep(frame, spec)
}

type Compiled = Result<Option<Expr>, Fault>;

fn adx(compiler: &mut Compiler, arguments: &[Node]) -> Compiled {
    let [length] = arguments else { return Ok(None) };
    // It needs twice its length to settle.
    let domain = Domain::Whole(1, limits::LENGTH / 2);
    Ok(Some(match compiler.constant(length, "a length", domain)? as usize {
        1 => compiler.expand("if(plus_dm(1) + minus_dm(1) > 0, 100, 0)")?,
        length => Source::ta(FuncId::ADX, None, length).output(0),
    }))
}

fn extreme(compiler: &mut Compiler, arguments: &[Node], function: FuncId, of: Part) -> Compiled {
    let (input, length) = match arguments {
        [length] => (Expr::Bar(of), length),
        [input, length] => (compiler.number(input)?, length),
        _ => return Ok(None),
    };
    Ok(Some(window(function, input, compiler.length(length)?)))
}

fn fold(compiler: &mut Compiler, arguments: &[Node], operator: Operator) -> Compiled {
    let values: Vec<_> =
        arguments.iter().map(|node| compiler.number(node)).collect::<Result<_, _>>()?;
    Ok(values.into_iter().reduce(|left, right| left.with(operator, right)))
}

fn abs(compiler: &mut Compiler, arguments: &[Node]) -> Compiled {
    let [value] = arguments else { return Ok(None) };
    Ok(Some(compiler.number(value)?.with(Operator::Distance, Expr::number(0.0))))
}

fn choice(compiler: &mut Compiler, arguments: &[Node]) -> Compiled {
    let [test, yes, no] = arguments else { return Ok(None) };
    let parts = (compiler.condition(test)?, compiler.number(yes)?, compiler.number(no)?);
    Ok(Some(Source::If(Box::new(parts)).output(0)))
}

fn bars_since(compiler: &mut Compiler, arguments: &[Node]) -> Compiled {
    let [test] = arguments else { return Ok(None) };
    Ok(Some(Source::BarsSince(Box::new(compiler.condition(test)?)).output(0)))
}

fn episode_day(compiler: &mut Compiler, arguments: &[Node]) -> Compiled {
    let (test, gap_days) = match arguments {
        [test] => (test, EpisodeRule::default().gap_days),
        [test, gap] => (test, compiler.length(gap)? as u16),
        _ => return Ok(None),
    };
    Ok(Some(Source::EpisodeDay(Box::new(compiler.condition(test)?), gap_days).output(0)))
}

fn market(compiler: &mut Compiler, output: usize) -> Expr {
    compiler.reads(compiler.market.symbol);
    Source::Market(Box::new(compiler.market.clone())).output(output)
}

fn market_is(compiler: &mut Compiler, arguments: &[Node]) -> Compiled {
    let [Node { form: Form::Quoted(name), span }] = arguments else { return Ok(None) };
    let names = MarketRegime::ALL.map(|regime| regime.to_string());
    let place = names.iter().position(|known| known == name).ok_or_else(|| {
        let names = names.each_ref().map(String::as_str);
        Fault::new(span, format!("unknown regime `{name:.40}`")).choices(name, &names)
    })?;
    Ok(Some(market(compiler, FIRST_REGIME + place)))
}

fn field(_: &mut Compiler, arguments: &[Node]) -> Compiled {
    let [Node { form: Form::Quoted(name), .. }] = arguments else { return Ok(None) };
    Ok((!name.contains(char::is_control)).then(|| Expr::Field((*name).to_owned())))
}

fn of(compiler: &mut Compiler, arguments: &[Node]) -> Compiled {
    let [Node { form: Form::Quoted(symbol), span }, value] = arguments else { return Ok(None) };
    let symbol = symbol.parse::<Symbol>().map_err(|error| Fault::new(span, error.to_string()))?;
    compiler.reads(symbol);
    Ok(Some(Source::Of(symbol, compiler.elsewhere(compiler.timeframe, value)?).output(0)))
}

fn on(compiler: &mut Compiler, arguments: &[Node]) -> Compiled {
    let [node @ Node { form: Form::Quoted(frame), span }, value] = arguments else {
        return Ok(None);
    };
    let frame = frame.parse::<Timeframe>().map_err(|error| Fault::new(span, error.to_string()))?;
    let frame = compiler.reachable(frame, node)?;
    compiler.reads_daily |= !frame.is_intraday();
    Ok(Some(Source::On(frame, compiler.elsewhere(Some(frame), value)?).output(0)))
}
