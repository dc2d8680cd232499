//! Finds the root, and reads what `-f` names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::chart_input;
use super::{Input, Request};
use crate::base::diag::{Diagnostic, Files, Result, Span, bail};
use crate::base::threads::prelude::*;
use crate::controllers::units;
use crate::data::yaml::{self, Node};
use crate::engines::flux;
use crate::engines::kustomize::FILE_NAMES;
use crate::files::vfs::{Resolved, Source, SourceText, Tree, work_tree_around};

const UNITS_FILE: &str = "units.yaml";
/// The first of these that exists is the input, unless one is named.
pub const DEFAULT_INPUTS: [&str; 2] = [UNITS_FILE, "units/units.yaml"];

/// What the inputs of a run hold.
pub struct Inputs {
    pub root: PathBuf,
    pub units_documents: Vec<Node>,
    pub objects: Vec<Node>,
    /// The first folder among the inputs that has a kustomization.
    pub overlay: Option<PathBuf>,
    pub warnings: Vec<Diagnostic>,
}

enum Located<'a> {
    OnDisk(Resolved),
    Bytes(&'a str, &'a [u8]),
}

pub fn resolve_folder(tree: &Tree, request: &Request, folder: &Path, files: &Files) -> Result<PathBuf> {
    let path = request.current_folder.join(folder);
    match tree.resolve(&path).map_err(|error| error.at(Span::NONE, &path, files))? {
        Resolved { path, is_folder: true } => Ok(path),
        _ => bail!(Span::NONE, "`{}` is not a folder", folder.display()),
    }
}

impl Inputs {
    pub fn read(request: &Request, source: &Arc<dyn Source>, files: &Files) -> Result<Self, Vec<Diagnostic>> {
        let anywhere = Tree::unconfined(source.clone());
        let located = locate(request, &anywhere, files)?;
        let root = match &request.input.root {
            Some(root) => resolve_folder(&anywhere, request, root, files)?,
            None => default_root(&located, &request.current_folder, source.as_ref()),
        };
        let mut inputs =
            Self { root, units_documents: Vec::new(), objects: Vec::new(), overlay: None, warnings: Vec::new() };
        for input in located {
            match input {
                Located::Bytes(label, bytes) => {
                    inputs.add_file(&SourceText::decode(files, Path::new(label), bytes.to_vec())?)?
                }
                Located::OnDisk(file) if !file.is_folder => {
                    inputs.add_file(&anywhere.read_text(&file.path, Span::NONE, files)?)?
                }
                Located::OnDisk(folder) if chart_input::is_chart(&folder.path, &anywhere) => {
                    inputs.objects.extend(chart_input::release_of(
                        &folder.path,
                        &inputs.root,
                        request,
                        &anywhere,
                        files,
                    )?);
                }
                Located::OnDisk(folder) => {
                    if FILE_NAMES.iter().any(|name| anywhere.resolve(&folder.path.join(name)).is_ok()) {
                        inputs.overlay.get_or_insert(folder.path.clone());
                    }
                    let boundary = if folder.path.starts_with(&inputs.root) { &inputs.root } else { &folder.path };
                    inputs.add_folder(
                        &Tree::confined(source.for_scanning().unwrap_or_else(|| source.clone()), boundary.clone())
                            .with_source_ignore(),
                        &folder.path,
                        files,
                    )?;
                }
            }
        }
        Ok(inputs)
    }

    fn add_file(&mut self, source: &SourceText) -> Result<()> {
        let documents = yaml::parse_all(&source.text, source.start)?;
        if documents.iter().all(units::is_units_file) {
            // An encrypted units file is refused, not decrypted: its templates would put the secret values into
            // ConfigMaps and checksums.
            if let Some(encrypted) = documents.iter().find(|document| flux::sops::has_envelope(document)) {
                let error = Diagnostic::error(encrypted.span, "a units file cannot be encrypted with SOPS");
                return Err(error.with_help(
                    "keep the values in a Secret that the unit names in `env_from`, or give them as variables with \
                     --vars FILE --sops decrypt",
                ));
            }
            self.warnings.extend(yaml::repeated_keys(&source.text, source.start));
            self.units_documents.extend(documents);
        } else if let Some(stray) =
            documents.iter().find(|document| document.get("units").is_some() && document.get("kind").is_none())
        {
            bail!(stray.span, "units and Kubernetes objects must be in separate files");
        } else {
            self.add_objects(documents);
        }
        Ok(())
    }

    fn add_objects(&mut self, documents: Vec<Node>) {
        for document in documents {
            match document.get("items") {
                Some(items) if document.text_at(&["kind"]).ends_with("List") => {
                    self.add_objects(items.items().to_vec())
                }
                _ if document.get("kind").is_some() => self.objects.push(document),
                _ => {}
            }
        }
    }

    /// Adds the objects in a folder. A folder may hold much YAML that is not meant for us, such as Helm templates, so a
    /// broken file is reported only if it may matter.
    fn add_folder(&mut self, tree: &Tree, folder: &Path, files: &Files) -> Result<(), Vec<Diagnostic>> {
        let paths = tree.yaml_files(folder, files)?;
        let read = |path: &PathBuf| {
            tree.read_text(path, Span::NONE, files).map(|source| (yaml::parse_all(&source.text, source.start), source))
        };
        let mut errors = Vec::new();
        for file in spread(&paths).map(read).collect::<Vec<_>>() {
            match file {
                Ok((Ok(documents), _)) => self.add_objects(documents),
                Ok((Err(_), source)) if source.text.contains("{{") && !source.text.contains(flux::API_GROUP) => {}
                Ok((Err(error), source)) if !source.text.contains(flux::API_GROUP) => {
                    self.warnings
                        .push(Diagnostic::warning(error.span, format!("this file is left out: {}", error.message)));
                }
                Ok((Err(error), _)) | Err(error) => errors.push(error),
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

fn locate<'a>(request: &'a Request, tree: &Tree, files: &Files) -> Result<Vec<Located<'a>>> {
    let file_in = |folder: &Path, name| tree.resolve(&folder.join(name)).ok().filter(|file| !file.is_folder);
    if request.input.clusters.is_some() {
        return Ok(Vec::new());
    }
    if request.input.files.is_empty() {
        let found = DEFAULT_INPUTS.into_iter().find_map(|name| file_in(&request.current_folder, name));
        let missing = Diagnostic::general(format!("there is no {} here", DEFAULT_INPUTS.join(" or ")));
        let help = "start one with `unitize init`, or name a units file, Flux Kustomizations or a folder with -f";
        return found.map(|file| vec![Located::OnDisk(file)]).ok_or_else(|| missing.with_help(help));
    }
    let one = |input: &'a Input| match input {
        Input::Bytes(label, bytes) => Ok(Located::Bytes(label, bytes)),
        Input::Path(path) => {
            let path = request.current_folder.join(path);
            let found = tree.resolve(&path).map_err(|error| error.at(Span::NONE, &path, files))?;
            let units_file = if found.is_folder { file_in(&found.path, UNITS_FILE) } else { None };
            Ok(Located::OnDisk(units_file.unwrap_or(found)))
        }
    };
    request.input.files.iter().map(one).collect()
}

/// The git work tree around the first input; else the current folder; else, for an input outside it, the input's folder.
fn default_root(inputs: &[Located], current_folder: &Path, source: &dyn Source) -> PathBuf {
    let folder = match inputs.first() {
        Some(Located::OnDisk(Resolved { path, is_folder: true })) => path,
        Some(Located::OnDisk(file)) => file.path.parent().unwrap_or(current_folder),
        _ => current_folder,
    };
    work_tree_around(folder, source)
        .unwrap_or(if folder.starts_with(current_folder) { current_folder } else { folder })
        .to_owned()
}
