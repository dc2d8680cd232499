//! `.unitize.yaml`: the flags that a team would otherwise repeat.

use std::path::{Path, PathBuf};

use super::discovery::ArgoCdConfig;
use crate::base::diag::{Diagnostic, Files, Result, Rule, bail};
use crate::base::subst::Syntax;
use crate::data::kube::{External, KubeVersion};
use crate::data::yaml::decode::{Decode, Pairs, Raw, Rules, Text, record};
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::flux::{Layer, Setting};
use crate::files::vfs::{SourceText, paths};

pub const FILE_NAME: &str = ".unitize.yaml";
const VERSION: &str = "1";

record! {
    /// The whole file. Its paths are relative to its folder.
    pub struct Config {
        ..overall: Settings;
        "version" _version: Raw,
        "mirrors" mirrors: Pairs,
        "syntax" syntax: Option<Text>,
        "argocd" argocd: ArgoCdConfig,
        "clusters" clusters: Pairs<ClusterConfig>,
        extra {
            folder: PathBuf,
        }
    }

    /// One entry of `clusters`.
    pub struct ClusterConfig {
        ..settings: Settings;
        /// The folder that Flux starts from. Without a path, the entry only adds settings to the discovered cluster of
        /// its name.
        "path" path: Option<Text>,
        /// The folder that the cluster's source holds, if that is not the whole repository.
        "source_root" source_root: Option<Text>,
    }

    /// The settings that may be given for all clusters or for one cluster.
    pub struct Settings {
        "sources" sources: Pairs,
        "vars" vars: Raw,
        "stand_ins" stand_ins: Vec<Text>,
        "external" external: Vec<Text>,
        "skip" skip: Vec<Text>,
        /// Each is the id of a rule, or a map that limits one to some files or objects.
        "allow" allow: Vec<Raw>,
        "deny" deny: Vec<Text>,
        "crds" crds: Vec<Text>,
        "policies" policies: Vec<Text>,
        "kube_version" kube_version: Raw,
    }
}

/// The settings file and its `stand_ins` files, as they were read. Like flags, they apply to both sides of a diff.
#[derive(Clone, Debug)]
pub struct ConfigFiles {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub stand_ins: Vec<StandIn>,
}

/// A file of objects that take the place of objects that only the cluster has.
#[derive(Clone, Debug)]
pub struct StandIn {
    /// The one cluster that the file is for. `None` means every cluster.
    pub cluster: Option<String>,
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl ConfigFiles {
    /// The objects in the `stand_ins` files that apply to this cluster.
    pub fn stand_ins(&self, cluster: &str, files: &Files) -> Result<Vec<Node>> {
        let mut objects = Vec::new();
        for StandIn { path, bytes, .. } in
            self.stand_ins.iter().filter(|stand_in| stand_in.cluster.as_ref().is_none_or(|name| name == cluster))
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
        // The version is checked before anything else is read, since a later version may give other meanings to the
        // fields.
        match document.get("version") {
            Some(version) if version.text() == VERSION => {}
            Some(version) => {
                bail!(version.span, "`version` {} is unknown; this unitize reads version {VERSION}", version.text())
            }
            None => bail!(document.span.or(source.start), "the file must say `version: {VERSION}`"),
        }
        let config = Self::decode(&document, Rules::EXACT)?;
        // A cluster's name may become the name of an output folder.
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

    /// The settings that apply to `cluster`, weakest first.
    pub fn settings_for(&self, cluster: &str) -> impl Iterator<Item = &Settings> {
        std::iter::once(&self.overall).chain(self.clusters.get(cluster).map(|entry| &entry.settings))
    }

    /// Every block of settings, each with the name of its cluster if it is for one cluster only.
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

    /// The version is parsed from its text, since YAML reads `1.30` as the number 1.3.
    pub fn kube_version(&self, cluster: &str) -> Result<KubeVersion> {
        let written = self.settings_for(cluster).filter_map(|settings| settings.kube_version.0.as_ref()).last();
        let parse = |node: &Node| node.text().parse().map_err(|message: String| Diagnostic::error(node.span, message));
        written.map_or(Ok(KubeVersion::default()), parse)
    }

    pub fn syntax(&self) -> Result<Option<Syntax>> {
        let Some(text) = &self.syntax else { return Ok(None) };
        match text.as_str() {
            "both" => Ok(Some(Syntax::Both)),
            "flux" => Ok(Some(Syntax::Flux)),
            "angle" => Ok(Some(Syntax::Angle)),
            _ => bail!(text.span, "`syntax` must be both, flux or angle"),
        }
    }

    /// Whether a unit of this cluster that is not rendered makes a run fail.
    pub fn denies_gaps(&self, cluster: &str) -> bool {
        let id = Rule::NotRendered.id();
        let allows =
            |settings: &Settings| settings.allow.iter().flat_map(|entry| &entry.0).any(|entry| entry.text() == id);
        let denies = |settings: &Settings| settings.deny.iter().any(|denied| denied.value == id);
        let deciding = self.settings_for(cluster).filter(|settings| allows(settings) || denies(settings));
        deciding.last().is_some_and(|settings| !allows(settings))
    }

    pub fn externals(&self, cluster: &str) -> Result<Vec<External>> {
        let texts = self.settings_for(cluster).flat_map(|settings| &settings.external);
        texts.map(|text| External::parse(text, text.span)).collect()
    }
}
