//! From a ResourceSet's templates and inputs to its objects.

use foldhash::HashMap;

use super::functions;
use super::inputs::{self, Provider};
use super::spec::{Spec, Templates};
use super::templates::{DELIMITERS, Printed, Template};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Files, Result, Span, Str, bail};
use crate::data::kube::{Id, Manifest};
use crate::data::yaml::Node;
use crate::engines::kustomize::resources::{self, Object};
use crate::engines::secrecy::Redactor;
use crate::engines::template::marks::NodeMarks;
use crate::engines::template::{Engine, Entropy, Map, MissingKey, Options, Run};

const RECONCILE_ANNOTATION: &str = "fluxcd.controlplane.io/reconcile";
/// The work of handing one value of the inputs to a template.
const INPUT_VALUE_WORK: usize = 400;
/// The work of running a template and reading its output, beside that for each value and byte.
const RUN_WORK: usize = 3000;
const PRINTED_BYTE_WORK: usize = 32;
/// Each object that is kept counts as output, so this much of the work on it is free.
const FREE_WORK_OF_OBJECT: usize = 30_000;

/// Gives the objects, and the marks of their keys and values.
///
/// `providers` are the ResourceSet itself, then those of `inputsFrom` by name. `secrets` are the secret texts that
/// they and the templates may hold.
pub fn build(
    spec: &Spec,
    providers: &[Provider],
    secrets: &[Str],
    files: &Files,
    account: &Account,
) -> Result<(Vec<Manifest>, NodeMarks)> {
    let inputs = inputs::combine(providers, &spec.strategy, account)?;
    if inputs.is_empty() && !spec.providers.is_empty() {
        return Ok(Default::default());
    }
    let options = Options { delimiters: DELIMITERS, missing_key: MissingKey::Refused, ..Options::HELM };
    let engine = Engine::new(functions::table(), options);
    // One run, so that all templates and inputs share one budget.
    let mut run = Run::new(&engine, Entropy::FIXED);
    run.record(files, &Map::default());
    run.follow_marks();
    run.charge_to(account, 0);
    let (manifests, marks, seen) = Default::default();
    let mut build = Build {
        engine: &engine,
        run,
        files,
        account,
        inputs: &inputs,
        secrets,
        step: 0,
        free_work: 0,
        seen,
        manifests,
        marks,
    };
    let mut steps = std::iter::once(&spec.templates).chain(spec.steps.iter().map(|step| &step.templates));
    if let Err(mut error) = steps.try_for_each(|templates| build.step(templates)) {
        let printed = build.marks.iter().flat_map(|(_, text, marks)| marks.secret_parts(text.as_bytes()));
        Redactor::from_iter(printed.chain(secrets.iter().cloned())).diagnostic(&mut error);
        return Err(error);
    }
    Ok((build.manifests, build.marks))
}

struct Build<'a> {
    engine: &'a Engine,
    run: Run<'a>,
    files: &'a Files,
    account: &'a Account,
    inputs: &'a [Node],
    secrets: &'a [Str],
    step: usize,
    /// What the objects so far have earned, and later runs of templates have not used.
    free_work: usize,
    /// By group, kind, namespace and name: the step that made the object first, and where.
    seen: HashMap<[Str; 4], (usize, Span)>,
    manifests: Vec<Manifest>,
    marks: NodeMarks,
}

impl<'a> Build<'a> {
    /// With no inputs, a template runs once.
    fn each_input(&self) -> Vec<Option<&'a Node>> {
        if self.inputs.is_empty() { vec![None] } else { self.inputs.iter().map(Some).collect() }
    }

    fn step(&mut self, templates: &Templates) -> Result<()> {
        self.step += 1;
        for resource in &templates.resources {
            let Some(written) = &resource.0 else { bail!(resource.span, "expected a Kubernetes object") };
            let template = Template::of_resource(self.engine, written, self.secrets, self.files)?;
            for input in self.each_input() {
                let object = self.documents(&template, input)?.into_iter().next();
                let object = object.unwrap_or_else(|| Node::null(written.span));
                // The operator's `BuildResourceSet` filters nothing where there are no inputs.
                if input.is_none() || !is_disabled(&object) && self.is_first(&object)? {
                    self.add(object)?;
                }
            }
        }
        if !templates.text.is_empty() {
            let template = Template::of_text(self.engine, &templates.text, self.secrets, self.files)?;
            for input in self.each_input() {
                for object in objects_among(self.documents(&template, input)?)? {
                    if !is_disabled(&object) && self.is_first(&object)? {
                        self.add(object)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn documents(&mut self, template: &Template, input: Option<&Node>) -> Result<Vec<Node>> {
        let input_span = input.map_or(Span::NONE, |input| input.span);
        let printed = template.run(&mut self.run, input, self.secrets);
        let Printed { documents, marks, bytes } =
            printed.map_err(|error| error.with_related(input_span, "with these inputs"))?;
        let size = input.map(Node::size).unwrap_or_default();
        let work = RUN_WORK + size.nodes * INPUT_VALUE_WORK + size.bytes + bytes * PRINTED_BYTE_WORK;
        let free = work.min(self.free_work);
        self.free_work -= free;
        self.account.spend(work - free)?;
        self.marks.extend(marks);
        Ok(documents)
    }

    fn is_first(&self, object: &Node) -> Result<bool> {
        let id = Id::of(object);
        match self.seen.get(&key_of(&id)) {
            Some(&(step, first)) if step != self.step => {
                let error = Diagnostic::error(object.span, "an earlier step makes this object too").in_object(&id);
                Err(error.with_related(first, "first here"))
            }
            first => Ok(first.is_none()),
        }
    }

    fn add(&mut self, object: Node) -> Result<()> {
        resources::check_identity(&object)?;
        // An object that skips the filters still must not be in two steps.
        self.is_first(&object)?;
        let manifest = Object::print(Object::new(object), self.account)?;
        if manifest.id.api_version.is_empty() {
            bail!(manifest.span(), "the {} has no `apiVersion`", manifest.id.kind);
        }
        self.seen.entry(key_of(&manifest.id)).or_insert((self.step, manifest.node.span));
        self.manifests.push(manifest);
        self.free_work += FREE_WORK_OF_OBJECT;
        Ok(())
    }
}

fn key_of(id: &Id) -> [Str; 4] {
    [id.group().into(), id.kind.clone(), id.namespace.clone(), id.name.clone()]
}

fn is_disabled(object: &Node) -> bool {
    object.text_at(&["metadata", "annotations", RECONCILE_ANNOTATION]) == "disabled"
}

/// As `ssa.ReadObjects`: lists are flattened, and what has no name or is kustomize's own is dropped.
fn objects_among(documents: Vec<Node>) -> Result<Vec<Node>> {
    let mut objects = Vec::new();
    for document in documents {
        let api_version = document.text_at(&["apiVersion"]);
        match document.get("items") {
            _ if document.text_at(&["kind"]).is_empty() => resources::check_identity(&document)?,
            Some(items) if items.as_list().is_some() => objects.extend(items.items().iter().cloned()),
            _ if api_version.is_empty() || api_version.starts_with("kustomize.config.k8s.io/") => {}
            _ if document.text_at(&["metadata", "name"]).is_empty() => {}
            _ => objects.push(document),
        }
    }
    Ok(objects)
}
