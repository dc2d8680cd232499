//! The formats of `diff`.

use crate::fixtures::{config_map, job, object, one_unit, secret, substituting, unit};
use crate::support::{Scratch, assert_golden, assert_mentions, objects, run};

const FORMATS: [&str; 5] = ["text", "unified", "markdown", "patch", "json"];

fn script(middle: &str) -> String {
    let lines: String = (1..=12)
        .map(|number| format!("    {}\n", if number == 8 { middle.into() } else { format!("echo {number}") }))
        .collect();
    object("v1", "ConfigMap", "'${NAME}-script'", &format!("data:\n  run.sh: |\n{lines}"))
}

fn changed(old: &str, new: &str) -> Scratch {
    let scratch = one_unit(old, &substituting("NAME: web"));
    scratch.commit_all();
    scratch.write("app/objects.yaml", new);
    scratch
}

#[test]
fn a_change_that_objects_and_units_share_is_shown_once_and_after_a_refusal() {
    let maps = |unit: &str| config_map(&format!("{unit}-a"), "k: old") + &config_map(&format!("{unit}-b"), "k: old");
    let units = ["one", "two", "three"].map(|name| unit(name, "")).concat();
    let (one, two, three) = (maps("one"), maps("two"), job("web", "args: [old]"));
    let scratch =
        Scratch::new(&[("flux.yaml", &units), ("one/a.yaml", &one), ("two/a.yaml", &two), ("three/a.yaml", &three)]);
    scratch.commit_all();
    ["one", "two"].iter().for_each(|name| scratch.edit(&format!("{name}/a.yaml"), "old", "fresh"));
    scratch.edit("three/a.yaml", "old", "other");
    for format in ["text", "markdown"] {
        let text = scratch.on_flux(&format!("diff -o {format}")).findings();
        assert_eq!(text.matches("fresh").count(), 1, "{text}");
        assert_mentions(
            &text,
            &["one, two", "the same in 3 more objects: ConfigMap/one-b, ConfigMap/two-a, ConfigMap/two-b"],
        );
        assert!(text.find("Job/web") < text.find("ConfigMap/one-a"), "{text}");
    }
    assert_eq!(scratch.on_flux("diff -o json").json().as_array().unwrap().len(), 5);
}

#[test]
fn each_format_is_golden() {
    let old = [job("web", "args: [a]"), script("date"), config_map("gone", ""), secret("login", "user: me, key: one")];
    let new = [
        job("web", "args: [b]"),
        script("uptime"),
        config_map("fresh", "a: ''"),
        secret("login", "user: me, key: two"),
    ];
    let scratch = changed(&old.concat(), &new.concat());
    for format in FORMATS {
        assert_golden(&format!("diff/{format}.txt"), &scratch.on_flux(&format!("diff -o {format}")).findings());
    }
}

#[test]
fn colour_comes_only_when_asked_for_or_on_a_terminal() {
    let scratch = changed(&script("date"), &script("echo '\\e[2J'"));
    assert!(!scratch.on_flux("diff").findings().contains('\x1b'));
    let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
    command.args(["diff", "-f", "flux.yaml", "--color", "always"]).env("NO_COLOR", "1");
    assert_mentions(&run(&mut command, "").findings(), &["\x1b[31m-     date"]);
}

#[test]
fn patches_make_the_base_render_the_working_tree() {
    let old = [job("'${NAME}'", "args: [a, b, c]"), script("date")].concat();
    let scratch = changed(&old, &[job("'${NAME}'", "args: [c], tty: true"), script("echo $${HOME} $$$$")].concat());
    let (expected, patches) = (scratch.on_flux("render").success(), scratch.on_flux("diff -o patch").findings());
    scratch.write("app/objects.yaml", old);
    scratch.write("flux.yaml", unit("app", &format!("{}patches:\n{patches}", substituting("NAME: web"))));
    assert_eq!(objects(&patches)[0].as_array().unwrap().len(), 2);
    assert_eq!(scratch.on_flux("render").success(), expected);
}

#[test]
fn markdown_is_short_enough_and_nothing_leaves_its_fence() {
    let many = |text: &str| -> String {
        let data = |number| format!(r#"a: "```\n</details>\n````````\n{}""#, format!("{text} {number}\\n").repeat(40));
        (0..400).map(|number| config_map(&format!("'@team|<b>`{number}'"), &data(number))).collect()
    };
    let text = changed(&many("one"), &many("two")).on_flux("diff -o markdown").findings();
    assert!(text.chars().count() < 65_536);
    assert_mentions(&text, &["400 objects in 1 unit", "left out for length"]);
    let mut fence = None;
    for line in text.lines() {
        let ticks = line.trim_start().chars().take_while(|c| *c == '`').count();
        match fence {
            Some(opening) if ticks >= opening => fence = None,
            Some(_) => {}
            None if ticks >= 3 => fence = Some(ticks),
            None => assert!(!line.contains("@team") && !line.contains("<b>") && !line.contains("two"), "{line}"),
        }
    }
    assert_eq!(fence, None);
}

#[test]
fn a_huge_object_does_not_crowd_the_next_out_of_the_markdown() {
    let objects = |text: &str| {
        config_map("huge", &format!(r#"a: "{}""#, format!("{text}\\n").repeat(20_000)))
            + &config_map("small", &format!("b: {text}"))
    };
    let text = changed(&objects("one"), &objects("two")).on_flux("diff -o markdown").findings();
    assert!(text.len() < 65_536);
    assert_mentions(&text, &["[cut for length]\n@@ update ConfigMap/small @@\n    data.b\n-     one\n+     two\n"]);
}

#[test]
fn no_format_shows_a_secret() {
    let scratch = one_unit("", "");
    let write = |password: &str| {
        let source = secret("login, namespace: flux", &format!("PASSWORD: {password}"));
        scratch.write("flux.yaml", unit("app", "postBuild: {substituteFrom: [{kind: Secret, name: login}]}") + &source);
        let own = secret("own", &format!("key: {password}"))
            + &secret(&format!("n{}", password.len()), &format!("a: {password}"));
        scratch.write("app/objects.yaml", config_map("web", "url: 'db://${PASSWORD^^}@host'") + &own);
    };
    write("hunter2");
    scratch.commit_all();
    write("opensesame");
    for format in FORMATS {
        let text = scratch.on_flux(&format!("diff -o {format}")).findings().to_lowercase();
        assert_mentions(&text, &["url", "key"]);
        assert!(!text.contains("hunter2") && !text.contains("opensesame") && !text.contains("unitizesecret"), "{text}");
    }
}

#[test]
fn a_value_copied_out_of_a_secret_stays_masked() {
    let replacement = "replacements:\n- source: {kind: Secret, fieldPath: stringData.key}\n  \
                       targets: [{select: {kind: Job}, fieldPaths: [spec.template.spec.containers.0.args.0]}]";
    let var =
        "vars: [{name: KEY, objref: {apiVersion: v1, kind: Secret, name: own}, fieldref: {fieldPath: stringData.key}}]";
    for (copying, [old, new]) in [(replacement, ["hunter2", "hunter3"]), (var, ["hun2", "hun3"])] {
        let scratch = one_unit(&(job("web", "args: ['-p=$(KEY)']") + &secret("own", &format!("key: {old}"))), "");
        scratch.write("app/kustomization.yaml", format!("resources: [objects.yaml]\n{copying}"));
        scratch.commit_all();
        scratch.edit("app/objects.yaml", old, new);
        assert_mentions(&scratch.on_flux("render").success().replace("key: ", ""), &[new]);
        for command in ["diff", "explain app Job/web", "explain app Job/web spec.template"] {
            let text = scratch.on_flux(command).stdout;
            assert!(text.contains("***") && !text.contains("hun"), "{text}");
        }
    }
}
