//! Charts and flags, with what helm prints for them. Both programs must give the transcripts in `tests/golden/template`.

use super::{CHART_YAML, Program, archive};
use crate::support::{Scratch, assert_golden};

const VALUES: (&str, &str) = ("templates/values.yaml", "kind: Values\nvalues: {{ toJson .Values }}\n");
const WHO: &str = "kind: Who\nwho: {{ .Chart.Name }} {{ .Template.Name }} {{ toJson .Values }}\n";

#[test]
fn unitize_gives_the_transcripts() {
    assert_transcripts(Program::Unitize);
}

#[test]
#[ignore = "needs helm"]
fn helm_gives_the_transcripts() {
    assert_transcripts(Program::Helm);
}

/// A name, a folder to start in, and the arguments of one run on each line.
type Topic = (&'static str, Scratch, &'static str);

fn assert_transcripts(program: Program) {
    for (name, scratch, lines) in [values(), output(), objects(), subcharts(), loading(), schema()] {
        let mut transcript = String::new();
        for line in lines.lines().map(str::trim) {
            let outcome = program.template(&scratch, &shlex::split(line).unwrap());
            let shown = if outcome.status == 0 { &outcome.stdout } else { "refused\n" };
            transcript += &format!("$ template {line}\n{shown}");
        }
        for file in walkdir::WalkDir::new(scratch.path("out")).sort_by_file_name().into_iter().flatten() {
            let name = file.path().strip_prefix(scratch.path("")).unwrap().display();
            transcript.extend(std::fs::read_to_string(file.path()).map(|text| format!("$ cat {name}\n{text}")));
        }
        assert_golden(&format!("template/{name}.txt"), &transcript);
    }
}

fn values() -> Topic {
    let scratch = Scratch::new(&[
        CHART_YAML,
        VALUES,
        ("values.yaml", "a: {b: 1, c: null, d: [null]}\nold: [yes, 0755, 1e3, 2001-02-03]\ny: 1\n"),
        ("one.yaml", "a: {b: null, e: null}\nold: []\n---\nmore: &x {k: 1}\ncopy: {<<: *x, j: 2}\n"),
        ("two.yaml", "\u{FEFF}a: 1\r\na: 2\r\ntext: |\r\n  x\r\n  y\r\n"),
        ("empty.yaml", "# nothing\n"),
        ("list.yaml", "- 1\n"),
    ]);
    let lines = r#".
        . -f one.yaml,empty.yaml
        . -f one.yaml --values two.yaml
        . -f list.yaml
        . -f absent.yaml
        . --set 'a.b=null,old[2].k=1.5,n=007,i=-3,t=TRUE,l={x,2,null},e=' --set 'dotted\.key=a\,b'
        . --set-literal 'k=a,b\c' --set-file k=empty.yaml --set-string k=1 --set k=2 --set-json k=3
        . --set-string 'n=1,l={2,true}' --set-file text=list.yaml
        . --set-json 'j={"a":[1,null]},k=2' --set-json '{"a":{"z":1}}'
        . --set 'm[1][1]=x,m[0].k=y'
        . --set a
        . --set 'a[-1]=x'
        . --set a=1,a.b=2
        . --set-json 'a={'"#;
    ("values", scratch, lines)
}

fn output() -> Topic {
    let hook = |events| format!("kind: Job\nmetadata:\n  annotations:\n    helm.sh/hook: {events}\n\n");
    let scratch = Scratch::new(&[
        CHART_YAML,
        (
            "templates/a.yaml",
            "kind: Zebra\n---\n---\nkind: Service  \n\n---kind: Ant\n---\n# a comment\n---\nkind: Secret\n\n",
        ),
        ("templates/deep/b.txt", "kind: Service\nname: {{ .Values.none }}\n"),
        ("templates/hooks.yaml", &["pre-install", "'post-delete, test'", "crd-install"].map(hook).join("---\n")),
        ("templates/blank.yaml", " \n"),
        ("templates/NOTES.txt", "not: [YAML"),
        ("templates/_helpers.tpl", "kind: Never"),
        ("crds/box.yaml", "kind: CustomResourceDefinition\nname: {{ raw }}\n---\nkind: Other\n"),
        ("crds/README.md", "no CRD"),
        (".helmignore", "out/\n"),
    ]);
    let lines = ".
        . --include-crds --skip-tests
        . --no-hooks=true -s templates/deep/b.txt -s 'templates/*.yaml'
        . --include-crds -s crds/box.yaml
        . -s templates/blank.yaml
        . --output-dir out/plain --include-crds
        shop . --output-dir out --release-name --no-hooks";
    ("output", scratch, lines)
}

fn objects() -> Topic {
    let about = "apiVersion: v2\nname: web\nversion: v1.0.0+b\nappVersion: 1.10\nkubeVersion: '>=1.25-0'\nunknown: 1\n\
                 description: |\n  two\n  lines\nannotations: {a: b}\nmaintainers: [{name: Team}]\n";
    let scratch = Scratch::new(&[
        ("Chart.yaml", about),
        (
            "templates/all.yaml",
            "release: {{ toJson .Release }}\n\
             kube: {{ .Capabilities.KubeVersion }} {{ toJson .Capabilities.KubeVersion | squote }}\n\
             boxes: {{ .Capabilities.APIVersions.Has `example.com/v1/Box` }} {{ len .Capabilities.APIVersions }}\n",
        ),
        ("templates/chart.yaml", "{{ if .Values.chart }}chart: {{ toJson .Chart }}\n{{ toYaml .Template }}{{ end }}"),
    ]);
    let lines = "shop . -n team --is-upgrade --set chart=1
        . --name-template '{{ lower `A` }}-b' --kube-version 1.30 -a x/v1,example.com/v1/Box
        . --kube-version v1.31.2-gke.1 --generate-name --create-namespace --dry-run=client --timeout 5m
        . --kube-version 1.24.0
        . --kube-version new
        Shop .
        shop . --name-template b
        a b c";
    ("objects", scratch, lines)
}

fn subcharts() -> Topic {
    let about = |name| format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
    let dependencies = "dependencies:
- {name: db, version: 1.x, condition: 'db.absent,db.enabled', tags: [back], import-values: [shared]}
- {name: db, version: 1.x, alias: cache, tags: [back, fast], import-values: [{child: size, parent: from.cache}]}
- {name: common, version: 1.0.0}
";
    let packed = [
        ("any/Chart.yaml", about("db")),
        ("any/values.yaml", "size: {gb: 1}\nglobal: {own: 1, zone: z}\nexports: {shared: {port: 5432}}\n".into()),
        ("any/templates/who.yaml", format!("{WHO}name: {{{{ include `name` . }}}}\n")),
        ("any/templates/_name.tpl", "{{ define `name` }}db's{{ end }}".into()),
    ];
    let scratch = Scratch::new(&[
        ("Chart.yaml", &(about("web") + dependencies)),
        ("values.yaml", "global: {zone: a}\ncache: {size: {gb: 2}}\n"),
        ("templates/who.yaml", &format!("{WHO}sub: {{{{ keys .Subcharts | sortAlpha }}}} {{{{ include `lib` . }}}}\n")),
        ("templates/_name.tpl", "{{ define `name` }}web's{{ end }}"),
        ("charts/common/Chart.yaml", &(about("common") + "type: library\n")),
        ("charts/common/templates/_lib.tpl", "{{ define `lib` }}from a library{{ end }}"),
        ("charts/common/templates/never.yaml", "kind: Never"),
        ("charts/_off/Chart.yaml", "broken"),
        ("old/Chart.yaml", "name: old\nversion: 1.0.0\n"),
        ("old/requirements.yaml", "dependencies: [{name: db, version: '*', alias: store}]\n"),
        ("lacking/Chart.yaml", &(about("lacking") + dependencies)),
    ]);
    scratch.write("charts/db-1.0.0.tgz", archive(&packed));
    scratch.write("old/charts/db.tgz", archive(&packed));
    let lines = ".
        . --set tags.back=false
        . --set tags.back=false,db.enabled=true,db.size=null,global.zone=b
        . --set tags.back=false,tags.fast=true
        . --set db=1
        old
        charts/db-1.0.0.tgz
        charts/common
        lacking";
    ("subcharts", scratch, lines)
}

fn loading() -> Topic {
    let files = r#"names: {{ range $name, $_ := .Files }}{{ $name }} {{ end }}
glob: {{ (.Files.Glob "conf/**.{txt,ini}").AsConfig | toJson }}
secrets: {{ (.Files.Glob "conf/*").AsSecrets | toJson }}
lines: {{ .Files.Lines "conf/a.txt" | toJson }}
absent: "{{ .Files.Get "../Chart.yaml" }}{{ .Files.Get "values.yaml" }}"
"#;
    let scratch = Scratch::new(&[
        CHART_YAML,
        ("values.yaml", "a: 1\n"),
        (".helmignore", "# a comment\n*.bak\n/top.txt\nskipped/\nconf/hidden.*\nbad*\n"),
        ("templates/files.yaml", files),
        ("templates/.swap.yaml", "{{"),
        ("templates/old.bak", "{{"),
        ("conf/a.txt", "\u{FEFF}one\ntwo\n"),
        ("conf/deep/b.ini", "k=v"),
        ("conf/deep/top.txt", ""),
        ("conf/hidden.txt", ""),
        ("skipped/x", ""),
        ("top.txt", ""),
        ("bad-version/Chart.yaml", "apiVersion: v2\nname: x\nversion: one\n"),
        ("bad-name/Chart.yaml", "apiVersion: v2\nversion: 1.0.0\n"),
        ("bad-type/Chart.yaml", "apiVersion: v2\nname: x\nversion: 1.0.0\ntype: other\n"),
        ("bad-api/Chart.yaml", "apiVersion: v9\nname: x\nversion: 1.0.0\n"),
        ("bad-but-empty/Chart.yaml", "\u{FEFF}name: x\r\nversion: 1\r\n"),
    ]);
    ("loading", scratch, ".\nbad-version\nbad-name\nbad-type\nbad-api\nbad-but-empty\nconf\ntop.txt\nabsent/chart")
}

fn schema() -> Topic {
    let schema = r##"{
  "$schema": "http://json-schema.org/draft-07/schema#",
  "type": "object", "required": ["port"], "additionalProperties": false,
  "properties": {
    "port": {"$ref": "#/definitions/port"},
    "mode": {"enum": ["a", 1]},
    "host": {"type": "string", "format": "hostname", "pattern": "^[a-z.]+$"},
    "either": {"oneOf": [{"type": "array", "uniqueItems": true}, {"type": "string", "minLength": 2}]},
    "db": {"if": {"required": ["user"]}, "then": {"required": ["password"]}}
  },
  "definitions": {"port": {"type": "integer", "minimum": 1, "exclusiveMaximum": 65536}}
}"##;
    let scratch = Scratch::new(&[
        CHART_YAML,
        ("values.yaml", "port: 80.0\n"),
        ("values.schema.json", schema),
        ("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n"),
        ("charts/db/values.schema.json", r#"{"properties": {"at": {"format": "date", "maxLength": 3}}}"#),
    ]);
    let lines = ".
        . --set mode=1,host=a.b,either=xy,db.at=x,db.user=u,db.password=p
        . --set port=null
        . --set port=65536
        . --set-string port=80
        . --set mode=b
        . --set host=a..b
        . --set 'either={1,1}'
        . --set db.user=u
        . --set db.at=long
        . --set prot=1
        . --set prot=1 --skip-schema-validation";
    ("schema", scratch, lines)
}
