//! The cluster generator: a row for each cluster that Argo CD knows.

use std::collections::BTreeMap;

use super::generators::Generation;
use super::parameters::{flattened, normalized, put};
use super::spec::ClusterGenerator;
use crate::base::diag::{Result, Rule, Span};
use crate::controllers::application::clusters::IN_CLUSTER_NAME;
use crate::controllers::application::{IN_CLUSTER_SERVER, KnownCluster};
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;

const HOW_TO_NAME_CLUSTERS: &str = "describe the clusters in .unitize.yaml: \
    {version: 1, argocd: {destinations: {NAME: {labels: {KEY: VALUE}, annotations: {KEY: VALUE}}}}}";

impl Generation<'_> {
    pub fn clusters(&mut self, generator: &ClusterGenerator, span: Span) -> Result<Vec<Node>> {
        let known = self.surroundings.clusters(span)?;
        if known.is_empty() {
            self.warn_of_missing_clusters(generator, span)?;
        }
        let mut by_name = BTreeMap::new();
        for cluster in known {
            if generator.selector.matches(cluster.labels.as_ref())? {
                by_name.insert(cluster.name.value.clone(), cluster);
            }
        }
        let mut chosen: Vec<_> = by_name.into_values().collect();
        if generator.selector.is_empty() && chosen.iter().all(|cluster| cluster.server.value != IN_CLUSTER_SERVER) {
            let (name, server) = (Text::new(IN_CLUSTER_NAME, span), Text::new(IN_CLUSTER_SERVER, span));
            chosen.push(KnownCluster { name, server, project: Text::default(), labels: None, annotations: None });
        }
        let mut rows = Vec::new();
        for cluster in &chosen {
            let row = row_of(cluster, span);
            let mut row = if self.expander.uses_go_templates() { row } else { flattened(&row) };
            self.add_values(&mut row, &generator.values)?;
            rows.push(row);
        }
        Ok(if generator.is_flat_list { vec![Node::record([("clusters", Node::list(rows, span))], span)] } else { rows })
    }

    /// A set that selects clusters or reads their metadata is written for Secrets, which the run then lacks.
    fn warn_of_missing_clusters(&self, generator: &ClusterGenerator, span: Span) -> Result<()> {
        let reads_metadata = |text: &str| text.contains("metadata.annotations") || text.contains("metadata.labels");
        let mut needs_secret = generator.values.iter().any(|(_, value)| reads_metadata(value));
        if let Some(template) = &self.spec.template.0 {
            template.for_each_text(&mut |_, text| needs_secret |= text.contains("{{") && reads_metadata(text));
        }
        if !generator.selector.is_empty() {
            let message = "no Secret of a cluster is known, so this generator selects none";
            self.surroundings.warn(Rule::PartlyKnown.warning(span, message).with_help(HOW_TO_NAME_CLUSTERS));
        } else if needs_secret {
            let message = "it reads the labels or annotations of clusters, and no Secret of a cluster is known";
            return Err(Rule::NotRendered.error(span, message).with_help(HOW_TO_NAME_CLUSTERS));
        }
        Ok(())
    }
}

/// The values from a Secret's data are placed at the generator, so that no message quotes the Secret.
fn row_of(cluster: &KnownCluster, span: Span) -> Node {
    let text = |text: &str| Node::string(text, span);
    let fields = [
        ("name", text(&cluster.name)),
        ("nameNormalized", text(&normalized(&cluster.name))),
        ("server", text(&cluster.server)),
        ("project", text(&cluster.project)),
    ];
    let mut row = Node::record(fields, span);
    let metadata = [("labels", &cluster.labels), ("annotations", &cluster.annotations)];
    let metadata = Node::record(metadata.into_iter().filter_map(|(key, map)| Some((key, map.clone()?))), span);
    if !metadata.is_empty() {
        put(&mut row, "metadata", metadata);
    }
    row
}
