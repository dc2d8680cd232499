//! Charts that would take all time or all memory.

use super::Files;
use super::generated::chart;

const TEMPLATES: [(&str, &str); 11] = [
    (
        "A recursion that forks",
        "{{ define `a` }}{{ if lt . 60 }}{{ include `a` (add1 .) }}{{ include `a` (add1 .) }}{{ end }}{{ end }}{{ include `a` 0 }}",
    ),
    ("A recursion without end", "{{ define `a` }}{{ tpl `{{ include \"a\" . }}` . }}{{ end }}{{ include `a` . }}"),
    ("A string that doubles", "{{ $a := `a` }}{{ range 99 }}{{ $a = cat $a $a }}{{ end }}"),
    ("A list that doubles", "{{ $a := list 1 }}{{ range 99 }}{{ $a = concat $a $a }}{{ end }}"),
    ("Shared lists, as YAML", "{{ $a := 1 }}{{ range 99 }}{{ $a = list $a $a }}{{ end }}{{ toYaml $a }}"),
    ("Shared lists, as JSON", "{{ $a := `a` }}{{ range 99 }}{{ $a = list $a $a }}{{ end }}{{ toJson $a }}"),
    ("Shared lists, copied", "{{ $a := 1 }}{{ range 99 }}{{ $a = list $a $a }}{{ end }}{{ $_ := deepCopy $a }}"),
    (
        "Shared lists, returned",
        "{{ define `a` }}{{ toJson . }}{{ end }}{{ $a := 1 }}{{ range 99 }}{{ $a = list $a $a }}{{ end }}{{ include `a` (dict `a` $a) | fromJson }}",
    ),
    (
        "Shared maps, returned",
        "{{ define `a` }}{{ toJson . }}{{ end }}{{ $a := 1 }}{{ range 99 }}{{ $a = dict `a` $a `b` $a }}{{ end }}{{ include `a` $a | fromJson }}",
    ),
    ("Output of many values", "{{ range 60 }}{{ repeat 200000 `- []\n` }}{{ end }}"),
    ("Output of many documents", "{{ range 60 }}{{ repeat 100000 `---\na: 1\n` }}{{ end }}"),
];

/// Each runs without end, with a long string, a long list and a large map at hand.
const LOOPS: [(&str, &str); 25] = [
    ("An empty loop", ""),
    ("A loop of calls", "{{ $_ := eq (add 1 2) (int `3`) }}"),
    ("A loop of printf", "{{ $_ := printf `%v %d %q` 1.5 $i `a` }}"),
    ("A loop of tpl", "{{ $_ := tpl (print `{{ ` $i ` }}`) $ }}"),
    ("A loop of patterns", "{{ $_ := regexMatch (print `(a|b)+` $i) `a` }}"),
    ("A loop of matches", "{{ $_ := regexReplaceAll `(a)` $text `$1` }}"),
    ("A loop of searches", "{{ $_ := has `absent` $list }}"),
    ("A loop of sorts", "{{ $_ := sortAlpha $list }}"),
    ("A loop of hashes", "{{ $_ := sha512sum $text }}"),
    ("A loop of toYaml", "{{ $_ := toYaml $map }}"),
    ("A loop of JSON", "{{ $_ := toJson $list | fromJsonArray }}"),
    ("A loop of merges", "{{ $_ := mergeOverwrite dict $map }}"),
    ("A loop of versions", "{{ $_ := semverCompare `>=1.2` `1.3.0` }}"),
    ("A loop of dates", "{{ $_ := now | date `2006-01-02` }}"),
    ("A loop of unread includes", "{{ $_ := include `unread` $map }}"),
    ("A map that grows", "{{ $_ := set $map (print $i) 1 }}"),
    ("Kept dicts", "{{ $kept = dict `a` $kept }}"),
    ("Kept lists", "{{ $kept = list $kept (append $list 1) }}"),
    (
        "Kept wide lists",
        "{{ $kept = list $kept 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 }}",
    ),
    ("Kept chunks", "{{ $kept = list $kept (chunk 1 $list) }}"),
    ("Kept strings", "{{ $kept = list $kept (print $text $i) }}"),
    ("Kept copies", "{{ $kept = list $kept (deepCopy $map) }}"),
    ("Kept parts of a map", "{{ $kept = list $kept (omit $map `1`) }}"),
    ("Kept merges", "{{ $kept = list $kept (mergeOverwrite dict $map) }}"),
    ("Kept YAML", "{{ $kept = list $kept (fromYaml `{a: [1, 2, {b: c}], d: e}`) }}"),
];

const AT_HAND: &str = "{{ define `unread` }}text {{ toJson . }}{{ end }}\
                       {{ $text := repeat 100000 `a` }}{{ $list := until 10000 | toStrings }}{{ $kept := 0 }}\
                       {{ $map := dict }}{{ range $list }}{{ $_ := set $map . . }}{{ end }}";

pub fn charts() -> Vec<(&'static str, Files)> {
    let endless = |body| format!("{AT_HAND}{{{{ range $i := 9000000000 }}}}{body}{{{{ end }}}}");
    let mut charts = Vec::from(TEMPLATES.map(|(name, template)| (name, chart("web", "", template))));
    charts.extend(LOOPS.map(|(name, body)| (name, chart("web", "", &endless(body)))));
    let laughs: String = (1..30).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}, *a{0}]\n", at - 1)).collect();
    charts.push(("Aliases in values", chart("web", &format!("a0: &a0 x\n{laughs}"), "")));
    charts.extend([("A schema that forks", forking_schema()), ("Aliases of subcharts", multiplied_subcharts())]);
    charts
}

fn forking_schema() -> Files {
    let level =
        |at| format!(r##""{at}": {{"allOf": [{{"$ref": "#/$defs/{0}"}}, {{"$ref": "#/$defs/{0}"}}]}}, "##, at + 1);
    let schema =
        format!(r##"{{"$ref": "#/$defs/0", "$defs": {{{}"60": {{}}}}}}"##, (0..60).map(level).collect::<String>());
    [chart("web", "", ""), vec![("values.schema.json".into(), schema)]].concat()
}

/// Ten levels, each of which has the next under ten names.
fn multiplied_subcharts() -> Files {
    let aliases: String = (0..10).map(|at| format!("- {{name: web, version: 1.0.0, alias: a{at}}}\n")).collect();
    let level = |depth: usize| {
        let mut files = chart("web", "a: 1", "a: 1");
        if depth < 10 {
            files[0].1 += &format!("dependencies:\n{aliases}");
        }
        files.into_iter().map(move |(path, text)| ("charts/web/".repeat(depth) + &path, text))
    };
    (0..=10).flat_map(level).collect()
}
