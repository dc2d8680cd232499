//! `stale-hash`

use crate::base::subst;
use crate::commands::check::Rule;
use crate::commands::check::subject::Subject;
use crate::data::kube::pods;
use crate::data::yaml::Node;

pub fn check(subject: &Subject) {
    if !subject.manifest.is_hashed {
        return;
    }
    let (unit, Some(unsubstituted)) = (subject.unit, &subject.manifest.unsubstituted) else { return };
    let in_name = unit.substituted.read_by(unsubstituted.text_at(&["metadata", "name"]));
    let entries = unsubstituted.get("data").map_or(&[][..], Node::entries);
    let stale = entries.iter().filter(|entry| subst::may_expand(entry.value.text())).find_map(|entry| {
        let read = unit.substituted.read_by(entry.value.text());
        let (name, _) = read.into_iter().find(|(name, _)| in_name.iter().all(|(other, _)| other != name))?;
        Some((name, &entry.value))
    });
    let Some((name, value)) = stale else { return };
    // helm-controller notices new values in a ConfigMap even if the ConfigMap keeps its name.
    let specs = unit.manifests.iter().filter(|own| own.id.kind == "HelmRelease").filter_map(|own| own.node.get("spec"));
    if specs
        .flat_map(|spec| pods::list(spec, "valuesFrom"))
        .any(|own| subject.manifest.id.name == own.text_at(&["name"]))
    {
        return;
    }
    let message = format!("the hash in the name was computed before `{name}` was substituted into the data");
    let finding = Rule::StaleHash.warning(value.span, message).with_help(
        "a new value will not rename the object, so no pod restarts; read the variable in the pod template too",
    );
    subject.report(subject.with_settings(finding, value.text()));
}
