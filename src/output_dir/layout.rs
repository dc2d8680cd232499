//! Which files a rendering makes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::names::{self, FileName};
use crate::diag::Diagnostic;
use crate::kube::{Id, Manifest};
use crate::render::Rendered;
use crate::secrecy::Generated;
use crate::yaml;

pub const KUSTOMIZATION: &str = "kustomization.yaml";
pub const SHARED: &str = "_shared";

/// Every file of an output folder but its index.
#[derive(Default)]
pub struct Layout<'a> {
    /// Contents by path, which is relative and has forward slashes.
    pub(super) files: BTreeMap<String, Cow<'a, str>>,
    /// For each release that has any, its objects with generated values, by their paths.
    pub(super) generated: Vec<(&'a Generated, Vec<(String, &'a Manifest)>)>,
    pub warnings: Vec<Diagnostic>,
}

impl<'a> Layout<'a> {
    pub fn of(units: &[&'a Rendered]) -> Self {
        let (mut makers, mut namesakes) = (HashMap::<&str, usize>::default(), HashMap::<_, usize>::default());
        for rendered in units {
            *namesakes.entry((rendered.unit.key.kind, &rendered.unit.key.name)).or_default() += 1;
            rendered.manifests.iter().for_each(|manifest| *makers.entry(&manifest.text).or_default() += 1);
        }
        let name_of = |Rendered { unit, .. }: &Rendered| {
            let name = FileName::for_unit(&unit.key);
            if namesakes[&(unit.key.kind, &unit.key.name)] > 1 {
                name.with_namespace(&unit.key.namespace)
            } else {
                name
            }
        };
        let mut folders = names::distinct(&units.iter().copied().map(name_of).collect::<Vec<_>>());
        let (mut layout, mut shared) = (Self { warnings: collisions(units), ..Self::default() }, BTreeMap::new());
        for (rendered, folder) in units.iter().zip(&folders) {
            let generated = &rendered.secrets.generated;
            let is_unique =
                |manifest: &&Manifest| makers[manifest.text.as_str()] == 1 || generated.is_in(&manifest.node);
            let (unique, common): (Vec<_>, Vec<_>) = rendered.manifests.iter().partition(is_unique);
            shared.extend(common.into_iter().map(|manifest| (manifest.text.as_str(), manifest)));
            layout.add_folder(folder, &unique, Some(generated));
        }
        if !shared.is_empty() {
            layout.add_folder(SHARED, &shared.into_values().collect::<Vec<_>>(), None);
            folders.push(SHARED.into());
        }
        layout.files.insert(KUSTOMIZATION.into(), kustomization(folders).into());
        layout
    }

    fn add_folder(&mut self, folder: &str, manifests: &[&'a Manifest], generated: Option<&'a Generated>) {
        let mut twins = HashMap::<_, usize>::default();
        manifests.iter().for_each(|manifest| *twins.entry(&manifest.id).or_default() += 1);
        let name_of = |manifest: &&Manifest| {
            // A file keeps its name, although its object gets a new one in each run.
            let pattern =
                generated.zip(manifest.node.at(&["metadata", "name"])).and_then(|(all, name)| all.pattern_of(name));
            let id = Id { name: pattern.unwrap_or(&manifest.id.name).clone(), ..manifest.id.clone() };
            FileName::for_object(&id).told_apart_by(if twins[&manifest.id] > 1 { &manifest.text } else { "" })
        };
        let stems = names::distinct(&manifests.iter().map(name_of).collect::<Vec<_>>());
        let names: Vec<_> = stems.into_iter().map(|stem| stem + ".yaml").collect();
        for (name, manifest) in names.iter().zip(manifests) {
            self.files.insert(format!("{folder}/{name}"), manifest.text.as_str().into());
        }
        if let Some(generated) = generated.filter(|generated| !generated.is_empty()) {
            let files = names.iter().zip(manifests).filter(|(_, manifest)| generated.is_in(&manifest.node));
            self.generated
                .push((generated, files.map(|(name, manifest)| (format!("{folder}/{name}"), *manifest)).collect()));
        }
        self.files.insert(format!("{folder}/{KUSTOMIZATION}"), kustomization(names).into());
    }
}

/// Sorted, so that moving a unit or a resource in the source changes no file.
fn kustomization(mut resources: Vec<String>) -> String {
    resources.sort_unstable();
    let line = |name: &String| {
        if yaml::looks_typed(name) || yaml::reads_as_non_string(name) {
            format!("\n- \"{name}\"")
        } else {
            format!("\n- {name}")
        }
    };
    let list = if resources.is_empty() { " []".into() } else { resources.iter().map(line).collect::<String>() };
    format!(
        "# Written by `unitize render --output-dir`. Edit the source, and render again.\n\
         apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:{list}\n"
    )
}

fn collisions(units: &[&Rendered]) -> Vec<Diagnostic> {
    let (mut first_makers, mut reported, mut warnings) = (HashMap::default(), HashSet::default(), Vec::new());
    for rendered in units {
        for manifest in &rendered.manifests {
            let (unit, first) = *first_makers.entry(manifest.id.key()).or_insert((&rendered.unit, manifest));
            if first.text != manifest.text && reported.insert(manifest.id.key()) {
                let id = rendered.view(manifest).id();
                let message =
                    format!("the unit `{}` has a different `{id}`, so the top folder will not build", unit.label);
                let warning = Diagnostic::warning(manifest.span(), message).with_related(first.span(), "the other one");
                warnings.push(warning.in_unit(&rendered.unit.label).with_help("apply each unit's folder by itself"));
            }
        }
    }
    warnings
}
