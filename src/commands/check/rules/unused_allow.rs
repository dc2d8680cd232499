//! `unused-allow`

use crate::base::diag::{Diagnostic, Span};
use crate::commands::check::exemptions::Exemptions;
use crate::commands::check::sources::SourceFile;
use crate::commands::check::{Policies, Policy, Rule, rule_to_allow};
use crate::render::{Charts, Project, Rendering};

/// An exemption may be there for a part of the repository that this run left out. It is then not reported.
pub fn check(
    project: &Project,
    rendering: &Rendering,
    policies: &Policies,
    sources: &[SourceFile],
    exemptions: &Exemptions,
) -> Vec<Diagnostic> {
    let (request, tally) = (&project.request, rendering.tally());
    let has_all_units = request.selection.is_everything()
        && request.input.clusters.as_ref().is_none_or(Vec::is_empty)
        && tally.failed == 0;
    let has_all_clusters = has_all_units && request.input.clusters.is_some();
    let could_fire = |rule: Rule, policy: &Policy| match rule {
        _ if policy.allowed.contains(&rule) => false,
        // The pull request that adds such an exemption is also checked without `--base`.
        Rule::Refused | Rule::DataLoss | Rule::RiskyChange | Rule::NotRendered | Rule::UnusedAllow => false,
        Rule::DanglingReference | Rule::Dependency => has_all_clusters && tally.is_whole(),
        _ => has_all_units,
    };
    let unused = |span: Span, rule: Rule, what: &str| {
        Rule::UnusedAllow
            .warning(span, format!("this {what} allows `{rule}`, and there is no such finding"))
            .with_help("remove it")
    };
    let mut findings = Vec::new();
    for source in sources {
        let policy = policies.of(&source.unit.unit);
        let may_be_for_chart =
            source.text.contains("HelmRelease") && (!tally.is_whole() || request.charts == Charts::LeftOut);
        for comment in exemptions.comments_in(source) {
            let mut found = Vec::new();
            if comment.rules.is_empty() {
                found.push(
                    Rule::UnusedAllow
                        .warning(comment.span, "this comment names no rule")
                        .with_help("write `# unitize: allow RULE`"),
                );
            }
            for id in &comment.rules {
                match rule_to_allow(id, id.span) {
                    Err(error) => found.push(Rule::UnusedAllow.claim(error.into_warning())),
                    Ok(rule)
                        if exemptions.is_used(comment.span, rule) || may_be_for_chart || !could_fire(rule, policy) => {}
                    Ok(rule) => found.push(unused(comment.span, rule, "comment")),
                }
            }
            findings.extend(found.into_iter().filter_map(|finding| policy.judge(finding, &source.unit.unit, None)));
        }
    }
    // The settings serve every run in the repository, so only a run on all of it can tell.
    if tally.is_whole() && (has_all_clusters || has_all_units && request.input.files.is_empty()) {
        for policy in project.clusters.iter().map(|cluster| policies.of_cluster(cluster)) {
            let idle = policy
                .exemptions
                .iter()
                .filter(|own| could_fire(own.rule, policy) && !exemptions.is_used(own.span, own.rule));
            findings.extend(idle.filter_map(|own| policy.judge_without_unit(unused(own.span, own.rule, "entry"))));
        }
    }
    findings
}
