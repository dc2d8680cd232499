//! Times `unitize template` beside helm, and then on charts that run away: `cargo bench --bench charts`. To time your own
//! charts instead, name their folders after `--`.
//!
//! Without `helm` on PATH it times unitize alone. It fails if a case ends wrongly, never for its time.

mod generated;
mod runaways;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

const UNITIZE: &str = env!("CARGO_BIN_EXE_unitize");

/// Paths and their text.
type Files = Vec<(String, String)>;

fn main() -> Result<(), Box<dyn Error>> {
    // `cargo test --all-targets` runs this too, without the flag and with an unoptimised binary.
    if std::env::args().all(|argument| argument != "--bench") {
        return Ok(());
    }
    let own: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    println!("| Chart | unitize | helm | Ratio |\n|:--|--:|--:|--:|");
    if !own.is_empty() {
        return own.iter().try_for_each(|chart| compare(chart, chart.as_ref()));
    }
    let scratch = tempfile::tempdir()?;
    for (name, files) in generated::charts() {
        compare(name, &write(&scratch.path().join(name), files)?)?;
    }
    println!("\n| Runaway, under 1 GiB | Refused in |\n|:--|--:|");
    for (name, files) in runaways::charts() {
        let mut capped = Command::new("sh");
        capped.args(["-c", r#"ulimit -v 1048576; exec "$0" template --offline "$1""#, UNITIZE]);
        capped.arg(write(&scratch.path().join(name), files)?);
        let (started, output) = (Instant::now(), capped.output()?);
        println!("| {name} | {:.2} s |", started.elapsed().as_secs_f64());
        let message = String::from_utf8_lossy(&output.stderr);
        if output.status.code() != Some(2)
            || !["too ", "limit", "larger", "deep"].iter().any(|word| message.contains(word))
        {
            return Err(format!("{name}: {}: {message:.400}", output.status).into());
        }
    }
    Ok(())
}

fn write(folder: &Path, files: Files) -> std::io::Result<PathBuf> {
    for (path, text) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)?;
    }
    Ok(folder.to_owned())
}

fn compare(name: &str, chart: &Path) -> Result<(), Box<dyn Error>> {
    let (ours, output) = median(UNITIZE, chart)?;
    if Command::new("helm").arg("version").output().is_err() {
        println!("| {name} | {ours:.1?} | - | - |");
        return Ok(());
    }
    let (theirs, expected) = median("helm", chart)?;
    // Passwords and times differ from run to run.
    if output != expected && median("helm", chart)?.1 == expected {
        return Err(format!("{name}: the two programs print different text").into());
    }
    println!("| {name} | {ours:.1?} | {theirs:.1?} | {:.1}x |", theirs.div_duration_f64(ours));
    Ok(())
}

/// The median wall time of as many runs as start within two seconds, and the output of the last.
fn median(program: &str, chart: &Path) -> Result<(Duration, Vec<u8>), Box<dyn Error>> {
    let (end, mut times) = (Instant::now() + Duration::from_secs(2), Vec::new());
    loop {
        let started = Instant::now();
        let output = Command::new(program).args(["template", "--namespace", "shop"]).arg(chart).output()?;
        times.push(started.elapsed());
        if !output.status.success() {
            return Err(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
        }
        if Instant::now() > end {
            times.sort();
            return Ok((times[times.len() / 2], output.stdout));
        }
    }
}
