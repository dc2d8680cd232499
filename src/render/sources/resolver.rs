//! Follows one unit's `sourceRef` through includes and generators.

use std::cell::RefCell;
use std::sync::Arc;

use super::copy::{fixed_prefix, split_alias};
use super::generators::Generator;
use super::recipe::{Checkout, Included};
use super::spec::{self, EXTERNAL, GIT, GeneratorSpec, Include, OCI, SourceSpec};
use super::{Artifact, Sources};
use crate::base::diag::{Diagnostic, Result, Rule, Span, Spanned, bail};
use crate::base::limits;
use crate::data::kube::Identity;
use crate::engines::flux::SourceRef;
use crate::files::vfs::{Tree, Unfetched};
use crate::render::Unit;
use crate::render::inputs::resolve_folder;
use crate::render::kinds::Context;

/// The work of following one `include`, or one entry of `copy`, to its source.
const PART_WORK: usize = 50_000;

/// Why a source has no artifact.
pub enum Fault {
    Error(Diagnostic),
    /// The run lacks the source's files. The reason is worded to follow the source's name, as in "is not this
    /// repository".
    Lacks(Unfetched),
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        if error.rule() == Some(Rule::NotRendered) {
            return Self::Lacks(Unfetched {
                reason: format!("has a part missing: {}", error.message),
                help: error.help.clone(),
            });
        }
        Self::Error(error)
    }
}

/// What a source is wanted for.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    /// The unit builds this path of the source.
    Built(&'a str),
    /// A generator copies from this path of the source.
    Copied(&'a str),
    Included,
}

impl Wanted<'_> {
    pub fn path(&self) -> &str {
        match self {
            Self::Built(path) | Self::Copied(path) => path,
            Self::Included => "",
        }
    }
}

/// The search for one unit's artifact.
pub struct Resolver<'a> {
    pub sources: &'a Sources,
    pub context: &'a Context<'a>,
    pub unit: &'a Unit,
    /// The sources that are being resolved and that wait for the current source, outermost first.
    pub open: RefCell<Vec<SourceRef>>,
}

impl Resolver<'_> {
    pub fn artifact(&self, source: &SourceRef, wanted: Wanted) -> Result<Arc<Artifact>, Fault> {
        let artifact = self.find(source, wanted)?;
        if self.sources.is_unreported(source, &artifact) {
            let place = || self.context.project.files().display(&artifact.tree().shown(&artifact.root));
            self.context.project.request.log.note(|| format!("source {source} in {}: {}", source.namespace, place()));
        }
        Ok(artifact)
    }

    fn find(&self, source: &SourceRef, wanted: Wanted) -> Result<Arc<Artifact>, Fault> {
        let on_disk = |root| Checkout { files: self.sources.disk.clone(), root };
        if let Some(folder) = self.sources.mapped_folder(self.unit, source) {
            // The folder stands for the whole source, with everything that the source includes.
            return Ok(self.sources.filter(
                on_disk(folder.clone()),
                &self.spec_of(source)?.unwrap_or_default(),
                &[],
                self.context.account,
            )?);
        }
        if source.kind == EXTERNAL
            && let Some(artifact) = self.generated(source)?
        {
            return Ok(artifact);
        }
        let spec = self.spec_of(source)?;
        let view = &self.context.project.request.flux_view;
        let of_repository = |root| Checkout { files: view.files_for(self.unit, source, &self.sources.disk), root };
        let checkout = match (self.own_folder(source, spec.as_ref(), wanted)?, &spec) {
            (Some(folder), _) if folder == self.sources.plain.root => of_repository(folder),
            (Some(folder), _) => {
                let (project, anywhere) = (self.context.project, Tree::unconfined(self.sources.disk.clone()));
                of_repository(resolve_folder(&anywhere, &project.request, &folder, project.files())?)
            }
            (None, Some(spec)) if self.can_fetch(source, spec) => self.fetch(source, spec)?,
            (None, _) => return Err(not_at_hand(source, spec.as_ref())),
        };
        let spec = spec.unwrap_or_default();
        let included: Result<Vec<_>, _> = spec.includes.iter().map(|include| self.included(source, include)).collect();
        Ok(self.sources.filter(checkout, &spec, &included?, self.context.account)?)
    }

    pub fn spec_of(&self, source: &SourceRef) -> Result<Option<SourceSpec>> {
        let Some(stored) = self.context.store.get(self.identity_of(source)) else { return Ok(None) };
        Ok(Some(SourceSpec { secrets: stored.secrets().to_vec(), ..spec::read(&stored.node)? }))
    }

    pub fn identity_of(&self, source: &SourceRef) -> Identity {
        Identity::new(&self.unit.key.cluster, spec::GROUP, &source.kind, &source.namespace, &source.name)
    }

    /// Whether `source` is an artifact that is being generated from the source that is now being resolved.
    pub fn is_making(&self, source: &SourceRef) -> bool {
        source.kind == EXTERNAL && self.open.borrow().contains(source)
    }

    /// The artifact of `inner`, which `outer` names at `span`.
    fn part(&self, outer: &SourceRef, inner: &SourceRef, span: Span, wanted: Wanted) -> Result<Arc<Artifact>, Fault> {
        if inner == outer || self.open.borrow().contains(inner) {
            bail!(span, "a cycle: {inner} is made from itself");
        }
        if self.open.borrow().len() >= limits::RECURSION_DEPTH {
            bail!(span, "sources are made from sources past the limit of {} levels", limits::RECURSION_DEPTH);
        }
        // Sources that each name the next one twice are followed a number of times that doubles with each level.
        self.context.account.spend(PART_WORK)?;
        self.open.borrow_mut().push(outer.clone());
        let artifact = self.artifact(inner, wanted);
        self.open.borrow_mut().pop();
        artifact
    }

    /// An include that the run does not have stops only the units that read from it.
    fn included(&self, outer: &SourceRef, include: &Spanned<Include>) -> Result<Included, Fault> {
        let inner = SourceRef { name: include.repository.name.clone(), ..outer.clone() };
        match self.part(outer, &inner, include.span, Wanted::Included) {
            Ok(artifact) => Ok(Ok(artifact)),
            Err(Fault::Lacks(Unfetched { reason, help })) => {
                Ok(Err(Unfetched { reason: format!("it is included from {inner}, which {reason}"), help }))
            }
            Err(error) => Err(error),
        }
    }

    /// The generated artifact of `source`, or `None` if no generator makes it.
    fn generated(&self, source: &SourceRef) -> Result<Option<Arc<Artifact>>, Fault> {
        let mut first_fault = None;
        for generator in self.sources.generators.candidates(&self.context.store, &self.unit.key.cluster, source) {
            let spec = generator.spec.as_ref().map_err(Clone::clone)?;
            match self.output_of(&generator, spec, source) {
                Ok(Some(output)) => {
                    let inputs = output.copies.iter().map(|copy| self.input(source, spec, &copy.from, copy.span));
                    return Ok(Some(self.sources.generate(
                        &output,
                        &inputs.collect::<Result<Vec<_>, _>>()?,
                        self.context.account,
                    )?));
                }
                Ok(None) => {}
                // Another generator may still make the artifact, so the fault is only remembered.
                Err(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        first_fault.map_or(Ok(None), Err)
    }

    fn output_of(
        &self,
        generator: &Generator,
        spec: &GeneratorSpec,
        source: &SourceRef,
    ) -> Result<Option<Arc<spec::OutputArtifact>>, Fault> {
        if spec.path_pattern.is_empty() {
            return Ok(generator.outputs.get(&source.name).cloned());
        }
        let searched = self.input(source, spec, &spec.path_pattern, spec.path_pattern.span)?;
        Ok(generator.expand(spec, &searched)?.get(&source.name).cloned())
    }

    /// The artifact that `path`, an `@ALIAS/PATH` in the generator of `output`, lies in.
    fn input(&self, output: &SourceRef, spec: &GeneratorSpec, path: &str, span: Span) -> Result<Arc<Artifact>, Fault> {
        let (alias, path) = split_alias(path, span)?;
        let Some(aliased) = spec.sources.iter().find(|aliased| aliased.alias == alias) else {
            bail!(span, "none of the generator's `sources` has the alias `{alias}`");
        };
        let inner = aliased.source.seen_from(&output.namespace);
        self.part(output, &inner, aliased.span, Wanted::Copied(&fixed_prefix(path))).map_err(|fault| match fault {
            Fault::Lacks(Unfetched { reason, help }) => {
                Fault::Lacks(Unfetched { reason: format!("is made from {inner}, which {reason}"), help })
            }
            error => error,
        })
    }
}

fn not_at_hand(source: &SourceRef, spec: Option<&SourceSpec>) -> Fault {
    let say_where = format!("say where that is on disk: --source {source}=DIR");
    let help = match (source.kind.as_str(), spec) {
        (GIT | OCI, Some(_)) => format!("use --fetch, or {say_where}"),
        (GIT | OCI, None) => format!("no unit or input defines it; {say_where}"),
        (EXTERNAL, _) => format!("no ArtifactGenerator makes it; {say_where}"),
        _ => say_where,
    };
    Fault::Lacks(Unfetched { reason: "is not this repository".into(), help: Some(help) })
}
