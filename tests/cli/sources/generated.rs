//! ExternalArtifacts that an ArtifactGenerator makes.

use super::{archive, cluster, maps, render, unit_on, write_maps};
use crate::fixtures::{config_map, object};
use crate::support::{Scratch, assert_mentions};

/// `spec` is further fields, in flow style. `@git` is the source `fleet`.
pub fn generator(name: &str, spec: &str) -> String {
    let spec = format!("spec: {{sources: [{{alias: git, kind: GitRepository, name: fleet}}], {spec}}}");
    object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", &format!("{name}, namespace: flux"), &spec)
}

pub fn copying(copies: &str, path: &str) -> Scratch {
    let generator = generator("split", &format!("artifacts: [{{name: made, copy: [{copies}]}}]"));
    let scratch = cluster(&(generator + &unit_on("app", "ExternalArtifact/made", path)));
    write_maps(&scratch, &["apps/web/a.yaml", "apps/web/deep/b.yaml", "apps/db/c.yaml"]);
    scratch
}

#[test]
fn files_land_where_source_watcher_puts_them() {
    for (copies, path, expected) in [
        ("{from: '@git/apps/web/**', to: '@artifact/x/'}", "x/deep", &["b"][..]),
        ("{from: '@git/apps/web/', to: '@artifact/x/'}", "x/web", &["a", "b"]),
        ("{from: '@git/apps/web', to: '@artifact/x'}", "x/web/deep", &["b"]),
        ("{from: '@git/apps/*/*.yaml', to: '@artifact/'}", "apps/web", &["a"]),
        ("{from: '@git/apps/**/*.yaml', to: '@artifact/'}", ".", &["a", "c"]),
        ("{from: '@git/apps/db/c.yaml', to: '@artifact/x/'}", "x", &["c"]),
        ("{from: '@git/apps/**', to: '@artifact/', exclude: [c.yaml, 'web/deep/**']}", ".", &["a"]),
        ("{from: '@git/apps', to: '@artifact/', exclude: ['**/{a,b}.yaml']}", ".", &["c"]),
        (
            "{from: '@git/apps/web/a.yaml', to: '@artifact/f.yaml'}, {from: '@git/apps/db/c.yaml', to: '@artifact/f.yaml'}",
            ".",
            &["c"],
        ),
        (
            "{from: '@git/apps/db/c.yaml', to: '@artifact/.sops.yaml'}, {from: '@git/none', to: '@artifact/', optional: true}",
            ".",
            &[],
        ),
    ] {
        assert_eq!(maps(render(&copying(copies, path), "")), expected, "{copies}");
    }
}

#[test]
fn a_wrong_copy_is_an_error_at_its_entry() {
    for (copy, reason) in [
        ("from: '@git/none/**', to: '@artifact/'", "nothing matches `@git/none/**`"),
        ("from: '@git/none', to: '@artifact/'", "`none`: it does not exist"),
        ("from: '@git/../x', to: '@artifact/'", "outside the root"),
        ("from: '@git/apps/db/*', to: '@artifact/', exclude: ['*.yaml']", "`exclude` leaves out all"),
        ("from: '@git/apps/[', to: '@artifact/'", "malformed pattern"),
        ("from: '@other/apps', to: '@artifact/'", "the alias `other`"),
        ("from: '@git/apps', to: '@artifact/../x'", "no `..`"),
        ("from: '@git/apps', to: '@artifact/', strategy: Extract", "needs a .tar.gz"),
        ("from: '@git/apps', to: '@artifact/', strategy: Blend", "Overwrite, Merge or Extract"),
    ] {
        assert_mentions(
            &render(&copying(&format!("{{{copy}}}"), "."), "").refusal(),
            &[reason, "root/objects.yaml:5:"],
        );
    }
}

#[test]
fn what_was_not_copied_is_missing_from_the_artifact() {
    let scratch = copying("{from: '@git/apps/web/**', to: '@artifact/web/'}", "web");
    scratch.write("apps/web/kustomization.yaml", "resources: [../db/c.yaml]");
    assert_mentions(
        &render(&scratch, "").refusal(),
        &["apps/web/kustomization.yaml:1:13", "<ExternalArtifact made>/db/c.yaml"],
    );
}

#[test]
fn files_are_merged_and_archives_unpacked() {
    let merge =
        "{from: '@git/one', to: '@artifact/m.yaml'}, {from: '@git/two', to: '@artifact/m.yaml', strategy: Merge}";
    let scratch = copying(&format!("{merge}, {{from: '@git/**/*.tgz', to: '@artifact/x', strategy: Extract}}"), ".");
    scratch.write("one", config_map("merged", "kept: a, changed: b"));
    scratch.write("two", "data: {changed: '1'}");
    scratch.write("deep/down/more.tgz", archive(&[("./in/z.yaml", &config_map("unpacked", ""))]));
    assert_eq!(maps(render(&scratch, "")), ["merged", "unpacked"]);
    let objects = scratch.on_flux("render -r app").objects();
    assert_eq!(objects[0]["data"], serde_json::json!({"kept": "a", "changed": "1"}));

    scratch.write("one", scratch.read("one") + "imutable: true\n");
    scratch.write("two", "# The stronger file.\ndata:\n  changed: 1\n");
    let last = scratch.read("one").lines().count();
    assert_mentions(&scratch.on_flux("check -r app").findings(), &[&format!("--> one:{last}:1"), "--> two:3:12"]);
}

#[test]
fn a_path_pattern_makes_an_artifact_for_each_folder() {
    let spec = "pathPattern: '@git/apps/{app}', artifacts: [{name: 'of-{app}', copy: [{from: '@git/apps/{app}/**', to: '@artifact/'}]}]";
    let units = unit_on("web", "ExternalArtifact/of-web", ".") + &unit_on("none", "ExternalArtifact/of-none", ".");
    let scratch = cluster(&(generator("each", spec) + &units));
    write_maps(&scratch, &["apps/Web/a.yaml", "apps/db/c.yaml"]);
    let outcome = render(&scratch, "");
    assert_mentions(&outcome.stderr, &["`none` is not rendered", "no ArtifactGenerator makes it"]);
    assert_eq!(maps(outcome), ["a"]);
}

#[test]
fn a_generator_may_come_from_a_later_unit_or_be_given() {
    let made = generator("split", "artifacts: [{name: made, copy: [{from: '@git/apps/**', to: '@artifact/'}]}]");
    let app = unit_on("app", "ExternalArtifact/made", "web");
    let scratch = cluster(&(app.clone() + &unit_on("late", "GitRepository/fleet", "late")));
    scratch.write("late/generator.yaml", &made);
    write_maps(&scratch, &["apps/web/a.yaml"]);
    assert_eq!(maps(render(&scratch, "")), ["a"]);
    scratch.write("flux.yaml", app + &made);
    assert_eq!(maps(scratch.on_flux("render -o name")), ["a"]);
}

#[test]
fn diff_composes_the_base_from_its_own_files() {
    let scratch = copying("{from: '@git/apps/web/**', to: '@artifact/'}", ".");
    scratch.commit_all();
    scratch.write("apps/web/a.yaml", config_map("a", "k: v"));
    scratch.write("apps/db/c.yaml", config_map("c", "k: v"));
    let stdout = scratch.on_flux("diff -r").findings();
    assert!(stdout.contains("ConfigMap/a") && !stdout.contains("ConfigMap/c"), "{stdout}");
}
