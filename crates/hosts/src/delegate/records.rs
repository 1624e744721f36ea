//! A task from its acceptance to its end, kept in the home so that any process can follow it.
//!
//! The daily limits are counted from these records, and the tasks that run at once from locks.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::Duration as Wait,
};

use checkrein_market::{Duration, Money, Time};
use checkrein_store::{Durability, FileError, Home, Lock};
use serde::{Deserialize, Serialize};

use super::{Choice, Error, LONGEST_PROMPT, Response, Routes, one_line};
use crate::folder::{self, Access};

const FORMAT: u32 = 1;
/// What starts a prompt by which the owner grants something.
const RESERVED: &str = "$checkrein-";
const PATIENCE: Wait = Wait::from_secs(10);
/// How long the process that runs a task may take to start.
const START: Duration = Duration::minutes(1);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub choice: Choice,
    pub prompt: String,
    /// Where the worker may write. If it has to be made, and is left empty, it is removed.
    pub folder: PathBuf,
    /// The file that is written if there is an answer.
    pub response: PathBuf,
}

#[derive(Debug, Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    at: Time,
    content: T,
}

#[derive(Debug)]
pub enum Standing {
    Running,
    /// Its process died.
    Interrupted,
    /// An error is why no provider could be asked, or the response not be written.
    Ended(Result<Box<Response>, String>),
}

#[derive(Debug)]
pub struct Delegation<'a> {
    home: &'a Home,
    /// Its date in UTC, and its number on that day.
    pub id: String,
    pub request: Request,
    at: Time,
}

fn records(home: &Home) -> PathBuf {
    home.path().join("delegations")
}

/// The tasks of one day in UTC.
fn ids_on(home: &Home, day: Time) -> impl Iterator<Item = String> {
    let ids = (1..).map(move |number| format!("{}-{number}", day.utc_date()));
    ids.take_while(move |id| records(home).join(id).exists())
}

/// An agent reads the complaint, and the parser's own may quote a key.
fn load_routes(home: &Home) -> Result<Routes, Error> {
    Routes::load(home).or_else(|_| {
        refuse("delegate.toml has a mistake; the owner finds it with `checkrein delegate --edit`")
    })
}

fn refuse<T>(why: impl Into<String>) -> Result<T, Error> {
    Err(Error::Refused(why.into()))
}

impl<'a> Delegation<'a> {
    /// Records a task if it is fit to be done. `request` is given its id.
    pub fn accept(
        home: &'a Home,
        now: Time,
        request: impl Fn(&str) -> Request,
    ) -> Result<Self, Error> {
        let routes = load_routes(home)?;
        let Some(_lock) = home.disk().hold(&records(home).join("accept.lock"), PATIENCE)? else {
            return refuse("another process has long been recording a task; try again");
        };
        let earlier = ids_on(home, now).count();
        let id = format!("{}-{}", now.utc_date(), earlier + 1);
        let task = Self { home, request: request(&id), id, at: now };
        check(&task.request.prompt)?;
        routes.chain(&task.request.choice)?;
        if earlier >= routes.tasks_per_day {
            return refuse(format!(
                "today's {} tasks are used up; the owner sets tasks_per_day",
                routes.tasks_per_day
            ));
        }
        task.check_spend(&routes)?;
        task.store("request.json", &task.request)?;
        Ok(task)
    }

    pub fn open(home: &'a Home, id: &str) -> Result<Self, Error> {
        let is_id = id.len() < 32 && id.chars().all(|c| c.is_ascii_digit() || c == '-');
        let path = records(home).join(id).join("request.json");
        match is_id.then(|| home.disk().read_json(&path)).transpose()?.flatten() {
            Some(Stored { at, content: request, .. }) => {
                Ok(Self { home, id: id.to_owned(), request, at })
            }
            None => refuse(format!("there is no task {:?}", one_line(id, 40))),
        }
    }

    /// Does the task, once one of the home's places is free. `mask` takes the secrets out of a
    /// provider's complaint, which goes into a file that agents read.
    pub fn run(&self, mask: fn(&str) -> String) -> Result<Response, Error> {
        let running = self.home.disk().hold(&self.file("running.lock"), PATIENCE)?;
        if running.is_none() || self.ending()?.is_some() {
            return refuse(format!("task {} has already been started", self.id));
        }
        let done = self.work(mask);
        self.store("result.json", &done.as_ref().map_err(Error::to_string))?;
        done
    }

    /// How it stands, having waited up to `patience` for its end.
    pub fn standing(&self, now: Time, patience: Wait) -> Result<Standing, Error> {
        const PAUSE: Wait = Wait::from_millis(50);
        for _ in 0..patience.as_millis() / PAUSE.as_millis() {
            if self.file("result.json").exists() {
                break;
            }
            thread::sleep(PAUSE);
        }
        let idle = self.home.disk().hold(&self.file("running.lock"), Wait::ZERO)?;
        Ok(match self.ending()? {
            Some(ending) => Standing::Ended(ending.map(Box::new)),
            None if idle.is_some() && now - self.at > START => Standing::Interrupted,
            None => Standing::Running,
        })
    }

    fn work(&self, mask: fn(&str) -> String) -> Result<Response, Error> {
        let (routes, Request { choice, prompt, folder, response: path }) =
            (load_routes(self.home)?, &self.request);
        let _place = self.take_a_place(routes.at_once.get())?;
        // Any number can be accepted before the first has cost anything.
        self.check_spend(&routes)?;
        let is_made = !folder.exists();
        fs::create_dir_all(folder).map_err(FileError::at(folder))?;
        let done = routes.work(self.home, choice, prompt, &crate::resolve(folder)?);
        if is_made {
            let _not_empty = fs::remove_dir(folder);
        }
        let (mut response, full_text) = done?;
        for attempt in response.attempts.iter_mut().chain(&mut response.summaries) {
            attempt.failure = attempt.failure.as_deref().map(mask);
        }
        // It is paid for, so it is kept in the home even if its file cannot be written.
        self.store("response.json", &response)?;
        if let Some(text) = full_text {
            self.store("unsummarised.json", &text)?;
        }
        if response.answered_by().is_some() {
            folder::write(path, response.document().as_bytes(), Access::Usual)
                .map_err(FileError::at(path))?;
        }
        Ok(response)
    }

    fn check_spend(&self, routes: &Routes) -> Result<(), Error> {
        let charge = |id: String| {
            let path = records(self.home).join(id).join("response.json");
            let stored: Stored<Response> = self.home.disk().read_json(&path).ok()??;
            Some(stored.content.charge())
        };
        let spent: Money = ids_on(self.home, self.at).filter_map(charge).sum();
        if spent >= routes.spend_per_day {
            return refuse(format!(
                "today's tasks have cost {spent}; the owner's spend_per_day is {}",
                routes.spend_per_day
            ));
        }
        Ok(())
    }

    /// Every holder has a deadline, so the wait ends.
    fn take_a_place(&self, places: usize) -> Result<Lock, FileError> {
        let mut place = 0;
        loop {
            let path = records(self.home).join(format!("place-{place}.lock"));
            if let Some(held) = self.home.disk().hold(&path, Wait::ZERO)? {
                return Ok(held);
            }
            place = (place + 1) % places;
            thread::sleep(Wait::from_millis(20));
        }
    }

    fn ending(&self) -> Result<Option<Result<Response, String>>, FileError> {
        let stored: Option<Stored<_>> = self.home.disk().read_json(&self.file("result.json"))?;
        Ok(stored.map(|stored| stored.content))
    }

    fn file(&self, name: &str) -> PathBuf {
        records(self.home).join(&self.id).join(name)
    }

    fn store(&self, name: &str, content: &impl Serialize) -> Result<(), FileError> {
        let stored = Stored { format: FORMAT, at: self.at, content };
        self.home.disk().write_json(&self.file(name), &stored, Durability::Synced)
    }
}

fn check(prompt: &str) -> Result<(), Error> {
    match prompt.trim_start() {
        "" => refuse("the prompt is empty"),
        _ if prompt.len() > LONGEST_PROMPT => {
            refuse(format!("the prompt is over {} KB", LONGEST_PROMPT >> 10))
        }
        _ if prompt.contains('\0') => refuse("the prompt is not text"),
        // No worker runs the hook that would read it, but a provider can be any command.
        start if start.starts_with(RESERVED) => refuse(format!(
            "a prompt that starts with {RESERVED} is the owner's to type, and cannot be delegated"
        )),
        _ => Ok(()),
    }
}

impl Request {
    /// A prompt file's text.
    pub fn read_prompt(home: &Home, path: &Path) -> Result<String, Error> {
        if !path.is_file() {
            return refuse(format!("there is no file {}", path.display()));
        }
        let bytes = home.disk().read(path, LONGEST_PROMPT)?.unwrap_or_default();
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(text.into_owned()),
            _ => refuse(format!("{} is not UTF-8; save it as UTF-8", path.display())),
        }
    }
}
