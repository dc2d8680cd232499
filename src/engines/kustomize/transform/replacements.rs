//! Replacements: copying a field of one object into fields of others, as kustomize's `api/filters/replacement` does.

use crate::base::diag::{Diagnostic, Result, Span, Spanned, Str, bail};
use crate::base::go;
use crate::data::kube::{Growth, Gvk, Id};
use crate::data::yaml::decode::{Decode, Rules, Text, record};
use crate::data::yaml::{self, Data, Dialect, Link, Node, Trip, json};
use crate::engines::kustomize::Event;
use crate::engines::kustomize::accumulate::Accumulation;
use crate::engines::kustomize::place::Place;
use crate::engines::kustomize::resources::field_path::FieldPath;
use crate::engines::kustomize::resources::{Lineage, Matcher, Object, ObjectSet, Selector};

record! {
    /// An entry of `replacements`: a replacement, or the `path` of a file of them.
    pub struct ReplacementEntry {
        "path" path: Text,
        "source" source: Option<Spanned<Source>>,
        "sourceValue" source_value: Option<Text>,
        "targets" targets: Option<Vec<Spanned<Target>>>,
    }

    /// The one field that a replacement reads.
    pub struct Source {
        ..gvk: Gvk;
        "name" name: Str,
        "namespace" namespace: Str,
        "fieldPath" path: Text,
        "options" options: FieldOptions,
    }

    /// Fields that a replacement writes, in the objects that `select` finds and `reject` does not.
    pub struct Target {
        "select" select: Option<Selector>,
        "reject" reject: Vec<Selector>,
        "fieldPaths" paths: Vec<Text>,
        "options" options: FieldOptions,
    }

    /// Narrows a source or target to one part of its text, or lets a target be created.
    pub struct FieldOptions {
        "delimiter" delimiter: Str,
        "index" index: i64,
        "create" creates: bool,
        // kustomize accepts it and does nothing with it.
        ignore ["encoding"]
    }
}

pub fn apply_replacements(
    place: &Place,
    entries: &[Spanned<ReplacementEntry>],
    gathered: &mut Accumulation,
) -> Result<()> {
    for entry in entries {
        if entry.path.is_empty() {
            replace(entry, gathered, place.growth())?;
            continue;
        }
        if entry.source.is_some() || entry.targets.as_ref().is_some_and(|targets| !targets.is_empty()) {
            bail!(entry.span, "a replacement takes either `path` or `source` and `targets`");
        }
        let file = place.read_config(&entry.path)?;
        for node in file.as_list().map_or(std::slice::from_ref(&file), |list| list) {
            replace(&Decode::from_node(node, Rules::LENIENT)?, gathered, place.growth())?;
        }
    }
    Ok(())
}

fn path_or_name(path: Option<&Text>, span: Span) -> Result<FieldPath> {
    FieldPath::parse(path.unwrap_or(&Text::new("metadata.name", span)))
}

fn replace(
    entry: &Spanned<ReplacementEntry>,
    Accumulation { objects, events, .. }: &mut Accumulation,
    growth: &Growth,
) -> Result<()> {
    let mut value = match (&entry.source, &entry.source_value) {
        (Some(source), None) => read_source(source, objects, events)?,
        (None, Some(text)) => {
            Copied { node: Node::untyped(text.value.clone(), text.span), from: None, lineage: Lineage::default() }
        }
        _ => bail!(entry.span, "a replacement needs either `source` or `sourceValue`"),
    };
    let Some(targets) = &entry.targets else {
        bail!(entry.span, "a replacement needs `targets`");
    };
    for target in targets {
        let paths = match target.paths.as_slice() {
            [] => vec![path_or_name(None, target.span)?],
            paths => paths.iter().map(FieldPath::parse).collect::<Result<_>>()?,
        };
        for at in select_targets(target, objects)? {
            objects.edit(at, |object| {
                let source_link =
                    value.from.as_ref().filter(|(from, _)| *from == at).map(|(_, path)| link_field(object, path));
                let source_link = source_link.transpose()?.flatten();
                paths.iter().try_for_each(|path| {
                    if is_annotations(path) && value.node.as_map().is_some() {
                        object.lineage = value.lineage.clone();
                    }
                    object.edit(|node| write(node, path, &mut value.node, source_link, &target.options, growth))
                })
            })?;
        }
    }
    Ok(())
}

/// The value on its way from the source to the targets.
struct Copied {
    node: Node,
    /// The position of the source object and the path of the source field. Unless a `delimiter` splits the value,
    /// kustomize holds the source field itself, so writing to that field changes what later targets get.
    from: Option<(usize, FieldPath)>,
    /// kustomize keeps the lineage in annotations, so a replacement that copies all annotations copies the lineage too.
    lineage: Lineage,
}

fn is_annotations(path: &FieldPath) -> bool {
    path.parts == ["metadata", "annotations"]
}

/// Gives a scalar field a link, so that the field can be recognised later.
fn link_field(object: &mut Object, path: &FieldPath) -> Result<Option<Link>> {
    let new = object.new_link();
    object.edit(|root| {
        let field =
            path.locate(root)?.and_then(|route| route.into_iter().try_fold(root, |node, index| node.child_mut(index)));
        Ok(field.and_then(Node::as_scalar_mut).map(|scalar| {
            scalar.link = if scalar.link.is_none() { new } else { scalar.link };
            scalar.link
        }))
    })
}

fn read_source(source: &Spanned<Source>, objects: &mut ObjectSet, events: &mut Vec<Event>) -> Result<Copied> {
    let fits = |id: &Id, is_current: bool| {
        // kustomize's `MakeResIds` does not mark the current id as cluster-scoped, so an empty namespace counts as
        // `default`.
        let namespace = if is_current && id.is_cluster_scoped && id.namespace.is_empty() {
            "default"
        } else {
            id.effective_namespace()
        };
        let namespace = if is_current && !id.namespace.is_empty() { &id.namespace } else { namespace };
        (source.name.is_empty() || source.name == id.name)
            && (source.namespace.is_empty() || source.namespace == namespace)
            && source.gvk.selects(id)
    };
    let name = Some(source.name.as_str()).filter(|name| !name.is_empty());
    let found = objects
        .find(name, |object| fits(object.id(), true) || object.lineage.previous.iter().any(|id| fits(id, false)));
    let object = match found.iter().filter_map(|at| objects.get(*at)).collect::<Vec<_>>()[..] {
        [object] => object,
        [] => bail!(source.span, "the source of this replacement matches no object"),
        [first, second, ..] => {
            bail!(source.span, "the source of this replacement matches both `{}` and `{}`", first.id(), second.id())
        }
    };
    let path = path_or_name(Some(&source.path).filter(|path| !path.is_empty()), source.span)?;
    let Some(mut value) = path.lookup(object.node())?.filter(|value| !value.is_empty()).cloned() else {
        bail!(path.span, "`{}` has no field `{}`", object.id(), path.parts.join("."));
    };
    let FieldOptions { delimiter, index, .. } = &source.options;
    if !delimiter.is_empty() {
        let scalar = value.as_scalar_mut().ok_or_else(|| needs_scalar(source.span))?;
        let part = usize::try_from(*index).ok().and_then(|index| scalar.text.split(delimiter.as_str()).nth(index));
        scalar.text =
            part.ok_or_else(|| Diagnostic::error(source.span, format!("the value has no part {index}")))?.into();
    }
    events.extend(Event::of_copy(object, &path, &value));
    // The copy loses its links, so that it does not change along with the labels that it was copied from.
    value
        .for_each_mut(&mut |node| node.as_scalar_mut().into_iter().for_each(|scalar| scalar.link = Default::default()));
    let lineage = if is_annotations(&path) { object.lineage.clone() } else { Lineage::default() };
    let from = if delimiter.is_empty() { found.first().map(|at| (*at, path)) } else { None };
    Ok(Copied { node: value, lineage, from })
}

fn needs_scalar(span: Span) -> Diagnostic {
    Diagnostic::error(span, "`delimiter` needs a single value, not a map or list")
}

fn select_targets(target: &Spanned<Target>, objects: &mut ObjectSet) -> Result<Vec<usize>> {
    let Some(select) = &target.select else { bail!(target.span, "a target needs `select`") };
    let (select, rejects) =
        (select.compile()?, target.reject.iter().map(Selector::compile).collect::<Result<Vec<_>>>()?);
    let has_id = |matcher: &Matcher, object: &Object| object.ids().any(|id| matcher.matches_id(id));
    let mut selected = Vec::new();
    // A `reject` with a bad selector is an error for any object that `select` finds by its id.
    let clues = if rejects.iter().all(Matcher::is_valid) { select.clues() } else { Vec::new() };
    for at in objects.find_by(&clues, |object| has_id(&select, object)) {
        let Some(object) = objects.get(at) else { continue };
        let mut is_selected = select.matches_metadata(object)?;
        // A `reject` rejects by its id fields and by its selectors separately.
        for reject in &rejects {
            is_selected &= !(reject.tests_id() && has_id(reject, object)
                || reject.tests_metadata() && reject.matches_metadata(object)?);
        }
        selected.extend(is_selected.then_some(at));
    }
    Ok(selected)
}

/// `source` is the link of the source field, if that is in this object.
fn write(
    root: &mut Node,
    path: &FieldPath,
    value: &mut Node,
    source: Option<Link>,
    options: &FieldOptions,
    growth: &Growth,
) -> Result<()> {
    let seed = options.creates.then(|| match value.data {
        Data::Scalar(_) => Node::untyped("", value.span),
        Data::List(_) => Node::list([], value.span),
        Data::Map(_) => Node::map([], value.span),
    });
    let is_written = write_inside_string(root, path, value, seed.as_ref(), growth).transpose()?.is_some();
    let mut set_field = |field: &mut Node| {
        set(field, value, options, path.span)?;
        let written = field.as_scalar().filter(|scalar| Some(scalar.link.group()) == source);
        written.zip(value.as_scalar_mut()).into_iter().for_each(|(written, value)| value.text = written.text.clone());
        Ok(())
    };
    if !is_written && path.for_each(root, seed.as_ref(), growth, &mut set_field)? == 0 {
        let error = Diagnostic::error(path.span, format!("the target has no field `{}`", path.parts.join(".")));
        return Err(
            error.with_optional_help((!options.creates).then(|| "add `options: {create: true}` to create it".into()))
        );
    }
    // Copying a map or list into itself doubles it each time, so the size is checked.
    if value.as_scalar().is_some() { Ok(()) } else { root.size().check(path.span) }
}

/// As in kustomize's `setFieldValue`, a scalar takes only the text, and so keeps its type and style.
fn set(field: &mut Node, value: &Node, options: &FieldOptions, span: Span) -> Result<()> {
    let Some(scalar) = field.as_scalar_mut() else {
        *field = value.clone();
        return if options.delimiter.is_empty() { Ok(()) } else { Err(needs_scalar(span)) };
    };
    scalar.text = if options.delimiter.is_empty() {
        value.value_text()
    } else {
        let mut parts: Vec<&str> = scalar.text.split(options.delimiter.as_str()).collect();
        match usize::try_from(options.index) {
            Err(_) => parts.insert(0, value.text()),
            Ok(index) if index < parts.len() => parts[index] = value.text(),
            Ok(_) => parts.push(value.text()),
        }
        parts.join(&options.delimiter).into()
    };
    scalar.link = scalar.link.rewritten();
    field.span = value.span;
    field.size().check(span)
}

/// Writes to a path that continues into JSON or YAML held in a string. On `None`, the caller writes in the ordinary
/// way.
fn write_inside_string(
    root: &mut Node,
    path: &FieldPath,
    value: &Node,
    seed: Option<&Node>,
    growth: &Growth,
) -> Option<Result<()>> {
    let holds_scalar = |length: &usize| {
        path.slice(..*length).lookup(root).ok().flatten().is_some_and(|node| node.as_scalar().is_some())
    };
    let length = (1..path.parts.len()).find(holds_scalar)?;
    let route = path.slice(..length).locate(root).ok()??;
    let holder = route.into_iter().try_fold(root, |node, index| node.child_mut(index))?.as_scalar_mut()?;
    let mut inner =
        yaml::parse_first(&holder.text, Span::NONE, Dialect::Resource).ok().filter(|inner| !inner.is_null())?;
    let is_printable = yaml::can_emit_styled(&inner, &holder.text);
    let mut set_text = |field: &mut Node| {
        let span = field.span;
        set(field, value, &FieldOptions::default(), path.span)?;
        // The field keeps its old span, so that the comment beside it is printed again.
        field.span = span;
        Ok(())
    };
    path.slice(length..).for_each(&mut inner, seed, growth, &mut set_text).ok().filter(|count| *count > 0)?;
    holder.text = if holder.text.trim_start().starts_with(['{', '[']) {
        yaml::settle(&mut inner, Trip::Output).ok()?;
        let is_indented = holder.text.contains('\n') && holder.text.contains("  ");
        let marshal = if is_indented { go::json::marshal_indent } else { go::json::marshal };
        marshal(&json::to_json(&inner)).into()
    } else if is_printable {
        yaml::emit_styled(&inner, &holder.text).trim().into()
    } else {
        let message = "a replacement into YAML in a string is not supported if that has anchors, custom tags or `{{`";
        return Some(Err(Diagnostic::error(path.span, message)));
    };
    Some(Ok(()))
}
