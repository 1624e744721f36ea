//! The check of the hooks. Hosts drop them without a word, and `doctor` is too slow to schedule.

use checkrein_hosts::Desk;
use checkrein_market::Duration;
use checkrein_store::Home;
use checkrein_tools::{
    Failure,
    audit::{Line, Log, Source, Verdict},
};

use super::{Check, Status};

/// How many of the audit log's last lines are looked at.
const LINES_READ: usize = 200;

pub(super) fn check(
    home: &Home,
    desk: Option<Result<Desk, Failure>>,
) -> Result<Vec<Check>, Failure> {
    let check = |status, found: &str| Ok(vec![Check::new("hooks", status, found)]);
    let mend = |status, found: &str, remedy: &str| {
        Ok(vec![Check::new("hooks", status, found).mend(remedy)])
    };
    let Some(desk) = desk.transpose()? else {
        return check(Status::Skipped, "no desk is known; name it in jobs.toml");
    };
    let files = checkrein_hosts::examine_files(&desk);
    if let Some(remedy) = files.remedy {
        return mend(Status::Failed, &files.found, &remedy);
    }
    let mut lines = Log::of(home.path()).read(LINES_READ, |_| true)?;
    lines.retain(|line| Log::now() - line.time < Duration::hours(24));
    let is_unproven = |line: &Line| line.role.is_none() && line.verdict == Verdict::Refused;
    if lines.iter().all(|line| line.source == Source::Server) && lines.iter().any(is_unproven) {
        let found = "a server has refused calls in the last day, and no hook ran before them";
        return mend(Status::Warning, found, "Run `checkrein doctor` in the desk.");
    }
    check(Status::Ok, &format!("in place in {}", desk.folder.display()))
}
