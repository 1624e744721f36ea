//! The instructions, roles and skills that all hosts share. Their text is in the `desk` folder.

use std::fmt::Write as _;

use serde_json::Value;

use super::{Content, Files};
use crate::{
    Desk,
    desk::{shell_line, text},
};

pub(crate) const LAUNCHER: &str = "start-desk";
pub(crate) const CALCULATOR: &str = "checkrein-calc";

const BASE: &str = include_str!("../../desk/base.md");
const REAL: &str = include_str!("../../desk/real.md");
const SIMULATED: &str = include_str!("../../desk/simulated.md");

pub(crate) struct Role {
    pub(crate) name: &'static str,
    /// One line that tells the Head Manager when to call on it, and then its prompt.
    text: &'static str,
    /// A page may carry instructions, so the roles nearest to an order read none.
    pub(super) browses: bool,
}

macro_rules! role {
    ($name:literal, browses: $browses:literal) => {
        Role {
            name: $name,
            text: include_str!(concat!("../../desk/roles/", $name, ".md")),
            browses: $browses,
        }
    };
}

macro_rules! skill {
    ($name:literal) => {
        ($name, include_str!(concat!("../../desk/skills/", $name, ".md")))
    };
}

pub(crate) const HEAD_MANAGER: Role = role!("head-manager", browses: true);

pub(super) const ROLES: [Role; 8] = [
    HEAD_MANAGER,
    role!("market-analyst", browses: true),
    role!("news-analyst", browses: true),
    role!("fundamental-analyst", browses: true),
    role!("strategy-researcher", browses: true),
    role!("risk-manager", browses: false),
    role!("executor", browses: false),
    role!("reviewer", browses: false),
];

const SKILLS: [(&str, &str); 10] = [
    skill!("premarket-plan"),
    skill!("take-a-trade"),
    skill!("review-trades"),
    skill!("end-of-day"),
    skill!("strategy-authoring"),
    skill!("desk-memory"),
    skill!("research-run"),
    skill!("research-evidence"),
    skill!("decision-memory"),
    skill!("plan-build-verify-review"),
];

impl Role {
    pub(super) fn description(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default()
    }

    pub(super) fn prompt(&self) -> &'static str {
        self.text.split_once('\n').unwrap_or_default().1.trim_start()
    }

    pub(super) fn is_root(&self) -> bool {
        self.name == HEAD_MANAGER.name
    }

    /// The tools to hide from it. The root keeps them all, so that it can exit when hooks are lost.
    pub(super) fn hidden<'a>(&self, desk: &'a Desk) -> &'a [(&'static str, &'static str)] {
        desk.withheld.get(self.name).filter(|_| !self.is_root()).map_or(&[], Vec::as_slice)
    }

    /// Its prompt under YAML front matter. The values are written as JSON, which is YAML too.
    pub(super) fn markdown(&self, front_matter: &[(&str, Value)]) -> Content {
        let mut file = format!("---\ndescription: {}\n", Value::from(self.description()));
        for (key, value) in front_matter {
            let _ = writeln!(file, "{key}: {value}");
        }
        Content::Prose(format!("{file}---\n\n{}", self.prompt()))
    }
}

pub(super) fn skills(folder: &str) -> Files {
    let file = |(name, text): (&str, &str)| {
        (format!("{folder}/{name}/SKILL.md"), Content::Prose(text.into()))
    };
    SKILLS.map(file).into()
}

/// Every text that a model may read, with a name for it.
pub(crate) fn shipped() -> impl Iterator<Item = (String, &'static str)> {
    let instructions = [("base", BASE), ("real", REAL), ("simulated", SIMULATED)];
    let instructions = instructions.map(|(name, text)| (format!("instructions/{name}"), text));
    let roles = ROLES.map(|role| (format!("roles/{}", role.name), role.text));
    let skills = SKILLS.map(|(name, text)| (format!("skills/{name}"), text));
    instructions.into_iter().chain(roles).chain(skills)
}

/// What every role reads.
pub(super) fn base(desk: &Desk) -> String {
    let base = format!("{BASE}\n{}", if desk.simulated { SIMULATED } else { REAL });
    base.replace("@CHECKREIN@", &desk.owners_command)
}

pub(super) fn calculator(desk: &Desk) -> String {
    include_str!("../../desk/calc.sh")
        .replace("@HOME@", &shell_line(&[text(&desk.home)]))
        .replace("@PROGRAM@", &shell_line(&[text(&desk.program)]))
}

pub(super) fn launcher(desk: &Desk) -> String {
    let hosts: Vec<_> = desk.hosts.iter().map(|host| host.name()).collect();
    include_str!("../../desk/start-desk.sh")
        .replace("@HOSTS@", &hosts.join(" "))
        .replace("@PROGRAM@", &shell_line(&[text(&desk.program)]))
}
