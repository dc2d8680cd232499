//! Replica counts.

use crate::base::diag::{Result, Spanned, bail};
use crate::data::kube::Growth;
use crate::data::yaml::{Node, Quote, Scalar, Tag};
use crate::engines::kustomize::file::Replicas;
use crate::engines::kustomize::resources::ObjectSet;
use crate::engines::kustomize::resources::field_spec::{FieldSpec, Leaf, overwritten};

pub fn set_replicas(
    objects: &mut ObjectSet,
    entry: &Spanned<Replicas>,
    specs: &[FieldSpec],
    growth: &Growth,
) -> Result<()> {
    let count = Node::scalar(Scalar::new(entry.count.to_string(), Tag::Int, Quote::Plain), entry.span);
    let mut is_found = false;
    for spec in specs {
        let named = objects
            .find(Some(&entry.name), |object| object.ids().any(|id| id.name == entry.name && spec.gvk.selects(id)));
        is_found |= !named.is_empty();
        objects.edit_each(&named, |object| {
            let applying = Some(spec).filter(|spec| spec.gvk.selects(object.id()));
            let mut set = |field: &Node| overwritten(field, count.clone());
            object.update(|node| {
                FieldSpec::update_all(applying, node, Leaf::Scalar(Tag::Int), entry.span, growth, &mut set)
            })
        })?;
    }
    if !is_found {
        let kinds: Vec<_> = specs.iter().map(|spec| spec.gvk.kind.as_str()).collect();
        bail!(entry.span, "there is no {} named `{}`", kinds.join(" or "), entry.name);
    }
    Ok(())
}
