//! `invalid-source`

use super::dangling_reference::SOURCES;
use crate::base::go::semver::Range;
use crate::commands::check::Rule;
use crate::commands::check::subject::Subject;
use crate::data::yaml::Node;

pub fn check(subject: &Subject) {
    if subject.manifest.id.group().ends_with(".fluxcd.io")
        && let Some(spec) = subject.root.get("spec")
    {
        check_url(subject, spec);
        check_ranges(subject, spec);
    }
}

fn check_url(subject: &Subject, spec: &Node) {
    let Some(url) = spec.get("url") else { return };
    // A first part with no dot and no port is read as an account on Docker Hub, whose names have only one part more.
    let parts: Vec<_> = url.text().strip_prefix("oci://").unwrap_or_default().split('/').collect();
    if subject.manifest.id.is(SOURCES, "OCIRepository")
        && parts.len() > 2
        && !parts[0].contains(['.', ':', '$', '*'])
        && parts[0] != "localhost"
    {
        report(subject, url, "names no registry", "start it with the registry's host, as in `oci://registry.example/`");
    }
    if !subject.manifest.id.is(SOURCES, "HelmRepository") {
        return;
    }
    let is_oci_type = spec.text_at(&["type"]) == "oci";
    if url.text().starts_with("oci://") && !is_oci_type {
        report(subject, url, "is a registry's, but the type is not `oci`", "add `type: oci`");
    } else if url.text().starts_with("http") && is_oci_type {
        report(subject, url, "must start with `oci://` for this type", "correct it, or remove `type`");
    }
}

fn check_ranges(subject: &Subject, spec: &Node) {
    let chart = spec.at(&["chart", "spec"]).filter(|chart| chart.text_at(&["sourceRef", "kind"]) == "HelmRepository");
    let ranges = [
        spec.at(&["ref", "semver"]),
        spec.at(&["policy", "semver", "range"]),
        chart.and_then(|chart| chart.get("version")),
    ];
    let is_refused = |text: &str| !text.is_empty() && !text.contains('$') && Range::parse(text).is_none();
    for range in ranges.into_iter().flatten().filter(|range| range.as_str().is_some_and(is_refused)) {
        report(subject, range, "is no version, and no range of versions", "write it as in `1.2.3`, `1.x` or `>=1.2.0`");
    }
}

fn report(subject: &Subject, node: &Node, fault: &str, help: &str) {
    let message = format!("`{}` {fault}", subject.view.path(node));
    subject.report_on(node, Rule::InvalidSource.error(node.span, message).with_help(help));
}
