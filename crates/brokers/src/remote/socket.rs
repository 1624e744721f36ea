//! A WebSocket whose every step has a timeout, and whose errors never quote its address.

use std::{
    fmt, io,
    net::{TcpStream, ToSocketAddrs},
    time::{Duration as Wait, Instant},
};

use checkrein_net::Address;
use tungstenite::{
    Error, HandshakeError, Message, WebSocket, client::IntoClientRequest,
    protocol::WebSocketConfig, stream::MaybeTlsStream,
};

use super::CallError;

const TIMEOUT: Wait = Wait::from_secs(5);
/// How long one call waits for a message.
const POLL: Wait = Wait::from_millis(100);
const PING_AFTER: Wait = Wait::from_secs(15);
/// After a sleep or a change of network, a dead socket looks open for ever.
const LONGEST_SILENCE: Wait = Wait::from_secs(35);
const LARGEST_MESSAGE: usize = 4 << 20;

pub struct Socket {
    inner: WebSocket<MaybeTlsStream<TcpStream>>,
    heard: Instant,
    pinged: Instant,
}

impl Socket {
    /// `target` is a path and perhaps a query, to follow `address`.
    pub fn open(address: &Address, target: &str) -> Result<Self, CallError> {
        let failed = |why: &dyn fmt::Display| {
            CallError::NotSent(format!("could not open a socket to {address}: {why}"))
        };
        let url = address.whole().trim_end_matches('/').replacen("http", "ws", 1) + target;
        let request = url.into_client_request().map_err(|_| failed(&"bad address"))?;
        let usual_port = if request.uri().scheme_str() == Some("wss") { 443 } else { 80 };
        let host = request.uri().host().unwrap_or_default().trim_matches(['[', ']']);
        let stream = connect(host, request.uri().port_u16().unwrap_or(usual_port));
        let (stream, handle) = stream.map_err(|error| failed(&error))?;
        let config = WebSocketConfig::default().max_message_size(Some(LARGEST_MESSAGE));
        let inner = match tungstenite::client_tls_with_config(request, stream, Some(config), None) {
            Ok((inner, _)) => inner,
            Err(HandshakeError::Failure(Error::Http(reply))) if reply.status() == 401 => {
                return Err(CallError::Unauthorised("HTTP 401".into()));
            }
            Err(HandshakeError::Failure(Error::Http(reply))) => {
                return Err(failed(&reply.status()));
            }
            Err(_) => return Err(failed(&"the handshake failed")),
        };
        handle.set_read_timeout(Some(POLL)).map_err(|error| failed(&error))?;
        Ok(Self { inner, heard: Instant::now(), pinged: Instant::now() })
    }

    pub fn send(&mut self, text: String) -> Result<(), CallError> {
        self.inner.send(Message::text(text)).map_err(|_| dropped())
    }

    /// The next text or binary message, or `None` if there is none within a tenth of a second.
    pub fn receive(&mut self) -> Result<Option<Vec<u8>>, CallError> {
        use io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
        match self.inner.read() {
            Ok(Message::Close(_)) => Err(dropped()),
            Ok(message) => {
                self.heard = Instant::now();
                Ok((message.is_text() || message.is_binary()).then(|| message.into_data().into()))
            }
            Err(Error::Io(error))
                if matches!(error.kind(), WouldBlock | TimedOut | Interrupted) =>
            {
                self.test_silence().map(|()| None)
            }
            Err(_) => Err(dropped()),
        }
    }

    fn test_silence(&mut self) -> Result<(), CallError> {
        if self.heard.elapsed() > LONGEST_SILENCE {
            return Err(CallError::Unclear("the socket went silent".into()));
        }
        if self.heard.max(self.pinged).elapsed() > PING_AFTER {
            self.pinged = Instant::now();
            self.inner.send(Message::Ping(Default::default())).map_err(|_| dropped())?;
        }
        Ok(())
    }
}

fn dropped() -> CallError {
    CallError::Unclear("the socket was closed".into())
}

/// Two handles on one connection.
fn connect(host: &str, port: u16) -> io::Result<(TcpStream, TcpStream)> {
    let mut stream = Err(io::ErrorKind::NotFound.into());
    for address in (host, port).to_socket_addrs()? {
        stream = stream.or_else(|_| TcpStream::connect_timeout(&address, TIMEOUT));
    }
    let stream = stream?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.set_write_timeout(Some(TIMEOUT))?;
    Ok((stream.try_clone()?, stream))
}

impl fmt::Debug for Socket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Socket").finish_non_exhaustive()
    }
}
