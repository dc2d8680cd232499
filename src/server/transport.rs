//! Reads messages from stdin, and writes them to stdout.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response, ResponseError};
use lsp_types::notification::{self, Notification as _};
use lsp_types::request::{self, Request as _};
use lsp_types::{LogMessageParams, MessageType, ShowMessageParams};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::base::limits;
use crate::base::stop::StopFlag;

/// Enough for a file that is over the limit, so that the file is refused by name.
const LONGEST_MESSAGE: u64 = 8 * limits::FILE_BYTES as u64;
const LENGTH_HEADER: &str = "content-length:";

pub enum Incoming {
    Message(Message),
    /// With the reason, which quotes nothing of the message.
    Unreadable(String),
    /// No message came in time.
    Nothing,
    /// The editor has said `exit`, or closed the stream.
    End,
}

/// The messages that have yet to be handled.
pub struct Inbox {
    receiver: Receiver<Incoming>,
    waiting: VecDeque<Incoming>,
    /// Raised by a message that should not wait for the end of a check.
    pub stop: StopFlag,
}

impl Inbox {
    pub fn start() -> Self {
        let ((sender, receiver), stop) = (mpsc::channel(), StopFlag::default());
        let flag = stop.clone();
        thread::spawn(move || {
            let mut input = io::stdin().lock();
            loop {
                let incoming = read_message(&mut input).unwrap_or(Incoming::End);
                let is_end = matches!(incoming, Incoming::End);
                let is_urgent = is_end
                    || incoming.is_edit()
                    || matches!(incoming.method(), request::Completion::METHOD | request::Shutdown::METHOD);
                let is_sent = sender.send(incoming).is_ok();
                if is_urgent {
                    flag.raise();
                }
                if is_end || !is_sent {
                    return;
                }
            }
        });
        Self { receiver, waiting: VecDeque::new(), stop }
    }

    /// Lowers the flag, and takes in the messages that may have raised it.
    pub fn collect(&mut self) {
        self.stop.lower();
        self.waiting.extend(self.receiver.try_iter());
    }

    pub fn next(&mut self, patience: Duration) -> Incoming {
        self.collect();
        self.waiting.pop_front().unwrap_or_else(|| match self.receiver.recv_timeout(patience) {
            Ok(incoming) => incoming,
            Err(RecvTimeoutError::Timeout) => Incoming::Nothing,
            Err(RecvTimeoutError::Disconnected) => Incoming::End,
        })
    }

    pub fn has_edit(&self) -> bool {
        self.waiting.iter().any(Incoming::is_edit)
    }

    pub fn has_cancelled(&self, id: &RequestId) -> bool {
        self.waiting.iter().any(|incoming| match incoming {
            Incoming::Message(Message::Notification(Notification { method, params })) => {
                method == notification::Cancel::METHOD && params["id"] == json!(id)
            }
            _ => false,
        })
    }
}

impl Incoming {
    fn method(&self) -> &str {
        match self {
            Self::Message(
                Message::Request(Request { method, .. }) | Message::Notification(Notification { method, .. }),
            ) => method,
            _ => "",
        }
    }

    fn is_edit(&self) -> bool {
        self.method() == notification::DidChangeTextDocument::METHOD
    }
}

/// The reader of `lsp-server` cannot find the next message after a malformed header, and allocates whatever length a
/// header claims. This one skips all that comes before a usable `Content-Length`.
pub(super) fn read_message(input: &mut impl BufRead) -> io::Result<Incoming> {
    let mut length = None;
    let length = loop {
        let mut line = Vec::new();
        if input.by_ref().take(LONGEST_MESSAGE).read_until(b'\n', &mut line)? == 0 {
            return Ok(Incoming::End);
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, value)) = line.rsplit_once(LENGTH_HEADER) {
            length = value.trim().parse().ok().filter(|length| *length <= LONGEST_MESSAGE);
        } else if line.trim().is_empty() {
            let Some(length) = length else {
                return Ok(Incoming::Unreadable("the message has no usable Content-Length".into()));
            };
            break length;
        }
    };
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    Ok(match serde_json::from_slice(&body).map(Incoming::Message) {
        Ok(incoming) if incoming.method() == notification::Exit::METHOD => Incoming::End,
        Ok(incoming) => incoming,
        Err(_) => Incoming::Unreadable("the message is not one of JSON-RPC".into()),
    })
}

pub fn failure(code: ErrorCode, message: impl Into<String>) -> ResponseError {
    ResponseError { code: code as i32, message: message.into(), data: None }
}

/// serde's own message is left out, since it may quote a buffer.
pub fn parameters<T: DeserializeOwned>(params: Json) -> Result<T, ResponseError> {
    serde_json::from_value(params)
        .map_err(|_| failure(ErrorCode::InvalidParams, "the parameters do not fit the method"))
}

/// The editor. A failure to write is ignored: an editor that is gone closes stdin too, which ends the server.
#[derive(Default)]
pub struct Client {
    requests_sent: i32,
}

impl Client {
    fn send(&self, message: impl Into<Message>) {
        message.into().write(&mut io::stdout().lock()).ok();
    }

    pub fn respond(&self, id: RequestId, result: Result<impl Serialize, ResponseError>) {
        match result {
            Ok(result) => self.send(Response::new_ok(id, result)),
            Err(error) => self.refuse(id, error),
        }
    }

    pub fn refuse(&self, id: RequestId, error: ResponseError) {
        self.send(Response::new_err(id, error.code, error.message));
    }

    /// JSON-RPC answers such a message with the id `null`, which a `Response` cannot hold.
    pub fn refuse_unreadable(&self, reason: &str) {
        let body = json!({"jsonrpc": "2.0", "id": null, "error": failure(ErrorCode::ParseError, reason)}).to_string();
        let mut output = io::stdout().lock();
        write!(output, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| output.flush()).ok();
    }

    pub fn notify<N: notification::Notification>(&self, params: N::Params) {
        self.send(Notification::new(N::METHOD.into(), params));
    }

    /// The answer is not awaited.
    pub fn ask<R: request::Request>(&mut self, params: R::Params) {
        self.requests_sent = self.requests_sent.wrapping_add(1);
        self.send(Request::new(self.requests_sent.into(), R::METHOD.into(), params));
    }

    pub fn log(&self, typ: MessageType, message: String) {
        self.notify::<notification::LogMessage>(LogMessageParams { typ, message });
    }

    pub fn show(&self, typ: MessageType, message: String) {
        self.notify::<notification::ShowMessage>(ShowMessageParams { typ, message: format!("unitize: {message}") });
    }
}
