//! All the words that agents are shown: tools, instructions, roles and skills.
//!
//! Gathering them takes longer than placing an order, so a home notes their hash. The note serves
//! until the program's file changes, or until a desk is reviewed as a session begins.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use checkrein_store::{Digest, Durability, Home, Stat};
use checkrein_trading::Identities;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Server, Tool};

const FORMAT: u32 = 1;

#[derive(PartialEq, Eq, Serialize, Deserialize)]
struct Note {
    format: u32,
    program: Option<Stat>,
    desk: Option<PathBuf>,
    shown: Digest,
}

impl Note {
    fn path(home: &Home) -> PathBuf {
        Identities::of(home).folder().join("current.json")
    }

    fn read(home: &Home) -> Option<Self> {
        let note = home.disk().read_json::<Self>(&Self::path(home)).ok()?;
        note.filter(|note| note.format == FORMAT)
    }
}

fn program(home: &Home) -> Option<Stat> {
    home.disk().stat(&std::env::current_exe().ok()?).ok()?
}

/// The hash of what this home's agents are shown.
pub(crate) fn shown_in(home: &Home) -> Digest {
    match Note::read(home) {
        Some(note) if note.program.is_some() && note.program == program(home) => note.shown,
        _ => review_desk(home, None),
    }
}

/// Reads `desk` afresh if it is attached to `home`, or else the desk that was read last, and
/// returns the hash of all that agents are shown. A home that cannot be written only costs time.
pub fn review_desk(home: &Home, desk: Option<&Path>) -> Digest {
    let known = Note::read(home);
    let mut desks = desk.into_iter().chain(known.as_ref().and_then(|note| note.desk.as_deref()));
    let read = |desk: &Path| Some((desk.into(), checkrein_hosts::desk_wording(desk, home.path())?));
    let (desk, wording) = desks.find_map(read).unzip();
    let words = gather(wording.unwrap_or_default());
    let Ok(shown) = Identities::of(home).keep_shown(&words) else {
        return Digest::of_json(&words);
    };
    let note = Note { format: FORMAT, program: program(home), desk, shown };
    if known.as_ref() != Some(&note) {
        let _ = home.disk().write_json(&Note::path(home), &note, Durability::Cache);
    }
    shown
}

pub(super) fn without_a_home() -> Digest {
    Digest::of_json(&gather(BTreeMap::new()))
}

fn gather(desk: BTreeMap<String, String>) -> Value {
    let tool = |tool: &Tool| {
        let Tool { name, about, roles, read_only, .. } = *tool;
        let (server, arguments) = (tool.server.name(), tool.served_schema());
        (
            name,
            json!({"server": server, "about": about, "roles": roles, "read_only": read_only, "arguments": arguments}),
        )
    };
    let servers = Server::ALL.map(|server| (server.name(), server.instructions()));
    json!({
        "servers": BTreeMap::from(servers),
        "tools": Tool::all().map(tool).collect::<BTreeMap<_, _>>(),
        "shipped": checkrein_hosts::shipped_wording(),
        "desk": desk,
    })
}
