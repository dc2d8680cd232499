//! Cuts the templates' output into documents, and orders and frames them as Helm does.

use super::trace::Trace;
use crate::base::diag::{Diagnostic, Result, Span, Str};
use crate::base::go::path::Glob;
use crate::data::yaml::decode::{Decode, Pairs, Rules, record};
use crate::data::yaml::{self, Dialect};
use crate::engines::template::marks::Marks;

const INSTALL_ORDER: &str = "\
    PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget ServiceAccount \
    Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole \
    ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList RoleBinding RoleBindingList Service DaemonSet \
    Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress \
    APIService MutatingWebhookConfiguration ValidatingWebhookConfiguration";

/// What a release consists of: CRDs, then resources, then hooks and tests, each in the order of installation.
pub type Manifests = Vec<Document>;

#[derive(Clone)]
pub struct Document {
    /// Such as `web/charts/db/templates/service.yaml`.
    pub source: Str,
    /// As the template printed it. A file of `crds/` is not cut, so it may hold several objects.
    pub text: String,
    pub role: Role,
    pub trace: Trace,
    /// Empty unless the request asked for marks.
    pub marks: Marks,
    kind: Str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A file of `crds/`.
    Crd,
    Resource,
    Hook,
    /// A hook that has the event `test`.
    Test,
}

record! {
    /// What Helm reads of each document, and so all that it checks beyond the syntax.
    struct Head {
        "apiVersion" _api_version: Str,
        "kind" kind: Str,
        "metadata" metadata: HeadMetadata,
    }

    struct HeadMetadata {
        "name" _name: Str,
        "annotations" annotations: Pairs<Str>,
    }
}

/// Which documents beside the resources are wanted.
pub struct Extras {
    pub has_crds: bool,
    pub has_hooks: bool,
    /// Whether any of the hooks is a test.
    pub has_tests: bool,
}

impl Extras {
    pub fn keep(&self, documents: &mut Manifests) {
        documents.retain(|document| match document.role {
            Role::Crd => self.has_crds,
            Role::Resource => true,
            Role::Hook => self.has_hooks,
            Role::Test => self.has_hooks && self.has_tests,
        });
    }
}

impl Document {
    pub(super) fn crd(source: Str, text: String, trace: Trace) -> Self {
        Self { source, text, role: Role::Crd, trace, marks: Marks::default(), kind: Str::new() }
    }

    pub fn is_hook(&self) -> bool {
        matches!(self.role, Role::Hook | Role::Test)
    }

    /// The pieces of the document as Helm prints it: after a separator, and a comment that names its template.
    pub fn framed(&self) -> [&str; 5] {
        ["---\n# Source: ", &self.source, "\n", &self.text, "\n"]
    }
}

/// The documents of one template's output. An error's offset counts from `output`.
pub(super) fn read(source: &Str, output: &[u8], marks: &Marks, trace: &Trace) -> Result<Vec<Document>> {
    let output = str::from_utf8(output)
        .map_err(|error| Diagnostic::error(Span::NONE.plus(error.valid_up_to()), "the output is not UTF-8"))?;
    let mut documents = Vec::new();
    for (offset, text) in split(output) {
        let node = yaml::parse_first(text, Span::NONE.plus(offset), Dialect::Config)?;
        let Head { kind, metadata, .. } = Head::from_node(&node, Rules::LENIENT)?;
        let role = metadata.annotations.get("helm.sh/hook").map_or(Some(Role::Resource), |events| hook_role(events));
        if let Some(role) = role {
            documents.push(Document {
                source: source.clone(),
                text: text.into(),
                role,
                trace: trace.from(offset),
                marks: marks.slice(offset..offset + text.len()),
                kind,
            });
        }
    }
    Ok(documents)
}

/// `None` if Helm does not know one of the events, and so drops the document.
fn hook_role(events: &str) -> Option<Role> {
    events.split(',').try_fold(Role::Hook, |role, event| match event.trim().to_lowercase().split_once('-') {
        Some(("pre" | "post", "install" | "upgrade" | "delete" | "rollback")) => Some(role),
        Some(("test", "success")) => Some(Role::Test),
        _ => event.trim().eq_ignore_ascii_case("test").then_some(Role::Test),
    })
}

/// Cuts at each `---` that starts a line, with the white space around it. The last part keeps the space at its end.
fn split(text: &str) -> Vec<(usize, &str)> {
    let is_space = |c: char| c.is_ascii_whitespace();
    let start = text.trim_start();
    let mut rest = start.strip_prefix("---").map_or(start, |after| after.trim_start_matches(is_space));
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let (part, after) = match memchr::memmem::find(rest.as_bytes(), b"\n---") {
            Some(at) => (rest[..at].trim_end_matches(is_space), &rest[at + "\n---".len()..]),
            None => (rest, ""),
        };
        let trimmed = part.trim_start();
        if !trimmed.is_empty() {
            parts.push((text.len() - rest.len() + part.len() - trimmed.len(), trimmed));
        }
        rest = after.trim_start_matches(is_space);
    }
    parts
}

/// Hooks last; then by kind, by template, and as they were. Kinds that Helm does not know come last, by name.
pub(super) fn sort(documents: &mut [Document]) {
    let known: Vec<_> = INSTALL_ORDER.split(' ').collect();
    documents.sort_by_cached_key(|document| {
        let rank = known.iter().position(|kind| document.kind == *kind).unwrap_or(known.len());
        (document.is_hook(), rank, document.kind.clone(), document.source.clone())
    });
}

/// What `helm template` prints. It trims the space before the first hook, and no other.
pub fn stream(documents: &[Document]) -> String {
    let (resources, hooks) = documents.split_at(documents.partition_point(|document| !document.is_hook()));
    let mut text = resources.iter().flat_map(Document::framed).collect::<Vec<_>>().concat();
    text.truncate(text.trim_end().len());
    text.push('\n');
    text.extend(hooks.iter().flat_map(Document::framed));
    text
}

/// `--show-only`: cuts the stream again, and keeps the parts whose source, less the chart's name, fits a pattern.
pub fn show_only(stream: &str, patterns: &[String]) -> Result<String> {
    fn source_of(part: &str) -> Option<&str> {
        part.split_once("# Source: ")?.1.split_once('/')?.1.lines().next()
    }
    let (parts, mut shown) = (split(stream), String::new());
    for pattern in patterns {
        let glob = Glob::parse(&pattern.replace(std::path::MAIN_SEPARATOR, "/"));
        let fits = |part: &str| glob.as_ref().zip(source_of(part)).is_some_and(|(glob, source)| glob.matches(source));
        let before = shown.len();
        shown.extend(parts.iter().filter(|(_, part)| fits(part)).flat_map(|(_, part)| ["---\n", part, "\n"]));
        if shown.len() == before {
            let sources = parts.iter().filter_map(|(_, part)| source_of(part));
            let error = Diagnostic::general(format!("no template `{pattern}` printed anything"));
            return Err(error.with_optional_help(crate::base::diag::did_you_mean(pattern, sources)));
        }
    }
    Ok(shown)
}
