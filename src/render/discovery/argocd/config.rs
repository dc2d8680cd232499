//! `argocd` in `.unitize.yaml`: the roots and the clusters that no file of the repository defines.

use std::path::{Path, PathBuf};

use super::{Root, by_hand};
use crate::base::diag::{Result, Str, bail};
use crate::base::go::path::Glob;
use crate::controllers::application::{IN_CLUSTER_SERVER, KnownCluster};
use crate::data::yaml::decode::{Pairs, Raw, Text, record};
use crate::data::yaml::{self, Node};
use crate::files::vfs::paths;
use crate::render::discovery::scan::Scan;

record! {
    pub struct ArgoCdConfig {
        "roots" roots: Vec<RootConfig>,
        "destinations" destinations: Pairs<DestinationConfig>,
    }

    /// What somebody applies to start Argo CD. A `*` in `path` or `values` makes a cluster of each match.
    pub struct RootConfig {
        /// A file of manifests, a folder of them, a kustomization or a chart.
        "path" path: Text,
        /// The value files of a chart, from its folder.
        "values" values: Vec<Text>,
        "release" release: Text,
        "namespace" namespace: Text,
        "cluster" cluster: Str,
    }

    /// What the Secret of a cluster would say.
    pub struct DestinationConfig {
        "server" server: Text,
        "labels" labels: Raw,
        "annotations" annotations: Raw,
        /// The one cluster whose Argo CD knows it.
        "cluster" cluster: Str,
    }
}

impl ArgoCdConfig {
    /// Those that the Argo CD of `cluster` knows. With `None`, those that any does.
    pub fn described_clusters(&self, cluster: Option<&str>) -> Vec<KnownCluster> {
        let describe = |(name, entry): &(Text, DestinationConfig)| {
            let server = match (entry.server.as_str(), name.as_str()) {
                ("", "in-cluster") => Text::new(IN_CLUSTER_SERVER, name.span),
                ("", _) => Text::new(format!("https://{name}.invalid"), name.span),
                _ => entry.server.clone(),
            };
            KnownCluster::described(name, server, entry.labels.0.as_ref(), entry.annotations.0.as_ref())
        };
        let is_known =
            |entry: &DestinationConfig| entry.cluster.is_empty() || cluster.is_none_or(|name| entry.cluster == name);
        self.destinations.iter().filter(|(_, entry)| is_known(entry)).map(describe).collect()
    }
}

impl RootConfig {
    /// Each root that the entry stands for, with the name of its cluster, which may be empty. `base` is the folder of
    /// the settings file.
    pub(super) fn roots(&self, base: &Path, scan: &Scan) -> Result<Vec<(Str, Root)>> {
        if self.path.is_empty() {
            bail!(self.path.span, "a root needs a `path`");
        }
        let mut roots = Vec::new();
        for (path, name) in matches(base, &self.path, scan) {
            let pattern = self.values.iter().position(|file| file.contains('*'));
            let Some(at) = pattern else {
                roots.push((self.cluster_named(&[&name]), self.root_at(&path, &self.values, scan)?));
                continue;
            };
            for (file, part) in matches(&path, &self.values[at], scan) {
                let mut values = self.values.clone();
                values[at].value = paths::relative(&path, &file).into();
                roots.push((self.cluster_named(&[&name, &part]), self.root_at(&path, &values, scan)?));
            }
        }
        if roots.is_empty() {
            let pattern = self.values.iter().find(|file| file.contains('*')).unwrap_or(&self.path);
            bail!(pattern.span, "nothing matches `{pattern}`");
        }
        Ok(roots)
    }

    fn cluster_named(&self, parts: &[&str]) -> Str {
        let parts = std::iter::once(self.cluster.as_str()).chain(parts.iter().copied());
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-").into()
    }

    fn root_at(&self, path: &Path, values: &[Text], scan: &Scan) -> Result<Root> {
        let found = scan.tree.resolve(path).map_err(|error| error.at(self.path.span, path, scan.files))?;
        if !found.is_folder {
            let file = scan.tree.read_text(path, self.path.span, scan.files)?;
            return Ok(Root { path: found.path, objects: yaml::parse_all(&file.text, file.start)? });
        }
        let text = |text: &Text| Node::string(text.value.clone(), text.span);
        let mut helm = vec![("valueFiles", Node::list(values.iter().map(text), self.path.span))];
        if scan.tree.resolve(&found.path.join("Chart.yaml")).is_ok() {
            let folder_name =
                Text::new(found.path.file_name().unwrap_or_default().to_string_lossy().as_ref(), self.path.span);
            helm.push(("releaseName", text(if self.release.is_empty() { &folder_name } else { &self.release })));
        }
        let folder = Text::new(paths::relative(scan.root, &found.path), self.path.span);
        let unit = by_hand(&folder, &self.namespace, Some(Node::record(helm, self.path.span)));
        Ok(Root { path: found.path, objects: vec![unit] })
    }
}

/// The paths that `pattern` names, each with what its stars stand for. A path with no star need not exist.
fn matches(base: &Path, pattern: &str, scan: &Scan) -> Vec<(PathBuf, String)> {
    let mut found = vec![(base.to_owned(), Vec::new())];
    for step in pattern.split('/') {
        let (Some((before, _)), Some((_, after)), Some(glob)) =
            (step.split_once('*'), step.rsplit_once('*'), Glob::parse(step))
        else {
            found.iter_mut().for_each(|(path, _)| *path = paths::join(path, step));
            continue;
        };
        for (folder, parts) in std::mem::take(&mut found) {
            for (path, _) in scan.tree.list(&folder).unwrap_or_default() {
                let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                if glob.matches(&name) && !name.starts_with('.') {
                    let part = name.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).unwrap_or(&name);
                    found.push((path, [parts.clone(), vec![part.to_owned()]].concat()));
                }
            }
        }
    }
    let is_usable = |path: &Path| scan.tree.resolve(path).is_ok_and(|found| found.is_folder || paths::is_yaml(path));
    found.retain(|(path, parts)| parts.is_empty() || is_usable(path));
    found.into_iter().map(|(path, parts)| (path, parts.join("-"))).collect()
}
