//! What will exist once every unit is applied.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::Extent;
use super::references::{Lookalikes, SOURCES, without_hash};
use super::schema::Schemas;
use crate::diag::Str;
use crate::flux::Spec;
use crate::kube::{Cluster, Id, Identity, Manifest, promises};
use crate::render::{Input, Project, Rendered};
use crate::source::paths;
use crate::yaml::Node;

pub const RBAC: &str = "rbac.authorization.k8s.io";

/// An object, and the unit that produces it.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub unit: &'a Rendered,
    pub manifest: &'a Manifest,
}

/// The first object with an identity, and the first that differs from it.
pub struct Producers<'a> {
    pub first: Product<'a>,
    pub colliding: Option<Product<'a>>,
    keys: OnceLock<HashSet<&'a str>>,
}

impl<'a> Producers<'a> {
    /// The keys of a ConfigMap or Secret.
    pub fn keys(&self) -> &HashSet<&'a str> {
        self.keys.get_or_init(|| {
            let entries = std::iter::once(self.first).chain(self.colliding).flat_map(|product| product.manifest.data());
            entries.map(|entry| entry.key.as_str()).collect()
        })
    }
}

/// Every object of a run, by identity.
pub struct Inventory<'a> {
    units: &'a [&'a Rendered],
    pub schemas: &'a Schemas<'a>,
    pub extent: Extent,
    /// The namespaces of the releases whose charts were not rendered.
    pub unseen_charts: HashSet<Str>,
    /// Those of generated objects.
    pub unhashed_names: HashSet<&'a str>,
    rendered: HashMap<Identity, Producers<'a>>,
    /// Objects of the input, and those that a controller makes for a rendered one. `*` is every namespace.
    promised: HashSet<Identity>,
    lookalikes: OnceLock<Lookalikes<'a>>,
    /// The namespaces that hold an operator's resources.
    operated: OnceLock<HashSet<&'a str>>,
    unclaimed_secrets: OnceLock<HashSet<&'a str>>,
}

/// An object without one goes to kubectl's current namespace.
pub fn namespace_of(id: &Id) -> &str {
    if id.namespace.is_empty() { "default" } else { &id.namespace }
}

impl<'a> Inventory<'a> {
    pub fn new(
        project: &'a Project,
        units: &'a [&'a Rendered],
        schemas: &'a Schemas<'a>,
        extent: Extent,
        unseen_charts: HashSet<Str>,
    ) -> Self {
        let count = units.iter().map(|unit| unit.manifests.len()).sum();
        let rendered = HashMap::with_capacity_and_hasher(count, Default::default());
        let (promised, unhashed_names) = (given(project, units), products(units).filter_map(without_hash).collect());
        let mut inventory = Self {
            units,
            schemas,
            extent,
            unseen_charts,
            unhashed_names,
            rendered,
            promised,
            lookalikes: OnceLock::new(),
            operated: OnceLock::new(),
            unclaimed_secrets: OnceLock::new(),
        };
        for product in products(units) {
            let fresh = || Producers { first: product, colliding: None, keys: OnceLock::new() };
            let known = inventory.rendered.entry(inventory.identity(product)).or_insert_with(fresh);
            if known.colliding.is_none() && super::collisions::collide(known.first, product) {
                known.colliding = Some(product);
            }
            let promises = promises::of(&product.unit.identity_of(product.manifest), &product.manifest.node);
            inventory.promised.extend(promises.into_iter().map(|promise| promise.identity));
        }
        inventory
    }

    /// Unlike kustomize, this knows the scope of custom resources.
    pub fn identity(&self, Product { unit, manifest }: Product) -> Identity {
        let namespace = if self.schemas.is_cluster_scoped(&manifest.id) { "" } else { namespace_of(&manifest.id) };
        Identity { namespace: namespace.into(), ..unit.identity_of(manifest) }
    }

    pub fn get(&self, identity: &Identity) -> Option<&Producers<'a>> {
        self.rendered.get(identity)
    }

    pub fn has(&self, identity: &Identity) -> bool {
        self.rendered.contains_key(identity) || self.is_promised(identity)
    }

    /// Whether a chart that was not rendered installs where such an object would be.
    pub fn may_come_from_chart(&self, Identity { namespace, .. }: &Identity) -> bool {
        if namespace.is_empty() { !self.unseen_charts.is_empty() } else { self.unseen_charts.contains(namespace) }
    }

    /// Whether a custom resource lies where such a workload would be: its operator may make one.
    pub fn may_come_from_operator(&self, workload: &Identity) -> bool {
        const MAKE_NO_WORKLOAD: [&str; 4] = [".k8s.io", ".fluxcd.io", "cert-manager.io", "external-secrets.io"];
        let is_operated =
            |id: &&Id| id.group().contains('.') && !MAKE_NO_WORKLOAD.iter().any(|own| id.group().ends_with(own));
        let namespaces =
            || products(self.units).map(|own| &own.manifest.id).filter(is_operated).map(namespace_of).collect();
        workload.group == "apps" && self.operated.get_or_init(namespaces).contains(workload.namespace.as_str())
    }

    /// Whether this is the name, without its hash, of a generated Secret that nothing refers to, and of nothing else.
    /// A field that holds it can hardly mean another thing.
    pub fn is_unclaimed_secret(&self, name: &str) -> bool {
        fn strike<'n>(node: &Node, unused: &mut HashMap<&'n str, &'n str>) {
            unused.remove(node.text().rsplit('/').next().unwrap_or_default());
            node.children().for_each(|child| strike(child, unused));
        }
        let find = || {
            let is_generated = |own: &Product| own.manifest.is_hashed && own.manifest.id.is_secret();
            let (secrets, others): (Vec<_>, Vec<_>) = products(self.units).partition(is_generated);
            let names = secrets.iter().filter_map(|own| Some((own.manifest.id.name.as_str(), without_hash(*own)?)));
            let mut unused: HashMap<_, _> = names.collect();
            others.iter().for_each(|own| strike(&own.manifest.node, &mut unused));
            let mut names: HashSet<_> = unused.into_values().collect();
            others.iter().for_each(|own| _ = names.remove(without_hash(*own).unwrap_or(&own.manifest.id.name)));
            names
        };
        self.unclaimed_secrets.get_or_init(find).contains(name)
    }

    pub fn is_promised(&self, identity: &Identity) -> bool {
        self.promised.contains(identity) || self.promised.contains(&identity.in_namespace(promises::EVERY_NAMESPACE))
    }

    /// Built when the first reference dangles.
    pub fn lookalikes(&self) -> &Lookalikes<'a> {
        let identified = |product| (self.identity(product), product);
        self.lookalikes.get_or_init(|| Lookalikes::new(products(self.units).map(identified)))
    }
}

fn products<'a>(units: &'a [&'a Rendered]) -> impl Iterator<Item = Product<'a>> {
    units.iter().flat_map(|unit| unit.manifests.iter().map(move |manifest| Product { unit, manifest }))
}

/// The objects of the files and streams that were named, the units, and their sources of files and variables.
/// The other files of a
/// folder count for nothing: one that no kustomization lists is never applied.
fn given(project: &Project, units: &[&Rendered]) -> HashSet<Identity> {
    let request = &project.request;
    let path_of = |input: &Input| match input {
        Input::Path(path) => paths::join(&request.current_folder, path),
        Input::Bytes(label, _) => label.into(),
    };
    let named: HashSet<_> = request.input.files.iter().map(path_of).collect();
    let objects = project.objects.iter().filter(|object| {
        !object.text_at(&["kind"]).is_empty()
            && project.files().path(object.span).is_some_and(|path| named.contains(&path))
    });
    let objects = objects.map(|object| {
        let identity = Identity::of(&Cluster::default(), &Id::of(object));
        if identity.namespace.is_empty() || identity.kind.starts_with("Cluster") {
            identity.in_namespace("")
        } else {
            identity.in_namespace(&project.namespace_of(object))
        }
    });
    let sources = units.iter().map(|rendered| &rendered.unit).flat_map(|unit| {
        let required =
            unit.flux_spec().into_iter().flat_map(Spec::variable_sources).filter(|source| !source.is_optional);
        required.map(|source| Identity::new(&unit.key.cluster, "", &source.kind, &unit.key.namespace, &source.name))
    });
    // A unit that rendered has found its source, be that one which bootstrap or a generator makes.
    let found = units.iter().filter_map(|rendered| {
        let source = rendered.unit.source()?;
        Some(Identity::new(&rendered.unit.key.cluster, SOURCES, &source.kind, &source.namespace, &source.name))
    });
    let defined = units.iter().map(|rendered| super::dependencies::key_identity(&rendered.unit.key));
    objects.chain(sources).chain(found).chain(defined).collect()
}
