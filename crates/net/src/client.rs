//! Requests, replies, and the pool of connections between them.

use std::{fmt, time::Duration};

use serde::de::DeserializeOwned;
use serde_json::Value;
pub use ureq::http::Method;
use ureq::{Agent, Proxy, http};

use crate::{Address, Error, escape};

/// Keeps connections open between calls. Clones share them.
#[derive(Debug, Clone)]
pub struct Client {
    address: Address,
    agent: Agent,
}

impl Client {
    pub fn new(address: Address) -> Self {
        let config = Agent::config_builder()
            // A proxy would read a loopback call's keys, which are not encrypted.
            .proxy(Proxy::try_from_env().filter(|_| !address.is_loopback()))
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("checkrein/", env!("CARGO_PKG_VERSION")))
            .build();
        Self { address, agent: config.new_agent() }
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Sends the request once. A reply of any status is `Ok`.
    pub fn send(&self, request: &Request, timeout: Duration) -> Result<Response, Error> {
        self.exchange(request, timeout)
            .map_err(|cause| Error::new(self.address.to_string(), &cause))
    }

    fn exchange(&self, request: &Request, timeout: Duration) -> Result<Response, ureq::Error> {
        let uri = match request.target.as_str() {
            "" => self.address.whole().to_owned(),
            target => format!("{}{target}", self.address.whole().trim_end_matches('/')),
        };
        let start = http::Request::builder().method(request.method.clone()).uri(uri);
        let head =
            request.headers.iter().fold(start, |head, (name, value)| head.header(*name, value));
        let reply = match &request.body {
            Some(body) => self.run(head.body(body.as_str())?, timeout),
            None => self.run(head.body(())?, timeout),
        };
        let (head, mut body) = reply?.into_parts();
        let body = body.with_config().limit(request.reply_limit).read_to_vec()?;
        Ok(Response { status: head.status.as_u16(), headers: head.headers, body })
    }

    fn run(
        &self,
        request: http::Request<impl ureq::AsSendBody>,
        timeout: Duration,
    ) -> Result<http::Response<ureq::Body>, ureq::Error> {
        self.agent.run(self.agent.configure_request(request).timeout_global(Some(timeout)).build())
    }
}

#[derive(Clone)]
pub struct Request {
    method: Method,
    target: String,
    headers: Vec<(&'static str, String)>,
    body: Option<String>,
    reply_limit: u64,
}

impl Request {
    const REPLY_LIMIT: u64 = 16 << 20;

    /// `path` follows the client's address: empty, or starting with `/`. [`escape`] any outside
    /// text in it.
    pub fn new(method: Method, path: &str) -> Self {
        let target = match path {
            "" => String::new(),
            // So that no path can lengthen the host's name.
            path => format!("/{}", path.trim_start_matches('/')),
        };
        Self { method, target, headers: Vec::new(), body: None, reply_limit: Self::REPLY_LIMIT }
    }

    pub fn get(path: &str) -> Self {
        Self::new(Method::GET, path)
    }

    pub fn post(path: &str, body: &Value) -> Self {
        Self::new(Method::POST, path).json(body)
    }

    pub fn query(mut self, name: &str, value: impl fmt::Display) -> Self {
        let joint = if self.target.contains('?') { '&' } else { '?' };
        self.target += &format!("{joint}{}={}", escape(name), escape(&value.to_string()));
        self
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub fn json(self, body: &Value) -> Self {
        Self { body: Some(body.to_string()), ..self }.header("content-type", "application/json")
    }

    /// In place of the usual 16 MiB.
    pub fn reply_limit(self, bytes: u64) -> Self {
        Self { reply_limit: bytes, ..self }
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("method", &self.method).finish_non_exhaustive()
    }
}

#[derive(Clone)]
pub struct Response {
    pub status: u16,
    headers: http::HeaderMap,
    pub body: Vec<u8>,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn json<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(&self.body)
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response").field("status", &self.status).finish_non_exhaustive()
    }
}
