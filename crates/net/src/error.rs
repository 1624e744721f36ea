//! Why a call brought no reply.

use std::io::ErrorKind;

use ureq::Timeout;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The server has certainly not seen the request.
    #[error("could not reach {host}: {why}")]
    NotSent { host: String, why: String },
    /// The server may have acted on the request.
    #[error("no whole reply from {host}: {why}")]
    NoReply { host: String, why: String },
}

impl Error {
    /// In words of our own wherever the library's would quote the request.
    pub(crate) fn new(host: String, cause: &ureq::Error) -> Self {
        use ureq::Error as Cause;
        let not_sent = |why: &str| Self::NotSent { host: host.clone(), why: why.to_owned() };
        let why = match cause {
            Cause::Http(_) | Cause::BadUri(_) => {
                return not_sent("a key or address holds a character that HTTP does not allow");
            }
            Cause::HostNotFound => return not_sent("no such host"),
            Cause::Timeout(Timeout::Resolve | Timeout::Connect) => return not_sent("timed out"),
            Cause::Io(io) if io.kind() == ErrorKind::ConnectionRefused => {
                return not_sent("connection refused");
            }
            Cause::Timeout(_) => "timed out".to_owned(),
            Cause::BodyExceedsLimit(bytes) => format!("it is over the limit of {bytes} bytes"),
            Cause::Io(io) => io.to_string(),
            Cause::Rustls(tls) => tls.to_string(),
            _ => "the connection failed, or what came back was not HTTP".to_owned(),
        };
        Self::NoReply { host, why }
    }
}
