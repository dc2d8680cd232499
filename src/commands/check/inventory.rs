//! What will exist once every unit is applied.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::Extent;
use super::rules::dangling_reference::{Lookalikes, SOURCES, without_hash};
use super::schema::Schemas;
use super::selectable::Selectable;
use super::unseen_sets::Outline;
use crate::base::diag::{Span, Str};
use crate::base::typos::is_typo;
use crate::data::kube::{Cluster, Id, Identity, Manifest, promises};
use crate::data::yaml::Node;
use crate::engines::flux::{SourceRef, Spec};
use crate::files::vfs::paths;
use crate::render::{Input, Project, Rendered};

pub const RBAC: &str = "rbac.authorization.k8s.io";

/// An object, and the unit that produces it.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub unit: &'a Rendered,
    pub manifest: &'a Manifest,
}

/// The first object with an identity, and the first other object with that identity that collides with it.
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

/// What the units of a cluster that have no output here may make.
#[derive(Default)]
pub struct Unseen {
    /// The namespaces of the releases whose charts were not rendered.
    pub chart_namespaces: HashSet<Str>,
    /// The objects of the ResourceSets that were not rendered.
    pub outlines: Vec<Outline>,
    /// Whether a unit that could make anything failed, or lacks its source.
    pub has_open_ended_unit: bool,
}

/// Every object of a run, by identity.
pub struct Inventory<'a> {
    units: &'a [&'a Rendered],
    pub schemas: &'a Schemas<'a>,
    pub extent: Extent,
    pub unseen: Unseen,
    /// The names of generated objects, without their hashes.
    pub unhashed_names: HashSet<&'a str>,
    /// Where those names are written.
    pub generator_names: HashSet<Span>,
    rendered: HashMap<Identity, Producers<'a>>,
    /// The objects of the input, and the objects that a controller makes for a rendered object. `*` is every namespace.
    promised: HashSet<Identity>,
    lookalikes: OnceLock<Lookalikes<'a>>,
    kinds: OnceLock<BTreeMap<(&'a str, &'a str), Product<'a>>>,
    selectable: OnceLock<Selectable<'a>>,
    /// The namespaces that hold an operator's resources.
    operated: OnceLock<HashSet<&'a str>>,
    unclaimed_secrets: OnceLock<HashSet<&'a str>>,
}

/// An object without a namespace goes to kubectl's current namespace, which is taken to be `default`.
pub fn namespace_of(id: &Id) -> &str {
    if id.namespace.is_empty() { "default" } else { &id.namespace }
}

impl<'a> Inventory<'a> {
    pub fn new(
        project: &'a Project,
        units: &'a [&'a Rendered],
        schemas: &'a Schemas<'a>,
        extent: Extent,
        unseen: Unseen,
    ) -> Self {
        let count = units.iter().map(|unit| unit.manifests.len()).sum();
        let rendered = HashMap::with_capacity_and_hasher(count, Default::default());
        let (promised, unhashed_names) = (given(project, units), products(units).filter_map(without_hash).collect());
        let hashed = products(units).filter(|own| own.manifest.is_hashed);
        let mut inventory = Self {
            units,
            schemas,
            extent,
            unseen,
            unhashed_names,
            generator_names: hashed.filter_map(|own| Some(own.manifest.node.at(&["metadata", "name"])?.span)).collect(),
            rendered,
            promised,
            lookalikes: OnceLock::new(),
            kinds: OnceLock::new(),
            selectable: OnceLock::new(),
            operated: OnceLock::new(),
            unclaimed_secrets: OnceLock::new(),
        };
        for product in products(units) {
            let fresh = || Producers { first: product, colliding: None, keys: OnceLock::new() };
            let known = inventory.rendered.entry(inventory.identity(product)).or_insert_with(fresh);
            if known.colliding.is_none() && super::rules::unit_collision::collide(known.first, product) {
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

    pub fn products(&self) -> impl Iterator<Item = Product<'a>> + use<'a> {
        products(self.units)
    }

    /// This reads every object, so it is for a question that is asked once for a cluster.
    pub fn of_kind(&self, group: &str, kind: &str) -> impl Iterator<Item = Product<'a>> {
        self.products().filter(move |product| product.manifest.id.is(group, kind))
    }

    /// The clusters that the units apply to.
    pub fn clusters(&self) -> HashSet<&'a Cluster> {
        self.units.iter().map(|unit| &unit.unit.target).collect()
    }

    /// `None` also if two units disagree on the Namespace's labels, since either may win.
    pub fn namespace(&self, cluster: &Cluster, name: &str) -> Option<Product<'a>> {
        let Producers { first, colliding, .. } = self.get(&Identity::new(cluster, "", "Namespace", "", name))?;
        let labels = |product: &Product<'a>| product.manifest.node.at(&["metadata", "labels"]);
        colliding.is_none_or(|other| labels(&other) == labels(first)).then_some(*first)
    }

    /// One object of each group and kind.
    pub fn kinds(&self) -> &BTreeMap<(&'a str, &'a str), Product<'a>> {
        let with_kind = |own: Product<'a>| ((own.manifest.id.group(), own.manifest.id.kind.as_str()), own);
        self.kinds.get_or_init(|| self.products().map(with_kind).collect())
    }

    pub fn selectable(&self) -> &Selectable<'a> {
        self.selectable.get_or_init(|| Selectable::new(self))
    }

    pub fn may_come_from_unseen_set(&self, identity: &Identity) -> bool {
        self.unseen.outlines.iter().any(|outline| outline.may_be(identity))
    }

    pub fn has(&self, identity: &Identity) -> bool {
        self.rendered.contains_key(identity) || self.is_promised(identity)
    }

    /// Whether a chart that was not rendered installs where such an object would be.
    pub fn may_come_from_chart(&self, Identity { namespace, .. }: &Identity) -> bool {
        let Unseen { chart_namespaces, outlines, .. } = &self.unseen;
        let of_release =
            if namespace.is_empty() { !chart_namespaces.is_empty() } else { chart_namespaces.contains(namespace) };
        of_release || outlines.iter().any(|outline| outline.installs_into(namespace))
    }

    /// Whether a custom resource lies where such a workload or Service would be: its operator may make one.
    pub fn may_come_from_operator(&self, workload: &Identity) -> bool {
        let namespaces = || {
            products(self.units)
                .map(|own| &own.manifest.id)
                .filter(|id| id.may_be_operated())
                .map(namespace_of)
                .collect()
        };
        (workload.group == "apps" || workload.kind == "Service")
            && self.operated.get_or_init(namespaces).contains(workload.namespace.as_str())
    }

    /// Whether `name` is the name, without its hash, of a generated Secret that nothing refers to, and is no other
    /// object's name. A field that holds such a name almost surely means that Secret.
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

    /// The index of similar names. It is built when the first dangling reference is found.
    pub fn lookalikes(&self) -> &Lookalikes<'a> {
        let identified = |product| (self.identity(product), product);
        self.lookalikes.get_or_init(|| Lookalikes::new(products(self.units).map(identified)))
    }
}

fn products<'a>(units: &'a [&'a Rendered]) -> impl Iterator<Item = Product<'a>> {
    units.iter().flat_map(|unit| unit.manifests.iter().map(move |manifest| Product { unit, manifest }))
}

/// The objects that exist without being produced: the objects in the named files and streams, the units, and the units'
/// sources of files and variables. Other files of a folder do not count, since a file that no kustomization lists is
/// never applied.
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
    // A unit that rendered has found its source, even if a bootstrap or a generator makes that source.
    let found = units.iter().filter_map(|rendered| {
        let source = rendered.unit.source().filter(|source| !is_mistaken_for_own(source, rendered))?;
        Some(Identity::new(&rendered.unit.key.cluster, SOURCES, &source.kind, &source.namespace, &source.name))
    });
    let defined = units.iter().map(|rendered| super::rules::dependency::key_identity(&rendered.unit.key));
    objects.chain(sources).chain(found).chain(defined).collect()
}

/// A source that nothing defines is taken to be this repository, so its unit renders. That proves nothing if the
/// reference is just the cluster's own source with a forgotten namespace or a typo.
fn is_mistaken_for_own(source: &SourceRef, rendered: &Rendered) -> bool {
    let Some(own) = rendered.unit.ancestry.repository.as_ref().map(|repository| &repository.source) else {
        return false;
    };
    source != own && source.kind == own.kind && (source.name == own.name || is_typo(&source.name, &own.name))
}
