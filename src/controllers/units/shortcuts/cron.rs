//! Which schedules a CronJob takes. Kubernetes reads them with the standard parser of robfig/cron.

use crate::controllers::units::duration;

const DESCRIPTORS: [&str; 7] = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// One of the five columns of a schedule.
struct Field {
    name: &'static str,
    lowest: usize,
    highest: usize,
    /// Other spellings of the values, from the lowest on.
    words: &'static [&'static str],
}

const FIELDS: [Field; 5] = [
    Field { name: "minute", lowest: 0, highest: 59, words: &[] },
    Field { name: "hour", lowest: 0, highest: 23, words: &[] },
    Field { name: "day", lowest: 1, highest: 31, words: &[] },
    Field { name: "month", lowest: 1, highest: 12, words: &MONTHS },
    Field { name: "weekday", lowest: 0, highest: 6, words: &WEEKDAYS },
];

/// The error says what is wrong.
pub fn check(schedule: &str) -> Result<(), String> {
    if schedule.contains("TZ=") {
        return Err("the time zone goes under `time_zone`".into());
    }
    if let Some(interval) = schedule.strip_prefix("@every ") {
        if !interval.ends_with(['h', 'm', 's']) {
            return Err("`@every` needs a time with its unit, such as 2h".into());
        }
        return duration::seconds(interval).map(drop).map_err(String::from);
    }
    if schedule.starts_with('@') {
        let is_known = DESCRIPTORS.contains(&schedule);
        return if is_known { Ok(()) } else { Err(format!("`{schedule}` is none of {}", DESCRIPTORS.join(", "))) };
    }
    let columns: Vec<_> = schedule.split_whitespace().collect();
    if columns.len() != FIELDS.len() {
        return Err(format!("expected {} fields, found {}", FIELDS.len(), columns.len()));
    }
    FIELDS.iter().zip(columns).try_for_each(|(field, column)| column.split(',').try_for_each(|item| field.check(item)))
}

impl Field {
    /// `item` is `*`, a value or a range, and may end in `/STEP`.
    fn check(&self, item: &str) -> Result<(), String> {
        let (range, step) = item.split_once('/').unwrap_or((item, "1"));
        if !step.parse::<u32>().is_ok_and(|step| step > 0) {
            return Err(format!("the step in `{item}` must be a number above 0"));
        }
        if matches!(range, "*" | "?") {
            return Ok(());
        }
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        if self.value(first)? > self.value(last)? {
            return Err(format!("the range `{range}` ends before it starts"));
        }
        Ok(())
    }

    fn value(&self, text: &str) -> Result<usize, String> {
        let Self { name, lowest, highest, words } = *self;
        let named = words.iter().position(|word| word.eq_ignore_ascii_case(text)).map(|at| lowest + at);
        let value = named.or_else(|| text.parse().ok()).filter(|value| (lowest..=highest).contains(value));
        value.ok_or_else(|| format!("the {name} `{text}` is not from {lowest} to {highest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn lists_ranges_steps_and_words_are_taken() {
        for schedule in
            ["0 3 * * *", "*/15 0-6/2 1,15 JAN-jun mon-Fri", "59 23 31 12 6", "5/10  * ? * 0", "@daily", "@every 1h30m"]
        {
            assert_eq!(check(schedule), Ok(()), "{schedule}");
        }
    }

    #[test]
    fn each_fault_is_named() {
        for (schedule, fault) in [
            ("", "found 0"),
            ("0 0 3 * * *", "found 6"),
            ("0 25 * * *", "the hour `25` is not from 0 to 23"),
            ("0 0 0 * *", "the day `0`"),
            ("0 0 L * *", "the day `L`"),
            ("0 0 * * 7", "the weekday `7`"),
            ("0 0 * mon *", "the month `mon`"),
            ("1-2-3 * * * *", "the minute `2-3`"),
            ("0 22-2 * * *", "ends before it starts"),
            ("*/0 * * * *", "the step"),
            ("@nightly", "none of @yearly"),
            ("@every 90", "its unit"),
            ("CRON_TZ=UTC 0 3 * * *", "`time_zone`"),
        ] {
            let found = check(schedule).unwrap_err();
            assert!(found.contains(fault), "{schedule}: {found}");
        }
    }
}
