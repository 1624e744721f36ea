//! Reads `jobs.toml`, and refuses one that could be misread.

use std::{collections::BTreeMap, path::PathBuf};

use checkrein_market::{Calendar, Duration, FirstFormat, ParseError, new_york, suggestion};
use checkrein_store::{Severity, Words};
use checkrein_tools::{Failure, show};
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::{Only, Times, When};
use crate::{Name, Settings};

const MOST_JOBS: usize = 500;
const TIMEOUT: Duration = Duration::minutes(10);
/// A run that starts within this of its time is not late.
pub const GRACE: Duration = Duration::minutes(5);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "File")]
pub struct Timetable {
    /// In order of name.
    pub jobs: Vec<Job>,
    /// The desk in which `checkrein` jobs run.
    pub desk: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct Job {
    pub name: Name,
    pub times: Times,
    pub(super) signature: String,
    pub command: Words,
    pub timeout: Duration,
    /// How late a run may still start.
    pub catch_up: Duration,
    pub enabled: bool,
    /// Its working folder.
    pub dir: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub on_failure: Severity,
}

impl Settings for Timetable {
    const NAME: &str = "jobs";
}

impl Timetable {
    pub(super) fn get(&self, name: &str) -> Option<&Job> {
        self.jobs.get(self.jobs.binary_search_by_key(&name, |job| job.name.as_str()).ok()?)
    }

    pub fn find(&self, name: &str) -> Result<&Job, Failure> {
        let names = || self.jobs.iter().map(|job| job.name.as_str());
        self.get(name).ok_or_else(|| {
            let (known, meant) = (show::listed(names(), "none"), suggestion(name, names()));
            Failure(format!("there is no job {name:?}; there are {known}{meant}"))
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "format")]
    _format: FirstFormat,
    zone: Option<Zone>,
    calendar: Option<Calendar>,
    desk: Option<Folder>,
    #[serde(default)]
    jobs: BTreeMap<Name, Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    when: When,
    command: Words,
    zone: Option<Zone>,
    calendar: Option<Calendar>,
    only: Option<Only>,
    timeout: Option<Duration>,
    catch_up: Option<CatchUp>,
    enabled: Option<bool>,
    dir: Option<Folder>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    on_failure: Option<Severity>,
}

impl TryFrom<File> for Timetable {
    type Error = String;

    fn try_from(file: File) -> Result<Self, String> {
        if file.jobs.len() > MOST_JOBS {
            return Err(format!(
                "there are {} jobs, and the limit is {MOST_JOBS}",
                file.jobs.len()
            ));
        }
        let desk = file.desk.map(|desk| desk.0);
        let zone = file.zone.map_or_else(|| new_york().clone(), |zone| zone.0);
        let job = |(name, table): (Name, Table)| {
            if table.timeout == Some(Duration::ZERO) {
                return Err(format!("[jobs.{name}]: timeout must be above 0"));
            }
            let times = Times {
                when: table.when,
                zone: table.zone.map_or_else(|| zone.clone(), |zone| zone.0),
                calendar: table.calendar.or(file.calendar).unwrap_or(Calendar::UsStocks),
                only: table.only,
            };
            let in_desk = desk.clone().filter(|_| table.command.is_checkrein());
            Ok(Job {
                name,
                signature: times.signature(),
                times,
                dir: table.dir.map(|dir| dir.0).or(in_desk),
                command: table.command,
                timeout: table.timeout.unwrap_or(TIMEOUT),
                catch_up: table.catch_up.map_or(GRACE, |rule| rule.0.max(GRACE)),
                enabled: table.enabled.unwrap_or(true),
                env: table.env,
                on_failure: table.on_failure.unwrap_or(Severity::Warning),
            })
        };
        Ok(Self { jobs: file.jobs.into_iter().map(job).collect::<Result<_, _>>()?, desk })
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Zone(TimeZone);

impl TryFrom<String> for Zone {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        let zone = TimeZone::get(text.trim()).map(Self);
        zone.map_err(|_| ParseError::new(&text, "a zone such as America/New_York or UTC"))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Folder(PathBuf);

impl TryFrom<String> for Folder {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        let path = Some(PathBuf::from(Words::expand(&text))).filter(|path| path.is_absolute());
        path.map(Self).ok_or_else(|| ParseError::new(&text, "a path that starts with / or ~/"))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Spelled")]
struct CatchUp(Duration);

#[derive(Deserialize)]
#[serde(untagged, expecting = r#"catch_up is "never", "always" or a duration such as "2h""#)]
enum Spelled {
    Switch(bool),
    Text(String),
}

impl TryFrom<Spelled> for CatchUp {
    type Error = ParseError;

    fn try_from(spelled: Spelled) -> Result<Self, ParseError> {
        let text = match &spelled {
            Spelled::Switch(true) => "always",
            Spelled::Switch(false) => "never",
            Spelled::Text(text) => text,
        };
        let limit = match text {
            "always" => Ok(Duration::from_millis(i64::MAX)),
            "never" => Ok(Duration::ZERO),
            limit => limit.parse(),
        };
        limit.map(Self).map_err(|_| ParseError::new(text, "never, always or a duration such as 2h"))
    }
}
