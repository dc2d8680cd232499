//! Times unitize on a repository of Argo CD Applications: `cargo bench --bench applications`.
//!
//! For each Application that is not in its cache, Argo CD's repo-server runs helm or kustomize. If those are on PATH,
//! they are timed too, which gives a floor for that server's time. `UNITIZE` names another binary to time.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const URL: &str = "https://git.example/fleet.git";
/// Half of them are charts, and half kustomizations.
const SIZES: [usize; 2] = [100, 2000];
const SAMPLES: usize = 5;

const WORKLOAD: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: 'registry.example/web:TAG', ports: [{containerPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
";

fn main() -> Result {
    if !env::args().any(|argument| argument == "--bench") {
        // `cargo test --all-targets` runs this too, without the flag and with an unoptimised binary.
        return Ok(());
    }
    let cores = thread::available_parallelism()?.get();
    println!("Median wall time on {cores} cores\n");
    for size in SIZES {
        let scratch = tempfile::tempdir()?;
        let root = scratch.path();
        write_repository(root, size)?;
        let unitize = env::var("UNITIZE").unwrap_or(env!("CARGO_BIN_EXE_unitize").into());
        let render = || run(root, &unitize, "render --offline");
        let mut times = (0..SAMPLES).map(|_| timed(size, render)).collect::<Result<Vec<_>>>()?;
        times.sort();
        let ours = times[SAMPLES / 2];
        println!("{:<44}{ours:>10.1?}", format!("render: {size} Applications of 2 sets"));
        if size == SIZES[0] && run(root, "helm", "version").is_ok() && run(root, "kustomize", "version").is_ok() {
            let theirs = timed(size, || run_tools(root, size, cores))?;
            println!(
                "{:<44}{theirs:>10.1?}  {:.0}x",
                "helm and kustomize, on all cores",
                theirs.div_duration_f64(ours)
            );
        }
    }
    Ok(())
}

fn write_repository(root: &Path, size: usize) -> Result {
    let write = |path: &str, text: &str| -> Result {
        let path = root.join(path);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        Ok(fs::write(path, text)?)
    };
    write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}\n")?;
    write("chart/templates/web.yaml", &WORKLOAD.replace("TAG", "{{ .Values.tag }}"))?;
    write("base/web.yaml", &WORKLOAD.replace("TAG", "0"))?;
    write("base/kustomization.yaml", "resources: [web.yaml]\n")?;
    for number in 0..size / 2 {
        write(&format!("releases/r{number}/values.yaml"), &format!("tag: v{number}\n"))?;
        let overlay = format!("resources: [../../base]\nimages: [{{name: registry.example/web, newTag: v{number}}}]\n");
        write(&format!("overlays/o{number}/kustomization.yaml"), &overlay)?;
    }
    let releases = set("releases", "path: chart, helm: {valueFiles: ['/{{ .path.path }}/values.yaml']}");
    write("sets.yaml", &(releases + &set("overlays", "path: '{{ .path.path }}'")))?;
    run(root, "git", "init -q")?;
    run(root, "git", &format!("remote add origin {URL}")).map(drop)
}

/// An ApplicationSet with an Application for each folder in `folder`.
fn set(folder: &str, source: &str) -> String {
    let name = "'{{ .path.basename }}'";
    format!(
        "---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: {folder}, namespace: argocd}}
spec:
  goTemplate: true
  generators: [{{git: {{repoURL: '{URL}', revision: HEAD, directories: [{{path: {folder}/*}}]}}}}]
  template:
    metadata: {{name: {name}}}
    spec:
      project: default
      destination: {{name: in-cluster, namespace: {name}}}
      source: {{repoURL: '{URL}', {source}}}
"
    )
}

/// Gives the number of Deployments that the program printed.
fn run(root: &Path, program: &str, arguments: &str) -> Result<usize> {
    let output = Command::new(program).args(arguments.split(' ')).current_dir(root).output()?;
    if !output.status.success() {
        return Err(format!("{program} {arguments} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).matches("kind: Deployment").count())
}

fn run_tools(root: &Path, size: usize, cores: usize) -> Result<usize> {
    let pair = |number: usize| -> Result<usize> {
        let release = run(root, "helm", &format!("template r{number} chart -f releases/r{number}/values.yaml"))?;
        Ok(release + run(root, "kustomize", &format!("build overlays/o{number}"))?)
    };
    thread::scope(|scope| {
        let share = |core| scope.spawn(move || (core..size / 2).step_by(cores).map(pair).sum::<Result<usize>>());
        let workers: Vec<_> = (0..cores).map(share).collect();
        workers.into_iter().map(|worker| worker.join().map_err(|_| "a thread failed")?).sum()
    })
}

/// A run counts only if it prints a Deployment for each Application.
fn timed(size: usize, run: impl Fn() -> Result<usize>) -> Result<Duration> {
    let started = Instant::now();
    match run()? {
        printed if printed == size => Ok(started.elapsed()),
        printed => Err(format!("{printed} Deployments for {size} Applications").into()),
    }
}
