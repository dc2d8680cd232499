//! What an AppProject lets its Applications do.

use super::spec::RULES;
use super::{Destination, Glob, Slashes};
use crate::base::diag::{Result, Span, Spanned, Str};
use crate::data::kube::Id;
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Decode, record};

pub const PROJECT_KIND: &str = "AppProject";

record! {
    struct WrittenProject {
        "sourceRepos" repositories: Spanned<Vec<Str>>,
        "destinations" destinations: Spanned<Vec<Destination>>,
        "clusterResourceWhitelist" cluster_allowed: Spanned<Vec<WrittenKind>>,
        "clusterResourceBlacklist" cluster_denied: Spanned<Vec<WrittenKind>>,
        "namespaceResourceWhitelist" namespaced_allowed: Spanned<Vec<WrittenKind>>,
        "namespaceResourceBlacklist" namespaced_denied: Spanned<Vec<WrittenKind>>,
    }

    struct WrittenKind {
        "group" group: Str,
        "kind" kind: Str,
        "name" name: Str,
    }
}

/// Each question gives the place of the list that forbids something, or `None` if the project allows it.
pub struct AppProject {
    span: Span,
    repositories: Spanned<Vec<Pattern>>,
    destinations: Spanned<Vec<DestinationRule>>,
    cluster_allowed: KindList,
    cluster_denied: KindList,
    namespaced_allowed: KindList,
    namespaced_denied: KindList,
}

/// A glob, which a `!` at its start turns into a ban.
struct Pattern {
    glob: Glob,
    is_ban: bool,
}

struct DestinationRule {
    name: Pattern,
    server: Pattern,
    namespace: Pattern,
}

struct KindRule {
    group: Glob,
    kind: Glob,
    name: Option<Glob>,
}

struct KindList(Spanned<Vec<KindRule>>);

impl Pattern {
    fn new(text: &str, slashes: Slashes) -> Self {
        let slashes = if text == "*" { Slashes::Crossed } else { slashes };
        Self { glob: Glob::new(text.strip_prefix('!').unwrap_or(text), slashes), is_ban: text.starts_with('!') }
    }

    fn allows(&self, text: &str) -> bool {
        self.glob.matches(text) != self.is_ban
    }

    fn bans(&self, text: &str) -> bool {
        self.is_ban && self.glob.matches(text)
    }
}

impl KindList {
    fn new(written: Spanned<Vec<WrittenKind>>) -> Self {
        let glob = |pattern: &str| Glob::new(pattern, Slashes::Crossed);
        let rule = |WrittenKind { group, kind, name }: &WrittenKind| KindRule {
            group: glob(group),
            kind: glob(kind),
            name: (!name.is_empty()).then(|| glob(name)),
        };
        Self(Spanned::new(written.iter().map(rule).collect::<Vec<_>>(), written.span))
    }

    fn has(&self, id: &Id) -> bool {
        self.0.iter().any(|KindRule { group, kind, name }| {
            group.matches(id.group())
                && kind.matches(&id.kind)
                && name.as_ref().is_none_or(|name| name.matches(&id.name))
        })
    }
}

impl AppProject {
    pub fn read(object: &Node) -> Result<Self> {
        let written = object.get("spec").map(|spec| WrittenProject::from_node(spec, RULES)).transpose()?;
        let written = written.unwrap_or_default();
        let repositories = written.repositories.iter().map(|url| Pattern::new(&normalized_url(url), Slashes::Separate));
        let destinations = written.destinations.iter().map(|Destination { name, server, namespace }| {
            let [name, server, namespace] = [name, server, namespace].map(|text| Pattern::new(text, Slashes::Crossed));
            DestinationRule { name, server, namespace }
        });
        Ok(Self {
            span: object.at(&["metadata", "name"]).unwrap_or(object).span,
            repositories: Spanned::new(repositories.collect::<Vec<_>>(), written.repositories.span),
            destinations: Spanned::new(destinations.collect::<Vec<_>>(), written.destinations.span),
            cluster_allowed: KindList::new(written.cluster_allowed),
            cluster_denied: KindList::new(written.cluster_denied),
            namespaced_allowed: KindList::new(written.namespaced_allowed),
            namespaced_denied: KindList::new(written.namespaced_denied),
        })
    }

    pub fn forbids_repository(&self, url: &str) -> Option<Span> {
        let (url, patterns) = (normalized_url(url), &self.repositories);
        let is_allowed = patterns.iter().any(|it| it.allows(&url)) && !patterns.iter().any(|it| it.bans(&url));
        (!is_allowed).then(|| patterns.span.or(self.span))
    }

    /// `cluster` may lack its name or its server. A rule about the missing one may allow it, and does not ban it.
    pub fn forbids_destination(&self, cluster: &Destination, namespace: &str) -> Option<Span> {
        let is_allowed_by = |rule: &DestinationRule| {
            let may_allow = |pattern: &Pattern, text: &str| match text {
                "" => !pattern.glob.is_empty(),
                _ => pattern.allows(text),
            };
            (may_allow(&rule.name, &cluster.name) || may_allow(&rule.server, &cluster.server))
                && rule.namespace.allows(namespace)
        };
        let is_banned_by = |rule: &DestinationRule| {
            !is_allowed_by(rule)
                && (rule.name.bans(&cluster.name)
                    || rule.server.bans(&cluster.server) && rule.namespace.allows(namespace)
                    || rule.namespace.bans(namespace) && rule.server.allows(&cluster.server))
        };
        let rules = &self.destinations;
        (!rules.iter().any(is_allowed_by) || rules.iter().any(is_banned_by)).then(|| rules.span.or(self.span))
    }

    /// A project allows every namespaced kind and no cluster-wide one, unless it says otherwise.
    pub fn forbids_kind(&self, id: &Id, is_cluster_scoped: bool) -> Option<Span> {
        let (allowed, denied) = match is_cluster_scoped {
            true => (&self.cluster_allowed, &self.cluster_denied),
            false => (&self.namespaced_allowed, &self.namespaced_denied),
        };
        let allows_all = !is_cluster_scoped && allowed.0.span.is_none();
        if !allows_all && !allowed.has(id) {
            return Some(allowed.0.span.or(self.span));
        }
        denied.has(id).then_some(denied.0.span)
    }
}

/// As `NormalizeGitURL`: lower case, with no `.git`, and with the two forms of an SSH address made one.
fn normalized_url(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let url = url.strip_suffix(".git").unwrap_or(&url);
    if url.contains('@') && !url.contains("://") { url.replacen(':', "/", 1) } else { url.replacen("ssh://", "", 1) }
}
