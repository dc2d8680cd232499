//! What the ConfigMap `argocd-cm` changes.

use std::sync::Arc;

use super::{Glob, Slashes, Tool};
use crate::base::diag::{Files, Result, Str};
use crate::data::kube::Id;
use crate::data::yaml::decode::{Decode, Rules, record};
use crate::data::yaml::{self, Dialect, Entry, Node};

pub const SETTINGS_NAME: &str = "argocd-cm";
/// Where the usual installations put Argo CD. An Application that names no namespace is taken to be in the first.
pub const USUAL_NAMESPACES: [&str; 3] = ["argocd", "openshift-gitops", "argo-cd"];

const IGNORE_PREFIX: &str = "resource.customizations.ignoreDifferences.";

/// How Argo CD marks an object as an Application's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tracking {
    Annotation,
    Label,
    Both,
}

/// The default is an installation whose `argocd-cm` is empty.
pub struct Settings {
    pub(super) tracking: Tracking,
    pub(super) label_key: Str,
    pub(super) installation_id: Str,
    pub(super) evaluates_jsonnet: bool,
    /// The rules for fields whose differences do not count, in the shape of an Application's `ignoreDifferences`.
    pub ignored_differences: Vec<Node>,
    data: Option<Node>,
    exclusions: Vec<KindFilter>,
    inclusions: Vec<KindFilter>,
}

record! {
    /// An entry of `resource.exclusions` or `resource.inclusions`.
    struct WrittenFilter {
        "apiGroups" groups: Vec<Str>,
        "kinds" kinds: Vec<Str>,
        "clusters" servers: Vec<Str>,
    }
}

/// An empty list matches anything.
struct KindFilter {
    groups: Vec<Glob>,
    kinds: Vec<Str>,
    servers: Vec<Glob>,
}

impl KindFilter {
    fn new(WrittenFilter { groups, kinds, servers }: WrittenFilter) -> Self {
        let globs = |patterns: Vec<Str>| patterns.iter().map(|pattern| Glob::new(pattern, Slashes::Crossed)).collect();
        Self { groups: globs(groups), kinds, servers: globs(servers) }
    }

    fn is_for(&self, server: &str) -> bool {
        self.servers.is_empty() || self.servers.iter().any(|glob| glob.matches(server))
    }

    fn matches(&self, id: &Id, server: &str) -> bool {
        (self.kinds.is_empty() || self.kinds.iter().any(|kind| kind == "*" || *kind == id.kind))
            && (self.groups.is_empty() || self.groups.iter().any(|glob| glob.matches(id.group())))
            && self.is_for(server)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tracking: Tracking::Annotation,
            label_key: "app.kubernetes.io/instance".into(),
            installation_id: Str::new(),
            evaluates_jsonnet: true,
            ignored_differences: Vec::new(),
            data: None,
            exclusions: Vec::new(),
            inclusions: Vec::new(),
        }
    }
}

impl Settings {
    pub fn read(config_map: &Node, files: &Files) -> Result<Self> {
        let Some(data) = config_map.get("data") else { return Ok(Self::default()) };
        let mut settings = Self { data: Some(data.clone()), ..Self::default() };
        settings.tracking = match data.text_at(&["application.resourceTrackingMethod"]) {
            "label" => Tracking::Label,
            "annotation+label" => Tracking::Both,
            _ => Tracking::Annotation,
        };
        let label_key = data.text_at(&["application.instanceLabelKey"]);
        if !label_key.is_empty() {
            settings.label_key = label_key.into();
        }
        settings.installation_id = data.text_at(&["installationID"]).into();
        settings.evaluates_jsonnet = !settings.is_off("jsonnet.enable");
        settings.exclusions = filters(data.get("resource.exclusions"), files)?;
        settings.inclusions = filters(data.get("resource.inclusions"), files)?;
        for entry in data.entries() {
            if let Some(group_and_kind) = entry.key.strip_prefix(IGNORE_PREFIX) {
                settings.ignored_differences.push(ignore_rule(group_and_kind, &entry.value, files)?);
            }
        }
        Ok(settings)
    }

    fn text(&self, key: &str) -> &str {
        self.data.as_ref().map_or("", |data| data.text_at(&[key]))
    }

    fn is_off(&self, key: &str) -> bool {
        !matches!(self.text(key), "" | "true")
    }

    pub(super) fn is_on(&self, tool: Tool) -> bool {
        match tool {
            Tool::Directory => true,
            Tool::Helm => !self.is_off("helm.enable"),
            Tool::Kustomize => !self.is_off("kustomize.enable"),
        }
    }

    /// The flags of `kustomize build`. A source that asks for a `version` of kustomize gets those of that version.
    pub(super) fn build_flags(&self, version: &str) -> &str {
        match version {
            "" => self.text("kustomize.buildOptions"),
            _ => self.text(&format!("kustomize.buildOptions.{version}")),
        }
    }

    /// Whether Argo CD neither watches nor applies objects of this kind in the cluster at `server`.
    pub(super) fn excludes(&self, id: &Id, server: &str) -> bool {
        let is_always_excluded = matches!(
            (id.group(), id.kind.as_str()),
            ("events.k8s.io" | "metrics.k8s.io", _) | ("", "Event") | ("coordination.k8s.io", "Lease")
        );
        let is_listed = |filters: &[KindFilter]| filters.iter().any(|filter| filter.matches(id, server));
        is_always_excluded
            || is_listed(&self.exclusions)
            || self.inclusions.iter().any(|filter| filter.is_for(server)) && !is_listed(&self.inclusions)
    }
}

fn parse_value(value: &Node, files: &Files) -> Result<Node> {
    let text = Arc::new(value.value_text().to_string());
    yaml::parse_first(&text, files.add_embedded(value.span, text.clone()), Dialect::Config)
}

fn filters(value: Option<&Node>, files: &Files) -> Result<Vec<KindFilter>> {
    let Some(value) = value else { return Ok(Vec::new()) };
    let written = Vec::<WrittenFilter>::from_node(&parse_value(value, files)?, Rules::LENIENT)?;
    Ok(written.into_iter().map(KindFilter::new).collect())
}

/// `group_and_kind` is `all`, `KIND` or `GROUP_KIND`.
fn ignore_rule(group_and_kind: &str, value: &Node, files: &Files) -> Result<Node> {
    let (group, kind) = match group_and_kind {
        "all" => ("*", "*"),
        _ => group_and_kind.split_once('_').unwrap_or(("", group_and_kind)),
    };
    let mut rule = parse_value(value, files)?;
    for (key, text) in [("group", group), ("kind", kind)] {
        rule.ensure_map(&[]).put(Entry::with_string_key(key, Node::string(text, value.span)));
    }
    Ok(rule)
}
