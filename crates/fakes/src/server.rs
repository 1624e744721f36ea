//! A loopback server for HTTP and WebSockets, which fails as it is told to.

use std::{
    io::{BufReader, ErrorKind, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    ops::Deref,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use checkrein_brokers::Clock;
use serde_json::{Value, json};
use tungstenite::{Error, Message, WebSocket, handshake::derive_accept_key, protocol::Role};

use crate::{Call, Reply, Spec};

/// A fake broker's side of the wire.
pub trait Service: Send + Sync + 'static {
    fn answer(&self, call: &Call, board: &Switchboard) -> Reply;

    /// Whether `call` may open a socket. If not, it gets HTTP 401.
    fn admits(&self, _: &Call) -> bool {
        true
    }

    /// Talks over a socket until either side closes it.
    fn converse(&self, call: &Call, _: &mut Peer, board: &Switchboard) -> Result<(), Closed> {
        board.violate(format!("there is no socket at {}", call.path));
        Ok(())
    }

    /// Takes over a connection that began with `CONNECT`.
    fn tunnel(&self, _: BufReader<TcpStream>, _: &Switchboard) {}
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault {
    /// The request has no effect, and gets this status.
    Status(u16),
    /// It has no effect, and gets HTTP 200 with this body.
    Body(Value),
    /// It has no effect, and the connection closes.
    RequestLost,
    /// It takes effect, and the connection closes.
    ReplyLost,
    /// It takes effect, and gets this status.
    StatusAfter(u16),
    /// It takes effect, and gets HTTP 200 with a proxy's page.
    Html,
    /// The reply, or each list directly in it, is null.
    NullLists,
    /// It has no effect, and gets HTTP 400 with a complaint that quotes all of it, keys included.
    Echo,
}

/// What a test sets, and what the server has seen.
#[derive(Debug)]
pub struct Switchboard {
    clock: Arc<dyn Clock>,
    specs: Vec<Spec>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    faults: Vec<(String, Fault, usize)>,
    calls: Vec<Call>,
    violations: Vec<String>,
    sockets: Vec<TcpStream>,
    sockets_opened: usize,
    is_stopped: bool,
}

/// Dropping it fails the test if there was a violation.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    board: Arc<Switchboard>,
}

impl Server {
    pub fn start(service: Arc<dyn Service>, clock: Arc<dyn Clock>, specs: Vec<Spec>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let board = Arc::new(Switchboard { clock, specs, state: Mutex::default() });
        let server = Self { address: listener.local_addr().unwrap(), board: board.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !board.state().is_stopped) {
                let (board, service) = (board.clone(), service.clone());
                thread::spawn(move || board.serve(&*service, stream));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }
}

impl Deref for Server {
    type Target = Switchboard;

    fn deref(&self) -> &Switchboard {
        &self.board
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state().is_stopped = true;
        self.drop_sockets();
        // It wakes the listener, which then ends.
        let _ = TcpStream::connect(self.address);
        let violations = self.take_violations();
        assert!(violations.is_empty() || thread::panicking(), "the fake objects: {violations:#?}");
    }
}

impl Switchboard {
    /// The next `times` calls that match `route`, as in [`Call::is`], meet `fault`.
    pub fn fail(&self, route: &str, fault: Fault, times: usize) {
        self.state().faults.push((route.into(), fault, times));
    }

    /// Withdraws the faults that are left, and returns how many calls they had yet to meet.
    pub fn heal(&self) -> usize {
        self.state().faults.drain(..).fold(0, |left, (.., times)| left.saturating_add(times))
    }

    /// All that have matched `route`, whatever became of them.
    pub fn calls(&self, route: &str) -> Vec<Call> {
        self.state().calls.iter().filter(|call| call.is(route)).cloned().collect()
    }

    pub fn sockets_opened(&self) -> usize {
        self.state().sockets_opened
    }

    /// Without a word to the other side.
    pub fn drop_sockets(&self) {
        self.state().sockets.drain(..).for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }

    pub fn violate(&self, what: String) {
        self.state().violations.push(what);
    }

    pub fn take_violations(&self) -> Vec<String> {
        std::mem::take(&mut self.state().violations)
    }

    pub fn has_specs(&self) -> bool {
        !self.specs.is_empty()
    }

    /// Logs `call`, and has `answer` answer it unless a fault is due. `None` is no reply.
    pub fn handle(&self, call: &Call, answer: impl FnOnce() -> Reply) -> Option<Reply> {
        let fault = {
            let mut state = self.state();
            state.calls.push(call.clone());
            let due =
                state.faults.iter_mut().find(|(route, _, times)| *times > 0 && call.is(route));
            due.map(|(_, fault, times)| {
                *times -= 1;
                fault.clone()
            })
        };
        let Some(fault) = fault else { return Some(answer()) };
        if matches!(fault, Fault::ReplyLost | Fault::StatusAfter(_) | Fault::Html) {
            answer();
        } else if fault == Fault::NullLists {
            return Some(without_lists(answer()));
        }
        match fault {
            Fault::Status(status) | Fault::StatusAfter(status) => Some(Reply::status(status)),
            Fault::Body(body) => Some(Reply::ok(body)),
            Fault::Html => Some(Reply::ok("<html><h1>Just a moment</h1></html>".into())),
            Fault::Echo => {
                let text = format!("{} {:?}", call.body, call.headers);
                let body = json!({"success": false, "errorCode": 2, "errorMessage": text, "message": text});
                Some(Reply { status: 400, body })
            }
            Fault::RequestLost | Fault::ReplyLost | Fault::NullLists => None,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self, service: &dyn Service, mut stream: TcpStream) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        loop {
            let call = Call::read(&mut reader).filter(|_| !self.state().is_stopped)?;
            if call.method == "CONNECT" {
                self.note_socket(&stream);
                service.tunnel(reader, self);
                return stream.shutdown(Shutdown::Both).ok();
            }
            if call.header("upgrade").eq_ignore_ascii_case("websocket") {
                return self.upgrade(service, &call, stream);
            }
            let answer = || {
                let reply = service.answer(&call, self);
                let complaints = Spec::check(&self.specs, &call, &reply);
                self.state().violations.extend(complaints);
                reply
            };
            self.handle(&call, answer)?.write(&mut stream, self.clock.now())?;
        }
    }

    fn upgrade(&self, service: &dyn Service, call: &Call, mut stream: TcpStream) -> Option<()> {
        let reply =
            self.handle(call, || Reply::status(if service.admits(call) { 101 } else { 401 }))?;
        if reply.status != 101 {
            return reply.write(&mut stream, self.clock.now());
        }
        let key = derive_accept_key(call.header("sec-websocket-key").as_bytes());
        let head = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade";
        stream
            .write_all(format!("{head}\r\nSec-WebSocket-Accept: {key}\r\n\r\n").as_bytes())
            .ok()?;
        stream.set_read_timeout(Some(Duration::from_millis(20))).ok()?;
        self.note_socket(&stream);
        let mut peer = Peer(WebSocket::from_raw_socket(stream, Role::Server, None));
        let _ = service.converse(call, &mut peer, self);
        peer.0.get_ref().shutdown(Shutdown::Both).ok()
    }

    fn note_socket(&self, stream: &TcpStream) {
        let mut state = self.state();
        state.sockets.extend(stream.try_clone());
        state.sockets_opened += 1;
    }
}

fn without_lists(mut reply: Reply) -> Reply {
    match &mut reply.body {
        Value::Object(fields) => {
            fields
                .values_mut()
                .filter(|field| field.is_array())
                .for_each(|list| *list = Value::Null);
        }
        // A string is sent as it stands.
        whole => *whole = "null".into(),
    }
    reply
}

/// The client at the other end of a socket.
#[derive(Debug)]
pub struct Peer(WebSocket<TcpStream>);

#[derive(Debug)]
pub struct Closed;

impl Peer {
    /// `None` if nothing comes within a moment.
    pub fn receive(&mut self) -> Result<Option<String>, Closed> {
        match self.0.read() {
            Ok(Message::Text(text)) => Ok(Some(text.to_string())),
            Ok(_) => Ok(None),
            Err(Error::Io(error))
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                Ok(None)
            }
            Err(_) => Err(Closed),
        }
    }

    pub fn send(&mut self, text: String) -> Result<(), Closed> {
        self.0.send(Message::text(text)).map_err(|_| Closed)
    }

    pub fn send_binary(&mut self, bytes: Vec<u8>) -> Result<(), Closed> {
        self.0.send(Message::binary(bytes)).map_err(|_| Closed)
    }
}
