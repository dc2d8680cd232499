//! Which other objects an object names, kind by kind.

use crate::check::inventory::{RBAC, namespace_of};
use crate::check::schema::{Schemas, Scope, mistake_in_check, split};
use crate::flux;
use crate::kube::pods::{self, list};
use crate::kube::{Identity, Manifest};
use crate::render::Rendered;
use crate::yaml::Node;

pub const SOURCES: &str = "source.toolkit.fluxcd.io";
pub const HELM: &str = "helm.toolkit.fluxcd.io";
const NOTIFICATIONS: &str = "notification.toolkit.fluxcd.io";
const IMAGES: &str = "image.toolkit.fluxcd.io";
const EXTERNAL_SECRETS: &str = "external-secrets.io";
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
    /// The repository itself, so it is an error once the whole cluster is known.
    Repository,
    /// A unit or a chart, so it is a warning once the whole cluster is known.
    Cluster,
    /// As for `Cluster`, but the object usually stands beside the pod or binding that needs it.
    SameUnit,
    /// A person or an operator as often as not, so only a near miss says anything.
    Anyone,
    /// As for `Anyone`, and Flux does without it.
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
        Some(spec) => needs.of_others(spec),
        None => {}
    }
    needs.all
}

/// The stores that an ExternalSecret or a PushSecret names, as a whole or for one entry.
fn stores(spec: &Node) -> impl Iterator<Item = &Node> {
    let entries = list(spec, "data").iter().chain(list(spec, "dataFrom"));
    let of_entries = entries.filter_map(|entry| entry.at(&["sourceRef", "storeRef"]));
    spec.get("secretStoreRef").into_iter().chain(list(spec, "secretStoreRefs")).chain(of_entries)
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
            // Any controller may make one.
            let maker = if source.text_at(&["kind"]) == "ExternalArtifact" { Maker::Anyone } else { Maker::Repository };
            self.add_reference([SOURCES, "GitRepository"], Some(source), maker);
        }
        let is_optional = |source: &&Node| source.text_at(&["optional"]) == "true";
        // Rendering looks for the sources of variables that are required.
        let variables = spec.get("postBuild").map_or(&[][..], |post_build| list(post_build, "substituteFrom"));
        for source in list(spec, "valuesFrom").iter().chain(variables).filter(is_optional) {
            self.add_reference(["", ""], Some(source), Maker::Optional);
        }
        for source in list(spec, "valuesFrom").iter().filter(|source| !is_optional(source)) {
            self.add_reference(["", ""], Some(source), Maker::Cluster);
            let key = source.get("valuesKey").map(|key| (key.text(), key));
            self.last_reads(key.or_else(|| Some(("values.yaml", source.get("name")?))));
        }
        // With `wait`, Flux does not read the health checks.
        if id.group() == flux::API_GROUP && spec.get("kubeConfig").is_none() && spec.text_at(&["wait"]) != "true" {
            for check in list(spec, "healthChecks").iter().filter(|check| check.get("apiVersion").is_some()) {
                if mistake_in_check(check, self.schemas).is_some() {
                    continue;
                }
                let group = split(check.text_at(&["apiVersion"])).0;
                let maker = if group.ends_with(".fluxcd.io") { Maker::Repository } else { Maker::Cluster };
                let namespace = [check.text_at(&["namespace"]), spec.text_at(&["targetNamespace"])];
                let namespace = namespace.into_iter().find(|own| !own.is_empty()).unwrap_or_default();
                self.add([group, check.text_at(&["kind"])], namespace, check.get("name"), maker);
            }
        }
        self.add_reference([IMAGES, "ImageRepository"], spec.get("imageRepositoryRef"), Maker::Repository);
        self.add_reference([NOTIFICATIONS, "Provider"], spec.get("providerRef"), Maker::Repository);
        for secret in [spec.get("secretRef"), spec.get("certSecretRef"), spec.at(&["decryption", "secretRef"])] {
            self.add_reference(["", "Secret"], secret, Maker::Anyone);
        }
        self.add(["", "ServiceAccount"], "", spec.get("serviceAccountName"), Maker::Anyone);
    }

    fn of_others(&mut self, spec: &'a Node) {
        let (root, id) = (&self.manifest.node, &self.manifest.id);
        match (id.group(), id.kind.as_str()) {
            (EXTERNAL_SECRETS, "ExternalSecret" | "PushSecret") => {
                for store in stores(spec) {
                    self.add_reference([EXTERNAL_SECRETS, "SecretStore"], Some(store), Maker::Cluster);
                }
            }
            (EXTERNAL_SECRETS, "ClusterExternalSecret") => {
                let stores = spec.get("externalSecretSpec").into_iter().flat_map(stores);
                for store in stores.filter(|store| store.text_at(&["kind"]) == "ClusterSecretStore") {
                    self.add_reference([EXTERNAL_SECRETS, ""], Some(store), Maker::Cluster);
                }
            }
            (CERTIFICATES, "Certificate") => {
                let issuer = spec.get("issuerRef").filter(|own| matches!(own.text_at(&["group"]), "" | CERTIFICATES));
                self.add_reference([CERTIFICATES, "Issuer"], issuer, Maker::Cluster);
            }
            ("networking.k8s.io", "Ingress") | (GATEWAYS, "Gateway") => {
                let annotation = |key| root.at(&["metadata", "annotations", key]);
                self.add(
                    [CERTIFICATES, "ClusterIssuer"],
                    "",
                    annotation("cert-manager.io/cluster-issuer"),
                    Maker::Cluster,
                );
                if annotation("cert-manager.io/issuer-kind").is_none() {
                    self.add([CERTIFICATES, "Issuer"], "", annotation("cert-manager.io/issuer"), Maker::Cluster);
                }
                let paths =
                    list(spec, "rules").iter().filter_map(|rule| rule.get("http")).flat_map(|http| list(http, "paths"));
                for backend in paths.filter_map(|path| path.get("backend")).chain(spec.get("defaultBackend")) {
                    self.add_reference(["", "Service"], backend.get("service"), Maker::Anyone);
                }
            }
            (GATEWAYS, _) => {
                let backends = list(spec, "rules").iter().flat_map(|rule| list(rule, "backendRefs"));
                let parents = list(spec, "parentRefs").iter().map(|parent| (parent, [GATEWAYS, "Gateway"]));
                for (reference, usual) in parents.chain(backends.map(|backend| (backend, ["", "Service"]))) {
                    if ["", usual[1]].contains(&reference.text_at(&["kind"])) {
                        self.add_reference(usual, Some(reference), Maker::Anyone);
                    }
                }
            }
            ("autoscaling", "HorizontalPodAutoscaler") => {
                let target = spec.get("scaleTargetRef");
                let group = split(target.map_or("", |target| target.text_at(&["apiVersion"]))).0;
                self.add_reference([group, ""], target, Maker::Anyone);
            }
            _ => {}
        }
    }

    /// For a map with a `name`, and perhaps a `kind` and a `namespace`.
    fn add_reference(&mut self, [group, usual_kind]: [&str; 2], reference: Option<&'a Node>, maker: Maker) {
        let Some(reference) = reference else { return };
        let kind = reference.get("kind").map_or(usual_kind, Node::text);
        self.add([group, kind], reference.text_at(&["namespace"]), reference.get("name"), maker);
    }

    /// An empty namespace is the object's own.
    fn add(&mut self, [group, kind]: [&str; 2], namespace: &str, name: Option<&'a Node>, maker: Maker) {
        let Some(name) = name.filter(|name| name.as_str().is_some_and(|name| !name.is_empty())) else { return };
        let namespace = match namespace {
            _ if self.schemas.scope(group, kind) == Some(Scope::Cluster) => "",
            "" => namespace_of(&self.manifest.id),
            own => own,
        };
        let target = Identity::new(&self.unit.unit.target, group, kind, namespace, name.text());
        self.all.push(Need { target, name, keys: Vec::new(), maker });
    }

    fn last_reads(&mut self, keys: impl IntoIterator<Item = (&'a str, &'a Node)>) {
        if let Some(need) = self.all.last_mut().filter(|need| need.keys.is_empty()) {
            need.keys.extend(keys);
        }
    }
}
