//! The answer to a question, and the story of a difference.

use std::fmt;

use checkrein_market::{Symbol, Time};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Hello, Move, Outcome, Question, Ruling, judge::is_same};

#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    pub question: String,
    pub sides: [Side; 2],
    #[serde(flatten)]
    pub answer: Answer,
    #[serde(flatten)]
    pub scope: Scope,
}

#[derive(Debug, Clone, Serialize)]
pub struct Side {
    pub name: String,
    pub identity: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "answer", rename_all = "lowercase")]
pub enum Answer {
    Different {
        /// The shortest sequence that was found. The sides differ after its last move.
        story: Vec<Scene>,
        /// The text of a question that tries just that sequence.
        #[serde(skip)]
        rerun: String,
    },
    Equivalent,
    Inconclusive {
        why: String,
    },
}

/// The bounds within which an answer holds, and what was tried within them.
#[derive(Debug, Clone, Serialize)]
pub struct Scope {
    pub compared: Vec<String>,
    pub actions: Vec<String>,
    pub start: Time,
    /// Zero for a question that gives its own sequence.
    pub starts: usize,
    pub depth: usize,
    pub symbols: Vec<Symbol>,
    pub states: usize,
    pub moves: usize,
    /// The codes of the question's rule that decided no move.
    pub unexercised: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Scene {
    #[serde(rename = "move")]
    pub made: Move,
    pub outcomes: [Outcome; 2],
    /// The compared fields that differ after it, in words.
    pub differences: Vec<String>,
}

impl Comparison {
    pub(super) fn new(
        question: &Question,
        hellos: [Hello; 2],
        answer: Answer,
        scope: Scope,
    ) -> Self {
        let sides = hellos.map(|Hello { name, identity, .. }| Side { name, identity });
        Self { question: question.name.clone(), sides, answer, scope }
    }
}

impl Scope {
    pub(super) fn of(question: &Question) -> Self {
        let name = |kind| json!(kind).as_str().map(String::from);
        let given = question.sequence.len();
        Self {
            compared: question.compare.clone(),
            actions: question.actions.iter().filter_map(name).collect(),
            start: question.start,
            starts: 0,
            depth: if given == 0 { question.depth.into() } else { given },
            symbols: Vec::new(),
            states: 0,
            moves: 0,
            unexercised: Vec::new(),
        }
    }
}

impl Scene {
    pub(super) fn new(question: &Question, made: Move, outcomes: [Outcome; 2]) -> Self {
        let mut differences = Vec::new();
        for (name, a, b) in question.differing_fields(&outcomes) {
            tell(name, a, b, &mut differences);
        }
        Self { made, outcomes, differences }
    }
}

/// Goes down into two tables to the keys in which they differ.
fn tell(name: &str, a: &Value, b: &Value, differences: &mut Vec<String>) {
    let (Some(one), Some(other)) = (a.as_object(), b.as_object()) else {
        let [a, b] =
            [a, b].map(|value| if value.is_null() { "nothing".into() } else { value.to_string() });
        return differences.push(format!("{name} is {a} in A and {b} in B"));
    };
    for key in one.keys().chain(other.keys().filter(|&key| !one.contains_key(key))) {
        let [a, b] = [one, other].map(|table| table.get(key).unwrap_or(&Value::Null));
        if !is_same(a, b) {
            tell(&format!("{name}.{key}"), a, b, differences);
        }
    }
}

fn verdict(Outcome { verdict, codes, why, .. }: &Outcome) -> String {
    match verdict {
        None => "has nothing to decide".into(),
        Some(Ruling::Admitted) => "admits it".into(),
        Some(Ruling::NeedsApproval) => "admits it once the owner approves".into(),
        Some(Ruling::Refused) => {
            format!("refuses it [{}] {why}", codes.join(", ")).trim_end().into()
        }
    }
}

impl fmt::Display for Scene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b] = self.outcomes.each_ref().map(verdict);
        write!(f, "{}.", self.made)?;
        match self.outcomes[0].verdict {
            _ if a != b => write!(f, "\n       A {a}.\n       B {b}.")?,
            Some(_) => write!(f, " Each {a}.")?,
            None => {}
        }
        self.differences.iter().try_for_each(|difference| write!(f, "\n       Then {difference}."))
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Different { story, .. } => {
                f.write_str("Different. The shortest sequence found, from an empty account:\n")?;
                (1..).zip(story).try_for_each(|(number, scene)| write!(f, "\n{number:>3}. {scene}"))
            }
            Self::Equivalent => f.write_str("Equivalent within the bounds below."),
            Self::Inconclusive { why } => write!(f, "Inconclusive. {why}"),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { start, starts, depth, .. } = self;
        writeln!(f, "Compared: {}", self.compared.join(", "))?;
        if *starts == 0 {
            return write!(f, "Bounds:   one given sequence of length {depth}, from {start}");
        }
        let symbols: Vec<_> = self.symbols.iter().map(Symbol::as_str).collect();
        let starts = match starts - 1 {
            0 => String::new(),
            1 => " and 1 prepared state".into(),
            more => format!(" and {more} prepared states"),
        };
        writeln!(f, "Actions:  {}", self.actions.join(", "))?;
        write!(
            f,
            "Bounds:   depth {depth} from an empty account{starts}, in {}, from {start}",
            symbols.join(" ")
        )
    }
}
