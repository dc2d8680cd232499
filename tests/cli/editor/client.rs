//! An editor for the tests: it starts `unitize server`, and speaks the protocol to it.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_types::Url;
use serde_json::{Value, json};

use crate::support::Scratch;

/// Only a server that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(120);
/// Marks the position in a text that a request is about.
pub const CURSOR: char = '‸';

pub struct Editor<'a> {
    scratch: &'a Scratch,
    server: Child,
    input: ChildStdin,
    messages: Receiver<Value>,
    /// The text of each open file.
    pub texts: HashMap<String, String>,
    /// The last that the server has published for each file.
    published: HashMap<String, Value>,
    /// All that the server has sent.
    pub received: Vec<Value>,
    /// Serves for the ids of requests and for the versions of texts.
    counter: i64,
}

impl<'a> Editor<'a> {
    pub fn start(scratch: &'a Scratch, flags: &str) -> Self {
        Self::start_with(scratch, flags, |_| {})
    }

    pub fn start_with(scratch: &'a Scratch, flags: &str, adjust: impl FnOnce(&mut Command)) -> Self {
        let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
        // The editor names the project, so the server's own folder must not matter.
        command.arg("server").args(flags.split_whitespace()).current_dir(std::env::temp_dir());
        adjust(&mut command);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it).ok())
        });
        let (texts, published, received) = Default::default();
        let mut editor = Self { scratch, server, input, messages, texts, published, received, counter: 0 };
        let capabilities = json!({"window": {"showDocument": {"support": true}}});
        editor.request("initialize", json!({"rootUri": editor.uri(""), "capabilities": capabilities}));
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, file: &str) -> Url {
        Url::from_file_path(self.scratch.path(file)).unwrap()
    }

    fn file_of(&self, uri: &Value) -> String {
        let path = Url::parse(uri.as_str().unwrap()).unwrap().to_file_path().unwrap();
        path.strip_prefix(self.scratch.path("")).unwrap().to_str().unwrap().replace('\\', "/")
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.input.write_all(bytes).unwrap();
    }

    pub fn send(&mut self, body: &str) {
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// Takes in messages until `is_done`.
    #[track_caller]
    pub fn wait_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while !is_done(self) {
            let Ok(message) = self.messages.recv_timeout(PATIENCE) else {
                panic!("the server has ended or is silent; its findings are {:#?}", self.findings());
            };
            if message["method"] == "textDocument/publishDiagnostics" {
                self.published.insert(self.file_of(&message["params"]["uri"]), message["params"].clone());
            }
            self.received.push(message);
        }
    }

    /// The whole response, which may be an error.
    #[track_caller]
    pub fn exchange(&mut self, method: &str, params: Value) -> Value {
        self.counter += 1;
        let id = self.counter;
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string());
        self.wait_until(|editor| {
            editor.received.last().is_some_and(|last| last["id"] == id && last["method"].is_null())
        });
        self.received.last().unwrap().clone()
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let response = self.exchange(method, params);
        assert!(response["error"].is_null(), "{response}");
        response["result"].clone()
    }

    /// Opens or changes a file without waiting. Returns the text's version.
    pub fn type_text(&mut self, file: &str, text: &str) -> i64 {
        self.counter += 1;
        let document = json!({"uri": self.uri(file), "version": self.counter, "languageId": "yaml", "text": text});
        match self.texts.insert(file.into(), text.into()) {
            None => self.notify("textDocument/didOpen", json!({"textDocument": document})),
            Some(_) => {
                let document = json!({"uri": self.uri(file), "version": self.counter});
                self.notify(
                    "textDocument/didChange",
                    json!({"textDocument": document, "contentChanges": [{"text": text}]}),
                );
            }
        }
        self.counter
    }

    /// Opens or changes a file, and waits for its findings.
    #[track_caller]
    pub fn set(&mut self, file: &str, text: &str) {
        let version = self.type_text(file, text);
        self.wait_until(|editor| editor.published.get(file).is_some_and(|params| params["version"] == version));
    }

    /// The text of the open file, or else of the one on disk, with `old` replaced.
    #[track_caller]
    fn replaced(&self, file: &str, old: &str, new: &str) -> String {
        let text = self.texts.get(file).cloned().unwrap_or_else(|| self.scratch.read(file));
        assert!(text.contains(old), "{old:?} is not in {file}");
        text.replacen(old, new, 1)
    }

    #[track_caller]
    pub fn edit(&mut self, file: &str, old: &str, new: &str) {
        self.set(file, &self.replaced(file, old, new));
    }

    pub fn close(&mut self, file: &str) {
        self.texts.remove(file);
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(file)}}));
    }

    /// Edits a file, and asks about the [`CURSOR`] in `new`.
    #[track_caller]
    pub fn ask(&mut self, method: &str, file: &str, old: &str, new: &str) -> Value {
        let text = self.replaced(file, old, new);
        let before = text.split_once(CURSOR).unwrap().0;
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({"line": before.matches('\n').count(), "character": character});
        self.set(file, &text.replace(CURSOR, ""));
        let range = json!({"start": position, "end": position});
        let params = json!({"textDocument": {"uri": self.uri(file)}, "position": position, "range": range, "context": {"diagnostics": [], "triggerKind": 1}});
        self.request(&format!("textDocument/{method}"), params)
    }

    /// Asks about text that the file has already.
    #[track_caller]
    pub fn ask_at(&mut self, method: &str, file: &str, marked: &str) -> Value {
        self.ask(method, file, &marked.replace(CURSOR, ""), marked)
    }

    /// Makes a text edit of the protocol in an open file.
    pub fn apply(&mut self, file: &str, edit: &Value) {
        let mut text = self.texts[file].clone();
        text.replace_range(byte_range(&text, &edit["range"]), edit["newText"].as_str().unwrap());
        self.set(file, &text);
    }

    pub fn diagnostics(&self, file: &str) -> &[Value] {
        self.published.get(file).map_or(&[], |params| params["diagnostics"].as_array().unwrap())
    }

    /// The text in a range of a file.
    pub fn text_in(&self, file: &str, range: &Value) -> String {
        let text = self.texts.get(file).cloned().unwrap_or_else(|| self.scratch.read(file));
        text[byte_range(&text, range)].to_owned()
    }

    /// Each finding as its file and its rule, sorted.
    pub fn findings(&self) -> Vec<String> {
        let of_file = |file: &String| {
            let rules = self.diagnostics(file).iter().map(|finding| finding["code"].as_str().unwrap_or("-"));
            rules.map(|rule| format!("{file} {rule}")).collect::<Vec<_>>()
        };
        let mut findings: Vec<_> = self.published.keys().flat_map(of_file).collect();
        findings.sort();
        findings
    }

    /// Each definition as its file and the text in its range.
    #[track_caller]
    pub fn definitions(&mut self, file: &str, marked: &str) -> Vec<String> {
        let locations = self.ask_at("definition", file, marked);
        let describe = |location: &Value| {
            let file = self.file_of(&location["uri"]);
            format!("{file} {}", self.text_in(&file, &location["range"])).trim_end().to_owned()
        };
        locations.as_array().unwrap().iter().map(describe).collect()
    }

    /// Sends `exit`, and returns the server's exit status.
    pub fn exit(&mut self) -> i32 {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code().unwrap()
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        // A server that exits by itself removes its temporary folder.
        let body = r#"{"jsonrpc":"2.0","method":"exit"}"#;
        if std::thread::panicking() || write!(self.input, "Content-Length: {}\r\n\r\n{body}", body.len()).is_err() {
            self.server.kill().ok();
        }
        self.server.wait().ok();
    }
}

fn read_message(output: &mut BufReader<impl Read>) -> Option<Value> {
    let head: Vec<_> = output.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut body = vec![0; head.first()?.strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
    output.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).unwrap())
}

fn byte_range(text: &str, range: &Value) -> std::ops::Range<usize> {
    let offset = |position: &Value| {
        let [line, character] = ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
        let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
        let units: Vec<_> = text[start..].encode_utf16().take(character).collect();
        start + String::from_utf16(&units).unwrap().len()
    };
    offset(&range["start"])..offset(&range["end"])
}
