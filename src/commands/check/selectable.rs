//! The pods and Services of a cluster, indexed for the selectors of other objects.

use foldhash::HashMap;

use super::inventory::{Inventory, Product, namespace_of};
use super::selectors::{self, Labels};
use crate::data::kube::pods::{self, list};
use crate::data::kube::{Cluster, Manifest};
use crate::data::yaml::{Entry, Node};

pub const MONITORING: &str = "monitoring.coreos.com";

/// What a selector picks among.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Pod,
    Service,
}

/// A workload or a Service.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub product: Product<'a>,
    /// The node with the `metadata` and `spec` that count: the pod template, or the Service itself.
    pub holder: &'a Node,
}

/// The selector of one object.
pub struct Selection<'a> {
    pub target: Target,
    /// The labels that must be equal. There is at least one.
    pub labels: &'a [Entry],
    /// The whole selector, if it is of the form that has `matchExpressions`.
    selector: Option<&'a Node>,
    pub namespace: &'a str,
}

impl<'a> Selection<'a> {
    /// `None` if the object has no selector by equal labels, or looks into more than one namespace.
    pub fn of(manifest: &'a Manifest) -> Option<Self> {
        let (id, spec) = (&manifest.id, manifest.node.get("spec")?);
        let (target, selector) = match (id.group(), id.kind.as_str()) {
            ("", "Service") if spec.text_at(&["type"]) != "ExternalName" => (Target::Pod, None),
            ("policy", "PodDisruptionBudget") | (MONITORING, "PodMonitor") => {
                (Target::Pod, Some(spec.get("selector")?))
            }
            ("networking.k8s.io", "NetworkPolicy") => (Target::Pod, Some(spec.get("podSelector")?)),
            (MONITORING, "ServiceMonitor") => (Target::Service, Some(spec.get("selector")?)),
            _ => return None,
        };
        let labels = selector.map_or(spec.get("selector"), |selector| selector.get("matchLabels"))?.entries();
        let namespace = match spec.get("namespaceSelector").map_or(&[][..], |own| list(own, "matchNames")) {
            _ if spec.text_at(&["namespaceSelector", "any"]) == "true" => return None,
            [] => namespace_of(id),
            [only] => only.text(),
            _ => return None,
        };
        (!labels.is_empty()).then_some(Self { target, labels, selector, namespace })
    }

    fn matches(&self, candidate: &Candidate) -> bool {
        let labels = Labels::of(candidate.holder);
        selectors::has_all(self.labels, labels) != Some(false)
            && self.selector.is_none_or(|selector| selectors::matches(selector, labels) != Some(false))
    }
}

type Place<'a> = (&'a Cluster, Target, &'a str);

/// All candidates by cluster, target and namespace, then by the key and value of each of their labels.
#[derive(Default)]
pub struct Selectable<'a> {
    by_place: HashMap<Place<'a>, Vec<Candidate<'a>>>,
    by_label: HashMap<(Place<'a>, &'a str, &'a str), Vec<Candidate<'a>>>,
}

impl<'a> Selectable<'a> {
    pub fn new(inventory: &Inventory<'a>) -> Self {
        let mut index = Self::default();
        for product in inventory.products() {
            let manifest = product.manifest;
            let (target, holder) = match pods::template(manifest) {
                Some(template) => (Target::Pod, template),
                None if manifest.id.is("", "Service") => (Target::Service, &manifest.node),
                None => continue,
            };
            let (place, candidate) =
                ((&product.unit.unit.target, target, namespace_of(&manifest.id)), Candidate { product, holder });
            index.by_place.entry(place).or_default().push(candidate);
            for label in holder.at(&["metadata", "labels"]).map_or(&[][..], Node::entries) {
                index.by_label.entry((place, &label.key, label.value.text())).or_default().push(candidate);
            }
        }
        index
    }

    /// Only those that have the selection's rarest label are tried.
    pub fn selected_by(&self, cluster: &'a Cluster, selection: &Selection<'a>) -> impl Iterator<Item = &Candidate<'a>> {
        let place = (cluster, selection.target, selection.namespace);
        let having = |label: &'a Entry| {
            self.by_label.get(&(place, label.key.as_str(), label.value.text())).map_or(&[][..], Vec::as_slice)
        };
        let fewest = selection.labels.iter().map(having).min_by_key(|candidates| candidates.len());
        fewest.unwrap_or_default().iter().filter(|candidate| selection.matches(candidate))
    }

    /// All that the selection picks among, selected or not.
    pub fn open_to(&self, cluster: &'a Cluster, selection: &Selection<'a>) -> &[Candidate<'a>] {
        self.by_place.get(&(cluster, selection.target, selection.namespace)).map_or(&[], Vec::as_slice)
    }
}
