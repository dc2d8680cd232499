//! Whatever chain of functions a secret goes through, in a chart or a ResourceSet, only `render` shows the result.

use serde_json::Value;

use crate::fixtures::{config_map, object, secret, unit};
use crate::support::{Scratch, assert_mentions};

/// The secret before and after a change.
const MARKERS: [&str; 2] = ["zq7xk9vw3jy5", "hb4mw8ct2rf6"];
const FIELDS: usize = 60;

/// Each takes a text in the place of `@`, and gives a text that still depends on it. Both engines have these.
const FUNCTIONS: [&str; 42] = [
    "upper @",
    "lower @",
    "title @",
    "b64enc @",
    "b32enc @",
    "b64enc @ | b64dec",
    "sha1sum @",
    "sha256sum @",
    "quote @",
    "squote @",
    "toString @",
    "urlquery @",
    "js @",
    "trimAll `'` @",
    "trimSuffix `=` @",
    "indent 2 @ | trim",
    "print `a\\n` @ `\\nb` | nindent 4",
    "printf `%s-%s` `open` @",
    "printf `%x` @",
    "printf `%q and %v` @ (list @)",
    "cat `open` @ `end`",
    "repeat 2 @",
    "replace `7` `seven` @",
    "regexReplaceAll `(.)(.)` @ `$2$1`",
    "trunc 400 @",
    "substr 1 400 @",
    "splitList `` @ | reverse | join ``",
    "splitList `-` @ | join `+`",
    "list `b` @ `a` | sortAlpha | join `,`",
    "list @ @ | uniq | first",
    "default `none` @",
    "ternary @ `none` true",
    "coalesce `` @",
    "dict @ 1 | keys | first",
    "dict @ 1 | toJson",
    "dict `a` (list 1 @) | toYaml",
    "dict `a` @ | toString",
    "get (dict `a` @ | toJson | fromJson) `a`",
    "dict `a` @ | toJson | fromJson | toPrettyJson",
    "index (list `a` @) 1",
    "set (dict) @ `a` | toYaml",
    "dig `a` `b` `none` (dict `a` (dict `b` @))",
];

const CHART_FUNCTIONS: [&str; 9] = [
    "include `same` @",
    "(include `data` (list @) | fromJson).value",
    "tpl (print `a {{ 1 }} ` @) $",
    "tpl (printf `{{ %q | upper }}` @) $",
    "get (dict `a` @ | toYaml | fromYaml) `a`",
    "merge (dict) (dict @ 1) | deepCopy | toToml",
    "print @ (randAlpha 4 | len)",
    "nospace @",
    "swapcase @",
];

/// The inside of a ConfigMap's `data`: chains of functions on `source`, every tenth of them as a key.
fn fields(functions: &[&str], source: &str, [open, close]: [&str; 2], random: &mut fastrand::Rng) -> String {
    let mut lines = String::from("  open: plain-text\n");
    for number in 0..FIELDS {
        let mut chain = source.to_owned();
        for _ in 0..random.usize(1..=4) {
            chain = format!("({})", random.choice(functions).unwrap().replace('@', &chain));
        }
        lines += &match number % 10 {
            0 => format!("  {open} {chain} | sha1sum | printf `key-{number}-%s` {close}: value\n"),
            1 => format!("  field-{number}: |\n    open{open} {chain} | nindent 4 {close}\n"),
            _ => format!("  field-{number}: {open} {chain} | quote {close}\n"),
        };
    }
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: out, namespace: shop}}\ndata:\n{lines}")
}

fn release(spec: &str) -> String {
    let chart = "chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: fleet, namespace: flux}}}";
    let spec = format!("spec: {{interval: 1h, {chart}, {spec}}}");
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web, namespace: shop", &spec)
}

/// The unit `app` makes `objects`, and has the secret variable `WORD`.
fn repository(objects: &str, template: &str) -> Scratch {
    let spec =
        "sourceRef: {kind: GitRepository, name: fleet}\npostBuild: {substituteFrom: [{kind: Secret, name: vars}]}";
    let helpers =
        "{{ define `same` }}{{ . }}{{ end }}{{ define `data` }}{{ dict `value` (first .) | toJson }}{{ end }}";
    let scratch = Scratch::new(&[
        ("flux.yaml", &(unit("app", spec) + &secret("vars, namespace: flux", &format!("WORD: {}", MARKERS[0])))),
        ("app/objects.yaml", objects),
        ("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("chart/templates/_helpers.tpl", helpers),
        ("chart/templates/all.yaml", template),
    ]);
    scratch.commit_all();
    scratch
}

/// The keys and values of the ConfigMap `out`, as one text.
fn rendered_data(scratch: &Scratch) -> String {
    let objects = scratch.on_flux("render -r --helm --offline").objects();
    let out = objects.iter().find(|object| object["metadata"]["name"] == "out").unwrap();
    let texts =
        out["data"].as_object().unwrap().iter().flat_map(|(key, value)| [key.as_str(), Value::as_str(value).unwrap()]);
    texts.collect::<Vec<_>>().join("\n")
}

/// A leak is any eight letters and digits in a row that `render` prints with one marker and not with the other.
#[track_caller]
fn assert_keeps_secret(scratch: &Scratch, unit: &str) {
    const LEAK: usize = 8;
    let before = rendered_data(scratch);
    scratch.edit("flux.yaml", MARKERS[0], MARKERS[1]);
    let after = rendered_data(scratch);
    let windows = |text: &str| -> std::collections::HashSet<Vec<u8>> {
        text.as_bytes().windows(LEAK).filter(|part| part.iter().all(u8::is_ascii_alphanumeric)).map(Vec::from).collect()
    };
    let secret = &windows(&before) ^ &windows(&after);
    assert!(secret.len() > FIELDS);
    let explain = format!("explain {unit} ConfigMap/out");
    for command in ["diff", "diff -o json", "diff -o patch", "check", &explain] {
        let outcome = scratch.on_flux(&format!("{command} -r --helm --offline"));
        let text = outcome.stdout + &outcome.stderr;
        let leaks: Vec<_> = (&windows(&text) & &secret).into_iter().map(String::from_utf8).take(3).collect();
        assert!(leaks.is_empty(), "{command} shows {leaks:?}:\n{text}");
        match command {
            "diff" => assert_mentions(&text, &["data.field-2", &format!("data.field-{}", FIELDS - 1)]),
            _ if command == explain => assert_mentions(&text, &["open: plain-text"]),
            _ => {}
        }
    }
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("UNITIZE_TEST_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

#[test]
fn no_chain_of_functions_in_a_chart_shows_a_secret() {
    let functions = [&FUNCTIONS[..], &CHART_FUNCTIONS].concat();
    let from = |kind| release(&format!("valuesFrom: [{{kind: {kind}, name: more}}]"));
    let ways = [
        (release("values: {word: 'x-${WORD}'}"), ".Values.word"),
        (release("values: {users: {'${WORD}': a}}"), "(keys .Values.users | first)"),
        (release("releaseName: '${WORD}'"), ".Release.Name"),
        (from("ConfigMap") + &config_map("more, namespace: shop", "values.yaml: 'word: ${WORD^^}'"), ".Values.word"),
        (from("Secret") + &secret("more, namespace: shop", "values.yaml: 'a: {${WORD}: b}'"), "(toYaml .Values.a)"),
    ];
    for seed in seeds() {
        let mut random = fastrand::Rng::with_seed(seed);
        for (objects, source) in &ways {
            assert_keeps_secret(&repository(objects, &fields(&functions, source, ["{{", "}}"], &mut random)), "web");
        }
    }
}

#[test]
fn no_chain_of_functions_in_a_resource_set_shows_a_secret() {
    let operator = |kind, spec: &str| object("fluxcd.controlplane.io/v1", kind, "set, namespace: shop", spec);
    let provider = operator("ResourceSetInputProvider", "spec: {type: Static, defaultValues: {word: '${WORD}'}}");
    let ways = [
        ("inputs: [{word: '${WORD}'}]", "inputs.word"),
        ("inputsFrom: [{name: set}]", "inputs.word"),
        ("inputs: [{}]", "`${WORD}`"),
    ];
    for seed in seeds() {
        let mut random = fastrand::Rng::with_seed(seed);
        for (inputs, source) in ways {
            let template = fields(&FUNCTIONS, source, ["<<", ">>"], &mut random).replace('\n', "\n    ");
            let set = operator("ResourceSet", &format!("spec:\n  {inputs}\n  resourcesTemplate: |\n    {template}"));
            assert_keeps_secret(&repository(&(set + &provider), ""), "ResourceSet/shop/set");
        }
    }
}

#[test]
fn no_message_quotes_what_a_function_made_of_a_secret() {
    let head = "apiVersion: v1\nkind: ConfigMap\n";
    let named = format!("{head}metadata: {{name: {{{{ upper .Values.word }}}} }}\n");
    for (template, expected) in [
        ("{{ fail (upper .Values.word) }}", "`fail`: ***"),
        ("{{ required (printf `no %s` (b32enc .Values.word)) nil }}", "no ***"),
        ("{{ include (upper .Values.word) . }}", "no template `***`"),
        ("{{ tpl (printf `{{ %s }}` (upper .Values.word)) . }}", "unknown template function `***`"),
        ("{{ regexFind (print `(` (upper .Values.word)) `a` }}", "invalid regular expression"),
        ("{{ $_ := lookup `v1` (upper .Values.word) `` `` }}", "calls `lookup` for ***"),
        (&format!("{named}---\n{named}"), "***"),
        ("# {{ .Values.other.a }}", "never reads `other[\"***\"]`"),
    ] {
        let scratch = repository(&release("values: {word: '${WORD}', other: {'${WORD}': b}}"), template);
        let outcome = scratch.on_flux("check -r --helm --offline");
        let text = outcome.stdout + &outcome.stderr;
        assert_mentions(&text, &[expected]);
        assert!(!text.to_lowercase().contains(MARKERS[0]) && !text.contains("PJYTO6DL"), "{text}");
    }
}

#[test]
fn one_secret_masks_only_its_own_part_of_a_document() {
    let template = "{{ $values := tpl (toYaml .Values) . | fromYaml }}apiVersion: v1\nkind: ConfigMap\n\
                    metadata: {name: out}\ndata:\n  all: |{{ include `same` (toYaml $values) | nindent 4 }}\n  \
                    url: {{ printf `db://%s@%s` (b64enc $values.word) $values.host | quote }}\n";
    let scratch = repository(&release("values: {word: '${WORD}', host: one}"), template);
    scratch.edit("app/objects.yaml", "host: one", "host: two");
    assert_mentions(&scratch.on_flux("diff -r --helm web").findings(), &["db://***@two", "host: two", "word: ***"]);
}

#[test]
fn an_inline_value_that_goes_only_into_a_secret_is_secret_in_its_release() {
    let template = secret("login", "password: {{ b32enc .Values.password }}, user: {{ .Values.user }} ")
        + &config_map("out", "user: {{ .Values.user }}, sum: {{ sha256sum .Values.password }} ");
    let scratch = repository(&release(&format!("values: {{password: {}, user: ann}}", MARKERS[0])), &template);
    scratch.edit("app/objects.yaml", &format!("{}, user: ann", MARKERS[0]), &format!("{}, user: bob", MARKERS[1]));
    assert_mentions(
        &scratch.on_flux("diff -r --helm").findings(),
        &["spec.values.password", "spec.values.user", "bob"],
    );
    for command in ["diff", "diff -o unified", "explain app HelmRelease/web", "explain web ConfigMap/out data.sum"] {
        let text = scratch.on_flux(&format!("{command} -r --helm")).stdout;
        assert!(text.contains("***") && !MARKERS.iter().any(|marker| text.contains(marker)), "{command}:\n{text}");
    }
}

#[test]
fn a_variable_is_masked_on_a_line_that_cannot_be_read() {
    for value in ["\"@", "@: x", "[@", "{@}", "'a: @: b'"] {
        let spec = format!("postBuild:\n  substitute:\n    PASSWORD: {}", value.replace('@', MARKERS[0]));
        let login = secret("login", "password: '${PASSWORD}'");
        let scratch = Scratch::new(&[("flux.yaml", &unit("app", &spec)), ("app/login.yaml", &login)]);
        let outcome = scratch.on_flux("check");
        let text = outcome.stdout + &outcome.stderr;
        assert!(outcome.status > 0 && !text.contains(MARKERS[0]), "{text}");
    }
}
