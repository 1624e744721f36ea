//! One cycle: whether it may run, its record, and what follows from its failure.

use std::{sync::atomic::Ordering, time::Instant};

use checkrein_hosts::launch::{self, Agent, Answer, Reach, Task};
use checkrein_market::{Duration, Money, Time};
use checkrein_store::{Home, Realm, Severity};
use checkrein_tools::{Failure, show};
use checkrein_trading::{AccountRef, Identities};

use super::{
    Decider, Runner, instructions::Instructions, reading::Reading, rules::RulesCycle,
    toolbox::Toolbox,
};
use crate::{
    cycles::{Closing, Cycle, Event, Kind, Opening, clipped},
    follower::Follower,
    standing::Standing,
};

/// This many failed cycles in a row halt the home.
const MOST_FAILURES: u32 = 3;
/// With less time than this before the end of day, no model is started.
const LEAST_TIME: Duration = Duration::seconds(15);

impl Runner {
    pub(super) fn follow_rules(
        &mut self,
        now: Time,
        readings: &[Reading],
        standing: Standing,
    ) -> Result<(), Failure> {
        self.begin(now, Kind::Bar, readings, String::new())?;
        let (harness_micros, began) = (micros(self.step_began), Instant::now());
        let (id, bounds) = (self.mandate.id, self.settings.bounds);
        let follower = Follower { library: &self.library, account: id };
        let cycle = RulesCycle { follower, discipline: &self.mandate.discipline, standing };
        let tools = &mut Toolbox::new(&mut self.context, &mut self.log, id, Kind::Bar, bounds);
        let (result, failure) = match cycle.run(tools, readings) {
            Ok(words) => (clipped(&words), None),
            Err(why) => (String::new(), Some(why.0)),
        };
        let (cost, agent_micros) = (Some(Money::ZERO), micros(began));
        self.end(Closing {
            result,
            failure,
            cost,
            agent_micros,
            harness_micros,
            ..Closing::default()
        })
    }

    /// Does nothing for the rule follower, or if a halt or a bound forbids it.
    pub(super) fn consult(&mut self, kind: Kind, readings: &[Reading]) -> Result<(), Failure> {
        let Decider::Model { agent, program } = self.settings.decider.clone() else {
            return Ok(());
        };
        let now = self.context.now()?;
        let (Some(instructions), Some(budget), Some(time)) =
            (self.review_instructions(now)?, self.budget(now), self.time(kind, now))
        else {
            return Ok(());
        };
        let hash = Identities::of(&self.post.home).keep_prompt(&instructions)?;
        self.name_agent(Some(hash))?;
        let prompt = self.briefing(kind, now, readings)?;
        self.begin(now, kind, readings, clipped(&prompt))?;
        self.log.commit()?;
        self.pulse.busy_for(time, kind);
        let (harness_micros, began) = (micros(self.step_began), Instant::now());
        let task = Task {
            instructions: &instructions,
            prompt: &prompt,
            time,
            budget: Some(budget),
            stop: self.stop.clone(),
        };
        let answer = self.launch(&agent, &program, &task, kind);
        self.reported_model = answer.model.clone().or(self.reported_model.take());
        let Answer { text, model, tokens, cost, failure } = answer;
        self.end(Closing {
            result: clipped(&text),
            is_interrupted: failure.is_some() && self.stop.load(Ordering::Relaxed),
            failure: failure.as_deref().map(clipped),
            model: model.as_deref().map(clipped),
            tokens,
            cost,
            agent_micros: micros(began),
            harness_micros,
        })
    }

    fn launch(
        &mut self,
        agent: &Agent,
        program: &std::path::Path,
        task: &Task<'_>,
        kind: Kind,
    ) -> Answer {
        let (id, bounds, pass) =
            (self.mandate.id, self.settings.bounds, self.post.file("pass.json"));
        let mut tools = Toolbox::new(&mut self.context, &mut self.log, id, kind, bounds);
        let answer =
            launch::launch(agent, task, Reach::Tools { toolbox: &mut tools, program, pass: &pass });
        let overrun = tools.overrun().map(|why| format!("{} {why}", agent.provider));
        Answer { failure: answer.failure.clone().or(overrun), ..answer }
    }

    /// Has the ledger record each decision under this agent.
    pub(super) fn name_agent(
        &mut self,
        prompt: Option<checkrein_store::Digest>,
    ) -> Result<(), Failure> {
        let model =
            self.reported_model.clone().unwrap_or_else(|| self.settings.decider.to_string());
        self.context.set_agent(checkrein_trading::Agent { model: Some(model), prompt })
    }

    fn begin(
        &mut self,
        now: Time,
        kind: Kind,
        readings: &[Reading],
        prompt: String,
    ) -> Result<(), Failure> {
        let identity = self.identity()?;
        let signals =
            readings.iter().flat_map(|reading| &reading.signals).take(1000).copied().collect();
        let opening =
            Opening { number: self.log.state().cycles + 1, kind, signals, identity, prompt };
        self.begun = self.log.head();
        self.push(now, Event::Began(Box::new(opening)));
        Ok(())
    }

    fn identity(&mut self) -> Result<checkrein_trading::Identity, Failure> {
        let harness = self.context.harness()?;
        let agent = harness.wiring().vantage.agent.clone();
        // Describing the rules costs more than the rest of a cycle, and they seldom change.
        let identity = match self.identity.take().filter(|known| known.hash == self.rules_hash) {
            Some(known) => known,
            None => harness.turn(AccountRef::Name(&self.account))?.identity(),
        };
        Ok(self.identity.insert(checkrein_trading::Identity { agent, ..identity }).clone())
    }

    fn end(&mut self, closing: Closing) -> Result<(), Failure> {
        let (now, failure) = (self.context.now()?, closing.failure.clone());
        self.push(now, Event::Ended(Box::new(closing)));
        self.log.commit()?;
        if let Some(observer) = &mut self.observer {
            crate::cycles::read(&self.log, self.begun, u64::MAX, &mut |cycle: Cycle| {
                observer(&cycle)
            })?;
        }
        self.step_began = Instant::now();
        match failure.filter(|_| self.log.state().failures >= MOST_FAILURES) {
            Some(why) => self
                .halt(now, format!("{MOST_FAILURES} cycles in a row failed; in the last, {why}")),
            None => Ok(()),
        }
    }

    fn halt(&mut self, now: Time, why: String) -> Result<(), Failure> {
        let home = &self.post.home;
        Home::halt(&**home.disk(), home.path())?;
        let text = format!(
            "the runner halted entries: {}. Stops and exits go on. `checkrein resume` lifts the halt",
            show::inert(&why)
        );
        self.alert(now, Severity::Urgent, "runner_halted", text);
        // This turn cancels the working entries.
        drop(self.context.harness()?.turn(AccountRef::Name(&self.account)));
        self.push(now, Event::Halted(why));
        Ok(self.log.commit()?)
    }

    pub(super) fn instructions(&self) -> Result<Instructions, Failure> {
        let file = self.settings.instructions.as_ref();
        Instructions::read(&self.context, file, &self.library, &self.watch.strategies)
    }

    /// Halts the home if any instructions have changed. Returns the system prompt, unless it is halted.
    pub(super) fn review_instructions(&mut self, now: Time) -> Result<Option<String>, Failure> {
        let is_halted = self.post.home.is_halted();
        let found = match self.instructions() {
            Ok(found) => found,
            Err(_) if is_halted => return Ok(None),
            Err(why) => {
                return self
                    .halt(now, format!("its instructions cannot be read: {why}"))
                    .map(|()| None);
            }
        };
        let known = &self.log.state().instructions;
        if *known != found.hashes {
            let changes = show::listed(found.changes(known), "");
            // The halt comes first, so that no crash can leave the new words accepted.
            if !known.is_empty() && !changes.is_empty() {
                self.halt(now, format!("its instructions changed ({changes})"))?;
            }
            self.push(now, Event::Instructed(found.hashes));
            self.log.commit()?;
            self.context.review_desk()?;
        }
        Ok(Some(found.text).filter(|_| !self.post.home.is_halted()))
    }

    /// What is left to spend today. `None` once either of the day's bounds is reached.
    fn budget(&mut self, now: Time) -> Option<Money> {
        let (day, bounds) = (self.log.state().day.as_ref()?, self.settings.bounds);
        let reached = if day.cycles >= bounds.cycles {
            format!("its {}", show::count(bounds.cycles as usize, "cycle"))
        } else if day.spend >= bounds.spend {
            format!("its spend of {}", bounds.spend)
        } else {
            return Some(bounds.spend - day.spend);
        };
        if day.exhausted.is_none() {
            let text = format!("the runner has used {reached}, so it calls no model again today");
            self.alert(now, Severity::Warning, "runner_exhausted", text);
            self.push(now, Event::Exhausted(reached));
        }
        None
    }

    /// A bar's cycle never runs past the end of day. A simulated clock does not move with the model.
    fn time(&self, kind: Kind, now: Time) -> Option<std::time::Duration> {
        let is_racing = kind == Kind::Bar && self.post.home.realm() == Realm::Real;
        let left = is_racing
            .then(|| self.schedule.hours_at(now).map_or(Duration::ZERO, |hours| hours.close - now));
        if left.is_some_and(|left| left < LEAST_TIME) {
            return None;
        }
        let usual = self.settings.bounds.time_for(self.watch.shortest);
        Some(left.map_or(usual, |left| left.min(usual)).into())
    }
}

fn micros(since: Instant) -> u64 {
    u64::try_from(since.elapsed().as_micros()).unwrap_or(u64::MAX)
}
