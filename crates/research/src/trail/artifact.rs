//! An artifact: what a role concluded, from what, by when, and how sure it is.

use checkrein_market::{Time, display_as_stored};
use serde::{Deserialize, Serialize};

use super::{
    Detail, Figures, Heading, Id, Kind, OWNER, Origin, Record, Run, Saved, Trail, verify::Basis,
};
use crate::{Error, invalid, one_line};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    Analysis,
    /// Of another role's artifact.
    Review,
    /// A run has one.
    Synthesis,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Low,
    Medium,
    High,
}

/// Accepted means complete. It never means that a trade is allowed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Handoff {
    #[default]
    Accepted,
    Revise,
    Blocked,
    Waiting,
}

/// How far its evidence goes. It is derived, so that no author can overstate it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Readiness {
    /// It rests on no source, dataset or private file.
    Unsourced,
    Sourced,
    /// It is sourced, and is an accepting review, or a synthesis of what such reviews have read.
    Reviewed,
}

display_as_stored!(
    Purpose,
    Confidence,
    Handoff,
    Readiness,
    super::Process,
    super::Stage,
    super::BrainAction
);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Artifact {
    #[serde(rename = "type")]
    pub purpose: Purpose,
    pub handoff: Handoff,
    pub confidence: Confidence,
    /// What is missing, and what would change the conclusion.
    pub uncertainty: String,
    pub readiness: Readiness,
    /// When its newest evidence became known.
    pub as_of: Option<Time>,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Clone)]
pub struct NewArtifact {
    /// By default that of the artifacts which it cites or revises.
    pub run: Option<Id>,
    pub revises: Option<Id>,
    pub purpose: Purpose,
    pub heading: Heading,
    pub body: String,
    pub inputs: Vec<Id>,
    pub cutoff: Option<Time>,
    pub handoff: Handoff,
    pub confidence: Confidence,
    pub uncertainty: String,
}

fn artifact(record: &Record) -> Option<&Artifact> {
    if let Detail::Artifact(artifact) = &record.detail { Some(artifact) } else { None }
}

impl Trail {
    /// The caller has checked that the author's role may write this `purpose`.
    pub fn save_artifact(&self, new: NewArtifact) -> Result<Saved, Error> {
        let NewArtifact {
            purpose,
            mut heading,
            mut body,
            handoff,
            confidence,
            mut uncertainty,
            ..
        } = new;
        if body.trim().is_empty() || uncertainty.trim().is_empty() {
            return invalid("the body and the uncertainty must not be blank");
        }
        let earlier = new.revises.map(|id| self.revisable(id, purpose)).transpose()?;
        let texts = &mut [&mut heading.title, &mut heading.summary, &mut body, &mut uncertainty];
        let (basis, figures) = self.ground(new.inputs, texts)?;
        let run = self.run_of(new.run, earlier.as_ref(), &basis)?;
        let cutoff = self.cutoff(&run, new.cutoff)?;
        basis.known_by(cutoff)?;
        self.check_inputs(purpose, &basis)?;

        let as_of =
            basis.all().filter(|one| one.id.kind().is_evidence()).map(|one| one.known).max();
        let readiness = readiness((purpose, handoff), &basis);
        let uncertainty = one_line(&uncertainty);
        let detail =
            Artifact { purpose, handoff, confidence, uncertainty, readiness, as_of, figures };
        let mut inputs = basis.links();
        inputs.retain(|input| input.id != run.id);
        inputs.push(run.link());
        let content =
            (&self.author, &heading.title, &heading.summary, &body, &inputs, new.cutoff, &detail);
        let id = match (&earlier, purpose) {
            (Some(earlier), _) => earlier.id.next(),
            (None, Purpose::Synthesis) => run.id.companion(Kind::Artifact),
            // So a call that is repeated saves nothing twice.
            (None, _) => self.id(Kind::Artifact, &content),
        };
        heading.symbol = heading.symbol.or(run.symbol);
        let draft = self.draft(id, heading, Detail::Artifact(detail));
        let record = Record { run: Some(run.id), known: cutoff, inputs, body, ..draft };
        if earlier.is_none() && purpose != Purpose::Synthesis {
            return self.save(record);
        }
        let taken = format!("read it, and give revises: {}", self.latest(id));
        Ok(Saved { record: self.save_new(record, &taken)?, is_new: true })
    }

    /// Its own receipt suffices, since a revision is how to replace an input that has failed.
    fn revisable(&self, id: Id, purpose: Purpose) -> Result<Record, Error> {
        let found = self.find(id);
        match found.sound().map(|record| (record, artifact(record))) {
            None => invalid(found.complaint()),
            Some((_, None)) => invalid(format!("{id} is not an artifact")),
            Some((Record { author, .. }, _)) if *author != self.author && self.author != OWNER => {
                invalid(format!(
                    "{id} is {author}'s, and only its author revises it; save your own that cites it"
                ))
            }
            Some((_, Some(old))) if old.purpose != purpose => {
                invalid(format!("the type of {id} is {}, and a revision keeps it", old.purpose))
            }
            Some((record, _)) => Ok(record.clone()),
        }
    }

    fn run_of(
        &self,
        given: Option<Id>,
        earlier: Option<&Record>,
        basis: &Basis,
    ) -> Result<Record, Error> {
        let artifacts = basis.inputs.iter().filter(|input| input.id.kind() == Kind::Artifact);
        let bound: Vec<_> = earlier.into_iter().chain(artifacts).collect();
        let Some(id) = given.or(bound.iter().find_map(|record| record.run)) else {
            return invalid("give run, the id that research_open returned to the Head Manager");
        };
        let run = self.require_a(Kind::Run, id)?;
        let runs = basis.inputs.iter().filter(|input| input.id.kind() == Kind::Run);
        match bound.into_iter().chain(runs).find(|record| record.run.unwrap_or(record.id) != id) {
            Some(other) => invalid(format!(
                "{} belongs to another run than {id}; cite the evidence under it instead",
                other.id
            )),
            None => Ok(run),
        }
    }

    fn cutoff(&self, run: &Record, asked: Option<Time>) -> Result<Time, Error> {
        let fixed = if let Detail::Run(Run { cutoff, .. }) = run.detail { cutoff } else { None };
        match (asked, fixed) {
            (Some(asked), Some(fixed)) if asked > fixed => {
                invalid(format!("the cutoff cannot be later than that of {}, {fixed}", run.id))
            }
            _ => self.past("the cutoff", asked.or(fixed).unwrap_or(self.now)),
        }
    }

    fn check_inputs(&self, purpose: Purpose, basis: &Basis) -> Result<(), Error> {
        let mut artifacts = basis.inputs.iter().filter_map(|one| Some((one, artifact(one)?)));
        match purpose {
            Purpose::Review if !artifacts.any(|(record, _)| record.author != self.author) => {
                invalid("a review needs another role's artifact among its inputs")
            }
            Purpose::Synthesis if !artifacts.any(|(_, one)| one.handoff == Handoff::Accepted) => {
                invalid("a synthesis needs an artifact whose handoff is accepted among its inputs")
            }
            _ => Ok(()),
        }
    }
}

/// A script with no inputs can return any number, so neither it nor its table is a source.
fn is_from_outside(record: &Record) -> bool {
    match &record.detail {
        Detail::Source(_) => true,
        Detail::Dataset(_) => {
            record.inputs.iter().all(|input| input.id != record.id.companion(Kind::Calc))
        }
        Detail::Calc(calculation) => {
            calculation.reads.iter().any(|read| matches!(read.from, Origin::Private { .. }))
        }
        _ => false,
    }
}

/// Whether a review among the inputs has read each analysis among them, in that very version.
fn reviews_cover(basis: &Basis) -> bool {
    let of = |purpose: Purpose| {
        let is_one = move |one: &&Record| artifact(one).is_some_and(|one| one.purpose == purpose);
        basis.inputs.iter().filter(is_one)
    };
    of(Purpose::Analysis).all(|one| of(Purpose::Review).any(|by| by.inputs.contains(&one.link())))
}

fn readiness(own: (Purpose, Handoff), basis: &Basis) -> Readiness {
    let cited = basis.inputs.iter().filter_map(artifact).map(|one| (one.purpose, one.handoff));
    let reviews = cited.filter(|_| own.0 == Purpose::Synthesis).chain([own]);
    let verdicts: Vec<_> = reviews.filter(|(purpose, _)| *purpose == Purpose::Review).collect();
    let is_accepted = verdicts.iter().all(|(_, handoff)| *handoff == Handoff::Accepted);
    let is_covered = own.0 == Purpose::Review || reviews_cover(basis);
    match basis.all().any(is_from_outside) {
        false => Readiness::Unsourced,
        true if is_accepted && is_covered && !verdicts.is_empty() => Readiness::Reviewed,
        true => Readiness::Sourced,
    }
}
