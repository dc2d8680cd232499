//! `ignored-file`

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use globset::GlobBuilder;
use regex::Regex;

use crate::base::diag::{Diagnostic, Span};
use crate::commands::check::{Policy, Rule};
use crate::engines::helm::Package;
use crate::files::environment::Environment;
use crate::files::vfs::{Kind, PathError, Tree, paths, work_tree_around};
use crate::render::Rendered;

/// A call such as `.Files.Get "files/logo.png"`, with its method and its argument.
static FILES_CALL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\.Files\.(GetBytes|Get|Lines|Glob) +"([^"\n]+)""#).expect("the pattern is valid"));

/// Helm gives empty text for a file that the chart lacks, so nothing fails.
pub fn check(unit: &Rendered, environment: &Environment, policy: &Policy) -> Vec<Diagnostic> {
    let (mut findings, mut pending) =
        (Vec::new(), Vec::from_iter(unit.releases.iter().map(|release| release.package())));
    while let Some(package) = pending.pop() {
        // A chart that was fetched has a label in place of a path.
        if package.path.is_absolute() {
            findings.extend(check_package(package, environment));
            pending.extend(&package.subcharts);
        }
    }
    findings.into_iter().filter_map(|finding| policy.judge(finding, &unit.unit, None)).collect()
}

fn check_package(package: &Package, environment: &Environment) -> Vec<Diagnostic> {
    let tree = Tree::unconfined(environment.disk.clone());
    let left_out = LazyCell::new(|| {
        let mut names = files_below(&package.path, &tree)
            .iter()
            .map(|path| paths::relative(&package.path, path))
            .collect::<BTreeSet<_>>();
        for (name, _) in package.files.iter() {
            names.remove(name.as_str());
        }
        names
    });
    let mut findings = Vec::new();
    for source in package.templates.iter().map(|template| template.source()) {
        for call in FILES_CALL.captures_iter(&source.text) {
            let (method, argument) = (&call[1], &call[2]);
            let lost = if method == "Glob" {
                let Ok(glob) = GlobBuilder::new(argument).literal_separator(true).build() else { continue };
                let glob = glob.compile_matcher();
                // A pattern is often meant to pass over what `.helmignore` hides.
                left_out
                    .iter()
                    .find(|name| glob.is_match(name) && is_ignored_by_source(&package.path.join(name), environment))
            } else {
                left_out.get(argument)
            };
            if let Some(name) = lost {
                let span = call.get(2).map_or(Span::NONE, |argument| source.start.plus(argument.start()));
                let message = format!("the chart reads `{name}`, which is left out of it, and so gets nothing");
                let help = "Flux leaves out images and archives, and what `.sourceignore` or `.helmignore` names; \
                            bring the file back with a `!` pattern in `.sourceignore`";
                findings.push(Rule::IgnoredFile.warning(span, message).with_help(help));
            }
        }
    }
    findings
}

/// The files on disk that could be among `.Files`.
fn files_below(chart: &Path, tree: &Tree) -> Vec<PathBuf> {
    let is_special = |path: &Path| {
        ["templates", "charts", ".git", "Chart.yaml", "Chart.lock", "values.yaml", "values.schema.json"]
            .iter()
            .any(|name| path == chart.join(name))
    };
    let (mut found, mut pending) = (Vec::new(), vec![chart.to_owned()]);
    while let Some(folder) = pending.pop() {
        for (path, kind) in tree.list(&folder).unwrap_or_default().into_iter().filter(|(path, _)| !is_special(path)) {
            if kind == Kind::Folder { pending.push(path) } else { found.push(path) }
        }
    }
    found
}

fn is_ignored_by_source(path: &Path, environment: &Environment) -> bool {
    work_tree_around(path, environment.disk.as_ref()).is_some_and(|top| {
        let source = Tree::confined(environment.disk.clone(), top.to_owned()).with_source_ignore();
        matches!(source.resolve(path), Err(PathError::Ignored))
    })
}
