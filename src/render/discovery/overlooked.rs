//! Warns of files and folders that look as if they belonged to a run, but are left out of it.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::by_file::with_ancestors;
use super::layout::{Layout, folder_of};
use super::reach::Reach;
use super::roots::Loaded;
use super::scan::Scan;
use super::{Start, names_for, roots};
use crate::base::diag::{Code, Diagnostic, Files, Span, Str, listed};
use crate::files::vfs::Tree;
use crate::render::config::FILE_NAME;
use crate::render::{Input, Kind, Purpose, Request};

/// `loaded` has the files of each of `clusters`, and `bootstrapped` the folders of all clusters that have a bootstrap.
pub fn by_clusters(
    clusters: &[(Str, Start)],
    bootstrapped: &[PathBuf],
    loaded: &Loaded,
    scan: &Scan,
) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for folder in bootstrapped.iter().filter(|folder| !loaded.is_in_any(folder)) {
        let message =
            format!("the cluster in `{}` is left out, since {FILE_NAME} lists only others", scan.files.display(folder));
        warnings.push(
            Diagnostic::warning(Span::NONE, message)
                .with_code(Code::ClusterLeftOut)
                .with_help("give it an entry with a `path` under `clusters`"),
        );
    }
    let layout = Layout::new(scan, &[]);
    let around_starts = with_ancestors(bootstrapped.iter().chain(clusters.iter().map(|(_, start)| &start.folder)));
    let around_loaded = LazyCell::new(|| with_ancestors(loaded.by_cluster.iter().flatten()));
    // A cluster that takes only some files of a folder has left the others out on purpose.
    let is_in_use = |folder: &Path| around_starts.contains(folder) || around_loaded.contains(folder);
    let mut seen = BTreeSet::new();
    for (file, release) in scan.documents.iter().filter(|(_, node)| Kind::of(node).is_some_and(Kind::is_chart)) {
        let folder = layout.cluster_folder(folder_of(file));
        if layout.is_in_clusters(folder) && seen.insert(folder) && !is_in_use(folder) {
            let message = format!(
                "`{}` is left out: it has releases, but nothing starts a cluster there",
                scan.files.display(folder)
            );
            let help = format!("if it is a cluster, give each cluster a `path` under `clusters` in {FILE_NAME}");
            warnings.push(Diagnostic::warning(release.span, message).with_help(help));
        }
    }
    let lower_settings = scan.paths.iter().filter(|path| path.ends_with(FILE_NAME) && folder_of(path) != scan.root);
    warnings.extend(lower_settings.map(|file| unread_settings(file, scan.files)));
    warnings
}

/// The warnings for a run on a units file or on named inputs. `tree` is confined to `root`.
pub fn by_units_file(request: &Request, tree: &Tree, root: &Path, files: &Files) -> Vec<Diagnostic> {
    let start = match request.input.files.first() {
        Some(Input::Path(path)) => crate::files::vfs::paths::join(&request.current_folder, path),
        _ => request.current_folder.clone(),
    };
    let below_root = start.ancestors().take_while(|folder| folder.starts_with(root) && *folder != root);
    let settings = below_root.map(|folder| folder.join(FILE_NAME)).filter(|file| tree.resolve(file).is_ok());
    let mut warnings: Vec<_> = settings.map(|file| unread_settings(&file, files)).collect();
    // The search reads the whole repository, which is worth the time only for a command that checks or compares.
    if request.input.files.is_empty() && request.purpose == Purpose::Inspected {
        warnings.extend(clusters_beside_units_file(tree, root, files));
    }
    warnings
}

fn clusters_beside_units_file(tree: &Tree, root: &Path, files: &Files) -> Option<Diagnostic> {
    let scan = Scan::read(tree, root, files).ok()?;
    let mut starts = roots::find(&scan, &Reach::new(&scan)).ok()?;
    // A Flux repository that is nested deep inside this one is an example or a test's input.
    starts.retain(|start| start.repository.folder.iter().count() <= 1);
    let names = names_for(&starts);
    let message = format!("the units file is the input, so these clusters are left out: {}", listed(&names));
    Some(Diagnostic::warning(Span::NONE, message).with_help(format!("to take one, use --cluster {}", names.first()?)))
}

fn unread_settings(file: &Path, files: &Files) -> Diagnostic {
    let message = format!("`{}` is not read: only the settings file at the root counts", files.display(file));
    let help = format!("move it to the root, or use --root {}", files.display(folder_of(file)));
    Diagnostic::warning(Span::NONE, message).with_help(help)
}
