//! Secret, unknown and generated values on their way through a chart.

use super::{VALUES, data, printing, values, with_chart};
use crate::fixtures::{config_map, object, secret};
use crate::support::{Scratch, assert_mentions};

const FROM_SECRET: &str = "valuesFrom: [{kind: Secret, name: login}]";

fn with_login(template: &str, values: &str) -> Scratch {
    let scratch = with_chart(FROM_SECRET, template);
    scratch.write("app/login.yaml", secret("login, namespace: shop", &format!("values.yaml: '{values}'")));
    scratch
}

#[test]
fn what_a_function_makes_of_a_secret_is_never_shown() {
    let made = [
        ("basic", "printf \"me:%s\" .Values.pw | b64enc"),
        ("sum", ".Values.pw | sha256sum"),
        ("loud", ".Values.pw | upper"),
        ("all", "toYaml .Values | b64enc"),
        ("pin", ".Values.pin | int"),
    ];
    let fields = made.map(|(key, action)| format!("{key}: '{{{{ {action} }}}}'")).join(", ");
    for steering in ["", "{{ if ne .Values.mode \"on-line\" }}{{ fail \"mode\" }}{{ end }}"] {
        let template = format!("{steering}{}", printing(&format!("{fields}, open: plain-text")));
        let scratch = with_login(&template, "{pw: hunter-two, pin: 4711, mode: on-line}");
        scratch.commit_all();
        let before = data(&scratch, "");
        scratch.edit("app/login.yaml", "hunter-two, pin: 4711", "hunter-six, pin: 4712");
        let (after, diff) = (data(&scratch, ""), scratch.on_flux("diff --helm").findings());
        let explained = scratch.on_flux("explain --helm web ConfigMap/out").success();
        assert_mentions(&explained, &["open: plain-text"]);
        for (key, _) in made {
            assert_mentions(&diff, &[&format!("data.{key}")]);
            for text in [&before, &after].map(|data| data[key].as_str().unwrap()) {
                assert!(!diff.contains(text) && !explained.contains(text), "{key}:\n{diff}{explained}");
            }
        }
    }
}

#[test]
fn a_secret_that_steers_the_templates_is_hidden_in_all_its_parts() {
    let fields = printing(
        "login: '{{ (urlParse .Values.url).userinfo }}', middle: '{{ substr 14 21 .Values.url | upper }}', \
         mixed: '{{ .Values.pw }} {{ sha1sum .Values.pw }} {{ b64enc .Values.url }}', '{{ upper .Values.pw }}': key, \
         random: '{{ .Values.pw }} {{ title .Values.pw }} {{ randAlpha 8 }}', open: plain-text",
    );
    let url = "postgres://bob:zebra9zebra@db/shop";
    for steering in [
        "{{ if not (hasPrefix \"postgres://\" .Values.url) }}{{ fail \"url\" }}{{ end }}FIELDS",
        "{{ if regexMatch \"^postgres:.*/shop$\" .Values.url }}FIELDS{{ end }}",
        "{{ if not (has (adler32sum .Values.url) .Values.sums) }}{{ fail \"url\" }}{{ end }}FIELDS",
    ] {
        let scratch = with_login(&steering.replace("FIELDS", &fields), &format!("{{url: \"{url}\", pw: hunter-two}}"));
        let sums = [url.to_owned(), url.replace("zebra9", "koala7")].map(|url| {
            let (low, high) = url.bytes().fold((1, 0), |(low, high), it| (low + it as u32, high + low + it as u32));
            ((high % 65521) << 16 | low).to_string()
        });
        scratch.write("chart/values.yaml", format!("sums: {sums:?}"));
        scratch.commit_all();
        scratch.edit("app/login.yaml", "zebra9", "koala7");
        scratch.edit("app/login.yaml", "hunter-two", "hunter-six");
        let explained = scratch.on_flux("explain --helm web ConfigMap/out").success();
        assert_mentions(&explained, &["open: plain-text", ".Values.pw"]);
        let diffs = ["text", "patch"].map(|format| scratch.on_flux(&format!("diff --helm -o {format}")).findings());
        assert_mentions(&diffs[0], &["data.login", "data.middle", "data.mixed"]);
        let mixed = data(&scratch, "")["mixed"].as_str().unwrap().to_lowercase();
        for text in diffs.iter().chain([&explained]) {
            for secret in mixed.split(' ').chain(["zebra", "koala", "hunter"]) {
                assert!(!text.to_lowercase().contains(secret), "{steering}:\n{text}");
            }
        }
    }
}

#[test]
fn a_secret_variable_stays_secret_in_values_and_in_a_config_map() {
    let scratch = with_chart(
        "values: {a: 'x-${PW}'}\nvaluesFrom: [{kind: ConfigMap, name: more}]",
        &printing("a: {{ b64enc .Values.a }}, b: {{ b64enc .Values.b }}, c: {{ .Values.c }}"),
    );
    scratch.write("app/more.yaml", config_map("more, namespace: shop", "values.yaml: '{b: \"y-${PW}\", c: open}'"));
    let variables = secret("variables, namespace: flux", "PW: hunter-two");
    scratch.write(
        "flux.yaml",
        scratch.read("flux.yaml") + "  postBuild: {substituteFrom: [{kind: Secret, name: variables}]}\n" + &variables,
    );
    assert_mentions(
        &scratch.on_flux("explain --helm web ConfigMap/out").success(),
        &["a: '***'", "b: '***'", "c: open"],
    );
}

#[test]
fn a_chart_cannot_put_a_secret_into_an_error() {
    for template in [
        "{{ fail (print .Values.pw \" \" (b64enc .Values.pw)) }}",
        "kind: A\nmetadata: {name: a, labels: {{ .Values.pw }} }",
    ] {
        let error = with_login(template, "pw: hunter-two").on_flux("render --helm").refusal();
        assert!(!error.contains("hunter") && !error.contains("aHVudGVy"), "{error}");
    }
}

#[test]
fn values_that_only_the_cluster_has_are_refused_or_masked() {
    let scratch = with_chart(
        "valuesFrom: [{kind: Secret, name: login, valuesKey: pw, targetPath: pw}]",
        &printing("a: {{ .Values.pw }}, b: {{ b64enc .Values.pw }}"),
    );
    scratch.write(
        "app/login.yaml",
        object("external-secrets.io/v1", "ExternalSecret", "login, namespace: shop", "spec: {dataFrom: [{}]}"),
    );
    scratch.write("chart/values.schema.json", r#"{"properties": {"pw": {"pattern": "^[0-9]+$"}}}"#);
    assert_mentions(&scratch.on_flux("render --helm").refusal(), &["only in the cluster", "--mask-unknown"]);
    assert_eq!(data(&scratch, "--mask-unknown"), serde_json::json!({"a": "**UNKNOWN**", "b": "**UNKNOWN**"}));
    scratch.edit("app/objects.yaml", ", valuesKey: pw, targetPath: pw", "");
    assert_mentions(&scratch.on_flux("check --helm").stdout, &["`web` is not rendered: its chart needs values"]);
    scratch.write("chart/templates/all.yaml", VALUES);
    assert_mentions(&scratch.on_flux("render --helm --mask-unknown").stderr, &["without the values of `Secret/login`"]);
}

#[test]
fn an_encrypted_values_file_keeps_its_keys() {
    let scratch = with_login(VALUES, r#"{db: {pw: "ENC[AES256_GCM,data:x]"}, sops: {mac: "ENC[AES256_GCM,data:y]"}}"#);
    assert_mentions(&scratch.on_flux("render --helm --sops keep").refusal(), &["encrypted with SOPS"]);
    assert_eq!(values(&scratch, "--sops mask"), serde_json::json!({"db": {"pw": "**SOPS**"}}));
}

fn random(first: &str) -> String {
    let url = printing("url: 'db://u:{{ randAlphaNum 12 }}@{{ .Values.host }}', at: '{{ now }}'");
    let hook = config_map("'run-{{ randAlpha 8 | lower }}'", "");
    [first, &url, &hook, &object("v1", "Secret", "pw", "data: {pw: {{ randAlphaNum 16 | b64enc }} }")].concat()
}

#[test]
fn chance_is_real_in_output_and_no_change_in_a_diff() {
    let scratch = with_chart("values: {host: one}", &random("").replace("'run-{{ randAlpha 8 | lower }}'", "run"));
    assert_ne!(data(&scratch, "")["url"], data(&scratch, "")["url"]);
    scratch.commit_all();
    // One more call shifts all that follow it.
    scratch.edit(
        "chart/templates/all.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n",
        "# {{ uuidv4 }}\napiVersion: v1\nkind: ConfigMap\nmetadata:\n",
    );
    scratch.on_flux("diff --helm").success();
    scratch.edit("app/objects.yaml", "one", "two");
    assert_mentions(&scratch.on_flux("diff --helm").findings(), &["db://u:**GENERATED**@two"]);
}

#[test]
fn chance_does_not_make_an_output_folder_stale() {
    let scratch = with_chart("values: {host: one}", &random(""));
    let (write, file) = ("render --helm --output-dir out", "out/helmrelease_web/secret_shop_pw.yaml");
    scratch.on_flux(&format!("{write} --write-plaintext")).success();
    let password = scratch.read(file);
    scratch.on_flux(&format!("{write} --check")).success();
    scratch.on_flux(write).success();
    assert_eq!(scratch.read(file), password);
    scratch.edit("app/objects.yaml", "one", "two");
    assert_mentions(&scratch.on_flux(&format!("{write} --check")).findings(), &["configmap_shop_out.yaml"]);
}

#[test]
fn keys_and_certificates_do_not_make_an_output_folder_stale() {
    let made = "key: {{ b64enc $ca.Key }}, cert: {{ b64enc $ca.Cert }}, all: {{ toJson $ca | b64enc }}, \
                nested: {{ print \"key: \" (b64enc $ca.Key) | b64enc }}, ec: {{ genPrivateKey \"ecdsa\" | b64enc }}";
    let template = object("v1", "Secret", "tls", &format!("{{{{ $ca := genCA \"ca\" 1 }}}}data: {{ {made} }}"));
    let scratch = with_chart("", &template);
    scratch.on_flux("render --helm --output-dir out --write-plaintext").success();
    scratch.on_flux("render --helm --output-dir out --check").success();
}

#[test]
fn a_change_beside_or_between_random_values_shows() {
    let fields = "json: {{ dict \"a\" uuidv4 \"b\" .Values.host \"c\" uuidv4 | toJson | quote }}, \
                  url: 'mq://{{ randAlpha 8 }}@{{ .Values.host }}/{{ randAlpha 4 }}', \
                  word: 'v{{ .Values.host }}{{ randAlphaNum 5 }}'";
    let scratch = with_chart("values: {host: one}", &printing(fields));
    scratch.commit_all();
    scratch.edit("app/objects.yaml", "one", "two");
    assert_mentions(
        &scratch.on_flux("diff --helm web").findings(),
        &[r#"two\",\"c\":\"**GENERATED**"#, "mq://**GENERATED**@two/**GENERATED**", "vtwo**GENERATED**"],
    );
}

#[test]
fn a_likely_credential_is_hidden_while_its_chart_is_not_rendered() {
    let values = "values:\n  auth: {adminPassword: hunter-two}\n  token: ${LOGIN}\n  greeting: hello";
    let absent_chart = "chart: {spec: {chart: web, sourceRef: {kind: Bucket, name: charts}}}";
    let scratch = super::repository(&super::release("web", &format!("{absent_chart}\n{values}")));
    scratch.write("flux.yaml", scratch.read("flux.yaml") + "  postBuild: {substitute: {LOGIN: zebra-nine}}\n");
    scratch.commit_all();
    scratch.edit("app/objects.yaml", "hunter-two", "hunter-six");
    scratch.edit("app/objects.yaml", "hello", "goodbye");
    scratch.edit("flux.yaml", "zebra-nine", "zebra-ten");
    for flags in ["", "--helm"] {
        let diffs = ["text", "markdown", "json", "patch"]
            .map(|format| scratch.on_flux(&format!("diff {flags} -o {format}")).findings());
        assert_mentions(&diffs[0], &["auth.adminPassword", "values.token", "goodbye"]);
        let explained =
            ["", "HelmRelease/web"].map(|object| scratch.on_flux(&format!("explain app {object}")).success());
        for text in diffs.iter().chain(&explained) {
            assert!(!text.contains("hunter") && !text.contains("zebra"), "{flags}:\n{text}");
        }
    }
}
