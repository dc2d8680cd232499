//! `.unitize.yaml`: the flags that a team would otherwise repeat.

use std::path::{Path, PathBuf};

use crate::diag::{Diagnostic, Files, Result, bail};
use crate::flux::{Layer, Setting};
use crate::kube::{External, KubeVersion};
use crate::source::{SourceText, paths};
use crate::yaml::decode::{Decode, Pairs, Raw, Rules, Text, record};
use crate::yaml::{self, Dialect, Node};

pub const FILE_NAME: &str = ".unitize.yaml";
const VERSION: &str = "1";

record! {
    /// The whole file. Its paths are relative to its folder.
    pub struct Config {
        ..overall: Settings;
        "version" _version: Raw,
        "mirrors" mirrors: Pairs,
        "clusters" clusters: Pairs<ClusterConfig>,
        extra {
            folder: PathBuf,
        }
    }

    /// One entry of `clusters`.
    pub struct ClusterConfig {
        ..settings: Settings;
        /// The folder that Flux starts from. Without it, the entry only adds to the cluster that is found by its name.
        "path" path: Option<Text>,
        /// The folder that the cluster's source holds, if that is not the whole repository.
        "source_root" source_root: Option<Text>,
    }

    /// What may be said overall, or of one cluster.
    pub struct Settings {
        "sources" sources: Pairs,
        "vars" vars: Raw,
        "stand_ins" stand_ins: Vec<Text>,
        "external" external: Vec<Text>,
        "skip" skip: Vec<Text>,
        "allow" allow: Vec<Text>,
        "deny" deny: Vec<Text>,
        "crds" crds: Vec<Text>,
        "kube_version" kube_version: Raw,
    }
}

/// The file and its stand-ins as they were read. Like flags, they serve both sides of a diff.
#[derive(Clone, Debug)]
pub struct ConfigFiles {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// Each with the name of its cluster, if it is for one only.
    pub stand_ins: Vec<(Option<String>, PathBuf, Vec<u8>)>,
}

impl ConfigFiles {
    /// The objects that stand in for some of this cluster's.
    pub fn stand_ins(&self, cluster: &str, files: &Files) -> Result<Vec<Node>> {
        let mut objects = Vec::new();
        for (_, path, bytes) in
            self.stand_ins.iter().filter(|(name, ..)| name.as_ref().is_none_or(|name| name == cluster))
        {
            let source = SourceText::decode(files, path, bytes.clone())?;
            objects.extend(yaml::parse_all(&source.text, source.start)?);
        }
        Ok(objects)
    }
}

impl Config {
    pub fn parse(path: &Path, bytes: Vec<u8>, files: &Files) -> Result<Self> {
        let source = SourceText::decode(files, path, bytes)?;
        if let Some(span) = yaml::unread_document(&source.text, source.start) {
            bail!(span, "{FILE_NAME} has one document only");
        }
        if let Some(repeated) = yaml::repeated_keys(&source.text, source.start).into_iter().next() {
            bail!(repeated.span, "{}", repeated.message);
        }
        let document = yaml::parse_first(&source.text, source.start, Dialect::Config)?;
        // Before anything else is read, since a later version may mean other things by it.
        match document.get("version") {
            Some(version) if version.text() == VERSION => {}
            Some(version) => {
                bail!(version.span, "`version` {} is unknown; this unitize reads version {VERSION}", version.text())
            }
            None => bail!(document.span.or(source.start), "the file must say `version: {VERSION}`"),
        }
        let config = Self::decode(&document, Rules::EXACT)?;
        // It may become the name of an output folder.
        let is_plain = |name: &str| {
            !name.starts_with('.')
                && !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if let Some((name, _)) = config.clusters.iter().find(|(name, _)| !is_plain(name)) {
            bail!(name.span, "the name of a cluster has only letters, digits, `-`, `_` and `.`");
        }
        Ok(Self { folder: path.parent().unwrap_or(path).to_owned(), ..config })
    }

    pub fn path_of(&self, path: &Text) -> PathBuf {
        paths::join(&self.folder, path.as_str())
    }

    /// Weakest first.
    pub fn settings_for(&self, cluster: &str) -> impl Iterator<Item = &Settings> {
        std::iter::once(&self.overall).chain(self.clusters.get(cluster).map(|entry| &entry.settings))
    }

    /// Each with the name of its cluster, if it is for one only.
    pub fn all_settings(&self) -> impl Iterator<Item = (Option<&str>, &Settings)> {
        let by_cluster = self.clusters.iter().map(|(name, entry)| (Some(name.as_str()), &entry.settings));
        std::iter::once((None, &self.overall)).chain(by_cluster)
    }

    pub fn variables(&self, cluster: &str) -> Result<Vec<Setting>> {
        let mut settings = Vec::new();
        for map in self.settings_for(cluster).filter_map(|settings| settings.vars.0.as_ref()) {
            settings.extend(super::overrides::from_map(map, &Layer::Config)?);
        }
        Ok(settings)
    }

    /// By its text, since YAML reads `1.30` as 1.3.
    pub fn kube_version(&self, cluster: &str) -> Result<KubeVersion> {
        let written = self.settings_for(cluster).filter_map(|settings| settings.kube_version.0.as_ref()).last();
        let parse = |node: &Node| node.text().parse().map_err(|message: String| Diagnostic::error(node.span, message));
        written.map_or(Ok(KubeVersion::default()), parse)
    }

    pub fn externals(&self, cluster: &str) -> Result<Vec<External>> {
        let texts = self.settings_for(cluster).flat_map(|settings| &settings.external);
        texts.map(|text| External::parse(text, text.span)).collect()
    }
}
