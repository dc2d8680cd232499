//! Version 2 of the units file, `apply`, `status` and `delete`.

mod apiserver_apply;
mod apiserver_history;
mod apiserver_lease;
mod apiserver_ownership;
mod apiserver_pipe;
mod apiserver_removal;
pub mod cluster;
mod refusals;
mod schema;
mod starter;
mod values;
mod version_two;

use crate::support::Scratch;

const HEAD: &str = "unitize: {version: 2}
unit_templates:
  job: {kustomization_spec: {path: ./kube-job, force: true}, script: a.sh}
";

/// What `init` writes, with a file of version 2 that goes on with `rest` at line 4.
fn project(rest: &str) -> Scratch {
    let scratch = Scratch::new(&[("a.sh", "date\n")]);
    scratch.line("init").success();
    scratch.write("units.yaml", format!("{HEAD}{rest}"));
    scratch
}

/// What `init` writes for the release `shop`, with these entries of `units`. `JOB` in them makes a Job of `a.sh`.
fn starter(units: &str) -> Scratch {
    let scratch = Scratch::new(&[("a.sh", "date\n")]);
    scratch.line("init --name shop").success();
    let written = scratch.read("units.yaml");
    let (head, _) = written.split_once("\nunits:\n").unwrap();
    scratch.write(
        "units.yaml",
        format!("{head}\nunits:\n{}", units.replace("JOB,", "unit_templates: [kube-job], script: a.sh,")),
    );
    scratch
}

/// One unit `a`, with these fields in flow style. It is on line 5.
fn with_unit(fields: &str) -> Scratch {
    project(&format!("units:\n  a: {{unit_templates: [job], {fields}}}\n"))
}
