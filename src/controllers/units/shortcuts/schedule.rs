//! `schedule`, `time_zone` and `concurrency_policy`, which turn a unit's Job into a CronJob.

use super::operations::{add, move_to, quoted, quoted_text};
use super::workload::Kind;
use super::{SinceVersionTwo, Workload, check_schedule, first_given, unless_empty};
use crate::base::diag::{Diagnostic, Result, Span, Spanned, bail};
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;
use crate::engines::flux::Patch;

/// Kubernetes' default, `Allow`, starts a backup beside one that still runs.
const DEFAULT_CONCURRENCY: &str = "Forbid";

/// When a unit runs. A unit with an empty schedule runs once.
#[derive(Clone, Debug)]
pub struct Schedule {
    times: Option<Text>,
    time_zone: Option<Text>,
    concurrency_policy: Option<Text>,
}

impl Schedule {
    pub(super) fn read(written: &SinceVersionTwo) -> Result<Self> {
        // An empty schedule is refused too. If it were ignored, a nightly Job would run at once.
        if let Some(times) = &written.schedule
            && let Err(fault) = check_schedule(times)
        {
            let error = Diagnostic::error(times.span, format!("invalid schedule: {fault}"));
            return Err(error.with_help("write minute, hour, day, month and weekday, as in '0 3 * * *', or '@daily'"));
        }
        let (time_zone, policy) = (unless_empty(&written.time_zone), unless_empty(&written.concurrency_policy));
        if let Some(zone) = time_zone.as_ref().filter(|zone| !is_zone_name(zone)) {
            bail!(zone.span, "`time_zone` must be a name from the tz database, such as Europe/Paris or Etc/UTC");
        }
        if let Some(policy) =
            policy.as_ref().filter(|policy| !["Forbid", "Replace", "Allow"].contains(&policy.as_str()))
        {
            bail!(policy.span, "`concurrency_policy` must be Forbid, Replace or Allow");
        }
        Ok(Self { times: written.schedule.clone(), time_zone, concurrency_policy: policy })
    }

    pub(super) fn first(&self) -> Option<(&'static str, Span)> {
        let span = |text: &Option<Text>| text.as_ref().map(|text| text.span);
        first_given([
            ("schedule", span(&self.times)),
            ("time_zone", span(&self.time_zone)),
            ("concurrency_policy", span(&self.concurrency_policy)),
        ])
    }

    pub(super) fn patch(&self, workload: &Workload) -> Result<Option<Spanned<Patch>>> {
        let Some((key, span)) = self.first() else { return Ok(None) };
        let mut operations = match (workload.kind, &self.times) {
            (Kind::Job, Some(_)) => into_cron_job(span),
            (Kind::Job, None) => bail!(span, "`{key}` has nothing to act on: the unit has no `schedule`"),
            (Kind::CronJob, _) => Vec::new(),
        };
        let fields =
            [("schedule", &self.times), ("timeZone", &self.time_zone), ("concurrencyPolicy", &self.concurrency_policy)];
        for (field, value) in fields {
            operations.extend(value.iter().map(|value| add(&format!("/spec/{field}"), quoted_text(value), value.span)));
        }
        Ok(Some(workload.patch(operations, span)))
    }
}

fn into_cron_job(span: Span) -> Vec<Node> {
    let spec = [("concurrencyPolicy", quoted(DEFAULT_CONCURRENCY, span)), ("jobTemplate", Node::map([], span))];
    // A JSON patch cannot move a value into its own child, so the Job's spec is first moved to a temporary key.
    vec![
        add("/kind", Node::string("CronJob", span), span),
        move_to("/jobSpec", "/spec", span),
        add("/spec", Node::record(spec, span), span),
        move_to("/spec/jobTemplate/spec", "/jobSpec", span),
    ]
}

/// Judges by the form of the name alone. Only the cluster knows which zones it has.
fn is_zone_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "_-+".contains(c))
    };
    name.split('/').all(is_part) && !name.eq_ignore_ascii_case("Local")
}
