//! The files of fetched commits, and the room that they take.

use super::{render, run_with};
use crate::fixtures::{config_map, object};
use crate::support::{Scratch, assert_mentions};

/// A repository in the folder `origin` of a scratch folder.
pub struct Origin<'a>(pub &'a Scratch);

impl Origin<'_> {
    pub fn url(&self) -> String {
        format!("file://{}", self.0.path("origin").display())
    }

    /// Returns the id of the commit.
    pub fn commit(&self) -> String {
        for arguments in [&["init"][..], &["add", "."], &["commit", "-m", "change"]] {
            self.0.git(&[&["-C", "origin"], arguments].concat());
        }
        self.0.git(&["-C", "origin", "rev-parse", "HEAD"]).trim().to_owned()
    }

    /// A GitRepository with this spec, and a unit that builds its folder `deploy`.
    pub fn unit(&self, name: &str, spec: &str) -> String {
        let metadata = format!("{name}, namespace: flux");
        let source = format!("spec: {{url: '{}', {spec}}}", self.url());
        let unit =
            format!("spec: {{path: deploy, namePrefix: {name}-, sourceRef: {{kind: GitRepository, name: {name}}}}}");
        object("source.toolkit.fluxcd.io/v1", "GitRepository", &metadata, &source)
            + &object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", &metadata, &unit)
    }

    fn render(&self, spec: &str) -> String {
        self.0.write("flux.yaml", self.unit("far", spec));
        render(self.0, "--fetch").success()
    }
}

pub fn bytes_in_cache(scratch: &Scratch) -> u64 {
    let files = walkdir::WalkDir::new(scratch.cache()).into_iter().map(|entry| entry.unwrap().metadata().unwrap());
    files.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()).sum()
}

/// Bytes that do not compress.
fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| random.u8(..)).take(length).collect()
}

#[test]
fn commits_share_their_objects_and_each_stays_readable() {
    const BALLAST: usize = 1 << 20;
    let scratch = Scratch::new(&[]);
    let origin = Origin(&scratch);
    scratch.write("origin/ballast", noise(1, BALLAST));
    let mut commits = Vec::new();
    for at in 0..6 {
        scratch.write("origin/deploy/map.yaml", config_map(&format!("v{at}"), ""));
        commits.push(origin.commit());
        // By turns as a Flux source and as a remote base, which have their files written differently.
        scratch.write("origin/deploy/kustomization.yaml", "resources: [map.yaml]");
        let printed = match at % 2 {
            0 => origin.render("ref: {branch: main}"),
            _ => run_with(&scratch, &format!("build {}//deploy", origin.url()), &[]).success(),
        };
        assert_mentions(&printed, &[&format!("v{at}")]);
    }
    assert!(bytes_in_cache(&scratch) < BALLAST as u64 * 5 / 4, "{}", bytes_in_cache(&scratch));
    std::fs::rename(scratch.path("origin"), scratch.path("gone")).unwrap();
    for at in [0, 2, 4] {
        assert_mentions(&origin.render(&format!("ref: {{commit: '{}'}}", commits[at])), &[&format!("v{at}")]);
    }
}

#[test]
fn packs_that_have_outgrown_the_first_are_merged() {
    let scratch = Scratch::new(&[("origin/deploy/map.yaml", &config_map("kept", ""))]);
    let origin = Origin(&scratch);
    for (seed, length) in [(1, 0), (2, 5 << 20), (3, 0)] {
        scratch.write(&format!("origin/ballast{seed}"), noise(seed, length));
        origin.commit();
        assert_mentions(&origin.render("ref: {branch: main}"), &["far-kept"]);
    }
    // The merged pack has all that the last commit needs, so the first pack, which is the oldest file, may go.
    let files = walkdir::WalkDir::new(scratch.cache()).into_iter().map(|entry| entry.unwrap().into_path());
    let packs = files.filter(|path| path.ends_with("pack.pack"));
    std::fs::remove_file(packs.min_by_key(|path| path.metadata().unwrap().modified().unwrap()).unwrap()).unwrap();
    assert_mentions(&render(&scratch, "--fetch --offline").success(), &["far-kept"]);
}

const GENERATOR: &str = "configMapGenerator: [{name: text, files: [a.txt]}]";

#[test]
fn only_git_itself_converts_line_ends() {
    let scratch = Scratch::new(&[
        ("origin/.gitattributes", "*.txt eol=crlf"),
        ("origin/deploy/kustomization.yaml", GENERATOR),
        ("origin/deploy/a.txt", "one\n"),
    ]);
    let origin = Origin(&scratch);
    origin.commit();
    assert_mentions(&run_with(&scratch, &format!("build {}//deploy", origin.url()), &[]).success(), &[r"one\r\n"]);
    for spec in ["ref: {branch: main}", "ref: {branch: main}, recurseSubmodules: true"] {
        assert_mentions(&origin.render(spec), &["a.txt: |\n    one\n"]);
    }
}

#[test]
fn a_source_gets_its_submodules_as_go_git_fetches_them() {
    let scratch = Scratch::new(&[
        ("library/.gitattributes", "*.txt eol=crlf"),
        ("library/kustomization.yaml", GENERATOR),
        ("library/a.txt", "one\n"),
        ("origin/deploy/own.yaml", &config_map("own", "")),
    ]);
    let origin = Origin(&scratch);
    scratch.git(&["config", "--global", "protocol.file.allow", "always"]);
    for arguments in [&["init"][..], &["add", "."], &["commit", "-m", "first"]] {
        scratch.git(&[&["-C", "library"], arguments].concat());
    }
    origin.commit();
    scratch.git(&["-C", "origin", "submodule", "add", "../library", "deploy/shared"]);
    scratch.git(&["-C", "origin", "config", "-f", ".gitmodules", "submodule.deploy/shared.update", "none"]);
    origin.commit();
    assert_mentions(
        &origin.render("ref: {branch: main}, recurseSubmodules: true"),
        &["far-own", "a.txt: |\n    one\n"],
    );
    for spec in ["", "recurseSubmodules: true, sparseCheckout: [deploy]"] {
        let printed = origin.render(&format!("ref: {{branch: main}}, {spec}"));
        assert!(printed.contains("far-own") && !printed.contains("a.txt"), "{printed}");
    }
}

fn chart_in_a_remote_base(flags: &str) {
    let scratch = Scratch::new(&[
        ("origin/kustomization.yaml", "helmCharts: [{name: web, releaseName: a, additionalValuesFiles: [more.yaml]}]"),
        ("origin/more.yaml", "size: large"),
        ("origin/charts/web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
        ("origin/charts/web/values.yaml", "own: kept"),
        ("origin/charts/web/templates/a.yaml", &config_map("map", "is: '{{ .Values.own }}-{{ .Values.size }}'")),
    ]);
    let origin = Origin(&scratch);
    origin.commit();
    assert_mentions(&run_with(&scratch, &format!("build {} {flags}", origin.url()), &[]).success(), &["kept-large"]);
}

#[test]
fn a_chart_in_a_remote_base_is_rendered() {
    chart_in_a_remote_base("--helm-command builtin");
}

#[test]
#[ignore = "needs helm"]
fn a_chart_in_a_remote_base_reaches_the_helm_program() {
    chart_in_a_remote_base("--enable-helm");
}
