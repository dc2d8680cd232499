//! The objects that a binding's `paramRef` names.

use foldhash::HashMap;

use super::defaults;
use crate::commands::check::Extent;
use crate::commands::check::inventory::{Inventory, namespace_of};
use crate::commands::check::schema::{Scope, split};
use crate::commands::check::selectors::{self, Labels};
use crate::commands::check::subject::Subject;
use crate::data::kube::{Cluster, Id, Identity};
use crate::data::yaml::Node;

/// An object that a policy reads as `params`.
pub struct Parameter {
    pub object: Node,
    /// Whether a message may quote it.
    pub is_public: bool,
}

/// What a `paramRef` leads to.
pub enum Found<'p> {
    Objects(Vec<&'p Parameter>),
    /// The cluster is known to have none.
    Nothing,
    Unknown,
}

/// All objects of one policy's `paramKind`.
pub struct Parameters<'a> {
    group: &'a str,
    kind: &'a str,
    is_cluster_scoped: bool,
    /// By namespace, then by name.
    objects: HashMap<String, std::collections::BTreeMap<String, Parameter>>,
}

impl<'a> Parameters<'a> {
    /// `given` holds the objects of `--policies`, which win over those of the cluster.
    pub fn gather(kind: &'a Node, cluster: &Cluster, inventory: &Inventory, given: &[Node]) -> Self {
        let (group, kind) = (split(kind.text_at(&["apiVersion"])).0, kind.text_at(&["kind"]));
        let mut found = Vec::new();
        for product in inventory.of_kind(group, kind).filter(|product| product.unit.unit.target == *cluster) {
            let node = &product.manifest.node;
            found.push((node, product.unit.view(product.manifest).masked(node) == *node));
        }
        found.extend(given.iter().filter(|node| Id::of(node).is(group, kind)).map(|node| (node, kind != "Secret")));
        let is_cluster_scoped = match inventory.schemas.scope(group, kind) {
            Some(scope) => scope == Scope::Cluster,
            None => found.iter().all(|(node, _)| Id::of(node).namespace.is_empty()),
        };
        let mut parameters = Self { group, kind, is_cluster_scoped, objects: HashMap::default() };
        for (node, is_public) in found {
            let id = Id::of(node);
            let namespace = if is_cluster_scoped { "" } else { namespace_of(&id) };
            let parameter = Parameter { object: defaults::as_stored(node, inventory.schemas), is_public };
            parameters.objects.entry(namespace.into()).or_default().insert(id.name.to_string(), parameter);
        }
        parameters
    }

    /// A reference with no namespace looks in that of the object under admission, which is `own_namespace`.
    pub fn find(&self, reference: &Node, own_namespace: &str, subject: &Subject, inventory: &Inventory) -> Found<'_> {
        let namespace = match reference.text_at(&["namespace"]) {
            _ if self.is_cluster_scoped => "",
            "" => own_namespace,
            named => named,
        };
        let (name, here) = (reference.text_at(&["name"]), self.objects.get(namespace));
        let found: Vec<_> = match reference.get("selector") {
            Some(selector) => {
                let is_selected =
                    |own: &&Parameter| selectors::matches(selector, Labels::of(&own.object)) == Some(true);
                here.into_iter().flat_map(|all| all.values()).filter(is_selected).collect()
            }
            None => here.and_then(|all| all.get(name)).into_iter().collect(),
        };
        if !found.is_empty() {
            return Found::Objects(found);
        }
        let wanted = Identity::new(&subject.unit.unit.target, self.group, self.kind, namespace, name);
        let may_exist = inventory.extent != Extent::Whole
            || inventory.has(&wanted)
            || inventory.may_come_from_chart(&wanted)
            || subject.policy.is_external(&subject.unit.unit, subject.root, &wanted);
        if may_exist { Found::Unknown } else { Found::Nothing }
    }
}
