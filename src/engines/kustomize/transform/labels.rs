//! Labels and annotations.

use foldhash::HashMap;

use crate::base::diag::{Result, Span};
use crate::data::kube::{Growth, Gvk};
use crate::data::yaml::decode::{Pairs, Text};
use crate::data::yaml::{Entry, Link, Node, Quote};
use crate::engines::kustomize::file::Labels;
use crate::engines::kustomize::resources::field_spec::{FieldSpec, IfMissing, Leaf, merge_specs};
use crate::engines::kustomize::resources::{Object, ObjectSet, string_field};
use crate::engines::kustomize::tables::Tables;

fn metadata_labels() -> FieldSpec {
    FieldSpec::new(Gvk::default(), "metadata/labels", IfMissing::Create)
}

pub fn specs_for(entry: &Labels, tables: &Tables) -> Result<Vec<FieldSpec>> {
    let mut specs = entry.fields.clone();
    merge_specs(&mut specs, &tables.labels)?;
    if entry.includes_selectors {
        merge_specs(&mut specs, &tables.common_labels)?;
    } else {
        merge_specs(&mut specs, if entry.includes_templates { &tables.template_labels } else { &[] })?;
        merge_specs(&mut specs, &[metadata_labels()])?;
    }
    Ok(specs)
}

pub fn add_managed_by(objects: &mut ObjectSet, manager: &str, growth: &Growth) -> Result<()> {
    let pair = (Text::new("app.kubernetes.io/managed-by", Span::NONE), Text::new(manager, Span::NONE));
    add_pairs(objects, &Pairs(vec![pair]), &[metadata_labels()], growth)
}

pub fn add_pairs(objects: &mut ObjectSet, pairs: &Pairs, specs: &[FieldSpec], growth: &Growth) -> Result<()> {
    let Some((first, _)) = pairs.first() else { return Ok(()) };
    let entries: Vec<Entry> = pairs
        .iter()
        .map(|(key, value)| Entry {
            key_span: key.span,
            ..Entry::new(key.value.clone(), string_field(value.value.clone(), value.span))
        })
        .collect();
    objects.edit_all(|object| {
        let specs: Vec<_> = specs.iter().filter(|spec| spec.gvk.selects(object.id())).collect();
        if specs.iter().any(|spec| spec.path == "metadata/annotations" && spec.if_missing == IfMissing::Skip) {
            object.expose_annotations();
        }
        let is_one_place = matches!(specs[..], [only] if only.path.starts_with("metadata/"));
        let links: Vec<Link> =
            entries.iter().map(|_| if is_one_place { Link::default() } else { object.new_link() }).collect();
        let mut overwritten = Vec::new();
        let mut add = |field: &Node| {
            if field.is_null() {
                return Ok(None);
            }
            let index = field.as_map().ok_or_else(|| field.expected("a map"))?.index();
            let mut field = field.clone();
            let map = field.ensure_map(&[]);
            map.vec_mut().reserve(entries.len());
            for (entry, link) in entries.iter().zip(&links) {
                let mut entry = entry.clone();
                if let Some(at) = index.position(&entry.key) {
                    overwritten.push((*link, map[at].value.as_scalar().map(|old| old.style.quote)));
                    map.item_mut(at).value.overwrite(entry.value);
                } else {
                    entry.value.as_scalar_mut().into_iter().for_each(|scalar| scalar.link = *link);
                    map.vec_mut().push(entry);
                }
            }
            Ok(Some(field))
        };
        object.update(|node| FieldSpec::update_all(specs, node, Leaf::Map, first.span, growth, &mut add))?;
        inherit_block_styles(object, overwritten)
    })
}

/// kustomize writes one node to all the fields (see `kube::links`), and that node takes the style of each value that it
/// overwrites. So the style of the last overwritten value holds in every field. Only a block style can change the
/// output.
fn inherit_block_styles(object: &mut Object, overwritten: Vec<(Link, Option<Quote>)>) -> Result<()> {
    let mut styles: HashMap<_, _> = overwritten.into_iter().collect();
    styles.retain(|link, quote| !link.is_none() && matches!(quote, Some(Quote::Literal | Quote::Folded)));
    if styles.is_empty() {
        return Ok(());
    }
    object.edit(|root| {
        root.for_each_mut(&mut |node| {
            if let Some(scalar) = node.as_scalar_mut()
                && let Some(Some(quote)) = styles.get(&scalar.link)
            {
                scalar.style.quote = *quote;
            }
        });
        Ok(())
    })
}
