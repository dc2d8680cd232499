//! Runs what the README, `docs/` and the examples show, page by page.

mod node;
mod picture;
mod reader;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use self::node::Node;
use self::reader::{Reader, blocks, reaches_cluster};
use crate::support::{Scratch, assert_mentions, kubectl, objects, project, run};

fn pages() -> Vec<PathBuf> {
    let inside = |folder| fs::read_dir(project().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let examples = inside("examples").map(|folder| folder.join("README.md")).filter(|page| page.exists());
    let is_page = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "md");
    let docs = inside("docs").chain(inside("docs/guides")).filter(is_page);
    docs.chain(examples)
        .chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|page| project().join(page)))
        .collect()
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

#[test]
fn every_command_does_what_its_page_says() {
    follow_each(pages().into_iter().filter(|page| !page.ends_with(RULES_PAGE)), None);
}

/// A page that is wrong does not hide the others, or keep them from being updated.
fn follow_each(pages: impl Iterator<Item = PathBuf>, node: Option<&Node>) {
    let fails = |page: &PathBuf| catch_unwind(AssertUnwindSafe(|| Reader::new(node).follow(page))).is_err();
    assert_eq!(pages.filter(fails).collect::<Vec<_>>(), [] as [PathBuf; 0]);
}

#[test]
#[ignore = "needs an API server"]
fn every_kubectl_command_works_on_an_apiserver() {
    kubectl(&["version"], "").success();
    let needs_server =
        |page: &PathBuf| !page.ends_with(RULES_PAGE) && reaches_cluster(&fs::read_to_string(page).unwrap());
    Node::run_during(|node| follow_each(pages().into_iter().filter(needs_server), Some(node)));
}

#[test]
#[ignore = "needs actionlint"]
fn the_github_recipe_is_a_valid_workflow() {
    let page = fs::read_to_string(project().join("docs/guides/pull-requests.md")).unwrap();
    let (_, recipe) = blocks(&page).find(|(info, _)| *info == "yaml recipe=github").unwrap();
    let outcome = run(Scratch::new(&[]).command("actionlint").arg("-"), recipe);
    assert_eq!((outcome.status, outcome.stdout.as_str()), (0, ""));
}

#[test]
fn the_pre_commit_hooks_run() {
    let hooks = objects(&fs::read_to_string(project().join(".pre-commit-hooks.yaml")).unwrap()).remove(0);
    let reader = Reader::new(None);
    for hook in hooks.as_array().unwrap() {
        let words = std::iter::once(&hook["entry"]).chain(hook["args"].as_array().into_iter().flatten());
        reader.shell(&words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")).success();
    }
    assert!(reader.scratch.path("rendered/kustomization.yaml").exists());
}

#[test]
fn every_rule_has_an_example_that_raises_it_and_the_rules_page_is_current() {
    let rules = rules();
    follow_each(rules.iter().map(|(id, _)| explanation_of(id)), None);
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

/// Markdown does not show a block's info string, so the text before the block must say which file is meant.
#[test]
fn every_guide_names_the_files_that_it_writes() {
    for page in pages().into_iter().filter(|page| page.parent().unwrap().ends_with("guides")) {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split("```").step_by(2).collect();
        for (_, path) in blocks(&text).filter_map(|(info, _)| info.split_once(" file=")) {
            assert!(prose.contains(&format!("`{path}`")), "{}: {path}", page.display());
        }
    }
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
