//! An HTTP server on loopback, which answers as a test tells it to.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use crate::support::Scratch;

/// `me:hunter2`.
pub const LOGIN: &str = "Basic bWU6aHVudGVyMg==";

#[derive(Clone)]
pub struct Request {
    pub method: String,
    /// The path and query.
    pub target: String,
    headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    /// `name` is in lower case. Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn read(stream: impl Read) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        // The start of a TLS handshake gets no answer.
        reader.fill_buf().ok()?.first().filter(|byte| byte.is_ascii_uppercase())?;
        let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let fields = head.iter().filter_map(|line| line.split_once(": "));
        let headers = fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut words = head.first()?.split(' ').map(String::from);
        let mut request = Self { method: words.next()?, target: words.next()?, headers, body: Vec::new() };
        reader.take(request.header("content-length").parse().unwrap_or(0)).read_to_end(&mut request.body).ok()?;
        Some(request)
    }
}

pub struct Server {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Each request has a thread of its own, so `answer` may wait.
    pub fn start(answer: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let (answer, requests) = (Arc::new(answer), server.requests.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (answer, requests) = (answer.clone(), requests.clone());
                std::thread::spawn(move || {
                    let request = Request::read(&stream)?;
                    requests.lock().unwrap().push(request.clone());
                    stream.write_all(&answer(&request)).ok()
                });
            }
        });
        server
    }

    /// Those so far whose target has `part` in it.
    pub fn requests(&self, part: &str) -> Vec<Request> {
        self.requests.lock().unwrap().iter().filter(|request| request.target.contains(part)).cloned().collect()
    }
}

/// `head` is a status, and perhaps header lines after it.
pub fn response(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let (head, body) = (head.replace('\n', "\r\n"), body.as_ref());
    [format!("HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), body]
        .concat()
}

/// Holds up the first request that comes to it, until the run that sent that is killed.
pub struct Trap {
    first: Mutex<Option<(mpsc::Sender<()>, mpsc::Receiver<()>)>>,
    arrived: Mutex<mpsc::Receiver<()>>,
    killed: mpsc::Sender<()>,
}

impl Trap {
    pub fn new() -> Arc<Self> {
        let ((arrive, arrived), (killed, wait)) = (mpsc::channel(), mpsc::channel());
        Arc::new(Self { first: Mutex::new(Some((arrive, wait))), arrived: Mutex::new(arrived), killed })
    }

    /// `answer`, of which the first request gets only half.
    pub fn pass(&self, mut answer: Vec<u8>) -> Vec<u8> {
        let first = self.first.lock().unwrap().take();
        if let Some((arrive, wait)) = first {
            arrive.send(()).unwrap();
            wait.recv().ok();
            answer.truncate(answer.len() / 2);
        }
        answer
    }

    pub fn kill_a_run(&self, scratch: &Scratch) {
        let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
        command.args(["render", "-r", "--fetch", "-f", "flux.yaml"]).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let arrival = self.arrived.lock().unwrap().recv_timeout(Duration::from_secs(60));
        child.kill().and_then(|()| child.wait()).unwrap();
        arrival.unwrap();
        self.killed.send(()).unwrap();
    }
}
