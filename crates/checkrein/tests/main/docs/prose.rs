//! The links and commands in the manual's sentences and tables.

use std::{collections::BTreeMap, path::Path};

use super::page::{Page, repository};
use crate::{help::commands_in, support::Machine};

#[test]
fn every_link_leads_to_a_file_and_a_heading_that_exist() {
    let mut broken = Vec::new();

    for page in Page::all() {
        let links = page.prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.path.clone(),
                _ => Path::new(&page.path).with_file_name(file).display().to_string(),
            };
            let leads_there = repository().join(&target).exists()
                && (anchor.is_empty() || Page::read(&target).anchors().any(|one| one == anchor));
            broken.extend((!leads_there).then(|| format!("{}: {link}", page.path)));
        }
    }

    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = Page::read("README.md").prose;

    for page in Page::all().iter().filter(|page| page.path.starts_with("docs/")) {
        assert!(readme.contains(&format!("({})", page.path)), "{}", page.path);
    }
}

#[test]
fn every_command_and_flag_that_a_sentence_names_exists() {
    let (machine, mut helps, mut unknown) = (Machine::new(), BTreeMap::new(), Vec::new());
    let mut help_of = |command: &str| -> String {
        let ask = || machine.ok(&format!("{command} --help"));
        helps.entry(command.to_owned()).or_insert_with(ask).clone()
    };

    let first_page = help_of("");
    let commands = commands_in(&first_page);

    for page in Page::all() {
        let quoted = page.prose.split('`').skip(1).step_by(2);
        // Tables leave out the program's name, so a command with a flag is taken for one of ours.
        let bare = |code: &&str| {
            code.contains(" --")
                && code.split(' ').next().is_some_and(|first| commands.contains(&first))
        };
        for named in
            quoted.filter_map(|code| code.strip_prefix("checkrein ").or(Some(code).filter(bare)))
        {
            let (mut command, mut help) = (String::new(), help_of(""));
            let mut words = named.split([' ', '\n', '[', ']', '|', '\\']).peekable();
            while let Some(word) = words.next_if(|word| commands_in(&help).contains(word)) {
                command = format!("{command} {word}");
                help = help_of(&command);
            }
            let is_word = |word: &&str| word.starts_with(char::is_lowercase);
            let is_no_command = words.peek().is_some_and(is_word) && !commands_in(&help).is_empty();
            let is_no_flag = |word: &str| word.starts_with("--") && !help.contains(word);
            if is_no_command || words.any(is_no_flag) {
                unknown.push(format!("{}: checkrein {named}", page.path));
            }
        }
    }

    assert!(unknown.is_empty(), "{unknown:#?}");
}
