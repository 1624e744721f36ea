//! A page of the manual, parted into its prose and its fenced examples.

use std::{
    fs,
    path::{Path, PathBuf},
};

pub(super) struct Page {
    /// From the top of the repository.
    pub(super) path: String,
    pub(super) prose: String,
    pub(super) examples: Vec<Example>,
}

pub(super) struct Example {
    /// The nearest above it.
    pub(super) heading: String,
    pub(super) language: String,
    pub(super) text: String,
}

pub(super) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

impl Page {
    pub(super) fn all() -> Vec<Self> {
        let names_in = |folder: &'static str| {
            let files = fs::read_dir(repository().join(folder)).unwrap();
            files.map(move |file| format!("{folder}{}", file.unwrap().file_name().display()))
        };
        let paths = names_in("").chain(names_in("docs/")).filter(|path| path.ends_with(".md"));
        paths.map(|path| Self::read(&path)).collect()
    }

    pub(super) fn read(path: &str) -> Self {
        let whole = fs::read_to_string(repository().join(path)).unwrap();
        let mut page = Self { path: path.into(), prose: String::new(), examples: Vec::new() };
        let (mut lines, mut heading) = (whole.lines(), "");
        while let Some(line) = lines.next() {
            assert!(!line.trim_start().starts_with("~~~"), "{path}: fence examples with ```");
            if let Some((indent, language)) = line.split_once("```") {
                let inside = lines.by_ref().take_while(|line| line.trim() != "```");
                let text =
                    inside.flat_map(|line| [line.strip_prefix(indent).unwrap_or(line), "\n"]);
                let (heading, language) = (heading.into(), language.into());
                page.examples.push(Example { heading, language, text: text.collect() });
            } else {
                heading = title_of(line).unwrap_or(heading);
                page.prose.extend([line, "\n"]);
            }
        }
        page
    }

    /// As GitHub makes them.
    pub(super) fn anchors(&self) -> impl Iterator<Item = String> {
        self.prose.lines().filter_map(title_of).map(|title| {
            let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, '-' | '_');
            title.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
        })
    }
}

fn title_of(line: &str) -> Option<&str> {
    line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')
}
