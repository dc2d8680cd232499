//! Templates, charts, their indexes, and the small languages of Go's libraries.

use std::path::Path;
use std::sync::Arc;

use jiff::tz::TimeZone;

use super::{Memory, ROOT, SEPARATOR, files_in, offline_environment, show};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Span};
use crate::base::go::{duration, path, regex, semver, time, url};
use crate::data::yaml::{self, Dialect};
use crate::engines::helm::{Capabilities, Chart, Document, Operation, Request, SchemaValidation, SetForm, Values};
use crate::engines::template::functions::{self, Table};
use crate::engines::template::{Budget, Engine, Entropy, Options, Release, Run, Value, Work};
use crate::files::environment::Environment;
use crate::files::remote::{self, ChartClient, ChartRequest, Mirrors, Security};
use crate::files::vfs::{SourceText, Tree};

/// Each takes long on purpose.
const SLOW_FUNCTIONS: &str = "genPrivateKey genCA genSelfSignedCert genSignedCert bcrypt htpasswd derivePassword";

/// A template runs or fails at a place in its text, and gives the same with the recorder on.
pub fn template(input: &str) {
    let (text, values) = input.split_once(SEPARATOR).unwrap_or((input, "{a: {b: [1, x]}}"));
    let Ok(values) = yaml::parse_first(values, Span::NONE, Dialect::Config) else { return };
    let table = Table::new(functions::HELM.iter().copied()).without(SLOW_FUNCTIONS);
    let (engine, environment) =
        (Engine::new(table, Options { work: Work::BRIEF, ..Options::HELM }), offline_environment());
    let render = |prepare: &dyn for<'a> Fn(&mut Run<'a>, &'a Environment)| {
        let (template, mut run) = (engine.parse(text.as_bytes(), Span::NONE)?, Run::new(&engine, Entropy::FIXED));
        prepare(&mut run, &environment);
        run.define("", &template)?;
        let output = run.render(&template, &Value::record([("Values", Value::from(&values))]))?;
        run.take_recording().origin(&output, output.len() / 2);
        Ok::<_, Diagnostic>(output)
    };
    let plain = render(&|_, _| ());
    let recorded = render(&|run, environment| run.record(&environment.files, &Default::default()));
    assert!(plain.as_ref().err().is_none_or(|error| error.span.offset as usize <= text.len()), "{plain:?}");
    assert_eq!(plain.ok(), recorded.ok());
}

/// The input is arguments of `--set` flags, one a line, and then files, each after a line `=== NAME`. The chart renders,
/// or gives errors that can be shown.
pub fn chart(input: &str) {
    let (settings, environment) = (input.split("\n=== ").next().unwrap_or_default(), offline_environment());
    match render(settings, Memory(files_in(input, ROOT)), &environment) {
        Ok(manifests) => manifests.iter().for_each(|document| drop(document.trace.origin(document.text.len() / 2))),
        Err(errors) => show(&errors, &environment),
    }
}

fn render(settings: &str, files: Memory, environment: &Environment) -> Result<Vec<Document>, Vec<Diagnostic>> {
    let mut values = Values::default();
    let forms = [SetForm::Typed, SetForm::String, SetForm::Json, SetForm::Literal];
    for (argument, form) in settings.lines().zip(forms) {
        values.set(
            &SourceText::new(&environment.files, Path::new("<--set>"), argument.into()),
            form,
            &Budget::new(Work::BRIEF),
        )?;
    }
    let mut chart =
        Chart::load(&Tree::unconfined(Arc::new(files)), Path::new(ROOT), None, Span::NONE, &environment.files)?;
    let table = Table::new(functions::HELM.iter().copied()).without(SLOW_FUNCTIONS);
    chart.engine = Engine::new(table, Options { work: Work::BRIEF, ..Options::HELM });
    let request = Request {
        release: Release { name: "web".into(), namespace: "shop".into(), revision: 1 },
        operation: Operation::Install,
        values: &values,
        capabilities: &Capabilities::without_cluster(None, [])?,
        schema_validation: SchemaValidation::Enforced,
        entropy: Entropy::FIXED,
        marks: None,
        lookup: None,
        account: &Account::default(),
    };
    chart.render(&request, environment)?;
    Ok(chart.record(&request, environment).unwrap_or_default())
}

/// The chart `web` is found in an index, in a range of versions, or is not.
pub fn chart_index(input: &str) {
    let (index, version) = input.split_once(SEPARATOR).unwrap_or((input, ""));
    let files = [("index.yaml", index), ("web.tgz", "")].map(|(name, text)| (Path::new(ROOT).join(name), text.into()));
    let repository = "https://charts.example";
    let mirrors = Mirrors { prefixes: vec![(repository.into(), ROOT.into())], files: Arc::new(Memory(files.into())) };
    let request = ChartRequest { repository, name: "web", version, security: Security::Tls, client: ChartClient::Flux };
    let _ = remote::fetch_chart(&request, &offline_environment().remotes, &|url| mirrors.route(url));
}

/// The first text is read as a range, a layout, a glob and a pattern, and the second as what each applies to. What is
/// printed reads back as the same.
pub fn go_syntax(input: &str) {
    let (form, text) = input.split_once(SEPARATOR).unwrap_or((input, input));
    semver::is_in_range(form, text);
    if let Some(version) = semver::Version::parse(text) {
        assert!(semver::Version::parse(&version.to_string()).is_some_and(|again| again.compare(&version).is_eq()));
    }
    if let Some(nanoseconds) = duration::parse(text) {
        assert_eq!(duration::parse(&duration::format(nanoseconds)), Some(nanoseconds));
    }
    time::parse(form, text, TimeZone::UTC).map(|moment| time::format(&moment, form));
    url::Url::parse(text).map(|url| url.text());
    path::Glob::parse(form).map(|glob| glob.matches(text));
    assert_eq!(path::clean(&path::clean(text)), path::clean(text));
    regex::compile_within(form, 1 << 14).ok().flatten().map(|pattern| pattern.is_match(text.as_bytes()));
    if let Some(pattern) = regex::compile_within(&regex::escape_pattern(text), 1 << 14).unwrap() {
        assert!(pattern.is_match(text.as_bytes()));
    }
}
