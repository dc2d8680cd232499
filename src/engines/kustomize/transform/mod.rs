//! The transformers, and the order in which a kustomization's own fields run them.

mod images;
mod labels;
mod names;
mod patches;
mod replacements;
mod replicas;
mod value_add;

pub use images::Images;
pub use labels::{add_managed_by, add_pairs};
pub use names::{Affix, NamespaceSettings, add_affix, restore_metadata, set_namespace, set_untyped};
pub use patches::{apply_json_patch, apply_patch, apply_strategic_patches, is_inline_yaml};
pub use replacements::{ReplacementEntry, apply_replacements};
pub use replicas::set_replicas;
pub use value_add::add_value;

use super::accumulate::Accumulation;
use super::file::Kustomization;
use super::origin::{self, Origin};
use super::place::Place;
use crate::base::diag::{Result, Span};

/// Runs one transformer, and notes it for `explain` and for `buildMetadata`.
pub fn step(
    place: &Place,
    gathered: &mut Accumulation,
    (name, span): (&'static str, Span),
    origin: Option<Origin>,
    transform: impl FnOnce(&mut Accumulation) -> Result<()>,
) -> Result<()> {
    let label = || match name {
        "patch" | "transformer" => format!("while applying this {name}"),
        field => format!("while applying `{field}`"),
    };
    transform(gathered).map_err(|error| error.with_related(span, label()))?;
    place.builder.record(&mut gathered.objects, name, span);
    origin.map_or(Ok(()), |origin| origin::note_transformer(&mut gathered.objects, &origin, span, place.growth()))
}

pub fn run_builtin(place: &Place, kustomization: &Kustomization, gathered: &mut Accumulation) -> Result<()> {
    let (tables, growth) = (gathered.tables(), place.growth());
    let mut run = |kind: &str, name, span, transform: &mut dyn FnMut(&mut Accumulation) -> Result<()>| {
        let origin = place.origin.as_ref().map(|origin| origin.of_builtin(place.file_name, kind));
        step(place, gathered, (name, span), origin, transform)
    };
    let Kustomization { strategic_patches, namespace, common_labels, common_annotations, replacements, .. } =
        kustomization;

    if let Some(first) = strategic_patches.first() {
        run("PatchStrategicMergeTransformer", "patch", first.span, &mut |gathered| {
            apply_strategic_patches(place, strategic_patches, None, gathered)
        })?;
    }
    for entry in &kustomization.patches {
        run("PatchTransformer", "patch", entry.span, &mut |gathered| apply_patch(place, entry, gathered))?;
    }
    if !namespace.is_empty() {
        let settings = NamespaceSettings::default();
        run("NamespaceTransformer", "namespace", namespace.span, &mut |gathered| {
            set_namespace(&mut gathered.objects, namespace, &settings, &tables.namespace, growth)
        })?;
    }
    for (kind, name, affix, text, specs) in [
        ("PrefixTransformer", "namePrefix", Affix::Prefix, &kustomization.name_prefix, &tables.name_prefix),
        ("SuffixTransformer", "nameSuffix", Affix::Suffix, &kustomization.name_suffix, &tables.name_suffix),
    ] {
        if !text.is_empty() {
            run(kind, name, text.span, &mut |gathered| add_affix(&mut gathered.objects, affix, text, specs, growth))?;
        }
    }
    for entry in &kustomization.labels {
        run("LabelTransformer", "labels", entry.span, &mut |gathered| {
            add_pairs(&mut gathered.objects, &entry.pairs, &labels::specs_for(entry, &tables)?, growth)
        })?;
    }
    if !(kustomization.labels.is_empty() && common_labels.is_empty()) {
        run("LabelTransformer", "commonLabels", common_labels.span, &mut |gathered| {
            add_pairs(&mut gathered.objects, common_labels, &tables.common_labels, growth)
        })?;
    }
    if !common_annotations.is_empty() {
        let specs = &tables.common_annotations;
        run("AnnotationsTransformer", "commonAnnotations", common_annotations.span, &mut |gathered| {
            add_pairs(&mut gathered.objects, common_annotations, specs, growth)
        })?;
    }
    for entry in &kustomization.json_patches {
        run("PatchJson6902Transformer", "patch", entry.span, &mut |gathered| apply_json_patch(place, entry, gathered))?;
    }
    for entry in &kustomization.replicas {
        run("ReplicaCountTransformer", "replicas", entry.span, &mut |gathered| {
            set_replicas(&mut gathered.objects, entry, &tables.replicas, growth)
        })?;
    }
    let mut images = Images::new(&tables.images, growth);
    for entry in kustomization.images.iter().chain(&kustomization.image_tags) {
        run("ImageTagTransformer", "images", entry.span, &mut |gathered| images.set(&mut gathered.objects, entry))?;
    }
    if !replacements.is_empty() {
        run("ReplacementTransformer", "replacements", replacements.span, &mut |gathered| {
            apply_replacements(place, replacements, gathered)
        })?;
    }
    Ok(())
}
