//! What to show for the text under the pointer.

use std::ops::Range;

use super::cursor::Cursor;
use super::findings::units_in_clusters;
use super::markdown::code;
use super::placeholder::Placeholder;
use super::{Buffer, Findings, Lookup, chart_values, markdown};
use crate::base::diag::{Files, MASK, UnitLabel};
use crate::engines::flux::Secrecy;
use crate::engines::secrecy::Screen;
use crate::render::Rendered;

pub struct Hover {
    pub range: Range<usize>,
    pub markdown: String,
}

/// The value of a placeholder or the default of a chart's value, and then the rule of each finding at `offset`.
/// `lookup` is `None` if the inputs cannot be read.
pub fn hover(lookup: Option<&Lookup>, findings: &Findings, buffer: &Buffer, offset: usize) -> Option<Hover> {
    let of_text = |lookup| variable(lookup, buffer, offset).or_else(|| chart_value(lookup, buffer, offset));
    let (mut parts, mut rules) = (Vec::from_iter(lookup.and_then(of_text)), Vec::new());
    for finding in findings.iter() {
        if let Some((place, rule)) = finding.place.as_ref().zip(finding.rule)
            && place.path == buffer.path
            && (place.range.start..=place.range.end).contains(&offset)
            && !rules.contains(&rule)
        {
            rules.push(rule);
            parts.push(Hover { range: place.range.clone(), markdown: markdown::rule_page(rule) });
        }
    }
    let range = parts.first()?.range.clone();
    Some(Hover { range, markdown: parts.into_iter().map(|part| part.markdown).collect::<Vec<_>>().join("\n\n---\n\n") })
}

fn variable(lookup: &Lookup, buffer: &Buffer, offset: usize) -> Option<Hover> {
    let range = Placeholder::at(&buffer.text, offset)?.name;
    let name = &buffer.text[range.clone()];
    let (mut accounts, mut positions) = (Vec::<(String, Vec<UnitLabel>)>::new(), foldhash::HashMap::default());
    for unit in lookup.units_reading(buffer, offset) {
        // A variable that the unit does not read has no destination, which is what may make it a secret.
        if !unit.substituted.used.contains(name) {
            continue;
        }
        let account = account_of(name, unit, lookup.places.files);
        let at = *positions.entry(account.clone()).or_insert(accounts.len());
        if at == accounts.len() {
            accounts.push((account, Vec::new()));
        }
        accounts[at].1.push(unit.unit.label.clone());
    }
    let line =
        |(account, units): &(String, Vec<UnitLabel>)| format!("- {}: {account}", code(&units_in_clusters(units)));
    let lines: Vec<_> = accounts.iter().map(line).collect();
    (!lines.is_empty()).then(|| Hover { range, markdown: format!("{}\n\n{}", code(name), lines.join("\n")) })
}

/// The value of the variable `name` in `unit`, and where it is set.
fn account_of(name: &str, unit: &Rendered, files: &Files) -> String {
    let Some(variable) = unit.substituted.variables.get(name) else { return "not set".into() };
    let value = match unit.secrecy_of(variable) {
        Secrecy::Plain if variable.value.is_empty() => "empty".into(),
        Secrecy::Plain => code(&unit.secrets.screen(&variable.value)),
        Secrecy::Secret => format!("{} (secret)", code(MASK)),
        Secrecy::Unknown => format!("{} (only the cluster has it)", code(MASK)),
    };
    let layer = code(&variable.setting.layer.to_string());
    match Screen::locate(variable.setting.span, files) {
        Some(location) => format!("{value}, from {layer} at {}", code(&location.to_string())),
        None => format!("{value}, from {layer}"),
    }
}

fn chart_value(lookup: &Lookup, buffer: &Buffer, offset: usize) -> Option<Hover> {
    let cursor = Cursor::at(&buffer.text, offset)?;
    let declared = chart_values::declared_beside(lookup, &buffer.path, &cursor);
    let markdown = declared.get(cursor.text())?.describe(cursor.text());
    (!markdown.is_empty()).then_some(Hover { range: cursor.range, markdown })
}
