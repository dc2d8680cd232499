//! `unitize template`.

mod as_helm;
mod differential;
mod errors;
mod fetching;
mod functions;
mod untrusted;

use crate::support::{Outcome, Scratch, run};

const CHART_YAML: (&str, &str) = ("Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");

#[derive(Clone, Copy)]
enum Program {
    Helm,
    Unitize,
}

impl Program {
    fn template(self, scratch: &Scratch, arguments: &[impl AsRef<str>]) -> Outcome {
        let mut command = scratch.command(&match self {
            Self::Helm => "helm".into(),
            Self::Unitize => std::env::var("DIFFERENTIAL_BINARY").unwrap_or(env!("CARGO_BIN_EXE_unitize").into()),
        });
        command.env("KUBECONFIG", scratch.path("none")).env("TZ", "UTC");
        run(command.arg("template").args(arguments.iter().map(AsRef::as_ref)), "")
    }
}

/// A gzipped tar archive. The names are not checked, so they can lead anywhere.
fn archive(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(content.as_ref().len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        builder.append(&header, content.as_ref()).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}
