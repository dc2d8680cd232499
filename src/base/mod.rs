//! What every other group needs: diagnostics, limits, threads and the quirks of Go. Nothing here knows YAML.

pub mod budget;
pub mod cache;
pub mod diag;
pub mod go;
pub mod limits;
pub mod redactor;
pub mod sieve;
pub mod stop;
pub mod subst;
pub mod threads;
pub mod typos;
