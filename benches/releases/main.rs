//! Times unitize on repositories of HelmReleases: `cargo bench --bench releases [-- CHART]`.
//!
//! CHART is a folder with app-template and its dependency. Without it, a small chart that takes the same values is
//! used. helm and flux-local are timed too if they are on PATH. `UNITIZE` names another binary to time.
//!
//! With `--editor`, only the language server is timed, and over more edits. `EDITS` gives another number.

mod editing;
mod repository;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use repository::{Repository, Size};
use sha2::{Digest, Sha256};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const HOME: Size = Size { clusters: 1, kustomizations: 80, releases: 70 };
const EDITED_FLEET: Size = Size { clusters: 16, kustomizations: 80, releases: 70 };
const FLEETS: [usize; 2] = [2, 20];
const SAMPLES: usize = 5;
const FEW_EDITS: usize = 50;
const MANY_EDITS: usize = 1000;

fn main() -> Result {
    let (flags, charts): (Vec<_>, Vec<_>) =
        env::args_os().skip(1).partition(|argument| argument == "--bench" || argument == "--editor");
    if !flags.contains(&"--bench".into()) {
        // `cargo test --all-targets` runs this too, without the flag and with an unoptimised binary.
        return Ok(());
    }
    let scratch = tempfile::tempdir()?;
    let bench = Bench { scratch: scratch.path(), cores: thread::available_parallelism()?.get() };
    let chart =
        charts.first().map_or_else(|| repository::write_chart(&bench.scratch.join("small")), |it| Ok(it.into()))?;
    let url = bench.serve(&chart)?;
    println!("Median wall time on {} cores, with a warm cache\n", bench.cores);
    let home = Repository::write(bench.scratch.join("home"), HOME, &url)?;
    if flags.contains(&"--editor".into()) {
        return bench.editing(&home, env::var("EDITS").map_or(Ok(MANY_EDITS), |count| count.parse())?);
    }
    bench.beside_peers(&home)?;
    bench.editing(&Repository::write(bench.scratch.join("edited"), HOME, &url)?, FEW_EDITS)?;
    bench.diff_of_fleet(&Repository::write(bench.scratch.join("edited-fleet"), EDITED_FLEET, &url)?)?;
    for clusters in FLEETS {
        let size = Size { clusters, kustomizations: 200, releases: 200 };
        let fleet = Repository::write(bench.scratch.join(format!("fleet-{clusters}")), size, &url)?;
        let started = Instant::now();
        let mebibytes =
            peak_memory(bench.unitize(&fleet, "check"))?.map_or("?".into(), |bytes| (bytes >> 20).to_string());
        row(&format!("check of {clusters} x (200 + 200) units"), started.elapsed(), &format!("{mebibytes} MiB"));
    }
    Ok(())
}

struct Bench<'a> {
    scratch: &'a Path,
    cores: usize,
}

impl Bench<'_> {
    fn archive(&self) -> PathBuf {
        self.scratch.join("chart.tgz")
    }

    /// Packages the chart, and serves it with an index on loopback. Returns the URL.
    fn serve(&self, chart: &Path) -> Result<String> {
        let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default()));
        builder.append_dir_all("app-template", chart)?;
        let archive = builder.into_inner()?.finish()?;
        fs::write(self.archive(), &archive)?;
        let about = fs::read_to_string(chart.join("Chart.yaml"))?;
        let version = about.lines().find(|line| line.starts_with("version:")).ok_or("the chart has no version")?;
        let digest = Sha256::digest(&archive);
        let index = format!(
            "apiVersion: v1\nentries:\n  app-template:\n  - {version}\n    name: app-template\n    digest: {digest:x}\n    urls: [chart.tgz]\n"
        );
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}", listener.local_addr()?);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: String = BufReader::new(&stream)
                    .lines()
                    .map_while(|line| line.ok().filter(|line| !line.is_empty()))
                    .collect();
                let body = if head.contains("index.yaml") { index.as_bytes() } else { &archive };
                let head = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
                stream.write_all(&[head.as_bytes(), body].concat()).ok();
            }
        });
        Ok(url)
    }

    fn unitize(&self, repository: &Repository, line: &str) -> Command {
        let mut command =
            repository.command(env::var_os("UNITIZE").unwrap_or(env!("CARGO_BIN_EXE_unitize").into()), line);
        command.env("UNITIZE_CACHE_DIR", self.scratch.join("cache"));
        command
    }

    fn beside_peers(&self, home: &Repository) -> Result {
        let render = || finish(self.unitize(home, "render --helm"));
        let workloads = deployments(&render()?);
        if workloads != HOME.releases {
            return Err(format!("unitize printed {workloads} Deployments").into());
        }
        let ours = median(|| render().map(drop))?;
        row("render --helm: 70 releases", ours, "");
        let beside = |name: &str, run: &dyn Fn() -> Result<usize>| -> Result {
            let started = Instant::now();
            let (printed, time) = (run()?, started.elapsed());
            row(name, time, &format!("{:.0}x", time.div_duration_f64(ours)));
            if printed == workloads { Ok(()) } else { Err(format!("{name} printed {printed} Deployments").into()) }
        };
        if finish(home.command("helm", "version")).is_ok() {
            beside("helm template, on all cores", &|| self.helm(home))?;
        }
        if finish(home.command("flux-local", "--help")).is_ok() {
            let build = || finish(home.command("flux-local", "build all --enable-helm clusters/c0"));
            beside("flux-local build all", &|| Ok(deployments(&build()?)))?;
        }
        home.edit_one_release()?;
        let diff = |flags: &str| self.unitize(home, &format!("diff {flags}")).output();
        let runs = String::from_utf8_lossy(&diff("-v")?.stderr).matches("running the templates").count();
        row("diff of one release", median(|| Ok(diff("").map(drop)?))?, &format!("{runs} renders"));
        Ok(())
    }

    /// The edit reaches every cluster. `list` renders every unit once, and prints next to nothing.
    fn diff_of_fleet(&self, fleet: &Repository) -> Result {
        let once = median(|| finish(self.unitize(fleet, "list")).map(drop))?;
        row("list of 16 x (80 + 70) units", once, "");
        fleet.edit_one_release()?;
        let diff = || match self.unitize(fleet, "diff").output()? {
            output if String::from_utf8_lossy(&output.stdout).contains("1.2.4") => Ok(()),
            output => Err(format!("diff missed the edit:\n{}", String::from_utf8_lossy(&output.stderr)).into()),
        };
        let time = median(diff)?;
        row("diff of one edit in them", time, &format!("{:.2}x", time.div_duration_f64(once)));
        Ok(())
    }

    fn editing(&self, home: &Repository, edits: usize) -> Result {
        // This fills the cache.
        finish(self.unitize(home, "render --helm"))?;
        editing::measure(self.unitize(home, "server"), &home.first_release(), edits)
    }

    /// helm gets the packaged chart and the finished values, and does nothing for the Kustomizations.
    fn helm(&self, home: &Repository) -> Result<usize> {
        let template = |release: usize| {
            let values = self.scratch.join(format!("values-{release}.yaml"));
            fs::write(&values, repository::values(release).replace("${CLUSTER}", "c0"))?;
            let mut command = home.command("helm", &format!("template app-{release} -n apps"));
            command.arg(self.archive()).arg("-f").arg(values);
            finish(command).map(|output| deployments(&output))
        };
        let share = |core: usize| {
            (core..HOME.releases)
                .step_by(self.cores)
                .map(template)
                .sum::<Result<usize>>()
                .map_err(|error| error.to_string())
        };
        thread::scope(|scope| {
            let workers: Vec<_> = (0..self.cores).map(|core| scope.spawn(move || share(core))).collect();
            workers.into_iter().map(|worker| Ok(worker.join().map_err(|_| "a thread failed")??)).sum()
        })
    }
}

fn finish(mut command: Command) -> Result<Output> {
    match command.output()? {
        output if output.status.success() => Ok(output),
        output => Err(format!("{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into()),
    }
}

fn deployments(output: &Output) -> usize {
    String::from_utf8_lossy(&output.stdout).matches("\nkind: Deployment\n").count()
}

fn median(run: impl Fn() -> Result) -> Result<Duration> {
    let sample = |_| {
        let started = Instant::now();
        run().map(|()| started.elapsed())
    };
    let mut samples = (0..SAMPLES).map(sample).collect::<Result<Vec<_>>>()?;
    samples.sort();
    Ok(samples[SAMPLES / 2])
}

/// In bytes, where `/proc` tells it.
fn peak_memory(mut command: Command) -> Result<Option<usize>> {
    let (mut child, mut peak) = (command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?, None);
    loop {
        peak = peak.max(memory_of(child.id(), "VmHWM:"));
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(peak),
            Some(status) => return Err(format!("{command:?} ended with {status}").into()),
            None => thread::sleep(Duration::from_millis(5)),
        }
    }
}

/// One figure of a process's status, in bytes.
fn memory_of(process: u32, field: &str) -> Option<usize> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(field))?.trim_end_matches("kB").trim();
    Some(kibibytes.parse::<usize>().ok()? << 10)
}

fn row(name: &str, time: Duration, note: &str) {
    println!("{name:<36} {:>8.2} s  {note}", time.as_secs_f64());
}
