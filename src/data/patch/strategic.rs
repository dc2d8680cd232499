//! Strategic merge as kyaml's `yaml/merge2` does it. The whole object is walked, so fields that the patch does
//! not name can change too: blank nulls go, and merged lists lose their duplicates. A field that this walk would
//! leave as it is is called *tidy*.

use std::collections::BTreeSet;

use super::merge_lists;
use crate::base::diag::{Diagnostic, Result};
use crate::data::kube::{Schema, Schemas};
use crate::data::yaml::{self, Data, Entry, Node, Quote};

const DIRECTIVE: &str = "$patch";
/// For a patch with more keys than this, one walk over the map costs less than a search for each key.
const MOST_SOUGHT_KEYS: usize = 16;

/// Returns whether anything is left: `$patch: delete` at the top removes the object.
pub fn strategic_merge(target: &mut Node, patch: &Node, schemas: &Schemas) -> Result<bool> {
    Merger { schemas }.merge(target, Patch::Node(patch), None)
}

/// What the patch has for the field that is being merged.
#[derive(Clone, Copy)]
pub(super) enum Patch<'a> {
    /// The patch does not mention this field.
    Absent,
    /// The field came from the patch, and its own directives and nulls are still to be applied.
    Itself,
    Node(&'a Node),
}

/// The value of `$patch`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Directive {
    Merge,
    Replace,
    Delete,
}

/// The `$patch` directive of a map. In a list, only the first item with `$patch` counts, and only if that is its one
/// key.
pub(super) fn directive_of(node: &Node) -> Result<Option<Directive>> {
    let in_list =
        || node.items().iter().find(|item| item.get(DIRECTIVE).is_some()).filter(|item| item.entries().len() == 1);
    let Some(word) = node.get(DIRECTIVE).or_else(|| in_list()?.get(DIRECTIVE)) else { return Ok(None) };
    match word.text() {
        "merge" => Ok(Some(Directive::Merge)),
        "replace" => Ok(Some(Directive::Replace)),
        "delete" => Ok(Some(Directive::Delete)),
        other => Err(Diagnostic::error(word.span, format!("unknown directive `$patch: {other}`"))
            .with_help("use delete, replace or merge")),
    }
}

fn without_directive(node: &Node) -> Node {
    let mut node = node.clone();
    let word = node.items().iter().find_map(|item| item.get(DIRECTIVE)).map(Node::value_text);
    match &mut node.data {
        Data::Map(map) => drop(map.remove(DIRECTIVE)),
        Data::List(list) => {
            list.vec_mut().retain(|item| !item.is_empty() && item.get(DIRECTIVE).map(Node::value_text) != word)
        }
        Data::Scalar(_) => {}
    }
    node
}

/// Walks an object and its patch together.
pub(super) struct Merger<'a> {
    schemas: &'a Schemas,
}

impl<'a> Merger<'a> {
    fn schema_for(&self, node: &Node, known: Option<Schema<'a>>) -> Option<Schema<'a>> {
        known.or_else(|| self.schemas.of_object(node))
    }

    /// Merges `patch` into the field `target`. Returns whether the field stays.
    pub fn merge(&self, target: &mut Node, patch: Patch, schema: Option<Schema<'a>>) -> Result<bool> {
        match patch {
            Patch::Absent if target.is_null() => Ok(!target.text().is_empty()),
            Patch::Absent if self.is_tidy(target, schema) => {
                target.as_map_mut().into_iter().for_each(note_if_tidy);
                Ok(true)
            }
            Patch::Absent => self.merge_children(target, patch, schema).map(|()| true),
            Patch::Itself => self.apply_own_directives(target, schema),
            Patch::Node(patch) => self.merge_node(target, patch, schema),
        }
    }

    /// What a patch's value becomes where the target has nothing.
    pub fn adopt(&self, patch: &Node, schema: Option<Schema<'a>>) -> Result<Option<Node>> {
        let mut node = patch.clone();
        // Here kustomize does not look for a directive in a list, and takes an unknown one for data.
        if patch.as_list().is_some() || directive_of(patch).is_err() {
            return self.merge_children(&mut node, Patch::Itself, schema).map(|()| Some(node));
        }
        Ok(self.apply_own_directives(&mut node, schema)?.then_some(node))
    }

    fn is_replaced_whole(node: &Node, schema: Option<Schema>) -> bool {
        node.as_scalar().is_some() || node.as_list().is_some() && schema.and_then(Schema::merge_keys).is_none()
    }

    fn apply_own_directives(&self, node: &mut Node, schema: Option<Schema<'a>>) -> Result<bool> {
        if Self::is_replaced_whole(node, schema) {
            return Ok(!node.is_null());
        }
        let directive = directive_of(node)?;
        // Even a `delete` directive is removed from the item, since an item that lacks one of two merge keys survives
        // the deletion.
        if directive.is_some() {
            *node = without_directive(node);
        }
        if directive == Some(Directive::Delete) {
            return Ok(false);
        }
        self.merge_children(node, Patch::Itself, schema).map(|()| true)
    }

    fn merge_node(&self, target: &mut Node, patch: &Node, schema: Option<Schema<'a>>) -> Result<bool> {
        if patch.is_null() {
            return Ok(false);
        }
        if target.is_null() {
            return Ok(self.adopt(patch, schema)?.map(|new| target.overwrite(new)).is_some());
        }
        if std::mem::discriminant(&target.data) != std::mem::discriminant(&patch.data) {
            let message = format!("the patch has {} where the object has {}", patch.describe(), target.describe());
            return Err(Diagnostic::error(patch.span, message).with_related(target.span, "the object's field"));
        }
        if target.is_empty() {
            // kyaml's merge2 gives an empty field the patch's style (`SetStyle`).
            target.set_collection_style(patch.collection_style());
        }
        if Self::is_replaced_whole(target, schema) {
            target.overwrite(patch.clone());
            return Ok(true);
        }
        let schema = self.schema_for(target, schema).or_else(|| self.schemas.of_object(patch));
        match directive_of(patch)? {
            None => self.merge_children(target, Patch::Node(patch), schema)?,
            Some(Directive::Merge) => self.merge_children(target, Patch::Node(&without_directive(patch)), schema)?,
            Some(Directive::Delete) => return Ok(false),
            Some(Directive::Replace) => {
                target.overwrite(without_directive(patch));
                self.merge_children(target, Patch::Itself, schema)?;
            }
        }
        Ok(true)
    }

    fn merge_children(&self, target: &mut Node, patch: Patch, schema: Option<Schema<'a>>) -> Result<()> {
        let schema = self.schema_for(target, schema);
        match (&mut target.data, schema) {
            (Data::Map(map), _) => self.merge_maps(map, patch, schema),
            (Data::List(list), Some(schema)) => match schema.merge_keys() {
                Some(keys) => merge_lists::merge(self, list, patch, &keys, schema.item()),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn merge_maps(&self, map: &mut yaml::Map, patch: Patch, schema: Option<Schema<'a>>) -> Result<()> {
        let schema_of = |entry: &Entry| {
            if entry.value.as_scalar().is_some() { None } else { schema?.field(&entry.key) }
        };
        let none = yaml::Map::default();
        let patch_map = if let Patch::Node(node) = patch { node.as_map().unwrap_or(&none) } else { &none };
        let patch_index = patch_map.index();
        let mut is_new = vec![true; patch_map.len()];
        // Of a tidy map, only the entries that the patch names can change.
        let is_sparse = map.is_tidy && patch_map.len() <= MOST_SOUGHT_KEYS && !matches!(patch, Patch::Itself);
        let named: BTreeSet<_> =
            if is_sparse { patch_map.keys().filter_map(|key| map.position(key)).collect() } else { BTreeSet::new() };
        let (mut gone, mut stays_tidy) = (Vec::new(), is_sparse);
        for at in (0..if is_sparse { 0 } else { map.len() }).chain(named) {
            let entry = map.item_mut(at);
            let position = patch_index.position(&entry.key).inspect(|at| is_new[*at] = false);
            let (patch, schema) = match (patch, position.map(|at| &patch_map[at].value)) {
                (Patch::Itself, _) => (Patch::Itself, schema_of(entry)),
                (_, Some(node)) => (Patch::Node(node), schema.and_then(|schema| schema.field(&entry.key))),
                (_, None) => (Patch::Absent, schema_of(entry)),
            };
            gone.extend((!self.merge(&mut entry.value, patch, schema)?).then_some(at));
            if !matches!(patch, Patch::Node(_)) {
                quote_if_ambiguous(&mut entry.value);
            }
            stays_tidy = stays_tidy && is_tidy_scalar(&entry.value);
        }
        if !gone.is_empty() {
            let mut places = 0..;
            map.vec_mut().retain(|_| places.next().is_none_or(|at| gone.binary_search(&at).is_err()));
        }
        // If the patch has a key twice, the first entry counts.
        let is_added = |(at, entry): &(usize, &Entry)| is_new[*at] && patch_index.position(&entry.key) == Some(*at);
        for (_, entry) in patch_map.iter().enumerate().filter(is_added) {
            if let Some(mut value) = self.adopt(&entry.value, schema_of(entry))? {
                quote_if_ambiguous(&mut value);
                stays_tidy = stays_tidy && is_tidy_scalar(&value);
                map.vec_mut().push(Entry { value, ..entry.clone() });
            }
        }
        map.is_tidy = stays_tidy;
        note_if_tidy(map);
        Ok(())
    }

    /// Whether walking this field without a patch would change nothing. Skipping such a field saves copying shared
    /// trees.
    fn is_tidy(&self, node: &Node, schema: Option<Schema<'a>>) -> bool {
        match &node.data {
            Data::Scalar(_) => true,
            Data::List(list) => {
                schema.and_then(|schema| Some((schema.merge_keys()?, schema.item()))).is_none_or(|(keys, item)| {
                    merge_lists::has_distinct_keys(list, &keys) && list.iter().all(|node| self.is_tidy(node, item))
                })
            }
            Data::Map(map) if map.is_tidy => true,
            Data::Map(map) => {
                let schema = self.schema_for(node, schema);
                map.iter().all(|Entry { key, value, .. }| match value.as_scalar() {
                    Some(_) => is_tidy_scalar(value),
                    None => self.is_tidy(value, schema.and_then(|schema| schema.field(key))),
                })
            }
        }
    }
}

/// Marks a large map of scalars, such as a ConfigMap's data, as tidy, so that later patches do not each walk all of it.
fn note_if_tidy(map: &mut yaml::Map) {
    map.is_tidy = map.is_tidy || map.len() > MOST_SOUGHT_KEYS && map.iter().all(|entry| is_tidy_scalar(&entry.value));
}

fn is_tidy_scalar(node: &Node) -> bool {
    node.as_scalar().is_some_and(|scalar| !(needs_quotes(scalar) || node.is_null() && scalar.text.is_empty()))
}

fn needs_quotes(scalar: &yaml::Scalar) -> bool {
    scalar.is_string()
        && scalar.style.quote == Quote::Plain
        && !scalar.style.is_tagged
        && yaml::reads_as_non_string(&scalar.text)
}

/// kyaml's `FieldSetter`, which the walk calls for every field, quotes each string that
/// YAML 1.1 would read as something else.
fn quote_if_ambiguous(node: &mut Node) {
    if let Some(scalar) = node.as_scalar_mut().filter(|scalar| needs_quotes(scalar)) {
        scalar.style.quote = Quote::Double;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::json::to_json;
    use crate::data::yaml::testing::node;

    fn assert_merges(spec: &str, patch: &str, expected: &str) {
        let mut pod = node(&format!("apiVersion: v1\nkind: Pod\nspec: {spec}"));
        assert!(strategic_merge(&mut pod, &node(&format!("spec: {patch}")), &Schemas::default()).unwrap());
        yaml::settle(&mut pod, yaml::Trip::Output).unwrap();
        assert_eq!(to_json(pod.get("spec").unwrap()), to_json(&node(expected)), "{patch}");
    }

    #[test]
    fn merged_lists_put_the_patch_first() {
        assert_merges(
            "{containers: [{name: a}, {name: b}, {name: c, args: [1]}]}",
            "{containers: [{name: c, args: [2]}, {name: new}, {name: a, $patch: delete}]}",
            "{containers: [{name: c, args: [2]}, {name: new}, {name: b}]}",
        );
    }

    #[test]
    fn keeps_kustomizes_quirks() {
        assert_merges("{a: '1', b: 1, c: 1}", "{a: 2, b: '2', c: null}", "{a: '2', b: '2'}");
        assert_merges(
            "{containers: [{name: a}]}",
            "{containers: [{name: a, ports: [{containerPort: 1, $patch: delete}, {containerPort: 2, protocol: UDP}]}]}",
            "{containers: [{name: a, ports: [{containerPort: 1}, {containerPort: 2, protocol: UDP}]}]}",
        );
        assert_merges("\n  a:\n  b: null", "{}", "{b: null}");
        assert_merges(
            "{containers: [{name: a, image: x}]}",
            "{containers: [{name: a, $patch: replace}]}",
            "{containers: [{name: a, image: x}]}",
        );
        assert_merges(
            "{containers: [{name: a, ports: [{containerPort: 1, protocol: TCP}]}]}",
            "{containers: [{name: a, ports: [{containerPort: 1, name: lost}]}]}",
            "{containers: [{name: a, ports: [{containerPort: 1, protocol: TCP}]}]}",
        );
    }

    #[test]
    fn a_map_that_is_known_to_be_tidy_merges_as_any_other() {
        let (mut random, mut shortcuts) = (fastrand::Rng::with_seed(7), 0);
        let mut data = |keys: std::ops::Range<usize>| {
            let values = ["a", "b", "c", "1", "'2'", "d", "e", "yes", "null", "", "~"];
            let entry = |at| format!("  k{at}: {}\n", random.choice(values).unwrap());
            node(&format!("other: x\ndata:\n{}", keys.map(entry).collect::<String>()))
        };
        let mut quick = data(0..40);
        for round in 0..300 {
            let (patch, mut slow) = (data(round % 50..round % 50 + 1 + round % 3), quick.clone());
            slow.for_each_mut(&mut |_| {});
            shortcuts += usize::from(quick.get("data").and_then(Node::as_map).unwrap().is_tidy);
            for target in [&mut quick, &mut slow] {
                strategic_merge(target, &patch, &Schemas::default()).unwrap();
            }
            assert_eq!(yaml::emit_styled(&quick, ""), yaml::emit_styled(&slow, ""));
        }
        assert!(shortcuts > 100, "{shortcuts}");
    }
}
