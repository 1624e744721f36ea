//! The research trail, as each role's server and the owner's commands reach it.

mod artifacts;
mod calculations;
mod datasets;
mod decisions;
mod sandbox;
mod search;

use std::fs;

use serde_json::{Value, json};

use crate::support::Machine;

const ANALYST: &str = "market-analyst";
const MANAGER: &str = "head-manager";
const REVIEWER: &str = "reviewer";

/// An attached desk in a simulated home, with one run open.
struct Desk {
    machine: Machine,
    run: String,
}

impl Desk {
    fn new() -> Self {
        let machine = Machine::with_prices(&[20_000.0; 10]);
        machine.ok("attach desk --host claude");
        let mut desk = Self { machine, run: String::new() };
        desk.run = desk.id(MANAGER, "research_open", json!({"title": "Is Acme cheap?"}));
        desk
    }

    #[track_caller]
    fn call(&self, role: &str, tool: &str, arguments: Value) -> Result<String, String> {
        self.machine.mcp(&format!("research --desk desk --role {role}")).call(tool, arguments)
    }

    /// The id of what the call saves.
    #[track_caller]
    fn id(&self, role: &str, tool: &str, arguments: Value) -> String {
        id_in(&self.call(role, tool, arguments).unwrap())
    }

    #[track_caller]
    fn ok(&self, line: &str) -> String {
        self.machine.ok(&format!("{line} --desk desk"))
    }

    #[track_caller]
    fn fails(&self, line: &str) -> String {
        self.machine.fails(&format!("{line} --desk desk"))
    }

    fn source(&self, text: &str, published: &str) -> String {
        let source =
            json!({"title": "A filing", "origin": "a test", "text": text, "published": published});
        self.id(ANALYST, "source_save", source)
    }

    fn dataset(&self, csv: &str) -> String {
        self.machine.write("desk/research/scratch/table.csv", csv);
        self.id(ANALYST, "dataset_save", json!({"file": "table.csv"}))
    }

    /// Saves an artifact in the open run, with `changes` to the usual arguments.
    #[track_caller]
    fn artifact(&self, role: &str, changes: Value) -> Result<String, String> {
        let mut artifact = json!({
            "run": self.run, "title": "A view", "body": "It looks cheap.", "confidence": "low",
            "uncertainty": "One year of data",
        });
        artifact.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.call(role, "artifact_save", artifact).map(|reply| id_in(&reply))
    }

    fn file(&self, id: &str) -> std::path::PathBuf {
        self.machine.path(&format!("desk/research/trail/{}/{id}.md", id.split('-').next().unwrap()))
    }

    fn edit(&self, id: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.file(id)).unwrap();
        assert!(text.contains(from), "{text}");
        fs::write(self.file(id), text.replace(from, to)).unwrap();
    }

    /// All that `git add` would take.
    fn committable(&self) -> String {
        let git = |line: &str| {
            let mut git = std::process::Command::new("git");
            git.env_clear().current_dir(self.machine.path("desk")).args(line.split(' '));
            crate::support::run(&mut git).stdout
        };
        git("init --quiet");
        let read = |name: &str| fs::read_to_string(self.machine.path("desk").join(name)).unwrap();
        let names = git("ls-files --others --exclude-standard");
        names.lines().flat_map(|name| [format!("{name}\n"), read(name)]).collect()
    }
}

fn id_in(reply: &str) -> String {
    reply.split_whitespace().nth(1).unwrap().to_owned()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[test]
fn the_server_has_at_most_sixteen_tools_in_sixteen_kilobytes() {
    let listed = Machine::new().mcp("research").request("tools/list", json!({})).unwrap();

    assert!(listed["result"]["tools"].as_array().unwrap().len() <= 16);
    assert!(listed.to_string().len() < 16_000, "{}", listed.to_string().len());
}

#[test]
fn a_run_keeps_what_it_sealed_and_git_sees_none_of_the_investor_context() {
    let desk = Desk::new();
    desk.machine.write("desk/research/private/investor-context.md", "Retiring in 2031.\n");
    desk.machine.write("desk/brains/value/BRAIN.md", "Ask who is selling.\n");
    desk.ok("brain install value");
    let open = json!({"title": "Why?", "strategy": "orb", "brain": "value"});
    assert_has(
        &desk.call(MANAGER, "research_open", open.clone()).unwrap_err(),
        &["no Brain value is active"],
    );
    desk.ok("brain activate value");
    let run = desk.id(MANAGER, "research_open", open);

    desk.machine.write("desk/research/private/investor-context.md", "Retiring in 2040.\n");
    desk.machine.write("desk/brains/value/BRAIN.md", "Buy anything.\n");

    let read = desk.ok(&format!("research read {run}"));
    assert_has(
        &read,
        &[
            "is verified",
            "Retiring in 2031",
            "Ask who is selling",
            "name: orb",
            "strategy: orb, hash",
        ],
    );
    assert!(!desk.committable().contains("Retiring"));
}
