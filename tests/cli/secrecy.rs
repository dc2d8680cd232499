//! No command but `render` and `export` shows a secret, whatever state the input is in.

use crate::fixtures::{config_map, object, one_unit, secret, substituting, unit};
use crate::support::{Scratch, assert_mentions};

/// Any six characters in a row of a secret are a leak.
const MARKER: &str = "zq7xk9vw3jy5";

/// Every way to print something about the unit `app` and its Secret `login`.
const COMMANDS: [&str; 13] = [
    "check -v",
    "check -o json",
    "check -o github",
    "check -o sarif",
    "diff",
    "diff -o unified",
    "diff -o markdown",
    "diff -o patch",
    "diff -o json",
    "list",
    "render -o name",
    "explain app",
    "explain app Secret/login",
];

#[track_caller]
fn assert_keeps_secret(scratch: &Scratch, commands: &[&str], context: &str) {
    for command in commands {
        let outcome = scratch.on_flux(&format!("{command} -r --offline"));
        let text = outcome.stdout + &outcome.stderr;
        assert!((0..=2).contains(&outcome.status), "{command}: {text}\n{context}");
        let leak = (0..=MARKER.len() - 6).map(|at| &MARKER[at..at + 6]).find(|part| text.contains(part));
        assert_eq!(leak, None, "{command}:\n{text}\n{context}");
    }
}

/// The files that hold a Secret's value, by their paths.
fn hiding_places() -> Vec<Vec<(&'static str, String)>> {
    let head = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\n  namespace: apps\n";
    let generator = "generatorOptions: {disableNameSuffixHash: true}\nsecretGenerator:\n- name: login\n";
    let patch = format!(
        "resources:\n- login.yaml\npatches:\n- patch: |\n    kind: Secret\n    apiVersion: v1\n    metadata: {{name: login, namespace: apps}}\n    stringData:\n      password: {MARKER}\n"
    );
    vec![
        vec![("app/login.yaml", format!("{head}stringData:\n  user: admin\n  password: {MARKER}\n"))],
        vec![("app/login.yaml", format!("{head}data:\n  user: YWRtaW4=\n  password: \"{MARKER}\"\n"))],
        vec![("app/login.yaml", format!("{head}stringData:\n  key: |\n    begin\n    {MARKER}\n    end\n"))],
        vec![("app/login.yaml", format!("{head}stringData: {{user: admin, password: {MARKER}}}\n"))],
        vec![("app/kustomization.yaml", format!("{generator}  literals:\n  - password={MARKER}\n"))],
        vec![
            ("app/login.env", format!("user=admin\npassword={MARKER}\n")),
            ("app/kustomization.yaml", format!("{generator}  envs: [login.env]\n")),
        ],
        vec![("app/kustomization.yaml", patch), ("app/login.yaml", format!("{head}stringData:\n  password: none\n"))],
    ]
}

/// One slip of the hand: in a line, or with a whole one.
fn damage(text: &str, random: &mut fastrand::Rng) -> String {
    const STRAYS: [&str; 18] =
        [":", ": ", " ", "\t", "\"", "'", "[", "{", "}", "*", "&", "!", "!!", "#", "$", "${", "- ", "\n"];
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    let secret_line = lines.iter().position(|line| line.contains(MARKER)).unwrap_or(0);
    let at = if random.bool() { secret_line } else { random.usize(..lines.len()) };
    let column = match lines[at].find(MARKER) {
        Some(start) if random.bool() => start - random.usize(..=start.min(2)),
        _ => random.usize(..=lines[at].len()),
    };
    match random.u8(..9) {
        0 => drop(lines.remove(at)),
        1 => lines.insert(at, lines[at].clone()),
        2 => lines[at] = lines[at].trim_start().into(),
        3 => lines[at].insert_str(0, "  "),
        4 => lines.insert(at, "---".into()),
        5 if column < lines[at].len() => drop(lines[at].remove(column)),
        _ => lines[at].insert_str(column, random.choice(STRAYS).unwrap()),
    }
    lines.join("\n") + "\n"
}

#[test]
fn a_damaged_secret_stays_secret() {
    let rounds = std::env::var("UNITIZE_TEST_ROUNDS").map_or(25, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(12);
    for files in hiding_places() {
        let scratch = Scratch::new(&[("flux.yaml", &unit("app", &substituting("A: a")))]);
        files.iter().for_each(|(path, text)| scratch.write(path, text));
        scratch.commit_all();
        let (path, text) = &files[0];
        scratch.write(path, text.replace(MARKER, &format!("{MARKER}-new")));
        assert_mentions(&scratch.on_flux("diff").findings(), &["***"]);
        assert_keeps_secret(&scratch, &COMMANDS, text);
        for _ in 0..rounds {
            let damaged = damage(text, &mut random);
            scratch.write(path, &damaged);
            let others = random.choose_multiple(COMMANDS, 2);
            assert_keeps_secret(&scratch, &[&["check", "diff"], &others[..]].concat(), &damaged);
        }
    }
}

/// `root` defines `app`, whose spec has `lines` with the marker in them.
fn child_with(lines: &str) -> Scratch {
    let scratch = Scratch::new(&[
        ("flux.yaml", &unit("root", "")),
        ("root/app.yaml", &unit("app", &lines.replace(MARKER, "before"))),
        ("app/login.yaml", &secret("login", "password: '${PASSWORD:-none}'")),
    ]);
    scratch.commit_all();
    scratch.write("root/app.yaml", unit("app", lines));
    scratch
}

#[test]
fn what_a_child_puts_into_a_secret_is_secret_in_its_spec() {
    let by_name = format!(
        "patches:\n- patch: '{{kind: Secret, apiVersion: v1, metadata: {{name: login}}, data: {{a: {MARKER}}}}}'"
    );
    let by_target =
        format!("patches:\n- target: {{kind: Secret}}\n  patch: '- {{op: add, path: /data, value: {{a: {MARKER}}}}}'");
    for lines in [substituting(&format!("PASSWORD: {MARKER}, UNUSED: shown")), by_name, by_target] {
        let scratch = child_with(&lines);
        assert_mentions(&scratch.on_flux("diff -r").findings(), &["update Kustomization/flux/app", "*** (after)"]);
        assert_keeps_secret(&scratch, &[&COMMANDS[..], &["explain root Kustomization/app"]].concat(), &lines);
    }
}

#[test]
fn a_variable_that_is_handed_down_into_a_secret_is_secret_at_the_top() {
    let scratch = child_with(&substituting("PASSWORD: '${TOP}'"));
    scratch.write("flux.yaml", unit("root", &substituting(&format!("TOP: {MARKER}, UNUSED: shown"))));
    assert_keeps_secret(&scratch, &[&COMMANDS[..], &["explain root"]].concat(), "");
    assert_mentions(&scratch.on_flux("explain root -r").success(), &["UNUSED = \"shown\""]);
}

#[test]
fn a_secret_inside_another_object_is_one_too() {
    let holder = |value| {
        let rest = format!(
            "spec: {{extra: [{{kind: Secret, data: {{a: {value}}}}}], from: {{kind: Secret, name: name-{}}}}}",
            value == MARKER
        );
        object("example.com/v1", "Bundle", "web", &rest)
    };
    let scratch = one_unit(&holder("old"), "");
    scratch.commit_all();
    scratch.write("app/objects.yaml", holder(MARKER));
    assert_mentions(&scratch.on_flux("diff").findings(), &["spec.extra[0].data.a", "name-true"]);
    assert_keeps_secret(&scratch, &[&COMMANDS[..], &["explain app Bundle/web"]].concat(), "");
}

#[test]
fn a_literal_that_moves_into_a_secret_is_not_shown_on_its_way() {
    let scratch = one_unit(&config_map("web", &format!("password: {MARKER}")), "");
    scratch.commit_all();
    scratch.write(
        "app/objects.yaml",
        config_map("web", "password: '${A}'") + &secret("vars, namespace: flux", "A: other"),
    );
    scratch.write("flux.yaml", unit("app", "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"));
    assert_keeps_secret(&scratch, &COMMANDS, "");
}
