//! Fetches from repositories in a scratch folder and from a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use tempfile::TempDir;

use super::*;
use Network::{Offline, Online};

struct World(TempDir);

impl World {
    fn new() -> Self {
        let world = Self(tempfile::tempdir().unwrap());
        fs::create_dir(world.path("origin")).unwrap();
        world.git(&["init", "--initial-branch=main"]);
        world
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn git(&self, arguments: &[&str]) -> String {
        let mut command = Command::new("git");
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("GIT_")));
        command.env("GIT_CONFIG_GLOBAL", self.path("gitconfig")).current_dir(self.path("origin"));
        command.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        let output = command.args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn commit(&self, content: &str) -> String {
        fs::write(self.path("origin/file"), content).unwrap();
        self.git(&["add", "."]);
        self.git(&["commit", "-m", "change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    fn url(&self, reference: &str) -> RepoUrl {
        RepoUrl::parse(&format!("file://{}?ref={reference}", self.path("origin").display())).unwrap()
    }

    /// A new run that shares this world's cache.
    fn run(&self, network: Network) -> Remotes {
        Remotes { cache: OnceLock::from(Cache::open(&self.path("cache"))), ..Remotes::new(network, Progress::Hidden) }
    }

    fn content(&self, network: Network, reference: &str) -> String {
        file_of(&self.run(network), &self.url(reference))
    }

    fn cached_files(&self) -> Vec<PathBuf> {
        let entries = ignore::WalkBuilder::new(self.path("cache")).standard_filters(false).build();
        entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect()
    }
}

fn file_of(run: &Remotes, url: &RepoUrl) -> String {
    let checkout = run.checkout(url).unwrap();
    String::from_utf8(checkout.files.read(&checkout.root.join("file")).unwrap()).unwrap()
}

/// Answers with what `answer` makes of the request's head, or stays silent on `None`. Returns the heads as they come.
fn serve(answer: impl Fn(&str) -> Option<Vec<u8>> + Send + 'static) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, requests) = (listener.local_addr().unwrap().to_string(), Arc::new(Mutex::new(Vec::new())));
    let log = Arc::clone(&requests);
    thread::spawn(move || {
        let mut waiting = Vec::new();
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n");
            log.lock().unwrap().push(head.clone());
            match answer(&head) {
                Some(bytes) => drop(stream.write_all(&bytes)),
                None => waiting.push(stream),
            }
        }
    });
    (address, requests)
}

fn response(status: &str, body: &str) -> Option<Vec<u8>> {
    Some(format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len()).into())
}

#[track_caller]
fn assert_fails<T>(result: Result<T, RemoteError>, reason: &str) -> String {
    let message = result.err().expect("an error").message;
    assert!(message.contains(reason), "expected {reason:?} in {message:?}");
    message
}

#[test]
fn a_branch_is_fetched_once_per_run_and_old_checkouts_stay() {
    let world = World::new();
    world.commit("one");
    let run = world.run(Online);
    run.checkout(&world.url("main")).unwrap();
    world.commit("two");
    assert_eq!(world.content(Offline, "main"), "one");
    assert_eq!(world.content(Online, "main"), "two");
    assert_eq!(world.content(Offline, "main"), "two");
    assert_eq!(file_of(&run, &world.url("main")), "one");
}

#[test]
fn tags_commits_and_the_default_branch_are_found() {
    let world = World::new();
    let pinned = world.commit("pinned");
    world.commit("tagged");
    world.git(&["tag", "-a", "-m", "release", "v1"]);
    world.commit("latest");
    assert_eq!([&pinned, "v1", ""].map(|reference| world.content(Online, reference)), ["pinned", "tagged", "latest"]);
    assert_fails(world.run(Online).checkout(&world.url("nowhere")), "at nowhere: git fetch failed");
}

#[test]
fn a_pinned_commit_is_never_fetched_twice() {
    let world = World::new();
    let commit = world.commit("one");
    assert_fails(world.run(Offline).checkout(&world.url(&commit)), "--offline");
    world.content(Online, "main");
    fs::rename(world.path("origin"), world.path("gone")).unwrap();
    assert_eq!(world.content(Online, &commit), "one");
    assert_fails(world.run(Online).checkout(&world.url("main")), "git fetch failed");
}

#[test]
fn concurrent_runs_agree() {
    let world = World::new();
    let commit = world.commit("one");
    thread::scope(|scope| {
        for reference in ["main", "main", "", &commit, &commit] {
            scope.spawn(|| assert_eq!(world.content(Online, reference), "one"));
        }
    });
    assert_eq!(world.content(Offline, &commit), "one");
}

#[test]
fn what_a_killed_run_left_is_not_used_and_is_cleared() {
    let world = World::new();
    world.commit("one");
    let store = world.run(Online).cache().unwrap().packs(world.url("main").clone_url()).unwrap();
    let leftover = store.workspace().unwrap().keep();
    drop(store);
    fs::create_dir_all(leftover.join("files")).unwrap();
    assert_fails(world.run(Offline).checkout(&world.url("main")), "--offline");
    assert_eq!(world.content(Online, "main"), "one");
    assert!(!leftover.exists());
}

#[test]
fn a_ref_is_never_an_option_or_a_refspec() {
    let world = World::new();
    world.commit("one");
    for reference in ["--all", "main:other", "refs/*", "a%00b"] {
        assert_fails(world.run(Online).checkout(&world.url(reference)), "not the name of a branch");
    }
}

#[test]
fn git_gets_credentials_that_are_neither_stored_nor_printed() {
    let world = Arc::new(World::new());
    let leaks = Arc::new(Mutex::new(Vec::new()));
    let (seen, found) = (Arc::clone(&world), Arc::clone(&leaks));
    let (address, requests) = serve(move |head| {
        // The cache is searched while git is running, since that is the state that a kill would leave.
        let leaks = |path: &Path| fs::read_to_string(path).is_ok_and(|text| text.contains("hunter2"));
        found.lock().unwrap().extend(seen.cached_files().into_iter().filter(|path| leaks(path)));
        let challenge = "401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"test\"";
        response(if head.contains("Authorization") { "404 Not Found" } else { challenge }, "")
    });
    let url = RepoUrl::parse(&format!("http://me:hunter2@{address}/org/repo")).unwrap();
    assert!(!assert_fails(world.run(Online).checkout(&url), "/org/repo").contains("hunter2"));
    assert!(requests.lock().unwrap().iter().any(|head| head.contains("Basic bWU6aHVudGVyMg==")));
    assert_eq!(*leaks.lock().unwrap(), Vec::<PathBuf>::new());
}

#[test]
fn a_silent_server_times_out() {
    let (address, _) = serve(|_| None);
    let url = RepoUrl::parse(&format!("http://{address}/org/repo?timeout=700ms")).unwrap();
    assert_fails(World::new().run(Online).checkout(&url), "timed out after 700ms");
    assert_fails(
        Client::new(10, Duration::from_millis(100))
            .download(&Request::text(&format!("http://{address}/"), PlainHttp::Allowed)),
        "timed out",
    );
}

#[test]
fn files_and_failures_are_fetched_once_per_run() {
    let world = World::new();
    let (address, requests) =
        serve(|head| if head.starts_with("GET /a ") { response("200 OK", "body") } else { response("404 No", "") });
    let (present, missing) = (format!("http://{address}/a"), format!("http://{address}/b"));
    assert_fails(world.run(Offline).download(&present), "--offline");
    let run = world.run(Online);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(&*run.download(&present).unwrap(), b"body"));
            scope.spawn(|| assert_fails(run.download(&missing), "404 Not Found"));
        }
    });
    assert_eq!(&*world.run(Offline).download(&present).unwrap(), b"body");
    assert_fails(world.run(Offline).download(&missing), "when last asked");
    assert_eq!(requests.lock().unwrap().len(), 2);
    world.run(Online).download(&present).unwrap();
    assert_eq!(requests.lock().unwrap().len(), 3);
}

#[test]
fn a_download_sends_credentials_to_its_own_server_only() {
    let (elsewhere, redirected) = serve(|_| response("403 Forbidden", ""));
    let (address, requests) = serve(move |_| response(&format!("302 Found\r\nLocation: http://{elsewhere}/"), ""));
    let url = format!("http://me:hunter%32@{address}/aéb?token=hunter3");
    let message = assert_fails(World::new().run(Online).download(&url), "403");
    assert!(!message.contains("hunter"), "{message}");
    let head = requests.lock().unwrap().remove(0);
    assert!(head.starts_with("GET /a%C3%A9b?token=hunter3 ") && head.contains("Basic bWU6aHVudGVyMg=="), "{head}");
    assert!(!redirected.lock().unwrap()[0].contains("Basic"));
}

#[test]
fn large_and_cut_off_bodies_are_refused() {
    let (address, _) = serve(|head| {
        let mut bytes = response("200 OK", "0123456789")?;
        bytes.truncate(bytes.len() - usize::from(head.contains("/cut")));
        Some(bytes)
    });
    let get = |limit, path: &str| {
        Client::new(limit, Duration::from_secs(30))
            .download(&Request::text(&format!("http://{address}{path}"), PlainHttp::Allowed))
    };
    assert_eq!(get(10, "/").unwrap(), b"0123456789");
    assert_fails(get(9, "/"), "larger than the limit");
    let cut = format!("http://{address}/cut");
    let error = Client::default().send_once(&Request::text(&cut, PlainHttp::Allowed)).err().unwrap();
    assert_eq!(error.cause, Cause::HangUp);
}
