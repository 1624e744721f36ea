//! The first page of help, with the commands grouped by what their user is doing.

use std::fmt::Write as _;

use clap::Command;

const GROUPS: [(&str, &str); 10] = [
    ("Start", "demo init attach detach doctor account connector mandate sim"),
    ("Watch", "status view trades explain ledger audit"),
    ("Take control", "halt resume flatten approve reject arm disarm adopt resolve combine"),
    ("Test an idea", "backtest replay forward strategies bars"),
    ("Learn what changed", "identity compare whatif"),
    ("Swing trade", "screen regime pick state"),
    ("Run with nobody present", "run jobs health digest alerts delegate"),
    ("Research", "research source dataset calc artifact decision brain memory threads"),
    ("As an agent would", "broker order options market mtf blackouts journal lessons reconcile"),
    ("For other programs", "mcp hook tick kernel completions"),
];

const EXAMPLES: &str = "  checkrein demo               # needs no account, key or network
  checkrein attach ~/desk      # practise with your own agent
  checkrein backtest --data MNQ=nq.csv --strategy orb
  checkrein approve --watch    # say yes or no to each entry
  checkrein help replay        # a command's flags and examples";

pub(crate) fn add_to(root: Command) -> Command {
    let heading = *root.get_styles().get_header();
    let mut page = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        let _ = writeln!(page, "\n{heading}{title}:{heading:#}");
        for command in names.split(' ').filter_map(|name| root.find_subcommand(name)) {
            let about = command.get_about().unwrap_or_default();
            let _ = writeln!(page, "  {:13}{about}", command.get_name());
        }
    }
    let _ = write!(page, "\n{heading}Options:{heading:#}\n{{options}}\n");
    let _ = write!(page, "\n{heading}Examples:{heading:#}\n{EXAMPLES}");
    root.help_template(page)
}

#[cfg(test)]
mod tests {
    use super::GROUPS;
    use crate::cli::Cli;

    #[test]
    fn each_command_is_in_one_group_and_says_what_it_does() {
        let root = Cli::whole();
        let shown: Vec<_> = root.get_subcommands().filter(|one| !one.is_hide_set()).collect();
        let mut names: Vec<_> = shown.iter().map(|command| command.get_name()).collect();
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        names.sort_unstable();
        grouped.sort_unstable();

        assert_eq!(grouped, names);
        for command in shown {
            let about = command.get_about().unwrap_or_default().to_string();
            assert!(!about.is_empty(), "{}", command.get_name());
        }
    }
}
