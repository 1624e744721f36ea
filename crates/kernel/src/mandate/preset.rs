//! The commented mandates that `init` writes.

use std::{fmt, str::FromStr};

use checkrein_market::{Catalog, Kind, ParseError, Symbol};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Preset {
    /// Limits only.
    #[default]
    Learn,
    /// Intraday futures under a Topstep evaluation.
    Topstep,
    /// Stocks held overnight, with each entry approved.
    Swing,
}

impl Preset {
    pub fn default_symbols(self) -> Vec<Symbol> {
        let names: &[&str] = match self {
            Self::Learn | Self::Topstep => &["MNQ", "MES"],
            Self::Swing => &["SPY", "QQQ"],
        };
        names.iter().filter_map(|name| name.parse().ok()).collect()
    }

    /// The text of a mandate for one paper account that trades `symbols`.
    pub fn text(self, symbols: &[Symbol]) -> String {
        let body = match self {
            Self::Learn => include_str!("../../data/learn.toml"),
            Self::Topstep => include_str!("../../data/topstep.toml"),
            Self::Swing => include_str!("../../data/swing.toml"),
        };
        let listed: Vec<_> = symbols.iter().map(|symbol| format!("\"{symbol}\"")).collect();
        // A notional cap that suits a stock would refuse every future, and only stocks need one.
        let stocks =
            symbols.iter().any(|&symbol| Catalog::default().get(symbol).kind != Kind::Future);
        let text = [include_str!("../../data/preamble.toml"), body].concat();
        text.replace("$INSTRUMENTS", &listed.join(", "))
            .replace("$FOR_STOCKS ", if stocks { "" } else { "# " })
    }
}

impl FromStr for Preset {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut presets = [Self::Learn, Self::Topstep, Self::Swing].into_iter();
        let preset = presets.find(|preset| preset.to_string() == text);
        preset.ok_or_else(|| ParseError::new(text, "learn, topstep or swing"))
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Learn => "learn",
            Self::Topstep => "topstep",
            Self::Swing => "swing",
        })
    }
}
