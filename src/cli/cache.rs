//! `unitize cache`

use std::time::Duration;

use clap::Args;
use jiff::SpanRelativeTo;

use super::console::Console;
use super::{Outcome, Status};
use crate::base::diag::{Span, counted};
use crate::files::remote::RemoteError;
use crate::files::remote::cache::{Cache, Pruning};

#[derive(Args)]
#[command(after_help = "\
Other runs may go on meanwhile. What has not been used for 30 days is dropped without this command.

Examples:
  unitize cache
  unitize cache --prune 7d")]
pub struct Flags {
    /// Drop what has not been used for this long, such as 12h, 7d or 2w
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    prune: Option<Duration>,
    /// Drop everything
    #[arg(long, conflicts_with = "prune")]
    clear: bool,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let fail = |error: RemoteError| console.fail_with(error.at(Span::NONE));
    let cache = Cache::from_environment().map_err(fail)?;
    let pruning = if flags.clear { Some(cache.clear()) } else { flags.prune.map(|age| cache.prune(age)) };
    if let Some(Pruning { freed_bytes, repositories_in_use }) = pruning.transpose().map_err(fail)? {
        console.say(&format!("freed {}", size(freed_bytes)));
        if repositories_in_use > 0 {
            console.say(&format!("kept {} that another run is reading", counted(repositories_in_use, "git source")));
        }
    }
    let usage = cache.usage();
    let parts = [
        (usage.blobs, "charts and OCI artifacts"),
        (usage.repositories, "git repositories"),
        (usage.answers, "indexes, lists of tags and files"),
        (usage.total(), "in all"),
    ];
    let lines = parts.map(|(bytes, name)| format!("{:>10}  {name}", size(bytes)));
    console.print_lines(std::iter::once(cache.folder().display().to_string()).chain(lines))?;
    Ok(Status::Fine)
}

fn parse_age(text: &str) -> Result<Duration, &'static str> {
    let parse = || {
        let span: jiff::Span = if text == "0" { jiff::Span::new() } else { text.parse().ok()? };
        span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    };
    parse().ok_or("write a number with s, m, h, d or w, such as 7d")
}

fn size(bytes: u64) -> String {
    let units = [(1_u64 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    match units.into_iter().find(|(unit, _)| bytes >= *unit) {
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit as f64),
        None => format!("{bytes} B"),
    }
}
