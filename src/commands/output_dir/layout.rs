//! Which files a rendering makes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::generated::{GeneratedFiles, Records};
use super::names::{self, FileName};
use crate::base::diag::Diagnostic;
use crate::data::kube::{Id, Manifest};
use crate::data::yaml;
use crate::engines::secrecy::Sensitivity;
use crate::render::Rendered;

pub const KUSTOMIZATION: &str = "kustomization.yaml";
pub const SHARED: &str = "_shared";

/// Every file of an output folder but its index.
#[derive(Default)]
pub struct Layout<'a> {
    /// Contents by path, which is relative and has forward slashes.
    pub(super) files: BTreeMap<String, Cow<'a, str>>,
    pub(super) generated: Vec<GeneratedFiles<'a>>,
    /// What the index is to say of the generated values.
    pub(super) records: Records,
    pub(super) objects: Vec<ObjectFile<'a>>,
    /// The cluster that the folder is for, if the run found its clusters.
    pub(super) cluster: Option<String>,
    pub warnings: Vec<Diagnostic>,
}

/// The file of one object.
pub(super) struct ObjectFile<'a> {
    pub path: String,
    /// The object's unit. If several units produce the object, this is one of them.
    pub unit: &'a Rendered,
    pub manifest: &'a Manifest,
}

/// An object, and the unit that it is from.
type Product<'a> = (&'a Rendered, &'a Manifest);

impl<'a> Layout<'a> {
    pub fn of(units: &[&'a Rendered]) -> Self {
        let (mut makers, mut namesakes) = (HashMap::<&str, usize>::default(), HashMap::<_, usize>::default());
        // The top kustomization is applied to one cluster. That is the cluster that the units are in, unless no unit
        // sends objects there.
        let home = units.iter().map(|rendered| &rendered.unit.target).min();
        let is_at_home = |rendered: &Rendered| Some(&rendered.unit.target) == home;
        let at_home: Vec<_> = units.iter().copied().filter(|rendered| is_at_home(rendered)).collect();
        for rendered in units {
            *namesakes.entry((rendered.unit.key.kind, &rendered.unit.key.name)).or_default() += 1;
        }
        for manifest in at_home.iter().flat_map(|rendered| &rendered.manifests) {
            *makers.entry(&manifest.text).or_default() += 1;
        }
        let name_of = |Rendered { unit, .. }: &Rendered| {
            let name = FileName::for_unit(&unit.key);
            if namesakes[&(unit.key.kind, &unit.key.name)] > 1 {
                name.with_namespace(&unit.key.namespace)
            } else {
                name
            }
        };
        let folders = names::distinct(&units.iter().copied().map(name_of).collect::<Vec<_>>());
        let mut layout = Self { warnings: collisions(&at_home), ..Self::default() };
        let (mut listed, mut shared) = (Vec::new(), BTreeMap::new());
        for (rendered, folder) in units.iter().copied().zip(folders) {
            let is_shared = |(_, manifest): &Product| {
                is_at_home(rendered) && makers[manifest.text.as_str()] > 1 && !has_generated(rendered, manifest)
            };
            let (common, unique): (Vec<_>, Vec<_>) =
                rendered.manifests.iter().map(|manifest| (rendered, manifest)).partition(is_shared);
            shared.extend(common.into_iter().map(|product| (product.1.text.as_str(), product)));
            layout.add_folder(&folder, &unique);
            listed.extend(is_at_home(rendered).then_some(folder));
        }
        if !shared.is_empty() {
            layout.add_folder(SHARED, &shared.into_values().collect::<Vec<_>>());
            listed.push(SHARED.into());
        }
        layout.files.insert(KUSTOMIZATION.into(), kustomization(listed).into());
        layout
    }

    fn add_folder(&mut self, folder: &str, products: &[Product<'a>]) {
        let mut twins = HashMap::<_, usize>::default();
        products.iter().for_each(|(_, manifest)| *twins.entry(&manifest.id).or_default() += 1);
        let name_of = |(unit, manifest): &Product| {
            // A file keeps its name even if its object gets a new random name in each run.
            let pattern = manifest.node.at(&["metadata", "name"]).and_then(|name| unit.secrets.generated_pattern(name));
            let id = Id { name: pattern.unwrap_or_else(|| manifest.id.name.clone()), ..manifest.id.clone() };
            FileName::for_object(&id).told_apart_by(if twins[&manifest.id] > 1 { &manifest.text } else { "" })
        };
        let stems = names::distinct(&products.iter().map(name_of).collect::<Vec<_>>());
        let (mut applied, mut generated) = (Vec::new(), Vec::new());
        for (stem, &(unit, manifest)) in stems.iter().zip(products) {
            let path = format!("{folder}/{stem}.yaml");
            self.files.insert(path.clone(), manifest.text.as_str().into());
            if !unit.runs_only_on_removal(manifest) {
                applied.push(format!("{stem}.yaml"));
            }
            if has_generated(unit, manifest) {
                generated.push((path.clone(), manifest));
            }
            self.objects.push(ObjectFile { path, unit, manifest });
        }
        // An object with a generated value is never shared, so all these objects belong to one unit.
        if let Some((unit, _)) = products.first().filter(|_| !generated.is_empty()) {
            self.generated.push(GeneratedFiles { marks: unit.secrets.marks(), objects: generated });
        }
        self.files.insert(format!("{folder}/{KUSTOMIZATION}"), kustomization(applied).into());
    }
}

fn has_generated(unit: &Rendered, manifest: &Manifest) -> bool {
    let is_generated = |(_, sensitivity): &(_, Sensitivity)| matches!(sensitivity, Sensitivity::Generated(_));
    unit.secrets.has_generated() && unit.view(manifest).sensitive_values().iter().any(is_generated)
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
        for manifest in rendered.manifests.iter().filter(|manifest| !rendered.runs_only_on_removal(manifest)) {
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
