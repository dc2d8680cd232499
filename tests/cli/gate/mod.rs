//! `check` against Flux's and the API server's own rules.
