//! The language server. It holds the protocol and its positions; a [`Workspace`] knows the answers.
//!
//! One thread reads messages, and raises a flag when one makes the present check pointless. The main thread takes the
//! messages in order, and checks the project whenever none is waiting.

mod diagnostics;
mod documents;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod positions;
mod requests;
mod scratch;
mod transport;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::Duration;

use lsp_server::{ErrorCode, Message, Notification, Request, ResponseError};
use lsp_types::notification::{self, Notification as _};
use lsp_types::request::{self, Request as _};
use lsp_types::{InitializeParams, InitializeResult, MessageType, ServerInfo, Url};

use crate::session::{Settings, Workspace};
use diagnostics::Published;
use documents::Documents;
use scratch::Scratch;
use transport::{Client, Inbox, Incoming, failure, parameters};

/// How long the server waits for a message before it lets the workspace poll.
const IDLE_INTERVAL: Duration = Duration::from_millis(100);

/// How the conversation ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    AfterShutdown,
    /// The protocol asks for exit status 1 then.
    WithoutShutdown,
}

/// Speaks the protocol on stdin and stdout, until the editor says `exit` or goes away.
pub fn serve(settings: Settings, threads: Option<usize>) -> Ending {
    let (mut inbox, mut client) = (Inbox::start(), Client::default());
    let Some(params) = await_initialize(&mut inbox, &mut client) else { return Ending::WithoutShutdown };
    let root = root_of(&params).unwrap_or_else(|| settings.current_folder.clone());
    let window = params.capabilities.window.as_ref();
    let server = Server {
        workspace: Workspace::new(Settings { current_folder: Workspace::real_path(&root), ..settings }, threads),
        documents: Documents::new(root),
        published: Published::default(),
        scratch: Scratch::default(),
        can_show_documents: window.and_then(|window| window.show_document.as_ref()).is_some_and(|it| it.support),
        inbox,
        client,
    };
    server.run()
}

fn await_initialize(inbox: &mut Inbox, client: &mut Client) -> Option<InitializeParams> {
    loop {
        match inbox.next(Duration::MAX) {
            Incoming::Message(Message::Request(request)) if request.method == request::Initialize::METHOD => {
                let params = parameters(request.params);
                let server_info =
                    ServerInfo { name: "unitize".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
                let result =
                    InitializeResult { capabilities: requests::capabilities(), server_info: Some(server_info) };
                client.respond(request.id, params.as_ref().map(|_| result).map_err(Clone::clone));
                if let Ok(params) = params {
                    return Some(params);
                }
            }
            Incoming::Message(Message::Request(request)) => {
                client.refuse(request.id, failure(ErrorCode::ServerNotInitialized, "`initialize` must come first"));
            }
            Incoming::Unreadable(reason) => client.refuse_unreadable(&reason),
            Incoming::End => return None,
            Incoming::Message(_) | Incoming::Nothing => {}
        }
    }
}

/// The first folder of the editor's workspace.
fn root_of(params: &InitializeParams) -> Option<PathBuf> {
    let first_folder = params.workspace_folders.iter().flatten().next().map(|folder| &folder.uri);
    #[allow(deprecated, reason = "Some editors still send only this.")]
    let root: &Url = first_folder.or(params.root_uri.as_ref())?;
    root.to_file_path().ok()
}

struct Server {
    inbox: Inbox,
    client: Client,
    workspace: Workspace,
    documents: Documents,
    published: Published,
    scratch: Scratch,
    can_show_documents: bool,
}

impl Server {
    fn run(mut self) -> Ending {
        loop {
            let patience = if self.workspace.is_stale() { Duration::ZERO } else { IDLE_INTERVAL };
            match self.inbox.next(patience) {
                Incoming::Message(Message::Request(request)) if request.method == request::Shutdown::METHOD => {
                    self.client.respond(request.id, Ok(()));
                    return self.await_exit();
                }
                Incoming::Message(Message::Request(request)) => self.on_request(request),
                Incoming::Message(Message::Notification(notification)) => {
                    if let Err(error) = self.on_notification(notification) {
                        self.client.log(MessageType::WARNING, error.message);
                    }
                }
                Incoming::Message(Message::Response(_)) => {}
                Incoming::Unreadable(reason) => self.client.refuse_unreadable(&reason),
                Incoming::Nothing if self.workspace.is_stale() => self.check(),
                Incoming::Nothing => {}
                Incoming::End => return Ending::WithoutShutdown,
            }
            self.workspace.poll();
        }
    }

    fn await_exit(mut self) -> Ending {
        loop {
            match self.inbox.next(Duration::MAX) {
                Incoming::Message(Message::Request(request)) => {
                    self.client.refuse(request.id, failure(ErrorCode::InvalidRequest, "the server has shut down"));
                }
                Incoming::End => return Ending::AfterShutdown,
                _ => {}
            }
        }
    }

    /// Checks the project and publishes the findings, unless a newer message stops the check.
    fn check(&mut self) {
        if catch_unwind(AssertUnwindSafe(|| self.workspace.check(&self.inbox.stop))).is_err() {
            self.client
                .show(MessageType::ERROR, "the check ended in an internal error; the server's log has it".into());
        } else if !self.workspace.is_stale() {
            self.publish();
        }
    }

    /// Brings the findings up to date for `request`, unless it has been overtaken.
    fn check_for(&mut self, request: &Request) -> Result<(), ResponseError> {
        while self.workspace.is_stale() {
            self.inbox.collect();
            if self.inbox.has_cancelled(&request.id) {
                return Err(failure(ErrorCode::RequestCanceled, "the request was cancelled"));
            }
            if self.inbox.has_edit() {
                return Err(failure(ErrorCode::ContentModified, "the text has changed"));
            }
            self.check();
        }
        Ok(())
    }

    fn on_request(&mut self, request: Request) {
        let id = request.id.clone();
        let answer = catch_unwind(AssertUnwindSafe(|| self.answer(request)));
        let internal = |_| Err(failure(ErrorCode::InternalError, "an internal error; the server's log has it"));
        self.client.respond(id, answer.unwrap_or_else(internal));
    }

    fn on_notification(&mut self, Notification { method, params }: Notification) -> Result<(), ResponseError> {
        match method.as_str() {
            notification::DidOpenTextDocument::METHOD => {
                if let Some(buffer) = self.documents.open(parameters(params)?) {
                    self.workspace.set_buffer(buffer);
                }
            }
            notification::DidChangeTextDocument::METHOD => {
                if let Some(buffer) = self.documents.change(parameters(params)?) {
                    self.workspace.set_buffer(buffer);
                }
            }
            notification::DidCloseTextDocument::METHOD => {
                if let Some(buffer) = self.documents.close(parameters(params)?) {
                    self.workspace.close_buffer(&buffer.path);
                }
            }
            notification::DidChangeWatchedFiles::METHOD => self.workspace.note_change(),
            _ => {}
        }
        Ok(())
    }
}
