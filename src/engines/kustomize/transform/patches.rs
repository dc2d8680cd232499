//! `patches` and its two older forms: reading a patch, finding its objects, and what kustomize does around it.

use std::sync::Arc;

use super::names::{restore_metadata, set_untyped};
use crate::base::diag::{Code, Diagnostic, Result, Span, Spanned, bail, closest};
use crate::data::kube::Schemas;
use crate::data::kube::dotted_path;
use crate::data::patch::{JsonPatch, strategic_merge};
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::kustomize::Event;
use crate::engines::kustomize::accumulate::Accumulation;
use crate::engines::kustomize::file::{PatchEntry, PatchOptions};
use crate::engines::kustomize::place::Place;
use crate::engines::kustomize::resources::{self, Lineage, Object, ObjectSet, Selector};
use crate::engines::sops;
use crate::files::vfs::SourceText;

/// The field that holds a JSON patch. Only under `patches` does kustomize remember the object's id first
/// (`StorePreviousId`), so only there do references follow a patch that renames.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ListedUnder {
    Patches,
    PatchesJson6902,
}

fn inline(place: &Place, text: &str, span: Span) -> SourceText {
    let text = Arc::new(text.to_owned());
    SourceText { start: place.files().add_embedded(span, text.clone()), text }
}

fn read(place: &Place, entry: &Spanned<PatchEntry>, text: &str, events: &mut Vec<Event>) -> Result<SourceText> {
    let source = match (text.is_empty(), entry.path.is_empty()) {
        (false, true) => inline(place, text, entry.patch.span),
        (true, false) => place.read_patch(&entry.path, events)?,
        _ => bail!(entry.span, "a patch needs either `patch` or `path`"),
    };
    if entry.target.as_ref().is_some_and(|target| target.kind.value == "Secret") {
        place.files().mark_secret(source.start);
    }
    Ok(source)
}

fn parse_operations(place: &Place, source: &SourceText) -> Result<JsonPatch> {
    place.environment().note_unread_document(source);
    JsonPatch::parse(&source.text, source.start)
}

pub fn apply_patch(place: &Place, entry: &Spanned<PatchEntry>, gathered: &mut Accumulation) -> Result<()> {
    if let Some(operations) = &entry.operations {
        let events = gathered.events.len();
        run_json_patch(place, &JsonPatch::from_operations(operations), entry, ListedUnder::Patches, gathered)?;
        gathered.events.truncate(events);
        return Ok(());
    }
    // kustomize's `PatchTransformer` trims the text, so a block scalar that ends it loses its final newline.
    let source = read(place, entry, entry.patch.trim(), &mut gathered.events)?;
    let first_line = source
        .text
        .lines()
        .map(str::trim_start)
        .find(|line| !(line.is_empty() || line.starts_with('#') || line.starts_with("---")));
    let is_list =
        || yaml::parse_first(&source.text, source.start, Dialect::Config).is_ok_and(|node| node.as_list().is_some());
    if first_line.is_none_or(|line| !line.starts_with(['-', '['])) {
        match resources::read_objects(&source.text, source.start) {
            Ok(patches) => return merge_patches(place, &patches, entry, gathered),
            Err(_) if is_list() => {}
            Err(error) => {
                return Err(
                    error.with_help("a patch is a list of operations, or an object with `kind` and `metadata.name`")
                );
            }
        }
    }
    let patch = parse_operations(place, &source)?;
    if patch.is_empty() { Ok(()) } else { run_json_patch(place, &patch, entry, ListedUnder::Patches, gathered) }
}

/// An entry of `patchesJson6902`.
pub fn apply_json_patch(place: &Place, entry: &Spanned<PatchEntry>, gathered: &mut Accumulation) -> Result<()> {
    if entry.target.as_ref().is_none_or(|target| target.name.is_empty()) {
        bail!(entry.span, "this kind of patch needs a `target` with a `name`");
    }
    let patch = parse_operations(place, &read(place, entry, &entry.patch, &mut gathered.events)?)?;
    if patch.is_empty() {
        bail!(entry.span, "the patch is empty");
    }
    run_json_patch(place, &patch, entry, ListedUnder::PatchesJson6902, gathered)
}

/// `patchesStrategicMerge`: each entry is a path or a patch.
pub fn apply_strategic_patches(
    place: &Place,
    entries: &[Text],
    extra: Option<&Text>,
    gathered: &mut Accumulation,
) -> Result<()> {
    let mut patches = Vec::new();
    for (entry, is_inline) in
        entries.iter().map(|entry| (entry, is_inline_yaml(entry))).chain(extra.map(|entry| (entry, true)))
    {
        let source = if is_inline { inline(place, entry, entry.span) } else { place.read_text(entry)? };
        patches.extend(resources::read_objects(&source.text, source.start)?);
    }
    if patches.is_empty() {
        bail!(Span::NONE, "the patches are empty");
    }
    for patch in patches {
        let at = named_by(&patch, &mut gathered.objects)?;
        merge_selected(place, &[at], patch, &PatchOptions::default(), gathered)?;
    }
    Ok(())
}

/// Tells YAML from a path, in the fields that take either.
pub fn is_inline_yaml(entry: &str) -> bool {
    entry.is_empty() || entry.trim_end().contains('\n') || entry.starts_with('{')
}

fn select(target: &Spanned<Selector>, gathered: &mut Accumulation) -> Result<Vec<usize>> {
    let selected = target.compile()?.select(&mut gathered.objects)?;
    let event = if selected.is_empty() {
        Event::PatchMatchedNothing { target: Arc::new(target.clone()), is_in_component: false }
    } else {
        Event::PatchMatched(target.span)
    };
    gathered.events.push(event);
    Ok(selected)
}

fn run_json_patch(
    place: &Place,
    patch: &JsonPatch,
    entry: &Spanned<PatchEntry>,
    listed_under: ListedUnder,
    gathered: &mut Accumulation,
) -> Result<()> {
    let Some(target) = &entry.target else { bail!(entry.span, "a JSON patch needs a `target`") };
    let selected = select(target, gathered)?;
    place.budget.count_patch(patch.size(), selected.len())?;
    for at in selected {
        gathered.objects.edit(at, |object| {
            if listed_under == ListedUnder::Patches {
                object.remember_id();
            }
            object.expose_annotations();
            let id = object.id().clone();
            if id.is_secret() {
                place.files().mark_secret(patch.start());
            }
            let before = patch.has_copy().then(|| object.node().size());
            let added = object.edit(|node| patch.apply(node))?;
            before.map_or(Ok(()), |before| place.growth().add_change(before, object.node().size()))?;
            gathered.events.extend(added.into_iter().map(|added| Event::ReplaceAddedKey(added, id.clone())));
            if object.id().name.is_empty() && !id.name.is_empty() {
                blame_for_missing_name(object, patch.start().or(entry.span))?;
            }
            let annotations = object.node().at(&["metadata", "annotations"]);
            if annotations
                .is_some_and(|map| map.entries().is_empty() || map.children().any(|value| value.as_str().is_none()))
            {
                object.rewrite_metadata_map("annotations", |_| {});
            }
            if object.node().is_empty() {
                Err(Diagnostic::error(entry.span, format!("the patch leaves nothing of `{id}`")))
            } else {
                Ok(())
            }
        })?;
    }
    Ok(())
}

/// Points the object's `metadata` at the patch that removed its name. A later patch may give the object a name again,
/// so the error is raised only at the end of the build.
fn blame_for_missing_name(object: &mut Object, patch: Span) -> Result<()> {
    object.edit(|node| {
        node.get_mut("metadata").into_iter().for_each(|metadata| metadata.span = patch);
        Ok(())
    })
}

fn merge_patches(
    place: &Place,
    patches: &[Object],
    entry: &Spanned<PatchEntry>,
    gathered: &mut Accumulation,
) -> Result<()> {
    gathered.has_merged |= entry.target.is_none() && !patches.is_empty();
    match (&entry.target, patches) {
        (_, []) => Ok(()),
        (Some(target), [patch]) => {
            merge_selected(place, &select(target, gathered)?, patch.clone(), &entry.options, gathered)
        }
        (Some(target), _) => bail!(target.span, "a patch of several documents cannot have a `target`"),
        (None, _) => patches.iter().try_for_each(|patch| {
            let at = named_by(patch, &mut gathered.objects)?;
            place.budget.count_patch(patch.node().size(), 1)?;
            note_nulls(patch.node(), &[at], gathered);
            let mut patch = patch.clone();
            if entry.options.allows_name_change || entry.options.allows_kind_change {
                patch.rewrite_metadata_map("annotations", |_| {});
            }
            gathered.objects.edit(at, |object| merge_into(object, patch.node(), &entry.options, &gathered.schemas))
        }),
    }
}

/// The one object that a patch without a target names.
fn named_by(patch: &Object, objects: &mut ObjectSet) -> Result<usize> {
    let id = patch.id();
    match objects.find_by_any_id(id)[..] {
        [at] => Ok(at),
        [] => {
            let same_kind = || objects.iter().map(Object::id).filter(|other| other.kind == id.kind);
            let name = closest(&id.name, same_kind().map(|other| other.name.as_str()));
            let near = same_kind()
                .find(|other| other.name == id.name)
                .or_else(|| same_kind().find(|other| Some(other.name.as_str()) == name));
            let help = near.or_else(|| same_kind().next()).map(|near| {
                format!("there is `{near}` ({}); names are compared before substitution", near.api_version)
            });
            let is_encrypted = [&id.api_version, &id.kind, &id.namespace, &id.name]
                .iter()
                .any(|part| part.starts_with(sops::VALUE_START));
            Err(Diagnostic::error(patch.span(), format!("there is no `{id}` ({}) to patch", id.api_version))
                .with_code(if is_encrypted { Code::StillEncrypted } else { Code::General })
                .with_optional_help(help))
        }
        _ => bail!(patch.span(), "several objects are or were called `{id}`"),
    }
}

/// For a patch with a `target`, kustomize's `ApplySmPatch` first turns the patch's labels and annotations into
/// strings, `null` included.
fn merge_selected(
    place: &Place,
    selected: &[usize],
    mut patch: Object,
    options: &PatchOptions,
    gathered: &mut Accumulation,
) -> Result<()> {
    gathered.has_merged |= !selected.is_empty();
    place.budget.count_patch(patch.node().size(), selected.len())?;
    note_nulls(patch.node(), selected, gathered);
    patch.rewrite_metadata_map("labels", |_| {});
    patch.rewrite_metadata_map("annotations", |_| {});
    gathered.objects.edit_each(selected, |object| {
        let mut patch = patch.node().clone();
        let span = object.node().get("apiVersion").map_or(patch.span, |field| field.span);
        set_untyped(&mut patch, "apiVersion", object.id().api_version.clone(), span);
        merge_into(object, &patch, options, &gathered.schemas)
    })?;
    gathered.objects.check_unique()
}

/// To Helm, a null removes a default of the chart. A null in a patch never gets that far, since the merge consumes it.
fn note_nulls(patch: &Node, selected: &[usize], gathered: &mut Accumulation) {
    fn walk(patch: &Node, present: Option<&Node>, path: &str, events: &mut Vec<Event>) {
        for entry in patch.entries() {
            let (present, mut path) = (present.and_then(|map| map.get(&entry.key)), path.to_owned());
            dotted_path::push_key(&mut path, &entry.key);
            match present {
                // A key with nothing after it is more often a leftover than a wish.
                _ if !entry.value.is_null() || entry.value.text().is_empty() => {
                    walk(&entry.value, present, &path, events)
                }
                Some(_) => events.push(Event::PatchMatched(entry.key_span)),
                None => events.push(Event::NullDropped(Text::new(path, entry.key_span))),
            }
        }
    }
    let Some(values) = patch.at(&["spec", "values"]) else { return };
    for object in
        selected.iter().filter_map(|at| gathered.objects.get(*at)).filter(|object| object.id().kind == "HelmRelease")
    {
        walk(values, object.node().at(&["spec", "values"]), "", &mut gathered.events);
    }
}

fn merge_into(object: &mut Object, patch: &Node, options: &PatchOptions, schemas: &Schemas) -> Result<()> {
    let is_discarded = |keys: &[&str]| {
        patch.at(keys).is_some_and(|node| node.is_null() || matches!(node.text_at(&["$patch"]), "delete" | "replace"))
    };
    if options.allows_name_change || options.allows_kind_change {
        object.remember_id();
    }
    // kustomize discards the result of a `$patch: replace` at the top of an object.
    let has_effect = patch.text_at(&["$patch"]) != "replace";
    // kustomize keeps an object's earlier names in annotations, so a patch that discards the annotations loses the
    // names too.
    if has_effect && (is_discarded(&[]) || is_discarded(&["metadata"]) || is_discarded(&["metadata", "annotations"])) {
        object.lineage = Lineage::default();
    }
    object.edit(|node| {
        // Only the fields that are restored below are cloned, so that the rest stays unshared and is merged in place.
        let kept = |from: &Node, keys: [&'static str; 2]| -> Vec<_> {
            keys.into_iter().filter_map(|key| Some((key, from.get(key)?.clone()))).collect()
        };
        let names = Node::record(
            node.get("metadata").map(|metadata| kept(metadata, ["name", "namespace"])).unwrap_or_default(),
            node.span,
        );
        let original =
            Node::record(kept(node, ["apiVersion", "kind"]).into_iter().chain([("metadata", names)]), node.span);
        if has_effect && !strategic_merge(node, patch, schemas)? {
            *node = Node::null(original.span);
            return Ok(());
        }
        if let Some(kind) = original.get("kind")
            && !options.allows_kind_change
        {
            set_untyped(node, "kind", kind.value_text(), kind.span);
        }
        restore_metadata(
            node,
            &original,
            if options.allows_name_change { &["namespace"] } else { &["name", "namespace"] },
        );
        Ok(())
    })
}
