//! A desk in a folder of its own.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use checkrein_hosts::{Desk, Host, Plan};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const CLAUDE: &str = ".claude/settings.json";
pub(crate) const CODEX: &str = ".codex/config.toml";

pub(crate) struct Folder {
    pub(crate) desk: Desk,
    _guard: TempDir,
}

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let guard = TempDir::new().unwrap();
        let desk = Desk {
            folder: guard.path().canonicalize().unwrap(),
            hosts: Host::ALL.into(),
            program: "/opt/bin/checkrein".into(),
            home: "/data/checkrein/practice".into(),
            simulated: true,
            homes: ["/data/checkrein".into()].into(),
            owners_command: "checkrein --home practice".into(),
            withheld: [("reviewer", vec![("broker", "place_order")])].into(),
        };
        let folder = Self { desk, _guard: guard };
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub(crate) fn attached() -> Self {
        let folder = Self::with(&[]);
        folder.attach();
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.desk.folder.join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub(crate) fn amend(&self, name: &str, from: &str, to: &str) {
        assert!(self.read(name).contains(from), "{from}");
        self.write(name, self.read(name).replacen(from, to, 1));
    }

    pub(crate) fn settings(&self, name: &str) -> Value {
        if name.ends_with(".toml") {
            return toml_edit::de::from_str(&self.read(name)).unwrap();
        }
        let root = jsonc_parser::cst::CstRootNode::parse(&self.read(name), &Default::default());
        root.unwrap().to_serde_value().unwrap()
    }

    /// Returns the notes. Whatever it found, a second run must have nothing to do.
    #[track_caller]
    pub(crate) fn attach(&self) -> String {
        let plan = Plan::attach(&self.desk).unwrap();
        plan.carry_out().unwrap();
        let again = Plan::attach(&self.desk).unwrap().changes;
        assert!(again.is_empty(), "{again:#?}");
        plan.notes.join("\n")
    }

    pub(crate) fn detach(&self) {
        Plan::detach(&self.desk.folder).unwrap().carry_out().unwrap();
    }

    #[track_caller]
    pub(crate) fn refusal(&self) -> String {
        Plan::attach(&self.desk).unwrap_err().to_string()
    }

    /// Every file's text, by name.
    pub(crate) fn files(&self) -> BTreeMap<String, String> {
        fn under(path: &Path) -> Vec<PathBuf> {
            match fs::read_dir(path) {
                Ok(entries) => entries.flat_map(|entry| under(&entry.unwrap().path())).collect(),
                Err(_) => vec![path.to_owned()],
            }
        }
        let name =
            |path: PathBuf| path.strip_prefix(&self.desk.folder).unwrap().display().to_string();
        under(&self.desk.folder)
            .into_iter()
            .map(name)
            .map(|name| (name.clone(), self.read(&name)))
            .collect()
    }

    pub(crate) fn has_kept(&self, text: &str) -> bool {
        self.files()
            .iter()
            .any(|(name, kept)| name.starts_with(".checkrein/kept/") && kept.contains(text))
    }
}
