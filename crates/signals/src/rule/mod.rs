//! The rule language: text is parsed by `syntax`, then checked and resolved by `compile`.

mod compile;
mod expr;
mod names;
mod params;
mod registry;
mod syntax;

use checkrein_market::Symbol;
pub(crate) use compile::Compiler;
pub(crate) use expr::*;
pub(crate) use params::Domain;
pub use params::Params;

use crate::Invalid;

/// One expression or condition of the rule language, outside any strategy.
#[derive(Debug, Clone)]
pub struct Formula {
    pub(crate) expr: Expr,
    symbols: Vec<Symbol>,
}

impl Formula {
    /// A condition's value is 1 where it holds, 0 where it fails, and otherwise missing.
    pub fn parse(text: &str, params: &Params) -> Result<Self, Invalid> {
        let mut compiler = Compiler::new(params, None);
        let expr = compiler.formula(text).map_err(|fault| Invalid::new([fault], text, "rule"))?;
        Ok(Self { expr, symbols: compiler.symbols })
    }

    /// The symbols that it reads with `of`.
    pub fn other_symbols(&self) -> &[Symbol] {
        &self.symbols
    }
}
