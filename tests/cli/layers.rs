//! The groups of `src` depend one way, as `docs/architecture.md` says.

use std::fs;

use crate::support::project;

/// A group may use only the groups of earlier rows. The groups of one row do not use each other.
const LAYERS: [&[&str]; 10] = [
    &["base"],
    &["data"],
    &["files"],
    &["engines"],
    &["controllers"],
    &["render"],
    &["commands"],
    &["session"],
    &["api", "server"],
    &["cli", "fuzzing"],
];

/// Each group, and a module that it must not know although the order of the layers would allow it.
const BLIND_SPOTS: [(&str, &str); 2] = [("files", "crate::data::kube"), ("cli", "crate::api")];

struct SourceFile {
    /// Below `src`.
    path: Vec<String>,
    code: String,
}

fn source_files() -> Vec<SourceFile> {
    let (top, mut files) = (project().join("src"), Vec::new());
    for entry in walkdir::WalkDir::new(&top).min_depth(2) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let parts = path.strip_prefix(&top).unwrap().iter().map(|part| part.to_str().unwrap().to_owned());
            files.push(SourceFile { path: parts.collect(), code: fs::read_to_string(&path).unwrap() });
        }
    }
    assert!(files.len() > 100);
    files
}

/// The word after each `prefix` in `code`.
fn words_after<'a>(code: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    code.split(prefix).skip(1).map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap())
}

fn layer_of(group: &str, file: &SourceFile) -> usize {
    let found = LAYERS.iter().position(|groups| groups.contains(&group));
    found.unwrap_or_else(|| panic!("{}: `{group}` is in no layer", file.path.join("/")))
}

#[test]
fn a_group_uses_only_the_groups_before_it() {
    for file in source_files() {
        let (group, name) = (file.path[0].as_str(), file.path.join("/"));
        for used in words_after(&file.code, "crate::").filter(|used| *used != group) {
            assert!(layer_of(used, &file) < layer_of(group, &file), "{name} uses `{used}`");
        }
        for (_, hidden) in BLIND_SPOTS.iter().filter(|(blind, _)| *blind == group) {
            assert!(!file.code.contains(hidden), "{name} uses `{hidden}`");
        }
    }
}

#[test]
fn no_controller_uses_another() {
    let is_controller = |name: &str| !name.is_empty() && project().join("src/controllers").join(name).is_dir();
    for file in source_files().iter().filter(|file| file.path[0] == "controllers" && file.path.len() > 2) {
        for used in words_after(&file.code, "controllers::").filter(|used| is_controller(used)) {
            assert_eq!(used, file.path[1], "{}", file.path.join("/"));
        }
    }
}

#[test]
fn only_the_session_and_the_layers_below_it_put_a_run_together() {
    for file in source_files().iter().filter(|file| matches!(file.path[0].as_str(), "api" | "cli" | "server")) {
        for call in ["Project::load", "Environment::new", "Sides::render"] {
            assert!(!file.code.contains(call), "{} calls `{call}`", file.path.join("/"));
        }
    }
}
