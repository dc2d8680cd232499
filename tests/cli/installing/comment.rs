//! The action's comment, against a stand-in for GitHub's API.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::Job;
use crate::sources::servers::{Request, Server, response};
use crate::support::{Outcome, Scratch, assert_mentions};

const MARKER: &str = "<!-- unitize diff: default -->\n";
const BOT: &str = "workflow-token";

/// The comments of pull request 5. A comment's id is its index.
struct Forge {
    server: Server,
    comments: Arc<Mutex<Vec<Value>>>,
}

fn user_of(token: &str) -> Value {
    if token == BOT { json!({"login": "actions[bot]", "type": "Bot"}) } else { json!({"login": token, "type": "User"}) }
}

fn answer(request: &Request, comments: &mut Vec<Value>) -> Vec<u8> {
    let token = request.header("authorization").trim_start_matches("Bearer ");
    let body = || serde_json::from_slice::<Value>(&request.body).unwrap()["body"].take();
    let path = request.target.trim_start_matches("/repos/team/fleet/issues/");
    match (request.method.as_str(), path.split_once("?per_page=100&page=").unwrap_or((path, ""))) {
        _ if token == "expired" => response("401 Unauthorized", "{}"),
        ("GET", ("/user", _)) if token != BOT => response("200 OK", user_of(token).to_string()),
        ("GET", ("5/comments", page)) => {
            let page = comments.chunks(100).nth(page.parse::<usize>().unwrap() - 1);
            response("200 OK", json!(page.unwrap_or_default()).to_string())
        }
        ("POST", ("5/comments", _)) if token != "read-only" => {
            comments.push(json!({"id": comments.len(), "user": user_of(token), "body": body()}));
            response("201 Created", "{}")
        }
        ("PATCH", (path, _)) => {
            comments[path.trim_start_matches("comments/").parse::<usize>().unwrap()]["body"] = body();
            response("200 OK", "{}")
        }
        _ => response("403 Forbidden", "{}"),
    }
}

impl Forge {
    fn new() -> Self {
        let comments = Arc::new(Mutex::new(Vec::new()));
        let shared = comments.clone();
        Self { server: Server::start(move |request| answer(request, &mut shared.lock().unwrap())), comments }
    }

    /// `settings` win over those of a workflow's run that found changes.
    fn comment(&self, text: &str, settings: &[(&str, &str)]) -> Outcome {
        let (job, url) = (Job::new(Scratch::new(&[("diff.md", text)])), format!("http://{}", self.server.address));
        let usual = [("FILE", "diff.md"), ("CHANGED", "true"), ("KEY", "default"), ("NUMBER", "5"), ("TOKEN", BOT)];
        let outcome = job.step("Comment", &[&usual[..], &[("GITHUB_API_URL", &url)], settings].concat());
        assert!(!job.checkout.path("ran").exists());
        outcome
    }

    fn bodies(&self) -> Vec<String> {
        let comments = self.comments.lock().unwrap();
        comments.iter().map(|comment| comment["body"].as_str().unwrap().replace(MARKER, "own: ")).collect()
    }
}

#[test]
#[ignore = "needs bash, curl and jq"]
fn one_comment_follows_the_pull_request() {
    let forge = Forge::new();
    forge.comment("nothing", &[("CHANGED", "false")]).success();
    assert!(forge.bodies().is_empty());
    let awkward = "\"quoted\" \\n $(touch ran) `touch ran` @file %s é\r\n::error::no\n\n";
    for (text, changed) in [("first", "true"), (awkward, "true"), ("failed", ""), ("nothing", "false")] {
        assert_eq!(forge.comment(text, &[("CHANGED", changed)]).success(), "");
        assert_eq!(forge.bodies(), [format!("own: {text}")]);
    }
    forge.comment("other", &[("KEY", "prod")]).success();
    assert_eq!(forge.bodies(), ["own: nothing", "<!-- unitize diff: prod -->\nother"]);
}

#[test]
#[ignore = "needs bash, curl and jq"]
fn only_the_own_comment_is_updated_on_whatever_page_it_is() {
    for token in [BOT, "person"] {
        let forge = Forge::new();
        let copies = (0..100).map(|id| json!({"id": id, "user": user_of("stranger"), "body": format!("{MARKER}copy")}));
        forge.comments.lock().unwrap().extend(copies);
        for text in ["first", "second"] {
            forge.comment(text, &[("TOKEN", token)]).success();
        }
        assert_eq!(forge.bodies(), [vec!["own: copy"; 100], vec!["own: second"]].concat());
    }
}

#[test]
#[ignore = "needs bash, curl and jq"]
fn a_token_that_may_not_comment_is_no_failure_but_a_bad_one_is() {
    let forge = Forge::new();
    assert_mentions(&forge.comment("text", &[("TOKEN", "read-only")]).success(), &["::warning::", "summary"]);
    assert_mentions(&forge.comment("text", &[("TOKEN", "expired")]).findings(), &["::error::", "401"]);
    assert_mentions(&forge.comment("text", &[("KEY", "a --> b")]).findings(), &["::error::", "'key'"]);
    assert!(forge.bodies().is_empty());
}
