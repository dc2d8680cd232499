//! What Helm and helm-controller do with a changed release.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::claim;
use crate::fixtures::{config_map, job, object, one_unit, rows, unit};
use crate::sources::servers::{Server, response};
use crate::support::{Scratch, assert_mentions};

const SOURCE: &str = "sourceRef: {kind: GitRepository, name: fleet}";

fn release(name: &str, spec: &str) -> String {
    let spec = format!("spec: {{chart: {{spec: {{chart: ./chart, {SOURCE}}}}}, values: {{a: one}}, {spec}}}");
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &format!("{name}, namespace: flux"), &spec)
}

/// The release `web` of a chart in the repository, committed.
fn with_chart(spec: &str, files: &[(&str, &str)]) -> Scratch {
    let scratch = one_unit(&release("web", spec), SOURCE);
    scratch.write("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");
    files.iter().for_each(|(path, text)| scratch.write(&format!("chart/{path}"), text));
    scratch.commit_all();
    scratch
}

fn bump(scratch: &Scratch) {
    scratch.edit("chart/Chart.yaml", "1.0.0", "1.1.0");
}

/// Without the HelmRelease itself.
fn verdicts(scratch: &Scratch) -> Vec<String> {
    scratch.verdicts("--helm").into_iter().filter(|verdict| !verdict.ends_with(" web")).collect()
}

fn hook(name: &str, events: &str) -> String {
    job(&format!("{name}, annotations: {{helm.sh/hook: '{events}'}}"), "args: ['{{ .Values.a }}']")
}

#[test]
fn a_hook_runs_at_its_events_and_is_never_refused() {
    let hooks = [hook("first", "post-install"), hook("each", "pre-install, pre-upgrade"), hook("last", "pre-delete")];
    let scratch = with_chart("", &[("templates/hooks.yaml", &hooks.concat())]);
    assert_eq!(scratch.on_flux("diff --helm").success(), "");
    bump(&scratch);
    assert_eq!(verdicts(&scratch), [r#"run each ["pre-upgrade"]"#]);
    scratch.edit("app/objects.yaml", "one", "two");
    assert_eq!(
        verdicts(&scratch),
        [
            r#"update first ["helm.sh/hook: post-install"]"#,
            r#"run each ["pre-upgrade"]"#,
            r#"update last ["helm.sh/hook: pre-delete"]"#
        ]
    );
    scratch.write("app/objects.yaml", release("web", "upgrade: {disableHooks: true}"));
    assert!(verdicts(&scratch).is_empty());
    scratch.write("app/objects.yaml", release("web", "suspend: true"));
    assert!(verdicts(&scratch).is_empty());
    scratch.write("app/objects.yaml", "");
    assert_eq!(verdicts(&scratch)[2], r#"run last ["pre-delete"]"#);
    scratch.commit_all();
    scratch.write("app/objects.yaml", release("web", ""));
    assert_eq!(verdicts(&scratch)[..2], [r#"run first ["post-install"]"#, r#"run each ["pre-install"]"#]);
}

#[test]
fn an_uninstall_spares_what_is_kept_and_the_crds() {
    let kept = claim("kept, annotations: {helm.sh/resource-policy: keep}", "fast");
    let definition = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "boxes.example.com", "");
    let scratch =
        with_chart("", &[("templates/a.yaml", &(kept + &claim("disk", "fast"))), ("crds/a.yaml", &definition)]);
    scratch.write("app/objects.yaml", "");
    let expected = [
        "delete disk",
        r#"delete boxes.example.com ["Helm never deletes a CRD in crds/"]"#,
        r#"delete kept ["helm.sh/resource-policy: keep"]"#,
    ];
    assert_eq!(verdicts(&scratch), expected);
    assert_mentions(&scratch.on_flux("diff --helm").findings(), &["1 with data loss"]);
}

#[test]
fn a_crd_is_upgraded_by_server_side_apply_or_create_replace() {
    let definition = |name| object("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, "spec: {group: one}");
    for (spec, causes) in [
        ("", [None; 2]),
        ("install: {serverSideApply: false}", [Some("upgrade.crds: Create;"), None]),
        ("upgrade: {serverSideApply: disabled}", [Some("upgrade.crds: Create;"), None]),
        ("install: {serverSideApply: false}, upgrade: {serverSideApply: enabled}", [None; 2]),
        ("upgrade: {crds: Skip}", [Some("upgrade.crds: Skip"); 2]),
        ("upgrade: {crds: CreateReplace}", [None; 2]),
    ] {
        let scratch = with_chart(spec, &[("crds/a.yaml", &definition("old"))]);
        bump(&scratch);
        scratch.write("chart/crds/a.yaml", definition("old").replace("one", "two") + &definition("new"));
        let found = verdicts(&scratch);
        for (at, (change, cause)) in ["update old", "create new"].into_iter().zip(causes).enumerate() {
            match cause {
                Some(cause) => assert_mentions(&found[at], &[change, cause]),
                None => assert_eq!(found[at], change),
            }
        }
    }
}

/// The CRD of `Book`, with these versions and these fields in its spec.
fn books(versions: &[&str], fields: &str) -> String {
    let schema = format!("{{openAPIV3Schema: {{properties: {{spec: {{properties: {{{fields}}}}}}}}}}}");
    let versions =
        Vec::from_iter(versions.iter().map(|name| format!("{{name: {name}, served: true, schema: {schema}}}")));
    let spec = format!("spec: {{group: a.example, names: {{kind: Book}}, versions: [{}]}}", versions.join(", "));
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "books.a.example", &spec)
}

#[test]
fn a_resource_that_needs_a_crd_which_is_held_back_is_refused() {
    let book = |version: &str, spec: &str| {
        object(&format!("a.example/{version}"), "Book", "main", &format!("spec: {{{spec}}}"))
    };
    for (policy, after, expected) in [
        ("Skip", book("v1", "cover: soft, pages: 9"), r#"refused main ["spec.pages"]"#),
        ("Skip", book("v1", "cover: hard"), r#"refused main ["spec.cover"]"#),
        ("Skip", book("v2", "cover: soft"), r#"refused main ["apiVersion"]"#),
        ("Skip", book("v1", ""), "update main"),
        ("Create", book("v1", "cover: hard, pages: 9"), "update main"),
    ] {
        let files = [
            ("crds/a.yaml", &*books(&["v1"], "cover: {enum: [soft]}")),
            ("templates/a.yaml", &*book("v1", "cover: soft")),
        ];
        let scratch = with_chart(&format!("upgrade: {{crds: {policy}}}"), &files);
        bump(&scratch);
        scratch.write("chart/crds/a.yaml", books(&["v1", "v2"], "cover: {enum: [soft, hard]}, pages: {type: integer}"));
        scratch.write("chart/templates/a.yaml", after);
        assert_eq!(verdicts(&scratch).last().unwrap(), expected);
    }
}

#[test]
fn only_an_uninstall_ignores_the_case_of_keep() {
    let kept = claim("disk, annotations: {helm.sh/resource-policy: Keep}", "fast");
    let scratch = with_chart("", &[("templates/a.yaml", &kept)]);
    bump(&scratch);
    scratch.write("chart/templates/a.yaml", "");
    assert_eq!(verdicts(&scratch), ["delete disk"]);
    for objects in [String::new(), release("web", "releaseName: other")] {
        scratch.write("app/objects.yaml", objects);
        assert_eq!(verdicts(&scratch), [r#"delete disk ["helm.sh/resource-policy: keep"]"#]);
    }
}

#[test]
fn helm_deletes_what_moves_to_another_unit_unless_it_is_kept() {
    let kept = config_map("kept, namespace: flux, annotations: {helm.sh/resource-policy: keep}", "");
    let moving = claim("disk, namespace: flux", "fast") + &config_map("map, namespace: flux", "") + &kept;
    let scratch = with_chart("", &[("templates/a.yaml", &moving)]);
    bump(&scratch);
    scratch.write("chart/templates/a.yaml", "");
    scratch.write("app/moved.yaml", moving);
    let changes = scratch.on_flux("diff --helm -o json").json();
    let mut found = rows(&changes, &["effect", "name", "data_loss"]);
    found.sort();
    assert_eq!(found, ["recreate disk true", "recreate map null", "update kept null"]);
    assert_mentions(&rows(&changes, &["notes"])[0], &["even after app has taken it over"]);
}

#[test]
fn preserve_values_keeps_the_last_values_and_the_last_defaults() {
    let data =
        "a: '{{ .Values.a }}', size: '{{ .Values.size }}', added: '{{ .Values.added }}', own: '{{ .Values.own }}'";
    let files = [("values.yaml", "{a: default, size: small}"), ("templates/a.yaml", &config_map("map", data))];
    let scratch = with_chart("upgrade: {preserveValues: true}", &files);
    bump(&scratch);
    scratch.write("chart/values.yaml", "{a: default, size: large, added: new}");
    scratch.edit("app/objects.yaml", "a: one", "own: mine");
    let fields = || {
        let changes = scratch.on_flux("diff --helm -o json").json();
        rows(&changes.as_array().unwrap().last().unwrap()["fields"], &["path", "new"])
    };
    assert_eq!(fields(), ["data.own mine"]);
    assert_mentions(&scratch.on_flux("diff --helm").stderr, &["upgrade.preserveValues"]);
    scratch.edit("app/objects.yaml", "preserveValues: true", "");
    assert_eq!(fields(), ["data.a default", "data.added new", "data.own mine", "data.size large"]);
}

#[test]
fn an_upgrade_has_its_own_setting_for_the_schema() {
    let schema = r#"{"properties": {"a": {"enum": ["one"]}}}"#;
    let files = [("values.schema.json", schema), ("templates/a.yaml", &config_map("map", "a: '{{ .Values.a }}'"))];
    let scratch = with_chart("install: {disableSchemaValidation: true}", &files);
    scratch.edit("app/objects.yaml", "one", "two");
    let refused = scratch.on_flux("diff --helm");
    assert_mentions(&refused.stderr, &["values.schema.json"]);
    assert_eq!(refused.status, 2);
    scratch.commit_all();
    assert_eq!(scratch.on_flux("diff --helm").success(), "");

    let scratch = with_chart("upgrade: {disableSchemaValidation: true}", &files);
    scratch.edit("app/objects.yaml", "one", "two");
    assert_eq!(verdicts(&scratch), ["update map"]);
}

#[test]
fn an_immutable_field_fails_the_upgrade_even_with_force() {
    let scratch = with_chart("upgrade: {force: true}", &[("templates/a.yaml", &claim("disk", "'{{ .Values.a }}'"))]);
    scratch.edit("app/objects.yaml", "one", "two");
    assert_eq!(verdicts(&scratch), [r#"refused disk ["spec.storageClassName"]"#]);
    assert_mentions(&scratch.on_flux("diff --helm").findings(), &["the upgrade of the release fails"]);
}

#[test]
fn a_job_with_a_new_name_for_each_upgrade_is_not_refused() {
    // With the new value, one more call shifts the random name.
    let shift = "{{ if eq .Values.a \"two\" }}{{ $_ := uuidv4 }}{{ end }}";
    for suffix in ["{{ .Release.Revision }}", "{{ randAlpha 5 | lower }}", &format!("{shift}{{{{ randNumeric 5 }}}}")] {
        let jobs = job(&format!("'a-{suffix}'"), "args: ['{{ .Values.a }}']") + &job(&format!("'b-{suffix}'"), "");
        let scratch = with_chart("", &[("templates/a.yaml", &jobs)]);
        scratch.edit("app/objects.yaml", "one", "two");
        let changes = scratch.on_flux("diff --helm web -o json").json();
        assert_eq!(rows(&changes, &["effect", "kind"]), ["recreate Job"], "{suffix}");
    }
}

#[test]
fn a_hook_that_only_an_upgrade_has_is_run() {
    let template = format!("{{{{ if .Release.IsUpgrade }}}}\n{}{{{{ end }}}}", hook("up", "pre-upgrade"));
    let scratch = with_chart("", &[("templates/up.yaml", &template)]);
    assert_eq!(scratch.on_flux("diff --helm").success(), "");
    scratch.edit("app/objects.yaml", "one", "two");
    assert_eq!(rows(&scratch.on_flux("diff --helm web -o json").json(), &["effect", "name"]), ["run up"]);
}

#[test]
fn an_upgrade_deletes_what_only_an_installation_has_and_can_fail() {
    let scratch = with_chart("", &[("templates/a.yaml", &claim("disk", "fast"))]);
    scratch.edit("app/objects.yaml", "one", "two");
    scratch.write(
        "chart/templates/a.yaml",
        format!("{{{{ if .Release.IsInstall }}}}\n{}{{{{ end }}}}", claim("disk", "fast")),
    );
    assert_eq!(rows(&scratch.on_flux("diff --helm web -o json").json(), &["effect", "name"]), ["delete disk"]);
    scratch.write("chart/templates/a.yaml", "{{ if .Release.IsUpgrade }}{{ fail `no way up` }}{{ end }}");
    assert_mentions(&scratch.on_flux("diff --helm web").refusal(), &["no way up", "in the upgrade of this release"]);
}

#[test]
fn lookup_finds_the_objects_of_other_units_and_those_of_the_release() {
    let template = r#"
{{- $own := lookup "v1" "Secret" .Release.Namespace "login" }}
{{- if and .Release.IsUpgrade (not $own) }}{{ fail "the password is lost" }}{{ end }}
{{- $password := $own | dig "data" "password" "" | b64dec | default (randAlphaNum 12) }}
{{- $token := lookup "v1" "Secret" "shop" "token" | dig "data" "token" "" | b64dec }}
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: {{ quote $password }} }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: out}
data: {url: "db://{{ $password }}@{{ .Values.a }}", token: "{{ upper $token }}"}
"#;
    let scratch = with_chart("", &[("templates/a.yaml", template)]);
    scratch.write("app/token.yaml", crate::fixtures::secret("token, namespace: shop", "token: plum-orchard"));
    scratch.commit_all();
    scratch.edit("app/objects.yaml", "one", "two");
    scratch.edit("app/token.yaml", "plum", "pear");
    let diff = scratch.on_flux("diff --helm web").findings();
    assert_mentions(&diff, &["db://**GENERATED**@two", "data.token"]);
    assert!(!diff.contains("Secret/shop/login") && !diff.contains("ORCHARD"), "{diff}");
}

#[test]
fn a_release_with_a_new_name_is_uninstalled_first() {
    let scratch = with_chart("", &[("templates/a.yaml", &claim("disk", "fast"))]);
    for spec in ["releaseName: other", "storageNamespace: other"] {
        scratch.write("app/objects.yaml", release("web", spec));
        let changes = scratch.on_flux("diff --helm -o json").json();
        assert_eq!(rows(&changes, &["effect", "name", "data_loss"])[0], "recreate disk true");
        assert_mentions(&rows(&changes, &["notes"])[0], &[spec.split(':').next().unwrap()]);
    }
    scratch.write("app/objects.yaml", release("web", "releaseName: web, storageNamespace: flux"));
    assert!(verdicts(&scratch).is_empty());
}

#[test]
fn an_edit_to_a_chart_needs_a_new_version_or_the_strategy_revision() {
    let scratch = with_chart("", &[("templates/a.yaml", &config_map("map", "a: '{{ .Values.a }}', b: old"))]);
    scratch.edit("chart/templates/a.yaml", "old", "new");
    assert_mentions(&verdicts(&scratch)[0], &["update map", "still 1.0.0", "reconcileStrategy: Revision"]);
    scratch.edit("app/objects.yaml", "one", "two");
    assert_eq!(verdicts(&scratch), ["update map"]);
    assert_mentions(&scratch.on_flux("diff --helm").findings(), &["the new values, but not the edit"]);
    bump(&scratch);
    assert!(!scratch.on_flux("diff --helm").findings().contains("reconcileStrategy"));

    scratch.edit("app/objects.yaml", "./chart,", "./chart, reconcileStrategy: Revision,");
    scratch.commit_all();
    scratch.edit("chart/templates/a.yaml", "new", "newer");
    assert_eq!(verdicts(&scratch), ["update map"]);
}

#[test]
fn an_edit_that_flux_does_not_pick_up_does_not_reach_the_units_below() {
    let child = unit("child", &format!("prune: true\n{SOURCE}"));
    let scratch = with_chart("", &[("templates/a.yaml", &child)]);
    scratch.write("child/disk.yaml", claim("disk", "fast"));
    scratch.write("other/map.yaml", config_map("map", ""));
    scratch.commit_all();
    let diff = || scratch.on_flux("diff --helm -r").findings();
    for edited in [child.replace("./child", "./other"), String::new()] {
        scratch.write("chart/templates/a.yaml", edited);
        assert_mentions(&diff(), &["delete PersistentVolumeClaim", "still 1.0.0 in web; raise it"]);
        assert!(!diff().contains("data loss"), "{}", diff());
    }
    bump(&scratch);
    assert_mentions(&diff(), &["1 with data loss"]);
}

#[test]
fn an_empty_folder_is_no_edit_to_a_chart() {
    let scratch = with_chart("", &[("templates/a.yaml", &config_map("map", "a: '{{ .Values.a }}'"))]);
    std::fs::create_dir_all(scratch.path("chart/charts")).unwrap();
    scratch.edit("app/objects.yaml", "one", "two");
    assert!(!scratch.on_flux("diff --helm").findings().contains("not the edit"));
}

#[test]
fn labels_that_carry_the_version_fold_into_one_line() {
    let labels = "labels: {helm.sh/chart: 'web-{{ .Chart.Version }}', built: 'v{{ .Chart.Version }}'}";
    let maps = ["a", "b"].map(|name| config_map(&format!("quiet-{name}, {labels}"), ""));
    let workload =
        object("apps/v1", "Deployment", "server", &format!("spec: {{template: {{metadata: {{{labels}}}}}}}"));
    let changed = config_map(&format!("loud, {labels}"), "version: '{{ .Chart.Version }}'");
    let scratch = with_chart("", &[("templates/a.yaml", &[maps.concat(), workload, changed].concat())]);
    bump(&scratch);
    for format in ["text", "markdown"] {
        let text = scratch.on_flux(&format!("diff --helm -o {format}")).findings();
        let line = "labels of 4 objects: built: v1.0.0 → v1.1.0, helm.sh/chart: web-1.0.0 → web-1.1.0";
        assert_mentions(&text, &[line, "data.version", "its pods restart", "4 to update"]);
        assert!(!text.contains("quiet") && text.matches("helm.sh/chart").count() == 1, "{text}");
    }
    assert_eq!(verdicts(&scratch).len(), 4);
}

#[test]
fn generated_values_are_no_change() {
    let data = "a: '{{ .Values.a }}', id: '{{ if eq .Values.a \"two\" }}{{ $_ := uuidv4 }}{{ end }}{{ uuidv4 }}', at: '{{ now }}'";
    let scratch = with_chart("", &[("templates/a.yaml", &config_map("map", data))]);
    scratch.edit("app/objects.yaml", "one", "two");
    assert_eq!(rows(&scratch.on_flux("diff --helm -o json").json()[1]["fields"], &["path"]), ["data.a"]);
}

#[test]
fn a_release_with_the_same_inputs_is_rendered_once() {
    let scratch = with_chart("", &[("templates/a.yaml", &config_map("'{{ .Release.Name }}'", "a: '{{ .Values.a }}'"))]);
    let others = ["second", "third"].map(|name| release(name, "")).concat();
    scratch.write("app/others.yaml", others);
    scratch.commit_all();
    let runs = || scratch.on_flux("diff --helm -v").stderr.matches("running the templates").count();
    assert_eq!(runs(), 3);
    scratch.edit("app/objects.yaml", "one", "two");
    assert_eq!(runs(), 4);
}

#[test]
fn images_are_those_that_the_base_lacks() {
    let workload = job("'{{ .Values.a }}'", "").replace("app:1", "'app:{{ .Values.a }}'");
    let scratch = with_chart("", &[("templates/a.yaml", &(workload + &job("same", "")))]);
    scratch.write("app/more.yaml", job("more", ""));
    assert_eq!(scratch.on_flux("diff --helm --images").success(), "");
    scratch.edit("app/objects.yaml", "one", "two");
    scratch.edit("app/more.yaml", "app:1", "tool:2");
    assert_eq!(scratch.on_flux("diff --helm --images").findings(), "app:two\ntool:2\n");
    assert_eq!(scratch.on_flux("diff --images -o json").json(), serde_json::json!(["tool:2"]));
    assert_mentions(&scratch.on_flux("diff --images -o patch").refusal(), &["--images"]);
}

fn packaged(version: &str) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, text) in [
        ("web/Chart.yaml", format!("apiVersion: v2\nname: web\nversion: {version}\n")),
        ("web/templates/a.yaml", config_map("map", "version: '{{ .Chart.Version }}'")),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
fn both_sides_see_one_state_of_a_version_range() {
    let published = AtomicUsize::new(0);
    // Each index that is asked for has a newer chart.
    let server = Server::start(move |request| match request.target.strip_suffix(".tgz") {
        Some(version) => response("200 OK", packaged(&version[1..])),
        None => {
            let entry = |minor| format!("{{name: web, version: 1.{minor}.0, urls: [1.{minor}.0.tgz]}}");
            let entries: Vec<_> = (0..=published.fetch_add(1, Ordering::Relaxed)).map(entry).collect();
            response("200 OK", format!("apiVersion: v1\nentries:\n  web: [{}]\n", entries.join(", ")))
        }
    });
    let url = format!("spec: {{url: 'http://{}'}}", server.address);
    let repository = object("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts, namespace: flux", &url);
    let chart = "web, version: 1.x, sourceRef: {kind: HelmRepository, name: charts}";
    let scratch = one_unit(&(repository + &release("web", "").replace(&format!("./chart, {SOURCE}"), chart)), "");
    scratch.commit_all();
    assert_eq!(scratch.on_flux("diff --helm").success(), "");
    scratch.edit("app/objects.yaml", "1.x", "1.0.0");
    let changes = scratch.on_flux("diff --helm -o json").json();
    assert_eq!(rows(&changes[1]["fields"], &["path", "old", "new"]), ["data.version 1.1.0 1.0.0"]);
    assert_eq!(server.requests("index.yaml").len(), 2);
}
