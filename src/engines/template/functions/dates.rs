//! Dates and durations. The clock is read once, so `now` is the same all through a run.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};

use super::{Call, Function, Outcome, exactly};
use crate::base::go::duration::{self, HOUR, MINUTE, SECOND};
use crate::base::go::time::{self, RFC_3339};
use crate::engines::template::budget::ITEM;
use crate::engines::template::object::Object;
use crate::engines::template::value::{IntType, Value};

const HTML_DATE: &str = "2006-01-02";
/// Go's zero time, the start of the year 1.
const ZERO: Timestamp = Timestamp::constant(-62_135_596_800, 0);

pub const FUNCTIONS: &[Function] = &[
    exactly(0, "now", |call| Ok(Value::object(Time(call.now().to_zoned_datetime(zone(call, "Local")?))))),
    exactly(2, "date", |call| format(call, &call.string(0)?, 1, "Local")),
    exactly(3, "dateInZone date_in_zone", |call| format(call, &call.string(0)?, 1, &call.string(2)?)),
    exactly(1, "htmlDate", |call| format(call, HTML_DATE, 0, "Local")),
    exactly(2, "htmlDateInZone", |call| format(call, HTML_DATE, 0, &call.string(1)?)),
    exactly(2, "dateModify date_modify", |call| Ok(modify(call)?.unwrap_or_else(|| call.arguments[1].clone()))),
    exactly(2, "mustDateModify must_date_modify", |call| modify(call)?.ok_or("argument 1 is not a duration".into())),
    exactly(2, "toDate", |call| Ok(Value::object(Time(parse(call)?.unwrap_or(ZERO.to_zoned_datetime(TimeZone::UTC)))))),
    exactly(2, "mustToDate", |call| Ok(Value::object(Time(parse(call)?.ok_or("the text does not fit the layout")?)))),
    exactly(1, "unixEpoch", |call| Ok(time_at(call, 0)?.timestamp().as_second().to_string().into())),
    exactly(1, "ago", |call| {
        let seconds = (since(call, moment(call, 0)) as f64 / SECOND as f64).round() as i64;
        Ok(duration::format(seconds.saturating_mul(SECOND)).into())
    }),
    exactly(1, "duration", |call| {
        let seconds = match &call.arguments[0] {
            Value::Int(seconds, IntType::Int64) => *seconds,
            Value::Text(_) => call.string(0)?.parse().unwrap_or(0),
            _ => 0,
        };
        Ok(duration::format(seconds.wrapping_mul(SECOND)).into())
    }),
    exactly(1, "durationRound", duration_round),
];

pub struct Time(ZonedDateTime);

impl Time {
    pub fn from_rfc_3339(text: &str) -> Option<Self> {
        time::parse(RFC_3339, text, TimeZone::UTC).map(Self)
    }

    fn add_date(&self, call: &Call) -> Outcome {
        call.takes(3)?;
        let months = call.int(0)?.saturating_mul(12).saturating_add(call.int(1)?);
        // The days are counted from the first of the month, since Go lets a day that a month lacks run over into the
        // next month.
        let days = call.int(2)?.saturating_add(i64::from(self.0.day()) - 1);
        let add = || {
            self.0
                .first_of_month()?
                .checked_add(Span::new().try_months(months)?)?
                .checked_add(Span::new().try_days(days)?)
        };
        add().map(|time| Value::object(Self(time))).map_err(|_| "the date is out of range".into())
    }
}

impl Object for Time {
    fn type_name(&self) -> &'static str {
        "time.Time"
    }

    fn member(&self, name: &str, call: &Call) -> Option<Outcome> {
        let (time, instant) = (&self.0, self.0.timestamp());
        let other = || call.takes(1).and_then(|()| time_at(call, 0));
        let value = match name {
            "Unix" => Value::int64(instant.as_second()),
            "UnixMilli" => Value::int64(instant.as_millisecond()),
            "UnixMicro" => Value::int64(instant.as_microsecond()),
            "UnixNano" => Value::int64(instant.as_nanosecond() as i64),
            "Year" => Value::int(time.year().into()),
            "YearDay" => Value::int(time.day_of_year().into()),
            "Month" => time::format(time, "January").into(),
            "Weekday" => time::format(time, "Monday").into(),
            "Day" => Value::int(time.day().into()),
            "Hour" => Value::int(time.hour().into()),
            "Minute" => Value::int(time.minute().into()),
            "Second" => Value::int(time.second().into()),
            "Nanosecond" => Value::int(time.subsec_nanosecond().into()),
            "IsZero" => (instant == ZERO).into(),
            "String" => self.text()?.into(),
            "UTC" => Value::object(Self(instant.to_zoned_datetime(TimeZone::UTC))),
            "Local" => Value::object(Self(instant.to_zoned_datetime(TimeZone::system()))),
            "Format" => return Some(call.takes(1).and_then(|()| formatted(call, time, &call.string(0)?))),
            "AddDate" => return Some(self.add_date(call)),
            "Before" => return Some(other().map(|other| (time < other).into())),
            "After" => return Some(other().map(|other| (time > other).into())),
            "Equal" => return Some(other().map(|other| (time == other).into())),
            _ => return None,
        };
        Some(call.takes(0).and_then(|()| call.spend(8 * ITEM)).map(|()| value))
    }

    fn text(&self) -> Option<String> {
        Some(time::format(&self.0, "2006-01-02 15:04:05.999999999 -0700 MST"))
    }

    fn json_text(&self) -> String {
        time::format(&self.0, RFC_3339)
    }
}

/// An unknown zone is UTC, as in Sprig.
fn zone(call: &Call, name: &str) -> Result<TimeZone, String> {
    call.spend(if matches!(name, "Local" | "UTC") { 4 } else { 1000 } * ITEM)?;
    Ok(match name {
        "Local" => TimeZone::system(),
        "UTC" => TimeZone::UTC,
        _ => TimeZone::get(name).unwrap_or(TimeZone::UTC),
    })
}

fn time_at<'a>(call: &Call<'a, '_>, index: usize) -> Result<&'a ZonedDateTime, String> {
    call.arguments[index].as_object().map(|Time(time)| time).ok_or_else(|| call.wrong_type(index, "a date"))
}

/// A date, or seconds since 1970. Anything else, a float included, means now.
fn moment(call: &Call, index: usize) -> Timestamp {
    let given = match &call.arguments[index] {
        Value::Int(seconds, _) => Timestamp::from_second(*seconds).ok(),
        other => other.as_object().map(|Time(time)| time.timestamp()),
    };
    given.unwrap_or_else(|| call.now())
}

fn since(call: &Call, moment: Timestamp) -> i64 {
    call.now().duration_since(moment).as_nanos().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

fn formatted(call: &Call, time: &ZonedDateTime, layout: &str) -> Outcome {
    call.spend(layout.len() * ITEM).map(|()| time::format(time, layout).into())
}

fn format(call: &Call, layout: &str, index: usize, zone_name: &str) -> Outcome {
    formatted(call, &moment(call, index).to_zoned_datetime(zone(call, zone_name)?), layout)
}

fn parse(call: &Call) -> Result<Option<ZonedDateTime>, String> {
    Ok(time::parse(&call.string(0)?, &call.string(1)?, zone(call, "Local")?))
}

fn modify(call: &Call) -> Result<Option<Value>, String> {
    let (change, time) = (duration::parse(&call.string(0)?), time_at(call, 1)?);
    Ok(change.map(|change| Value::object(Time(time.saturating_add(SignedDuration::from_nanos(change))))))
}

fn duration_round(call: &Call) -> Outcome {
    let size = match &call.arguments[0] {
        Value::Text(_) => duration::parse(&call.string(0)?).unwrap_or(0),
        Value::Int(nanoseconds, IntType::Int64) => *nanoseconds,
        other => other.as_object().map_or(0, |Time(time)| since(call, time.timestamp())),
    };
    let (size, day) = (size.saturating_abs(), 24 * HOUR);
    let units = [(365 * day, "y"), (30 * day, "mo"), (day, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")];
    let unit = units.into_iter().find(|(unit, _)| size > *unit);
    Ok(unit.map_or("0s".into(), |(unit, name)| format!("{}{name}", size / unit)).into())
}
