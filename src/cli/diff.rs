//! `unitize diff`

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Args;

use super::console::Console;
use super::input_flags::{self, InputFlags, UnitFlags};
use super::{Outcome, Status, leave_to_exit};
use crate::base::diag::{Diagnostic, counted, inert, without_commands};
use crate::commands::diff::format::{self, Format};
use crate::commands::diff::{self, Base, Ignored, Report, Sides};
use crate::data::kube::dotted_path::{ListItems, PathPattern};
use crate::files::vfs::Watched;
use crate::render::UnitOutcome;
use crate::session::{Compared, Session, Settings};

const GAPS_SHOWN: usize = 3;
const POLL_INTERVAL: Duration = Duration::from_millis(150);
/// Home, then erase the screen and what has scrolled off it.
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J\x1b[3J";

#[derive(Args)]
#[command(after_help = "\
Exit status: 0 no differences; 1 differences; 2 could not do the job.

Examples:
  unitize diff
  unitize diff backup --watch
  unitize diff --base origin/main... --images
  unitize diff -f clusters/prod --recursive --base origin/main... -o markdown
  unitize diff --base ../old-checkout --ignore metadata.labels")]
pub struct Flags {
    #[command(flatten)]
    units: UnitFlags,
    /// A git revision, BRANCH... for the merge base, or a folder with another copy of the root [default: HEAD]
    #[arg(long, value_name = "REV|DIR")]
    base: Option<String>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Hide a field, such as spec.containers[name=app].image, but not its effect; * is any key or item; repeatable
    #[arg(long, value_name = "PATH", value_parser = PathPattern::parse)]
    ignore: Vec<PathPattern>,
    /// Print only the container images that are new, one a line
    #[arg(long, conflicts_with = "ignore")]
    images: bool,
    /// Draw the diff again whenever a file that it read is saved
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    input: InputFlags,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    if flags.images && !matches!(flags.output, Format::Text | Format::Json) {
        return Err(console.fail_with(Diagnostic::general("--images prints only text or json")));
    }
    let settings = flags.input.settings(flags.units.selection(), console)?;
    if flags.watch {
        return watch(flags, &settings, console);
    }
    let session = input_flags::open(settings, console)?;
    let base = session.open_base(flags.base.as_deref()).map_err(|failure| console.fail_on(failure))?;
    let compared = session.diff(&base, &flags.ignored());
    let outcome = show(flags, &compared, console);
    leave_to_exit((compared, base));
    outcome
}

impl Flags {
    fn ignored(&self) -> Ignored<'_> {
        let items = if self.output == Format::Patch { ListItems::Kept } else { ListItems::Removed };
        Ignored { patterns: &self.ignore, items }
    }
}

fn show(flags: &Flags, Compared { sides, report }: &Compared, console: &Console) -> Outcome {
    let Sides { old, new, .. } = sides;
    console.warn(&new.rendering.warnings, &new.environment.files);
    console
        .warn(&Vec::from_iter(new.rendering.units.iter().flat_map(UnitOutcome::partly_known)), &new.environment.files);
    // Only the first few of these warnings are shown. Without the network every release has one, and they would bury
    // the diff.
    let gaps = Vec::from_iter(new.rendering.units.iter().filter_map(UnitOutcome::gap).cloned());
    let (shown, others) = gaps.split_at(gaps.len().min(GAPS_SHOWN));
    console.warn(shown, &new.environment.files);
    if !others.is_empty() {
        console.say(&format!("Not rendered either: {}; --verbose says why\n", counted(others.len(), "more unit")));
    }
    let report = report.as_ref().map_err(|failure| console.fail(&failure.errors, &failure.environment.files))?;
    console.warn(&old.errors_as_warnings(), &old.environment.files);
    if flags.images {
        return show_images(flags.output, sides, report, console);
    }
    console.print(&flags.output.print(report, console.color(&io::stdout())))?;
    match flags.output {
        Format::Text if report.finds_no_difference() => {
            format::remarks(report).iter().chain([&format::summary(report)]).for_each(|line| console.say(line));
        }
        Format::Text | Format::Markdown => {}
        _ => format::remarks(report).iter().for_each(|gaps| console.say(gaps)),
    }
    Ok(if report.finds_no_difference() { Status::Fine } else { Status::Findings })
}

fn show_images(output: Format, sides: &Sides, report: &Report, console: &Console) -> Outcome {
    let images = diff::new_images(sides);
    console.print(&match output {
        Format::Json => format!("{:#}\n", serde_json::json!(images)),
        _ => without_commands(&images.iter().map(|image| inert(image) + "\n").collect::<String>()),
    })?;
    format::remarks(report).iter().for_each(|gap| console.say(gap));
    Ok(if images.is_empty() && report.is_whole() { Status::Fine } else { Status::Findings })
}

/// Ends only if the settings or the base cannot be opened at the start. A later failure is shown until a save fixes it.
fn watch(flags: &Flags, settings: &Settings, console: &Console) -> Outcome {
    let mut last_base: Option<Base> = None;
    loop {
        let watched = Arc::new(Watched::default());
        let compared = Session::open(settings.clone(), watched.clone()).and_then(|session| {
            // The base is gone for a moment while git rebases or checks out.
            let reused = |failure| last_base.take().map(|base| base.beside(watched.clone())).ok_or(failure);
            let base = session.open_base(flags.base.as_deref()).or_else(reused)?;
            base.head_files.iter().for_each(|path| watched.watch(path));
            Ok(session.diff(last_base.insert(base), &flags.ignored()))
        });
        if last_base.is_some() && io::stdout().is_terminal() {
            console.print(CLEAR_SCREEN)?;
        }
        let outcome = match compared {
            Ok(compared) => show(flags, &compared, console),
            Err(failure) => Err(console.fail_on(failure)),
        };
        if last_base.is_none() {
            return outcome;
        }
        console.say("Watching for changes; Ctrl-C stops");
        wait_for_change(&watched);
    }
}

/// Polling works on every disk, in containers too. In a huge tree it slows down, so as to stay in the background.
fn wait_for_change(watched: &Watched) {
    loop {
        let started = Instant::now();
        if watched.has_changed() {
            // An editor saves in several steps.
            return std::thread::sleep(POLL_INTERVAL / 3);
        }
        std::thread::sleep(POLL_INTERVAL.max(started.elapsed() * 10));
    }
}
