//! As much of HTTP/1.1 as a fake broker speaks.

use std::{
    collections::BTreeMap,
    io::{BufRead, Write},
};

use checkrein_market::Time;
use serde_json::Value;

#[derive(Debug, Clone, Default)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// Null if there is none, and a string if it is not JSON.
    pub body: Value,
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub status: u16,
    /// Null is sent as no body, and a string as HTML.
    pub body: Value,
}

impl Call {
    /// `route` is like `POST /api/Order/place`. One that ends in `*` matches all that begin so.
    pub fn is(&self, route: &str) -> bool {
        let line = format!("{} {}", self.method, self.path);
        route.strip_suffix('*').map_or(line == route, |start| line.starts_with(start))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub(crate) fn read(stream: &mut impl BufRead) -> Option<Self> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            stream.read_until(b'\n', &mut head).ok().filter(|&length| length > 0)?;
        }
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head).ok()?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let decode =
            |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
        let (path, query) = request.path?.split_once('?').unwrap_or((request.path?, ""));
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        let mut call = Self {
            method: request.method?.into(),
            path: decode(path),
            query: pairs.map(|(name, value)| (decode(name), decode(value))).collect(),
            headers: request
                .headers
                .iter()
                .map(|h| (h.name.to_lowercase(), text(h.value)))
                .collect(),
            body: Value::Null,
        };
        let mut body = vec![0; call.header("content-length").parse().unwrap_or(0)];
        stream.read_exact(&mut body).ok()?;
        if !body.is_empty() {
            call.body = serde_json::from_slice(&body).unwrap_or_else(|_| text(&body).into());
        }
        Some(call)
    }
}

impl Reply {
    pub fn ok(body: Value) -> Self {
        Self { status: 200, body }
    }

    pub fn status(status: u16) -> Self {
        Self { status, body: Value::Null }
    }

    pub(crate) fn write(&self, stream: &mut impl Write, now: Time) -> Option<()> {
        let (kind, body) = match &self.body {
            Value::Null => ("text/plain", String::new()),
            Value::String(page) => ("text/html", page.clone()),
            json => ("application/json", json.to_string()),
        };
        let printer = jiff::fmt::rfc2822::DateTimePrinter::new();
        let date = printer.timestamp_to_rfc9110_string(&now.timestamp()).ok()?;
        let (status, length) = (self.status, body.len());
        let head = format!("HTTP/1.1 {status} Fake\r\nDate: {date}\r\nContent-Type: {kind}");
        stream
            .write_all(format!("{head}\r\nContent-Length: {length}\r\n\r\n{body}").as_bytes())
            .ok()
    }
}
