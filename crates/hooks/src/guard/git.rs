//! The ways in which `git` destroys work, or changes a protected file.

use super::{
    Check, files, forbid,
    places::Access,
    programs::Arguments,
    shell::{Shell, Stream},
};

impl Shell<'_> {
    pub(super) fn git(&mut self, arguments: Arguments<'_>, input: &Stream) -> Check {
        let rest = arguments.after_options(&["-C", "-c", "--git-dir", "--work-tree"]);
        let own = Arguments(arguments.0.get(..arguments.0.len() - rest.len()).unwrap_or_default());
        own.values(&["-C"]).for_each(|folder| self.enter(folder));
        self.touch(".", Access::List)?;
        let [verb, rest @ ..] = rest else { return Ok(()) };
        let arguments = Arguments(rest);
        let operands = arguments.operands(&["-m", "-b", "-e", "-S", "-G", "--grep", "--source"]);
        match verb.as_str() {
            "clean" => forbid(
                arguments.has("f", &["force"]) && !arguments.has("n", &["dry-run"]),
                "a forced clean deletes untracked files for good; remove the ones that you mean by name",
            ),
            "push" => forbid(
                rewrites_main(arguments, &operands),
                "a forced push can destroy the main branch; name another branch",
            ),
            "reset" if arguments.has("", &["hard"]) => {
                self.warn("it discards changes that are not committed");
                let is_remote = |to: &&str| {
                    ["origin", "upstream", "@{u"].iter().any(|remote| to.starts_with(remote))
                };
                forbid(
                    operands.iter().any(is_remote),
                    "a hard reset to the remote discards local work; leave that to the owner",
                )
            }
            "rm" | "restore"
                if arguments.has("", &["cached", "staged"])
                    && !arguments.has("W", &["worktree"]) =>
            {
                Ok(())
            }
            "rm" => self.each(operands, Access::Remove),
            "checkout" | "restore" | "mv" => self.each(operands, Access::Write),
            "apply" => self.each(files::patched(&input.text), Access::Write),
            "config" => {
                let runs = |key: &str| {
                    ["hookspath", "fsmonitor"].iter().any(|name| key.to_lowercase().ends_with(name))
                };
                forbid(
                    matches!(operands[..], [key, _, ..] if runs(key)),
                    "it would make the owner's git run a program",
                )
            }
            "add" | "show" | "diff" | "blame" | "cat-file" => {
                self.each(arguments.values(&["--output"]), Access::Write)?;
                self.each(
                    operands.iter().filter_map(|word| {
                        word.rsplit(':').next().filter(|_| !word.starts_with(":!"))
                    }),
                    Access::Mention,
                )
            }
            "credential" => forbid(true, "it would print credentials, which are not for agents"),
            _ => Ok(()),
        }
    }
}

/// With no branch named, it may well be the main one.
fn rewrites_main(arguments: Arguments<'_>, operands: &[&str]) -> bool {
    let is_forced = arguments.has("fd", &["force", "force-with-lease", "mirror", "delete"]);
    let is_main = |branch: &str| {
        matches!(branch.rsplit([':', '/', '+']).next(), Some("main" | "master" | "HEAD"))
    };
    match operands.get(1..).unwrap_or_default() {
        [] => is_forced,
        branches => branches
            .iter()
            .any(|branch| is_main(branch) && (is_forced || branch.starts_with(['+', ':']))),
    }
}
