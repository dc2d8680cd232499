//! One object under check, and what is found in it.

use std::cell::{OnceCell, RefCell};

use super::Policy;
use crate::diag::{Diagnostic, Files, Span};
use crate::kube::Manifest;
use crate::render::{Change, Rendered, Trace};
use crate::yaml::Node;

/// Enough to act on, and it bounds the work of describing them.
const MOST_FINDINGS: usize = 100;

pub struct Subject<'a> {
    pub trace: Trace<'a>,
    pub unit: &'a Rendered,
    pub manifest: &'a Manifest,
    pub root: &'a Node,
    pub files: &'a Files,
    pub policy: &'a Policy,
    findings: RefCell<Vec<Diagnostic>>,
    encrypted: OnceCell<foldhash::HashSet<Span>>,
}

impl<'a> Subject<'a> {
    pub fn new(unit: &'a Rendered, manifest: &'a Manifest, files: &'a Files, policy: &'a Policy) -> Self {
        let trace = Trace::new(unit, manifest);
        Self {
            trace,
            unit,
            manifest,
            root: &manifest.node,
            files,
            policy,
            findings: RefCell::default(),
            encrypted: OnceCell::new(),
        }
    }

    pub fn report(&self, mut finding: Diagnostic) {
        finding.span = finding.span.or(self.manifest.span());
        if self.is_unknowable(finding.span) {
            return;
        }
        let judged = self.policy.judge(finding, &self.unit.unit, Some(self.root));
        self.findings.borrow_mut().extend(judged.map(|finding| finding.in_object(self.trace.id())));
    }

    /// Whether what is written at `span` reads an encrypted variable, of which a check sees only the mask.
    fn is_unknowable(&self, span: Span) -> bool {
        let reads_encrypted = |change: &Change| {
            self.unit.read_by(&change.written).iter().any(|(_, own)| own.is_some_and(|own| own.setting.is_encrypted))
        };
        let encrypted = || self.trace.changes().iter().filter(|own| reads_encrypted(own)).map(|own| own.span).collect();
        self.encrypted.get_or_init(encrypted).contains(&span)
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
        let written = self.trace.change_of(node).map_or("", |change| &change.written);
        self.report(self.with_settings(finding, written));
    }

    pub fn with_settings(&self, finding: Diagnostic, written: &str) -> Diagnostic {
        const MOST_RELATED: usize = 6;
        let variables = self.unit.read_by(written).into_iter().filter_map(|(_, variable)| variable);
        variables.take(MOST_RELATED).fold(finding, |finding, variable| {
            finding.with_related(variable.setting.span, format!("`{}` is set here", variable.setting.name))
        })
    }

    /// Where the key above `node` is written, or else the node.
    pub fn key_span(&self, node: &Node) -> Span {
        self.trace.entry_of(node).map_or(Span::NONE, |entry| entry.key_span).or(node.span)
    }

    /// A scalar in backticks, shortened, with no secret.
    pub fn quote(&self, node: &Node) -> String {
        quote(&self.trace.show(node))
    }
}

pub fn quote(text: &str) -> String {
    const LONGEST: usize = 120;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}
