//! What the CRDs in the store tell a chart: which APIs the cluster serves, and which kinds have a namespace.

use std::collections::BTreeSet;

use super::UnitKey;
use super::store::{Content, Reader, Stored};
use crate::diag::{Span, Str};
use crate::helm_release::Scope;
use crate::kube::{Cluster, Id, Identity, promises};
use crate::template::Dependence;
use crate::yaml::Node;

const GROUP: &str = "apiextensions.k8s.io";
pub const KIND: &str = "CustomResourceDefinition";

/// All that a chart can learn from one CRD.
#[derive(Clone, PartialEq)]
pub struct Crd {
    kind: Str,
    /// Each served version, as `GROUP/VERSION` and `GROUP/VERSION/KIND`.
    apis: Vec<Str>,
    scope: Scope,
    /// The release that has it among its templates.
    templated_by: Option<UnitKey>,
}

impl Stored {
    /// `None` unless `object` is a CRD. Its group stands in the place of a namespace, so that a unit can ask for one
    /// group, and each release that templates it has an entry of its own.
    pub(super) fn of_crd(cluster: &Cluster, object: &Node, templated_by: Option<&UnitKey>) -> Option<Self> {
        let spec = object.get("spec").filter(|_| Id::of(object).is(GROUP, KIND))?;
        let (group, kind) = (spec.text_at(&["group"]), spec.text_at(&["names", "kind"]));
        let versions =
            crate::kube::crd::served_versions(object).map(|version| format!("{group}/{}", version.text_at(&["name"])));
        let crd = Crd {
            kind: kind.into(),
            apis: versions.flat_map(|version| [format!("{version}/{kind}").into(), version.into()]).collect(),
            scope: if spec.text_at(&["scope"]) == "Cluster" { Scope::Cluster } else { Scope::Namespaced },
            templated_by: templated_by.cloned(),
        };
        let maker = templated_by.map(|unit| format!(" {}/{}", unit.namespace, unit.name)).unwrap_or_default();
        let identity = Identity::new(cluster, GROUP, KIND, group, &format!("{kind}{maker}"));
        Some(Self { identity, node: Node::null(Span::NONE), content: Content::Crd(crd), is_given: true })
    }

    fn crd(&self) -> Option<&Crd> {
        if let Content::Crd(crd) = &self.content { Some(crd) } else { None }
    }
}

/// The CRDs of the cluster that one release is installed in.
pub struct Crds<'a> {
    pub store: &'a Reader<'a>,
    pub cluster: &'a Cluster,
    pub release: &'a UnitKey,
}

impl Crds<'_> {
    fn of_group(&self, group: &str) -> Identity {
        Identity::new(self.cluster, GROUP, KIND, group, "")
    }

    /// This is no read yet: [`Self::note`] makes one of the part that mattered.
    ///
    /// A CRD that the release templates is absent, as at its installation. Otherwise a chart that makes a CRD only if
    /// the cluster lacks it would never settle.
    pub fn apis(&self) -> BTreeSet<Str> {
        let all = self.store.peek(&self.of_group(promises::EVERY_NAMESPACE));
        let crds = || all.iter().filter_map(|stored| Some((&stored.identity.namespace, stored.crd()?)));
        let is_own = |crd: &Crd| crd.templated_by.as_ref() == Some(self.release);
        let own: Vec<_> = crds().filter(|(_, crd)| is_own(crd)).map(|(group, crd)| (group, &crd.kind)).collect();
        crds()
            .filter(|(group, crd)| !own.contains(&(*group, &crd.kind)))
            .flat_map(|(_, crd)| crd.apis.clone())
            .collect()
    }

    /// `None` for templates that failed, which any CRD may mend.
    pub fn note(&self, dependence: Option<&Dependence>) {
        let groups: BTreeSet<_> = match dependence.filter(|dependence| !dependence.reads_all_apis) {
            Some(Dependence { asked_apis, .. }) => {
                asked_apis.iter().filter_map(|api| api.split('/').next()).filter(|group| group.contains('.')).collect()
            }
            None => [promises::EVERY_NAMESPACE].into(),
        };
        groups.into_iter().for_each(|group| drop(self.store.list(&self.of_group(group))));
    }

    pub fn scope_of(&self, id: &Id) -> Option<Scope> {
        let in_group = self.store.list(&self.of_group(id.group()));
        in_group.into_iter().filter_map(Stored::crd).find(|crd| crd.kind == id.kind).map(|crd| crd.scope)
    }
}
