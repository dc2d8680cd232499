//! `unitize template`.

mod differential;

use crate::support::{Outcome, Scratch, run};

const CHART_YAML: (&str, &str) = ("Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");

#[derive(Clone, Copy)]
enum Program {
    Helm,
    Unitize,
}

impl Program {
    fn template(self, scratch: &Scratch, arguments: &[impl AsRef<str>]) -> Outcome {
        let mut command = scratch.command(match self {
            Self::Helm => "helm",
            Self::Unitize => env!("CARGO_BIN_EXE_unitize"),
        });
        command.env("KUBECONFIG", scratch.path("none")).env("TZ", "UTC");
        run(command.arg("template").args(arguments.iter().map(AsRef::as_ref)), "")
    }
}
