//! Sends findings to the editor.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use lsp_types::notification::PublishDiagnostics;
use lsp_types::{
    CodeDescription, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, MessageType, NumberOrString,
    PublishDiagnosticsParams, Url,
};

use super::Server;
use super::positions::Lines;
use crate::base::diag::{Rule, Severity};
use crate::commands::editor::{self, Finding, Place};

const MOST_IN_ONE_FILE: usize = 500;

/// What the editor has been told, so that only changes are sent.
#[derive(Default)]
pub struct Published {
    files: BTreeMap<Url, FileFindings>,
    /// The texts of the findings that have no place.
    remarks: HashSet<String>,
    /// The file that explains each rule.
    rule_pages: HashMap<Rule, Url>,
}

#[derive(Clone, Default, PartialEq)]
struct FileFindings {
    /// `None` unless the file is open.
    version: Option<i32>,
    diagnostics: Vec<Diagnostic>,
}

impl Server {
    pub(super) fn publish(&mut self) {
        self.write_rule_pages();
        self.publish_remarks();
        let mut files = self.findings_by_file();
        for uri in self.documents.uris() {
            files.entry(uri.clone()).or_default().version = self.documents.get(uri).map(|document| document.version);
        }
        let send = |uri: &Url, FileFindings { version, diagnostics }| {
            self.client.notify::<PublishDiagnostics>(PublishDiagnosticsParams {
                uri: uri.clone(),
                diagnostics,
                version,
            });
        };
        let before = &self.published.files;
        for uri in before.keys().filter(|uri| !files.contains_key(uri)) {
            send(uri, FileFindings::default());
        }
        // The file that was edited comes last, so that an editor which waits for its version has all the others.
        let mut changed: Vec<_> = files.iter().filter(|(uri, now)| before.get(uri) != Some(now)).collect();
        changed.sort_by_key(|(uri, now)| now.version != before.get(uri).and_then(|then| then.version));
        for (uri, now) in changed {
            send(uri, now.clone());
        }
        self.published.files = files;
    }

    fn findings_by_file(&self) -> BTreeMap<Url, FileFindings> {
        let mut by_path = HashMap::<&Path, Vec<(&Finding, &Place)>>::default();
        for finding in self.workspace.findings().iter() {
            if let Some(place) = &finding.place {
                by_path.entry(&place.path).or_default().push((finding, place));
            }
        }
        let mut files = BTreeMap::new();
        for (path, findings) in by_path {
            let Some(uri) = self.documents.uri_of(path) else { continue };
            let longest_text = findings.iter().map(|(_, place)| place.text.as_str()).max_by_key(|text| text.len());
            let lines = Lines::new(longest_text.unwrap_or_default());
            let shown = findings.iter().take(MOST_IN_ONE_FILE);
            let mut diagnostics: Vec<_> =
                shown.map(|(finding, place)| self.diagnostic(finding, lines.range(&place.range))).collect();
            if let Some((_, next)) = findings.get(MOST_IN_ONE_FILE) {
                let message =
                    format!("{} more findings; `unitize check` prints all", findings.len() - MOST_IN_ONE_FILE);
                diagnostics.push(Diagnostic::new_simple(lines.range(&next.range), message));
            }
            files.insert(uri, FileFindings { version: None, diagnostics });
        }
        files
    }

    pub(super) fn diagnostic(&self, finding: &Finding, range: lsp_types::Range) -> Diagnostic {
        let related = |(place, label): &(Place, String)| {
            Some(DiagnosticRelatedInformation { location: self.documents.location_of(place)?, message: label.clone() })
        };
        let rule_page = finding.rule.and_then(|rule| self.published.rule_pages.get(&rule));
        Diagnostic {
            range,
            severity: Some(match finding.severity {
                Severity::Error => DiagnosticSeverity::ERROR,
                Severity::Warning => DiagnosticSeverity::WARNING,
            }),
            code: finding.rule.map(|rule| NumberOrString::String(rule.id().into())),
            code_description: rule_page.map(|href| CodeDescription { href: href.clone() }),
            source: Some("unitize".into()),
            message: finding.text(),
            related_information: (!finding.related.is_empty())
                .then(|| finding.related.iter().filter_map(related).collect()),
            ..Diagnostic::default()
        }
    }

    /// A rule whose page cannot be written has no link. Hovering over its finding still explains it.
    fn write_rule_pages(&mut self) {
        let placed = self.workspace.findings().iter().filter(|finding| finding.place.is_some());
        for rule in placed.filter_map(|finding| finding.rule) {
            if !self.published.rule_pages.contains_key(&rule)
                && let Ok(uri) = self.scratch.write(&format!("{rule}.md"), &editor::rule_page(rule))
            {
                self.published.rule_pages.insert(rule, uri);
            }
        }
    }

    /// A finding that has no place is told once, when it appears.
    fn publish_remarks(&mut self) {
        let mut remarks = HashSet::default();
        for finding in self.workspace.findings().iter().filter(|finding| finding.place.is_none()) {
            let text = finding.text();
            match finding.severity {
                _ if self.published.remarks.contains(&text) => {}
                Severity::Error => self.client.show(MessageType::ERROR, text.clone()),
                Severity::Warning => self.client.log(MessageType::WARNING, text.clone()),
            }
            remarks.insert(text);
        }
        self.published.remarks = remarks;
    }
}
