//! A marker of Flux's image automation, as in `# {"$imagepolicy": "flux-system:web"}`, for a policy that nothing has.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use crate::base::diag::{Diagnostic, Span, Suggestion};
use crate::commands::check::inventory::namespace_of;
use crate::commands::check::sources::SourceFile;
use crate::commands::check::{Policies, Rule};
use crate::data::kube::Identity;
use crate::render::Rendering;

const GROUP: &str = "image.toolkit.fluxcd.io";

/// A marker after a value. One on a line of its own, or on a line that is commented out, marks nothing.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"(?m)^[ \t]*[^# \t\n][^#\n]*#[ \t]*\{[ \t]*"\$imagepolicy"[ \t]*:[ \t]*"([a-z0-9-]+):([a-z0-9.-]+)[:"]"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// The automation edits files, so a policy in any cluster of the repository will do.
pub fn check(sources: &[SourceFile], rendering: &Rendering, policies: &Policies) -> Vec<Diagnostic> {
    let mut marked = sources.iter().filter(|source| source.text.contains("$imagepolicy")).peekable();
    if marked.peek().is_none() {
        return Vec::new();
    }
    let ids = rendering.rendered().flat_map(|unit| &unit.manifests).map(|manifest| &manifest.id);
    let known: HashSet<_> =
        ids.filter(|id| id.is(GROUP, "ImagePolicy")).map(|id| format!("{}:{}", namespace_of(id), id.name)).collect();
    // With no policy in sight, the automation runs in a cluster that this run does not see.
    if known.is_empty() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for SourceFile { unit, text, start, .. } in marked {
        let policy = policies.of(&unit.unit);
        for found in MARKER.captures_iter(text) {
            let (namespace, name) = (&found[1], &found[2]);
            let (written, wanted) = (
                format!("{namespace}:{name}"),
                Identity::new(&unit.unit.target, GROUP, "ImagePolicy", namespace, name),
            );
            if known.contains(&written) || policy.external.iter().any(|external| external.is(&wanted)) {
                continue;
            }
            let span = found.get(1).map_or(Span::NONE, |namespace| start.plus(namespace.start()));
            let message = format!("no unit produces the ImagePolicy `{written}`, so this value is never updated");
            let help = format!("correct the marker, or declare the policy with --external {wanted}");
            let suggestion = Suggestion::closest(&written, known.iter().map(String::as_str));
            findings.extend(policy.judge(
                Rule::DanglingReference.warning(span, message).with_help(help).with_suggestion(suggestion),
                &unit.unit,
                None,
            ));
        }
    }
    findings
}
