//! Findings for programs: JSON, GitHub's annotations, GitLab's code quality report and SARIF.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::Rule;
use crate::diag::{Diagnostic, Files, Location, Severity, Span};
use crate::secrecy::Screen;
use crate::source::{Disk, paths, work_tree_around};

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
pub(super) fn locate_in_repository(span: Span, files: &Files) -> Option<Location> {
    let (location, path) = (Screen::locate(span, files)?, files.path(span)?);
    let top = if path.is_absolute() { work_tree_around(&path, &Disk) } else { None };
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

/// For a format that has no field for the unit and the object.
pub(super) fn full_text(finding: &Diagnostic, files: &Files) -> String {
    let (unit, cluster) = finding.unit.as_ref().map(|unit| (unit.name.as_str(), unit.cluster())).unzip();
    let context = [("unit", unit), ("cluster", cluster.flatten()), ("object", finding.object.as_deref())];
    let context = context.into_iter().filter_map(|(name, text)| Some(format!("{name}: {}", Screen::text(text?))));
    lines(finding, files).into_iter().chain(context).collect::<Vec<_>>().join("\n")
}

pub fn to_json(findings: &[Diagnostic], files: &Files) -> Vec<Row> {
    let row = |finding: &Diagnostic| {
        let location = Screen::locate(finding.span, files);
        Row {
            rule: finding.rule,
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
pub fn to_github(findings: &[Diagnostic], files: &Files) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |finding: &Diagnostic| {
        let place = locate_in_repository(finding.span, files)
            .map(|Location { file, line, column }| format!("file={},line={line},col={column},", property(&file)));
        let (title, text) = (finding.rule.unwrap_or_default(), data(&full_text(finding, files)));
        format!("::{} {}title={title}::{text}\n", level(finding), place.unwrap_or_default())
    };
    screened(findings, files).iter().map(command).collect()
}

/// GitLab follows a finding from one commit to the next by its fingerprint, so the line is no part of that.
pub fn to_gitlab(findings: &[Diagnostic], files: &Files) -> Json {
    let mut counts = foldhash::HashMap::<String, usize>::default();
    let issue = |finding: &Diagnostic| {
        let (path, line) =
            locate_in_repository(finding.span, files).map_or((".".into(), 1), |place| (place.file, place.line));
        let unit = finding.unit.as_ref().map(|unit| [unit.cluster.as_str(), &unit.namespace, &unit.name]);
        let key = json!([finding.rule, path, unit, finding.object, finding.message]).to_string();
        let count = counts.entry(key.clone()).and_modify(|count| *count += 1).or_default();
        json!({
            "description": full_text(finding, files),
            "check_name": finding.rule,
            "fingerprint": format!("{:x}", Sha256::digest(format!("{key}{count}"))),
            "severity": if finding.severity == Severity::Error { "major" } else { "minor" },
            "location": {"path": path, "lines": {"begin": line}},
        })
    };
    screened(findings, files).iter().map(issue).collect()
}

/// In a SARIF message, a brace would start a placeholder (section 3.11.5), and brackets a link (3.11.6).
fn sarif_message(text: &str) -> Json {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](")})
}

pub fn to_sarif(findings: &[Diagnostic], files: &Files) -> Json {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let physical = |span| {
        let Location { file, line, column } = locate_in_repository(span, files)?;
        let path = if cfg!(windows) { file.replace('\\', "/") } else { file };
        let scheme = if path.starts_with('/') { "file://" } else { "" };
        let uri = format!("{scheme}{}", utf8_percent_encode(&path, ESCAPED));
        Some(json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line, "startColumn": column}}))
    };
    let result = |finding: &Diagnostic| {
        let locations: Vec<_> =
            physical(finding.span).map(|place| json!({"physicalLocation": place})).into_iter().collect();
        let related = finding.related.iter().enumerate().filter_map(|(id, (span, label))| {
            Some(
                json!({"id": id, "physicalLocation": physical(*span)?, "message": sarif_message(&Screen::text(label))}),
            )
        });
        json!({
            "ruleId": finding.rule,
            "level": level(finding),
            "message": sarif_message(&full_text(finding, files)),
            "locations": locations,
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
            "results": screened(findings, files).iter().map(result).collect::<Vec<_>>(),
        }],
    })
}
