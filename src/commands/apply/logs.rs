//! Prints the logs of a Job's pods while they run, with secret values masked.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::kubectl::Reply;
use super::mask::Mask;
use super::object::{Object, text};
use super::pod_trouble;
use super::session::Session;
use crate::base::diag::{Diagnostic, Result, UnitLabel};

/// Only the latest pods of a Job are read, since each takes a kubectl.
const MOST_PODS: usize = 10;
/// A log that cannot be followed is read once more at the end.
const MOST_FAILURES: usize = 3;
const MOST_QUEUED_LINES: usize = 1000;

/// The logs of one Job. A log that cannot be shown does not fail the run.
pub struct Logs<'a> {
    session: &'a Session<'a>,
    unit: &'a UnitLabel,
    job: &'a Object,
    /// The mask is made when the first container has started, since the pod's Secrets exist by then.
    mask: Option<Result<Mask>>,
    streams: Vec<Stream>,
    sender: SyncSender<Event>,
    receiver: Receiver<Event>,
    /// The pod of the last line that was printed.
    last_pod: Option<String>,
}

/// The log of one start of one container. Each kubectl process reads the log from its beginning.
struct Stream {
    source: Source,
    reader: Option<Child>,
    lines_shown: usize,
    failures: Vec<String>,
}

#[derive(PartialEq, Eq)]
struct Source {
    pod: String,
    container: String,
    restarts: u64,
}

/// A message from the thread that reads a kubectl's output. `stream` is an index into the streams.
enum Event {
    Line { stream: usize, number: usize, text: String },
    End { stream: usize },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// Follow the log until the container ends.
    Follow,
    SoFar,
}

impl<'a> Logs<'a> {
    pub fn new(session: &'a Session<'a>, unit: &'a UnitLabel, job: &'a Object) -> Self {
        let (sender, receiver) = mpsc::sync_channel(MOST_QUEUED_LINES);
        Self { session, unit, job, mask: None, streams: Vec::new(), sender, receiver, last_pod: None }
    }

    /// Starts to follow the containers that have started, and reconnects any stream that has broken.
    pub fn follow(&mut self, pods: &[Object]) {
        for (source, has_ended) in started_containers(pods) {
            let is_new = self.streams.iter().all(|stream| stream.source != source);
            let at = self.place_of(source);
            let stream = &self.streams[at];
            if (is_new || !has_ended) && stream.reader.is_none() && stream.failures.len() < MOST_FAILURES {
                self.start_reader(at, Extent::Follow);
            }
        }
    }

    /// Prints the lines that come during `pause`.
    pub fn print_during(&mut self, pause: Duration) {
        let end = Instant::now() + pause;
        while let Some(Ok(event)) =
            end.checked_duration_since(Instant::now()).map(|left| self.receiver.recv_timeout(left))
        {
            self.handle(event);
        }
    }

    /// Prints what has not been printed yet.
    pub fn finish(mut self, pods: Result<Vec<Object>>) {
        let mut readers: Vec<_> = self.streams.iter_mut().filter_map(|stream| stream.reader.as_mut()).collect();
        readers.iter_mut().for_each(|reader| drop(reader.kill()));
        // If kubectl is a wrapper script, killing it leaves its child running, and its output may never end.
        for mut reader in self.streams.iter_mut().filter_map(|stream| stream.reader.take()) {
            reader.wait().ok();
        }
        let (sender, receiver) = mpsc::sync_channel(MOST_QUEUED_LINES);
        self.sender = sender;
        let queued = std::mem::replace(&mut self.receiver, receiver);
        queued.try_iter().take(MOST_QUEUED_LINES).for_each(|event| self.handle(event));

        let mut failure = pods.as_ref().err().map(|error| error.message.clone());
        for (source, _) in started_containers(&pods.unwrap_or_default()) {
            let at = self.place_of(source);
            self.streams[at].failures.clear();
            self.start_reader(at, Extent::SoFar);
            while self.streams[at].reader.is_some() {
                self.print_during(Duration::from_millis(20));
            }
            failure = self.streams[at].failures.pop().or(failure);
        }
        if let Some(failure) = failure {
            self.session.reporter.note(&format!("{}: no log of {}: {failure}", self.unit, self.job.shown()));
        }
    }

    fn place_of(&mut self, source: Source) -> usize {
        self.streams.iter().position(|stream| stream.source == source).unwrap_or_else(|| {
            self.streams.push(Stream { source, reader: None, lines_shown: 0, failures: Vec::new() });
            self.streams.len() - 1
        })
    }

    fn start_reader(&mut self, at: usize, extent: Extent) {
        match self.spawn_reader(at, extent) {
            Ok(reader) => self.streams[at].reader = Some(reader),
            Err(error) => self.streams[at].failures.push(error.message.clone()),
        }
    }

    fn spawn_reader(&mut self, at: usize, extent: Extent) -> Result<Child> {
        self.mask.get_or_insert_with(|| mask_for(self.session, self.job)).as_ref().map_err(Clone::clone)?;
        let Source { pod, container, .. } = &self.streams[at].source;
        let namespace = format!("--namespace={}", self.job.identity.namespace);
        let mut arguments = vec!["logs", pod, &namespace, "--container", container];
        if extent == Extent::Follow {
            arguments.extend(["--follow", "--request-timeout=0"]);
        }
        let mut reader = self.session.kubectl.start(&arguments)?;
        let (output, sender) = (reader.stdout.take(), self.sender.clone());
        match std::thread::Builder::new().spawn(move || output.map(|output| forward(output, at, extent, &sender))) {
            Ok(_) => Ok(reader),
            Err(error) => Err(Diagnostic::general(format!("cannot start a thread: {error}"))),
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Line { stream, number, text } => {
                let (stream, Some(Ok(mask))) = (&mut self.streams[stream], &self.mask) else { return };
                if number < stream.lines_shown {
                    return;
                }
                stream.lines_shown = number + 1;
                let mut lines = vec![format!("{} | {}", self.unit, mask.line(&text))];
                if self.last_pod.replace(stream.source.pod.clone()).is_some_and(|last| last != stream.source.pod) {
                    lines.insert(0, format!("{}: log of the pod {}", self.unit, mask.line(&stream.source.pod)));
                }
                self.session.reporter.print(&lines);
            }
            Event::End { stream } => {
                let stream = &mut self.streams[stream];
                let reply = stream.reader.take().and_then(|reader| reader.wait_with_output().ok()).map(Reply::of);
                match reply.filter(|reply| !reply.is_success) {
                    Some(reply) => stream.failures.push(self.session.said(&reply)),
                    None => stream.failures.clear(),
                }
            }
        }
    }
}

fn forward(output: ChildStdout, stream: usize, extent: Extent, sender: &SyncSender<Event>) {
    let (mut output, mut line) = (BufReader::new(output), Vec::new());
    for number in 0.. {
        line.clear();
        let has_line = output.read_until(b'\n', &mut line).is_ok_and(|length| length > 0);
        // An unfinished line is dropped: a stream may break inside a secret, whose first half would not be masked.
        if !has_line || extent == Extent::Follow && !line.ends_with(b"\n") {
            break;
        }
        let text = String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']).to_owned();
        if sender.send(Event::Line { stream, number, text }).is_err() {
            return;
        }
    }
    sender.send(Event::End { stream }).ok();
}

/// The containers that have started, each with whether it has ended.
fn started_containers(pods: &[Object]) -> Vec<(Source, bool)> {
    let mut started = Vec::new();
    for pod in &pods[pods.len().saturating_sub(MOST_PODS)..] {
        for container in pod.items("/spec/initContainers").iter().chain(pod.items("/spec/containers")) {
            let status = pod_trouble::containers(pod).find(|status| status["name"] == container["name"]);
            let has_started =
                status.map_or(!pod_trouble::is_pending(pod), |status| status["state"]["waiting"].is_null());
            if has_started {
                let restarts = status.and_then(|status| status["restartCount"].as_u64()).unwrap_or_default();
                let source =
                    Source { pod: pod.identity.name.to_string(), container: text(container, "/name").into(), restarts };
                started.push((source, status.is_some_and(|status| status["state"]["terminated"].is_object())));
            }
        }
    }
    started
}

/// The run's mask, extended by the values of the Secrets that the pod reads. Only the cluster may have those values.
fn mask_for(session: &Session, job: &Object) -> Result<Mask> {
    let namespace = job.identity.namespace.as_str();
    let secret =
        |name| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": namespace}});
    let names = secret_names(&job.json["spec"]["template"]["spec"]);
    let wanted: Vec<_> = names.into_iter().map(|name| Object::new(secret(name))).collect();
    let unreadable = "it may show a Secret that cannot be read to mask it; `kubectl logs` prints it as it is";
    let mut mask = session.mask.clone();
    for secret in session.as_user().get(&wanted).map_err(|_| Diagnostic::general(unreadable))? {
        mask.add_secret(&secret.json);
    }
    Ok(mask)
}

/// The names of the Secrets in a pod's volumes, `env` and `envFrom`.
fn secret_names(pod: &Json) -> BTreeSet<&str> {
    let (mut names, mut unseen) = (BTreeSet::new(), vec![pod]);
    while let Some(json) = unseen.pop() {
        for field in ["secret", "secretRef", "secretKeyRef"] {
            names.extend(json[field]["secretName"].as_str().or(json[field]["name"].as_str()));
        }
        unseen.extend(json.as_array().into_iter().flatten());
        unseen.extend(json.as_object().into_iter().flat_map(|map| map.values()));
    }
    names
}
