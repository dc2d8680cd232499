//! From what a chart prints to the objects that are applied: post-renderers, labels and the namespace.

use super::spec::{API_GROUP, Kustomize, PostRenderStrategy};
use super::{CrdPolicy, Release, Spec};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Span, Spanned, Str, bail};
use crate::data::kube::{Growth, Id, Manifest, Step};
use crate::data::yaml::{Entry, Node, Size};
use crate::engines::flux::{CommonMetadata, unknown};
use crate::engines::helm::Role;
use crate::engines::kustomize::resources::{self, Object, ObjectSet, string_field};
use crate::engines::kustomize::{Builder, Event, Kustomization, PatchEntry};

pub(super) const HOOK: &str = "helm.sh/hook";
pub(super) const RELEASE_NAME: &str = "meta.helm.sh/release-name";

/// Whether the objects of a kind are in a namespace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Namespaced,
    Cluster,
}

/// What the controller does to the output of one release.
pub struct Finishing<'a> {
    pub spec: &'a Spec,
    /// The name of the HelmRelease.
    pub name: Spanned<Str>,
    pub namespace: &'a Str,
    pub builder: &'a Builder,
    /// What the cluster's CRDs say of a kind that is not built in.
    pub custom_scope: &'a dyn Fn(&Id) -> Option<Scope>,
    pub account: &'a Account,
}

impl Finishing<'_> {
    /// CRDs, then resources, then hooks.
    pub fn run(&self, release: &Release) -> Result<(Vec<Manifest>, Vec<Event>)> {
        let (mut crds, mut resources, mut hooks, mut events) = Default::default();
        let skips_crds = self.spec.install.crds == CrdPolicy::Skip && self.spec.upgrade.crds == CrdPolicy::Skip;
        for (document, start) in release.documents() {
            let objects: &mut Vec<Object> = match document.role {
                Role::Crd if skips_crds => continue,
                Role::Crd => &mut crds,
                Role::Hook | Role::Test if self.spec.post_render_strategy() != PostRenderStrategy::Combined => {
                    &mut hooks
                }
                _ => &mut resources,
            };
            for mut object in resources::read_objects(&document.text, start)? {
                self.record(&mut object, "template", start);
                objects.push(object);
            }
        }
        crds.retain(|object| object.id().is("apiextensions.k8s.io", "CustomResourceDefinition"));
        crds.iter_mut().try_for_each(|crd| self.add_origin_labels(crd))?;
        let growth = Growth::default();
        let mut objects = self.post_render(resources, &growth, &mut events)?;
        if self.spec.post_render_strategy() == PostRenderStrategy::Separate && !hooks.is_empty() {
            hooks = self.post_render(hooks, &growth, &mut events)?;
        }
        objects.append(&mut hooks);
        objects.retain(|object| object.annotation(HOOK).is_none_or(|on| self.spec.runs_hook(&object.id().name, on)));
        objects.iter_mut().try_for_each(|object| self.claim(object, release))?;
        let print = |object| {
            let mut manifest = Object::print(object, self.account)?;
            unknown::mask(&mut manifest).map(|()| manifest)
        };
        Ok((crds.into_iter().chain(objects).map(print).collect::<Result<_>>()?, events))
    }

    /// The controller always has a post-renderer, so two objects of one identity always fail in kustomize's loader.
    fn post_render(&self, objects: Vec<Object>, growth: &Growth, events: &mut Vec<Event>) -> Result<Vec<Object>> {
        let mut set = ObjectSet::default();
        objects.into_iter().try_for_each(|object| set.push(object))?;
        let mut objects = set.into_vec();
        for kustomize in self.spec.post_renderers.iter().filter_map(|renderer| renderer.kustomize.as_ref()) {
            let before = size_of_all(&objects);
            let mut built = self.builder.build_over(objects, "/".into(), &kustomization(kustomize), self.account)?;
            // Each post-renderer is a build with its own budget, and a release may have any number of them, so their
            // growth is added up.
            let charged = growth.add_change(before, size_of_all(&built.objects));
            charged.map_err(|error| error.with_related(self.name.span, "the `postRenderers` of this release"))?;
            events.append(&mut built.events);
            objects = built.objects;
        }
        let common = &self.spec.common_metadata;
        CommonMetadata::charge(common, objects.len(), growth)?;
        for object in &mut objects {
            for (field, pairs) in [("labels", &common.labels), ("annotations", &common.annotations)] {
                if !pairs.is_empty() {
                    put_all(
                        object,
                        field,
                        pairs.iter().map(|(key, value)| (key.as_str(), value.as_str(), value.span)),
                    )?;
                }
            }
            self.record(object, "commonMetadata", common.span);
            self.add_origin_labels(object)?;
        }
        Ok(objects)
    }

    fn add_origin_labels(&self, object: &mut Object) -> Result<()> {
        for (key, value) in [("name", &self.name.value), ("namespace", self.namespace)] {
            put(object, "labels", &format!("{API_GROUP}/{key}"), value, self.name.span)?;
        }
        self.record(object, "helm-controller", self.name.span);
        Ok(())
    }

    /// What Helm adds as it applies an object.
    fn claim(&self, object: &mut Object, release: &Release) -> Result<()> {
        let span = self.name.span;
        if object.id().api_version.is_empty() {
            bail!(object.span(), "`{}` has no `apiVersion`, which Helm requires", object.id());
        }
        if object.annotation(HOOK).is_none() {
            put(object, "labels", "app.kubernetes.io/managed-by", "Helm", span)?;
            put(object, "annotations", RELEASE_NAME, &release.name, span)?;
            put(object, "annotations", "meta.helm.sh/release-namespace", &release.namespace, span)?;
        }
        if object.id().namespace.is_empty() && self.scope(object.id(), release) == Scope::Namespaced {
            object.edit(|node| {
                node.ensure_map(&["metadata"])
                    .put(Entry::new("namespace", string_field(release.namespace.clone(), span)));
                Ok(())
            })?;
        }
        self.record(object, "install", span);
        Ok(())
    }

    /// Without its CRD, a kind is judged by its name, as in `ClusterIssuer` and `GatewayClass`.
    fn scope(&self, id: &Id, release: &Release) -> Scope {
        let mut built_in = release.installation.built_in.iter();
        let is_cluster_scoped =
            match built_in.find(|served| id.kind == served.kind && id.api_version == served.api_version) {
                Some(served) => served.is_cluster_scoped,
                None => match (self.custom_scope)(id) {
                    Some(scope) => return scope,
                    None => {
                        id.is_cluster_scoped
                            || id.kind.starts_with("Cluster") && id.kind != "Cluster"
                            || id.kind.ends_with("Class")
                    }
                },
            };
        if is_cluster_scoped { Scope::Cluster } else { Scope::Namespaced }
    }

    fn record(&self, object: &mut Object, name: &'static str, span: Span) {
        if self.builder.options.records {
            object.record(Step { name, span });
        }
    }
}

fn kustomization(Kustomize { patches, images, .. }: &Kustomize) -> Kustomization {
    let patches = patches.iter().map(|given| {
        let entry = PatchEntry { patch: given.patch.clone(), target: given.target.clone(), ..PatchEntry::default() };
        Spanned::new(entry, given.span)
    });
    Kustomization { patches: patches.collect(), images: images.clone(), ..Kustomization::default() }
}

fn size_of_all(objects: &[Object]) -> Size {
    objects.iter().fold(Size::default(), |size, object| size.with(object.node().size(), 0))
}

fn put(object: &mut Object, field: &str, key: &str, value: &str, span: Span) -> Result<(), Diagnostic> {
    put_all(object, field, [(key, value, span)])
}

/// Sets labels or annotations. An entry that already has the value keeps its span in the chart.
fn put_all<'a>(
    object: &mut Object,
    field: &str,
    pairs: impl IntoIterator<Item = (&'a str, &'a str, Span)>,
) -> Result<()> {
    object.edit(|node| {
        if let Some(other) = node.at(&["metadata", field]).filter(|own| own.as_map().is_none() && !own.is_null()) {
            return Err(other.expected("a map"));
        }
        let map = node.ensure_map(&["metadata", field]);
        let index = map.index();
        let changes: Vec<_> = pairs
            .into_iter()
            .filter(|(key, value, _)| index.get(key).and_then(Node::as_str) != Some(value))
            .map(|(key, value, span)| (index.position(key), Entry::with_string_key(key, string_field(value, span))))
            .collect();
        for (place, entry) in changes {
            match place {
                Some(at) => *map.item_mut(at) = entry,
                None => map.push(entry),
            }
        }
        Ok(())
    })
}
