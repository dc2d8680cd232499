//! What the store and the settings file say of the Argo CD that a unit belongs to.

use std::sync::Arc;

use crate::base::cache::Cache;
use crate::base::diag::{Result, Rule, Span, Str};
use crate::controllers::application::{Destinations, KnownCluster, SETTINGS_NAME, Settings, USUAL_NAMESPACES};
use crate::data::kube::{Cluster, Identity};
use crate::data::yaml::decode::Text;
use crate::engines::flux::{sops, unknown};
use crate::render::kinds::Context;
use crate::render::store::Content;
use crate::render::{Project, Unit};

/// What all Applications of a run share.
#[derive(Default)]
pub struct Shared {
    destinations: Cache<Cluster, Arc<Destinations>>,
}

/// One installation of Argo CD.
pub struct Instance {
    /// Where its `argocd-cm` is. Without one, that is taken to be the unit's own namespace.
    pub namespace: Str,
    pub settings: Settings,
    /// Whether the run has its `argocd-cm`. The settings are the defaults otherwise.
    pub is_known: bool,
}

impl Instance {
    pub fn of(context: &Context, unit: &Unit) -> Result<Self> {
        let own = unit.key.namespace.as_str();
        for namespace in std::iter::once(own).chain(USUAL_NAMESPACES.into_iter().filter(|usual| *usual != own)) {
            let identity = Identity::new(&unit.key.cluster, "", "ConfigMap", namespace, SETTINGS_NAME);
            if let Some(stored) = context.store.get(identity)
                && matches!(stored.content, Content::Known { .. })
            {
                let settings = Settings::read(&stored.node, context.project.files())?;
                return Ok(Self { namespace: namespace.into(), settings, is_known: true });
            }
        }
        Ok(Self { namespace: own.into(), settings: Settings::default(), is_known: false })
    }

    /// An Application outside Argo CD's namespace has its own before its name.
    pub fn name_of(&self, unit: &Unit) -> Text {
        let written = unit.object.as_ref().map_or("", |object| object.text_at(&["metadata", "namespace"]));
        if written.is_empty() || written == self.namespace {
            return Text::new(unit.key.name.clone(), unit.span);
        }
        Text::new(format!("{written}_{}", unit.key.name), unit.span)
    }

    /// Those that have a Secret, then those of the settings file. `span` is where they are asked for.
    pub fn clusters(&self, context: &Context, unit: &Unit, span: Span) -> Result<Vec<KnownCluster>> {
        let (project, mut clusters) = (context.project, Vec::new());
        for stored in context.store.list(&Identity::new(&unit.key.cluster, "", "Secret", &self.namespace, "")) {
            if KnownCluster::of(&stored.node).is_some() {
                clusters.extend(KnownCluster::of(&stored.readable(project.sources.keyring.as_deref())?.0));
            }
        }
        let described = project.config.argocd.described_clusters(Some(&unit.key.cluster.name));
        let is_hidden = |text: &Text| sops::is_ciphertext(text) || unknown::is_in(text);
        if let Some(hidden) = clusters.iter().find(|cluster| is_hidden(&cluster.name) || is_hidden(&cluster.server))
            && described.is_empty()
        {
            let error = Rule::NotRendered.error(span, "the name or the server of a cluster is encrypted or unknown");
            let help = "use --sops decrypt, or describe the clusters under `argocd.destinations` in .unitize.yaml";
            return Err(error.with_related(hidden.name.span, "its Secret").with_help(help));
        }
        clusters.retain(|cluster| !is_hidden(&cluster.name) && !is_hidden(&cluster.server));
        clusters.extend(described);
        Ok(clusters)
    }
}

/// A unit's target must be known before anything is rendered, so only the Secrets that the run starts with count.
pub fn destinations(project: &Project, cluster: &Cluster) -> Arc<Destinations> {
    let cache = &project.shared.destinations;
    cache.get(cluster).unwrap_or_else(|| {
        let objects = project.given_objects().filter(|(identity, _)| identity.cluster == *cluster);
        let given = objects.filter_map(|(_, object)| KnownCluster::of(object));
        let all = given.chain(project.config.argocd.described_clusters(Some(&cluster.name)));
        cache.insert(cluster.clone(), Arc::new(all.collect()))
    })
}
