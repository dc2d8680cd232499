use std::sync::Arc;

use serde_json::json;

use super::*;

fn render_with(values: &serde_json::Value, text: &str) -> Result<String, TemplateError> {
    let hooks = Hooks {
        literal: Arc::new(|text| text.replace('$', "$$")),
        to_yaml: Arc::new(|value| yaml_serde::to_string(value).map_err(|error| error.to_string())),
        from_yaml: Arc::new(|text| yaml_serde::from_str(text).map_err(|error| error.to_string())),
    };
    let release = Release { name: "release-name".into(), namespace: "team".into(), revision: 1 };
    let read_file: ReadFile =
        Arc::new(|path| if path == "note.txt" { Ok("a note\n".into()) } else { Err(format!("no file {path}")) });
    Engine::new(values, &release, hooks).render(text, "backup", &read_file)
}

fn render(text: &str) -> Result<String, TemplateError> {
    render_with(&json!({"token": "s3cret", "limits": {"cpu": 1}}), text)
}

/// The outputs were recorded from Helm, and the `helm_functions` test checks them against it. Null is a refusal.
const HELM_CASES: &str = include_str!("../../tests/data/helm-cases.jsonl");

fn helm_cases() -> impl Iterator<Item = (String, Option<String>)> {
    let cases = HELM_CASES.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    cases.map(|case| (case["template"].as_str().unwrap().into(), case["output"].as_str().map(String::from)))
}

#[test]
fn gives_what_helm_gave() {
    let values = serde_json::from_str(include_str!("../../tests/data/helm-values.json")).unwrap();
    let mut differences = String::new();
    for (template, expected) in helm_cases() {
        let actual = render_with(&values, &template);
        if actual.as_ref().ok() != expected.as_ref() {
            differences += &format!("{template}\n  helm: {expected:?}\n  ours: {actual:?}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn offers_the_unit_name_and_literal() {
    assert_eq!(render(r#"{{ .Values._unit_name_ }} {{ literal "${A}" }}"#).unwrap(), "backup $${A}");
}

#[test]
fn errors_point_at_what_failed() {
    for (text, place, message) in [
        ("é\n{{ 1 }} {{ .Values.token | indent }}", "indent", "takes 2 arguments, not 1"),
        ("{{ upper (.Files.Get \"gone\") }}", ".Files", "no file gone"),
        ("{{ 1 }}{{ .Values.a.b }}", ".Values", "`.Values.a` is not set"),
        ("{{ .Values.token | first }}", "first", "must be a list, not a string"),
        ("{{ 1 }}{{ required \"give a name\" .Values.name }}", "required", "give a name"),
        ("{{ 1 }}{{ tpl \"{{ 1 }}{{ 2 }}{{ fail `inner` }}\" . }}", "tpl", "inner"),
        ("{{ if 1 }}{{ end }}{{ with 1 }}", "{{ with", "has no `end`"),
        ("{{ 1 }} {{- end }}", "{{- end", "unexpected `end`"),
        ("{{ 1 }} {{ 2 }", "{{ 2", "never closed"),
        ("é\né{{ 1 | | 2 }}", "| 2", "invalid template"),
        ("{{ .Files.Glob \"*\" }}", ".Files", "not supported"),
        ("{{ .Chart.Name }}", ".Chart", "not supported"),
        ("{{ set .Values.limits \"cpu\" 2 }}", "set", "deepCopy"),
        ("{{ trunc 1 \"é\" }}", "trunc", "cut a character"),
        ("{{ b64dec .Values.token }}", "b64dec", "not base64"),
    ] {
        let error = render(text).unwrap_err();
        assert_eq!(Some(error.offset), text.find(place), "{text}: {error:?}");
        assert!(error.message.contains(message) && !error.message.contains("s3cret"), "{text}: {error:?}");
    }
}

#[test]
fn an_unknown_function_is_refused_even_where_it_is_not_reached() {
    for text in ["{{ if false }}{{ lookup 1 }}{{ end }}", "{{ define \"a\" }}{{ or 1 (lookup).b }}{{ end }}"] {
        let error = render(text).unwrap_err();
        assert_eq!(Some(error.offset), text.find("lookup"));
        assert!(error.help.unwrap().contains("`helm template | unitize render -f -`"));
    }
    assert!(render("{{ toJSon 1 }}").unwrap_err().help.unwrap().contains("did you mean `toJson`"));
}

#[test]
fn merging_leaves_shared_values_alone() {
    let text = r#"{{ mergeOverwrite (dict) .Values (dict "limits" (dict "cpu" 2)) | dig "limits" "cpu" 0 }}"#;
    assert_eq!(render(&format!("{text} {{{{ .Values.limits.cpu }}}}")).unwrap(), "2 1");
}

#[test]
fn growth_is_bounded() {
    let mebibyte = r#"{{ $m := repeat 1048576 "a" }}"#;
    for (text, message) in [
        (r#"{{ repeat 9000000000000000000 "ab" }}"#.into(), "16 MiB"),
        (r#"{{ indent 9000000000 "a" }}"#.into(), "16 MiB"),
        ("{{ until 9000000000 }}".into(), "16 MiB"),
        (format!("{mebibyte}{{{{ range 17 }}}}{{{{ $m }}}}{{{{ end }}}}"), "16 MiB"),
        (format!(r#"{mebibyte}{{{{ replace "a" $m $m }}}}"#), "16 MiB"),
        (format!("{mebibyte}{{{{ join $m (until 9999) }}}}"), "16 MiB"),
        (format!(r#"{mebibyte}{{{{ printf (repeat 9999 "%[1]s") $m }}}}"#), "16 MiB"),
        (format!(r#"{mebibyte}{{{{ regexReplaceAll "." (repeat 999 "a") $m }}}}"#), "16 MiB"),
        (format!(r#"{mebibyte}{{{{ regexMatch "(a?){{999}}b" $m }}}}"#), "too much work"),
        (r#"{{ $a := "a" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}"#.into(), "`print`"),
        ("{{ $a := 1 }}{{ range 99 }}{{ $a = list $a $a }}{{ end }}".into(), "`list`"),
        ("{{ $a := 1 }}{{ range 9999 }}{{ $a = list $a }}{{ end }}".into(), "levels deep"),
        (r#"{{ $d := dict }}{{ set $d "a" $d }}"#.into(), "contains itself"),
        (
            r#"{{ $top := dict }}{{ $d := $top }}{{ range 30000 }}{{ $d = (set $d "a" dict).a }}{{ end }}{{ $top }}"#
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
        (r#"{{ $t := "{{ tpl . . }}" }}{{ tpl $t $t }}"#.into(), "too deeply"),
        (format!("{{{{ {}1{} }}}}", "(".repeat(99999), ")".repeat(99999)), "depth"),
        (format!("{{{{ if 0 }}}}{}{{{{ end }}}}", "{{ else if 0 }}".repeat(99999)), "levels deep"),
    ] {
        let text: String = text;
        let error = render(&text).map(|output| output.len()).unwrap_err();
        assert!(error.message.contains(message), "{text:.200}: {error:?}");
    }
}

#[test]
fn damaged_templates_fail_at_a_valid_offset() {
    let mut random = fastrand::Rng::with_seed(3);
    let pieces: Vec<char> = "{}()|\"'`\\$.-:=, 09é\n/*".chars().collect();
    let mut refused = 0;
    for (template, _) in helm_cases() {
        for _ in 0..40 {
            let mut letters: Vec<char> = template.chars().collect();
            for _ in 0..random.usize(1..4) {
                let index = random.usize(..letters.len());
                letters[index] = pieces[random.usize(..pieces.len())];
            }
            let text = String::from_iter(letters);
            if let Err(error) = render(&text) {
                assert!(text.is_char_boundary(error.offset), "{text}: {error:?}");
                refused += 1;
            }
        }
    }
    assert!(refused > 1000);
}
