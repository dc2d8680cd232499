//! Types into one release through `unitize server`, and times each edit until its findings arrive.

use std::io::BufReader;
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use lsp_server::{Message, Notification, Request};
use lsp_types::{PublishDiagnosticsParams, Url};
use serde_json::{Value as Json, json};

use super::Result;

/// Long enough for the server's first run in the background, which asks the chart repository for news.
const SETTLING_TIME: Duration = Duration::from_secs(3);
const MEMORY_SAMPLES: usize = 10;

/// `file` is the absolute path of a HelmRelease that has the tag `1.2.3` and the key `persistence`.
pub fn measure(mut server: Command, file: &Path, edits: usize) -> Result {
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = server.stdin.take().zip(server.stdout.take()).ok_or("the server has no pipes")?;
    let uri = Url::from_file_path(file).map_err(|()| "the file's path is relative")?;
    let mut editor = Editor { input, output: BufReader::new(output), uri };
    let text = fs::read_to_string(file)?;
    editor.open(&text)?;
    thread::sleep(SETTLING_TIME);
    let (mut times, mut memory) = (Vec::new(), Vec::new());
    let edits_per_sample = edits.div_ceil(MEMORY_SAMPLES);
    for version in 1..=edits {
        // Each text is new, so its chart must run again. Every other one has a value that the chart does not read.
        let has_mistake = version % 2 == 1;
        let mut edited = text.replace("1.2.3", &format!("2.0.{version}"));
        if has_mistake {
            edited = edited.replace("    persistence:", &format!("    stray{version}: 1\n    persistence:"));
        }
        let started = Instant::now();
        let findings = editor.change(version, &edited)?;
        times.push(started.elapsed());
        if findings.contains(&format!("stray{version}")) != has_mistake {
            return Err(format!("edit {version} has the wrong findings: {findings}").into());
        }
        if version % edits_per_sample == 0 {
            memory.extend(super::memory_of(server.id(), "VmRSS:").map(|bytes| (bytes >> 20).to_string()));
        }
    }
    drop(editor);
    server.wait()?;
    times.sort();
    let milliseconds = |percent: usize| times[times.len() * percent / 100].as_secs_f64() * 1000.0;
    println!("server, edit to findings: median {:.0} ms, 95th percentile {:.0} ms", milliseconds(50), milliseconds(95));
    println!("server, resident MiB after each {edits_per_sample} of {edits} edits: {}", memory.join(" "));
    Ok(())
}

struct Editor {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    uri: Url,
}

impl Editor {
    fn open(&mut self, text: &str) -> Result<String> {
        let initialize = Request::new(0.into(), "initialize".into(), json!({"capabilities": {}}));
        Message::from(initialize).write(&mut self.input)?;
        let document = json!({"uri": self.uri, "version": 0, "languageId": "yaml", "text": text});
        self.notify_and_wait("textDocument/didOpen", json!({"textDocument": document}), 0)
    }

    fn change(&mut self, version: usize, text: &str) -> Result<String> {
        let params = json!({"textDocument": {"uri": self.uri, "version": version}, "contentChanges": [{"text": text}]});
        self.notify_and_wait("textDocument/didChange", params, version)
    }

    /// Returns the messages of the findings for this version of the file.
    fn notify_and_wait(&mut self, method: &str, params: Json, version: usize) -> Result<String> {
        Message::from(Notification::new(method.into(), params)).write(&mut self.input)?;
        loop {
            if let Message::Notification(notification) =
                Message::read(&mut self.output)?.ok_or("the server has ended")?
                && let Ok(published) =
                    notification.extract::<PublishDiagnosticsParams>("textDocument/publishDiagnostics")
                && published.version == Some(version.try_into()?)
            {
                return Ok(published.diagnostics.into_iter().map(|finding| finding.message + "\n").collect());
            }
        }
    }
}
