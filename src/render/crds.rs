//! What the CRDs in the store tell a chart: which APIs the cluster serves, and which kinds have a namespace.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::store::{Content, Reader, Stored};
use super::{Input, Project, UnitKey};
use crate::base::diag::{Span, Str};
use crate::controllers::helm_release::Scope;
use crate::data::kube::{Cluster, Id, Identity, pods, promises};
use crate::data::yaml::{self, Node};
use crate::engines::template::Dependence;
use crate::files::vfs::{SourceText, Tree};

const GROUP: &str = "apiextensions.k8s.io";
pub const KIND: &str = "CustomResourceDefinition";
/// In the place of the kind, for the entry that only says that a custom kind has no namespace.
const CLUSTER_SCOPED: &str = "ClusterScopedKind";

/// All that a chart can learn from one CRD.
#[derive(Clone, PartialEq)]
pub struct Crd {
    kind: Str,
    /// Each served version, as `GROUP/VERSION` and `GROUP/VERSION/KIND`.
    apis: Vec<Str>,
    scope: Scope,
    /// The release that has the CRD among its templates.
    templated_by: Option<UnitKey>,
}

impl Stored {
    /// Nothing unless `object` is a CRD. Its group stands in the place of a namespace, so that a unit can ask for one
    /// group, and each release that templates it has an entry of its own.
    pub(super) fn of_crd(cluster: &Cluster, object: &Node, templated_by: Option<&UnitKey>) -> Vec<Self> {
        let Some(spec) = object.get("spec").filter(|_| Id::of(object).is(GROUP, KIND)) else { return Vec::new() };
        let (group, kind) = (spec.text_at(&["group"]), spec.text_at(&["names", "kind"]));
        let versions = crate::data::kube::crd::served_versions(object)
            .map(|version| format!("{group}/{}", version.text_at(&["name"])));
        let crd = Crd {
            kind: kind.into(),
            apis: versions.flat_map(|version| [format!("{version}/{kind}").into(), version.into()]).collect(),
            scope: if spec.text_at(&["scope"]) == "Cluster" { Scope::Cluster } else { Scope::Namespaced },
            templated_by: templated_by.cloned(),
        };
        let maker = templated_by.map(|unit| format!(" {}/{}", unit.namespace, unit.name)).unwrap_or_default();
        let identity = Identity::new(cluster, GROUP, KIND, group, &format!("{kind}{maker}"));
        let entry = |identity, content| Self { identity, node: Node::null(Span::NONE), content, is_given: true };
        let scope = Identity::new(cluster, GROUP, CLUSTER_SCOPED, group, kind);
        let scope = (crd.scope == Scope::Cluster).then(|| entry(scope, Content::Promised { keys: None }));
        std::iter::once(entry(identity, Content::Crd(crd))).chain(scope).collect()
    }

    fn crd(&self) -> Option<&Crd> {
        if let Content::Crd(crd) = &self.content { Some(crd) } else { None }
    }
}

/// The CRDs that `--crds` or the settings name. `check` reports what cannot be read there, so here that is passed over,
/// as are the patterns for JSON Schemas.
pub(super) fn given(project: &Project, cluster: &Cluster) -> Vec<Arc<Stored>> {
    let (tree, files) = (Tree::unconfined(project.environment.disk_for_scanning()), project.files());
    let of_settings = project.config.settings_for(&cluster.name).flat_map(|settings| &settings.crds);
    let of_settings = of_settings.map(|path| Input::Path(project.config.path_of(path)));
    let mut texts = Vec::new();
    for input in project.request.crds.iter().cloned().chain(of_settings) {
        match input {
            Input::Bytes(label, bytes) => texts.extend(SourceText::decode(files, label.as_ref(), bytes.to_vec())),
            Input::Path(path) => {
                let Ok(top) = tree.resolve(&project.request.current_folder.join(path)) else { continue };
                let paths =
                    if top.is_folder { tree.yaml_files(&top.path, files).unwrap_or_default() } else { vec![top.path] };
                texts.extend(paths.iter().flat_map(|path| tree.read_text(path, Span::NONE, files)));
            }
        }
    }
    let mut stored = Vec::new();
    for document in texts.iter().flat_map(|text| yaml::parse_all(&text.text, text.start)).flatten() {
        let objects = pods::list(&document, "items").iter().chain([&document]);
        stored.extend(objects.flat_map(|object| Stored::of_crd(cluster, object, None)).map(Arc::new));
    }
    stored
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

    /// The APIs that CRDs add to the cluster. This records no read of the store: [`Self::note`] later records the part
    /// that the templates used.
    ///
    /// A CRD that the release itself templates is left out, as it is absent at the first installation. Otherwise a
    /// chart that makes a CRD only if the cluster lacks it would change its output in every round.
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

    /// Records a read of each API group that the templates asked about. `dependence` is `None` for templates that
    /// failed. Any CRD may fix those, so all groups are recorded.
    pub fn note(&self, dependence: Option<&Dependence>) {
        let groups: BTreeSet<_> = match dependence.filter(|dependence| !dependence.reads_all_apis) {
            Some(Dependence { asked_apis, .. }) => {
                asked_apis.iter().filter_map(|api| api.split('/').next()).filter(|group| group.contains('.')).collect()
            }
            None => [promises::EVERY_NAMESPACE].into(),
        };
        groups.into_iter().for_each(|group| drop(self.store.list(&self.of_group(group))));
    }

    /// Unlike [`Self::scope_of`], it makes the unit depend on a CRD only if that has no namespace, which few have.
    pub fn is_cluster_scoped(&self, id: &Id) -> bool {
        self.store.get(Identity::new(self.cluster, GROUP, CLUSTER_SCOPED, id.group(), &id.kind)).is_some()
    }

    pub fn scope_of(&self, id: &Id) -> Option<Scope> {
        let in_group = self.store.list(&self.of_group(id.group()));
        in_group.into_iter().filter_map(Stored::crd).find(|crd| crd.kind == id.kind).map(|crd| crd.scope)
    }
}
