//! Which other objects an object names, kind by kind.

use super::{health_checks, operators};
use crate::commands::check::inventory::{RBAC, namespace_of};
use crate::commands::check::schema::{Schemas, Scope, mistake_in_check, split};
use crate::data::kube::pods::{self, list};
use crate::data::kube::{Identity, Manifest};
use crate::data::yaml::Node;
use crate::render::Rendered;

pub const SOURCES: &str = "source.toolkit.fluxcd.io";
pub const HELM: &str = "helm.toolkit.fluxcd.io";
const NOTIFICATIONS: &str = "notification.toolkit.fluxcd.io";
const IMAGES: &str = "image.toolkit.fluxcd.io";
const CERTIFICATES: &str = "cert-manager.io";
const GATEWAYS: &str = "gateway.networking.k8s.io";

/// An object that another cannot work without.
pub struct Need<'a> {
    pub target: Identity,
    pub name: &'a Node,
    /// The keys that are read there, each with the node that asks for it.
    pub keys: Vec<(&'a str, &'a Node)>,
    pub maker: Maker,
}

/// Who usually makes such an object. That decides what its absence means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Maker {
    /// The repository itself makes the object, so its absence is an error once the whole cluster is known.
    Repository,
    /// A unit or a chart makes the object, so its absence is a warning once the whole cluster is known.
    Cluster,
    /// Like `Cluster`, but the object is usually in the same unit as the pod or binding that needs it.
    SameUnit,
    /// A person or an operator often makes the object, so only a near miss is reported.
    Anyone,
    /// Like `Anyone`, and Flux also works without the object.
    Optional,
}

pub fn of<'a>(unit: &Rendered, manifest: &'a Manifest, schemas: &Schemas) -> Vec<Need<'a>> {
    let mut needs = Needs { unit, manifest, schemas, all: Vec::new() };
    for reference in pods::references(manifest).into_iter().filter(|reference| !reference.is_optional) {
        needs.add(["", reference.kind], "", Some(reference.name), Maker::SameUnit);
        needs.last_reads(reference.keys.into_iter().map(|key| (key.text(), key)));
    }
    let (root, id) = (&manifest.node, &manifest.id);
    if id.group() == RBAC {
        let role = root.get("roleRef").filter(|role| matches!(role.text_at(&["kind"]), "Role" | "ClusterRole"));
        needs.add_reference([RBAC, ""], role, Maker::SameUnit);
    }
    for volume in pods::spec(manifest).map_or(&[][..], |pod| list(pod, "volumes")) {
        needs.add(["", "PersistentVolumeClaim"], "", volume.at(&["persistentVolumeClaim", "claimName"]), Maker::Anyone);
    }
    match root.get("spec") {
        Some(spec) if id.group().ends_with(".fluxcd.io") => needs.of_flux(spec),
        _ => needs.of_operators(),
    }
    needs.all
}

struct Needs<'s, 'a, 'k> {
    unit: &'s Rendered,
    manifest: &'a Manifest,
    schemas: &'s Schemas<'k>,
    all: Vec<Need<'a>>,
}

impl<'a> Needs<'_, 'a, '_> {
    fn of_flux(&mut self, spec: &'a Node) {
        let id = &self.manifest.id;
        let sources = [spec.get("sourceRef"), spec.get("chartRef"), spec.at(&["chart", "spec", "sourceRef"])];
        for source in sources.into_iter().flatten().chain(list(spec, "sources")) {
            // Any controller may make an ExternalArtifact.
            let maker = if source.text_at(&["kind"]) == "ExternalArtifact" { Maker::Anyone } else { Maker::Repository };
            self.add_reference([SOURCES, "GitRepository"], Some(source), maker);
        }
        let is_optional = |source: &&Node| source.text_at(&["optional"]) == "true";
        // Only the optional sources of variables are added here, since rendering already looks for the required ones.
        let variables = spec.get("postBuild").map_or(&[][..], |post_build| list(post_build, "substituteFrom"));
        for source in list(spec, "valuesFrom").iter().chain(variables).filter(is_optional) {
            self.add_reference(["", ""], Some(source), Maker::Optional);
        }
        for source in list(spec, "valuesFrom").iter().filter(|source| !is_optional(source)) {
            self.add_reference(["", ""], Some(source), Maker::Cluster);
            let key = source.get("valuesKey").map(|key| (key.text(), key));
            self.last_reads(key.or_else(|| Some(("values.yaml", source.get("name")?))));
        }
        for check in health_checks::of(id.group(), spec).iter().filter(|check| check.get("apiVersion").is_some()) {
            let has_own_finding =
                mistake_in_check(check, self.schemas).is_some() || health_checks::lacks_namespace(check, self.schemas);
            if has_own_finding || spec.get("kubeConfig").is_some() {
                continue;
            }
            let group = split(check.text_at(&["apiVersion"])).0;
            let maker = if group.ends_with(".fluxcd.io") { Maker::Repository } else { Maker::Cluster };
            let namespace = [check.text_at(&["namespace"]), spec.text_at(&["targetNamespace"])];
            let namespace = namespace.into_iter().find(|own| !own.is_empty()).unwrap_or_default();
            self.add([group, check.text_at(&["kind"])], namespace, check.get("name"), maker);
        }
        self.add_reference([IMAGES, "ImageRepository"], spec.get("imageRepositoryRef"), Maker::Repository);
        self.add_reference([NOTIFICATIONS, "Provider"], spec.get("providerRef"), Maker::Repository);
        for secret in [spec.get("secretRef"), spec.get("certSecretRef"), spec.at(&["decryption", "secretRef"])] {
            self.add_reference(["", "Secret"], secret, Maker::Anyone);
        }
        self.add(["", "ServiceAccount"], "", spec.get("serviceAccountName"), Maker::Anyone);
    }

    fn of_operators(&mut self) {
        let (root, id) = (&self.manifest.node, &self.manifest.id);
        for field in operators::fields_of(id) {
            for (reference, kind) in field.references(root) {
                // An object outside all namespaces has none to lend to its references.
                let namespace = reference.text_at(&["namespace"]);
                if namespace.is_empty()
                    && id.kind.starts_with("Cluster")
                    && id.kind != "Cluster"
                    && !kind.starts_with("Cluster")
                {
                    continue;
                }
                let name = if reference.as_map().is_some() { reference.get("name") } else { Some(reference) };
                let maker = if reference.text_at(&["optional"]) == "true" { Maker::Anyone } else { field.maker };
                if self.add([field.target_group, kind], namespace, name, maker) && maker != Maker::Anyone {
                    self.last_reads(reference.get("key").map(|key| (key.text(), key)));
                }
            }
        }
        if id.is("networking.k8s.io", "Ingress") || id.is(GATEWAYS, "Gateway") {
            let annotation = |key| root.at(&["metadata", "annotations", key]);
            self.add([CERTIFICATES, "ClusterIssuer"], "", annotation("cert-manager.io/cluster-issuer"), Maker::Cluster);
            if annotation("cert-manager.io/issuer-kind").is_none() {
                self.add([CERTIFICATES, "Issuer"], "", annotation("cert-manager.io/issuer"), Maker::Cluster);
            }
        } else if id.is("autoscaling", "HorizontalPodAutoscaler") {
            let target = root.at(&["spec", "scaleTargetRef"]);
            let group = split(target.map_or("", |target| target.text_at(&["apiVersion"]))).0;
            self.add_reference([group, ""], target, Maker::Anyone);
        }
    }

    /// For a map with a `name`, and perhaps a `kind` and a `namespace`.
    fn add_reference(&mut self, [group, usual_kind]: [&str; 2], reference: Option<&'a Node>, maker: Maker) {
        let Some(reference) = reference else { return };
        let kind = reference.get("kind").map_or(usual_kind, Node::text);
        self.add([group, kind], reference.text_at(&["namespace"]), reference.get("name"), maker);
    }

    /// An empty namespace is the object's own. Returns whether there was a name to add.
    fn add(&mut self, [group, kind]: [&str; 2], namespace: &str, name: Option<&'a Node>, maker: Maker) -> bool {
        let Some(name) = name.filter(|name| name.as_str().is_some_and(|name| !name.is_empty())) else { return false };
        let namespace = match namespace {
            _ if self.schemas.scope(group, kind) == Some(Scope::Cluster) => "",
            "" => namespace_of(&self.manifest.id),
            own => own,
        };
        let target = Identity::new(&self.unit.unit.target, group, kind, namespace, name.text());
        self.all.push(Need { target, name, keys: Vec::new(), maker });
        true
    }

    fn last_reads(&mut self, keys: impl IntoIterator<Item = (&'a str, &'a Node)>) {
        if let Some(need) = self.all.last_mut().filter(|need| need.keys.is_empty()) {
            need.keys.extend(keys);
        }
    }
}
