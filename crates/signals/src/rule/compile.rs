//! Checks a syntax tree and turns it into numbers and conditions.

use checkrein_market::{MarketRule, Symbol, Timeframe};

use super::Domain;
use super::{
    Comparison, Condition, Expr, Operator, Params, ProfileLevel, Relation, Source,
    syntax::{self, Form, Infix, Node, Unit},
};
use crate::{diagnostic::Fault, limits};

/// Compiles the rules of one strategy, and notes what they use. Faults point into the rule's text.
#[derive(Debug)]
pub(crate) struct Compiler<'p> {
    pub(super) params: &'p Params,
    /// Of the bars that the rule will run on, where that is known.
    pub(super) timeframe: Option<Timeframe>,
    /// How rules tell the market's regime.
    pub market: MarketRule,
    pub symbols: Vec<Symbol>,
    pub reads_daily: bool,
    pub used_params: Vec<String>,
    pub comparisons: usize,
    text: String,
    in_distance: bool,
}

impl<'p> Compiler<'p> {
    pub(crate) fn new(params: &'p Params, timeframe: Option<Timeframe>) -> Self {
        let (market, symbols, reads_daily, used_params, text) = Default::default();
        Self {
            params,
            timeframe,
            market,
            symbols,
            reads_daily,
            used_params,
            comparisons: 0,
            text,
            in_distance: false,
        }
    }

    /// Notes that the bars of `symbol` are needed.
    pub(crate) fn reads(&mut self, symbol: Symbol) {
        if !self.symbols.contains(&symbol) {
            self.symbols.push(symbol);
        }
    }

    fn start<'t>(&mut self, text: &'t str, in_distance: bool) -> Result<Node<'t>, Fault> {
        text.clone_into(&mut self.text);
        self.in_distance = in_distance;
        syntax::parse(text)
    }

    pub(crate) fn rule(&mut self, text: &str) -> Result<Condition, Fault> {
        let node = self.start(text, false)?;
        self.condition(&node)
    }

    /// A stop, a target or an entry price, in which `1%` is a share of the close.
    pub(crate) fn distance(&mut self, text: &str) -> Result<Expr, Fault> {
        let node = self.start(text, true)?;
        self.number(&node)
    }

    /// A number that is the same on every bar, though it may be spelled with parameters.
    pub(crate) fn setting(&mut self, text: &str, what: &str, domain: Domain) -> Result<f64, Fault> {
        let node = self.start(text, false)?;
        self.constant(&node, what, domain)
    }

    pub(crate) fn formula(&mut self, text: &str) -> Result<Expr, Fault> {
        let node = self.start(text, false)?;
        if !is_condition(&node) {
            return self.number(&node);
        }
        let choice = (self.condition(&node)?, Expr::number(1.0), Expr::number(0.0));
        Ok(Source::If(Box::new(choice)).output(0))
    }

    /// A built-in series that is defined in the language itself.
    pub(super) fn expand(&self, definition: &str) -> Result<Expr, Fault> {
        Compiler::new(self.params, None).formula(definition)
    }

    pub(super) fn constant(&mut self, node: &Node, what: &str, of: Domain) -> Result<f64, Fault> {
        let varies = || Fault::new(&node.span, format!("{what} must be a number or a parameter"));
        let value = self.number(node)?.constant().ok_or_else(varies)?;
        of.check(value).map_err(|wanted| Fault::new(&node.span, format!("{what} must be {wanted}")))
    }

    pub(super) fn length(&mut self, node: &Node) -> Result<usize, Fault> {
        Ok(self.constant(node, "a length", Domain::LENGTH)? as usize)
    }

    fn lag(&mut self, node: &Node) -> Result<usize, Fault> {
        Ok(self.constant(node, "a look back", Domain::Whole(0, limits::LENGTH))? as usize)
    }

    pub(super) fn number(&mut self, node: &Node) -> Result<Expr, Fault> {
        let fault = |message: &str| Fault::new(&node.span, message);
        let expr = match &node.form {
            Form::Number(value) => Expr::number(*value),
            Form::Call(call) => self.call(call)?,
            Form::Negative(inner) => {
                Expr::number(0.0).with(Operator::Subtract, self.number(inner)?)
            }
            Form::Lag(inner, bars) if !is_condition(inner) => {
                self.number(inner)?.lagged(self.lag(bars)?)
            }
            Form::Measure(inner, Unit::Points) => self.number(inner)?,
            Form::Measure(inner, Unit::Ticks) => {
                self.number(inner)?.with(Operator::Multiply, Expr::Tick)
            }
            Form::Measure(inner, Unit::Percent) if self.in_distance => {
                let price = Expr::CLOSE.with(Operator::Distance, Expr::number(0.0));
                let scaled = self.number(inner)?.with(Operator::Multiply, price);
                scaled.with(Operator::Divide, Expr::number(100.0))
            }
            Form::Measure(..) => {
                let help = "write `roc(10) > 2` or `close > open * 1.02`";
                return Err(
                    fault("only a stop, target or entry price can be in percent").help(help)
                );
            }
            Form::Infix(Infix::Arithmetic(operator), left, right) => {
                self.arithmetic(*operator, left, right)?
            }
            Form::Quoted(_) => return Err(fault("expected a number, found text in quotes")),
            Form::Lag(..) | Form::Not(_) | Form::Infix(..) => {
                let help =
                    "join comparisons with `and` or `or`, or count one with `if(a > b, 1, 0)`";
                return Err(fault("expected a number, found a condition").help(help));
            }
        };
        match expr.constant() {
            Some(value) if !value.is_finite() => Err(fault("this has no finite value")),
            _ => Ok(expr),
        }
    }

    fn arithmetic(&mut self, operator: Operator, left: &Node, right: &Node) -> Result<Expr, Fault> {
        let values = (self.number(left)?, self.number(right)?);
        for (node, other) in [(left, &values.1), (right, &values.0)] {
            let is_percent = matches!(node.form, Form::Measure(_, Unit::Percent));
            if is_percent && operator == Operator::Multiply && other.constant().is_none() {
                let fault = Fault::new(&node.span, "a percentage is already a share of the close");
                return Err(fault.help("write `1%` alone, or `0.01 * open`"));
            }
        }
        Ok(values.0.with(operator, values.1))
    }

    pub(super) fn condition(&mut self, node: &Node) -> Result<Condition, Fault> {
        Ok(match &node.form {
            Form::Not(inner) => Condition::Not(Box::new(self.condition(inner)?)),
            Form::Lag(inner, bars) if is_condition(inner) => {
                Condition::Lag(Box::new(self.condition(inner)?), self.lag(bars)?)
            }
            Form::Infix(Infix::And, left, right) => {
                Condition::All(vec![self.condition(left)?, self.condition(right)?])
            }
            Form::Infix(Infix::Or, left, right) => {
                Condition::Any(vec![self.condition(left)?, self.condition(right)?])
            }
            Form::Infix(Infix::Compare(relation), left, right) => {
                self.comparison(node, *relation, [left, right])?
            }
            _ => {
                self.number(node)?;
                let help = "compare it, with >, >=, <, <=, ==, !=, crosses_above or crosses_below";
                return Err(
                    Fault::new(&node.span, "expected a condition, found a number").help(help)
                );
            }
        })
    }

    fn comparison(
        &mut self,
        node: &Node,
        relation: Relation,
        of: [&Node; 2],
    ) -> Result<Condition, Fault> {
        self.comparisons += 1;
        let mut steady = Vec::new();
        let [left, right] = of.map(|operand| {
            let expr = self.number(operand)?;
            if relation.is_cross() {
                let message =
                    "a volume node cannot be crossed: it is always the nearest to the close";
                let fault =
                    || Fault::new(&operand.span, message).help("compare with its `[1]` value");
                steady.extend(restarts(&expr).ok_or_else(fault)?);
            }
            Ok(expr)
        });
        let words = self.text.get(node.span.clone()).unwrap_or_default().split_whitespace();
        let text = words.collect::<Vec<_>>().join(" ");
        let comparison = Comparison { text, relation, left: left?, right: right?, steady };
        Ok(Condition::Compare(Box::new(comparison)))
    }
}

fn is_condition(node: &Node) -> bool {
    match &node.form {
        Form::Lag(inner, _) => is_condition(inner),
        Form::Infix(infix, ..) => !matches!(infix, Infix::Arithmetic(_)),
        form => matches!(form, Form::Not(_)),
    }
}

/// The series that change when a level in `expr` starts afresh. `None` if it has a volume node.
fn restarts(expr: &Expr) -> Option<Vec<Expr>> {
    use ProfileLevel::{Poc, Vah, Val};
    Some(match expr {
        Expr::Lag(inner, bars) => restarts(inner)?.into_iter().map(|e| e.lagged(*bars)).collect(),
        Expr::Binary(_, left, right) => [restarts(left)?, restarts(right)?].concat(),
        Expr::Output(Source::Of(symbol, inner), _) => {
            let of = |steady| Source::Of(*symbol, Box::new(steady)).output(0);
            restarts(inner)?.into_iter().map(of).collect()
        }
        Expr::Output(Source::Prior | Source::OpeningRange(_) | Source::InitialBalance, _)
        | Expr::Profile(_, Poc | Vah | Val) => vec![expr.clone()],
        Expr::Profile(..) => return None,
        Expr::Output(
            Source::SessionVwap | Source::RegularVwap | Source::Overnight | Source::Regular,
            _,
        ) => vec![Source::Day.output(0)],
        Expr::Output(Source::Candle(frame) | Source::Forming(frame), _) => {
            vec![Source::Candle(*frame).output(4)]
        }
        _ => Vec::new(),
    })
}
