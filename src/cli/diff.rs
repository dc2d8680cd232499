//! `unitize diff`

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Args;

use super::console::{Console, Failed};
use super::input_flags::{InputFlags, UnitFlags};
use super::{Outcome, Status, leave_to_exit};
use crate::diag::{Diagnostic, counted, inert, without_commands};
use crate::diff::format::{self, Format};
use crate::diff::{self, Base, Ignored, Report, Sides};
use crate::flux::sops;
use crate::kube::dotted_path::{ListItems, PathPattern};
use crate::render::{Request, UnitOutcome};
use crate::source::{Disk, Source, Watched};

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
    let request = flags.input.request(flags.units.selection(), sops::Policy::Compare, console)?;
    if flags.watch {
        return watch(flags, &request, console);
    }
    let disk: Arc<dyn Source> = Arc::new(Disk);
    let base = Base::open(flags.base.as_deref(), &request, &disk).map_err(|error| console.fail_with(error))?;
    let sides = Sides::render(&request, &base);
    let (status, report) = show(flags, &sides, console)?;
    leave_to_exit((report, sides, base));
    Ok(status)
}

fn show(flags: &Flags, sides: &Sides, console: &Console) -> Result<(Status, Report), Failed> {
    let Sides { old, new } = sides;
    console.warn(&new.rendering.warnings, &new.environment.files);
    console.warn(&Vec::from_iter(new.rendering.units.iter().flat_map(UnitOutcome::doubts)), &new.environment.files);
    // Without the network, each release has one, and they would bury the diff.
    let gaps = Vec::from_iter(new.rendering.units.iter().filter_map(UnitOutcome::gap).cloned());
    let (shown, others) = gaps.split_at(gaps.len().min(GAPS_SHOWN));
    console.warn(shown, &new.environment.files);
    if !others.is_empty() {
        console.say(&format!("Not rendered either: {}; --verbose says why\n", counted(others.len(), "more unit")));
    }
    let errors = new.rendering.errors();
    if !errors.is_empty() {
        return Err(console.fail(&errors, &new.environment.files));
    }
    console.warn(&old.errors_as_warnings(), &old.environment.files);
    let items = if flags.output == Format::Patch { ListItems::Kept } else { ListItems::Removed };
    let ignored = Ignored { patterns: &flags.ignore, items };
    let report = diff::compare(sides, &ignored).map_err(|error| console.fail_with(error))?;
    if flags.images {
        return Ok((show_images(flags.output, sides, &report, console)?, report));
    }
    console.print(&flags.output.print(&report, console.color(&io::stdout())))?;
    match flags.output {
        Format::Text if report.finds_no_difference() => {
            format::gaps(&report).iter().chain([&format::summary(&report)]).for_each(|line| console.say(line));
        }
        Format::Text | Format::Markdown => {}
        _ => format::gaps(&report).iter().for_each(|gaps| console.say(gaps)),
    }
    Ok((if report.finds_no_difference() { Status::Fine } else { Status::Findings }, report))
}

fn show_images(output: Format, sides: &Sides, report: &Report, console: &Console) -> Outcome {
    let images = diff::new_images(sides);
    console.print(&match output {
        Format::Json => format!("{:#}\n", serde_json::json!(images)),
        _ => without_commands(&images.iter().map(|image| inert(image) + "\n").collect::<String>()),
    })?;
    format::gaps(report).iter().for_each(|gap| console.say(gap));
    Ok(if images.is_empty() && report.has_both_sides() { Status::Fine } else { Status::Findings })
}

/// Ends only if the base cannot be opened at the start: a later failure is shown until a save mends it.
fn watch(flags: &Flags, request: &Request, console: &Console) -> Outcome {
    let mut last_base: Option<Base> = None;
    loop {
        let watched = Arc::new(Watched::default());
        let disk: Arc<dyn Source> = watched.clone();
        let base = match (Base::open(flags.base.as_deref(), request, &disk), last_base) {
            (Ok(base), _) => base,
            (Err(_), Some(base)) => base.beside(disk),
            (Err(error), None) => return Err(console.fail_with(error)),
        };
        base.signs_of_a_move.iter().for_each(|path| watched.watch(path));
        let sides = Sides::render(request, &base);
        if io::stdout().is_terminal() {
            console.print(CLEAR_SCREEN)?;
        }
        show(flags, &sides, console).ok();
        console.say("Watching for changes; Ctrl-C stops");
        last_base = Some(base);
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
