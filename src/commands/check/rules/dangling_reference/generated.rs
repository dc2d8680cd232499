//! Finds any field that names a generated ConfigMap or Secret without its hash. kustomize adds the hash only where it
//! knows of a reference, and so never in a custom resource or in a chart's values.

use super::needs::{Maker, Need};
use crate::commands::check::inventory::{Inventory, namespace_of};
use crate::commands::check::subject::Subject;
use crate::data::kube::Identity;
use crate::data::yaml::Node;

type Kinds = &'static [&'static str];

const SECRET: Kinds = &["Secret"];
const CONFIG_MAP: Kinds = &["ConfigMap"];
const EITHER: Kinds = &["Secret", "ConfigMap"];

/// The fields of Gateway API and VolSync that name a Secret although their keys do not say so. Each is written as its
/// parent key and its own key.
const SECRET_FIELDS: [[&str; 2]; 5] = [
    ["certificateRefs", "name"],
    ["restic", "repository"],
    ["kopia", "repository"],
    ["rclone", "rcloneConfig"],
    ["rsync", "sshKeys"],
];

pub fn needs<'a>(subject: &Subject<'a>, inventory: &Inventory) -> Vec<Need<'a>> {
    let (manifest, mut found) = (subject.manifest, Vec::new());
    if inventory.unhashed_names.is_empty() || manifest.id.kind == "CustomResourceDefinition" {
        return Vec::new();
    }
    gather(subject.root, &|text| inventory.unhashed_names.contains(split(text).1), &mut found);
    let need = |name: &'a Node| {
        let field = Field::of(subject, name).filter(|field| (field.outer, field.key) != ("metadata", "name"))?;
        let (written, bare) = split(name.text());
        let namespaces = match written.or(field.namespace()) {
            Some(namespace) => [namespace; 2],
            None => [subject.root.text_at(&["spec", "targetNamespace"]), namespace_of(&manifest.id)],
        };
        let targets = |kind| namespaces.map(|own| Identity::new(&subject.unit.unit.target, "", kind, own, bare));
        let kinds = match field.kinds() {
            // A replacement has copied the generator's own name, which kustomize hashes only afterwards.
            None if inventory.generator_names.contains(&name.span) && !field.is_label() => EITHER,
            None if written.is_none() && !field.is_label() && inventory.is_unclaimed_secret(bare) => SECRET,
            kinds => kinds?,
        };
        let mut targets = kinds.iter().copied().flat_map(targets);
        if targets.clone().any(|target| inventory.has(&target)) {
            return None;
        }
        let target = targets.find(|target| inventory.lookalikes().is_hashed(target))?;
        Some((field.kinds().is_none(), Need { target, name, keys: Vec::new(), maker: Maker::Anyone }))
    };
    // A missing object is reported once, so the fields that are surely references come first.
    let mut needs: Vec<_> = found.into_iter().filter_map(need).collect();
    needs.sort_by_key(|(is_guess, _)| *is_guess);
    needs.into_iter().map(|(_, need)| need).collect()
}

/// Annotations often name an object as `NAMESPACE/NAME`.
fn split(text: &str) -> (Option<&str>, &str) {
    text.split_once('/').map_or((None, text), |(namespace, name)| (Some(namespace), name))
}

fn gather<'a>(node: &'a Node, is_wanted: &impl Fn(&str) -> bool, found: &mut Vec<&'a Node>) {
    found.extend(node.as_str().is_some_and(is_wanted).then_some(node));
    node.children().for_each(|child| gather(child, is_wanted, found));
}

/// Where a name is written.
struct Field<'a> {
    key: &'a str,
    /// The key of the parent map, or empty if there is none.
    outer: &'a str,
    map: &'a Node,
}

impl<'a> Field<'a> {
    fn of(subject: &Subject<'a>, name: &'a Node) -> Option<Self> {
        let mut entries = subject
            .view
            .way_up(name)
            .filter_map(|place| Some((place.parent.entries().get(place.index)?.key.as_str(), place.parent)));
        let (key, map) = entries.next()?;
        Some(Self { key, outer: entries.next().map_or("", |(key, _)| key), map })
    }

    fn is_label(&self) -> bool {
        self.outer.to_lowercase().ends_with("labels") || self.outer == "selector"
    }

    fn namespace(&self) -> Option<&'a str> {
        Some(self.map.text_at(&["namespace"])).filter(|own| self.key == "name" && !own.is_empty())
    }

    /// The kinds that the field may refer to. A generated object is often named after its app, as many other things
    /// are. So the field has to show that it is a reference, as `existingSecret`, `secretRef.name`, a `name` beside
    /// `type: configMap` and `{name, key}` do.
    fn kinds(&self) -> Option<Kinds> {
        let is_name = self.key == "name";
        let said = |key| Some(self.map.text_at(&[key])).filter(|own| is_name && !own.is_empty());
        let word = if is_name { self.outer } else { self.key }.to_lowercase().replace(['_', '-'], "");
        let is_mentioned = |kinds: &Kinds| {
            [said("kind"), said("type")].into_iter().flatten().any(|own| own.eq_ignore_ascii_case(kinds[0]))
                || word.contains(&kinds[0].to_lowercase()) && !word.ends_with("key") && !word.contains("store")
        };
        if let Some(kinds) = [CONFIG_MAP, SECRET].into_iter().find(is_mentioned) {
            return Some(kinds);
        }
        let is_selector_key = |key: &str| matches!(key, "name" | "key" | "namespace" | "optional");
        let selects_key = || said("key").is_some() && self.map.entries().iter().all(|own| is_selector_key(&own.key));
        if said("kind").is_some() {
            None
        } else if SECRET_FIELDS.contains(&[self.outer, self.key])
            || ["credentialname", "credentialsname", "credentialref", "credentialsref"].contains(&word.as_str())
        {
            Some(SECRET)
        } else {
            selects_key().then_some(EITHER)
        }
    }
}
