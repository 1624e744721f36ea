//! Rule text to a tree. Nothing here knows what a name means.

use std::ops::Range;

use winnow::{
    LocatingSlice, Parser,
    ascii::{digit0, digit1},
    combinator::{alt, delimited, opt, preceded, repeat},
    error::EmptyError,
    token::{any, one_of, take_till, take_while},
};

use super::{Operator, Relation};
use crate::{diagnostic::Fault, limits};

#[derive(Debug)]
pub(super) struct Node<'t> {
    pub span: Range<usize>,
    pub form: Form<'t>,
}

#[derive(Debug)]
pub(super) enum Form<'t> {
    Number(f64),
    Quoted(&'t str),
    Call(Call<'t>),
    Measure(Box<Node<'t>>, Unit),
    Lag(Box<Node<'t>>, Box<Node<'t>>),
    Negative(Box<Node<'t>>),
    Not(Box<Node<'t>>),
    Infix(Infix, Box<Node<'t>>, Box<Node<'t>>),
}

/// `name`, `name(arguments)` or `name(arguments).output`.
#[derive(Debug)]
pub(super) struct Call<'t> {
    pub name: &'t str,
    /// Of the name alone.
    pub span: Range<usize>,
    pub arguments: Option<Vec<Node<'t>>>,
    pub output: Option<(&'t str, Range<usize>)>,
}

impl<'t> Call<'t> {
    pub(super) fn arguments(&self) -> &[Node<'t>] {
        self.arguments.as_deref().unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Unit {
    Points,
    Ticks,
    Percent,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Infix {
    Or,
    And,
    Compare(Relation),
    Arithmetic(Operator),
}

const NOT_POWER: u8 = 3;
const MINUS_POWER: u8 = 7;

/// Each operator with how tightly it binds.
const INFIXES: [(&str, Infix, u8); 14] = [
    ("or", Infix::Or, 1),
    ("and", Infix::And, 2),
    (">", Infix::Compare(Relation::Above), 4),
    (">=", Infix::Compare(Relation::AtLeast), 4),
    ("<", Infix::Compare(Relation::Below), 4),
    ("<=", Infix::Compare(Relation::AtMost), 4),
    ("==", Infix::Compare(Relation::Equal), 4),
    ("!=", Infix::Compare(Relation::Unequal), 4),
    ("crosses_above", Infix::Compare(Relation::CrossesAbove), 4),
    ("crosses_below", Infix::Compare(Relation::CrossesBelow), 4),
    ("+", Infix::Arithmetic(Operator::Add), 5),
    ("-", Infix::Arithmetic(Operator::Subtract), 5),
    ("*", Infix::Arithmetic(Operator::Multiply), 6),
    ("/", Infix::Arithmetic(Operator::Divide), 6),
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token<'t> {
    Number(f64),
    Word(&'t str),
    Quoted(&'t str),
    Mark(&'t str),
}

fn token<'t>(input: &mut LocatingSlice<&'t str>) -> Result<Token<'t>, EmptyError> {
    let digits = alt(((digit1, opt(('.', digit0))).void(), ('.', digit1).void()));
    let exponent = opt((one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1));
    let quoted = |quote: char| delimited(quote, take_till(0.., quote), quote);
    alt((
        (digits, exponent).take().parse_to().map(Token::Number),
        take_while(1.., |c: char| c.is_ascii_alphanumeric() || c == '_').map(Token::Word),
        alt((quoted('"'), quoted('\''))).map(Token::Quoted),
        alt((">=", "<=", "==", "!=", any.take())).map(Token::Mark),
    ))
    .parse_next(input)
}

pub(super) fn parse(text: &str) -> Result<Node<'_>, Fault> {
    let spaced = preceded(take_while(0.., char::is_whitespace), token.with_span());
    let mut tokens: Vec<_> = repeat(0..=limits::TOKENS + 1, spaced)
        .parse_next(&mut LocatingSlice::new(text))
        .unwrap_or_default();
    if let Some((_, span)) = tokens.get(limits::TOKENS) {
        let message = format!("a rule has at most {} names, numbers and operators", limits::TOKENS);
        return Err(Fault::new(span, message).help("split it into several rules"));
    }
    tokens.reverse();
    let mut reader = Reader { text, tokens, end: 0, depth: 0 };
    let node = reader.expression(0)?;
    if reader.tokens.is_empty() { Ok(node) } else { Err(reader.expected("an operator")) }
}

struct Reader<'t> {
    text: &'t str,
    /// The next one is last.
    tokens: Vec<(Token<'t>, Range<usize>)>,
    /// Where the latest token that was taken ends.
    end: usize,
    depth: usize,
}

impl<'t> Reader<'t> {
    /// Takes the next token if `accept` makes something of it.
    fn take<T>(&mut self, accept: impl Fn(Token<'t>) -> Option<T>) -> Option<(T, Range<usize>)> {
        let value = accept(self.tokens.last()?.0)?;
        let (_, span) = self.tokens.pop()?;
        self.end = span.end;
        Some((value, span))
    }

    fn skip(&mut self, mark: &str) -> bool {
        self.take(|token| (token == Token::Mark(mark)).then_some(())).is_some()
    }

    fn require(&mut self, mark: &str) -> Result<(), Fault> {
        if self.skip(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn expected(&self, what: &str) -> Fault {
        let Some((_, span)) = self.tokens.last() else {
            return Fault::new(
                &(self.end..self.end),
                format!("expected {what}, but the rule ends"),
            );
        };
        let found = self.text.get(span.clone()).unwrap_or_default();
        let fault = Fault::new(span, format!("expected {what}, found `{found:.40}`"));
        match found {
            "=" => fault.help("the comparisons are >, >=, <, <=, == and !="),
            "&" | "|" | "!" => fault.help("write `and`, `or` and `not` as words"),
            "," => fault.help("write numbers with a decimal point and no commas, as in 1250.5"),
            "crosses" => fault.help("write `crosses_above` or `crosses_below`"),
            "m" | "h" | "d" | "w" => fault.help("write on(\"4h\", close) or htf_close(240)"),
            _ if found.len() < 3 => fault,
            _ => fault.suggest(found, ["and", "crosses_above", "crosses_below", "ticks", "points"]),
        }
    }

    fn node(&self, start: usize, form: Form<'t>) -> Node<'t> {
        Node { span: start..self.end, form }
    }

    fn nested(&mut self, power: u8) -> Result<Node<'t>, Fault> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            let message = format!("a rule nests at most {} levels deep", limits::NESTING);
            return Err(Fault::new(&(self.end.saturating_sub(1)..self.end), message));
        }
        let node = self.expression(power);
        self.depth -= 1;
        node
    }

    /// An operand, with all the operators that bind more tightly than `power`.
    fn expression(&mut self, power: u8) -> Result<Node<'t>, Fault> {
        let tighter = |token| {
            let (Token::Word(text) | Token::Mark(text)) = token else { return None };
            INFIXES.into_iter().find(|&(spelling, _, own)| own > power && spelling == text)
        };
        let mut left = self.operand()?;
        while let Some(((_, infix, own), _)) = self.take(tighter) {
            let right = self.expression(own)?;
            left = self.node(left.span.start, Form::Infix(infix, Box::new(left), Box::new(right)));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Node<'t>, Fault> {
        let opens = |token| match token {
            Token::Mark("(" | "-" | "+") => Some(token),
            Token::Mark(_) | Token::Word("and" | "or" | "crosses_above" | "crosses_below") => None,
            _ => Some(token),
        };
        let (token, span) = self.take(opens).ok_or_else(|| self.expected("a number or a name"))?;
        let start = span.start;
        let form = match token {
            Token::Number(value) => Form::Number(value),
            Token::Quoted(text) => Form::Quoted(text),
            Token::Word("not") => Form::Not(Box::new(self.nested(NOT_POWER)?)),
            Token::Word(name) => Form::Call(self.call(name, span)?),
            Token::Mark("-") => Form::Negative(Box::new(self.nested(MINUS_POWER)?)),
            Token::Mark("+") => self.nested(MINUS_POWER)?.form,
            Token::Mark(_) => {
                let inner = self.nested(0)?;
                self.require(")")?;
                inner.form
            }
        };
        let node = self.node(start, form);
        self.suffixes(node)
    }

    fn suffixes(&mut self, mut node: Node<'t>) -> Result<Node<'t>, Fault> {
        let start = node.span.start;
        if self.skip("[") {
            let bars = self.nested(0)?;
            self.require("]")?;
            node = self.node(start, Form::Lag(Box::new(node), Box::new(bars)));
        }
        let unit = self.take(|token| match token {
            Token::Word("points" | "point" | "pts") => Some(Unit::Points),
            Token::Word("ticks" | "tick") => Some(Unit::Ticks),
            Token::Word("percent") | Token::Mark("%") => Some(Unit::Percent),
            _ => None,
        });
        Ok(match unit {
            Some((unit, _)) => self.node(start, Form::Measure(Box::new(node), unit)),
            None => node,
        })
    }

    fn call(&mut self, name: &'t str, span: Range<usize>) -> Result<Call<'t>, Fault> {
        let mut call = Call { name, span, arguments: None, output: None };
        if self.skip("(") {
            let arguments = call.arguments.insert(Vec::new());
            while !self.skip(")") {
                if !arguments.is_empty() && !self.skip(",") {
                    return Err(self.expected("`,` or `)`"));
                }
                arguments.push(self.nested(0)?);
            }
        }
        if self.skip(".") {
            let word = |token| if let Token::Word(word) = token { Some(word) } else { None };
            call.output = Some(self.take(word).ok_or_else(|| self.expected("an output's name"))?);
        }
        Ok(call)
    }
}
