//! Calls to TA-Lib, checked against what its registry says of each function.

use ta_lib::abstract_api::{
    FUNCS, FuncInfo, InputType, OptInputInfo, OptInputType, get_func_handle,
};

use super::{
    Compiler, Domain, Expr, Number, Source,
    syntax::{Call, Form, Node},
};
use crate::{diagnostic::Fault, limits, series::indicators};

/// The prefix `ta_` reaches a function whose plain name means something else in a rule.
pub(super) fn find(name: &str) -> Option<&'static FuncInfo> {
    let name = name.strip_prefix("ta_").unwrap_or(name);
    let is_lower = !name.contains(char::is_uppercase);
    get_func_handle(&name.to_uppercase()).filter(|_| is_lower).map(|function| function.info())
}

pub(super) fn names() -> impl Iterator<Item = String> {
    FUNCS.iter().map(|function| function.name.to_lowercase())
}

impl Compiler<'_> {
    /// The arguments are the series to read, which for one series defaults to the close, and then
    /// the function's options in TA-Lib's order.
    pub(super) fn ta_lib(&mut self, function: &FuncInfo, call: &Call) -> Result<Expr, Fault> {
        let misused = |message: &str| {
            let help = format!("it is called as `{}`", signature(function, call.name));
            Fault::new(&call.span, format!("`{}` {message}", call.name)).help(help)
        };
        if call.arguments.is_none() && !function.opt_inputs.is_empty() {
            return Err(misused("needs its arguments in parentheses"));
        }
        let mut arguments = call.arguments().iter().peekable();
        let mut inputs = Vec::new();
        let mut options = Vec::new();
        let mut wanted = function.opt_inputs.iter();
        if series_count(function) == 1 {
            let first = arguments.next();
            let value = first.map(|node| self.number(node)).transpose()?;
            if let Some((node, value)) = first.zip(value.as_ref().and_then(Expr::constant))
                && let Some(option) = wanted.next()
            {
                options.push(checked(option, node, value)?);
            }
            inputs.push(value.filter(|_| options.is_empty()).unwrap_or(Expr::CLOSE));
        }
        while inputs.len() < series_count(function) {
            inputs.push(self.number(arguments.next().ok_or_else(|| misused("needs two series"))?)?);
        }
        for option in wanted {
            options.push(match (arguments.next(), options.last()) {
                (Some(node), _) => self.option(option, node)?,
                // Whoever writes `bbands(20, 3)` means both bands.
                (None, Some(&upper)) if option.param_name == "optInNbDevDn" => upper,
                (None, _) => Number(default(option)),
            });
        }
        if arguments.peek().is_some() {
            return Err(misused("has too many arguments"));
        }
        if !indicators::accepts(function.id, &options) {
            return Err(misused("does not accept these arguments together"));
        }
        Ok(Source::TaLib { function: function.id, inputs, options }.output(output(function, call)?))
    }

    fn option(&mut self, option: &OptInputInfo, node: &Node) -> Result<Number, Fault> {
        if let (OptInputType::IntegerList { values, .. }, Form::Quoted(word)) =
            (option.kind, &node.form)
        {
            let found = values.iter().find(|(_, name)| name.eq_ignore_ascii_case(word));
            let names: Vec<_> = values.iter().map(|&(_, name)| name).collect();
            let unknown =
                || Fault::new(&node.span, "unknown kind of average").choices(word, &names);
            return found.map(|&(value, _)| Number(value as f64)).ok_or_else(unknown);
        }
        let value = self.constant(node, "an option", Domain::Between(f64::MIN, f64::MAX))?;
        checked(option, node, value)
    }
}

fn series_count(function: &FuncInfo) -> usize {
    function.inputs.iter().filter(|input| !matches!(input.kind, InputType::Price)).count()
}

fn checked(option: &OptInputInfo, node: &Node, value: f64) -> Result<Number, Fault> {
    let domain = match option.kind {
        OptInputType::IntegerRange { min, max, .. } => {
            Domain::Whole(min.max(0) as usize, limits::LENGTH.min(max as usize))
        }
        OptInputType::IntegerList { values, .. } => Domain::Whole(0, values.len() - 1),
        OptInputType::RealRange { min, max, .. } => Domain::Between(min.max(-1e15), max.min(1e15)),
        OptInputType::RealList { .. } => Domain::Between(-1e15, 1e15),
    };
    domain.check(value).map(Number).map_err(|wanted| {
        Fault::new(&node.span, format!("`{}` must be {wanted}", option_name(option)))
    })
}

fn default(option: &OptInputInfo) -> f64 {
    match option.kind {
        OptInputType::RealRange { default, .. } | OptInputType::RealList { default, .. } => default,
        OptInputType::IntegerRange { default, .. } => default.into(),
        OptInputType::IntegerList { default, .. } => default as f64,
    }
}

fn option_name(option: &OptInputInfo) -> String {
    option.param_name.trim_start_matches("optIn").to_lowercase()
}

fn signature(function: &FuncInfo, name: &str) -> String {
    let options = function.opt_inputs.iter().map(option_name);
    let series = std::iter::repeat_n("series".to_owned(), series_count(function));
    format!("{name}({})", series.chain(options).collect::<Vec<_>>().join(", "))
}

/// An output goes by its name in TA-Lib (`macdsignal`, `upperband`) or a short one (`signal`, `upper`).
fn output(function: &FuncInfo, call: &Call) -> Result<usize, Fault> {
    if function.outputs.len() == 1 && call.output.is_none() {
        return Ok(0);
    }
    let name = function.name.to_lowercase();
    let family = name.trim_end_matches("ext").trim_end_matches("fix");
    let full: Vec<String> = (function.outputs.iter())
        .map(|output| output.param_name.trim_start_matches("out").to_lowercase())
        .map(|full| {
            full.strip_prefix("real").filter(|rest| !rest.is_empty()).unwrap_or(&full).into()
        })
        .collect();
    let short: Vec<&str> = (full.iter())
        .map(|full| full.strip_prefix(family).filter(|rest| !rest.is_empty()).unwrap_or(full))
        .map(|short| short.trim_end_matches("band"))
        .collect();
    let (wanted, span) = call.output.clone().unwrap_or((family, call.span.clone()));
    let found =
        full.iter().zip(&short).position(|(full, short)| full == wanted || *short == wanted);
    found.ok_or_else(|| match call.output {
        Some(_) => {
            Fault::new(&span, format!("`{name}` has no such output")).choices(wanted, &short)
        }
        None => Fault::new(&span, format!("`{name}` has several outputs"))
            .help(format!("follow it with one of: .{}", short.join(", ."))),
    })
}
