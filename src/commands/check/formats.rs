//! Findings for programs: JSON, GitHub's annotations, GitLab's code quality report and SARIF.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::Rule;
use crate::base::diag::{Diagnostic, Files, Location, Severity, Span};
use crate::commands::report::{Merged, merge};
use crate::engines::secrecy::Screen;
use crate::files::environment::Environment;
use crate::files::vfs::{paths, work_tree_around};

/// A finding, as `-o json` prints it.
#[derive(Serialize)]
pub struct Row {
    rule: Option<&'static str>,
    severity: &'static str,
    cluster: Option<String>,
    unit_kind: Option<&'static str>,
    unit: Option<String>,
    object: Option<String>,
    file: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
    message: String,
}

pub(super) fn screened(findings: &[Diagnostic], files: &Files) -> Vec<Diagnostic> {
    let screen = Screen::new(files);
    findings.iter().map(|finding| screen.diagnostic(finding)).collect()
}

pub(super) fn level(finding: &Diagnostic) -> &'static str {
    if finding.severity == Severity::Error { "error" } else { "warning" }
}

/// A code host knows a file by its path in the repository, whatever the current folder.
pub(super) fn locate_in_repository(span: Span, environment: &Environment) -> Option<Location> {
    let files = &environment.files;
    let (location, path) = (Screen::locate(span, files)?, files.path(span)?);
    let top = if path.is_absolute() { work_tree_around(&path, environment.disk.as_ref()) } else { None };
    let inside = top.map(|top| paths::relative(top, &path));
    Some(Location { file: inside.unwrap_or(location.file), ..location })
}

/// The message, the fix and the related places, a line each.
fn lines(finding: &Diagnostic, files: &Files) -> Vec<String> {
    let help = finding.help.iter().map(|help| format!("help: {help}"));
    let related =
        finding.related.iter().filter_map(|(span, label)| Some(format!("{}: {label}", Screen::locate(*span, files)?)));
    std::iter::once(finding.message.clone()).chain(help).chain(related).map(|line| Screen::text(&line)).collect()
}

/// A finding for a format that has no field for units and objects.
pub(super) struct Described {
    pub finding: Diagnostic,
    /// The message, the fix, the related places, and who shares the finding.
    pub text: String,
}

/// Each fault once, with no secret in it.
pub(super) fn described(findings: &[Diagnostic], files: &Files) -> Vec<Described> {
    let screen = Screen::new(files);
    let describe = |merged: Merged| {
        let finding = merged.screened(&screen);
        let context = merged.context().into_iter().map(|(name, text)| format!("{name}: {text}"));
        Described { text: lines(&finding, files).into_iter().chain(context).collect::<Vec<_>>().join("\n"), finding }
    };
    merge(findings, files).into_iter().map(describe).collect()
}

pub fn to_json(findings: &[Diagnostic], files: &Files) -> Vec<Row> {
    let row = |finding: &Diagnostic| {
        let location = Screen::locate(finding.span, files);
        Row {
            rule: finding.rule().map(Rule::id),
            severity: level(finding),
            cluster: finding.unit.as_ref().and_then(|unit| unit.cluster()).map(String::from),
            unit_kind: finding.unit.as_ref().map(|unit| unit.kind),
            unit: finding.unit.as_ref().map(ToString::to_string),
            object: finding.object.clone(),
            line: location.as_ref().map(|location| location.line),
            column: location.as_ref().map(|location| location.column),
            file: location.map(|location| location.file),
            message: lines(finding, files).join("\n"),
        }
    };
    screened(findings, files).iter().map(row).collect()
}

/// One workflow command for each finding. No text of the user's can end it or start another.
pub fn to_github(findings: &[Diagnostic], environment: &Environment) -> String {
    let files = &environment.files;
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |Described { finding, text }: &Described| {
        let (level, title) = (level(finding), finding.rule().map_or("", Rule::id));
        match locate_in_repository(finding.span, environment) {
            // GitHub shows ten annotations of a step. The log has the others, but only their text.
            Some(place) => {
                let properties = format!("file={},line={},col={}", property(&place.file), place.line, place.column);
                format!("::{level} {properties},title={title}::{}\n", data(&format!("{place}: {text}")))
            }
            None => format!("::{level} title={title}::{}\n", data(text)),
        }
    };
    described(findings, files).iter().map(command).collect()
}

/// GitLab follows a finding from one commit to the next by its fingerprint, so the line number is left out of the
/// fingerprint.
pub fn to_gitlab(findings: &[Diagnostic], environment: &Environment) -> Json {
    let files = &environment.files;
    let mut counts = foldhash::HashMap::<String, usize>::default();
    let issue = |Described { finding, text }: &Described| {
        let (path, line) =
            locate_in_repository(finding.span, environment).map_or((".".into(), 1), |place| (place.file, place.line));
        let unit = finding.unit.as_ref().map(|unit| [unit.cluster.as_str(), &unit.namespace, &unit.name]);
        let key = json!([finding.rule().map(Rule::id), path, unit, finding.object, finding.message]).to_string();
        let count = counts.entry(key.clone()).and_modify(|count| *count += 1).or_default();
        json!({
            "description": text,
            "check_name": finding.rule().map(Rule::id),
            "fingerprint": format!("{:x}", Sha256::digest(format!("{key}{count}"))),
            "severity": if finding.severity == Severity::Error { "major" } else { "minor" },
            "location": {"path": path, "lines": {"begin": line}},
        })
    };
    described(findings, files).iter().map(issue).collect()
}

/// In a SARIF message, a brace would start a placeholder (section 3.11.5), and brackets a link (3.11.6).
fn sarif_message(text: &str) -> Json {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](")})
}

pub fn to_sarif(findings: &[Diagnostic], environment: &Environment) -> Json {
    let files = &environment.files;
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let physical = |span| {
        let Location { file, line, column } = locate_in_repository(span, environment)?;
        let path = if cfg!(windows) { file.replace('\\', "/") } else { file };
        let scheme = if path.starts_with('/') { "file://" } else { "" };
        let uri = format!("{scheme}{}", utf8_percent_encode(&path, ESCAPED));
        Some(json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line, "startColumn": column}}))
    };
    let result = |Described { finding, text }: &Described| {
        // GitHub refuses the whole file if one result has no location.
        let place = physical(finding.span).unwrap_or_else(|| json!({"artifactLocation": {"uri": "."}}));
        let related = finding.related.iter().enumerate().filter_map(|(id, (span, label))| {
            Some(
                json!({"id": id, "physicalLocation": physical(*span)?, "message": sarif_message(&Screen::text(label))}),
            )
        });
        json!({
            "ruleId": finding.rule().map(Rule::id),
            "level": level(finding),
            "message": sarif_message(text),
            "locations": [{"physicalLocation": place}],
            "relatedLocations": related.collect::<Vec<_>>(),
        })
    };
    let rules: Vec<_> =
        Rule::ALL.iter().map(|rule| json!({"id": rule.id(), "shortDescription": {"text": rule.summary()}})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "unitize", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": described(findings, files).iter().map(result).collect::<Vec<_>>(),
        }],
    })
}
