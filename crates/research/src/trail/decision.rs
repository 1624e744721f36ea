//! Decision Memory. Each step is written once, and none approves an order or changes a rule.
//!
//! A judgment is frozen, the owner may adopt it, its process is reviewed from what was known then,
//! and only after that may a postmortem state the outcome and propose lessons.

use std::collections::BTreeSet;

use checkrein_market::Time;
use checkrein_store::{Durability, FileError};
use serde::{Deserialize, Serialize};

use super::{
    Artifact, Detail, Figures, Heading, Id, Kind, Purpose, Record, Trail, keys, verify::Basis,
};
use crate::{Error, invalid, one_line};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judgment {
    /// What would prove it wrong.
    pub wrong_if: String,
    /// When its outcome can be judged.
    pub horizon: Time,
    /// Whether its run had a cutoff in the past, so that the outcome may already have been known.
    pub historical: bool,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Clone)]
pub struct NewJudgment {
    pub synthesis: Id,
    pub claim: String,
    pub wrong_if: String,
    pub horizon: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Process {
    Sound,
    Mixed,
    Flawed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProcessReview {
    pub process: Process,
    /// Whether it was written after the horizon, when the outcome could be seen.
    pub late: bool,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Postmortem {
    /// Whether the judgment came true.
    pub held: bool,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Candidate,
    /// Postmortems of two runs bear it out.
    Corroborated,
    /// Three do, and one of those was live: neither historical nor simulated.
    Validated,
    Retired,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lesson {
    pub stage: Stage,
}

impl Trail {
    pub fn freeze(&self, new: NewJudgment) -> Result<Record, Error> {
        let NewJudgment { mut claim, wrong_if, horizon, .. } = new;
        let synthesis = self.require_a(Kind::Artifact, new.synthesis)?;
        let (Detail::Artifact(Artifact { purpose: Purpose::Synthesis, .. }), Some(run)) =
            (&synthesis.detail, synthesis.run)
        else {
            return invalid(format!(
                "{} is not a synthesis; only a run's synthesis is frozen",
                synthesis.id
            ));
        };
        if horizon <= synthesis.known {
            return invalid(format!("the horizon must be after the cutoff, {}", synthesis.known));
        }
        let (basis, figures) = self.ground([synthesis.id], &mut [&mut claim])?;
        basis.known_by(synthesis.known)?;
        let historical = synthesis.known < synthesis.recorded;
        let judgment = Judgment { wrong_if: one_line(&wrong_if), horizon, historical, figures };
        let heading = Heading { title: synthesis.title, summary: claim, symbol: synthesis.symbol };
        let draft = self.draft(run.companion(Kind::Judgment), heading, Detail::Judgment(judgment));
        let record = Record { run: Some(run), inputs: basis.links(), ..draft };
        self.save_for_good(
            record,
            "a run has one judgment, which is frozen. Open a new run for a new view",
        )
    }

    /// Records that the owner acts on a judgment.
    pub fn adopt(&self, judgment: Id, note: &str) -> Result<Record, Error> {
        let judgment = self.require_a(Kind::Judgment, judgment)?;
        if self.find(judgment.id.companion(Kind::Postmortem)).exists() {
            return invalid(format!(
                "the outcome of {} is recorded, so it is too late to adopt it",
                judgment.id
            ));
        }
        let basis = self.basis([judgment.id])?;
        let draft = self.step(&judgment, Kind::Adoption, note, Detail::Adoption, &basis);
        self.save_for_good(draft, "it is adopted already")
    }

    /// It may cite only what was known by the judgment's cutoff.
    pub fn review_process(
        &self,
        id: Id,
        process: Process,
        mut findings: String,
    ) -> Result<Record, Error> {
        let judgment = self.require_a(Kind::Judgment, id)?;
        let (mut basis, figures) = self.ground([id], &mut [&mut findings])?;
        let synthesis = basis.further.iter().find(|one| one.id.kind() == Kind::Artifact);
        let cutoff = synthesis.map_or(judgment.known, |synthesis| synthesis.known);
        basis.inputs.retain(|input| input.id != id);
        basis.known_by(cutoff)?;
        basis.inputs.insert(0, judgment.clone());
        let late = matches!(&judgment.detail, Detail::Judgment(one) if self.now >= one.horizon);
        let detail = Detail::Process(ProcessReview { process, late, figures });
        let draft = self.step(&judgment, Kind::Process, &findings, detail, &basis);
        self.save_for_good(draft, "a process review is locked")
    }

    /// Returns the postmortem, and a candidate for each of `lessons`.
    pub fn postmortem(
        &self,
        id: Id,
        (held, mut outcome): (bool, String),
        evidence: &[Id],
        lessons: &[String],
    ) -> Result<(Record, Vec<Id>), Error> {
        let (judgment, review) = (self.require_a(Kind::Judgment, id)?, id.companion(Kind::Process));
        if !self.find(review).exists() {
            return invalid(format!(
                "the process behind {id} must be reviewed before its outcome; call decision_review"
            ));
        }
        let adoption = Some(id.companion(Kind::Adoption)).filter(|&one| self.find(one).exists());
        let inputs = [review].into_iter().chain(adoption).chain(evidence.iter().copied());
        let (basis, figures) = self.ground(inputs, &mut [&mut outcome])?;
        let detail = Detail::Postmortem(Postmortem { held, figures });
        let draft = self.step(&judgment, Kind::Postmortem, &outcome, detail, &basis);
        let postmortem = self.save_for_good(draft, "a judgment has one postmortem")?;
        let mut candidates = Vec::new();
        for lesson in lessons.iter().filter(|lesson| !lesson.trim().is_empty()) {
            let detail = Detail::Lesson(Lesson { stage: Stage::Candidate });
            let draft =
                self.draft(self.id(Kind::Lesson, &(id, lesson)), Heading::titled(lesson), detail);
            candidates
                .push(self.save(Record { inputs: vec![postmortem.link()], ..draft })?.record.id);
        }
        Ok((postmortem, candidates))
    }

    /// Saves a lesson's next version, which rests on its earlier postmortems and on `postmortems`.
    pub fn move_lesson(
        &self,
        id: Id,
        stage: Stage,
        why: &str,
        postmortems: &[Id],
    ) -> Result<Record, Error> {
        let lesson = self.require_a(Kind::Lesson, self.latest(id))?;
        if let Some(other) = postmortems.iter().find(|id| id.kind() != Kind::Postmortem) {
            return invalid(format!("{other} is not a postmortem"));
        }
        let earlier = lesson.inputs.iter().map(|link| link.id);
        let basis = self.basis(earlier.chain(postmortems.iter().copied()))?;
        let runs: BTreeSet<_> = basis.inputs.iter().map(|postmortem| postmortem.run).collect();
        let is_live = |one: &Record| matches!(&one.detail, Detail::Judgment(judgment) if !judgment.historical && !one.simulated);
        match stage {
            Stage::Corroborated if runs.len() < 2 => {
                return invalid("a corroborated lesson needs the postmortems of two runs");
            }
            Stage::Validated if runs.len() < 3 || !basis.all().any(is_live) => {
                return invalid(
                    "a validated lesson needs the postmortems of three runs, one of them neither historical nor simulated",
                );
            }
            _ => {}
        }
        let heading = Heading { summary: why.into(), ..Heading::titled(lesson.title) };
        let draft = self.draft(lesson.id.next(), heading, Detail::Lesson(Lesson { stage }));
        self.save_new(
            Record { inputs: basis.links(), ..draft },
            "it has just been changed; read it",
        )
    }

    /// The home notes each step too, so that deleting its file does not allow another.
    fn save_for_good(&self, record: Record, taken: &str) -> Result<Record, Error> {
        let (id, disk) = (record.id, self.home.disk());
        let note = keys::in_home(&self.home, format!("decided/{id}"));
        if disk.stat(&note).map_err(FileError::at(&note))?.is_some() && !self.find(id).exists() {
            return invalid(format!(
                "{id} was written, and has been deleted; restore {}",
                id.path()
            ));
        }
        let record = self.save_new(record, taken)?;
        disk.write(&note, record.hash.as_str().as_bytes(), Durability::Synced)?;
        Ok(record)
    }

    fn step(
        &self,
        judgment: &Record,
        kind: Kind,
        body: &str,
        detail: Detail,
        basis: &Basis,
    ) -> Record {
        let heading = Heading { symbol: judgment.symbol, ..Heading::titled(&judgment.title) };
        let draft = self.draft(judgment.id.companion(kind), heading, detail);
        Record { run: judgment.run, inputs: basis.links(), body: body.into(), ..draft }
    }
}
