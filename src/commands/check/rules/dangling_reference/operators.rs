//! The references that `operators.txt` lists.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::needs::Maker;
use crate::commands::check::schema::split;
use crate::data::kube::{Id, pods};
use crate::data::yaml::Node;

/// One line of the table.
pub struct Field {
    kinds: &'static str,
    path: &'static str,
    pub target_group: &'static str,
    target_kind: &'static str,
    pub maker: Maker,
    /// Of several lines for one field, the first has the kind that a reference means if it names none.
    is_default: bool,
}

static FIELDS_BY_GROUP: LazyLock<HashMap<&str, Vec<Field>>> = LazyLock::new(|| {
    let mut by_group = HashMap::<_, Vec<Field>>::default();
    for line in include_str!("operators.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let [group, kinds, path, target, maker @ ("cluster" | "anyone")] = line.split(' ').collect::<Vec<_>>()[..]
        else {
            unreachable!("operators.txt has a malformed line: {line}")
        };
        let fields = by_group.entry(if group == "core" { "" } else { group }).or_default();
        let (target_group, target_kind) = split(target);
        let maker = if maker == "cluster" { Maker::Cluster } else { Maker::Anyone };
        let is_default = !fields.iter().any(|earlier| (earlier.kinds, earlier.path) == (kinds, path));
        fields.push(Field { kinds, path, target_group, target_kind, maker, is_default });
    }
    by_group
});

pub fn fields_of(id: &Id) -> impl Iterator<Item = &'static Field> {
    let fields = FIELDS_BY_GROUP.get(id.group()).into_iter().flatten();
    fields.filter(|field| field.kinds.split('|').any(|kind| kind == "*" || kind == id.kind))
}

impl Field {
    /// Each reference in `object`, with the kind that it names.
    pub fn references<'a>(&self, object: &'a Node) -> Vec<(&'a Node, &'a str)> {
        let with_kind = |reference: &'a Node| {
            let groups = [reference.get("group"), reference.get("apiGroup")].into_iter().flatten().map(Node::text);
            let mut groups = groups.chain(reference.get("apiVersion").map(|version| split(version.text()).0));
            if groups.any(|group| !group.is_empty() && group != self.target_group) {
                return None;
            }
            match reference.text_at(&["kind"]) {
                "" if self.is_default => Some((reference, self.target_kind)),
                kind if kind == self.target_kind || kind.strip_prefix("Cluster") == Some(self.target_kind) => {
                    Some((reference, kind))
                }
                _ => None,
            }
        };
        pods::all_at(object, self.path).into_iter().filter_map(with_kind).collect()
    }
}
