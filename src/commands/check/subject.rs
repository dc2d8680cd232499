//! One object under check, and what is found in it.

use std::cell::{Cell, OnceCell, RefCell};

use super::{Policy, Rule};
use crate::base::diag::{Diagnostic, Files, Severity, Span};
use crate::base::subst::Use;
use crate::controllers::helm_release::Author;
use crate::controllers::{Applier, Material};
use crate::data::kube::Manifest;
use crate::data::yaml::Node;
use crate::engines::flux::{Place, PostBuildRun, Secrecy, sops, unknown};
use crate::engines::secrecy::View;
use crate::files::environment::Environment;
use crate::render::Rendered;

/// This many findings about one object are enough to act on, and the limit bounds the work of describing them.
const MOST_FINDINGS: usize = 100;

/// How an object came to be checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Output,
    /// The object defines a unit and comes only from the input. It may leave out fields that do not matter to
    /// rendering.
    Input,
}

/// What a rule gets: an object, its unit, and a place to report to.
pub struct Subject<'a> {
    /// Anything that a message quotes of the object must come from this view, which masks secrets.
    pub view: View<'a>,
    pub unit: &'a Rendered,
    pub manifest: &'a Manifest,
    pub root: &'a Node,
    pub files: &'a Files,
    pub policy: &'a Policy,
    pub role: Role,
    environment: &'a Environment,
    errors: Cell<usize>,
    findings: RefCell<Vec<Diagnostic>>,
    unknown: OnceCell<foldhash::HashSet<Span>>,
}

impl<'a> Subject<'a> {
    pub fn new(unit: &'a Rendered, manifest: &'a Manifest, environment: &'a Environment, policy: &'a Policy) -> Self {
        let view = unit.view(manifest);
        Self {
            view,
            unit,
            manifest,
            root: &manifest.node,
            files: &environment.files,
            policy,
            role: Role::Output,
            environment,
            errors: Cell::new(0),
            findings: RefCell::default(),
            unknown: OnceCell::new(),
        }
    }

    /// The objects of a units file go to kubectl, and those of a HelmRelease to Helm.
    pub fn is_applied_by_flux(&self) -> bool {
        self.applier() == Applier::Flux
    }

    pub fn applier(&self) -> Applier {
        self.unit.unit.description().applier
    }

    pub fn material(&self) -> Material {
        if self.unit.is_from_chart(self.manifest) { Material::Chart } else { self.unit.unit.description().material }
    }

    /// Adds a finding, unless the user allows its rule. For a mistake in a third party's chart, only errors are
    /// reported.
    pub fn report(&self, finding: Diagnostic) {
        let is_refused = finding.severity == Severity::Error && finding.rule() != Some(Rule::DanglingReference);
        self.report_by(finding, if is_refused { &[Author::User, Author::ThirdParty] } else { &[Author::User] });
    }

    /// Reports something that only server-side apply refuses. Flux applies everything but charts that way, so elsewhere
    /// this is a warning.
    pub fn report_of_server_side(&self, finding: Diagnostic) {
        self.report(if self.is_applied_by_flux() { finding } else { finding.into_warning() });
    }

    /// Adds a finding if one of `authors` caused it, or the user denies its rule.
    pub fn report_by(&self, mut finding: Diagnostic, authors: &[Author]) {
        finding.span = finding.span.or(self.manifest.span());
        if self.is_unknowable(finding.span) || finding.severity == Severity::Error && self.awaits_source(finding.span) {
            return;
        }
        self.errors.set(self.errors.get() + usize::from(finding.severity == Severity::Error));
        let Some(mut finding) = self.policy.judge(finding, &self.unit.unit, Some(self.root)) else { return };
        // Each search for a field reads the object, so the findings that will be cut anyway get none.
        let is_kept = self.findings.borrow().len() < MOST_FINDINGS;
        let field = finding.field.take().or_else(|| is_kept.then(|| self.field_at(finding.span))).unwrap_or_default();
        finding.field = Some(format!("{} {field}", self.lasting_name()));
        let (finding, author) = self.unit.attribute(finding, self.environment);
        if authors.contains(&author) || self.policy.names(&finding) {
            self.findings.borrow_mut().push(finding.in_object(self.view.id()));
        }
    }

    /// How many errors have been reported so far, including those that the user allows.
    pub fn error_count(&self) -> usize {
        self.errors.get()
    }

    /// Whether what is written at `span` became something that only the cluster knows.
    fn is_unknowable(&self, span: Span) -> bool {
        fn add_masked(node: &Node, spans: &mut foldhash::HashSet<Span>) {
            spans.extend(unknown::is_in(node.text()).then_some(node.span));
            spans.extend(node.entries().iter().filter(|entry| unknown::is_in(&entry.key)).map(|entry| entry.key_span));
            node.children().for_each(|child| add_masked(child, spans));
        }
        let find = || {
            let changes = self.view.changes().iter().filter(|change| self.view.secrecy_of(change) == Secrecy::Unknown);
            let mut spans = changes.map(|change| change.span).collect();
            add_masked(self.root, &mut spans);
            spans
        };
        self.unknown.get_or_init(find).contains(&span)
    }

    /// Whether the value at `span` reads a variable that an absent optional source may set. Such a source is often made
    /// by hand, and the value is then another in the cluster.
    fn awaits_source(&self, span: Span) -> bool {
        let substituted = &self.unit.substituted;
        if substituted.variables.absent_sources.is_empty() {
            return false;
        }
        let Some(node) = node_at(self.root, span) else { return false };
        match self.view.change_of(node) {
            Some(change) => substituted.expand(&change.written).is_some_and(|own| own.uses.iter().any(Use::is_missing)),
            None => substituted.run == PostBuildRun::WithoutVariables && node.text().contains("${"),
        }
    }

    /// A name for the object that stays the same when its content changes, as a name with a hash does not.
    fn lasting_name(&self) -> String {
        let Manifest { id, original_name, is_hashed, .. } = self.manifest;
        match id.name.rsplit_once('-') {
            _ if self.applier() == Applier::Kubectl => {
                format!("{}/{}/{original_name}", self.unit.unit.key.name, id.kind)
            }
            Some((name, _)) if *is_hashed => format!("{}/{}/{name}", id.kind, id.namespace),
            _ => id.to_string(),
        }
    }

    fn field_at(&self, span: Span) -> String {
        node_at(self.root, span).map(|node| self.field_of(node)).unwrap_or_default()
    }

    /// The path of `node`, with the items of lists by their names, so that it outlasts a new item. It is never shown.
    pub fn field_of(&self, node: &Node) -> String {
        let step = |place: Place<'a>| match place.parent.entries().get(place.index) {
            Some(entry) => entry.key.as_str(),
            None => place.parent.items()[place.index].text_at(&["name"]),
        };
        self.view.way_up(node).map(step).collect::<Vec<_>>().join(" in ")
    }

    /// Where to point for `node`. A map or a list starts on the line after its key, and the key says more.
    pub fn place_of(&self, node: &Node) -> Span {
        match node.as_scalar() {
            _ if std::ptr::eq(node, self.root) => self.manifest.span(),
            Some(_) => node.span,
            None => self.key_span(node),
        }
    }

    /// The first findings, errors before warnings if there are too many.
    pub fn into_findings(self) -> Vec<Diagnostic> {
        let mut findings = self.findings.into_inner();
        if findings.len() > MOST_FINDINGS {
            findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
            findings.truncate(MOST_FINDINGS);
        }
        findings
    }

    /// Reports a finding about `node`, with the places that set the variables it reads.
    pub fn report_on(&self, node: &Node, finding: Diagnostic) {
        let written = self.view.change_of(node).map_or("", |change| &change.written);
        self.report(self.with_settings(finding, written));
    }

    pub fn with_settings(&self, finding: Diagnostic, written: &str) -> Diagnostic {
        const MOST_RELATED: usize = 6;
        let variables = self.unit.substituted.read_by(written).into_iter().filter_map(|(_, variable)| variable);
        variables.take(MOST_RELATED).fold(finding, |finding, variable| {
            finding.with_related(variable.setting.span, format!("`{}` is set here", variable.setting.name))
        })
    }

    /// Where the key of `node` is written, or else where the node itself is.
    pub fn key_span(&self, node: &Node) -> Span {
        self.view.entry_of(node).map_or(Span::NONE, |entry| entry.key_span).or(node.span)
    }

    /// A scalar in backticks, shortened, with no secret.
    pub fn quote(&self, node: &Node) -> String {
        quote(&self.view.show(node))
    }
}

/// The value that is written at `span`, or under the key that is written there.
fn node_at(node: &Node, span: Span) -> Option<&Node> {
    let under_key = node.entries().iter().find(|entry| entry.key_span == span).map(|entry| &entry.value);
    under_key.or_else(|| node.children().find_map(|child| node_at(child, span))).or((node.span == span).then_some(node))
}

pub fn quote(text: &str) -> String {
    const LONGEST: usize = 120;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// Whether a text is a mask or ciphertext that replaces a value that only the cluster has.
pub fn stands_in(text: &str) -> bool {
    unknown::is_in(text) || sops::is_ciphertext(text)
}
