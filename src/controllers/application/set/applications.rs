//! From rows of parameters to the Applications that the ApplicationSet controller creates.

use std::sync::Arc;

use foldhash::HashMap;

use super::generators::{Generated, Generation, work_on};
use super::templates::{self, Expander, Parameters};
use super::{Spec, Surroundings};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Files, Result, Span, Str, bail};
use crate::base::limits;
use crate::controllers::application::sync::FINALIZER;
use crate::controllers::application::{API_VERSION, APPLICATION, typed};
use crate::data::kube::Manifest;
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Dialect, Entry, Node};
use crate::engines::kustomize::resources::Object;

/// Each Application counts as output, so this much of the work on it is free, up to a limit for the set.
const FREE_WORK_OF_APPLICATION: usize = 100_000;
const MOST_FREE_WORK: usize = 500_000_000;

/// `namespace` is the set's own, which every Application gets.
pub fn generate(
    spec: &Spec,
    namespace: &Text,
    surroundings: &dyn Surroundings,
    files: &Files,
    account: &Account,
) -> Result<Vec<Manifest>> {
    account.advance(MOST_FREE_WORK, || {
        let manifests = applications(spec, namespace, surroundings, files, account)?;
        let earned = manifests.len() * FREE_WORK_OF_APPLICATION;
        Ok((manifests, earned))
    })
}

fn applications(
    spec: &Spec,
    namespace: &Text,
    surroundings: &dyn Surroundings,
    files: &Files,
    account: &Account,
) -> Result<Vec<Manifest>> {
    let engine = templates::engine_for(spec)?;
    let mut generation =
        Generation { spec, expander: Expander::new(engine.as_ref(), files, account), surroundings, files, account };
    let (mut manifests, mut rows_by_name) = (Vec::new(), HashMap::<Str, Span>::default());
    for entry in &spec.generators {
        for Generated { rows, template } in generation.run(entry, 0)? {
            let template = merged_template(spec, template.as_ref());
            let work = work_on(&template);
            for row in &rows {
                account.spend(work)?;
                let application = generation.application(&template, row, namespace)?;
                let manifest = Object::print(Object::new(application), account)?;
                let name = &manifest.id.name;
                if name.is_empty() {
                    let error = Diagnostic::error(manifest.span(), "the Application has no name");
                    return Err(error.with_related(row.span, "with these parameters"));
                }
                if let Some(first) = rows_by_name.insert(name.clone(), row.span) {
                    let error = Diagnostic::error(row.span, format!("the set makes two Applications named `{name}`"));
                    let help = "put a parameter that tells the two apart into the template's name";
                    return Err(error.with_related(first, "the parameters of the other one").with_help(help));
                }
                if manifests.len() >= limits::UNITS {
                    bail!(entry.span, "the set is past the limit of {} Applications", limits::UNITS);
                }
                manifests.push(manifest);
            }
        }
    }
    Ok(manifests)
}

/// Each field that the generator's template sets wins over the set's.
fn merged_template(spec: &Spec, of_generator: Option<&Node>) -> Node {
    let mut template = spec.template.0.clone().unwrap_or_else(|| Node::null(Span::NONE));
    if let Some(own) = of_generator.filter(|own| own.as_map().is_some()) {
        let mut own = typed::without_blanks(own);
        // The CRD demands this field of a source, so a template that has nothing to say of it leaves it empty.
        if let Some(source) = own.get_mut("spec").and_then(|spec| spec.get_mut("source"))
            && source.text_at(&["repoURL"]).is_empty()
        {
            source.ensure_map(&[]).remove("repoURL");
        }
        typed::merge_over(&mut template, &own);
    }
    template
}

impl Generation<'_> {
    fn application(&mut self, template: &Node, row: &Node, namespace: &Text) -> Result<Node> {
        let (parameters, span) = (self.expander.parameters(row), template.span);
        // Argo CD expands nothing for an empty row.
        let expanded = if row.is_empty() { template.clone() } else { self.expander.tree(template, &parameters)? };
        let metadata = ["name", "labels", "annotations", "finalizers"]
            .into_iter()
            .filter_map(|key| Some((key, expanded.at(&["metadata", key])?.clone())));
        let fields = [
            ("apiVersion", Node::string(API_VERSION, span)),
            ("kind", Node::string(APPLICATION.kind, span)),
            ("metadata", Node::record(metadata, span)),
            ("spec", expanded.get("spec").cloned().unwrap_or_else(|| Node::map([], span))),
        ];
        let mut application = Node::record(fields, span);
        if finalizers_of(&application).is_empty() && !self.spec.sync_policy.preserves_resources {
            set_finalizers(&mut application, vec![Node::string(FINALIZER, span)]);
        }
        if !self.spec.template_patch.is_empty() {
            self.patch(&mut application, &parameters)?;
        }
        let namespace = Node::string(namespace.value.clone(), namespace.span);
        application.ensure_map(&["metadata"]).put(Entry::with_string_key("namespace", namespace));
        Ok(normalized(&application))
    }

    /// A strategic merge, in which `finalizers` is the only list that merges. It cannot change the project.
    fn patch(&mut self, application: &mut Node, parameters: &Parameters) -> Result<()> {
        let written = &self.spec.template_patch;
        let text = Arc::new(self.expander.text(written, parameters)?.to_string());
        let start = self.files.add_embedded(written.span, text.clone());
        let mut patch = yaml::parse_first(&text, start, Dialect::Config).map_err(|error| {
            Diagnostic::error(written.span, format!("in what `templatePatch` prints: {}", error.message))
        })?;
        if patch.is_null() {
            return Ok(());
        }
        if patch.as_map().is_none() {
            bail!(written.span, "`templatePatch` must print a map, and prints {}", patch.describe());
        }
        if let Some(spec) = patch.get_mut("spec").and_then(Node::as_map_mut) {
            spec.remove("project");
        }
        let mut finalizers = finalizers_of(&patch).to_vec();
        if !finalizers.is_empty() {
            let earlier: Vec<_> =
                finalizers_of(application).iter().filter(|it| !finalizers.contains(it)).cloned().collect();
            finalizers.extend(earlier);
            set_finalizers(&mut patch, finalizers);
        }
        typed::merge_patch(application, &patch);
        Ok(())
    }
}

fn finalizers_of(application: &Node) -> &[Node] {
    application.at(&["metadata", "finalizers"]).map_or(&[], Node::items)
}

fn set_finalizers(application: &mut Node, finalizers: Vec<Node>) {
    let list = Node::list(finalizers, application.span);
    application.ensure_map(&["metadata"]).put(Entry::with_string_key("finalizers", list));
}

/// As the controller writes it: through its structs, and after `NormalizeApplicationSpec`.
fn normalized(application: &Node) -> Node {
    let (mut application, span) = (typed::without_blanks(application), application.span);
    let spec = application.ensure_map(&["spec"]);
    spec.get_or_insert("project", || Node::string("default", span));
    spec.get_or_insert("destination", || Node::map([], span));
    application
}
