//! A program that uses all of the library's API as of release 0.1.0. Most of the test is that it compiles.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueEnum;
use unitize::{Error, Location, Message, Object, Order, Output, Renderer, Syntax};

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/released/project");

/// Fails to compile unless the type has these traits, every auto trait, `Clone` and `Debug`.
macro_rules! implements {
    ($type:ty $(: $($bound:path),+)?) => {
        const _: fn() = || {
            fn check<T>()
            where
                T: Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static $($(+ $bound)+)?,
            {
            }
            check::<$type>();
        };
    };
}

implements!(Renderer: Default);
implements!(Output);
implements!(Object);
implements!(Message);
implements!(Location: Eq);
implements!(Error: Display, std::error::Error);
implements!(Order: Copy, Default, Eq, ValueEnum);
implements!(Syntax: Copy, Default, Eq, Hash, ValueEnum);

/// Hidden from the docs, but a wrapper binary can call it.
const _: fn() -> ExitCode = unitize::cli_main;

fn starter() -> Renderer {
    Renderer::new().file(Path::new(PROJECT).join("units.yaml")).root(PROJECT)
}

#[test]
fn the_enums_keep_their_variants_defaults_and_names() {
    const ORDERS: [(Order, &str); 2] = [(Order::Apply, "apply"), (Order::Source, "source")];
    const SYNTAXES: [(Syntax, &str); 3] = [(Syntax::Both, "both"), (Syntax::Flux, "flux"), (Syntax::Angle, "angle")];
    assert_eq!((Order::default(), Syntax::default()), (Order::Apply, Syntax::Both));
    for (order, name) in ORDERS {
        assert_eq!(Order::from_str(name, false), Ok(order));
    }
    for (syntax, name) in SYNTAXES {
        assert_eq!(Syntax::from_str(name, false), Ok(syntax));
    }
}

#[test]
fn a_renderer_takes_every_setting_and_gives_every_field() {
    let renderer: Renderer = Renderer::default()
        .file(format!("{PROJECT}/units.yaml"))
        .root(PathBuf::from(PROJECT))
        .unit(String::from("hello"))
        .set("RUNASUSER", String::from("2000"))
        .lenient(false)
        .syntax(Syntax::Flux)
        .recursive(true)
        .offline(true)
        .order(Order::Source);
    let render: fn(&Renderer) -> Result<Output, Error> = Renderer::render;
    let Output { objects, warnings, .. } = render(&renderer).unwrap();
    let (objects, warnings): (Vec<Object>, Vec<Message>) = (objects, warnings);
    assert!(warnings.is_empty(), "{warnings:?}");

    let job = objects.into_iter().find(|object| object.kind == "Job").unwrap();
    let Object { unit, api_version, kind, namespace, name, yaml, .. } = job;
    let optional: [Option<String>; 2] = [unit, namespace];
    assert_eq!(optional, [Some("hello".into()), Some("kube-job".into())]);
    let [api_version, kind, name, yaml]: [String; 4] = [api_version, kind, name, yaml];
    assert_eq!([api_version, kind], ["batch/v1", "Job"]);
    assert!(name.starts_with("hello-default-") && yaml.contains("runAsUser: 2000\n"), "{yaml}");
}

#[test]
fn to_yaml_is_what_the_released_command_printed() {
    let yaml: String = starter().render().unwrap().to_yaml();
    assert_eq!(yaml, include_str!("../data/released/starter.yaml"));
}

#[test]
fn build_takes_any_kind_of_path() {
    let base = Path::new(PROJECT).join("kube-job");
    let built: Result<Output, Error> = unitize::build(base.to_str().unwrap());
    let first = built.unwrap().objects.remove(0);
    assert_eq!((first.kind.as_str(), first.unit, first.namespace), ("Namespace", None, None));
    assert!(unitize::build(base.join("absent")).is_err());
}

#[test]
fn an_error_is_text_and_data() {
    let error: Error = starter().set("JOB_NAME", "a: b").render().unwrap_err();
    let messages: &[Message] = error.messages();
    let Message { text, unit, location, .. } = messages[0].clone();
    let (text, unit, location): (String, Option<String>, Option<Location>) = (text, unit, location);
    assert_eq!(unit.as_deref(), Some("hello"));

    let Location { file, line, column, .. } = location.unwrap();
    let (file, line, column): (String, usize, usize) = (file, line, column);
    assert!(file.ends_with("rbac.yaml"), "{file}");
    let report = Box::<dyn std::error::Error + Send + Sync>::from(error).to_string();
    assert!(report.contains(&text) && report.contains(&format!("rbac.yaml:{line}:{column}")), "{report}");
}
