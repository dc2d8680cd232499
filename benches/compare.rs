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
const UNITS: usize = 100;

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
    let row =
        |[name, ours, theirs, ratio]: [&str; 4]| println!("| {name:<32} | {ours:>10} | {theirs:>11} | {ratio:>7} |");
    row(["Tree", "unitize", "kustomize", "Ratio"]);
    row([":--", "--:", "--:", "--:"]);
    let milliseconds = |time: Duration| format!("{:.1} ms", time.as_secs_f64() * 1000.0);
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
    Ok(())
}

/// The median time of running all `commands`, and their output. Takes 3 to 51 samples, as fit in two seconds.
fn measure(commands: &mut [Command]) -> Result<(Duration, String), Failure> {
    let (begun, mut samples, mut outputs) = (Instant::now(), Vec::new(), Vec::new());
    while samples.len() < 3 || (samples.len() < 51 && begun.elapsed() < Duration::from_secs(2)) {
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

fn generated_cases(scratch: &Path) -> Result<Vec<Case>, Failure> {
    let root = scratch.join("root");
    let write = |folder: &str, kustomization: &str, objects: &str| {
        fs::create_dir_all(root.join(folder))?;
        if !objects.is_empty() {
            fs::write(root.join(folder).join("objects.yaml"), objects)?;
        }
        fs::write(root.join(folder).join("kustomization.yaml"), kustomization)
    };
    let plain = "resources: [objects.yaml]\n";
    write("base", plain, &application("web"))?;
    let labels = "labels:\n- pairs: {team: shop}\n  includeSelectors: true\n";
    let applications: String = (0..250).map(|index| application(&format!("web{index}"))).collect();
    write("many", &format!("{plain}namePrefix: prod-\n{labels}patches: {}\n", patches(3)), &applications)?;
    write("crds", plain, &(0..20).map(definition).collect::<String>())?;

    let (mut flux, mut overlays) = (String::new(), Vec::new());
    for index in 0..UNITS {
        let (name, patches) = (format!("unit{index}"), patches(index));
        write(&name, &format!("resources: [../base]\nnamespace: {name}\npatches: {patches}\n"), "")?;
        overlays.push(build("kustomize", root.join(&name)));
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
    fs::write(scratch.join("flux.yaml"), flux)?;
    let mut render = Command::new(UNITIZE);
    render.args(["render", "-f", "flux.yaml", "--root", "root"]).current_dir(scratch);
    Ok(vec![
        build_case("One base of 4 objects", &root.join("base")),
        build_case("1,000 objects, transformed", &root.join("many")),
        build_case("20 CRDs of 1,000 fields", &root.join("crds")),
        Case { name: format!("{UNITS} Flux units on one base"), unitize: render, kustomize: overlays },
    ])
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
