//! One object under check, and what is found in it.

use std::cell::{Cell, OnceCell, RefCell};

use super::{Policy, Rule};
use crate::diag::{Diagnostic, Files, Severity, Span};
use crate::environment::Environment;
use crate::flux::{Secrecy, sops, unknown};
use crate::helm_release::Author;
use crate::kube::Manifest;
use crate::render::Rendered;
use crate::secrecy::View;
use crate::yaml::Node;

/// Enough to act on, and it bounds the work of describing them.
const MOST_FINDINGS: usize = 100;

/// How an object came to be checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Output,
    /// It defines a unit, and was only given. It may leave out what does not matter to rendering.
    Input,
}

/// What a rule gets: an object, its unit, and a place to report to.
pub struct Subject<'a> {
    /// Anything that a message quotes of the object comes from here.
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
        self.unit.unit.entry().is_none() && self.unit.release.is_none()
    }

    /// Adds a finding, unless the user allows its rule. Of what a third party's chart gets wrong, only errors count.
    pub fn report(&self, finding: Diagnostic) {
        let is_refused = finding.severity == Severity::Error && finding.rule != Some(Rule::DanglingReference.id());
        self.report_by(finding, if is_refused { &[Author::User, Author::ThirdParty] } else { &[Author::User] });
    }

    /// For what only server-side apply refuses, which Flux uses for all but charts.
    pub fn report_of_server_side(&self, finding: Diagnostic) {
        self.report(if self.is_applied_by_flux() { finding } else { finding.into_warning() });
    }

    /// Adds a finding if one of `authors` caused it, or the user denies its rule.
    pub fn report_by(&self, mut finding: Diagnostic, authors: &[Author]) {
        finding.span = finding.span.or(self.manifest.span());
        if self.is_unknowable(finding.span) {
            return;
        }
        self.errors.set(self.errors.get() + usize::from(finding.severity == Severity::Error));
        let Some(finding) = self.policy.judge(finding, &self.unit.unit, Some(self.root)) else { return };
        let (finding, author) = self.unit.attribute(finding, self.environment);
        if authors.contains(&author) || self.policy.names(&finding) {
            self.findings.borrow_mut().push(finding.in_object(self.view.id()));
        }
    }

    /// Of those reported so far, allowed or not.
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

    /// Where the key above `node` is written, or else the node.
    pub fn key_span(&self, node: &Node) -> Span {
        self.view.entry_of(node).map_or(Span::NONE, |entry| entry.key_span).or(node.span)
    }

    /// A scalar in backticks, shortened, with no secret.
    pub fn quote(&self, node: &Node) -> String {
        quote(&self.view.show(node))
    }
}

pub fn quote(text: &str) -> String {
    const LONGEST: usize = 120;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// Whether a text is in the place of a value that only the cluster has.
pub fn stands_in(text: &str) -> bool {
    unknown::is_in(text) || sops::is_ciphertext(text)
}
