//! What the Application controller does in a sync: hooks, pruning, replacing, and the differences that it ignores.

use super::{Glob, Slashes};
use crate::controllers::lifecycle::{Definition, Lifecycle, Occasion, Presence, Removal, Syncs};
use crate::data::kube::Id;
use crate::data::patch::escape_token;
use crate::data::yaml::Node;
use crate::engines::helm::Role;

const HOOK: &str = "argocd.argoproj.io/hook";
const HELM_HOOK: &str = "helm.sh/hook";
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const HELM_POLICY: &str = "helm.sh/resource-policy";
/// With or without a suffix such as `/background`, it makes the deletion of an Application take its objects along.
pub(super) const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

const SYNC_PHASES: [&str; 3] = ["PreSync", "Sync", "PostSync"];
const DELETE_PHASES: [&str; 2] = ["PreDelete", "PostDelete"];

/// The settings that decide which objects an Application has.
const CHOICE_OF_OBJECTS: [&str; 4] = ["source", "sources", "sourceHydrator", "destination"];

pub struct ApplicationController;

fn annotation<'a>(object: &'a Node, key: &str) -> &'a str {
    object.text_at(&["metadata", "annotations", key])
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|word| !word.is_empty())
}

/// Whether the object, or else the Application, has a sync option such as `Prune=false`.
fn has_option(unit: Definition, object: &Node, option: &str) -> bool {
    let name = |option: &str| option.split('=').next().map(str::to_owned);
    match words(annotation(object, SYNC_OPTIONS)).find(|own| name(own) == name(option)) {
        Some(own) => own == option,
        None => unit_has_option(unit, option),
    }
}

fn unit_has_option(unit: Definition, option: &str) -> bool {
    let options = unit.setting(&["syncPolicy", "syncOptions"]).map_or(&[][..], Node::items);
    options.iter().any(|written| written.text() == option)
}

fn first_option(unit: Definition, object: &Node, options: [&str; 2]) -> Option<String> {
    options.into_iter().find(|option| has_option(unit, object, option)).map(String::from)
}

/// The annotation that makes the object a hook, as it is written.
fn written_hook(object: &Node) -> Option<String> {
    match (annotation(object, HOOK), annotation(object, HELM_HOOK)) {
        ("", "" | "crd-install") => None,
        ("", events) => Some(format!("{HELM_HOOK}: {events}")),
        (phases, _) => Some(format!("{HOOK}: {phases}")),
    }
}

/// Helm's hooks count only on an object that has none of Argo CD's. An install cannot be told from an upgrade.
fn phases(object: &Node) -> Vec<&str> {
    let of_helm = |event| match event {
        "pre-install" | "pre-upgrade" => Some("PreSync"),
        "post-install" | "post-upgrade" => Some("PostSync"),
        "pre-delete" => Some("PreDelete"),
        "post-delete" => Some("PostDelete"),
        _ => None,
    };
    match annotation(object, HOOK) {
        "" => words(annotation(object, HELM_HOOK)).filter_map(of_helm).collect(),
        own => words(own).collect(),
    }
}

fn has_finalizer(unit: Definition) -> bool {
    let finalizers = unit.object.and_then(|object| object.at(&["metadata", "finalizers"])).map_or(&[][..], Node::items);
    finalizers.iter().any(|finalizer| finalizer.text().split('/').next() == Some(FINALIZER))
}

impl Lifecycle for ApplicationController {
    fn skips(&self, unit: Definition, object: &Node, _: Presence) -> Option<String> {
        let never_runs = self.hook_phases(object, Occasion::Sync).is_empty();
        written_hook(object).filter(|_| never_runs).or_else(|| self.awaits_person(unit))
    }

    fn keeps(&self, unit: Definition, object: &Node, removal: Removal) -> Option<String> {
        match removal {
            Removal::Pruned => {
                let prunes = unit.switch(&["syncPolicy", "automated", "prune"]) == Some(true);
                written_hook(object)
                    .or_else(|| first_option(unit, object, ["Prune=false", "Prune=confirm"]))
                    .or_else(|| (!prunes).then(|| "no syncPolicy.automated.prune".into()))
            }
            Removal::WithUnit if !has_finalizer(unit) => Some(format!("no finalizer {FINALIZER}")),
            Removal::WithUnit if object.text_at(&["kind"]) == "CustomResourceDefinition" => {
                Some("Argo CD never deletes a CRD with its Application".into())
            }
            Removal::WithUnit if annotation(object, HELM_POLICY) == "keep" => Some(format!("{HELM_POLICY}: keep")),
            Removal::WithUnit => first_option(unit, object, ["Delete=false", "Delete=confirm"]),
        }
    }

    /// `Replace` alone sends a PUT, which the server refuses as it does a patch.
    fn forces(&self, unit: Definition, [_, new]: [&Node; 2]) -> bool {
        has_option(unit, new, "Force=true")
    }

    /// An Application's rules hide a difference rather than protect a field, so [`Syncs::ignored_paths`] has them.
    fn ignore_rules<'a>(&self, _: Definition<'a>) -> Option<&'a Node> {
        None
    }

    fn reads_same_files(&self, old: Definition, new: Definition) -> bool {
        CHOICE_OF_OBJECTS.iter().all(|key| old.setting(&[key]) == new.setting(&[key]))
    }

    fn role_of(&self, object: &Node) -> Role {
        match written_hook(object) {
            None => Role::Resource,
            Some(_) if phases(object).is_empty() => Role::Test,
            Some(_) => Role::Hook,
        }
    }

    fn created_namespace<'a>(&self, unit: Definition<'a>) -> Option<&'a str> {
        let namespace = unit.setting(&["destination", "namespace"])?;
        unit_has_option(unit, "CreateNamespace=true").then(|| namespace.text())
    }

    /// A person who syncs by hand may choose other options for that one sync.
    fn applies_client_side(&self, unit: Definition, object: &Node) -> bool {
        let has_other_way = first_option(unit, object, ["ServerSideApply=true", "Replace=true"]).is_some();
        !has_other_way && self.awaits_person(unit).is_none()
    }

    fn syncs(&self) -> Option<&dyn Syncs> {
        Some(self)
    }
}

impl Syncs for ApplicationController {
    fn awaits_person(&self, unit: Definition) -> Option<String> {
        let is_automated = unit.setting(&["syncPolicy", "automated"]).is_some_and(|automated| !automated.is_null())
            && unit.switch(&["syncPolicy", "automated", "enabled"]) != Some(false);
        (!is_automated).then(|| "no syncPolicy.automated; it waits for a manual sync".into())
    }

    fn hook_phases(&self, object: &Node, occasion: Occasion) -> Vec<String> {
        let wanted: &[&str] = if occasion == Occasion::Sync { &SYNC_PHASES } else { &DELETE_PHASES };
        let own = phases(object);
        wanted.iter().filter(|phase| own.contains(phase)).map(ToString::to_string).collect()
    }

    fn recreates(&self, unit: Definition, object: &Node) -> Option<String> {
        let has_both = has_option(unit, object, "Force=true") && has_option(unit, object, "Replace=true");
        has_both.then(|| "Force=true,Replace=true".into())
    }

    fn keeps_last_objects(&self, unit: Definition) -> Option<String> {
        let allows_empty = unit.switch(&["syncPolicy", "automated", "allowEmpty"]) == Some(true);
        (!allows_empty).then(|| "no syncPolicy.automated.allowEmpty, and nothing would be left".into())
    }

    fn ignored_paths(&self, unit: Definition, shared_rules: &[Node], id: &Id) -> Vec<String> {
        let own_rules = unit.setting(&["ignoreDifferences"]).map_or(&[][..], Node::items);
        let is_for_object = |rule: &&Node| {
            let fits = |key, text: &str| Glob::new(rule.text_at(&[key]), Slashes::Crossed).matches(text);
            let is_open_or = |key, text: &str| [text, ""].contains(&rule.text_at(&[key]));
            is_open_or("name", &id.name)
                && is_open_or("namespace", &id.namespace)
                && fits("kind", &id.kind)
                && fits("group", id.group())
        };
        own_rules.iter().chain(shared_rules).filter(is_for_object).flat_map(pointers_of).collect()
    }

    fn leaves_ignored_paths(&self, unit: Definition) -> bool {
        unit_has_option(unit, "RespectIgnoreDifferences=true")
    }
}

/// The fields that a rule names, as JSON pointers. A rule by field manager needs the cluster, and names none.
pub(super) fn pointers_of(rule: &Node) -> Vec<String> {
    let texts = |key| rule.get(key).map_or(&[][..], Node::items).iter().map(Node::text);
    texts("jsonPointers").map(String::from).chain(texts("jqPathExpressions").filter_map(pointer_of_jq)).collect()
}

/// Takes a plain path such as `.spec.hosts[0]."a.b"`. `[]` becomes `*`, which stands for every item.
fn pointer_of_jq(expression: &str) -> Option<String> {
    let (mut pointer, mut rest) = (String::new(), expression.trim().trim_matches('\''));
    while !rest.is_empty() {
        rest = rest.strip_prefix('.').unwrap_or(rest);
        let (step, after) = if let Some(inside) = rest.strip_prefix("[\"") {
            inside.split_once("\"]")?
        } else if let Some(inside) = rest.strip_prefix('"') {
            inside.split_once('"')?
        } else if let Some(inside) = rest.strip_prefix('[') {
            inside.split_once(']').map(|(index, after)| (if index.is_empty() { "*" } else { index }, after))?
        } else {
            rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len()))
        };
        if step.is_empty() {
            return None;
        }
        pointer += &format!("/{}", escape_token(step));
        rest = after.trim_start_matches('?');
    }
    Some(pointer)
}
