//! As much of HTTP as pages need: one request with no body, one response, and the connection ends.

use std::{
    borrow::Cow,
    io::{self, Read, Write},
};

/// Browsers send every cookie that any other program on loopback has set.
const LONGEST_HEAD: usize = 64 << 10;
const MOST_HEADERS: usize = 64;

/// Nothing inline runs, nothing loads from elsewhere, and no other site learns the address.
const SAFETY: &str = "Content-Security-Policy: default-src 'none'; script-src 'self'; \
    style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; form-action 'self'; \
    base-uri 'none'; frame-ancestors 'none'\r\n\
    Referrer-Policy: no-referrer\r\n\
    X-Content-Type-Options: nosniff\r\n\
    X-DNS-Prefetch-Control: off\r\n\
    Cross-Origin-Opener-Policy: same-origin\r\n\
    Cross-Origin-Resource-Policy: same-origin\r\n";

#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) method: String,
    /// The path and the query.
    pub(crate) target: String,
    /// `None` unless there is exactly one.
    pub(crate) host: Option<String>,
}

impl Request {
    /// `None` if what arrives is too long, or is not a request.
    pub(crate) fn read(stream: &mut impl Read) -> io::Result<Option<Self>> {
        let (mut head, mut chunk) = (Vec::new(), [0; 4096]);
        while head.len() <= LONGEST_HEAD {
            match stream.read(&mut chunk)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => head.extend(chunk.iter().take(count)),
            }
            let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
            let mut parsed = httparse::Request::new(&mut headers);
            match parsed.parse(&head) {
                Ok(httparse::Status::Complete(_)) => return Ok(Self::of(&parsed)),
                Ok(httparse::Status::Partial) => {}
                Err(_) => break,
            }
        }
        Ok(None)
    }

    fn of(parsed: &httparse::Request<'_, '_>) -> Option<Self> {
        let mut hosts = parsed.headers.iter().filter(|one| one.name.eq_ignore_ascii_case("host"));
        let host = hosts.next().filter(|_| hosts.next().is_none());
        Some(Self {
            method: parsed.method?.to_owned(),
            target: parsed.path?.to_owned(),
            host: host.and_then(|host| String::from_utf8(host.value.to_vec()).ok()),
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Ok,
    Redirect,
    BadRequest,
    Forbidden,
    NotFound,
    NotAllowed,
    /// The address is a page's, which could not show what was asked of it.
    CannotShow,
}

#[derive(Debug)]
pub(crate) struct Response {
    status: Status,
    media_type: &'static str,
    /// Further lines of the head, each with its line ending.
    headers: Cow<'static, str>,
    body: Cow<'static, [u8]>,
}

impl Response {
    const UNCACHED: &str = "Cache-Control: no-store\r\n";

    pub(crate) fn html(status: Status, page: maud::Markup) -> Self {
        let body = page.into_string().into_bytes().into();
        Self { media_type: "text/html; charset=utf-8", body, ..Self::text(status, "") }
    }

    pub(crate) fn text(status: Status, text: &'static str) -> Self {
        let (headers, body) = (Self::UNCACHED.into(), text.as_bytes().into());
        Self { status, media_type: "text/plain; charset=utf-8", headers, body }
    }

    /// Its address holds the token, which no other build will use, so it may be kept.
    pub(crate) fn asset(media_type: &'static str, body: &'static [u8]) -> Self {
        let headers = "Cache-Control: private, max-age=86400, immutable\r\n".into();
        Self { status: Status::Ok, media_type, headers, body: body.into() }
    }

    pub(crate) fn redirect(to: &str) -> Self {
        let headers = format!("Location: {to}\r\n{}", Self::UNCACHED).into();
        Self { headers, ..Self::text(Status::Redirect, "") }
    }

    pub(crate) fn write(&self, stream: &mut impl Write) -> io::Result<()> {
        let Self { status, media_type, headers, body } = self;
        let status = match status {
            Status::Ok => "200 OK",
            Status::Redirect => "307 Temporary Redirect",
            Status::BadRequest => "400 Bad Request",
            Status::Forbidden => "403 Forbidden",
            Status::NotFound => "404 Not Found",
            Status::NotAllowed => "405 Method Not Allowed\r\nAllow: GET",
            Status::CannotShow => "422 Unprocessable Content",
        };
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {media_type}\r\nContent-Length: {}\r\n\
             Connection: close\r\n{SAFETY}{headers}\r\n",
            body.len()
        );
        stream.write_all(&[head.as_bytes(), body].concat())
    }
}
