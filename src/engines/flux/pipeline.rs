//! The steps that kustomize-controller takes a Kustomization through.

use std::path::Path;

use super::post_build::{Substitution, Unset, add_common_metadata, post_build};
use super::{
    CommonMetadata, Layer, Patch, PostBuildRun, Setting, Spec, Substituted, Variables, build, decryption, is_disabled,
    sops, unknown,
};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Span, Spanned, bail};
use crate::base::subst::{self, Spelling, Syntax};
use crate::data::kube::{Growth, Manifest};
use crate::data::yaml::Node;
use crate::engines::kustomize::resources::Object;
use crate::engines::kustomize::{Builder, Built, Event};

/// A Flux Kustomization, as far as it decides what is rendered.
#[derive(Clone, Debug)]
pub struct Kustomization {
    pub spec: Spec,
    /// Its own variables, weakest first.
    pub settings: Vec<Setting>,
    pub syntax: Syntax,
}

impl Kustomization {
    pub fn new(spec: Spec, syntax: Syntax) -> Self {
        let inline = spec.post_build.iter().flat_map(|post_build| post_build.substitute.iter());
        let settings =
            inline.map(|(name, value)| Setting::new(name.value.clone(), value.value.clone(), name.span, Layer::Unit));
        Self { settings: settings.collect(), spec, syntax }
    }
}

/// What a Kustomization renders.
pub struct Output {
    /// The unit's objects, in the order in which the build gathered them.
    pub manifests: Vec<Manifest>,
    pub substituted: Substituted,
    pub events: Vec<Event>,
}

/// One Kustomization with all that it needs from outside. [`Self::run`] takes every step; a caller that adds to a
/// unit takes them one by one.
pub struct Pipeline<'a> {
    pub kustomization: &'a Kustomization,
    pub builder: &'a Builder,
    /// `spec.path`, made absolute.
    pub folder: &'a Path,
    /// Where `spec.path` is written, or else the unit's name.
    pub path_span: Span,
    /// Gives the variables of `substituteFrom`. The function gets the unit's objects, since one of them may be a
    /// source.
    pub read_sources: &'a dyn Fn(&[Object]) -> Result<Variables>,
    /// The variables of the command line, weakest first.
    pub overrides: &'a [Setting],
    pub unset: Unset,
    pub sops: sops::Policy,
    pub unknown: unknown::Policy,
    pub account: &'a Account,
}

impl Pipeline<'_> {
    pub fn run(&self) -> Result<Output, Vec<Diagnostic>> {
        let Built { objects, events } = self.build(&[])?;
        let variables = self.source_variables(&objects).and_then(|weakest| self.layer_variables(weakest));
        let (mut manifests, substituted) = self.substitute(objects, variables, self.account)?;
        self.add_common_metadata(&mut manifests)?;
        Ok(Output { manifests, substituted, events })
    }

    /// `more_patches` come after those of the spec.
    pub fn build(&self, more_patches: &[Spanned<Patch>]) -> Result<Built> {
        let mut built = build::build(
            self.builder,
            self.folder,
            self.path_span,
            &self.kustomization.spec,
            more_patches,
            self.account,
        )
        .map_err(|error| {
            sops::classify(error, &self.builder.environment.files).with_related(self.path_span, "the unit's path")
        })?;
        if let Some(object) = built.objects.iter().find(|object| object.id().api_version.is_empty()) {
            bail!(object.span(), "`{}` has no `apiVersion`, which Flux requires", object.id());
        }
        if let Some(keyring) = &self.builder.keyring {
            decryption::decrypt_all(keyring, &mut built)?;
        }
        Ok(built)
    }

    pub fn source_variables(&self, objects: &[Object]) -> Result<Variables> {
        (self.read_sources)(objects)
    }

    /// Sets the unit's own variables over `weakest`, and those of the command line over both.
    pub fn layer_variables(&self, mut weakest: Variables) -> Result<Variables> {
        if self.kustomization.spec.post_build.is_none() {
            return Ok(Variables::default());
        }
        for setting in self.kustomization.settings.iter().chain(self.overrides) {
            weakest.set(setting.clone());
        }
        weakest.check_names()?;
        Ok(weakest)
    }

    /// A failure in `variables` is reported only if some object is subject to substitution, because Flux reads the
    /// variables for each object.
    pub fn substitute(
        &self,
        objects: Vec<Object>,
        variables: Result<Variables>,
        account: &Account,
    ) -> Result<(Vec<Manifest>, Substituted), Vec<Diagnostic>> {
        let Kustomization { spec, syntax, .. } = self.kustomization;
        let variables = variables.map(|variables| with_open_source(variables, &objects, *syntax));
        let run = match &variables {
            _ if spec.post_build.is_none() => PostBuildRun::Absent,
            Ok(variables) if variables.is_empty() && !spec.always_substitutes() => PostBuildRun::WithoutVariables,
            _ => PostBuildRun::Done,
        };
        let files = &self.builder.environment.files;
        let substitution = Substitution {
            variables: &variables,
            syntax: *syntax,
            unset: self.unset,
            sops: self.sops,
            unknown: self.unknown,
            files,
        };
        let (mut manifests, readings) =
            post_build(objects, (run == PostBuildRun::Done).then_some(&substitution), account)?;
        manifests.iter_mut().try_for_each(unknown::mask)?;
        if spec.decryption.is_some() && self.sops.masks_variables() {
            sops::mask_generated(&mut manifests)?;
        }
        let (used, angle_use) = (readings.names.into_iter().collect(), readings.angle_use);
        Ok((manifests, Substituted { run, syntax: *syntax, variables: variables.unwrap_or_default(), used, angle_use }))
    }

    pub fn add_common_metadata(&self, manifests: &mut [Manifest]) -> Result<()> {
        let common = &self.kustomization.spec.common_metadata;
        let added = CommonMetadata::charge(common, manifests.len(), &Growth::default())?;
        self.account.keep(added.bytes, added.nodes)?;
        manifests.iter_mut().try_for_each(|manifest| add_common_metadata(manifest, common))
    }
}

/// If a source's keys are unknown, it is taken to have every variable that the objects read and that nothing else sets.
fn with_open_source(mut variables: Variables, objects: &[Object], syntax: Syntax) -> Variables {
    fn visit(node: &Node, read: &mut impl FnMut(&str)) {
        read(node.text());
        node.entries().iter().for_each(|entry| read(&entry.key));
        node.children().for_each(|child| visit(child, read));
    }
    let Some((layer, span)) = variables.open_source.clone() else { return variables };
    for object in objects.iter().filter(|object| is_disabled(object.node()).is_none()) {
        visit(object.node(), &mut |text| {
            let uses = subst::expand(text, syntax, &|_| None).map(|expansion| expansion.uses).unwrap_or_default();
            // Only `${...}` counts, since no cluster expands `$<...>`.
            for used in uses.into_iter().filter(|used| used.spelling == Spelling::Brace) {
                let name = &text[used.name];
                if variables.get(name).is_none() && subst::is_valid_name(name) {
                    variables.set(Setting::unknown(name, span, layer.clone()));
                }
            }
        });
    }
    variables
}
