//! What `diff` says that Flux, Helm and the API server will do.
