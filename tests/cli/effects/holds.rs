//! The settings that keep Flux from applying or deleting.

use super::verdicts;
use crate::diff_effects::between;
use crate::fixtures::{config_map, job, object, one_unit, rows, unit};
use crate::support::{Scratch, assert_mentions};

/// The unit `app` produces the unit `child`, which produces the ConfigMap `web`.
fn family(parent: &str, child: &str) -> Scratch {
    let scratch = one_unit(&unit("child", child), parent);
    scratch.write("child/map.yaml", config_map("web", "a: one"));
    scratch.commit_all();
    scratch
}

#[test]
fn a_removed_unit_deletes_by_its_last_settings() {
    for (spec, cause) in [
        ("prune: true", ""),
        ("prune: false", r#" ["prune: false"]"#),
        ("prune: false\ndeletionPolicy: MirrorPrune", r#" ["prune: false"]"#),
        ("prune: false\ndeletionPolicy: Delete", ""),
        ("prune: false\ndeletionPolicy: WaitForTermination", ""),
        ("prune: true\ndeletionPolicy: Orphan", r#" ["deletionPolicy: Orphan"]"#),
        ("suspend: true\ndeletionPolicy: Delete", r#" ["suspend: true"]"#),
    ] {
        let scratch = family("prune: true", spec);
        scratch.write("app/objects.yaml", "");
        assert_eq!(scratch.verdicts(""), ["delete child".into(), format!("delete web{cause}")], "{spec}");
    }
}

#[test]
fn a_unit_that_stays_prunes_by_its_new_settings() {
    for (old, new, expected) in [
        ("prune: false", "prune: true\ndeletionPolicy: Orphan", "delete web"),
        ("prune: true", "prune: false\ndeletionPolicy: Delete", r#"delete web ["prune: false"]"#),
    ] {
        let scratch = family("", old);
        scratch.write("app/objects.yaml", unit("child", new));
        scratch.write("child/map.yaml", "");
        assert_eq!(scratch.verdicts(""), ["update child", expected]);
    }
}

#[test]
fn a_child_that_is_not_deleted_deletes_nothing() {
    let scratch = family("prune: false", "prune: true");
    scratch.write("app/objects.yaml", "");
    assert_eq!(scratch.verdicts(""), [r#"delete child ["prune: false"]"#, r#"delete web ["prune: false in app"]"#]);

    let scratch = family("prune: true", "prune: true");
    scratch.edit("app/objects.yaml", "flux}", "flux, labels: {kustomize.toolkit.fluxcd.io/prune: disabled}}");
    scratch.commit_all();
    scratch.write("app/objects.yaml", "");
    assert_eq!(scratch.verdicts("")[1], r#"delete web ["kustomize.toolkit.fluxcd.io/prune: disabled in app"]"#);
}

#[test]
fn a_suspended_unit_does_nothing() {
    let old = [config_map("gone", ""), job("web", "args: [a]")].concat();
    let new = [config_map("fresh", ""), job("web", "args: [b]")].concat();
    let expected = ["create fresh", "update web", "delete gone"].map(|change| format!(r#"{change} ["suspend: true"]"#));
    assert_eq!(verdicts(&between(&old, &new, "suspend: true", "")), expected);
}

#[test]
fn below_a_suspended_parent_an_old_child_runs_as_it_was_and_a_new_one_not_at_all() {
    let scratch = family("suspend: true", "");
    scratch.write("app/objects.yaml", unit("child", "suspend: true") + &unit("fresh", ""));
    scratch.write("fresh/map.yaml", config_map("new", ""));
    scratch.edit("child/map.yaml", "one", "two");
    assert_eq!(scratch.verdicts("")[2..], ["update web", r#"create new ["suspend: true in app"]"#]);
}

#[test]
fn a_unit_that_produces_itself_applies_its_own_suspension() {
    let scratch = one_unit(&unit("app", ""), "");
    scratch.commit_all();
    scratch.write("app/objects.yaml", unit("app", "suspend: true"));
    assert_eq!(scratch.verdicts(""), ["update app"]);
}

#[test]
fn marks_count_for_new_and_removed_objects() {
    for (mark, is_skipped) in [("ssa: Ignore", true), ("reconcile: disabled", true), ("ssa: IfNotPresent", false)] {
        let mark = format!("kustomize.toolkit.fluxcd.io/{mark}");
        let [old, new] = ["old", "new"].map(|name| config_map(&format!("{name}, annotations: {{{mark}}}"), ""));
        let cause = if is_skipped { format!(r#" ["{mark}"]"#) } else { String::new() };
        assert_eq!(
            verdicts(&between(&old, &new, "", "")),
            [format!("create new{cause}"), format!("delete old{cause}")]
        );
    }
}

#[test]
fn the_force_mark_counts_on_either_side() {
    let marked = "web, annotations: {kustomize.toolkit.fluxcd.io/force: Enabled}";
    for (old, new) in [(marked, "web"), ("web", marked)] {
        assert_eq!(between(&job(old, "args: [a]"), &job(new, "args: [b]"), "", "")[0]["effect"], "recreate");
    }
}

#[test]
fn ignore_rules_hold_back_their_fields_only() {
    let spec = "ignore:\n- {paths: [/data/a, /metadata/labels/x~1y], target: {kind: ConfigMap, name: 'w.*'}}";
    let changes = |name: &str, metadata: &str, data: &str| {
        between(&config_map(name, "a: one, b: one"), &config_map(&format!("{name}{metadata}"), data), spec, "")
    };
    assert_eq!(
        verdicts(&changes("web", ", labels: {x/y: z}", "a: two, b: one")),
        [r#"update web ["spec.ignore: /data/a, /metadata/labels/x~1y"]"#]
    );
    assert_eq!(verdicts(&changes("other", "", "a: two, b: one")), ["update other"]);
    let partly = changes("web", "", "a: two, b: two");
    assert_eq!(verdicts(&partly), ["update web"]);
    assert_mentions(&rows(&partly, &["notes"])[0], &["spec.ignore: /data/a"]);
    // Flux tries the whole object first.
    let refused = between(&job("web", "args: [a]"), &job("web", "args: [b]"), "ignore: [paths: [/spec/template]]", "");
    assert_eq!(refused[0]["effect"], "refused");
}

#[test]
fn a_resource_set_has_marks_of_its_own() {
    let set = |mark: &str, resources: &str| {
        let metadata = format!("set, namespace: flux, annotations: {{{mark}}}");
        object("fluxcd.controlplane.io/v1", "ResourceSet", &metadata, &format!("spec: {{resources: [{resources}]}}"))
    };
    let map =
        |mark: &str| format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: web, annotations: {{{mark}}}}}}}");
    for (on_set, on_object, cause) in [
        ("", "kustomize.toolkit.fluxcd.io/prune: disabled", ""),
        ("", "fluxcd.controlplane.io/prune: disabled", r#" ["fluxcd.controlplane.io/prune: disabled"]"#),
        ("fluxcd.controlplane.io/reconcile: disabled", "", r#" ["fluxcd.controlplane.io/reconcile: disabled"]"#),
    ] {
        let scratch = one_unit(&set(on_set, &map(on_object)), "");
        scratch.commit_all();
        scratch.write("app/objects.yaml", "");
        assert_eq!(scratch.verdicts(""), ["delete set".into(), format!("delete web{cause}")]);
    }
}
