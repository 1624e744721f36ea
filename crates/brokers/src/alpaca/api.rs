//! Calls to one of Alpaca's hosts.

use std::time::{Duration as Wait, Instant};

use checkrein_market::Time;
use checkrein_net::{Address, Client, Request, Response};
use serde::{Deserialize, de::DeserializeOwned};

use crate::remote::{CallError, Line, Link, Need, Rate, Secret, broker_time};

/// No list is followed further than this, so that a server that repeats itself ends the call.
pub(super) const MOST_PAGES: usize = 400;

#[derive(Debug)]
pub(super) struct Api {
    pub(super) line: Line,
    client: Client,
    key: Secret,
    secret: Secret,
}

/// A reply of a paged list in the market data's manner.
#[derive(Deserialize)]
struct Page<T> {
    #[serde(flatten)]
    rows: T,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Complaint {
    message: String,
}

impl Api {
    pub(super) fn new(link: &Link, usual: &str, rate: Rate) -> Result<Self, CallError> {
        let (key, secret) = (link.connection.key.clone(), link.connection.secret.clone());
        let client = Client::new(link.connection.host(usual)?);
        Ok(Self { line: link.line(rate), client, key, secret })
    }

    pub(super) fn address(&self) -> &Address {
        self.client.address()
    }

    pub(super) fn get<T: DeserializeOwned>(
        &self,
        request: Request,
        need: Need,
    ) -> Result<T, CallError> {
        self.line.read(need, |timeout| parse(&self.call(&request, timeout)?))
    }

    /// `None` if the broker answers with `status`.
    pub(super) fn get_unless<T: DeserializeOwned>(
        &self,
        status: u16,
        request: Request,
        need: Need,
    ) -> Result<Option<T>, CallError> {
        self.line.read(need, |timeout| {
            let response = self.call(&request, timeout)?;
            (response.status != status).then(|| parse(&response)).transpose()
        })
    }

    /// With the broker's time, given a way to read ours.
    pub(super) fn get_dated<T: DeserializeOwned>(
        &self,
        request: Request,
        need: Need,
        now: impl Fn() -> Time,
    ) -> Result<(T, Time), CallError> {
        self.line.read(need, |timeout| {
            let response = self.call(&request, timeout)?;
            Ok((parse(&response)?, broker_time(&response, now())))
        })
    }

    /// Every page, since a short one need not be the last. `None` if the broker forbids the first.
    pub(super) fn pages<T: DeserializeOwned>(
        &self,
        request: &Request,
        need: Need,
    ) -> Result<Option<Vec<T>>, CallError> {
        let Some(mut page) = self.get_unless::<Page<T>>(403, request.clone(), need)? else {
            return Ok(None);
        };
        let mut pages = Vec::new();
        while pages.len() < MOST_PAGES {
            pages.push(page.rows);
            let Some(token) = page.next_page_token else { return Ok(Some(pages)) };
            page = self.get(request.clone().query("page_token", token), need)?;
        }
        Err(too_long())
    }

    fn call(&self, request: &Request, timeout: Wait) -> Result<Response, CallError> {
        let signed = request
            .clone()
            .header("apca-api-key-id", self.key.expose())
            .header("apca-api-secret-key", self.secret.expose());
        let response = self.client.send(&signed, timeout)?;
        CallError::check(&response).map(|()| response)
    }
}

/// The calls that carry out one request, none of which is ever repeated.
pub(super) struct Errand<'a> {
    api: &'a Api,
    deadline: Instant,
    calls: usize,
}

impl<'a> Errand<'a> {
    pub(super) fn new(api: &'a Api, timeout: Wait) -> Self {
        Self { api, deadline: Instant::now() + timeout, calls: 0 }
    }

    pub(super) fn left(&self) -> Wait {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub(super) fn call(&mut self, request: &Request) -> Result<Response, CallError> {
        // The line has counted the first.
        if self.calls > 0 {
            self.api.line.count();
        }
        self.calls += 1;
        self.api.call(request, self.left())
    }
}

pub(super) fn parse<T: DeserializeOwned>(response: &Response) -> Result<T, CallError> {
    accepted(response)?;
    response.json().map_err(|_| CallError::garbled())
}

/// A refusal counts as one only in Alpaca's own form. A proxy's page proves nothing.
pub(super) fn accepted(response: &Response) -> Result<(), CallError> {
    if response.is_success() {
        return Ok(());
    }
    let Complaint { message } = response.json().map_err(|_| CallError::garbled())?;
    Err(CallError::Refused(format!("{message} (HTTP {})", response.status)))
}

pub(super) fn too_long() -> CallError {
    CallError::Refused("the broker's list is too long to read".into())
}

pub(super) fn forbidden() -> CallError {
    CallError::Refused("Alpaca forbids this data to these keys (HTTP 403)".into())
}
