//! The behaviour of Go's libraries, wherever it shows in the output of kustomize, Flux or Helm.

pub mod duration;
pub mod json;
pub mod path;
pub mod regex;
pub mod semver;
pub mod strconv;
pub mod strings;
pub mod time;
pub mod url;
