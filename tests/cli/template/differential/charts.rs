//! A chart with subcharts, and the values that a user gives it. Keys come from a few, so that they meet.

use fastrand::Rng;

use crate::support::Scratch;

const SCALARS: &str = r#"~ ; null ; true ; no ; 0 ; 1 ; -1.5 ; 1000000 ; 0755 ; 1e-7 ; 12345678901234567890 ; "" ; x ; "y" ; '1' ; 1:20 ;
    2001-02-03 ; "a\nb" ; "a \nb\n\n" ; " é🚀" ; "a: b #c" ; '- {x}' ; [] ; {} ; "<&>\t" ;
    "a rather long text, of many words, that runs past the column at which the printer starts to fold it""#;
const SETTINGS: &str = r"--set a=1 ; --set a.b=null ; --set b={x,2} ; --set c[1].a=true ; --set db.a=null ; --set db.b.c=0 ;
    --set global.a.b=x ; --set db.first=false ; --set tags.t=false ; --set-string b=1 ; --set-json map.c={} ; --set db=null ;
    --set-literal c=a,b\ ; --set-file a=web/note.txt ; --set map.a\.b=1.5 ; --kube-version 1.30 ; --namespace shop";

/// Each chart prints its values before a generated template can change them, since that name sorts last.
const SHOW: &str = "kind: Values\nchart: {{ .Chart.Name }}\nvalues:{{ toYaml .Values | nindent 2 }}\n";

fn one_of<'a>(choices: &'a str, random: &mut Rng) -> &'a str {
    random.choice(choices.split(" ;").map(str::trim).collect::<Vec<_>>()).unwrap()
}

fn some_of<T>(items: impl IntoIterator<Item = T>, random: &mut Rng) -> Vec<T> {
    items.into_iter().filter(|_| random.bool()).collect()
}

fn value(depth: usize, random: &mut Rng) -> String {
    match random.u8(..if depth == 0 { 3 } else { 7 }) {
        0..3 => one_of(SCALARS, random).to_owned(),
        3 => list(depth - 1, random),
        _ => format!("{{{}}}", entries(depth - 1, random).join(", ")),
    }
}

fn list(depth: usize, random: &mut Rng) -> String {
    format!("[{}]", (0..random.u8(..4)).map(|_| value(depth, random)).collect::<Vec<_>>().join(", "))
}

fn entries(depth: usize, random: &mut Rng) -> Vec<String> {
    some_of(["a", "b", "c"], random).into_iter().map(|key| format!("{key}: {}", value(depth, random))).collect()
}

/// Lines of a values file, with a map under some of `tables`.
fn values(tables: &[&str], random: &mut Rng) -> String {
    let mut lines = entries(2, random);
    for table in some_of(tables, random) {
        let mut inner = entries(2, random);
        inner.extend(some_of([format!("enabled: {}", random.u8(..4) > 0)], random));
        inner.extend(some_of([format!("global: {{{}}}", entries(1, random).join(", "))], random));
        lines.push(format!("{table}: {{{}}}", inner.join(", ")));
    }
    lines.extend(some_of([format!("tags: {{t: {}}}", random.bool())], random));
    lines.join("\n") + "\n"
}

fn dependency(name: &str, alias: &str, random: &mut Rng) -> String {
    let key = if alias.is_empty() { name } else { alias };
    let condition = format!("condition: '{key}.first,{key}.enabled'");
    let optional =
        [&condition, "tags: [t]", "import-values: [a, {child: b, parent: c}, {child: exports, parent: a.b}]"];
    format!("{{name: {name}, version: 1.x, alias: '{alias}', {}}}", some_of(optional, random).join(", "))
}

fn write_chart(scratch: &Scratch, folder: &str, dependencies: &[String], values: &str) {
    let name = folder.rsplit('/').next().unwrap();
    let listed =
        if dependencies.is_empty() { String::new() } else { format!("dependencies: [{}]\n", dependencies.join(", ")) };
    scratch.write(&format!("{folder}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n{listed}"));
    scratch.write(&format!("{folder}/values.yaml"), values);
    scratch.write(&format!("{folder}/templates/values.yaml"), SHOW);
}

/// Returns the arguments of `template`.
pub fn write(scratch: &Scratch, random: &mut Rng) -> Vec<String> {
    let typed =
        format!("text: web app\nnumber: 2.5\nlist: {}\nmap: {{{}}}\n", list(1, random), entries(1, random).join(", "));
    let listed = [dependency("db", "", random), dependency("db", "cache", random)];
    write_chart(scratch, "web", &some_of(listed, random), &(typed + &values(&["global", "db", "cache"], random)));
    let listed = [dependency("disk", "", random)];
    write_chart(scratch, "web/charts/db", &some_of(listed, random), &values(&["global", "disk", "exports"], random));
    write_chart(scratch, "web/charts/db/charts/disk", &[], &values(&["global", "exports"], random));
    scratch.write("web/templates/_echo.tpl", "{{ define `echo` }}{{ . }}{{ end }}");
    scratch.write("web/note.txt", "a note\nof two lines\n");
    let mut arguments = vec!["web".to_owned()];
    for file in some_of(["one.yaml", "two.yaml"], random) {
        scratch.write(file, values(&["global", "db", "cache"], random));
        arguments.extend(["-f".into(), file.into()]);
    }
    for _ in 0..random.u8(..3) {
        arguments.extend(one_of(SETTINGS, random).split(' ').map(String::from));
    }
    arguments
}
