//! Runs what the README, `docs/` and the examples show, page by page, in a copy of the shipped files.
//!
//! | Block | Test |
//! |---|---|
//! | `sh` | Exits with 0. A `cargo` line must be one that `.ci/` runs. `kubectl`, `apply`, `delete` and `status` lines wait for an API server |
//! | `console` | Each `$ ` line prints what follows it |
//! | `yaml file=PATH` | Is written there |
//! | `yaml rule=RULE` | As the entries of `units`, raises that rule |
//! | `yaml objects=RULE` | As the objects of a Flux Kustomization, raises that rule |
//! | `yaml recipe=NAME` | Its `unitize` lines exit with 0 |
//! | `toml` | Parses |
//! | `lua` | `editor/neovim.rs` starts Neovim with it |
//! | `rust` | None: it is a piece of code that the reader is to add |

use std::fs;
use std::path::{Path, PathBuf};

use crate::fixtures::rows;
use crate::support::{Outcome, Scratch, assert_mentions, kubectl, objects, project, run};

fn pages() -> Vec<PathBuf> {
    let inside = |folder| fs::read_dir(project().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let examples = inside("examples").map(|folder| folder.join("README.md")).filter(|page| page.exists());
    inside("docs").chain(examples).chain(["README.md", "CONTRIBUTING.md"].map(|page| project().join(page))).collect()
}

/// The page that is put together from the rules' own explanations.
const RULES_PAGE: &str = "docs/rules.md";

/// The id and the summary of each rule.
fn rules() -> Vec<(String, String)> {
    let list = Scratch::new(&[]).line("rule").success();
    list.lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(id, summary)| (id.into(), summary.trim().into()))
        .collect()
}

fn explanation_of(rule: &str) -> PathBuf {
    project().join("src/commands/check/rules").join(rule.replace('-', "_")).with_extension("md")
}

/// The info string and the body of each fenced block.
fn blocks(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

fn reaches_cluster(text: &str) -> bool {
    ["kubectl ", "unitize apply", "unitize delete", "unitize status"].iter().any(|command| text.contains(command))
}

struct Reader {
    scratch: Scratch,
    /// Where a `cd` has led.
    folder: String,
    has_server: bool,
}

impl Reader {
    fn new(has_server: bool) -> Self {
        let scratch = crate::shipped::checkout();
        scratch.commit_all();
        scratch.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
        Self { scratch, folder: ".".into(), has_server }
    }

    fn shell(&self, script: &str) -> Outcome {
        let binaries = Path::new(env!("CARGO_BIN_EXE_unitize")).parent().unwrap();
        let mut command = self.scratch.command("bash");
        command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        command.envs([("BASE", "main"), ("CI_MERGE_REQUEST_DIFF_BASE_SHA", "HEAD")]);
        run(command.current_dir(self.scratch.path(&self.folder)).args(["-e", "-o", "pipefail", "-c", script]), "")
    }

    fn run_lines<'a>(&self, lines: impl Iterator<Item = &'a str>) {
        let ci = [".ci/run", ".ci/install"].map(|script| fs::read_to_string(project().join(script)).unwrap()).concat();
        let (cargo, others): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("cargo "));
        cargo.iter().for_each(|line| assert!(ci.contains(line), "`{line}` is not run by .ci/"));
        let script = others.into_iter().filter(|line| self.has_server || !reaches_cluster(line));
        self.shell(&script.collect::<Vec<_>>().join("\n")).success();
    }

    /// The block as it should read.
    fn transcript(&mut self, body: &str) -> String {
        let commands = body.lines().filter_map(|line| line.strip_prefix("$ "));
        assert!(!commands.clone().any(reaches_cluster), "a transcript must need no cluster");
        let mut transcript = String::new();
        for command in commands {
            let output = self.shell(&format!("exec 2>&1; {command}")).stdout;
            transcript += &(format!("$ {command}\n{output}").trim_end().to_owned() + "\n");
            if let Some(folder) = command.strip_prefix("cd ").filter(|folder| !folder.contains(' ')) {
                self.folder = format!("{}/{folder}", self.folder);
            }
        }
        transcript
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

    fn follow(&mut self, page: &Path) {
        let text = fs::read_to_string(page).unwrap();
        let mut current = text.clone();
        for (info, body) in blocks(&text) {
            match info.split_once('=').unwrap_or((info, "")) {
                ("sh", _) => {
                    self.run_lines(body.lines());
                    let last_cd =
                        body.lines().rev().find_map(|line| line.split_once("&& cd ")).map(|(_, folder)| folder);
                    self.folder = last_cd.unwrap_or(&self.folder).to_owned();
                }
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

#[test]
fn every_command_does_what_its_page_says() {
    follow_each(pages().into_iter().filter(|page| !page.ends_with(RULES_PAGE)));
}

/// A page that is wrong does not hide the others, or keep them from being updated.
fn follow_each(pages: impl Iterator<Item = PathBuf>) {
    let fails = |page: &PathBuf| std::panic::catch_unwind(|| Reader::new(false).follow(page)).is_err();
    assert_eq!(pages.filter(fails).collect::<Vec<_>>(), [] as [PathBuf; 0]);
}

#[test]
#[ignore = "needs an API server"]
fn every_kubectl_command_works_on_an_apiserver() {
    kubectl(&["version"], "").success();
    let needs_server =
        |page: &&PathBuf| !page.ends_with(RULES_PAGE) && reaches_cluster(&fs::read_to_string(page).unwrap());
    pages().iter().filter(needs_server).for_each(|page| Reader::new(true).follow(page));
}

#[test]
#[ignore = "needs actionlint"]
fn the_github_recipe_is_a_valid_workflow() {
    let page = fs::read_to_string(project().join("docs/ci.md")).unwrap();
    let (_, recipe) = blocks(&page).find(|(info, _)| *info == "yaml recipe=github").unwrap();
    let outcome = run(Scratch::new(&[]).command("actionlint").arg("-"), recipe);
    assert_eq!((outcome.status, outcome.stdout.as_str()), (0, ""));
}

#[test]
fn the_pre_commit_hooks_run() {
    let hooks = objects(&fs::read_to_string(project().join(".pre-commit-hooks.yaml")).unwrap()).remove(0);
    let reader = Reader::new(false);
    for hook in hooks.as_array().unwrap() {
        let words = std::iter::once(&hook["entry"]).chain(hook["args"].as_array().into_iter().flatten());
        reader.shell(&words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")).success();
    }
    assert!(reader.scratch.path("rendered/kustomization.yaml").exists());
}

#[test]
fn every_rule_has_an_example_that_raises_it_and_the_rules_page_is_current() {
    let rules = rules();
    follow_each(rules.iter().map(|(id, _)| explanation_of(id)));
    let mut page = "<!-- Made from src/commands/check/rules/*.md by `UPDATE_GOLDEN=1 cargo test --test cli docs::`. -->\n\
                    # Rules\n\n\
                    These are the rules of [`check`](checks.md). `unitize rule ID` prints the same text. An example is either\n\
                    entries of `units`, on the [kube-job](kube-job.md) base, or objects that a Flux Kustomization applies.\n\n\
                    | Rule | Finds |\n|---|---|\n"
        .to_owned();
    for (id, summary) in &rules {
        page += &format!("| [`{id}`](#{id}) | {summary} |\n");
    }
    for (id, _) in &rules {
        let text = fs::read_to_string(explanation_of(id)).unwrap();
        let raises =
            |(info, body): (&str, &str)| info.ends_with(&format!("={id}")) || body.contains(&format!("[{id}]"));
        assert!(blocks(&text).any(raises), "`{id}` has no example");
        page += &format!("\n## `{id}`\n\n{text}");
    }
    let path = project().join(RULES_PAGE);
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "{RULES_PAGE} is out of date; run with UPDATE_GOLDEN=1");
}

#[test]
fn a_rule_is_explained_in_plain_text() {
    let scratch = Scratch::new(&[]);
    let text = scratch.line("rule unused-value").success();
    assert_mentions(
        &text,
        &["A warning: a HelmRelease sets", "In chart/Chart.yaml:", "\n      values: {acount: shop}"],
    );
    let outcome = scratch.line("rule unused-valeu");
    assert_eq!(outcome.status, 2);
    assert_mentions(&outcome.stderr, &["did you mean `unused-value`?"]);
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let is_heading = |line: &str| {
                line.starts_with('#')
                    && line.trim_start_matches(['#', ' ']).to_lowercase().replace(['\'', '`'], "").replace(' ', "-")
                        == anchor
            };
            let is_there = if anchor.is_empty() {
                target.exists()
            } else {
                fs::read_to_string(target).unwrap().lines().any(is_heading)
            };
            assert!(is_there, "{}: {link}", page.display());
        }
    }
}
