//! Flux's generator: it edits or creates the folder's own kustomization, and is not an overlay.

use std::path::Path;

use super::spec::{Patch, Spec};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Span, Spanned, bail};
use crate::base::limits;
use crate::data::yaml::decode::{Rules, Text};
use crate::data::yaml::{Node, json};
use crate::engines::kustomize::{Builder, Built, FILE_NAMES, Kustomization, PatchEntry};
use crate::files::remote::RepoUrl;
use crate::files::vfs::{Kind, PathError, paths};

/// `folder` is `spec.path` made absolute, and `span` is where that is written.
pub fn build(
    builder: &Builder,
    folder: &Path,
    span: Span,
    spec: &Spec,
    more_patches: &[Spanned<Patch>],
    account: &Account,
) -> Result<Built> {
    let files = &builder.environment.files;
    let resolved = builder.resolve(folder).map_err(|error| {
        let shown = builder.tree.shown(folder);
        let is_foreign = matches!(error, PathError::Io(_))
            && error.is_absent()
            && shown.is_absolute()
            && !spec.source.name.is_empty();
        let help = format!("if the source {0} is not at the root, say where it is: --source {0}=DIR", spec.source);
        error.at(span, &shown, files).with_optional_help(is_foreign.then_some(help))
    })?;
    if !resolved.is_folder {
        bail!(span, "`path` must be a folder, and `{}` is a file", files.display(&builder.tree.shown(folder)));
    }
    let folder = &resolved.path;
    let (top, file_name) = builder.cached_top(folder, || read_or_generate(builder, folder, span))?;
    let mut top = Kustomization::clone(&top);
    let may_exist = |component: &str| {
        builder.resolve(&paths::join(folder, component)).err().is_none_or(|error| error.unfetched().is_some())
    };
    apply_spec(&mut top, spec, more_patches, may_exist)?;
    if let Some(symlinks) = builder.tree.symlinks() {
        spec.components.iter().for_each(|component| symlinks.note_entry_of_unit(component.span));
    }
    builder.build(folder.clone(), file_name, &top, account)
}

fn note_symlink(builder: &Builder, top: &Path, path: &Path) {
    if let Some(symlinks) = builder.tree.symlinks() {
        symlinks.note_path(top, Span::NONE, path);
    }
}

fn file_names_in(builder: &Builder, folder: &Path) -> Vec<&'static str> {
    FILE_NAMES
        .into_iter()
        .filter(|name| builder.resolve(&folder.join(name)).is_ok_and(|file| !file.is_folder))
        .collect()
}

fn read_or_generate(builder: &Builder, folder: &Path, span: Span) -> Result<(Kustomization, &'static str)> {
    let files = &builder.environment.files;
    match file_names_in(builder, folder)[..] {
        [] => {
            let mut top = Kustomization::default();
            list_manifests(builder, folder, folder, span, &mut top.resources)?;
            if top.resources.is_empty() {
                // Flux sets this namespace to keep the file from being empty. It ends up on the objects from
                // components.
                top.namespace = Text::new("_placeholder", Span::NONE);
            }
            Ok((top, FILE_NAMES[0]))
        }
        [name] => {
            let source = builder.tree.read_text(&folder.join(name), span, files)?;
            note_symlink(builder, folder, &folder.join(name));
            let (mut top, _) = builder.parse_kustomization(&source, Rules::LENIENT)?;
            if top.resources.is_empty() {
                top.build_metadata = vec![Text::new("originAnnotations", source.start)];
            }
            Ok((top, name))
        }
        [first, second, ..] => {
            bail!(span, "`{}` has both {first} and {second}", files.display(&builder.tree.shown(folder)))
        }
    }
}

/// Depth first, in byte order. A folder with a kustomization is listed and not entered.
fn list_manifests(builder: &Builder, top: &Path, folder: &Path, span: Span, found: &mut Vec<Text>) -> Result<()> {
    let entries = builder
        .tree
        .list(folder)
        .map_err(|error| error.at(span, &builder.tree.shown(folder), &builder.environment.files))?;
    for (path, kind) in entries {
        note_symlink(builder, top, &path);
        let is_listed =
            if kind == Kind::Folder { !file_names_in(builder, &path).is_empty() } else { paths::is_yaml(&path) };
        let leads_nowhere =
            || kind == Kind::Symlink && builder.tree.resolve(&path).is_err_and(|error| error.is_absent());
        if is_listed && !leads_nowhere() {
            // The entry belongs to no file, and so is shared by all units on this folder.
            found.push(Text::new(format!("./{}", paths::relative(top, &path)), Span::NONE));
        } else if kind == Kind::Folder && path.components().count() < limits::NESTING {
            list_manifests(builder, top, &path, span, found)?;
        } else if kind == Kind::Folder {
            bail!(span, "folders are nested past the limit of {} levels", limits::NESTING);
        }
    }
    Ok(())
}

fn apply_spec(
    top: &mut Kustomization,
    spec: &Spec,
    more_patches: &[Spanned<Patch>],
    exists: impl Fn(&str) -> bool,
) -> Result<()> {
    for (in_file, in_spec) in [
        (&mut top.namespace, &spec.target_namespace),
        (&mut top.name_prefix, &spec.name_prefix),
        (&mut top.name_suffix, &spec.name_suffix),
    ] {
        if let Some(in_spec) = in_spec {
            in_file.clone_from(in_spec);
        }
    }
    top.patches.extend(spec.patches.iter().chain(more_patches).map(|given| {
        let (patch, target, operations) = (given.patch.clone(), given.target.clone(), given.operations.clone());
        Spanned::new(PatchEntry { patch, target, operations, ..PatchEntry::default() }, given.span)
    }));
    for component in &spec.components {
        if Path::new(component.as_str()).has_root() || RepoUrl::parse(component).is_some() {
            return Err(Diagnostic::error(component.span, "Flux needs a component's path to be local and relative"));
        }
        if !spec.ignores_missing_components || exists(component) {
            top.components.push(component.clone());
        }
    }
    let as_json = |node: &Node| Text::new(json::to_json(node).to_string(), node.span);
    top.strategic_patches.extend(spec.strategic_patches.iter().filter_map(|patch| patch.0.as_ref()).map(as_json));
    top.json_patches.extend(spec.json_patches.iter().map(|given| {
        let patch = given.operations.0.as_ref().map(as_json).unwrap_or_default();
        Spanned::new(PatchEntry { patch, target: Some(given.target.clone()), ..PatchEntry::default() }, given.span)
    }));
    for given in &spec.images {
        let Some(listed) = top.images.iter_mut().find(|listed| listed.name.value == given.name.value) else {
            top.images.push(given.clone());
            continue;
        };
        listed.span = given.span;
        let listed = &mut listed.value;
        if !given.new_name.is_empty() {
            listed.new_name = given.new_name.clone();
        }
        if !(given.new_tag.is_empty() && given.digest.is_empty()) {
            (listed.new_tag, listed.digest) = (given.new_tag.clone(), given.digest.clone());
        }
    }
    if !spec.build_metadata.is_empty() {
        top.build_metadata = spec.build_metadata.clone();
    }
    Ok(())
}
