//! The artifact that an order cites, from placing the order to explaining its fill.

use checkrein_research::trail::{Id, Kind, Link};
use checkrein_trading::Citation;
use serde::Serialize;
use serde_json::Value;

use super::{find::card_json, words};
use crate::{Context, Failure, show};

/// An artifact that verifies, with all that it rests on.
pub(crate) fn citation(context: &mut Context, id: &str) -> Result<Citation, Failure> {
    let artifact = context.trail()?.require_a(Kind::Artifact, id.parse()?)?;
    Ok(Citation { id: artifact.id.to_string(), hash: artifact.hash })
}

/// A cited artifact and what it rests on, as they verify now.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Provenance {
    /// The artifact's card, and then one for each record under it.
    pub records: Vec<Value>,
    #[serde(skip)]
    pub lines: Vec<String>,
}

impl Provenance {
    pub fn of(context: &Context, citation: &Citation) -> Self {
        Self::trace(context, citation).unwrap_or_else(|why| Self {
            records: Vec::new(),
            lines: vec![format!("Its sources cannot be shown: {why}")],
        })
    }

    fn trace(context: &Context, citation: &Citation) -> Result<Self, Failure> {
        let link = Link { id: citation.id.parse::<Id>()?, hash: citation.hash };
        let lineage = context.or_last_desk().trail()?.lineage_of(link);
        let all = || [&lineage.subject].into_iter().chain(&lineage.ancestors);
        let mut lines = vec![show::inert(&lineage.subject.complaint())];
        lines.extend(all().filter(|found| found.exists()).map(words::card));
        Ok(Self { records: all().map(card_json).collect(), lines })
    }
}
