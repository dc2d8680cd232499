//! Paths and URLs. The `os` forms use forward slashes on every system, so that output does not depend on the system.

use super::{Call, Function, Outcome, exactly};
use crate::base::go::path;
use crate::base::go::url::{self, Url};
use crate::engines::template::value::Value;

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "base osBase", |call| Ok(path::base(&call.string(0)?).into())),
    exactly(1, "dir osDir", |call| Ok(path::dir(&call.string(0)?).into())),
    exactly(1, "clean osClean", |call| Ok(path::clean(&call.string(0)?).into())),
    exactly(1, "ext osExt", |call| Ok(path::ext(&call.string(0)?).into())),
    exactly(1, "isAbs osIsAbs", |call| Ok(call.text(0)?.starts_with(b"/").into())),
    exactly(1, "urlParse", |call| {
        call.spend(16 * crate::engines::template::budget::ITEM)?;
        let url = Url::parse(&call.string(0)?).ok_or("the text is not a URL")?;
        let hostname = url.hostname().to_owned();
        let Url { scheme, opaque, user, host, path, query, fragment } = url;
        let names = ["scheme", "opaque", "userinfo", "host", "hostname", "path", "query", "fragment"];
        let parts = [scheme, opaque, user, host, hostname, path, query, fragment];
        Ok(Value::record(names.into_iter().zip(parts.map(Value::from))))
    }),
    exactly(1, "urlJoin", url_join),
    // As in Helm without --enable-dns.
    exactly(1, "getHostByName", |call| call.text(0).map(|_| "".into())),
];

fn url_join(call: &Call) -> Outcome {
    let dict = call.dict(0)?;
    let part = |key: &str| match dict.get(key) {
        None => Ok(String::new()),
        Some(Value::Text(text)) => call.spend(text.len() * 32).map(|()| String::from_utf8_lossy(&text).into_owned()),
        Some(other) => Err(format!("`{key}` must be a string, not {}", other.description())),
    };
    let url = Url {
        scheme: part("scheme")?,
        opaque: part("opaque")?,
        user: url::normal_user(&part("userinfo")?).ok_or("`userinfo` is not valid in a URL")?,
        host: part("host")?,
        path: part("path")?,
        query: part("query")?,
        fragment: part("fragment")?,
    };
    Ok(url.text().into())
}
