//! Renders one unit.

use std::collections::BTreeSet;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::Project;
use super::definition::Key;
use super::project::Root;
use crate::diag::{Diagnostic, Result, Span, Spanned, Str, bail};
use crate::flux::{self, Layer, Patch, Setting, Spec, Substituted, Substitution, VariableSource, Variables, sops};
use crate::kube::{Id, Manifest, Object, OutputBudget};
use crate::kustomize::{Built, Event};
use crate::source::paths;
use crate::subst;
use crate::units::Unit;
use crate::yaml::Node;

const DISCRIMINATOR: &str = "DISCRIMINATOR";

pub struct Rendered {
    pub unit: Arc<Unit>,
    /// The unit's folder, relative to its root.
    pub path: String,
    /// The unit whose output defines this one.
    pub parent: Option<Key>,
    /// It, or a unit above it, was asked for.
    pub is_selected: bool,
    /// Secret values that came by another way than this unit's variables, and that only their text tells.
    pub secret_texts: Vec<Str>,
    /// In the order they were gathered.
    pub manifests: Vec<Manifest>,
    /// Whether placeholders were expanded at all. Flux does not without `postBuild`, or without any variable.
    pub is_substituted: bool,
    pub variables: Variables,
    /// The names that substitution read, set or not.
    pub used: BTreeSet<Str>,
    pub angle_use: Option<Span>,
    pub events: Vec<Event>,
    pub shortcut_patches: Vec<Spanned<Patch>>,
    /// The `-env` ConfigMap, which no Flux spec produces.
    pub env_config_map: Option<Id>,
    /// Moved to the `Rendering` in the end.
    pub warnings: Vec<Diagnostic>,
}

impl Rendered {
    /// For a caller that needs only each object's id and text. The trees are most of a unit's memory.
    pub fn forget_trees(&mut self) {
        for manifest in &mut self.manifests {
            (manifest.node, manifest.unsubstituted) = (Node::null(manifest.span()), None);
        }
    }

    /// The folder as `spec.path` spells it.
    pub fn flux_path(&self) -> String {
        format!("./{}", if self.path == "." { "" } else { &self.path })
    }
}

/// `sources` has an entry for each of the unit's `substituteFrom`.
pub fn render(
    project: &Project,
    root: &Root,
    unit: Arc<Unit>,
    sources: &[Option<Node>],
    budget: &OutputBudget,
) -> Result<Rendered, Vec<Diagnostic>> {
    let from_file = unit.from_file.as_deref();
    let (builder, folder) = match from_file {
        Some(from_file) if std::ptr::eq(root, project.main_root.as_ref()) => {
            (&root.for_units_file, from_file.folder.clone())
        }
        _ => (&root.for_flux, paths::join_clamped(&root.path, &unit.spec.path)),
    };
    let build = |spec: &Spec| {
        let source = &spec.source;
        let is_doubtful =
            std::ptr::eq(root, project.main_root.as_ref()) && !matches!(&*source.kind, "" | "GitRepository");
        flux::build(builder, &folder, unit.path_span(), spec).map_err(|error| {
            let doubt = format!("this source is taken to be the root; if it is not, use --source {source}=DIR");
            let error = error.with_related(unit.path_span(), "the unit's path");
            if is_doubtful && error.span != unit.path_span() { error.with_related(source.span, doubt) } else { error }
        })
    };
    let mut built = build(&unit.spec)?;
    let mut shortcut_patches = Vec::new();
    if let Some(shortcuts) = from_file.map(|from_file| &from_file.shortcuts).filter(|shortcuts| !shortcuts.is_empty()) {
        shortcut_patches = shortcuts.patches(&built.objects, unit.syntax)?;
        built = build(&Spec { patches: [&unit.spec.patches[..], &shortcut_patches].concat(), ..unit.spec.clone() })?;
    }
    let Built { objects, events } = built;
    if let Some(object) = objects.iter().find(|object| object.id().api_version.is_empty()) {
        bail!(object.span(), "`{}` has no `apiVersion`, which Flux requires", object.id());
    }

    let finisher = Finisher { project, unit: &unit };
    let mut variables = finisher.variables(sources, &objects);
    if let Some(span) = from_file.and_then(|from_file| from_file.hash_suffix) {
        let (plain, _) = finisher.finish(objects.clone(), &variables, &OutputBudget::default())?;
        variables = variables.and_then(|variables| with_hash_suffix(variables, &plain, span));
    }
    let (Substituted { manifests, used, angle_use }, env_config_map) = finisher.finish(objects, &variables, budget)?;
    let variables = variables.unwrap_or_default();
    let angle_warning = angle_use.filter(|_| from_file.is_none()).map(|span| {
        let warning =
            Diagnostic::warning(span, "this `$<...>` is expanded here, but Flux in a cluster would leave it as it is");
        warning.with_help("write `${...}`, or use --syntax flux to see what a cluster gets")
    });
    Ok(Rendered {
        path: paths::relative(&root.path, &folder),
        parent: None,
        is_selected: true,
        secret_texts: secret_texts(&unit, &events, &variables),
        is_substituted: unit.spec.post_build.is_some() && (!variables.is_empty() || unit.spec.always_substitutes()),
        warnings: angle_warning
            .into_iter()
            .chain(from_file.and_then(|from_file| from_file.shortcuts.warning()))
            .collect(),
        unit,
        manifests,
        variables,
        used,
        angle_use,
        events,
        shortcut_patches,
        env_config_map,
    })
}

fn secret_texts(unit: &Unit, events: &[Event], variables: &Variables) -> Vec<Str> {
    let copied =
        events.iter().filter_map(|event| if let Event::SecretCopied(text) = event { Some(text) } else { None });
    let both_forms = copied.flat_map(|text| {
        let expanded = subst::expand(text, unit.syntax, &|name| variables.value(name));
        expanded.map(|result| result.text.as_ref().into()).into_iter().chain([text.value.clone()])
    });
    both_forms.chain(unit.inherited_secrets.iter().cloned()).filter(|text| !text.is_empty()).collect()
}

struct Finisher<'a> {
    project: &'a Project,
    unit: &'a Unit,
}

impl Finisher<'_> {
    fn variables(&self, sources: &[Option<Node>], objects: &[Object]) -> Result<Variables> {
        let (unit, mut weakest) = (self.unit, Variables::default());
        if unit.spec.post_build.is_none() {
            return Ok(weakest);
        }
        for (wanted, found) in unit.spec.variable_sources().iter().zip(sources) {
            // A unit may make its own source, which the bootstrap of a cluster applies first.
            let is_own = |node: &&Node| wanted.names(node) && self.project.namespace_of(node) == unit.namespace;
            match found
                .as_ref()
                .or_else(|| objects.iter().map(Object::node).filter(|_| !wanted.is_optional).find(is_own))
            {
                Some(source) => weakest.set_from(source)?,
                None if wanted.is_optional || self.project.request.allows_missing_sources => {}
                None => return Err(self.missing(wanted)),
            }
        }
        let layered = |mut variables: Variables| {
            unit.settings.iter().chain(&self.project.overrides).for_each(|setting| variables.set(setting.clone()));
            variables
        };
        if let Some(from_file) = &unit.from_file {
            let checksum = from_file.shortcuts.checksum(objects, &layered(weakest.clone()));
            for (name, value) in [("JOB_NAME", unit.name.as_str()), ("JOB_CHECKSUM", &checksum)] {
                weakest.set(Setting::new(name, value, unit.span, Layer::Default));
            }
        }
        let variables = layered(weakest);
        variables.check_names().map(|()| variables)
    }

    fn missing(&self, wanted: &Spanned<VariableSource>) -> Diagnostic {
        let (VariableSource { kind, name, .. }, namespace) = (&wanted.value, &self.unit.namespace);
        let message = format!("there is no {kind} `{name}` in the namespace `{namespace}` to take variables from");
        let error = Diagnostic::error(wanted.span, message)
            .with_help("add a file that holds it, or a stand-in for it, with another -f, or mark it `optional: true`");
        match self.project.objects.iter().find(|object| wanted.names(object)) {
            Some(near) => {
                error.with_related(near.span, format!("this one is in `{}`", self.project.namespace_of(near)))
            }
            None => error,
        }
    }

    fn finish(
        &self,
        objects: Vec<Object>,
        variables: &Result<Variables>,
        budget: &OutputBudget,
    ) -> Result<(Substituted, Option<Id>), Vec<Diagnostic>> {
        let (unit, request) = (self.unit, &self.project.request);
        let substitution = Substitution {
            variables,
            syntax: unit.syntax,
            is_strict: !request.is_lenient,
            is_unconditional: unit.spec.always_substitutes(),
            masks_encrypted: matches!(request.sops, Some(sops::Policy::Mask | sops::Policy::Compare)),
            files: self.project.files(),
        };
        let mut result = flux::post_build(objects, unit.spec.post_build.as_ref().map(|_| &substitution), budget)?;
        let env = unit
            .from_file
            .as_ref()
            .map_or(Ok(None), |from_file| from_file.shortcuts.env_config_map(&result.manifests, request.records))?;
        let env_id = env.as_ref().map(|(_, manifest)| manifest.id.clone());
        if let Some((at, manifest)) = env {
            if let Some(other) = result.manifests.iter().find(|other| other.id.key() == manifest.id.key()) {
                return Err(crate::kube::duplicate(&manifest.id, manifest.node.span, other.span()).into());
            }
            result.manifests.insert(at, manifest);
        }
        result
            .manifests
            .iter_mut()
            .try_for_each(|manifest| flux::add_common_metadata(manifest, &unit.spec.common_metadata))?;
        Ok((result, env_id))
    }
}

/// `plain` is what the unit renders without the suffix.
fn with_hash_suffix(mut variables: Variables, plain: &Substituted, span: Span) -> Result<Variables> {
    if !plain.used.contains(DISCRIMINATOR) {
        bail!(span, "`hash_suffix` has nothing to act on: no object of the unit uses `{DISCRIMINATOR}`");
    }
    let digest =
        plain.manifests.iter().fold(Sha256::new(), |hasher, manifest| hasher.chain_update(&manifest.text)).finalize();
    let value = format!("{}-{}", variables.value(DISCRIMINATOR).unwrap_or_default(), &format!("{digest:x}")[..8]);
    variables.set(Setting::new(DISCRIMINATOR, value, span, Layer::HashSuffix));
    Ok(variables)
}
