//! A namespace that nothing makes, although one of nearly that name exists.

use std::sync::OnceLock;

use foldhash::HashSet;

use super::needs::HELM;
use crate::base::typos::{TypoIndex, is_typo};
use crate::commands::check::inventory::Inventory;
use crate::commands::check::subject::{Subject, quote};
use crate::commands::check::{Extent, Rule};
use crate::data::kube::Identity;
use crate::data::yaml::Node;
use crate::render::Rendered;

const ALWAYS_THERE: [&str; 5] = ["default", "flux-system", "kube-node-lease", "kube-public", "kube-system"];

/// The namespaces that a cluster has, or that its units make.
pub struct Namespaces<'a> {
    names: Vec<&'a str>,
    set: HashSet<&'a str>,
    typos: OnceLock<TypoIndex>,
}

/// Where a HelmRelease installs, if that is not where it is.
fn release_target(object: &Node) -> Option<&Node> {
    object.at(&["spec", "targetNamespace"]).filter(|_| object.at(&["spec", "kubeConfig"]).is_none())
}

impl<'a> Namespaces<'a> {
    pub fn new(units: &[&'a Rendered]) -> Self {
        let made = units.iter().flat_map(|unit| &unit.manifests).filter_map(|manifest| match &manifest.id {
            id if id.is("", "Namespace") => Some(id.name.as_str()),
            id if id.is(HELM, "HelmRelease")
                && manifest.node.text_at(&["spec", "install", "createNamespace"]) == "true" =>
            {
                release_target(&manifest.node).map(Node::text)
            }
            _ => None,
        });
        let definitions = units.iter().map(|rendered| &rendered.unit);
        let created = definitions.filter_map(|unit| unit.description().lifecycle.created_namespace(unit.definition()));
        let names: Vec<_> = made.chain(created).chain(ALWAYS_THERE).collect();
        Self { set: names.iter().copied().collect(), names, typos: OnceLock::new() }
    }

    fn meant_by(&self, name: &str) -> Option<&'a str> {
        if self.set.contains(name) {
            return None;
        }
        let typos = self.typos.get_or_init(|| TypoIndex::new(self.names.iter().copied()));
        typos.candidates(name).map(|at| self.names[at]).find(|own| is_typo(own, name))
    }

    pub fn check(&self, subject: &Subject, inventory: &Inventory) {
        let (root, id) = (subject.root, &subject.manifest.id);
        let own = root.at(&["metadata", "namespace"]).filter(|_| !inventory.schemas.is_cluster_scoped(id));
        for node in own.into_iter().chain(release_target(root).filter(|_| id.is(HELM, "HelmRelease"))) {
            let Some(meant) = self.meant_by(node.text()) else { continue };
            let target = Identity::new(&subject.unit.unit.target, "", "Namespace", "", node.text());
            if subject.view.is_secret(node) || subject.policy.is_external(&subject.unit.unit, root, &target) {
                continue;
            }
            let shown =
                inventory.get(&target.named(meant)).map(|found| found.first.unit.view(found.first.manifest).id());
            let meant = quote(shown.as_ref().map_or(meant, |id| &id.name));
            let message = format!("no unit produces the namespace {}, but there is {meant}", subject.quote(node));
            let finding = Rule::DanglingReference.error(node.span, message).with_help("make the two names the same");
            subject.report_on(node, if inventory.extent == Extent::Part { finding.into_warning() } else { finding });
        }
    }
}
