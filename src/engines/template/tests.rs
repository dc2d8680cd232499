use super::*;
use crate::base::diag::Code;
use crate::base::diag::{Diagnostic, Files};
use crate::base::threads;
use crate::data::yaml;
use crate::files::vfs::SourceText;

const UNITS: Options =
    Options { missing_key: MissingKey::Blank, dialect: Dialect::UnitsFile, work: Work::BRIEF, ..Options::HELM };
const VALUES: &str = "token: s3cret\nlimits: {cpu: 1}\ngreeting: hi\n";

fn engine(options: Options) -> Engine {
    Engine::new(functions::Table::new(functions::HELM.iter().copied()), options)
}

fn render_with(options: Options, entropy: Entropy, text: &str) -> Result<String> {
    let engine = engine(options);
    let template = engine.parse(text.as_bytes(), Span::NONE)?;
    let mut run = Run::new(&engine, entropy);
    run.define("", &template)?;
    let output = run.render(&template, &Value::record([("Values", Value::from(&yaml::testing::node(VALUES)))]))?;
    Ok(String::from_utf8_lossy(&output).into_owned())
}

fn render(text: &str) -> Result<String> {
    render_with(UNITS, Entropy::FIXED, text)
}

#[track_caller]
fn assert_fails_at(error: Diagnostic, text: &str, place: &str, message: &str) {
    assert_eq!(Some(error.span.offset as usize), text.find(place), "{text}: {error:?}");
    let said = format!("{} {:?}", error.message, error.help);
    assert!(said.contains(message) && !said.contains("s3cret"), "{text}: {error:?}");
}

#[test]
fn every_function_has_a_recorded_case() {
    let cases = include_str!("../../../tests/data/chart-cases.jsonl");
    let words: foldhash::HashSet<_> = cases.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let lacking: Vec<_> = engine(Options::HELM).functions.names().filter(|name| !words.contains(name)).collect();
    assert!(lacking.is_empty(), "{lacking:?}");
}

#[test]
fn errors_point_at_what_failed() {
    for (text, place, message) in [
        ("é\n{{ 1 }} {{ .Values.token | indent }}", "indent", "takes 2 arguments, not 1"),
        ("{{ 1 }}{{ .Values.a.b }}", ".Values", "`.Values.a` is not set"),
        ("{{ .Values.token | first }}", "first", "must be a list, not a string"),
        ("{{ 1 }}{{ required \"give a name\" .Values.name }}", "required", "give a name"),
        ("{{ 1 }}{{ tpl \"{{ 1 }}{{ 2 }}{{ fail `inner` }}\" . }}", "tpl", "inner"),
        ("{{ if 1 }}{{ end }}{{ with 1 }}", "{{ with", "has no `end`"),
        ("{{ 1 }} {{- end }}", "{{- end", "unexpected `end`"),
        ("{{ 1 }} {{ 2 }", "{{ 2", "never closed"),
        ("é\né{{ 1 | | 2 }}", "| 2", "invalid template"),
        ("{{ .Values.my-key }}", "-key", "use `index`"),
        ("{{ $name := 1 }}{{ $nmae }}", "$nmae", "did you mean `$name`?"),
        ("{{ if false }}{{ toJSon 1 }}{{ end }}", "toJSon", "did you mean `toJson`?"),
        ("{{ env \"HOME\" }}", "env", "cannot read the environment"),
        ("{{ b64dec .Values.token }}", "b64dec", "not base64"),
        ("{{ semver .Values.token }}", "semver", "not a semantic version"),
    ] {
        assert_fails_at(render(text).unwrap_err(), text, place, message);
    }
}

#[test]
fn a_missing_value_can_be_tested_but_not_printed() {
    let render = |text| render_with(Options { missing_key: MissingKey::Unprintable, ..UNITS }, Entropy::FIXED, text);
    let tested =
        "{{ .Values.x | default 1 }}{{ if .Values.x }}2{{ end }}{{ (.Values.x).y | empty }}{{ or .Values.x 3 }}";
    assert_eq!(render(tested).unwrap(), "1true3");
    for text in [
        "{{ .Values.greting }}",
        "{{ $a := .Values.greting }}{{ $a }}",
        "{{ .Values.greting | quote }}",
        "{{ .Values.greting | upper }}",
        "{{ printf `%s` .Values.greting }}",
        "{{ toYaml .Values.greting }}",
        "{{ .Values.greting.inner }}",
    ] {
        assert_fails_at(render(text).unwrap_err(), text, ".Values", "did you mean `greeting`?");
    }
    assert_eq!(render("{{ index .Values `a-b` | default 1 }}{{ index .Values `limits` `cpu` }}").unwrap(), "11");
    for (text, help) in [
        ("{{ index .Values `greting` }}", "did you mean `greeting`?"),
        ("{{ index .Values `limits` `cpus` | quote }}", "did you mean `cpu`?"),
        ("{{ index .Values `limit` `cpu` }}", "did you mean `limits`?"),
    ] {
        assert_fails_at(render(text).unwrap_err(), text, "index", help);
    }
    assert_eq!(render_with(UNITS, Entropy::FIXED, "{{ index .Values `greting` }}").unwrap(), "");
}

#[test]
fn delimiters_and_missing_keys_are_options() {
    let options = Options { delimiters: ["<<", ">>"], missing_key: MissingKey::Refused, ..Options::HELM };
    let render = |text| render_with(options, Entropy::FIXED, text);
    assert_eq!(render("{{ a }} <<- .Values.greeting ->> !").unwrap(), "{{ a }}hi!");
    assert!(render("<< .Values.x | default 1 >>").unwrap_err().message.contains("`.Values.x` is not set"));
}

#[test]
fn chance_and_time_are_inputs() {
    let text = "{{ randAlpha 20 }} {{ uuidv4 }} {{ genPrivateKey `ecdsa` }} {{ now | unixEpoch }}";
    let render = |entropy| render_with(UNITS, entropy, text).unwrap();
    assert_eq!(render(Entropy::FIXED), render(Entropy::FIXED));
    assert_ne!(render(Entropy::FIXED), render(Entropy::FIXED.for_part(&["other"])));
    assert_ne!(render(Entropy::real())[..20], render(Entropy::real())[..20]);
}

#[test]
fn stand_ins_for_keys_can_sign_and_be_read_again() {
    let text = "{{ $ca := genCA `a` 1 }}{{ $same := buildCustomCert (b64enc $ca.Cert) (b64enc $ca.Key) }}\
                {{ (genSignedCert `b` nil nil 1 $same).Cert }}{{ (genCAWithKey `c` 1 (genPrivateKey `rsa`)).Cert }}";
    assert_eq!(render_with(Options::HELM, Entropy::FIXED, text).unwrap().matches("BEGIN CERTIFICATE").count(), 2);
}

#[test]
fn data_that_an_include_returns_is_what_its_json_would_give() {
    for value in [
        ".Values",
        "dict `a` (list 1 nil (dict `b` (until 2))) `c` (concat) `d` .Values.none `e` (split `,` `x,y`)",
        "dict `a` 1 `b` (trunc 1 `é`) `c` (semver `1.2.3`)",
        "dict (trunc 1 `é`) 9007199254740993",
        "dict `a` 1 `b` (float64 `NaN`)",
        "list 1",
        "fromJson `null`",
    ] {
        let render = |call: &str| {
            let text = format!(
                "{{{{ define `data` }}}} {{{{ toJson . }}}}\n{{{{ end }}}}{{{{ $value := {value} }}}}{{{{ $data := {call} }}}}\
                 {{{{ $_ := set (default dict $data.limits) `changed` 1 }}}}{{{{ printf `%#v %#v %T` $data $value $data.b }}}}"
            );
            render_with(Options::HELM, Entropy::FIXED, &text).map_err(|error| error.message.clone())
        };
        assert_eq!(render("include `data` $value | fromJson"), render("include `data` $value | print | fromJson"));
    }
}

#[test]
fn what_is_remembered_follows_changes() {
    let render = |text| render_with(Options::HELM, Entropy::FIXED, text).unwrap();
    let reads = "{{ define `a` }}{{ (index . 0).n }}{{ end }}{{ $m := dict }}\
                 {{ range 3 }}{{ include `a` (list (set $m `n` .)) }}{{ end }}";
    assert_eq!(render(reads), "012");
    let draws = "{{ define `a` }}{{ randAlpha 20 }}{{ end }}{{ eq (include `a` (list 1)) (include `a` (list 1)) }}";
    assert_eq!(render(draws), "false");
    let returns = "{{ define `a` }}{{ dict `d` (list (dict `n` 0)) | toJson }}{{ end }}{{ range 3 }}\
                   {{ $d := first (index (include `a` (list 1) | fromJson) `d`) }}{{ $d.n }}{{ $_ := set $d `n` 1 }}\
                   {{ $d = first (include `a` (list 1) | fromJson).d }}{{ $d.n }}{{ $_ := set $d `n` 1 }}{{ end }}";
    assert_eq!(render(returns), "000000");
    let encodes = "{{ $inner := dict }}{{ $m := dict `a` (repeat 2000 `a`) `b` (list $inner) }}{{ range 6 }}\
                   {{ toJson (list $m) | trunc -6 }}{{ $_ := and (eq . 3) (set $inner `n` 1) }}{{ end }}";
    assert_eq!(render(encodes), "[{}]}]".repeat(4) + &":1}]}]".repeat(2));
}

#[test]
fn a_list_grows_in_linear_time_and_not_for_its_other_holders() {
    let text = "{{ $a := list 1 }}{{ $b := $a }}{{ range 20000 }}{{ $a = append $a . }}{{ $a = concat $a $b }}{{ end }}\
                {{ $b = append $b $b }}{{ len $a }} {{ $b }}";
    assert_eq!(render(text).unwrap(), "40001 [1 [1]]");
}

#[test]
fn the_recorder_leads_from_output_to_templates_and_values() {
    let files = Files::new("/".into());
    let source = SourceText::new(&files, "/values.yaml".as_ref(), VALUES.into());
    let values = Value::from(&yaml::parse_first(VALUES, source.start, yaml::Dialect::Config).unwrap());
    let text = "{{ define `a` }}x: 1\ncpu: {{ .cpu }}{{ end }}top:{{ include `a` .Values.limits | nindent 2 }}";
    let engine = engine(Options::HELM);
    let (template, mut run) = (engine.parse(text.as_bytes(), Span::NONE).unwrap(), Run::new(&engine, Entropy::FIXED));
    run.record(&files, values.as_map().unwrap());
    run.define("", &template).unwrap();
    let output = run.render(&template, &Value::record([("Values", values.clone())])).unwrap();
    let recording = run.take_recording();
    let origin = recording.origin(&output, output.len() - 1);
    let offsets: Vec<_> = origin.chain.iter().map(|span| Some(span.offset as usize)).collect();
    assert_eq!(offsets, [text.find(".cpu"), text.find("nindent")]);
    let cpu = Read { path: ".Values.limits.cpu".into(), span: source.start.plus(VALUES.find("1}").unwrap()) };
    assert_eq!(origin.reads, [cpu]);
    assert_eq!(
        Vec::from_iter(recording.reads.iter().map(|read| &*read.path)),
        [".Values.limits", ".Values.limits.cpu"]
    );
}

#[test]
fn values_can_be_changed_and_strings_are_bytes() {
    let text = "{{ range $i := 2000 }}{{ $_ := set $.Values (print $i) 1 }}{{ end }}{{ len .Values }}";
    assert_eq!(render(text).unwrap(), "2003");
    assert_eq!(render("{{ trunc 1 `é` | b64enc }} {{ b64dec `/w==` | len }}").unwrap(), "ww== 1");
}

#[test]
fn an_include_that_is_never_read_has_its_effects_and_makes_no_text() {
    let render = |text: &str| {
        let templates = "{{ define `inner` }}{{ $_ := set . `a` (include `word` 1) }}{{ toJson .large }}{{ end }}\
                         {{ define `outer` }}text{{ if true }}{{ include `inner` . }}{{ end }}{{ end }}\
                         {{ define `word` }}w{{ toJson . }}{{ end }}{{ define `fails` }}{{ fail `no` | toJson }}{{ end }}\
                         {{ $d := dict `large` 1 }}{{ range 40 }}{{ $_ := set $d `large` (list $d.large $d.large) }}{{ end }}";
        render_with(Options { work: Work::BRIEF, ..Options::HELM }, Entropy::FIXED, &format!("{templates}{text}"))
    };
    assert_eq!(render("<{{ $_ := include `outer` $d }}{{ $_ = include `outer` $d }}{{ $d.a }}>").unwrap(), "<w1>");
    assert_eq!(render("{{ $_ := include `word` 2 }}{{ $_ }}").unwrap(), "w2");
    assert_eq!(render("{{ $a := 0 }}{{ range 2 }}{{ $a }}{{ $a = include `word` 2 }}{{ end }}").unwrap(), "0w2");
    assert_eq!(render("{{ $_ := include `word` (list 1) }}{{ include `word` (list 1) }}").unwrap(), "w[1]");
    assert!(render("{{ $_ := include `fails` 1 }}").unwrap_err().message.contains("no"));
    assert_eq!(render("{{ $a := include `outer` $d }}{{ len $a }}").unwrap_err().code, Code::WorkLimit);
}

#[test]
fn a_list_that_is_kept_costs_twice_its_memory() {
    // 2^16 lists of two items take 7 MB, and a run may keep 10 MB.
    let shared = "{{ define `a` }}{{ toJson . }}{{ end }}{{ $a := 1 }}{{ range 16 }}{{ $a = list $a $a }}{{ end }}";
    for copy in ["deepCopy $a", "include `a` (dict `a` $a) | fromJson"] {
        let text = format!("{shared}{{{{ $one := {copy} }}}}{{{{ $other := {copy} }}}}");
        let error = render_with(Options { work: Work::BRIEF, ..Options::HELM }, Entropy::FIXED, &text).unwrap_err();
        assert_eq!(error.code, Code::WorkLimit);
    }
}

#[test]
fn growth_is_bounded() {
    let mebibyte = r#"{{ $m := repeat 1048576 "a" }}"#;
    for (text, message) in [
        (r#"{{ repeat 9000000000000000000 "ab" }}"#.into(), "64 MiB"),
        (r#"{{ indent 9000000000 "a" }}"#.into(), "64 MiB"),
        ("{{ until 9000000000 }}".into(), "64 MiB"),
        (format!("{mebibyte}{{{{ range 99 }}}}{{{{ $m }}}}{{{{ end }}}}"), "too much work"),
        (format!(r#"{mebibyte}{{{{ replace "a" $m $m }}}}"#), "64 MiB"),
        (format!("{mebibyte}{{{{ join $m (until 9999) }}}}"), "64 MiB"),
        (format!(r#"{mebibyte}{{{{ printf (repeat 9999 "%[1]s") $m }}}}"#), "too much work"),
        (format!(r#"{mebibyte}{{{{ regexReplaceAll "." (repeat 999 "a") $m }}}}"#), "too much work"),
        (format!(r#"{mebibyte}{{{{ regexMatch "(a?){{999}}b" $m }}}}"#), "too much work"),
        (r#"{{ $a := "a" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}"#.into(), "too much work"),
        ("{{ $a := 1 }}{{ range 99 }}{{ $a = list $a $a }}{{ end }}{{ $a }}".into(), "too much work"),
        ("{{ $a := 1 }}{{ range 50000 }}{{ $a = list $a }}{{ end }}{{ $a }}".into(), "levels deep"),
        (r#"{{ $d := dict }}{{ set $d "a" $d }}"#.into(), "contains itself"),
        (
            r#"{{ $top := dict }}{{ $d := $top }}{{ range 20000 }}{{ $d = (set $d "a" dict).a }}{{ end }}{{ $top }}"#
                .into(),
            "levels deep",
        ),
        ("{{ range 9000000000 }}{{ end }}".into(), "too much work"),
        ("{{ range 9999 }}{{ range 9999 }}{{ range 9999 }}{{ end }}{{ end }}{{ end }}".into(), "too much work"),
        (r#"{{ regexMatch (repeat 5000 "(a)") "a" }}"#.into(), "too much work"),
        (
            format!(
                "{{{{ $t := `{{{{ tpl . . }}}}{{{{ {}1{} }}}}` }}}}{{{{ tpl $t $t }}}}",
                "(".repeat(98),
                ")".repeat(98)
            ),
            "too deeply",
        ),
        ("{{ until 99999 | uniq }}".into(), "too much work"),
        (r#"{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}"#.into(), "too deeply"),
        (r#"{{ define "a" }}{{ tpl `{{ include "a" . }}` . }}{{ end }}{{ include "a" . }}"#.into(), "too deeply"),
        (
            r#"{{ define "a" }}{{ index (include "a" . | fromJson) "a" }}{{ end }}{{ include "a" . }}"#.into(),
            "too deeply",
        ),
        (r#"{{ $t := "{{ tpl . . }}" }}{{ tpl $t $t }}"#.into(), "too deeply"),
        (format!("{{{{ {}1{} }}}}", "(".repeat(99999), ")".repeat(99999)), "levels deep"),
        (format!("{{{{ if 0 }}}}{}{{{{ end }}}}", "{{ else if 0 }}".repeat(99999)), "levels deep"),
    ] {
        let text: String = text;
        let error = threads::with_pool(Some(1), || render(&text)).unwrap().map(|output| output.len()).unwrap_err();
        assert!(error.message.contains(message), "{text:.200}: {error:?}");
    }
}

#[test]
fn damaged_templates_fail_at_a_valid_offset() {
    let mut random = fastrand::Rng::with_seed(3);
    let pieces: Vec<char> = "{}()|\"'`\\$.-:=, 09é\n/*".chars().collect();
    let mut refused = 0;
    for case in include_str!("../../../tests/data/helm-cases.jsonl").lines() {
        let template =
            serde_json::from_str::<serde_json::Value>(case).unwrap()["template"].as_str().unwrap().to_owned();
        for _ in 0..40 {
            let mut letters: Vec<char> = template.chars().collect();
            for _ in 0..random.usize(1..4) {
                let index = random.usize(..letters.len());
                letters[index] = pieces[random.usize(..pieces.len())];
            }
            let text = String::from_iter(letters);
            if let Err(error) = render(&text) {
                assert!(text.is_char_boundary(error.span.offset as usize), "{text}: {error:?}");
                refused += 1;
            }
        }
    }
    assert!(refused > 1000);
}
