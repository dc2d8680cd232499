//! Does what a page tells its reader to do, in a copy of the shipped files.
//!
//! | Block | Test |
//! |---|---|
//! | `sh` | Exits with 0. A `cargo` line must be one that `.ci/` runs |
//! | `console` | Each `$ ` line prints what follows it |
//! | `yaml file=PATH` | Is written there |
//! | `diff file=PATH` | Is applied to that file |
//! | `yaml rule=RULE` | As the entries of `units`, raises that rule |
//! | `yaml objects=RULE` | As the objects of a Flux Kustomization, raises that rule |
//! | `yaml recipe=NAME` | Its `unitize` lines exit with 0 |
//! | `toml` | Parses |
//! | `lua` | `editor/neovim.rs` starts Neovim with it |
//! | `rust` | None: it is a piece of code that the reader is to add |
//!
//! Lines with `kubectl`, `apply`, `delete` or `status` run only for a reader who has a cluster.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::node::Node;
use crate::fixtures::rows;
use crate::support::{Outcome, Scratch, objects, project, run};

/// The info string and the body of each fenced block.
pub fn blocks(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

pub fn reaches_cluster(text: &str) -> bool {
    ["kubectl ", "unitize apply", "unitize delete", "unitize status"].iter().any(|command| text.contains(command))
}

/// Gives a fixed value to what differs between two runs on a cluster: the server's port, and times.
fn steady(output: &str) -> String {
    let output = Regex::new(r"127\.0\.0\.1:[0-9]+").unwrap().replace_all(output, "127.0.0.1:6443");
    Regex::new("[0-9-]{10}T[0-9:]{8}Z").unwrap().replace_all(&output, "2026-01-15T09:30:00Z").into_owned()
}

pub struct Reader<'a> {
    pub scratch: Scratch,
    /// Where the page's `cd` commands have led.
    folder: String,
    /// The node of the reader's cluster, if the reader has a cluster.
    node: Option<&'a Node>,
}

impl<'a> Reader<'a> {
    pub fn new(node: Option<&'a Node>) -> Self {
        let scratch = crate::shipped::checkout();
        scratch.commit_all();
        scratch.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
        scratch.git(&["config", "--global", "user.name", "reader"]);
        scratch.git(&["config", "--global", "user.email", "reader@example.com"]);
        Self { scratch, folder: ".".into(), node }
    }

    pub fn shell(&self, script: &str) -> Outcome {
        let binaries = Path::new(env!("CARGO_BIN_EXE_unitize")).parent().unwrap().to_owned();
        let mut path: Vec<PathBuf> = self.node.map(Node::programs).into_iter().chain([binaries]).collect();
        path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
        let mut command = self.scratch.command("bash");
        command.env("PATH", std::env::join_paths(path).unwrap());
        command.envs([("BASE", "main"), ("CI_MERGE_REQUEST_DIFF_BASE_SHA", "HEAD")]);
        run(command.current_dir(self.scratch.path(&self.folder)).args(["-e", "-o", "pipefail", "-c", script]), "")
    }

    fn can_run(&self, line: &str) -> bool {
        self.node.is_some() || !reaches_cluster(line)
    }

    /// Each script has a shell of its own, so the next one must be told where a `cd` in this line has led.
    fn follow_cd(&mut self, line: &str) {
        for folder in line.split(" && ").filter_map(|command| command.strip_prefix("cd ")) {
            self.folder = format!("{}/{folder}", self.folder);
        }
    }

    fn run_lines<'b>(&mut self, lines: impl Iterator<Item = &'b str>) {
        let ci = [".ci/run", ".ci/install"].map(|script| fs::read_to_string(project().join(script)).unwrap()).concat();
        let (cargo, mut script): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("cargo "));
        cargo.iter().for_each(|line| assert!(ci.contains(line), "`{line}` is not run by .ci/"));
        script.retain(|line| self.can_run(line));
        self.shell(&script.join("\n")).success();
        script.iter().for_each(|line| self.follow_cd(line));
    }

    /// The block as it should read. A command that this reader cannot run keeps the output that the page shows.
    fn transcript(&mut self, body: &str) -> String {
        let mut transcript = String::new();
        for step in format!("\n{body}").split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let output = if self.can_run(command) {
                steady(&self.shell(&format!("exec 2>&1; {command}")).stdout)
            } else {
                shown.to_owned()
            };
            transcript += &(format!("$ {command}\n{output}").trim_end().to_owned() + "\n");
            self.follow_cd(command);
        }
        transcript
    }

    fn apply_diff(&self, path: &str, diff: &str) {
        let side_without = |sign: char| -> String {
            diff.lines().filter(|line| !line.starts_with(sign)).map(|line| format!("{}\n", &line[1..])).collect()
        };
        self.scratch.edit(&format!("{}/{path}", self.folder), &side_without('+'), &side_without('-'));
    }

    fn assert_raises(&self, rule: &str, units: &str) {
        self.scratch.line("init .").success();
        let units: String = units.lines().map(|line| format!("  {line}\n")).collect();
        let head = "unit_templates: {kube-job: {kustomization_spec: {path: ./kube-job}}}\nunits:\n";
        self.scratch.write("rule.yaml", head.to_owned() + &units);
        self.assert_only_raises(rule, "check -f rule.yaml -o json");
    }

    fn assert_objects_raise(&self, rule: &str, objects: &str) {
        let unit = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
                    metadata: {name: site, namespace: flux-system}\n\
                    spec: {path: ./site, sourceRef: {kind: GitRepository, name: flux-system}}\n";
        self.scratch.write("site.yaml", unit);
        self.scratch.write("site/objects.yaml", objects);
        let flags = [("kind: HelmRelease", " --helm"), ("kind: Application", " --argocd --allow not-rendered")];
        let flags: String = flags.iter().filter(|(kind, _)| objects.contains(kind)).map(|(_, flags)| *flags).collect();
        self.assert_only_raises(rule, &format!("check -f site.yaml{flags} --offline -o json"));
    }

    fn assert_only_raises(&self, rule: &str, command: &str) {
        let found = rows(&self.scratch.line(command).json(), &["rule"]);
        assert!(!found.is_empty() && found.iter().all(|own| own == rule), "{rule}: {found:?}");
    }

    pub fn follow(&mut self, page: &Path) {
        let text = fs::read_to_string(page).unwrap();
        let mut current = text.clone();
        for (info, body) in blocks(&text) {
            match info.split_once('=').unwrap_or((info, "")) {
                ("sh", _) => self.run_lines(body.lines()),
                ("diff file", path) => self.apply_diff(path, body),
                ("console", _) => current = current.replacen(body, &self.transcript(body), 1),
                ("yaml file", path) => self.scratch.write(&format!("{}/{path}", self.folder), body),
                ("yaml rule", rule) => self.assert_raises(rule, body),
                ("yaml objects", rule) => self.assert_objects_raise(rule, body),
                ("yaml recipe", _) => {
                    let steps =
                        body.lines().map(|line| line.trim_start_matches([' ', '-']).trim_start_matches("run: "));
                    self.run_lines(steps.filter(|step| step.starts_with("unitize ")));
                }
                ("rust" | "lua", _) => {}
                ("toml", _) => drop(toml::de::DeTable::parse(body).unwrap()),
                ("yaml", _) => assert_eq!(objects(body).len(), 1),
                _ => panic!("{}: no test knows a block `{info}`", page.display()),
            }
        }
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            return fs::write(page, current).unwrap();
        }
        let diff = similar::TextDiff::from_lines(&text, &current);
        assert!(text == current, "{} shows other output:\n{}", page.display(), diff.unified_diff());
    }
}
