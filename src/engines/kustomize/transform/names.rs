//! Namespace, prefix and suffix.

use crate::base::diag::{Result, Span, Str, bail};
use crate::data::kube::{Growth, Gvk};
use crate::data::yaml::decode::{Text, record};
use crate::data::yaml::{Node, Tag};
use crate::engines::kustomize::resources::field_spec::{FieldSpec, IfMissing, Leaf, overwritten};
use crate::engines::kustomize::resources::{Object, ObjectSet, string_field};

record! {
    /// The options of a `NamespaceTransformer`. The `namespace` field uses their defaults.
    pub struct NamespaceSettings {
        "unsetOnly" only_unset: bool,
        "setRoleBindingSubjects" subjects: Text,
    }
}

pub fn set_namespace(
    objects: &mut ObjectSet,
    namespace: &Text,
    settings: &NamespaceSettings,
    specs: &[FieldSpec],
    growth: &Growth,
) -> Result<()> {
    let setter = NamespaceSetter::new(namespace, settings, specs, growth)?;
    if namespace.is_empty() {
        return Ok(());
    }
    objects.edit_all(|object| {
        if object.lineage.is_from_helm {
            return Ok(());
        }
        object.remember_id();
        setter.apply(object)
    })?;
    objects.check_unique()
}

/// Moves one object at a time, and the subjects of a binding, into a namespace.
pub(super) struct NamespaceSetter<'a> {
    namespace: &'a Text,
    only_unset: bool,
    /// A binding's subject is moved if it has this value in this field.
    subject_test: Option<(&'static str, &'static str)>,
    metadata_field: FieldSpec,
    subject_field: FieldSpec,
    specs: &'a [FieldSpec],
    growth: &'a Growth,
}

impl<'a> NamespaceSetter<'a> {
    pub fn new(
        namespace: &'a Text,
        settings: &NamespaceSettings,
        specs: &'a [FieldSpec],
        growth: &'a Growth,
    ) -> Result<Self> {
        let subject_test = match settings.subjects.as_str() {
            "" | "defaultOnly" => Some(("name", "default")),
            "allServiceAccounts" => Some(("kind", "ServiceAccount")),
            "none" => None,
            _ => bail!(
                settings.subjects.span,
                "`setRoleBindingSubjects` must be defaultOnly, allServiceAccounts or none"
            ),
        };
        let [metadata_field, subject_field] =
            ["metadata/namespace", "namespace"].map(|path| FieldSpec::new(Gvk::default(), path, IfMissing::Create));
        Ok(Self {
            namespace,
            only_unset: settings.only_unset,
            subject_test,
            metadata_field,
            subject_field,
            specs,
            growth,
        })
    }

    pub fn apply(&self, object: &mut Object) -> Result<()> {
        let id = object.id().clone();
        let is_binding = |kind: &str| matches!(kind, "RoleBinding" | "ClusterRoleBinding");
        let applies = |spec: &&FieldSpec| {
            spec.gvk.selects(&id)
                && match spec.path.as_str() {
                    "metadata/namespace" => false,
                    "metadata/name" => id.api_version == "v1",
                    "subjects/namespace" => !is_binding(&spec.gvk.kind),
                    _ => true,
                }
        };
        let metadata_field = if id.is_cluster_scoped { None } else { Some(&self.metadata_field) };
        let specs = metadata_field.into_iter().chain(self.specs.iter().filter(applies));
        object.update(|node| self.set(specs, node))?;
        if !is_binding(&id.kind) {
            return Ok(());
        }
        let Some((key, value)) = self.subject_test else { return Ok(()) };
        object.edit(|node| {
            let Some(subjects) = node.get_mut("subjects").filter(|subjects| !subjects.is_null()) else { return Ok(()) };
            if subjects.as_list().is_none() {
                return Err(subjects.expected("a list of subjects"));
            }
            let moved = subjects.map_children(|_, subject| match subject.as_map() {
                None if !subject.is_null() => Err(subject.expected("a subject")),
                _ if subject.text_at(&[key]) == value => self.set([&self.subject_field], subject),
                _ => Ok(None),
            })?;
            moved.into_iter().for_each(|moved| *subjects = moved);
            Ok(())
        })
    }

    fn set<'s>(&self, specs: impl IntoIterator<Item = &'s FieldSpec>, node: &Node) -> Result<Option<Node>> {
        let Text { value, span } = self.namespace;
        FieldSpec::update_all(specs, node, Leaf::Scalar(Tag::Null), *span, self.growth, &mut |field| {
            if self.only_unset && !field.value_text().is_empty() {
                Ok(None)
            } else {
                overwritten(field, Node::string(value.clone(), *span))
            }
        })
    }
}

/// Which end of a name is added to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Affix {
    Prefix,
    Suffix,
}

pub fn add_affix(
    objects: &mut ObjectSet,
    affix: Affix,
    text: &Text,
    specs: &[FieldSpec],
    growth: &Growth,
) -> Result<()> {
    objects.edit_all(|object| {
        let original = object.original_id().clone();
        if matches!(original.kind.as_str(), "CustomResourceDefinition" | "Namespace")
            || original.is("apiregistration.k8s.io", "APIService")
        {
            return Ok(());
        }
        for spec in specs.iter().filter(|spec| spec.gvk.selects(&original)) {
            if spec.path == "metadata/name" && !text.is_empty() {
                let applied =
                    if affix == Affix::Prefix { &mut object.lineage.prefixes } else { &mut object.lineage.suffixes };
                applied.push(text.value.clone());
                object.remember_id();
            }
            let mut extend = |field: &Node| {
                let parts = if affix == Affix::Prefix { [text, field.text()] } else { [field.text(), text] };
                overwritten(field, Node::untyped(parts.concat(), field.span))
            };
            if spec.gvk.selects(object.id()) {
                object.update(|node| spec.update(node, Leaf::Scalar(Tag::Str), text.span, growth, &mut extend))?;
            }
        }
        Ok(())
    })
}

/// Sets a field to text that has no type of its own: an existing field's quotes decide, and a new one is a string.
pub fn set_untyped(map: &mut Node, key: &str, text: Str, span: Span) {
    let field = map.ensure_map(&[]).get_or_insert(key, || string_field(text.clone(), span));
    let span = if field.text() == text.as_str() { field.span } else { span };
    field.overwrite(Node::untyped(text, span));
}

/// Copies the metadata fields `keys` from `original` to `node`, and removes from `node` the ones that `original` lacks.
pub fn restore_metadata(node: &mut Node, original: &Node, keys: &[&str]) {
    node.ensure_map(&["metadata"]);
    let Some(metadata) = node.get_mut("metadata") else { return };
    for &key in keys {
        match original.at(&["metadata", key]).filter(|field| !field.value_text().is_empty()) {
            Some(field) => {
                set_untyped(metadata, key, field.value_text(), field.span);
                metadata.get_mut(key).into_iter().for_each(|restored| restored.span = field.span);
            }
            None => drop(metadata.ensure_map(&[]).remove(key)),
        }
    }
}
