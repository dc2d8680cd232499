//! `patch-adds-key`

use std::cell::LazyCell;

use foldhash::HashMap;

use crate::base::diag::{Diagnostic, Suggestion};
use crate::commands::check::subject::Subject;
use crate::commands::check::{Policy, Rule};
use crate::data::kube::Manifest;
use crate::engines::kustomize::Event;
use crate::files::environment::Environment;
use crate::render::Rendered;

pub fn check(unit: &Rendered, environment: &Environment, policy: &Policy) -> Vec<Diagnostic> {
    // Patches run before substitution, so an event identifies an object by the name that it had before substitution.
    let by_written_name = LazyCell::new(|| -> HashMap<_, _> {
        let key = |manifest: &Manifest| {
            let id = manifest.written_id();
            (id.kind, id.name)
        };
        unit.manifests.iter().map(|manifest| (key(manifest), manifest)).collect()
    });
    let mut findings = Vec::new();
    for event in &unit.events {
        let Event::ReplaceAddedKey(added, id) = event else { continue };
        let help = match &added.near_key {
            Some(key) => format!("did you mean `{key}`? Its value is left as it was"),
            None => "use `op: add` if the key is meant to be new".into(),
        };
        let message = format!("`replace` creates `{}`, which was not there", unit.secrets.screen(&added.path));
        let written = added.path.rsplit('/').next().unwrap_or_default();
        let suggestion = added.near_key.as_ref().map(|key| Suggestion::new(written, key));
        let finding = Rule::PatchAddsKey.warning(added.span, message).with_suggestion(suggestion).with_help(help);
        if let Some(manifest) = by_written_name.get(&(id.kind.clone(), id.name.clone())) {
            let subject = Subject::new(unit, manifest, environment, policy);
            subject.report(finding);
            findings.extend(subject.into_findings());
        } else {
            let finding = finding.in_object(unit.secrets.screen(&id.to_string()));
            findings.extend(policy.judge(finding, &unit.unit, None));
        }
    }
    findings
}
