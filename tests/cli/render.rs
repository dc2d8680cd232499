//! `render` and `list` on Flux Kustomizations.

use serde_json::json;

use crate::fixtures::{config_map, job, object, one_unit, rows, secret, substituting, unit};
use crate::support::{Scratch, assert_golden, assert_mentions, run};

/// `web` depends on `data`, and both have the Namespace.
fn two_units() -> Scratch {
    let namespace = object("v1", "Namespace", "shop", "");
    Scratch::new(&[
        ("flux.yaml", &(unit("web", "dependsOn: [{name: data}, {name: unknown}]") + &unit("data", ""))),
        ("web/objects.yaml", &[job("web", ""), config_map("web", ""), namespace.clone()].concat()),
        ("data/objects.yaml", &(config_map("data", "") + &namespace)),
    ])
}

fn names(scratch: &Scratch, flags: &str) -> String {
    scratch.on_flux(&format!("render -o name {flags}")).success().trim().replace('\n', " ")
}

#[test]
fn apply_order_has_namespaces_then_dependencies_then_kinds() {
    assert_eq!(names(&two_units(), ""), "namespace/shop configmap/data configmap/web job.batch/web");
    assert_eq!(names(&two_units(), "flux/web"), "namespace/shop configmap/web job.batch/web");
}

#[test]
fn source_order_merges_nothing() {
    let expected = "job.batch/web configmap/web namespace/shop configmap/data namespace/shop";
    assert_eq!(names(&two_units(), "--order source"), expected);
}

#[test]
fn every_way_in_and_out_gives_the_same_objects() {
    let scratch = two_units();
    let expected = scratch.on_flux("render").success();
    assert_eq!(scratch.on_flux("render -j 1").success(), expected);
    assert_eq!(scratch.line("render -f .").success(), expected);
    assert_eq!(scratch.unitize_with_input(&["render", "-f", "-"], &scratch.read("flux.yaml")).success(), expected);
    let mut from_below = scratch.command(env!("CARGO_BIN_EXE_unitize"));
    from_below.current_dir(scratch.path("web")).args(["render", "-f", "../flux.yaml"]);
    assert_eq!(run(&mut from_below, "").success(), expected);
    let list = json!({"apiVersion": "v1", "kind": "List", "items": crate::support::objects(&expected)});
    assert_eq!(scratch.on_flux("render -o json").json(), list);
}

#[test]
fn list_shows_paths_dependencies_and_derived_names() {
    let scratch = two_units();
    scratch.edit("flux.yaml", "path: ./data", &format!("path: ./data\n  {}", substituting("NAME: store")));
    scratch.edit("data/objects.yaml", "name: data", "name: '${NAME}'");
    assert_golden("render/list.txt", &scratch.on_flux("list").success());
    let listed = rows(&scratch.on_flux("list -o json").json(), &["name", "path", "depends_on", "derived_names"]);
    assert_eq!(listed, [r#"web ./web ["data","unknown"] []"#, r#"data ./data [] ["ConfigMap/store"]"#]);
}

#[test]
fn each_layer_of_variables_wins_over_the_one_before() {
    let spec = "postBuild:\n  substitute: {C: unit, D: unit, E: unit, F: unit}\n  \
                substituteFrom: [{kind: ConfigMap, name: first}, {kind: Secret, name: second}]";
    let scratch = one_unit(&config_map("web", "all: '${A} ${B} ${C} ${D} ${E} ${F} ${G:-default}'"), spec);
    let sources = config_map("first, namespace: flux", "A: first, B: first")
        + &secret("second, namespace: flux", "B: second, C: second");
    scratch.write("sources.yaml", sources);
    scratch.write("vars.env", "D=file\nE=file\nF=file\n");
    let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
    command.args("render -f flux.yaml -f sources.yaml --set F=set --env E --env F --vars vars.env".split(' '));
    let rendered = run(command.envs(["E", "F", "G"].map(|name| (name, "env"))), "").objects();
    assert_eq!(rendered[0]["data"]["all"], "first second unit file env set default");
}

#[test]
fn overrides_reach_only_units_with_post_build() {
    let scratch = one_unit(&config_map("web", "a: '${A}'"), "");
    assert_eq!(scratch.on_flux("render --set A=x").objects()[0]["data"]["a"], "${A}");
}

#[test]
fn the_syntax_decides_which_spelling_expands() {
    let scratch = one_unit(&config_map("web", "a: 'x ${A} $<A> $<B:-b> $<C> $$<A>'"), &substituting("A: a"));
    let value = |flags| scratch.on_flux(&format!("render {flags}")).objects()[0]["data"]["a"].clone();
    assert_eq!(value(""), "x a a b $<C> $<A>");
    assert_eq!(value("--syntax flux"), "x a $<A> $<B:-b> $<C> $<A>");
    assert_eq!(value("--syntax angle --set C=c"), "x ${A} a b c $<A>");
    assert_mentions(&scratch.on_flux("render --syntax angle").refusal(), &["`C` is not set"]);
    assert_mentions(&scratch.on_flux("render").stderr, &["Flux in a cluster would leave it"]);
}

#[test]
fn all_unset_variables_of_all_units_are_listed() {
    let scratch = two_units();
    scratch.write("flux.yaml", unit("web", &substituting("COLOUR: red")) + &unit("data", &substituting("X: x")));
    scratch
        .write("web/objects.yaml", config_map("web", "a: '${COLOR}', b: '${SIZE}'") + &config_map("'web-${SIZE}'", ""));
    scratch.write("data/objects.yaml", config_map("data", "a: 'x${DISK}'"));
    assert_golden("render/unset.txt", &scratch.on_flux("render").refusal());
    assert_eq!(scratch.on_flux("render data --lenient").objects()[0]["data"]["a"], "x");
}

#[test]
fn a_failing_unit_stops_the_output_only_if_it_is_selected() {
    let scratch = two_units();
    scratch.write("web/objects.yaml", "kind: [\n");
    assert_mentions(&scratch.on_flux("render").refusal(), &["web/objects.yaml:2:1", "unit: web"]);
    assert_eq!(names(&scratch, "data"), "namespace/shop configmap/data");
}

#[test]
fn a_failing_operation_is_found_inside_an_inline_patch() {
    let patch = "patches:\n- target: {kind: Job}\n  patch: |\n    - {op: add, path: /spec/suspend, value: true}\n    \
                 - op: remove\n      path: /spec/template/spec/contaners/0";
    assert_golden("render/operation.txt", &one_unit(&job("web", ""), patch).on_flux("render").refusal());
}

#[test]
fn an_error_in_a_base_shows_the_way_there() {
    let scratch = one_unit("", "");
    scratch.write("app/kustomization.yaml", "resources:\n- ../middle\n");
    scratch.write("middle/kustomization.yaml", "resources:\n- ../base\n");
    scratch.write("base/kustomization.yaml", "resources:\n- missing.yaml\n");
    assert_golden("render/chain.txt", &scratch.on_flux("render").refusal());
}

#[test]
fn a_value_that_breaks_the_yaml_is_named_and_not_shown() {
    let scratch = one_unit(&config_map("web", "a: '${FINE}', b: '${PASSWORD}'"), "");
    let source = secret("login, namespace: flux", "FINE: fine, PASSWORD: '*hunter2'");
    scratch.write("flux.yaml", unit("app", "postBuild: {substituteFrom: [{kind: Secret, name: login}]}") + &source);
    let error = scratch.on_flux("render").refusal();
    assert_mentions(&error, &["`PASSWORD` breaks the YAML", "app/objects.yaml:5:26"]);
    assert!(!error.contains("hunter2"), "{error}");
}

#[test]
fn what_is_unsupported_or_missing_is_named() {
    assert_mentions(&one_unit("", "pacthes: []").on_flux("render").refusal(), &["flux.yaml:7:3", "`patches`"]);
    assert_mentions(&Scratch::new(&[]).line("render").refusal(), &["unitize init"]);
    let scratch = one_unit(&config_map("web", ""), "postBuild: {substituteFrom: [{kind: Secret, name: login}]}");
    assert_mentions(&scratch.on_flux("render").refusal(), &["no Secret `login`", "another -f"]);
}

#[test]
fn a_mistyped_kustomization_is_not_dropped_in_silence() {
    for (right, wrong) in [("kind: Kustomization", "kind: kustomization"), ("fluxcd.io", "flux.io")] {
        let scratch = two_units();
        scratch.write("flux.yaml", unit("web", "").replace(right, wrong) + &unit("data", ""));
        assert_mentions(&scratch.on_flux("render").stderr, &["no Flux Kustomization", "flux.yaml:2:1"]);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = one_unit(&config_map("web", &format!("a: {}", "x".repeat(500_000))), "");
    let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
    let piped = std::process::Stdio::piped;
    let mut child = command.args(["render", "-f", "flux.yaml"]).stdout(piped()).stderr(piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn envsubst_is_lenient_unless_strict_and_adds_no_newline() {
    let scratch = Scratch::new(&[]);
    let expand = |flags: &[&str]| {
        run(
            scratch.command(env!("CARGO_BIN_EXE_unitize")).arg("envsubst").args(flags).env("A", "a.b"),
            "${A%.*} $<A> $${A}${UNSET_}",
        )
    };
    assert_eq!(expand(&[]).success(), "a $<A> ${A}");
    assert_mentions(&expand(&["--strict"]).refusal(), &["`UNSET_` is not set", "<stdin>:1:19"]);
}
