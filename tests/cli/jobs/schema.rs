//! The JSON Schema for editors takes what the command takes.

use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::Value;

use crate::support::{Scratch, objects, project};

/// Fields of a unit that every version takes.
const RIGHT: &[&str] = &[
    "enabled: '{{ true }}', hash_suffix: 'true', info: [any], repo: any",
    "run: once, renamed_from: old",
    "run: '{{ \"manual\" }}'",
    "depends_on: [b]",
    "depends_on: {b: true, c: '{{ false }}'}",
    "vars: {A: 1, B: null}, env: {A: true, B: null}, image: 'app:1'",
    "env_from: [secretRef: {name: a, optional: true}, {configMapRef: {name: b}, prefix: B_}]",
    "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]",
    "allow: [missing-reference], external: [Secret/a/b]",
    "script: null, env: null, rules: null, depends_on: null",
    "kustomization_spec: {prune: '{{ false }}', targetNamespace: a, images: [{name: a, newTag: b}], timeout: 5m}",
];

const RIGHT_SINCE_TWO: &[&str] = &[
    "files: [a.sh], namespace: shop, service_account: app",
    "schedule: '0 3 * * *', time_zone: Europe/Paris, concurrency_policy: Replace",
    "schedule: '{{ \"@daily\" }}', concurrency_policy: '{{ \"Allow\" }}'",
    "timeout: 90, retries: 0",
    "timeout: 1h30m, retries: '{{ 2 }}'",
    "resources: {limits: {cpu: 1}}",
    "mounts: [{claim: a, path: /a, sub_path: b, read_only: '{{ true }}'}, {secret: a, path: /b, optional: 'true'}]",
];

const WRONG: &[&str] = &[
    "scirpt: a.sh",
    "enabled: maybe",
    "run: twice",
    "renamed_from: [a]",
    "depends_on: b",
    "depends_on: {b: maybe}",
    "vars: {A-B: 1}",
    "vars: {A: [1]}",
    "env: [A]",
    "env: {A: {b: c}}",
    "image: [a]",
    "rules: get",
    "kustomization_spec: {pacthes: []}",
    "kustomization_spec: {images: [{name: a, tag: b}]}",
    "kustomization_spec: {postBuild: {substitue: {}}}",
    "files: a.sh",
    "schedule: '0 3 * *'",
    "schedule: '@dayly'",
    "time_zone: '+02:00', schedule: '@daily'",
    "concurrency_policy: forbid, schedule: '@daily'",
    "namespace: Shop",
    "timeout: 1d",
    "timeout: 0",
    "retries: -1",
    "resources: {limit: {}}",
    "mounts: [{secret: a}]",
    "mounts: [{secret: a, path: a}]",
    "mounts: [{secret: a, claim: b, path: /a}]",
    "mounts: [{claim: a, path: /a, optional: true}]",
];

const WRONG_AT_THE_TOP: &[&str] = &[
    "unitize: {version: 3}",
    "unitize: {sintax: flux}",
    "unitize: {syntax: braces}",
    "release: {revision: one}",
    "release: {namspace: a}",
    "release: {context: [a]}",
    "unitize: {order_in_pipe: maybe}",
    "vars: [A]",
];

struct Judges {
    schemas: Schemas,
    index: SchemaIndex,
    scratch: Scratch,
}

impl Judges {
    /// With the schema that `init` writes.
    fn new() -> Self {
        let (scratch, mut schemas, mut compiler) = (super::project(""), Schemas::new(), Compiler::new());
        let schema = serde_json::from_str(&scratch.read("units.schema.json")).unwrap();
        compiler.add_resource("urn:units", schema).unwrap();
        let index = compiler.compile("urn:units", &mut schemas).unwrap();
        Self { schemas, index, scratch }
    }

    fn schema_takes(&self, file: &Value) -> bool {
        self.schemas.validate(file, self.index).is_ok()
    }

    /// What is wrong, unless both the schema and the command take the file or both refuse it, as `is_right` says.
    fn dissent(&self, top: &str, fields: &str, is_right: bool) -> Option<String> {
        let template = "unit_templates: {job: {kustomization_spec: {path: ./kube-job}}}";
        let units = format!("units: {{a: {{unit_templates: [job], {fields}}}, b: {{unit_templates: [job]}}}}");
        let text = format!("{top}\n{template}\n{units}\n");
        self.scratch.write("units.yaml", &text);
        let (by_schema, outcome) = (self.schema_takes(&objects(&text)[0]), self.scratch.line("render -o name"));
        ((by_schema, outcome.status) != (is_right, if is_right { 0 } else { 2 }))
            .then(|| format!("{top} {fields}: schema {by_schema}, status {} {}", outcome.status, outcome.stderr))
    }
}

#[test]
fn the_schema_and_the_command_agree_on_both_versions() {
    let (judges, one, two) = (Judges::new(), "unitize: {version: 1}", "unitize: {version: 2}");
    let mut dissent = Vec::new();
    for (top, cases, is_right) in [
        (one, RIGHT, true),
        (two, RIGHT, true),
        (one, RIGHT_SINCE_TWO, false),
        (two, RIGHT_SINCE_TWO, true),
        (two, WRONG, false),
    ] {
        dissent.extend(cases.iter().filter_map(|fields| judges.dissent(top, fields, is_right)));
    }
    dissent.extend(WRONG_AT_THE_TOP.iter().filter_map(|top| judges.dissent(top, "", false)));
    assert!(dissent.is_empty(), "{}", dissent.join("\n"));
}

#[test]
fn the_schema_takes_every_file_that_ships() {
    let judges = Judges::new();
    let files = ["units", "examples"].into_iter().flat_map(|folder| walkdir::WalkDir::new(project().join(folder)));
    let paths = files.map(|file| file.unwrap().into_path());
    let paths: Vec<_> = paths.filter(|path| path.ends_with("units.yaml") || path.ends_with("prod.yaml")).collect();
    assert!(paths.len() > 5);
    for path in paths {
        assert!(judges.schema_takes(&objects(&std::fs::read_to_string(&path).unwrap())[0]), "{}", path.display());
    }
}
