//! Each tool as a command, with a flag for each argument of its schema.

use std::process::ExitCode;

use checkrein_tools::{Failure, TOOLS, Tool, fail};
use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::{Map, Value};

use crate::place::Place;

const ALL_ARGUMENTS: &str = "args";
const POSITIONAL: &str = "positional";
/// Arguments that name a file, which a person gives relative to the working folder.
const PATHS: [&str; 2] = ["bars", "daily"];
/// A tool's own page opens with all of its description, and a list has only the first sentence.
const HELP_PAGE: &str = "{before-help}{usage-heading} {usage}\n\n{all-args}";

/// The owner's commands of these names read any file, so each stands in for its tool's.
fn with_commands() -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(|tool| !matches!(tool.name, "backtest" | "screen" | "delegate"))
}

pub(crate) fn add_to(root: Command) -> Command {
    with_commands().fold(root, |root, tool| {
        let summary = tool
            .about
            .split_inclusive(". ")
            .next()
            .unwrap_or_default()
            .trim_end_matches([' ', '.']);
        // Schemas are made only for the command that is run, to keep start-up short.
        let leaf = |name: &String| {
            Command::new(name)
                .display_name(tool.name)
                .about(summary)
                .before_help(tool.about)
                .help_template(HELP_PAGE)
                .defer(add_flags)
        };
        match tool.command().as_slice() {
            [group, name] if root.find_subcommand(group).is_some() => {
                root.mut_subcommand(group, |group| group.subcommand(leaf(name)))
            }
            [group, name] => {
                let group = Command::new(group)
                    .about(about_group(group))
                    .subcommand_required(true)
                    .arg_required_else_help(true);
                root.subcommand(group.subcommand(leaf(name)))
            }
            words => root.subcommands(words.iter().map(|name| leaf(name).about(about_group(name)))),
        }
    })
}

/// The line on the first page of help.
fn about_group(group: &str) -> &'static str {
    match group {
        "order" => "Plan the exact order for a candidate",
        "options" => "List an underlying's options",
        "market" => "Show indicators and levels",
        "mtf" => "Read the higher timeframes",
        "blackouts" => "List or add times around news in which no entry is made",
        "journal" => "Read or add to the agents' journal",
        "lessons" => "Show results by setup and regime, and recent mistakes",
        "reconcile" => "Set a day's entries against its signals",
        "research" => "Open a run, and search, read or verify the research trail",
        "source" => "Keep a snapshot of a page or filing",
        "artifact" => "Save an analysis, review or synthesis",
        "broker" => "Accounts, quotes and gated orders, as an agent has them",
        _ => "",
    }
}

/// For the arguments that a schema leaves undescribed, to spare an agent's context.
fn about_argument(name: &str) -> &'static str {
    match name {
        "json" => "Print JSON",
        "accountId" | "orderId" | "ticketId" => "As `status` shows it",
        "contractId" => "Such as MNQ, MNQ:2027-03 or AAPL",
        "symbol" => "Such as MNQ or AAPL",
        "takeProfitBracket" => r#"Such as {"ticks": 80}"#,
        _ => "",
    }
}

fn kebab_case(name: &str) -> String {
    let letters = |c: char| c.is_uppercase().then_some('-').into_iter().chain(c.to_lowercase());
    name.chars().flat_map(letters).collect()
}

fn properties(schema: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

fn kind(property: &Value) -> &str {
    property.get("type").and_then(Value::as_str).unwrap_or_default()
}

/// The argument that may be given without its flag: the only one that is required, or else one
/// that says what to look up.
fn positional(schema: &Map<String, Value>) -> Option<&str> {
    match schema.get("required").and_then(Value::as_array).map(Vec::as_slice) {
        Some([only]) => only.as_str(),
        Some([_, ..]) => None,
        _ => properties(schema)
            .map(|(name, _)| name.as_str())
            .next()
            .filter(|first| matches!(*first, "query" | "name" | "id")),
    }
}

fn add_flags(command: Command) -> Command {
    let Some(schema) = command.get_display_name().and_then(Tool::named).map(Tool::schema) else {
        return command;
    };
    let is_required = |name: &str| {
        schema
            .get("required")
            .and_then(Value::as_array)
            .is_some_and(|names| names.iter().any(|one| one == name))
    };
    let flags = properties(&schema).map(|(name, property)| {
        let kebab = kebab_case(name);
        let choices = property
            .get("enum")
            .and_then(Value::as_array)
            .map(|words| words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("|"));
        let about =
            property.get("description").and_then(Value::as_str).unwrap_or(about_argument(name));
        let help = format!("{about}{}", if is_required(name) { " [required]" } else { "" });
        let flag = Arg::new(name)
            .aliases((kebab != *name).then(|| name.clone()))
            .long(kebab)
            .help(help.trim().to_owned());
        match kind(property) {
            "boolean" => flag.action(ArgAction::SetTrue),
            "array" => flag.action(ArgAction::Append).value_delimiter(',').value_name("A,B"),
            "object" => flag.value_name("JSON"),
            "integer" | "number" => flag.value_name("NUMBER").allow_negative_numbers(true),
            _ => flag.value_name(choices.unwrap_or("TEXT".into())),
        }
    });
    let bare = positional(&schema).map(|name| {
        let flag = kebab_case(name);
        Arg::new(POSITIONAL)
            .value_name(flag.to_uppercase().replace('-', "_"))
            .help(format!("The same as --{flag}"))
            .conflicts_with(name.to_owned())
    });
    let all = Arg::new(ALL_ARGUMENTS)
        .long(ALL_ARGUMENTS)
        .value_name("JSON")
        .help("Any of the above, as an agent would send them");
    command.args(flags).args(bare).arg(all)
}

/// The tool that the command line names, if it names one.
pub(crate) fn chosen(matches: &ArgMatches) -> Option<(&'static Tool, &ArgMatches)> {
    let (first, inner) = matches.subcommand()?;
    let (words, matches) = inner
        .subcommand()
        .map_or((vec![first], inner), |(second, inner)| (vec![first, second], inner));
    Some((with_commands().find(|tool| tool.command() == words)?, matches))
}

pub(crate) fn run(tool: &Tool, matches: &ArgMatches, place: &Place) -> Result<ExitCode, Failure> {
    let output = tool.call(&mut place.context(None)?, arguments(&tool.schema(), matches)?);
    if output.is_error && !output.text.starts_with(['{']) {
        warn!("{}", output.text);
    } else {
        say!("{}", output.text);
    }
    Ok(if output.is_error { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Values stay text, and the tool reads them as it would an agent's.
fn arguments(
    schema: &Map<String, Value>,
    matches: &ArgMatches,
) -> Result<Map<String, Value>, Failure> {
    let object = |name: &str, text: &str| match serde_json::from_str(text) {
        Ok(Value::Object(object)) => Ok(object),
        _ => fail!("{name} takes a JSON object, such as '{{\"ticks\": 20}}'"),
    };
    let mut arguments = matches
        .get_one::<String>(ALL_ARGUMENTS)
        .map(|text| object("--args", text))
        .transpose()?
        .unwrap_or_default();
    for (name, property) in properties(schema) {
        let bare = || {
            (positional(schema) == Some(name))
                .then(|| matches.get_one::<String>(POSITIONAL))
                .flatten()
        };
        let text = || matches.get_one::<String>(name).or_else(bare);
        let value = match kind(property) {
            "boolean" => matches.get_flag(name).then_some(Value::Bool(true)),
            "array" => matches.get_many::<String>(name).map(|items| items.cloned().collect()),
            "object" => text().map(|text| object(name, text)).transpose()?.map(Value::Object),
            _ if PATHS.contains(&name.as_str()) => text()
                .map(std::path::absolute)
                .transpose()?
                .map(|path| path.to_string_lossy().into()),
            _ => text().cloned().map(Value::String),
        };
        arguments.extend(value.map(|value| (name.clone(), value)));
    }
    Ok(arguments)
}
