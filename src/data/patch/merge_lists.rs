//! Strategic merge of the lists that have merge keys. The quirks are those of kyaml's
//! `yaml/walk/associative_sequence.go`.

use foldhash::{HashMap, HashSet};

use super::strategic::{Directive, Merger, Patch, directive_of};
use crate::base::diag::{Result, Str, bail};
use crate::data::kube::Schema;
use crate::data::yaml::{Entry, List, Node};

/// Items that lack a merge key are paired by comparing every item with every other, so their number is limited.
const MOST_IRREGULAR_ITEMS: usize = 2000;

pub fn merge<'a>(
    merger: &Merger<'a>,
    list: &mut List,
    patch: Patch,
    keys: &[&str],
    schema: Option<Schema<'a>>,
) -> Result<()> {
    let patch_items = if let Patch::Node(node) = patch { node.items() } else { &[] };
    let pairing = Pairing { merger, patch, patch_items, schema };
    let all = || patch_items.iter().chain(list.iter());
    // A key that no item has plays no part.
    let used: Vec<&str> =
        keys.iter().copied().filter(|key| all().any(|item| !item.text_at(&[key]).is_empty())).collect();
    let is_regular = !used.is_empty() && all().all(|item| used.iter().all(|key| !item.text_at(&[key]).is_empty()));
    let merged = if keys.is_empty() {
        merge_scalars(list, patch_items)?
    } else if is_regular {
        pairing.regular(list, &used)?
    } else {
        pairing.irregular(list.to_vec(), keys, if used.is_empty() { keys } else { &used })?
    };
    let style = list.style;
    *list = merged.into_iter().collect();
    list.style = style;
    Ok(())
}

/// Whether merging nothing into `list` would keep its items as they are.
pub fn has_distinct_keys(list: &[Node], keys: &[&str]) -> bool {
    fn text<'n>(item: &'n Node, keys: &[&str]) -> &'n str {
        item.text_at(&keys[..keys.len().min(1)])
    }
    let mut seen = HashSet::default();
    list.iter().all(|item| !text(item, keys).is_empty() && (list.len() == 1 || seen.insert(text(item, keys))))
}

fn merge_scalars(list: &[Node], patch_items: &[Node]) -> Result<Vec<Node>> {
    let (mut merged, mut places) = (Vec::new(), HashMap::default());
    for item in patch_items.iter().chain(list).filter(|item| !item.is_null()) {
        let text = &item.as_scalar().ok_or_else(|| item.expected("a single value"))?.text;
        match *places.entry(text).or_insert(merged.len()) {
            at if at < merged.len() => merged[at] = item.clone(),
            _ => merged.push(item.clone()),
        }
    }
    Ok(merged)
}

/// The values of an item's merge keys. The value is empty for a key that the item lacks.
fn identity(item: &Node, keys: &[&str]) -> Vec<Str> {
    keys.iter().map(|key| item.get(key).map(Node::value_text).unwrap_or_default()).collect()
}

struct Pairing<'m, 'a> {
    merger: &'m Merger<'a>,
    patch: Patch<'m>,
    patch_items: &'m [Node],
    schema: Option<Schema<'a>>,
}

impl Pairing<'_, '_> {
    /// Merges into `existing` in place, and gives the resulting item, or `None` if it is deleted.
    fn merge_pair(&self, existing: Option<&mut Node>, from_patch: Option<&Node>) -> Result<Option<Node>> {
        match (existing, from_patch) {
            (None, None) => Ok(None),
            (None, Some(new)) => self.merger.adopt(new, self.schema),
            // kyaml makes the replacement, but its `appendListNode` puts the old item back over it.
            (Some(_), Some(new)) if directive_of(new)? == Some(Directive::Replace) => {
                self.merger.adopt(new, self.schema)
            }
            (Some(existing), from_patch) => {
                let unpaired = if matches!(self.patch, Patch::Itself) { Patch::Itself } else { Patch::Absent };
                Ok(self
                    .merger
                    .merge(existing, from_patch.map_or(unpaired, Patch::Node), self.schema)?
                    .then(|| existing.clone()))
            }
        }
    }

    /// Merges lists in which every item has every merge key. With one key, the patch's items come first, in the patch's
    /// order. With more keys, only the patch's new items come first.
    fn regular(&self, list: &[Node], keys: &[&str]) -> Result<Vec<Node>> {
        #[derive(Default)]
        struct Group<'n> {
            from_patch: Option<&'n Node>,
            first: Option<usize>,
            last: Option<usize>,
        }
        let (mut groups, mut places) = (Vec::<Group>::new(), HashMap::default());
        for (at, item) in self.patch_items.iter().chain(list).enumerate() {
            let place = *places.entry(identity(item, keys)).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Group::default);
            let group = &mut groups[place];
            match at.checked_sub(self.patch_items.len()) {
                None => group.from_patch = group.from_patch.or(Some(item)),
                in_list => (group.first, group.last) = (group.first.or(in_list), in_list),
            }
        }
        if keys.len() > 1 {
            groups.sort_by_key(|group| group.last);
        }
        let mut merged = Vec::with_capacity(groups.len());
        for group in groups {
            let mut existing = group.first.map(|at| list[at].clone());
            if let Some(result) = self.merge_pair(existing.as_mut(), group.from_patch)? {
                // Of several items with the same key, kustomize patches the first but keeps the last.
                let duplicate = if group.last == group.first { None } else { group.last.map(|at| list[at].clone()) };
                merged.push(duplicate.or(existing).unwrap_or(result));
            }
        }
        Ok(merged)
    }

    /// Merges lists in which some item lacks a merge key. kustomize then matches loosely in one step and strictly in
    /// the next, so items are lost or left unpatched. This function gives the same result.
    fn irregular(&self, mut list: Vec<Node>, all_keys: &[&str], keys: &[&str]) -> Result<Vec<Node>> {
        if let Some(excess) = self.patch_items.iter().chain(&list).nth(MOST_IRREGULAR_ITEMS) {
            bail!(
                excess.span,
                "a merged list in which some items lack `{}` is past the limit of {MOST_IRREGULAR_ITEMS} items",
                keys.join("` or `")
            );
        }
        let mut merged = Vec::new();
        for values in self.identities(&list, all_keys) {
            let values: Vec<_> =
                all_keys.iter().zip(values).filter(|(key, _)| keys.contains(key)).map(|(_, value)| value).collect();
            let is_blank = values.iter().all(Str::is_empty);
            let is_named = |item: &Node| {
                let mut wanted = keys.iter().zip(&values).filter(|(_, value)| is_blank || !value.is_empty());
                wanted.all(|(key, value)| item.get(key).is_some_and(|field| field.text() == value.as_str()))
            };
            let result = self.merge_pair(
                list.iter_mut().find(|item| is_named(item)),
                self.patch_items.iter().find(|item| is_named(item)),
            )?;
            let Some(mut item) = result.filter(|item| !item.is_empty()) else {
                replace_matches(&mut list, keys, &values, None)?;
                continue;
            };
            for (key, value) in keys.iter().zip(&values).filter(|(_, value)| !value.is_empty()) {
                let span = item.span;
                if let Some(map) = item.as_map_mut().filter(|map| map.get(key).is_none()) {
                    map.put(Entry::new(*key, Node::untyped(value.clone(), span)));
                }
            }
            replace_matches(&mut merged, keys, &values, Some(item))?;
        }
        for item in list {
            if item.as_map().is_none() && !item.is_null() {
                return Err(item.expected("a map"));
            }
            let values: Vec<Str> =
                keys.iter().filter_map(|key| item.get(key)).map(|value| value.text().into()).collect();
            merged.extend(std::iter::repeat_n(item.clone(), keys.len() - values.len()));
            if keys.len() > 1 {
                replace_matches(&mut merged, keys, &values, None)?;
            }
            replace_matches(&mut merged, keys, &values, Some(item).filter(|item| !item.is_null()))?;
        }
        Ok(merged)
    }

    /// The distinct tuples of key values, with those of the patch first. Two tuples that agree wherever both have a
    /// value are combined into one.
    fn identities(&self, list: &[Node], keys: &[&str]) -> Vec<Vec<Str>> {
        let mut seen = HashSet::default();
        let all = self.patch_items.iter().chain(list).map(|item| identity(item, keys));
        let mut identities: Vec<_> = all.filter(|values| seen.insert(values.clone())).collect();
        if keys.len() <= 1 {
            return identities;
        }
        for i in 0..identities.len() {
            let first = identities[i].clone();
            for j in 0..identities.len() {
                let pairs = || first.iter().zip(&identities[j]);
                if pairs().any(|(a, b)| a == b) && pairs().all(|(a, b)| a == b || a.is_empty() || b.is_empty()) {
                    identities[j] = pairs().map(|(a, b)| if a.is_empty() { b.clone() } else { a.clone() }).collect();
                    identities[i] = identities[j].clone();
                }
            }
        }
        identities
    }
}

/// kyaml's `ElementSetter`. Puts `new` in place of each item that has these keys, or at the end; without `new`,
/// removes them. An empty value matches any, keys beyond the values are not compared, and no values clear the list.
fn replace_matches(items: &mut Vec<Node>, keys: &[&str], values: &[Str], new: Option<Node>) -> Result<()> {
    let mut is_found = false;
    for item in std::mem::take(items) {
        if item.is_null() || item.as_map().is_some_and(|map| map.is_empty()) || values.is_empty() {
            continue;
        }
        if item.as_map().is_none() && values[0].is_empty() {
            return Err(item.expected("a map"));
        }
        let has = |(key, value): (&&str, &Str)| {
            item.get(key).is_some_and(|field| value.is_empty() || field.text() == value.as_str())
        };
        let is_match = keys.iter().zip(values).all(has);
        is_found |= is_match;
        items.extend(if is_match { new.clone() } else { Some(item) });
    }
    if !is_found {
        items.extend(new);
    }
    Ok(())
}
