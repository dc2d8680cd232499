//! The labels of a chart's objects that only carry the chart's version, and so change throughout a release with each
//! new version.

use super::fields::Field;
use super::pairing::Pair;
use crate::data::yaml::Node;

/// The usual keys, as a field path spells them. A subchart puts its own version in these labels.
const USUAL_KEYS: [&str; 3] = [r#"["helm.sh/chart"]"#, ".chart", r#"["app.kubernetes.io/version"]"#];
const LABELS: &str = "metadata.labels";

/// Marks the version labels among `fields`, which are the fields in which the versions of `pair` differ.
pub fn mark(pair: &Pair, fields: &mut [Field]) {
    let [Some(old), Some(new)] = pair.sides().map(|side| side?.release()) else { return };
    // A label cannot hold a `+`.
    let [from, to] = [old, new].map(|release| release.chart.version.replace("+", "_"));
    for field in fields {
        if let Some((key, before, after)) = parts(field).filter(|_| from != to) {
            field.carries_version = USUAL_KEYS.contains(&key) || before.replace(from.as_str(), &to) == after;
        }
    }
}

fn parts(field: &Field) -> Option<(&str, &str, &str)> {
    let [old, new] = [&field.old, &field.new].map(|side| side.as_ref().and_then(Node::as_str));
    Some((field.path.rsplit_once(LABELS)?.1, old?, new?))
}

/// As in `helm.sh/chart: web-1.0.0 → web-1.1.0`.
pub fn describe(field: &Field) -> Option<String> {
    let (key, old, new) = parts(field).filter(|_| field.carries_version)?;
    Some(format!("{}: {old} → {new}", key.trim_matches(['.', '[', ']', '"'])))
}

/// Whether the version labels are the only change that makes a workload replace its pods.
pub fn alone_restart_pods(kind: &str, fields: &[Field]) -> bool {
    let mut of_pods = fields.iter().filter(|field| field.path.starts_with("spec.template.")).peekable();
    matches!(kind, "Deployment" | "StatefulSet" | "DaemonSet")
        && of_pods.peek().is_some()
        && of_pods.all(|field| field.carries_version)
}
