//! Addresses that it is safe to send a key to.

use std::{fmt, net::IpAddr, str::FromStr};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use ureq::http::Uri;

/// An HTTPS address, or an HTTP one on this machine. It prints as its scheme and host alone.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    whole: String,
    origin: String,
    is_loopback: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum BadAddress {
    #[error("not a web address; write it as https://host/path")]
    Malformed,
    #[error("the address must start with https://, or with http:// on localhost or 127.0.0.1")]
    Unencrypted,
    #[error("the address may not hold a user name or password")]
    HoldsLogin,
}

impl Address {
    /// With its path and query, which may be secret.
    pub fn whole(&self) -> &str {
        &self.whole
    }

    pub fn is_loopback(&self) -> bool {
        self.is_loopback
    }
}

impl FromStr for Address {
    type Err = BadAddress;

    fn from_str(text: &str) -> Result<Self, BadAddress> {
        let whole = text.trim();
        let uri: Uri = whole.parse().map_err(|_| BadAddress::Malformed)?;
        let (scheme, authority) =
            uri.scheme_str().zip(uri.authority()).ok_or(BadAddress::Malformed)?;
        if authority.as_str().contains('@') {
            return Err(BadAddress::HoldsLogin);
        }
        let host = authority.host().trim_matches(['[', ']']);
        let is_loopback = host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        if scheme != "https" && !(scheme == "http" && is_loopback) {
            return Err(BadAddress::Unencrypted);
        }
        Ok(Self { whole: whole.to_owned(), origin: format!("{scheme}://{authority}"), is_loopback })
    }
}

impl TryFrom<String> for Address {
    type Error = BadAddress;

    fn try_from(text: String) -> Result<Self, BadAddress> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.whole
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.origin)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// `text` as one segment of a path, or one value in a query.
pub fn escape(text: &str) -> impl fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}
