//! Times unitize beside kustomize: `cargo bench`, or `cargo bench --bench compare -- FOLDER...` for your own trees.
//!
//! Without `kustomize` on PATH it times unitize alone.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

const UNITIZE: &str = env!("CARGO_BIN_EXE_unitize");
const PLAIN: &str = "resources: [objects.yaml]\n";

type Failure = Box<dyn std::error::Error>;

/// The same work for both programs.
struct Case {
    name: String,
    unitize: Command,
    /// Run one after another, as a script would.
    kustomize: Vec<Command>,
}

fn main() -> ExitCode {
    compare().map_or_else(
        |failure| {
            eprintln!("error: {failure}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn compare() -> Result<(), Failure> {
    let scratch = tempfile::tempdir()?;
    let (flags, folders): (Vec<_>, Vec<_>) = std::env::args_os().skip(1).partition(|argument| argument == "--bench");
    if flags.is_empty() {
        // `cargo test --all-targets` runs this too, without the flag and with an unoptimised binary.
        return Ok(());
    }
    let folders: Vec<_> = folders.into_iter().map(PathBuf::from).collect();
    let mut cases: Vec<_> = folders.iter().map(|folder| build_case(&folder.display().to_string(), folder)).collect();
    if cases.is_empty() {
        cases = generated_cases(scratch.path())?;
    }
    let version = match Command::new("kustomize").arg("version").output() {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        output => Some(String::from_utf8_lossy(&output?.stdout).trim().to_owned()),
    };
    let cores = std::thread::available_parallelism()?;
    println!("Median wall time on {cores} cores; kustomize {}\n", version.as_deref().unwrap_or("is not on PATH"));
    row(["Tree", "unitize", "kustomize", "Ratio"]);
    row([":--", "--:", "--:", "--:"]);
    for mut case in cases {
        let (ours, output) = measure(std::slice::from_mut(&mut case.unitize))?;
        if version.is_none() {
            row([&case.name, &milliseconds(ours), "-", "-"]);
            continue;
        }
        let (theirs, expected) = measure(&mut case.kustomize)?;
        // `render` orders the objects of several units in its own way.
        let equal =
            if case.kustomize.len() == 1 { output == expected } else { documents(&output) == documents(&expected) };
        if !equal {
            return Err(format!("{}: the two programs print different objects", case.name).into());
        }
        let ratio = format!("{:.1}x", theirs.div_duration_f64(ours));
        row([&case.name, &milliseconds(ours), &milliseconds(theirs), &ratio]);
    }
    if folders.is_empty() { show_growth(scratch.path()) } else { Ok(()) }
}

/// Times unitize alone, since kustomize would take many minutes.
fn show_growth(scratch: &Path) -> Result<(), Failure> {
    println!();
    row(["Ten times the input", "A tenth", "All", "Ratio"]);
    row([":--", "--:", "--:", "--:"]);
    for (small, large) in [
        (objects_case(scratch, 4000)?, objects_case(scratch, 40_000)?),
        (units_case(scratch, 1000)?, units_case(scratch, 10_000)?),
    ] {
        let ((tenth, _), (all, _)) = (measure(&mut [small.unitize])?, measure(&mut [large.unitize])?);
        row([&large.name, &milliseconds(tenth), &milliseconds(all), &format!("{:.1}x", all.div_duration_f64(tenth))]);
    }
    Ok(())
}

fn row([name, first, second, ratio]: [&str; 4]) {
    println!("| {name:<32} | {first:>10} | {second:>11} | {ratio:>7} |");
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1000.0)
}

/// The median time of running all `commands`, and their output. Takes 1 to 51 samples, as fit in three seconds.
fn measure(commands: &mut [Command]) -> Result<(Duration, String), Failure> {
    let (begun, mut samples, mut outputs) = (Instant::now(), Vec::new(), Vec::new());
    while samples.len() < 51 && begun.elapsed() < Duration::from_secs(3) {
        outputs.clear();
        let started = Instant::now();
        for command in commands.iter_mut() {
            let output = command.output()?;
            if !output.status.success() {
                return Err(format!("{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
            }
            outputs.push(output.stdout);
        }
        samples.push(started.elapsed());
    }
    samples.sort();
    Ok((samples[samples.len() / 2], String::from_utf8(outputs.join(&b"---\n"[..]))?))
}

fn documents(stream: &str) -> Vec<&str> {
    let mut documents: Vec<_> = stream.trim_end().split("\n---\n").collect();
    documents.sort_unstable();
    documents
}

fn build(program: &str, folder: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.arg("build").arg(folder);
    command
}

fn build_case(name: &str, folder: &Path) -> Case {
    Case { name: name.to_owned(), unitize: build(UNITIZE, folder), kustomize: vec![build("kustomize", folder)] }
}

fn write_folder(folder: &Path, kustomization: &str, objects: &str) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    if !objects.is_empty() {
        fs::write(folder.join("objects.yaml"), objects)?;
    }
    fs::write(folder.join("kustomization.yaml"), kustomization)
}

fn generated_cases(scratch: &Path) -> Result<Vec<Case>, Failure> {
    let (base, crds) = (scratch.join("base"), scratch.join("crds"));
    write_folder(&base, PLAIN, &application("web"))?;
    write_folder(&crds, PLAIN, &(0..20).map(definition).collect::<String>())?;
    Ok(vec![
        build_case("One base of 4 objects", &base),
        objects_case(scratch, 1000)?,
        build_case("20 CRDs of 1000 fields", &crds),
        units_case(scratch, 100)?,
    ])
}

/// One kustomization that gives `count` objects a prefix, labels and a patch.
fn objects_case(scratch: &Path, count: usize) -> Result<Case, Failure> {
    let folder = scratch.join(format!("objects{count}"));
    let labels = "labels:\n- pairs: {team: shop}\n  includeSelectors: true\n";
    let applications: String = (0..count / 4).map(|index| application(&format!("web{index}"))).collect();
    write_folder(&folder, &format!("{PLAIN}namePrefix: prod-\n{labels}patches: {}\n", patches(3)), &applications)?;
    Ok(build_case(&format!("{count} objects, transformed"), &folder))
}

/// `count` Flux Kustomizations on one base. For kustomize, each is an overlay.
fn units_case(scratch: &Path, count: usize) -> Result<Case, Failure> {
    let folder = scratch.join(format!("units{count}"));
    write_folder(&folder.join("root/base"), PLAIN, &application("web"))?;
    let (mut flux, mut overlays) = (String::new(), Vec::new());
    for index in 0..count {
        let (name, patches) = (format!("unit{index}"), patches(index));
        let overlay = folder.join(&name);
        write_folder(&overlay, &format!("resources: [../root/base]\nnamespace: {name}\npatches: {patches}\n"), "")?;
        overlays.push(build("kustomize", overlay));
        flux += &format!(
            "---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {{name: {name}, namespace: flux-system}}
spec:
  interval: 10m
  prune: true
  sourceRef: {{kind: GitRepository, name: flux-system}}
  path: ./base
  targetNamespace: {name}
  patches: {patches}
"
        );
    }
    fs::write(folder.join("flux.yaml"), flux)?;
    let mut render = Command::new(UNITIZE);
    render.args(["render", "-f", "flux.yaml", "--root", "root"]).current_dir(folder);
    Ok(Case { name: format!("{count} Flux units on one base"), unitize: render, kustomize: overlays })
}

fn patches(replicas: usize) -> String {
    let patch =
        format!("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: any}}, spec: {{replicas: {replicas}}}}}");
    format!("[{{target: {{kind: Deployment}}, patch: '{patch}'}}]")
}

/// Four objects that refer to each other.
fn application(name: &str) -> String {
    let head = |version, kind| format!("---\napiVersion: {version}\nkind: {kind}\nmetadata:\n  name: {name}");
    let [account, settings, service] = ["ServiceAccount", "ConfigMap", "Service"].map(|kind| head("v1", kind));
    let deployment = head("apps/v1", "Deployment");
    format!(
        "{account}
{settings}
data:
  LOG_LEVEL: info
{service}
spec:
  selector: {{app: {name}}}
  ports:
  - port: 80
    targetPort: 8080
{deployment}
spec:
  selector:
    matchLabels: {{app: {name}}}
  template:
    metadata:
      labels: {{app: {name}}}
    spec:
      serviceAccountName: {name}
      containers:
      - name: app
        image: registry.example/{name}:1.0
        envFrom:
        - configMapRef: {{name: {name}}}
        ports:
        - containerPort: 8080
"
    )
}

/// About 250 kB, mostly descriptions, as an operator's CRD is.
fn definition(index: usize) -> String {
    let mut text = format!(
        "---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kind{index}s.example.com
spec:
  group: example.com
  names: {{kind: Kind{index}, plural: kind{index}s}}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
"
    );
    for section in 0..40 {
        text += &format!("          section{section}:\n            type: object\n            properties:\n");
        for field in 0..25 {
            text += &format!(
                "              field{field}:
                type: string
                description: Setting {field} of section {section}. The controller reads it on every pass,
                  and falls back to the default of the cluster when it is left empty.
"
            );
        }
    }
    text
}
