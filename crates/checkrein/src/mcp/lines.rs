//! Messages, one to a line. One that is too long is never held whole, and is answered with an error
//! that names the limit.
//!
//! The SDK's own limit names none, and finds a request's `id` only near its start.

use std::{io, mem};

use checkrein_store::input;
use rmcp::{
    ErrorData, RoleServer,
    model::{ClientJsonRpcMessage, JsonRpcError, JsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::{
        Transport,
        async_rw::AsyncRwTransport,
        io::{StdioReader, StdioWriter, stdio_pipes},
    },
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream},
    task::JoinHandle,
};

/// Twice the longest argument.
const LONGEST_MESSAGE: usize = 2 << 20;
/// Room for any `id` or `method`.
const LONGEST_MEMBER: usize = 1024;
const READ_AHEAD: usize = 64 << 10;

fn too_long() -> ErrorData {
    let limit = input::size(LONGEST_MESSAGE);
    let why = format!("the message is over the limit of {limit}; shorten or split it");
    ErrorData::invalid_request(why, None)
}

/// Standard input and output. A line that is too long reaches the SDK as the error that answers
/// it, and is sent back from here. So answers never mix, and no handshake is needed first.
pub(super) struct Lines {
    sdk: AsyncRwTransport<RoleServer, DuplexStream, StdioWriter>,
    /// A task, since the SDK may drop a call of `receive` at any point.
    answering: Option<JoinHandle<io::Result<()>>>,
}

impl Lines {
    pub(super) fn open() -> Self {
        let (input, output) = stdio_pipes();
        let (to_sdk, screened) = tokio::io::duplex(READ_AHEAD);
        tokio::spawn(screen(input, to_sdk));
        Self { sdk: AsyncRwTransport::new(screened, output), answering: None }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.sdk.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(answering) = &mut self.answering {
                let sent = answering.await;
                self.answering = None;
                sent.ok()?.ok()?;
            }
            match self.sdk.receive().await? {
                JsonRpcMessage::Error(answer) if answer.error == too_long() => {
                    self.answering = Some(tokio::spawn(self.send(JsonRpcMessage::Error(answer))));
                }
                message => return Some(message),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.sdk.close().await
    }
}

/// Passes each line on until the input ends.
async fn screen(input: StdioReader, mut to_sdk: DuplexStream) -> io::Result<()> {
    let mut input = BufReader::new(input);
    loop {
        let mut line = piece_of_line(&mut input).await?;
        if line.is_empty() {
            return Ok(());
        }
        if line.len() > LONGEST_MESSAGE {
            let mut skim = Skim::default();
            while skim.goes_on_after(&line) {
                line = piece_of_line(&mut input).await?;
            }
            if skim.is_notification {
                continue;
            }
            line = serde_json::to_vec(&JsonRpcError::new(skim.id, too_long()))?;
            line.push(b'\n');
        }
        to_sdk.write_all(&line).await?;
    }
}

async fn piece_of_line(input: &mut BufReader<StdioReader>) -> io::Result<Vec<u8>> {
    let mut piece = Vec::new();
    input.take(LONGEST_MESSAGE as u64 + 1).read_until(b'\n', &mut piece).await?;
    Ok(piece)
}

/// Finds whom to answer, keeping only the start of one top-level member at a time.
#[derive(Default)]
struct Skim {
    id: Option<RequestId>,
    is_notification: bool,
    member: Vec<u8>,
    depth: usize,
    is_quoted: bool,
    is_escaped: bool,
}

impl Skim {
    /// Takes the next piece, and says whether the line has more.
    fn goes_on_after(&mut self, piece: &[u8]) -> bool {
        for &byte in piece {
            if self.member.len() < LONGEST_MEMBER {
                self.member.push(byte);
            }
            match byte {
                _ if mem::take(&mut self.is_escaped) => {}
                b'\\' => self.is_escaped = true,
                b'"' => self.is_quoted = !self.is_quoted,
                _ if self.is_quoted => {}
                b'{' if self.depth == 0 => (self.depth, self.member) = (1, Vec::new()),
                b',' | b'}' if self.depth == 1 => self.end_member(),
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
        piece.last().is_some_and(|&last| last != b'\n')
    }

    fn end_member(&mut self) {
        self.member.pop();
        let value = |key: &[u8]| {
            let rest = self.member.trim_ascii().strip_prefix(key)?;
            rest.trim_ascii().strip_prefix(b":").map(<[u8]>::trim_ascii)
        };
        if let Some(id) = value(br#""id""#) {
            self.id = serde_json::from_slice(id).ok();
        } else if let Some(method) = value(br#""method""#) {
            self.is_notification = method.starts_with(br#""notifications/"#);
        }
        self.member.clear();
    }
}
