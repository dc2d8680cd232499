//! Conversions between types, and the accessors of durations and timestamps.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::Answer;
use crate::base::go::duration::{self, HOUR, MINUTE, SECOND};
use crate::base::go::{strconv, time};
use crate::data::cel::eval::Evaluator;
use crate::data::cel::or_fail;
use crate::data::cel::value::Value::{self, Bool, Bytes, Double, Duration, Int, String as Text, Uint};
use crate::data::kube::formats;

pub fn call(_: &mut Evaluator, name: &str, arguments: &[Value]) -> Answer {
    let [value] = arguments else { return Ok(None) };
    let converted = match (name, value) {
        ("dyn", _)
        | ("bool", Bool(_))
        | ("bytes", Bytes(_))
        | ("duration", Duration(_))
        | ("timestamp", Value::Timestamp(_)) => Some(value.clone()),
        ("type", _) => Some(Value::Type(value.type_name())),
        ("string", _) => text_of(value).map(Value::from),
        ("int", _) => whole(value).and_then(|whole| whole.try_into().ok()).map(Int),
        ("uint", _) => whole(value).and_then(|whole| whole.try_into().ok()).map(Uint),
        ("double", Text(text)) => text.parse().ok().map(Double),
        ("double", _) => value.as_double().map(Double),
        ("bool", Text(text)) => match text.as_str() {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(Bool(true)),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(Bool(false)),
            _ => None,
        },
        ("bytes", Text(text)) => Some(Bytes(text.as_bytes().into())),
        ("duration", Text(text)) => duration::parse(text).map(Duration),
        ("timestamp", Text(text)) => formats::date_time(text).map(Value::Timestamp),
        ("timestamp", Int(seconds)) => Timestamp::from_second(*seconds).ok().map(Value::Timestamp),
        ("getHours", Duration(length)) => Some(Int(length / HOUR)),
        ("getMinutes", Duration(length)) => Some(Int(length / MINUTE)),
        ("getSeconds", Duration(length)) => Some(Int(length / SECOND)),
        ("getMilliseconds", Duration(length)) => Some(Int(length / 1_000_000)),
        (_, Value::Timestamp(moment)) => return Ok(part_of(*moment, name).map(Int)),
        _ => return Ok(None),
    };
    or_fail(converted, &format!("`{name}` cannot convert the value")).map(Some)
}

fn whole(value: &Value) -> Option<i128> {
    match value {
        Double(double) => double.is_finite().then_some(*double as i128),
        Text(text) => text.parse().ok(),
        Value::Timestamp(moment) => Some(moment.as_second().into()),
        other => other.as_integer(),
    }
}

pub fn text_of(value: &Value) -> Option<String> {
    Some(match value {
        Text(text) => text.to_string(),
        Bool(boolean) => boolean.to_string(),
        Double(double) => strconv::format_float(*double),
        Bytes(bytes) => str::from_utf8(bytes).ok()?.to_owned(),
        Duration(length) => format!("{}s", *length as f64 / SECOND as f64),
        Value::Timestamp(moment) => time::format(&ZonedDateTime::new(*moment, TimeZone::UTC), time::RFC_3339),
        Value::Ip(address) => address.to_string(),
        Value::Cidr(address, length) => format!("{address}/{length}"),
        other => other.as_integer()?.to_string(),
    })
}

fn part_of(moment: Timestamp, getter: &str) -> Option<i64> {
    let time = ZonedDateTime::new(moment, TimeZone::UTC);
    Some(match getter {
        "getFullYear" => time.year().into(),
        "getMonth" => i64::from(time.month()) - 1,
        "getDayOfYear" => i64::from(time.day_of_year()) - 1,
        "getDayOfMonth" => i64::from(time.day()) - 1,
        "getDate" => time.day().into(),
        "getDayOfWeek" => time.weekday().to_sunday_zero_offset().into(),
        "getHours" => time.hour().into(),
        "getMinutes" => time.minute().into(),
        "getSeconds" => time.second().into(),
        "getMilliseconds" => time.millisecond().into(),
        _ => return None,
    })
}
