//! Checks the frontmatter as a whole, and gathers its problems so that one run shows them all.

use std::{ops::Range, sync::Arc};

use checkrein_market::{Kind, Symbol, closest};

use super::{
    Contracts, Logic, Mtf, Policy, SignalKind, Sizing, Status, Strategy, document,
    front::{self, Front, Text, span},
};
use crate::{
    Invalid, Params, Severity,
    diagnostic::Fault,
    limits,
    rule::{Compiler, Domain},
};

const DESCRIPTION_CHARACTERS: usize = 40;

pub(super) struct Builder<'a> {
    text: &'a str,
    pub compiler: Compiler<'a>,
    pub errors: Vec<Fault>,
    pub warnings: Vec<Fault>,
}

pub(super) fn strategy(
    text: Arc<str>,
    origin: &str,
    overrides: &[(&str, f64)],
) -> Result<Strategy, Invalid> {
    let invalid = |fault| Invalid::new([fault], &text, origin);
    let (yaml, body) = document::split(&text).map_err(invalid)?;
    let front = front::read(yaml).map_err(invalid)?;
    let params = params(&front, overrides).map_err(invalid)?;
    let compiler = Compiler::new(&params, Some(front.timeframe));
    let mut builder = Builder { text: &text, compiler, errors: Vec::new(), warnings: Vec::new() };
    let signal = front.signal.as_ref().map_or(SignalKind::Rules, |signal| signal.value);
    let (instruments, kinds) = builder.instruments(&front);
    let description = builder.description(&front.description);
    let policy = builder.policy(&front, signal);
    let mut logic = Logic::default();
    let (market, episode) = (builder.market(&front), builder.episode(&front));
    let screen = builder.screen(&front, &mut logic);
    builder.conditions(&front, signal, &mut logic);
    let (min_rr, max_risk_usd) = builder.risk(&front, signal, &mut logic);
    let exit = builder.exit(&front, min_rr, &mut logic);
    let (option, roll_at_r) = (builder.option(&front, signal), builder.rolls(&front));
    builder.unused_params(&front);
    builder.warnings.extend(document::missing_headings(yaml, body));
    let Builder { compiler, mut errors, warnings, .. } = builder;
    if !errors.is_empty() {
        errors.sort_by_key(|fault| fault.span.start);
        return Err(Invalid::new(errors, &text, origin));
    }
    (logic.symbols, logic.reads_daily) = (compiler.symbols, compiler.reads_daily);
    logic.name_span = span(&front.name);
    logic.component_spans =
        front.strategies.iter().flat_map(|list| &list.value).map(span).collect();
    let locate = |fault: Fault| fault.locate(Severity::Warning, &text, origin);
    Ok(Strategy {
        name: front.name.value,
        description,
        version: front.version,
        provenance: front.source,
        status: front.status.unwrap_or(Status::Paper),
        instruments,
        kinds,
        timeframe: front.timeframe,
        sessions: front.sessions.unwrap_or_default(),
        regimes: front.regimes.unwrap_or_default(),
        regime_gate: front.regime_gate.unwrap_or(market.is_some()),
        market,
        episode,
        screen,
        mtf: front.mtf.unwrap_or(Mtf::Trend),
        signal,
        min_rr,
        max_risk_usd,
        exit,
        overnight: front.overnight.unwrap_or(!front.timeframe.is_intraday()),
        option,
        roll_at_r,
        policy,
        params,
        warnings: warnings.into_iter().map(locate).collect(),
        logic,
        origin: origin.to_owned(),
        text,
    })
}

fn params(front: &Front, overrides: &[(&str, f64)]) -> Result<Params, Fault> {
    let mut params = Params::default();
    for (name, value) in front.params.iter().flatten() {
        params.declare(name, value.value).map_err(|message| Fault::new(&span(value), message))?;
    }
    for &(name, value) in overrides {
        params.set(name, value).map_err(|message| Fault::new(&span(&front.name), message))?;
    }
    Ok(params)
}

impl<'a> Builder<'a> {
    pub(super) fn error(&mut self, span: Range<usize>, message: impl Into<String>) {
        self.errors.push(Fault::new(&span, message));
    }

    /// Compiles `text`, which is the value at `scalar` or the end of it, and keeps any fault.
    pub(super) fn compile<T>(
        &mut self,
        text: &str,
        scalar: Range<usize>,
        compile: impl FnOnce(&mut Compiler<'a>, &str) -> Result<T, Fault>,
    ) -> Option<T> {
        let mut fault = match compile(&mut self.compiler, text) {
            Ok(value) => return Some(value),
            Err(fault) => fault,
        };
        // A value with escapes or folded lines is not in the file as it is, so all of it is marked.
        fault.span = match self.text.get(scalar.clone()).and_then(|written| written.rfind(text)) {
            Some(at) => scalar.start + at + fault.span.start..scalar.start + at + fault.span.end,
            None => scalar,
        };
        self.errors.push(fault);
        None
    }

    pub(super) fn setting(&mut self, text: &Option<Text>, key: &str, of: Domain) -> Option<f64> {
        let text = text.as_ref()?;
        self.compile(&text.value, span(text), |compiler, text| compiler.setting(text, key, of))
    }

    fn description(&mut self, text: &Text) -> String {
        let words = text.value.split(|c: char| c.is_whitespace() || c.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        if line.chars().count() < DESCRIPTION_CHARACTERS {
            let message =
                format!("a description needs {DESCRIPTION_CHARACTERS} characters or more");
            let help = "say what the setup is and when it applies";
            self.errors.push(Fault::new(&span(text), message).help(help));
        }
        line
    }

    fn instruments(&mut self, front: &Front) -> (Vec<Symbol>, Vec<Kind>) {
        if front.instruments.value.is_empty() {
            self.error(span(&front.instruments), "list a symbol, or `stocks` or `futures`");
        }
        let (mut symbols, mut kinds) = (Vec::new(), Vec::new());
        for listed in &front.instruments.value {
            match (listed.value.as_str(), listed.value.parse()) {
                ("stocks", _) => kinds.push(Kind::Stock),
                ("futures", _) => kinds.push(Kind::Future),
                (_, Ok(symbol)) => symbols.push(symbol),
                (word, Err(error)) => self.errors.push(
                    Fault::new(&span(listed), format!("{error}"))
                        .suggest(word, ["stocks", "futures"]),
                ),
            }
        }
        (symbols, kinds)
    }

    fn policy(&mut self, front: &Front, signal: SignalKind) -> Option<Policy> {
        if signal != SignalKind::Policy {
            let keys = [
                front.strategies.as_ref().map(span),
                front.account.as_ref().map(span),
                front.sizing.as_ref().map(span),
                front.contracts.as_ref().map(span),
                front.priority.as_ref().map(span),
            ];
            for key in keys.into_iter().flatten() {
                self.error(key, "this key is only for `signal: policy`");
            }
            return None;
        }
        let listed = front.strategies.iter().flat_map(|list| &list.value);
        let strategies: Vec<_> = listed.map(|name| name.value).collect();
        if !(1..=limits::COMPONENTS).contains(&strategies.len()) {
            let message = format!("a policy lists 1 to {} `strategies`", limits::COMPONENTS);
            self.error(signal_span(front), message);
        }
        if let Some(sizing) = &front.sizing {
            self.sizing(&sizing.value, span(sizing));
        }
        Some(Policy {
            strategies,
            account: front.account.as_ref().map(|account| account.value.clone()),
            sizing: front.sizing.as_ref().map(|sizing| sizing.value).unwrap_or_default(),
            contracts: front.contracts.as_ref().map_or(Contracts::Micro, |size| size.value),
            priority: front.priority.as_ref().map(|priority| priority.value),
        })
    }

    fn sizing(&mut self, sizing: &Sizing, span: Range<usize>) {
        let settings = [
            ("cushion_frac", Some(sizing.cushion_frac), 1.0),
            ("cap_usd", sizing.cap_usd, 1e9),
            ("drawdown_halve_usd", sizing.drawdown_halve_usd, 1e9),
            ("clock_k", sizing.clock_k, 100.0),
            ("r_per_session", Some(sizing.r_per_session), 50.0),
            ("min_size_guard", Some(sizing.min_size_guard), 100.0),
        ];
        for (key, value, max) in settings {
            if let Some(Err(wanted)) = value.map(|value| Domain::Positive(max).check(value)) {
                self.error(span.clone(), format!("`{key}` must be {wanted}"));
            }
        }
    }

    /// A misspelled built-in parameter would otherwise leave the real one at its default.
    fn unused_params(&mut self, front: &Front) {
        // A rule that failed to compile may be the one that uses it.
        let compiled = self.errors.is_empty();
        for (name, value) in front.params.iter().flatten().filter(|_| compiled) {
            if self.compiler.used_params.contains(name) || Params::default().get(name).is_some() {
                continue;
            }
            let fault =
                Fault::new(&span(value), format!("nothing uses the parameter `{name:.40}`"));
            match closest(name, Params::built_in_names()) {
                Some(meant) => self.errors.push(fault.suggest(name, [meant])),
                None => self.warnings.push(fault),
            }
        }
    }
}

/// Where to report a key that the strategy's kind of signal needs and lacks.
pub(super) fn signal_span(front: &Front) -> Range<usize> {
    front.signal.as_ref().map_or_else(|| span(&front.name), span)
}
