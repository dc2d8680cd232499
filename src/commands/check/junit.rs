//! Findings as a JUnit report: a test for each unit, which fails if it has an error.

use foldhash::HashMap;

use super::Rule;
use super::formats::{described, level, locate_in_repository, screened};
use crate::base::diag::{Diagnostic, Severity, UnitLabel};
use crate::engines::secrecy::Screen;
use crate::files::environment::Environment;
use crate::render::{Role, UnitOutcome};

/// `unit` is `None` for the findings that belong to no unit.
struct Case<'a> {
    unit: Option<&'a UnitLabel>,
    has_output: bool,
    findings: Vec<&'a Diagnostic>,
}

impl Case<'_> {
    fn first_error(&self) -> Option<&Diagnostic> {
        self.findings.iter().copied().find(|finding| finding.severity == Severity::Error)
    }

    /// The element that says how the test ended, unless it passed.
    fn ending(&self) -> Option<&'static str> {
        match self.first_error() {
            Some(error) if error.rule() == Some(Rule::RenderError) => Some("error"),
            Some(_) => Some("failure"),
            None => (!self.has_output).then_some("skipped"),
        }
    }
}

pub fn to_junit(findings: &[Diagnostic], units: &[UnitOutcome], environment: &Environment) -> String {
    let files = &environment.files;
    let findings = screened(findings, files);
    let counted = units.iter().filter(|unit| unit.role != Role::Background);
    let mut cases: Vec<_> = counted
        .map(|own| Case {
            unit: Some(&own.unit.label),
            has_output: own.counts() && own.rendered().is_some(),
            findings: Vec::new(),
        })
        .collect();
    let mut places: HashMap<_, _> = cases.iter().enumerate().map(|(at, case)| (case.unit, at)).collect();
    for finding in &findings {
        let at = *places.entry(finding.unit.as_ref()).or_insert(cases.len());
        if at == cases.len() {
            cases.push(Case { unit: finding.unit.as_ref(), has_output: true, findings: Vec::new() });
        }
        cases[at].findings.push(finding);
    }
    let [failures, errors, skipped] =
        ["failure", "error", "skipped"].map(|ending| cases.iter().filter(|case| case.ending() == Some(ending)).count());
    let counts = format!(r#"tests="{}" failures="{failures}" errors="{errors}" skipped="{skipped}""#, cases.len());
    let body: String = cases.iter().map(|case| test_case(case, environment)).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"unitize\" {counts}>\n{body}  </testsuite>\n</testsuites>\n"
    )
}

fn test_case(case: &Case, environment: &Environment) -> String {
    let files = &environment.files;
    let (class, name) = match case.unit {
        Some(unit) => (unit.cluster().unwrap_or("unitize"), format!("{}/{}/{unit}", unit.kind, unit.namespace)),
        None => ("unitize", "input".into()),
    };
    let start = format!(
        r#"    <testcase classname="{}" name="{}">"#,
        escaped(&Screen::text(class)),
        escaped(&Screen::text(&name))
    );
    let describe = |finding: &&Diagnostic| {
        let place =
            locate_in_repository(finding.span, environment).map(|place| format!("{place}: ")).unwrap_or_default();
        let text = described(std::slice::from_ref(*finding), files).remove(0).text;
        format!("{place}{}[{}]: {text}\n", level(finding), finding.rule().map_or("", Rule::id))
    };
    let text = escaped(&case.findings.iter().map(describe).collect::<Vec<_>>().join("\n"));
    let inner = match (case.ending(), case.first_error()) {
        (Some(ending), Some(error)) => {
            let (rule, message) = (error.rule().map_or("", Rule::id), escaped(&Screen::text(&error.message)));
            format!(r#"<{ending} type="{rule}" message="{message}">{text}</{ending}>"#)
        }
        (Some(ending), None) => format!("<{ending}>{text}</{ending}>"),
        (None, _) if text.is_empty() => String::new(),
        (None, _) => format!("<system-out>{text}</system-out>"),
    };
    format!("{start}{inner}</testcase>\n")
}

/// Escapes text that has no control characters. XML cannot represent U+FFFE and U+FFFF at all.
fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    text.replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}")
}
