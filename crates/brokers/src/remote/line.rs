//! How every call to a broker is made: within the budget, with a timeout, and an order only once.

use std::{
    thread,
    time::{Duration as Wait, Instant},
};

use checkrein_kernel::{Admitted, Answer, Intent};
use checkrein_market::{Duration, Time};
use checkrein_net::Response;

use super::{
    Secret,
    budget::{Budget, Share},
};

/// With the report before and after it, this keeps a turn within the patience of the next.
const ORDER_TIMEOUT: Wait = Wait::from_secs(4);
const REPORT_TIME: Wait = Wait::from_secs(4);
const GLANCE_TIME: Wait = Wait::from_secs(2);
const READ_TIMEOUT: Wait = Wait::from_secs(10);
const PATIENT_TRIES: u32 = 4;
const LONGEST_MESSAGE: usize = 300;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// The broker said no, and asking again would not help.
    #[error("{0}")]
    Refused(String),
    /// It had no effect. A read is tried again, in case a new login helps.
    #[error("the broker did not accept the login: {0}")]
    Unauthorised(String),
    /// With how long the broker asked us to wait.
    #[error("too many calls to the broker; try again shortly")]
    Throttled(Option<Duration>),
    /// The broker has certainly not seen it.
    #[error("{0}")]
    NotSent(String),
    /// The broker may have acted on it.
    #[error("{0}")]
    Unclear(String),
}

impl CallError {
    /// Fails for the statuses that mean the same at every broker: 401, 429, and all but 2xx and 4xx.
    pub fn check(response: &Response) -> Result<(), Self> {
        match response.status {
            401 => Err(Self::Unauthorised("HTTP 401".into())),
            429 => {
                let seconds = response.header("retry-after").and_then(|text| text.parse().ok());
                Err(Self::Throttled(seconds.map(|seconds: u16| Duration::seconds(seconds.into()))))
            }
            // 408 is a timeout.
            200..300 | 400..500 if response.status != 408 => Ok(()),
            status => Err(Self::Unclear(format!("the broker answered HTTP {status}"))),
        }
    }

    /// For a reply that is not what the broker documents. It is not quoted, as it could be anything.
    pub fn garbled() -> Self {
        Self::Unclear("the broker's reply could not be read".into())
    }

    /// The answer to `intent`, which this kept from having any effect. A rejection pauses a close,
    /// so a step of one that was only turned away at the door counts as not sent.
    pub fn answer(&self, intent: &Intent) -> Answer {
        match self {
            Self::Unauthorised(_) | Self::Throttled(_) if intent.closing.is_some() => {
                Answer::Unsent(self.to_string())
            }
            _ => Answer::Rejected(self.to_string()),
        }
    }

    /// Fit to show and store: one short line, without `secret`.
    pub fn without(self, secret: &Secret) -> Self {
        let clean = |text: String| -> String {
            let plain = |c: char| if c.is_control() { ' ' } else { c };
            secret.hide_in(&text).chars().map(plain).collect()
        };
        self.map(clean)
    }

    fn map(self, change: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Refused(text) => Self::Refused(change(text)),
            Self::Unauthorised(text) => Self::Unauthorised(change(text)),
            Self::NotSent(text) => Self::NotSent(change(text)),
            Self::Unclear(text) => Self::Unclear(change(text)),
            Self::Throttled(_) => self,
        }
    }
}

impl From<checkrein_net::Error> for CallError {
    fn from(error: checkrein_net::Error) -> Self {
        match error {
            checkrein_net::Error::NotSent { .. } => Self::NotSent(error.to_string()),
            checkrein_net::Error::NoReply { .. } => Self::Unclear(error.to_string()),
        }
    }
}

impl From<checkrein_net::BadAddress> for CallError {
    fn from(error: checkrein_net::BadAddress) -> Self {
        Self::NotSent(error.to_string())
    }
}

impl From<CallError> for crate::BrokerError {
    fn from(error: CallError) -> Self {
        Self(error.to_string())
    }
}

/// Why something is read, and by when. Several calls may share one.
#[derive(Debug, Clone, Copy)]
pub struct Need {
    share: Share,
    deadline: Instant,
    /// Nobody backs off while holding an account's lock.
    may_wait: bool,
}

impl Need {
    /// For a report, or whatever else an exit may depend on. A failure is tried again at once.
    pub fn report() -> Self {
        Self { share: Share::Whole, deadline: Instant::now() + REPORT_TIME, may_wait: false }
    }

    /// For what a turn can do without. It gives way before entries do.
    pub fn glance() -> Self {
        Self { share: Share::Prices, deadline: Instant::now() + GLANCE_TIME, may_wait: false }
    }

    /// Outside a turn. It waits for room in the budget, and backs off between tries.
    pub fn within(time: Wait) -> Self {
        Self { share: Share::Ordinary, deadline: Instant::now() + time, may_wait: true }
    }

    /// As long as a tool or a person can be kept waiting.
    pub fn patient() -> Self {
        Self::within(Wait::from_secs(20))
    }

    fn left(&self) -> Wait {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

/// The calls of one login that share one [`Rate`](super::Rate).
#[derive(Debug, Clone)]
pub struct Line {
    pub(super) budget: Budget,
    pub(super) secrets: [Secret; 2],
}

impl Line {
    /// `call` is given its timeout. It must change nothing at the broker.
    pub fn read<T>(
        &self,
        need: Need,
        mut call: impl FnMut(Wait) -> Result<T, CallError>,
    ) -> Result<T, CallError> {
        let mut tries = if need.may_wait { PATIENT_TRIES } else { 2 };
        let mut failure = None;
        loop {
            if !self.take_turn(need) {
                return Err(failure.unwrap_or(CallError::Throttled(None)));
            }
            if need.left().is_zero() {
                return Err(failure.unwrap_or(CallError::NotSent("the broker is too slow".into())));
            }
            tries -= 1;
            match self.noting(call(need.left().min(READ_TIMEOUT))) {
                Err(error @ CallError::Refused(_)) => return Err(error),
                Err(error @ CallError::Throttled(_)) if !need.may_wait => return Err(error),
                Err(error) if tries > 0 => failure = Some(error),
                result => return result,
            }
        }
    }

    /// Makes `call` once, with the timeout that it is given.
    pub fn order(
        &self,
        admitted: &Admitted,
        call: impl FnOnce(Wait) -> Result<(), CallError>,
    ) -> Answer {
        self.count();
        match self.noting(call(ORDER_TIMEOUT)) {
            Ok(()) => Answer::Accepted,
            Err(CallError::Unclear(why)) => Answer::Unknown(why),
            Err(error) => error.answer(admitted.intent()),
        }
    }

    /// Counts a call that another makes on its way, such as a login.
    pub fn count(&self) {
        let _ = self.budget.spend(Share::Whole);
    }

    /// `error` without the connection's keys, and no longer than a line.
    pub fn clean(&self, error: CallError) -> CallError {
        let hidden = self.secrets.iter().fold(error, CallError::without);
        hidden.map(|text| text.chars().take(LONGEST_MESSAGE).collect())
    }

    fn take_turn(&self, need: Need) -> bool {
        while let Err(wait) = self.budget.spend(need.share) {
            let wait = Wait::from(wait);
            if !need.may_wait || wait >= need.left() {
                return false;
            }
            thread::sleep(wait);
        }
        true
    }

    fn noting<T>(&self, result: Result<T, CallError>) -> Result<T, CallError> {
        match &result {
            Ok(_) | Err(CallError::Refused(_)) => self.budget.note_success(),
            Err(CallError::Throttled(asked)) => self.budget.note_failure(*asked),
            Err(_) => self.budget.note_failure(None),
        }
        result.map_err(|error| self.clean(error))
    }
}

/// The broker's time when `response` came. Its header has whole seconds, so `local` stands unless
/// the two disagree.
pub fn broker_time(response: &Response, local: Time) -> Time {
    let parse = |text| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
    let stated = response.header("date").and_then(parse).map(Time::from);
    stated.map_or(local, |stated| local.clamp(stated, stated + Duration::seconds(2)))
}
