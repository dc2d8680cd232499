//! A folder of plain manifests, as the repo-server's `findManifests` reads it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::objects::{add_object, objects_in};
use super::{Glob, Repository, Settings, Slashes, Source};
use crate::base::diag::{Diagnostic, Result, Rule, Span};
use crate::data::yaml::{self, Node};
use crate::files::vfs::{Kind, SourceText, paths};

const ENDINGS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonnet"];
const SKIP_MARK: &str = "+argocd:skip-file-rendering";
/// A file that has all of these is meant to be a manifest, so Argo CD does not pass over it.
const SIGNS_OF_MANIFEST: [&str; 3] = ["apiVersion:", "kind:", "metadata:"];

/// The files in `folder` that `source` chooses, by name.
pub fn files(repository: &Repository, folder: &Path, source: &Source) -> Result<Vec<PathBuf>> {
    let options = source.directory.clone().unwrap_or_default();
    let mut found = if options.recurses {
        repository.files_below(folder, source.path.span)?
    } else {
        let entries = repository.list(folder, source.path.span)?.into_iter();
        entries.filter(|(_, kind)| *kind != Kind::Folder).map(|(path, _)| path).collect()
    };
    let glob = |pattern: &str| (!pattern.is_empty()).then(|| Glob::new(pattern, Slashes::Crossed));
    let (include, exclude) = (glob(&options.include), glob(&options.exclude));
    found.retain(|path| {
        let name = paths::relative(folder, path);
        ENDINGS.iter().any(|ending| name.ends_with(ending))
            && include.as_ref().is_none_or(|glob| glob.matches(&name))
            && !exclude.as_ref().is_some_and(|glob| glob.matches(&name))
    });
    Ok(found)
}

pub fn read(repository: &Repository, folder: &Path, source: &Source, settings: &Settings) -> Result<Vec<Node>> {
    let (mut objects, span) = (Vec::new(), source.path.span);
    for path in files(repository, folder, source)? {
        if path.extension().is_some_and(|ending| ending == "jsonnet") {
            if !settings.evaluates_jsonnet {
                continue;
            }
            let name = repository.files().display(&repository.tree.shown(&path));
            let message = format!("`{name}` is Jsonnet, which unitize does not evaluate");
            return Err(Diagnostic::error(span, message).under_rule(Rule::NotRendered));
        }
        let in_file = repository.manifests.get_or_try(path.clone(), || read_file(repository, &path, span))?;
        objects.extend_from_slice(&in_file);
    }
    Ok(objects)
}

fn read_file(repository: &Repository, path: &Path, span: Span) -> Result<Arc<[Node]>> {
    let leads_to_no_file =
        repository.tree.resolve(path).map_or_else(|error| error.is_absent(), |found| found.is_folder);
    if leads_to_no_file {
        repository.refuse_link_to_outside(path, span)?;
        return Ok(Arc::default());
    }
    let file = repository.read_text(path, span)?;
    let objects = match path.extension() {
        _ if file.text.contains(SKIP_MARK) => Vec::new(),
        Some(ending) if ending == "json" => read_json(&file)?,
        _ => read_yaml(&file)?,
    };
    Ok(objects.into())
}

fn read_json(file: &SourceText) -> Result<Vec<Node>> {
    if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(&file.text) {
        let line_start: usize =
            file.text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let span = file.start.plus(line_start + error.column().saturating_sub(1));
        return Err(Diagnostic::error(span, "the file is not one JSON object"));
    }
    objects_in(&file.text, file.start).map_err(with_way_out)
}

/// YAML that is no manifest is passed over, unless an object comes before it in its file.
fn read_yaml(file: &SourceText) -> Result<Vec<Node>> {
    let mut objects = Vec::new();
    let outcome = yaml::parse_all(&file.text, file.start)
        .and_then(|documents| documents.into_iter().try_for_each(|document| add_object(document, &mut objects)));
    let is_manifest = || !objects.is_empty() || SIGNS_OF_MANIFEST.iter().all(|sign| file.text.contains(sign));
    match outcome {
        Err(error) if is_manifest() => Err(with_way_out(error)),
        _ => Ok(objects),
    }
}

fn with_way_out(error: Diagnostic) -> Diagnostic {
    match error.help {
        Some(_) => error,
        None => error.with_help("if the file is no manifest, leave it out with `directory.exclude`"),
    }
}
